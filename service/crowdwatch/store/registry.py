"""Definitions that users make, through the API or the config file. They are stored encrypted."""

import json
import secrets
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from crowdwatch.analysis.camera import Camera
from crowdwatch.errors import ConflictError, NotFoundError
from crowdwatch.store.database import Batch, Database, Fence, key
from crowdwatch.store.receiver import Webhook

T = TypeVar("T", Camera, Webhook)
Origin = Literal["api", "config"]


@dataclass(frozen=True)
class Entry(Generic[T]):
    item: T
    origin: Origin
    life: str
    """Stays through updates, and differs once the id is deleted and used again."""
    sealed: bytes


class Registry(Generic[T]):
    """Reads cost one round trip, and no parsing, while nothing has changed."""

    def __init__(self, db: Database, model: type[T], noun: str) -> None:
        self._db = db
        self._model: type[T] = model
        self._noun = noun
        self._key = key(f"{noun}s")
        self._revision_key = key(f"{noun}s", "revision")
        self._lock = threading.Lock()
        self._cache: tuple[bytes, dict[str, Entry[T]]] = (b"", {})

    def entries(self) -> dict[str, Entry[T]]:
        """By id, in order. It is the same object until something changes."""
        return self._load()[1]

    def all(self) -> dict[str, T]:
        return {id: entry.item for id, entry in self.entries().items()}

    def get(self, id: str) -> T:
        return self._entry(id).item

    def origin(self, id: str) -> Origin:
        return self._entry(id).origin

    def origins(self) -> dict[str, Origin]:
        return {id: entry.origin for id, entry in self.entries().items()}

    def create(self, item: T) -> T:
        batch = self._db.batch(Fence(("HGET", self._key, item.id), ""))
        self._write(batch, item, "api", None)
        if not batch.commit():
            raise ConflictError(f"A {self._noun} with the id {item.id!r} exists already")
        return item

    def update(self, id: str, change: Callable[[T], T]) -> T:
        """Replace an item with `change(item)`. If that raises, the item stays as it was."""
        return self._db.transact(lambda batch: self._update(batch, id, change))

    def save_all(self, items: Iterable[T]) -> None:
        """Create or replace all of `items`, or none."""
        wanted = list(items)

        def prepare(batch: Batch) -> None:
            stored = self._hold_all(batch)
            for item in wanted:
                if old := stored.get(item.id):
                    self._refuse_config(old)
                self._write(batch, item, "api", old)

        self._db.transact(prepare)

    def delete(self, id: str) -> None:
        self._db.transact(lambda batch: self._remove(batch, [self._hold(batch, id).item.id]))

    def apply_config(self, items: Iterable[T]) -> None:
        """Make `items` the ones from the config file. Those from the API are never touched."""
        wanted = {item.id: item for item in items}

        def prepare(batch: Batch) -> None:
            stored = self._hold_all(batch)
            for id, item in wanted.items():
                old = stored.get(id)
                if old and old.origin == "api":
                    raise ConflictError(
                        f"The {self._noun} {id!r} was made through the API, so the config file "
                        "cannot define it: delete that one first, or use another id"
                    )
                if not old or old.item != item:
                    self._write(batch, item, "config", old)
            configured = {id for id, entry in stored.items() if entry.origin == "config"}
            if gone := configured - wanted.keys():
                self._remove(batch, sorted(gone))

        self._db.transact(prepare)

    def _update(self, batch: Batch, id: str, change: Callable[[T], T]) -> T:
        old = self._hold(batch, id)
        item = change(old.item)
        if item.id != id:
            raise ConflictError(f"A {self._noun}'s id cannot change: it is {id!r}")
        self._write(batch, item, "api", old)
        return item

    def _write(self, batch: Batch, item: T, origin: Origin, old: Entry[T] | None) -> None:
        fields = item.model_dump(mode="json", exclude_unset=True)
        record = {
            "item": fields | item.secrets() | {"id": item.id},
            "origin": origin,
            "life": old.life if old else secrets.token_hex(8),
        }
        sealed = self._db.seal(json.dumps(record).encode())
        batch.keep("HSET", self._key, item.id, sealed)
        batch.keep("SET", self._revision_key, secrets.token_hex(8))

    def _remove(self, batch: Batch, ids: list[str]) -> None:
        for id in ids:
            batch.keep("HDEL", self._key, id)
        batch.keep("SET", self._revision_key, secrets.token_hex(8))

    def _hold(self, batch: Batch, id: str) -> Entry[T]:
        entry = self._entry(id)
        self._refuse_config(entry)
        batch.require(Fence(("HGET", self._key, id), entry.sealed))
        return entry

    def _hold_all(self, batch: Batch) -> dict[str, Entry[T]]:
        revision, entries = self._load()
        batch.require(Fence(("GET", self._revision_key), revision))
        return entries

    def _refuse_config(self, entry: Entry[T]) -> None:
        if entry.origin == "config":
            raise ConflictError(
                f"The {self._noun} {entry.item.id!r} comes from the config file or the command "
                "line: change it there"
            )

    def _entry(self, id: str) -> Entry[T]:
        if entry := self.entries().get(id):
            return entry
        raise NotFoundError(f"No {self._noun} has the id {id!r}")

    def _load(self) -> tuple[bytes, dict[str, Entry[T]]]:
        revision = self._db.redis.get(self._revision_key) or b""
        if revision == (cache := self._cache)[0]:
            return cache
        # Read after the revision, so the entries are never older than it.
        stored = self._db.redis.hgetall(self._key)
        with self._lock:
            known = {entry.sealed: entry for entry in self._cache[1].values()}
            entries = {
                id.decode(): known.get(sealed) or self._parse(sealed)
                for id, sealed in sorted(stored.items())
            }
            self._cache = (revision, entries)
        return revision, entries

    def _parse(self, sealed: bytes) -> Entry[T]:
        record = json.loads(self._db.unseal(sealed))
        item = self._model.model_validate(record["item"])
        return Entry(item, record["origin"], record["life"], sealed)
