"""Files of poses."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from condyle._types import PathLike
from condyle.errors import FileFormatError, InputError, _warn
from condyle.measurements._bodies import body_poses
from condyle.measurements._forms import Conventions
from condyle.measurements._layouts import read_recording
from condyle.measurements._lost import doubt_empty_column
from condyle.measurements._poses import describe_lost, lost_frames
from condyle.measurements._recording import Body
from condyle.measurements._tables.text import checked_path
from condyle.measurements._tracks import Tracks
from condyle.measurements._units import doubt_reach, metres_per_unit


class OnlyMarkersError(FileFormatError):
    """A file that was to hold poses holds markers."""


def read_poses(
    path: PathLike,
    *,
    units: str | None = None,
    quaternion: str | None = None,
    sequence: str | None = None,
    degrees: bool | None = None,
    layout: str | None = None,
) -> Tracks:
    """Read bodies' poses: a mapping from names to `(N, 4, 4)` in metres, NaN where missing, with `.time`.

    It reads the exports of Vicon, Motive, Qualisys, XMALab and Autoscoper, .c3d, .sto, .mot, .npy and other
    tables, of up to 256 MiB. A body is 16 or 12 numbers of a matrix, a position and a quaternion, or a
    position and three angles. A body without a name takes the file's stem. What the file leaves open must be
    given, and the error says which:

    - `units`: "mm", "cm", "m" or "in". The formats .sto, .mot and .npy are in metres unless told otherwise.
    - `quaternion`: "xyzw" or "wxyz", the order of the columns.
    - `sequence`: the axes of three angles, as in SciPy: "ZXY" turns with the body, "zxy" is about fixed axes.
      "rotvec" is a rotation vector: the axis times the angle.
    - `degrees`: whether those angles are in degrees.
    - `layout`: "row" or "column", needed only for matrices without translation.
    """
    file = checked_path(path)
    conventions = Conventions(layout, quaternion, sequence, degrees)
    recording = read_recording(file, "poses")
    if not recording.bodies:
        if recording.has_other_kind:
            raise OnlyMarkersError(
                f"{file} holds markers, not poses; use read_markers, then poses_from_markers"
            )
        raise FileFormatError(f"{file}: found no poses in it")
    _require_used(conventions, recording.bodies, file)
    stated = dict.fromkeys(body.unit for body in recording.bodies)
    scales = {unit: metres_per_unit(file, units, unit, recording.usual_unit) for unit in stated}

    tracks = {}
    for body in recording.bodies:
        name = body.name or file.stem
        if name in tracks:
            raise FileFormatError(f"{file}: two bodies are named {name!r}")
        tracks[name] = poses = body_poses(
            replace(body, name=name),
            conventions,
            scales[body.unit],
            zero_is_missing=recording.zero_is_missing,
        )
        if units is None:
            doubt_reach(file, f"{name!r} is", poses[:: len(poses) // 2000 + 1, :3, 3])
        if (lost := lost_frames(poses)).any():
            _warn(f"{file}: {describe_lost(lost, repr(name))}; relative_poses and the fits leave them out")
    unseen = [
        (name, body)
        for (name, poses), body in zip(tracks.items(), recording.bodies, strict=True)
        if np.isnan(poses[0, 0, 0]) and np.isnan(poses[:, 0, 0]).all()
    ]
    if len(unseen) == len(tracks):
        raise FileFormatError(f"{file}: no row holds a whole pose; is a column empty?")
    for name, body in unseen:
        doubt_empty_column(name, body.table, body.position + body.rotation)
    return Tracks(tracks, recording.time, left_out=recording.left_out)


def _require_used(conventions: Conventions, bodies: list[Body], file: Path) -> None:
    """Refuse a convention for something that the file does not hold: the caller has another file in mind."""
    angles = {"axes", "three"}
    uses = {
        "layout": {"matrix", "columns", "xmalab"},
        "quaternion": {"xyzw", "four"},
        "sequence": angles,
        "degrees": angles,
    }
    for keyword, used_by in uses.items():
        if getattr(conventions, keyword) is not None and used_by.isdisjoint(body.form for body in bodies):
            what = {"layout": "matrices", "quaternion": "quaternions"}.get(keyword, "angles")
            raise InputError(f"{keyword} is given, but the rotations read from {file} are not {what}")
