"""`mscanet evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from crowdwatch.errors import InputError


def evaluate(
    data: Annotated[Path, Argument(help="A folder of labelled pictures, or its label file.")],
    model: Annotated[
        Path | None, Option(help="An ONNX model file.", show_default="the shipped model")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(help="Score this file instead: lines of `name x y ...`, or of `count --json`."),
    ] = None,
    no_people: Annotated[
        bool, Option("--no-people", help="The pictures show nobody and have no labels.")
    ] = False,
    validation: Annotated[
        float | None, Option(min=0, max=1, help="Only what this validation_share holds out.")
    ] = None,
    degrade: Annotated[
        bool, Option("--degrade", help="Also count small, compressed, grey and dark copies.")
    ] = False,
    worst: Annotated[
        Path | None, Option(help="Draw the ten worst pictures in this folder.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a model, as the service runs it, on labelled pictures."""
    from crowdwatch import Detector
    from mscanet.data.folders import read_labels
    from mscanet.data.pictures import Allowance, Pictures
    from mscanet.data.sources import split
    from mscanet.evaluation.predictions import predict, read_predictions
    from mscanet.evaluation.report import Report, draw_worst, print_report
    from mscanet.evaluation.robustness import score_degraded
    from mscanet.evaluation.scores import score

    if predictions and (model or degrade):
        raise InputError("--predictions runs no model, so it takes neither --model nor --degrade")
    labels = whole = read_labels(data, no_people=no_people)
    if validation is not None and not (labels := split(whole, validation)[1]):
        raise InputError(f"a validation share of {validation} holds out none of {data}")
    pictures = Pictures(labels, Allowance(1024))
    if predictions:
        outcomes = read_predictions(predictions, labels, pictures, whole)
        report = Report(**dict(score(outcomes)), model=predictions.name)
    else:
        detector = Detector(model)
        outcomes = predict(detector, pictures)
        report = Report(**dict(score(outcomes)), model=detector.description)
        if degrade:
            report.degraded = score_degraded(detector, pictures, report.mean_count)
    if worst:
        draw_worst(outcomes, pictures, worst)
    if as_json:
        print(report.model_dump_json())
    else:
        print_report(report)
