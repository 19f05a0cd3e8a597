"""Each camera's analysis: steps are worked out in memory, then written in one transaction."""

import logging
import secrets
import time
from collections import deque
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

from pydantic import ValidationError

from crowdwatch.analysis.alert import Event
from crowdwatch.analysis.camera import Camera
from crowdwatch.analysis.observation import Observation
from crowdwatch.analysis.reading import Reading
from crowdwatch.analysis.step import State, step
from crowdwatch.store import Store
from crowdwatch.store.alerts import AlertChanges
from crowdwatch.store.chunks import Chunk, Recorder
from crowdwatch.store.database import Batch
from crowdwatch.store.observations import Arrival
from crowdwatch.store.registry import Entry
from crowdwatch.store.roles import Lease

log = logging.getLogger(__name__)

FIRST_WORD_S = 20.0
"""How long workers have to start, or to recover from the outage that we too just came out of."""

_SLICE_CPU_S, _SLICE_S = 0.05, 1.0
"""The analysis in one transaction. More would keep an alert waiting, or put the lease at risk.
It is in CPU time, so that a busy machine does not also pay for a transaction at every step."""
_SAVE_STATE_S = 5
_CHUNKS_AT_ONCE = 50


@dataclass
class _Track:
    camera: Camera
    life: str
    state: State
    silent_at_s: float
    """When, by the steady clock, to tell the analysis that nothing is coming."""
    saved_s: float = 0
    error: str | None = None


class _Outcome(NamedTuple):
    track: _Track
    reading: Reading
    events: tuple[Event, ...]
    seen_s: float
    elapsed_s: float | None
    current: bool


