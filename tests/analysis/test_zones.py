import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.analysis.hotspot import Border
from crowdwatch.analysis.overlay import floor_plan, preview
from tests.support.crowds import (
    POSE,
    camera_with,
    floor_polygon,
    lattice,
    observe,
    play,
    project,
    read,
    rectangle,
    run,
)


def calibrated(*box, **fields):
    zones = [{"id": "z", "polygon": floor_polygon(*box)}]
    return camera_with(calibration=POSE, zones=zones, **fields)


def test_without_a_calibration_density_comes_only_from_a_stated_area():
    heads = [(0.1, 0.1), (0.6, 0.6), (0.7, 0.7), (1, 1)]
    camera = camera_with(
        masks=[rectangle(0, 0, 0.2, 0.2)],
        zones=[{"id": "hall", "area_m2": 6}, {"id": "right", "polygon": rectangle(0.5, 0, 1, 1)}],
    )
    reading = read(camera, heads)
    hall, right = reading.zones.values()
    assert (reading.count, hall.count, hall.density, hall.fruin_level) == (3, 3, 0.5, "C")
    assert (hall.peak_density, hall.level, hall.watched) == (None, "normal", True)
    assert (right.count, right.density, right.level, right.watched) == (3, None, None, False)


@given(top=st.integers(2, 8), bottom=st.integers(2, 8), calibration=st.sampled_from([None, POSE]))
def test_zones_that_share_a_border_count_a_person_once(top, bottom, calibration):
    a, b = np.array([top / 10, 0.1]), np.array([bottom / 10, 0.9])
    halfway = (a + b) / 2
    outlines = [
        [(0, 0.1), a, b, (0, 0.9)],
        [a, (1, 0.1), (1, 0.5), halfway],
        [halfway, (1, 0.5), (1, 0.9), b],
    ]
    zones = [
        {"id": f"z{n}", "polygon": np.array(outline).tolist(), "drawn_around": "heads"}
        for n, outline in enumerate(outlines)
    ]
    heads = [a + (b - a) * n / 16 for n in range(1, 16)] + [(0.875, 0.5), (1, 0.5), (0, 0.5)]
    reading = read(camera_with(calibration=calibration, zones=zones), heads)
    assert sum(zone.count for zone in reading.zones.values()) == len(heads)


def test_a_mask_takes_away_both_people_and_area():
    mask = project(rectangle(0, 5, 5, 13)).tolist()
    zone = read(calibrated(-2, 8, 2, 12, masks=[mask]), project(lattice(-2, 8, 2, 12, 4))).zones[
        "z"
    ]
    assert (zone.count, zone.area_m2, zone.coverage, zone.density) == (32, 8, 0.5, 4)


def test_floor_whose_heads_are_out_of_the_picture_is_not_counted_as_empty():
    camera = camera_with(calibration=POSE, zones=[{"id": "z", "polygon": rectangle(0, 0, 1, 1)}])
    heads = project(lattice(-40, 0, 40, 40, 1))
    zone = read(camera, heads[((heads >= 0) & (heads <= 1)).all(axis=1)]).zones["z"]
    assert zone.coverage < 0.7
    assert zone.density == pytest.approx(1, abs=0.05)


def test_floor_too_far_for_the_detector_is_not_counted_as_empty():
    people = lattice(-2, 8, 2, 24, 1)
    depth_of_16_m = 16 * np.cos(np.radians(40)) + 6.3 * np.sin(np.radians(40))
    min_head_px = 0.2 * 960 / np.tan(np.radians(40)) / depth_of_16_m
    found = np.vstack([people[people[:, 1] < 16], [(0, 20)]])
    zone = read(calibrated(-2, 8, 2, 24), project(found), min_head_px=min_head_px).zones["z"]
    assert (zone.count, zone.coverage, zone.density) == (33, 0.5, 1)


def test_a_view_of_the_horizon_counts_every_head():
    camera = camera_with(calibration={**POSE, "tilt_deg": 0})
    reading = read(camera, [(0.5, 0.1), (0.5, 0.5), (0.5, 0.9)], min_head_px=6)
    assert (reading.zones["all"].count, reading.zones["all"].peak_density) == (3, 0.318)


@pytest.mark.parametrize(
    "fields",
    [
        {"masks": [rectangle(0, 0, 1, 0.5)]},
        {"masks": [rectangle(0, 0, 1, 1)], "calibration": POSE},
        {"calibration": {**POSE, "tilt_deg": 0}},
    ],
)
def test_a_zone_that_cannot_be_counted_is_null_and_raises_a_health_alert(fields):
    camera = camera_with(zones=[{"id": "z", "polygon": rectangle(0.2, 0.1, 0.8, 0.3)}], **fields)
    result = run(camera, [observe(0, 5)])
    zone = result.readings[0].zones["z"]
    assert (zone.count, zone.density, zone.level, zone.coverage) == (None, None, None, 0)
    assert result.story == [(0, "opened", "health", "warning")]
    assert "zone z" in result.events[0].data.message


def test_a_new_aspect_ratio_voids_the_calibration_and_a_new_resolution_does_not():
    sizes = [(1920, 1080), (1280, 720), (1024, 768), *[(1920, 1088)] * 7]
    frames = [observe(n, project([(0, 9)]), image_size=size) for n, size in enumerate(sizes)]
    result = run(calibrated(-1, 8, 1, 10), frames)
    assert result.figure("density", "z")[:3] == [0.25, 0.25, None]
    assert result.readings[2].count == 1
    assert [(at, change) for at, change, *_ in result.story] == [(2, "opened"), (8, "resolved")]
    assert "aspect ratio" in result.events[0].data.message


