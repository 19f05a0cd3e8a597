"""How much this machine can detect."""

import time

import numpy as np

from crowdwatch.vision.detector import Detector


def measure_capacity_fps(detector: Detector, threads: int) -> float:
    """Frames of 1024×768 a second. It also shows that the detector works, and warms it up."""
    frames = [np.full((768, 1024, 3), 128, np.uint8)] * detector.batch_size
    costs_s = []
    for _ in range(3):
        # Processor time, so that a busy moment at start does not fix a low share for good.
        wall_s, busy_s = time.perf_counter(), time.thread_time()
        detector.batch(frames)
        wall_s, busy_s = time.perf_counter() - wall_s, time.thread_time() - busy_s
        costs_s.append(wall_s if detector.device == "cuda" else busy_s / threads)
    return len(frames) / max(min(costs_s), 1e-4)
