"""Evens out the sizes of a tensor's channels, which share one int8 range."""

import numpy as np
import onnx
from onnx import numpy_helper
from scipy.cluster.hierarchy import DisjointSet

from mscanet.quantise.calibration import Patches

_PASSES_SCALE_ON = ("Relu", "Add", "Resize")
_STRENGTH = 0.65  # 1 would make the channels equal, and the filters that read them very unequal


def balance_channels(graph: onnx.GraphProto, patches: dict[str, Patches]) -> None:
    """Scale channels where convolutions write them, and undo it where convolutions read them.

    The model computes what it did before.
    """
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    linked = DisjointSet(name for node in graph.node for name in (*node.input, *node.output))
    for node in graph.node:
        if node.op_type in _PASSES_SCALE_ON:
            for name in node.input[: 2 if node.op_type == "Add" else 1]:
                linked.merge(name, node.output[0])

    def multiply(name: str, factors: Patches) -> None:
        values = numpy_helper.to_array(tensors[name])
        factors = factors.reshape(factors.shape + (1,) * (values.ndim - factors.ndim))
        tensors[name].CopyFrom(numpy_helper.from_array(values * factors, name))

    others = [node for node in graph.node if node.op_type not in _PASSES_SCALE_ON]
    for names in linked.subsets():
        writers = [node for node in others if node.output[0] in names]
        readers = [node for node in others if names & set(node.input[:2])]
        if not writers or not readers or any(n.op_type != "Conv" for n in writers + readers):
            continue
        sizes = np.max([np.abs(patches[n.name]).max(axis=(0, 2, 3)) for n in readers], axis=0)
        sizes = sizes.clip(1e-6)  # every channel of a narrow layer may be dead
        gains = (sizes.max() / np.maximum(sizes, sizes.max() / 30)) ** np.float32(_STRENGTH)
        for name in (name for node in writers for name in node.input[1:]):
            multiply(name, gains)
        for node in readers:
            depthwise = tensors[node.input[1]].dims[1] == 1
            multiply(node.input[1], 1 / (gains if depthwise else gains[None]))
