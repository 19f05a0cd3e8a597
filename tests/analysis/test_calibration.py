import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from crowdwatch.analysis.calibration import Calibration, corners_to_floor_points
from crowdwatch.analysis.overlay import floor_plan, preview
from crowdwatch.errors import InputError
from tests.support.crowds import POSE, SIZE, camera_with, floor_polygon, project, read, rectangle

MARKS = np.array([*rectangle(-3, 6, 3, 14), (1, 9)], float)
OVERHEAD = {"camera_height_m": 7, "tilt_deg": 90, "hfov_deg": 90}


def points(floor=MARKS, stated=None, **view):
    stated = floor if stated is None else stated
    return [
        {"image": image, "floor_m": at}
        for image, at in zip(
            project(floor, 0, **view).tolist(), np.array(stated).tolist(), strict=True
        )
    ]


@given(
    height=st.floats(4, 30),
    tilt=st.floats(20, 65),
    hfov=st.floats(50, 100),
    size=st.sampled_from([(640, 360), (1024, 768), (3840, 2160), (1080, 1920)]),
    turn=st.floats(0, 6.28),
    seed=st.integers(0, 99),
)
def test_density_does_not_depend_on_pose_resolution_or_form(height, tilt, hfov, size, turn, seed):
    pose = {"camera_height_m": height, "tilt_deg": tilt, "hfov_deg": hfov}
    view = {"pose": pose, "size": size}
    # A patch that every one of these cameras sees whole, heads included.
    middle, half = (height - 0.85) / np.tan(np.radians(tilt)), (height - 1.7) / 8
    patch = (-half, middle - half, half, middle + half)
    people = np.random.default_rng(seed).uniform(-0.99, 0.99, (20, 2)) * half + (0, middle)
    ahead = height / np.tan(np.radians(tilt))
    marks = np.array(rectangle(-2, -1.5, 2, 2)) * height / 7 + (0, ahead)
    surveyed = marks @ [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]] + (5e5, 4e6)
    zones = [{"id": "z", "polygon": floor_polygon(*patch, **view)}]
    for calibration in (
        pose,
        {"floor_points": points(marks, surveyed, **view), "image_size": size},
    ):
        try:
            camera = camera_with(calibration=calibration, zones=zones)
        except ValidationError as refusal:
            assert "add camera_height_m" in str(refusal)
            camera = camera_with(calibration=calibration | {"camera_height_m": height}, zones=zones)
        zone = read(camera, project(people, **view), image_size=size).zones["z"]
        assert zone.count == 20
        assert zone.density == pytest.approx(20 / (2 * half) ** 2, rel=0.005, abs=0.001)


@pytest.mark.parametrize("size", [(1920, 1080), (1024, 768), (1000, 1000), (1080, 1920)])
@pytest.mark.parametrize("tilt", [30, 45, 55])
def test_floor_points_fix_the_pose_whatever_shape_the_picture_turns_out_to_have(size, tilt):
    pose = {**POSE, "tilt_deg": tilt}
    marks = np.add(rectangle(-3.5, -2.5, 3.5, 4), (0, 8 / np.tan(np.radians(tilt))))
    found = Calibration(floor_points=points(marks, pose=pose, size=size)).pose(size[0] / size[1])
    assert (found.height_m, found.tilt_deg, found.hfov_deg) == pytest.approx((8, tilt, 80), 1e-3)


def test_the_error_of_clicked_points_is_reported():
    off = MARKS + np.random.default_rng(0).normal(0, 0.06, MARKS.shape)
    assert read(camera_with(calibration={"floor_points": points()}), 0).calibration_error_m == 0
    rough = camera_with(calibration={"floor_points": points(stated=off)})
    assert 0.01 < read(rough, 0).calibration_error_m < 0.15


