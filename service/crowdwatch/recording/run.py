"""Runs the analysis step over a recording, and hands each result to the outputs."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo
from typing import NamedTuple, Protocol

from pydantic import Field

from crowdwatch.analysis.alert import Alert, Event
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.definition import Id
from crowdwatch.analysis.reading import Reading
from crowdwatch.analysis.step import State, step
from crowdwatch.recording.inputs import Seen


class RecordedCamera(Camera):
    """A camera file for `analyze`, which connects to nothing."""

    id: Id = "recording"
    url: str = Field("recording")


class Analysed(NamedTuple):
    seen: Seen
    reading: Reading
    events: tuple[Event, ...]
    open_alerts: tuple[Alert, ...]

    @property
    def time_s(self) -> float:
        return self.seen.observation.time_s


class Output(Protocol):
    def write(self, result: Analysed) -> None: ...

    def close(self, problem: str | None) -> None:
        """`problem` says why the input ended early."""


def analyse(inputs: Iterable[Seen], camera: Camera, timezone: tzinfo) -> Iterator[Analysed]:
    state = State()
    for seen in inputs:
        state, reading, events = step(state, seen.observation, camera, timezone)
        yield Analysed(seen, reading, events, state.open_alerts)


def clock_text(time_s: float) -> str:
    """As a video player shows it."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{f'{hours}:' if hours else ''}{minutes:02}:{tenths / 10:04.1f}"
