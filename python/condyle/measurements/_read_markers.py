"""Files of markers."""

import re
from pathlib import Path

import numpy as np

from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, _warn
from condyle.measurements._layouts import read_recording
from condyle.measurements._lost import absurd_rows, doubt_empty_column, zero_rows
from condyle.measurements._recording import Point, Recording
from condyle.measurements._tables.table import listed
from condyle.measurements._tables.text import checked_path
from condyle.measurements._tracks import Tracks
from condyle.measurements._units import doubt_reach, metres_per_unit

#: How Plug-in Gait names its outputs, which converters pass on as if they were markers.
_OUTPUT = re.compile(r"(.*:)?[LR][A-Z][A-Za-z]+(Angles?|Force|Moment|Power|GRF)")
#: Markers that all lie within so many metres of one another are probably not in the unit stated.
_HUDDLED = 2.5e-3


def read_markers(path: PathLike, *, units: str | None = None) -> Tracks:
    """Read markers: a mapping from names to `(N, 3)` in metres, NaN where missing, with `.time`.

    It reads .trc, .c3d, the exports of Vicon, Motive and Qualisys, OpenSim's tables of
    Vec3, and tables with labels like `name_X` or in long form, of up to 256 MiB. `units` ("mm", "cm", "m" or
    "in") is needed if the file gives none.
    """
    file = checked_path(path)
    recording = read_recording(file, "markers")
    if outputs := [point.name for point in recording.points if _OUTPUT.fullmatch(point.name[:200])]:
        recording.left_out.append(listed("model outputs", outputs))
        _warn(f"{file}: left out are what seem by their names to be {recording.left_out[-1]}")
    points = [point for point in recording.points if not _OUTPUT.fullmatch(point.name[:200])]
    if not points:
        if recording.has_other_kind:
            raise FileFormatError(f"{file} holds poses, but no markers; use read_poses")
        raise FileFormatError(f"{file}: found no markers; expected labels like name_X, name_Y and name_Z")
    stated = dict.fromkeys(point.unit for point in points)
    scales = {unit: metres_per_unit(file, units, unit, recording.usual_unit) for unit in stated}
    tracks = _positions(dict(zip(_names(points, file), points, strict=True)), scales, recording, file)
    if units is None:
        _doubt_unit(tracks, file)
    return Tracks(tracks, recording.time, left_out=recording.left_out)


def _names(points: list[Point], file: Path) -> list[str]:
    """A name for each, and no two alike."""
    taken, names, counts = {point.name for point in points}, dict[str, None](), dict[str, int]()
    for k, point in enumerate(points):
        name = new = point.name or (file.stem if len(points) == 1 else f"marker_{k + 1}")
        while new in names or (new != point.name and new in taken):
            counts[name] = counts.get(name, 1) + 1
            new = f"{name}_{counts[name]}"
        names[new] = None
    pairs = list(zip(points, names, strict=True))
    if blank := [new for point, new in pairs if not point.name and len(points) > 1]:
        _warn(f"{file}: {listed('markers without a name are called', blank)}")
    for point, new in pairs:
        if point.name and new != point.name:
            _warn(f"{file}: several markers are named {point.name!r}; a later one is called {new!r}")
    return list(names)


def _positions(
    points: dict[str, Point], scales: dict[str | None, float], recording: Recording, file: Path
) -> dict[str, Array]:
    """In metres, and NaN where a coordinate is missing or is a tracker's mark for a lost marker."""
    tracks, absurd, hidden, at_origin = {}, [], [], []
    for name, point in points.items():
        columns, scale = [point.table.column(column) for column in point.position], scales[point.unit]
        tracks[name] = track = np.empty((len(columns[0]), 3))
        for axis, column in enumerate(columns):
            np.multiply(column, scale, out=track[:, axis])
        missing = np.isnan(columns[0]) | np.isnan(columns[1]) | np.isnan(columns[2])
        if missing.all():
            doubt_empty_column(name, point.table, point.position)
        lost, zero = absurd_rows(columns, scale), zero_rows(columns)
        absurd += [name] * bool(lost.any())
        if zero.any() and (zero | missing).all():
            at_origin.append(name)
        elif zero.any():
            hidden.append(name)
        track[missing | lost | (zero & (name not in at_origin[-1:]))] = np.nan
    if absurd:
        _warn(f"{file}: {listed('markers with absurd positions, which are taken as missing', absurd)}")
    # A marker that is always at the origin may be meant to be, unless the file hides others so.
    if hidden or recording.zero_is_missing:
        for name in at_origin:
            tracks[name][:] = np.nan
        if not recording.zero_is_missing:
            _warn(f"{file}: {listed('positions at 0, 0, 0 are taken as missing, of', at_origin + hidden)}")
    elif at_origin:
        _warn(f"{file}: {listed('markers that stay at 0, 0, 0, and may never have been seen', at_origin)}")
    return tracks


def _doubt_unit(tracks: dict[str, Array], file: Path) -> None:
    sample = np.stack([track[:: len(track) // 100 + 1] for track in tracks.values()])
    doubt_reach(file, "the markers are", sample.reshape(-1, 3))
    spreads = (np.fmax.reduce(sample) - np.fmin.reduce(sample))[(~np.isnan(sample[..., 0])).sum(axis=0) >= 3]
    if spreads.size and 0 < spreads.max() < _HUDDLED:
        _warn(
            f'{file}: the markers are all within {1e3 * spreads.max():.2g} mm; if that is m, pass units="m"'
        )
