"""The label files of published data sets, which have one for each picture."""

import json
from collections.abc import Sequence
from pathlib import Path
from zlib import error as DecompressionError

from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError
from mscanet.data.labels import as_points
from mscanet.data.sample import Points

# From the picture's folder.
_PLACES = (
    "../ground_truth/GT_{}.mat",  # ShanghaiTech
    "../ground-truth/GT_{}.mat",  # ShanghaiTech, in its other common packaging
    "{}_ann.mat",  # UCF-QNRF
    "../mats/{}.mat",  # NWPU-Crowd
    "../jsons/{}.json",  # NWPU-Crowd, which publishes both
    "../gt/{}.txt",  # JHU-Crowd++
    "../ground_truth/{}.mat",  # Beijing BRT
)


def label_file(picture: Path) -> Path | None:
    """The picture's own label file, in any of the published layouts."""
    return next(filter(Path.is_file, (_at(place, picture) for place in _PLACES)), None)


def files_without_picture(pictures: Sequence[Path]) -> list[Path]:
    """The label files that lie among those of `pictures`, but belong to none of them."""
    strays: set[Path] = set()
    for place in _PLACES:
        own = set(filter(Path.is_file, (_at(place, picture) for picture in pictures)))
        for folder in {path.parent for path in own}:
            strays |= set(folder.glob(Path(place).name.format("[!.]*"))) - own
    return sorted(strays)


def _at(place: str, picture: Path) -> Path:
    up = place.startswith("../")
    return picture.parents[up] / place.removeprefix("../").format(picture.stem)


def read_points(path: Path) -> Points:
    """The heads in a file that `label_file` found."""
    try:
        if path.suffix == ".txt":
            # x and y are followed by the head's size, occlusion and blur.
            rows = map(str.split, read_text(path).splitlines())
            return as_points([row[:2] for row in rows if row])
        if path.suffix == ".json":
            return as_points(json.loads(path.read_bytes())["points"])
        values = loadmat(path)
        if "image_info" in values:
            return as_points(values["image_info"][0, 0][0, 0][0])
        return as_points(values["annPoints" if "annPoints" in values else "loc"])
    except InputError:
        raise
    except KeyError:
        raise InputError(f"{path} holds no head points") from None
    except NotImplementedError:
        raise InputError(f"{path} is a MATLAB 7.3 file: save it again with -v7") from None
    except (ValueError, TypeError, IndexError, OSError, MatReadError, DecompressionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
