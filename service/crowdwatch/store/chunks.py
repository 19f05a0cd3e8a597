"""How history is packed: compressed tables, of frames or of five-minute summaries."""

import json
import math
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.camera import Metric
from crowdwatch.analysis.reading import Reading
from crowdwatch.store.database import Batch, key

Floats = NDArray[np.float64]
Figure = Metric | Literal["trend_per_min"]

FIELDS: dict[Figure, str] = {
    "count": "count",
    "density": "density",
    "peak_density": "peak_density",
    "group_size": "group_size",
    "time_to_threshold": "time_to_threshold_s",
    "speed": "speed",
    "pressure": "pressure",
    "dispersal": "dispersal",
    "trend_per_min": "trend_per_min",
}
"""The columns of a zone, in their stored order, and where a zone's reading has them."""

_WORSE = np.array([-1 if metric == "time_to_threshold" else 1 for metric in FIELDS])


class Tier(NamedTuple):
    name: str
    span_s: int
    keep_s: int

    def key(self, camera_id: str) -> str:
        return key("history", camera_id, self.name)


FRAMES = Tier("frames", 60, 86_400)
SUMMARIES = Tier("summaries", 6 * 3600, 90 * 86_400)
SUMMARY_S = 300


def summaries(frames: Floats) -> Floats:
    """(..., metrics) as summaries of one frame each: (..., [samples, means, peaks])."""
    return np.concatenate([np.isfinite(frames[..., :1]), frames, frames], axis=-1)


def merge(rows: Floats, starts: NDArray[np.intp]) -> Floats:
    """One summary for each run of `rows` that begins at one of `starts`."""
    samples, means, peaks = np.split(rows, [1, 1 + len(FIELDS)], axis=-1)
    weights = np.isfinite(means) * samples
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.nan_to_num(means) * weights, starts) / np.add.reduceat(
            weights, starts
        )
    peak = np.fmax.reduceat(peaks * _WORSE, starts) * _WORSE
    return np.concatenate([np.add.reduceat(samples, starts), mean, peak], axis=-1)


@dataclass(eq=False)
class Chunk:
    camera: str
    tier: Tier
    start_s: float
    zones: tuple[str, ...]
    rows: int = 0
    cells: "array[float]" = field(default_factory=lambda: array("f"))
    """Row after row: seconds since `start_s`, steady seconds since the frame before, then the
    columns of each zone. NaN is unknown."""
    last_s: float = 0
    closed: bool = False

    def fits(self, time_s: float, zones: tuple[str, ...]) -> bool:
        span_s = self.tier.span_s
        return zones == self.zones and time_s // span_s == self.start_s // span_s

    def append(self, time_s: float, columns: list[float], elapsed_s: float | None = None) -> None:
        steady_s = math.nan if elapsed_s is None else elapsed_s
        self.cells.fromlist([time_s - self.start_s, steady_s, *columns])
        self.rows += 1
        self.last_s = time_s

    def pop(self) -> list[float]:
        """Remove the last row, and give its columns."""
        width = len(self.cells) // self.rows
        row, self.cells, self.rows = self.cells[-width:], self.cells[:-width], self.rows - 1
        return row.tolist()[2:]

    def table(self) -> NDArray[np.float32]:
        return np.array(self.cells, "<f4").reshape(self.rows, -1)

    def pack(self) -> bytes:
        header = json.dumps([self.start_s, self.rows, self.zones]).encode()
        return zlib.compress(header + b"\n" + self.table().T.tobytes(), 6 if self.closed else 1)


class Rows(NamedTuple):
    """One zone's part of a chunk."""

    zone: str
    times_s: Floats
    elapsed_s: Floats
    figures: Floats
    """(rows, columns)."""

    def between(self, start_s: float, end_s: float) -> "Rows":
        inside = (self.times_s >= start_s) & (self.times_s < end_s)
        return Rows(self.zone, self.times_s[inside], self.elapsed_s[inside], self.figures[inside])


