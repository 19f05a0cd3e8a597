"""The protocols of the paper's Tables 1-9 on ShanghaiTech."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel
from torch.utils.flop_counter import FlopCounterMode

from crowdwatch import Detector
from crowdwatch.errors import InputError
from mscanet.config import TrainConfig
from mscanet.config_file import changed, load_config
from mscanet.data.folders import read_labels
from mscanet.data.labels import Label
from mscanet.data.pictures import Allowance, Pictures
from mscanet.data.sample import Sample
from mscanet.data.sources import Source, split
from mscanet.evaluation.predictions import predict
from mscanet.files import write_atomically
from mscanet.network.model import MSCANet
from mscanet.training.cluster import alone
from mscanet.training.run import CHECKPOINT, MODEL, Record, Run
from mscanet.training.speed import fastest_precision


class Row(NamedTuple):
    """A line of a table. `trained` and `tested` name the parts; the paper's "MSE" is the RMSE."""

    table: int
    config: str
    trained: str
    tested: str
    mae: float | None
    rmse: float | None

    @property
    def run(self) -> str:
        return f"{self.config}-{self.trained}"


ROWS = (
    Row(1, "paper", "A", "A", 51.6, 82.7),
    Row(1, "paper", "B", "B", 6.2, 10.2),
    Row(2, "paper", "AB", "AB", 24.4, 53.7),
    Row(3, "paper", "A", "B", 18.2, 28.7),
    Row(4, "paper", "AB", "B", 7.5, 10.8),
    Row(5, "paper", "AB", "A", 53.7, 87.7),
    Row(6, "paper-no-fusion", "A", "A", None, None),  # described beside Table 6, with no figure
    Row(6, "paper-agsa-0", "A", "A", 53.0, 84.9),
    Row(6, "paper-agsa-1", "A", "A", 53.5, 86.6),
    Row(6, "paper-agsa-2", "A", "A", 52.0, 83.4),
    Row(6, "paper", "A", "A", 51.6, 82.7),
    Row(7, "paper", "A", "A", 51.6, 82.7),
    Row(7, "paper-alpha-4", "A", "A", 52.7, 85.5),
    Row(7, "paper-alpha-6", "A", "A", 52.1, 87.6),
    Row(7, "paper-alpha-8", "A", "A", 50.6, 83.5),
    Row(8, "paper", "A", "A", 51.6, 82.7),
    Row(8, "paper-separable", "A", "A", 52.7, 84.4),
    Row(9, "paper-no-channel", "A", "A", 56.7, 91.3),  # as in the table; its text swaps the two
    Row(9, "paper-no-spatial", "A", "A", 53.4, 91.4),
    Row(9, "paper", "A", "A", 51.6, 82.7),
)

_SMOKE = {
    "network": {"width": 8},
    "crops": {"size_px": 32},
    "steps": 2,
    "batch_size": 2,
    "pretrained": False,
    "frozen": ["backbone"],
}
_SMOKE_PICTURES, _SMOKE_SIDE_PX = 2, 96
_VALIDATION_SHARE = 0.1


class _Errors(BaseModel):
    """Counted minus labelled, for each test picture of each part that was tested."""

    format_version: Literal[1] = 1
    by_part: dict[str, list[int]] = {}


class Cost(NamedTuple):
    """What is left to do. `hours` assumes that whole steps run as fast as one convolution does."""

    runs: int
    steps: int
    petaflop: float
    hours: float
    gigabytes: float


