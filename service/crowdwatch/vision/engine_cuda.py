"""Runs a model's network on an NVIDIA GPU, with TensorRT where that is installed."""

import contextlib
import ctypes
import hashlib
import logging
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from platformdirs import user_cache_path

from crowdwatch.errors import UnavailableError
from crowdwatch.vision import tiles
from crowdwatch.vision.engine import CpuEngine, Engine, Outputs, open_session
from crowdwatch.vision.model_file import ModelInfo
from crowdwatch.vision.simulator import SimulatedCamera

log = logging.getLogger(__name__)

MAX_BATCH = 8
_OUT_OF_MEMORY = ("out of memory", "failed to allocate", "alloc_failed", "available memory of")
_TOLERANCE = 0.01


class CudaEngine:
    """A session on the GPU. Running out of memory halves the batch; any other failure is final."""

    def __init__(
        self, session: onnxruntime.InferenceSession, info: ModelInfo, description: str
    ) -> None:
        self._session = session
        self.info = info
        self.description = description
        self.batch_size = MAX_BATCH
        # One run at a time bounds the GPU's memory; callers pick their points in parallel.
        self._lock = threading.Lock()

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        parts: list[Outputs] = []
        with self._lock:
            while len(images):
                chunk = images[: self.batch_size]
                try:
                    parts.append(self._run_bound(chunk))
                    images = images[len(chunk) :]
                except Exception as error:  # ONNX Runtime's errors share no other base.
                    if len(chunk) == 1 or not any(s in str(error).lower() for s in _OUT_OF_MEMORY):
                        raise UnavailableError(f"the GPU failed: {error}") from None
                    self.batch_size = len(chunk) // 2
                    log.warning("The GPU is out of memory: batches now hold %d", self.batch_size)
        return (
            [np.concatenate(maps) for maps in zip(*parts, strict=True)] if parts[1:] else parts[0]
        )

    def _run_bound(self, images: NDArray[np.uint8]) -> Outputs:
        binding = self._session.io_binding()
        binding.bind_cpu_input("image", images)
        for output in self._session.get_outputs():
            binding.bind_output(output.name)
        self._session.run_with_iobinding(binding)
        outputs: Outputs = binding.copy_outputs_to_cpu()
        return outputs


def has_gpu() -> bool:
    """Whether NVIDIA's driver is installed and sees a device."""
    with contextlib.suppress(OSError):
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        return bool(driver.cuInit(0) == 0)
    return False


def start_cuda(path: Path) -> CudaEngine:
    """The fastest form of the model that starts on the GPU and agrees with the CPU."""
    if not has_gpu():
        raise UnavailableError("no NVIDIA GPU with a working driver was found")
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise UnavailableError("this build of ONNX Runtime has no CUDA provider")
    reference = CpuEngine(path, threads=1)
    with contextlib.redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    failure = ""
    for description, model, providers in _forms(path.read_bytes()):
        try:
            session, info = open_session(model, path, providers, threads=1)
            # ONNX Runtime drops a provider whose libraries are missing, and only logs it.
            if session.get_providers()[0] != providers[0][0]:
                raise UnavailableError("its libraries did not load; install the `cuda` extra")
            engine = CudaEngine(session, info, description)
            check_agreement(engine, reference)
        except Exception as error:
            failure = f"{description} does not start: {error}"
            log.warning("%s", failure)
        else:
            return engine
    raise UnavailableError(failure)


def check_agreement(engine: Engine, reference: Engine) -> None:
    """Warm `engine` up on a drawn crowd, and refuse it if its maps differ from `reference`'s."""
    crowd = SimulatedCamera().frame(30.0)[None]
    for found, expected in zip(engine.run(crowd), reference.run(crowd), strict=True):
        error = np.abs(found - expected).sum() / np.abs(expected).sum()
        if not error <= _TOLERANCE:
            raise UnavailableError(f"its results differ from the CPU's by {error:.1%}")


def _forms(model: bytes) -> Iterator[tuple[str, bytes, list[tuple[str, dict[str, Any]]]]]:
    from crowdwatch.vision.engine_graphs import for_gpu  # loads onnx, which a CPU never needs

    # The exhaustive search would stall every camera whenever a new picture size arrives.
    options = {"cudnn_conv_algo_search": "HEURISTIC", "arena_extend_strategy": "kSameAsRequested"}
    cuda = ("CUDAExecutionProvider", options)
    full = for_gpu(model, half=False)
    if _has_tensorrt():
        # Engines depend on the weights and the runtime, which TensorRT's own cache key leaves out.
        key = hashlib.sha256(full + onnxruntime.__version__.encode()).hexdigest()[:16]
        cache = user_cache_path("crowdwatch") / "tensorrt" / key
        with contextlib.suppress(OSError):
            cache.mkdir(parents=True, exist_ok=True)
        side = tiles.MAX_SIDE_PX
        tensorrt = {
            "trt_fp16_enable": True,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(cache),
            "trt_timing_cache_enable": True,
            "trt_timing_cache_path": str(cache),
            # One engine for every size that the detector sends, so none is built while live.
            "trt_profile_min_shapes": "image:1x1x1x3",
            "trt_profile_opt_shapes": f"image:{MAX_BATCH // 2}x1080x1920x3",
            "trt_profile_max_shapes": f"image:{MAX_BATCH}x{side}x{side}x3",
        }
        yield "TensorRT, float16", full, [("TensorrtExecutionProvider", tensorrt), cuda]
    yield "CUDA, float16", for_gpu(model, half=True), [cuda]
    yield "CUDA, float32", full, [cuda]


def _has_tensorrt() -> bool:
    with contextlib.suppress(OSError):
        ctypes.CDLL("nvinfer_10.dll" if sys.platform == "win32" else "libnvinfer.so.10")
        return True
    return False
