"""Keeps a loop going: on duty while it has its role's lease, standing by otherwise."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from crowdwatch.errors import CrowdwatchError, UnavailableError
from crowdwatch.store import Store
from crowdwatch.store.roles import Role

log = logging.getLogger(__name__)

_RETRY_S = 0.5
_HEALTHY_S = 20


class Duty:
    def __init__(self, store: Store, role: Role) -> None:
        self._store = store
        self._role = role
        self.lease = store.roles.lease(role)
        self._turned_s = time.monotonic()
        self._trouble: str | None = None

    def run(self, stop: threading.Event, term: Callable[[], None]) -> None:
        """Call `term` each time the lease is won. It must start from what Redis holds, call
        `renew` about every second, and return on `stop`. Any error ends the term."""
        while not stop.is_set():
            try:
                self._store.open()
                if self.lease.acquire():
                    term()
                self._turned()
            except Exception as error:
                if str(error) != self._trouble:
                    unexpected = not isinstance(error, CrowdwatchError)
                    log.error("The %s is interrupted: %s", self._role, error, exc_info=unexpected)
                self._trouble = str(error)
                if isinstance(error, UnavailableError):
                    self._turned_s = time.monotonic()
            stop.wait(_RETRY_S)
        with suppress(UnavailableError):
            self.lease.release()

    def renew(self) -> None:
        self.lease.renew()
        self._turned()

    def healthy(self) -> bool:
        """Whether the loop turns. Waiting for Redis counts: a restart would not mend that."""
        return time.monotonic() - self._turned_s < _HEALTHY_S

    def _turned(self) -> None:
        if self._trouble:
            log.info("The %s is back", self._role)
        self._turned_s, self._trouble = time.monotonic(), None
