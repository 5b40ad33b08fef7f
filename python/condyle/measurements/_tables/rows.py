"""Parsing the rows of a table, once it is known where they are and what separates their cells."""

import contextlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError
from condyle.measurements._tables import cells
from condyle.measurements._tables.notation import decimal_mark, last_number
from condyle.measurements._tables.table import Table, listed
from condyle.measurements._tables.text import Source

#: The most cells in a row.
COLUMN_LIMIT = 2**14
#: Characters that are parsed at a time. So few stay in the processor's cache.
_CHUNK = 2**18


class _Part(NamedTuple):
    """The rows of one chunk. The fields are those of `Table`."""

    values: Array
    widths: list[int] | int
    filled: list[int] | int
    words: dict[int, list[str]]


def read_rows(source: Source, start: int, separator: str, stop: int | None = None) -> Table:
    """The rows between two offsets, without comments among them and remarks below them."""
    text = source.text
    stop, remarks = _above_remarks(source, start, len(text) if stop is None else stop, separator)
    mark = decimal_mark(source, start, stop, separator)
    parser = _Parser(separator, mark)
    most = text.count("\n", start, stop) + 1
    values = np.empty((most, 0), order="F")
    lines, widths, filled = np.zeros((3, most), np.int32)
    words, comments = {}, []
    count, number = 0, source.number(start)
    for chunk in _chunks(text, start, stop):
        rows = chunk.split("\n")
        numbers = np.arange(number, number + len(rows))
        number += len(rows)
        if (part := parser.as_written(chunk, rows)) is None:
            comments += [int(n) for n, row in zip(numbers, rows, strict=True) if cells.is_comment(row)]
            kept = [k for k, row in enumerate(rows) if row.strip() and not cells.is_comment(row)]
            if not kept:
                continue
            rows, numbers = [rows[k] for k in kept], numbers[kept]
            # This is checked before short rows are padded to the longest.
            lengths = [len(row.split()) if separator == " " else row.count(separator) + 1 for row in rows]
            _require_room(source, max(lengths), most, numbers[np.argmax(lengths)])
            part = parser.with_gaps(chunk, rows, lengths) or parser.cell_by_cell(rows)
        here, width = slice(count, count + len(rows)), part.values.shape[1]
        if width > values.shape[1]:
            _require_room(source, width, most, numbers[0])
            values, narrow = np.empty((most, width), order="F"), values[:count]
            values[:count], values[:count, : narrow.shape[1]] = np.nan, narrow
        if (infinite := np.isinf(part.values)).any():
            row, column = np.argwhere(infinite)[0]
            raise FileFormatError(
                f"{source.path}, line {numbers[row]}: expected a finite number in column {column + 1}"
            )
        values[here, :width], values[here, width:] = part.values, np.nan
        lines[here], widths[here], filled[here] = numbers, part.widths, part.filled
        for column, found in part.words.items():
            if column not in words:
                words[column] = np.full(most, "", object)
            words[column][here] = found
        count += len(rows)
    return Table(
        source.path,
        values[:count],
        lines[:count],
        widths[:count],
        filled[:count],
        {column: found[:count] for column, found in words.items()},
        last_number(source, start, separator, mark) if stop == len(text) else "ended",
        (listed("lines of remarks", comments + remarks),) if comments or remarks else (),
    )


def _above_remarks(source: Source, start: int, stop: int, separator: str) -> tuple[int, list[int]]:
    """The offset at which the last row ends, and the lines of the remarks below it."""
    usual, remarks = 0, list[int]()
    for line, _ in zip(source.lines(start, stop), range(5), strict=False):
        usual = max(usual, cells.count(cells.split(line.text, separator))[0])
    for line in source.lines_above(stop, start):
        row = [cell for cell in cells.split(line.text, separator) if cell]
        if not row:
            continue
        numbers = cells.count(row)[0]
        if (
            numbers
            and not cells.is_comment(line.text)
            and (2 * numbers >= usual or not cells.is_word(row[0]))
        ):
            first = source.number(line.start) if remarks else 0
            below = [first + source.text.count("\n", line.start, at) for at in remarks[:-101:-1]]
            return line.end - 1, below
        remarks.append(line.start)
    raise source.error("expected rows of numbers, found none")


