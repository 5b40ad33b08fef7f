"""A joint's `springdamper`: a time constant and a damping ratio, in place of its stiffness and damping."""

import numpy as np

from condyle.formats._mjcf.document import leading
from condyle.formats._mjcf.joints import Stated
from condyle.formats._mjcf.tree import Node
from condyle.model._skeleton import Skeleton


def is_timed(joint: Stated) -> bool:
    return bool(joint.element.vector("springdamper", (0, 0)).min() > 0)


def state_springs(nodes: list[Node], bare: Skeleton) -> None:
    """Give such joints the stiffness and the damping that suit their inertia in the `bare` tree at `ref`."""
    rest, first = np.concatenate([body.joint.neutral for body in bare.bodies]), 0
    for joint in (joint for node in nodes for joint in node.joints):
        rows = range(first, first := first + {"free": 6, "ball": 3}.get(joint.kind, 1))
        if is_timed(joint):
            with joint.element.located():
                mobility = np.mean([bare.solve_mass(rest, np.eye(1, bare.nv, k)[0])[k] for k in rows])
            time, ratio = joint.element.vector("springdamper", 2)
            for key, value in (("stiffness", 1 / (time * ratio) ** 2), ("damping", 2 / time)):
                terms = value / mobility, *leading(joint.element, key, (0, 0, 0))[1:]
                joint.element.attributes[key] = " ".join(repr(float(term)) for term in terms)
