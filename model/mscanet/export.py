"""Writes a network as the ONNX file that crowdwatch serves."""

import copy
import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from crowdwatch.vision.model_file import METADATA_KEY, ModelInfo
from crowdwatch.vision.points import STRIDE
from mscanet.config import CropConfig
from mscanet.data.crops import draw_batch
from mscanet.data.sample import PADDING_GREY, Sample
from mscanet.files import write_atomically
from mscanet.network.model import SIZE_MULTIPLE, MSCANet
from mscanet.quantise import quantise

_CALIBRATION_CROPS = 64


class Served(nn.Module):
    """A network behind the contract of `crowdwatch.vision.model_file`."""

    def __init__(self, network: MSCANet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        height, width = image.shape[1], image.shape[2]
        below, right = (
            (side + SIZE_MULTIPLE - 1) // SIZE_MULTIPLE * SIZE_MULTIPLE - side
            for side in (height, width)
        )
        maps = self.network(functional.pad(image, (0, 0, 0, right, 0, below), value=PADDING_GREY))
        outputs = [maps.logits.sigmoid(), maps.offsets_px]
        if maps.count_logits is not None:
            outputs.append(functional.softplus(maps.count_logits))
        rows, columns = ((side + STRIDE - 1) // STRIDE for side in (height, width))
        return tuple(output[..., :rows, :columns] for output in outputs)


def export(network: MSCANet, info: ModelInfo, path: Path) -> None:
    """Write `network` to `path` in float32."""
    served = Served(copy.deepcopy(network)).cpu().eval()
    axes = {
        "scores": {0: "batch", 1: "h", 2: "w"},
        "offsets_px": {0: "batch", 2: "h", 3: "w"},
    }
    if network.config.count_head:
        axes["counts"] = axes["scores"]
    file = io.BytesIO()
    # The tracing exporter is deprecated, but keeps sizes free and is quick enough to validate with.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            served,
            (torch.zeros((1, 70, 100, 3), dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=list(axes),
            dynamic_axes={"image": {0: "batch", 1: "height", 2: "width"}, **axes},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_model_from_string(file.getvalue())
    onnx.helper.set_model_props(model, {METADATA_KEY: info.model_dump_json()})
    write_atomically(path, model.SerializeToString())


def export_int8(network: MSCANet, info: ModelInfo, path: Path, pictures: Sequence[Sample]) -> None:
    """Write the int8 form, with ranges measured on training crops of `pictures`."""
    crops = draw_batch([(pictures, 1)], _CALIBRATION_CROPS, CropConfig(), np.random.default_rng(0))
    with tempfile.TemporaryDirectory() as folder:
        floats, integers = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        export(network, info, floats)
        quantise(floats, integers, [crop.rgb for crop in crops])
        write_atomically(path, integers.read_bytes())
