from datetime import timedelta
from itertools import product
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.analysis.replay import Sample, replay
from crowdwatch.analysis.step import State, step
from tests.support.crowds import POSE, START, camera_with, observe, play, ruled, run

RULE = {"metric": "count", "warning": 20, "critical": 40}
CAMERA = ruled(RULE)


def crowd_story(result):
    return [(at, change) for at, change, metric, _ in result.story if metric != "health"]


def test_one_incident_is_one_alert_from_warning_to_critical_and_back():
    result = play(CAMERA, [5] * 4 + [25] * 10 + [50] * 9 + [60] + [25] * 40 + [5] * 40)
    assert result.story == [
        (5, "opened", "count", "warning"),
        (10, "escalated", "count", "critical"),
        (47, "resolved", "count", "critical"),
    ]
    opened, escalated, resolved = (event.data for event in result.events)
    assert opened.id == escalated.id == resolved.id
    assert (opened.value, opened.threshold, escalated.threshold, resolved.peak) == (25, 20, 40, 60)
    levels = [result.figure("level")[n] for n in (9, 10, 20, 60, 94)]
    assert levels == ["normal", "warning", "critical", "warning", "normal"]


def test_with_no_hold_the_first_frame_alerts():
    camera = ruled({**RULE, "hold_s": 0, "clear_s": 0})
    assert crowd_story(play(camera, [45, 3])) == [(0, "opened"), (0.5, "resolved")]


def test_brief_spikes_raise_nothing_and_lost_frames_delay_little():
    assert play(CAMERA, ([200] * 5 + [5] * 6) * 10).events == []
    assert crowd_story(play(CAMERA, [25, 25, 25, 25, 25, 0] * 3))[0][0] <= 6


@given(
    seed=st.integers(0, 999),
    hover=st.sampled_from([(1, 90), (2, 60), *product([1, 2, 3], [None, 1, 7, 30])]),
    fps=st.sampled_from([1, 2]),
)
def test_a_value_hovering_at_a_threshold_gives_one_alert(seed, hover, fps):
    swing, period_s = hover
    times_s = np.arange(120 * fps) / fps
    wobble = np.random.default_rng(seed).uniform(-1, 1, len(times_s))
    if period_s:
        wobble = np.cos(2 * np.pi * times_s / period_s)
    counts = np.rint(20 + swing * wobble).tolist()
    samples = [
        Sample(START + timedelta(seconds=at), 1 / fps, {"count": count})
        for at, count in zip(times_s.tolist(), counts, strict=True)
    ]
    assert [alert.state for alert in replay(samples, CAMERA, CAMERA.zones[0])] == ["open"]


@pytest.mark.parametrize(("people", "wait_s"), [(0, 15), (85, 15), (90, 23), (95, 45), (99, 120)])
def test_a_steady_value_under_the_level_resolves_the_sooner_the_clearer_it_is(people, wait_s):
    result = play(ruled({"metric": "count", "warning": 100}), [110] * 4 + [people] * 130, fps=1)
    assert crowd_story(result) == [(3, "opened"), (4 + wait_s, "resolved")]


def test_a_blind_spell_keeps_the_alert_open_and_is_not_clear_time():
    result = play(CAMERA, [25] * 5 + [0] * 10 + ["offline"] * 60 + [0] * 20, fps=1)
    assert result.story == [
        (3, "opened", "count", "warning"),
        (17, "opened", "health", "critical"),
        (80, "resolved", "health", "critical"),
        (90, "resolved", "count", "warning"),
    ]
    blind = result.readings[20]
    assert (blind.count, blind.zones["all"].count, blind.zones["all"].level) == (None, None, None)


@pytest.mark.parametrize(
    "jump", [{"time_s": 4000}, {"time_s": -4000}, {"time_s": 9, "clock": "another worker"}]
)
@pytest.mark.parametrize("before", [[25] * 2, [25] * 5 + [0] * 2])
def test_a_jump_of_the_steady_clock_opens_and_resolves_nothing(before, jump):
    camera = ruled({**RULE, "clear_s": 3})
    state = play(camera, before, fps=1).state
    assert run(camera, [observe(heads=before[-1], **jump)], state).events == []


@pytest.mark.parametrize("hours", [-5, 5])
def test_timers_ignore_the_wall_clock(hours):
    counts = [25] * 5 + [0] * 16
    frames = [
        observe(n, count, time=START + timedelta(seconds=n, hours=hours * (n % 2)))
        for n, count in enumerate(counts)
    ]
    assert [e.timestamp for e in run(CAMERA, frames).events] == [frames[3].time, frames[20].time]


