"""Tells a frozen picture from a quiet scene.

A live sensor never gives the same picture twice. An encoder may hide its noise between keyframes,
but each keyframe brings it back.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from crowdwatch.vision.health_view import View
from crowdwatch.vision.video_frames import Frame

_MOVEMENT, _NOISE, _NOTHING = 20, 0.25, 0.002  # in grey levels
_ACROSS_KEYFRAME_S = 8
_IDENTICAL_S = 12
_LONGEST_GOP_S = 90


def _middle(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Without the top and bottom, where a recorder's clock may tick over a frozen picture."""
    margin = len(picture) // 8
    return picture[margin : len(picture) - margin]


def _difference(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> float:
    return cv2.norm(one, other, cv2.NORM_L1) / one.size


class Stillness:
    """Follows one camera's frames."""

    def __init__(self, frozen: bool = False) -> None:
        self._changed: tuple[NDArray[np.uint8], NDArray[np.uint8], int | None] | None = None
        self._previous: NDArray[np.uint8] | None = None
        self._changed_s = self._differed_s = 0.0
        self._noisy_s = -math.inf
        self._frozen, self._rare_keyframes = frozen, False

    def frozen(self, frame: Frame, view: View) -> bool:
        now_s = frame.time_s
        sample = cv2.resize(_middle(frame.rgb), (128, 72), interpolation=cv2.INTER_NEAREST)
        pixels, outline = np.asarray(sample, np.uint8), _middle(view.small)
        if self._previous is None or _difference(pixels, self._previous) > _NOTHING:
            self._differed_s = now_s
        self._previous = pixels

        before = self._changed
        if before is None:
            pass
        elif np.count_nonzero(cv2.absdiff(outline, before[1]) > _MOVEMENT) > 2:
            self._frozen = False
        elif _difference(pixels, before[0]) > _NOISE * min(view.light / 100, 1):
            # A frozen picture's first keyframe differs too, so it takes two to thaw.
            if self._frozen and now_s - self._noisy_s < _LONGEST_GOP_S:
                self._frozen = False
                self._rare_keyframes |= now_s - self._noisy_s > _IDENTICAL_S
            self._noisy_s = now_s if self._frozen else -math.inf
        else:
            refreshed = frame.keyframes is None or frame.keyframes != before[2]
            identical_s = _LONGEST_GOP_S if self._rare_keyframes else _IDENTICAL_S
            self._frozen |= refreshed and now_s - self._changed_s >= _ACROSS_KEYFRAME_S
            self._frozen |= now_s - self._differed_s >= identical_s
            return self._frozen
        self._changed, self._changed_s = (pixels, outline, frame.keyframes), now_s
        return self._frozen
