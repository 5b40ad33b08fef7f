"""Measured loads as they act on a moving skeleton: at its times, in its axes, and each on one body."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.errors import InputError
from condyle.formats._report import Notes
from condyle.run._trajectory import Trajectory
from condyle.trial._laboratory import axis_name, landmarks, size_of, upward
from condyle.trial._loads import Loads
from condyle.trial._lost_points import center_of, with_points

#: A stance is a run of samples over this share of the largest force of any load.
_STANCE = 0.03
#: Shares of the skeleton's size, about 20 and 30 cm for a person: a foot's centre lies within the first of
#: the point that it stands on, and a force beyond the second does not act on its body.
_NEAR, _FAR = 0.12, 0.18


class _Acting(NamedTuple):
    """One load at the motion's frames, in the skeleton's world: each `(N, 3)`."""

    force: Array
    point: Array
    torque: Array

    def center(self) -> Array:
        return center_of(*self)


def covered_frames(t: Array, loads: Loads, notes: Notes) -> NDArray[np.bool_]:
    """The frames that lie within one sample of the loads' times."""
    slack = 1e-9 + (np.median(np.diff(loads.t)) if len(loads.t) > 1 else 0)
    covered: NDArray[np.bool_] = (t >= loads.t[0] - slack) & (t <= loads.t[-1] + slack)
    spans = (
        f"the loads run from {loads.t[0]:g} to {loads.t[-1]:g} s and the motion from {t[0]:g} to {t[-1]:g} s"
    )
    if not covered.any():
        raise InputError(f"the times of the forces do not cover the motion: {spans}")
    if not covered.all():
        notes.add(f"the forces do not cover {np.sum(~covered)} frames, whose results are NaN: {spans}")
    if len(t) > 20 and len(loads.t) > 100 and slack > max(0.5, 0.1 * (t[-1] - t[0])):
        notes.add(f"the loads' times may be milliseconds or frame numbers, and must be seconds: {spans}")
    return covered


def applied(motion: Trajectory, loads: Loads, turn: Array, known: NDArray[np.bool_], notes: Notes) -> Loads:
    """The loads at the motion's times, with one entry for each load and each body that it acts on.

    `turn` takes the laboratory's axes to the skeleton's, and the frames that are not `known` get no load.
    """
    skeleton, size = motion.skeleton, size_of(motion.skeleton)
    for name in {*loads.bodies, *loads.force_frames, *loads.point_frames} - {None, *skeleton.body_names}:
        raise InputError(
            f"the loads name the body {name!r}, but the skeleton has {', '.join(skeleton.body_names[:40])}"
        )
    every = [_Acting(*(part * known[:, None] for part in load)) for load in _in_world(motion, loads, turn)]
    least = _STANCE * max((np.linalg.norm(load.force, axis=1).max() for load in every), default=0)
    entries: dict[str, tuple[str, _Acting]] = {}
    for name, body, load in zip(loads.names, loads.bodies, every, strict=True):
        if body is not None:
            entries[name] = body, load
            continue
        shares: dict[str, Array] = {}
        sizes = np.linalg.norm(load.force, axis=1)
        for rows in _stances(sizes, least):
            shares.setdefault(_standing_body(motion, load, rows, size), np.zeros((len(motion), 1)))[rows] = 1
        for body, share in shares.items():
            # A stance's tails may reach into flight, where a centre of pressure is anywhere.
            share[(sizes <= least) & (sizes * _distances(motion, body, load) > least * _FAR * size)] = 0
            label = name if len(shares) == 1 else f"{name}_{body}"
            entries[label] = body, load._replace(force=load.force * share, torque=load.torque * share)
    for name, (body, load) in entries.items():
        _doubt_place(motion, name, body, load, (3 * least, size), notes)
    _doubt_direction(motion, every, notes)
    values = np.array([load for _, load in entries.values()]).reshape(len(entries), 3, len(motion), 3)
    forces, points, torques = values.transpose(1, 2, 0, 3)
    return Loads(
        motion.t, forces, points, torques, bodies=[body for body, _ in entries.values()], names=entries
    )


def wrenches_of(motion: Trajectory, loads: Loads) -> dict[str, Array]:
    """What `applied` gave, by body, as `(N, 6)` about the body's origin."""
    wrenches: dict[str, Array] = {}
    for k, body in enumerate(map(str, loads.bodies)):
        lever = loads.points[:, k] - motion.body_poses[:, motion.skeleton.body_names.index(body), :3, 3]
        torque = loads.torques[:, k] + np.cross(lever, loads.forces[:, k])
        wrenches[body] = wrenches.get(body, 0) + np.hstack([torque, loads.forces[:, k]])
    return wrenches


