"""People who stand close together and stay.

Each frame's heads are linked into clusters, and a cluster is followed by the floor that it shares
with an earlier one. Nobody is followed singly, so missed and flickering heads do no harm. A cluster
is passing by while many of its heads shift by one and the same walking step.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from crowdwatch.analysis.neighbours import LINK_M, Index, Neighbours
from crowdwatch.analysis.passing import walking_axes
from crowdwatch.analysis.pose import Array
from crowdwatch.analysis.reading import Group

MIN_SIZE = 3
STAY_S = 5.0
"""How long a cluster must stay to be a group."""
FORGET_S = 3.0
BASELINE_S = 0.45
"""The shortest time over which a walking step stands out from jitter."""
LARGE_CROWD = 100
"""From this many heads on, a vote on who is passing is costly, and one each `STEADY_S` will do."""
STEADY_S = 3.0
PASSING = 0.45


class Track(NamedTuple):
    id: int
    age_s: float = 0
    stayed_s: float = 0
    missing_s: float = 0
    axis: tuple[float, float] = (0, 0)
    """The running mean of its `walking_axes`."""


_NEW_TRACK = Track(0)
_GROUPS = TypeAdapter(tuple[Group, ...])


class Memory(NamedTuple):
    tracks: tuple[Track, ...] = ()
    heads: bytes = b""
    """uint16 (n, 3): x, y and the index of the track, for an earlier frame's clustered heads."""
    since_s: float = 0
    """The time since that frame."""
    unvoted_s: float = 0
    next_id: int = 1


@dataclass(frozen=True, eq=False)
class Gatherings:
    groups: tuple[Group, ...]
    label: Index
    """For each person, their group's index plus one, or 0."""

    def largest_among(self, people: NDArray[np.bool_]) -> int:
        return max(np.bincount(self.label[people])[1:].tolist(), default=0) if self.groups else 0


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
    # In cluster order, so that each cluster is one slice.
    order = root.argsort(kind="stable")
    members, sizes = order[sizes[root[order]] >= MIN_SIZE], sizes[sizes >= MIN_SIZE]
    cluster = np.arange(len(sizes)).repeat(sizes)
    earlier = np.frombuffer(memory.heads, "<u2").reshape(-1, 3)
    since_s, unvoted_s = memory.since_s + elapsed_s, memory.unvoted_s + elapsed_s
    due = since_s >= BASELINE_S or not memory.tracks

    parents: dict[int, tuple[Track, bool]] = {}
    axes: list[complex] | None = None
    if len(earlier) and len(members):
        before_m, xy_m = to_floor(earlier[:, :2] / 65535), neighbours.xy_m.take(members, axis=0)
        track_in = dict(zip(_squares(before_m), earlier[:, 2].tolist(), strict=True))
        shared = Counter(zip(cluster.tolist(), map(track_in.get, _squares(xy_m)), strict=True))
        parents = _parents(memory.tracks, shared)
        if due and (len(members) < LARGE_CROWD or unvoted_s >= STEADY_S):
            axes = walking_axes(before_m, xy_m, cluster, since_s)

    tracks, next_id = [], memory.next_id
    for index in range(len(sizes)):
        track, is_heir = parents.get(index, (_NEW_TRACK, False))
        if index in parents and due:
            track = _aged(track, since_s, axes[index] if axes else None, unvoted_s)
        if not is_heir:
            track, next_id = Track(next_id, *track[1:]), next_id + 1
        tracks.append(track)

    image_xy, label = image_xy.take(members, axis=0), np.zeros(len(root), np.intp)
    groups, numbers = _groups(tracks, image_xy, sizes.tolist(), 0 if due else since_s)
    label[members] = np.array(numbers, np.intp)[cluster]
    found = Gatherings(groups, label)
    if not due:
        return Memory(memory.tracks, memory.heads, since_s, unvoted_s, next_id), found
    heads = np.empty((len(members), 3), "<u2")
    heads[:, :2], heads[:, 2] = image_xy * 65535, cluster
    seen, remembered = {track.id for track in tracks}, [heads.tobytes()]
    for index, track in enumerate(memory.tracks):
        if track.id not in seen and track.stayed_s >= 1 and track.missing_s + since_s <= FORGET_S:
            lost = earlier.compress(earlier[:, 2] == index, axis=0)
            lost[:, 2] = len(tracks)
            remembered.append(lost.tobytes())
            tracks.append(track._replace(missing_s=track.missing_s + since_s))
    unvoted_s = 0 if axes else min(unvoted_s, STEADY_S)
    return Memory(tuple(tracks), b"".join(remembered), 0, unvoted_s, next_id), found


def _squares(xy_m: Array) -> list[int]:
    """The square of the floor that each person stands in."""
    column_and_row = np.floor(xy_m / LINK_M).astype(np.int32, order="C")
    squares: list[int] = column_and_row.view(np.int64).ravel().tolist()
    return squares


def _parents(
    tracks: tuple[Track, ...], shared: Counter[tuple[int, int | None]]
) -> dict[int, tuple[Track, bool]]:
    """Each cluster's earlier track, and whether it keeps the id, as the larger of a split does.

    `shared` counts each cluster's heads by the track that their square held before.
    """
    # Weighted by the stay, so that a group keeps its id when newcomers join it.
    claims = [
        (-heads * (1 + tracks[parent].stayed_s), child, parent, heads)
        for (child, parent), heads in shared.items()
        if parent is not None
    ]
    parents: dict[int, tuple[Track, bool]] = {}
    taken = set()
    for _, child, parent, heads in sorted(claims):
        if child not in parents and (heads >= 2 or parent not in taken):
            parents[child] = (tracks[parent], parent not in taken)
            taken.add(parent)
    return parents


def _aged(track: Track, elapsed_s: float, vote: complex | None, unvoted_s: float) -> Track:
    age_s, axis = track.age_s + elapsed_s, complex(*track.axis)
    if vote is not None:
        axis += (vote - axis) * min(1, unvoted_s / min(age_s, STEADY_S))
        axis = complex(round(axis.real, 3), round(axis.imag, 3))
    # A group that walks off is forgotten within a few seconds, however long it stood.
    stayed_s = track.stayed_s + (-2 * elapsed_s if abs(axis) > PASSING else elapsed_s)
    stayed_s = min(max(stayed_s, 0), 2 * STAY_S)
    return Track(track.id, age_s, stayed_s, 0, (axis.real, axis.imag))


def _groups(
    tracks: list[Track], image_xy: Array, sizes: list[int], waited_s: float
) -> tuple[tuple[Group, ...], list[int]]:
    """The clusters that have stayed, and for each cluster its group's index plus one, or 0."""
    groups, numbers = [], []
    corners = (image_xy * 10_000).astype(np.int32)
    for track, size, end in zip(tracks, sizes, accumulate(sizes), strict=True):
        if track.stayed_s >= STAY_S:
            hull = cv2.convexHull(corners[end - size : end]).tolist()
            outline = [(x / 10_000, y / 10_000) for ((x, y),) in hull]
            age_s = round(track.age_s + waited_s, 1)
            groups.append({"id": track.id, "size": size, "age_s": age_s, "outline": outline})
        numbers.append(len(groups) if track.stayed_s >= STAY_S else 0)
    return _GROUPS.validate_python(groups), numbers
