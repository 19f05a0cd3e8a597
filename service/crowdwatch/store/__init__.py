"""Everything that crowdwatch keeps. This is the only code that knows Redis keys and encodings."""

import logging
from collections.abc import Iterable

from crowdwatch.analysis.camera import Camera
from crowdwatch.store.access import Access
from crowdwatch.store.alerts import DATA_LOSS, AlertChanges, Alerts
from crowdwatch.store.audit import Audit
from crowdwatch.store.cameras import Cameras
from crowdwatch.store.counters import Counters
from crowdwatch.store.database import Database, live_key
from crowdwatch.store.evidence import Evidence
from crowdwatch.store.feed import Feed
from crowdwatch.store.frames import Frames
from crowdwatch.store.history import History
from crowdwatch.store.identity import identify, settle_loss
from crowdwatch.store.leases import Leases
from crowdwatch.store.observations import Observations
from crowdwatch.store.outbox import Outbox
from crowdwatch.store.readings import Readings
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.roles import Roles
from crowdwatch.store.silences import Silences
from crowdwatch.store.views import Views
from crowdwatch.store.webhooks import Webhooks

__all__ = ["Store"]

log = logging.getLogger(__name__)


class Store:
    """One attribute for each concern. It is thread-safe, and connects when it is first used."""

    def __init__(self, redis_url: str, secret_key: str) -> None:
        self.db = db = Database(redis_url, secret_key)
        self.webhooks = Webhooks(db)
        self.silences = Silences(db)
        self.outbox = Outbox(db, self.webhooks)
        self.alerts = Alerts(db, self.webhooks, self.silences, self.outbox)
        self.cameras = Cameras(db, self.alerts)
        self.observations = Observations(db)
        self.frames = Frames(db)
        self.readings = Readings(db, self.cameras)
        self.history = History(db, self.cameras)
        self.evidence = Evidence(db, self.alerts, self.history)
        self.feed = Feed(db)
        self.counters = Counters(db)
        self.leases = Leases(db)
        self.views = Views(db)
        self.roles = Roles(db)
        self.access = Access(db)
        self.audit = Audit(db)
        self.id: str | None = None
        """The store that was last seen in Redis."""
        self._config: tuple[list[Camera], list[Webhook]] | None = None

    def open(self) -> None:
        """Refuse a newer format or a wrong secret key. Later calls also notice an emptied Redis:
        they put the config file's definitions back and raise an alert."""
        self.id, loss_unreported = identify(self.db, self.id)
        if loss_unreported:
            self._report_loss(f"{DATA_LOSS}{self.id}")

    def check(self) -> None:
        """Raise unless Redis can be read and written."""
        self.open()
        batch = self.db.batch()
        batch.live("SET", live_key("probe"), 1, "EX", 1)
        batch.commit()

    def apply_config(self, cameras: Iterable[Camera], webhooks: Iterable[Webhook]) -> None:
        """Make these the read-only definitions, now and whenever Redis has been emptied."""
        config = list(cameras), list(webhooks)
        self.webhooks.apply_config(config[1])
        self.cameras.apply_config(config[0])
        self._config = config

    def memory_bytes(self) -> tuple[int, int | None]:
        """How much Redis uses, and its limit."""
        info = self.db.redis.info("memory")
        return info["used_memory"], info.get("maxmemory") or None

    def close(self) -> None:
        self.db.close()

    def _report_loss(self, alert_id: str) -> None:
        if self._config is None:
            return  # A worker. The API reports it, once the config file's webhooks can hear.
        message = (
            "Redis lost its data: cameras, webhooks and keys made through the API, alerts and "
            "history are gone. Restore a backup or add them again, then acknowledge this alert."
        )
        log.error(message)
        cameras, webhooks = self._config
        self.apply_config(cameras, webhooks)

        def prepare(changes: AlertChanges) -> None:
            changes.raise_system(alert_id, message, "critical")
            settle_loss(changes.batch)

        self.alerts.change(prepare)
