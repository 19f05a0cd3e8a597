"""The data folder's own files: its lock and the keys that are generated at first start."""

import fcntl
import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import SecretStr

from crowdwatch.errors import ConflictError, InputError
from crowdwatch.settings import Settings

KeyName = Literal["api_key", "secret_key"]


@contextmanager
def locked(data_dir: Path) -> Iterator[None]:
    """Holds the folder. The system lets go of it when this process ends, however it ends."""
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data_dir / "serve.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConflictError(
                f"the data folder {data_dir} is in use by another crowdwatch: "
                "stop that one, or choose another folder with --data-dir"
            ) from None
        yield


def store_id_path(settings: Settings) -> Path:
    """Where `serve` notes which store its Redis held, to notice a loss while it was stopped."""
    url = settings.redis_url.get_secret_value() if settings.redis_url else ""
    return settings.data_dir / f"store-{hashlib.sha256(url.encode()).hexdigest()[:8]}"


def key_path(settings: Settings, name: KeyName) -> Path:
    return settings.data_dir / name


def with_kept_key(settings: Settings, name: KeyName) -> Settings:
    """`settings` with that key, which is read from the data folder unless it is set already."""
    if getattr(settings, name):
        return settings
    path = key_path(settings, name)
    key = path.read_text(encoding="utf-8-sig").strip()
    if not key:
        raise InputError(f"{path} is empty: put the key back, or set CROWDWATCH_{name.upper()}")
    return settings.model_copy(update={name: SecretStr(key)})


def with_generated_key(settings: Settings, name: KeyName) -> Settings:
    """As `with_kept_key`, but makes the key if there is none."""
    path = key_path(settings, name)
    if not getattr(settings, name) and not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(".new")
        with open(draft, "w", opener=lambda file, flags: os.open(file, flags, 0o600)) as file:
            file.write(secrets.token_urlsafe(32) + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return with_kept_key(settings, name)
