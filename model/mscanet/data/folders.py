"""Reads a labelled folder."""

from pathlib import Path

import cv2
import numpy as np
from scipy.io import loadmat

from mscanet.data.sample import Sample


def read_folder(folder: Path) -> list[Sample]:
    """Every picture in a ShanghaiTech folder, or in a folder of pictures with nobody in them."""
    samples = []
    for path in sorted(folder.rglob("*.jpg")):
        xy = np.zeros((0, 2), np.float32)
        if path.parent.name == "images":
            label = next(folder.glob(f"ground*truth/GT_{path.stem}.mat"))
            xy = loadmat(label)["image_info"][0, 0][0, 0][0].astype(np.float32)
        samples.append(Sample(path.name, cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), xy))
    return samples
