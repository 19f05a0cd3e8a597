import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.errors import UnavailableError
from crowdwatch.vision.points import pick_heads

STILL = np.zeros((2, 30, 40), np.float32)


def blob(row, column, people, sigma=1.0):
    rows, columns = np.mgrid[:30, :40]
    shape = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * sigma**2))
    return (people * shape / shape.sum()).astype(np.float32)


def test_without_counts_each_confident_cell_is_a_head_moved_by_its_offset():
    scores, offsets = np.zeros((30, 40), np.float32), STILL.copy()
    scores[2, 5], scores[9, 9] = 0.9, 0.4
    offsets[:, 2, 5] = 1.5, -3
    heads = pick_heads(scores, offsets, None, threshold=0.5)
    assert heads.xy.tolist() == [[23.5, 7.0]]
    assert heads.scores.tolist() == [pytest.approx(0.9)]


@pytest.mark.parametrize("sigma", [0.5, 1, 3])
def test_a_head_of_any_size_gives_one_point_at_its_peak(sigma):
    counts = blob(12, 20, 1, sigma)
    assert pick_heads(counts, STILL, counts, threshold=0.1).xy.tolist() == [[82, 50]]


def test_a_clump_keeps_its_people_although_other_heads_score_higher():
    counts = blob(8, 8, 4, 2) + blob(20, 30, 1)
    heads = pick_heads(blob(8, 8, 1, 2) + blob(20, 30, 5), STILL, counts, threshold=0.1)
    assert np.bincount(heads.xy[:, 0] > 80).tolist() == [4, 1]


def test_faint_noise_does_not_add_up_to_people():
    counts = sum(blob(row, column, 0.06) for row in range(3, 30, 5) for column in range(3, 40, 5))
    assert counts.sum() > 2
    assert len(pick_heads(counts, STILL, counts, threshold=0.1)) == 0


@pytest.mark.parametrize("broken", [np.nan, np.inf])
def test_a_broken_network_is_an_error_and_not_an_empty_hall(broken):
    with pytest.raises(UnavailableError, match="not numbers"):
        pick_heads(blob(8, 8, 1), STILL, blob(8, 8, 1) + broken, threshold=0.1)


def test_a_flat_top_is_one_head():
    counts = np.zeros((30, 40), np.float32)
    counts[4:7, 4:7] = 1 / 9
    assert len(pick_heads(counts, STILL, counts, threshold=0.5)) == 1


@given(st.integers(0, 10_000), st.integers(1, 30), st.integers(1, 40))
def test_the_points_are_distinct_and_as_many_as_the_counts_say(seed, height, width):
    rng = np.random.default_rng(seed)
    scores, counts = rng.uniform(0.02, 0.6, (2, height, width)).astype(np.float32)
    heads = pick_heads(scores, STILL[:, :height, :width], counts, threshold=0.01)
    assert len(np.unique(heads.xy, axis=0)) == len(heads) == round(float(counts.sum()))
