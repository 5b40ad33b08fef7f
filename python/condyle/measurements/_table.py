"""Tables of numbers as people save them. Every text format is read through here."""

import csv
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array, PathLike
from condyle.errors import FileFormatError
from condyle.measurements._text import read_text

#: Tried in this order. A space stands for any run of white space.
_SEPARATORS = "\t;,| "
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|[-+]?(inf|infinity)", re.IGNORECASE)
_MISSING = re.compile(r"[-+]?nan(\(\w*\))?|#?n/?a|null|none|missing|-?1[.,]#(ind|qnan)0*|-+", re.IGNORECASE)
#: Signs and spaces that word processors and spreadsheets put in place of plain ones.
_PLAIN = {"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\ufeff": ""}
#: A spreadsheet's errors, such as #N/A and #DIV/0!, are cells and not comments.
_COMMENT = re.compile(r"\s*(%|//|#(?!N/A|[A-Z/0]+[!?]))")
#: A number in a dress that is not read, such as (1.5) or 1,000.5.
_DRESSED = re.compile(r"[-+(]?[\d.,\s]+[-)%]?")
_SAMPLE = 60


@dataclass(frozen=True)
class Table:
    """The numbers of a file, and the lines above them."""

    path: Path
    separator: str
    #: The lines above the numbers that are not blank.
    heading: tuple[str, ...]
    #: `(rows, columns)`, NaN where a cell is empty or marked as missing, and in a column of text.
    values: Array
    #: The line of each row, counted from 1.
    lines: NDArray[np.intp]
    #: The number of cells that each row had, which is less than `columns` if it ended early.
    widths: NDArray[np.intp]

    def cells(self, line: str) -> list[str]:
        """The cells of a line of the heading, without the empty ones at its end."""
        return _trimmed(_split(line.lstrip("#%"), self.separator))

    def error(self, message: str, row: int | None = None) -> FileFormatError:
        """An error that names the file, and the line of `row`."""
        line = "" if row is None or self.path.suffix.lower() == ".npy" else f", line {self.lines[row]}"
        place = "" if row is None else f"{line} (row {row})"
        return FileFormatError(f"{self.path}{place}: {message}")

    def columns(self, count: int) -> Array:
        """The values, widened with NaN to `count` columns."""
        extra = max(count - self.values.shape[1], 0)
        return np.pad(self.values, ((0, 0), (0, extra)), constant_values=np.nan)

    def label_rows(self) -> list[list[str]]:
        """The lines of the heading that could label the columns, nearest to the numbers first."""
        width, rows = int(np.median(self.widths)), []
        for line in reversed(self.heading[-4:]):
            for cells in self.cells(line), line.lstrip("#%").split(), *map(line.split, ",;\t"):
                if min(width, self.values.shape[1]) <= len(cells) <= width:
                    rows.append([cell.strip() for cell in cells])
                    break
        return rows

    def require_full_rows(self) -> None:
        """Refuse a row that has lost or gained a cell, since its other cells may have moved."""
        filled = ~np.isnan(self.values)
        usual = int(np.median(self.widths))
        short = (self.widths < min(usual, self.values.shape[1])) & filled.any(axis=1)
        for row in np.flatnonzero(short | filled[:, usual:].any(axis=1))[:1]:
            raise self.error(f"expected {usual} cells as in the other rows, got {self.widths[row]}", row)

    def without_empty_rows(self) -> "Table":
        """The table without the rows in which nothing is filled in."""
        kept = ~np.isnan(self.values).all(axis=1)
        return replace(self, values=self.values[kept], lines=self.lines[kept], widths=self.widths[kept])


