"""Fixtures that every test can use. Each module of `tests.support` brings its own."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).parent.glob("support/[!_]*.py"))
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data() -> Path:
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("CROWDWATCH_TEST_DATA")
    if not folder:
        pytest.skip("needs the public data sets: set CROWDWATCH_TEST_DATA to their folder")
    return Path(folder).resolve()
