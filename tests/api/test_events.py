import asyncio
import threading
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading
from crowdwatch.api import hub
from crowdwatch.api.loops import Loops
from crowdwatch.api.server import Server, address, listen
from tests.support.service import ADMIN_KEY, server_events
from tests.support.web import bearer, crowd, new_key

RULE = {"metric": "count", "warning": 10, "hold_s": 0}


@pytest.fixture
def api(app, site, monkeypatch):
    """A client of a real socket, because the test client cannot read an endless reply."""
    monkeypatch.setattr(hub, "PING_S", 0.1)
    for id in ("gate", "hall"):
        zones = [{"id": "all", "rules": [RULE]}]
        site.store.cameras.create(Camera(id=id, url="simulated://demo", zones=zones))
    settings, ready = site.settings.model_copy(update={"port": 0}), threading.Event()
    with listen(settings) as listener, Loops({"events": site.hub}).running():
        url, server = address(settings, listener), Server(app, settings, ready.set)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            assert ready.wait(60)
            with httpx.Client(base_url=url, headers=bearer(ADMIN_KEY), timeout=60) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def until(events, wanted, **fields):
    return next(data for name, data in events if name == wanted and fields.items() <= data.items())


def test_a_stream_starts_with_the_present_and_follows_one_camera(api, store, monitored):
    with api.stream("GET", "/events?camera=gate") as reply:
        events = server_events(reply)
        name, first = next(events)
        assert (name, first["camera"], first["count"]) == ("reading", "gate", None)
        until(events, "ping")
        for step in range(8):
            for id, people in (("hall", 30), ("gate", 20)):
                store.observations.publish(id, crowd(people, step / 2))
        seen = {}
        while len(seen) < 2:
            name, data = next(events)
            if name == "alert" or (name == "reading" and data["status"] == "ok"):
                seen.setdefault(name, data)
    assert (seen["reading"]["camera"], seen["reading"]["count"]) == ("gate", 20)
    assert (seen["alert"]["type"], seen["alert"]["data"]["camera"]) == ("alert.opened", "gate")


def test_a_camera_goes_stale_on_the_stream_with_no_monitor_alive(api, store, monkeypatch):
    monkeypatch.setattr(hub, "_QUIET_S", 0)
    time = datetime.now(UTC) - timedelta(seconds=9)
    with api.stream("GET", "/events") as reply:
        events = server_events(reply)
        until(events, "ping")
        batch = store.db.batch()
        reading = Reading(camera="gate", time=time, status="ok", count=7)
        store.readings.put(batch, reading, time.timestamp())
        batch.commit()
        assert until(events, "reading", status="ok")["count"] == 7
        assert until(events, "reading", status="stale")["count"] is None
        api.delete("/cameras/hall")
        assert until(events, "cameras") == {}


@pytest.mark.parametrize("cause", ["revoked", "signed out", "Redis away"])
def test_a_stream_ends(api, redis_server, cause):
    key = new_key(api, "viewer", "wall")
    with httpx.Client(base_url=api.base_url, timeout=60) as browser:
        token = browser.post("/session", json={"key": key}).json()["csrf_token"]
        with browser.stream("GET", "/events") as reply:
            events = server_events(reply)
            until(events, "ping")
            if cause == "revoked":
                api.delete("/keys/wall")
            elif cause == "signed out":
                browser.delete("/session", headers={"X-CSRF-Token": token})
            else:
                redis_server.kill()
            assert sum(1 for _ in zip(events, range(300), strict=False)) < 300
        assert browser.get("/events").status_code == (503 if cause == "Redis away" else 401)


def test_a_listener_that_falls_behind_is_ended_rather_than_left_with_a_gap():
    async def overrun():
        listener = hub.Listener()
        for _ in range(250):
            listener.offer([hub.message("ping", None, "{}")])
        await asyncio.sleep(0)
        return await listener.next()

    assert asyncio.run(overrun()) == []