def unpack(packed: bytes) -> Iterator[Rows]:
    header, _, cells = zlib.decompress(packed).partition(b"\n")
    start_s, rows, zones = json.loads(header)
    table = np.frombuffer(cells, "<f4").reshape(-1, rows).astype(np.float64)
    for zone, columns in zip(zones, table[2:].reshape(len(zones), -1, rows), strict=True):
        yield Rows(zone, start_s + table[0], table[1], columns.T)


class Recorder:
    """Gathers readings into chunks, and writes a few of the changed ones at a time."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, Tier], Chunk] = {}
        self._unsaved: dict[Chunk, None] = {}
        self._seeing: set[str] = set()

    def add(self, reading: Reading, time_s: float, elapsed_s: float | None) -> None:
        """Of the readings with no figures, only the one that begins a gap adds a row."""
        frames = self._open.get((reading.camera, FRAMES))
        zones = tuple(reading.zones)
        if frames and not frames.fits(time_s, zones):
            self._close_minute(frames)
        was_seeing = reading.camera in self._seeing
        (self._seeing.add if reading.status == "ok" else self._seeing.discard)(reading.camera)
        if reading.status == "ok" or was_seeing:
            values = [getattr(z, name) for z in reading.zones.values() for name in FIELDS.values()]
            columns = [math.nan if value is None else value for value in values]
            self._chunk(reading.camera, FRAMES, time_s, zones).append(time_s, columns, elapsed_s)

    def close(self) -> None:
        """End the minutes that are under way."""
        for chunk in [chunk for chunk in self._open.values() if chunk.tier is FRAMES]:
            self._close_minute(chunk)

    def forget(self, camera_id: str) -> None:
        self._seeing.discard(camera_id)
        self._open.pop((camera_id, FRAMES), None)
        self._open.pop((camera_id, SUMMARIES), None)
        self._unsaved = {chunk: None for chunk in self._unsaved if chunk.camera != camera_id}

    def save(self, batch: Batch, at_most: int | None) -> list[Chunk]:
        """Give the result to `saved` once the batch is committed."""
        chunks = list(islice(self._unsaved, at_most))
        for chunk in chunks:
            tier, name = chunk.tier, chunk.tier.key(chunk.camera)
            write = batch.live if tier is FRAMES and not chunk.closed else batch.keep
            write("ZREMRANGEBYSCORE", name, chunk.start_s, chunk.start_s)
            write("ZADD", name, chunk.start_s, chunk.pack())
            if write == batch.keep:
                # By number and not by age, so that a jump of the clock erases nothing.
                write("ZREMRANGEBYRANK", name, 0, -int(1.1 * tier.keep_s / tier.span_s))
        return chunks

    def saved(self, chunks: list[Chunk]) -> None:
        for chunk in chunks:
            del self._unsaved[chunk]

    def _chunk(self, camera_id: str, tier: Tier, time_s: float, zones: tuple[str, ...]) -> Chunk:
        chunk = self._open.get((camera_id, tier))
        if not chunk or not chunk.fits(time_s, zones):
            chunk = self._open[camera_id, tier] = Chunk(camera_id, tier, time_s, zones)
        self._unsaved[chunk] = None
        return chunk

    def _close_minute(self, frames: Chunk) -> None:
        del self._open[frames.camera, FRAMES]
        frames.closed = True
        self._unsaved[frames] = None
        table = frames.table()[:, 2:].reshape(frames.rows, len(frames.zones), -1)
        rows = summaries(table.astype(np.float64))
        chunk = self._chunk(frames.camera, SUMMARIES, frames.start_s, frames.zones)
        if chunk.rows and chunk.last_s // SUMMARY_S == frames.start_s // SUMMARY_S:
            rows = np.concatenate([np.reshape(chunk.pop(), (1, *rows.shape[1:])), rows])
        # A summary bears the time of its latest minute, which tells readers how far it reaches.
        chunk.append(frames.start_s, merge(rows, np.zeros(1, np.intp)).round(4).ravel().tolist())
