"""What happens to an alert as time passes: repeats, silences that begin and end, and evidence."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from crowdwatch.analysis.alert import Alert
from crowdwatch.errors import InputError, NotFoundError, UnavailableError
from crowdwatch.monitor.snapshot import draw_snapshot
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.alerts import AlertChanges
from crowdwatch.store.roles import Lease

log = logging.getLogger(__name__)

_FRESH_FRAME_S = 1.5
_WAIT_FOR_FRAME_S = 5


class FollowUp:
    """Lasts one term of the monitor's lease. Its timers run on the steady clock."""

    def __init__(self, store: Store, lease: Lease, settings: Settings) -> None:
        self._store = store
        self._lease = lease
        self._settings = settings
        self._wake = threading.Event()
        self._stopped = False
        self._sounded_s: dict[str, float] = {}
        self._asked_s: dict[str, float] = {}

    def run(self) -> None:
        reviewed_s = 0.0
        while not self._stopped:
            try:
                if time.monotonic() - reviewed_s >= min(1, self._settings.repeat_s):
                    self._review()
                    reviewed_s = time.monotonic()
                    if self._lease.covers(None):
                        self._store.evidence.keep_due_readings()
                        self._store.alerts.prune()
                for alert in self._store.evidence.wanting_snapshot():
                    if self._lease.covers(alert.camera):
                        self._take_snapshot(alert)
            except UnavailableError as error:
                log.debug("Following up alerts is delayed: %s", error)  # The monitor reports it.
            self._wake.wait(0.5)
            self._wake.clear()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def _review(self) -> None:
        alerts = [alert for alert in self._store.alerts.open() if self._lease.covers(alert.camera)]
        now_s = time.monotonic()
        self._sounded_s = {
            alert.id: self._sounded_s.get(alert.id, now_s)
            for alert in alerts
            if alert.severity == "critical" and not alert.acknowledged_at and not alert.silenced
        }
        due = [id for id, at_s in self._sounded_s.items() if now_s - at_s > self._settings.repeat_s]
        silences = self._store.silences.all()
        flipped = [a for a in alerts if a.silenced != any(s.covers(a) for s in silences)]
        # One at a time, because a batch fails whenever another alert changes meanwhile.
        for alert in flipped:
            self._change(AlertChanges.follow_silences, alert.id)
        for id in due:
            self._change(AlertChanges.repeat, id)
            self._sounded_s[id] = now_s

    def _change(self, change: Callable[[AlertChanges, str], None], alert_id: str) -> None:
        def prepare(changes: AlertChanges) -> None:
            self._lease.hold(changes.batch)
            change(changes, alert_id)

        self._store.alerts.change(prepare)

    def _take_snapshot(self, alert: Alert) -> None:
        """With a frame from about now, if one comes soon."""
        assert alert.camera and alert.zone
        frame = self._store.frames.get(alert.camera)
        waited_s = time.monotonic() - self._asked_s.setdefault(alert.id, time.monotonic())
        if waited_s < _WAIT_FOR_FRAME_S and not (frame and frame.age_s < _FRESH_FRAME_S):
            self._store.frames.watch(alert.camera)
            return
        del self._asked_s[alert.id]
        jpeg, settings = None, self._settings
        if frame and settings.snapshot_days:
            with suppress(NotFoundError, InputError):  # A deleted camera, or a damaged picture.
                camera = self._store.cameras.get(alert.camera)
                levels = {alert.zone: alert.severity}
                jpeg = draw_snapshot(frame, camera, levels, faces=settings.snapshot_faces)
        self._store.evidence.keep_snapshot(alert.id, jpeg, settings.snapshot_days)
