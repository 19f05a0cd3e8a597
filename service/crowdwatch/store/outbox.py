"""Events that wait to be sent, one entry for each receiver, and the log of their deliveries."""

import re
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from crowdwatch.analysis.alert import Event
from crowdwatch.analysis.reading import Result
from crowdwatch.errors import ConflictError, InputError, NotFoundError
from crowdwatch.store.counters import Counters, Outcome
from crowdwatch.store.database import Batch, Database, Fence, key
from crowdwatch.store.webhooks import Webhooks, log_key

LOG_LENGTH = 500
MQTT = "_mqtt"
"""The broker's name as a receiver. No webhook can have this id."""

_OUTBOX = key("outbox")
_DEPTHS = key("outbox", "depths")
_MQTT_IN_USE = key("outbox", "mqtt")
_ID = re.compile(r"\d{13}-\d{9}")


class Delivery(Result):
    """One event on its way to one receiver."""

    id: str
    webhook: str
    message_id: str
    """The `webhook-id` header. It stays the same through retries and redeliveries."""
    event: dict[str, Any]
    state: Literal["pending", "delivered", "failed"] = "pending"
    attempts: int = 0
    attempted_at: datetime | None = None
    status_code: int | None = None
    error: str | None = None


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


def delivery_id(milliseconds: int, sequence: int) -> str:
    """An id that is valid in a stream, and also sorts as text."""
    return f"{milliseconds:013}-{sequence:09}"


class Outbox:
    def __init__(self, db: Database, webhooks: Webhooks) -> None:
        self._db = db
        self._webhooks = webhooks

    def use_mqtt(self, wanted: bool) -> None:
        """Tell every process whether events are to be queued for a broker."""
        if wanted != self.mqtt_in_use():
            batch = self._db.batch()
            batch.keep(*(("SET", _MQTT_IN_USE, 1) if wanted else ("DEL", _MQTT_IN_USE)))
            batch.commit()

    def mqtt_in_use(self) -> bool:
        return bool(self._db.redis.exists(_MQTT_IN_USE))

    def add(self, batch: Batch, event: Event, receivers: Iterable[str]) -> None:
        message_id, body = new_message_id(), event.model_dump(mode="json")
        for receiver in receivers:
            _queue(batch, Delivery(id="", webhook=receiver, message_id=message_id, event=body))

    def pending(self, after: str = "0", block_s: float = 0) -> list[Delivery]:
        """The next entries, in the order of their events. Waits up to `block_s` for one."""
        reply = self._db.redis.xread({_OUTBOX: after}, 500, int(block_s * 1000) or None)
        return [
            Delivery.model_validate_json(fields[b"delivery"]).model_copy(
                update={"id": delivery_id(*map(int, id.split(b"-")))}
            )
            for _, entries in reply
            for id, fields in entries
        ]

    def depths(self) -> dict[str, int]:
        """How many deliveries wait for each webhook."""
        depths = self._db.redis.hgetall(_DEPTHS)
        return {id: int(depths.get(id.encode(), 0)) for id in self._webhooks.entries()}

    def record(
        self, delivery: Delivery, outcome: Outcome | None, fence: Fence | None = None
    ) -> None:
        """Log a delivery's new state. Unless that is `pending`, it leaves the outbox.

        A test delivery, which never was in the outbox, has no `outcome`.
        """
        batch = self._db.batch(fence)
        if outcome and delivery.state != "pending":
            batch.keep("XDEL", _OUTBOX, delivery.id)
            batch.keep("HINCRBY", _DEPTHS, delivery.webhook, -1)
        if delivery.webhook in self._webhooks.entries():
            write = batch.live if delivery.state == "pending" else batch.keep
            log = log_key(delivery.webhook)
            write("ZREMRANGEBYLEX", log, f"[{delivery.id}", f"({delivery.id}~")
            write("ZADD", log, 0, delivery.id + delivery.model_dump_json())
            write("ZREMRANGEBYRANK", log, 0, -LOG_LENGTH - 1)
            if outcome:
                Counters.add_delivery(batch, delivery.webhook, outcome)
        batch.commit()

    def log(
        self, webhook_id: str, cursor: str | None = None, limit: int = 100
    ) -> tuple[list[Delivery], str | None]:
        """A page of a webhook's latest deliveries, newest first, and the next cursor."""
        log = log_key(self._webhooks.get(webhook_id).id)
        if cursor and not _ID.fullmatch(cursor):
            raise InputError("cursor is not one that this list gave")
        rows = self._db.redis.zrevrangebylex(
            log, f"({cursor}" if cursor else "+", "-", 0, limit + 1
        )
        page = [_parse(row) for row in rows[:limit]]
        return page, page[-1].id if len(rows) > limit else None

    def redeliver(self, webhook_id: str, id: str) -> Delivery:
        """Queue a logged delivery again, with the same message id and body."""
        log = log_key(self._webhooks.get(webhook_id).id)
        rows = _ID.fullmatch(id) and self._db.redis.zrangebylex(log, f"[{id}", f"({id}~")
        if not rows:
            raise NotFoundError(f"The webhook's log has no delivery with the id {id!r}")
        old = _parse(rows[0])
        if old.state == "pending":
            raise ConflictError("That delivery is still being tried")
        if webhook_id in self._webhooks.disabled():
            raise ConflictError("The webhook is disabled: enable it first")
        again = Delivery(id=id, webhook=webhook_id, message_id=old.message_id, event=old.event)
        batch = self._db.batch()
        _queue(batch, again)
        batch.commit()
        return again


def _queue(batch: Batch, delivery: Delivery) -> None:
    batch.keep("XADD", _OUTBOX, "*", "delivery", delivery.model_dump_json())
    batch.keep("HINCRBY", _DEPTHS, delivery.webhook, 1)


def _parse(row: bytes) -> Delivery:
    return Delivery.model_validate_json(row[row.index(b"{") :])
