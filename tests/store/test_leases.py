import json
from datetime import UTC, datetime

import pytest

from crowdwatch.analysis.observation import Observation
from crowdwatch.store.leases import CameraReport, WorkerReport


def report(id, **fields):
    return WorkerReport(id=id, device="cpu", description="", threads=1, capacity_fps=40, **fields)


def give(store, **changes):
    assert store.leases.assign(store.leases.table(), changes)
    return store.leases.table()


def test_a_lost_lease_writes_nothing_even_after_it_comes_back(store):
    seen = Observation(datetime.now(UTC), 0)
    fence = give(store, gate="a").fence("gate")
    assert store.observations.publish("gate", seen, fence)
    for holder in ("b", "a", None):
        give(store, gate=holder)
        assert not store.observations.publish("gate", seen, fence)
        assert not store.views.put("gate", b"view", b"", fence)
    assert store.observations.backlog() == 1


def test_a_plan_made_from_an_old_table_is_refused(store):
    old = store.leases.table()
    give(store, gate="a")
    assert not store.leases.assign(old, {"gate": "b"})
    assert store.leases.table().holders() == {"gate": "a"}


@pytest.mark.parametrize("offset_s", [-60, 3600])
def test_a_silent_worker_is_dead_whichever_way_the_clock_went(store, offset_s):
    store.leases.beat(report("a"))
    beat = json.dumps({"seen_s": store.db.now_s() + offset_s, "capacity": 40})
    store.db.redis.hset("cw:live:workers", "a", beat)
    roster = store.leases.beat(report("b"))
    assert (roster.capacities, roster.dead) == ({"b": 40}, ["a"])
    assert [worker.id for worker in store.leases.workers()] == ["b"]


def test_a_camera_is_reported_only_by_its_holder(store):
    give(store, gate="b")
    for id in "ab":
        store.leases.beat(report(id, cameras={"gate": CameraReport(target_fps=2)}))
    assert [list(worker.cameras) for worker in store.leases.workers()] == [[], ["gate"]]


def test_a_confirmation_is_not_overwritten_by_the_old_view(store):
    fence = give(store, gate="a").fence("gate")
    assert store.views.put("gate", b"old", b"", fence)
    store.views.confirm("gate")
    assert not store.views.put("gate", b"old", b"", fence)
    assert store.views.get("gate") is None
    assert store.views.put("gate", b"new", store.views.epochs(["gate"])["gate"], fence)
