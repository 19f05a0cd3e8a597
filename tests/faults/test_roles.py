"""An API process or a worker is killed or paused, or the clock jumps."""

import time
from datetime import datetime

from tests.faults.clock import HOUR_S, Clock
from tests.faults.deployment import eventually, stories
from tests.faults.hall import CROWD

TAKE_OVER_S = 15


def taken_over(what, since_s, full_length):
    print(f"{what} after {(took_s := time.monotonic() - since_s):.1f} s")
    assert took_s < TAKE_OVER_S or not full_length


def frame_s(api, camera_id):
    """When the camera's current frame arrived, or 0 without one."""
    reading = api.reading(camera_id)
    ok = reading.get("status") == "ok"
    return datetime.fromisoformat(reading["time"]).timestamp() if ok else 0


def test_a_successor_goes_on_with_the_alert_of_a_killed_role(deployment, receiver, full_length):
    api, worker, hall = deployment.watching(receiver)
    receiver.status = 500
    hall.show(crowded=True)
    [alert] = eventually(lambda: api.alerts(metric="count"))
    next_api, next_worker = deployment.start("api"), deployment.start("worker")
    next_api.ready(), next_worker.ready()
    eventually(lambda: receiver.requests)

    worker.kill()
    killed_s, wall_s = time.monotonic(), time.time()
    eventually(lambda: frame_s(next_api, hall.id) > wall_s)
    taken_over("cameras are read", killed_s, full_length)

    api.kill()
    killed_s, receiver.status = time.monotonic(), 204
    receiver.wait_for("alert.opened", id=alert["id"])
    taken_over("deliveries resume", killed_s, full_length)

    hall.show(crowded=False)
    receiver.wait_for("alert.resolved", id=alert["id"])
    assert stories(receiver)[alert["id"]] == ["alert.opened", "alert.resolved"]
    assert [found["id"] for found in next_api.alerts(metric="count")] == [alert["id"]]


def test_a_paused_worker_wakes_with_no_old_frame_and_no_heartbeat_meanwhile(deployment, receiver):
    outside = deployment.receiver()
    api, worker, hall = deployment.watching(receiver, heartbeat_url=outside.url)
    hall.show(crowded=True)
    alert = receiver.wait_for("alert.opened", metric="count")["data"]
    eventually(lambda: outside.requests, "a heartbeat")

    worker.pause()
    receiver.wait_for("alert.opened", metric="health", severity="critical")
    assert api.reading(hall.id)["count"] is None
    assert api.http.get(f"/alerts/{alert['id']}").json()["state"] == "open"
    hall.show(crowded=False)
    eventually(lambda: "a worker is missing" in api.log.read_text().rpartition("Heartbeat")[2])
    beats = len(outside.requests)
    time.sleep(3)
    assert len(outside.requests) == beats

    worker.resume()
    assert api.first_count(hall.id) < CROWD
    receiver.wait_for("alert.resolved", id=alert["id"])
    eventually(lambda: len(outside.requests) > beats, "the heartbeat to return")


def test_a_jump_of_the_clocks_opens_and_resolves_nothing(deployment, tmp_path):
    ours, redis = Clock(tmp_path, "ours"), Clock(tmp_path, "redis")
    deployment.set_redis_clock(redis)
    api, _ = deployment.start("api", ours.env), deployment.start("worker", ours.env)
    holding, clearing = deployment.hall("holding"), deployment.hall("clearing")
    for hall, rule in ((holding, {"hold_s": 600}), (clearing, {"clear_s": 600})):
        hall.show(crowded=True)
        api.ready().add("/cameras", hall.definition(**rule))
    eventually(lambda: api.alerts(metric="count"))
    clearing.show(crowded=False)
    api.sees(holding.id, clearing.id)
    eventually(lambda: not api.alerts(state="open", metric="health"))
    before = [(alert["id"], alert["state"]) for alert in api.alerts()]

    for our_hours, redis_hours in ((24, 24), (-24, -24), (-24, 1), (1, 1)):
        ours.set(hours=our_hours), redis.set(hours=redis_hours)
        soon_s = time.time() + our_hours * HOUR_S + 2
        for hall in (holding, clearing):
            eventually(lambda hall=hall, soon_s=soon_s: 0 < frame_s(api, hall.id) - soon_s < 600)
        assert abs(deployment.redis.client.time()[0] - time.time() - redis_hours * HOUR_S) < 600
    assert [(alert["id"], alert["state"]) for alert in api.alerts()] == before
