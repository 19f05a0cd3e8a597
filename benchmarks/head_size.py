"""The share of heads found, by their size: `python -m benchmarks.head_size DATA/video`.

PETS 2009 has a box for each walker, and a head is taken as 0.2 m of a 1.7 m body. Its frames are
scaled, then counted as they are, which enlarges small ones, and on a canvas too big to be enlarged.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import av
import cv2
import numpy as np

from crowdwatch import Detector


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model")
    options = parser.parse_args()
    detector = Detector(options.model)
    boxes = np.loadtxt(options.folder / "pets2009_s2l1_boxes.csv", delimiter=",", skiprows=1)
    with av.open(options.folder / "pets2009_s2l1.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    found = defaultdict(list)
    for index in range(0, len(frames), 25):
        for scale in (0.5, 0.7, 1, 1.5):
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
            rgb = cv2.resize(frames[index], None, fx=scale, fy=scale, interpolation=method)
            canvas = np.full((768, 1024, 3), 114, np.uint8)
            canvas[: rgb.shape[0], : rgb.shape[1]] = rgb
            for form, picture in (("enlarged", rgb), ("not enlarged", canvas)):
                xy = detector(picture).xy
                for x, y, _, height in boxes[boxes[:, 0] == index, 2:] * scale:
                    near = np.hypot(*(xy - (x, y - 0.43 * height)).T) < height / 4
                    found[form, round(height * 0.2 / 1.7)].append(near.any())
    for (form, size_px), hits in sorted(found.items()):
        if len(hits) >= 20:
            print(f"{form}, {size_px} px: {np.mean(hits):.0%} of {len(hits)}")


if __name__ == "__main__":
    main()
