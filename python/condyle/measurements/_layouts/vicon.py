"""The CSV export of Vicon Nexus and Tracker.

Each section has a title, a rate, a line of names, the labels from `Frame,Sub Frame` on, and a line of units.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from condyle._types import Array
from condyle.measurements._forms import ROTATION_VECTOR
from condyle.measurements._recording import Body, Kind, Point, Recording
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import doubt_order
from condyle.measurements._tables.rows import read_rows
from condyle.measurements._tables.table import Table, listed
from condyle.measurements._tables.text import Line, Source
from condyle.measurements._units import in_degrees, is_unit, length_unit

_LABELS = r"frame\W{1,9}(sub.?frame)"
#: Sections whose X, Y, Z are not markers, and whose RX … TZ are not poses in the laboratory.
_OTHER_TITLES = ("devices", "joints", "events", "model outputs")
#: Tracker puts this before an object's name.
_PREFIX = re.compile(r"^global angle\s*(\(.*?\))?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class _Section:
    #: The offsets of its first line and of its first row.
    start: int
    rows: int
    title: str
    rate: float | None
    separator: str
    labels: list[str]
    names: list[str]
    units: list[str]

    def holds(self, kind: Kind) -> bool:
        if kind == "poses":
            return "TX" in self.labels and self.title.lower() not in _OTHER_TITLES[:3]
        return "X" in self.labels and self.title.lower() not in _OTHER_TITLES

    def groups(self) -> Iterator[tuple[str, range]]:
        """Each name and its columns. A group also starts where its first label comes again."""
        starts = [2]
        for column in range(3, len(self.labels)):
            is_named = self.names[column] not in ("", self.names[starts[-1]])
            if is_named or self.labels[column] == self.labels[starts[-1]]:
                starts.append(column)
        for start, stop in pairwise([*starts, len(self.labels)]):
            yield self.names[start], range(start, stop)


def recognises(source: Source) -> bool:
    line = source.find(_LABELS)
    return (
        line is not None
        and re.search(r"[\t;,|]\W*[RT]?X\b|Devices", source.text[: line.end], re.I) is not None
    )


def read(source: Source, kind: Kind) -> Recording:
    sections = list(_sections(source))
    wanted = [section for section in sections if section.holds(kind)]
    # The bones of a model are read only if there are no segments.
    wanted = [section for section in wanted if section.title.lower() != "model outputs"] or wanted
    other: Kind = "poses" if kind == "markers" else "markers"
    recording = Recording(has_other_kind=any(section.holds(other) for section in sections))
    for section, stop in zip(sections, [each.start for each in sections[1:]] + [None], strict=True):
        if not any(section is each for each in wanted):
            recording.left_out.append(f"the section {section.title!r}")
            continue
        table = read_rows(source, section.rows, section.separator, stop).without_empty_rows()
        table = table.in_whole_groups(
            [2, *(columns.stop for _, columns in section.groups())]
        ).without_cut_row()
        time = _time(table, section.rate)
        if recording.time is not None and not np.array_equal(recording.time, time):
            raise source.error(f"a second section of {kind} has other frames than the first", section.start)
        recording.time = time
        _add_tracks(recording, section, table, kind)
    return recording


def _sections(source: Source) -> Iterator[_Section]:
    first = source.find(_LABELS)
    assert first is not None
    word = re.findall(_LABELS, first.text, re.IGNORECASE)[0]
    line: Line | None = first
    while line is not None:
        section = _section(source, line)
        yield section
        found = source.text.find(word, section.rows)
        line = None if found < 0 else next(source.lines(source.text.rfind("\n", 0, found) + 1))


def _section(source: Source, line: Line) -> _Section:
    separator = cells.separator_after("frame", line.text)
    labels = [label.upper() for label in cells.trimmed(cells.split(line.text, separator))]

    def padded(row: list[str]) -> list[str]:
        return row + [""] * (len(labels) + 3 - len(row))

    start, title, rate, names = line.start, "", None, list[str]()
    for above in islice(source.lines_above(line.start), 4):
        row = cells.trimmed(cells.split(above.text, separator))
        if len(row) > 2 and not (row[0] or names or rate):
            names = row
        elif len(row) == 1 and rate is None and cells.is_number(row[0]):
            rate = cells.positive(row[0])
        elif len(row) == 1 and cells.is_word(row[0]):
            start, title = above.start, row[0]
            break
        elif row:
            break
        start = above.start
    below = next(source.lines(line.end), Line(line.end, ""))
    units = cells.split(below.text, separator)
    rows, units = (line.end, []) if any(map(cells.is_number, units[:2])) else (below.end, units)
    return _Section(start, rows, title, rate, separator, labels, padded(names), padded(units))


def _time(table: Table, rate: float | None) -> Array:
    """Frame 1 is at time zero. The rate is that of the sub-frames."""
    frames, within = table.column(0), np.nan_to_num(table.column(1)).clip(0, 1e6)
    time = frames if rate is None else ((frames.clip(-1e15, 1e15) - 1) * (within.max() + 1) + within) / rate
    doubt_order(table, time)
    return time


def _add_tracks(recording: Recording, section: _Section, table: Table, kind: Kind) -> None:
    unused = []
    for written, group in section.groups():
        name, columns = _PREFIX.sub("", written), {section.labels[column]: column for column in group}
        needed = ["X", "Y", "Z"] if kind == "markers" else ["TX", "TY", "TZ", "RX", "RY", "RZ"]
        absent = [label for label in needed if label not in columns]
        if 0 < len(absent) <= len(needed) // 3:
            raise table.error(f"{written!r} has no column {absent[0]}")
        found = () if absent else tuple(columns[label] for label in needed)
        if any(is_unit(section.units[c]) and not length_unit(section.units[c]) for c in found[:3]):
            found = ()
        units = {length_unit(section.units[column]) or section.units[column] for column in found[:3]} - {""}
        if len(units) > 1:
            raise table.error(f"{written!r} has several units: {', '.join(sorted(units))}")
        unit = units.pop() if units else None
        if found and kind == "markers":
            recording.points.append(Point(name, table, found, unit))
        elif found and "RW" in columns:
            found += (columns["RW"],)
            recording.bodies.append(Body(name, table, "xyzw", found[3:], found[:3], unit))
        elif found:
            is_helical = section.title.lower() in ("segments", "objects") and "euler" not in written.lower()
            sequence, degrees = ROTATION_VECTOR if is_helical else None, in_degrees(section.units[found[3]])
            recording.bodies.append(Body(name, table, "axes", found[3:], found[:3], unit, sequence, degrees))
        unused += [f"{written} {section.labels[column]}".strip() for column in group if column not in found]
    recording.left_out += [*table.left_out, *([listed("columns", unused)] if unused else [])]
