import numpy as np
import pytest

from tests.support.crowds import play, ruled

LIMIT = {"metric": "count", "warning": 100, "critical": 150}


def test_a_steady_rise_gives_the_time_to_each_next_threshold():
    result = play(ruled(LIMIT), list(range(10, 130)), fps=1)
    assert result.figure("trend_per_min")[40] == pytest.approx(60, abs=1)
    left_s = result.figure("time_to_threshold_s")
    assert (left_s[0], left_s[40], left_s[110]) == (
        None,
        pytest.approx(50, abs=1),
        pytest.approx(30, abs=1),
    )


def test_a_slow_rise_is_found_under_noise():
    counts = 40 + np.arange(200) / 6 + np.random.default_rng(0).normal(0, 5, 200)
    result = play(ruled(LIMIT), counts.round().astype(int).tolist())
    assert result.figure("time_to_threshold_s")[-1] == pytest.approx(80, rel=0.35)


@pytest.mark.parametrize(
    "counts",
    [
        np.random.default_rng(0).normal(70, 4, 200).round().astype(int).tolist(),
        [20] * 40 + [80] * 100,
        list(range(90, 20, -1)),
    ],
    ids=["noise", "a jump", "a fall"],
)
def test_only_a_steady_rise_warns_early(counts):
    camera = ruled(LIMIT, {"metric": "time_to_threshold", "warning": 120})
    assert play(camera, counts, fps=1).events == []


def test_an_early_warning_opens_escalates_and_ends_with_the_rise():
    camera = ruled(LIMIT, {"metric": "time_to_threshold", "warning": 60, "critical": 30})
    result = play(camera, list(range(80)) + [80] * 50, fps=1)
    assert [change for _, change, *_ in result.story] == ["opened", "escalated", "resolved"]
    assert [at for at, *_ in result.story[:2]] == pytest.approx([43, 73], abs=2)
    assert result.events[-1].data.value is None
    assert result.figure("trend_per_min")[-1] == 0
