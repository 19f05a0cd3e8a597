"""Delivers the outbox. Each receiver has its own slots, and each alert its own queue."""

import asyncio
import logging
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from crowdwatch.notify import schedule
from crowdwatch.notify.http import Attempt
from crowdwatch.notify.mqtt import Broker
from crowdwatch.notify.webhook import after, post
from crowdwatch.store import Store
from crowdwatch.store.counters import Outcome
from crowdwatch.store.incident import failing_receiver, failure_alert_id
from crowdwatch.store.outbox import MQTT, Delivery
from crowdwatch.store.receiver import Webhook
from crowdwatch.store.roles import Lease

log = logging.getLogger(__name__)

_SLOTS = 16
_PACE_S = 0.4


@dataclass
class _Receiver:
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_SLOTS))
    queues: dict[str | None, deque[tuple[Delivery, float]]] = field(default_factory=dict)
    """By alert: its deliveries in order, each with the steady time when it was taken on."""
    failure: str | None = None
    """The latest error of a delivery that has kept failing."""


class Courier:
    """Lasts one term of the lease. Waiting is timed by the steady clock alone."""

    def __init__(self, store: Store, lease: Lease, broker: Broker | None, console_url: str | None):
        self._store = store
        self._lease = lease
        self._broker = broker
        self._console_url = console_url
        self._receivers: defaultdict[str, _Receiver] = defaultdict(_Receiver)

    async def run(self) -> None:
        position, reviewed_s = "0", time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            while True:
                deliveries = await asyncio.to_thread(self._store.outbox.pending, position, 0.5)
                for delivery in deliveries:
                    position, alert_id = delivery.id, delivery.event["data"].get("id")
                    receiver = self._receivers[delivery.webhook]
                    if alert_id not in receiver.queues:
                        receiver.queues[alert_id] = deque()
                        tasks.create_task(self._drain(receiver, alert_id))
                    receiver.queues[alert_id].append((delivery, time.monotonic()))
                if time.monotonic() - reviewed_s > 1:
                    failures = {id: r.failure for id, r in self._receivers.items()}
                    await asyncio.to_thread(self._review, failures)
                    reviewed_s = time.monotonic()

    async def _drain(self, receiver: _Receiver, alert_id: str | None) -> None:
        queue = receiver.queues[alert_id]
        while queue:
            delivery, taken_s = queue.popleft()
            await self._deliver(receiver, delivery, taken_s)
        del receiver.queues[alert_id]
        if not receiver.queues:
            del self._receivers[delivery.webhook]

    async def _deliver(self, receiver: _Receiver, delivery: Delivery, taken_s: float) -> None:
        while True:
            async with receiver.slots:
                started_s = time.monotonic()
                attempt, final = await self._attempt(delivery)
                waited_s = time.monotonic() - taken_s
                delivery = after(delivery, attempt, final=final or waited_s > schedule.GIVE_UP_S)
                await asyncio.to_thread(self._record, delivery)
                if delivery.state != "pending":
                    return
                if waited_s >= schedule.FAILING_S:
                    receiver.failure = attempt.error
                delay_s = schedule.retry_delay_s(delivery.attempts, waited_s, attempt.retry_after_s)
                due_s = (time.monotonic() if attempt.retry_after_s else started_s) + delay_s
                # Keeping the slot stops a long queue for a dead receiver from taking the CPU.
                await asyncio.sleep(started_s + _PACE_S - time.monotonic())
            await asyncio.sleep(due_s - time.monotonic())

    async def _attempt(self, delivery: Delivery) -> tuple[Attempt, bool]:
        """What came of it, and whether trying again is pointless."""
        target = await asyncio.to_thread(self._look_up, delivery.webhook)
        if delivery.webhook == MQTT and self._broker:
            return Attempt(await self._broker.announce(delivery.event)), False
        if isinstance(target, str):
            return Attempt(target), True
        attempt = await post(*target, delivery, self._console_url)
        if attempt.status_code == 410:
            await asyncio.to_thread(self._store.webhooks.disable, delivery.webhook)
        return attempt, attempt.status_code == 410

    def _look_up(self, webhook_id: str) -> tuple[Webhook, list[str]] | str:
        """The webhook and its secrets as they are now, or why nothing can be sent."""
        self._lease.renew()  # After a pause, a successor may already have sent later events.
        entry = self._store.webhooks.entries().get(webhook_id)
        if not entry:
            return "the receiver was removed"
        if webhook_id in self._store.webhooks.disabled():
            return "the webhook is disabled"
        return entry.item, self._store.webhooks.signing_secrets(entry.item)

    def _record(self, delivery: Delivery) -> None:
        outcome: Outcome = "delivered"
        if delivery.error:
            outcome = "failed" if delivery.state == "pending" else "dropped"
            if delivery.attempts == 1 or outcome == "dropped":
                log.warning("Delivery to %s %s: %s", delivery.webhook, outcome, delivery.error)
        self._store.outbox.record(delivery, outcome, self._lease.fence)

    def _review(self, waiting: dict[str, str | None]) -> None:
        """Open a health alert for each receiver in trouble; end it once nothing waits for it."""
        names = {id: f"The webhook {w.name or id}" for id, w in self._store.webhooks.all().items()}
        names |= {MQTT: "The MQTT broker"} if self._broker else {}
        troubles = {id: f"keeps failing: {error}" for id, error in waiting.items() if error}
        troubles |= dict.fromkeys(self._store.webhooks.disabled(), "answered 410 and is disabled")
        if self._broker and (failure := self._broker.failure()):
            troubles[MQTT] = f"keeps failing: {failure}"
        alerted = {failing_receiver(id): id for id in self._store.alerts.open_ids()}
        ended = [
            alert_id
            for id, alert_id in alerted.items()
            if id and not (id in names and (id in troubles or id in waiting))
        ]
        begun = (troubles.keys() & names.keys()) - alerted.keys()
        if not ended and not begun:
            return
        batch = self._store.db.batch()
        self._lease.hold(batch)
        changes = self._store.alerts.changes(batch)
        for alert_id in ended:
            changes.resolve(alert_id)
        for id in begun:
            changes.raise_system(failure_alert_id(id), f"{names[id]} {troubles[id]}", "warning")
        batch.commit()  # If it clashes with another change, the next review does it.
