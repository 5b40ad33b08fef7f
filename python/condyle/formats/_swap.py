"""A new joint beside the old one that it replaces, and the groups of them that share a coordinate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from condyle._types import Array
from condyle.errors import _warn
from condyle.formats._frames import inverse
from condyle.formats._per_axis import spans
from condyle.joints import Function, Joint
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton

#: A joint's `in_parent` and `in_child`.
Frames = tuple[Array, Array]

#: The metres that count as much as a radian: a millimetre for a degree.
LENGTH_SCALE = 0.18 / np.pi


@dataclass(frozen=True, eq=False)
class Swap:
    """`joint` in place of `body.joint`, which is called `name`."""

    name: str
    body: Body
    joint: Joint
    #: For a curve: the range of the group's leader, and the couplings from it to the old coordinate.
    reach: Array
    couplings: tuple[Function, ...] = ()
    #: The coordinate that the old one follows, if that one's joint is not replaced with it.
    kept_leader: str | None = None

    @property
    def is_curve(self) -> bool:
        """Whether both joints have one coordinate."""
        return self.joint.nv == self.body.joint.nv == 1

    def own(self, leader: Array) -> Array:
        """The old coordinate at these values of the leader."""
        for function in self.couplings:
            leader = function(leader)
        return leader

    @property
    def own_reach(self) -> Array:
        values = self.own(np.linspace(self.reach[0], self.reach[1], 65))
        return np.array([values.min(), values.max()])

    def over_reach(self, count: int) -> Array:
        """Evenly spaced values of the old coordinate."""
        low, high = self.own_reach.tolist()
        return np.linspace(low, high, count)

    def old_poses(self, q: Array) -> Array:
        """The child in its parent as the model has it, `(N, 4, 4)` for `(N, nq)`."""
        return self.body.in_parent @ self.body.joint.transform(q) @ inverse(self.body.in_child)

    def new_poses(self, frames: Frames, q: Array) -> Array:
        """The same for the new joint, at its own coordinates."""
        return frames[0] @ self.joint.transform(q) @ inverse(frames[1])

    def in_old_frames(self, poses: Array) -> Array:
        """Poses of the child in its parent, as poses of the old joint."""
        return inverse(self.body.in_parent) @ poses @ self.body.in_child

    def at_joint(self, poses: Array) -> Array:
        """Where these poses put the point of the child at which the old joint sits, `(N, 3)`."""
        return poses[:, :3] @ self.body.in_child[:, 3]


def samples(joint: Joint, count: int = 96) -> Array:
    """Positions spread over the joint's range, in order if it has one coordinate."""
    if joint.nq != joint.nv or not joint.nv:
        return joint.neutral[None]
    low, high = spans(joint).T
    shares = (
        np.linspace(0, 1, count)[:, None]
        if joint.nv == 1
        else np.random.default_rng(0).random((count, joint.nv))
    )
    positions: Array = low + shares * (high - low)
    return positions


def grouped(skeleton: Skeleton, joints: Mapping[str, Joint]) -> list[list[Swap]]:
    """The swaps in groups whose old coordinates follow one leader, which comes first if it is replaced."""
    bodies = dict(zip(skeleton.joint_names, skeleton.bodies, strict=True))
    groups: dict[str | Swap, list[Swap]] = {}
    for name, joint in joints.items():
        swap = Swap(name, bodies[name], joint, np.zeros(2))
        if swap.is_curve:
            leader, couplings = _leader(skeleton, swap.body.joint._coordinate_names(name)[0])
            swap = replace(swap, reach=_reach(skeleton, leader), couplings=couplings)
        groups.setdefault(leader if swap.is_curve else swap, []).append(swap)
    for key, group in groups.items():
        group.sort(key=lambda swap: len(swap.couplings))
        if group[0].couplings:
            group[:] = [replace(swap, kept_leader=str(key)) for swap in group]
        if len(group) == 1 and group[0].couplings:
            group[0] = replace(group[0], reach=group[0].own_reach, couplings=())
        _doubt_domains(group)
    return list(groups.values())


def _leader(skeleton: Skeleton, coordinate: str) -> tuple[str, tuple[Function, ...]]:
    """The free coordinate that this one follows, if need be through others, and the functions on the way."""
    following = {coupling.follower: coupling for coupling in skeleton.couplings}
    functions: list[Function] = []
    while coupling := following.pop(coordinate, None):
        coordinate = coupling.leader
        functions.insert(0, coupling.function)
    return coordinate, tuple(functions)


def _reach(skeleton: Skeleton, coordinate: str) -> Array:
    """The values that the model gives a coordinate: within its limits, or else its range or its domain."""
    for name, body in zip(skeleton.joint_names, skeleton.bodies, strict=True):
        if coordinate in (names := body.joint._coordinate_names(name)):
            break
    joint, index = body.joint, names.index(coordinate)
    neutral = joint.neutral[index] if joint.nq == joint.nv else 0.0
    reach: Array = neutral + np.array([-np.pi, np.pi])
    domain = joint.domain[index] if joint.nq == joint.nv else reach
    for ends in (domain, joint.range[index], joint._ranges[index]):
        # Files write a huge number for no limit.
        stated = np.where(np.abs(ends - neutral) < 9, ends, reach)
        reach = stated if stated[0] < stated[1] else reach
    return reach


def _doubt_domains(group: list[Swap]) -> None:
    for swap in group[1:]:
        first, own = spans(group[0].joint)[0], spans(swap.joint)[0]
        if np.abs(own - first).max() > 0.1 * np.ptp(first):
            _warn(
                f"{group[0].name!r} and {swap.name!r} move together in the model, so their new joints are "
                f"taken to share one coordinate, but it runs from {first[0]:.3g} to {first[1]:.3g} in one "
                f"and from {own[0]:.3g} to {own[1]:.3g} in the other; fit them with fit_complex, or replace "
                "them one by one"
            )
