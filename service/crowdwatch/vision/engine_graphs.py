"""The forms of a float model that suit a GPU."""

import warnings

import onnx
from onnx import helper
from onnxruntime.transformers.float16 import convert_float_to_float16


def for_gpu(model_bytes: bytes, *, half: bool) -> bytes:
    """The same model, with the same inputs and outputs, computing in float16 if `half`."""
    model = onnx.load_model_from_string(model_bytes)
    _pad_floats(model.graph)
    if half:
        # The counts are summed over a whole picture, so their last step stays exact.
        with warnings.catch_warnings(action="ignore"):
            model = convert_float_to_float16(model, keep_io_types=True, op_block_list=["Softplus"])
    converted: bytes = model.SerializeToString()
    return converted


def _pad_floats(graph: onnx.GraphProto) -> None:
    """Neither CUDA nor TensorRT pads bytes, and would hand that step back to the CPU."""
    place, pad = next((i, n) for i, n in enumerate(graph.node) if n.op_type == "Pad")
    casts = [
        helper.make_node(
            "Cast", [name], [f"{name}_float"], f"{name}_cast", to=onnx.TensorProto.FLOAT
        )
        for name in (pad.input[0], pad.input[2])
    ]
    pad.input[0], pad.input[2] = (cast.output[0] for cast in casts)
    for cast in casts:
        graph.node.insert(place, cast)
    del graph.value_info[:]
