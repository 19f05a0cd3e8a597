"""How much time the rules may count between two observations."""

from typing import NamedTuple


class Clock(NamedTuple):
    name: str | None = None
    time_s: float = 0
    period_s: float = 0
    elapsed_s: float | None = None
    """The time since the previous tick; None across a gap, a step back or a change of clock."""

    def tick(self, name: str, time_s: float, max_gap_s: float) -> "Clock":
        if name != self.name or time_s < self.time_s:
            return Clock(name, time_s)
        period_s = round(time_s - self.time_s, 6)
        # Input that is always sparse has no gaps.
        is_gap = period_s > max(max_gap_s, 1.5 * self.period_s)
        return Clock(name, time_s, period_s, None if is_gap else period_s)
