"""The GPU path. What needs no GPU runs on ONNX Runtime's CPU provider."""

import numpy as np
import onnx
import pytest
from scipy.spatial import KDTree

from crowdwatch import Detector
from crowdwatch.errors import UnavailableError
from crowdwatch.vision import engine_cuda
from crowdwatch.vision.engine import CpuEngine, open_session
from crowdwatch.vision.engine_cuda import CudaEngine, check_agreement, has_gpu
from crowdwatch.vision.engine_graphs import for_gpu
from crowdwatch.vision.model_file import FLOAT_MODEL
from crowdwatch.vision.simulator import SimulatedCamera

FRAMES = np.stack([SimulatedCamera().frame(t)[150:270, 400:530] for t in (5, 10, 15, 30, 45)])


def on_cpu(model):
    return CudaEngine(*open_session(model, FLOAT_MODEL, ["CPUExecutionProvider"], 1), "a stand-in")


@pytest.fixture(scope="module")
def reference():
    return CpuEngine(FLOAT_MODEL, 1)


@pytest.mark.parametrize("half", [False, True])
def test_the_gpu_forms_of_the_model_agree_with_the_float_file(reference, half):
    model = for_gpu(FLOAT_MODEL.read_bytes(), half=half)
    kinds = {tensor.data_type for tensor in onnx.load_model_from_string(model).graph.initializer}
    assert (onnx.TensorProto.FLOAT16 in kinds) == half
    engine = on_cpu(model)
    check_agreement(engine, reference)
    assert engine.run(FRAMES)[2].sum() == pytest.approx(reference.run(FRAMES)[2].sum(), rel=0.01)


@pytest.mark.parametrize("factor", [0.9, np.nan])
def test_an_engine_that_miscounts_is_refused(reference, factor):
    class Wrong:
        def run(self, images):
            return [maps * factor for maps in reference.run(images)]

    with pytest.raises(UnavailableError, match="differ from the CPU's"):
        check_agreement(Wrong(), reference)


def failing(engine, message, over):
    run = engine._run_bound

    def bound(images):
        if len(images) > over:
            raise RuntimeError(message)
        return run(images)

    engine._run_bound = bound
    return engine


def test_running_out_of_memory_shrinks_the_batch_and_loses_no_frame(reference):
    engine = failing(on_cpu(FLOAT_MODEL.read_bytes()), "CUDA failure 2: out of memory", over=2)
    np.testing.assert_allclose(engine.run(FRAMES)[2], reference.run(FRAMES)[2], atol=1e-4)
    assert engine.batch_size == 2


@pytest.mark.parametrize("message", ["CUDA failure 999: unknown error", "out of memory"])
def test_a_gpu_that_cannot_run_one_frame_is_unavailable(message):
    with pytest.raises(UnavailableError, match=message):
        failing(on_cpu(FLOAT_MODEL.read_bytes()), message, over=0).run(FRAMES)


@pytest.mark.skipif(has_gpu(), reason="needs a machine without a GPU")
def test_a_provider_that_does_not_load_is_never_taken_for_a_gpu(monkeypatch):
    monkeypatch.setattr(engine_cuda, "has_gpu", lambda: True)
    with pytest.raises(UnavailableError, match="CUDA"):
        engine_cuda.start_cuda(FLOAT_MODEL)


@pytest.mark.skipif(not has_gpu(), reason="needs an NVIDIA GPU")
def test_the_gpu_finds_the_points_that_the_cpu_finds():
    gpu, cpu = Detector(device="cuda"), Detector(FLOAT_MODEL, device="cpu")
    frames = [SimulatedCamera().frame(time_s) for time_s in range(0, 60, 5)]
    frames += [frames[6][:333, :777], np.tile(frames[6], (4, 4, 1))]
    for found, expected in zip(gpu.batch(frames), cpu.batch(frames), strict=True):
        assert len(found) == pytest.approx(len(expected), rel=0.01, abs=1)
        assert (KDTree(expected.xy).query(found.xy)[0] < 2).mean() > 0.95
