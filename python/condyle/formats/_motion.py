"""OpenSim's motion files: a column for each coordinate, in a .mot or .sto."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from condyle._files import write_text
from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, InputError, ModelError
from condyle.formats._report import Notes, warn_once
from condyle.joints import Ball, Free, Function, Hinge, Inverted, Joint, Polynomial, Series
from condyle.joints._custom import _Product
from condyle.measurements._storage import Storage, read_storage
from condyle.model._skeleton import Skeleton
from condyle.run._measured import slopes
from condyle.run._trajectory import Trajectory

#: No time or coordinate is this large, and no step of time as small as its inverse.
_LARGEST = 1e12
#: A follower that is farther than this from its coupling, in radians or metres, is not just rounded.
_LOOSE = 1e-2


def read_motion(path: PathLike, skeleton: Skeleton, *, degrees: bool | None = None) -> Trajectory:
    """The motion in an OpenSim .mot or .sto of coordinates, as a `Trajectory` of `skeleton`.

    Columns are matched to `skeleton.coordinate_names`, bare or as `/jointset/knee/angle/value`, and other
    columns are passed over. A coordinate without a column follows its coupling, or else stays neutral, with a
    warning unless it is locked. `v` is the slope of `q` over time. A `Ball` or `Free` joint takes three
    angles about the moving x, y and z axes, and then a position.

    `degrees` says whether angles are in degrees, in place of the file's header. As in OpenSim, that never
    holds for a coordinate that only drives splines. An angle that wraps, as from 179° to -180°, is made
    continuous.
    """
    if not isinstance(skeleton, Skeleton):
        raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
    notes, names = Notes(), skeleton.coordinate_names
    storage = _without_repeats(read_storage(path), notes)
    if storage.rates is not None:
        raise FileFormatError(f"{path}: it holds {storage.rates.lower()}, not the coordinates themselves")
    t, columns = increasing_times(storage, path), _columns(storage, names, path)
    is_angle = _angles(skeleton)
    given_angles = storage.values[:, [column for k, column in columns.items() if is_angle[k]]]
    if degrees is None:
        degrees = _in_degrees(storage, given_angles, Path(path).suffix.lower(), notes)
    neutral = np.concatenate([body.joint.neutral for body in skeleton.bodies])
    values = np.repeat(to_columns(skeleton, neutral[None]), len(t), axis=0)
    for k, column in columns.items():
        values[:, k] = storage.values[:, column] * (np.pi / 180 if degrees and is_angle[k] else 1)
    _unwrap(skeleton, values, [k for k in columns if is_angle[k]], notes)
    missing = _follow_couplings(skeleton, values, set(range(skeleton.nv)) - columns.keys())
    _doubt_followers(skeleton, values, notes)
    locked = np.concatenate([body.joint.locked for body in skeleton.bodies])
    for k in sorted(missing):
        if not locked[k]:
            notes.add("coordinates that have no column, and stay neutral", names[k])
    q = _from_columns(skeleton, values)
    warn_once(path, {"doubtful": notes.lines(40)})
    return Trajectory(skeleton, t, q, slopes(t, skeleton.difference(q[:-1], q[1:])))


def write_motion(trajectory: Trajectory, path: PathLike, *, degrees: bool = True) -> None:
    """Write the coordinates as `read_motion` and OpenSim read them."""
    skeleton = trajectory.skeleton
    values = to_columns(skeleton, trajectory.q) * np.where(_angles(skeleton) & bool(degrees), 180 / np.pi, 1)
    write_storage(path, "Coordinates", trajectory.t, skeleton.coordinate_names, values, degrees=degrees)
    if count := np.sum(~trajectory.solved):
        warn_once(path, {"doubtful": [f"{count} frames are not `solved`, and this format cannot mark them"]})


def write_storage(
    path: PathLike, title: str, t: Array, labels: Sequence[str], values: Array, *, degrees: bool = False
) -> None:
    """Write a .mot or .sto that OpenSim opens, with all digits."""
    seen = {"time"}
    for label in labels:
        if label != " ".join(label.split()) or label in seen or label.lower() == "time":
            raise ModelError(f"{label!r} cannot label a column of a motion file; rename what it comes from")
        seen.add(label)
    lines = [
        title,
        # OpenSim stops reading a file of version 1 at its first NaN.
        *(("version=3", "DataType=double") if np.isnan(values).any() else ("version=1",)),
        f"nRows={len(values)}",
        f"nColumns={len(labels) + 1}",
        f"inDegrees={'yes' if degrees else 'no'}",
        "endheader",
        "\t".join(["time", *labels]),
        *("\t".join(map(repr, row)).replace("nan", "NaN") for row in np.column_stack([t, values]).tolist()),
    ]
    write_text(path, "\n".join(lines) + "\n")


def _without_repeats(storage: Storage, notes: Notes) -> Storage:
    """OpenSim's integrator writes a time again at an event, or after a step too small for its digits."""
    t = storage.time
    if t is None or not (repeated := np.append(t[:-1] == t[1:], False)).any():
        return storage
    for line in storage.lines[repeated]:
        notes.add("lines passed over, since the next has the same time", str(line))
    return replace(storage, values=storage.values[~repeated], lines=storage.lines[~repeated])


def _in_degrees(storage: Storage, angles: Array, ending: str, notes: Notes) -> bool:
    """Whether the `(N, columns)` angles are in degrees, with a note if the header is silent or doubtful."""
    if not angles.size:
        return False
    largest, advice = float(np.abs(angles).max()), "pass degrees= to say"
    if storage.in_degrees is None:
        degrees = ending == ".mot" or largest > 2 * np.pi
        unit = "degrees" if degrees else "radians"
        notes.add(f"no inDegrees in the header, so angles are taken as {unit}; {advice}")
        return degrees
    is_lively = len(angles) >= 10 and (np.ptp(angles, axis=0) > 0.3).sum() >= 3
    if not storage.in_degrees and largest > 2.01 * np.pi:
        notes.add(f"the header says radians, but angles reach {largest:.4g}; {advice}")
    elif storage.in_degrees and largest <= np.pi and is_lively:
        notes.add(f"the header says degrees, but no angle passes {largest:.2g}; {advice}")
    return storage.in_degrees


def _unwrap(skeleton: Skeleton, values: Array, angles: list[int], notes: Notes) -> None:
    """Undo the leaps of a whole turn in angles that were written within one, such as from 179° to -180°."""
    joints = [body.joint for body in skeleton.bodies]
    limits, usual = np.concatenate([(j._ranges, j.range) for j in joints], axis=1)
    for k in angles:
        angle = values[:, k]
        if np.ptp(angle) > 2.001 * np.pi or not (np.abs(np.diff(angle)) > np.pi).any():
            continue
        smooth = np.unwrap(angle)
        if np.abs(np.diff(smooth)).max() > np.pi / 2:
            notes.add(
                "angles that leap by more than half a turn, used as written", skeleton.coordinate_names[k]
            )
            continue
        # A knee that is written from 0 to 360° starts at -5° and not 355°, if that is where its range is.
        span = limits[k] if np.isfinite(limits[k]).any() else usual[k]
        shifted = (smooth + 2 * np.pi * turns for turns in (0, -1, 1))
        values[:, k] = min(shifted, key=lambda each: np.abs(each - each.clip(*span)).max())


def increasing_times(storage: Storage, path: PathLike) -> Array:
    t = storage.time
    if t is None:
        raise FileFormatError(f"{path}: expected a column labelled time, got {', '.join(storage.labels[:8])}")
    steps = np.diff(np.where(np.abs(t) < _LARGEST, t, np.nan), prepend=-np.inf)
    for row in np.flatnonzero(~(steps > 1 / _LARGEST)):
        raise FileFormatError(f"{path}, line {storage.lines[row]}: time must increase, got {t[row]:g}")
    return t


def _columns(storage: Storage, names: list[str], path: PathLike) -> dict[int, int]:
    """The column of each coordinate that has one."""
    indices = {name: k for k, name in enumerate(names)}
    folded = {name.casefold(): k for name, k in indices.items()}
    columns: dict[int, int] = {}
    for column, label in enumerate(storage.labels):
        name = label.split("/")[-2] if label.endswith("/value") else label
        k = indices.get(name, folded.get(name.casefold()))
        if k is None:
            continue
        if columns.setdefault(k, column) != column:
            raise FileFormatError(f"{path}: the coordinate {names[k]!r} has two columns")
        for row in np.flatnonzero(~(np.abs(storage.values[:, column]) < _LARGEST)):
            got = storage.values[row, column]
            raise FileFormatError(
                f"{path}, line {storage.lines[row]}: {label} must be a finite number below {_LARGEST:g}, "
                f"got {got:g}"
            )
    if not columns:
        raise FileFormatError(
            f"{path}: no column is named after a coordinate: the file has {', '.join(storage.labels[:8])} "
            f"and the skeleton has {', '.join(names[:8])}"
        )
    return columns


def _follow_couplings(skeleton: Skeleton, values: Array, missing: set[int]) -> set[int]:
    """Fill in the `missing` coordinates that follow others, and return the rest."""
    index = {name: k for k, name in enumerate(skeleton.coordinate_names)}
    pending = {index[c.follower]: c for c in skeleton.couplings if index[c.follower] in missing}
    while ready := [k for k, coupling in pending.items() if index[coupling.leader] not in pending]:
        for k in ready:
            coupling = pending.pop(k)
            values[:, k] = coupling.function(values[:, index[coupling.leader]])
            missing.remove(k)
    return missing


def _doubt_followers(skeleton: Skeleton, values: Array, notes: Notes) -> None:
    """A follower that only drives splines is read as radians, whatever unit its writer had in mind."""
    index = {name: k for k, name in enumerate(skeleton.coordinate_names)}
    for coupling in skeleton.couplings:
        follower, leader = values[:, index[coupling.follower]], values[:, index[coupling.leader]]
        if (miss := np.abs(follower - coupling.function(leader)).max()) > _LOOSE:
            notes.add(
                "columns that break their coupling, used as written; without one, the coupling is followed",
                f"{coupling.follower} (by up to {miss:.3g})",
            )


def _leaves(joint: Joint) -> list[Joint]:
    if isinstance(joint, Series):
        return [leaf for part in joint.parts if isinstance(part, Joint) for leaf in _leaves(part)]
    return _leaves(joint.joint) if isinstance(joint, Inverted) else [joint]


def is_one_to_one(function: Function) -> bool:
    """Whether it stands for a LinearFunction of slope 1 or -1, which alone makes a coordinate an angle."""
    return isinstance(function, Polynomial) and np.abs(function.coefficients[1:]).tolist() == [1]


def angle_flags(joint: Joint) -> list[bool]:
    """Which coordinates OpenSim counts as angles: each is a rotation, one to one, and no slide."""
    found: list[bool] = []
    for leaf in _leaves(joint):
        roles: list[set[bool]] = [set() for _ in range(leaf.nv)]
        for factor in leaf._factors if isinstance(leaf, _Product) else ():
            if isinstance(factor, tuple) and is_one_to_one(factor[1]):
                roles[factor[2]].add(bool(factor[0][:3].any()))
        found += [
            k < 3 if isinstance(leaf, Hinge | Ball | Free) else role == {True} for k, role in enumerate(roles)
        ]
    return found


def _angles(skeleton: Skeleton) -> NDArray[np.bool_]:
    return np.array([flag for body in skeleton.bodies for flag in angle_flags(body.joint)], bool)


def to_columns(skeleton: Skeleton, q: Array) -> Array:
    """`(N, nq)` as `(N, nv)`, with three angles for each quaternion."""
    values = np.empty((len(q), skeleton.nv))
    for at_q, at_v, size in skeleton._blocks():
        if size == 1:
            values[:, at_v] = q[:, at_q]
        else:
            from scipy.spatial.transform import Rotation

            from condyle.formats._per_axis import angles_about

            rotations = Rotation.from_quat(np.array(q[:, at_q + size - 3 : at_q + size + 1])).as_matrix()
            values[:, at_v : at_v + 3] = angles_about(np.eye(3), rotations)
            values[:, at_v + 3 : at_v + size] = q[:, at_q : at_q + size - 3]
    return values


def _from_columns(skeleton: Skeleton, values: Array) -> Array:
    q = np.empty((len(values), skeleton.nq))
    for at_q, at_v, size in skeleton._blocks():
        if size == 1:
            q[:, at_q] = values[:, at_v]
        else:
            from scipy.spatial.transform import Rotation

            q[:, at_q : at_q + size - 3] = values[:, at_v + 3 : at_v + size]
            q[:, at_q + size - 3 : at_q + size + 1] = Rotation.from_euler(
                "XYZ", values[:, at_v : at_v + 3]
            ).as_quat()
    return q
