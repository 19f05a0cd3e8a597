"""`crowdwatch cameras`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.cli.options import DataDir
from crowdwatch.errors import ConflictError, InputError
from crowdwatch.settings import load_settings

cameras = typer.Typer(help="Import or export cameras as a spreadsheet.", no_args_is_help=True)


@cameras.command("import")
def import_cameras(
    file: Annotated[Path, typer.Argument(help="A CSV file with at least the columns id and url.")],
    data_dir: DataDir = None,
) -> None:
    """Add or change a camera for each row: all rows, or none."""
    from crowdwatch.cli.connection import actor, open_store
    from crowdwatch.config.changes import import_sheet
    from crowdwatch.config.text import read_text

    text, settings = read_text(file), load_settings(data_dir=data_dir)
    with open_store(settings, create=True) as store:
        try:
            changed = import_sheet(text, store, settings, actor())
        except (InputError, ConflictError) as error:
            raise InputError(f"{file}: {error}. Nothing was imported") from None
    print(f"Cameras added or changed: {len(changed)}.")


@cameras.command()
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Write all cameras as CSV, without their passwords."""
    from crowdwatch.cli.connection import open_store
    from crowdwatch.config.sheet import write_sheet

    with open_store(load_settings(data_dir=data_dir)) as store:
        sheet = write_sheet(store.cameras.all().values())
    if file:
        # Without the byte-order mark, Excel reads UTF-8 as the system's code page.
        file.write_bytes(sheet.encode("utf-8-sig"))
    else:
        sys.stdout.buffer.write(sheet.encode())
