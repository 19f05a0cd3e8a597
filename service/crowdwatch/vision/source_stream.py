"""Opens a camera's stream or file. No error that leaves here holds the address or a secret."""

import errno
import functools
from typing import Literal

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import CrowdwatchError

Cause = Literal["password", "path", "refused", "timeout", "unreachable", "format", "ended", "other"]

TIMEOUT_S = 5

_CAUSES: list[tuple[type[Exception], Cause, str]] = [
    (av.error.HTTPUnauthorizedError, "password", "the user name or password is wrong (401)"),
    (av.error.HTTPForbiddenError, "password", "this user may not see the stream (403)"),
    (av.error.HTTPNotFoundError, "path", "there is no stream at this path (404)"),
    (av.error.HTTPBadRequestError, "path", "the camera does not accept this path (400)"),
    (av.error.HTTPClientError, "other", "the camera refused the request (4xx)"),
    (av.error.HTTPServerError, "other", "the camera reported a fault of its own (5xx)"),
    (ConnectionRefusedError, "refused", "the connection was refused: the port is closed"),
    (TimeoutError, "timeout", "the connection timed out: the camera sends nothing"),
    (ConnectionError, "ended", "the camera closed the connection"),
    (EOFError, "ended", "the camera closed the connection"),
    (av.InvalidDataError, "format", "what answers is not an RTSP or MJPEG video stream"),
]


class SourceError(CrowdwatchError):
    """A camera gives no pictures."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause: Cause = cause


def source_error(error: av.FFmpegError) -> SourceError:
    """PyAV's own errors quote the URL with its password, so only their kind is used."""
    for kind, cause, message in _CAUSES:
        if isinstance(error, kind):
            return SourceError(cause, message)
    if error.errno in (errno.EIO, errno.EHOSTUNREACH, errno.ENETUNREACH):
        return SourceError(
            "unreachable", "the camera cannot be reached: check its host name, scheme and network"
        )
    return SourceError("other", f"the stream cannot be read (FFmpeg error {error.errno})")


@functools.cache
def nvdec() -> HWAccel | None:
    """NVIDIA's decoder, where it starts. PyAV raises without a GPU, whatever its fallback says."""
    accelerator = HWAccel("cuda", allow_software_fallback=True, options={"primary_ctx": "1"})
    try:
        av.CodecContext.create("h264", "r", hwaccel=accelerator).open()
    except (av.FFmpegError, RuntimeError):
        return None
    return accelerator


def patience_s(camera: Camera) -> float:
    """How long a camera may send nothing before it is offline."""
    return max(TIMEOUT_S, 1.5 / camera.fps)


def open_stream(camera: Camera, hwaccel: HWAccel | None = None) -> InputContainer:
    """Connects to an RTSP or MJPEG camera. Raises PyAV's errors: see `source_error`."""
    # PyAV's own `timeout` takes the GIL in a callback. FFmpeg's option does not.
    options = {"timeout": str(round(patience_s(camera) * 1e6))}
    # Frames read while FFmpeg studies the stream would later pass for new ones.
    options |= {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
    if camera.url.startswith(("rtsps", "https")):
        # Cameras sign their own certificates, so there is no authority to check them against.
        options |= {"tls_verify": "0"}
    # With the format and protocols fixed, neither a playlist nor a redirect can lead to a file.
    if camera.url.startswith("rtsp"):
        kind, protocols = "rtsp", "tcp,tls"
        options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    else:
        kind, protocols = "mpjpeg", "http,https,tcp,tls"
        options |= {"http_proxy": "none"}
    options["protocol_whitelist"] = protocols
    container = av.open(camera.connect_url(), "r", kind, container_options=options, hwaccel=hwaccel)
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise SourceError("format", "the stream holds no video that can be decoded")
    return container
