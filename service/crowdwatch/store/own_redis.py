"""A Redis of our own in the data folder, for a single machine."""

import fcntl
import hashlib
import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from crowdwatch.errors import ConflictError, UnavailableError
from crowdwatch.store.valkey import server_program

log = logging.getLogger(__name__)

_MAX_SOCKET_PATH = 100


@contextmanager
def own_redis(data_dir: Path, *, share: bool = False) -> Iterator[str]:
    """Run a server for as long as the block lasts, and give its URL.

    If another process runs one in this folder, that is refused, or with `share` that one is used.
    """
    folder = data_dir.resolve() / "redis"
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    socket = _socket_path(folder)
    url = _url(socket)
    with (folder / "owner.lock").open("w") as lock:
        if _try_lock(lock):
            server = _Server(server_program(), folder, socket)
            with server.running():
                yield url
        elif share:
            yield url
        else:
            raise ConflictError(f"Another crowdwatch is using the data folder {data_dir}")


def _url(socket: Path) -> str:
    return f"unix://{quote(str(socket))}"


def _try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _socket_path(folder: Path) -> Path:
    path = folder / "redis.sock"
    if len(os.fsencode(path)) <= _MAX_SOCKET_PATH:
        return path
    # Not TMPDIR: it can be long too, and can differ between `serve` and `backup`.
    private = Path(f"/tmp/crowdwatch-{os.getuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    if private.lstat().st_uid != os.getuid() or private.lstat().st_mode & 0o077:
        raise ConflictError(f"{private} is not private: remove it, or use a shorter data folder")
    return private / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.sock"


class _Server:
    def __init__(self, program: Path, folder: Path, socket: Path) -> None:
        self._program = program
        self._folder = folder
        self._socket = socket
        self._log = folder / "redis.log"
        self._pid = folder / "redis.pid"
        self._stop = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        # The server inherits this lock, so it is held exactly as long as some server lives.
        with (self._folder / "server.lock").open("a+") as self._lock:
            self._end_orphan()
            self._start()
            watcher = threading.Thread(target=self._restart_when_dead, name="redis", daemon=True)
            watcher.start()
            try:
                yield
            finally:
                self._stop.set()
                watcher.join()
                self._end()

    def _end_orphan(self) -> None:
        """End the server that a killed parent left, and any child that it had forked."""
        started = time.monotonic()
        while not _try_lock(self._lock):
            waited_s = time.monotonic() - started
            if waited_s > 30:
                raise ConflictError(f"An earlier Redis in {self._folder} does not stop")
            with suppress(ValueError, OSError):
                group = int(self._pid.read_text())
                os.killpg(group, signal.SIGKILL if waited_s > 5 else signal.SIGTERM)
            time.sleep(0.1)

    def _start(self) -> None:
        # The server writes this file itself, since we may be killed just after starting it.
        self._pid.unlink(missing_ok=True)
        # Its own session, so that Ctrl-C does not stop it before the parts that use it.
        with self._log.open("w") as output:
            self._process = subprocess.Popen(
                [
                    self._program,
                    *("--port", "0", "--unixsocket", self._socket, "--unixsocketperm", "600"),
                    *("--save", "", "--appendonly", "yes", "--appendfsync", "always"),
                    *("--maxmemory-policy", "noeviction", "--loglevel", "warning"),
                    *("--pidfile", self._pid.name),
                ],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[self._lock.fileno()],
                start_new_session=True,
            )
        try:
            while not self._answers():
                if self._process.poll() is not None:
                    last = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
                    raise UnavailableError(f"Redis did not start: {last} (see {self._log})")
                time.sleep(0.02)
        except BaseException:
            self._end()
            raise

    def _answers(self) -> bool:
        with suppress(redis.RedisError), redis.Redis.from_url(_url(self._socket)) as client:
            return bool(client.ping())
        return False

    def _restart_when_dead(self) -> None:
        while not self._stop.wait(0.5):
            if self._process.poll() is not None:
                log.error("Redis ended with status %s; starting it again", self._process.returncode)
                try:
                    self._start()
                except (UnavailableError, OSError) as error:
                    log.error("%s", error)
                    self._stop.wait(3)

    def _end(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
