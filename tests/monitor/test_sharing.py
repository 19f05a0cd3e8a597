"""Several monitors on one Redis."""

import contextlib
import random

import pytest

from crowdwatch.monitor import Monitor
from crowdwatch.store import Store
from crowdwatch.store.roles import PARTS, LeaseLostError, part_of, role_key
from tests.support.loops import Feeder, counting_camera, looping
from tests.support.processes import wait_for
from tests.support.redis import SECRET_KEY


def shares(store):
    holders = store.db.redis.mget(role_key("monitor", seat) for seat in range(PARTS["monitor"]))
    return sorted(holder.count(b"/") for holder in holders if holder)


def in_force(lease):
    with contextlib.suppress(LeaseLostError):
        lease.renew()
        return True
    return False


@pytest.mark.parametrize("seed", range(3))
def test_no_part_is_ever_held_twice_and_the_shares_end_up_even(store, seed):
    choose = random.Random(seed).choice
    leases = [store.roles.lease("monitor") for _ in range(5)]
    for _ in range(60):
        lease = choose(leases)
        choose([lease.acquire, lease.acquire, lease.release])()
        held = [part for lease in leases if in_force(lease) for part in lease.parts]
        assert len(held) == len(set(held))
    for lease in leases * 3:
        assert lease.acquire()
    assert shares(store) == [3, 3, 3, 3, 4]
    assert store.roles.held("monitor")
    assert not any(lease.outdated() for lease in leases)
    leases[0].release()
    assert not store.roles.held("monitor")


def test_a_second_notifier_stands_by(store):
    assert [store.roles.lease("notifier").acquire() for _ in range(2)] == [True, False]


def test_alerts_go_on_as_monitors_come_and_go(store, redis_url):
    ids = [f"camera-{index}" for index in range(12)]
    assert len({part_of(id) % 3 for id in ids}) == 3
    store.cameras.save_all(counting_camera(id) for id in ids)
    feeders = [Feeder(store, id) for id in ids]

    def show(*counts):
        for feeder in feeders:
            feeder.show(*counts)
        wait_for(lambda: {r.count for r in store.readings.all().values()} == {counts[-1]})

    with contextlib.ExitStack() as first, contextlib.ExitStack() as others:
        first.enter_context(looping(Monitor, store))
        show(12)
        opened = set(store.alerts.open_ids())
        for people in (14, 15):
            others.enter_context(looping(Monitor, Store(redis_url, SECRET_KEY)))
            show(13, people)
        wait_for(lambda: shares(store) == [5, 5, 6])
        show(25)
        assert set(store.alerts.open_ids()) == opened
        first.close()
        show(0, 0, 0, 1)
        wait_for(lambda: shares(store) == [8, 8])
    assert len(opened) == len(ids)
    for id in opened:
        story = [moment.type for moment in store.alerts.timeline(id)]
        assert story == ["alert.opened", "alert.escalated", "alert.resolved"]
    assert store.counters.all()["observations"] == 10 * len(ids)
    assert {len(store.history.samples(id, "all", None, None)) for id in ids} == {10}
