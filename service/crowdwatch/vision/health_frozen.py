"""Tells a frozen picture from a quiet scene.

A live sensor never gives the same picture twice. An encoder may hide its noise between keyframes,
but each keyframe brings it back.
"""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.vision.health_view import View
from crowdwatch.vision.video_frames import Frame

_MOVEMENT, _REQUANTISED, _NOISE, _NOTHING = 20, 0.6, 0.25, 0.05  # in grey levels
_ACROSS_KEYFRAME_S = 8
_IDENTICAL_S = 12
_LONGEST_GOP_S = 90
"""Takes the place of `_IDENTICAL_S` for a camera whose keyframes prove to be further apart."""
_NOISES_TO_THAW = 3


def _middle(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Without the top and bottom, where a recorder's clock may tick over a frozen picture."""
    margin = len(picture) // 8
    return picture[margin : len(picture) - margin]


def _difference(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    return cv2.norm(one, other, cv2.NORM_L1) / one.size


class _Picture(NamedTuple):
    pixels: NDArray[np.uint8]
    outline: NDArray[np.uint8]
    time_s: float
    keyframes: int | None


class _Codings:
    """An encoder may code one still picture in a few ways, and a loop then goes round them."""

    def __init__(self) -> None:
        self._seen: deque[NDArray[np.uint8]] = deque(maxlen=8)
        self._noiseless = False

    def repeat(self, now: _Picture, previous: _Picture, noise: float) -> bool:
        """Whether `now` is only one of them again."""
        if not self._seen:
            self._seen.append(previous.pixels)
        if all(_difference(now.pixels, seen) > noise for seen in self._seen):
            self._seen.append(now.pixels)
            self._noiseless = False
            return False
        # A looped film of a quiet scene repeats too, but has noise from one frame to the next.
        self._noiseless |= _difference(now.pixels, previous.pixels) <= _NOTHING
        return self._noiseless or len(self._seen) <= 2


class Stillness:
    """Follows one camera's frames. A `live` one is joined without knowing its keyframe interval."""

    def __init__(self, frozen: bool = False, *, live: bool = False) -> None:
        self._frozen = frozen
        self._codings = _Codings()
        self._keyframe_s = 0.0
        self._gop_s = math.inf if live else 0.0
        self._changed: _Picture | None = None
        self._previous: _Picture | None = None
        self._differed_s = 0.0
        self._noises = 0
        self._identical_s = _IDENTICAL_S

    def frozen(self, frame: Frame, view: View) -> bool:
        sample = cv2.resize(_middle(frame.rgb), (128, 72), interpolation=cv2.INTER_NEAREST)
        now = _Picture(sample.astype(np.uint8), _middle(view.small), frame.time_s, frame.keyframes)
        previous, changed, self._previous = self._previous, self._changed, now
        if previous is None or changed is None:
            self._changed, self._differed_s, self._keyframe_s = now, now.time_s, now.time_s
            return self._frozen
        if now.keyframes != previous.keyframes or now.keyframes is None:
            self._gop_s, self._keyframe_s = now.time_s - self._keyframe_s, now.time_s
        # After a run of identical frames, a small step is only the encoder changing its quality.
        noise = _NOISE if self._differed_s == previous.time_s else _REQUANTISED
        if _difference(now.pixels, previous.pixels) > _NOTHING:
            self._differed_s = now.time_s
        dimming = min(view.light / 100, 1)
        repeat = self._codings.repeat(now, previous, _NOISE * dimming)

        if np.count_nonzero(cv2.absdiff(now.outline, changed.outline) > _MOVEMENT) > 2:
            self._frozen, self._changed, self._noises = False, now, 0
            self._codings = _Codings()
        elif not repeat and _difference(now.pixels, changed.pixels) > noise * dimming:
            self._changed, self._noises = now, self._noises + 1 if self._frozen else 0
            if self._noises >= _NOISES_TO_THAW:
                self._frozen = False
                if now.time_s - changed.time_s > _IDENTICAL_S:
                    self._identical_s = _LONGEST_GOP_S
        else:
            if now.keyframes is None or now.keyframes != changed.keyframes:
                self._noises = 0
                self._frozen |= now.time_s - changed.time_s >= _ACROSS_KEYFRAME_S
            # People never stand quite still, but an empty scene may until its next keyframe.
            quiet = self._gop_s > _IDENTICAL_S and not view.people.any()
            identical_s = _LONGEST_GOP_S if quiet else self._identical_s
            self._frozen |= now.time_s - self._differed_s >= identical_s
            # Some encoders keep polishing a still picture, and never send the same one twice.
            self._frozen |= now.time_s - changed.time_s >= 2.5 * identical_s
        return self._frozen
