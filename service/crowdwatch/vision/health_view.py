"""A thumbnail of what a camera sees, and the ways in which two of them are compared."""

import math
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

SIZE = (256, 192)
GRID = (16, 12)
"""Columns and rows of the cells that are compared."""

_Floats = NDArray[np.floating[Any]]


def _shrink(picture: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _band(picture: NDArray[Any], fine: float, coarse: float) -> _Floats:
    floats = picture.astype(np.float32)
    return np.subtract(
        cv2.GaussianBlur(floats, (0, 0), fine), cv2.GaussianBlur(floats, (0, 0), coarse)
    )


def _strength(band: _Floats) -> _Floats:
    return np.asarray(np.sqrt(_shrink(band * band, GRID)))


class View:
    """`grey` has `SIZE`; `people` marks the cells of `GRID` that people may hide."""

    def __init__(self, grey: NDArray[np.uint8], people: NDArray[np.bool_], aspect: float) -> None:
        self.grey, self.people, self.aspect = grey, people, aspect

    @classmethod
    def of(cls, rgb: NDArray[np.uint8], heads: NDArray[np.float32]) -> "View":
        """`heads` is (n, 2), from 0 to 1."""
        # Averaging every pixel would cost more than all the checks together.
        sampled = cv2.resize(rgb, (2 * SIZE[0], 2 * SIZE[1]), interpolation=cv2.INTER_LINEAR)
        people = np.zeros(GRID[::-1], np.uint8)
        columns, rows = (heads * GRID).astype(int).clip(0, np.subtract(GRID, 1)).T
        people[rows, columns] = 1
        bodies = cv2.dilate(people, np.ones((4, 3), np.uint8), anchor=(1, 2))
        grey = _shrink(cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY), SIZE)
        return cls(grey, bodies > 0, rgb.shape[1] / rgb.shape[0])

    @cached_property
    def small(self) -> NDArray[np.uint8]:
        return _shrink(self.grey, (SIZE[0] // 2, SIZE[1] // 2))

    @cached_property
    def _tiny(self) -> NDArray[np.uint8]:
        return _shrink(self.small, (SIZE[0] // 4, SIZE[1] // 4))

    @cached_property
    def light(self) -> int:
        """The grey level of the bright parts, leaving out a caption or an exit sign."""
        rank = self._tiny.size * 9 // 10
        return int(np.partition(self._tiny.ravel(), rank)[rank])

    @property
    def levels(self) -> NDArray[np.uint8]:
        """Each cell's grey level."""
        return _shrink(self._tiny, GRID)

    @property
    def crowded(self) -> bool:
        return bool(self.people.mean() > 0.5)

    @cached_property
    def shapes(self) -> _Floats:
        """Each cell's contrast at a scale that sensor noise does not reach, in grey levels."""
        return _strength(_band(self._tiny, 1, 2))

    @cached_property
    def _edges(self) -> _Floats:
        return _band(self.small, 0.6, 1.6)

    @cached_property
    def detail(self) -> _Floats:
        """Each cell's fine contrast, in grey levels."""
        return _strength(self._edges)

    @property
    def _faint(self) -> float:
        return 0.3 + 0.004 * self.light

    @cached_property
    def textured(self) -> NDArray[np.bool_]:
        return self.detail > self._faint

    def agreement(self, other: "View", cells: NDArray[np.bool_] | None = None) -> float:
        """The share of textured cells that show the same edges in both, whatever the light."""
        return self._agreement(other._edges, other._faint, cells)

    def _agreement(self, edges: _Floats, faint: float, cells: NDArray[np.bool_] | None) -> float:
        detail = _strength(edges)
        compared = self.textured & (detail > faint) & (True if cells is None else cells)
        if compared.sum() < 12:
            return 0
        common = np.abs(_shrink(self._edges * edges, GRID))
        return float((common > 0.7 * self.detail * detail)[compared].mean())

    @cached_property
    def _even_edges(self) -> _Floats:
        """Every part weighs the same, so that faint paving outvotes a few people or a caption."""
        level = np.sqrt(cv2.blur(self._edges * self._edges, (9, 9)).clip(0))
        return np.asarray(self._edges / (level + 2 * self._faint), np.float32)

    def likeness(self, other: "View") -> float:
        """The correlation of all edges. It shows a scene through shadows that spoil every cell."""
        ours, theirs = self._even_edges, other._even_edges
        scale = float(np.linalg.norm(ours) * np.linalg.norm(theirs))
        return abs(float((ours * theirs).sum())) / scale if scale else 0

    def slide(self, other: "View") -> tuple[float, float]:
        """The likeliest pan and tilt, as a share of the picture, and the agreement without it."""
        size = self._edges.shape[::-1]
        (x, y), _ = cv2.phaseCorrelate(self._even_edges, other._even_edges)
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        back = np.asarray(cv2.warpAffine(other._edges, shift, size), np.float32)
        return math.hypot(x / size[0], y / size[1]), self._agreement(back, other._faint, None)

    @cached_property
    def _features(self) -> tuple[_Floats, NDArray[Any] | None]:
        finder = cv2.ORB.create(400, nlevels=3, edgeThreshold=16, patchSize=21, fastThreshold=10)
        points, descriptors = finder.detectAndCompute(cv2.equalizeHist(self.grey), None)
        return np.array([point.pt for point in points], np.float32), descriptors

    def displacement(self, other: "View") -> float | None:
        """How far the scene has slid, turned or zoomed, as a share of the picture; None if the two
        have too little in common to tell."""
        (here, ours), (there, theirs) = self._features, other._features
        if ours is None or theirs is None:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ours, theirs)
        if len(matches) < 15:
            return None
        start = here[[match.queryIdx for match in matches]]
        end = there[[match.trainIdx for match in matches]]
        motion, fits = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=2)
        agreeing = start[fits.ravel() > 0]
        # A burnt-in caption or one vehicle agrees with itself too, but only in a few cells.
        if len(agreeing) < 15 or len(np.unique(agreeing // 32, axis=0)) < 8:
            return None
        marks = np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]) * SIZE
        moved = marks @ motion[:, :2].T + motion[:, 2] - marks
        return float(np.linalg.norm(moved / SIZE, axis=1).mean())
