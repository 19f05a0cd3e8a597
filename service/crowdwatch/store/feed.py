"""Live readings and alert events, for any number of listeners."""

from typing import NamedTuple

from crowdwatch.store.database import Batch, Database, live_key

# Two streams, so that a flood of readings cannot push an alert out before a listener has seen it.
_EVENTS = live_key("feed", "events")
_READINGS = live_key("feed", "readings")
_LENGTH = 3000


class FeedItem(NamedTuple):
    type: str
    """`reading`, or the type of an alert event."""
    camera: str | None
    json: str


class Feed:
    def __init__(self, db: Database) -> None:
        self._db = db

    def position(self) -> str:
        """The place from which `read` gives only what is yet to come."""
        pipeline = self._db.redis.pipeline(False)
        last = pipeline.xrevrange(_EVENTS, count=1).xrevrange(_READINGS, count=1).execute()
        return " ".join(entries[0][0].decode() if entries else "0" for entries in last)

    def read(self, position: str, block_s: float = 1) -> tuple[str, list[FeedItem]]:
        """The next position, and what came since `position`. Waits up to `block_s` (2 at most)."""
        places = dict(zip((_EVENTS, _READINGS), position.split(), strict=True))
        reply = self._db.redis.xread(places, block=max(1, int(min(block_s, 2) * 1000)))
        items = []
        for stream, entries in reply:
            places[stream.decode()] = entries[-1][0].decode()
            items += [
                FeedItem(f[b"type"].decode(), f[b"camera"].decode() or None, f[b"json"].decode())
                for _, f in entries
            ]
        return " ".join(places.values()), items

    @staticmethod
    def add(batch: Batch, item: FeedItem) -> None:
        batch.live(
            *("XADD", _READINGS if item.type == "reading" else _EVENTS, "MAXLEN", "~", _LENGTH),
            *("*", "type", item.type, "camera", item.camera or "", "json", item.json),
        )
