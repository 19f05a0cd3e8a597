"""Made-up crowds, as an ideal camera sees them."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

START = datetime(2027, 1, 4, 12, tzinfo=UTC)  # a Monday
SIZE = (1920, 1080)
POSE = {"camera_height_m": 8, "tilt_deg": 40, "hfov_deg": 80}


def project(floor_xy_m, z_m=1.7, pose=POSE, size=SIZE):
    """Textbook pinhole projection, written apart from the code under test. 0 to 1."""
    x, y = np.asarray(floor_xy_m, float).reshape(-1, 2).T
    tilt, below = np.radians(pose["tilt_deg"]), pose["camera_height_m"] - z_m
    depth = y * np.cos(tilt) + below * np.sin(tilt)
    down = below * np.cos(tilt) - y * np.sin(tilt)
    focal = 0.5 / np.tan(np.radians(pose["hfov_deg"]) / 2)
    return np.column_stack(
        [0.5 + focal * x / depth, 0.5 + focal * size[0] / size[1] * down / depth]
    )


def rectangle(left, near, right, far):
    return [(left, near), (right, near), (right, far), (left, far)]


def floor_polygon(left, near, right, far, **view):
    return project(rectangle(left, near, right, far), 0, **view).tolist()


def lattice(left, near, right, far, density):
    """Evenly spaced people, in metres."""
    step = density**-0.5
    xs, ys = np.arange(left + step / 2, right, step), np.arange(near + step / 2, far, step)
    return np.array([(x, y) for x in xs for y in ys])


def camera_with(**fields):
    from crowdwatch.analysis.camera import Camera

    return Camera(**{"id": "cam", "url": "simulated://demo", **fields})


def ruled(*rules, **fields):
    """A camera whose whole view has just these rules."""
    return camera_with(zones=[{"id": "all", "rules": rules, "default_rules": False}], **fields)


def observe(time_s, heads=(), **fields):
    """`heads` is points from 0 to 1, a number of people anywhere, or a blind frame's status."""
    from crowdwatch.analysis.observation import Observation

    if isinstance(heads, str):
        fields, heads = {"status": heads, **fields}, ()
    elif isinstance(heads, int):
        heads = np.random.default_rng(0).random((heads, 2))
    fields = {"time": START + timedelta(seconds=time_s), "image_size": SIZE, **fields}
    return Observation(time_s=time_s, heads=np.asarray(heads, np.float32).reshape(-1, 2), **fields)


class Run(NamedTuple):
    state: object
    readings: list
    events: list

    @property
    def story(self):
        """Each event as (seconds from the start, change, metric, severity)."""
        return [
            ((e.timestamp - START).total_seconds(), e.type[6:], e.data.metric, e.data.severity)
            for e in self.events
        ]

    def figure(self, name, zone="all"):
        return [getattr(reading.zones[zone], name) for reading in self.readings]


def run(camera, observations, state=None, timezone=UTC):
    from crowdwatch.analysis.step import State, step

    state, readings, events = state or State(), [], []
    for observation in observations:
        state, reading, new = step(state, observation, camera, timezone)
        readings.append(reading)
        events += new
    return Run(state, readings, events)


def play(camera, frames, fps=2, from_s=0, **options):
    """Runs one frame after another; each is what `observe` takes as `heads`."""
    return run(camera, [observe(from_s + n / fps, f) for n, f in enumerate(frames)], **options)


def read(camera, heads, **fields):
    return run(camera, [observe(0, heads, **fields)]).readings[0]
