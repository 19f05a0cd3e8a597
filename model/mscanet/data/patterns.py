"""Drawn pictures with nobody in them: blanks, noise, and repeating shapes that resemble a crowd."""

import cv2
import numpy as np

from mscanet.data.sample import Rgb, Sample

_SIDE = 384


def draw_patterns(count: int, seed: int) -> list[Sample]:
    """`count` different pictures."""
    rng = np.random.default_rng(seed)
    kinds = (_blank, _noise, _noise, _lattice, _lattice, _lettering, _leaves, _pebbles, _pebbles)
    nobody = np.zeros((0, 2), np.float32)
    return [Sample(f"pattern-{i}", kinds[i % len(kinds)](rng), nobody) for i in range(count)]


def _colour(rng: np.random.Generator) -> list[float]:
    colour = rng.uniform(-30, 285) + rng.normal(0, rng.choice([0, 15, 60]), 3)
    return [float(value) for value in colour.clip(0, 255)]


def _blank(rng: np.random.Generator) -> Rgb:
    return np.full((_SIDE, _SIDE, 3), _colour(rng)).astype(np.uint8)


def _noise(rng: np.random.Generator) -> Rgb:
    side = _SIDE // int(rng.choice([1, 1, 1, 2, 3, 6]))
    noise = rng.uniform(-128, 128, (side, side, rng.choice([1, 3]))) * rng.choice([0.1, 0.4, 1, 1])
    coarse = (noise + np.full(3, rng.choice([128, rng.uniform(0, 255)]))).clip(0, 255)
    return np.asarray(cv2.resize(coarse.astype(np.uint8), (_SIDE, _SIDE)), np.uint8)


def _lattice(rng: np.random.Generator) -> Rgb:
    """Tiles, seats, windows, perforated panels: one small motif, repeated and seen at a slant."""
    width, height = (int(side) for side in rng.integers(6, 40, 2))
    motif = _blank(rng)[:height, :width].copy()
    for _ in range(rng.integers(1, 4)):
        x, y, a, b = (int(v) for v in rng.uniform(0.1, 0.8, 4) * (width, height, width, height))
        if rng.random() < 0.5:
            cv2.ellipse(motif, (x, y), (a // 2, b // 2), 0, 0, 360, _colour(rng), -1, cv2.LINE_AA)
        else:
            cv2.rectangle(motif, (x, y), (x + a, y + b), _colour(rng), -1)
    slant = np.eye(3) + rng.normal(0, 1, (3, 3)) * [[0.1, 0.2, 0], [0.2, 0.1, 0], [4e-4, 4e-4, 0]]
    picture = cv2.warpPerspective(motif, slant, (_SIDE, _SIDE), borderMode=cv2.BORDER_WRAP)
    return _mottle(np.asarray(picture, np.uint8), rng)


def _leaves(rng: np.random.Generator) -> Rgb:
    """Foliage, gravel, goods on shelves: overlapping blobs from a small palette."""
    picture = _blank(rng)
    palette = [_colour(rng) for _ in range(rng.integers(2, 12))]
    size = rng.uniform(2, 12)
    for _ in range(rng.integers(30, 2500)):
        x, y = (int(v) for v in rng.integers(0, _SIDE, 2))
        a, b = (int(v) + 1 for v in size * rng.lognormal(0, 0.5, 2))
        colour = palette[rng.integers(len(palette))]
        cv2.ellipse(picture, (x, y), (a, b), rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    return _mottle(picture, rng)


def _pebbles(rng: np.random.Generator) -> Rgb:
    """Stones, fruit, cobbles: lit, rounded things that hide each other and shrink with distance."""
    picture = np.full((2 * _SIDE, 2 * _SIDE, 3), rng.uniform(0, 90), np.uint8)
    shades = np.array([_colour(rng) for _ in range(rng.integers(1, 6))]).clip(50)
    radius, recession = np.exp(rng.uniform(np.log(7), np.log(45))), rng.uniform(0, 0.7)
    light, flatness = rng.normal((0, -0.4), 0.25), rng.uniform(0.55, 1.1)
    count = min(int((2 * _SIDE / radius) ** 2 * rng.uniform(0.3, 0.9)), 4000)
    for depth in np.sort(rng.random(count) ** (1 + recession)):
        centre = np.array([rng.random(), depth]) * 2 * _SIDE
        axes = radius * (1 - recession * (1 - depth)) * rng.lognormal(0, 0.22, 2) * (1, flatness)
        colour, angle = rng.choice(shades) * rng.lognormal(0, 0.25), rng.normal(0, 30)
        for size, brightness in ((1.1, 0.25), (0.95, 0.6), (0.78, 0.85), (0.55, 1), (0.3, 1.12)):
            spot = (
                (centre + (1 - size) * light * axes).tolist(),
                (2 * size * axes).tolist(),
                angle,
            )
            cv2.ellipse(picture, spot, (colour * brightness).tolist(), -1)
    small = cv2.resize(cv2.blur(picture, (3, 3)), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return _mottle(np.asarray(small, np.uint8), rng, 0.2)


def _lettering(rng: np.random.Generator) -> Rgb:
    """Signs and the captions that cameras draw over their picture."""
    picture = _mottle(_blank(rng), rng)
    for _ in range(rng.integers(3, 25)):
        text = bytes(rng.integers(45, 123, 20).tolist()).decode()
        x, y = (int(v) for v in rng.integers(-50, _SIDE, 2))
        font, scale, stroke = int(rng.integers(5)), rng.uniform(0.4, 2), int(rng.integers(1, 4))
        cv2.putText(picture, text, (x, y), font, scale, _colour(rng), stroke, cv2.LINE_AA)
    return picture


def _mottle(picture: Rgb, rng: np.random.Generator, most: float = 0.5) -> Rgb:
    strength = rng.uniform(0, most)
    return np.asarray(cv2.addWeighted(picture, 1 - strength, _noise(rng), strength, 0), np.uint8)
