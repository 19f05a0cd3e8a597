"""People who stand close together and stay.

Each frame's heads are linked into clusters, and a cluster is followed by the heads that it shares
with the last one. Nobody is followed singly, so missed and flickering heads do no harm. A cluster
is passing by while many of its heads shift by one and the same walking step.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.neighbours import Index, Neighbours, as_complex, tree_of
from crowdwatch.analysis.pose import Array
from crowdwatch.analysis.reading import Group

MIN_SIZE = 3
STAY_S = 5.0
"""How long a cluster must stay to be a group."""
FORGET_S = 3.0
MATCH_M = 1.0
BASELINE_S = 0.45
"""The shortest time over which a walking step stands out from jitter."""
WALKING_M_S = (0.5, 2.2)
STILL_M = 0.12
CELL_M = 0.2
VOTERS = 48
STEADY_S = 3.0
PASSING = 0.45


class Track(NamedTuple):
    id: int
    age_s: float = 0
    stayed_s: float = 0
    missing_s: float = 0
    axis: tuple[float, float] = (0, 0)
    """The running mean of the walking direction with its angle doubled: two-way traffic adds up."""


class Memory(NamedTuple):
    tracks: tuple[Track, ...] = ()
    heads: bytes = b""
    """uint16 (n, 3): x, y and the index of the track, for the clustered heads of an earlier frame."""
    since_s: float = 0
    """The time since that frame."""
    next_id: int = 1


@dataclass(frozen=True, eq=False)
class Gatherings:
    groups: tuple[Group, ...]
    label: Index
    """For each person, their group's index plus one, or 0."""

    def largest_among(self, people: NDArray[np.bool_]) -> int:
        return int(np.bincount(self.label[people], minlength=2)[1:].max()) if self.groups else 0


def follow(
    memory: Memory,
    image_xy: Array,
    neighbours: Neighbours,
    to_floor: Callable[[Array], Array],
    elapsed_s: float,
) -> tuple[Memory, Gatherings]:
    """`neighbours` is among the same people as `image_xy`, mapped by `to_floor`."""
    root = neighbours.clusters()
    sizes = np.bincount(root)
    roots = np.flatnonzero(sizes >= MIN_SIZE)
    members = np.flatnonzero(sizes[root] >= MIN_SIZE)
    cluster = np.searchsorted(roots, root[members])
    xy_m = neighbours.xy_m[members]
    earlier = np.frombuffer(memory.heads, "<u2").reshape(-1, 3)
    since_s = memory.since_s + elapsed_s
    due = since_s >= BASELINE_S or not memory.tracks

    parents: dict[int, tuple[Track, bool]] = {}
    steps: dict[int, complex] = {}
    if len(earlier) and len(members):
        before = _Frame(to_floor(earlier[:, :2] / 65535), earlier[:, 2])
        gaps_m, nearest = before.tree.query(xy_m, distance_upper_bound=MATCH_M)
        matched = gaps_m <= MATCH_M
        parents = _parents(memory.tracks, cluster[matched], before.track[nearest[matched]])
        if due and parents:
            restless = np.bincount(cluster, gaps_m > STILL_M) > 0.4 * sizes[roots]
            steps = _common_steps(before, xy_m, cluster, restless, since_s)

    tracks, next_id = [], memory.next_id
    for index in range(len(roots)):
        track, is_heir = parents.get(index, (Track(0), False))
        if index in parents and due:
            track = _aged(track, steps.get(index, 0j), since_s)
        if not is_heir:
            track, next_id = Track(next_id, *track[1:]), next_id + 1
        tracks.append(track)

    waited_s = 0 if due else since_s
    found = _gatherings(tracks, image_xy, members, cluster, waited_s)
    if not due:
        return Memory(memory.tracks, memory.heads, since_s, next_id), found
    heads = np.empty((len(members), 3), "<u2")
    heads[:, :2], heads[:, 2] = image_xy[members] * 65535, cluster
    seen = {track.id for track in tracks}
    remembered = [heads]
    for index, track in enumerate(memory.tracks):
        if track.id not in seen and track.stayed_s > 0 and track.missing_s + since_s <= FORGET_S:
            lost = earlier[earlier[:, 2] == index]
            lost[:, 2] = len(tracks)
            remembered.append(lost)
            tracks.append(track._replace(missing_s=track.missing_s + since_s))
    return Memory(tuple(tracks), np.concatenate(remembered).tobytes(), 0, next_id), found


class _Frame:
    def __init__(self, xy_m: Array, track: NDArray[np.uint16]) -> None:
        self.xy_m, self.track, self.tree = xy_m, track.astype(np.intp), tree_of(xy_m)


