"""Each zone's figures over time: every frame for a day, and every five minutes for 90 days."""

import math
from collections import defaultdict
from datetime import UTC, datetime

import numpy as np

from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.reading import Result
from crowdwatch.analysis.replay import Sample
from crowdwatch.errors import InputError, NotFoundError, TooLargeError
from crowdwatch.store.chunks import (
    FIELDS,
    FRAMES,
    SUMMARIES,
    SUMMARY_S,
    Figure,
    Floats,
    Rows,
    Tier,
    merge,
    summaries,
    unpack,
)
from crowdwatch.store.database import Database
from crowdwatch.store.registry import Registry

MAX_POINTS = 100_000

_STEPS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400)
_USUAL_POINTS = 720


class Point(Result):
    """One zone during one step. In a gap, `samples` is 0 and every figure is null."""

    time: datetime
    """The start of the step."""
    zone: str
    samples: int
    mean: dict[Figure, float | None]
    peak: dict[Figure, float | None]
    """The worst value: the highest, but for `time_to_threshold` the lowest."""


class Series(Result):
    camera: str
    step_s: int
    items: list[Point]


def _figures(values: list[float]) -> dict[Figure, float | None]:
    return {m: None if math.isnan(v) else round(v, 4) for m, v in zip(FIELDS, values, strict=True)}


def _zone_ids(camera: Camera) -> list[str]:
    return [zone.id for zone in camera.effective_zones]


class History:
    def __init__(self, db: Database, cameras: Registry[Camera]) -> None:
        self._db = db
        self._cameras = cameras

    def series(
        self,
        camera_id: str,
        since: datetime | None = None,
        until: datetime | None = None,
        step_s: float | None = None,
        zone: str | None = None,
    ) -> Series:
        """Points by time, then zone. Without `since`, from the last hour's first figures on.

        The step is rounded up to what is kept: whole seconds, and beyond a day five minutes.
        """
        camera, now_s = self._cameras.get(camera_id), self._db.now_s()
        start_s, end_s = _span(since, until, now_s)
        shortest_s = max((end_s - start_s) / _USUAL_POINTS, 2 / camera.fps)
        step = math.ceil(step_s or next((s for s in _STEPS_S if s >= shortest_s), shortest_s))
        if not 0 < step <= SUMMARIES.keep_s:
            raise InputError("step_s must be between 1 second and 90 days")
        if step > SUMMARY_S or start_s < now_s - FRAMES.keep_s - 600:
            step = math.ceil(step / SUMMARY_S) * SUMMARY_S
        first, last = int(start_s // step), int(end_s // step)
        if (last - first) * (1 if zone else len(_zone_ids(camera))) > MAX_POINTS:
            raise TooLargeError(
                f"That is more than {MAX_POINTS:,} points: ask for a longer step or a shorter time"
            )
        steps = self._steps(camera_id, first * step, (last + 1) * step, step, zone)
        zones = list(dict.fromkeys([*_zone_ids(camera), *steps]))
        if zone and zone not in zones:
            raise NotFoundError(f"The camera {camera_id!r} has no zone {zone!r}")
        if since is None:
            first = min((min(found) for found in steps.values()), default=last + 1)
        gap = [0.0] + [math.nan] * 2 * len(FIELDS)
        items = [
            Point(
                time=datetime.fromtimestamp(index * step, UTC),
                zone=name,
                samples=int(row[0]),
                mean=_figures(row[1 : 1 + len(FIELDS)]),
                peak=_figures(row[1 + len(FIELDS) :]),
            )
            for index in range(first, last + 1)
            for name in ([zone] if zone else zones)
            # The step that has only just begun is not a gap.
            if (row := steps.get(name, {}).get(index, gap)) is not gap or (index + 1) * step < now_s
        ]
        return Series(camera=camera_id, step_s=step, items=items)

    def samples(
        self, camera_id: str, zone: str, since: datetime | None, until: datetime | None
    ) -> list[Sample]:
        """A zone's frames, to replay rules on. They reach back a day; by default, all of them."""
        self._cameras.get(camera_id)
        now_s = self._db.now_s()
        start_s, end_s = _span(since, until, now_s)
        chunks = self._read(camera_id, FRAMES, start_s if since else 0, end_s, zone)
        return [
            Sample(
                datetime.fromtimestamp(time_s, UTC),
                None if math.isnan(elapsed_s) else round(elapsed_s, 6),
                {
                    name: v
                    for name, v in zip(FIELDS.values(), row, strict=True)
                    if not math.isnan(v)
                },
            )
            for _, times_s, elapsed, rows in chunks
            # Rounding gives back the figures that float32 blurred, to meet a threshold exactly.
            for time_s, elapsed_s, row in zip(
                times_s.round(3).tolist(), elapsed.tolist(), rows.round(4).tolist(), strict=True
            )
        ]

    def _steps(
        self, camera_id: str, start_s: float, end_s: float, step_s: int, zone: str | None
    ) -> dict[str, dict[int, list[float]]]:
        """For each zone, the summary of each step that has figures."""
        parts: defaultdict[str, list[tuple[Floats, Floats]]] = defaultdict(list)
        if step_s % SUMMARY_S == 0:
            for name, times_s, _, rows in self._read(camera_id, SUMMARIES, start_s, end_s, zone):
                parts[name].append((times_s, rows))
            ends_s = [times_s.max() // 60 * 60 + 60 for p in parts.values() for times_s, _ in p]
            start_s = float(max(ends_s, default=start_s))
        for name, times_s, _, rows in self._read(camera_id, FRAMES, start_s, end_s, zone):
            parts[name].append(_by_step(times_s, summaries(rows), step_s))
        steps = {}
        for name, found in parts.items():
            times_s, rows = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
            times_s, rows = _by_step(times_s, rows, step_s)
            indices = (times_s // step_s).astype(int).tolist()
            steps[name] = dict(zip(indices, rows.tolist(), strict=True))
        return steps

    def _read(
        self, camera_id: str, tier: Tier, start_s: float, end_s: float, zone: str | None
    ) -> list[Rows]:
        chunks = self._db.redis.zrangebyscore(tier.key(camera_id), start_s - tier.span_s, end_s)
        return [
            inside
            for chunk in chunks
            for rows in unpack(chunk)
            if zone in (None, rows.zone) and len((inside := rows.between(start_s, end_s)).times_s)
        ]


def _span(since: datetime | None, until: datetime | None, now_s: float) -> tuple[float, float]:
    """Within what can be kept."""
    if since and until and since.timestamp() > until.timestamp():
        raise InputError("since must not be after until")
    oldest_s = now_s - SUMMARIES.keep_s
    end_s = max(oldest_s, min(until.timestamp(), now_s)) if until else now_s
    return min(end_s, max(oldest_s, since.timestamp() if since else end_s - 3600)), end_s


def _by_step(times_s: Floats, rows: Floats, step_s: int) -> tuple[Floats, Floats]:
    order = np.argsort(times_s, kind="stable")
    indices, starts = np.unique(times_s[order] // step_s, return_index=True)
    return indices * step_s, merge(rows[order], starts)
