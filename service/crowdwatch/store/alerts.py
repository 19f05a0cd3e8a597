"""Alerts: reading them, and changing them together with their outbox entries."""

import re
import secrets
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

from crowdwatch.analysis.alert import Alert, Event, EventType, Severity
from crowdwatch.errors import InputError, NotFoundError
from crowdwatch.store.counters import Counters
from crowdwatch.store.database import Batch, Database, Fence, key, live_key
from crowdwatch.store.feed import Feed, FeedItem
from crowdwatch.store.incident import Incident, Moment, failing_receiver
from crowdwatch.store.outbox import MQTT, Outbox
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.silences import Silence, Silences
from crowdwatch.store.webhooks import Webhooks

T = TypeVar("T")

MAX_ALERTS = 20_000
DATA_LOSS = "data-loss-"
"""How the id of an alert about an emptied store starts."""

REVISION = key("alerts", "revision")
NEED_SNAPSHOT = key("alerts", "need-snapshot")
NEED_READINGS = key("alerts", "need-readings")
_INCIDENTS = key("alerts")
_ALL = key("alerts", "all")
_OPEN = key("alerts", "open")
_FIGURES = live_key("alert-figures")


def snapshot_key(alert_id: str) -> str:
    return key("evidence", alert_id, "snapshot")


def readings_key(alert_id: str) -> str:
    return key("evidence", alert_id, "readings")


def _stamp(time: datetime) -> str:
    return f"{max(0, int(time.timestamp() * 1000)):015}"


def _place(alert: Alert) -> str:
    """An alert's entry in the indexes, which sort as text."""
    return f"{_stamp(alert.opened_at)}.{alert.id}"


def _id_at(place: bytes) -> str:
    return place.decode().partition(".")[2]


class Alerts:
    def __init__(self, db: Database, webhooks: Webhooks, silences: Silences, outbox: Outbox):
        self._db = db
        self.webhooks = webhooks
        self.silences = silences
        self.outbox = outbox

    def get(self, id: str) -> Alert:
        return self.incident(id).alert

    def timeline(self, id: str) -> tuple[Moment, ...]:
        return self.incident(id).timeline

    def incident(self, id: str) -> Incident:
        if found := self.incidents([id]):
            return found[0]
        raise NotFoundError(f"No alert has the id {id!r}")

    def incidents(self, ids: Sequence[str]) -> list[Incident]:
        """Those that exist, the open ones with their latest figures."""
        if not ids:
            return []
        pipeline = self._db.redis.pipeline(False).hmget(_INCIDENTS, ids).hmget(_FIGURES, ids)
        found = []
        for record, figures in zip(*pipeline.execute(), strict=True):
            if record:
                incident = Incident.model_validate_json(record)
                if figures and incident.alert.state == "open":
                    incident = incident.followed_by(Alert.model_validate_json(figures))
                found.append(incident)
        return found

    def open(self) -> list[Alert]:
        """Newest first."""
        return list(self._between(_OPEN, "+", "-"))

    def open_ids(self) -> list[str]:
        return [_id_at(place) for place in self._db.redis.zrange(_OPEN, 0, -1)]

    def page(
        self,
        *,
        state: str | None = None,
        camera: str | None = None,
        zone: str | None = None,
        metric: str | None = None,
        severity: str | None = None,
        acknowledged: bool | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        cursor: str | None = None,
        limit: int = 100,
    ) -> tuple[list[Alert], str | None]:
        """Alerts opened from `since` to `until`, newest first, and the next page's cursor."""
        if cursor and not re.match(r"\d{15}\.", cursor):
            raise InputError("cursor is not one that this list gave")
        ends = [end for end in (cursor, until and f"{_stamp(until)}~") if end]
        wanted = {"state": state, "camera": camera, "zone": zone}
        wanted |= {"metric": metric, "severity": severity}
        page: list[Alert] = []
        for alert in self._between(
            _OPEN if state == "open" else _ALL,
            f"({min(ends)}" if ends else "+",
            f"[{_stamp(since)}" if since else "-",
        ):
            if acknowledged in (None, alert.acknowledged_at is not None) and all(
                value in (None, getattr(alert, name)) for name, value in wanted.items()
            ):
                if len(page) == limit:
                    return page, _place(page[-1])
                page.append(alert)
        return page, None

    def acknowledge(self, id: str, by: str, note: str | None = None) -> Alert:
        """The first acknowledgement stands; a later one changes nothing."""

        def prepare(changes: AlertChanges) -> Alert:
            incident = self.incident(id)
            if incident.alert.acknowledged_at:
                return incident.alert
            now = datetime.now(UTC)
            incident = incident.changed(acknowledged_at=now, acknowledged_by=by, note=note)
            changes.record(incident, "alert.acknowledged", now, by=by, note=note)
            if id.startswith(DATA_LOSS):  # Nothing else can end it.
                changes.resolve(id)
            return changes.current(id).alert

        return self.change(prepare)

    def change(self, prepare: Callable[["AlertChanges"], T]) -> T:
        return self._db.transact(lambda batch: prepare(self.changes(batch)))

    def changes(self, batch: Batch) -> "AlertChanges":
        """Makes `batch` fail if anyone else changes an alert before it is committed."""
        batch.require(Fence(("GET", REVISION), self._db.redis.get(REVISION) or b""))
        return AlertChanges(self, batch)

    def prune(self) -> None:
        """Forget the oldest resolved alerts beyond `MAX_ALERTS`."""
        excess = self._db.redis.zcard(_ALL) - MAX_ALERTS
        if excess <= 0:
            return
        batch = self._db.batch()
        places = self._db.redis.zrange(_ALL, 0, excess - 1)
        for place in set(places) - set(self._db.redis.zrange(_OPEN, 0, -1)):
            id = _id_at(place)
            batch.keep("ZREM", _ALL, place)
            batch.keep("HDEL", _INCIDENTS, id)
            batch.keep("SREM", NEED_SNAPSHOT, id)
            batch.keep("DEL", snapshot_key(id), readings_key(id))
        batch.commit()

    def _between(self, index: str, high: str, low: str) -> Iterator[Alert]:
        while places := self._db.redis.zrevrangebylex(index, high, low, 0, 250):
            yield from (found.alert for found in self.incidents([_id_at(p) for p in places]))
            high = f"({places[-1].decode()}"


