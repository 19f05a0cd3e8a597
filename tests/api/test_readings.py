"""Readings, pictures, history, alerts and metrics, from observations through the real monitor."""

import base64
import csv
import io
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from crowdwatch.vision.images import decode_image, encode_jpeg
from tests.support.processes import program, wait_for
from tests.support.rtsp import scene
from tests.support.web import bearer, crowd, new_key, refused

RULE = {"metric": "count", "warning": 10, "critical": 50, "hold_s": 0}
CAMERA = {
    "id": "gate",
    "url": "simulated://demo",
    "calibration": {"camera_height_m": 6, "tilt_deg": 42, "hfov_deg": 80},
    "zones": [{"id": "all", "rules": [RULE], "default_rules": False}],
}
JPEG = encode_jpeg(scene(size=(640, 360)))


@pytest.fixture
def alert(client, store, monitored):
    """A warning about 20 people."""
    assert client.post("/cameras", json=CAMERA).status_code == 201
    steps = iter(range(10**6))

    def opened():
        seen = crowd(20, next(steps) / 2)
        store.frames.put("gate", JPEG, seen)
        store.observations.publish("gate", seen)
        return client.get("/alerts?state=open&metric=count").json()["items"]

    return wait_for(opened)[0]


def rows(reply):
    assert reply.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(reply.text)))


def test_a_picture_comes_with_its_own_heads(client, store, alert):
    assert client.get("/count").json()["items"][0]["count"] == 20
    frame = client.get("/cameras/gate/frame").json()
    assert len(frame["heads"]) == 20 and base64.b64decode(frame["jpeg"]) == JPEG
    assert len(client.get("/cameras/gate/floor-plan").json()["people"]) == 20
    assert client.get("/cameras/gate/snapshot?plain=true").content == JPEG
    small = client.get("/cameras/gate/snapshot?plain=true&width=160")
    assert decode_image(small.content).shape == (90, 160, 3)
    assert store.frames.watched(["gate"]) == {"gate"}


def test_a_snapshot_hides_detail_by_default(client, alert):
    def edges(jpeg):
        corner = decode_image(jpeg)[:90, :160].astype(int)
        return abs(corner[:, 1:] - corner[:, :-1]).max()

    assert edges(client.get("/cameras/gate/snapshot").content) < edges(JPEG) / 2


@pytest.mark.parametrize("path", ["snapshot", "frame", "floor-plan"])
def test_an_old_picture_is_not_shown(client, store, redis_server, path):
    client.post("/cameras", json=CAMERA)
    store.frames.put("gate", JPEG, crowd(20))
    redis_server.client.expire("cw:live:frame:gate", 40)
    assert "no current" in refused(client.get(f"/cameras/gate/{path}"), 404)


def test_history_keeps_gaps_as_gaps(client, alert):
    query = {"since": (datetime.now(UTC) - timedelta(minutes=10)).isoformat(), "step_s": 60}

    def history():
        items = client.get("/cameras/gate/history", params=query).json()["items"]
        return any(item["samples"] for item in items) and items

    items = wait_for(history)
    assert (items[0]["samples"], items[0]["peak"]["count"]) == (0, None)
    assert {item["peak"]["count"] for item in items} == {None, 20}
    table = rows(client.get("/cameras/gate/history", params=query, headers={"Accept": "text/csv"}))
    assert {row["count_peak"] for row in table} == {"", "20.0"}
    assert "timezone" in refused(client.get("/cameras/gate/history?since=2027-01-02T10:00:00"), 422)


def test_replay_tries_other_rules_and_changes_nothing(client, alert):
    def replay(**body):
        return client.post("/cameras/gate/replay", json=body).json()["items"]

    before = client.get("/cameras/gate").json()
    assert [found["severity"] for found in wait_for(replay)] == ["warning"]
    assert replay(rules=[RULE | {"critical": 15}])[0]["severity"] == "critical"
    assert replay(rules=[RULE | {"warning": 30}]) == []
    assert client.get("/cameras/gate").json() == before


def test_an_acknowledgement_has_who_and_a_note(client, alert):
    url, desk = f"/alerts/{alert['id']}", bearer(new_key(client, "operator", "desk"))
    done = client.post(f"{url}/ack", json={"note": "=1+1"}, headers=desk).json()
    assert (done["acknowledged_by"], done["note"], done["state"]) == ("desk", "=1+1", "open")
    assert client.post(f"{url}/ack").json()["acknowledged_by"] == "desk"
    timeline = client.get(f"{url}/timeline").json()["items"]
    assert [moment["type"] for moment in timeline] == ["alert.opened", "alert.acknowledged"]
    assert client.get("/alerts?acknowledged=false&metric=count").json()["items"] == []
    [row] = rows(client.get("/alerts?format=csv&camera=gate&metric=count"))
    assert (row["id"], row["note"], row["resolved_at"]) == (alert["id"], "'=1+1", "")


def test_an_alert_keeps_its_evidence(client, alert):
    url = f"/alerts/{alert['id']}"
    wait_for(lambda: client.get(f"{url}/snapshot").status_code == 200)
    assert decode_image(client.get(f"{url}/snapshot").content).shape == (360, 640, 3)
    wait_for(
        lambda: "20.0" in [r["count_peak"] for r in rows(client.get(f"{url}/readings?format=csv"))]
    )


def test_a_silence_is_made_listed_and_ended(client):
    body = {"camera": "gate", "duration_s": 60, "reason": "a drill"}
    assert "gate" in refused(client.post("/silences", json=body), 404)
    client.post("/cameras", json=CAMERA)
    silence = client.post("/silences", json=body).json()
    assert silence["created_by"] == "admin"
    assert client.get("/silences").json()["items"] == [silence]
    assert client.delete(f"/silences/{silence['id']}").status_code == 204
    assert client.get("/silences").json()["items"] == []


def test_metrics_have_no_count_when_blind_and_go_with_their_camera(client, alert):
    client.post("/cameras", json={"id": "blind", "url": "simulated://demo"})
    client.post("/webhooks", json={"id": "pager", "url": "http://receiver.example"})
    text = client.get("/metrics").text
    assert {
        'crowdwatch_camera_up{camera="gate"} 1.0',
        'crowdwatch_camera_people{camera="gate"} 20.0',
        'crowdwatch_zone_level{camera="gate",zone="all"} 1.0',
        'crowdwatch_alert_open{camera="gate",metric="count",severity="warning",zone="all"} 1.0',
        'crowdwatch_deliveries_total{outcome="failed",webhook="pager"} 0.0',
        'crowdwatch_camera_up{camera="blind"} 0.0',
        "crowdwatch_workers 0.0",
    } <= set(text.splitlines())
    assert 'people{camera="blind"' not in text
    subprocess.run([program("promtool"), "check", "metrics"], input=text.encode(), check=True)
    client.delete("/cameras/gate")
    assert "gate" not in client.get("/metrics").text
