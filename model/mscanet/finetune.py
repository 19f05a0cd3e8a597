"""Adapts trained weights to a site's own cameras, within a budget of time."""

import copy
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from crowdwatch import Detector
from crowdwatch.errors import InputError
from crowdwatch.vision.model_file import ModelInfo
from mscanet.config import CropConfig, LossConfig, OptimiserConfig, TrainConfig
from mscanet.data.crowded import draw_crowded
from mscanet.data.folders import read_labels
from mscanet.data.labels import refuse
from mscanet.data.patterns import draw_patterns
from mscanet.data.pictures import Allowance, Pictures
from mscanet.data.sample import Sample
from mscanet.data.sources import Source, split
from mscanet.evaluation.predictions import predict
from mscanet.evaluation.scores import Outcome, Scores, count_matches, score
from mscanet.export import export
from mscanet.network.model import MSCANet
from mscanet.terminal import progress_bar
from mscanet.training.cluster import alone
from mscanet.training.trainer import Trainer
from mscanet.weights import load_weights, save_weights

MIN_FRAMES = 4

_HELD_OUT_SHARE = 0.15
_DRAWN = 180
_EXTRA_SHARE = 0.08
_AXES_CHECKED = 100
# Trained for longer, a model learns its frames by heart and undercounts all others.
_STEPS_PER_FRAME, _FEWEST_STEPS = 12, 300
_TUNED_SHARE = 0.8  # of the result; the starting weights in the rest hold back what it forgets
# The shipped threshold is high, to drop an unseen camera's phantoms. After tuning it drops people.
_TUNED_THRESHOLD = 0.1

_RECIPE = TrainConfig(
    crops=CropConfig(
        scale=(0.8, 1.25), wide_scale=(0.5, 1.8), wide_scale_share=0.15, native_share=0.3
    ),
    optimiser=OptimiserConfig(
        kind="muon", rate=4e-4, backbone_rate=2e-4, warmup_steps=20, decay_share=0.9
    ),
    # One site's frames are too alike to give BatchNorm statistics that hold at night or in a crush.
    frozen_norm_share=1,
)
_STEM = ("backbone.conv_stem", "backbone.bn1")


@dataclass(frozen=True)
class Check:
    """A model's figures on the held-out frames, and its mean count in patterns with nobody."""

    held_out: Scores
    phantoms: float


@dataclass(frozen=True)
class Tuned:
    """What fine-tuning did."""

    frames: int
    steps: int
    before: Check
    after: Check


def adapt(data: Path, start: Path, out: Path, deadline: float, empty: Path | None = None) -> Tuned:
    """Writes the model to `out`, and its weights beside it, by `deadline` (monotonic seconds)."""
    network, info, _ = load_weights(start)
    labels = read_labels(data)
    if len(labels) < MIN_FRAMES:
        raise InputError(f"{data} has {len(labels)} frames; label at least {MIN_FRAMES}")
    training, held_labels = split(labels, _HELD_OUT_SHARE)
    if not any(len(label.xy_px) for label in training):
        raise InputError(f"{data} labels nobody to train on, which would teach the model to say 0")
    allowance = Allowance(_RECIPE.cache_mb)
    frames, held_out = Pictures(training, allowance, info.min_pixels), Pictures(held_labels)
    nobody = read_labels(empty, no_people=True) if empty else []
    # On a site's ordinary frames alone, a model soon forgets both empty scenery and packed crowds.
    extras = {
        "empty": Pictures(nobody, allowance, info.min_pixels),
        "patterns": draw_patterns(_DRAWN, 0),
        "crowded": draw_crowded(frames, _DRAWN, 0),
    }
    sources = [Source("site", 1, frames)]
    sources += [Source(name, _EXTRA_SHARE, pool) for name, pool in extras.items() if pool]

    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        detector = _served(network, info, Path(scratch, "before.onnx"))
        before = _check(detector, held_out)
        closing_s = time.monotonic() - started
    _refuse_swapped_axes(predict(detector, frames[:_AXES_CHECKED]))
    # Shows now, not after the training, that the folder cannot be written.
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()

    trainer = _train(copy.deepcopy(network), sources, deadline - closing_s)
    with torch.no_grad():
        for ours, tuned in zip(network.parameters(), trainer.average.parameters(), strict=True):
            ours.lerp_(tuned.cpu(), _TUNED_SHARE)
    facts = {
        "name": out.stem,
        "steps": info.steps + trainer.done,
        "training_data": (*info.training_data, f"{len(frames)} frames of {data.resolve().name}"),
        "scores": {},  # those of the starting weights no longer hold
    }
    if network.config.count_head:
        facts["threshold"] = min(info.threshold, _TUNED_THRESHOLD)
    info = info.model_copy(update=facts)
    save_weights(network, info, out.with_suffix(".safetensors"))
    after = _check(_served(network, info, out), held_out)
    return Tuned(len(frames), trainer.done, before, after)


def _train(network: MSCANet, sources: Sequence[Source], deadline: float) -> Trainer:
    loss = LossConfig(kind="dense" if network.config.count_head else "matching")
    stem = tuple(name for name in _STEM if f"{name}.weight" in network.state_dict())
    trainer = Trainer(network, _RECIPE.model_copy(update={"loss": loss, "frozen": stem}), alone())
    started = time.monotonic()
    steps = most = max(_STEPS_PER_FRAME * len(sources[0].training), _FEWEST_STEPS)
    with (
        progress_bar("Fine-tuning, %", 100) as advance,
        closing(trainer.batches(sources)) as batches,
    ):
        while trainer.done < steps:
            if trainer.done:
                # Short of time, the schedule follows the clock, so that the rate reaches zero.
                now = time.monotonic()
                pace_s = (now - started) / trainer.done
                steps = min(trainer.done + max(int((deadline - now) / pace_s), 1), most)
            trainer.step(next(batches), steps)
            advance(100 / steps)
    return trainer


def _served(network: MSCANet, info: ModelInfo, path: Path) -> Detector:
    export(network, info, path)
    return Detector(path, threads=torch.get_num_threads())


def _check(detector: Detector, held_out: Sequence[Sample]) -> Check:
    phantoms = [len(detector(pattern.rgb)) for pattern in draw_patterns(18, seed=1)]
    return Check(score(predict(detector, held_out)), float(np.mean(phantoms)))


def _refuse_swapped_axes(outcomes: Sequence[Outcome]) -> None:
    """Swapped points can all lie inside the picture. The starting model tells where heads are."""
    problems = []
    for outcome in outcomes:
        stated, swapped = (
            count_matches(outcome.predicted_px, xy_px, 8)
            for xy_px in (outcome.labelled_px, outcome.labelled_px[:, ::-1])
        )
        if swapped >= max(3 * stated, 4, len(outcome.labelled_px) / 3):
            problems.append(f"{outcome.name}: x and y are swapped in its labels")
    refuse(problems)
