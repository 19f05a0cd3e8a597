import itertools
from math import log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mscanet.config import CropConfig, LossConfig
from mscanet.data.crops import draw_batch
from mscanet.data.sample import Sample
from mscanet.network.model import Maps
from mscanet.training.dense_loss import dense_loss, dense_targets
from mscanet.training.matching_loss import match, matching_loss
from tests.support.labelled import draw_dots

NOBODY = np.zeros((0, 2), np.float32)


def points(*xy):
    return np.array(xy, np.float32)


def test_confidence_outweighs_ten_pixels_unless_epsilon_is_large():
    candidates, scores, head = points((0, 0), (10, 0)), np.float32([0.1, 0.9]), points((0, 0))
    assert match(candidates, scores, head, 0.05)[1].tolist() == [1]  # 0.5 - 0.9 < 0 - 0.1
    assert match(candidates, scores, head, 0.1)[1].tolist() == [0]  # 1.0 - 0.9 > 0 - 0.1


@given(st.integers(0, 1000))
def test_the_matching_has_the_least_weight_of_all(seed):
    rng = np.random.default_rng(seed)
    candidates, scores, heads = (
        rng.uniform(0, 30, (5, 2)),
        rng.random(5),
        rng.uniform(0, 30, (3, 2)),
    )

    def weight(chosen):
        return (0.05 * np.linalg.norm(candidates[chosen] - heads, axis=1) - scores[chosen]).sum()

    least = min(weight(list(chosen)) for chosen in itertools.permutations(range(5), 3))
    assert weight(match(candidates, scores, heads, 0.05)[1]) == pytest.approx(least)


def two_by_two():
    """Candidates at (3, 2), (6, 2), (2, 6) and (6, 6)."""
    offsets = torch.zeros(1, 2, 2, 2)
    offsets[0, 0, 0, 0] = 1
    return Maps(torch.tensor([[[0.8, 0.1], [0.2, 0.6]]]).logit(), offsets.requires_grad_(), None)


def test_equations_9_to_11_on_a_worked_example():
    maps = two_by_two()
    terms = matching_loss(maps, [points((0, 2), (7, 7))], LossConfig())
    confidence = -(log(0.8) + log(0.6) + 0.5 * (log(0.9) + log(0.8))) / 4
    assert terms["confidence"].item() == pytest.approx(confidence)
    assert terms["offset"].item() == pytest.approx(0.0002 * (9 + 2) / 2)
    sum(terms.values()).backward()
    expected = 0.0002 * torch.tensor([[[[3, 0], [0, -1]], [[0, 0], [0, -1]]]])
    torch.testing.assert_close(maps.offsets_px.grad, expected)


def test_a_crop_with_nobody_is_all_negatives():
    terms = matching_loss(two_by_two(), [NOBODY], LossConfig())
    assert terms["confidence"].item() == pytest.approx(-0.5 * log(0.2 * 0.9 * 0.8 * 0.4) / 4)
    assert terms["offset"].item() == 0


def test_more_heads_than_candidates_use_them_all():
    terms = matching_loss(two_by_two(), [points(*[(i, i) for i in range(6)])], LossConfig())
    assert terms["confidence"].item() == pytest.approx(-log(0.8 * 0.1 * 0.2 * 0.6) / 4)


def test_the_dense_loss_on_a_worked_example():
    """One cell, which expects 2 people, holds 1 head that is a pixel right of its middle."""
    two = torch.tensor([[[2.0]]]).expm1().log()
    terms = dense_loss(Maps(torch.zeros(1, 1, 1), torch.zeros(1, 2, 1, 1), two), [points((3, 2))])
    balance = 0.1 / 17**0.5
    assert terms["count"].item() == pytest.approx(balance * 6 * (2 - 1 - log(2)), rel=1e-4)
    assert terms["confidence"].item() == pytest.approx(balance * log(2))
    assert terms["offset"].item() == pytest.approx(0.04 * balance * np.exp(-1 / 32))


@given(st.integers(0, 1000))
def test_dense_targets_keep_every_person(seed):
    xy = np.random.default_rng(seed).uniform(0, (32, 24), (20, 2)).astype(np.float32)
    assert dense_targets(xy, 6, 8)[0].sum() == pytest.approx(20, rel=1e-5)


@given(st.integers(0, 1000))
def test_a_crops_labels_stay_on_its_heads(seed):
    config = CropConfig(size_px=64, wide_scale_share=0, degrade=False)
    sources = [([Sample("a", *draw_dots(seed, heads=12))], 1)]
    for crop in draw_batch(sources, 3, config, np.random.default_rng(seed)):
        assert crop.rgb.shape == (64, 64, 3)
        x, y = crop.xy_px.clip(0, 63).astype(int).T
        assert (crop.rgb[y, x, 0] > 200).all()
