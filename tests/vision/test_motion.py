import numpy as np
import pytest

from crowdwatch.vision.motion import head_flow
from crowdwatch.vision.simulator import SimulatedCamera
from crowdwatch.vision.video import read_recording
from crowdwatch.vision.video_frames import Frame
from tests.support.rtsp import scene, write_clip

POINTS = np.array([[x, y] for x in range(80, 260, 40) for y in range(60, 200, 40)], np.float32)


@pytest.mark.parametrize("fps", [5, 25])
def test_velocity_does_not_depend_on_the_frame_rate(tmp_path, fps):
    steps = [(-index * 25 // fps, index * 50 // fps) for index in range(fps + 1)]
    path = write_clip(tmp_path / "a.mp4", (np.roll(scene(), s, (0, 1)) for s in steps), fps=fps)
    first, last = read_recording(path, 1, motion=True)
    assert np.isnan(head_flow(first, POINTS)).all()
    flow = np.nanmedian(head_flow(last, POINTS), axis=0)
    assert flow == pytest.approx([50 / 320, -25 / 240], rel=0.05)


def test_people_are_followed_rather_than_the_floor():
    camera = SimulatedCamera()
    before, now = camera.labels_px(9.9), camera.labels_px(10)
    frame = Frame(camera.frame(10), 10, Frame(camera.frame(9.9), 9.9))
    flow_px = head_flow(frame, now) * (960, 540)
    # The simulator lists only the heads in view, so each is paired with its nearest.
    nearest = np.linalg.norm(now[:, None] - before, axis=2).argmin(axis=1)
    true_px = (now - before[nearest]) / 0.1
    walking = np.linalg.norm(true_px, axis=1) > 20
    assert walking.sum() >= 5
    error = np.linalg.norm(flow_px - true_px, axis=1) / np.linalg.norm(true_px, axis=1)
    assert np.nanmedian(error[walking]) < 0.2


def test_no_earlier_frame_is_kept_unless_asked_for(clip):
    assert [frame.earlier for frame in read_recording(clip, 1)] == [None, None]
