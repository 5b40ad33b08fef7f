"""A skeleton's loops, as pairs of points that the browser holds together while a slider is dragged."""

import dataclasses

import numpy as np

from condyle._types import Array
from condyle.joints import Ball, Fixed, Hinge, Joint
from condyle.model._skeleton import Skeleton
from condyle.viewer._geometry import transformed
from condyle.viewer._rig import leaders_of, sliders_between
from condyle.viewer._scene import WORLD, Rig, Tie

#: With more sliders than this in its loops, a skeleton would lag behind the mouse.
_MOST_YIELDING = 60


def with_loops(rig: Rig, skeleton: Skeleton, size: float, notes: list[str]) -> Rig:
    """`size` is that of a body, in metres: points this far apart hold an angle."""
    nodes = {None: WORLD} | {name: index + 1 for index, name in enumerate(skeleton.body_names)}
    ties, sliders, untied = [], set(), set()
    for loop in skeleton.loops:
        if (shared := _shared_points(loop.joint)) is None:
            untied.add(type(loop.joint).__name__)
            continue
        pair = nodes[loop.body_a], nodes[loop.body_b]
        ends = transformed(np.stack([loop.in_a, loop.in_b]), size * shared)
        ties += [Tie(pair, both) for both in ends.swapaxes(0, 1)]
        sliders |= sliders_between(rig, pair)
    yielding = leaders_of(rig, sliders)
    if len(yielding) > _MOST_YIELDING:
        notes.append("the sliders do not keep loops closed")
        return rig
    if untied:
        notes.append(f"the sliders do not keep loops closed that end in a {' or '.join(sorted(untied))}")
    return dataclasses.replace(rig, ties=ties, yielding=yielding)


def _shared_points(joint: Joint) -> Array | None:
    """Points `(n, 3)` that the joint's two frames share just when they are joined, if it has such."""
    match joint:
        case Ball():
            return np.zeros((1, 3))
        case Hinge():
            return np.outer((0, 1), joint.jacobian(joint.neutral)[:3, 0])
        case Fixed():
            return np.eye(3, k=-1)
    return None
