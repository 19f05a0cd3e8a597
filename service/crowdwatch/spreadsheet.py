"""CSV that is safe to open in a spreadsheet: text never starts a formula."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime

# Leading apostrophes are part of the pattern so that `unescape` is an exact inverse.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")


def csv_line(cells: Iterable[object]) -> str:
    """One row with its line ending. None is an empty cell, and times are RFC 3339 in UTC."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, cells))
    return line.getvalue()


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """A whole table."""
    return csv_line(header) + "".join(map(csv_line, rows))


def unescape(cell: str) -> str:
    """The text that a cell held before it was guarded with an apostrophe."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    if isinstance(value, str) and _FORMULA.match(value):
        return f"'{value}"
    return value
