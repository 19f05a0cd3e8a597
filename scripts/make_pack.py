"""Copies half of the default model's training data in about 32 MB: `make_pack.py DATA PACK`.

The pictures keep their size and are compressed harder, to travel to a machine with a GPU.
"""

import shutil
import sys
from pathlib import Path

from PIL import Image

FOLDERS = ["shanghaitech/part_A/train_data", "shanghaitech/part_B/train_data", "no_people/train"]

data, pack = map(Path, sys.argv[1:])
for source in (path for folder in FOLDERS for path in (data / folder).rglob("*.*")):
    if source.stem[-1] in "13579":
        continue
    target = pack / source.relative_to(data)
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.suffix == ".jpg":
        # Readers tell formats by content, and the names decide the validation split.
        Image.open(source).save(target, "WEBP", quality=50, method=2)
    else:
        shutil.copyfile(source, target)
