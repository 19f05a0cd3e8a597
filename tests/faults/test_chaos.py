"""Seeded faults, several at a time, while crowds come and go and a control room watches.

Each round mends its faults and waits for the cameras before the next begins.
"""

import contextlib
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from statistics import median

import httpx
import pytest

from crowdwatch.store.database import TIMEOUT_S
from tests.faults.clock import HOUR_S, Clock
from tests.faults.deployment import eventually, stories
from tests.faults.hall import CROWD

AT_ONCE = 5
STALE_S = 10


def age_s(reading, now_s):
    """The clocks are only ever moved by whole hours."""
    seconds = now_s - datetime.fromisoformat(reading["time"]).timestamp()
    return (seconds + HOUR_S / 2) % HOUR_S - HOUR_S / 2


def menu(deployment, halls, receivers, clocks):
    """For each target, what can befall it: its name, how it begins and how it is mended."""
    redis, cables = deployment.redis, [role.cable for role in deployment.roles]

    def on_redis(number):
        redis.process.send_signal(number)

    def setting(owner, name, bad, good):
        return partial(setattr, owner, name, bad), partial(setattr, owner, name, good)

    limit = partial(redis.client.config_set, "maxmemory")
    stop, go_on = partial(on_redis, signal.SIGSTOP), partial(on_redis, signal.SIGCONT)
    targets = [
        [
            ("Redis killed", redis.kill, redis.start),
            ("Redis full", partial(limit, 1), partial(limit, 0)),
            ("Redis paused", stop, go_on),
        ]
    ]
    for role, cable in zip(deployment.roles, cables, strict=True):
        targets.append(
            [
                (f"{role.command} killed", role.kill, role.start),
                (f"{role.command} paused", role.pause, role.resume),
                (f"{role.command} cut off", cable.pull, cable.mend),
                (f"{role.command} disconnected", cable.reset, cable.mend),
            ]
        )
    targets.append(
        [
            (f"receiver {status}", *setting(receiver, "status", status, 204))
            for receiver in receivers
            for status in (500, "silent", "endless")
        ]
    )
    targets.append(
        [
            ("clock jump", partial(clock.set, hours=hours), partial(clock.set, hours=then))
            for clock in clocks
            for hours, then in [(-24, -24), (24, 24), (-1, 0), (1, 0)]
        ]
    )
    faults = ("closed", "stalled")
    targets.append([("camera lost", *setting(h, "fault", f, None)) for h in halls for f in faults])
    return targets


def inflict(begin, mend, after_s, for_s):
    time.sleep(after_s)
    begin()
    time.sleep(for_s)
    mend()


class ControlRoom:
    """Notes whatever an API process shows or confirms, and acknowledges some alerts."""

    def __init__(self, halls):
        self.halls = {hall.id: hall for hall in halls}
        self.stop = threading.Event()
        self.seen, self.acknowledged, self.ages_s = set(), set(), []

    def watch(self, api):
        while not self.stop.wait(1):
            with contextlib.suppress(httpx.TransportError):
                self._check_counts(api)
                self._check_alerts(api)

    def _items(self, api, path):
        reply = api.http.get(path)
        assert reply.status_code in (200, 503), reply.text
        return reply.json().get("items", [])

    def _check_counts(self, api):
        asked_s = time.time()
        for reading in self._items(api, "/count"):
            assert (reading["count"] is None) == (reading["status"] != "ok"), reading
            if reading["count"] is not None:
                self.ages_s.append(age := age_s(reading, asked_s))
                assert age < STALE_S + TIMEOUT_S, reading
                hall, frame_s = self.halls[reading["camera"]], asked_s - age
                assert hall.was(reading["count"] >= CROWD, frame_s - STALE_S, frame_s), reading

    def _check_alerts(self, api):
        alerts = [a for a in self._items(api, "/alerts?state=open") if a["camera"]]
        assert len({(a["camera"], a["metric"]) for a in alerts}) == len(alerts), alerts
        self.seen |= {alert["id"] for alert in alerts}
        for alert in alerts:
            if alert["id"] < "8" and not alert["acknowledged_at"]:
                reply = api.http.post(f"/alerts/{alert['id']}/ack")
                assert reply.status_code in (200, 503), reply.text
                if reply.status_code == 200:
                    self.acknowledged.add(alert["id"])


def come_and_go(halls, stop, rng):
    while not stop.wait(rng.uniform(1, 3)):
        hall = rng.choice(halls)
        hall.show(crowded=not hall.crowded)


