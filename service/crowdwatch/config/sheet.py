"""Cameras as the rows of a spreadsheet."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from crowdwatch.analysis.camera import Camera
from crowdwatch.config.table import column_name, find_header
from crowdwatch.errors import InputError, TooLargeError
from crowdwatch.spreadsheet import csv_text, unescape

MAX_ROWS = 10_000
_TEXT = ("id", "name", "url", "username", "password")
_POSE = ("camera_height_m", "tilt_deg", "hfov_deg", "head_height_m")
_NUMBERS = ("fps", *_POSE)
_JSON = ("floor_points", "image_size", "masks", "zones")
_CALIBRATION = (*_POSE, "floor_points", "image_size")
COLUMNS = (*_TEXT, *_NUMBERS, *_JSON, "verify_tls")


class Row(NamedTuple):
    line: int
    fields: dict[str, Any]
    """The cells that are not empty, shaped like a camera."""


def write_sheet(cameras: Iterable[Camera]) -> str:
    """The password column is left empty."""
    return csv_text(COLUMNS, map(_cells, cameras))


def _cells(camera: Camera) -> list[object]:
    fields = camera.model_dump(mode="json", exclude_none=True)
    fields |= fields.get("calibration", {})
    for name in (*_JSON, "verify_tls"):
        fields[name] = to_json(fields[name]).decode() if fields.get(name) else None
    return [fields.get(name) for name in COLUMNS]


def read_sheet(text: str) -> list[Row]:
    found = find_header(text, lambda names: "id" in names and "url" in names)
    if found is None:
        raise InputError("found no header row: it needs at least the columns id and url")
    line, header, records = found
    _check_header(header, line)
    rows: dict[str, Row] = {}
    for line, cells in records:
        if not any(cells) or list(map(column_name, cells)) == header:
            continue
        try:
            fields = _fields(header, cells)
        except InputError as error:
            raise InputError(f"line {line}: {error}") from None
        if earlier := rows.get(fields["id"]):
            raise InputError(f"line {line}: its id is also on line {earlier.line}")
        rows[fields["id"]] = Row(line, fields)
        if len(rows) > MAX_ROWS:
            raise TooLargeError(f"the sheet has more than the limit of {MAX_ROWS:,} cameras")
    if not rows:
        raise InputError("the sheet has a header but no camera")
    return list(rows.values())


def _check_header(header: list[str], line: int) -> None:
    for name in filter(None, header):
        if name not in COLUMNS:
            known = ", ".join(COLUMNS)
            raise InputError(f"line {line}: unknown column {name!r}; the columns are {known}")
        if header.count(name) > 1:
            raise InputError(f"line {line}: the column {name} is there twice")


def _fields(header: list[str], cells: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for index, cell in enumerate(map(unescape, cells)):
        if not cell:
            continue
        name = header[index] if index < len(header) else ""
        if not name:
            raise InputError(
                f"cell {index + 1} has no column; put quotes around a value that holds a comma"
            )
        owner = fields.setdefault("calibration", {}) if name in _CALIBRATION else fields
        owner[name] = _value(name, cell)
    if "id" not in fields:
        raise InputError("id is empty")
    return fields


def _value(name: str, cell: str) -> Any:
    if name in _JSON:
        try:
            return from_json(cell)
        except ValueError as error:
            raise InputError(f"{name} is not valid JSON: {error}") from None
    if "\n" in cell or "\r" in cell:
        raise InputError(f"{name} runs over several lines; is a closing quote missing?")
    # No number here reaches a thousand, so a comma can only be a decimal one.
    return cell.replace(",", ".").replace("\u2212", "-") if name in _NUMBERS else cell
