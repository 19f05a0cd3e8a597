"""Decodes a live stream on demand: only as far as a sampled frame, and only from its keyframe."""

import threading
from datetime import UTC, datetime
from typing import Any, NamedTuple

import av

from crowdwatch.vision.source_stream import SourceError
from crowdwatch.vision.video_frames import MAX_PIXELS, Frame, FrameMaker

_MAX_QUEUED = 1500
_MOTION_LEAD_S = 0.25
_FRESH_S = 1.0


class Capture(NamedTuple):
    frame: Frame
    """Its `time_s` is its arrival on `time.monotonic`."""
    time: datetime


class _Arrival(NamedTuple):
    packet: "av.Packet[Any]"
    time_s: float
    time: datetime
    keyframes: int


class LazyDecoder:
    """One thread calls `push`, which costs next to nothing, so that the connection never lags.
    Another calls `take` when it has time for a frame."""

    def __init__(self, stream: av.VideoStream, *, motion: bool, keyframes: int = 0) -> None:
        self.keyframes = keyframes
        self._codec = stream.codec_context
        self._codec.thread_count = 1
        self._codec.options = {"max_pixels": str(MAX_PIXELS)}
        self._maker = FrameMaker(stream, motion=motion)
        self._motion = motion
        self._lock = threading.Lock()
        self._queue: list[_Arrival] = []
        self._wanted: _Arrival | None = None
        self._skipped = False
        self._awaits_keyframe = True
        self._replay: list[_Arrival] = []
        self._broken = False

    def accepts(self, packet: "av.Packet[Any]") -> bool:
        """False between joining a stream and its next keyframe, when pictures would be smeared."""
        return packet.is_keyframe or not self._awaits_keyframe

    def push(
        self, packet: "av.Packet[Any]", now_s: float, *, wanted: bool, late: bool = False
    ) -> None:
        """Queues a packet that it `accepts`. A `late` one is never taken for the newest frame."""
        self.keyframes += packet.is_keyframe
        arrival = _Arrival(packet, now_s, datetime.now(UTC), self.keyframes)
        with self._lock:
            self._queue.append(arrival)
            if late:
                self._wanted = None
            if wanted or packet.is_keyframe:
                self._skip_to_keyframe(now_s - _MOTION_LEAD_S * self._motion)
                if wanted or self._wanted:
                    self._wanted = arrival
            self._awaits_keyframe = len(self._queue) > _MAX_QUEUED
            if self._awaits_keyframe:
                self._queue, self._wanted, self._skipped = [], None, True

    def _skip_to_keyframe(self, by_s: float) -> None:
        for index in range(len(self._queue) - 1, 0, -1):
            if self._queue[index].packet.is_keyframe and self._queue[index].time_s <= by_s:
                self._queue, self._skipped = self._queue[index:], True
                return

    def take(self) -> Capture | None:
        """The last frame that was wanted, or the newest if that one has waited long."""
        with self._lock:
            if (wanted := self._wanted) is None:
                return None
            if self._queue[-1].time_s - wanted.time_s > _FRESH_S:
                wanted = self._queue[-1]
            end = next(i for i, each in enumerate(self._queue, 1) if each is wanted)
            arrivals, self._queue = self._queue[:end], self._queue[end:]
            skipped, self._wanted, self._skipped = self._skipped, None, False
        if skipped:
            self._codec.flush_buffers()
        else:
            arrivals = self._replay + arrivals
        self._replay = []
        if not self._decode(arrivals):
            if self._broken:
                raise SourceError("format", "the stream's pictures are damaged")
            # With B-frames a decoder holds pictures back. Draining it ends the stream for it, so
            # the next frame is decoded from the keyframe again.
            drained = self._follow(None, wanted.time_s)
            self._codec.flush_buffers()
            starts = [i for i, each in enumerate(arrivals) if each.packet.is_keyframe]
            self._replay, self._broken = arrivals[starts[-1] :] if starts else [], not starts
            if not drained:
                raise SourceError("format", "the stream's pictures cannot be decoded")
        return Capture(self._maker.latest(wanted.time_s, wanted.keyframes), wanted.time)

    def _decode(self, arrivals: list[_Arrival]) -> bool:
        decoded = False
        for left, arrival in zip(range(len(arrivals), 0, -1), arrivals, strict=True):
            self._broken &= not arrival.packet.is_keyframe
            if not self._broken:
                self._codec.skip_frame = "DEFAULT" if left == 1 or self._motion else "NONREF"
                decoded |= self._follow(arrival.packet, arrival.time_s)
        return decoded and not self._broken

    def _follow(self, packet: "av.Packet[Any] | None", arrived_s: float) -> bool:
        try:
            pictures = self._codec.decode(packet)
        except av.FFmpegError:
            pictures, self._broken = [], True
        self._broken |= any(picture.is_corrupt for picture in pictures)
        # Timestamps serve only to measure motion between neighbouring pictures.
        self._maker.follow(
            (picture, arrived_s if picture.time is None else picture.time) for picture in pictures
        )
        return bool(pictures) and not self._broken
