"""The weights file: a network's tensors in safetensors, with all that is needed to rebuild it.

The metadata entry `mscanet` holds the format version, the `NetworkConfig` and the `ModelInfo`,
whose `steps` is how long the weights were trained. A run's checkpoint is such a file too, with
the trainer's state in further tensors whose names start with `state/`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from crowdwatch.errors import InputError, explain
from crowdwatch.vision.model_file import ModelInfo
from mscanet.config import NetworkConfig
from mscanet.files import write_atomically
from mscanet.network.model import MSCANet

_METADATA_KEY = "mscanet"
_STATE = "state/"


class _Header(BaseModel):
    format_version: Literal[1] = 1
    network: NetworkConfig
    info: ModelInfo


class Weights(NamedTuple):
    """What a weights file holds. `state` is empty unless the file is a checkpoint."""

    network: MSCANet
    info: ModelInfo
    state: dict[str, Tensor]


def save_weights(
    network: MSCANet, info: ModelInfo, path: Path, state: Mapping[str, Tensor] | None = None
) -> None:
    """Write `network` to `path`, all or nothing."""
    tensors = network.state_dict() | {_STATE + name: value for name, value in (state or {}).items()}
    header = _Header(network=network.config, info=info).model_dump_json()
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    write_atomically(path, save(plain, {_METADATA_KEY: header}))


def load_weights(path: Path) -> Weights:
    """The network in `path`, on the CPU and ready to evaluate. Nothing is downloaded."""
    if not path.is_file():
        raise InputError(f"there is no weights file {path}")
    try:
        with safe_open(path, "pt") as file:
            header = _Header.model_validate_json((file.metadata() or {})[_METADATA_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError):
        raise InputError(
            f"{path} is not a .safetensors file from mscanet, or it is cut off"
        ) from None
    except ValidationError as error:
        raise InputError(f"{path} is damaged or too new: {explain(error)}") from None
    state = {n.removeprefix(_STATE): tensors.pop(n) for n in list(tensors) if n.startswith(_STATE)}
    network = MSCANet(header.network)
    try:
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(f"the tensors in {path} do not fit the network that it states") from None
    return Weights(network.eval(), header.info, state)
