"""History: means, peaks, gaps, its size, and replay."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Reading, ZoneReading
from crowdwatch.analysis.replay import replay
from crowdwatch.analysis.step import State, step
from crowdwatch.errors import InputError, NotFoundError, TooLargeError
from crowdwatch.store.chunks import FRAMES, Recorder
from tests.support.loops import counting_camera, observation

HOUR_AGO_S = time.time() // 3600 * 3600 - 3600


def at(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def reading(count, **figures):
    zones = {"all": ZoneReading(count=count, **figures)}
    status = "offline" if count is None else "ok"
    return Reading(camera="gate", time=at(0), status=status, count=count, zones=zones)


def record(store, timed_readings):
    recorder = Recorder()
    for time_s, item, *elapsed_s in timed_readings:
        recorder.add(item, time_s, *elapsed_s or [None])
    batch = store.db.batch()
    recorder.save(batch, None)
    batch.commit()


@pytest.fixture(autouse=True)
def gate(store):
    return store.cameras.create(counting_camera(hold_s=3, clear_s=5))


def test_a_gap_is_not_a_zero(store):
    counts = {0: 2, 1: 4, 2: None, 3: None, 4: 0}
    record(store, [(HOUR_AGO_S + t, reading(count)) for t, count in counts.items()])
    points = store.history.series("gate", at(HOUR_AGO_S), at(HOUR_AGO_S + 7), 2).items
    figures = [(p.samples, p.mean["count"], p.peak["count"], p.mean["density"]) for p in points]
    assert figures == [(2, 3, 4, None), (0, None, None, None), (1, 0, 0, None), (0, *[None] * 3)]


@pytest.mark.parametrize("step_s", [5, 60, 300])
@pytest.mark.parametrize("seed", range(3))
def test_means_and_peaks_are_those_of_the_frames_at_any_step(store, step_s, seed):
    random = np.random.default_rng(seed)
    times_s = np.cumsum(random.choice([0.5, 1, 130], 600, p=[0.7, 0.29, 0.01]))
    counts = random.integers(0, 500, 600)
    frames = zip(times_s.tolist(), counts.tolist(), strict=True)
    record(store, [(HOUR_AGO_S + t, reading(n, time_to_threshold_s=n)) for t, n in frames])
    points = store.history.series("gate", at(HOUR_AGO_S), at(HOUR_AGO_S + 3000), step_s).items
    assert sum(point.samples for point in points) == 600
    for index, point in enumerate(points):
        inside = counts[times_s // step_s == index]
        assert point.samples == len(inside)
        if len(inside):
            assert point.mean["count"] == pytest.approx(inside.mean(), abs=1e-3)
            assert point.peak["count"] == inside.max()
            assert point.peak["time_to_threshold"] == inside.min()


def test_old_history_keeps_its_mean_and_peak(store, redis_server):
    old_s = HOUR_AGO_S - 80 * 86_400
    record(store, [(old_s, reading(1)), (old_s + 61, reading(9)), (old_s + 300, reading(0))])
    redis_server.client.delete(FRAMES.key("gate"))
    series = store.history.series("gate", at(old_s), at(old_s + 59), 1)
    assert series.step_s == 300
    assert [(p.mean["count"], p.peak["count"]) for p in series.items] == [(5, 9)]


def test_its_size_is_bounded(store, redis_server):
    record(store, [(HOUR_AGO_S - 60 * (3000 - minute), reading(1)) for minute in range(3000)])
    assert 1440 <= redis_server.client.zcard(FRAMES.key("gate")) < 1600


def test_a_restart_within_a_minute_overwrites_nothing(store):
    record(store, [(HOUR_AGO_S, reading(1))])
    record(store, [(HOUR_AGO_S + 9, reading(3))])
    [point] = store.history.series("gate", at(HOUR_AGO_S), at(HOUR_AGO_S + 9), 30).items
    assert point.mean["count"] == 2


def test_a_start_without_the_config_file_loses_no_history(store, redis_server):
    store.cameras.delete("gate")
    store.apply_config([counting_camera()], [])
    record(store, [(time.time() - 30, reading(7))])
    store.apply_config([], [])
    assert redis_server.client.ttl(FRAMES.key("gate")) > 0
    store.apply_config([counting_camera()], [])
    assert redis_server.client.ttl(FRAMES.key("gate")) == -1
    assert store.history.series("gate").items[0].mean["count"] == 7


def test_without_a_start_it_begins_at_the_first_figures(store):
    assert store.history.series("gate").items == []
    record(store, [(time.time() - 30, reading(7))])
    assert store.history.series("gate").items[0].mean["count"] == 7


def test_wrong_questions_are_refused(store):
    zones = [{"id": str(index)} for index in range(8)]
    store.cameras.create(Camera(id="hall", url="rtsp://127.0.0.1:1/", zones=zones))
    with pytest.raises(TooLargeError, match="longer step"):
        store.history.series("hall", at(0), step_s=1)
    with pytest.raises(InputError, match="after"):
        store.history.series("gate", at(HOUR_AGO_S), at(0))
    with pytest.raises(NotFoundError, match="zone"):
        store.history.series("gate", zone="nowhere")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("wall_step_s", [0.5, 0.125, 20], ids=["true", "slow", "jumping"])
def test_replay_gives_the_live_alerts_whatever_the_wall_clock_did(store, gate, seed, wall_step_s):
    random, state, frames, live = np.random.default_rng(seed), State(), [], {}
    for index, people in enumerate(np.repeat(random.choice([-1, 0, 2, 10, 25], 60), 7).tolist()):
        time_s = HOUR_AGO_S - 9000 + index * wall_step_s
        status = "offline" if people < 0 else "ok"
        seen = observation(max(people, 0), index * 0.5, time=at(time_s), status=status)
        state, item, events = step(state, replace(seen, clock=str(index // 50)), gate)
        frames.append((time_s, item, state.clock.elapsed_s))
        live |= {event.data.id: event.data for event in events if event.data.zone}
    record(store, frames)
    replayed = replay(store.history.samples("gate", "all", None, None), gate, gate.zones[0])
    assert live
    assert [(a.id, a.severity, a.resolved_at) for a in replayed] == [
        (a.id, a.severity, a.resolved_at) for a in live.values()
    ]
