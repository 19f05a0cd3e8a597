"""Packed crowds made from the people in a site's frames, which seldom show a real one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mscanet.data.sample import Rgb, Sample

_SIDE = 320
_FRAMES, _FIGURES_PER_FRAME = 100, 10
_HALF_WIDTH, _ABOVE, _BELOW = 20, 16, 48  # of a figure, in pixels from the middle of its head


def draw_crowded(frames: Sequence[Sample], count: int, seed: int) -> list[Sample]:
    """`count` pictures, or none if nobody in `frames` stands clear enough to be cut out."""
    rng = np.random.default_rng(seed)
    figures = [figure for frame in frames[:_FRAMES] for figure in _cut_out(frame, rng)]
    return [_pack(figures, rng) for _ in range(count)] if figures else []


def _cut_out(frame: Sample, rng: np.random.Generator) -> list[Rgb]:
    """Heads and shoulders that hold no other head, which would be pasted without its label."""
    figures = []
    for head in rng.permutation(frame.xy_px)[:_FIGURES_PER_FRAME]:
        low, high = (head + corner for corner in ((-_HALF_WIDTH, -_ABOVE), (_HALF_WIDTH, _BELOW)))
        alone = ((frame.xy_px > low) & (frame.xy_px < high)).all(axis=1).sum() == 1
        if alone and (low >= 0).all() and (high < frame.rgb.shape[1::-1]).all():
            left, top = low.round().astype(int)
            figure = frame.rgb[top : top + _ABOVE + _BELOW, left : left + 2 * _HALF_WIDTH]
            figures.append(figure.copy())
    return figures


def _pack(figures: Sequence[Rgb], rng: np.random.Generator) -> Sample:
    """Rows of figures from the back to the front, so that each hides the body behind it."""
    scale = np.exp(rng.uniform(np.log(0.3), 0))
    width, height = round(2 * _HALF_WIDTH * scale), round((_ABOVE + _BELOW) * scale)
    gap = width * rng.uniform(0.75, 1.3)
    line = np.arange(-gap, _SIDE + gap, gap)
    places = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    places += rng.uniform(-1, 1, places.shape) * (0.4 * gap, 0.25 * gap)
    places = places[rng.random(len(places)) < rng.uniform(0.6, 1)]
    margin = 2 * round(gap) + height
    ground = figures[int(rng.integers(len(figures)))][_ABOVE:].mean(axis=(0, 1))
    picture = np.full((_SIDE + 2 * margin, _SIDE + 2 * margin, 3), ground, np.uint8)
    share = _oval(width, height)
    corners = places[places[:, 1].argsort()].round().astype(int) + margin
    for left, top in corners:
        figure = figures[int(rng.integers(len(figures)))]
        small = cv2.resize(figure, (width, height), interpolation=cv2.INTER_AREA)
        spot = picture[top : top + height, left : left + width]
        spot[:] = cv2.blendLinear(small, spot, share, 1 - share)
    xy = corners - margin + (width / 2, _ABOVE * scale)
    xy = xy[((xy >= 0) & (xy < _SIDE)).all(axis=1)]
    rgb = picture[margin:-margin, margin:-margin].copy()
    return Sample("crowded", rgb, xy.astype(np.float32))


def _oval(width: int, height: int) -> NDArray[np.float32]:
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    return np.asarray((3 * (1 - x**2 - y**4)).clip(0, 1), np.float32)
