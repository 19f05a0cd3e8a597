"""Runs a model's network on the CPU, and says what every engine offers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from crowdwatch.errors import InputError
from crowdwatch.vision.model_file import ModelInfo

Outputs = Sequence[NDArray[np.float32]]
"""`scores`, `offsets_px` and perhaps `counts`, as `model_file` describes them."""


class Engine(Protocol):
    """A loaded model. Any number of threads may call `run`."""

    info: ModelInfo
    description: str
    batch_size: int

    def run(self, images: NDArray[np.uint8]) -> Outputs: ...


def open_session(
    model: bytes, path: Path, providers: Sequence[Any], threads: int
) -> tuple[onnxruntime.InferenceSession, ModelInfo]:
    """An ONNX Runtime session for `model`, which was read from `path`."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # A pattern is kept for each input size, so uploads of many sizes would grow without end.
    options.enable_mem_pattern = False
    # Idle threads would otherwise spin on cores that the video decoders need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Without this, a GPU that fails is replaced by the CPU with only a line on standard output.
    session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    return session, ModelInfo.from_metadata(session.get_modelmeta().custom_metadata_map, path)


class CpuEngine:
    """ONNX Runtime on the CPU."""

    description = "ONNX Runtime on the CPU"
    batch_size = 1

    def __init__(self, path: Path, threads: int) -> None:
        model = path.read_bytes()
        try:
            self._session, self.info = open_session(model, path, ["CPUExecutionProvider"], threads)
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise InputError(f"{path} is not an ONNX model that can be run: {error}") from None

    def run(self, images: NDArray[np.uint8]) -> Outputs:
        outputs: Outputs = self._session.run(None, {"image": images})
        return outputs
