"""Real programs on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import time

import pytest


def program(*names):
    """The path of the first of `names` on PATH; without one the test is skipped, or fails in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    stop = pytest.fail if os.environ.get("CROWDWATCH_TEST_ALL_PROGRAMS") else pytest.skip
    return stop(f"needs {' or '.join(names)} on PATH")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, timeout_s=30, what=None):
    """The first truthy value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout_s} s for {what or condition}")
        time.sleep(0.05)
    return value


@contextlib.contextmanager
def running(command, **options):
    """A child process that is stopped on the way out."""
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