def _parents(
    tracks: tuple[Track, ...], cluster: Index, track: Index
) -> dict[int, tuple[Track, bool]]:
    """Each cluster's earlier track, and whether it keeps the id: a split leaves it to the larger."""
    pairs, shared = np.unique(cluster * len(tracks) + track, return_counts=True)
    parents: dict[int, tuple[Track, bool]] = {}
    taken = set()
    for negated, pair in sorted(zip((-shared).tolist(), pairs.tolist(), strict=True)):
        child, parent = divmod(pair, len(tracks))
        if -negated >= 2 and child not in parents:
            parents[child] = (tracks[parent], parent not in taken)
            taken.add(parent)
    return parents


def _common_steps(
    before: _Frame, xy_m: Array, cluster: Index, restless: NDArray[np.bool_], since_s: float
) -> dict[int, complex]:
    """For each restless cluster, the direction in which many of its heads have walked, if any.

    Every pairing of a head with an earlier one votes for the step between them. Chance pairings
    scatter, and the true ones pile up: at zero for a standing crowd, elsewhere for a stream.
    """
    if since_s > 1.6 or not restless.any():
        return {}
    stride = np.bincount(cluster) // VOTERS + 1
    voters = np.flatnonzero(restless[cluster] & (np.arange(len(cluster)) % stride[cluster] == 0))
    reach_m = WALKING_M_S[1] * since_s
    pairs = tree_of(xy_m[voters]).sparse_distance_matrix(
        before.tree, reach_m, output_type="ndarray"
    )
    voter = voters[pairs["i"]]
    step_m = as_complex(xy_m)[voter] - as_complex(before.xy_m)[pairs["j"]]
    half = math.ceil(reach_m / CELL_M) + 1
    side, rank = 2 * half, np.cumsum(restless) - 1
    column, row = ((part / CELL_M + half).astype(np.intp) for part in (step_m.real, step_m.imag))
    cells = (rank[cluster[voter]] * side + row) * side + column
    votes = np.bincount(cells, minlength=(rank[-1] + 1) * side * side).astype(np.float32)
    # Each window of two by two cells is centred on a corner, so that one is centred on zero.
    votes = cv2.boxFilter(votes.reshape(-1, side), -1, (2, 2), normalize=False)
    votes = votes.reshape(-1, side * side)
    peak, most, at_rest = votes.argmax(axis=1), votes.max(axis=1), votes[:, half * side + half]
    by_chance = votes.sum(axis=1) * CELL_M**2 / (math.pi * reach_m**2)
    asked = np.bincount(cluster[voters], minlength=len(restless))[restless]
    agreed = (most - by_chance >= 0.25 * asked) & (most >= 2) & (most > 1.2 * at_rest)
    steps = {}
    for index, cell in zip(
        np.flatnonzero(restless)[agreed].tolist(), peak[agreed].tolist(), strict=True
    ):
        step = complex(cell % side - half, cell // side - half) * CELL_M
        if abs(step) >= WALKING_M_S[0] * since_s:
            steps[index] = step / abs(step)
    return steps


def _aged(track: Track, direction: complex, elapsed_s: float) -> Track:
    age_s = track.age_s + elapsed_s
    axis = complex(*track.axis)
    axis += (direction**2 - axis) * min(1, elapsed_s / min(age_s, STEADY_S))
    # A group that walks off is forgotten within a few seconds, however long it stood.
    stayed_s = track.stayed_s + (-2 * elapsed_s if abs(axis) > PASSING else elapsed_s)
    stayed_s = min(max(stayed_s, 0), 2 * STAY_S)
    return Track(track.id, age_s, stayed_s, 0, (round(axis.real, 3), round(axis.imag, 3)))


def _gatherings(
    tracks: list[Track], image_xy: Array, members: Index, cluster: Index, waited_s: float
) -> Gatherings:
    label = np.zeros(len(image_xy), np.intp)
    staying = [index for index, track in enumerate(tracks) if track.stayed_s >= STAY_S]
    if not staying:
        return Gatherings((), label)
    numbers = np.zeros(len(tracks), np.intp)
    numbers[staying] = range(1, len(staying) + 1)
    label[members] = numbers[cluster]
    ends = np.cumsum(np.bincount(label)).tolist()
    ordered = (image_xy[np.argsort(label, kind="stable")] * 10_000).astype(np.int32)
    groups = tuple(
        Group(
            id=tracks[index].id,
            size=end - start,
            age_s=round(tracks[index].age_s + waited_s, 1),
            outline=(cv2.convexHull(ordered[start:end]).reshape(-1, 2) / 10_000).tolist(),
        )
        for index, start, end in zip(staying, ends, ends[1:], strict=False)
    )
    return Gatherings(groups, label)
