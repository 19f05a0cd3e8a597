"""Redis restarts, is cut off, is full, or is not the one that it was."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crowdwatch.errors import InputError, UnavailableError
from crowdwatch.store import Store
from crowdwatch.store.database import TIMEOUT_S
from crowdwatch.store.identity import META
from tests.faults.cable import cabled
from tests.faults.deployment import eventually, stories
from tests.faults.hall import CROWD
from tests.support.loops import counting_camera, observation
from tests.support.redis import SECRET_KEY


@pytest.mark.parametrize("fault", ["killed", "cut off", "full"])
def test_the_api_says_503_and_every_role_recovers(deployment, receiver, fault, full_length):
    api, worker, hall = deployment.watching(receiver)
    redis, cables = deployment.redis, (api.cable, worker.cable)
    begin, mend = {
        "killed": (redis.kill, redis.start),
        "cut off": (lambda: [c.pull() for c in cables], lambda: [c.mend() for c in cables]),
        "full": [lambda n=n: redis.client.config_set("maxmemory", n) for n in (1, 0)],
    }[fault]
    hall.show(crowded=True)
    alert = receiver.wait_for("alert.opened", metric="count")["data"]

    begin()
    until_s = time.monotonic() + (60 if full_length else 12)
    hall.show(crowded=False)
    reads = [] if fault == "full" else ["/count", "/metrics", "/alerts", "/events"]
    # So many at once that they would time out if they waited for each other.
    with ThreadPoolExecutor(30) as threads:
        change = threads.submit(api.http.post, "/webhooks", json={"url": receiver.url})
        assert set(threads.map(api.status, ["/readyz"] * 20 + reads)) == {503}
        assert change.result().status_code == 503
    time.sleep(max(0, until_s - time.monotonic()))
    eventually(lambda: api.reading(hall.id).get("count") is None)
    assert (api.status("/healthz"), worker.status("/healthz"), worker.status()) == (200, 200, 503)

    mend()
    mended_s = time.monotonic()
    assert api.first_count(hall.id) < CROWD
    print(f"Redis {fault}: counting again after {time.monotonic() - mended_s:.1f} s")
    receiver.wait_for("alert.resolved", id=alert["id"])
    assert stories(receiver)[alert["id"]] == ["alert.opened", "alert.resolved"]
    assert len(api.alerts(metric="count")) == 1
    assert "Traceback" not in deployment.output


def test_a_frame_that_the_network_delivers_late_is_dropped(store, redis_server):
    with (
        cabled(redis_server.socket) as cable,
        closing(Store(f"redis://127.0.0.1:{cable.port}", SECRET_KEY)) as far,
    ):
        far.observations.publish("gate", observation(3))
        cable.pull()
        with pytest.raises(UnavailableError):
            far.observations.publish("gate", observation(50))
        cable.mend()
        eventually(lambda: not cable.sockets, "the late write to arrive")
    assert [len(a.observation().heads) for a in store.observations.waiting(0)] == [3]


def test_a_frame_that_a_pause_held_up_is_dropped(store):
    batch = store.db.batch()
    store.observations.add(batch, "gate", observation(50))
    time.sleep(TIMEOUT_S)
    with pytest.raises(UnavailableError, match="too long"):
        batch.commit()
    assert not store.observations.backlog()


def test_a_loss_that_only_a_worker_saw_is_reported_by_the_next_api(deployment, store):
    deployment.redis.flush()
    store.open()
    api = deployment.start("api").ready()
    [alert] = api.alerts()
    assert "lost its data" in alert["message"]
    assert api.http.post(f"/alerts/{alert['id']}/ack").json()["state"] == "resolved"
    store.open()
    assert api.status() == 200 and not api.alerts(state="open")


@pytest.mark.parametrize("field", [("version", 99), ("key_check", b"sealed with another key" * 2)])
def test_a_running_process_does_not_write_to_a_store_that_it_refuses(store, redis_server, field):
    redis_server.client.hset(META, *field)
    with pytest.raises(InputError):
        store.open()
    with pytest.raises(UnavailableError, match=r"upgrade|secret key"):
        store.cameras.create(counting_camera())
    assert redis_server.client.keys() == [META.encode()]
