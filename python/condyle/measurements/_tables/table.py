"""The rows of a file as numbers, with what is needed to name a line or a cell."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.errors import FileFormatError, _warn

Counts = NDArray[np.int32]
#: How the last row ends: with a line end; or else at the end of the file, in a number that is "whole",
#: that is "short" beside most above it, or that is evidently "cut".
Ending = Literal["ended", "whole", "short", "cut"]


@dataclass(frozen=True)
class Table:
    path: Path
    #: `(rows, columns)`, NaN where a cell is empty, marked as missing, or a word.
    values: Array
    #: The line of each row, counted from 1, or 0 if the file has no lines.
    lines: Counts
    #: How many cells each row had, and how many without the empty ones at its end.
    widths: Counts
    filled: Counts
    #: For each column that holds words, the word in each row, or "".
    words: dict[int, NDArray[np.object_]] = field(default_factory=dict)
    ending: Ending = "ended"
    #: The lines among and below the rows that are not rows, described.
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, path: Path, values: Array) -> "Table":
        """The numbers of a binary file."""
        widths = np.full(len(values), values.shape[1], np.int32)
        return cls(path, values, np.zeros(len(values), np.int32), widths, widths)

    @property
    def width(self) -> int:
        """The columns, up to the last that is filled in any row."""
        return int(self.values.shape[1])

    @property
    def usual_width(self) -> int:
        """The median number of cells in a row."""
        return int(np.searchsorted(np.cumsum(np.bincount(self.widths)), len(self.widths) // 2, "right"))

    def error(self, message: str, row: int | None = None) -> FileFormatError:
        """An error that names the file, and the line of `row`."""
        return FileFormatError(f"{self.place(row)}: {message}")

    def place(self, row: int | None) -> str:
        if row is None:
            return str(self.path)
        return f"{self.path}{f', line {self.lines[row]}' if self.lines[row] else ''} (row {row})"

    def column(self, index: int) -> Array:
        """A column that must hold numbers. One past the end of every row is NaN."""
        if index >= self.width:
            return np.full(len(self.values), np.nan)
        if index in self.words:
            row = int(np.argmax(self.words[index] != ""))
            raise self.error(
                f"expected a number in column {index + 1}, got {self.words[index][row][:40]!r}", row
            )
        return self.values[:, index]

    def has_numbers(self, index: int) -> bool:
        return index < self.width and not np.isnan(self.values[:, index]).all()

    def is_text(self, index: int) -> bool:
        return index in self.words and not self.has_numbers(index)

    def rows(self, chosen: Any) -> "Table":
        """Some of the rows."""
        words = {index: column[chosen] for index, column in self.words.items()}
        return replace(
            self,
            values=self.values[chosen],
            lines=self.lines[chosen],
            widths=self.widths[chosen],
            filled=self.filled[chosen],
            words={index: column for index, column in words.items() if (column != "").any()},
        )

    def without_empty_rows(self) -> "Table":
        """The table without the rows in which nothing is filled in."""
        empty = np.flatnonzero(np.isnan(self.values[:, :1]).all(axis=1))
        empty = empty[np.isnan(self.values[empty]).all(axis=1)]
        for column in self.words.values():
            empty = empty[column[empty] == ""]
        if len(empty) == len(self.values):
            raise self.error("expected rows of numbers, found none")
        if not len(empty):
            return self
        table = self.rows(np.delete(np.arange(len(self.values)), empty))
        return replace(table, left_out=(*self.left_out, listed("empty lines", self.lines[empty].tolist())))

    def without_cut_row(self, announced: float | None = None) -> "Table":
        """The table without a last row that ends inside a number. `announced` is the header's row count."""
        count = len(self.values)
        if count > 1 and (self.ending == "cut" or (self.ending == "short" and count < (announced or 0))):
            _warn(f"{self.place(count - 1)}: the file seems cut short inside this row, which is left out")
            left_out = (*self.left_out, f"line {self.lines[-1]}, which is cut short")
            return replace(self.rows(slice(-1)), ending="ended", left_out=left_out)
        return self

    def doubt_count(self, announced: float | None) -> None:
        if announced is not None and (count := len(self.values)) < announced:
            _warn(f"{self.path} seems cut short: it holds {count} of the {announced:.0f} frames announced")

    def require_full_rows(self) -> None:
        """Refuse a row that has lost or gained a cell, since its other cells may have moved."""
        usual = self.usual_width
        short = (self.widths < usual) & (self.filled > 0) & (self.filled < self.width)
        for row in np.flatnonzero(short | (self.filled > usual))[:1]:
            raise self.error(f"expected {usual} cells as in the other rows, got {self.widths[row]}", row)

    def require_unmixed_columns(self) -> None:
        """Refuse a word among numbers, where a column's meaning is told from its contents."""
        for index in filter(self.has_numbers, self.words):
            self.column(index)

    def in_whole_groups(self, ends: Collection[int]) -> "Table":
        """The table of a program that may end a row early, but only where one of its groups `ends`."""
        width = max(ends)
        is_short = self.widths < max(self.usual_width, width)
        broken = (is_short & ~np.isin(self.filled, [0, *ends])) | (self.filled > width)
        cut = self.ending != "ended" and len(broken) > 1 and self.filled[-1] < width and bool(broken[-1])
        for row in np.flatnonzero(broken[: len(broken) - cut])[:1]:
            raise self.error(f"expected {width} cells as the header says, got {self.filled[row]}", row)
        return replace(self, ending="cut") if cut else self


def listed(what: str, items: Sequence[object], most: int = 12) -> str:
    """A short account of a list that may be long."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return f"{what}: {', '.join(str(item)[:60] for item in items[:most])}{more}"
