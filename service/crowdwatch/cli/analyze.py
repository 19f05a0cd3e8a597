"""`crowdwatch analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.settings import load_settings


def analyze(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A video, or a .jsonl file of head points.")
    ],
    camera: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="One camera's zones and rules, as JSON or YAML."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="A line of JSON per reading, with its alert events.")
    ] = False,
    csv: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row per zone and frame.")
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an annotated video.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report with plots.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the recording began, such as 2027-01-02T18:30."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An ONNX file from `mscanet export`.")
    ] = None,
) -> None:
    """Run a camera's zones and rules over a recording."""
    from crowdwatch.recording.job import Job

    Job(source, camera, start, as_json, csv, video, report).run(load_settings(model=model))
