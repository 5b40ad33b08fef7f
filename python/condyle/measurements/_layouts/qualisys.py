"""The TSV export of Qualisys Track Manager, of markers (3D) or rigid bodies (6D), in millimetres.

The header has a line for each key. Labels, frames and times, and each marker's type are optional.
A body is X, Y, Z, three angles, a residual, and its rotation matrix column by column.
"""

import re

import numpy as np

from condyle.measurements._recording import Body, Kind, Point, Recording
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import doubt_order
from condyle.measurements._tables.rows import read_rows
from condyle.measurements._tables.table import Table
from condyle.measurements._tables.text import Source

_FRAMES = "NO.OF.FRAMES"
_NAMES = {"markers": "MARKER_NAMES", "poses": "BODY_NAMES"}
_SIZES = {"markers": 3, "poses": 16}


def recognises(source: Source) -> bool:
    return source.find(_FRAMES) is not None and source.find("DATA.INCLUDED|(MARKER|BODY).NAMES") is not None


def read(source: Source, kind: Kind) -> Recording:
    first, line = source.find(_FRAMES), source.find(_NAMES[kind].replace("_", "."))
    assert first is not None
    if line is None:
        if source.find("(MARKER|BODY).NAMES") is None:
            raise source.error("expected a Qualisys export of 3D or 6D data, with MARKER_NAMES or BODY_NAMES")
        return Recording(has_other_kind=True)
    separator = cells.separator_after(_FRAMES, first.text)
    names = cells.trimmed(cells.split(line.text, separator))[1:]
    header, labels, start = {}, [], len(source.text)
    for each in source.lines():
        row = cells.split(each.text, separator)
        is_key = cells.is_word(row[0]) and re.fullmatch(r"[A-Za-z]\w*", row[0])
        if each.start > line.start and cells.count(row)[0] and not (is_key or cells.is_comment(each.text)):
            start = each.start
            break
        header[row[0].upper().replace(" ", "_")] = row[1] if len(row) > 1 else ""
        if each.start > line.start and _labelled_starts(row):
            labels = row
    table = read_rows(source, start, separator)
    table.require_unmixed_columns()
    rate, size = cells.positive(header.get("FREQUENCY")), _SIZES[kind]
    is_timed = labels[0].lower() == "frame" if labels else _is_timed(table, rate, size * len(names))
    table = table.without_empty_rows() if is_timed else table
    table.require_full_rows()
    table = table.without_cut_row()
    table.doubt_count(cells.positive(header.get("NO_OF_FRAMES")))
    starts = _labelled_starts(labels) if labels else _starts(table, 2 * is_timed, size, len(names))
    if not names or len(starts) != len(names) or table.usual_width < starts[-1] + size:
        raise table.error(f"expected {size} columns for each of the {len(names)} in {_NAMES[kind]}", 0)
    if labels and (table.width > len(labels) or (np.diff([*starts, len(labels)]) < size).any()):
        raise table.error(f"expected {size} labelled columns for each name, and none without a label", 0)

    recording = Recording(left_out=list(table.left_out), zero_is_missing=True)
    if is_timed:
        recording.time = table.column(1)
        doubt_order(table, recording.time)
    elif rate is not None:
        recording.time = np.arange(len(table.values)) / rate
    for name, at in zip(names, starts, strict=True):
        position = at, at + 1, at + 2
        if kind == "markers":
            recording.points.append(Point(name, table, position, "mm"))
        else:
            recording.bodies.append(
                Body(name, table, "columns", tuple(range(at + 7, at + 16)), position, "mm")
            )
    if kind == "poses":
        recording.left_out.append("each body's residual, and its angles, since the matrix says the same")
    if any(table.has_numbers(column) for column in range(2 * is_timed, starts[0])) or table.words:
        recording.left_out.append("the columns of time codes and of types")
    return recording


def _labelled_starts(labels: list[str]) -> list[int]:
    """The columns labelled X that have Y and Z after them."""
    axes = "".join(
        found[1].upper() if (found := re.search(r"(?:^|[ _])([xyz])$", c, re.I)) else "-" for c in labels
    )
    return [found.start() for found in re.finditer("XYZ", axes)]


def _is_timed(table: Table, rate: float | None, needed: int) -> bool:
    """Whether the first two columns are frames and their times."""
    if table.usual_width < needed + 2 or table.width < 2:
        return False
    frames, time = table.values[~np.isnan(table.values[:, 0]), :2].clip(-1e12, 1e12).T
    if not len(frames) or (frames % 1).any() or (np.diff(frames) <= 0).any():
        return False
    return rate is None or bool(np.allclose(np.diff(time), np.diff(frames) / rate, rtol=0.1, atol=1e-4))


def _starts(table: Table, first: int, size: int, count: int) -> list[int]:
    """The first column of each track, with or without a type or an empty column after each."""
    while table.is_text(first):
        first += 1
    for stride in size, size + 1:
        starts = [first + stride * k for k in range(count)]
        used = {start + k for start in starts for k in range(size)}
        rest = set(range(first, table.width)) - used
        if not any(map(table.is_text, used)) and not any(map(table.has_numbers, rest)):
            return starts
    return []
