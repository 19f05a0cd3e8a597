"""Finds the pictures with nobody in them among the files of unpacked Debian packages."""

import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mscanet.data.sample import Rgb

_PHOTOGRAPHS = (
    "backgrounds/*.jpg",
    "backgrounds/mate/nature/*.jpg",
    "palapeli/collection/*.jpg",
    "tuxpaint/templates/*.jpg",
    "wallpapers/*/contents/images/2560x1600.jpg",
    "stellarium/landscapes/g*/*.png",
    "stellarium/landscapes/trees/*.png",
)
_TEXTURES = ("games/supertuxkart/data/textures", "games/redeclipse/data")
# Lighting maps, and whatever may show a figure or a face.
_UNFIT = re.compile(
    r"(?i)[_-](n|nm|nrm|norm|s|spec|h|g|glow|local|bump|mask|z)\.|normal|gloss|actors|weapons"
    r"|vanities|interface|fonts|particles|poster|paint|people|faces|cartoon|seasonal|space/"
    r"|monuments|money|armor|military|medical|sports|chess"
)
_MIN_BYTES = 50_000


def photographs(share: Path) -> list[Path]:
    """Wallpapers and panoramas."""
    paths = {path.resolve() for pattern in _PHOTOGRAPHS for path in share.glob(pattern)}
    return sorted(path for path in paths if path.stat().st_size > _MIN_BYTES)


def textures(share: Path) -> list[Path]:
    """The floors, walls, plants and skies of two games."""
    paths = (path for folder in _TEXTURES for path in (share / folder).rglob("*.[jp][pn]g"))
    return sorted(
        path
        for path in paths
        if path.is_file() and path.stat().st_size > _MIN_BYTES and _fit(path, share)
    )


def objects(share: Path) -> list[Path]:
    """Photographs of things, cut out."""
    stamps = share / "tuxpaint/stamps"
    return sorted(path for path in stamps.rglob("*.png") if _fit(path, stamps))


def read(path: Path, most_pixels: int) -> Rgb:
    """The picture in `path`, reduced to at most this area."""
    rgb = np.asarray(Image.open(path).convert("RGB"))
    factor = min(np.sqrt(most_pixels / rgb[..., 0].size), 1)
    return cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def _fit(path: Path, root: Path) -> bool:
    return not _UNFIT.search(str(path.relative_to(root)))
