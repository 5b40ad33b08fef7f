"""Opening a measurement file, and finding lines in it without splitting all of it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from condyle._files import decode
from condyle._types import PathLike
from condyle.errors import FileFormatError, InputError

#: The largest measurement file that is read, in bytes.
SIZE_LIMIT = 256 * 2**20
#: A layout is recognised within so many lines.
_HEAD_LINES = 500
_LINE_LIMIT = 2**20
#: Signs and spaces that word processors put in place of plain ones.
_PLAIN = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\ufeff": "", "\uff0e": ".", "\uff0d": "-"}
_LONE_RETURN = re.compile(r"\r[^\r\n]")
_NOT_BLANK = re.compile(r"\S")


class Line(NamedTuple):
    #: The offset of its first character in the file's text.
    start: int
    text: str

    @property
    def end(self) -> int:
        """The offset of the next line."""
        return self.start + len(self.text) + 1


@dataclass(frozen=True)
class Source:
    """The text of a file, with plain newlines."""

    path: Path
    text: str

    def lines(self, start: int = 0, stop: int | None = None) -> Iterator[Line]:
        """The lines between two offsets that are not blank."""
        stop = len(self.text) if stop is None else min(stop, len(self.text))
        while found := _NOT_BLANK.search(self.text, start, stop):
            start = max(start, self.text.rfind("\n", start, found.start()) + 1)
            end = self.text.find("\n", start, stop)
            line = Line(start, self.text[start : stop if end < 0 else end])
            if len(line.text) > _LINE_LIMIT:
                raise self.error(f"the line is longer than the limit of {_LINE_LIMIT:,} characters", start)
            yield line
            start = line.end

    def lines_above(self, stop: int, start: int = 0) -> Iterator[Line]:
        """The same lines, from `stop` upward."""
        while stop > start:
            begin = max(start, self.text.rfind("\n", start, stop) + 1)
            yield from self.lines(begin, stop)
            stop = begin - 1

    @cached_property
    def head(self) -> list[Line]:
        return list(islice(self.lines(), _HEAD_LINES))

    def find(self, pattern: str) -> Line | None:
        """The first line of the head that starts with `pattern`, in any letter case and after any quote."""
        wanted = re.compile(rf"\W{{0,20}}(?:{pattern})", re.IGNORECASE)
        return next((line for line in self.head if wanted.match(line.text)), None)

    def number(self, offset: int) -> int:
        """The line that holds an offset, counted from 1."""
        return self.text.count("\n", 0, offset) + 1

    def error(self, message: str, offset: int | None = None) -> FileFormatError:
        line = "" if offset is None else f", line {self.number(offset)}"
        return FileFormatError(f"{self.path}{line}: {message}")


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


def read_source(path: PathLike) -> Source:
    file = checked_path(path)
    with file.open("rb") as stream:
        # A pipe reports no size, so the limit is applied to what arrives too.
        raw = stream.read(file.stat().st_size if file.is_file() else SIZE_LIMIT + 1)
    _require_size(file, len(raw))
    text, _ = decode(raw)
    del raw
    if "\0" in text:
        raise FileFormatError(f"{file}: expected text, got binary data; save a spreadsheet as CSV")
    if "\r" in text:
        text = re.sub(r"\r{0,2}\n|\r", "\n", text) if _LONE_RETURN.search(text) else text.replace("\r", "")
    for odd, plain in _PLAIN.items():
        if odd in text:
            text = text.replace(odd, plain)
    return Source(file, text.rstrip("\x1a"))
