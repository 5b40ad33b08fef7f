"""Stretching a body along its own axes, as it acts on each kind of thing that the body carries."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.errors import ModelError
from condyle.joints import Ball, Custom, Fixed, Free, Hinge, Inverted, Joint, Polynomial, Series, Slider
from condyle.joints._custom import Factor, _Product, steady
from condyle.shapes import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere


class Stretch(NamedTuple):
    """The map `x ↦ factors * x` in a body's frame."""

    factors: Array

    @property
    def is_even(self) -> bool:
        return bool(np.ptp(self.factors) == 0)

    @property
    def is_none(self) -> bool:
        return bool((self.factors == 1).all())

    @property
    def mean(self) -> float:
        """The one factor that changes the volume as much."""
        return float(self.factors[0] if self.is_even else np.cbrt(self.factors.prod()))

    def of_point(self, point: Array) -> Array:
        return self.factors * point

    def of_pose(self, pose: Array) -> Array:
        """A frame moves with its origin, and keeps its axes."""
        moved = np.array(pose)
        moved[:3, 3] *= self.factors
        return moved

    def along(self, directions: Array) -> Array:
        """How much longer lines get that run along the columns of `directions`."""
        if self.is_even:
            return np.full(directions.shape[1], self.mean)
        stretched = np.linalg.norm(self.factors[:, None] * directions, axis=0)
        return np.asarray(stretched / np.linalg.norm(directions, axis=0))

    def within(self, pose: Array) -> "Stretch":
        """The stretch along the axes of a frame on the body."""
        return Stretch(self.along(pose[:3, :3]))

    def of_inertia(self, inertia: Array) -> Array:
        """That of the same mass, stretched: the second moments `∫ x xᵀ dm` scale by two factors each."""
        if self.is_even:
            return inertia * self.mean**2
        sizes, axes = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
        # Some models give moments that no solid can have, and a stretch might make one of those negative.
        spread = (axes * sizes.clip(0)) @ axes.T * np.outer(self.factors, self.factors)
        return np.asarray(np.trace(spread) * np.eye(3) - (spread + spread.T) / 2)

    def of_shape(self, shape: Shape) -> Shape:
        """A mesh is stretched exactly. Any other shape keeps its kind, and a radius gets the mean factor."""
        pose, sizes = self.of_pose(shape.pose), self.along(shape.pose[:3, :3])
        match shape:
            case Mesh():
                axes = shape.pose[:3, :3]
                return shape.replace(pose=pose, vertices=shape.vertices @ (axes.T * self.factors @ axes))
            case Sphere():
                return shape.replace(pose=pose, radius=shape.radius * sizes.mean())
            case Capsule() | Cylinder():
                radius, length = shape.radius * sizes[:2].mean(), shape.length * sizes[2]
                return shape.replace(pose=pose, radius=radius, length=length)
            case Box():
                return shape.replace(pose=pose, size=shape.size * sizes)
            case Plane():
                return shape.replace(pose=pose)
        raise ModelError(f"a {type(shape).__name__} cannot be scaled")


class JointStretch:
    """Stretches the translations of one joint, part by part, from the parent to the child.

    A slide by a coordinate of its own is left alone: it is a freedom in metres, not a size.
    """

    def __init__(self, stretch: Stretch, sizes: Container[int] = ()) -> None:
        self._stretch = stretch
        #: The freedoms that count as sizes all the same, since they follow an angle.
        self._sizes = sizes
        #: Once the joint has turned, its axes are no longer those of the stretch.
        self._has_turned = False
        #: Whether the mean factor had to stand in for three different ones.
        self.is_approximate = False

    def of_joint(self, joint: Joint, first: int = 0) -> Joint:
        """`first` is the place of its first freedom in the whole joint."""
        match joint:
            case Hinge() | Ball() | Free() | Fixed():
                self._has_turned |= joint.nv > 0
                return joint
            case Slider():
                return self._of_factors(joint, (steady(linear=joint.axis),), first)
            case _Product():
                return self._of_factors(joint, joint._factors, first)
            case Inverted():
                self._has_turned = True
                return joint.replace(joint=self.of_joint(joint.joint, first))
            case Series():
                parts: list[Joint | Array] = []
                for part in joint.parts:
                    parts.append(
                        self.of_joint(part, first) if isinstance(part, Joint) else self._of_pose(part)
                    )
                    first += part.nv if isinstance(part, Joint) else 0
                return joint.replace(parts=parts)
        self._has_turned = True
        return joint.scaled(self._mean())

    def _of_factors(self, joint: Joint, factors: tuple[Factor, ...], first: int) -> Joint:
        stretched = [self._of_factor(f, first) if isinstance(f, tuple) else self._of_pose(f) for f in factors]
        if all(new is old for new, old in zip(stretched, factors, strict=True)):
            return joint
        return Custom(stretched, **joint._options)

    def _of_factor(self, factor: Factor, first: int) -> Factor:
        twist, function, index = factor
        if twist[:3].any():
            self._has_turned = True
            return (twist * np.repeat([1, self._mean()], 3), function, index) if twist[3:].any() else factor
        if function == Polynomial([0, 1]) and first + index not in self._sizes:
            return factor
        longer = self._mean() if self._has_turned else self._stretch.along(twist[3:, None])[0]
        return twist, function.scaled(longer), index

    def _of_pose(self, pose: Array) -> Array:
        moved = pose
        if pose[:3, 3].any():
            moved = (Stretch(np.full(3, self._mean())) if self._has_turned else self._stretch).of_pose(pose)
        self._has_turned |= not np.array_equal(pose[:3, :3], np.eye(3))
        return moved

    def _mean(self) -> float:
        self.is_approximate |= not self._stretch.is_even
        return self._stretch.mean
