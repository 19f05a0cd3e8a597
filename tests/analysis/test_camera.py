import pytest
from pydantic import ValidationError

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import explain
from tests.support.crowds import POSE, camera_with

SQUARE = [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]
COUNT = {"metric": "count", "warning": 5}


def zone(**fields):
    return {"zones": [{"id": "z", **fields}]}


def levels(camera):
    rules = camera.rules_for(camera.effective_zones[0])
    return [(rule.metric, rule.warning, rule.critical) for rule in rules]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"colour": "red"}, "colour"),
        ({"id": "a/b"}, "id"),
        ({"fps": 0}, "fps"),
        ({"fps": float("nan")}, "finite"),
        ({"url": "rtsp://u:a@cam/", "password": "b"}, "different passwords"),
        ({"zones": [{"id": "z"}, {"id": "z"}]}, "duplicate zone id z"),
        ({"zones": [{"id": f"z{n}"} for n in range(65)]}, "at most 64"),
        ({"masks": [[[0, 0], [1, 1], [1, 0], [0, 1]]]}, "crosses itself"),
        (zone(polygon=[[0, 0], [0.5, 0.5], [1, 1]]), "collinear"),
        (zone(polygon=[[0, 0], [1, 1], [0, 0]]), "collinear"),
        (zone(polygon=[[0, 0], [640, 0], [640, 480]]), "divide pixels"),
        (zone(polygon=SQUARE, area_m2=10), "would read a crush as safe"),
        (zone(rules=[{"metric": "density", "warning": 2}]), "calibration or area_m2"),
        (zone(area_m2=9, rules=[{"metric": "peak_density", "warning": 2}]), "needs a calibration"),
        (zone(rules=[{"metric": "count"}]), "warning, critical or both"),
        (zone(rules=[{**COUNT, "critical": 4}]), "above critical"),
        (zone(rules=[COUNT, {"metric": "count", "critical": 9}]), "duplicate rules for count"),
        (zone(rules=[{"metric": "time_to_threshold", "warning": 60}]), "to forecast"),
        (zone(rules=[{**COUNT, "schedule": [{"start": "25:00"}]}]), "start"),
        (zone(rules=[{**COUNT, "schedule": [{"start": "8:00", "end": "08:00"}]}]), "the same"),
    ],
)
def test_a_wrong_camera_is_refused_with_the_cause(fields, cause):
    with pytest.raises(ValidationError) as refusal:
        camera_with(**fields)
    assert cause in explain(refusal.value)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, []),
        ({"calibration": POSE}, [("peak_density", 3.5, 5)]),
        (zone(area_m2=20), [("density", 1.08, 2.17)]),
        (zone(area_m2=20, polygon=SQUARE, drawn_around="heads"), [("density", 1.08, 2.17)]),
        (zone(area_m2=20, default_rules=False), []),
        (zone(area_m2=20, rules=[{"metric": "density", "critical": 4}]), [("density", 1.08, 4)]),
        (
            {"calibration": POSE, **zone(rules=[{"metric": "peak_density", "warning": 2}])},
            [("peak_density", 2, 5)],
        ),
        (
            {"calibration": POSE, **zone(rules=[COUNT])},
            [("count", 5, None), ("peak_density", 3.5, 5)],
        ),
    ],
)
def test_a_stated_rule_replaces_only_the_default_levels_that_it_names(fields, expected):
    assert levels(camera_with(**fields)) == expected


def test_a_camera_survives_its_own_dump():
    rule = {**COUNT, "schedule": [{"days": ["sat"], "start": "8:00", "end": "18:00"}]}
    camera = camera_with(calibration=POSE, masks=[SQUARE], **zone(polygon=SQUARE, rules=[rule]))
    assert Camera.model_validate_json(camera.model_dump_json()) == camera
    assert (camera.fps, camera.zones[0].rules[0].hold_s, camera.zones[0].rules[0].clear_s) == (
        2,
        3,
        15,
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"masks": [["x"] * 9999] * 9},
        {"zones": ["x"] * 9999},
        {"calibration": {"floor_points": ["x"] * 9999}},
        zone(rules=["x"] * 9999),
    ],
)
def test_a_long_list_of_wrong_items_is_refused_at_the_first(fields):
    with pytest.raises(ValidationError) as refusal:
        camera_with(**fields)
    assert refusal.value.error_count() <= 2  # the item, and that too few are left


MARKS = [{"image": corner, "floor_m": corner} for corner in SQUARE]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"masks": [[[640, 0.1], *SQUARE[1:]]]}, "from 0 to 1"),
        ({"masks": [SQUARE[:2]]}, "at least 3 corners, not 2"),
        ({"zones": [{"id": "z", "polygon": [[0.1], *SQUARE[1:]]}]}, "required"),
        ({"calibration": {"floor_points": [{"image": [0, 0]}, *MARKS[1:]]}}, "required"),
        ({"calibration": {"floor_points": MARKS[1:]}}, "at least 4 floor points, not 3"),
        ({"zones": [{"id": "z", "rules": [{**COUNT, "schedule": [{"days": ["x"]}]}]}]}, "'mon'"),
        ({"zones": [{"id": "z", "rules": [{**COUNT, "schedule": [{"days": []}]}]}]}, "1 day"),
    ],
)
def test_one_mistake_gets_one_message(fields, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        camera_with(**fields)
    assert raised.value.error_count() == 1
