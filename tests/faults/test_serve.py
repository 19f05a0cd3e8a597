"""The data of `crowdwatch serve` through kills, a loss and a restore."""

import shutil

import psutil

from tests.faults.deployment import eventually, stories
from tests.faults.hall import filming
from tests.support.service import crowdwatch, serving


def alerts(served, **filters):
    return served.api.get("/alerts", params=filters).json().get("items")


def test_an_alert_is_delivered_after_kills_a_loss_and_a_restore(tmp_path, receiver):
    receiver.status = 500
    backup = tmp_path / "site.backup"
    with filming("hall") as hall:
        hall.show(crowded=True)
        with serving(tmp_path) as served:
            served.api.post("/webhooks", json={"url": receiver.url}).raise_for_status()
            served.api.post("/cameras", json=hall.definition()).raise_for_status()
            [alert] = eventually(lambda: alerts(served, metric="count"))
            [redis] = psutil.Process(served.process.pid).children()
            served.api.post(f"/alerts/{alert['id']}/ack", json={"by": "Ann"}).raise_for_status()
            redis.kill()
            eventually(lambda: not redis.is_running())
            assert eventually(lambda: alerts(served, metric="count"))[0]["acknowledged_by"] == "Ann"
            served.process.kill()

        with serving(tmp_path) as served:
            assert [found["id"] for found in alerts(served, metric="count")] == [alert["id"]]
            assert "lost its data" not in str(alerts(served))
            assert crowdwatch("backup", backup, data_dir=served.data_dir).returncode == 0

        shutil.rmtree(served.data_dir / "redis")
        receiver.status = 204
        with serving(tmp_path) as served:
            [loss] = alerts(served)
            assert "lost its data" in loss["message"] and loss["severity"] == "critical"
            wrong = crowdwatch("restore", backup, data_dir=served.data_dir, secret_key="another")
            assert wrong.returncode == 1 and "secret key" in wrong.stderr
            restored = crowdwatch("restore", backup, "--replace", data_dir=served.data_dir)
            assert restored.returncode == 0, restored.stderr
            hall.show(crowded=False)
            receiver.wait_for("alert.resolved", id=alert["id"])
            assert "lost its data" not in str(alerts(served))
    story = stories(receiver)[alert["id"]]
    assert story == ["alert.opened", "alert.acknowledged", "alert.resolved"]
