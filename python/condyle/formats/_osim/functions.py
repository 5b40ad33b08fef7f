"""OpenSim's functions of one coordinate."""

from itertools import pairwise

import numpy as np

from condyle.formats._osim.components import number, numbers
from condyle.formats._xml import Element
from condyle.joints import Function, Polynomial, Spline

_LEAST_WIDTH = 1e-7


class Unsupported(Exception):
    """A kind of component that is not read. Its argument says which."""


def function_in(element: Element, tag: str) -> Element | None:
    """The function in a property, which is written either as `<tag><Kind>` or as `<Kind name="tag">`."""
    holder = element.find(tag)
    if holder is not None:
        return next(iter(holder.children), None)
    return next((child for child in element.children if child.name == tag), None)


def read_terms(element: Element, count: int) -> list[Function]:
    """A function of `count` coordinates as a sum of one term for each. A constant is a single term."""
    scale = 1.0
    while element.tag == "MultiplierFunction":
        scale *= number(element, "scale", 1.0)
        inner = function_in(element, "function")
        if inner is None:
            raise element.error("expected a <function> inside it")
        element = inner
    with element.located():
        if element.tag == "Constant":
            terms: list[Function] = [Polynomial([number(element, "value", 0.0)])]
        elif not count:
            raise element.error("only a Constant can do without a coordinate")
        elif element.tag == "LinearFunction":
            given = element.find("coefficients") is not None
            *slopes, intercept = numbers(element, "coefficients", count + 1) if given else (1.0, 0.0)
            terms = [Polynomial([0 if index else intercept, slope]) for index, slope in enumerate(slopes)]
        elif count == 1:
            terms = [_of_one(element)]
        else:
            raise Unsupported(f"a {element.tag} of {count} coordinates")
        return [term if scale == 1 else term.scaled(scale) for term in terms]


def _of_one(element: Element) -> Function:
    match element.tag:
        case "PolynomialFunction":
            return Polynomial(numbers(element, "coefficients")[::-1])
        case "MultivariatePolynomialFunction":
            return Polynomial(numbers(element, "coefficients", int(number(element, "order", 0)) + 1))
        case "SimmSpline" | "NaturalCubicSpline" | "natCubicSpline":
            # The other two are older names of the same class, despite what they say.
            return Spline(_knots(element), numbers(element, "y"), kind="fmm")
        case "PiecewiseLinearFunction":
            return Spline(_knots(element), numbers(element, "y"), kind="linear")
        case "GCVSpline" if _is_cubic_through_its_points(element):
            return Spline(numbers(element, "x"), numbers(element, "y"), kind="natural")
        case "GCVSpline":
            raise Unsupported("a GCVSpline that smooths or is not cubic")
    raise Unsupported(f"a {element.tag}")


def _knots(element: Element) -> list[float]:
    """The `x` of a spline. A repeated one is moved up by the least width that OpenSim gives a piece."""
    given = numbers(element, "x")
    knots = given[:1]
    for before, x in pairwise(given):
        knots.append(max(x, knots[-1] + _LEAST_WIDTH) if x == before else x)
    return knots


def _is_cubic_through_its_points(element: Element) -> bool:
    return number(element, "half_order", 0) == 2 and number(element, "error_variance", 0) == 0


def constant_value(function: Function) -> float | None:
    """The value of a function that does not vary."""
    if isinstance(function, Polynomial) and not function.coefficients[1:].any():
        return float(function.coefficients[0])
    if isinstance(function, Spline) and np.ptp(function.y) == 0:
        return float(function.y[0])
    return None


def shifted(function: Function, offset: float) -> Function:
    """The function plus a constant."""
    if isinstance(function, Spline):
        return function.replace(y=function.y + offset)
    assert isinstance(function, Polynomial)
    return Polynomial([function.coefficients[0] + offset, *function.coefficients[1:]])
