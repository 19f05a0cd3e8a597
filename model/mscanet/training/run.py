"""A whole training run in its folder: start or resume, validate, and write the results."""

import logging
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Literal

import torch
import yaml
from pydantic import BaseModel

from crowdwatch import Detector
from crowdwatch.errors import InputError, UnavailableError
from crowdwatch.vision.model_file import TRAINABLE_WEIGHTS, ModelInfo
from mscanet.config import TrainConfig
from mscanet.data.sources import Source
from mscanet.evaluation.predictions import predict
from mscanet.evaluation.scores import score
from mscanet.export import export
from mscanet.files import write_atomically
from mscanet.network.model import MSCANet
from mscanet.terminal import progress_bar
from mscanet.training.cluster import Cluster
from mscanet.training.history import Entry, draw_curves
from mscanet.training.trainer import Trainer
from mscanet.weights import load_weights, save_weights

CHECKPOINT, WEIGHTS, MODEL = "checkpoint.safetensors", "weights.safetensors", "model.onnx"

_FREE_TO_CHANGE = {"checkpoint_steps", "validation_steps", "cache_mb"}


class Record(BaseModel):
    """A run's settings and history. The checkpoint holds it, so the two never disagree."""

    format_version: Literal[1] = 1
    config: TrainConfig
    pictures: dict[str, int]
    earlier_steps: int = 0
    entries: list[Entry] = []


class Run:
    """Trains by `config` in `folder`, going on from the checkpoint there if there is one."""

    def __init__(
        self, config: TrainConfig, sources: Sequence[Source], folder: Path, cluster: Cluster
    ) -> None:
        self.config, self.sources, self.folder = config, sources, folder
        pictures = {source.name: len(source.training) for source in sources}
        self.record = Record(config=config, pictures=pictures)
        if config.keep == "best" and not any(source.validation for source in sources):
            raise InputError("keep: best needs validation pictures; raise a validation_share")
        torch.manual_seed(config.seed)
        if (folder / CHECKPOINT).exists():
            self._resume(cluster)
        else:
            self._start(cluster)
        if not cluster.agree(self.trainer.done):
            raise InputError(f"the processes see different checkpoints: all must share {folder}")

    def _start(self, cluster: Cluster) -> None:
        config, learnt_from = self.config, tuple(self.record.pictures)
        if config.start_from is None:
            network = _new_network(config)
        else:
            path = TRAINABLE_WEIGHTS if config.start_from == "shipped" else Path(config.start_from)
            network, earlier, _ = load_weights(path)
            if "network" in config.model_fields_set and network.config != config.network:
                raise InputError(f"{path} holds another network than the config states")
            self.record.earlier_steps = earlier.steps
            learnt_from = tuple(dict.fromkeys(earlier.training_data + learnt_from))
        self.info = ModelInfo(**config.serving.model_dump(), training_data=learnt_from)
        self.trainer = Trainer(network, config, cluster)

    def _resume(self, cluster: Cluster) -> None:
        average, self.info, state = load_weights(self.folder / CHECKPOINT)
        if "record" not in state:
            raise InputError(f"{self.folder / CHECKPOINT} holds weights, but no run to resume")
        saved = Record.model_validate_json(state["record"].numpy().tobytes())
        changes = {name for name, value in self.config if value != getattr(saved.config, name)}
        if saved.pictures != self.record.pictures:
            changes.add("pictures")
        if changes := changes - _FREE_TO_CHANGE:
            raise InputError(
                f"{self.folder} holds a run that differs in {', '.join(sorted(changes))}: "
                "put that back to resume it, or choose another folder"
            )
        self.record = saved
        self.trainer = Trainer(MSCANet(average.config), self.config, cluster)
        self.trainer.restore(average, state)

    def finish(self) -> None:
        """Train to the last step."""
        config, trainer = self.config, self.trainer
        first = trainer.cluster.rank == 0
        if first:
            settings = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False)
            write_atomically(self.folder / "config.yaml", settings.encode())
            print(
                f"Training from step {trainer.done} to {config.steps} on {trainer.cluster.device}"
            )
        losses = []
        with (
            progress_bar("Training", config.steps, trainer.done, shown=first) as advance,
            closing(trainer.batches(self.sources)) as batches,
        ):
            while trainer.done < config.steps:
                losses.append(trainer.step(next(batches), config.steps))
                advance(1)
                validate = trainer.done % config.validation_steps == 0
                validate |= trainer.done == config.steps
                if validate or trainer.done % config.checkpoint_steps == 0:
                    if first:
                        means = {name: fmean(step[name] for step in losses) for name in losses[0]}
                        self._save(Entry(step=trainer.done, losses=means), validate)
                    losses.clear()

    def _save(self, entry: Entry, validate: bool) -> None:
        info = self.info.model_copy(update={"steps": self.record.earlier_steps + entry.step})
        if validate:
            self._validate(entry, info)
        self.record.entries.append(entry)
        record = self.record.model_dump_json(indent=1).encode()
        write_atomically(self.folder / "history.json", record)
        write_atomically(self.folder / "curves.png", draw_curves(self.record.entries))
        # The checkpoint comes last: a kill before it repeats the rest, and loses none of it.
        state = self.trainer.state()
        state["record"] = torch.frombuffer(bytearray(record), dtype=torch.uint8)
        save_weights(self.trainer.average, info, self.folder / CHECKPOINT, state)
        print(entry, flush=True)

    def _validate(self, entry: Entry, info: ModelInfo) -> None:
        """Scores the exported file in the service's Detector, so the figures are those served."""
        candidate = self.folder / ".candidate.onnx"
        export(self.trainer.average, info, candidate)
        detector = Detector(candidate, threads=torch.get_num_threads())
        for source in self.sources:
            if source.validation:
                scores = score(predict(detector, source.validation))
                entry.mae[source.name] = scores.mae
                if scores.mean_labelled:
                    entry.f1_8px[source.name] = scores.at_8px.f1
        earlier = (other.mean_mae for other in self.record.entries if other.mae)
        if self.config.keep == "last" or all(entry.mean_mae < mae for mae in earlier):
            save_weights(self.trainer.average, info, self.folder / WEIGHTS)
            candidate.replace(self.folder / MODEL)
        candidate.unlink(missing_ok=True)


def _new_network(config: TrainConfig) -> MSCANet:
    # timm warns that the ImageNet classifier is left out, which is what we ask of it.
    logging.getLogger("timm").setLevel(logging.ERROR)
    try:
        return MSCANet(config.network, pretrained=config.pretrained)
    except OSError:
        raise UnavailableError(
            f"the ImageNet weights of {config.network.backbone} could not be downloaded from "
            "Hugging Face: check the connection. A config can do without them, through "
            "`start_from` or `pretrained: false`"
        ) from None
    except (RuntimeError, ValueError, IndexError, AssertionError) as error:
        raise InputError(
            f"network: this backbone and its stages cannot be built: {error}"
        ) from None
