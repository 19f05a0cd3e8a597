"""The monitor and the notifier in threads, and a camera whose heads a test supplies."""

import contextlib
import threading
import uuid
from datetime import UTC, datetime


@contextlib.contextmanager
def looping(loop_class, store, **settings):
    from crowdwatch.settings import Settings

    loop, stop = loop_class(store, Settings(**settings)), threading.Event()
    thread = threading.Thread(target=loop.run, args=(stop,), daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        stop.set()
        thread.join(60)
    assert not thread.is_alive()


def counting_camera(id="gate", **rule):
    """It warns at 10 people and is critical at 20, with no hold, and clears in 2 s."""
    from crowdwatch.analysis.camera import Camera

    rule = {"metric": "count", "warning": 10, "critical": 20, "hold_s": 0, "clear_s": 2} | rule
    zones = [{"id": "all", "rules": [rule]}]
    return Camera.model_validate({"id": id, "url": "rtsp://127.0.0.1:1/a", "zones": zones})


def observation(people, time_s=0.0, **fields):
    import numpy as np

    from crowdwatch.analysis.observation import Observation

    heads = np.random.default_rng(people).uniform(0.05, 0.95, (people, 2)).astype(np.float32)
    fields = {"time": datetime.now(UTC), "image_size": (640, 360)} | fields
    return Observation(time_s=time_s, heads=heads, **fields)


class Feeder:
    """Plays a camera's worker. Its steady clock moves a second with each frame."""

    def __init__(self, store, camera_id="gate"):
        self.store = store
        self.camera_id = camera_id
        self.time_s = 0.0

    def show(self, *counts, **fields):
        for people in counts:
            self.time_s += 1
            seen = observation(people, self.time_s, **fields)
            self.store.observations.publish(self.camera_id, seen)
        return seen


def announce(store, type="alert.opened", alert=None, **fields):
    """Records an event as the monitor does, for a new alert unless one is given."""
    from crowdwatch.analysis.alert import Alert, Event

    now = datetime.now(UTC)
    alert = alert or Alert(
        id=str(uuid.uuid4()),
        camera="gate",
        zone="all",
        metric="count",
        severity="warning",
        state="open",
        message="12 people",
        opened_at=now,
    )
    after = {
        "alert.escalated": {"severity": "critical"},
        "alert.resolved": {"state": "resolved", "resolved_at": now},
    }
    alert = alert.model_copy(update=after.get(type, {}) | fields)
    store.alerts.change(lambda changes: changes.apply(Event(type=type, timestamp=now, data=alert)))
    return alert


def queued(store):
    """The types of the events in the outbox."""
    return [delivery.event["type"] for delivery in store.outbox.pending()]
