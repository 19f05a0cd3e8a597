"""Counts the people in many image files, on every core."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from crowdwatch.errors import InputError
from crowdwatch.vision.detector import CountReply, Detector, count_reply
from crowdwatch.vision.images import encode_jpeg, is_image, read_image


@dataclass(frozen=True)
class Picture:
    """An image file, and its name within the folder that was asked for."""

    path: Path
    name: Path


def find_pictures(paths: Sequence[Path], skip: Path | None = None) -> tuple[list[Picture], int]:
    """The files among `paths` and the images under its folders, and how many others were there.

    Hidden files are passed over, and so is a subfolder `skip`.
    """
    pictures, others = [], 0
    for path in paths:
        if not path.is_dir():
            pictures.append(Picture(path, Path(path.name)))
            continue
        skipped = skip.resolve() if skip and path.resolve() in skip.resolve().parents else None
        for file in sorted(path.rglob("*")):
            name = file.relative_to(path)
            hidden = any(part.startswith(".") for part in name.parts)
            if hidden or file.is_dir() or (skipped and skipped in file.resolve().parents):
                continue
            if is_image(file):
                pictures.append(Picture(file, name))
            else:
                others += 1
    if not pictures:
        raise InputError(f"there is no image in {', '.join(map(str, paths))}")
    return pictures, others


def annotation_paths(pictures: Sequence[Picture], folder: Path) -> list[Path]:
    """A JPEG file under `folder` for each picture, which is neither an input nor used twice."""
    taken = {picture.path.resolve() for picture in pictures}
    paths = []
    for picture in pictures:
        path, copy = (folder / picture.name).with_suffix(".jpg"), 1
        while path.resolve() in taken:
            copy += 1
            path = path.with_name(f"{picture.name.stem}-{copy}.jpg")
        taken.add(path.resolve())
        paths.append(path)
    return paths


def count_pictures(
    detector: Detector, pictures: Sequence[Picture], annotations: Sequence[Path], threads: int
) -> Iterator[tuple[Picture, CountReply | str]]:
    """Each picture, in order, with its count or with why it has none."""

    def count(index: int) -> tuple[Picture, CountReply | str]:
        picture = pictures[index]
        try:
            rgb = read_image(picture.path)
        except InputError as error:
            return picture, str(error)
        except OSError as error:
            return picture, error.strerror or str(error)
        reply = count_reply(detector, rgb)
        if annotations:
            from crowdwatch.vision.annotate import draw_heads

            annotations[index].parent.mkdir(parents=True, exist_ok=True)
            annotations[index].write_bytes(encode_jpeg(draw_heads(rgb, reply.points), 90))
        return picture, reply

    # Only a few are under way at a time, so an interrupted run stops at once.
    pending: deque[Future[tuple[Picture, CountReply | str]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for index in range(len(pictures)):
            pending.append(pool.submit(count, index))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
