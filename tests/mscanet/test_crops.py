import numpy as np
import pytest

from mscanet.config import CropConfig
from mscanet.data.crops import crop
from mscanet.data.degrade import degrade, relight
from mscanet.data.sample import Sample


@pytest.mark.parametrize("seed", range(40))
def test_a_label_stays_on_its_head(seed, monkeypatch):
    monkeypatch.setattr("mscanet.data.degrade._caption", lambda rgb, rng: rgb)
    rng = np.random.default_rng(seed)
    rgb = np.zeros((200, 300, 3), np.uint8)
    x, y = rng.integers(80, 120, 2)
    rgb[y - 6 : y + 6, x - 6 : x + 6] = 255
    config = CropConfig(size_px=640, native_share=0.3, wide_scale=(0.5, 2))
    piece = crop(Sample("a", rgb, np.float32([[x, y]])), config, rng)
    [(x, y)] = piece.xy_px.astype(int)
    around = piece.rgb[y - 20 : y + 20, x - 20 : x + 20].mean(axis=2)
    bright = np.argwhere(around > (around.max() + np.median(around)) / 2)
    assert np.abs(bright.mean(axis=0) - 19.5).max() < 2


@pytest.mark.parametrize("heads", [0, 1])
def test_sharp_detail_does_not_tell_whether_anyone_is_there(heads):
    rng = np.random.default_rng(0)
    checks = np.uint8(np.indices((64, 64)).sum(axis=0) % 2 * 200)[..., None].repeat(3, axis=2)
    sample = Sample("a", checks, np.full((heads, 2), 30, np.float32))
    for _ in range(20):
        row = crop(sample, CropConfig(size_px=32, native_share=1), rng).rgb[5, :, 1].astype(int)
        assert np.abs(np.diff(row)).min() > 10


def test_some_light_is_grey():
    rng, red = np.random.default_rng(0), np.full((8, 8, 3), (200, 40, 40), np.uint8)
    spreads = np.array([np.ptp(relight(red, rng)[0, 0]) for _ in range(300)])
    assert 0.04 < (spreads == 0).mean() < 0.3


def test_some_crops_of_any_shape_get_a_caption():
    rng, plain = np.random.default_rng(0), np.full((90, 150, 3), 100, np.uint8)
    results = [degrade(plain, rng, enlarged=1) for _ in range(100)]
    assert {result.shape for result in results} == {plain.shape}
    edges = np.array([np.abs(np.diff(result.astype(int), axis=1)).max() for result in results])
    assert 0 < (edges > 60).mean() < 0.25
    assert (plain == 100).all()
