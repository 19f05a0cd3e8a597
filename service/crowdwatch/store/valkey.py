"""Finding a Redis server to run: one on PATH, or else Valkey from conda-forge, downloaded once."""

import fcntl
import logging
import queue
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import httpx
from platformdirs import user_cache_path

from crowdwatch.errors import UnavailableError

log = logging.getLogger(__name__)

CHANNEL = "conda-forge"

# In a process of its own, so that the solver's threads and memory do not stay with the service.
_INSTALL = """
import asyncio, sys, rattler

async def install(channel, prefix):
    records = await rattler.solve(
        [channel], ["valkey-server>=8"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
"""


def server_program() -> Path:
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return Path(found).absolute()
    cache = user_cache_path("crowdwatch", ensure_exists=True)
    prefix = cache / "valkey"
    with (cache / "valkey.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            log.warning(
                "No Redis is installed: downloading Valkey from conda-forge into %s", prefix
            )
            _download(prefix)
            (prefix / "complete").touch()
    return prefix / "bin" / "valkey-server"


def _download(prefix: Path) -> None:
    if not _reachable():
        raise _failure("conda-forge cannot be reached")
    shutil.rmtree(prefix, ignore_errors=True)
    command = [sys.executable, "-c", _INSTALL, CHANNEL, str(prefix)]
    try:
        subprocess.run(command, capture_output=True, text=True, timeout=600, check=True)
    except subprocess.TimeoutExpired:
        raise _failure("it took more than ten minutes") from None
    except subprocess.CalledProcessError as error:
        raise _failure(error.stderr.strip().rpartition("\n")[2]) from None


def _reachable() -> bool:
    """Asked in a thread, because no time-out covers the look-up of a name."""
    from rattler import Channel

    index = f"{Channel(CHANNEL).base_url}noarch/repodata.json.zst"
    answered: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def ask() -> None:
        try:
            httpx.head(index, timeout=5)
        except httpx.HTTPError:
            answered.put(False)
        else:
            answered.put(True)

    threading.Thread(target=ask, daemon=True).start()
    try:
        return answered.get(timeout=5)
    except queue.Empty:
        return False


def _failure(cause: str) -> UnavailableError:
    return UnavailableError(
        f"No Redis is installed, and downloading one failed: {cause}. "
        "Install valkey-server or redis-server, or set CROWDWATCH_REDIS_URL"
    )
