"""The `mscanet` command."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer
from pydantic import ValidationError

from crowdwatch.errors import CrowdwatchError, explain

_COMMANDS = ("train", "finetune", "evaluate", "export", "reproduce")
_EXTRA = ("torch", "timm", "safetensors", "onnx", "matplotlib", "defusedxml")


def main() -> None:
    """Whatever the user can mend ends as one line and exit status 1."""
    if not all(map(find_spec, _EXTRA)):
        sys.exit("mscanet: this needs the train extra: in a clone, pip install '.[train]'")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Train, adapt, score and export crowdwatch's head detector.")(lambda: None)
    for name in _COMMANDS:
        app.command()(getattr(import_module(f"{__name__}.{name}"), name))
    try:
        app()
    except (ValidationError, CrowdwatchError, OSError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error)
        sys.exit(f"mscanet: {' '.join(cause.splitlines())}")
