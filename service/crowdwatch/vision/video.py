"""Recorded video."""

from collections.abc import Iterator
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from crowdwatch.errors import InputError, TooLargeError
from crowdwatch.vision.video_frames import MAX_PIXELS, Frame, FrameMaker

# Playlists (HLS, concat, DASH, SDP) are left out, since they name other files and addresses.
_FILE_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,dhav,h264,hevc,mjpeg"
_TS_PACKET_BYTES = (188, 192, 204)


class CutOffError(InputError):
    """A recording is incomplete. The frames that it holds have been yielded."""


def open_file(path: Path, hwaccel: HWAccel | None = None) -> InputContainer:
    """Opens a video file that has a picture stream, and lets FFmpeg read nothing else."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    options = {"protocol_whitelist": "file", "format_whitelist": _FILE_FORMATS}
    try:
        container = av.open(f"file:{path}", container_options=options, hwaccel=hwaccel)
    except PermissionError:
        raise InputError(f"{path}: no permission to read the file") from None
    except av.FFmpegError:
        raise InputError(
            f"{path}: not a video (MP4, MKV, AVI, MOV or TS), or cut off before its index"
        ) from None
    stream = next(iter(container.streams.video), None)
    if stream is None or stream.codec_context is None:
        container.close()
        raise InputError(f"{path}: the file holds no video that can be decoded")
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > MAX_PIXELS:
        container.close()
        raise TooLargeError(f"{path}: its frames are {width}×{height}, and the limit is 8K")
    return container


def recording_length_s(path: Path) -> float | None:
    """How long the recording says that it is."""
    with open_file(path) as container:
        return _stated_length_s(container)


def read_recording(path: Path, fps: float, *, motion: bool = False) -> Iterator[Frame]:
    """The first frame of every 1/`fps` seconds, with `time_s` counted from the first frame.

    With `motion`, a frame brings its `earlier`. A cut-off or damaged recording yields all that
    it can, then raises `CutOffError`.
    """
    with open_file(path) as container:
        maker = FrameMaker(container.streams.video[0], motion=motion)
        keyframes, last_slot = 0, -1
        for picture, time_s in _pictures(container, path):
            keyframes += picture.key_frame
            maker.follow([(picture, time_s)])
            if (slot := int((time_s + 1e-3) * fps)) > last_slot:
                last_slot = slot
                yield maker.latest(round(time_s, 6), keyframes)


def _stated_length_s(container: InputContainer) -> float | None:
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.time_base:
        # FFmpeg scales an AVI's duration down to the part that is there.
        return float(stream.frames * stream.time_base) or None
    return container.duration / av.time_base if container.duration else None


def _pictures(container: InputContainer, path: Path) -> Iterator[tuple[av.VideoFrame, float]]:
    """Every whole picture, on a clock that starts at 0 and never goes back."""
    stream = container.streams.video[0]
    stream.codec_context.thread_type = "SLICE"
    step_s = 1 / float(stream.guessed_rate or 25)
    time_s, offset_s, read_to_s = -step_s, None, 0.0
    damaged_at_s, awaits_keyframe = None, True
    try:
        for packet in container.demux():
            if (stamp := packet.pts if packet.pts is not None else packet.dts) is not None:
                end_s = (stamp + (packet.duration or 0)) * float(packet.time_base or 0)
                read_to_s = max(read_to_s, end_s)
            awaits_keyframe &= not (packet.stream is stream and packet.is_keyframe)
            if packet.stream is not stream or (awaits_keyframe and packet.size):
                continue
            try:
                pictures = stream.codec_context.decode(packet)
            except av.InvalidDataError:
                pictures, awaits_keyframe = [], True
                damaged_at_s = time_s if damaged_at_s is None else damaged_at_s
            for picture in pictures:
                if picture.is_corrupt:
                    continue
                # An AVI holds no times of its own, only the order of decoding.
                stamp = picture.dts if container.format.name == "avi" else picture.pts
                if stamp is None:
                    time_s += step_s
                else:
                    stamp_s = stamp * float(stream.time_base or 0)
                    if offset_s is None or stamp_s + offset_s < time_s - 1:
                        offset_s = time_s + step_s - stamp_s
                    time_s = max(time_s, stamp_s + offset_s)
                yield picture, time_s
    except av.FFmpegError:
        damaged_at_s = time_s if damaged_at_s is None else damaged_at_s
    if time_s < 0:
        raise InputError(f"{path}: the video holds no picture that can be decoded")
    if (length_s := _stated_length_s(container) or 0) > read_to_s + max(0.5, 3 * step_s):
        raise CutOffError(f"{path}: the video is cut off at {time_s:.1f} s of {length_s:.1f} s")
    if container.format.name == "mpegts" and all(path.stat().st_size % n for n in _TS_PACKET_BYTES):
        raise CutOffError(f"{path}: the video is cut off at {time_s:.1f} s")
    if damaged_at_s is not None:
        raise CutOffError(
            f"{path}: the video is damaged at {max(damaged_at_s, 0):.1f} s, "
            f"and ends at {time_s:.1f} s"
        )
