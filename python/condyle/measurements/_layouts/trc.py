"""Track Row Column files of markers, from Motion Analysis, OpenSim and many others."""

import re

import numpy as np

from condyle._types import Array
from condyle.errors import _warn
from condyle.measurements._recording import Kind, Point, Recording
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import doubt_order, read_time
from condyle.measurements._tables.heading import sample_rows
from condyle.measurements._tables.rows import read_rows
from condyle.measurements._tables.table import Table, listed
from condyle.measurements._tables.text import Line, Source
from condyle.measurements._units import length_unit
from condyle.run._times import unrounded

_NAMES = r"frame\W{1,20}time"


def recognises(source: Source) -> bool:
    # OpenSim keeps the first line when it saves the markers as a storage file.
    has_title = source.find("PathFileType") is not None and source.find("endheader") is None
    return has_title or source.path.suffix.lower() == ".trc"


def read(source: Source, kind: Kind) -> Recording:
    if kind == "poses":
        return Recording(has_other_kind=True)
    line = source.find(_NAMES)
    if line is None:
        raise source.error("expected a line of marker names that starts with Frame# and Time")
    header = _header(source, line)
    below = next(source.lines(line.end), None)
    start = below.end if below and re.match(r"\W*[xyz]", below.text, re.IGNORECASE) else line.end
    separator = cells.separator_of(sample_rows(source, start))
    table = read_rows(source, start, separator).without_empty_rows()
    labels = cells.split(line.text, cells.separator_after(r"frame\s*#?", line.text))
    names = _names(line, labels, table, cells.positive(header.get("nummarkers")))
    # With a separator, a row may end after its last visible marker. With spaces, a gap would shift the rest.
    width = 2 + 3 * len(names)
    table = table.in_whole_groups([2, width] if separator == " " else range(2, width + 1, 3))
    table = table.without_cut_row(cells.positive(header.get("numframes")))
    if beyond := names[max(int(table.widths.max()) - 2, 0) // 3 :]:
        _warn(f"{source.path}: {listed('markers that are named but have no columns', beyond)}")
    unit = header.get("units")
    points = [Point(name, table, (2 + 3 * k, 3 + 3 * k, 4 + 3 * k), unit) for k, name in enumerate(names)]
    time = _time(table, labels[1] if len(labels) > 1 else "", cells.positive(header.get("datarate")))
    return Recording(time, points=points, left_out=list(table.left_out))


def _header(source: Source, names: Line) -> dict[str, str]:
    """The keys from DataRate on, in lower case, with the values in the line below them."""
    lines = [line.text for line in source.head if line.start < names.start and re.search(r"\w", line.text)]
    if not lines:
        return {}
    # Writers pad these lines at will, so only the order of their words counts.
    has_commas = len(lines) > 1 and "," in lines[-2]
    words = [re.findall(r'[^\s,;|"]+' if has_commas else r'[^\s;|"]+', line) for line in lines[-2:]]
    header = dict(zip(map(str.lower, words[0]), words[-1], strict=False))
    unit = next((word for word in re.findall(r"[^\W\d]+", lines[-1]) if length_unit(word)), None)
    if unit is not None:
        return header | {"units": unit} if header.get("units") == unit else {"units": unit}
    return {key: value for key, value in header.items() if key != "units" or cells.is_word(value)}


def _names(line: Line, labels: list[str], table: Table, announced: float | None) -> list[str]:
    """A name for each three columns, which is "" where the file has none."""
    slots = cells.trimmed(labels)[2:]
    given = [name for name in slots if name]
    usual, most = (int(np.median(table.filled)) - 2) / 3, (table.width - 2) / 3
    is_one_cell = len(given) == 1 < usual <= len(given[0].split())
    if given and not is_one_cell and not any(slots[1::3] + slots[2::3]):
        placed = slots[::3]
        # Some writers put twice the tabs between names.
        if not (len(placed) > len(given) == most and len(placed) > (table.usual_width - 2) / 3):
            is_unnamed = most.is_integer() and (most in (usual, announced))
            return placed + [""] * (int(most) - len(placed) if is_unnamed else 0)
    text = "  ".join(given) if is_one_cell else re.sub(rf"(?i)^\W*{_NAMES}\W*", "", line.text).strip()
    for names in given, re.split(r"\s{2,}|\t", text), text.split():
        if any(names) and (len(names) in (most, usual) or most < len(names) == announced):
            return names
    raise table.error(
        f"{len(given)} markers are named, but the rows have {table.width} columns; "
        "expected a frame, a time, and three for each"
    )


def _time(table: Table, label: str, rate: float | None) -> Array:
    """The time column, unless it is at odds with the frames and their rate."""
    time, frames = read_time(table, 1, label), table.column(0)
    if rate is not None and 0 < frames[-1] - frames[0] < 1e12:
        span, expected = time[-1] - time[0], (frames[-1] - frames[0]) / rate
        if (time == time[0]).all() or np.isnan(time).all():
            _warn(f"{table.path}: the time stands still, so it is taken from the frames and DataRate")
            return np.asarray((frames - frames[0]) / rate)
        if abs(span - 1000 * expected) < 50 * expected:
            _warn(f"{table.path}: by DataRate, the time is in milliseconds, and it is read so")
            time = time / 1000
        # Times are often rounded to hundredths.
        elif abs(span - expected) > 0.05 * expected + 0.01:
            _warn(f"{table.path}: the time column spans {span:g} s, but DataRate gives {expected:g} s")
        elif (np.diff(time) == 0).any():
            time = unrounded(time)
    doubt_order(table, time)
    return time
