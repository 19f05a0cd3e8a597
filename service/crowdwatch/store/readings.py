"""Each camera's latest reading, and the state that its next analysis step starts from."""

from collections.abc import Iterable
from datetime import UTC, datetime

from pydantic import Field

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Group, Reading
from crowdwatch.analysis.step import unknown_reading
from crowdwatch.store.database import Batch, Database, key, live_key
from crowdwatch.store.feed import Feed, FeedItem
from crowdwatch.store.registry import Registry

READINGS = live_key("readings")
STATES = key("states")


class _WithoutGroups(Reading):
    """Skips the groups' outlines, which are most of the cost of reading a busy camera's row."""

    groups: tuple[Group, ...] = Field((), validation_alias="never sent")


class Readings:
    """Staleness is judged here, on reading, so it holds when every other part is dead."""

    def __init__(self, db: Database, cameras: Registry[Camera]) -> None:
        self._db = db
        self._cameras = cameras

    def get(self, camera_id: str) -> Reading:
        return self._current([self._cameras.get(camera_id)])[camera_id]

    def all(self, *, groups: bool = True) -> dict[str, Reading]:
        cameras = list(self._cameras.all().values())
        return self._current(cameras, Reading if groups else _WithoutGroups)

    def many(self, camera_ids: Iterable[str]) -> dict[str, Reading]:
        """Of those that are registered."""
        entries = self._cameras.entries()
        return self._current([entries[id].item for id in camera_ids if id in entries])

    def put(self, batch: Batch, reading: Reading, seen_s: float) -> None:
        text = reading.model_dump_json()
        batch.live("HSET", READINGS, reading.camera, f"{seen_s} {text}")
        Feed.add(batch, FeedItem("reading", reading.camera, text))

    def states(self) -> dict[str, bytes]:
        return {id.decode(): state for id, state in self._db.redis.hgetall(STATES).items()}

    def put_state(self, batch: Batch, camera_id: str, state: str, *, durably: bool) -> None:
        (batch.keep if durably else batch.live)("HSET", STATES, camera_id, state)

    def _current(self, cameras: list[Camera], form: type[Reading] = Reading) -> dict[str, Reading]:
        if not cameras:
            return {}
        pipeline = self._db.redis.pipeline(False).hmget(READINGS, [c.id for c in cameras]).time()
        rows, (seconds, microseconds) = pipeline.execute()
        return {
            camera.id: _judge(camera, row, seconds + microseconds / 1e6, form)
            for camera, row in zip(cameras, rows, strict=True)
        }


def _judge(camera: Camera, row: bytes | None, now_s: float, form: type[Reading]) -> Reading:
    if not row:
        now = datetime.fromtimestamp(now_s, UTC)
        return unknown_reading(camera, now, "connecting", "No frame has been read yet")
    seen_s, _, text = row.partition(b" ")
    reading = form.model_validate_json(text)
    # After the clock is set back, an old reading seems to come from the future.
    if abs(now_s - float(seen_s)) > camera.stale_after_s:
        return unknown_reading(camera, reading.time, "stale", "No recent frame has been analysed")
    return reading
