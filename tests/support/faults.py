"""For tests/faults: real processes, and the switch for the long runs."""

import contextlib

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--full-length", action="store_true", help="30 minutes of soak, and 200 faults of chaos"
    )


@pytest.fixture
def full_length(request):
    return request.config.getoption("--full-length")


@pytest.fixture
def deployment(tmp_path, redis_server):
    """Starts API and worker processes, and kills them at the end."""
    from tests.faults.deployment import Deployment

    with contextlib.ExitStack() as stack:
        yield Deployment(tmp_path, redis_server, stack)
