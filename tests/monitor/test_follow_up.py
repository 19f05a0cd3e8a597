"""Repeats, silences and evidence."""

import time
from datetime import timedelta

import numpy as np
import pytest

from crowdwatch.errors import NotFoundError
from crowdwatch.monitor import Monitor
from crowdwatch.store import evidence
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.silences import SilenceRequest
from crowdwatch.vision.images import decode_image, encode_jpeg
from tests.support.loops import Feeder, counting_camera, looping, queued
from tests.support.processes import wait_for


@pytest.fixture
def gate(store):
    store.cameras.create(counting_camera())
    store.webhooks.create(Webhook(url="http://127.0.0.1:1/"))
    return Feeder(store)


def test_only_an_unacknowledged_critical_alert_repeats(store, gate):
    store.cameras.create(counting_camera("hall"))
    with looping(Monitor, store, repeat_s=0.1):
        gate.show(25)
        Feeder(store, "hall").show(12)
        wait_for(lambda: queued(store).count("alert.repeated") >= 2)
        [alert], _ = store.alerts.page(camera="gate", metric="count")
        store.alerts.acknowledge(alert.id, "Ann")
        time.sleep(1.2)
    events = [delivery.event for delivery in store.outbox.pending()]
    assert {e["data"]["id"] for e in events if e["type"] == "alert.repeated"} == {alert.id}
    assert events[-1]["type"] == "alert.acknowledged"


def test_an_alert_still_open_when_its_silence_ends_is_announced(store, gate):
    silence = store.silences.create(SilenceRequest(camera="gate", duration_s=600), "Ann")
    with looping(Monitor, store, repeat_s=60):
        gate.show(12, 25)
        wait_for(lambda: store.readings.get("gate").count == 25)
        [alert] = store.alerts.open()
        assert alert.silenced
        store.silences.create(SilenceRequest(duration_s=0.5), "Ann")
        assert queued(store) == []
        store.silences.delete(silence.id)
        [delivery] = wait_for(store.outbox.pending)
    data = delivery.event["data"]
    assert delivery.event["type"] == "alert.opened"
    assert (data["id"], data["severity"], data["silenced"]) == (alert.id, "critical", False)
    assert store.silences.all() == []


def sharpness(jpeg):
    return np.abs(np.diff(decode_image(jpeg)[:300].astype(float), axis=1)).mean()


def snapshot(store, gate, **settings):
    picture = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8)
    with looping(Monitor, store, **settings):
        store.frames.put("gate", encode_jpeg(picture), gate.show(12))
        [alert] = wait_for(store.alerts.open)
        wait_for(lambda: not store.evidence.wanting_snapshot())
    return alert, sharpness(encode_jpeg(picture))


def test_a_snapshot_hides_detail_and_expires(store, gate, redis_server):
    alert, original = snapshot(store, gate, snapshot_days=2)
    assert sharpness(store.evidence.snapshot(alert.id)) < original / 5
    [name] = redis_server.client.keys("*:snapshot")
    assert redis_server.client.ttl(name) == pytest.approx(2 * 86_400, abs=300)


def test_a_snapshot_shows_faces_when_asked_to(store, gate):
    alert, original = snapshot(store, gate, snapshot_faces=True)
    assert sharpness(store.evidence.snapshot(alert.id)) > original * 0.8


def test_no_snapshot_is_kept_for_zero_days(store, gate):
    alert, _ = snapshot(store, gate, snapshot_days=0)
    with pytest.raises(NotFoundError, match="no snapshot"):
        store.evidence.snapshot(alert.id)


def test_the_readings_around_an_alert_outlive_the_history(store, gate, redis_server, monkeypatch):
    monkeypatch.setattr(evidence, "_AFTER", timedelta(seconds=2))
    with looping(Monitor, store):
        gate.show(3, 17, 0, 0, 0, 0)
        wait_for(lambda: redis_server.client.keys("cw:evidence:*:readings"))
    redis_server.client.delete(*redis_server.client.keys("cw:history:*"))
    [alert], _ = store.alerts.page(metric="count")
    points = [point for point in store.evidence.readings(alert.id).items if point.samples]
    assert sum(point.samples for point in points) == 6
    assert max(point.peak["count"] for point in points) == 17
