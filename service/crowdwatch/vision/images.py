"""From an image file's bytes to upright RGB pixels, and back to JPEG."""

import io
from pathlib import Path

import cv2
import numpy as np
import pi_heif
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from crowdwatch.errors import InputError, TooLargeError

MAX_BYTES = 256 * 2**20
MAX_PIXELS = 128_000_000
MAX_SIDE_PX = 32_768

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "HEIF", "AVIF", "GIF")
_SUFFIXES = ".jpg .jpeg .png .webp .bmp .tif .tiff .heic .heif .avif .gif".split()  # noqa: SIM905
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pi_heif.register_heif_opener()
# Our own limit is checked before any pixel is decoded, and names the size.
Image.MAX_IMAGE_PIXELS = None


def is_image(path: Path) -> bool:
    """Whether a file is named like an image, or begins like one."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file():
        return False
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except (OSError, ValueError):
        return False


def read_image(path: Path) -> NDArray[np.uint8]:
    """The picture in a file, whatever its name."""
    _check_bytes(path.stat().st_size)
    return decode_image(path.read_bytes())


def decode_image(data: bytes) -> NDArray[np.uint8]:
    """The upright picture in `data`, as (height, width, 3)."""
    _check_bytes(len(data))
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE_PX:
                raise TooLargeError(
                    f"the image is {image.width}×{image.height} pixels; the limit is "
                    f"{MAX_PIXELS // 10**6} megapixels and {MAX_SIDE_PX} pixels a side"
                )
            image.load()  # Some formats turn themselves upright here, and drop the tag.
            # Pillow's exif_transpose also rewrites the other tags, and fails on odd ones.
            turn = _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
            return np.asarray(_as_rgb(image if turn is None else image.transpose(turn)))
    except InputError:
        raise
    except UnidentifiedImageError:
        kinds = "JPEG, PNG, WebP, BMP, TIFF, HEIC, AVIF or GIF"
        raise InputError(f"this is not an image ({kinds}), or it is cut off") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise InputError(f"the image is cut off or damaged: {str(error).strip()}") from None


def encode_jpeg(rgb: NDArray[np.uint8], quality: int = 80) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _check_bytes(size: int) -> None:
    if size == 0:
        raise InputError("the image is empty: it has no bytes")
    if size > MAX_BYTES:
        raise TooLargeError(f"the image is over the limit of {MAX_BYTES // 2**20} MiB")


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow clips deep greyscale to white. Sensors fill 10, 12 or 16 bits; floats end near 1.
        levels = np.asarray(image)
        brightest = float(levels.max())
        white = next((top for top in (1, 255, 1023, 4095) if brightest < top + 1), 65535)
        image = Image.fromarray(cv2.convertScaleAbs(levels, alpha=255 / white))
    if image.has_transparency_data:
        # What is transparent cannot be seen, so nobody is counted in it.
        white_sheet = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white_sheet, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
