"""Frames with the results drawn on them, and the annotated video."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError
from crowdwatch.recording.run import Analysed, clock_text
from crowdwatch.vision.annotate import draw_scene

_MILLISECONDS = Fraction(1, 1000)


def annotated(rgb: NDArray[np.uint8], result: Analysed, camera: Camera) -> NDArray[np.uint8]:
    """`rgb` with the frame's heads, zones, groups and count."""
    size, reading = np.array(rgb.shape[1::-1]), result.reading
    outlines: list[tuple[str, NDArray[np.float64], str | None]] = [
        (f"group of {group.size}", size * group.outline, None) for group in reading.groups
    ]
    for zone in camera.effective_zones:
        figures = reading.zones[zone.id]
        parts = [zone.id, "unknown" if figures.count is None else str(figures.count)]
        if figures.peak_density is not None:
            parts.append(f"peak {figures.peak_density:.1f}/m2")
        if figures.level not in (None, "normal"):
            parts.append(str(figures.level).upper())
        corners = zone.polygon or ((0, 0), (1, 0), (1, 1), (0, 1))
        outlines.append(("  ".join(parts), (size - 1) * corners, figures.level))
    state = reading.status if reading.count is None else f"{reading.count} people"
    caption = f"{clock_text(result.time_s)}  {state}"
    return draw_scene(rgb, result.seen.observation.heads * size, outlines, caption)


class AnnotatedVideo:
    """The sampled frames as H.264, each at its own time."""

    def __init__(self, path: Path, camera: Camera, size: tuple[int, int]) -> None:
        if path.suffix.lower() not in (".mp4", ".mkv", ".mov"):
            raise InputError(f"{path}: the annotated video must end in .mp4, .mkv or .mov")
        # FFmpeg creates the file late, and its errors do not name it.
        path.touch()
        self._camera, self._last_ms = camera, -1
        self._container = av.open(f"file:{path}", "w")
        rate = Fraction(camera.fps).limit_denominator(1000)
        self._stream = self._container.add_stream(
            "libx264", rate, options={"preset": "veryfast", "bf": "0"}
        )
        codec = self._stream.codec_context
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt, codec.time_base = "yuv420p", _MILLISECONDS

    def write(self, result: Analysed) -> None:
        if result.seen.rgb is None:
            return
        picture = annotated(result.seen.rgb, result, self._camera)
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        self._last_ms = max(round(result.time_s * 1000), self._last_ms + 1)
        frame.pts, frame.time_base = self._last_ms, _MILLISECONDS
        self._container.mux(self._stream.encode(frame))

    def close(self, problem: str | None) -> None:
        self._container.mux(self._stream.encode(None))
        self._container.close()
