"""From a decoder's pictures to upright RGB frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

MAX_PIXELS = 8192 * 4352
"""The largest video frame: 8K."""

_MOTION_STEP_S = 0.1


@dataclass(frozen=True, eq=False)
class Frame:
    """One sampled picture of a video."""

    rgb: NDArray[np.uint8]
    time_s: float
    earlier: "Frame | None" = None
    """A picture from a moment before, where motion was asked for."""
    keyframes: int | None = None
    """How many keyframes the video has had so far; None if it is not compressed."""


class FrameMaker:
    """Follows a stream's decoded pictures, and converts only the ones that are asked for."""

    def __init__(self, stream: av.VideoStream, *, motion: bool) -> None:
        self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._motion = motion
        self._reformatter = VideoReformatter()
        self._recent: list[tuple[av.VideoFrame, float]] = []

    def follow(self, pictures: Iterable[tuple[av.VideoFrame, float]]) -> None:
        """Takes decoded pictures with their times, in order."""
        for picture, time_s in pictures:
            recent = self._recent if self._motion else []
            while len(recent) > 1 and not 0 <= time_s - recent[1][1] < _MOTION_STEP_S:
                del recent[0]
            self._recent = [*recent[-15:], (picture, time_s)]

    def latest(self, time_s: float, keyframes: int) -> Frame:
        """The last picture followed, labelled `time_s`."""
        (first, first_s), (last, last_s) = self._recent[0], self._recent[-1]
        earlier = None
        if 0 < last_s - first_s <= 1 and (first.width, first.height) == (last.width, last.height):
            earlier = Frame(self._upright(first), time_s - (last_s - first_s))
        return Frame(self._upright(last), time_s, earlier, keyframes)

    def _upright(self, picture: av.VideoFrame) -> NDArray[np.uint8]:
        # Recorders often store half-width pixels. Calibration needs square ones.
        aspect = self._pixel_aspect if 1 / 3 <= self._pixel_aspect <= 3 else 1
        width, height = picture.width * max(aspect, 1), picture.height / min(aspect, 1)
        rgb = self._reformatter.reformat(picture, round(width), round(height), "rgb24", threads=1)
        turned = np.rot90(rgb.to_ndarray(), round(picture.rotation / 90))
        return np.ascontiguousarray(turned, np.uint8)
