"""The monitor's loop."""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from crowdwatch.monitor.follow_up import FollowUp
from crowdwatch.monitor.watch import Watch
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.duty import Duty
from crowdwatch.store.observations import Arrival

_BEHIND_S = 1.5
_BEHIND_OBSERVATIONS = 2000
_ROUND_S = 0.04
"""Observations gather for this long, because a round's trips to Redis cost as much as a step."""


class Monitor:
    """Any number can run. They share the cameras, and take over a dead one's within seconds."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._duty = Duty(store, "monitor")
        self._watch = Watch(store, self._duty.lease, settings.site_timezone)
        self._tidied_s = 0.0
        self._outdated = False

    def run(self, stop: threading.Event) -> None:
        self._duty.run(stop, lambda: self._terms(stop))

    def healthy(self) -> bool:
        return self._duty.healthy()

    def _terms(self, stop: threading.Event) -> None:
        """A term ends, with everything saved, whenever the cameras are to be shared anew."""
        self._watch.resume()
        self._term(stop)
        while not stop.is_set() and self._duty.lease.acquire():
            self._watch.resume(unbroken=True)
            self._term(stop)

    def _term(self, stop: threading.Event) -> None:
        self._outdated = False
        follow_up = FollowUp(self._store, self._duty.lease, self._settings)
        # Drawing a snapshot takes too long to do between two observations.
        with ThreadPoolExecutor(1, "follow-up") as thread:
            following = thread.submit(follow_up.run)
            try:
                behind = False
                while not (stop.is_set() or following.done() or self._outdated):
                    started_s = time.monotonic()
                    behind = self._round(behind, follow_up)
                    stop.wait(started_s + _ROUND_S - time.monotonic())
            finally:
                follow_up.stop()
        following.result()
        self._watch.finish()

    def _round(self, behind: bool, follow_up: FollowUp) -> bool:
        """Analyse what waits, and say whether that took too long. Once it does, only each camera's
        newest observation is analysed, so that overload costs frame rate and not freshness."""
        waiting = self._store.observations.waiting(0.25, self._duty.lease.parts)
        started_s = time.monotonic()
        thin = behind or len(waiting) > _BEHIND_OBSERVATIONS
        arrivals = deque(_newest(waiting) if thin else waiting)
        skipped = len(waiting) - len(arrivals)
        while arrivals:
            if self._watch.take(arrivals, skipped):
                follow_up.wake()
            skipped = 0
            if not thin and time.monotonic() - started_s > _BEHIND_S:
                return True
            self._tidy()
        self._tidy(idle=not waiting)
        return time.monotonic() - started_s > _BEHIND_S

    def _tidy(self, idle: bool = False) -> None:
        if time.monotonic() - self._tidied_s > 0.2:
            self._duty.renew()
            self._store.open()
            self._watch.tidy(idle)
            self._outdated = self._duty.lease.outdated()
            self._tidied_s = time.monotonic()


def _newest(arrivals: list[Arrival]) -> list[Arrival]:
    newest = {arrival.camera: arrival for arrival in arrivals}
    return [arrival for arrival in arrivals if newest[arrival.camera] is arrival]
