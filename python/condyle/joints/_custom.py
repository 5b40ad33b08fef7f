"""Joints that are a product of constant twists, each scaled by a function of a coordinate."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np

from condyle._checks import as_count, as_number, as_tuple
from condyle._core.arrays import as_array, as_pose
from condyle._core.joints import Kind
from condyle._types import Array, ArrayLike
from condyle.errors import InputError
from condyle.joints._functions import Function, Polynomial
from condyle.joints._joint import Geometry, Joint
from condyle.joints._options import Options
from condyle.joints._similarity import Similarity

Factor: TypeAlias = Array | tuple[Array, Function, int]

_IDENTITY = Polynomial([0, 1])


def steady(angular: ArrayLike = (0, 0, 0), linear: ArrayLike = (0, 0, 0), coordinate: int = 0) -> Factor:
    """The factor `exp(twist · q[coordinate])`."""
    return np.concatenate([np.asarray(angular, float), np.asarray(linear, float)]), _IDENTITY, coordinate


class _Product(Joint):
    """A joint whose geometry is a list of factors."""

    _factors: tuple[Factor, ...]

    def _setup_product(
        self, describe: Callable[[], tuple[Iterable[Factor], dict[str, Any]]], options: Mapping[str, Any]
    ) -> None:
        def geometry() -> Geometry:
            factors, arguments = describe()
            self._derive(_factors=tuple(factors))
            plain = [
                (f[0].tolist(), f[1]._native, f[2]) if isinstance(f, tuple) else f for f in self._factors
            ]
            return Kind.custom(plain), arguments

        self._setup(geometry, options)

    def _mapped(self, similarity: Similarity) -> Joint:
        factors = [
            (similarity.of_twist(f[0]), f[1], f[2]) if isinstance(f, tuple) else similarity.of_poses(f)
            for f in self._factors
        ]
        return Custom(factors, **self._options)


class Custom(_Product):
    """A product of factors, from the parent to the child. See `Joint` for the keywords.

    A factor is a constant pose, or `(twist, function, index)` for `exp(twist · function(q[index]))`. The
    twist is `[angular; linear]`, `(6,)`; the function is a `Polynomial` or a `Spline`; the index is 0 if left
    out. A coordinate may drive any number of factors, and there are at most six coordinates.
    """

    factors: tuple[Factor, ...]

    def __init__(
        self,
        factors: Iterable[ArrayLike | tuple[ArrayLike, Function] | tuple[ArrayLike, Function, int]],
        **options: Unpack[Options],
    ) -> None:
        def describe() -> tuple[Iterable[Factor], dict[str, Any]]:
            given = as_tuple(factors, "factors", object)
            checked = tuple(_as_factor(factor, f"factors[{index}]") for index, factor in enumerate(given))
            return checked, {"factors": checked}

        self._setup_product(describe, options)


def as_constant(pose: object, name: str) -> Array:
    """A read-only pose."""
    checked = as_pose(pose, name)
    checked.setflags(write=False)
    return checked


def _as_factor(factor: object, name: str) -> Factor:
    if not isinstance(factor, list | tuple) or not any(map(callable, factor)):
        return as_constant(factor, f"{name}, unless it is (twist, function, index),")
    if len(factor) not in (2, 3) or not isinstance(factor[1], Function):
        kinds = ", ".join(type(item).__name__ for item in factor)
        raise InputError(f"{name} must be (twist, Polynomial or Spline, index), got ({kinds})")
    twist = as_array(factor[0], f"the twist of {name}", (6,))
    twist.setflags(write=False)
    return twist, factor[1], as_count(factor[2], f"the index of {name}") if len(factor) == 3 else 0


class Helical(_Product):
    """A screw: a turn about `axis` that advances `pitch` metres a radian. See `Joint` for the keywords."""

    axis: Array
    pitch: float

    def __init__(self, axis: ArrayLike, pitch: float, **options: Unpack[Options]) -> None:
        def describe() -> tuple[Iterable[Factor], dict[str, Any]]:
            unit, advance = Kind.direction(axis, "axis"), as_number(pitch, "pitch")
            return [steady(unit, advance * unit)], {"axis": unit, "pitch": advance}

        self._setup_product(describe, options)

    def _mapped(self, similarity: Similarity) -> Joint:
        pitch = self.pitch * similarity.factor * (-1 if similarity.reflects else 1)
        return self.replace(axis=similarity.of_axis(self.axis), pitch=pitch)


class Cylindrical(_Product):
    """A turn about `axis` and a slide along it: `q` is `(angle, slide)`. See `Joint` for the keywords."""

    axis: Array
    _suffixes = ("angle", "slide")

    def __init__(self, axis: ArrayLike, **options: Unpack[Options]) -> None:
        def describe() -> tuple[Iterable[Factor], dict[str, Any]]:
            unit = Kind.direction(axis, "axis")
            return [steady(linear=unit, coordinate=1), steady(angular=unit)], {"axis": unit}

        self._setup_product(describe, options)


class Universal(_Product):
    """Turns about `axis1` of the parent and `axis2` of the child. See `Joint` for the keywords."""

    axis1: Array
    axis2: Array

    def __init__(self, axis1: ArrayLike, axis2: ArrayLike, **options: Unpack[Options]) -> None:
        def describe() -> tuple[Iterable[Factor], dict[str, Any]]:
            first, second = Kind.direction(axis1, "axis1"), Kind.direction(axis2, "axis2")
            if abs(first @ second) > 1 - 1e-12:
                raise InputError(f"axis1 and axis2 must not be parallel, got {first} and {second}")
            return [steady(first), steady(second, coordinate=1)], {"axis1": first, "axis2": second}

        self._setup_product(describe, options)

    def _mapped(self, similarity: Similarity) -> Joint:
        return self.replace(axis1=similarity.of_axis(self.axis1), axis2=similarity.of_axis(self.axis2))


class Planar(_Product):
    """Motion in the parent's xy plane: `q` is `(x, y, angle about z)`. See `Joint` for the keywords."""

    _suffixes = ("x", "y", "angle")

    def __init__(self, **options: Unpack[Options]) -> None:
        x, y, z = np.eye(3)
        factors = [steady(linear=x), steady(linear=y, coordinate=1), steady(angular=z, coordinate=2)]
        self._setup_product(lambda: (factors, {}), options)
