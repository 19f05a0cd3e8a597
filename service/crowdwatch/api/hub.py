"""One reader of the store's feed, for all the event streams of this process."""

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic_core import to_json

from crowdwatch.analysis.reading import Reading
from crowdwatch.errors import CrowdwatchError
from crowdwatch.store import Store

PING_S = 2.0
SILENCE_S = 10.0
_QUIET_S = 9.0
_GATHER_S = 0.05
_MAX_BATCHES = 200
_HUNG_S = 60.0


class Message(NamedTuple):
    camera: str | None
    """None for what every listener gets."""
    text: bytes


def message(name: str, camera: str | None, json: str) -> Message:
    return Message(camera, f"event: {name}\ndata: {json}\n\n".encode())


def reading_message(reading: Reading) -> Message:
    return message("reading", reading.camera, reading.model_dump_json())


class Listener:
    """Ends rather than leave a gap, so that its client knows to fetch the state again."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._batches: asyncio.Queue[list[Message]] = asyncio.Queue()

    def offer(self, batch: list[Message]) -> None:
        """From any thread. An empty batch ends the stream."""
        with suppress(RuntimeError):  # The server has stopped.
            self._loop.call_soon_threadsafe(self._add, batch)

    async def next(self) -> list[Message]:
        """Empty once the stream has to end."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SILENCE_S):
                return await self._batches.get()
        return []

    def _add(self, batch: list[Message]) -> None:
        if self._batches.qsize() >= _MAX_BATCHES:
            self._batches, batch = asyncio.Queue(), []
        self._batches.put_nowait(batch)


class Hub:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._listeners: set[Listener] = set()
        self._heard_s: dict[str, float] = {}
        self._cameras: object = None
        self._turn_s = time.monotonic()

    @contextmanager
    def listening(self) -> Iterator[Listener]:
        listener = Listener()
        self._listeners.add(listener)
        try:
            yield listener
        finally:
            self._listeners.discard(listener)

    def healthy(self) -> bool:
        return time.monotonic() - self._turn_s < _HUNG_S

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self._turn_s = time.monotonic()
            try:
                self._relay(stop)
            except CrowdwatchError:
                self._send([])
                stop.wait(0.5)

    def _relay(self, stop: threading.Event) -> None:
        position, ping_s = self._store.feed.position(), 0.0
        while not stop.wait(_GATHER_S):
            position, items = self._store.feed.read(position, block_s=0.5)
            self._turn_s = now_s = time.monotonic()
            batch = []
            for item in items:
                if item.type == "reading" and item.camera:
                    self._heard_s[item.camera] = now_s
                name = "reading" if item.type == "reading" else "alert"
                batch.append(message(name, item.camera, item.json))
            if now_s >= ping_s:
                batch += self._check_up(now_s)
                ping_s = now_s + PING_S
            if batch:
                self._send(batch)

    def _check_up(self, now_s: float) -> list[Message]:
        """The ping, and what the feed cannot say because the monitor itself may be dead."""
        cameras, heard_s = self._store.cameras.entries(), self._heard_s
        batch = [message("ping", None, to_json({"time": datetime.now(UTC)}).decode())]
        if cameras is not self._cameras:
            self._cameras = cameras
            self._heard_s = heard_s = {id: heard_s.get(id, now_s) for id in cameras}
            batch.append(message("cameras", None, "{}"))
        quiet = [id for id in cameras if now_s - heard_s[id] > _QUIET_S]
        for reading in self._store.readings.many(quiet).values():
            if reading.status == "stale":
                heard_s[reading.camera] = now_s
                batch.append(reading_message(reading))
        return batch

    def _send(self, batch: list[Message]) -> None:
        for listener in self._listeners.copy():
            listener.offer(batch)
