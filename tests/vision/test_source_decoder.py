import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdwatch.vision.source_decoder import LazyDecoder
from crowdwatch.vision.source_sampler import Lag, Sampler
from crowdwatch.vision.source_stream import SourceError, nvdec
from tests.support.rtsp import lively, write_clip


def picked(fps, gop, seconds=60, jitter_s=0.0):
    sampler, rng = Sampler(fps), np.random.default_rng(0)
    return [
        index
        for index in range(25 * seconds)
        if sampler.picks(index / 25 + rng.uniform(0, jitter_s), index % gop == 0)
    ]


@given(st.floats(0.2, 25), st.integers(1, 250), st.floats(0, 0.03))
def test_the_sampled_rate_is_the_one_asked_for(fps, gop, jitter_s):
    indices = picked(fps, gop, 60, jitter_s)
    assert 0.88 * fps * 60 - 1 <= len(indices) <= 1.15 * fps * 60 + 1
    assert np.diff(indices).max() / 25 <= 2.2 / fps + 0.08


@pytest.mark.parametrize(("fps", "gop"), [(1, 25), (1, 26), (1, 10), (2, 12), (0.3, 50)])
def test_keyframes_alone_serve_when_they_come_often_enough(fps, gop):
    assert {index % gop for index in picked(fps, gop, jitter_s=0.03)[3:]} == {0}


def test_at_twice_the_keyframe_rate_half_of_each_group_is_never_decoded():
    assert max(index % 25 for index in picked(2, 25, jitter_s=0.01)) <= 13


def lagging(arrivals_s, stamps_s):
    """The frames that are late, and those at which the connection would be given up."""
    lag, late, lasting = Lag(), [], []
    for index, (now_s, stamp_s) in enumerate(zip(arrivals_s, stamps_s, strict=True)):
        lag.follow(now_s, stamp_s)
        late += [index] if lag.late else []
        lasting += [index] if lag.lasts(now_s) else []
    return late, lasting


def test_the_rush_after_a_hold_up_is_passed_over():
    stamps_s = np.arange(150) / 25
    arrivals_s = np.where(stamps_s >= 1, np.maximum(stamps_s, 4), stamps_s)
    assert lagging(arrivals_s, stamps_s) == (list(range(25, 63)), [])


@given(st.floats(1.02, 10))
def test_a_link_that_is_too_slow_gives_no_old_frame(slowness):
    stamps_s = np.arange(3000) / 25
    late, lasting = lagging(stamps_s * slowness, stamps_s)
    assert set(np.flatnonzero(stamps_s * (slowness - 1) > 1.7)) <= set(late)
    assert (lasting[0] - late[0]) / 25 * slowness < 1.5


@pytest.mark.parametrize(
    "stamp",
    [
        lambda s: s * 0.999,
        lambda s: s % 7,
        lambda s: s + 3600 * (s // 7),
        lambda s: s * 0,
        lambda s: s + np.resize([0.08, -0.04, -0.04], len(s)),
    ],
    ids=["drifts", "restarts", "jumps", "stands", "B-frames"],
)
def test_an_odd_clock_is_no_lag(stamp):
    times_s = np.arange(45_000) / 25
    jitter_s = np.random.default_rng(0).uniform(0, 0.04, len(times_s))
    assert lagging(times_s + jitter_s, stamp(times_s)) == ([], [])


def test_a_late_frame_is_not_taken_for_the_newest(tmp_path):
    with av.open(moving(tmp_path)) as container:
        decoder = LazyDecoder(container.streams.video[0], motion=False)
        for index, packet in zip(range(30), container.demux(video=0), strict=False):
            decoder.push(packet, index / 25 + 3 * (index > 0), wanted=not index, late=index > 0)
        assert decoder.take() is None


def play(path, wanted, taken=None, motion=False, start=0, hwaccel=None):
    """For each take, the frame and which frame of a plain decoding it equals."""
    with av.open(path) as container:
        truth = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    found = []
    with av.open(path, hwaccel=hwaccel) as container:
        decoder = LazyDecoder(container.streams.video[0], motion=motion)
        for index, packet in enumerate(container.demux(video=0)):
            if index >= start and packet.size and decoder.accepts(packet):
                decoder.push(packet, index / 25, wanted=index in wanted)
            if index in (taken or wanted) and (capture := decoder.take()):
                errors = [np.abs(capture.frame.rgb - rgb.astype(int)).mean() for rgb in truth]
                assert min(errors) <= (2 if hwaccel else 0)
                found.append((int(np.argmin(errors)), capture.frame))
    return found


def moving(folder, **options):
    frames = (np.roll(rgb, i, 0) for i, rgb in enumerate(lively(100, size=(160, 120))))
    return write_clip(folder / "a.mp4", frames, **options)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "mjpeg"])
@pytest.mark.parametrize("b_frames", [0, 2])
def test_skipping_changes_no_pixel(tmp_path, codec, b_frames):
    path = moving(tmp_path, codec=codec, b_frames=b_frames * (codec != "mjpeg"))
    wanted = [0, 1, 12, 25, 37, 60, 75, 76, 77, 99]
    indices = np.array([index for index, _ in play(path, wanted)])
    assert np.abs(indices - wanted).max() <= 2 * b_frames


def test_a_slow_reader_gets_the_newest_frame(tmp_path):
    found = play(moving(tmp_path), wanted=range(0, 100, 5), taken=[42, 43, 99])
    assert [(index, frame.time_s) for index, frame in found] == [(40, 1.6), (95, 3.8)]


def test_a_frame_that_waited_long_gives_way_to_a_newer_one(tmp_path):
    assert [index for index, _ in play(moving(tmp_path, gop=100), [3], taken=[70])] == [70]


def test_joining_between_keyframes_gives_no_smeared_picture(tmp_path):
    found = play(moving(tmp_path), wanted=range(0, 40, 5), start=7)
    assert [index for index, _ in found] == [25, 30, 35]


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])
def test_motion_has_an_earlier_frame_even_at_a_keyframe(tmp_path, codec):
    for _, frame in play(moving(tmp_path, codec=codec), [12, 25, 75, 77], motion=True):
        assert frame.time_s - frame.earlier.time_s == pytest.approx(0.12, abs=0.041)


def test_damage_is_not_counted_and_ends_at_the_next_keyframe(tmp_path):
    outcomes = []
    with av.open(moving(tmp_path)) as container:
        decoder = LazyDecoder(container.streams.video[0], motion=False)
        for index, packet in zip(range(31), container.demux(video=0), strict=False):
            decoder.push(av.Packet(b"\xff" * 99) if index == 7 else packet, index, wanted=True)
            try:
                outcomes.append(decoder.take() is not None)
            except SourceError:
                outcomes.append(False)
    assert outcomes == [True] * 7 + [False] * 18 + [True] * 6


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_nvdec_gives_the_same_pictures(tmp_path, codec):
    if not nvdec():
        pytest.skip("needs an NVIDIA GPU with its video decoder")
    path = write_clip(tmp_path / "a.mp4", lively(50), codec=codec)
    assert [index for index, _ in play(path, [0, 12, 25], hwaccel=nvdec())] == [0, 12, 25]
