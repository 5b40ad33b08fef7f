"""A new joint restated in the old one's frames and coordinate, and joined to the old path at its ends."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from condyle._types import Array
from condyle.errors import ModelError, _warn
from condyle.formats._frames import inverse
from condyle.formats._matching import Matching, first_axis
from condyle.formats._per_axis import axes_around, six_values, through_values
from condyle.formats._swap import Frames, Swap, samples
from condyle.joints import Custom, Joint, Spline

#: Past a seam, the fit's own velocity fades into the model's over this share of the measured range.
_FADE = 0.2
#: How many of the points beyond a seam lie within the fade.
_IN_FADE = 128
#: The first and second derivatives at the last of four points that are a unit apart.
_BACKWARD = np.array([[-1 / 3, 1.5, -3, 11 / 6], [-1, 4, -5, 2]])


def in_old_terms(swap: Swap, frames: Frames, matching: Matching, goes_on: bool) -> Custom:
    """The new joint as six splines of the old coordinate. If it `goes_on`, they span the old range."""
    joint, old = swap.joint, swap.body.joint
    s = samples(joint, 1025)[:, 0]
    x, s = _one_way(swap.own(matching.leader_at(s)), s, swap.name)
    grid = np.linspace(x[0], x[-1], 1025)
    poses = swap.in_old_frames(swap.new_poses(frames, CubicSpline(x, s)(grid)[:, None]))
    angle = None if swap.couplings else matching.angle
    axes = axes_around(first_axis(swap), poses) if angle is None else angle.axes
    values = six_values(axes, poses)

    grids, parts = [grid], [values]
    if goes_on and np.isfinite(joint.domain).all() and not joint._closed[0]:
        reach, domain = swap.own_reach, old.domain[0]
        for side, outward in enumerate((slice(3, None, -1), slice(-4, None))):
            sign, seam = 2 * side - 1, grid[outward][-1]
            if sign * (reach[side] - seam) > 0:
                farthest = max(sign * (end - seam) for end in (reach[side], domain[side]) if np.isfinite(end))
                beyond = seam + sign * _distances(_FADE * np.ptp(grid), farthest)
                own = _going_on(old, axes, grid[outward], values[outward], poses[outward][-1], beyond)
                grids.insert(2 * side, beyond[::sign])
                parts.insert(2 * side, own[::sign])
    grid, values = np.concatenate(grids), np.concatenate(parts)
    if angle is not None:
        # An angle stays exactly an angle, for otherwise OpenSim would no longer read its column in degrees.
        values[:, 3 + angle.slot] = grid + angle.offset
    return Custom(through_values(grid, values, axes, x[[0, -1]]), **_options(swap, x, s))


def _distances(fade: float, farthest: float) -> Array:
    """Where to sample past a seam: through the whole fade, and then on to `farthest` at steps no finer."""
    within = np.linspace(0, fade, _IN_FADE + 1)[1:]
    count = min(512, int(np.ceil((farthest - fade) / within[0])))
    return (
        within
        if count < 1
        else np.append(within, np.linspace(fade, max(farthest, fade + within[0]), count + 1)[1:])
    )


def _going_on(old: Joint, axes: Array, x: Array, values: Array, pose: Array, beyond: Array) -> Array:
    """The six values `beyond` a seam, given the last four up to it at even steps `x`, and its `pose`.

    The bone is carried along by the old joint, `G(x) G(seam)⁻¹ pose`, so it turns about the model's own axes.
    To that is added what makes the slope and the curvature meet at the seam, with a slope that fades to zero.
    """
    path = old.transform(np.append(x, beyond)[:, None])
    carried = six_values(axes, path @ inverse(path[3]) @ pose)
    carried += values[3] - carried[3]
    fade = beyond[_IN_FADE - 1] - x[3]
    steps = fade / (x[3] - x[2])
    slope, curvature = _BACKWARD @ (values - carried[:4])
    t = np.minimum((beyond - x[3]) / fade, 1)[:, None]
    joined: Array = (
        carried[4:]
        + steps * slope * (t - t**3 + t**4 / 2)
        + steps**2 * curvature * (t**2 / 2 - 2 * t**3 / 3 + t**4 / 4)
    )
    return joined


def _options(swap: Swap, x: Array, s: Array) -> dict[str, Any]:
    """The old joint's keywords, overruled by the new one's, whose positions are moved from `s` to `x`."""
    old, given = swap.body.joint, swap.joint._options
    options: dict[str, Any] = {"default": old.neutral} | old._options | {"name": swap.name}
    is_bounded = np.isfinite(swap.joint.measured).all()
    options["measured"] = x[[0, -1]] if is_bounded else None
    options |= {key: value for key, value in given.items() if key not in ("name", "coordinates")}
    for key in given.keys() & {"rest", "default", "limits", "range", "measured"}:
        values, order = np.ravel(given[key]), np.argsort(s)
        infinite = np.where(np.isinf(values), values * np.sign(s[-1] - s[0]), 0)
        options[key] = np.sort(np.interp(values, s[order], x[order]) + infinite)
    if "torque" in given and (torque := swap.joint.torque[0]) is not None:
        # The same work is done along the path, whichever coordinate measures it.
        options["torque"] = Spline(x, torque(s) * CubicSpline(x, s)(x, 1), kind="fmm")
    return options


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
