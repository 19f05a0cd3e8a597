"""Bytes to text, for every file that people write."""

from pathlib import Path

from crowdwatch.errors import InputError, TooLargeError

MAX_BYTES = 16 * 2**20


def read_text(path: Path) -> str:
    """The text of a UTF-8 file. Errors name the file."""
    with path.open("rb") as file:
        return decode_text(file.read(MAX_BYTES + 1), str(path))


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, with or without a byte-order mark. Any other encoding would have to be guessed."""
    if len(data) > MAX_BYTES:
        raise TooLargeError(f"{name} is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f'{name} is not UTF-8 text: save it again as UTF-8 (in a spreadsheet, as "CSV UTF-8")'
        )
    return text