class Watch:
    """The cameras that a lease covers. If a write fails, all is void until `resume` is called."""

    def __init__(self, store: Store, lease: Lease, timezone: tzinfo) -> None:
        self._store = store
        self._lease = lease
        self._timezone = timezone
        self._clock = f"monitor-{secrets.token_hex(4)}"
        self._entries: dict[str, Entry[Camera]] | None = None
        self._tracks: dict[str, _Track] = {}
        self._recorder = Recorder()

    def resume(self, *, unbroken: bool = False) -> None:
        """Go on from what Redis holds. `unbroken` says that `finish` has only just succeeded."""
        self._store.observations.drop_consumed(self._lease.parts)
        self._entries = None
        self._follow_cameras()
        states = self._store.readings.states()
        for id, track in self._tracks.items():
            if not unbroken:
                track.silent_at_s = _first_deadline_s(track.camera)
            try:
                track.state = State.model_validate_json(states.get(id, "{}"))
            except ValidationError:
                log.error("The analysis of camera %s starts anew: its state is damaged", id)
                track.state = State()
        self._store.alerts.change(self._match_alerts)

    def take(self, waiting: deque[Arrival], skipped: int) -> bool:
        """Analyse and consume the first few observations, and say whether an alert changed."""
        self._follow_cameras()
        now_s, steady_s = self._store.db.now_s(), time.monotonic()
        arrivals: list[Arrival] = []
        outcomes = []
        cpu_until_s = time.thread_time() + _SLICE_CPU_S
        while waiting:
            arrivals.append(arrival := waiting.popleft())
            if track := self._tracks.get(arrival.camera):
                left_s = track.camera.stale_after_s - max(0, now_s - arrival.seen_s)
                if outcome := self._step(track, arrival, arrival.seen_s, current=left_s > 0):
                    if left_s > 0:
                        track.silent_at_s = steady_s + left_s
                    outcomes.append(outcome)
            if time.thread_time() > cpu_until_s or time.monotonic() > steady_s + _SLICE_S:
                break
        eventful = any(outcome.events for outcome in outcomes)

        def prepare(changes: AlertChanges) -> None:
            batch, counters = changes.batch, self._store.counters
            self._write(changes, outcomes)
            self._store.observations.consume(batch, arrivals, durably=eventful)
            counters.add(batch, "observations", len(arrivals))
            counters.add(batch, "observations_skipped", skipped)
            lag_s = now_s - arrivals[0].stored_s + time.monotonic() - steady_s
            counters.set_lag(batch, lag_s, self._lease.seat)

        self._store.alerts.change(prepare)
        self._record(outcomes)
        return eventful

    def tidy(self, idle: bool) -> None:
        """Report the cameras that have fallen silent, and save some history."""
        self._follow_cameras()
        now_s, steady_s = self._store.db.now_s(), time.monotonic()
        silence = Observation(
            time=datetime.now(UTC),
            time_s=steady_s,
            clock=self._clock,
            status="stale",
            detail="No worker is reporting on it",
        )
        outcomes = []
        for track in self._tracks.values():
            if track.silent_at_s <= steady_s:
                track.silent_at_s = steady_s + 2
                if outcome := self._step(track, silence, now_s, current=True):
                    outcomes.append(outcome)

        def prepare(changes: AlertChanges) -> list[Chunk]:
            self._write(changes, outcomes)
            if idle:
                self._store.counters.set_lag(changes.batch, 0, self._lease.seat)
            return self._recorder.save(changes.batch, _CHUNKS_AT_ONCE)

        self._recorder.saved(self._store.alerts.change(prepare))
        self._record(outcomes)

    def finish(self) -> None:
        """Save what is otherwise saved only now and then."""
        self._recorder.close()

        def prepare(changes: AlertChanges) -> list[Chunk]:
            self._write(changes, [])
            for id, track in self._tracks.items():
                self._save_state(changes.batch, id, track, durably=True)
            return self._recorder.save(changes.batch, None)

        self._recorder.saved(self._store.alerts.change(prepare))

    def _step(
        self, track: _Track, source: Arrival | Observation, seen_s: float, *, current: bool
    ) -> _Outcome | None:
        try:
            observation = source.observation() if isinstance(source, Arrival) else source
            track.state, reading, events = step(
                track.state, observation, track.camera, self._timezone
            )
        except Exception as error:
            # The other cameras go on. This one falls silent, which raises its health alert.
            if track.error != (name := type(error).__name__):
                log.exception("An observation of camera %s cannot be analysed", track.camera.id)
            track.error = name
            return None
        return _Outcome(track, reading, events, seen_s, track.state.clock.elapsed_s, current)

    def _write(self, changes: AlertChanges, outcomes: list[_Outcome]) -> None:
        batch = changes.batch
        self._lease.hold(batch)
        # A camera deleted from here on changes the alerts' revision, so the batch starts again.
        self._follow_cameras()
        stepped: dict[str, bool] = {}
        for track, reading, events, seen_s, _, current in outcomes:
            if self._tracks.get(reading.camera) is track:
                if current:
                    self._store.readings.put(batch, reading, seen_s)
                for event in events:
                    changes.apply(event)
                stepped[reading.camera] = bool(events) or stepped.get(reading.camera, False)
        for id, eventful in stepped.items():
            track = self._tracks[id]
            for alert in track.state.open_alerts:
                changes.refresh(alert)
            if eventful or time.monotonic() - track.saved_s > _SAVE_STATE_S:
                self._save_state(batch, id, track, durably=eventful)

    def _save_state(self, batch: Batch, camera_id: str, track: _Track, *, durably: bool) -> None:
        state = track.state.model_dump_json()
        self._store.readings.put_state(batch, camera_id, state, durably=durably)
        track.saved_s = time.monotonic()

    def _record(self, outcomes: list[_Outcome]) -> None:
        for outcome in outcomes:
            if self._tracks.get(outcome.reading.camera) is outcome.track:
                self._recorder.add(outcome.reading, outcome.seen_s, outcome.elapsed_s)

    def _follow_cameras(self) -> None:
        entries = self._store.cameras.entries()
        if entries is self._entries:
            return
        ours = {id: entry for id, entry in entries.items() if self._lease.covers(id)}
        for id, track in list(self._tracks.items()):
            if id not in ours or ours[id].life != track.life:
                del self._tracks[id]
                self._recorder.forget(id)
        for id, entry in ours.items():
            if id not in self._tracks:
                deadline_s = _first_deadline_s(entry.item)
                self._tracks[id] = _Track(entry.item, entry.life, State(), deadline_s)
            elif (track := self._tracks[id]).camera is not entry.item:
                # Its frames may now be further apart.
                track.silent_at_s += max(0, entry.item.stale_after_s - track.camera.stale_after_s)
                track.camera = entry.item
        self._entries = entries

    def _match_alerts(self, changes: AlertChanges) -> None:
        """After a restore or a damaged state, no alert may be left that nothing will resolve."""
        self._write(changes, [])
        held = {alert.id: alert for t in self._tracks.values() for alert in t.state.open_alerts}
        covers = self._lease.covers
        stored = {a.id for a in self._store.alerts.open() if a.camera and covers(a.camera)}
        for id in stored - held.keys():
            changes.resolve(id, note="The analysis started anew")
        for id in held.keys() - stored:
            changes.apply(Event(type="alert.opened", timestamp=held[id].opened_at, data=held[id]))


def _first_deadline_s(camera: Camera) -> float:
    return time.monotonic() + max(FIRST_WORD_S, camera.stale_after_s)
