import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from crowdwatch.analysis.neighbours import LINK_M, Neighbours, pairs_within
from tests.support.crowds import (
    POSE,
    SIZE,
    camera_with,
    floor_polygon,
    lattice,
    play,
    project,
    ruled,
)

either = pytest.mark.parametrize("calibration", [POSE, None], ids=["calibrated", "not calibrated"])
GATHERING = {"metric": "group_size", "warning": 8}


def detected(random, xy_m):
    """With a tenth of the heads missed, and jitter."""
    heads = project(xy_m[random.random(len(xy_m)) > 0.1])
    heads += random.normal(0, 2, heads.shape) / SIZE
    return heads[((heads > 0) & (heads < 1)).all(axis=1)]


@either
@pytest.mark.parametrize("fps", [0.5, 2, 10])
@pytest.mark.parametrize("side_m", [3, 9])
def test_people_who_stand_together_are_one_lasting_group(calibration, fps, side_m):
    random = np.random.default_rng(0)
    people = lattice(-2, 7, side_m - 2, 7 + side_m, 1.78)
    frames = [
        detected(random, people + random.normal(0, 0.08, people.shape))
        for _ in range(int(14 * fps))
    ]
    result = play(ruled(GATHERING, calibration=calibration), frames, fps)
    assert set(result.figure("group_size")[: int(4 * fps)]) == {0}
    assert {group.id for reading in result.readings for group in reading.groups} == {1}
    (group,) = result.readings[-1].groups
    assert group.size == len(frames[-1])
    assert group.age_s == pytest.approx(14 - 1 / fps, abs=0.1)
    assert shapely.Polygon(group.outline).buffer(1e-3).contains(shapely.MultiPoint(frames[-1]))
    assert [change for _, change, *_ in result.story] == ["opened"]


@either
@pytest.mark.parametrize("fps", [1, 2])
@pytest.mark.parametrize(
    ("length_m", "density", "ways"),
    [(4, 1.5, [1]), (80, 1.5, [1]), (80, 0.7, [1, -1])],
    ids=["a party", "a stream", "a corridor"],
)
def test_passers_by_are_not_a_gathering(calibration, fps, length_m, density, ways):
    random = np.random.default_rng(1)
    people = random.uniform((-9, 8), (length_m - 9, 12), (int(length_m * 4 * density), 2))
    speeds = random.normal(1.3, 0.15, len(people)) * random.choice(ways, len(people))
    frames = [
        detected(
            random,
            np.column_stack([(people[:, 0] + speeds * n / fps + 40) % 80 - 40, people[:, 1]]),
        )
        for n in range(25 * fps)
    ]
    assert play(ruled(GATHERING, calibration=calibration), frames, fps).events == []


@either
@pytest.mark.parametrize("fps", [1, 2])
def test_people_who_mill_about_in_one_place_are_a_gathering(calibration, fps):
    alerted = 0
    for seed in range(6):
        random = np.random.default_rng(seed)
        people, headings, frames = random.uniform(0, 4, (16, 2)), random.uniform(0, 7, 16), []
        for _ in range(25 * fps):
            headings += random.normal(0, 0.57 / fps**0.5, 16)
            people += 0.8 / fps * np.column_stack([np.cos(headings), np.sin(headings)])
            frames.append(detected(random, np.abs((people + 4) % 8 - 4) - (2, -8)))
        alerted += len(play(ruled(GATHERING, calibration=calibration), frames, fps).events) == 1
    assert alerted >= 5


@either
def test_people_who_stand_apart_are_no_group(calibration):
    frames = [project(lattice(-7, 5, 7, 13, 0.07))] * 20
    assert play(camera_with(calibration=calibration), frames).readings[-1].groups == ()


def test_the_scale_of_a_wide_view_is_found_from_its_crowd():
    far = {"camera_height_m": 60, "tilt_deg": 45, "hfov_deg": 80}
    crowds = [lattice(-8, 55, -2, 61, 3), lattice(4, 55, 8, 59, 3)]
    groups = play(camera_with(), [project(np.vstack(crowds), pose=far)] * 14).readings[-1].groups
    assert [group.size for group in groups] == [len(crowd) for crowd in crowds]


def test_a_group_keeps_its_id_through_growth_lost_frames_and_a_split():
    core, newcomers = lattice(-2, 8, 0, 10, 4), lattice(0, 8, 3, 10, 4)
    leaving = lattice(1.5, 8, 3, 10, 4)
    scenes = [core] * 14 + [core[:0]] * 2 + [np.vstack([newcomers, core])] * 4
    scenes += [np.vstack([leaving, core])] * 2
    result = play(camera_with(calibration=POSE), [project(scene) for scene in scenes])
    sizes = [{group.id: group.size for group in result.readings[n].groups} for n in (13, 16, 21)]
    assert sizes == [{1: 16}, {1: 40}, {1: 16, 2: 12}]


def test_a_zone_counts_the_members_who_stand_in_it():
    camera = camera_with(
        calibration=POSE, zones=[{"id": "z", "polygon": floor_polygon(0, 7, 4, 12)}]
    )
    assert play(camera, [project(lattice(-2, 8, 1, 10, 4))] * 12).figure("group_size", "z")[-1] == 8


@given(st.integers(0, 999), st.integers(1, 150))
def test_clusters_agree_with_scipy(seed, people):
    xy_m = np.random.default_rng(seed).uniform(0, 15, (people, 2))
    _, label = connected_components(cdist(xy_m, xy_m) <= LINK_M)
    assert Neighbours.among(xy_m).clusters().tolist() == [label.tolist().index(n) for n in label]


@given(st.integers(0, 999), st.sampled_from([0, 1, 60, 450]), st.sampled_from([0, 5, 450]))
def test_pairs_are_those_within_reach_whether_few_or_many(seed, people, others):
    xy_m, others_m = np.split(
        np.random.default_rng(seed).uniform(0, 30, (people + others, 2)), [people]
    )
    found = sorted(zip(*pairs_within(xy_m, others_m, 1.2), strict=True))
    assert found == list(zip(*np.nonzero(cdist(xy_m, others_m) <= 1.2), strict=True))
    close = sorted(map(sorted, zip(*Neighbours.among(xy_m).close, strict=True)))
    assert close == np.argwhere(np.triu(cdist(xy_m, xy_m) <= 1, 1)).tolist()
