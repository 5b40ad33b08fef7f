"""The numbers that trackers write in place of a position that they lost."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.errors import _warn
from condyle.measurements._tables.table import Table

#: No measurement is this large in any unit.
_ABSURD = 1e12
#: A track that is usually near the origin does not leap this far, in metres.
_LEAP = 1e3
_NINES = re.compile(r"-?9{4,}(\.9*)?|-999(\.9*)?")


def absurd_rows(position: Sequence[Array], scale: float, rotation: Sequence[Array] = ()) -> NDArray[np.bool_]:
    """The rows with a value like -3.7e28 or 9999. `scale` is the metres in a position's unit."""
    x, y, z = position
    absurd = np.zeros(len(x), bool)
    rows = np.flatnonzero(x == y)
    rows = rows[(x[rows] == z[rows]) & (np.abs(x[rows]) >= 999)]
    marks = [
        mark for mark in np.unique(x[rows]) if abs(mark) * scale >= 30 or _NINES.fullmatch(f"{mark:.7g}")
    ]
    absurd[rows] = np.isin(x[rows], marks)
    for column in rotation:
        if np.abs(_ends(column)).max() >= _ABSURD:
            absurd |= np.abs(column) >= _ABSURD
    ends = [_ends(column) for column in position]
    for column, both in zip(position, ends, strict=True):
        for end in both:
            if abs(end) >= 9999 and _NINES.fullmatch(f"{end:.9g}"):
                absurd |= column == end
    if np.abs(ends).max() * scale >= _LEAP:
        sizes = np.fmax.reduce(np.abs(position)) * scale
        nearest = np.fmin.reduce(np.where(sizes > 0, sizes, np.inf))
        # Coordinates on a map are all far from the origin, and a vehicle gets far step by step.
        between = ((sizes > _LEAP / 10) & (sizes < _LEAP)).any()
        absurd |= sizes >= (_LEAP if nearest < _LEAP and not between else _ABSURD * scale)
    return absurd


def doubt_empty_column(name: str, table: Table, columns: Sequence[int]) -> None:
    """Warn of a track that is missing throughout only because some of its columns are empty."""
    empty = [column for column in columns if not table.has_numbers(column)]
    if 0 < len(empty) < len(columns) / 2:
        _warn(f"{table.path}: {name!r} is missing in every frame, since column {empty[0] + 1} is empty")


def zero_rows(columns: Sequence[Array]) -> NDArray[np.bool_]:
    """The rows in which every column is exactly zero."""
    zero: NDArray[np.bool_] = columns[0] == 0
    for column in columns[1:]:
        if not zero.any():
            break
        zero &= column == 0
    return zero


def _ends(column: Array) -> tuple[float, float]:
    return np.fmin.reduce(column, initial=0), np.fmax.reduce(column, initial=0)
