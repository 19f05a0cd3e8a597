"""`crowdwatch keys`."""

import sys
from typing import Annotated, Literal

import typer

from crowdwatch.cli.options import DataDir
from crowdwatch.settings import load_settings

keys = typer.Typer(help="Make, list and revoke named keys.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Who or what uses the key.")]


@keys.command()
def create(
    name: Name,
    role: Annotated[
        Literal["viewer", "operator", "admin", "metrics"], typer.Option(help="What it may do.")
    ] = "viewer",
    data_dir: DataDir = None,
) -> None:
    """Print a new key. It cannot be shown again."""
    from crowdwatch.cli.connection import actor, open_store
    from crowdwatch.store.access import KeyRequest

    request = KeyRequest(name=name, role=role)
    with open_store(load_settings(data_dir=data_dir), create=True) as store:
        _, secret = store.access.create_key(request)
        store.audit.record(actor(), None, "key.created", name, role)
    print(f"Made the {role} key {name}. It is shown only now:", file=sys.stderr)
    print(secret)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's name, role and time of making."""
    from crowdwatch.cli.connection import open_store

    with open_store(load_settings(data_dir=data_dir)) as store:
        for key in store.access.list_keys():
            print(f"{key.name:24} {key.role:9} {key.created_at:%Y-%m-%dT%H:%M:%SZ}")


@keys.command()
def revoke(name: Name, data_dir: DataDir = None) -> None:
    """End a key, with its sessions and event streams."""
    from crowdwatch.cli.connection import actor, open_store

    with open_store(load_settings(data_dir=data_dir)) as store:
        store.access.revoke_key(name)
        store.audit.record(actor(), None, "key.revoked", name)
    print(f"Revoked the key {name}.")
