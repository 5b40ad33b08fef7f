"""Limits of a ball joint."""

import math

from condyle._checks import as_number, building
from condyle._core.arrays import as_array
from condyle._core.joints import Kind
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError


class Cone(Value):
    """The limits of a ball joint, whose rotation is split into a twist about `axis` and then a swing.

    Args:
        swing: The largest angle between the child's `axis` and the parent's, in radians, from 0.01 to π.
        twist: The largest twist either way, or its range `(low, high)` within ±π. `None` leaves it free.
        axis: A direction in the joint frame.
    """

    swing: float
    twist: tuple[float, float] | None
    axis: Array

    def __init__(self, swing: float, twist: ArrayLike | None = None, *, axis: ArrayLike = (0, 0, 1)) -> None:
        with building("Cone"):
            swing = as_number(swing, "swing", least=0)
            if swing > math.pi:
                raise InputError(f"swing must be at most π radians, got {swing:g}; is it in degrees?")
            if swing < 0.01:
                raise InputError(
                    f"swing must be at least 0.01 radians, got {swing:g}; a joint that only twists is a Hinge"
                )
            twist_range = None if twist is None else _as_twist_range(twist)
            self._freeze(swing=swing, twist=twist_range, axis=Kind.direction(axis, "axis"))

    def _numbers(self) -> tuple[float, tuple[float, float], list[float]]:
        return self.swing, self.twist or (-math.inf, math.inf), self.axis.tolist()


def _as_twist_range(twist: ArrayLike) -> tuple[float, float]:
    given = as_array(twist, "twist")
    if given.shape not in ((), (2,)):
        raise InputError(f"twist must be a number or (low, high), got shape {given.shape}")
    low, high = given.tolist() if given.ndim else (-float(given), float(given))
    if not -math.pi <= low <= high <= math.pi:
        raise InputError(f"twist must be a range (low, high) within ±π radians, got ({low:g}, {high:g})")
    return low, high
