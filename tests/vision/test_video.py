import numpy as np
import pytest

from crowdwatch.errors import InputError
from crowdwatch.vision.video import CutOffError, read_recording, recording_length_s
from tests.support.rtsp import lively, write_clip

FRAMES = list(lively(100))


def which(frame):
    """The index, within the disc's 50-frame cycle, of the source frame that `frame` shows."""
    return int(np.argmin([np.abs(frame.rgb.astype(int) - rgb).mean() for rgb in FRAMES[:50]]))


@pytest.mark.parametrize(
    ("name", "codec", "b_frames"),
    [
        ("a.mp4", "libx264", 2),
        ("a.mp4", "libx265", 2),
        ("a.mkv", "libx264", 2),
        ("a.mov", "libx264", 0),
        ("a.ts", "libx264", 2),
        ("a.avi", "mpeg4", 0),
        ("a.avi", "libx264", 2),
        ("a.avi", "mjpeg", 0),
        ("concat:é 1%d.mp4", "libx264", 0),
    ],
)
def test_every_container_gives_the_same_frames(tmp_path, name, codec, b_frames):
    made = write_clip(
        tmp_path / f"a{name[name.rindex('.') :]}", FRAMES, codec=codec, b_frames=b_frames
    )
    path = made.rename(tmp_path / name)
    frames = list(read_recording(path, 2.5))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(10) * 0.4, abs=1e-3)
    assert [which(frame) for frame in frames[:4]] == [0, 10, 20, 30]
    assert recording_length_s(path) == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotated_video_is_upright(tmp_path, turns):
    stored = [np.ascontiguousarray(np.rot90(rgb, -turns)) for rgb in FRAMES[:5]]
    path = write_clip(tmp_path / "a.mp4", stored, rotation=90 * turns)
    (frame,) = read_recording(path, 1)
    assert np.abs(frame.rgb.astype(int) - FRAMES[0]).mean() < 8


def test_half_width_pixels_are_made_square(tmp_path):
    path = write_clip(tmp_path / "a.mp4", lively(5, size=(160, 240)), pixel_aspect=2)
    assert next(read_recording(path, 1)).rgb.shape == (240, 320, 3)


def test_a_variable_frame_rate_keeps_true_times(tmp_path):
    times_s = [0, 0.1, 0.2, 0.7, 3, 3.05, 3.1, 3.6]
    path = write_clip(tmp_path / "a.mkv", FRAMES[:8], times_s=times_s)
    assert [frame.time_s for frame in read_recording(path, 2)] == [0, 0.7, 3, 3.6]


def test_timestamps_that_restart_go_on(tmp_path):
    path = write_clip(tmp_path / "a.ts", FRAMES)
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time_s for frame in read_recording(path, 1)] == pytest.approx(range(8), abs=0.05)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts"])
def test_a_cut_off_video_gives_its_frames_and_says_where_it_ended(tmp_path, name):
    muxer = {"movflags": "faststart"} if name == "a.mp4" else None
    path = write_clip(tmp_path / name, FRAMES, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 | 1])
    frames = []
    with pytest.raises(CutOffError, match=r"cut off at [12]\.\d s"):
        frames.extend(read_recording(path, 2.5))
    assert [which(frame) for frame in frames[:4]] == [0, 10, 20, 30]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"", "empty"), (b"hello\n" * 99, "not a video")],
)
def test_what_is_no_video_is_refused(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        next(read_recording(tmp_path / "a.mp4", 1))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile other.ts\n"),
    ],
)
def test_a_playlist_does_not_lead_to_another_file(tmp_path, name, text):
    write_clip(tmp_path / "other.ts", FRAMES[:25])
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not a video"):
        next(read_recording(tmp_path / name, 1))