def _in_world(motion: Trajectory, loads: Loads, turn: Array) -> Iterator[_Acting]:
    from scipy.interpolate import CubicSpline

    t, names = motion.t.clip(loads.t[0], loads.t[-1]), motion.skeleton.body_names
    nearest = np.interp(t, loads.t, np.arange(len(loads.t))).round().astype(int)

    def sampled(values: Array) -> Array:
        return np.asarray(CubicSpline(loads.t, values)(t)) if len(loads.t) > 1 else values[nearest]

    def turned(frame: str | None, vectors: Array) -> Array:
        rotation = turn if frame is None else motion.body_poses[:, names.index(frame), :3, :3]
        return np.asarray((rotation @ vectors[:, :, None])[:, :, 0])

    given = loads.forces, loads.points, loads.torques
    mended = with_points(loads.t, *given)
    for k, (force_frame, point_frame) in enumerate(zip(loads.force_frames, loads.point_frames, strict=True)):
        forces, points, torques = (part[:, k] for part in (given if force_frame or point_frame else mended))
        force = sampled(forces)
        if force_frame == point_frame:
            # A centre of pressure leaps about while the force is small, but the moment about a fixed point
            # stays smooth, so it is that which is interpolated.
            point = points[nearest]
            torque = sampled(torques + np.cross(points, forces)) - np.cross(point, force)
        else:
            point, torque = sampled(points), sampled(torques)
        origin = 0 if point_frame is None else motion.body_poses[:, names.index(point_frame), :3, 3]
        yield _Acting(
            turned(force_frame, force), origin + turned(point_frame, point), turned(force_frame, torque)
        )


def _stances(sizes: Array, least: float) -> Iterator[slice]:
    """Each run of forces over `least`, with the tails over which it falls. The rest is a plate's noise."""
    edges, taken = np.flatnonzero(np.diff(sizes > least, prepend=False, append=False)), 0
    for start, stop in edges.reshape(-1, 2).tolist():
        while start > taken and sizes[start - 1] < sizes[start]:
            start -= 1
        while stop < len(sizes) and sizes[stop] < sizes[stop - 1]:
            stop += 1
        taken = stop
        yield slice(start, stop)


def _standing_body(motion: Trajectory, load: _Acting, rows: slice, size: float) -> str:
    """The body nearest the load, or a heavier one of its limb that is near too: a foot, not its toes."""
    bodies, poses = motion.skeleton.bodies, motion.body_poses[rows]
    centers = (poses @ np.array([[*body.com, 1] for body in bodies])[:, :, None])[..., :3, 0]
    gaps = np.linalg.norm(centers - load.center()[rows, None], axis=2)
    distances = np.average(gaps, axis=0, weights=np.sum(load.force[rows] ** 2, axis=1))
    parents = {body.name: body.parent for body in bodies}

    def line(name: str | None) -> Iterator[str]:
        while name is not None:
            yield name
            name = parents[name]

    nearest = bodies[distances.argmin()]
    near = [
        body
        for body, distance in zip(bodies, distances, strict=True)
        if distance < _NEAR * size and (body.name in line(nearest.name) or nearest.name in line(body.name))
    ]
    return max([nearest, *near], key=lambda body: body.mass).name


def _distances(motion: Trajectory, body: str, load: _Acting) -> Array:
    """From the load to the nearest known point of the body, in each frame."""
    index = motion.skeleton.body_names.index(body)
    poses = motion.body_poses[:, index]
    local = ((load.center() - poses[:, :3, 3])[:, None] @ poses[:, :3, :3])[:, 0]
    return np.asarray(np.linalg.norm(local[:, None] - landmarks(motion.skeleton)[index], axis=2).min(axis=1))


def _doubt_place(
    motion: Trajectory, name: str, body: str, load: _Acting, scales: tuple[float, float], notes: Notes
) -> None:
    """`scales` are the least force whose point is trusted, and the skeleton's size. A smaller force counts if
    it is so much farther that it has the same moment."""
    sizes, distances = np.linalg.norm(load.force, axis=1), _distances(motion, body, load)
    reach = _FAR * scales[1]
    far = distances * np.minimum(sizes, scales[0]) > reach * scales[0]
    is_in_mm = far.any() and np.median(distances[sizes >= sizes.max() / 2]) > 30 * scales[1]
    if far.any() and reach > 0:
        cause = 'if its points are in mm, read it with units="mm"' if is_in_mm else ""
        notes.add(
            f"the force {name!r} acts far from its body {body!r}, by up to {distances[far].max():.3g} m, in "
            f"{far.sum()} frames from {motion.t[far.argmax()]:g} s on; "
            + (cause or "check the side, the axes and the times, and that one foot at a time is on the plate")
        )
    twist = np.abs(np.sum(load.torque * load.force, axis=1)) / np.where(sizes, sizes, 1)
    is_borne = sizes.max() > 0.2 * motion.skeleton.mass * np.linalg.norm(motion.skeleton.gravity)
    if is_borne and not is_in_mm and twist.max() > sizes.max() * reach > 0:
        notes.add(
            f"the free moment of {name!r} reaches {twist.max():.3g} N m, under {sizes.max():.3g} N; "
            "if it is in N mm, use loads.replace(torques=loads.torques / 1000)"
        )


def _doubt_direction(motion: Trajectory, loads: list[_Acting], notes: Notes) -> None:
    """Forces that could carry the body's weight should on the whole point up."""
    own, weight = upward(motion.skeleton), motion.skeleton.mass * np.linalg.norm(motion.skeleton.gravity)
    mean = sum((load.force.mean(axis=0) for load in loads), np.zeros(3))
    if own is None or not (size := np.linalg.norm(mean)) > 0.2 * weight or mean @ own > 0.5 * size:
        return
    advice = "they must be those on the subject, not on the plate" if mean @ own < -0.5 * size else ""
    notes.add(
        f"the forces point along {axis_name(mean)} on the whole, but the skeleton has {axis_name(own)} up; "
        + (advice or "pass their own vertical axis as up=")
    )
