"""The store, for commands that work on it whether or not the service is running."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from getpass import getuser

from crowdwatch.data_folder import with_generated_key
from crowdwatch.errors import InputError
from crowdwatch.settings import Settings
from crowdwatch.store import Store
from crowdwatch.store.local import local_store


@contextmanager
def open_store(settings: Settings, *, create: bool = False) -> Iterator[Store]:
    """With `create`, a data folder that does not exist yet is set up as `serve` would."""
    if not settings.redis_url and not (settings.data_dir / "redis").exists():
        if not create:
            raise InputError(
                f"{settings.data_dir} holds no data: name the service's folder with --data-dir, "
                "or set CROWDWATCH_REDIS_URL"
            )
        settings = with_generated_key(settings, "secret_key")
    with local_store(settings) as store:
        store.open()
        yield store


def actor() -> str:
    """Who runs this command, for the audit log. A container's user may have no name."""
    user = f"uid {os.getuid()}"
    with suppress(KeyError, OSError):
        user = getuser()
    return f"{user} (command line)"