def _chunks(text: str, start: int, stop: int) -> Iterator[str]:
    while start < stop:
        end = text.find("\n", start + _CHUNK, stop)
        end = stop if end < 0 else end
        yield text[start:end]
        start = end + 1


def _require_room(source: Source, width: int, rows: int, line: int) -> None:
    place = f"{source.path}, line {line}: {width} cells"
    if width > COLUMN_LIMIT:
        raise FileFormatError(f"{place}, more than the limit of {COLUMN_LIMIT}")
    if width * rows > 2**24 + len(source.text):
        raise FileFormatError(f"{place}, far more than in the other rows")


class _Parser:
    """Three ways to parse a chunk, each slower and more patient than the last. The first two may give up."""

    def __init__(self, separator: str, mark: str) -> None:
        self._separator, self._mark = separator, mark
        self._text_columns: set[int] = set()
        self._has_gaps = False

    def as_written(self, chunk: str, rows: list[str]) -> _Part | None:
        """Rows that are all full."""
        if self._has_gaps or self._text_columns or not rows[0].strip():
            return None
        part = self._load(chunk, rows)
        self._has_gaps = part is None
        return part

    def with_gaps(self, chunk: str, rows: list[str], widths: list[int]) -> _Part | None:
        """Rows with empty cells, or that end early."""
        separator, filled = self._separator, widths
        if '"' in chunk:
            return self._load(chunk, rows)
        if separator != " ":
            gap, mended = 2 * separator, f"{separator}nan{separator}"
            short = [row.rstrip(separator + " ") for row in rows]
            filled = [
                width - row.count(separator, len(kept)) if kept else 0
                for width, row, kept in zip(widths, rows, short, strict=True)
            ]
            rows = [row.replace(gap, mended).replace(gap, mended) if gap in row else row for row in short]
            rows = ["nan" + row if row[:1] in separator else row for row in rows]
        ending, width = separator + "nan", max(filled)
        padded = [row + ending * (width - max(count, 1)) for row, count in zip(rows, filled, strict=True)]
        part = self._load(chunk, padded) if width else None
        return part and part._replace(widths=widths, filled=filled)

    def cell_by_cell(self, rows: list[str]) -> _Part:
        """Any rows."""
        split = [cells.split(row, self._separator) for row in rows]
        widths, split = [len(row) for row in split], [cells.trimmed(row) for row in split]
        filled = [len(row) for row in split]
        part = _Part(np.empty((len(rows), max(filled))), widths, filled, {})
        for column in range(max(filled)):
            self._convert([row[column] if column < len(row) else "" for row in split], column, part)
        self._text_columns = set(part.words)
        return part

    def _load(self, chunk: str, rows: list[str]) -> _Part | None:
        if self._mark == ",":
            if self._separator == "," or self._text_columns or "." in chunk:
                return None
            rows = [row.replace(",", ".") for row in rows]
        texts: dict[int, list[str]] = {column: [] for column in self._text_columns}
        with contextlib.suppress(ValueError):
            values = np.loadtxt(
                rows,
                delimiter=None if self._separator == " " else self._separator,
                comments=None,
                quotechar='"',
                converters={column: _collector(found) for column, found in texts.items()},
                ndmin=2,
            )
            if len(values) == len(rows):
                part = _Part(values, values.shape[1], values.shape[1], {})
                for column, found in texts.items():
                    self._convert(found, column, part)
                return part
        return None

    def _convert(self, texts: list[str], column: int, part: _Part) -> None:
        @cache
        def read(cell: str) -> tuple[float, str]:
            number = cells.value(cell.strip(), self._mark)
            return (np.nan, cell.strip()) if number is None else (number, "")

        part.values[:, column], words = zip(*map(read, texts), strict=True)
        if any(words):
            part.words[column] = list(words)


def _collector(found: list[str]) -> Callable[[str], float]:
    def collect(cell: str) -> float:
        found.append(cell)
        return 0.0

    return collect
