"""Makes the int8 form of an exported model, which a CPU runs about three times as fast."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

from crowdwatch.vision.model_file import METADATA_KEY
from mscanet.data.sample import Rgb

_OPERATORS = ["Conv", "Add", "Mul", "Relu", "Sigmoid", "Resize"]
_BINS = 1024
_LOWEST_LOGIT = -11.0  # below this a cell is empty, however far below
_GREY = 116
_WEIGHT_LIMIT = 64
"""Processors without VNNI add pairs of products in 16 bits. Up to this, those never overflow."""


def quantise(float_path: Path, out_path: Path, calibration_pictures: Sequence[Rgb]) -> None:
    """Write the int8 form of `float_path`. The pictures should cover what it will be shown."""
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder) / "folded.onnx"
        quantization.quant_pre_process(float_path, folded, skip_symbolic_shape=True)
        model = onnx.load(folded)
        body = _body(model.graph)
        ranges, means = _measure(model, [node.output[0] for node in body], calibration_pictures)
        weight_steps = _round_weights(model.graph, means)
        onnx.save(model, folded)
        for node in _producers(model.graph, "DepthToSpace"):
            low, high = ranges[node.output[0]]
            ranges[node.output[0]] = (max(low, _LOWEST_LOGIT), high)
        overrides: dict[str, list[dict[str, Any]]] = {
            name: [{"rmin": np.float32(low), "rmax": np.float32(high)}]
            for name, (low, high) in ranges.items()
        }
        for name, steps in weight_steps.items():
            overrides[name] = [
                {"axis": 0, "scale": np.array(step), "zero_point": np.array(0, np.int8)}
                for step in steps
            ]
        quantization.quantize_static(
            folded,
            out_path,
            _Feed(calibration_pictures[:1]),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=_OPERATORS,
            nodes_to_quantize=[node.name for node in body],
            extra_options={"TensorQuantOverrides": overrides},
        )
    quantised = onnx.load(out_path)
    _fuse_stem(quantised.graph, model.graph)
    inputs, outputs = ([v.name for v in side] for side in (model.graph.input, model.graph.output))
    quantised = onnx.utils.Extractor(quantised).extract_model(inputs, outputs)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(quantised, {METADATA_KEY: metadata[METADATA_KEY]})
    onnx.save(quantised, out_path)


class _Feed(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Iterable[Rgb]) -> None:
        self._feeds = ({"image": np.ascontiguousarray(rgb)[None]} for rgb in pictures)

    def get_next(self) -> dict[str, Rgb] | None:
        return next(self._feeds, None)


def _producers(graph: onnx.GraphProto, operator: str) -> list[onnx.NodeProto]:
    """The nodes that feed each node of this kind."""
    wanted = {node.input[0] for node in graph.node if node.op_type == operator}
    return [node for node in graph.node if node.output[0] in wanted]


def _body(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes from the first convolution to the output layers."""
    reached: set[str] = set()
    body = []
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in _OPERATORS and reached & set(node.input)):
            reached.add(node.output[0])
            body.append(node)
    return body


