"""The registered cameras."""

from crowdwatch.analysis.camera import Camera
from crowdwatch.store.alerts import Alerts
from crowdwatch.store.chunks import FRAMES, SUMMARIES
from crowdwatch.store.database import Batch, Database
from crowdwatch.store.evidence import Evidence
from crowdwatch.store.frames import frame_key
from crowdwatch.store.history import History
from crowdwatch.store.readings import READINGS, STATES
from crowdwatch.store.registry import Entry, Origin, Registry
from crowdwatch.store.views import view_key


class Cameras(Registry[Camera]):
    """Deleting a camera resolves its alerts, and removes its readings, picture and history."""

    def __init__(self, db: Database, alerts: Alerts) -> None:
        super().__init__(db, Camera, "camera")
        self._alerts = alerts

    def _write(self, batch: Batch, item: Camera, origin: Origin, old: Entry[Camera] | None) -> None:
        super()._write(batch, item, origin, old)
        for tier in (FRAMES, SUMMARIES):
            batch.keep("PERSIST", tier.key(item.id))

    def _remove(self, batch: Batch, ids: list[str]) -> None:
        super()._remove(batch, ids)
        changes = self._alerts.changes(batch)
        changes.touch()
        for alert in self._alerts.open():
            if alert.camera in ids:
                changes.resolve(alert.id, note="The camera was deleted")
        Evidence(self._db, self._alerts, History(self._db, self)).keep_readings_of(batch, ids)
        entries = self.entries()
        for id in ids:
            batch.keep("HDEL", READINGS, id)
            batch.keep("HDEL", STATES, id)
            batch.keep("UNLINK", frame_key(id), view_key(id))
            # One start without the config file must not cost its cameras their history.
            configured = id in entries and entries[id].origin == "config"
            for tier in (FRAMES, SUMMARIES):
                batch.keep("EXPIRE", tier.key(id), tier.keep_s if configured else 0)
