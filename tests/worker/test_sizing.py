import json

import pytest

from tests.support.service import crowdwatch


def test_the_benchmark_turns_its_frame_rate_into_cameras():
    options = ("--size", "320x240", "--fps", 0.5, "--motion", "--seconds", 0.5, "--json")
    result = crowdwatch("benchmark", *options, threads=1)
    assert result.returncode == 0, result.stderr
    sizing = json.loads(result.stdout)
    assert sizing["frames_per_s"] > 0
    assert sizing["cameras"] == pytest.approx(sizing["frames_per_s"] * 0.75 / 0.5, abs=1.1)


def test_a_wrong_size_is_named():
    result = crowdwatch("benchmark", "--size", "big")
    assert (result.returncode, "--size must be like" in result.stderr) == (1, True)