def _measure(
    model: onnx.ModelProto, names: list[str], pictures: Sequence[Rgb]
) -> tuple[dict[str, tuple[float, float]], dict[str, NDArray[Any]]]:
    """For each tensor, the range that loses least to clipping and rounding, and channel means."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
    session = onnxruntime.InferenceSession(
        probe.SerializeToString(), providers=["CPUExecutionProvider"]
    )

    def tensors() -> Iterator[tuple[str, NDArray[np.float32]]]:
        for feed in _Feed(pictures):
            yield from zip(names, session.run(names, feed), strict=True)

    extremes = dict.fromkeys(names, (0.0, 1e-3))
    means: dict[str, NDArray[Any]] = {}
    for name, values in tensors():
        means[name] = means.get(name, 0) + values.mean(axis=(0, 2, 3)) / len(pictures)
        low, high = extremes[name]
        extremes[name] = (min(low, float(values.min())), max(high, float(values.max())))
    counts = {name: np.zeros(_BINS) for name in names}
    for name, values in tensors():
        # Zero is always exact, so it costs nothing to round.
        counts[name] += np.histogram(values[values != 0], _BINS, extremes[name])[0]
    outputs = {node.output[0] for node in _producers(model.graph, "DepthToSpace")}
    return {
        # The rare peaks of an output are the heads, so they are never clipped.
        name: extremes[name] if name in outputs else _best_range(counts[name], *extremes[name])
        for name in names
    }, means


def _round_weights(
    graph: onnx.GraphProto, means: dict[str, NDArray[Any]]
) -> dict[str, NDArray[Any]]:
    """Round each filter, take the mean error out of its bias, and return the rounding steps.

    Left in, those errors add up to a shift of a few percent in every count.
    """
    steps = {}
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Conv" and node.input[0] in means and len(node.input) == 3:
            weights, bias = (numpy_helper.to_array(tensors[name]) for name in node.input[1:])
            limit = 127 if weights.shape[1] == 1 else _WEIGHT_LIMIT  # depthwise kernels are exact
            step = np.maximum(np.abs(weights).max(axis=(1, 2, 3), keepdims=True), 1e-3) / limit
            steps[node.input[1]] = step.ravel()
            rounded = (weights / step).round() * step
            by_group = means[node.input[0]].reshape(-1, weights.shape[1])
            seen = np.repeat(by_group, len(weights) // len(by_group), axis=0)
            bias = bias - ((rounded - weights).sum(axis=(2, 3)) * seen).sum(axis=1)
            for name, value in zip(node.input[1:], (rounded, bias), strict=True):
                tensors[name].CopyFrom(numpy_helper.from_array(value.astype(np.float32), name))
    return steps


def _best_range(counts: NDArray[Any], low: float, high: float) -> tuple[float, float]:
    values = np.linspace(low, high, _BINS)

    def loss(limits: tuple[float, float]) -> float:
        clipping = np.abs(values - values.clip(*limits))
        step = (limits[1] - limits[0]) / 255
        return float(counts @ np.maximum(clipping, step / 3) ** 2.4)

    shares = np.linspace(0.1, 1, 19).tolist()
    return min(((low * a, high * b) for a in shares for b in shares), key=loss)


def _fuse_stem(graph: onnx.GraphProto, float_graph: onnx.GraphProto) -> None:
    """Replace normalisation and a 3x3, stride-2 first layer by one convolution of the raw bytes.

    ONNX Runtime's fast int8 kernel needs a multiple of four input channels; on three, this layer
    takes a third of the network's time. So four neighbouring pixels are read as one of twelve
    channels, and give two output pixels at once. Both views of memory are free.
    """
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in float_graph.initializer}
    source = {node.output[0]: node for node in float_graph.node}
    stem = next(node for node in float_graph.node if node.op_type == "Conv")
    weights = arrays[stem.input[1]]
    if weights.shape[1:] != (3, 3, 3) or helper.get_node_attr_value(stem, "strides") != [2, 2]:
        return
    scaling = source[stem.input[0]]
    centring = source[scaling.input[0]]
    pixels = source[source[centring.input[0]].input[0]].input[0]  # before the transpose and cast
    weights = weights * arrays[scaling.input[1]]
    bias = arrays[stem.input[2]] + (weights * (_GREY - arrays[centring.input[1]])).sum((1, 2, 3))

    width = len(weights)
    row = np.zeros((2, width, 3, 8, 3), np.float32)  # output pixel, filter, y, x, colour
    row[0, :, :, 3:6] = row[1, :, :, 5:8] = weights.transpose(0, 2, 3, 1)
    paired = row.reshape(2 * width, 3, 2, 12).transpose(0, 3, 1, 2)
    scale = np.maximum(np.abs(paired).max(axis=(1, 2, 3)), 1e-6) / _WEIGHT_LIMIT
    constants = {
        "by_four": np.array([0, 0, -1, 12]),
        "by_one": np.array([0, 0, -1, width]),
        "pixel_scale": np.float32(1),
        "pixel_zero": np.uint8(_GREY),
        "weights": (paired / scale[:, None, None, None]).round().astype(np.int8),
        "weight_scale": scale.astype(np.float32),
        "weight_zero": np.zeros(2 * width, np.int8),
        "bias": (np.tile(bias, 2) / scale).round().astype(np.int32),
    }
    graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()
    )
    old = next(node for node in graph.node if node.name == stem.name)
    place, rounding = next((i, n) for i, n in enumerate(graph.node) if old.output[0] in n.input)
    operands = ["pixel_scale", "pixel_zero", "weights", "weight_scale", "weight_zero"]
    convolution = ["fours_first", *operands, *rounding.input[1:], "bias"]
    nodes = [
        helper.make_node("Reshape", [pixels, "by_four"], ["fours"]),
        helper.make_node("Transpose", ["fours"], ["fours_first"], perm=[0, 3, 1, 2]),
        helper.make_node("QLinearConv", convolution, ["pairs"], strides=[2, 1], pads=[1, 1, 0, 0]),
        helper.make_node("Transpose", ["pairs"], ["pairs_last"], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", ["pairs_last", "by_one"], ["ones"]),
        helper.make_node("Transpose", ["ones"], [rounding.output[0]], perm=[0, 3, 1, 2]),
    ]
    del graph.node[place]
    for node in reversed(nodes):
        graph.node.insert(place, node)
