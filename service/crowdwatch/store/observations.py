"""The capped streams that carry head points from the workers to the monitors, one for each part."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from crowdwatch.analysis.observation import Observation
from crowdwatch.store.database import Batch, Database, Fence, key, live_key
from crowdwatch.store.roles import PARTS, part_of

MAX_BACKLOG = 1000
"""In each stream."""

_ALL_PARTS = range(PARTS["monitor"])
_STREAMS = [live_key("observations", str(part)) for part in _ALL_PARTS]
_POSITIONS = [key("observations", str(part), "position") for part in _ALL_PARTS]


def encode(observation: Observation) -> bytes:
    """A line of JSON, then the heads and their flow as float32."""
    header = vars(observation) | {
        "time": observation.time.isoformat(),
        "heads": len(observation.heads),
        "flow": observation.flow is not None,
    }
    arrays = [observation.heads] + ([] if observation.flow is None else [observation.flow])
    points = b"".join(np.asarray(array, "<f4").tobytes() for array in arrays)
    return json.dumps(header, default=np.generic.item).encode() + b"\n" + points


def decode(data: bytes) -> Observation:
    line, _, points = data.partition(b"\n")
    header = json.loads(line)
    rows = np.frombuffer(points, "<f4").reshape(-1, 2)
    return Observation(
        **header
        | {
            "time": datetime.fromisoformat(header["time"]),
            "image_size": header["image_size"] and tuple(header["image_size"]),
            "heads": rows[: header["heads"]],
            "flow": rows[header["heads"] :] if header["flow"] else None,
        }
    )


@dataclass(frozen=True)
class Arrival:
    position: str
    camera: str
    stored_s: float
    seen_s: float
    """When the frame arrived, by Redis's clock, so that a worker's wrong clock does no harm."""
    data: bytes

    def observation(self) -> Observation:
        return decode(self.data)


class Observations:
    def __init__(self, db: Database) -> None:
        self._db = db

    def publish(self, camera_id: str, observation: Observation, fence: Fence | None = None) -> bool:
        """False, with nothing written, if `fence` no longer holds."""
        batch = self._db.batch(fence)
        self.add(batch, camera_id, observation)
        return batch.commit()

    def add(self, batch: Batch, camera_id: str, observation: Observation) -> None:
        age_s = max(0.0, (datetime.now(UTC) - observation.time).total_seconds())
        batch.live(
            *("XADD", _STREAMS[part_of(camera_id)], "MAXLEN", "~", MAX_BACKLOG, "*"),
            *("camera", camera_id, "age_s", age_s, "data", encode(observation)),
        )

    def backlog(self) -> int:
        pipeline = self._db.redis.pipeline()
        for stream in _STREAMS:
            pipeline.xlen(stream)
        return sum(pipeline.execute())

    def waiting(self, block_s: float, parts: Collection[int] = _ALL_PARTS) -> list[Arrival]:
        """All that are not yet consumed, oldest first. Waits up to `block_s` for one."""
        if not parts:
            return []
        streams = {_STREAMS[part]: 0 for part in parts}
        reply = self._db.redis.xread(streams, block=max(1, int(block_s * 1000)))
        # A stream's ids never go back, so they stay in the future after the clock is set back.
        now_s = self._db.now_s()
        arrivals = [
            Arrival(
                position.decode(),
                fields[b"camera"].decode(),
                stored_s := min(int(position.partition(b"-")[0]) / 1000, now_s),
                stored_s - float(fields[b"age_s"]),
                fields[b"data"],
            )
            for _, entries in reply
            for position, fields in entries
        ]
        return sorted(arrivals, key=lambda arrival: arrival.stored_s)

    def consume(self, batch: Batch, arrivals: Iterable[Arrival], *, durably: bool) -> None:
        """Remove these, and all that came before them in their streams."""
        for part, position in {part_of(a.camera): a.position for a in arrivals}.items():
            milliseconds, sequence = position.split("-")
            following = f"{milliseconds}-{int(sequence) + 1}"
            batch.live("XTRIM", _STREAMS[part], "MINID", following)
            if durably:
                batch.keep("SET", _POSITIONS[part], following)

    def drop_consumed(self, parts: Collection[int]) -> None:
        """A restart of Redis can bring back entries that were in its last snapshot."""
        for part, position in enumerate(self._db.redis.mget(_POSITIONS)):
            if position and part in parts:
                self._db.redis.xtrim(_STREAMS[part], minid=position, approximate=False)
