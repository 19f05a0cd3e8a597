"""Point labels in a CSV: a row for each head, with the columns image, x and y."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from crowdwatch.config.table import column_name, find_header
from crowdwatch.config.text import read_text
from crowdwatch.errors import InputError
from crowdwatch.spreadsheet import unescape
from crowdwatch.vision.images import MAX_SIDE_PX
from mscanet.data.labels import Annotation, as_points

_COLUMNS = (
    re.compile(r"(image|picture|frame|file)(_?name|_?path)?|name|path"),
    re.compile(r"x(_px)?"),
    re.compile(r"y(_px)?"),
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_THOUSANDS = re.compile(r"[1-9]\d?[.,]\d{3}")


def read_sheet(path: Path) -> list[Annotation]:
    """A row whose x and y are empty says that its picture shows nobody."""
    text = read_text(path)
    try:
        rows = list(_rows(text))
        mark = _decimal_mark([cell for _, _, *xy in rows for cell in xy])
        heads: dict[str, list[list[float]]] = defaultdict(list)
        for line, name, x, y in rows:
            heads[name] += [[_number(cell, mark, line) for cell in (x, y)]] if x or y else []
        return [Annotation(name, as_points(xy)) for name, xy in heads.items()]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, {error}") from None


def _rows(text: str) -> Iterator[tuple[int, str, str, str]]:
    found = find_header(text, lambda header: all(_places(header)))
    if not found:
        raise InputError("no header row: it needs the columns image, x and y")
    line, header, records = found
    places = [place for places in _places(header) for place in places]
    if len(places) > len(_COLUMNS):
        raise InputError(f"line {line}: there must be just one column each for image, x and y")
    for line, cells in records:
        if not any(cells) or list(map(column_name, cells)) == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"line {line}: more cells than columns; quote what holds a comma")
        name, x, y = (unescape(cells[place]) if place < len(cells) else "" for place in places)
        if not name:
            raise InputError(f"line {line}: the image is missing")
        yield line, name, x, y


def _places(header: list[str]) -> list[list[int]]:
    return [[i for i, name in enumerate(header) if column.fullmatch(name)] for column in _COLUMNS]


def _could_be_thousands(cell: str) -> bool:
    return bool(_THOUSANDS.fullmatch(cell)) and int(re.sub(r"\D", "", cell)) <= MAX_SIDE_PX


def _decimal_mark(cells: list[str]) -> str | None:
    """The mark that the file's numbers prove to be the decimal one, if they do."""
    marks = {
        match[1]
        for cell in cells
        if (match := re.search(r"([.,])\d+([eE].*)?$", cell)) and not _could_be_thousands(cell)
    }
    return marks.pop() if len(marks) == 1 else None


def _number(cell: str, mark: str | None, line: int) -> float:
    if mark is None and _could_be_thousands(cell):
        raise InputError(
            f"line {line}: {cell} can be read two ways; save it without a thousands separator, "
            "or with fewer decimals"
        )
    plain = re.sub(r"[\s'\u2019]", "", cell).replace("\u2212", "-")
    if mark:
        plain = plain.replace("," if mark == "." else ".", "")
    if not _NUMBER.fullmatch(plain := plain.replace(",", ".")):
        raise InputError(f"line {line}: x and y must be numbers of pixels, not {cell!r}")
    return float(plain)
