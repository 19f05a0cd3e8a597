"""Frames of the demo's simulated camera, with other people than the demo's."""

import numpy as np

from crowdwatch.vision.simulator import CYCLE_S, SimulatedCamera
from mscanet.data.sample import Sample

_FRAMES_PER_CAST = 4


def draw_simulated(count: int, seed: int) -> list[Sample]:
    """`count` labelled frames, mostly from the part of the cycle that has a crowd."""
    rng = np.random.default_rng(seed)
    samples = []
    for index in range(count):
        if index % _FRAMES_PER_CAST == 0:
            camera = SimulatedCamera(int(rng.integers(1, 2**31)))
        time_s = rng.uniform(0, 0.75 * CYCLE_S)
        samples.append(Sample(f"simulated-{index}", camera.frame(time_s), camera.labels_px(time_s)))
    return samples
