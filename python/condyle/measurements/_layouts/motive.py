"""The CSV export of OptiTrack Motive.

The first line holds keys and values in turn. Above each column stand its asset's type, name and ID, then what
is measured, and then the axis.
"""

import re
from itertools import groupby

from condyle.errors import _warn
from condyle.measurements._recording import Body, Kind, Point, Recording
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import doubt_order, read_time
from condyle.measurements._tables.rows import read_rows
from condyle.measurements._tables.table import Table, listed
from condyle.measurements._tables.text import Source

_FIRST = "format.version"
_POSITION = [("position", axis) for axis in "xyz"]
_ROTATION = [("rotation", axis) for axis in "xyz"]


def recognises(source: Source) -> bool:
    return source.find(_FIRST) is not None and source.find(r"(\w+\W+){0,2}(position|rotation)\W") is not None


def read(source: Source, kind: Kind) -> Recording:
    first, last = source.find(_FIRST), source.find(r"frame\W{1,9}time")
    if first is None or last is None:
        raise source.error("expected Motive's line of labels, which starts with Frame and Time")
    separator = cells.separator_after("frame", last.text)
    pairs = cells.split(first.text, cells.separator_after(_FIRST, first.text))
    header = dict(zip(map(str.lower, pairs), pairs[1:], strict=False))
    above = [
        row for line in source.lines(first.end, last.start) if any(row := cells.split(line.text, separator))
    ]
    if len(above) < 3:
        raise source.error("expected lines of types, names and measures above the labels", last.start)
    axes = cells.split(last.text, separator)
    width = max(len(cells.trimmed(row)) for row in (*above, axes))
    *assets, measures, axes = (row + [""] * (width - len(row)) for row in (*above, axes))
    groups: list[tuple[str, str, dict[tuple[str, str], int]]] = []
    for (type_, name, *_), run in groupby(range(2, width), lambda column: [row[column] for row in assets]):
        groups.append((type_.lower(), name, {}))
        for column in run:
            key = measures[column].lower(), axes[column].lower()
            if key in groups[-1][2]:
                groups.append((type_.lower(), name, {}))
            groups[-1][2][key] = column

    table = read_rows(source, last.end, separator).without_empty_rows()
    table = table.in_whole_groups(
        [2, *(max(columns.values()) + 1 for _, _, columns in groups)]
    ).without_cut_row()
    table.doubt_count(cells.positive(header.get("total exported frames")))
    recording = Recording(read_time(table, 1, axes[1]), left_out=list(table.left_out))
    assert recording.time is not None
    doubt_order(table, recording.time)
    types = {type_ for type_, _, _ in groups}
    bodies = types & {"rigid body", "bone"}
    # A body's own markers are where its solved pose puts them. They count only if none was measured.
    markers = types & {"marker"} or types & {"rigid body marker", "bone marker"}
    wanted, recording.has_other_kind = (bodies, bool(markers)) if kind == "poses" else (markers, bool(bodies))
    if "bone" in wanted and header.get("coordinate space", "").lower() == "local":
        _warn(f"{source.path}: its coordinate space is local, so each bone's poses are in its parent's frame")
    unused = []
    for type_, name, columns in groups:
        used = _add_track(recording, kind, name, columns, table, header) if type_ in wanted else ()
        rest = dict.fromkeys(measures[column] for column in columns.values() if column not in used)
        unused += [f"{name} {measure}" for measure in rest] if used else [f"{name} ({type_})"]
    recording.left_out += [listed("columns", unused)] if unused else []
    return recording


def _add_track(
    recording: Recording,
    kind: Kind,
    name: str,
    columns: dict[tuple[str, str], int],
    table: Table,
    header: dict[str, str],
) -> tuple[int, ...]:
    """Add a marker or a body, and return the columns that it uses."""
    turns = header.get("rotation type", "")
    is_quaternion = turns.lower() == "quaternion" or ("rotation", "w") in columns
    needed = _POSITION if kind == "markers" else _POSITION + _ROTATION + [("rotation", "w")] * is_quaternion
    absent = [key for key in needed if key not in columns]
    if absent:
        # Motive can export a skeleton's bones with rotations only.
        _warn(f"{table.path}: {name!r} is left out, since it has no column for {' '.join(absent[0])}")
        return ()
    found, unit = tuple(columns[key] for key in needed), header.get("length units")
    if kind == "markers":
        recording.points.append(Point(name, table, found, unit))
    elif is_quaternion:
        recording.bodies.append(Body(name, table, "xyzw", found[3:], found[:3], unit))
    else:
        # "XYZ" is Rx Ry Rz, in degrees.
        sequence = turns.upper() if re.fullmatch("[XYZ]{3}", turns.upper()) else None
        recording.bodies.append(Body(name, table, "axes", found[3:], found[:3], unit, sequence, True))
    return found
