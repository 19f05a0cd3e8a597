from itertools import chain, islice

import cv2
import numpy as np
import pytest

from crowdwatch.vision.health import Health
from crowdwatch.vision.health_reference import Reference
from crowdwatch.vision.video import read_recording
from crowdwatch.vision.video_frames import Frame
from tests.support.rtsp import lively, scene, write_clip

NOBODY = np.zeros((0, 2), np.float32)
NOISE = np.random.default_rng(0).normal(0, 1, (640, 840, 1)).astype(np.float32)
HALL = scene()


def noisy(pictures, sigma=2):
    rng = np.random.default_rng(0)
    for rgb in pictures:
        y, x = rng.integers(0, 60, 2)
        noise = NOISE[y : y + rgb.shape[0], x : x + rgb.shape[1]]
        yield (rgb + sigma * noise + 0.5).clip(0, 255).astype(np.uint8)


def watch(frames, heads=lambda index: NOBODY, health=None, calibrated=False):
    health = health or Health()
    return [health.check(f, heads(i), calibrated=calibrated)[0] for i, f in enumerate(frames)]


def statuses(pictures, **options):
    """Of pictures from a noisy sensor, two a second."""
    return watch((Frame(rgb, i / 2) for i, rgb in enumerate(noisy(pictures))), **options)


