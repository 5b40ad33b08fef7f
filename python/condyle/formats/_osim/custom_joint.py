"""Any joint as the parts of an OpenSim CustomJoint."""

from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._frames import IDENTITY, X
from condyle.formats._osim.functions import constant_value
from condyle.formats._osim.joints import AXES
from condyle.formats._per_axis import angles_about, axes_around, gap, per_axis, spans
from condyle.formats._report import Notes
from condyle.formats._xml_out import block, leaf
from condyle.joints import Custom, Function, Joint, Polynomial, Spline
from condyle.joints._custom import Factor

#: One of the six axes: its direction, its coordinates, and its function's tag and properties.
Axis = tuple[Array, list[str], str, list[str]]


def coordinate_lines(joint: Joint, names: tuple[str, ...]) -> list[str]:
    """The <Coordinate> elements. A range is a stop only where it is clamped."""
    lines = []
    usual = np.where(np.isfinite(joint.range), joint.range, spans(joint))
    for name, default, span, limits, locked in zip(
        names, joint.neutral, usual, joint._ranges, joint.locked, strict=True
    ):
        is_limited = bool(np.isfinite(limits).any())
        reach = limits.clip(-1e9, 1e9) if is_limited else [min(span[0], default), max(span[1], default)]
        properties = {"default_value": default, "range": reach, "clamped": is_limited, "locked": locked}
        lines += block("Coordinate", [leaf(tag, value) for tag, value in properties.items()], name=name)
    return lines


def spatial_transform(
    joint: Joint, before: Array, after: Array, name: str, is_old: bool, notes: Notes
) -> tuple[list[str], tuple[float, float]]:
    """The <SpatialTransform> of `before @ joint.transform(q) @ after`, and how far it strays from that."""
    names = list(joint._coordinate_names(name))
    for coordinate in names:
        if len(coordinate.split()) > 1 or set(coordinate) & set("/\\*+"):
            raise ModelError(
                f"OpenSim allows no space or / \\ * + in the name of a coordinate, got {coordinate!r}"
            )
    deviation = 0.0, 0.0
    if isinstance(joint, Custom) and _is_per_axis(joint) and np.allclose([before, after], IDENTITY, 0, 1e-14):
        axes = [_axis(factor, names) for factor in joint.factors]
    elif joint.nv == 1:
        factors, deviation = per_axis(lambda q: before @ joint.transform(q[:, None]) @ after, spans(joint)[0])
        axes = [_axis(factor, names) for factor in factors]
    elif joint.nq == joint.nv and joint.nv in (2, 3) and np.isfinite(joint.domain).all():
        axes, deviation = _polynomials(joint, before, after, names)
        notes.add(
            "polynomials of several coordinates, in which OpenSim's poses are sound but not its "
            "accelerations",
            name,
        )
    else:
        raise ModelError(
            f"the joint {name!r} is a {type(joint).__name__} with {joint.nv} freedoms, but a CustomJoint is "
            "written for one coordinate or for a spline surface"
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
    return block("SpatialTransform", lines), deviation


def _is_per_axis(joint: Custom) -> bool:
    """Whether it is already three slides and three turns about square axes, as from `replace_joint`."""
    moving = [f for f in joint.factors if isinstance(f, tuple) and getattr(f[1], "kind", "") != "natural"]
    if not len(moving) == len(joint.factors) == 6:
        return False
    twists = np.array([factor[0] for factor in moving])
    return not (twists[:3, :3].any() or twists[3:, 3:].any()) and np.allclose(
        twists @ twists.T, np.eye(6), 0, 1e-12
    )


def _axis(factor: Factor, names: list[str]) -> Axis:
    assert isinstance(factor, tuple)
    twist, function, index = factor
    direction = twist[:3] + twist[3:]
    if (value := constant_value(function)) is not None:
        return direction, [], "Constant", [leaf("value", value)]
    return direction, [names[index]], *_function(function)


def _function(function: Function) -> tuple[str, list[str]]:
    if isinstance(function, Spline):
        tag = "SimmSpline" if function.kind == "fmm" else "PiecewiseLinearFunction"
        return tag, [leaf("x", function.x), leaf("y", function.y)]
    assert isinstance(function, Polynomial)
    tag = "LinearFunction" if len(function.coefficients) == 2 else "PolynomialFunction"
    return tag, [leaf("coefficients", function.coefficients[::-1])]


def _polynomials(
    joint: Joint, before: Array, after: Array, names: list[str]
) -> tuple[list[Axis], tuple[float, float]]:
    """OpenSim has no spline of several coordinates, so each axis gets the polynomial that fits it best."""
    nodes = (1 - np.cos(np.linspace(0, np.pi, 61 if joint.nv == 2 else 17))) / 2
    low, high = joint.domain.T
    q = low + np.array(list(product(nodes, repeat=joint.nv))) * (high - low)
    poses = before @ joint.transform(q) @ after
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
