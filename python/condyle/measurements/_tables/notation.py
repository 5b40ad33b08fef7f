"""How a file writes its numbers: the decimal mark, and whether the last one is whole."""

import re
from itertools import islice
from statistics import median_low

from condyle.measurements._tables import cells
from condyle.measurements._tables.table import Ending
from condyle.measurements._tables.text import Source

_ADVICE = "save the file with one decimal mark and no thousands separator"
_GROUPED = r"[1-9]\d{0,2}(?:[%s]\d{3})+"
#: So many rows show how a column is usually written.
_SAMPLE = 20


def decimal_mark(source: Source, start: int, stop: int, separator: str) -> str:
    """The decimal mark of the rows between two offsets. If 1,000 could mean 1 or 1000, they are refused."""
    text = source.text

    def first(pattern: str) -> re.Match[str] | None:
        edge = rf'[^\s"{separator}]'
        return re.compile(rf"(?<!{edge})[-+]?{pattern}(?!{edge})").search(text, start, stop)

    def sure(mark: str) -> re.Match[str] | None:
        """A number in which the mark cannot be a thousands separator."""
        if mark == separator:
            return re.compile(r'"(?![-+]?[1-9]\d{0,2},\d{3}")[-+]?[\d. ]*,\d+(?:[eE][-+]?\d+)?"').search(
                text, start, stop
            )
        whole = rf"(?:{_GROUPED % other[mark]}|\d*)" if other[mark] != separator else r"\d*"
        return first(rf"(?!{_GROUPED % mark}(?![\dedED])){whole}[{mark}]\d+(?:[edED][-+]?\d+)?")

    other = {".": ",", ",": "."}
    marks = [mark for mark in ".," if text.find('"' if mark == separator else mark, start, stop) >= 0]
    proofs = {mark: found for mark in marks if (found := sure(mark))}
    if not proofs:
        return _unproven_mark(source, start, stop, separator) if marks else "."
    mark, proof = next(iter(proofs.items()))
    rival = proofs.get(other[mark])
    if rival is None and other[mark] in marks:
        quote = '"' if other[mark] == separator else ""
        grouped = quote + _GROUPED % other[mark]
        # Only a number like 1,000.5 shows that thousands are separated.
        if (rival := first(grouped + quote)) and first(rf"{grouped}[{mark}]\d+{quote}"):
            rival = None
    if rival is not None:
        raise source.error(
            f"{rival[0][:40]!r} does not go with {proof[0][:40]!r} on line "
            f"{source.number(proof.start())}; {_ADVICE}",
            rival.start(),
        )
    return mark


def _unproven_mark(source: Source, start: int, stop: int, separator: str) -> str:
    """Every mark has three digits after it. They are decimals unless whole numbers stand among them."""
    marked: dict[int, tuple[str, int]] = {}
    whole: dict[int, int] = {}
    grouped = re.compile(rf"[-+]?{_GROUPED % '.,'}")
    for line in islice(source.lines(start, stop), 20_000):
        for column, cell in enumerate(cells.split(line.text, separator)):
            if grouped.fullmatch(cell):
                marked.setdefault(column, (cell, line.start))
            elif cell.lstrip("+-").isdigit() and cell.strip("+-0"):
                whole[column] = max(whole.get(column, 0), len(cell.lstrip("+-")))
    marks = {mark for cell, _ in marked.values() for mark in ".," if mark in cell}
    # Decimal commas go with semicolons. Elsewhere any whole number but a frame's casts doubt on them.
    doubted = len(marks) > 1 or (marks == {","} and separator != ";" and max(whole, default=0) > 1)
    for column, (cell, offset) in marked.items():
        # A point is doubted only where the column seems to pass 1000, as in 999 and 1.001.
        if doubted or (column in whole and ("," in cell or whole[column] == 3 > cell.lstrip("+-").find("."))):
            raise source.error(
                f"{cell!r} may have a decimal mark or a thousands separator; {_ADVICE}", offset
            )
    return marks.pop() if marks else "."


def last_number(source: Source, start: int, separator: str, mark: str) -> Ending:
    """How the number at the very end of the file compares with those above it."""
    lines = islice(source.lines_above(len(source.text), start), _SAMPLE)
    last, *rows = (cells.split(line.text, separator) for line in lines)

    def above(column: int) -> list[str]:
        return [row[column] for row in rows if column < len(row) and cells.is_number(row[column])]

    def places(cell: str) -> int:
        return len(cell.partition(mark)[2])

    def lacks_decimals(column: int) -> bool:
        usual = sorted(map(places, above(column)))
        if not usual or not cells.is_number(last[column]):
            return False
        is_fixed = len(usual) > 1 and usual[0] == usual[-1] > 1
        return places(last[column]) < usual[0] - (0 if is_fixed else 2)

    if source.text[-1] not in "0123456789" + mark or not (others := above(end := len(last) - 1)):
        return "whole"
    size, *sizes = (abs(cells.value(cell, mark) or 0) for cell in (last[end], *others))
    # A column that holds steady does not fall to a tenth.
    lacks_digits = size and mark not in last[end] and max(5 * size, max(sizes) / 2) < min(sizes)
    # A row that is short in many columns was typed so.
    if lacks_digits or (lacks_decimals(end) and sum(map(lacks_decimals, range(end))) <= end // 5):
        return "cut"
    return "short" if places(last[end]) < median_low(map(places, others)) else "whole"
