"""Works out what kind of labelled data a path holds, and pairs each picture with its labels."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError
from mscanet.data import published
from mscanet.data.labels import PICTURE_NAME, Annotation, Label, PictureFinder, as_points, refuse
from mscanet.data.sample import Points
from mscanet.data.sheet import read_sheet
from mscanet.data.tools import read_cvat, read_label_studio, without_upload_prefix

_SPLIT = re.compile(r"(train|val|valid|validation|test)(_data)?", re.IGNORECASE)
_READERS: dict[str, Callable[[Path], list[Annotation]]] = {
    ".xml": read_cvat,
    ".json": read_label_studio,
    ".csv": read_sheet,
    ".tsv": read_sheet,
}

_Found = dict[Path, tuple[Points, tuple[int, int] | None]]


def read_labels(path: Path, *, no_people: bool = False) -> list[Label]:
    """The labels of every picture in a folder, or beside the label file or list at `path`.

    No picture is opened. One that has no labels is refused: taking it for empty would teach the
    model to miss people. Only `no_people` says that a whole folder is empty.
    """
    if not path.exists():
        raise InputError(f"there is no folder or file {path}")
    if path.is_file() and path.suffix.lower() not in (*_READERS, ".txt"):
        raise InputError(
            f"{path} is not a folder, a CVAT .xml, a Label Studio .json or a .csv: "
            "unpack an archive, and save a workbook as CSV"
        )
    path = Path(os.path.abspath(path))  # noqa: PTH100 - resolving links would leave the layout
    folder = path if path.is_dir() else path.parent
    pictures = _pictures_under(folder)
    if not pictures:
        raise InputError(f"{folder} holds no pictures")
    found: _Found
    if no_people:
        _check_nobody(folder, pictures)
        _check_one_split(folder, pictures)
        found = dict.fromkeys(pictures, (as_points([]), None))
    elif path.is_file() and path.suffix.lower() == ".txt":
        found = _from_own_files(_listed(path, pictures))
    elif path.is_dir() and any(map(published.label_file, pictures)):
        _check_one_split(folder, pictures)
        found = _from_own_files(pictures)
        refuse([f"{file} has no picture" for file in published.files_without_picture(pictures)])
    else:
        _check_one_split(folder, pictures)
        found = _from_one_file(_only_label_file(folder) if path.is_dir() else path, pictures)
    uses = Counter(picture.name for picture in found)
    return [
        Label(p.name if uses[p.name] == 1 else p.relative_to(folder).as_posix(), p, *found[p])
        for p in sorted(found)
    ]


def _pictures_under(folder: Path) -> list[Path]:
    pictures = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        visible = (name for name in files if not name.startswith("."))
        pictures += [Path(parent, name) for name in visible if PICTURE_NAME.fullmatch(name)]
    return sorted(pictures)


def _check_nobody(folder: Path, pictures: list[Path]) -> None:
    labelled = list(filter(None, map(published.label_file, pictures)))
    for file in _label_files(folder):
        with suppress(InputError):  # it may hold something else, such as the pictures' credits
            if any(len(entry.xy_px) for entry in _READERS[file.suffix.lower()](file)):
                labelled.append(file)
    if labelled:
        raise InputError(f"{folder} was said to show nobody, but has labels: {labelled[0]}")


def _check_one_split(folder: Path, pictures: list[Path]) -> None:
    """Test pictures must not slip into training because the folder above them was named."""
    parts = {part for picture in pictures for part in picture.parent.relative_to(folder).parts}
    splits = {name for name in parts if _SPLIT.fullmatch(name)}
    splits |= {f"{n}.txt" for n in ("train", "val", "test") if (folder / f"{n}.txt").is_file()}
    if len(splits) > 1:
        names = ", ".join(sorted(splits))
        raise InputError(f"{folder} holds several splits: name one of {names}, with its own labels")


def _listed(path: Path, pictures: list[Path]) -> list[Path]:
    """NWPU-Crowd's splits are lists whose lines start with a picture's number."""
    finder = PictureFinder(pictures)
    names = [line.split()[0] for line in read_text(path).splitlines() if line.strip()]
    if not names:
        raise InputError(f"{path} lists no pictures")
    listed = {name: finder.find(name) for name in names}
    refuse([f"{path}: there is no picture {name}" for name, found in listed.items() if not found])
    return list(filter(None, listed.values()))


def _from_own_files(pictures: list[Path]) -> _Found:
    found: _Found = {}
    problems = []
    for picture in pictures:
        try:
            if not (file := published.label_file(picture)):
                raise InputError(f"{picture} has no label file")
            found[picture] = published.read_points(file), None
        except InputError as error:
            problems.append(str(error))
    refuse(problems)
    return found


def _label_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("[!.]*") if p.suffix.lower() in _READERS)


def _only_label_file(folder: Path) -> Path:
    files = _label_files(folder)
    if not files:
        raise InputError(
            f"{folder} holds no labels: put a CVAT .xml, a Label Studio .json or a .csv in it"
        )
    if len(files) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{folder} holds several label files: give the path of one of {names}")
    return files[0]


def _from_one_file(path: Path, pictures: list[Path]) -> _Found:
    finder = PictureFinder(pictures)
    # Label Studio renames uploads as Django does, which drops a Mac's separate accents.
    uploads = {
        re.sub(r"[^-\w.]", "", normalize(form, p.name).replace(" ", "_")): p
        for form in ("NFD", "NFC")
        for p in pictures
    }
    found: _Found = {}
    problems = []
    for entry in _READERS[path.suffix.lower()](path):
        plain = without_upload_prefix(entry.name)
        if not (picture := finder.find(entry.name) or finder.find(plain) or uploads.get(plain)):
            problems.append(f"{path}: there is no picture {plain}")
        elif picture in found:
            problems.append(f"{path} labels {picture.name} twice, once as {entry.name}")
        else:
            found[picture] = entry.xy_px, entry.size
    refuse(problems + [f"{p} has no labels in {path.name}" for p in pictures if p not in found])
    return found
