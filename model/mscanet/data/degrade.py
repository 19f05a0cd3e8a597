"""Makes a clean photograph look like CCTV: soft, dark, grey, noisy or heavily compressed."""

import cv2
import numpy as np

from mscanet.data.sample import Rgb

_LEVELS = np.linspace(0, 1, 256)[:, None]


def degrade(rgb: Rgb, rng: np.random.Generator, *, enlarged: float) -> Rgb:
    """A random mix of faults. `enlarged` is how much the crop was already scaled up."""
    picture: cv2.typing.MatLike = rgb
    height, width = rgb.shape[:2]
    # A small stream is compressed at its own size and enlarged afterwards.
    shrink = rng.uniform(1.2, 2.2) * max(enlarged, 1) if rng.random() < 0.15 else 1
    if shrink > 1:
        small = (round(width / shrink), round(height / shrink))
        picture = cv2.resize(picture, small, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.12:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    elif rng.random() < 0.8:
        saturation = rng.uniform(0.6, 1.3)
        picture = cv2.transform(picture, saturation * np.eye(3) + (1 - saturation) / 3)
    picture = cv2.LUT(picture, _tone_curve(rng))
    if rng.random() < 0.08:
        noise = rng.standard_normal((*picture.shape[:2], 1), np.float32) * rng.uniform(1, 7)
        picture = (picture + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(22, 85))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        assert decoded is not None
        picture = decoded
    if shrink > 1:
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_CUBIC)
    return np.asarray(picture, np.uint8)


def _tone_curve(rng: np.random.Generator) -> Rgb:
    gain = rng.uniform(0.18, 0.6) if rng.random() < 0.1 else rng.uniform(0.75, 1.2)
    haze = rng.uniform(0, 0.25) if rng.random() < 0.2 else 0
    curve = haze + (1 - haze) * _LEVELS ** rng.lognormal(0, 0.18)
    tinted = 255 * curve * gain * (rng.lognormal(0, 0.06, 3) if rng.random() < 0.6 else np.ones(3))
    return np.asarray(tinted.clip(0, 255).round(), np.uint8).reshape(1, 256, 3)
