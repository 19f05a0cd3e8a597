import tempfile
from pathlib import Path

import pytest

from tests.deploy.compose import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="module")
def public():
    """A temporary folder that other users can enter, as they cannot enter pytest's."""
    with tempfile.TemporaryDirectory(prefix="cw-") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)
