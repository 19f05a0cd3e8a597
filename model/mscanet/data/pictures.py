"""Labelled pictures that are checked once and then decoded when they are needed."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Lock
from typing import Self, overload

import numpy as np
from PIL import ExifTags, Image

from crowdwatch.errors import InputError
from crowdwatch.vision.detector import enlarge, working_size
from crowdwatch.vision.images import read_image
from mscanet.data.labels import Label, refuse
from mscanet.data.sample import Points, Sample
from mscanet.terminal import progress_bar

_MARGIN_PX = 4
_STRAY_SHARE = 0.2  # published labels include some points outside their picture
_SWAPPED_SHARE = 0.02
# By EXIF orientation: whether x and y are mirrored, once they have changed places.
_MIRRORED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Allowance:
    """The memory that several sets of pictures may fill between them."""

    def __init__(self, megabytes: int) -> None:
        self._left = megabytes * 2**20
        self._lock = Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            granted = size <= self._left
            self._left -= size * granted
        return granted


class Pictures(Sequence[Sample]):
    """Making one decodes each picture, and refuses by name the damaged and the mislabelled.

    Pictures stay in memory as far as `allowance` goes. Crops are drawn evenly, so no choice of
    which to keep would do better. Those under `min_pixels` are enlarged as the Detector does.
    """

    def __init__(
        self, labels: Sequence[Label], allowance: Allowance | None = None, min_pixels: int = 0
    ) -> None:
        self._allowance, self._min_pixels = allowance or Allowance(0), min_pixels
        self._entries: list[Label | Sample] = []
        problems = []
        with (
            progress_bar("Checking pictures", len(labels)) as advance,
            ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool,
        ):
            for checked in pool.map(self._check, labels):
                if isinstance(checked, str):
                    problems.append(checked)
                else:
                    self._entries.append(checked)
                advance(1)
        refuse(problems)

    def _check(self, label: Label) -> Label | Sample | str:
        try:
            sample = self._load(label)
        except InputError as error:
            return str(error)
        return sample if self._allowance.take(sample.rgb.nbytes) else label

    def _load(self, label: Label) -> Sample:
        try:
            rgb = read_image(label.path)
            height, width = rgb.shape[:2]
            sample = Sample(label.name, rgb, _fitted(label, width, height))
        except (InputError, OSError) as error:
            raise InputError(f"{label.path}: {error}") from None
        size = working_size(width, height, self._min_pixels)
        if size == (width, height):
            return sample
        xy_px = sample.xy_px * np.divide(size, (width, height), dtype=np.float32)
        return replace(sample, rgb=enlarge(rgb, size), xy_px=xy_px)

    def __len__(self) -> int:
        return len(self._entries)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sample | Self:
        if isinstance(index, slice):
            part = type(self)([], min_pixels=self._min_pixels)
            part._entries = self._entries[index]
            return part
        entry = self._entries[index]
        return entry if isinstance(entry, Sample) else self._load(entry)


def _fitted(label: Label, width: int, height: int) -> Points:
    """The label's points in the upright picture, which they must fit."""
    xy, size = label.xy_px, np.array([width, height], np.float32)
    outside = _count_outside(xy, size)
    # A few strays among many points say nothing about the axes.
    swapped = outside > max(2 * _count_outside(xy[:, ::-1], size), _SWAPPED_SHARE * len(xy))
    other_size = label.size not in (None, (width, height))
    if (other_size and label.size == (height, width)) or (swapped and not label.size):
        # Some tools ignore EXIF, and label the picture as it is stored.
        with Image.open(label.path) as image:
            mirrored = _MIRRORED.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        if mirrored:
            return np.where(mirrored, size - xy[:, ::-1], xy[:, ::-1])
    if label.size and other_size:
        stated = "×".join(map(str, label.size))
        raise InputError(f"it is {width}×{height} pixels, but was labelled at {stated}")
    if swapped:
        raise InputError(f"x and y are swapped in its labels: it is {width}×{height} pixels")
    if outside > _STRAY_SHARE * len(xy):
        raise InputError(
            f"{outside} of its {len(xy)} points lie outside its {width}×{height} pixels"
        )
    if len(xy) and xy.max() <= 1:
        raise InputError("its points run from 0 to 1: give them in pixels")
    return xy


def _count_outside(xy_px: Points, size: Points) -> int:
    return int(((xy_px < -_MARGIN_PX) | (xy_px > size + _MARGIN_PX)).any(axis=1).sum())
