"""`crowdwatch backup` and `crowdwatch restore`."""

from pathlib import Path
from typing import Annotated

import typer

from crowdwatch.errors import InputError
from crowdwatch.settings import load_settings

DataDir = Annotated[Path | None, typer.Option(help="The data folder of `serve`.")]


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it.", dir_okay=False)],
    data_dir: DataDir = None,
) -> None:
    """Write everything that is stored, except the secret key, to a file."""
    from crowdwatch.store.backup import write_backup
    from crowdwatch.store.local import local_store

    if not file.parent.is_dir():
        raise InputError(f"The folder {file.parent} does not exist")
    with local_store(load_settings(data_dir=data_dir)) as store:
        records = write_backup(store.db, file)
    print(f"Wrote {records} records to {file}. Keep the secret key too: restoring needs it.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `crowdwatch backup`.")],
    data_dir: DataDir = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what the store holds now.")
    ] = False,
) -> None:
    """Put a backup into the store. It needs the secret key that it was made with."""
    from crowdwatch.store.backup import restore_backup
    from crowdwatch.store.local import local_store

    with local_store(load_settings(data_dir=data_dir)) as store:
        records = restore_backup(store.db, file, replace=replace)
    print(f"Restored {records} records from {file}.")
