"""A real crush at a gate, with PedPy's densities as the right answers."""

import json

import numpy as np
import pytest

from tests.support.crowds import SIZE, camera_with, floor_polygon, observe, play, project, run


@pytest.fixture(scope="module")
def crush(data):
    return json.loads((data / "bottleneck/camera.json").read_text())


def relative_error(measured, true):
    return np.abs(np.subtract(measured, true)).mean() / np.mean(true)


@pytest.mark.parametrize("form", ["pose", "floor_points"])
def test_densities_are_within_three_percent_of_pedpy(crush, form):
    calibration = crush["pose"] if form == "pose" else {"floor_points": crush["floor_points"]}
    camera = camera_with(
        calibration={**calibration, "head_height_m": crush["head_height_m"]},
        zones=[{"id": id, "polygon": zone["polygon"]} for id, zone in crush["zones"].items()],
    )
    result = run(camera, [observe(frame["time_s"], frame["heads"]) for frame in crush["frames"]])
    for zone in crush["zones"]:
        true = [frame["density"][zone] for frame in crush["frames"]]
        assert relative_error(result.figure("density", zone), true) < 0.03


def test_another_pose_with_the_default_head_height_is_within_five_percent(crush, data):
    pose = {"camera_height_m": 9, "tilt_deg": 55, "hfov_deg": 90}
    rows = np.loadtxt(data / "bottleneck/trajectories.txt")
    frames = [rows[rows[:, 1] == 25 * second] for second in range(67)]
    heads = [project(f[:, 2:4] + (0, 4), crush["head_height_m"], pose) for f in frames]
    boxes = {"gate": (-1, 4.25, 1, 5.75), "hall": (-2.8, 4, 2.8, 10.5)}
    zones = [{"id": id, "polygon": floor_polygon(*box, pose=pose)} for id, box in boxes.items()]
    result = play(camera_with(calibration=pose, zones=zones), heads, fps=1)
    for zone in boxes:
        true = [frame["density"][zone] for frame in crush["frames"]]
        assert relative_error(result.figure("density", zone), true) < 0.05


@pytest.mark.parametrize("seed", [None, *range(8)])
def test_default_rules_raise_one_critical_alert_in_the_hall(crush, seed):
    frames = [np.array(frame["heads"]) for frame in crush["frames"]]
    if seed is not None:
        random = np.random.default_rng(seed)
        frames = [heads[random.random(len(heads)) >= 0.1] for heads in frames]
        frames = [heads + random.normal(0, 3, heads.shape) / SIZE for heads in frames]
    zones = [{"id": "hall", "polygon": crush["zones"]["hall"]["polygon"]}]
    result = play(camera_with(calibration=crush["pose"], zones=zones), frames + [0] * 30, fps=1)
    assert max(result.figure("density", "hall")) < 2.2
    assert len({event.data.id for event in result.events}) == 1
    assert result.story[-1][1:] == ("resolved", "peak_density", "critical")
