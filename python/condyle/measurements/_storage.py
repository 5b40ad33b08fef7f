"""OpenSim's storage files, .sto and .mot."""

import re
from dataclasses import dataclass

import numpy as np

from condyle._types import Array, PathLike
from condyle.errors import _warn
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import clock_columns, read_time
from condyle.measurements._tables.heading import Heading, read_table
from condyle.measurements._tables.rows import read_rows
from condyle.measurements._tables.table import Counts, Table
from condyle.measurements._tables.text import Source, read_source

_ANSWERS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
#: The titles under which OpenSim's analyses write rates, with the same labels as the positions.
_RATES = re.compile(r"\W*(name\s*=\s*)?(point)?(velocit(y|ies)|speeds|accelerations?)\W*", re.IGNORECASE)


@dataclass(frozen=True)
class Storage:
    """The contents of a storage file. The header's counts of rows and columns are not trusted."""

    #: The `key=value` lines, with keys in lower case.
    header: dict[str, str]
    #: Whether angles are in degrees, or None if the file does not say.
    in_degrees: bool | None
    #: A Vec3 has three columns, labelled `name_x`, `name_y` and `name_z`.
    labels: tuple[str, ...]
    #: `(rows, len(labels))`, with the time in seconds.
    values: Array
    #: The line of each row, counted from 1.
    lines: Counts
    #: The title, if it says that the numbers are velocities or accelerations.
    rates: str | None = None

    @property
    def time(self) -> Array | None:
        """The column labelled "time", if there is one."""
        names = [label.lower() for label in self.labels]
        return self.values[:, names.index("time")].copy() if "time" in names else None


def read_storage(path: PathLike) -> Storage:
    """Read the header, the labels and the numbers of a .sto or .mot file."""
    source = read_source(path)
    if holds_vectors(source):
        heading, names, table = read_vectors(source)
        labels = ["time", *(f"{name}_{axis}" for name in names for axis in "xyz")]
    else:
        heading, table = read_table(source)
        table = table.without_empty_rows()
        table.require_full_rows()
        table = table.without_cut_row(cells.positive(heading.settings.get("nrows")))
        labels = _labels(heading, table)
    values = np.column_stack(
        [table.values[:, k] if table.is_text(k) else table.column(k) for k in range(len(labels))]
    )
    for column in clock_columns(labels, frames=False)[:1]:
        values[:, column], labels[column] = read_time(table, column, labels[column]), "time"
    return Storage(heading.settings, in_degrees(heading), tuple(labels), values, table.lines, rates(heading))


def _labels(heading: Heading, table: Table) -> list[str]:
    rows = [(line, labels) for line, labels, fits in heading.label_rows(table) if fits]
    if not rows:
        raise table.error(f"expected a line of {table.width} labels above the numbers")
    line, labels = next((row for row in rows if clock_columns(row[1], frames=False)), rows[0])
    heading.require_no_rows(line, table)
    return labels[: max(table.width, len(cells.trimmed(labels)))]


def holds_vectors(source: Source) -> bool:
    """Whether the header gives a type of cell other than a number."""
    return source.find(r"DataType\s*=\s*(?!double)\w") is not None and source.find("endheader") is not None


def read_vectors(source: Source) -> tuple[Heading, list[str], Table]:
    """A table of Vec3, which has tabs between the vectors and commas within them: its names and rows."""
    end = source.find("endheader")
    assert end is not None
    heading = Heading(source, list(source.lines(0, end.start)), "\t")
    if (kind := heading.settings.get("datatype", "")).lower() != "vec3":
        raise source.error(f"its cells are of type {kind[:40]!r}; only numbers and Vec3 are read")
    labels = next(source.lines(end.end), None)
    if labels is None or not re.match(r"\W*time\b", labels.text, re.IGNORECASE):
        raise source.error("expected a line of labels that starts with time", end.end)
    separator = cells.separator_after("time", labels.text)
    names = cells.trimmed(cells.split(labels.text, separator))[1:]
    flat = source.text[labels.end :].translate(str.maketrans(",", separator, '~[]()"'))
    table = read_rows(Source(source.path, source.text[: labels.end] + flat), labels.end, separator)
    table = table.without_empty_rows()
    table.require_full_rows()
    if not table.width <= 1 + 3 * len(names) <= table.usual_width:
        raise table.error(f"expected a time and three numbers for each of {len(names)} labels", 0)
    return heading, names, table.without_cut_row(cells.positive(heading.settings.get("nrows")))


def rates(heading: Heading) -> str | None:
    return next(
        (found[3] for line in heading.lines[:5] if (found := _RATES.fullmatch(line.text[:200]))), None
    )


def in_degrees(heading: Heading) -> bool | None:
    """What the heading says about the unit of angles."""
    # Files from before the keyword say it in a sentence.
    said = re.search(
        r"angles are in (degrees|radians)", "\n".join(line.text for line in heading.lines).lower()
    )
    in_words = None if said is None else said[1] == "degrees"
    answer = heading.settings.get("indegrees")
    if answer is None:
        return in_words
    if answer.lower() not in _ANSWERS:
        raise heading.source.error(f"inDegrees must be yes or no, got {answer[:40]!r}")
    if said is None or in_words == _ANSWERS[answer.lower()]:
        return _ANSWERS[answer.lower()]
    # Older versions of OpenSim wrote inDegrees=no whatever the unit, and the sentence from the true one.
    _warn(f"{heading.source.path}: the header has inDegrees={answer} but says {said[0]!r}, which is believed")
    return in_words
