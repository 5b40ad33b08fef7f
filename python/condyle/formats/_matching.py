"""Which value of the model's coordinate belongs to each point of a new joint's path."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline, CubicSpline
from scipy.linalg import orth

from condyle._types import Array
from condyle.formats._motion import is_one_to_one
from condyle.formats._per_axis import angles_about, axes_around, main_axis
from condyle.formats._swap import LENGTH_SCALE, Frames, Swap, samples
from condyle.joints import Custom, Joint, Slider

#: The pieces of the cubic spline that maps one coordinate onto the other.
_PIECES = 16
#: The map's mean squared curvature, with both ranges scaled to 1, that costs as much as the mismatch does.
_BENDING = 10.0


class Angle(NamedTuple):
    """A coordinate that is one of three turns about moving `axes`, the columns, less an offset."""

    axes: Array
    slot: int
    offset: float


class Matching(NamedTuple):
    #: The group's leader at rising values of the new joints' coordinate, `(N,)` for `(N,)`.
    leader_at: Callable[[Array], Array]
    #: Set if the leader is read off the group's first joint as an angle.
    angle: Angle | None = None


def match(group: list[Swap], frames: Mapping[Swap, Frames], *, free_origins: bool) -> Matching:
    """An angle or a slide is read off the new joint. Any other coordinate is matched over the whole path."""
    first, old = group[0], group[0].body.joint

    def path(s: Array) -> Array:
        return first.in_old_frames(first.new_poses(frames[first], s[:, None]))

    if not first.couplings:
        if (angle := angle_of(first, path(samples(first.joint)[:, 0]))) is not None:

            def read(s: Array) -> Array:
                x: Array = angles_about(angle.axes, path(s))[:, angle.slot] - angle.offset
                turns: float = np.round((x[len(x) // 2] - first.reach.mean()) / (2 * np.pi))
                return x - 2 * np.pi * turns

            return Matching(read, angle)
        if isinstance(old, Slider) and not free_origins:
            return Matching(lambda s: path(s)[:, :3, 3] @ old.axis)
    return Matching(_along_whole_paths(group, frames, free_origins))


def _turns(joint: Joint) -> tuple[list[Array], int | None]:
    """The axes of a `Custom`'s turns in their order, and which of them is its coordinate, if one is."""
    axes: list[Array] = []
    slot = None
    for factor in joint.factors if isinstance(joint, Custom) else ():
        if not isinstance(factor, tuple):
            if slot is None and not np.array_equal(factor[:3, :3], np.eye(3)):
                return [], None
        elif size := np.linalg.norm(factor[0][:3]):
            if is_own := slot is None and is_one_to_one(factor[1]) and np.isclose(size, 1):
                slot = len(axes)
            axes.append(factor[0][:3] / size * (factor[1].derivative(0.0) if is_own else 1))
    return axes, slot


def first_axis(swap: Swap) -> Array:
    """The axis about which the old coordinate is the angle, or else the old joint's main axis."""
    axes, slot = _turns(swap.body.joint)
    if slot is not None:
        return axes[slot]
    return main_axis(swap.body.joint.transform(swap.over_reach(65)[:, None]))


def angle_of(swap: Swap, new_poses: Array) -> Angle | None:
    """How the old coordinate is read off a pose, if it is an angle. Its axes suit the new poses too."""
    candidates = [(axes_around(first_axis(swap), new_poses), 0)]
    turns, slot = _turns(swap.body.joint)
    if slot is not None and len(turns) in (2, 3):
        if len(turns) == 2:
            turns, slot = [turns[0], np.cross(turns[1], turns[0]), turns[1]], 2 * slot
        axes = np.column_stack(turns)
        if np.allclose(axes.T @ axes, np.eye(3), 0, 1e-12):
            axes[:, slot - 1] *= np.sign(np.linalg.det(axes))
            candidates.insert(0, (axes, slot))
    x = swap.over_reach(129)
    poses = swap.body.joint.transform(x[:, None])
    offsets = [angles_about(axes, poses)[:, index] - x for axes, index in candidates]
    best = int(np.argmin([max(np.ptp(offset), 1e-9) for offset in offsets]))
    # About axes that are not square, a joint's own angle is nearly, but not quite, one of the three.
    if np.ptp(offsets[best]) > (1e-6 if slot is None else 0.05):
        return None
    offset = np.interp(swap.body.joint.neutral[0], x, offsets[best])
    return Angle(*candidates[best], float(offset - 2 * np.pi * np.round(offset / (2 * np.pi))))


def origin_effects(swaps: list[Swap], poses: list[Array]) -> tuple[Array, list[str | None]]:
    """How the children move when the measured frames are shifted, and the bones in the order of the columns.

    Shifts `a` on a parent and `b` on its child move the child by `a - R b`. Each pose has three rows.
    """
    bones = list(dict.fromkeys(name for swap in swaps for name in (swap.body.parent, swap.body.name)))
    blocks = []
    for swap, own in zip(swaps, poses, strict=True):
        block = np.zeros((len(own), 3, len(bones), 3))
        block[:, :, bones.index(swap.body.parent)] = np.eye(3)
        block[:, :, bones.index(swap.body.name)] = -own[:, :3, :3]
        blocks.append(block.reshape(3 * len(own), -1))
    return np.vstack(blocks), bones


