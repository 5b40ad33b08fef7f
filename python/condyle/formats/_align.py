"""Seating a new joint where an old one was, and giving it the old one's coordinate."""

import math
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from condyle._types import Array
from condyle.errors import InputError, ModelError, _warn
from condyle.formats._frames import IDENTITY, inverse, pose, turn_onto, unit
from condyle.formats._per_axis import Path, angles_about, axes_around, main_axis, per_axis, spans
from condyle.joints import Custom, Joint, Polynomial
from condyle.model._body import Body

Frames = tuple[Array, Array]

#: Past this angle between the two joints' motions, in radians, their frames cannot have the same axes.
_MISMATCH = math.radians(30)


def frames_for(joint: Joint, body: Body, align: str) -> Frames:
    """`in_parent` and `in_child` for `joint` in place of `body.joint`."""
    match align:
        case "bodies":
            return IDENTITY, IDENTITY
        case "joint":
            return body.in_parent, body.in_child
        case "origins":
            return _with_origins(joint, body, (IDENTITY, IDENTITY))
        case "axes":
            return _with_origins(joint, body, _turned_frames(joint, body))
    raise InputError(f'align must be "origins", "axes", "joint" or "bodies", got {align!r}')


def _samples(joint: Joint) -> Array:
    """Poses spread over the joint's range, in order if it has one coordinate."""
    if joint.nq != joint.nv or not joint.nv:
        return joint.transform(joint.neutral[None])
    low, high = spans(joint).T
    shares = (
        np.linspace(0, 1, 200)[:, None] if joint.nv == 1 else np.random.default_rng(0).random((200, joint.nv))
    )
    return joint.transform(low + shares * (high - low))


def _turned_frames(joint: Joint, body: Body) -> Frames:
    """Rotations that lay the main axis on the old one, and make the neutral poses agree."""
    old = body.joint
    turned = body.in_parent
    if joint.nv == old.nv == 1:
        source, target = main_axis(_samples(joint)), _first_axis(old)
        # Each joint has more room on one side of neutral, as a knee has in flexion: match those sides.
        leans = [float(spans(each).mean() - each.neutral[0]) for each in (joint, old)]
        if np.isfinite(old._ranges).all():
            leans[1] = float(old._ranges.mean() - old.neutral[0])
        sense = np.prod(leans) if np.abs(leans).min() > 0.05 else source @ body.in_parent[:3, :3] @ target
        turned = pose(rotation=turn_onto(source, body.in_parent[:3, :3] @ target * (1 if sense >= 0 else -1)))
    at_rest = body.in_parent @ old.transform(old.neutral) @ inverse(body.in_child)
    in_child = inverse(at_rest) @ turned @ joint.transform(joint.neutral)
    return pose(rotation=turned[:3, :3]), pose(rotation=in_child[:3, :3])


def _with_origins(joint: Joint, body: Body, frames: Frames) -> Frames:
    """The frames, moved so that the child is nearest to where the old joint puts it at the same rotation."""
    old, poses = body.joint, _samples(joint)
    in_parent, in_child = frames[0].copy(), frames[1].copy()
    in_child[:3, 3] = body.in_child[:3, 3]
    ours = in_parent @ poses @ inverse(in_child)
    at_rest = body.in_parent @ old.transform(old.neutral) @ inverse(body.in_child)
    ours[:, :3, 3] += at_rest[:3, 3] - (in_parent @ joint.transform(joint.neutral) @ inverse(in_child))[:3, 3]
    nearest = old.project(inverse(body.in_parent) @ ours @ body.in_child, old.neutral, length_scale=100.0)
    theirs = body.in_parent @ old.transform(nearest) @ inverse(body.in_child)
    rotations = ours[:, :3, :3]
    cosines = (np.einsum("nij,nij->n", rotations, theirs[:, :3, :3]) - 1) / 2
    if old.nv == joint.nv == 1:
        axis = in_parent[:3, :3] @ main_axis(poses)
        if np.ptp(rotations, axis=0).max() > 0.1:
            cosines = np.append(cosines.max(), abs(axis @ body.in_parent[:3, :3] @ _first_axis(old)))
        if (angle := math.acos(np.clip(cosines.min(), -1, 1))) > _MISMATCH:
            raise ModelError(
                f"the new joint turns {math.degrees(angle):.0f}° away from the old one, so it was not "
                "measured in "
                'the axes of these bodies; pass align="axes", or in_parent and in_child'
            )
    # Moving the origins by a and b moves the child by a - R b. Along an axis of rotation only a - b shows,
    # so there, and in any direction that is nearly one, b stays at the old joint's frame.
    misses = theirs[:, :3, 3] - (in_parent @ poses @ inverse(in_child))[:, :3, 3]
    swings = (rotations.mean(axis=0) - rotations).reshape(-1, 3)
    b = np.zeros(3)
    if np.abs(swings).max() > 0.05:
        b = np.linalg.lstsq(swings, (misses - misses.mean(axis=0)).ravel(), rcond=0.5)[0]
    in_parent[:3, 3] = (misses + rotations @ b).mean(axis=0)
    in_child[:3, 3] += b
    return in_parent, in_child


