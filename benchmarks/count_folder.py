"""`crowdwatch count` on a folder, beside JPEG decoding and detection in a bare loop.

Each side is a whole process, start-up included, and uses every core, one picture to a core.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2

from benchmarks.timing import alternate, ratio
from crowdwatch.vision.images import encode_jpeg
from crowdwatch.vision.simulator import SimulatedCamera

BARE_LOOP = """
import pathlib, sys, cv2, crowdwatch
from concurrent.futures import ThreadPoolExecutor
detector = crowdwatch.Detector(threads=1)
count = lambda path: len(detector(cv2.imread(path, cv2.IMREAD_COLOR_RGB)))
with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
    print(list(pool.map(count, pathlib.Path(sys.argv[1]).iterdir())))
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="by default, 200 drawn 1024x768 crowds")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as drawn:
        camera = SimulatedCamera()
        for index in range(0 if options.folder else 200):
            rgb = cv2.resize(camera.frame(index / 4), (1024, 768))
            Path(drawn, f"{index}.jpg").write_bytes(encode_jpeg(rgb, 90))
        folder = options.folder or drawn
        commands = {
            "bare loop": [sys.executable, "-c", BARE_LOOP, folder],
            "count": [sys.executable, "-m", "crowdwatch", "count", "--json", folder],
        }
        sides = {name: partial(subprocess.check_output, line) for name, line in commands.items()}
        seconds = alternate(sides, options.rounds)
    for name, times in seconds.items():
        print(f"{name}: {statistics.median(times):.2f} s")
    print(f"count's speed over the bare loop's: {ratio(seconds['bare loop'], seconds['count'])}")


if __name__ == "__main__":
    main()
