"""Seating the frames in which new joints were measured on a model's bones."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._frames import IDENTITY, pose, turn_onto
from condyle.formats._matching import Matching, first_axis, match, origin_effects
from condyle.formats._per_axis import gap, main_axis, spans
from condyle.formats._swap import LENGTH_SCALE, Frames, Swap, samples
from condyle.joints import Slider

#: Past this angle between the two joints' motions, in radians, their frames cannot have the same axes.
_MISMATCH = math.radians(30)
#: How far from the joint, in metres, a measured origin is expected to lie where the motion hardly shows it.
_ORIGIN_SPREAD = 0.1


class Seat(NamedTuple):
    """A new joint's frames and, if both joints have one coordinate, how the two correspond."""

    frames: Frames
    matching: Matching | None


def seat_as_given(
    groups: list[list[Swap]], frames: Mapping[Swap, Frames], free: bool = False
) -> dict[Swap, Seat]:
    seats: dict[Swap, Seat] = {}
    for group in groups:
        matching = match(group, frames, free_origins=free) if group[0].is_curve else None
        seats |= {swap: Seat(frames[swap], matching) for swap in group}
    return seats


def seat(groups: list[list[Swap]], align: str) -> dict[Swap, Seat]:
    """Each joint's seat. Where the frames must be found, a bone has one for all of its joints."""
    swaps = [swap for group in groups for swap in group]
    if align in ("bodies", "joint"):
        own = {swap: (swap.body.in_parent, swap.body.in_child) for swap in swaps}
        return seat_as_given(groups, own if align == "joint" else dict.fromkeys(swaps, (IDENTITY, IDENTITY)))
    turns = _turns(groups) if align == "axes" else {}
    seats = seat_as_given(groups, {swap: _frames(swap, turns, {}) for swap in swaps}, free=True)
    origins = _origins(seats)
    frames = {swap: _frames(swap, turns, origins) for swap in swaps}
    # A slide is measured between the origins, so it can be read only now.
    sliding = seat_as_given([group for group in groups if isinstance(group[0].body.joint, Slider)], frames)
    return {swap: Seat(frames[swap], seats[swap].matching) for swap in swaps} | sliding


def _frames(swap: Swap, turns: Mapping[str | None, Array], origins: Mapping[str | None, Array]) -> Frames:
    """By default a measured frame has its bone's axes, and the child's lies at the old joint."""
    parent, child = swap.body.parent, swap.body.name
    return (
        pose(origins.get(parent, (0, 0, 0)), turns.get(parent)),
        pose(origins.get(child, swap.body.in_child[:3, 3]), turns.get(child)),
    )


def _turns(groups: list[list[Swap]]) -> dict[str | None, Array]:
    """The rotation of each bone's measured frame, from the first joint that touches the bone."""
    turns: dict[str | None, Array] = {}
    for group in groups:
        for swap in group:
            parent, child = swap.body.parent, swap.body.name
            if swap is group[0]:
                new, old = swap.joint.neutral[None], swap.body.joint.neutral[None]
            else:
                new = samples(swap.joint)
                old = swap.own(_leader_at(group[0], _frames(group[0], turns, {}), new))[:, None]
            # The aim is `old = parent · new · childᵀ`.
            ours, theirs = swap.joint.transform(new)[:, :3, :3], swap.old_poses(old)[:, :3, :3]
            if parent not in turns and child in turns:
                turns[parent] = _mean(theirs @ turns[child] @ ours.swapaxes(1, 2))
            elif parent not in turns:
                turns[parent] = _axes_on_axes(swap) if swap.is_curve else swap.body.in_parent[:3, :3]
            turns.setdefault(child, _mean(theirs.swapaxes(1, 2) @ turns[parent] @ ours))
    return turns


def _leader_at(swap: Swap, frames: Frames, q: Array) -> Array:
    return match([swap], {swap: frames}, free_origins=True).leader_at(q[:, 0])


def _mean(rotations: Array) -> Array:
    return Rotation.from_matrix(rotations).mean().as_matrix()


