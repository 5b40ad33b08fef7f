"""Functions of one coordinate, for `Custom` and `Coupling`."""

from typing import Literal, Self

from condyle._checks import as_count, as_name, as_number, building
from condyle._core import joints as native
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError


class Function(Value):
    """The base of `Polynomial` and `Spline`. Call it on a number or an array of any shape."""

    _native: native.Function
    #: The argument that the function is proportional to.
    _amplitude: str

    def __init__(self) -> None:
        raise InputError("Function is a base class; use Polynomial or Spline")

    def __call__(self, x: ArrayLike) -> Array:
        """The value at each `x`."""
        return self.derivative(x, 0)

    def derivative(self, x: ArrayLike, order: int = 1) -> Array:
        """The first or second derivative at each `x`."""
        return self._native.evaluate(x, as_count(order, "order"))[()]

    def scaled(self, factor: float) -> Self:
        """This function times `factor`."""
        return self.replace(
            **{self._amplitude: self._arguments[self._amplitude] * as_number(factor, "factor")}
        )


class Polynomial(Function):
    """`c[0] + c[1] x + c[2] x² + ...`, with the coefficients in ascending powers."""

    coefficients: Array
    _amplitude = "coefficients"

    def __init__(self, coefficients: ArrayLike) -> None:
        with building("Polynomial"):
            coefficients = as_array(coefficients, "coefficients", (None,))
            if not coefficients.size:
                raise InputError("coefficients must hold at least one number, got none")
        self._freeze(coefficients=coefficients)
        self._derive(_native=native.Function.polynomial(coefficients.tolist()))


class Spline(Function):
    """The spline through the points `(x, y)`, straight beyond its ends.

    Args:
        x: At least two increasing numbers, `(n,)`.
        y: The values there, `(n,)`.
        kind: `"natural"` is cubic with no curvature at the ends. `"fmm"` is cubic with the end conditions of
            Forsythe, Malcolm and Moler, as OpenSim's `SimmSpline`. `"linear"` has corners at the points,
            where a joint's velocity jumps.
    """

    x: Array
    y: Array
    kind: str
    _amplitude = "y"

    def __init__(
        self, x: ArrayLike, y: ArrayLike, *, kind: Literal["natural", "fmm", "linear"] = "natural"
    ) -> None:
        with building("Spline"):
            x, y = as_array(x, "x", (None,)), as_array(y, "y", (None,))
            self._derive(_native=native.Function.spline(x.tolist(), y.tolist(), as_name(kind, "kind")))
        self._freeze(x=x, y=y, kind=kind)
