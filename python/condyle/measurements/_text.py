"""Opening a measurement file, in whatever encoding it was saved."""

import os
from pathlib import Path

from condyle._files import decode
from condyle._types import PathLike
from condyle.errors import FileFormatError, InputError

#: The largest measurement file that is read, in bytes.
SIZE_LIMIT = 256 * 2**20


def checked_path(path: PathLike) -> Path:
    """The path of a file that exists and is within the size limit."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a file name, got {type(path).__name__}")
    file = Path(path)
    _require_size(file, file.stat().st_size)
    return file


def _require_size(path: Path, size: int) -> None:
    if size > SIZE_LIMIT:
        raise FileFormatError(f"{path}: the file is larger than the limit of {SIZE_LIMIT // 2**20} MiB")


def read_text(path: PathLike) -> str:
    """The file's text, with plain newlines."""
    file = checked_path(path)
    with file.open("rb") as stream:
        # A pipe reports no size, so the limit is applied to what arrives too.
        raw = stream.read(SIZE_LIMIT + 1)
    _require_size(file, len(raw))
    text, _ = decode(raw)
    if "\0" in text:
        raise FileFormatError(f"{file}: expected text, got binary data; save a spreadsheet as CSV")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
