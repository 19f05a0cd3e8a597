"""Chooses which of a live stream's frames to analyse, before any is decoded."""

import math

_MAX_LAG_S = 1.5
_CATCH_UP_S = 1.0
_CLOCK_DRIFT = 0.002


class Sampler:
    """Picks `fps` frames a second. It prefers keyframes, which cost one frame's decoding."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._due_s = self._keyframe_s = -math.inf
        self._gop_s = math.inf

    def picks(self, now_s: float, keyframe: bool) -> bool:
        """Call it for every frame, with the time of its arrival."""
        slack_s = self._period_s / 4
        if keyframe:
            self._gop_s, self._keyframe_s = now_s - self._keyframe_s, now_s
            if now_s < self._due_s - slack_s:
                return False
        elif now_s < self._due_s or self._keyframe_is_near(now_s, slack_s):
            return False
        late_s = now_s - self._due_s
        # Falling in step with the keyframes saves decoding the end of each group of pictures.
        in_step = keyframe and self._gop_s > 0.9 * self._period_s and abs(late_s) < slack_s / 2
        restart = in_step or late_s > self._period_s
        self._due_s = (now_s if restart else self._due_s) + self._period_s
        return True

    def _keyframe_is_near(self, now_s: float, slack_s: float) -> bool:
        wait_s = self._keyframe_s + self._gop_s - now_s
        often_enough = self._gop_s < 1.1 * self._period_s
        return -slack_s <= wait_s <= (self._gop_s if often_enough else slack_s)


class Lag:
    """How much later than its promptest frame a connection's frames arrive, by the camera's own
    timestamps. Frames that waited in the network would otherwise pass for new."""

    def __init__(self) -> None:
        self._lag_s = 0.0
        self._last: tuple[float, float] | None = None
        self._late_since_s = math.inf

    def follow(self, now_s: float, stamp_s: float) -> None:
        """Call it for every frame, with the time of its arrival."""
        if self._last:
            gap_s, stated_gap_s = now_s - self._last[0], stamp_s - self._last[1]
            # Timestamps that restart or stand still say nothing. B-frames step back only a little.
            if stated_gap_s and stated_gap_s > -1:
                self._lag_s = max(0, self._lag_s + gap_s * (1 - _CLOCK_DRIFT) - stated_gap_s)
        self._last = now_s, stamp_s
        self._late_since_s = min(self._late_since_s, now_s) if self.late else math.inf

    @property
    def late(self) -> bool:
        return self._lag_s > _MAX_LAG_S

    def lasts(self, now_s: float) -> bool:
        """Whether it is more than the rush of old frames after a hold-up, which soon ends."""
        return now_s - self._late_since_s > _CATCH_UP_S
