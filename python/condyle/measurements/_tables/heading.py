"""Tables of no known program: where their rows start, and what the lines above say."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_high

import numpy as np

from condyle.errors import _warn
from condyle.measurements._tables import cells
from condyle.measurements._tables.rows import COLUMN_LIMIT, read_rows
from condyle.measurements._tables.table import Table
from condyle.measurements._tables.text import Line, Source
from condyle.measurements._units import is_unit

_SETTING = re.compile(r"""[\s"'#%]*(\w+)\s*=\s*(.*?)[\s"',;|]*$""")
#: So many lines, spread over the file, show what its rows are like.
_SAMPLE = 30


@dataclass(frozen=True)
class Heading:
    """The lines above a table's rows that are not empty."""

    source: Source
    lines: list[Line]
    separator: str

    @property
    def settings(self) -> dict[str, str]:
        """The `key=value` lines, with keys in lower case."""
        matches = (_SETTING.match(line.text[:500]) for line in self.lines)
        return {found[1].lower(): found[2] for found in matches if found}

    def cells(self, line: Line) -> list[str]:
        return cells.split(line.text.lstrip("#%"), self.separator)[: COLUMN_LIMIT + 1]

    def label_rows(self, table: Table) -> Iterator[tuple[Line, list[str], bool]]:
        """The last lines as labels, from the rows upward, and whether each has a label for every column.

        A row of units below the labels, and a row of names above repeated ones, are joined to them.
        """
        lines, units = self.lines[-5:], list[str]()
        for index, line in reversed(list(enumerate(lines))):
            labels, fits = self._fitted(line, table)
            if index and _are_units(labels):
                units = [label.strip("()[] ") for label in labels]
                continue
            if (
                index
                and cells.count(labels)[1]
                and len(set(named := [label for label in labels if label])) < len(named)
            ):
                labels = _under_names(self.cells(lines[index - 1]), labels)

            yield (
                line,
                list(map(_with_unit, labels, units + [""] * len(labels))),
                fits,
            )

    def require_no_rows(self, labels: Line, table: Table) -> None:
        """Refuse a line of numbers between the labels and the first full row."""
        for line in self.lines:
            row = self.cells(line)
            if (
                line.start > labels.start
                and not cells.is_comment(line.text)
                and any(map(cells.is_number, row))
            ):
                raise self.source.error(
                    f"expected {table.usual_width} cells with numbers as in the other rows, "
                    f"got {line.text[:60]!r}",
                    line.start,
                )

    def _fitted(self, line: Line, table: Table) -> tuple[list[str], bool]:
        """The labels in a line, which may have another separator than the rows."""
        own, usual, text = self.cells(line), table.usual_width, line.text.lstrip("#%")
        for row in own, *(cells.split(text, other) for other in " ,;\t"):
            if len(cells.trimmed(row)) <= usual and min(usual, table.width) <= len(row) and any(row[1:]):
                return row[:usual], True
        # R writes no label above its row numbers.
        if (
            len(own) + 1 == table.width
            and (np.diff(table.values[:, 0]) == 1).all()
            and table.values[0, 0] == 1
        ):
            return ["", *own], len(table.values) > 1 and own[0].lower() not in ("time", "frame")
        return cells.trimmed(own), False


def _are_units(row: list[str]) -> bool:
    """Whether most cells are units, or blank or dashes, and none is a number."""
    bare = [cell.strip("()[] -") for cell in row]
    units = sum(map(is_unit, bare))
    is_other = any(cells.is_number(cell) or cell.lower() == "time" for cell in bare)
    return units > 0 and 3 * (units + bare.count("")) >= 2 * len(bare) and not is_other


def _with_unit(label: str, unit: str) -> str:
    is_new = label and is_unit(unit) and not label.endswith((")", "]", f"_{unit}", f" {unit}"))
    return f"{label} ({unit})" if is_new else label


def _under_names(names: list[str], labels: list[str]) -> list[str]:
    """Labels with the name that stands above each, or nearest to its left, as in merged cells."""
    if not any(name.strip("-=:") for name in names[1:]):
        return labels
    joined, name = [], ""
    for label, above in zip(labels, names + [""] * len(labels), strict=False):
        name = above or name
        joined.append(f"{name}_{label}" if name and label and labels.count(label) > 1 else label or above)
    return joined


def sample_rows(source: Source, start: int) -> list[str]:
    """Lines from all over the text after an offset, without comments."""
    text = source.text
    lines = {line.start: line.text for line in islice(source.lines(start), 3)}
    for offset in np.linspace(start, len(text), _SAMPLE, endpoint=False).astype(int).tolist():
        lines |= islice(source.lines(max(start, text.rfind("\n", start, offset) + 1)), 1)
    return [line[: 2**15] for line in lines.values() if not cells.is_comment(line)]


def read_table(source: Source) -> tuple[Heading, Table]:
    """The heading and the rows. No line down to OpenSim's `endheader` is a row."""
    end = source.find("endheader")
    top = 0 if end is None else end.end
    sample = sample_rows(source, top)
    separator = cells.separator_of(sample)
    start = _first_row(source, top, separator, sample)
    lines = [line for line in source.lines(0, start) if line.text.strip(separator + ' "')]
    return Heading(source, lines, separator), read_rows(source, start, separator)


def _first_row(source: Source, top: int, separator: str, sample: list[str]) -> int:
    counts = [count for line in sample if (count := cells.count(cells.split(line, separator)))[0]]
    usual, usual_words = (median_high(each) for each in zip(*counts, strict=True)) if counts else (1, 0)

    def is_row(line: Line) -> bool:
        numbers, words = cells.count(row := cells.split(line.text, separator))
        is_rule = not line.text.strip(separator + ' "-') or _are_units(row)
        is_like_the_rest = 2 * numbers >= usual and (numbers > words or words <= usual_words)
        return is_like_the_rest and not is_rule and not cells.is_comment(line.text)

    first = next(filter(is_row, source.lines(top)), None) if counts else None
    if first is None:
        raise source.error("expected rows of numbers, found none")
    # Rows just above with few numbers or none are frames that were not tracked. Below a title they are space.
    start = above = first.start
    for line in source.lines_above(first.start, top):
        row = cells.split(line.text, separator)
        numbers, words = cells.count(row)
        if (
            words > usual_words
            or (words and not numbers)
            or len(row) < usual
            or "--" in line.text
            or _are_units(row)
        ):
            start = above if 2 * len(cells.trimmed(row)) > usual else start
            break
        above = line.start
        start = above if numbers else start
    else:
        start = above
    return first.end if start == first.start and _numbers_columns(source, first, separator, top) else start


def _numbers_columns(source: Source, line: Line, separator: str, top: int) -> bool:
    """Whether a line only numbers the columns, as pandas and spreadsheets do when they have no labels."""
    row = cells.trimmed(cells.split(line.text, separator))
    numbers = row[next((k for k, cell in enumerate(row[:3]) if cell.isdecimal()), 0) :]
    if (
        len(numbers) < 4
        or numbers[0] not in ("0", "1")
        or not all(c.isdecimal() and len(c) < 6 for c in numbers)
    ):
        return False
    above, below = next(source.lines_above(line.start, top), None), next(source.lines(line.end), None)
    if any(int(b) - int(a) != 1 for a, b in pairwise(numbers)) or below is None:
        return False
    if above is not None and 2 * len(cells.trimmed(cells.split(above.text, separator))) > len(row):
        return False
    if all(cell.lstrip("-").isdecimal() for cell in cells.split(below.text, separator) if cell):
        _warn(f"{source.path}, line {source.number(line.start)}: taken for the columns' numbers, not a frame")
    return True
