"""`crowdwatch count`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.settings import load_settings


def count(
    paths: Annotated[list[Path], typer.Argument(help="Images, or folders of them.")],
    as_json: Annotated[bool, typer.Option("--json", help="A line of JSON per image.")] = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image with its heads marked.")
    ] = None,
    cvat: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the points as CVAT labels.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An ONNX file from `mscanet export`.")
    ] = None,
) -> None:
    """Count the people in images. Exits with 1 if any could not be read."""
    from crowdwatch.vision.detector import Detector, usable_cores
    from crowdwatch.vision.folder_count import annotation_paths, count_pictures, find_pictures
    from crowdwatch.vision.labels import check_names, write_cvat

    settings = load_settings(model=model)
    pictures, others = find_pictures(paths, skip=annotate)
    if cvat:
        check_names(picture.name for picture in pictures)
    cores = settings.threads or usable_cores()
    threads = min(cores, len(pictures))
    detector = Detector(settings.model, device=settings.device, threads=cores // threads)
    annotations = annotation_paths(pictures, annotate) if annotate else []
    if sys.stderr.isatty():
        print(f"Counting with {detector.description}", file=sys.stderr)

    labels, failed = [], False
    for picture, reply in count_pictures(detector, pictures, annotations, threads):
        shown = typer.format_filename(picture.path)
        if isinstance(reply, str):
            print(f"crowdwatch: {shown}: {reply}", file=sys.stderr)
            failed = True
            continue
        if cvat:
            labels.append((picture.name.as_posix(), reply))
        line = f"{reply.count:6d}  {shown}"
        print(json.dumps({"path": shown, **dict(reply)}) if as_json else line, flush=True)
    if cvat and labels:
        write_cvat(cvat, labels)
    if others:
        print(f"Files passed over because they are not images: {others}", file=sys.stderr)
    if failed:
        raise typer.Exit(1)
