import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from crowdwatch import Detector
from crowdwatch.errors import InputError, TooLargeError
from crowdwatch.vision.images import decode_image
from crowdwatch.vision.simulator import SimulatedCamera

RGB = SimulatedCamera().frame(48)
PICTURE = Image.fromarray(RGB)
GREY = np.asarray(PICTURE.convert("L"))


def saved(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def turned(kind, **options):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(PICTURE.rotate(90, expand=True), kind, exif=exif, **options)


FORMS = {
    "jpeg": lambda: saved(PICTURE, "JPEG", quality=92),
    "progressive": lambda: saved(PICTURE, "JPEG", quality=92, progressive=True),
    "cmyk": lambda: saved(PICTURE.convert("CMYK"), "JPEG", quality=92),
    "turned jpeg": lambda: turned("JPEG", quality=92),
    "turned png": lambda: turned("PNG"),
    "turned tiff": lambda: turned("TIFF"),
    "two-picture jpeg": lambda: saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE]),
    "alpha": lambda: saved(PICTURE.convert("RGBA"), "PNG"),
    "palette": lambda: saved(PICTURE.quantize(), "PNG"),
    "webp": lambda: saved(PICTURE, "WEBP", quality=92),
    "bmp": lambda: saved(PICTURE, "BMP"),
    "tiff": lambda: saved(PICTURE, "TIFF", compression="tiff_lzw"),
    "heic": lambda: saved(PICTURE, "HEIF", quality=80),
}


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.mark.parametrize("form", FORMS)
def test_one_picture_gives_one_count_in_every_form(form, detector):
    rgb = decode_image(FORMS[form]())
    assert rgb.shape == RGB.shape
    assert np.abs(rgb.astype(int) - RGB).mean() < 4
    assert len(detector(rgb)) == pytest.approx(len(detector(RGB)), abs=3)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
def test_deep_greyscale_keeps_its_tones(kind, white):
    deep = (GREY / 255 * white).round().astype(np.uint16)
    assert np.array_equal(decode_image(saved(Image.fromarray(deep), kind))[..., 1], GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_as_pillow_turns_it(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(PICTURE.resize((30, 20)), "JPEG", exif=exif)
    assert np.array_equal(decode_image(data), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


def test_what_is_transparent_is_not_seen():
    clear = PICTURE.convert("RGBA")
    clear.putalpha(0)
    assert decode_image(saved(clear, "PNG")).min() == 255


@pytest.mark.parametrize("form", ["jpeg", "progressive", "alpha", "webp", "bmp", "tiff", "heic"])
def test_a_cut_off_file_is_refused(form):
    data = FORMS[form]()
    with pytest.raises(InputError, match="cut off"):
        decode_image(data[: len(data) // 2])


@pytest.mark.parametrize(("data", "cause"), [(b"", "empty"), (b"<html></html>", "not an image")])
def test_other_files_are_refused(data, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(data)


def test_too_many_pixels_are_refused_from_the_header():
    data = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    data[16:24] = struct.pack(">II", 20_000, 20_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(TooLargeError, match="20000×20000"):
        decode_image(bytes(data))


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"]), st.randoms())
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_gives_a_picture_or_an_input_error(kind, random):
    data = bytearray(saved(PICTURE.resize((24, 16)), kind))
    for _ in range(3):
        data[random.randrange(120)] = random.randrange(256)
    try:
        rgb = decode_image(bytes(data))
    except InputError as error:
        assert "image" in str(error)
    else:
        assert (rgb.dtype, rgb.shape[2]) == (np.uint8, 3)
