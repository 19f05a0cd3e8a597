"""How the count holds when the pictures get worse."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from pydantic import BaseModel

from crowdwatch import Detector
from crowdwatch.vision.images import decode_image, encode_jpeg
from mscanet.data.sample import Rgb, Sample
from mscanet.terminal import progress_bar

DEGRADATIONS: dict[str, Callable[[Rgb], cv2.typing.MatLike]] = {
    "half resolution": lambda rgb: cv2.resize(rgb, None, None, 0.5, 0.5, cv2.INTER_AREA),
    "JPEG quality 30": lambda rgb: decode_image(encode_jpeg(rgb, 30)),
    "greyscale": lambda rgb: np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3),
    "quarter brightness": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.25),
}


class Degraded(BaseModel):
    """`change_percent` compares the mean count with that of the untouched pictures."""

    mean_count: float
    change_percent: float | None
    mae: float


def score_degraded(
    detector: Detector, samples: Sequence[Sample], clean_mean_count: float
) -> dict[str, Degraded]:
    """The counts under each of `DEGRADATIONS`."""
    labelled, counts = [], []
    with progress_bar("Degrading", len(samples)) as advance:
        for sample in samples:
            worse = (np.asarray(change(sample.rgb), np.uint8) for change in DEGRADATIONS.values())
            counts.append([len(detector(rgb)) for rgb in worse])
            labelled.append(len(sample.xy_px))
            advance(1)
    return {
        name: Degraded(
            mean_count=found.mean(),
            change_percent=100 * found.mean() / clean_mean_count - 100
            if clean_mean_count
            else None,
            mae=np.abs(found - labelled).mean(),
        )
        for name, found in zip(DEGRADATIONS, np.transpose(counts), strict=True)
    }