def turned(rgb, right=0.0, down=0.0, degrees=0, zoom=1.0):
    height, width = rgb.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    matrix[:, 2] += right * width, down * height
    return cv2.warpAffine(rgb, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def captioned(rgb, text="2027-01-04 10:00:00"):
    return cv2.putText(rgb.copy(), text, (8, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1)


def half_covered(rgb):
    return np.where(np.arange(rgb.shape[1])[:, None] < rgb.shape[1] * 0.6, 50, rgb).astype(np.uint8)


COVERS = {
    "black": lambda rgb: rgb * 0,
    "black but for a caption": lambda rgb: captioned(rgb * 0),
    "nearly black": lambda rgb: rgb // 20,
    "grey": lambda rgb: rgb * 0 + 110,
    "dazzled": lambda rgb: rgb * 0 + 255,
    "a hand": lambda rgb: cv2.blur(cv2.blur(rgb, (121, 121)), (61, 61)),
    "defocused": lambda rgb: cv2.GaussianBlur(rgb, (0, 0), rgb.shape[1] / 80),
    "half covered": half_covered,
}
TURNS = {
    "panned": lambda rgb: turned(rgb, right=0.05),
    "tilted": lambda rgb: turned(rgb, down=0.3),
    "rolled": lambda rgb: turned(rgb, degrees=8),
    "zoomed": lambda rgb: turned(rgb, zoom=1.15),
    "turned away": lambda rgb: scene(9, rgb.shape[1::-1]),
}


@pytest.mark.parametrize("cover", COVERS)
def test_a_covered_lens_is_obscured_from_its_first_frame(cover):
    seen = statuses([HALL] * 4 + [COVERS[cover](HALL)] * 30 + [HALL] * 2)
    assert seen == ["ok"] * 4 + ["obscured"] * 30 + ["ok"] * 2


def test_darkness_is_obscured_however_slowly_it_comes():
    light = np.linspace(1, 0, 200)
    seen = np.array(statuses(HALL * share for share in light))
    assert set(seen[light >= 0.2]) == {"ok"}
    assert set(seen[light <= 0.07]) == {"obscured"}


def test_a_slow_fade_is_obscured_although_a_window_stays_lit():
    window = np.arange(320)[:, None] < 70
    light = np.linspace(1, 0, 200)
    frames = noisy(np.where(window, HALL, HALL * share) for share in light)
    seen = np.array(watch(Frame(rgb, 3 * i) for i, rgb in enumerate(frames)))
    assert set(seen[light >= 0.25]) == {"ok"}
    assert set(seen[light <= 0.07]) == {"obscured"}


def relit(rgb, patches, shade):
    field = np.random.default_rng(0).random((patches, patches), np.float32)
    sunny = cv2.resize(field, rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC) > 0.5
    return rgb * cv2.GaussianBlur(np.where(sunny, 1, shade), (0, 0), 1)[..., None]


LIGHTS = {
    "infrared": lambda rgb: (rgb @ [0.9, -0.5, 0.3] + 50).clip(0, 255)[..., None].repeat(3, 2),
    "a quarter": lambda rgb: rgb / 4,
    "a shadow": lambda rgb: relit(rgb, 4, 0.3),
    "sun through a lattice": lambda rgb: relit(rgb, 25, 0.3),
}


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("name", ["umn_gathering", "pets2009_s2l1"])
def test_a_sudden_change_of_light_is_ok(data, name, light):
    rgb = next(read_recording(data / "video" / f"{name}.mp4", 1)).rgb
    assert set(statuses([rgb] * 2 + [LIGHTS[light](rgb)] * 14 + [rgb] * 7)) == {"ok"}


def test_a_slow_loss_of_focus_is_obscured():
    seen = statuses(cv2.GaussianBlur(HALL, (0, 0), sigma) for sigma in np.linspace(0.1, 4, 100))
    assert (seen[15], seen[-1]) == ("ok", "obscured")


@pytest.mark.parametrize("turn", TURNS)
def test_a_turned_camera_is_moved_until_it_turns_back(turn):
    seen = statuses(map(captioned, [HALL] * 4 + [TURNS[turn](HALL)] * 60 + [HALL] * 6))
    assert set(seen[:4]) == {"ok"}
    assert set(seen[14:64]) == {"moved"}
    assert seen[-1] == "ok"


def test_a_slow_creep_is_moved():
    creep = [turned(HALL, right=share) for share in np.linspace(0, 0.06, 150)]
    seen = statuses(creep + [HALL] * 6)
    assert (seen[30], seen[149], seen[-1]) == ("ok", "moved", "ok")


def test_sway_light_and_a_train_are_not_moved():
    sway = [
        turned(HALL, *step) for step in np.random.default_rng(1).uniform(-0.008, 0.008, (20, 2))
    ]
    train = [HALL.copy() for _ in range(20)]
    for index, rgb in enumerate(train):
        rgb[120:] = np.roll(scene(5), 9 * index, 1)[120:]
    light = [HALL // 4] * 10 + [(255 * (HALL / 255) ** 0.5).astype(np.uint8)] * 10
    assert set(statuses([HALL, *sway, *train, *light])) == {"ok"}


@pytest.mark.parametrize("crowd_first", [False, True])
def test_a_crowd_that_fills_the_view_is_ok_and_a_later_turn_is_noticed(crowd_first):
    heads = np.random.default_rng(0).random((150, 2), np.float32)
    start = [] if crowd_first else [HALL] * 4
    crowd = [scene(seed) for seed in range(1, 31)]
    seen = statuses(
        [*start, *crowd, *[HALL] * 30, *[TURNS["panned"](HALL)] * 8],
        heads=lambda index: heads if len(start) <= index < len(start) + 30 else NOBODY,
    )
    assert (set(seen[:-8]), seen[-1]) == ({"ok"}, "moved")


def test_a_crowd_does_not_clear_a_moved_camera():
    heads = np.random.default_rng(0).random((150, 2), np.float32)
    pictures = [HALL] + [TURNS["panned"](HALL)] * 10 + [scene(seed) for seed in range(1, 11)]
    assert set(statuses(pictures, heads=lambda i: heads if i > 10 else NOBODY)[10:]) == {"moved"}


@pytest.mark.parametrize(
    ("size", "calibrated", "status"),
    [((640, 480), True, "ok"), ((640, 360), True, "moved"), ((640, 360), False, "ok")],
)
def test_only_a_new_aspect_ratio_voids_a_calibration(size, calibrated, status):
    assert set(statuses([HALL] + [scene(0, size)] * 12, calibrated=calibrated)[1:]) == {status}


def test_a_stored_reference_serves_another_process():
    first = Health()
    statuses([HALL], health=first)
    stored = first.reference.dump("rtsp://a/1")
    assert statuses([HALL] * 8, health=Health(Reference.load(stored, "rtsp://a/1")))[-1] == "ok"
    away = [TURNS["panned"](HALL)] * 8
    assert statuses(away, health=Health(Reference.load(stored, "rtsp://a/1")))[-1] == "moved"
    assert Reference.load(stored, "rtsp://a/2") is None


ENCODERS = {
    "short GOP": {"gop": 5},
    "long GOP": {"gop": 50, "b_frames": 2},
    "one keyframe": {"gop": 1000},
    "MPEG-4": {"codec": "mpeg4", "gop": 12},
    "MJPEG": {"codec": "mjpeg", "options": {"qmin": "4", "qmax": "4"}},
}


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_repeated_picture_is_frozen(tmp_path, encoder):
    start = list(noisy(lively(10)))
    pictures = chain(start, [start[-1]] * 140, noisy(lively(10)))
    path = write_clip(tmp_path / "a.mkv", pictures, fps=5, **ENCODERS[encoder])
    seen = watch(read_recording(path, 1))
    assert (set(seen[:8]), set(seen[22:30]), seen[-1]) == ({"ok"}, {"frozen"}, "ok")


def test_a_picture_that_the_encoder_keeps_polishing_is_frozen():
    speckled = np.where(NOISE[:240, :320] > 1.3, HALL + 1, HALL)
    seen = watch(Frame((HALL, speckled)[s % 2], s, keyframes=1) for s in range(32))
    assert (seen[20], seen[-1]) == ("ok", "frozen")


def test_a_clock_that_ticks_over_a_frozen_picture_does_not_hide_it():
    frames = (Frame(captioned(HALL, f"10:00:{second:02}"), second) for second in range(12))
    assert watch(frames)[-1] == "frozen"


@pytest.mark.parametrize("encoder", ["short GOP", "long GOP", "MPEG-4", "MJPEG"])
def test_a_quiet_hall_is_not_frozen(tmp_path, encoder):
    path = write_clip(tmp_path / "a.mkv", noisy([HALL] * 160, 1), fps=5, **ENCODERS[encoder])
    assert set(watch(read_recording(path, 1))) == {"ok"}


def test_a_quiet_camera_with_rare_keyframes_is_learnt():
    keyframes = list(noisy([HALL] * 8))
    seen = watch(Frame(keyframes[s // 20], s, keyframes=s // 20) for s in range(160))
    assert set(seen[61:]) == {"ok"}


@pytest.mark.parametrize(
    ("heads", "status"), [(NOBODY, "ok"), (np.float32([[0.5, 0.5]]), "frozen")]
)
def test_only_an_empty_scene_may_stand_still_until_a_late_keyframe(heads, status):
    keyframes = list(noisy([HALL] * 2))
    frames = (Frame(keyframes[s // 40], s, keyframes=s // 40) for s in range(80))
    seen = watch(frames, lambda _: heads, Health(live=True))
    assert set(seen[13:40]) == set(seen[53:]) == {status}


@pytest.mark.parametrize(("gop_s", "frozen_by_s"), [(1, 9), (40, 41), (1000, 91)])
def test_an_empty_frozen_picture_is_found_by_its_next_keyframe(gop_s, frozen_by_s):
    frames = (Frame(HALL, s, keyframes=s // gop_s) for s in range(frozen_by_s))
    assert watch(frames, health=Health(live=True))[-1] == "frozen"


def looped(path, seconds):
    """Two frames a second of a clip that starts again and again."""
    frames = list(read_recording(path, 2))
    for index in range(2 * seconds):
        loops, frame = index // len(frames), frames[index % len(frames)]
        yield Frame(frame.rgb, index / 2, keyframes=loops * frames[-1].keyframes + frame.keyframes)


@pytest.mark.parametrize(("sigma", "status"), [(0, "frozen"), (3, "ok")])
@pytest.mark.parametrize("length", [50, 125])
@pytest.mark.parametrize(
    "options", [{}, {"preset": "ultrafast", "tune": "zerolatency"}], ids=["veryfast", "ultrafast"]
)
def test_a_looped_still_is_frozen_and_a_looped_quiet_hall_is_not(
    tmp_path, options, length, sigma, status
):
    pictures = noisy([HALL] * length, sigma)
    path = write_clip(tmp_path / "a.mp4", pictures, options=options | {"threads": "1"})
    assert set(watch(looped(path, 30))[32:]) == {status}


def test_a_frozen_camera_stays_frozen_with_its_next_worker():
    frames = [Frame(rgb, i) for i, rgb in enumerate([HALL, HALL, *lively(1)])]
    assert watch(frames, health=Health(frozen=True)) == ["frozen", "frozen", "ok"]


@pytest.mark.parametrize("name", ["umn_gathering", "umn_dispersal", "pets2009_s2l1"])
def test_real_scenes_are_ok_and_their_spoiled_copies_are_not(data, name):
    frames = list(read_recording(data / "video" / f"{name}.mp4", 2))
    assert set(watch(frames)) == {"ok"}
    seam = frames[-10:] + frames[:10]
    assert set(watch(Frame(f.rgb, i / 2) for i, f in enumerate(seam))) == {"ok"}
    sway = np.random.default_rng(0).uniform(-0.008, 0.008, (20, 2))
    assert set(statuses(turned(f.rgb, *s) for f, s in zip(frames, sway, strict=False))) == {"ok"}
    for status, spoilers in {"obscured": COVERS, "moved": TURNS}.items():
        for label, spoil in spoilers.items():
            pictures = [spoil(f.rgb) if i > 1 else f.rgb for i, f in enumerate(islice(frames, 12))]
            assert statuses(pictures)[-1] == status, label
