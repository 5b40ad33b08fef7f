"""The parts of a skeleton whose parameters were changed natively, made when they are first asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from condyle._value import Value
from condyle.model._body import Body
from condyle.model._muscles import Muscle
from condyle.shapes import Shape

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

_Part = TypeVar("_Part", bound=Value)

#: The arguments of `Skeleton` that hold parameters.
CHANGEABLE = ("bodies", "world", "muscles")

#: In the order of `_joint_numbers`.
_OF_JOINTS = ("stiffness", "damping", "friction", "armature", "rest")


def changed_bodies(skeleton: "Skeleton", original: "Skeleton") -> tuple[Body, ...]:
    return tuple(_changed_body(skeleton, index, body) for index, body in enumerate(original.bodies))


def changed_shapes(skeleton: "Skeleton", body: int | None, shapes: Sequence[Shape]) -> tuple[Shape, ...]:
    return tuple(
        shape if np.array_equal(np.broadcast_to(shape.friction, 2), pair) else shape.replace(friction=pair)
        for shape, pair in zip(shapes, skeleton._shape_frictions(body), strict=True)
    )


def changed_muscles(skeleton: "Skeleton", original: "Skeleton") -> tuple[Muscle, ...]:
    fields = ("max_force", "optimal_length", "slack_length")
    return tuple(
        _with(muscle, {field: skeleton.parameter(f"{muscle.name}.{field}") for field in fields})
        for muscle in original.muscles
    )


def _changed_body(skeleton: "Skeleton", index: int, body: Body) -> Body:
    joint = _with(body.joint, dict(zip(_OF_JOINTS, skeleton._joint_numbers(index), strict=True)))
    shapes = changed_shapes(skeleton, index, body.shapes)
    if joint is not body.joint or shapes != body.shapes:
        body = body.replace(joint=joint, shapes=shapes)
    wanted = {field: skeleton.parameter(f"{body.name}.{field}") for field in ("mass", "com", "inertia")}
    # An inertia that came from the shapes follows a new mass, so the second pass puts it back.
    return _with(_with(body, wanted), wanted)


def _with(part: _Part, wanted: dict[str, Any]) -> _Part:
    """The part with those of the wanted attributes that it does not have already."""
    changes = {
        name: value for name, value in wanted.items() if not np.array_equal(getattr(part, name), value)
    }
    return part.replace(**changes) if changes else part
