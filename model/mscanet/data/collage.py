"""Mixes and tilts the crops of a batch, so that the surroundings do not give the count away.

Public crowds stand upright on pavements, and public scenery is empty. Trained on those as they
are, a network overlooks a few walkers on a lawn, and people who lean at the edge of a wide lens.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from mscanet.data.sample import PADDING_GREY, Sample

_PADDING = (PADDING_GREY,) * 3


def collage(batch: Sequence[Sample], rng: np.random.Generator) -> list[Sample]:
    """The same number of crops; some now hold pieces of the others, and some are tilted."""
    mixed = []
    for crop in batch:
        if rng.random() < (0.15 if len(crop.xy_px) else 0.45):
            for _ in range(rng.integers(1, 4)):
                crop = _paste(batch[int(rng.integers(len(batch)))], crop, rng)
        mixed.append(_tilt(crop, rng) if rng.random() < 0.2 else crop)
    return mixed


def _paste(donor: Sample, crop: Sample, rng: np.random.Generator) -> Sample:
    """A soft-edged piece of `donor`, mostly around one of its people, at the same place."""
    side = len(crop.rgb)
    centre, half_width = rng.uniform(0, side, 2), rng.uniform(14, 60)
    if len(donor.xy_px) and rng.random() < 0.8:
        centre = rng.choice(donor.xy_px)
        # Where people are few they may be large, and the piece must hold a whole head.
        half_width = max(half_width, 0.25 * side / np.sqrt(len(donor.xy_px)))
    corners = centre + half_width * np.array(
        [[-1, -rng.uniform(0.6, 1.2)], [1, rng.uniform(1.5, 5)]]
    )
    (left, top), (right, bottom) = corners
    along, softness = np.arange(side, dtype=np.float32), np.float32(rng.uniform(3, 12))
    rows, columns = (
        (0.5 + np.minimum(along - start, end - along) / softness).clip(0, 1)
        for start, end in ((top, bottom), (left, right))
    )
    share = np.outer(rows, columns).astype(np.float32)
    rgb = cv2.blendLinear(donor.rgb, crop.rgb, share, 1 - share)
    brought, covered = (
        ((xy > corners[0]) & (xy < corners[1])).all(axis=1) for xy in (donor.xy_px, crop.xy_px)
    )
    xy = np.concatenate([donor.xy_px[brought], crop.xy_px[~covered]])
    return Sample(crop.name, np.asarray(rgb, np.uint8), xy)


def _tilt(crop: Sample, rng: np.random.Generator) -> Sample:
    side = len(crop.rgb)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.normal(0, 13), 1)
    rgb = cv2.warpAffine(crop.rgb, turn, (side, side), borderValue=_PADDING)
    xy = (crop.xy_px - 0.5) @ turn[:, :2].T + turn[:, 2] + 0.5
    xy = xy[((xy >= 0) & (xy < side)).all(axis=1)]
    return Sample(crop.name, np.asarray(rgb, np.uint8), xy.astype(np.float32))
