"""`crowdwatch config`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.errors import InputError
from crowdwatch.settings import load_settings

config = typer.Typer(help="Check a configuration file, or print its schema.", no_args_is_help=True)


@config.command()
def check(
    file: Annotated[Path | None, typer.Argument(help="By default, CROWDWATCH_CONFIG.")] = None,
) -> None:
    """Validate a file as `serve --config` would, without starting anything."""
    from crowdwatch.config.site_file import load_site_file

    path = load_settings(config=file).config
    if path is None:
        raise InputError("name the file to check, or set CROWDWATCH_CONFIG")
    site = load_site_file(path)
    print(f"{path} is valid. Cameras: {len(site.cameras)}. Webhooks: {len(site.webhooks)}.")
    for camera in site.cameras:
        for zone in camera.effective_zones:
            if not camera.rules_for(zone):
                print(f"  Zone {zone.id} of {camera.id} has no rule, so it raises no crowd alert.")


@config.command()
def schema() -> None:
    """Print the file's JSON Schema, for editors."""
    from crowdwatch.config.site_file import site_file_schema

    print(json.dumps(site_file_schema(), indent=2))
