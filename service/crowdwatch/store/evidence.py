"""What an alert keeps beside its timeline: a picture, and the readings around it."""

import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from crowdwatch.analysis.alert import Alert
from crowdwatch.errors import NotFoundError
from crowdwatch.store.alerts import NEED_READINGS, NEED_SNAPSHOT, Alerts, readings_key, snapshot_key
from crowdwatch.store.database import Batch, Database
from crowdwatch.store.history import History, Series

_BEFORE = timedelta(minutes=2)
_AFTER = timedelta(minutes=1)


class Evidence:
    def __init__(self, db: Database, alerts: Alerts, history: History) -> None:
        self._db = db
        self._alerts = alerts
        self._history = history

    def snapshot(self, alert_id: str) -> bytes:
        """A JPEG from when the alert opened, or from when it became critical."""
        if jpeg := self._db.redis.get(snapshot_key(self._alerts.get(alert_id).id)):
            return bytes(jpeg)
        raise NotFoundError("The alert has no snapshot: none was taken, or its time has run out")

    def wanting_snapshot(self) -> list[Alert]:
        """Some of those that have opened or escalated since their last snapshot."""
        ids = [id.decode() for id in self._db.redis.srandmember(NEED_SNAPSHOT, 10)]
        return [incident.alert for incident in self._alerts.incidents(ids)]

    def keep_snapshot(self, alert_id: str, jpeg: bytes | None, days: float) -> None:
        """None if there is no picture to be had."""
        batch = self._db.batch()
        if jpeg:
            batch.keep("SET", snapshot_key(alert_id), jpeg, "PX", max(1, int(days * 86_400_000)))
        batch.keep("SREM", NEED_SNAPSHOT, alert_id)
        batch.commit()

    def readings(self, alert_id: str) -> Series:
        """From two minutes before the alert opened to a minute after it resolved."""
        alert = self._alerts.get(alert_id)
        if packed := self._db.redis.get(readings_key(alert_id)):
            return Series.model_validate_json(zlib.decompress(packed))
        return self._around(alert)

    def keep_due_readings(self) -> None:
        """Copy the readings of finished alerts out of the history, which forgets its detail."""
        due_s = (datetime.now(UTC) - _AFTER).timestamp()
        for id in self._db.redis.zrangebyscore(NEED_READINGS, "-inf", due_s, 0, 10):
            batch = self._db.batch()
            self._keep(batch, id.decode())
            batch.commit()

    def keep_readings_of(self, batch: Batch, camera_ids: list[str]) -> None:
        """The same, at once, for cameras whose history is about to go."""
        waiting = [id.decode() for id in self._db.redis.zrange(NEED_READINGS, 0, -1)]
        for alert in self._alerts.open() + [i.alert for i in self._alerts.incidents(waiting)]:
            if alert.camera in camera_ids:
                self._keep(batch, alert.id)

    def _keep(self, batch: Batch, alert_id: str) -> None:
        batch.keep("ZREM", NEED_READINGS, alert_id)
        with suppress(NotFoundError):
            text = self._around(self._alerts.get(alert_id)).model_dump_json()
            batch.keep("SET", readings_key(alert_id), zlib.compress(text.encode()), "NX")

    def _around(self, alert: Alert) -> Series:
        until = alert.resolved_at and max(alert.resolved_at, alert.opened_at) + _AFTER
        if alert.camera:
            with suppress(NotFoundError):
                since = alert.opened_at - _BEFORE
                return self._history.series(alert.camera, since, until, zone=alert.zone)
        return Series(camera=alert.camera or "", step_s=1, items=[])
