"""The notifier's loop."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from pydantic import ValidationError

from crowdwatch.errors import InputError, explain
from crowdwatch.notify.courier import Courier
from crowdwatch.notify.heartbeat import beat
from crowdwatch.notify.http import warm_up
from crowdwatch.notify.mqtt import Broker, connection_options
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.duty import Duty
from crowdwatch.store.receiver import Webhook


class Notifier:
    """Any number can run. One sends, and another takes over within seconds of its death."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._duty = Duty(store, "notifier")
        self._mqtt = settings.mqtt_url and connection_options(settings.mqtt_url.get_secret_value())
        try:
            self._heartbeat = settings.heartbeat_url and Webhook(url=settings.heartbeat_url).url
        except ValidationError as error:
            raise InputError(f"CROWDWATCH_HEARTBEAT_URL is wrong: {explain(error)}") from None

    def run(self, stop: threading.Event) -> None:
        self._duty.run(stop, lambda: self._run_term(stop))

    def healthy(self) -> bool:
        return self._duty.healthy()

    def _run_term(self, stop: threading.Event) -> None:
        self._store.outbox.use_mqtt(bool(self._mqtt))
        try:
            asyncio.run(self._term(stop))
        except ExceptionGroup as group:
            error: Exception = group
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            raise error from None

    async def _term(self, stop: threading.Event) -> None:
        # A look-up that hangs keeps its thread, and must leave some for the other receivers.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(256, "notifier"))
        await warm_up()
        store, settings = self._store, self._settings
        broker = Broker(store, self._mqtt, settings.mqtt_prefix) if self._mqtt else None
        jobs = [Courier(store, self._duty.lease, broker, settings.public_url).run()]
        if broker:
            jobs.append(broker.run())
        if self._heartbeat:
            jobs.append(beat(store, self._heartbeat.get_secret_value()))
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
            await asyncio.to_thread(self._duty.renew)
            while not await asyncio.to_thread(stop.wait, 0.5):
                await asyncio.to_thread(self._duty.renew)
            for task in tasks:
                task.cancel()