def _features(group: list[Swap], poses: list[Array]) -> Array:
    """`(bones, N, 12)`: where each bone is, then its axes, scaled so that a turn counts as a shift."""
    return np.array(
        [
            np.column_stack([swap.at_joint(own), LENGTH_SCALE / np.sqrt(2) * own[:, :3, :3].reshape(-1, 9)])
            for swap, own in zip(group, poses, strict=True)
        ]
    )


def _progress(group: list[Swap], frames: Mapping[Swap, Frames]) -> CubicSpline:
    """`u(s)` from 0 to 1: the share of the new paths' length that lies before `s`.

    `s` itself may be a fit's turn, which all but stands still where a kneecap only slides.
    """
    s = samples(group[0].joint, 1025)
    steps = np.diff(_features(group, [swap.new_poses(frames[swap], s) for swap in group]), axis=1)
    lengths = np.append(0, np.sqrt(np.square(steps).sum(axis=(0, 2))).cumsum())
    return CubicSpline(s[:, 0], lengths / lengths[-1])


def _along_whole_paths(
    group: list[Swap], frames: Mapping[Swap, Frames], free_origins: bool
) -> Callable[[Array], Array]:
    """The smooth map `x(u(s))` that brings the new paths nearest to the old ones, wherever free origins lie.

    With `e` the mean squared mismatch and `bend` the mean squared curvature of `x(u)`, it makes `e + λ bend`
    least, where `λ` is the final `e / _BENDING`. So the map is exact for the model's own path, and nearly
    straight for one that is unlike it.
    """
    first, progress = group[0], _progress(group, frames)
    s = np.interp(np.linspace(0, 1, 6 * _PIECES), progress(progress.x), progress.x)[:, None]
    new = [swap.new_poses(frames[swap], s) for swap in group]
    explained = (
        orth(origin_effects(group, new)[0], 1e-4) if free_origins else np.zeros((3 * len(s) * len(new), 0))
    )

    def old_at(x: Array) -> Array:
        return _features(group, [swap.old_poses(swap.own(x)[:, None]) for swap in group])

    def unexplained(misses: Array) -> Array:
        """`(k, bones, N, 12)` as `k` rows, without what shifting the origins would remove."""
        shifts = misses[..., :3].reshape(len(misses), -1)
        rest = np.hstack(
            [shifts - shifts @ explained @ explained.T, misses[..., 3:].reshape(len(misses), -1)]
        )
        scaled: Array = rest / np.sqrt(len(s) * len(group))
        return scaled

    knots = np.arange(-3, _PIECES + 4) / _PIECES
    spline = BSpline(knots, np.eye(_PIECES + 3), 3)
    basis, target, extent = spline(progress(s[:, 0])), _features(group, new), float(np.ptp(first.reach))

    # The best of all straight maps between two of 17 values is the start.
    table = old_at(np.linspace(first.reach[0], first.reach[1], 257))
    ends = np.mgrid[:257:16, :257:16].reshape(2, -1).T
    rows = np.rint(np.linspace(ends[:, 0], ends[:, 1], len(s), axis=1)).astype(int)
    costs = np.square(unexplained(table[:, rows].swapaxes(0, 1) - target)).sum(axis=1)
    low, high = first.reach[0] + extent * ends[costs.argmin()] / 256
    weights = low + (high - low) * np.arange(-1, _PIECES + 2) / _PIECES

    # Where the paths leave the zero open, as straight ones do, the neutral positions agree.
    anchor = 1e-3 * LENGTH_SCALE / extent * spline(progress(first.joint.neutral))
    neutral = first.reach.mean() if first.couplings else first.body.joint.neutral[0]
    curvature = np.diff(np.eye(_PIECES + 3), 2, axis=0) * _PIECES**1.5
    for _ in range(20):
        x, nudge = basis @ weights, 1e-6 * extent
        here = old_at(x)
        misses = unexplained((here - target)[None])[0]
        slopes = unexplained(basis.T[:, None, :, None] * (old_at(x + nudge) - here) / nudge).T
        bending = curvature * np.linalg.norm(misses) / (np.sqrt(_BENDING) * max(np.ptp(x), extent / 16))
        step = np.linalg.lstsq(
            np.vstack([slopes, bending, anchor]),
            -np.concatenate([misses, bending @ weights, anchor @ (weights - neutral)]),
            rcond=None,
        )[0]
        longest = np.abs(basis @ step).max() / extent
        weights = weights + step / max(1, 8 * longest)
        if longest < 1e-7:
            break
    return lambda s: spline(progress(s)) @ weights
