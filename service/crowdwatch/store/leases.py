"""Which workers are alive, what they report, and which of them holds each camera."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from crowdwatch.store.database import Database, Fence, live_key

LEASE_S = 6.0
"""How long a worker may be silent before its cameras go to others."""

_BEATS = live_key("workers")
_REPORTS = live_key("workers", "reports")
_LEASES = live_key("leases")
_REVISION = live_key("leases", "revision")


class CameraReport(BaseModel):
    """The totals count from when this worker took the camera."""

    target_fps: float
    fps: float = 0
    """The rate achieved over the last ten seconds."""
    frames_total: int = 0
    dropped_total: int = 0
    """Sampled frames that a newer one replaced, for lack of time."""
    reconnects_total: int = 0
    busy_s_total: float = 0
    """Time spent on decoding, detection and health checks."""
    latency_s: float = 0
    """From a frame's arrival to its heads being stored, smoothed."""


class WorkerReport(BaseModel):
    id: str
    device: str
    description: str
    threads: int
    capacity_fps: float
    """Detections of a 1024×768 frame a second, measured at start."""
    load: float = 0
    """The time that its cameras ask for over the time that it has. Above 1, frame rates fall."""
    queued: int = 0
    """Pictures of `POST /count` that wait."""
    trouble: str | None = None
    """Why it holds no cameras."""
    cameras: dict[str, CameraReport] = {}


@dataclass(frozen=True)
class Roster:
    capacities: dict[str, float]
    """Of the living workers that can hold cameras."""
    dead: list[str]
    was_alive: bool
    """Whether the worker's previous beat still counted."""


@dataclass(frozen=True)
class Table:
    """The leases at one revision."""

    revision: bytes
    tokens: dict[str, str]

    def holders(self) -> dict[str, str]:
        return {camera: token.rpartition(" ")[0] for camera, token in self.tokens.items()}

    def fence(self, camera_id: str) -> Fence:
        """Holds until the camera changes hands, even if it later comes back."""
        return Fence(("HGET", _LEASES, camera_id), self.tokens[camera_id])


def _is_alive(beat: bytes, now_s: float) -> bool:
    # Also in the future: after a step back of Redis's clock, the dead must not live on.
    return bool(abs(now_s - json.loads(beat)["seen_s"]) < LEASE_S)


class Leases:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._table = Table(b"", {})

    def beat(self, report: WorkerReport) -> Roster:
        """Says that a worker is alive, and learns who else is."""
        now_s, beats = self._beats()
        was_alive = report.id in beats and _is_alive(beats[report.id], now_s)
        capacity = 0 if report.trouble else report.capacity_fps
        beats[report.id] = json.dumps({"seen_s": now_s, "capacity": capacity}).encode()
        batch = self._db.batch()
        batch.live("HSET", _BEATS, report.id, beats[report.id])
        batch.live("HSET", _REPORTS, report.id, report.model_dump_json())
        batch.commit()
        living = {id: json.loads(beat) for id, beat in beats.items() if _is_alive(beat, now_s)}
        able = {id: beat["capacity"] for id, beat in living.items() if beat["capacity"]}
        return Roster(able, [id for id in beats if id not in living], was_alive)

    def leave(self, worker_id: str) -> None:
        """Takes a worker off the roster, so that its cameras move at once."""
        batch = self._db.batch()
        batch.live("HDEL", _BEATS, worker_id)
        batch.live("HDEL", _REPORTS, worker_id)
        batch.commit()

    def workers(self) -> list[WorkerReport]:
        """The living workers, each with the cameras that it still holds."""
        now_s, beats = self._beats()
        holders = self.table().holders()
        reports = [
            WorkerReport.model_validate_json(report)
            for id, report in sorted(self._db.redis.hgetall(_REPORTS).items())
            if (beat := beats.get(id.decode())) and _is_alive(beat, now_s)
        ]
        for report in reports:
            report.cameras = {
                k: v for k, v in report.cameras.items() if holders.get(k) == report.id
            }
        return reports

    def table(self) -> Table:
        """One round trip while nothing has changed."""
        table = self._table
        if (self._db.redis.get(_REVISION) or b"") != table.revision:
            revision, leases = self._db.redis.pipeline().get(_REVISION).hgetall(_LEASES).execute()
            tokens = {camera.decode(): token.decode() for camera, token in leases.items()}
            self._table = table = Table(revision or b"", tokens)
        return table

    def assign(self, table: Table, changes: Mapping[str, str | None]) -> bool:
        """Gives cameras to workers, or to nobody. False if `table` is no longer current."""
        batch = self._db.batch(Fence(("GET", _REVISION), table.revision))
        revision = secrets.token_hex(8)
        for camera_id, worker_id in changes.items():
            if worker_id is None:
                batch.live("HDEL", _LEASES, camera_id)
            else:
                batch.live("HSET", _LEASES, camera_id, f"{worker_id} {revision}")
        batch.live("SET", _REVISION, revision)
        return batch.commit()

    def _beats(self) -> tuple[float, dict[str, bytes]]:
        (seconds, micros), beats = self._db.redis.pipeline().time().hgetall(_BEATS).execute()
        return seconds + micros / 1e6, {id.decode(): beat for id, beat in beats.items()}
