"""Chooses which of a live stream's frames to analyse, before any is decoded."""

import math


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


class Backlog:
    """Spots the rush of old frames that follows a hold-up, since they arrive as if new."""

    def __init__(self) -> None:
        self._last: tuple[float, float] | None = None
        self._until_s = -math.inf

    def holds(self, now_s: float, stamp_s: float | None) -> bool:
        """Whether the frame that arrives now, with the camera's timestamp, is part of it."""
        if stamp_s is None:
            return False
        if self._last:
            gap_s, stated_gap_s = now_s - self._last[0], stamp_s - self._last[1]
            # Once in a while at most, or a camera with false timestamps would never be read.
            if gap_s - max(stated_gap_s, 0) > 1 and now_s > self._until_s + 5:
                self._until_s = now_s + 0.25
        self._last = now_s, stamp_s
        return now_s < self._until_s