def test_a_crush_in_a_large_zone_is_found_and_placed():
    people = np.vstack([lattice(1, 9, 4, 12, 6), lattice(-5, 7, 0, 16, 0.3)])
    zone = read(calibrated(-5, 7, 5, 16), project(people)).zones["z"]
    assert zone.density < 1
    assert zone.peak_density == pytest.approx(6, rel=0.15)
    assert zone.hotspot.floor_m == pytest.approx((2.5, 10.5), abs=1)
    assert zone.hotspot.image == pytest.approx(project(zone.hotspot.floor_m)[0], abs=1e-3)


@pytest.mark.parametrize("box", [(-3, 8, 3, 9), (0, 8, 2, 10), (-3, 8, 3, 14)])
@pytest.mark.parametrize("density", [1, 4])
def test_peak_density_is_corrected_at_the_edges(box, density):
    zone = read(calibrated(*box), project(lattice(*box, density))).zones["z"]
    assert 0.95 * density <= zone.peak_density <= density + 1.3


@pytest.mark.parametrize("box", [(0, 8, 0.5, 8.5), (0, 8, 6, 8.2), (0, 8, 4, 12)])
def test_friends_in_a_sliver_or_a_corner_are_no_crush(box):
    friends = [(0.05, 8.05), (0.3, 8.1), (0.45, 8.15)]
    zone = read(calibrated(*box), project(friends)).zones["z"]
    assert zone.count == 3
    assert zone.peak_density <= 2


@given(st.integers(0, 1000))
def test_the_area_of_a_disc_in_a_region_agrees_with_shapely(seed):
    random = np.random.default_rng(seed)
    blobs = [shapely.MultiPoint(random.uniform(0, 4, (4, 2))).convex_hull for _ in range(3)]
    region = (blobs[0] | blobs[1] | shapely.box(5, 0, 6, 3)) - blobs[2].centroid.buffer(0.3, 2)
    xy = random.uniform(0, 6, (200, 2))
    xy = xy[shapely.contains_xy(region, *xy.T)]
    expected = [(shapely.Point(at).buffer(1, 64) & region).area for at in xy]
    assert Border(region).disc_areas_m2(xy) == pytest.approx(expected, abs=2e-3)


def test_a_pile_of_heads_is_counted_in_bounded_memory():
    heads = np.random.default_rng(0).normal(0.5, 0.002, (50_000, 2))
    zone = read(camera_with(calibration=POSE), heads).zones["all"]
    assert zone.count == 50_000
    assert zone.peak_density > 9


@given(
    height=st.floats(2, 150),
    tilt=st.floats(0, 90),
    hfov=st.floats(2, 160),
    size=st.sampled_from([(1, 1), (320, 240), (7680, 1080), (1080, 1920)]),
    min_head_px=st.sampled_from([0, 8]),
    seed=st.integers(0, 999),
)
def test_any_valid_camera_gives_finite_figures(height, tilt, hfov, size, min_head_px, seed):
    random = np.random.default_rng(seed)
    shapes = [shapely.MultiPoint(random.integers(0, 5, (7, 2)) / 4).convex_hull for _ in range(3)]
    mask, *outlines = [shapely.get_coordinates(shape).tolist() for shape in shapes]
    rules = [{"metric": "pressure", "warning": 1}]
    camera = camera_with(
        calibration={"camera_height_m": height, "tilt_deg": tilt, "hfov_deg": hfov},
        masks=[mask],
        zones=[
            {"id": f"z{n}", "polygon": p, "rules": rules} for n, p in enumerate([*outlines, None])
        ],
    )
    fields = {"image_size": size, "min_head_px": min_head_px}
    frames = [
        observe(
            n, random.integers(0, 21, (60, 2)) / 20, flow=random.normal(0, 0.05, (60, 2)), **fields
        )
        for n in range(3)
    ]
    for zone in run(camera, frames).readings[-1].zones.values():
        assert 0 <= zone.coverage <= 1
        assert all(np.isfinite(value) for _, value in zone if isinstance(value, float))
    assert preview(camera.calibration, size).camera_height_m == round(height, 2)
    assert list(floor_plan(camera, size, frames[0].heads, min_head_px).zones) == ["z0", "z1", "z2"]


@pytest.mark.parametrize(
    ("stated_m2", "doubted"), [(16, False), (17, False), (8, True), (40, True)]
)
def test_a_stated_area_only_checks_the_calibration(stated_m2, doubted):
    zone = {"id": "z", "polygon": floor_polygon(-2, 8, 2, 12), "area_m2": stated_m2}
    result = play(camera_with(calibration=POSE, zones=[zone]), [project(lattice(-2, 8, 2, 12, 1))])
    assert (result.figure("density", "z"), result.events) == ([1], [])
    assert (f"states {stated_m2} m²" in (result.readings[0].detail or "")) == doubted


def test_a_changed_copy_of_a_camera_is_measured_anew():
    camera, heads = camera_with(), [[0.2, 0.2], [0.8, 0.8]]
    assert read(camera, heads).count == 2
    masked = camera.model_copy(update={"masks": (((0, 0), (0.9, 0), (0, 0.9)),)})
    assert read(masked, heads).count == 1
