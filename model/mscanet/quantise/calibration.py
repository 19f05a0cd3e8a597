"""Measures what flows through a float model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import helper
from onnxruntime import quantization

from mscanet.data.sample import Rgb

Patches = NDArray[np.float32]
"""(n, channels, height, width): pieces of its input that a convolution's filters were shown."""

_BINS = 1024
_PATCHES = 8000
_LOWEST_LOGIT = -8.0  # below this a cell is empty, however far below


class Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Pictures as the model's input."""

    def __init__(self, pictures: Iterable[Rgb]) -> None:
        self._feeds = ({"image": np.ascontiguousarray(rgb)[None]} for rgb in pictures)

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self._feeds, None)


def calibrate(
    model: onnx.ModelProto, body: Sequence[onnx.NodeProto], pictures: Sequence[Rgb]
) -> tuple[dict[str, tuple[float, float]], dict[str, Patches]]:
    """The range to keep of each node's output, by tensor; and each convolution's input, by node."""
    convolutions = [node for node in body if node.op_type == "Conv"]
    outputs = [node.output[0] for node in body]
    names = list(dict.fromkeys(outputs + [node.input[0] for node in convolutions]))
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=providers)

    def runs() -> Iterator[dict[str, NDArray[np.float32]]]:
        for feed in Feed(pictures):
            yield dict(zip(names, session.run(names, feed), strict=True))

    rng = np.random.default_rng(0)
    patches: dict[str, list[Patches]] = {node.name: [] for node in convolutions}
    extremes = dict.fromkeys(outputs, (0.0, 1e-3))
    for run in runs():
        for name, (low, high) in extremes.items():
            extremes[name] = (min(low, float(run[name].min())), max(high, float(run[name].max())))
        for node in convolutions:
            seen = run[node.input[0]][0]
            patches[node.name].append(_cut(node, seen, _PATCHES // len(pictures) + 1, rng))
    counts = {name: np.zeros(_BINS) for name in extremes}
    for run in runs():
        for name, limits in extremes.items():
            # Zero is always exact, so it costs nothing to round.
            counts[name] += np.histogram(run[name][run[name] != 0], _BINS, limits)[0]

    ranges = {name: _best_range(counts[name], *limits) for name, limits in extremes.items()}
    for node in model.graph.node:
        if node.op_type == "DepthToSpace":
            # The rare peaks of an output are the heads, so they are never clipped.
            low, high = extremes[node.input[0]]
            ranges[node.input[0]] = (max(low, _LOWEST_LOGIT), high)
    return ranges, {name: np.concatenate(parts) for name, parts in patches.items()}


def _cut(
    node: onnx.NodeProto, seen: NDArray[np.float32], count: int, rng: np.random.Generator
) -> Patches:
    side, step = (helper.get_node_attr_value(node, k)[0] for k in ("kernel_shape", "dilations"))
    span = (side - 1) * step + 1
    padded = np.pad(seen, ((0, 0), (span // 2,) * 2, (span // 2,) * 2))
    windows = sliding_window_view(padded, (span, span), axis=(1, 2))[..., ::step, ::step]
    rows, columns = rng.integers(windows.shape[1:3], size=(count, 2)).T
    patches: Patches = windows[:, rows, columns].swapaxes(0, 1)
    return patches


def _best_range(counts: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    values = np.linspace(low, high, _BINS)

    def loss(limits: tuple[float, float]) -> float:
        clipping = np.abs(values - values.clip(*limits))
        step = (limits[1] - limits[0]) / 255
        return float(counts @ np.maximum(clipping, step / 3) ** 2.4)

    shares = np.linspace(0.1, 1, 19).tolist()
    return min(((low * a, high * b) for a in shares for b in shares), key=loss)
