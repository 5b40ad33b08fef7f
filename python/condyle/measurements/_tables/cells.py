"""Single lines and cells: what separates them, and which are numbers."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain

#: In order of precedence. A space stands for any run of white space.
_SEPARATORS = "\t;|, "
_MISSING = re.compile(
    r"|[-+]?nan(\(\w*\))?|#?n/?a|null|none|missing|lost|occluded|-?1[.,]#(ind|qnan)0*|-+", re.IGNORECASE
)
#: A spreadsheet's errors, such as #N/A and #DIV/0!, are cells and not comments.
_COMMENT = re.compile(r"\s*(%|//|#(?!N/A|[A-Z/0]+[!?]))")


def _number_pattern(mark: str, groups: str) -> re.Pattern[str]:
    plain = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([ed][-+]?\d+)?"
    grouped = rf"[1-9]\d{{0,2}}(?P<by>[{groups} '’])\d{{3}}((?P=by)\d{{3}})*([{mark}]\d*)?"
    return re.compile(rf"[-+]?({plain}|{grouped}|inf|infinity)", re.IGNORECASE)


#: By decimal mark, the numbers that may be written with it, with or without thousands separators.
_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '’"), ",": str.maketrans("dD,", "ee.", ". '’")}
_ALIKE = str.maketrans("0123456789", "1" * 10)


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without quotes and outer spaces."""
    if '"' in line:
        try:
            plain = " ".join(line.split()) if separator == " " else line
            return [c.strip() for c in next(csv.reader([plain], delimiter=separator, skipinitialspace=True))]
        except csv.Error:
            return [line]
    return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBERS.values())


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, nor empty, nor marked as missing."""
    return not (is_number(cell) or _MISSING.fullmatch(cell))


def count(cells: Sequence[str]) -> tuple[int, int]:
    """How many cells are numbers or marked as missing, and how many are words."""
    words = sum(map(is_word, cells))
    return sum(map(bool, cells)) - words, words


def value(cell: str, mark: str) -> float | None:
    """The number in a cell with this decimal mark: NaN if it is missing, and None for a word."""
    if _NUMBERS[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return math.nan if _MISSING.fullmatch(cell) else None


def positive(cell: str | None) -> float | None:
    """A rate or a count from a header, if the cell holds one."""
    number = value((cell or "").replace(",", "."), ".")
    return number if number is not None and 1e-9 < number < 1e12 else None


def separator_after(word: str, line: str) -> str:
    """The separator that follows a keyword in a line of a header."""
    found = re.search(rf"(?:{word})[\"' ]*([\t;|,])", line, re.IGNORECASE)
    return " " if found is None else found[1]


def separator_of(rows: Sequence[str]) -> str:
    """The first separator that leaves nearly as many of the rows' digits in numbers as any does."""
    # Most cells differ only in their digits, and each pattern needs to be judged only once.
    # In a mark for a missing number, such as 1.#IND00, the digits do matter.
    rows = [row if "#" in row else row.translate(_ALIKE) for row in rows]
    tables = {each: [split(row, each) for row in rows] for each in _SEPARATORS}
    cells = {
        each: Counter(chain.from_iterable(row for row in table if len(row) > 1))
        for each, table in tables.items()
    }
    digits = {
        each: sum(times * sum(map(str.isdigit, cell)) for cell, times in found.items() if is_number(cell))
        for each, found in cells.items()
    }
    separator = next(each for each in _SEPARATORS if 4 * digits[each] >= 3 * max(digits.values()))
    if separator == "\t" and any(is_word(cell) and not count(cell.split())[1] for cell in cells["\t"]):
        return " "
    return separator
