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
