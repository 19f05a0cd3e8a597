"""Random training crops."""

from collections.abc import Sequence

import cv2
import numpy as np

from mscanet.config import CropConfig
from mscanet.data.collage import collage
from mscanet.data.degrade import degrade, relight
from mscanet.data.sample import PADDING_GREY, Sample

_PADDING = (PADDING_GREY,) * 3


def draw_batch(
    sources: Sequence[tuple[Sequence[Sample], float]],
    size: int,
    config: CropConfig,
    rng: np.random.Generator,
) -> list[Sample]:
    """`size` crops from `sources`, each a list of pictures with its share of the crops."""
    bounds = np.cumsum([share for _, share in sources])
    # Evenly spaced draws keep each batch's mix near the shares, which steadies BatchNorm.
    picks = np.searchsorted(bounds, (np.arange(size) + rng.random(size)) / size * bounds[-1])
    pools = (sources[pick][0] for pick in picks)
    batch = [crop(pool[int(rng.integers(len(pool)))], config, rng) for pool in pools]
    return collage(batch, rng) if config.collage else batch


def crop(sample: Sample, config: CropConfig, rng: np.random.Generator) -> Sample:
    """A square piece of `sample`, scaled, perhaps mirrored and degraded, with its heads."""
    side = config.size_px
    image_size = np.array(sample.rgb.shape[1::-1])
    # Labellers stop where a picture's own pixels give out. A network that sees only resampled
    # crops cannot tell where that is, and overcounts sharp pictures by a seventh.
    native = rng.random() < config.native_share
    degraded = config.degrade and not native
    low, high = config.wide_scale if rng.random() < config.wide_scale_share else config.scale
    if degraded:
        # Shrunk further, a dense crowd's heads could only be guessed.
        low = min(max(low, min(30 * np.sqrt(len(sample.xy_px) / image_size.prod()), 0.85)), high)
    scale = 1.0 if native else float(np.exp(rng.uniform(np.log(low), np.log(high))))
    stretch = rng.lognormal(0, 0.09, 2) if degraded else np.ones(2)
    window = np.minimum(np.round(side / scale / stretch), image_size).astype(int)
    size = np.minimum(np.round(window * scale * stretch), side).astype(int)
    size[window < image_size] = side

    centre = rng.random(2) * image_size
    if len(sample.xy_px) and rng.random() < config.on_head_share:
        centre = rng.choice(sample.xy_px) + rng.uniform(-0.5, 0.5, 2) * window
    left, top = corner = np.clip(centre - window / 2, 0, image_size - window).astype(int)
    piece = sample.rgb[top : top + window[1], left : left + window[0]]
    method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
    rgb = np.asarray(cv2.resize(piece, size.tolist(), interpolation=method), np.uint8)
    # Published labels include a few points just outside their picture.
    xy = (np.clip(sample.xy_px, 0, image_size - 0.01) - corner) * (size / window)
    xy = xy[((xy >= 0) & (xy < size)).all(axis=1)]

    if rng.random() < 0.5:
        rgb = np.asarray(cv2.flip(rgb, 1), np.uint8)
        xy[:, 0] = size[0] - xy[:, 0]
    if degraded:
        if not len(sample.xy_px):
            # Empty scenery is scarce, and stays empty however it is turned or coloured. Most is
            # left upright: stones pass for heads only when they are lit from above.
            rgb = np.ascontiguousarray(rgb[:, :, rng.permutation(3)] if rng.random() < 0.4 else rgb)
            turns = int(rng.integers(1, 4)) * (rng.random() < 0.2)
            rgb = np.ascontiguousarray(np.rot90(rgb, turns))
        rgb = degrade(rgb, rng, enlarged=scale)
    elif config.degrade and rng.random() < 0.7:
        rgb = relight(rgb, rng)
    below, right = side - rgb.shape[0], side - rgb.shape[1]
    padded = cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_CONSTANT, value=_PADDING)
    return Sample(sample.name, np.asarray(padded, np.uint8), xy.astype(np.float32))
