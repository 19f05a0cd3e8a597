"""The `crowdwatch` command."""

import logging
import sys
from importlib import import_module
from importlib.metadata import version as installed_version
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError

from crowdwatch.errors import CrowdwatchError, explain
from crowdwatch.settings import load_settings

# Each command or group of commands, and the module that defines it under that name.
COMMANDS = {
    "demo": "demo",
    "serve": "serve",
    "api": "serve",
    "worker": "worker",
    "count": "count",
    "analyze": "analyze",
    "cameras": "cameras",
    "config": "config",
    "keys": "keys",
    "doctor": "doctor",
    "benchmark": "benchmark",
    "backup": "backup",
    "restore": "backup",
}


def main() -> None:
    """Runs the command line. Whatever the user can mend ends as one line and exit status 1."""
    asked = [name for name in sys.argv[1:2] if name in COMMANDS]
    try:
        _application(asked or list(COMMANDS))()
    except ValidationError as error:
        _fail(explain(error))
    except CrowdwatchError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _application(names: list[str]) -> typer.Typer:
    # Rich's tracebacks can show local variables, which hold secrets.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_start)
    for name in names:
        command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _start(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Watch CCTV cameras and warn when a crowd gathers or gets dangerously dense."""
    if version:
        print(installed_version("crowdwatch"))
        raise typer.Exit
    # Libraries stay at `warning`: below it, HTTP clients log URLs, whose paths are secrets.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("crowdwatch").setLevel(load_settings().log_level.upper())


def _fail(message: str) -> NoReturn:
    print("crowdwatch:", *message.splitlines(), file=sys.stderr)
    sys.exit(1)
