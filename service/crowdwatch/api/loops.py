"""The long-running loops that share a process with the API, each in a thread."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Protocol

STOP_WAIT_S = 8.0
_RESTART_S = 5.0

log = logging.getLogger(__name__)


class Loop(Protocol):
    def run(self, stop: threading.Event) -> None: ...

    def healthy(self) -> bool: ...


class Loops:
    def __init__(self, loops: Mapping[str, Loop]) -> None:
        self._loops = loops
        self._stop = threading.Event()
        self._died_s = dict.fromkeys(loops, -math.inf)
        # Daemons, so that a loop that hangs cannot keep the process from ending.
        self._threads = {
            name: threading.Thread(target=self._run, args=(name,), name=name, daemon=True)
            for name in loops
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        for thread in self._threads.values():
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            deadline = time.monotonic() + STOP_WAIT_S
            for thread in self._threads.values():
                thread.join(max(0, deadline - time.monotonic()))

    def health(self) -> dict[str, bool]:
        """False for each loop that has just died, or hangs."""
        return {
            name: self._threads[name].is_alive()
            and time.monotonic() - self._died_s[name] > 2 * _RESTART_S
            and loop.healthy()
            for name, loop in self._loops.items()
        }

    def _run(self, name: str) -> None:
        """`serve` often has no supervisor, so a loop that dies is started again here."""
        while True:
            try:
                return self._loops[name].run(self._stop)
            except Exception:
                self._died_s[name] = time.monotonic()
                log.exception("The %s has died, and starts again in %g s", name, _RESTART_S)
            if self._stop.wait(_RESTART_S):
                return None
