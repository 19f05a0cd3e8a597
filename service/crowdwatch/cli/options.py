"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Host = Annotated[str | None, typer.Option(help="The address to listen on; by default, loopback.")]
Port = Annotated[int | None, typer.Option(help="The port to listen on; by default, 8000.")]
DataDir = Annotated[Path | None, typer.Option(help="The folder of the keys and the own Redis.")]
Config = Annotated[Path | None, typer.Option(help="A YAML file of cameras and webhooks.")]
