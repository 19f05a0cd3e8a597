"""One analysis step beside one detection by the float model, and at ten times the size."""

import argparse
import itertools
import math
import statistics
from datetime import UTC, datetime

import cv2
import numpy as np

from benchmarks.timing import alternate, ratio
from crowdwatch import Detector
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation
from crowdwatch.analysis.pose import transform
from crowdwatch.analysis.step import State, step
from crowdwatch.vision.model_file import FLOAT_MODEL
from crowdwatch.vision.simulator import SimulatedCamera

SIZE = (3840, 2160)


def stepper(heads, zones, density=2.0, fps=2):
    """A call that steps through a shuffling crowd on a square floor, cut into strips."""
    side_m = math.sqrt(heads / density)
    calibration = {"camera_height_m": side_m + 3, "tilt_deg": 45, "hfov_deg": 70}
    pose = Camera(id="c", url="c", calibration=calibration).calibration.pose(SIZE[0] / SIZE[1])
    near_m = 0.7 * (side_m + 3)
    edges_m = np.linspace(-side_m / 2, side_m / 2, zones + 1)
    strips = [
        np.array([[a, near_m], [b, near_m], [b, near_m + side_m], [a, near_m + side_m]])
        for a, b in itertools.pairwise(edges_m)
    ]
    camera = Camera(
        id="c",
        url="c",
        fps=fps,
        calibration=calibration,
        zones=[
            {"id": f"z{index}", "polygon": transform(pose.from_plane(0), strip).tolist()}
            for index, strip in enumerate(strips)
        ],
    )
    random = np.random.default_rng(0)
    homes_m = random.uniform((-side_m / 2, near_m), (side_m / 2, near_m + side_m), (heads, 2))
    frames = [
        transform(pose.from_plane(1.7), homes_m + random.normal(0, 0.1, homes_m.shape))
        for _ in range(8)
    ]
    frames = [frame.astype(np.float32) for frame in frames]
    state, numbers, now = State(), itertools.count(), datetime.now(UTC)

    def call():
        nonlocal state
        number = next(numbers)
        observation = Observation(now, number / fps, image_size=SIZE, heads=frames[number % 8])
        state, _, _ = step(state, observation, camera)

    for _ in range(15):
        call()
    return call


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    detector = Detector(FLOAT_MODEL, device="cpu", threads=1)
    picture = cv2.resize(SimulatedCamera().frame(40), (1024, 768))
    sides = {
        "one 1024×768 detection, float model, one core": lambda: detector(picture),
        "a step with 2,000 heads and ten zones": stepper(2000, 10),
        "a step with 20,000 heads on ten times the floor": stepper(20_000, 10),
        "a step with 200 heads and one zone at 1 fps": stepper(200, 1, density=1, fps=1),
    }
    seconds = alternate(sides, rounds)
    for name, times in seconds.items():
        print(f"{statistics.median(times) * 1000:8.2f} ms  {name}")
    detection, usual, tenfold, _ = seconds.values()
    print("2,000 heads over one detection (at most 0.33x):", ratio(usual, detection))
    print("20,000 heads over 2,000 (at most 15x):", ratio(tenfold, usual))


if __name__ == "__main__":
    main()