class Reproduction:
    """The runs behind `rows`, each in its own folder. Whatever is finished there is not redone."""

    def __init__(self, rows: Sequence[Row], data: Path, folder: Path, *, smoke: bool) -> None:
        self._rows, self._smoke = rows, smoke
        parts = sorted({part for row in rows for part in row.trained + row.tested})
        self._parts = {part: _part_folder(data, part) for part in parts}
        self._folder = folder / "smoke" if smoke else folder
        self._allowance = Allowance(TrainConfig().cache_mb)

    def cost(self) -> Cost:
        """Of the runs that are not finished, from their checkpoints on."""
        left = {row.run: row for row in self._rows if not self._errors(row).by_part}
        configs = [self._config(row) for row in left.values()]
        sizes = [_size(config) for config in configs]
        steps = [c.steps - self._steps_done(run) for run, c in zip(left, configs, strict=True)]
        flop = sum(count * size[0] for count, size in zip(steps, sizes, strict=True))
        parameters = [size[1] for size in sizes]
        # Each run leaves its weights and its ONNX file. A checkpoint, four times that, is briefly
        # there twice.
        disk = 4 * (2 * sum(parameters) + 8 * max(parameters, default=0))
        return Cost(len(left), sum(steps), flop / 1e15, flop / _flop_per_s() / 3600, disk / 1e9)

    def results(self) -> list[tuple[float, float]]:
        """Our MAE and RMSE for each row, after training and testing whatever is missing."""
        todo = [row for row in self._rows if set(row.tested) - set(self._errors(row).by_part)]
        sources = {part: self._source(part) for part in {p for row in todo for p in row.trained}}
        tests = {part: self._test_set(part) for part in {p for row in todo for p in row.tested}}
        for row in todo:
            folder, errors = self._folder / row.run, self._errors(row)
            if not errors.by_part:
                print(f"{row.config} on part {row.trained}")
                chosen = [sources[part] for part in row.trained]
                config = changed(self._config(row), {"sources": []})
                Run(config, chosen, folder, alone()).finish()
            for part in set(row.tested) - set(errors.by_part):
                outcomes = predict(Detector(folder / MODEL), tests[part])
                errors.by_part[part] = [outcome.error for outcome in outcomes]
                write_atomically(folder / "errors.json", errors.model_dump_json().encode())
            (folder / CHECKPOINT).unlink(missing_ok=True)
        pooled = (
            np.concatenate([self._errors(row).by_part[part] for part in row.tested])
            for row in self._rows
        )
        return [(float(abs(e).mean()), float(np.sqrt(np.square(e).mean()))) for e in pooled]

    def _config(self, row: Row) -> TrainConfig:
        return changed(load_config(row.config), _SMOKE if self._smoke else {})

    def _steps_done(self, run: str) -> int:
        history = self._folder / run / "history.json"
        if not (history.exists() and history.with_name(CHECKPOINT).exists()):
            return 0
        return Record.model_validate_json(history.read_bytes()).entries[-1].step

    def _errors(self, row: Row) -> _Errors:
        path = self._folder / row.run / "errors.json"
        return _Errors.model_validate_json(path.read_bytes()) if path.exists() else _Errors()

    def _source(self, part: str) -> Source:
        labels = read_labels(self._parts[part] / "train_data")
        training, validation = split(labels, _VALIDATION_SHARE)
        name = f"ShanghaiTech {part}"
        # Merged, every picture is as likely as any other.
        if self._smoke:
            return Source(name, len(labels), _corners(training), _corners(validation or training))
        return Source(name, len(labels), Pictures(training, self._allowance), Pictures(validation))

    def _test_set(self, part: str) -> Sequence[Sample]:
        labels = read_labels(self._parts[part] / "test_data")
        return _corners(labels) if self._smoke else Pictures(labels)


def _part_folder(data: Path, part: str) -> Path:
    """The authors' archive has `part_A_final`, and the common copies `part_A`."""
    names = (f"part_{part}", f"part_{part}_final")
    if not (folder := next(filter(Path.is_dir, map(data.joinpath, names)), None)):
        raise InputError(f"{data} is not ShanghaiTech's folder: it holds no {' or '.join(names)}")
    return folder


def _corners(labels: Sequence[Label]) -> list[Sample]:
    side = _SMOKE_SIDE_PX
    return [
        replace(one, rgb=one.rgb[:side, :side], xy_px=one.xy_px[(one.xy_px < side).all(axis=1)])
        for one in Pictures(labels[:_SMOKE_PICTURES])
    ]


def _size(config: TrainConfig) -> tuple[int, int]:
    """The floating-point operations of a step, and the number of parameters."""
    side = config.crops.size_px
    with torch.device("meta"):
        network = MSCANet(config.network).eval()
        with FlopCounterMode(display=False) as counter:
            network(torch.zeros((config.batch_size, side, side, 3), dtype=torch.uint8))
    # The backward pass costs twice the forward one.
    return 3 * counter.get_total_flops(), sum(p.numel() for p in network.parameters())


def _flop_per_s() -> float:
    device = alone().device
    ones = partial(torch.ones, device=device, dtype=fastest_precision(device))
    maps, filters = ones(8, 256, 18, 18), ones(256, 256, 3, 3)
    output = torch.conv2d(maps, filters)
    started, repeats = time.perf_counter(), 0
    while time.perf_counter() - started < 0.3:
        torch.conv2d(maps, filters)[0, 0, 0, 0].item()
        repeats += 1
    return repeats * 2 * output.numel() * filters[0].numel() / (time.perf_counter() - started)
