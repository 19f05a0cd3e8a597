"""Writes pictures with nobody in them: `scenery.py SHARE OUT`.

`lookalikes` and `crowdlike` hold textures and heaps of objects in which the shipped model finds a
few people, or a crowd. `photographs` holds all photographs but those in which it finds hundreds,
which are rare and join `crowdlike` in many views.
"""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

import artwork
import cv2
import numpy as np
from PIL import Image

import crowdwatch
from mscanet.data.patterns import draw_patterns
from mscanet.data.sample import Rgb

SIDE = 512
HEAP_SHARE, VIEWS = 0.35, 12
CROWD, THRONG = 8, 200


def tiled(texture: Rgb, rng: np.random.Generator) -> Rgb:
    """`texture` as a floor that recedes from the camera."""
    slant = np.diag([*[rng.uniform(0.25, 1.5)] * 2, 1.0])
    slant[2, 1] = -rng.uniform(0, 0.7) * slant[1, 1] / SIDE
    large = cv2.warpPerspective(
        texture, np.diag([2, 2, 1]) @ slant, (2 * SIDE, 2 * SIDE), borderMode=cv2.BORDER_WRAP
    )
    return cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def heap(ground: Rgb, things: Sequence[Image.Image], rng: np.random.Generator) -> Rgb:
    """Anything from a few large objects to thousands of small ones, larger towards the bottom."""
    picture = Image.fromarray(ground)
    kinds = rng.choice(len(things), rng.choice([1, 3, 10, 40]))
    size = np.exp(rng.uniform(np.log(12), np.log(110)))
    count = min(int((SIDE / size) ** 2 * rng.choice([0.2, 1, 3])) + 3, 1500)
    spin = rng.choice([10, 180])
    for y in np.sort(rng.uniform(0, 1, count) ** 1.5):
        thing = things[rng.choice(kinds)]
        factor = size * (0.6 + 0.8 * y) * rng.lognormal(0, 0.2) / max(thing.size)
        thing = thing.resize([max(round(side * factor), 1) for side in thing.size], Image.BILINEAR)
        thing = thing.rotate(rng.uniform(-spin, spin), Image.BILINEAR, expand=True)
        left, top = int(rng.uniform(-size, SIDE)), int(y * SIDE - size / 2)
        picture.paste(0, (left, top + int(size / 8)), thing)
        picture.paste(thing, (left, top), thing)
    return np.asarray(picture)


def main(share: Path, out: Path) -> None:
    for folder in ("photographs", "lookalikes", "crowdlike"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    rng, detector, numbers = np.random.default_rng(0), crowdwatch.Detector(), itertools.count()

    def keep_if_fooled(rgb: Rgb) -> int:
        phantoms = len(detector(rgb))
        if phantoms:
            folder = out / ("crowdlike" if phantoms >= CROWD else "lookalikes")
            Image.fromarray(rgb).save(folder / f"{next(numbers):04}.jpg", quality=92)
        return phantoms

    for path in artwork.photographs(share):
        rgb = artwork.read(path, 600_000)
        if len(detector(rgb)) >= THRONG:
            for view in (rgb, *(tiled(rgb, rng) for _ in range(VIEWS))):
                keep_if_fooled(view)
        else:
            name = "-".join(path.relative_to(share.resolve()).with_suffix(".jpg").parts)
            Image.fromarray(rgb).save(out / "photographs" / name, quality=92)

    things = [Image.open(path).convert("RGBA") for path in artwork.objects(share)]
    for thing in things:
        thing.thumbnail((128, 128))
    textures = (artwork.read(path, SIDE**2) for path in artwork.textures(share))
    for texture in itertools.chain(textures, (drawn.rgb for drawn in draw_patterns(450, 1))):
        if keep_if_fooled(tiled(texture, rng)) >= CROWD:
            for _ in range(VIEWS):
                keep_if_fooled(tiled(texture, rng))
        if rng.random() < HEAP_SHARE:
            keep_if_fooled(heap(tiled(texture, rng), things, rng))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