def test_sparse_input_still_alerts():
    assert [c for _, c in crowd_story(play(CAMERA, [25] * 3 + [0] * 3, fps=1 / 60))] == [
        "opened",
        "resolved",
    ]


@pytest.mark.parametrize(
    ("changed", "reason"),
    [(ruled(), "rule was removed"), (camera_with(zones=[{"id": "new"}]), "zone was removed")],
)
def test_an_alert_does_not_outlive_its_rule_or_zone(changed, reason):
    result = play(changed, ["connecting"], from_s=5, state=play(CAMERA, [25] * 10).state)
    assert [event.type for event in result.events] == ["alert.resolved"]
    assert reason in result.events[0].data.message
    assert result.state.open_alerts == ()


def test_editing_a_rule_keeps_its_alert():
    first = play(CAMERA, [25] * 10)
    result = play(ruled({**RULE, "warning": 15}), [30] * 10, from_s=5, state=first.state)
    assert result.events == []
    assert [(a.id, a.value) for a in result.state.open_alerts] == [(first.events[0].data.id, 30)]


@pytest.mark.parametrize(
    ("period", "timezone", "alerts"),
    [
        ({"days": ["mon"], "start": "11:00", "end": "13:00"}, "UTC", True),
        ({"days": ["tue"]}, "UTC", False),
        ({"days": ["tue"]}, "Pacific/Auckland", True),
        ({"start": "11:00", "end": "13:00"}, "Europe/Berlin", False),
        ({"days": ["sun"], "start": "22:00", "end": "06:00"}, "America/Los_Angeles", True),
        ({"days": ["mon"], "start": "22:00", "end": "06:00"}, "America/Los_Angeles", False),
    ],
)
def test_a_schedule_is_read_in_the_time_zone_of_the_site(period, timezone, alerts):
    result = play(ruled({**RULE, "schedule": [period]}), [25] * 8, timezone=ZoneInfo(timezone))
    assert result.figure("level")[-1] == ("warning" if alerts else None)


def test_a_scheduled_rule_comes_first_and_its_end_resolves_nothing():
    night = {"metric": "count", "warning": 2, "schedule": [{"end": "12:01"}]}
    assert crowd_story(play(ruled(night), [5] * 90, fps=1)) == [(3, "opened")]
    assert crowd_story(play(ruled(RULE, night), [5] * 90, fps=1)) == [
        (3, "opened"),
        (75, "resolved"),
    ]


@pytest.mark.parametrize(
    ("frames", "opens_at"),
    [
        (["connecting"] * 10 + [1] * 10, None),
        (["connecting"] * 25, 20),
        ([1, "offline", 1, 1, 1, 1, 1, 1, "obscured", 1], None),
        ([1] + ["offline"] * 30, 3),
        ([1, "offline"] * 20, 5),
        ([1, "stale"], 1),
        ([1, "frozen", "moved", "obscured"], 1),
    ],
)
def test_a_camera_that_cannot_see_raises_one_health_alert(frames, opens_at):
    story = play(camera_with(), frames, fps=1).story
    assert story == ([] if opens_at is None else [(opens_at, "opened", "health", "warning")])


spells = st.lists(
    st.tuples(st.sampled_from([0, 10, 19, 21, 39, 45, "offline"]), st.integers(1, 12)), max_size=8
)


@given(spells, st.integers(0, 3), st.integers(0, 5))
def test_replay_and_a_restored_state_give_the_alerts_of_the_live_run(spells, hold_s, clear_s):
    timing = {"hold_s": hold_s, "clear_s": clear_s}
    camera = ruled(
        {**RULE, **timing},
        {"metric": "peak_density", "warning": 0.9, **timing},
        {"metric": "time_to_threshold", "warning": 60, **timing},
        calibration=POSE,
    )
    frames = [observe(n, f) for n, f in enumerate(f for f, length in spells for _ in range(length))]
    live = run(camera, frames)
    alerts = {a.id: a for a in (*(e.data for e in live.events), *live.state.open_alerts) if a.zone}
    samples = [
        Sample(frame.time, 1, reading.zones["all"].model_dump())
        for frame, reading in zip(frames, live.readings, strict=True)
    ]
    assert replay(samples, camera, camera.zones[0]) == list(alerts.values())

    state, events = State(), []
    for frame in frames:
        state, _, new = step(State.model_validate_json(state.model_dump_json()), frame, camera)
        events += new
    assert (state, events) == (live.state, live.events)
