"""A drawn camera for the demo: a square in which a crowd builds up and disperses."""

import cv2
import numpy as np
from numpy.typing import NDArray

POSE = {"camera_height_m": 7.0, "tilt_deg": 38.0, "hfov_deg": 62.0}
CYCLE_S = 80.0

_WIDTH, _HEIGHT = 960, 540
_FOCAL_PX = _WIDTH / 2 / np.tan(np.radians(POSE["hfov_deg"]) / 2)
_MIDDLE_M = np.array([0.0, 7.9])
_CROWD, _STROLLERS = 85, 5
_WALK_S = 8.0
_SKIN = np.array([[238, 200, 172], [214, 165, 128], [166, 116, 84], [112, 76, 56]])
_HAIR = np.array([[22, 20, 20], [40, 30, 26], [74, 50, 34], [150, 116, 70], [140, 140, 140]])
_SUBPIXEL_BITS = 3

_Floats = NDArray[np.float64]


def _project(floor_xy_m: _Floats, height_m: _Floats | float) -> tuple[_Floats, _Floats]:
    """Pixels of points above the floor, and how many pixels a metre spans at each."""
    tilt = np.radians(POSE["tilt_deg"])
    below = POSE["camera_height_m"] - height_m
    across, ahead = floor_xy_m.T
    px_per_m = _FOCAL_PX / (ahead * np.cos(tilt) + below * np.sin(tilt))
    down = below * np.cos(tilt) - ahead * np.sin(tilt)
    return np.stack([_WIDTH / 2 + across * px_per_m, _HEIGHT / 2 + down * px_per_m], 1), px_per_m


def _fixed(xy: _Floats) -> list[int]:
    return [round(value * 2**_SUBPIXEL_BITS) for value in xy.tolist()]