def recovered(apis, since_s):
    """Whether some API process has a frame of every camera from after `since_s`."""
    for api in apis:
        with contextlib.suppress(httpx.TransportError):
            readings = api.http.get("/count").json().get("items")
            if readings and all(r["status"] == "ok" and age_s(r, since_s) < 0 for r in readings):
                return True
    return False


@pytest.mark.timeout(3600)
def test_no_alert_is_lost_and_no_old_number_shown(deployment, tmp_path, full_length):
    rng = random.Random(7)
    halls = [deployment.hall(f"hall-{n}") for n in range(4)]
    receivers = [deployment.receiver() for _ in range(3)]
    clocks = [Clock(tmp_path, name) for name in ("redis", "one", "other")]
    deployment.set_redis_clock(clocks[0])
    apis = [deployment.start("api", clock.env) for clock in clocks[1:]]
    for clock in clocks[1:]:
        deployment.start("worker", clock.env)
    for role in deployment.roles:
        role.ready()
    for receiver in receivers:
        apis[0].add("/webhooks", {"url": receiver.url})
    for hall in halls:
        apis[0].add("/cameras", hall.definition() | {"fps": 1})
    apis[0].sees(*(hall.id for hall in halls))

    room, inflicted, recoveries_s = ControlRoom(halls), Counter(), []
    targets = menu(deployment, halls, receivers[1:], clocks)
    with ThreadPoolExecutor(16) as threads:
        background = [threads.submit(room.watch, api) for api in apis]
        background.append(threads.submit(come_and_go, halls, room.stop, random.Random(1)))
        try:
            while inflicted.total() < (200 if full_length else 10):
                faults = [rng.choice(target) for target in rng.sample(targets, AT_ONCE)]
                plan = [
                    (begin, mend, rng.uniform(0, 3), rng.uniform(0, 2 if "killed" in name else 12))
                    for name, begin, mend in faults
                ]
                for job in [threads.submit(inflict, *step) for step in plan]:
                    job.result()
                mended_s = time.time()
                inflicted.update(names := [name for name, *_ in faults])
                eventually(partial(recovered, apis, mended_s), f"recovery from {names}")
                recoveries_s.append(time.time() - mended_s)
                print(f"{inflicted.total()}: back in {recoveries_s[-1]:.1f} s from {names}")
                if any(job.done() for job in background):
                    break
        finally:
            room.stop.set()
    for job in background:
        job.result()
    print(dict(inflicted))
    print(f"{len(room.ages_s)} counts, the oldest {max(room.ages_s):.1f} s old")
    print(f"recovery: median {median(recoveries_s):.1f} s, at most {max(recoveries_s):.1f} s")

    for role in deployment.roles:  # None has ended by itself, or needs a restart.
        role.ready()
    api = apis[0]
    for crowded in (True, False):
        for hall in halls:
            hall.show(crowded=crowded)
        wanted = len(halls) * crowded
        eventually(lambda n=wanted: len(api.alerts(state="open", metric="count")) == n)
    eventually(lambda: not api.alerts(state="open"), "every alert to resolve")

    alerts = [alert for alert in api.alerts() if alert["camera"]]
    moments = {a["id"]: api.http.get(f"/alerts/{a['id']}/timeline").json()["items"] for a in alerts}
    timelines = {id: [moment["type"] for moment in found] for id, found in moments.items()}
    assert room.seen <= timelines.keys()
    assert all("alert.acknowledged" in timelines[id] for id in room.acknowledged)
    assert all(types.count("alert.opened") == 1 for types in timelines.values())
    assert not [moment for found in moments.values() for moment in found if moment.get("note")]
    crowds = Counter(alert["camera"] for alert in alerts if alert["metric"] == "count")
    for hall in halls:
        assert 0 < crowds[hall.id] <= sum(crowded for _, crowded in hall.scenes)
    events = sum(map(len, timelines.values()))
    for receiver in receivers:

        def heard(receiver=receiver):
            return {id: s for id, s in stories(receiver).items() if not id.startswith("receiver-")}

        eventually(lambda: sum(map(len, heard().values())) >= events, "every event to arrive")
        assert heard() == timelines
    assert "Traceback" not in deployment.output

    print(f"{len(alerts)} alerts, {events} events, {len(room.acknowledged)} acknowledgements")
    print(f"the steady receiver got {len(receivers[0].events)} requests")
