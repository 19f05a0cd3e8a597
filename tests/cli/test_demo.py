from datetime import datetime

from tests.support.service import server_events, serving


def test_an_alert_opens_and_resolves_and_nothing_is_left(tmp_path, monkeypatch, redis_server):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with serving(tmp_path, command="demo", redis_url=redis_server.url) as demo:
        started = demo.api.get("/audit").json()["items"][-1]["time"]
        with demo.api.stream("GET", "/events") as reply:
            events = (data for name, data in server_events(reply) if name == "alert")
            ended = (event["data"] for event in events if event["type"] == "alert.resolved")
            alert = next(alert for alert in ended if alert["metric"] == "count")
        assert (alert["camera"], alert["zone"]) == ("demo", "square")
        assert alert["peak"] > 40
        assert demo.api.get(f"/alerts/{alert['id']}/snapshot").status_code == 200
        assert "/sign-in" in demo.output and list(temporary.glob("crowdwatch-demo-*"))
    # The simulated crowd follows the clock, so this holds however busy the machine is.
    took = datetime.fromisoformat(alert["resolved_at"]) - datetime.fromisoformat(started)
    assert took.total_seconds() < 90
    assert not list(temporary.glob("crowdwatch-demo-*")) and not demo.data_dir.exists()
    assert redis_server.client.dbsize() == 0
