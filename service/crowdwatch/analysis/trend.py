"""Where a figure is heading: a straight line through its means over the last few seconds each."""

import math
from typing import NamedTuple

BIN_S = 3.0
MIN_BINS = 4
WINDOWS = (10, 30)
"""In bins. The short one follows a rush, and the long one finds a slow rise under the noise."""
MIN_FIT = 0.7
MAX_FORECAST_S = 3600


class Line(NamedTuple):
    slope_per_s: float
    value: float
    """At the end of the last full bin."""
    steady: bool


class Series(NamedTuple):
    means: tuple[float, ...] = ()
    lengths_s: tuple[float, ...] = ()
    area: float = 0
    """Of the figure over time, in the bin that is filling."""
    filled_s: float = 0
    line: Line | None = None

    def extended(self, value: float, elapsed_s: float) -> "Series":
        area, filled_s = self.area + value * elapsed_s, self.filled_s + elapsed_s
        if filled_s < BIN_S - 1e-6:
            return Series(self.means, self.lengths_s, area, filled_s, self.line)
        means = (*self.means, round(area / filled_s, 3))[-WINDOWS[-1] :]
        lengths_s = (*self.lengths_s, round(filled_s, 2))[-WINDOWS[-1] :]
        return Series(means, lengths_s, 0, 0, _line(means, lengths_s))

    def time_to_s(self, threshold: float) -> float | None:
        """The time left, if the figure is rising steadily."""
        if self.line is None or not self.line.steady:
            return None
        left_s = (threshold - self.line.value) / self.line.slope_per_s - self.filled_s
        return round(max(left_s, 0), 1) if left_s <= MAX_FORECAST_S else None


def _line(means: tuple[float, ...], lengths_s: tuple[float, ...]) -> Line | None:
    if len(means) < MIN_BINS:
        return None
    # Newest first, with time counted from now.
    points, end_s = [], 0.0
    for mean, length_s in zip(reversed(means), reversed(lengths_s), strict=True):
        points.append((end_s - length_s / 2, mean))
        end_s -= length_s
    short, long = (points[:bins] for bins in WINDOWS)
    recent = _fit(short)
    for window in (short, long):
        slope, value, fit = recent if len(window) == len(short) else _fit(window)
        if slope <= 0 or fit < MIN_FIT:
            continue
        # A jump, or a rise that has ended, also fits a line. A steady rise goes on in both halves.
        half = (len(window) + 1) // 2
        halves = (_fit(window[:half])[0], _fit(window[-half:])[0])
        if min(halves) >= 0.3 * slope and recent[0] >= 0.2 * slope:
            return Line(slope, value, True)
    return Line(recent[0], recent[1], False)


def _fit(points: list[tuple[float, float]]) -> tuple[float, float, float]:
    """The slope, the value at time 0 and R²."""
    st = sy = stt = sty = syy = 0.0
    first = points[0][1]
    for t, value in points:
        y = value - first
        st, sy, stt, sty, syy = st + t, sy + y, stt + t * t, sty + t * y, syy + y * y
    n = len(points)
    stt, sty, syy = stt - st * st / n, sty - st * sy / n, syy - sy * sy / n
    slope = sty / stt
    return slope, first + (sy - slope * st) / n, 0 if math.isclose(syy, 0) else slope * sty / syy
