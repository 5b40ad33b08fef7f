"""Rigid bodies."""

from collections.abc import Iterable

import numpy as np

from condyle._checks import as_name, as_number, as_tuple, building
from condyle._core import model
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError, _warn
from condyle.joints import Joint
from condyle.shapes import Shape

_IDENTITY, _UNSCALED = np.eye(4), np.ones(3)


class Body(Value):
    """A rigid body and the joint that ties it to its parent, or to the world if `parent` is None.

    The body's pose is `parent @ in_parent @ joint.transform(q) @ inv(in_child)`: `in_parent` and `in_child`
    place the joint in each body, as a 4x4 pose or a translation in metres.

    `mass` is in kg. `com`, `(3,)` in metres, and `inertia`, three moments or a 3x3 matrix in kg m² about the
    centre of mass, are in the body's frame. What is not given comes from `shapes` and their density, scaled
    to `mass` if that is given. Without shapes, `com` is the origin, no `inertia` is a point mass and no
    `mass` is massless. The attributes `mass`, `com` and `inertia`, `(3, 3)`, hold the outcome.

    A negative moment is refused, and moments that no solid can have raise a warning, unless `strict` is
    False.

    `scale`, `(3,)`, records the factors by which `Skeleton.scaled` stretched the body. It changes nothing.
    """

    name: str
    parent: str | None
    joint: Joint
    mass: float
    com: Array
    inertia: Array
    in_parent: Array
    in_child: Array
    shapes: tuple[Shape, ...]
    strict: bool
    scale: Array
    _native: model.Body

    def __init__(
        self,
        name: str,
        parent: str | None = None,
        *,
        joint: Joint,
        mass: float | None = None,
        com: ArrayLike | None = None,
        inertia: ArrayLike | None = None,
        in_parent: ArrayLike | None = None,
        in_child: ArrayLike | None = None,
        shapes: Iterable[Shape] = (),
        strict: bool = True,
        scale: ArrayLike | None = None,
    ) -> None:
        with building(f"body {name!r}"):
            if not isinstance(joint, Joint):
                raise InputError(f"joint must be a joint such as cd.Hinge((0, 0, 1)), got {joint!r}")
            self._freeze(
                name=as_name(name, "name"),
                parent=None if parent is None else as_name(parent, "parent"),
                joint=joint,
                mass=None if mass is None else as_number(mass, "mass", least=0),
                com=None if com is None else as_array(com, "com", (3,)),
                inertia=None if inertia is None else _as_inertia(inertia),
                in_parent=_IDENTITY if in_parent is None else as_pose(in_parent, "in_parent"),
                in_child=_IDENTITY if in_child is None else as_pose(in_child, "in_child"),
                shapes=as_tuple(shapes, "shapes", Shape),
                strict=bool(strict),
                scale=None if scale is None else as_array(scale, "scale", (3,)),
            )
            joint_name = joint.name or name
            native = model.Body(
                (name, parent, joint_name, joint._coordinate_names(joint_name)),
                joint._native,
                (self.in_parent, self.in_child),
                [shape._native for shape in self.shapes],
                self.mass,
                None if com is None else self.com.tolist(),
                None if inertia is None else self.inertia.tolist(),
            )
            if strict and not native.check_inertia():
                _warn(
                    f"body {name!r} has an inertia that no solid can have: "
                    "one moment exceeds the other two together"
                )
        mass, com, inertia = native.mass_properties()
        self._derive(
            mass=mass,
            com=com,
            inertia=inertia,
            scale=_UNSCALED if scale is None else self.scale,
            _native=native,
        )


def _as_inertia(value: ArrayLike) -> Array:
    inertia = as_array(value, "inertia")
    if inertia.shape == (3,):
        return np.diag(inertia)
    if inertia.shape != (3, 3):
        raise InputError(f"inertia must be three moments or a 3x3 matrix, got shape {inertia.shape}")
    if np.abs(inertia - inertia.T).max() > 1e-6 * np.abs(inertia).max():
        raise InputError(f"inertia must be symmetric, got {inertia.tolist()}")
    return inertia
