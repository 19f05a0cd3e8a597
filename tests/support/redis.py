"""A real Redis for each test, on a socket of its own."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.processes import wait_for

SECRET_KEY = "a secret key for tests"


class RedisServer:
    """It keeps an append-only file, so that `kill` and `start` behave as a crash does."""

    def __init__(self, folder):
        import redis

        self.folder = Path(folder)
        self.socket = self.folder / "redis.sock"
        self.url = f"unix://{self.socket}"
        self.client = redis.Redis(unix_socket_path=str(self.socket), retry=None)
        self.process = None
        self.env = {}

    def start(self):
        from crowdwatch.store.valkey import server_program

        self.process = subprocess.Popen(
            [
                server_program(),
                *("--port", "0", "--unixsocket", self.socket, "--dir", self.folder),
                *("--save", "", "--appendonly", "yes", "--appendfsync", "no"),
            ],
            env=os.environ | self.env,
            stdout=subprocess.DEVNULL,
        )
        wait_for(self._answers, what="Redis to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def flush(self):
        self.client.flushall()

    def _answers(self):
        import redis

        try:
            return self.socket.exists() and self.client.ping()
        except redis.RedisError:
            return False


@pytest.fixture
def redis_server():
    # Not under tmp_path, which can be too long for the name of a socket.
    with tempfile.TemporaryDirectory(prefix="cw-") as folder:
        server = RedisServer(folder)
        try:
            server.start()
            yield server
        finally:
            server.client.close()
            if server.process:
                server.kill()


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def store(redis_url):
    from crowdwatch.store import Store

    store = Store(redis_url, SECRET_KEY)
    store.open()
    yield store
    store.close()
