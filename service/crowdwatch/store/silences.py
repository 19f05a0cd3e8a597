"""Timed silences. A silenced alert is recorded and shown, but not sent to receivers."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crowdwatch.analysis.alert import Alert
from crowdwatch.analysis.camera import Definition, Id, Metric
from crowdwatch.analysis.reading import Result
from crowdwatch.errors import NotFoundError, TooLargeError
from crowdwatch.store.database import Database, key

MAX_SILENCES = 1000

_SILENCES = key("silences")


class SilenceRequest(Definition):
    """What is left out matches everything, but alerts about the system are never silenced."""

    camera: Id | None = None
    zone: Id | None = None
    metric: Metric | Literal["health"] | None = None
    duration_s: float = Field(gt=0, le=30 * 86_400)
    reason: Annotated[str, Field(max_length=1000)] | None = None

    @model_validator(mode="after")
    def _zone_needs_camera(self) -> Self:
        if self.zone and not self.camera:
            raise ValueError("a silence for a zone needs its camera")
        return self


class Silence(Result):
    id: str
    camera: str | None
    zone: str | None
    metric: Metric | Literal["health"] | None
    reason: str | None
    created_by: str
    created_at: datetime
    until: datetime

    def covers(self, alert: Alert) -> bool:
        return (
            alert.camera is not None
            and self.camera in (None, alert.camera)
            and self.zone in (None, alert.zone)
            and self.metric in (None, alert.metric)
        )


class Silences:
    def __init__(self, db: Database) -> None:
        self._db = db

    def create(self, request: SilenceRequest, by: str) -> Silence:
        if len(self.all()) >= MAX_SILENCES:
            raise TooLargeError(f"There can be at most {MAX_SILENCES} silences at a time")
        now = datetime.fromtimestamp(self._db.now_s(), UTC)
        silence = Silence(
            id=secrets.token_hex(8),
            created_by=by,
            created_at=now,
            until=now + timedelta(seconds=request.duration_s),
            **request.model_dump(exclude={"duration_s"}),
        )
        self._db.redis.hset(_SILENCES, silence.id, silence.model_dump_json())
        return silence

    def all(self) -> list[Silence]:
        """Those in force, the soonest to end first."""
        silences = [Silence.model_validate_json(text) for text in self._db.redis.hvals(_SILENCES)]
        if not silences:
            return []
        now_s = self._db.now_s()
        if ended := {silence.id for silence in silences if silence.until.timestamp() <= now_s}:
            self._db.redis.hdel(_SILENCES, *ended)
        return sorted((s for s in silences if s.id not in ended), key=lambda s: s.until)

    def delete(self, id: str) -> None:
        if not self._db.redis.hdel(_SILENCES, id):
            raise NotFoundError(f"No silence has the id {id!r}")
