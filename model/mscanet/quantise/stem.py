"""Feeds a picture's bytes straight into the first int8 convolution."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from mscanet.quantise.calibration import Patches
from mscanet.quantise.rounding import round_filters

_GREY = 116


def fuse_stem(graph: onnx.GraphProto, float_graph: onnx.GraphProto, patches: Patches) -> None:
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
    gain, lift = arrays[scaling.input[1]], _GREY - arrays[centring.input[1]]
    levels, steps, shift = round_filters(weights * gain, patches / gain - lift)
    bias = arrays[stem.input[2]] + (weights * gain * lift).sum(axis=(1, 2, 3)) + shift

    width = len(weights)
    row = np.zeros((2, width, 3, 8, 3), np.int8)  # output pixel, filter, y, x, colour
    row[0, :, :, 3:6] = row[1, :, :, 5:8] = levels.transpose(0, 2, 3, 1)
    constants = {
        "by_four": np.array([0, 0, -1, 12]),
        "by_one": np.array([0, 0, -1, width]),
        "pixel_scale": np.float32(1),
        "pixel_zero": np.uint8(_GREY),
        "weights": row.reshape(2 * width, 3, 2, 12).transpose(0, 3, 1, 2),
        "weight_scale": np.tile(steps, 2).astype(np.float32),
        "weight_zero": np.zeros(2 * width, np.int8),
        "bias": np.tile(bias / steps, 2).round().astype(np.int32),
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
