"""A figure over time, laid out for an SVG."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from crowdwatch.recording.run import clock_text

WIDTH, HEIGHT = 900, 130


class Plot(NamedTuple):
    title: str
    highest: float
    path: str
    gaps: list[tuple[float, float]]
    """Where the figure is unknown: x and width."""
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    levels: list[tuple[float, str, float]]
    """y, severity and threshold."""


def plot(
    title: str,
    times_s: Sequence[float],
    values: Sequence[float],
    levels: Sequence[tuple[str, float]],
) -> Plot | None:
    """NaN is unknown. A long recording keeps the highest value of each column of pixels."""
    value = np.asarray(values)
    if np.isnan(value).all():
        return None
    highest = float(np.nanmax(value))
    top = 1.05 * max(highest, *(threshold for _, threshold in levels), 0) or 1
    start_s, length_s = times_s[0], times_s[-1] - times_s[0] or 1
    columns = ((np.asarray(times_s) - start_s) / length_s * WIDTH).astype(int)
    xs, firsts = np.unique(columns, return_index=True)
    ys = HEIGHT * (1 - np.fmax.reduceat(value, firsts) / top)

    path, gaps = [], []
    for unknown, run in groupby(range(len(xs)), key=lambda index: bool(np.isnan(ys[index]))):
        indices = list(run)
        if unknown:
            end = xs[min(indices[-1] + 1, len(xs) - 1)]
            gaps.append((float(xs[indices[0]]), float(max(end - xs[indices[0]], 1))))
        else:
            path.append("M" + "L".join(f"{xs[i]} {ys[i]:.1f}" for i in indices) + "h0")
    step = next(s for p in range(-4, 9) for m in (1, 2, 5) if (s := m * 10.0**p) >= top / 4)
    return Plot(
        title,
        highest,
        "".join(path),
        gaps,
        [(WIDTH * n / 6, clock_text(start_s + length_s * n / 6)) for n in range(7)],
        [(round(HEIGHT * (1 - y / top), 1), f"{y:g}") for y in np.arange(0, top, step).tolist()],
        [(round(HEIGHT * (1 - at / top), 1), severity, at) for severity, at in levels],
    )