class SimulatedCamera:
    """Draws the scene at any moment. Each `seed` gives other people."""

    def __init__(self, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._seed = seed
        order = np.arange(_CROWD)
        # A sunflower spiral packs people evenly: about 6/m² in the middle, and looser outside.
        radius = np.sqrt((order + 0.5) / (np.pi * (6.3 - 0.02 * order)))
        angle = order * 2.39996 + rng.uniform(0, 7)
        spiral = radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1)
        self._spots_m = _MIDDLE_M + spiral + rng.normal(0, 0.03, (_CROWD, 2))
        sides = np.where(spiral[:, 0] > 0, 10.0, -10.0)
        self._doors_m = np.stack([sides, rng.uniform(4, 12, _CROWD)], axis=1)
        self._arrive_s = -4 + 20 * order / _CROWD
        self._leave_s = 48 - 10 * order / _CROWD
        people = _CROWD + _STROLLERS
        self._heights_m = rng.normal(1.66, 0.05, people)
        self._phases = rng.uniform(0, 2 * np.pi, people)
        tops = rng.uniform(30, 200, (people, 1)) + rng.normal(0, 38, (people, 3))
        trousers = rng.uniform(20, 75, (people, 1)) + np.array([0, 4, 18])
        colours = [tops, trousers, rng.choice(_SKIN, people), rng.choice(_HAIR, people)]
        self._colours = np.stack(colours, axis=1).clip(0, 255).tolist()
        self._floor = self._draw_floor(rng)

    def frame(self, time_s: float) -> NDArray[np.uint8]:
        """The RGB picture at `time_s`."""
        picture = self._floor.copy()
        places_m = self._places_m(time_s)
        moved_m = np.linalg.norm(places_m - self._places_m(time_s - 0.1), axis=1)
        strides = np.sin(7 * time_s + self._phases) * np.minimum(moved_m * 1.5, 0.13)
        feet, _ = _project(places_m, 0.0)
        heads, px_per_m = _project(places_m, self._heights_m)
        for i in np.argsort(-places_m[:, 1]):
            if -100 < feet[i, 0] < _WIDTH + 100:
                _draw_person(picture, feet[i], heads[i], px_per_m[i], strides[i], self._colours[i])
        # A real sensor never gives the same picture twice.
        rng = np.random.default_rng([self._seed, abs(round(time_s * 1000))])
        grain = np.frombuffer(rng.bytes(picture.size), np.uint8).reshape(picture.shape) & 3
        cv2.add(picture, grain, picture)
        cv2.rectangle(picture, (0, _HEIGHT - 32), (230, _HEIGHT), (20, 20, 20), -1)
        font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
        cv2.putText(
            picture, "SIMULATED CAMERA", (10, _HEIGHT - 10), font, 0.65, white, 1, cv2.LINE_AA
        )
        return picture

    def labels_px(self, time_s: float) -> NDArray[np.float32]:
        """Where the heads in view were drawn. For training and tests, never for monitoring."""
        heads, _ = _project(self._places_m(time_s), self._heights_m)
        return heads[((heads >= 0) & (heads < (_WIDTH, _HEIGHT))).all(axis=1)].astype(np.float32)

    def _places_m(self, time_s: float) -> _Floats:
        now = time_s % CYCLE_S
        arrived = np.minimum(now - self._arrive_s, self._leave_s + _WALK_S - now) / _WALK_S
        crowd = self._doors_m + arrived.clip(0, 1)[:, None] * (self._spots_m - self._doors_m)
        turn = 2 * np.pi * (2 * now / CYCLE_S + np.arange(_STROLLERS) / _STROLLERS)
        strollers = _MIDDLE_M + np.stack([4.2 * np.cos(turn), 1 + 3.9 * np.sin(turn)], axis=1)
        sway = 0.025 * np.sin(self._phases[:, None] * (1, 3) + time_s * np.array([1.3, 0.9]))
        places_m: _Floats = np.concatenate([crowd, strollers]) + sway
        return places_m

    @staticmethod
    def _draw_floor(rng: np.random.Generator) -> NDArray[np.uint8]:
        picture = np.zeros((_HEIGHT, _WIDTH, 3), np.uint8)
        square = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
        for across in range(-15, 15):
            for ahead in range(3, 26):
                stone = (120, 124, 130) if across % 5 == 0 or ahead % 5 == 0 else (168, 163, 152)
                corners, _ = _project(square + np.array([across, ahead]), 0.0)
                outline = np.array([_fixed(corner) for corner in corners], np.int32)
                shade = (np.array(stone) + rng.normal(0, 7)).tolist()
                cv2.fillConvexPoly(picture, outline, shade, cv2.LINE_8, _SUBPIXEL_BITS)
                cv2.polylines(
                    picture, [outline], True, (96, 94, 90), 1, cv2.LINE_AA, _SUBPIXEL_BITS
                )
        return picture


def _draw_person(
    picture: NDArray[np.uint8],
    feet: _Floats,
    head: _Floats,
    px_per_m: float,
    stride_m: float,
    colours: list[list[float]],
) -> None:
    top, trousers, skin, hair = colours

    def at(height: float, aside_m: float = 0) -> list[int]:
        return _fixed(feet + height * (head - feet) + (aside_m * px_per_m, 0))

    def limb(start: list[int], end: list[int], width_m: float, colour: list[float]) -> None:
        width = max(round(width_m * px_per_m), 1)
        cv2.line(picture, start, end, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)

    def oval(centre: list[int], radii_m: tuple[float, float], colour: list[float]) -> None:
        radii = _fixed(np.array(radii_m) * px_per_m)
        cv2.ellipse(picture, centre, radii, 0, 0, 360, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    sleeve = [0.8 * value for value in top]
    oval(at(0), (0.24, 0.1), [92, 90, 88])
    for side in (-1, 1):
        limb(at(0.45, 0.07 * side), at(0.02, (0.07 + stride_m) * side), 0.12, trousers)
        limb(at(0.8, 0.16 * side), at(0.5, 0.2 * side), 0.08, sleeve)
    limb(at(0.76), at(0.52), 0.29, top)
    oval(at(0.81), (0.19, 0.08), top)
    oval(at(1.02), (0.092, 0.1), hair)
    oval(at(0.965), (0.068, 0.072), skin)
