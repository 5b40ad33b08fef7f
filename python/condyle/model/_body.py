"""Rigid bodies."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from condyle._checks import as_name, as_tuple
from condyle._core import model
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle._value import Value, read_only
from condyle.errors import InputError, ModelError, _warn
from condyle.joints import Joint
from condyle.shapes import Shape

_UNSCALED = np.ones(3)
_UNSCALED.setflags(write=False)
_set = object.__setattr__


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
    shapes: tuple[Shape, ...]
    strict: bool
    scale: Array = _UNSCALED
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
        # Only the native body keeps the numbers until they are read: a skeleton may have a million bodies.
        try:
            if not isinstance(joint, Joint):
                raise InputError(f"joint must be a joint such as cd.Hinge((0, 0, 1)), got {joint!r}")
            name, parent = as_name(name, "name"), None if parent is None else as_name(parent, "parent")
            shapes, joint_name = as_tuple(shapes, "shapes", Shape), joint.name or name
            native = model.Body(
                (name, parent, joint_name, joint._coordinate_names(joint_name)),
                joint._native,
                (in_parent, in_child),
                [shape._native for shape in shapes],
                (mass, com, inertia),
            )
            # Attributes that are set one by one need no dict of their own.
            _set(self, "name", name)
            _set(self, "parent", parent)
            _set(self, "joint", joint)
            _set(self, "shapes", shapes)
            _set(self, "strict", bool(strict))
            _set(self, "_native", native)
            if scale is not None:
                self._derive(scale=as_array(scale, "scale", (3,)))
            if strict and not native.check_inertia():
                _warn(
                    f"body {name!r} has an inertia that no solid can have: "
                    "one moment exceeds the other two together"
                )
        except (InputError, ModelError) as error:
            raise ModelError(f"body {name!r}: {error}") from None

    @cached_property
    def mass(self) -> float:
        """In kg."""
        return self._native.mass

    @cached_property
    def com(self) -> Array:
        """The centre of mass, `(3,)` in metres, in the body's frame."""
        return read_only(self._native.com)

    @cached_property
    def inertia(self) -> Array:
        """`(3, 3)` in kg m², about the centre of mass and in the body's frame."""
        return read_only(self._native.inertia)

    @cached_property
    def in_parent(self) -> Array:
        """The joint's pose in the parent, `(4, 4)`."""
        return read_only(self._native.in_parent)

    @cached_property
    def in_child(self) -> Array:
        """The joint's pose in this body, `(4, 4)`."""
        return read_only(self._native.in_child)

    @cached_property
    def _arguments(self) -> dict[str, Any]:  # type: ignore[override]
        mass, com, inertia = self._native.given
        return {
            "name": self.name,
            "parent": self.parent,
            "joint": self.joint,
            "mass": self.mass if mass else None,
            "com": self.com if com else None,
            "inertia": self.inertia if inertia else None,
            "in_parent": self.in_parent,
            "in_child": self.in_child,
            "shapes": self.shapes,
            "strict": self.strict,
            "scale": None if self.scale is _UNSCALED else self.scale,
        }