def _first_axis(joint: Joint) -> Array:
    """The axis about which the coordinate of a joint with one freedom is the angle, or else its main axis."""
    for factor in joint.factors if isinstance(joint, Custom) else ():
        if not isinstance(factor, tuple):
            if not np.array_equal(factor[:3, :3], np.eye(3)):
                break
        elif factor[0][:3].any() and isinstance(factor[1], Polynomial) and len(factor[1].coefficients) == 2:
            rate = factor[0][:3] * factor[1].coefficients[1]
            if rate.any():
                return unit(rate, "the axis")
    return main_axis(_samples(joint))


def in_old_terms(joint: Joint, frames: Frames, body: Body) -> Custom:
    """The motion of `joint` between `frames`, stated in the frames and the coordinate of `body.joint`."""
    old, name = body.joint, body.joint.name or body.name
    before, after = inverse(body.in_parent) @ frames[0], inverse(frames[1]) @ body.in_child

    def path(q: Array) -> Array:
        return before @ joint.transform(q[:, None]) @ after

    low, high = spans(joint)[0]
    q = np.linspace(low, high, 4001)
    poses = path(q)
    axes = axes_around(_first_axis(old), poses)
    nearby = old.neutral + np.linspace(-0.5, 0.5, 11)
    offsets = angles_about(axes, old.transform(nearby[:, None]))[:, 0] - nearby
    # An angle stays exactly an angle, for otherwise OpenSim would no longer read its column in degrees.
    offset = float(offsets[5]) if np.ptp(offsets) < 0.02 else None
    if offset is None:
        x = old.project(poses, old.neutral)[:, 0]
    else:
        x = angles_about(axes, poses)[:, 0] - offset
        x -= 2 * np.pi * np.round((x[len(x) // 2] - old.neutral[0]) / (2 * np.pi))
    x, q = _one_way(x, q, name)
    to_own: Path = CubicSpline(x, q)
    factors = per_axis(lambda x: path(to_own(x)), x[[0, -1]], axes, offset).factors

    options: dict[str, Any] = {"default": old.neutral} | old._options | {"name": name}
    options |= {key: value for key, value in joint._options.items() if key not in ("name", "coordinates")}
    for key in joint._options.keys() & {"rest", "default", "limits", "range"}:
        values, order = np.ravel(joint._options[key]), np.argsort(q)
        infinite = np.where(np.isinf(values), values * np.sign(q[-1] - q[0]), 0)
        options[key] = np.sort(np.interp(values, q[order], x[order]) + infinite)
    return Custom(factors, **options)


def _one_way(x: Array, q: Array, name: str) -> tuple[Array, Array]:
    """The longest stretch over which `x` keeps rising or falling with `q`, in the order of rising `x`."""
    if x[-1] < x[0]:
        x, q = x[::-1], q[::-1]
    steps = np.diff(x)
    stalls = np.concatenate([[-1], np.flatnonzero(steps <= 0.1 * np.abs(steps).mean() + 1e-12), [len(steps)]])
    longest = int(np.diff(stalls).argmax())
    kept = slice(stalls[longest] + 1, stalls[longest + 1] + 1)
    share = len(x[kept]) / len(x)
    if share < 0.5:
        raise ModelError(
            f"the coordinate of {name!r} does not rise or fall steadily along the new joint, so it cannot "
            "describe it; pass keep_coordinate=False"
        )
    if share < 0.98:
        _warn(
            f"the coordinate of {name!r} stalls along {1 - share:.0%} of the new joint, so that part is cut "
            "off"
        )
    return x[kept], q[kept]
