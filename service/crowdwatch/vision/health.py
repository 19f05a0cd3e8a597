"""Whether a camera's picture can be trusted: not frozen, obscured or moved."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from crowdwatch.analysis.observation import Status
from crowdwatch.vision.health_frozen import Stillness
from crowdwatch.vision.health_reference import Reference
from crowdwatch.vision.health_view import View
from crowdwatch.vision.video_frames import Frame

_Place = Literal["same", "similar", "hidden", "shifted", "crept", "other"]

_DARK = 20
"""The grey level under which nine tenths of the picture must lie for it to be too dark."""
_MAX_SHIFT = 0.025
_LOOK_EVERY_S = 1.0
_MOVED_AFTER_S: dict[_Place, float] = {"shifted": 0.9, "crept": 0.9, "other": 2.9}
_FOLLOW_EVERY_S = 10


class Health:
    """Follows one camera's frames. With no `reference`, the next clear view becomes it."""

    def __init__(
        self, reference: Reference | None = None, *, frozen: bool = False, live: bool = False
    ) -> None:
        self.reference = reference
        self._stillness = Stillness(frozen, live=live)
        self._next_look_s = self._next_follow_s = -math.inf
        self._astray_since_s: float | None = None
        self._agreement = 0.0

    def check(
        self, frame: Frame, heads: NDArray[np.float32], *, calibrated: bool
    ) -> tuple[Status, str | None]:
        """The status, and its reason. `heads` is (n, 2), from 0 to 1."""
        view = View.of(frame.rgb, heads)
        frozen = self._stillness.frozen(frame, view)
        if reason := _obscured(view, self.reference):
            return "obscured", reason
        if frozen:
            return "frozen", "the picture has stopped changing"
        reference = self.reference or Reference(view, view)
        if calibrated and abs(view.aspect / reference.anchor.aspect - 1) > 0.02:
            return "moved", "the picture has a new aspect ratio, which voids the calibration"
        agreement, before = view.agreement(reference.recent), self._agreement
        self._agreement = agreement
        if frame.time_s >= self._next_look_s or agreement < before - 0.3:
            reference = self._look(view, reference, frame.time_s)
        self.reference = reference
        if reference.moved:
            return "moved", "the view has changed: turn the camera back, or confirm the new view"
        return "ok", None

    def _look(self, view: View, reference: Reference, now_s: float) -> Reference:
        place = _place(view, reference)
        settled = place not in _MOVED_AFTER_S or reference.moved
        self._next_look_s = now_s + _LOOK_EVERY_S * (2.9 if settled else 0.9)
        if place in _MOVED_AFTER_S:
            if self._astray_since_s is None:
                self._astray_since_s = now_s
            if reference.moved or now_s - self._astray_since_s < _MOVED_AFTER_S[place]:
                return reference
            recent = reference.anchor if place == "crept" else reference.recent
            return replace(reference, recent=recent, moved=True)
        self._astray_since_s = None
        if reference.moved:
            return replace(reference, moved=False) if place == "same" else reference
        if now_s < self._next_follow_s:
            return reference
        self._next_follow_s = now_s + _FOLLOW_EVERY_S
        cleared = reference.anchor.crowded and view.people.mean() < 0.25
        reshaped = view.aspect != reference.anchor.aspect
        return Reference(view if cleared or reshaped else reference.anchor, view)


def _obscured(view: View, reference: Reference | None) -> str | None:
    if view.light < _DARK:
        return "the picture is too dark to count"
    blank = view.shapes < 0.5 + 0.008 * view.light
    if blank.mean() > 0.85:
        return "the picture shows nothing: the lens is covered or dazzled"
    sharpness = view.detail.sum() / view.shapes.sum()
    if sharpness < 0.42:
        return "the picture is out of focus"
    if reference is None:
        return None
    anchor, recent = reference.anchor, reference.recent
    free = ~view.people & ~anchor.people
    if sharpness < 0.9 and free.mean() > 0.25:
        now = view.detail[free].sum() * anchor.shapes[free].sum()
        if now < 0.6 * anchor.detail[free].sum() * view.shapes[free].sum():
            return "the picture is out of focus"
    # `recent` follows a slow fade, in which a lit window can keep the picture as a whole bright.
    if _lost(view, recent, blank, 0.35) or _lost(view, anchor, blank & (view.levels < _DARK), 0.6):
        return "much of the picture is covered or dark"
    return None


def _lost(view: View, earlier: View, cells: NDArray[np.bool_], share: float) -> bool:
    """Whether over `share` of what `earlier` showed has vanished, within `cells`."""
    had_shapes = (earlier.shapes > 1 + 0.016 * earlier.light) & ~earlier.people
    lost = cells & had_shapes & (view.shapes * earlier.light < 0.25 * earlier.shapes * view.light)
    return bool(lost.sum() > max(share * had_shapes.sum(), 0.15 * lost.size))


def _place(view: View, reference: Reference) -> _Place:
    """Where the camera points. It takes evidence to say moved: a crowd only hides the scene."""
    anchor, recent = reference.anchor, reference.recent
    if (from_anchor := _shifted(view, anchor)) is not None:
        if not from_anchor:
            return "same"
        return "crept" if _shifted(view, recent) is False else "shifted"
    if (from_recent := _shifted(view, recent)) is not None:
        return "shifted" if from_recent else "same"
    free = ~view.people & ~recent.people
    if view.crowded or recent.crowded or (free & view.textured & recent.textured).mean() < 0.15:
        return "hidden"
    similar = view.agreement(recent, free) > 0.15 or view.likeness(recent) > 0.15
    return "similar" if similar else "other"


def _shifted(view: View, earlier: View) -> bool | None:
    agreement = view.agreement(earlier)
    if agreement > 0.6:
        return False
    slide, aligned = view.slide(earlier)
    if aligned > 0.3 and slide <= _MAX_SHIFT:
        return False
    if aligned > agreement + 0.3:
        return True
    displacement = view.displacement(earlier)
    if displacement is None or (displacement > _MAX_SHIFT and agreement > 0.45):
        return None
    return displacement > _MAX_SHIFT
