"""Which files a camera may name. `Camera` itself admits no protocol but those of cameras."""

from pathlib import Path

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError


def check_source(camera: Camera, media_dir: Path | None, *, trusted: bool = False) -> Path | None:
    """The camera's file, or None for a stream. Raises `InputError` if it is not allowed.

    Only a `trusted` camera, from the command line or the configuration file, may name a file
    outside `media_dir`. Nothing is opened.
    """
    if camera.source_kind != "file":
        return None
    if not trusted and media_dir is None:
        raise InputError(
            "url: use rtsp://, rtsps://, http:// or https://; "
            "a video file is allowed only inside CROWDWATCH_MEDIA_DIR, which is not set"
        )
    try:
        if trusted and (media_dir is None or Path(camera.url).exists()):
            return Path(camera.url).resolve()
        folder = (media_dir or Path()).resolve()
        path = (folder / camera.url).resolve()
    except (OSError, RuntimeError, ValueError):
        raise InputError("url: it is not a usable file name") from None
    if not trusted and not path.is_relative_to(folder):
        raise InputError("url: a video file must lie inside CROWDWATCH_MEDIA_DIR")
    return path
