"""OpenSim's storage files, .sto and .mot."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array, PathLike
from condyle.errors import FileFormatError
from condyle.measurements._table import Table, read_table

END_OF_HEADER = r"\W*endheader"
_SETTING = re.compile(r"""[\s"'#%]*(\w+)\s*=\s*(.*?)[\s"',;|]*$""")
_ANSWERS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}


@dataclass(frozen=True)
class Storage:
    """The contents of a storage file. The header's counts of rows and columns are not trusted."""

    #: The `key=value` lines, with keys in lower case.
    header: dict[str, str]
    #: Whether angles are in degrees, or None if the file does not say.
    in_degrees: bool | None
    labels: tuple[str, ...]
    #: `(rows, len(labels))`.
    values: Array
    #: The line of each row, counted from 1.
    lines: NDArray[np.intp]

    @property
    def time(self) -> Array | None:
        """The column labelled "time", if there is one."""
        names = [label.lower() for label in self.labels]
        return self.values[:, names.index("time")].copy() if "time" in names else None


def read_storage(path: PathLike) -> Storage:
    """Read the header, the labels and the numbers of a .sto or .mot file."""
    table = read_table(path, heading_ends=END_OF_HEADER).without_empty_rows()
    if not len(table.values):
        raise table.error("expected rows of numbers, found none")
    table.require_full_rows()
    rows = table.label_rows()
    if not rows:
        raise FileFormatError(f"{path}: expected a line of {table.values.shape[1]} labels above the numbers")
    labels = next((row for row in rows if row[0].lower() == "time"), rows[0])
    return Storage(settings(table), in_degrees(table), tuple(labels), table.columns(len(labels)), table.lines)


def settings(table: Table) -> dict[str, str]:
    """The `key=value` lines above a table, with keys in lower case."""
    return {found[1].lower(): found[2] for line in table.heading if (found := _SETTING.match(line[:500]))}


def in_degrees(table: Table) -> bool | None:
    """What the heading says about the unit of angles."""
    answer = settings(table).get("indegrees")
    if answer is None:
        # Files from before the keyword say it in a sentence.
        said = re.search(r"angles are in (degrees|radians)", "\n".join(table.heading).lower())
        return None if said is None else said[1] == "degrees"
    if answer.lower() not in _ANSWERS:
        raise table.error(f"inDegrees must be yes or no, got {answer[:40]!r}")
    return _ANSWERS[answer.lower()]
