"""Any joint as the parts of an OpenSim CustomJoint."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._frames import IDENTITY, X, inverse
from condyle.formats._osim.exact_axes import slides_then_turns
from condyle.formats._osim.functions import constant_value
from condyle.formats._osim.joints import AXES
from condyle.formats._per_axis import angles_about, axes_around, gap, per_axis, spans
from condyle.formats._report import Notes
from condyle.formats._xml_out import block, leaf
from condyle.joints import Ball, Cone, Free, Function, Joint, Polynomial, Spline
from condyle.joints._custom import Factor

#: One of the six axes: its direction, its coordinates, and its function's tag and properties.
Axis = tuple[Array, list[str], str, list[str]]


class Written(NamedTuple):
    """A joint as OpenSim takes it."""

    tag: str
    lines: list[str]
    #: Where its child's frame lies in the joint's own, if it had to be moved.
    in_child: Array = IDENTITY
    #: How far it strays from the joint, in metres and radians.
    deviation: tuple[float, float] = (0.0, 0.0)


def coordinate_settings(joint: Joint) -> list[dict[str, Any]]:
    """The properties of each <Coordinate>. A range is a stop only where it is clamped."""
    defaults, usual = joint.neutral, np.tile([-np.pi, np.pi], (joint.nv, 1))
    if joint.nq == joint.nv:
        usual = np.where(np.isfinite(joint.range), joint.range, spans(joint))
    else:
        defaults = np.concatenate(
            [angles_about(np.eye(3), joint.transform(defaults[None]))[0], defaults[:-4]]
        )
    settings = []
    for default, span, limits, locked in zip(defaults, usual, joint._ranges, joint.locked, strict=True):
        is_limited = bool(np.isfinite(limits).any())
        reach = limits.clip(-1e9, 1e9) if is_limited else [min(span[0], default), max(span[1], default)]
        settings.append({"default_value": default, "range": reach, "clamped": is_limited, "locked": locked})
    return settings


def coordinate_lines(joint: Joint, names: tuple[str, ...]) -> list[str]:
    """The <Coordinate> elements."""
    lines = []
    for name, settings in zip(names, coordinate_settings(joint), strict=True):
        lines += block("Coordinate", [leaf(*each) for each in settings.items()], name=name)
    return lines


def as_opensim(joint: Joint, name: str, is_old: bool, notes: Notes) -> Written:
    """The joint itself where OpenSim has its like, and else the nearest CustomJoint."""
    names = list(joint._coordinate_names(name))
    for coordinate in names:
        if len(coordinate.split()) > 1 or set(coordinate) & set("/\\*+"):
            raise ModelError(
                f"OpenSim allows no space or / \\ * + in the name of a coordinate, got {coordinate!r}"
            )
    if isinstance(joint, Ball | Free):
        if isinstance(joint.limits, Cone):
            notes.add("a cone of limits, which OpenSim's ball lacks", name)
        return Written(f"{type(joint).__name__}Joint", [])
    if not joint.nv:
        return Written("WeldJoint", [], inverse(joint.transform(joint.neutral)))
    deviation, in_child = (0.0, 0.0), IDENTITY
    if exact := slides_then_turns(joint):
        axes, in_child = [_axis(factor, names) for factor in exact[0]], exact[1]
    elif joint.nv == 1:
        factors, deviation = per_axis(lambda q: joint.transform(q[:, None]), spans(joint)[0])
        axes = [_axis(factor, names) for factor in factors]
    elif joint.nq == joint.nv and joint.nv in (2, 3) and np.isfinite(joint.domain).all():
        axes, deviation = _polynomials(joint, names)
        notes.add(
            "polynomials of several coordinates, in which OpenSim's poses are sound but not its "
            "accelerations",
            name,
        )
    else:
        raise ModelError(
            f"the joint {name!r} is a {type(joint).__name__} with {joint.nv} freedoms, but a CustomJoint is "
            "written for one coordinate, for a spline surface, or for slides and then turns about a point"
        )
    lines = []
    for label, (direction, used, tag, properties) in zip(AXES, axes[3:] + axes[:3], strict=True):
        function = (
            block("function", block(tag, properties)) if is_old else block(tag, properties, name="function")
        )
        lines += block(
            "TransformAxis",
            [leaf("coordinates", " ".join(used)), leaf("axis", direction), *function],
            name=label,
        )
    return Written("CustomJoint", block("SpatialTransform", lines), in_child, deviation)


def _axis(factor: Factor, names: list[str]) -> Axis:
    assert isinstance(factor, tuple)
    twist, function, index = factor
    return twist[:3] + twist[3:], [names[index]] * (constant_value(function) is None), *_function(function)


def function_lines(function: Function) -> list[str]:
    return block(*_function(function))


def _function(function: Function) -> tuple[str, list[str]]:
    if (value := constant_value(function)) is not None:
        return "Constant", [leaf("value", value)]
    if isinstance(function, Spline):
        points = [leaf("x", function.x), leaf("y", function.y)]
        if function.kind == "natural":
            return "GCVSpline", [leaf("half_order", 2), leaf("error_variance", 0), *points]
        return "SimmSpline" if function.kind == "fmm" else "PiecewiseLinearFunction", points
    assert isinstance(function, Polynomial)
    tag = "LinearFunction" if len(function.coefficients) == 2 else "PolynomialFunction"
    return tag, [leaf("coefficients", function.coefficients[::-1])]


def _polynomials(joint: Joint, names: list[str]) -> tuple[list[Axis], tuple[float, float]]:
    """OpenSim has no spline of several coordinates, so each axis gets the polynomial that fits it best."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, 61 if joint.nv == 2 else 17))) / 2
    low, high = joint.domain.T
    q = low + np.array(list(product(nodes, repeat=joint.nv))) * (high - low)
    poses = joint.transform(q)
    directions = axes_around(X, poses)
    values = np.column_stack([poses[:, :3, 3], angles_about(directions, poses)])
    attempts = []
    for order in range(2, 17 if joint.nv == 2 else 11, 2):
        # OpenSim lists the terms with the last coordinate's power changing fastest.
        powers = np.array([each for each in product(range(order + 1), repeat=joint.nv) if sum(each) <= order])
        terms = np.prod(q[:, None] ** powers, axis=2)
        sizes = np.abs(terms).max(axis=0)
        coefficients = np.linalg.lstsq(terms / sizes, values, rcond=1e-11)[0] / sizes[:, None]
        fitted, stand_in = terms @ coefficients, poses.copy()
        stand_in[:, :3, 3] = fitted[:, :3]
        stand_in[:, :3, :3] = (
            directions @ Rotation.from_euler("XYZ", fitted[:, 3:]).as_matrix() @ directions.T
        )
        attempts.append((gap(stand_in, poses), order, coefficients))
        if max(attempts[-1][0]) < 1e-6:
            break
    deviation, order, coefficients = min(attempts, key=lambda attempt: max(attempt[0]))
    sizing = [leaf("dimension", joint.nv), leaf("order", order)]
    return [
        (direction, names, "MultivariatePolynomialFunction", [leaf("coefficients", column), *sizing])
        for direction, column in zip([*np.eye(3), *directions.T], coefficients.T, strict=True)
    ], deviation
