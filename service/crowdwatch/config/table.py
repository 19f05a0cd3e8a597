"""CSV as spreadsheets save it: any usual delimiter, stray spaces, a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from crowdwatch.config.text import MAX_BYTES

Records = Iterator[tuple[int, list[str]]]
"""Each row's first line, and its stripped cells."""

_TITLE_ROWS = 50

csv.field_size_limit(MAX_BYTES)


def find_header(
    text: str, is_header: Callable[[list[str]], bool]
) -> tuple[int, list[str], Records] | None:
    """The header's line, its names and the rows below. The delimiter is the one that reveals it."""
    for delimiter in ",;\t":
        records = _records(text, delimiter)
        for line, cells in records:
            if line > _TITLE_ROWS:
                break
            if is_header(header := list(map(column_name, cells))):
                return line, header, records
    return None


def column_name(cell: str) -> str:
    """`Camera height (m)` is `camera_height_m`."""
    return "_".join(re.findall(r"[^\s_()-]+", cell.casefold()))


def _records(text: str, delimiter: str) -> Records:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        yield line, [cell.strip() for cell in cells]
        line = reader.line_num + 1
