import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import onnx
import pytest
from scipy.spatial import KDTree

from crowdwatch import Detector
from crowdwatch.errors import InputError, UnavailableError
from crowdwatch.vision import tiles
from crowdwatch.vision.engine import CpuEngine
from crowdwatch.vision.engine_cuda import has_gpu
from crowdwatch.vision.model_file import FLOAT_MODEL, INT8_MODEL, WEIGHTS
from crowdwatch.vision.simulator import SimulatedCamera

CAMERA = SimulatedCamera()


@pytest.fixture(scope="module")
def detector():
    return Detector(device="cpu")


@pytest.mark.parametrize("time_s", [12, 30, 48, 65])
def test_the_points_are_on_the_drawn_heads(detector, time_s):
    truth, heads = CAMERA.labels_px(time_s), detector(CAMERA.frame(time_s))
    assert len(heads) == pytest.approx(len(truth), rel=0.1, abs=1)
    assert (KDTree(truth).query(heads.xy)[0] < 8).mean() > 0.8
    assert heads.scores.shape == (len(heads),)
    assert ((heads.scores > 0) & (heads.scores <= 1)).all()


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (240, 320), (333, 777), (1080, 1920)])
@pytest.mark.parametrize("kind", ["black", "white", "noise"])
def test_nobody_is_in_a_blank_or_noisy_frame_of_any_size(detector, size, kind):
    low, high = {"black": (0, 1), "white": (255, 256), "noise": (0, 256)}[kind]
    heads = detector(np.random.default_rng(0).integers(low, high, (*size, 3), np.uint8))
    assert heads.xy.shape == (0, 2)


def test_tiles_give_the_maps_of_the_whole_picture():
    engine = CpuEngine(INT8_MODEL, 2)
    rgb = np.tile(CAMERA.frame(30), (3, 3, 1))[:1501, 500:2203].copy()
    for tiled, whole in zip(tiles.run_tiled(engine, rgb), engine.run(rgb[None]), strict=True):
        assert tiled.shape == whole[0].shape
        assert np.abs(tiled - whole[0]).sum() < 0.05 * np.abs(whole).sum()


def test_a_4k_mosaic_holds_sixteen_times_the_people(detector):
    frame = CAMERA.frame(30)
    assert len(detector(np.tile(frame, (4, 4, 1)))) == pytest.approx(16 * 90, rel=0.1)


@pytest.mark.parametrize("enlarged", [4, 8])
def test_near_large_heads_get_one_point_each(detector, enlarged):
    heads = detector(cv2.resize(CAMERA.frame(65), None, fx=enlarged, fy=enlarged))
    distances, owners = KDTree(CAMERA.labels_px(65)).query(heads.xy / enlarged)
    assert sorted(owners) == [0, 1, 2, 3, 4]
    assert distances.max() < 8


def test_the_smallest_head_is_smaller_in_a_frame_that_is_enlarged(detector):
    assert detector.min_head_px(1920, 1080) == detector.info.min_head_px
    assert detector.min_head_px(320, 240) == detector.info.min_head_px / 2


def test_batches_threads_and_views_give_the_same_points(detector):
    frames = [CAMERA.frame(10), CAMERA.frame(30)[:400, ::-1], CAMERA.frame(48)]
    alone = [detector(frame.copy()).xy.tolist() for frame in frames]
    assert [heads.xy.tolist() for heads in detector.batch(frames)] == alone
    with ThreadPoolExecutor(3) as pool:
        assert [heads.xy.tolist() for heads in pool.map(detector, frames)] == alone


@pytest.mark.parametrize(
    "picture",
    [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8), "a.jpg"],
)
def test_what_is_not_an_rgb_array_is_refused(detector, picture):
    with pytest.raises(InputError, match="uint8 RGB array"):
        detector(picture)


def test_bad_model_files_are_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"no model file .*gone"):
        Detector(tmp_path / "gone.onnx")
    path = tmp_path / "model.onnx"
    path.write_text("hello")
    with pytest.raises(InputError, match="not an ONNX model"):
        Detector(path, device="cpu")
    model = onnx.load(INT8_MODEL)
    entry = model.metadata_props[0]
    entry.value = entry.value.replace('"format_version":1', '"format_version":2')
    onnx.save(model, path)
    with pytest.raises(InputError, match="too new: format_version"):
        Detector(path, device="cpu")
    del model.metadata_props[:]
    onnx.save(model, path)
    with pytest.raises(InputError, match="not a crowdwatch model"):
        Detector(path, device="cpu")


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_without_a_gpu_cuda_is_an_error_and_auto_says_cpu():
    with pytest.raises(UnavailableError, match="CUDA was asked for, but no NVIDIA GPU"):
        Detector(device="cuda")
    assert Detector().device == "cpu"


def test_serving_loads_no_torch_and_turns_telemetry_off():
    script = (
        "import os, sys, crowdwatch; crowdwatch.Detector(); "
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False 1\n"


def test_the_shipped_files_are_one_model_and_small():
    assert Detector(FLOAT_MODEL, device="cpu").info == Detector(device="cpu").info
    assert max(path.stat().st_size for path in WEIGHTS.iterdir()) < 15e6
