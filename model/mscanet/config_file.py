"""Reads a run's config from YAML: a file of the user's, or a shipped one by its name."""

from pathlib import Path
from typing import Any

from crowdwatch.config.document import load_document
from crowdwatch.errors import InputError
from mscanet.config import TrainConfig

_SHIPPED = Path(__file__).parent / "configs"


def shipped_configs() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def load_config(name: str) -> TrainConfig:
    """The config in the file or of the name `name`, with what it extends filled in."""
    return TrainConfig.model_validate(_values(name, Path(), ()))


def changed(config: TrainConfig, changes: dict[str, Any]) -> TrainConfig:
    """`config` with `changes`, which are nested as in a file."""
    return TrainConfig.model_validate(_merge(config.model_dump(exclude_unset=True), changes))


def _values(name: str, folder: Path, seen: tuple[Path, ...]) -> dict[str, Any]:
    path = (_SHIPPED / f"{name}.yaml" if name in shipped_configs() else folder / name).resolve()
    if not path.is_file():
        where, shipped = f"{seen[-1]}, extends: " if seen else "", ", ".join(shipped_configs())
        raise InputError(f"{where}{name} is neither a file nor one of {shipped}")
    if path in seen:
        raise InputError(f"{path} extends itself")
    values = load_document(path, TrainConfig).model_dump(exclude_unset=True)
    base = values.pop("extends", None)
    return _merge(_values(base, path.parent, (*seen, path)), values) if base else values


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }
