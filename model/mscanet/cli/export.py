"""`mscanet export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdwatch.errors import InputError
from crowdwatch.vision.model_file import ModelInfo


def export(
    weights: Annotated[Path, Argument(help="A .safetensors file: weights or a checkpoint.")],
    out: Annotated[Path, Argument(help="The ONNX file to write.")],
    int8: Annotated[
        Path | None, Option(help="Write the int8 form, calibrated on these labelled pictures.")
    ] = None,
    name: Annotated[str | None, Option(help="The name that the service reports.")] = None,
    threshold: Annotated[
        float | None,
        Option(help="The least that counts as a head, from 0 to 1.", show_default="the weights'"),
    ] = None,
) -> None:
    """Write the model file that crowdwatch serves."""
    if out.suffix != ".onnx" or out.is_dir():
        raise InputError(f"the model needs a file whose name ends in .onnx, unlike {out}")

    from mscanet import export as exporter
    from mscanet.data.folders import read_labels
    from mscanet.data.pictures import Pictures
    from mscanet.weights import load_weights

    network, stored, _ = load_weights(weights)
    given = {"name": name, "threshold": threshold}
    info = ModelInfo.model_validate(
        dict(stored) | {k: v for k, v in given.items() if v is not None}
    )
    if threshold is not None and threshold != stored.threshold:
        info = info.model_copy(update={"scores": {}})  # they were measured at the other threshold
    if int8:
        pictures = Pictures(read_labels(int8), min_pixels=info.min_pixels)
        exporter.export_int8(network, info, out, pictures)
    else:
        exporter.export(network, info, out)
    print(f"Wrote {out}")
