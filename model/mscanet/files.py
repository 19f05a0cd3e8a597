"""Writing that a kill or a full disk cannot leave half done."""

import os
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """`path` holds either what it held before or all of `data`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