class AlertChanges:
    """Changes to alerts in one batch, each with its timeline, feed item and outbox entries."""

    def __init__(self, alerts: Alerts, batch: Batch) -> None:
        self.batch = batch
        self._alerts = alerts
        self._written: dict[str, Incident] = {}

    def current(self, id: str) -> Incident:
        return self._written.get(id) or self._alerts.incident(id)

    def apply(self, event: Event) -> None:
        """Take in an event from the analysis. One that is already recorded changes nothing."""
        alert, kind = event.data, event.type
        try:
            incident = self.current(alert.id)
        except NotFoundError:
            if alert.state == "resolved":
                return
            incident, kind = Incident(alert=alert), "alert.opened"
        else:
            if kind == "alert.opened" or incident.alert.state == "resolved":
                return
        incident = incident.followed_by(alert)
        if kind == "alert.escalated":  # Whoever accepted a warning has not accepted this.
            incident = incident.changed(acknowledged_at=None, acknowledged_by=None, note=None)
        if kind != "alert.resolved":
            incident = incident.changed(silenced=self._silence(alert) is not None)
        self.record(incident, kind, event.timestamp)

    def refresh(self, alert: Alert) -> None:
        """Show an open alert's latest value and peak."""
        self.batch.live("HSET", _FIGURES, alert.id, alert.model_dump_json())

    def raise_system(self, id: str, message: str, severity: Severity) -> None:
        """Open a health alert that belongs to no camera."""
        now = datetime.now(UTC)
        alert = Alert(
            id=id,
            camera=None,
            zone=None,
            metric="health",
            severity=severity,
            state="open",
            message=message,
            opened_at=now,
        )
        self.apply(Event(type="alert.opened", timestamp=now, data=alert))

    def resolve(self, id: str, note: str | None = None) -> None:
        incident, now = self.current(id), datetime.now(UTC)
        if incident.alert.state == "open":
            incident = incident.changed(state="resolved", resolved_at=now)
            self.record(incident, "alert.resolved", now, note=note)

    def repeat(self, id: str) -> None:
        incident = self.current(id)
        if incident.alert.state == "open" and not incident.alert.acknowledged_at:
            self.record(incident, "alert.repeated", datetime.now(UTC))

    def follow_silences(self, id: str) -> None:
        """Mark an open alert as silenced, or unmark it and send what receivers have missed."""
        incident, now = self.current(id), datetime.now(UTC)
        silence = self._silence(incident.alert)
        if incident.alert.state != "open" or incident.alert.silenced == (silence is not None):
            return
        incident = incident.changed(silenced=silence is not None)
        alert = incident.alert
        if not silence and incident.announced != alert.severity:
            missed: EventType = "alert.escalated" if incident.announced else "alert.opened"
            incident = self._send(incident, Event(type=missed, timestamp=now, data=alert))
            _show(self.batch, Event(type=missed, timestamp=now, data=alert))
        moment = Moment(
            time=now,
            type="alert.silenced" if silence else "alert.unsilenced",
            severity=alert.severity,
            value=alert.value,
            by=silence.created_by if silence else None,
            note=silence.reason if silence else None,
        )
        self._save(incident.noting(moment))

    def record(self, incident: Incident, kind: EventType, time: datetime, **detail: Any) -> None:
        """Save an incident as it is after an event, and tell whoever should hear of it."""
        alert = incident.alert
        event = Event(type=kind, timestamp=time, data=alert)
        # Whoever heard of an alert hears of its end, even during a silence.
        closing = kind in ("alert.acknowledged", "alert.resolved")
        if incident.announced if closing else not alert.silenced:
            incident = self._send(incident, event)
        moment = Moment(time=time, type=kind, severity=alert.severity, value=alert.value, **detail)
        self._save(incident.noting(moment))
        _show(self.batch, event)
        Counters.add(self.batch, f"events:{kind}")
        if alert.zone and kind in ("alert.opened", "alert.escalated"):
            self.batch.keep("SADD", NEED_SNAPSHOT, alert.id)
        if alert.camera and kind == "alert.resolved":
            self.batch.keep("ZADD", NEED_READINGS, time.timestamp(), alert.id)

    def touch(self) -> None:
        """Make every other batch of changes that is being prepared start again."""
        self.batch.keep("SET", REVISION, secrets.token_hex(8))

    def _send(self, incident: Incident, event: Event) -> Incident:
        receivers = [webhook.id for webhook in self._webhooks if webhook.wants(event.data)]
        failing = failing_receiver(event.data.id)
        others = [receiver for receiver in receivers + self._brokers if receiver != failing]
        self._alerts.outbox.add(self.batch, event, others)
        if event.type in ("alert.opened", "alert.escalated"):
            return incident.model_copy(update={"announced": event.data.severity})
        return incident

    def _save(self, incident: Incident) -> None:
        alert = incident.alert
        self._written[alert.id] = incident
        self.batch.keep("HDEL", _FIGURES, alert.id)
        self.batch.keep("HSET", _INCIDENTS, alert.id, incident.model_dump_json())
        self.batch.keep("ZADD", _ALL, 0, _place(alert))
        if alert.state == "open":
            self.batch.keep("ZADD", _OPEN, 0, _place(alert))
        else:
            self.batch.keep("ZREM", _OPEN, _place(alert))
        self.touch()

    def _silence(self, alert: Alert) -> Silence | None:
        return next((silence for silence in self._silences if silence.covers(alert)), None)

    @cached_property
    def _silences(self) -> list[Silence]:
        return self._alerts.silences.all()

    @cached_property
    def _webhooks(self) -> list[Webhook]:
        return list(self._alerts.webhooks.all().values())

    @cached_property
    def _brokers(self) -> list[str]:
        return [MQTT] if self._alerts.outbox.mqtt_in_use() else []


def _show(batch: Batch, event: Event) -> None:
    Feed.add(batch, FeedItem(event.type, event.data.camera, event.model_dump_json()))
