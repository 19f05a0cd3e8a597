"""Makes the int8 form of an exported model, which a CPU runs about three times as fast."""

import copy
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from crowdwatch.vision.model_file import METADATA_KEY
from mscanet.data.sample import Rgb
from mscanet.quantise.balance import balance_channels
from mscanet.quantise.calibration import Feed, Patches, calibrate
from mscanet.quantise.rounding import round_filters
from mscanet.quantise.stem import fuse_stem

_OPERATORS = ["Conv", "Add", "Mul", "Relu", "Sigmoid", "Resize"]


def quantise(float_path: Path, out_path: Path, calibration_pictures: Sequence[Rgb]) -> None:
    """Write the int8 form of `float_path`. The pictures should cover what it will be shown."""
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder) / "folded.onnx"
        quantization.quant_pre_process(float_path, folded, skip_symbolic_shape=True)
        model = onnx.load(folded)
        body = _body(model.graph)
        balance_channels(model.graph, calibrate(model, body, calibration_pictures[::3])[1])
        rounded = copy.deepcopy(model)
        ranges, patches = calibrate(model, body, calibration_pictures)
        overrides = _round_weights(rounded.graph, patches) | {
            name: [{"rmin": np.float32(low), "rmax": np.float32(high)}]
            for name, (low, high) in ranges.items()
        }
        onnx.save(rounded, folded)
        quantization.quantize_static(
            folded,
            out_path,
            Feed(calibration_pictures[:1]),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            op_types_to_quantize=_OPERATORS,
            nodes_to_quantize=[node.name for node in body],
            extra_options={"TensorQuantOverrides": overrides},
        )
    quantised = onnx.load(out_path)
    fuse_stem(quantised.graph, model.graph, patches[body[0].name])
    inputs, outputs = ([v.name for v in side] for side in (model.graph.input, model.graph.output))
    quantised = onnx.utils.Extractor(quantised).extract_model(inputs, outputs)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(quantised, {METADATA_KEY: metadata[METADATA_KEY]})
    onnx.save(quantised, out_path)


def _body(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes from the first convolution to the output layers."""
    reached: set[str] = set()
    body = []
    for node in graph.node:
        if node.op_type == "Conv" or (node.op_type in _OPERATORS and reached & set(node.input)):
            reached.add(node.output[0])
            body.append(node)
    return body


def _round_weights(
    graph: onnx.GraphProto, patches: dict[str, Patches]
) -> dict[str, list[dict[str, Any]]]:
    """Round every convolution in place, and return its steps as the quantiser takes them."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    overrides = {}
    for node in graph.node:
        if node.op_type == "Conv":
            weights, *bias = (numpy_helper.to_array(tensors[name]) for name in node.input[1:])
            levels, steps, shift = round_filters(weights, patches[node.name])
            values = [levels * steps[:, None, None, None], *(part + shift for part in bias)]
            for name, value in zip(node.input[1:], values, strict=True):
                tensors[name].CopyFrom(numpy_helper.from_array(value.astype(np.float32), name))
            overrides[node.input[1]] = [
                {"axis": 0, "scale": np.array(step), "zero_point": np.array(0, np.int8)}
                for step in steps
            ]
    return overrides
