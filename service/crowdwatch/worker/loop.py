"""The worker's loop: report, share out the cameras, and hold those that are its own."""

import logging
import math
import secrets
import socket
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import partial

from crowdwatch.errors import UnavailableError
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.leases import Roster, WorkerReport
from crowdwatch.vision.detector import Detector
from crowdwatch.worker.attention import near_threshold
from crowdwatch.worker.balance import plan
from crowdwatch.worker.capacity import measure_capacity_fps
from crowdwatch.worker.inference import Inference
from crowdwatch.worker.watch import Watch

logger = logging.getLogger(__name__)

_TICK_S = 0.5
_SETTLE_S = 2
_RETEST_S = 10
_STUCK_S = 30


class Worker:
    """Give it a `Detector` with one thread, or an `Inference` that is running and shared."""

    def __init__(self, store: Store, settings: Settings, detector: Detector | Inference) -> None:
        self.id = f"{socket.gethostname()}-{secrets.token_hex(3)}"
        self._store, self._settings = store, settings
        self._shared = isinstance(detector, Inference)
        self._inference = (
            detector if isinstance(detector, Inference) else Inference(detector, settings.threads)
        )
        self._watches: dict[str, Watch] = {}
        self._capacity_fps = 0.0
        self._test: Future[float] | None = None
        self._next_test_s = self._settled_s = -math.inf
        self._ticked_s = time.monotonic()
        self._trouble: str | None = None
        self._outage: str | None = None
        self._has_beaten = False

    def healthy(self) -> bool:
        """False if inference hangs or the GPU is lost. A restart would not mend Redis, so an
        outage of Redis does not count."""
        return not self._inference.trouble() and time.monotonic() - self._ticked_s < _STUCK_S

    def ready(self) -> bool:
        """Whether it is healthy, reaches Redis and can take cameras."""
        return self.healthy() and self._has_beaten and not self._outage

    def run(self, stop: threading.Event) -> None:
        """Blocks until `stop`, then hands its cameras over."""
        with ExitStack() as stack:
            if not self._shared:
                stack.enter_context(self._inference)
            stack.callback(self._leave)
            while not stop.is_set():
                self._test_detector()
                if self._capacity_fps or self._inference.trouble():
                    self._tick()
                self._ticked_s = time.monotonic()
                stop.wait(_TICK_S if self._has_beaten or self._outage else 0.05)

    def _test_detector(self) -> None:
        """At start, and after a failure until the detector works again."""
        inference = self._inference
        if self._test and self._test.done():
            test, self._test, self._next_test_s = self._test, None, time.monotonic() + _RETEST_S
            if error := test.exception():
                inference.failure = str(error) or type(error).__name__
            else:
                self._capacity_fps, inference.failure = test.result(), None
        needed = inference.failure or not self._capacity_fps
        if needed and not self._test and time.monotonic() > self._next_test_s:
            measure = partial(measure_capacity_fps, inference.detector, inference.threads)
            with suppress(UnavailableError):
                self._test = inference.submit(measure)

    def _tick(self) -> None:
        if (trouble := self._inference.trouble()) != self._trouble:
            self._trouble = trouble
            if trouble:
                logger.error("This worker gives up its cameras: %s", trouble)
                self._keep(set())
            else:
                logger.info("This worker can count again")
        try:
            self._store.open()
            self._share_out(self._store.leases.beat(self._report()))
            self._hold()
        except UnavailableError as error:
            if not self._outage:
                logger.warning("The worker cannot store what it sees: %s", error)
            self._outage = str(error)
            for watch in self._watches.values():
                watch.lease = None
        else:
            if self._outage:
                logger.info("The worker reaches Redis again")
            self._outage = None

    def _share_out(self, roster: Roster) -> None:
        """One worker plans for all. Its writes are conditional, so two at once do no harm."""
        leases, now_s = self._store.leases, time.monotonic()
        if self._has_beaten and not roster.was_alive:
            # After an outage or a jump of the clock everyone looks dead. Let them speak first.
            self._settled_s = now_s + _SETTLE_S
        self._has_beaten = True
        cameras, table = self._store.cameras.entries(), leases.table()
        # A restart of Redis forgets the leases. Keeping them saves every camera a reconnection.
        if lost := (self._watches.keys() & cameras.keys()) - table.tokens.keys():
            while lost and not leases.assign(table, dict.fromkeys(lost, self.id)):
                table = leases.table()
                lost -= table.tokens.keys()
        elif now_s > self._settled_s and self.id == min(roster.capacities, default=self.id):
            demands = {id: entry.item.fps for id, entry in cameras.items()}
            if changes := plan(demands, roster.capacities, table.holders()):
                leases.assign(table, changes)
            for worker_id in roster.dead:
                leases.leave(worker_id)

    def _hold(self) -> None:
        store = self._store
        cameras, table = store.cameras.entries(), store.leases.table()
        mine = [id for id, worker in table.holders().items() if worker == self.id and id in cameras]
        if self._trouble:
            return
        self._keep(
            {id for id in mine if id in self._watches and self._watches[id].adopt(cameras[id])}
        )
        readings, watched = store.readings.many(mine), store.frames.watched(mine)
        epochs = store.views.epochs(mine)
        for id, reading in readings.items():
            if not (watch := self._watches.get(id)):
                watch = Watch(
                    cameras[id], store, self._inference, self._settings.media_dir, self.id
                )
                # The frozen picture's people must not be counted again after a hand-over.
                watch.frozen = reading.status == "frozen"
                watch.tend(table.fence(id), epochs[id])
                watch.start()
                self._watches[id] = watch
            watch.urgent, watch.watched = near_threshold(watch.camera, reading), id in watched
            watch.tend(table.fence(id), epochs[id])

    def _keep(self, camera_ids: set[str]) -> None:
        for id in self._watches.keys() - camera_ids:
            self._watches.pop(id).close()

    def _report(self) -> WorkerReport:
        inference = self._inference
        return WorkerReport(
            id=self.id,
            device=inference.detector.device,
            description=inference.detector.description,
            threads=inference.threads,
            capacity_fps=self._capacity_fps,
            load=sum(watch.demand() for watch in self._watches.values()) / inference.threads,
            queued=inference.queued,
            trouble=self._trouble,
            cameras={id: watch.report() for id, watch in self._watches.items()},
        )

    def _leave(self) -> None:
        self._keep(set())
        if not self._outage:
            with suppress(UnavailableError):
                self._store.leases.leave(self.id)
