"""`mscanet finetune`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdwatch.errors import InputError
from crowdwatch.vision.model_file import TRAINABLE_WEIGHTS
from mscanet.terminal import print_table


def finetune(
    folder: Annotated[Path, Argument(help="Labelled frames from the site's cameras.")],
    out: Annotated[Path, Option(help="The model file to write.")] = Path("finetuned.onnx"),
    minutes: Annotated[
        float, Option(min=0, max=1e5, help="The longest that the whole command takes.")
    ] = 10,
    empty: Annotated[Path | None, Option(help="A folder of pictures with nobody in them.")] = None,
    start: Annotated[
        Path, Option(help="The weights to start from.", show_default="the shipped ones")
    ] = TRAINABLE_WEIGHTS,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier model.")] = False,
) -> None:
    """Adapt the shipped model to a site's own cameras."""
    deadline = time.monotonic() + 60 * minutes
    if out.suffix != ".onnx" or out.is_dir():
        raise InputError(f"--out must be a file whose name ends in .onnx, not {out}")
    for path in (out, out.with_suffix(".safetensors")):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists: choose another --out, or pass --overwrite")

    from mscanet.finetune import adapt
    from mscanet.training.speed import tune_process

    tune_process()
    tuned = adapt(folder, start, out, deadline, empty)
    before, after = tuned.before.held_out, tuned.after.held_out
    print(f"{tuned.steps} steps on {tuned.frames} frames; {after.pictures} more were held out.\n")
    print_table(
        ("", "before", "after"),
        [
            ("held-out MAE", before.mae, after.mae),
            ("held-out bias", *(s.mean_count - s.mean_labelled for s in (before, after))),
            ("held-out F1 % at 8 px", before.at_8px.f1, after.at_8px.f1),
            ("mean count in empty patterns", tuned.before.phantoms, tuned.after.phantoms),
        ],
    )
    if after.mae >= before.mae and after.at_8px.f1 <= before.at_8px.f1:
        print(f"Wrote {out}, but it is no better on the held-out frames: keep the model you have.")
    else:
        print(f"Wrote {out}. To use it: CROWDWATCH_MODEL={out} crowdwatch serve")
