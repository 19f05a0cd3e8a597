"""Times several ways of doing one job, turn by turn, and prints their ratios."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence


def alternate(
    sides: Mapping[str, Callable[[], object]], rounds: int, least_s: float = 0.4
) -> dict[str, list[float]]:
    """Seconds a call for each side in each round. A turn repeats its call for `least_s`."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for call in sides.values():
        call()
    for _ in range(rounds):
        for name, call in sides.items():
            calls, start = 0, time.perf_counter()
            while (spent := time.perf_counter() - start) < least_s or not calls:
                call()
                calls += 1
            seconds[name].append(spent / calls)
    return seconds


def ratio(numerators: Sequence[float], denominators: Sequence[float]) -> str:
    """The median of the rounds' ratios, with the lowest and the highest."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