@pytest.mark.parametrize(
    ("calibration", "cause"),
    [
        ({"floor_points": points([(0, 6), (0, 8), (0, 10), (2, 9)])}, "collinear"),
        ({"floor_points": points(MARKS[[0, 1, 2, 2]])}, "collinear or repeated"),
        ({"floor_points": points(stated=MARKS * (-1, 1))}, "mirrored"),
        ({"floor_points": points(stated=MARKS[:, ::-1])}, "mirrored"),
        ({"floor_points": points(MARKS[:4], MARKS[[1, 0, 2, 3]])}, "contradict"),
        ({"floor_points": points(stated=[*MARKS[:4], (0, 10)])}, "contradict"),
        ({"floor_points": points(), "camera_height_m": 26}, "contradict.*camera_height_m"),
        ({"floor_points": points(stated=MARKS * 100)}, "absurd camera height"),
        ({"floor_points": points(stated=MARKS * 39.37)}, "absurd camera height"),
        ({"floor_points": points(stated=MARKS / 1000)}, "absurd camera height"),
        ({"floor_points": points(rectangle(-3, -2, 3, 2), pose=OVERHEAD)}, "add camera_height_m"),
        ({"floor_points": points()[:3]}, "at least 4"),
        ({"floor_points": points(), "tilt_deg": 40}, "not both"),
        ({**POSE, "camera_height_m": 600}, "in metres"),
        ({**POSE, "camera_height_m": 1.5}, "above people's heads"),
        ({"camera_height_m": 6}, "needs tilt_deg and hfov_deg"),
    ],
)
def test_a_wrong_calibration_is_refused_with_the_cause(calibration, cause):
    with pytest.raises(ValidationError, match=cause):
        Calibration(**calibration)


@given(
    st.lists(st.tuples(*[st.floats(0, 1)] * 2, *[st.floats(-1e8, 1e8)] * 2), min_size=4, max_size=5)
)
def test_arbitrary_points_are_refused_or_give_a_camera_above_the_floor(numbers):
    try:
        marks = [{"image": n[:2], "floor_m": n[2:]} for n in numbers]
        calibration = Calibration(floor_points=marks, image_size=SIZE)
    except ValidationError:
        return
    assert calibration.pose(SIZE[0] / SIZE[1]).height_m >= 2


def test_an_overhead_view_works_with_its_height():
    marks = points(rectangle(-3, -2, 3, 2), pose=OVERHEAD)
    camera = camera_with(
        calibration={"floor_points": marks, "camera_height_m": 7},
        zones=[{"id": "z", "polygon": floor_polygon(-2, -1, 2, 1, pose=OVERHEAD)}],
    )
    zone = read(camera, project([(1.9, 0.9), (2.1, 0)], pose=OVERHEAD)).zones["z"]
    assert (zone.count, zone.area_m2) == (1, 8)


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (1, 2, 3, 0)])
@pytest.mark.parametrize("shape", [rectangle(-3, 6, 3, 14), [(-3, 6), (2, 7), (4, 14), (-4, 11)]])
def test_four_corners_and_their_distances_calibrate(shape, order):
    corners = np.array(shape, float)[list(order)]
    sides = np.linalg.norm(corners - np.roll(corners, -1, axis=0), axis=1).tolist()
    distances = (
        (sides[:2],) if sides[0] == sides[2] else (sides, np.linalg.norm(corners[0] - corners[2]))
    )
    marks = corners_to_floor_points(project(corners, 0).tolist(), *distances)
    assert preview(Calibration(floor_points=marks), SIZE).camera_height_m == pytest.approx(8, 0.01)


def test_distances_that_form_no_shape_are_refused():
    with pytest.raises(InputError, match="triangle"):
        corners_to_floor_points(floor_polygon(-3, 6, 3, 14), [1, 1, 1, 1], 5)


def test_the_preview_draws_true_metres_and_true_people():
    shown = preview(Calibration(**POSE), SIZE)
    rows = {round(a[1], 3) for a, b in shown.grid if abs(a[1] - b[1]) < 1e-3}
    assert {round(y, 3) for y in project([(0, 6), (0, 7), (0, 12)], 0)[:, 1]} <= rows
    line = np.column_stack([np.zeros(9000), np.linspace(3, 30, 9000)])
    figure = next(figure for figure in shown.figures if figure.feet[0] == 0.5)
    stands_at = line[np.abs(project(line, 0)[:, 1] - figure.feet[1]).argmin()]
    assert figure.head == pytest.approx(project(stands_at)[0], abs=1e-3)


def test_the_floor_plan_is_in_metres():
    camera = camera_with(
        calibration=POSE, zones=[{"id": "z", "polygon": floor_polygon(-1, 6, 2, 9)}]
    )
    plan = floor_plan(camera, SIZE, project([(1, 7)]))
    assert set(plan.zones["z"].outline[0]) == set(rectangle(-1, 6, 2, 9))
    assert (plan.camera, plan.people, plan.zones["z"].area_m2) == ((0, 0), ((1, 7),), 9)
