import numpy as np
import pytest

from tests.support.crowds import POSE, camera_with, lattice, observe, project, ruled, run

SPARSE, DENSE = lattice(-4, 7, 4, 11, 0.5), lattice(-2, 7, 2, 11, 6)
DISPERSAL = {"metric": "dispersal", "warning": 4}


def moving(time_s, people, velocity_m_s):
    flow = (project(people + np.multiply(velocity_m_s, 0.001)) - project(people)) / 0.001
    return observe(time_s, project(people), flow=flow.astype(np.float32))


def zone_of(observation, camera=None):
    return run(camera or ruled(DISPERSAL, calibration=POSE), [observation]).readings[0].zones["all"]


@pytest.mark.parametrize(
    ("velocity", "direction"), [((1.2, 0), 90), ((0, 1.2), 0), ((-1.2, 0), 270)]
)
def test_speed_is_in_metres_on_the_floor(velocity, direction):
    zone = zone_of(moving(0, DENSE, velocity))
    assert zone.speed == pytest.approx(1.2, abs=0.02)
    assert abs((zone.direction_deg - direction + 180) % 360 - 180) <= 2
    assert (zone.pressure, zone.dispersal) == (0, 0)


def test_pressure_is_density_times_variance_above_a_density_floor():
    random = np.random.default_rng(0)
    jostling = zone_of(moving(0, DENSE, random.normal(0, 0.1, DENSE.shape)))
    assert jostling.pressure == pytest.approx(6 * 2 * 0.1**2, rel=0.35)
    walkers = lattice(-4, 7, 4, 11, 1.5)
    assert zone_of(moving(0, walkers, random.normal(0, 1, walkers.shape))).pressure == 0


@pytest.mark.parametrize("calibration", [POSE, None])
def test_a_sudden_run_is_a_dispersal_and_a_walk_is_not(calibration):
    outwards = (SPARSE - (0, 9)) / np.linalg.norm(SPARSE - (0, 9), axis=1, keepdims=True)
    frames = [moving(n / 2, SPARSE, outwards * (1.5 if n < 20 else 5)) for n in range(24)]
    result = run(ruled(DISPERSAL, calibration=calibration), frames)
    assert result.story == [(10.5, "opened", "dispersal", "warning")]


def test_a_race_that_goes_on_is_not_sudden():
    frames = [moving(n, SPARSE, (3, 0)) for n in range(20)]
    assert run(ruled(DISPERSAL, calibration=POSE), frames).figure("dispersal")[-1] == 0


def test_movement_is_unknown_without_flow_and_unmeasured_without_a_rule():
    lost = observe(0, project(SPARSE), flow=np.full(SPARSE.shape, np.nan, np.float32))
    for observation in (lost, observe(0, project(SPARSE))):
        assert (zone_of(observation).speed, zone_of(observation).level) == (None, None)
    assert zone_of(moving(0, SPARSE, (1, 0)), camera_with(calibration=POSE)).speed is None
