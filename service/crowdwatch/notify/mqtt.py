"""Readings, alert events and discovery messages for an MQTT 5 broker."""

import asyncio
import json
import logging
import ssl
import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import aiomqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import InputError
from crowdwatch.notify import schedule
from crowdwatch.notify.discovery import discovery_messages, discovery_topic
from crowdwatch.store import Store

log = logging.getLogger(__name__)

STATE_EXPIRY_S = 5
"""Readings are sent every second. The broker forgets one that has not been replaced by then."""


def connection_options(url: str) -> dict[str, Any]:
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if parts.scheme in ("mqtt", "mqtts") and parts.hostname and "@" not in parts.path:
            tls = parts.scheme == "mqtts"
            return {
                "hostname": parts.hostname,
                "port": parts.port or (8883 if tls else 1883),
                "username": parts.username and unquote(parts.username),
                "password": parts.password and unquote(parts.password),
                "tls_context": ssl.create_default_context() if tls else None,
            }
    raise InputError(
        "CROWDWATCH_MQTT_URL must look like mqtt://user:password@host:1883 or mqtts://..., "
        "with special characters percent-encoded"
    )


class Broker:
    """Connected only while this process is the notifier and can read Redis."""

    def __init__(self, store: Store, options: dict[str, Any], prefix: str) -> None:
        self._store = store
        self._options = options
        self._prefix = prefix
        self._client: aiomqtt.Client | None = None
        self._error = "not connected yet"
        self._lost_s = time.monotonic()
        self._discovery: dict[str, str] = {}

    def failure(self) -> str | None:
        """Why there has long been no connection."""
        long = time.monotonic() - self._lost_s >= schedule.FAILING_S
        return self._error if long and not self._client else None

    async def announce(self, event: dict[str, Any]) -> str | None:
        """The error, or None once the broker has acknowledged the event."""
        if not self._client:
            return self._error
        try:
            await self._client.publish(f"{self._prefix}/events", json.dumps(event), qos=1)
        except aiomqtt.MqttError as error:
            return str(error)
        return None

    async def run(self) -> None:
        while True:
            try:
                await self._session()
            except* aiomqtt.MqttError as errors:
                if (error := str(errors.exceptions[0])) != self._error:
                    log.warning("No connection to the MQTT broker: %s", error)
                self._error = error
            await asyncio.sleep(2)

    async def _session(self) -> None:
        status = f"{self._prefix}/status"
        async with aiomqtt.Client(
            **self._options,
            # With one name, a successor's arrival sets off the will before it says `online`.
            identifier=f"crowdwatch-{self._prefix}",
            protocol=aiomqtt.ProtocolVersion.V5,
            will=aiomqtt.Will(status, "offline", qos=1, retain=True),
            keepalive=5,
            timeout=5,
        ) as client:
            client.pending_calls_threshold = 1000
            try:
                await client.publish(status, "online", qos=1, retain=True)
                self._client = client
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._publish_state(client))
                    tasks.create_task(self._retract_leftovers(client))
            finally:
                self._client, self._lost_s = None, time.monotonic()
                with suppress(aiomqtt.MqttError):
                    await client.publish(status, "offline", qos=1, retain=True, timeout=1)

    async def _publish_state(self, client: aiomqtt.Client) -> None:
        expiring = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        expiring.MessageExpiryInterval = STATE_EXPIRY_S
        known: dict[str, Camera] | None = None
        self._discovery = {}
        while True:
            if (cameras := await asyncio.to_thread(self._store.cameras.all)) != known:
                wanted = {
                    topic: message
                    for camera in cameras.values()
                    for topic, message in discovery_messages(self._prefix, camera).items()
                }
                gone = [f"{self._prefix}/cameras/{id}" for id in known or {} if id not in cameras]
                changes = dict.fromkeys([*gone, *self._discovery.keys() - wanted.keys()], "")
                changes |= wanted.items() - self._discovery.items()
                self._discovery = wanted
                for topic, message in changes.items():
                    await client.publish(topic, message, retain=True)
                if known is None:
                    await client.subscribe(discovery_topic(self._prefix, "+"))
                known = cameras
            for id, reading in (await asyncio.to_thread(self._store.readings.all)).items():
                topic = f"{self._prefix}/cameras/{id}"
                await client.publish(
                    topic, reading.model_dump_json(), retain=True, properties=expiring
                )
            await asyncio.sleep(1)

    async def _retract_leftovers(self, client: aiomqtt.Client) -> None:
        """Remove the sensors of cameras and zones that went while we were not connected."""
        async for message in client.messages:
            if message.payload and message.topic.value not in self._discovery:
                await client.publish(message.topic.value, "", retain=True)
