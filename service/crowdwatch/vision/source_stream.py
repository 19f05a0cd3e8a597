"""Opens a camera's stream or file. No error that leaves here holds the address or a secret."""

import errno
import functools
import socket
import ssl
import time
from typing import Literal
from urllib.parse import urlsplit

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import CrowdwatchError

Cause = Literal["password", "path", "refused", "timeout", "unreachable", "format", "ended", "other"]

TIMEOUT_S = 5
SILENT = "the connection timed out: the camera sends nothing"
_NOT_VIDEO = "what answers is not an RTSP or MJPEG stream: check the scheme, port and path"
_UNTRUSTED = (
    "no verified TLS connection: the certificate must be current, name the address in url, and be "
    "signed by an authority in SSL_CERT_FILE or the system's"
)

_CAUSES: list[tuple[type[Exception], Cause, str]] = [
    (av.error.HTTPUnauthorizedError, "password", "the user name or password is wrong (401)"),
    (av.error.HTTPForbiddenError, "password", "this user may not see the stream (403)"),
    (av.error.HTTPNotFoundError, "path", "there is no stream at this path (404)"),
    (av.error.HTTPBadRequestError, "path", "the camera does not accept this path (400)"),
    (av.error.HTTPClientError, "other", "the camera refused the request (4xx)"),
    (av.error.HTTPServerError, "other", "the camera reported a fault of its own (5xx)"),
    (ConnectionRefusedError, "refused", "the connection was refused: the port is closed"),
    (TimeoutError, "timeout", SILENT),
    (ConnectionError, "ended", "the camera closed the connection"),
    (EOFError, "ended", "the camera closed the connection"),
    (av.InvalidDataError, "format", _NOT_VIDEO),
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
    if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH):
        return SourceError("unreachable", "there is no route to the camera: check its address")
    if error.errno == errno.EIO:
        return SourceError("ended", "the connection broke off")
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
        options |= _tls_options(camera)
    # With the format and protocols fixed, neither a playlist nor a redirect can lead to a file.
    if camera.url.startswith("rtsp"):
        kind, protocols = "rtsp", "tcp,tls"
        options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
    else:
        kind, protocols = "mpjpeg", "http,https,tcp,tls"
        options |= {"http_proxy": "none"}
    options["protocol_whitelist"] = protocols
    address, start_s = camera.connect_url(), time.monotonic()
    try:
        container = av.open(address, "r", kind, container_options=options, hwaccel=hwaccel)
    except av.FFmpegError as error:
        # FFmpeg gives these same errors for silence, an unknown host and a web page.
        if error.errno != errno.EIO and not isinstance(error, av.InvalidDataError | EOFError):
            raise
        if not _resolves(camera):
            raise SourceError("unreachable", "the camera's host name is not known") from None
        if time.monotonic() - start_s >= patience_s(camera):
            raise SourceError("timeout", SILENT) from None
        if options.get("tls_verify") == "1" and error.errno == errno.EIO:
            raise SourceError("other", _UNTRUSTED) from None
        raise SourceError("format", _NOT_VIDEO) from None
    if not container.streams.video or container.streams.video[0].codec_context is None:
        container.close()
        raise SourceError("format", "the stream holds no video that can be decoded")
    return container


def _tls_options(camera: Camera) -> dict[str, str]:
    if not camera.verify_tls:
        # Most cameras sign their own certificates, so there is no authority to check them against.
        return {"tls_verify": "0"}
    # The bundled GnuTLS does not know where this system keeps its authorities.
    if not (authorities := ssl.get_default_verify_paths().cafile):
        raise SourceError("other", "verify_tls needs SSL_CERT_FILE to name a file of authorities")
    return {"tls_verify": "1", "ca_file": authorities}


def _resolves(camera: Camera) -> bool:
    try:
        return bool(socket.getaddrinfo(urlsplit(camera.url).hostname, None))
    except (OSError, UnicodeError):
        return False