def _axes_on_axes(swap: Swap) -> Array:
    """The rotation of the parent's frame that lays a curve's turns from neutral on the old joint's."""
    joint, old, q = swap.joint, swap.body.joint, samples(swap.joint)
    path = joint.transform(q)[:, :3, :3]
    source, target = main_axis(path), swap.body.in_parent[:3, :3] @ first_axis(swap)
    # Each joint has more room on one side of neutral, as a knee has in flexion: match those sides.
    leans = [float(spans(joint).mean() - joint.neutral[0]), float(swap.own_reach.mean() - old.neutral[0])]
    sense = np.prod(leans) if np.abs(leans).min() > 0.05 else source @ target
    turn = least = turn_onto(source, target if sense >= 0 else -target)

    def spins(rotations: Array) -> Array:
        """Vectors along the axes of rotation, which unlike rotation vectors do not flip at half a turn."""
        return (rotations - rotations.swapaxes(1, 2))[:, [2, 0, 1], [1, 2, 0]] / 2

    ours_at_rest = joint.transform(joint.neutral)[:3, :3]
    theirs_at_rest = swap.old_poses(old.neutral[None])[0, :3, :3]
    ours = spins(path @ ours_at_rest.T)
    for is_doubting in [False] * 4 + [True] * 4:
        frames = pose(rotation=turn), pose(rotation=theirs_at_rest.T @ turn @ ours_at_rest)
        x = swap.own(_leader_at(swap, frames, q))
        theirs = spins(swap.old_poses(x[:, None])[:, :3, :3] @ theirs_at_rest.T)
        # Only the turns off the main axis tell the angle about it. Once they are laid on each other, the
        # worse they still agree, the less they count against the least rotation.
        doubt = is_doubting * np.square(ours @ turn.T - theirs).sum() + 1e-9
        left, _, right = np.linalg.svd(theirs.T @ ours + doubt * least)
        turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return turn


def _paired(swap: Swap, seat: Seat, length_scale: float, shift: Array | float = 0.0) -> tuple[Array, Array]:
    """Poses of the child in its parent all over the new joint, and the old joint's that go with them."""
    q, old = samples(swap.joint), swap.body.joint
    ours = swap.new_poses(seat.frames, q)
    if seat.matching is not None:
        return ours, swap.old_poses(swap.own(seat.matching.leader_at(q[:, 0]))[:, None])
    shifted = ours.copy()
    shifted[:, :3, 3] += shift
    return ours, swap.old_poses(
        old.project(swap.in_old_frames(shifted), old.neutral, length_scale=length_scale)
    )


def _origins(seats: dict[Swap, Seat]) -> dict[str | None, Array]:
    """Each bone's measured origin, placed so that the children are nearest to where the model has them.

    Along an axis of rotation only the difference of two origins shows. So a child's is drawn towards the old
    joint, with the force that the remaining mismatch warrants: none if the paths agree.
    """
    starts: dict[str | None, Array] = {swap.body.name: swap.body.in_child[:3, 3] for swap in seats}
    poses, misses = [], []
    for swap, seat in seats.items():
        at_rest = swap.old_poses(swap.body.joint.neutral[None]) - swap.new_poses(
            seat.frames, swap.joint.neutral[None]
        )
        ours, theirs = _paired(swap, seat, 100.0, at_rest[0, :3, 3])
        _require_same_axes(swap, ours, theirs)
        poses.append(ours)
        misses.append(swap.at_joint(theirs - ours) - starts.get(swap.body.parent, 0))
    effects, bones = origin_effects(list(seats), poses)
    wanted = np.concatenate(misses).ravel()
    children = np.diag(np.repeat([float(bone in starts) for bone in bones], 3))
    mismatch = 0.0
    for _ in range(3):
        pull = children * np.sqrt(len(wanted) / 3) * max(mismatch / _ORIGIN_SPREAD, 1e-6)
        shifts = np.linalg.lstsq(np.vstack([effects, pull]), np.append(wanted, 0 * pull[0]), rcond=None)[0]
        mismatch = math.sqrt(3 * np.mean((effects @ shifts - wanted) ** 2))
    return {
        bone: starts.get(bone, 0) + shift for bone, shift in zip(bones, shifts.reshape(-1, 3), strict=True)
    }


def _require_same_axes(swap: Swap, ours: Array, theirs: Array) -> None:
    cosines = (np.einsum("nij,nij->n", ours[:, :3, :3], theirs[:, :3, :3]) - 1) / 2
    if swap.is_curve and np.ptp(ours[:, :3, :3], axis=0).max() > 0.1:
        cosines = cosines.max(keepdims=True)
        # A follower may hardly turn in the model, and its axis then says nothing.
        if not swap.couplings:
            cosines = np.append(
                cosines, abs(main_axis(ours) @ swap.body.in_parent[:3, :3] @ first_axis(swap))
            )
    if (angle := math.acos(np.clip(cosines.min(), -1, 1))) > _MISMATCH:
        raise ModelError(
            f"the new joint for {swap.name!r} turns {math.degrees(angle):.0f}° away from the old one, so "
            'it was not measured in the axes of these bodies; pass align="axes", or in_parent and in_child'
        )


def departure(swap: Swap, seat: Seat) -> tuple[float, float]:
    """How far the new joint takes the child from the model's: metres at the old joint, and radians."""
    ours, theirs = _paired(swap, seat, LENGTH_SCALE)
    return gap(ours @ swap.body.in_child, theirs @ swap.body.in_child)
