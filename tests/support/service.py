"""A real `crowdwatch serve`, `api` or `demo` process on loopback."""

import contextlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from tests.support.processes import running, wait_for

ADMIN_KEY = "the-admin-key-of-the-tests"
CROWDWATCH = [sys.executable, "-m", "crowdwatch"]


def environment(**settings):
    """This environment with only the given `CROWDWATCH_*` variables. None leaves one out."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("CROWDWATCH_")}
    given = {f"CROWDWATCH_{k.upper()}": str(v) for k, v in settings.items() if v is not None}
    return kept | given


def crowdwatch(*arguments, **settings):
    """Runs a command to its end."""
    command = [*CROWDWATCH, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


@dataclass
class Served:
    process: subprocess.Popen
    url: str
    api: httpx.Client
    """Sends the admin key."""
    data_dir: Path
    log: Path

    @property
    def output(self):
        return self.log.read_text()

    @property
    def sign_in_link(self):
        return re.search(r"\S+/sign-in\?\S+", self.output)[0]


@contextlib.contextmanager
def serving(folder, *arguments, command="serve", port=0, verify=True, **settings):
    """Starts the command with its data under `folder`. `settings` are `CROWDWATCH_*` variables."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {"api_key": ADMIN_KEY, "data_dir": folder / "data"} | settings
    log = folder / f"{command}.log"
    line = [*CROWDWATCH, command, "--port", port, *arguments]
    with (
        log.open("w") as output,
        running(line, env=environment(**settings), stdout=output, stderr=output) as process,
    ):

        def listening():
            assert process.poll() is None, log.read_text()
            return re.search(r"is running at (\S+)\n", log.read_text())

        url = wait_for(listening, 120, "the service to start")[1]
        headers = {"Authorization": f"Bearer {settings['api_key']}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60, verify=verify) as api:
            yield Served(process, url, api, settings["data_dir"], log)


def server_events(response):
    """The (name, data) pairs of a streamed reply."""
    name = None
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


@pytest.fixture
def served(tmp_path):
    """A `crowdwatch serve` of its own, with no camera."""
    with serving(tmp_path / "served") as service:
        yield service
