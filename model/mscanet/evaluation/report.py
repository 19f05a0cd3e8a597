"""An evaluation for people to read: tables, and pictures of the worst errors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from crowdwatch.vision.annotate import draw_scene
from crowdwatch.vision.images import encode_jpeg
from mscanet.data.sample import Sample
from mscanet.evaluation.robustness import Degraded
from mscanet.evaluation.scores import Outcome, Scores
from mscanet.files import write_atomically
from mscanet.terminal import print_table

_WORST_SHOWN = 10


class Report(Scores):
    """What `mscanet evaluate --json` prints."""

    format_version: Literal[1] = 1
    model: str
    degraded: dict[str, Degraded] | None = None


def print_report(report: Report) -> None:
    print(f"{report.model}, {report.pictures} pictures\n")
    counts = (report.mean_labelled, report.mean_count, report.mae, report.rmse)
    print_table(("", "mean labelled", "mean counted", "MAE", "RMSE"), [("people", *counts)])
    if report.mean_labelled:
        radii = {"4 px": report.at_4px, "8 px": report.at_8px}
        print_table(
            ("within", "precision %", "recall %", "F1 %"),
            [(name, at.precision, at.recall, at.f1) for name, at in radii.items()],
        )
    if nap := report.nap:
        header = ("", "at 0.25", "at 0.5", "mean, 0.05 to 0.5")
        print_table(header, [("nAP %", nap.at_25, nap.at_50, nap.mean)])
    print_table(
        ("crowd size", "pictures", "MAE", "bias", "bias %"),
        [(b.people, b.pictures, b.mae, b.bias, b.bias_percent) for b in report.by_size],
    )
    if report.degraded:
        print_table(
            ("degraded", "mean counted", "change %", "MAE"),
            [(name, d.mean_count, d.change_percent, d.mae) for name, d in report.degraded.items()],
        )


def draw_worst(outcomes: Sequence[Outcome], samples: Sequence[Sample], folder: Path) -> None:
    """The pictures with the largest errors of count: labels on the left, the model on the right."""
    worst = sorted(range(len(outcomes)), key=lambda index: -abs(outcomes[index].error))
    for place, index in enumerate(worst[:_WORST_SHOWN], 1):
        outcome, rgb = outcomes[index], samples[index].rgb
        sides = {"labelled": outcome.labelled_px, "counted": outcome.predicted_px}
        pair = [draw_scene(rgb, xy, caption=f"{len(xy)} {side}") for side, xy in sides.items()]
        path = folder / f"{place:02}-{Path(outcome.name).stem}.jpg"
        write_atomically(path, encode_jpeg(np.hstack(pair), 90))
