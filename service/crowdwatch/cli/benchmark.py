"""`crowdwatch benchmark`."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.errors import InputError
from crowdwatch.settings import load_settings


def benchmark(
    size: Annotated[str, typer.Option(metavar="WxH", help="The cameras' frames.")] = "1920x1080",
    fps: Annotated[float, typer.Option(help="Frames analysed a second, per camera.")] = 2,
    keyframe_s: Annotated[
        float, typer.Option(min=0.04, max=20, help="Seconds between the cameras' keyframes.")
    ] = 1,
    motion: Annotated[bool, typer.Option("--motion", help="With a movement rule.")] = False,
    seconds: Annotated[float, typer.Option(min=0.1, max=3600, help="How long to measure.")] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Measure how many cameras this machine can hold."""
    from crowdwatch.analysis.camera import Camera
    from crowdwatch.worker.inference import Inference
    from crowdwatch.worker.sizing import HEADROOM, measure, write_sample_clip

    width, height = _parse_size(size)
    rules = [{"metric": "dispersal", "warning": 1}] if motion else []
    camera = Camera.model_validate(
        {"id": "sample", "url": "sample.mp4", "fps": fps, "zones": [{"id": "all", "rules": rules}]}
    )
    inference = Inference.from_settings(load_settings())
    print(f"Making a {width}×{height} clip, then measuring for {seconds:g} s…", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        clip = write_sample_clip(Path(folder, camera.url), (width, height), keyframe_s)
        result = measure(inference, clip, camera, seconds)
    if as_json:
        print(result.model_dump_json())
        return
    print(f"Cameras: {result.cameras}, with {HEADROOM:.0%} of the machine to spare")
    print(
        f"Each:    {width}×{height} H.264, keyframes {keyframe_s:g} s apart, {fps:g} fps analysed"
    )
    print(f"Limit:   {result.frames_per_s:g} frames a second on {result.threads} threads")
    print(f"Model:   {result.detector}")


def _parse_size(size: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d{2,4}) ?[xX×] ?(\d{2,4})", size.strip()):
        width, height = map(int, match.groups())
        if min(width, height) >= 64 and width * height <= 7680 * 4320:
            return width // 2 * 2, height // 2 * 2
    raise InputError(f"--size must be like 1920x1080, from 64x64 up to 8K, not {size!r}")
