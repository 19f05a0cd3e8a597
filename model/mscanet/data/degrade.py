"""Makes a clean photograph look like CCTV: captioned, soft, dark, grey, noisy or compressed."""

import cv2
import numpy as np

from mscanet.data.sample import Rgb

_LEVELS = np.linspace(0, 1, 256)[:, None]


def degrade(rgb: Rgb, rng: np.random.Generator, *, enlarged: float) -> Rgb:
    """A random mix of faults. `enlarged` is how much the crop was already scaled up."""
    picture: cv2.typing.MatLike = rgb
    height, width = rgb.shape[:2]
    if rng.random() < 0.2:
        picture = _caption(rgb, rng)
    # A small stream is compressed at its own size and enlarged afterwards.
    shrink = rng.uniform(1.2, 2.2) * max(enlarged, 1) if rng.random() < 0.2 else 1
    if shrink > 1:
        small = (round(width / shrink), round(height / shrink))
        picture = cv2.resize(picture, small, interpolation=cv2.INTER_AREA)
    picture = relight(np.asarray(picture, np.uint8), rng)
    if rng.random() < 0.1:
        picture = cv2.convertScaleAbs(picture, alpha=rng.uniform(0.14, 0.6))
    if rng.random() < 0.08:
        noise = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(1, 7)
        picture = (picture + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.15:
        # Cameras sharpen, which leaves a halo along each edge.
        halo, blurred = rng.uniform(0.4, 1.5), cv2.GaussianBlur(picture, (7, 7), rng.uniform(1, 2))
        picture = cv2.addWeighted(picture, 1 + halo, blurred, -halo, 0)
    if rng.random() < 0.25:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(22, 85))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        assert decoded is not None
        picture = decoded
    if shrink > 1:
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(picture, np.uint8)


def relight(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """The same detail in other light and colours."""
    picture: cv2.typing.MatLike = rgb
    if rng.random() < 0.2:
        picture = cv2.transform(picture, np.tile(rng.dirichlet((6, 12, 3)), (3, 1)))
    elif rng.random() < 0.8:
        saturation = rng.uniform(0.5, 1.4)
        mix = saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.1, (3, 3))
        picture = cv2.transform(picture, mix - mix.mean(axis=1, keepdims=True) + 1 / 3)
    if rng.random() < 0.2:
        shade = rng.uniform(70, 330, (rng.integers(2, 6), rng.integers(2, 6), 1)).clip(0, 255)
        light = cv2.resize(shade.repeat(3, axis=2).astype(np.uint8), rgb.shape[1::-1])
        picture = cv2.multiply(picture, light, scale=1 / 240)
    return np.asarray(cv2.LUT(picture, _tone_curve(rng)), np.uint8)


def _caption(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """A camera's name or clock, perhaps sideways, and perhaps blurred into head-sized spots."""
    side = max(rgb.shape)
    ink = np.zeros((side, side), np.uint8)
    text = "".join(rng.choice(list("0123456789-:  AMEW#"), rng.integers(5, 24)))
    size = rng.uniform(0.4, 1.3)
    place = (int(rng.integers(-side // 4, side // 2)), int(rng.integers(side)))
    cv2.putText(ink, text, place, int(rng.integers(5)), size, 255, int(rng.integers(1, 4)))
    turned = np.rot90(ink, rng.choice([0, 0, 1, 3]))[: rgb.shape[0], : rgb.shape[1]]
    blur = max(size * rng.uniform(-3, 6), 0.5)
    share = cv2.GaussianBlur(np.ascontiguousarray(turned), (0, 0), blur) * np.float32(1 / 255)
    tone = np.full_like(rgb, rng.choice([0, 200, 255, 255]))
    return np.asarray(cv2.blendLinear(tone, rgb, share, 1 - share), np.uint8)


def _tone_curve(rng: np.random.Generator) -> Rgb:
    haze = rng.uniform(0, 0.25) if rng.random() < 0.25 else 0
    curve = (haze + (1 - haze) * _LEVELS ** rng.lognormal(0, 0.25)) * rng.uniform(0.7, 1.2)
    tinted = 255 * curve * (rng.lognormal(0, 0.06, 3) if rng.random() < 0.6 else np.ones(3))
    return np.asarray(tinted.clip(0, 255).round(), np.uint8).reshape(1, 256, 3)
