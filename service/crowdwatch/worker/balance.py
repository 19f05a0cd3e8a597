"""Shares cameras among workers by capacity, moving as few as it can."""

from collections import defaultdict
from collections.abc import Mapping

_WORTH_MOVING = 1.1
_MAX_MOVES = 20


def plan(
    demands: Mapping[str, float], capacities: Mapping[str, float], holders: Mapping[str, str]
) -> dict[str, str | None]:
    """The cameras that change hands, with their new worker or None.

    `demands` is by camera, `capacities` by living worker, and `holders` is who has which now.
    """
    changes: dict[str, str | None] = {
        camera: None
        for camera, worker in holders.items()
        if camera not in demands or worker not in capacities
    }
    if not capacities:
        return changes
    held: dict[str, set[str]] = defaultdict(set)
    for camera, worker in holders.items():
        if camera not in changes:
            held[worker].add(camera)
    loads = {worker: sum(demands[camera] for camera in held[worker]) for worker in capacities}

    def strain(worker: str, extra: float = 0) -> float:
        return (loads[worker] + extra) / capacities[worker]

    def best_for(camera: str) -> str:
        return min(capacities, key=lambda worker: (strain(worker, demands[camera]), worker))

    def give(camera: str, worker: str) -> None:
        changes[camera] = worker
        held[worker].add(camera)
        loads[worker] += demands[camera]

    unheld = [camera for camera in demands if camera not in holders or camera in changes]
    for camera in sorted(unheld, key=lambda camera: -demands[camera]):
        give(camera, best_for(camera))

    # A move interrupts a camera for a moment, so it must be a clear gain.
    for _ in range(_MAX_MOVES):
        busiest = max(capacities, key=strain)
        if not held[busiest]:
            break
        camera = min(held[busiest], key=lambda camera: (demands[camera], camera))
        target = best_for(camera)
        if strain(target, demands[camera]) * _WORTH_MOVING > strain(busiest):
            break
        held[busiest].remove(camera)
        loads[busiest] -= demands[camera]
        give(camera, target)
    return changes