def read_table(path: PathLike, *, heading_ends: str | None = None) -> Table:
    """Read a table. No line is taken for numbers up to the one that matches the pattern `heading_ends`."""
    text = read_text(path)
    for odd, plain in _PLAIN.items():
        text = text.replace(odd, plain)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    file = Path(path)
    first = 0
    if heading_ends is not None:
        ends = re.compile(heading_ends, re.IGNORECASE)
        first = next((index + 1 for index, (_, line) in enumerate(lines) if ends.match(line)), 0)

    candidates = [line for _, line in lines[first:] if not _is_comment(line)]
    sample = candidates[:: max(len(candidates) // _SAMPLE, 1)]
    separator = max(_SEPARATORS, key=lambda separator: _score(sample, separator))
    counts = [count for line in sample if (count := _count_numbers(_split(line, separator))[0])]
    if not counts:
        raise FileFormatError(f"{file}: expected rows of numbers, found none")
    usual = int(np.median(counts))

    def is_row(line: str) -> bool:
        cells = _split(line, separator)
        numbers, words = _count_numbers(cells)
        sparse = numbers > 1 and not words and len(cells) >= usual
        is_rule = not line.strip(separator + ' "-')
        return not (is_rule or _is_comment(line)) and (sparse or (numbers > words and 2 * numbers >= usual))

    start = next((index for index in range(first, len(lines)) if is_row(lines[index][1])), None)
    if start is None:
        raise FileFormatError(f"{file}: expected rows of numbers, found none")
    # Empty rows below the labels are frames that were not tracked; below a title they are only space.
    above = start
    while above > first and not lines[above - 1][1].strip(separator + ' "'):
        above -= 1
    if above == 0 or 2 * len(_trimmed(_split(lines[above - 1][1], separator))) > usual:
        start = above
    body = [(number, line) for number, line in lines[start:] if not _is_comment(line)]
    rows = [_split(line, separator) for _, line in body]
    while _is_footer(rows[-1], usual):
        rows.pop()
    numbers = np.array([number for number, _ in body[: len(rows)]], dtype=np.intp)
    heading = tuple(line for _, line in lines[:start] if line.strip(separator + ' "'))
    widths = np.array([len(row) for row in rows], dtype=np.intp)
    return Table(file, separator, heading, _convert(rows, numbers, file), numbers, widths)


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _is_footer(cells: list[str], usual: int) -> bool:
    """Whether a last row is empty or a remark, rather than a frame."""
    numbers, words = _count_numbers(cells)
    return not numbers or (words > 0 and 2 * numbers < usual)


def _split(line: str, separator: str) -> list[str]:
    if '"' in line:
        try:
            plain = " ".join(line.split()) if separator == " " else line
            return [
                cell.strip() for cell in next(csv.reader([plain], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error:
            return [line]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def _count_numbers(cells: list[str]) -> tuple[int, int]:
    """How many cells are numbers or marked as missing, and how many are words."""
    filled = [cell for cell in cells if cell]
    numbers = sum(1 for cell in filled if _NUMBER.fullmatch(cell) or _MISSING.fullmatch(cell))
    return numbers, len(filled) - numbers


def _score(sample: list[str], separator: str) -> int:
    counts = (_count_numbers(_split(line, separator)) for line in sample)
    return sum(max(numbers - 2 * words, 0) for numbers, words in counts)


def _convert(rows: list[list[str]], lines: NDArray[np.intp], path: Path) -> Array:
    rows = [_trimmed(row) for row in rows]
    width = max(map(len, rows))
    if width * len(rows) > 2**20 + 20 * sum(map(len, rows)):
        longest = max(range(len(rows)), key=lambda row: len(rows[row]))
        raise FileFormatError(
            f"{path}, line {lines[longest]}: {width} cells, far more than in the other rows"
        )
    values = np.full((len(rows), width), np.nan)
    words: dict[int, tuple[int, str]] = {}
    with_point = None
    with_comma = None
    for index, row in enumerate(rows):
        joined = "".join(row)
        try:
            if "_" in joined:
                raise ValueError("Python would read 1_0 as ten")
            values[index, : len(row)] = [float(cell) for cell in row]
            with_point = index if with_point is None and "." in joined else with_point
            continue
        except ValueError:
            pass
        for column, cell in enumerate(row):
            if _NUMBER.fullmatch(cell):
                values[index, column] = float(cell.lower().replace(",", ".").replace("d", "e"))
                with_point = index if with_point is None and "." in cell else with_point
                with_comma = (index, cell) if with_comma is None and "," in cell else with_comma
            elif cell and not _MISSING.fullmatch(cell):
                words.setdefault(column, (index, cell))
    for column, (index, cell) in words.items():
        # A column of nothing but words, such as a tracker's status, is no mistake.
        if _DRESSED.fullmatch(cell) or not np.isnan(values[:, column]).all():
            raise FileFormatError(
                f"{path}, line {lines[index]}: expected a number in column {column + 1}, got {cell[:40]!r}"
            )
    if with_comma is not None and with_point is not None:
        raise FileFormatError(
            f"{path}, line {lines[with_comma[0]]}: {with_comma[1]!r} has "
            f"a comma, but line {lines[with_point]} "
            "has a decimal point; save the file with one decimal mark and no thousands separator"
        )
    for index, column in np.argwhere(np.isinf(values))[:1]:
        raise FileFormatError(f"{path}, line {lines[index]}: expected a finite number in column {column + 1}")
    return values
