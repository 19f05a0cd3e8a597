"""Copies half of the default model's training data in about 40 MB: `make_pack.py DATA PACK`.

The pictures keep their size and are compressed harder, to travel to a machine with a GPU. DATA
also holds what `extra_data/make.sh` makes.
"""

import shutil
import sys
from pathlib import Path

from PIL import Image

FOLDERS = [
    "shanghaitech/part_A/train_data",
    "shanghaitech/part_B/train_data",
    "no_people/train",
    "rendered",
    "scenery",
]


def kept(name: str) -> bool:
    return Path(name).stem[-1] not in "13579"


data, pack = map(Path, sys.argv[1:])
for source in (path for folder in FOLDERS for path in (data / folder).rglob("*.*")):
    if not kept(source.name):
        continue
    target = pack / source.relative_to(data)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".jpg":
        # Readers tell formats by content, and the names decide the validation split.
        Image.open(source).save(target, "WEBP", quality=30, method=2)
    elif source.suffix == ".csv":
        rows = source.read_text().splitlines(keepends=True)
        target.write_text("".join(row for row in rows if kept(row.split(",")[0])))
    else:
        shutil.copyfile(source, target)
