"""Each camera's latest picture. It is held briefly, and encrypted, since it shows faces."""

from collections.abc import Iterable
from dataclasses import dataclass

from crowdwatch.analysis.observation import Observation
from crowdwatch.store.database import Batch, Database, Fence, live_key
from crowdwatch.store.observations import decode, encode

_KEEP_MS = 60_000


def frame_key(camera_id: str) -> str:
    return live_key("frame", camera_id)


@dataclass(frozen=True)
class Frame:
    jpeg: bytes
    observation: Observation
    """What was seen in this very picture."""
    age_s: float


class Frames:
    def __init__(self, db: Database) -> None:
        self._db = db

    def put(
        self, camera_id: str, jpeg: bytes, observation: Observation, fence: Fence | None = None
    ) -> bool:
        """False, with nothing written, if `fence` no longer holds."""
        batch = self._db.batch(fence)
        self.add(batch, camera_id, jpeg, observation)
        return batch.commit()

    def add(self, batch: Batch, camera_id: str, jpeg: bytes, observation: Observation) -> None:
        sealed = self._db.seal(jpeg)
        batch.live("HSET", frame_key(camera_id), "jpeg", sealed, "observation", encode(observation))
        batch.live("PEXPIRE", frame_key(camera_id), _KEEP_MS)

    def watch(self, camera_id: str) -> None:
        """Tell the camera's worker that somebody is looking, for the next ten seconds."""
        batch = self._db.batch()
        batch.live("SET", live_key("watched", camera_id), 1, "EX", 10)
        batch.commit()

    def watched(self, camera_ids: Iterable[str]) -> set[str]:
        ids = list(camera_ids)
        marks = self._db.redis.mget([live_key("watched", id) for id in ids]) if ids else []
        return {id for id, mark in zip(ids, marks, strict=True) if mark}

    def get(self, camera_id: str) -> Frame | None:
        name = frame_key(camera_id)
        fields, left_ms = self._db.redis.pipeline(False).hgetall(name).pttl(name).execute()
        if not fields:
            return None
        return Frame(
            self._db.unseal(fields[b"jpeg"]),
            decode(fields[b"observation"]),
            abs(_KEEP_MS - left_ms) / 1000,
        )
