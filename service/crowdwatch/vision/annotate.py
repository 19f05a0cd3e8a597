"""Draws what was found over a picture. Every function returns a new picture."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

Rgb = NDArray[np.uint8]

_LEVEL_COLOURS = {"normal": (70, 200, 130), "warning": (255, 190, 50), "critical": (255, 70, 70)}
_OTHER_COLOUR = (200, 205, 215)
_HEAD_COLOUR = (0, 230, 255)
_BLACK = (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_COARSE_COLUMNS = 96


def draw_heads(rgb: Rgb, xy_px: ArrayLike) -> Rgb:
    """A dot on each head."""
    picture = np.array(rgb, order="C")
    radius = max(2, round(max(rgb.shape) / 340))
    for centre in _whole_pixels(xy_px).tolist():
        cv2.circle(picture, centre, radius + 1, _BLACK, -1, cv2.LINE_AA)
        cv2.circle(picture, centre, radius, _HEAD_COLOUR, -1, cv2.LINE_AA)
    return picture


def draw_scene(
    rgb: Rgb,
    xy_px: ArrayLike,
    outlines: Sequence[tuple[str, ArrayLike, str | None]] = (),
    caption: str = "",
) -> Rgb:
    """Heads, a caption, and outlines, each given as its label, its corners and its level."""
    picture = draw_heads(rgb, xy_px)
    scale = max(0.4, max(rgb.shape) / 1600)
    for label, corners_px, level in outlines:
        corners, colour = _whole_pixels(corners_px), _LEVEL_COLOURS.get(level or "", _OTHER_COLOUR)
        cv2.polylines(picture, [corners], True, colour, max(1, round(3 * scale)), cv2.LINE_AA)
        _write(picture, label, corners[corners[:, 1].argmin()].tolist(), scale, colour)
    _write(picture, caption, [rgb.shape[1], rgb.shape[0]], scale, (255, 255, 255))
    return picture


def hide_faces(rgb: Rgb, xy_px: ArrayLike) -> Rgb:
    """The scene without a recognisable face.

    The whole picture is made coarse, because the detector can miss a head. Around each head that it
    found, out to its neighbours, it is coarser still, because a near face spans many coarse cells.
    """
    height, width = rgb.shape[:2]
    coarse, coarser = (_coarsen(rgb, _COARSE_COLUMNS // step) for step in (1, 4))
    heads = _whole_pixels(xy_px)
    near = np.zeros((height, width), np.uint8)
    if len(heads):
        gaps = KDTree(heads).query(heads, k=2)[0][:, 1]
        for centre, gap in zip(heads.tolist(), np.minimum(gaps, width / 8).tolist(), strict=True):
            cv2.circle(near, centre, round(gap / 2), 1, -1)
    return np.asarray(cv2.copyTo(coarser, near, coarse), np.uint8)


def _coarsen(rgb: Rgb, columns: int) -> Rgb:
    height, width = rgb.shape[:2]
    cell = max(max(width, height) / columns, 1)
    cells = (max(round(width / cell), 1), max(round(height / cell), 1))
    small = cv2.resize(rgb, cells, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def _whole_pixels(xy_px: ArrayLike) -> NDArray[np.int32]:
    return np.asarray(xy_px).reshape(-1, 2).round().astype(np.int32)


def _write(
    picture: Rgb, text: str, corner: list[int], scale: float, colour: tuple[int, int, int]
) -> None:
    """`text` on a black plate, above and right of `corner` but always inside the picture."""
    if not text:
        return
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, 1)
    pad = descent + 1
    x = max(min(corner[0], picture.shape[1] - width - 2 * pad), 0)
    y = min(max(corner[1], height + 2 * pad), picture.shape[0])
    cv2.rectangle(picture, (x, y - height - 2 * pad), (x + width + 2 * pad, y), _BLACK, -1)
    cv2.putText(picture, text, (x + pad, y - pad), _FONT, scale, colour, 1, cv2.LINE_AA)
