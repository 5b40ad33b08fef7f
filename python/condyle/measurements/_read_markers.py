"""Files of markers."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from condyle._checks import import_extra
from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, _warn
from condyle.measurements._labels import Labels
from condyle.measurements._storage import END_OF_HEADER, settings
from condyle.measurements._table import Table, read_table
from condyle.measurements._text import checked_path
from condyle.measurements._tracks import Tracks
from condyle.measurements._units import length_unit, metres_per_unit

_TRC_NAMES = r"\W*frame\s*#?\W+time"


def read_markers(path: PathLike, *, units: str | None = None) -> Tracks:
    """Read markers: a mapping from names to `(N, 3)` in metres, NaN where missing, with `.time`.

    It reads .trc, .c3d (with the extra `c3d`) and tables with labels like `name_X`, of up to 256 MiB.
    `units` ("mm", "cm", "m" or "in") is needed if the file gives none.
    """
    file = checked_path(path)
    ending = file.suffix.lower()
    if ending == ".c3d":
        names, points, time, stated = _read_c3d(file)
    else:
        table = read_table(file, heading_ends=_TRC_NAMES if ending == ".trc" else END_OF_HEADER)
        is_trc = ending == ".trc" or any(
            line.lower().lstrip('"').startswith("pathfiletype") for line in table.heading
        )
        names, points, time, stated = _read_trc(table) if is_trc else _read_labelled(table)
    points = points * metres_per_unit(file, units, stated, "m" if ending in (".sto", ".mot") else None)
    points[np.isnan(points).any(axis=2)] = np.nan
    # Some systems write a hidden marker at the origin. One that is always there may be meant to be.
    at_origin = (points == 0).all(axis=2)
    hidden = at_origin & (np.abs(points) > 0).any(axis=(0, 2))
    if hidden.any():
        first = names[int(np.argmax(hidden.any(axis=0)))]
        _warn(
            f"{file}: {hidden.sum()} positions (first of {first!r}) are "
            f"exactly 0, 0, 0 and are taken as missing"
        )
        points[hidden] = np.nan
    return Tracks({name: points[:, k].copy() for k, name in enumerate(_distinct(names, file))}, time)


def _distinct(names: Sequence[str], file: Path) -> list[str]:
    result: dict[str, None] = {}
    for name in names:
        new, count = name or file.stem, 1
        while new in result:
            count += 1
            new = f"{name}_{count}"
        if count > 1:
            _warn(f"{file}: several markers are named {name!r}; a later one is called {new!r}")
        result[new] = None
    return list(result)


def _read_trc(table: Table) -> tuple[list[str], Array, Array | None, str | None]:
    line = next((line for line in table.heading if re.match(_TRC_NAMES, line, re.IGNORECASE)), None)
    if line is None:
        raise table.error("expected a line of marker names that starts with Frame# and Time")
    cells = table.cells(line) if len(table.cells(line)) > 2 else line.split("\t")
    names = [cell.strip() for cell in cells[2:] if cell.strip()]
    table = table.without_empty_rows()
    width = 2 + 3 * len(names)
    if not names or table.values.shape[1] > width:
        found = table.values.shape[1]
        raise table.error(f"expected {width} columns for the {len(names)} named markers, got {found}")
    # With a separator, a row may end after its last visible marker. With spaces, a gap would shift the rest.
    ends_early = table.widths < width
    cut = ends_early & ((table.widths % 3 != 2) | (table.separator == " "))
    last_filled = ~np.isnan(table.columns(width)[np.arange(len(cut)), np.minimum(table.widths, width) - 1])
    for row in np.flatnonzero(cut & last_filled)[:1]:
        raise table.error(f"expected {width} cells for {len(names)} markers, got {table.widths[row]}", row)
    values = table.columns(width)
    above = table.heading[: table.heading.index(line)]
    words = re.split(r"[\s,;|\"]+", above[-1]) if above else []
    stated = next((word for word in words if length_unit(word)), None)
    return names, values[:, 2:].reshape(len(values), len(names), 3), values[:, 1], stated


def _read_labelled(table: Table) -> tuple[list[str], Array, Array | None, str | None]:
    table.require_full_rows()
    for row in table.label_rows():
        labels = Labels(row)
        if points := labels.points():
            columns = [column for _, three in points for column in three]
            if (twice := labels.repeated(columns)) is not None:
                raise table.error(f"two columns are labelled {twice!r}")
            units = labels.length_units(columns)
            if len(units) > 1:
                raise table.error(f"the labels give several units: {', '.join(sorted(units))}")
            clock = labels.clock()
            values = (table if clock is None else table.without_empty_rows()).columns(len(row))
            return (
                [name for name, _ in points],
                values[:, columns].reshape(len(values), len(points), 3),
                None if clock is None else values[:, clock],
                units.pop() if units else settings(table).get("units"),
            )
    raise table.error("found no markers; expected a .trc file, or labels like name_X, name_Y and name_Z")


def _read_c3d(file: Path) -> tuple[list[str], Array, Array | None, str | None]:
    with file.open("rb") as stream:
        header = stream.read(512)
    if len(header) < 512 or header[1] != 0x50 or header[0] * 512 > file.stat().st_size:
        raise FileFormatError(f"{file}: expected a C3D file, but it does not start like one")
    ezc3d = import_extra("ezc3d", "c3d")
    try:
        content = ezc3d.c3d(str(file))
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        raise FileFormatError(f"{file}: not a readable C3D file ({error})") from None
    parameters = content["parameters"]["POINT"]
    points = np.array(content["data"]["points"][:3], dtype=np.float64).transpose(2, 1, 0)
    if not points.size:
        raise FileFormatError(f"{file}: it holds no markers")
    # The library reads what there is without a word. The header's frame numbers come in either byte order.
    order = ">" if int.from_bytes(header[2:4], "big") == points.shape[1] else "<"
    first, last = struct.unpack_from(order + "2H", header, 6)
    if len(points) < last - first + 1 and last < 0xFFFF:
        _warn(f"{file} seems cut short: it holds {len(points)} of the {last - first + 1} frames announced")
    # A negative residual is the format's mark for a marker that was not seen.
    points[np.asarray(content["data"]["meta_points"]["residuals"])[0].T < 0] = np.nan
    points[np.isinf(points)] = np.nan
    # The labels go on in LABELS2, LABELS3, … after each 255.
    keys = ["LABELS", *(f"LABELS{k}" for k in range(2, 2 + points.shape[1] // 255))]
    names = [str(name).strip() for key in keys if key in parameters for name in parameters[key]["value"]]
    names += [f"marker_{k + 1}" for k in range(len(names), points.shape[1])]
    timing = content["header"]["points"]
    time = (timing["first_frame"] + np.arange(len(points))) / (timing["frame_rate"] or 1.0)
    stated = parameters["UNITS"]["value"] if "UNITS" in parameters else []
    return names[: points.shape[1]], points, time, stated[0] if len(stated) else None
