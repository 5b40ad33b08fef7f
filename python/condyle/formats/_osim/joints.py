"""OpenSim's joints, each with the coordinates that it has there."""

import math
from typing import Any

import numpy as np

from condyle._types import Array
from condyle.formats._draft import Draft
from condyle.formats._frames import X, Y, Z, inverse, pose, turn, unit
from condyle.formats._motion import is_one_to_one
from condyle.formats._osim import versions
from condyle.formats._osim.components import (
    Components,
    Place,
    flag,
    members,
    number,
    numbers,
    old_offset,
    text,
    vector,
)
from condyle.formats._osim.functions import (
    Unsupported,
    constant_value,
    function_in,
    read_terms,
)
from condyle.formats._xml import Element
from condyle.joints import Custom, Fixed, Function, Hinge, Joint, Polynomial, Slider, Spline
from condyle.joints._custom import Factor, steady

AXES = ("rotation1", "rotation2", "rotation3", "translation1", "translation2", "translation3")

#: Keeps a coordinate in a joint without moving it. A constant `Polynomial` would not.
_FLAT = Spline([-10, 10], [0, 0])
_ANGLES = [steady(X), steady(Y, coordinate=1), steady(Z, coordinate=2)]
#: OpenSim gives even a ball three angles, about the moving x, y and z axes.
_STANDARD: dict[str, list[Factor]] = {
    "WeldJoint": [],
    "PinJoint": [steady(Z)],
    "SliderJoint": [steady(linear=X)],
    "UniversalJoint": _ANGLES[:2],
    "GimbalJoint": _ANGLES,
    "BallJoint": _ANGLES,
    "PlanarJoint": [steady(linear=X, coordinate=1), steady(linear=Y, coordinate=2), steady(Z)],
    "FreeJoint": [*(steady(linear=axis, coordinate=3 + k) for k, axis in enumerate((X, Y, Z))), *_ANGLES],
}


def joint_places(element: Element, components: Components) -> tuple[Place, Place]:
    """The joint's frame on its parent and on its child."""
    if components.is_old and components.owner(element).tag == "Body":
        inner, outer = (
            components.place(element, "parent_body"),
            components.place_of(components.owner(element)),
        )
    else:
        inner, outer = components.place(element, "parent_frame"), components.place(element, "child_frame")
    if components.version < versions.JOINTS_GET_FRAMES:
        in_parent = old_offset(element, "location_in_parent", "orientation_in_parent")
        tags = (
            f"{tag}_in_child" if text(element, f"{tag}_in_child") else tag
            for tag in ("location", "orientation")
        )
        inner = inner._replace(frame=inner.frame @ in_parent)
        outer = outer._replace(frame=outer.frame @ old_offset(element, *tags))
    is_reversed = components.version < versions.JOINTS_LOSE_REVERSE and flag(element, "reverse", False)
    return (outer, inner) if is_reversed else (inner, outer)


def coordinates_of(element: Element) -> list[Element]:
    return members(element, "coordinates", "CoordinateSet")


def angles_of_spins(element: Element) -> list[str]:
    """The joint's coordinates whose speeds in OpenSim are parts of an angular velocity, not their rates."""
    spins = element.tag in ("BallJoint", "FreeJoint", "EllipsoidJoint", "ScapulothoracicJoint")
    return [coordinate.name for coordinate in coordinates_of(element)[:3]] if spins else []


def read_joint(element: Element, name: str, springs: dict[str, list[Element]], draft: Draft) -> Joint:
    """The joint, with the springs on its coordinates. One that is not understood is welded."""
    listed = {coordinate.required("name"): coordinate for coordinate in coordinates_of(element)}
    names = list(listed)
    with element.located():
        try:
            factors = _factors(element, names)
        except Unsupported as error:
            draft.left_out.add(f"joints that are welded, since {error} is not read", name)
            return Fixed(name=name)
        moving = {factor[2] for factor in factors if isinstance(factor, tuple)}
        idle = sorted(set(range(len(names))) - moving) if element.tag == "CustomJoint" else []
        for index in idle:
            draft.doubts.add("coordinates that move nothing, and are therefore locked", names[index])
            factors.append((np.concatenate([np.zeros(3), X]), _FLAT, index))
        count = len(moving) + len(idle)
        names = names or [f"{name}_coord_{index}" for index in range(count)]
        if len(names) != count:
            raise element.error(f"it moves with {count} coordinates, but lists {len(names)}")
        if not count:
            return Custom(factors, name=name) if factors else Fixed(name=name)
        blank = Element("Coordinate", {}, element.file, element.line)
        each = [_options(listed.get(key, blank), springs.get(key, []), draft) for key in names]
        options: dict[str, Any] = {key: [one[key] for one in each] for key in each[0]}
        for index in idle:
            options["locked"][index] = True
        if not np.any(options["stiffness"]):
            del options["rest"]
        return _simplest(factors, {"name": name, "coordinates": names, **options})


def _options(coordinate: Element, springs: list[Element], draft: Draft) -> dict[str, Any]:
    default = number(coordinate, "default_value", 0.0)
    low, high = -math.inf, math.inf
    stated = vector(coordinate, "range", (low, high), infinite=True).tolist()
    if is_clamped := flag(coordinate, "clamped", False):
        low, high = vector(coordinate, "range", (-10, 10), infinite=True).tolist()
        if not low - 1e-7 <= default <= high + 1e-7:
            draft.doubts.add("a default outside the clamped range, moved into it", coordinate.name)
    if number(coordinate, "default_speed_value", 0.0):
        draft.left_out.add("default speeds, since a run starts at rest unless it is given v", coordinate.name)
    if flag(coordinate, "prescribed", False):
        draft.left_out.add("prescribed motion", coordinate.name)
    stiffnesses = [number(spring, "stiffness", 0.0) for spring in springs]
    pulls = [k * number(spring, "rest_length", 0.0) for k, spring in zip(stiffnesses, springs, strict=True)]
    return {
        "default": default,
        "limits": (low, high),
        "range": stated if stated[0] < stated[1] and not is_clamped else None,
        "locked": flag(coordinate, "locked", False),
        "stiffness": sum(stiffnesses),
        "rest": sum(pulls) / sum(stiffnesses) if sum(stiffnesses) else default,
        "damping": sum(number(spring, "viscosity", 0.0) for spring in springs),
    }


def _simplest(factors: list[Factor], options: dict[str, Any]) -> Joint:
    if len(factors) == 1 and isinstance(factors[0], tuple) and factors[0][1] == Polynomial([0, 1]):
        angular, linear = factors[0][0].reshape(2, 3)
        return Hinge(angular, **options) if angular.any() else Slider(linear, **options)
    return Custom(factors, **options)


def _factors(element: Element, names: list[str]) -> list[Factor]:
    if element.tag in _STANDARD:
        return _STANDARD[element.tag]
    match element.tag:
        case "CustomJoint":
            return _spatial_transform(element.child("SpatialTransform"), names)
        case "EllipsoidJoint":
            return _on_ellipsoid(*numbers(element, "radii_x_y_z", 3))
        case "ScapulothoracicJoint":
            return _scapulothoracic(element)
    raise Unsupported(f"a {element.tag}")


def _spatial_transform(transform: Element, names: list[str]) -> list[Factor]:
    """The translations, along the parent's axes, and then the rotations in their order.

    `names` is put in OpenSim's order: as the six axes first use the coordinates, and then the unused ones.
    """
    axes = transform.find_all("TransformAxis")
    labels = [axis.name or usual for axis, usual in zip(axes, AXES, strict=False)]
    if len(set(labels) & set(AXES)) != len(axes):
        raise transform.error(f"each <TransformAxis> must have a name of its own among {', '.join(AXES)}")
    ordered = sorted(zip(labels, axes, strict=True), key=lambda pair: AXES.index(pair[0]))
    names[:] = dict.fromkeys(
        [name for _, axis in ordered for name in text(axis, "coordinates").split()] + names
    )
    factors: list[Factor] = []
    for label, axis in sorted(ordered, key=lambda pair: pair[0].startswith("rotation")):
        used, source = text(axis, "coordinates").split(), function_in(axis, "function")
        if source is None:
            # An empty <function/> makes the axis move with its coordinate. Without even that, it stays still.
            if axis.find("function") is None or not used:
                continue
            if len(used) > 1:
                raise axis.error("it has several coordinates, so it needs a function")
            source = Element("LinearFunction", {}, axis.file, axis.line)
        rotates = label.startswith("rotation")
        for name, term in zip(used or [""], read_terms(source, len(used)), strict=False):
            value = constant_value(term)
            if value == 0:
                continue
            with axis.located():
                direction = unit(vector(axis, "axis", (1, 0, 0)), "the axis")
            if value is None:
                twist = np.concatenate([direction * rotates, direction * (not rotates)])
                factors.append((twist, _marked(term, source, used), names.index(name)))
            else:
                factors.append(pose(rotation=turn(direction, value)) if rotates else pose(value * direction))
    return factors


def _marked(term: Function, source: Element, used: list[str]) -> Function:
    """The term, in a form that tells whether OpenSim takes its coordinate for an angle or a distance.

    That takes a bare LinearFunction whose first slope is 1 or -1. Other lines get a third coefficient, 0.
    """
    if not is_one_to_one(term):
        return term
    assert isinstance(term, Polynomial)
    if source.tag == "LinearFunction" and is_one_to_one(read_terms(source, len(used))[0]):
        return term
    return Polynomial([*term.coefficients, 0])


def _on_ellipsoid(a: float, b: float, c: float) -> list[Factor]:
    """The rotation `R = Rx Ry Rz`, with the origin at `diag(a, b, c) n`, where `n(q0, q1) = R z`.

    That point is `(c-b)/2 n(-q0, q1) + (c-a)/2 n(q0, -q1) + (a+b)/2 n(q0, q1)`, so the joint is exactly a
    linkage of three bars, each turned to its direction in turn.
    """

    def about(axis: Array, coordinate: int, rate: float) -> Factor:
        return np.concatenate([axis, np.zeros(3)]), Polynomial([0, rate]), coordinate

    return [
        *(about(X, 0, -1), about(Y, 1, 1), pose((c - b) / 2 * Z), about(Y, 1, -1)),
        *(about(X, 0, 2), about(Y, 1, -1), pose((c - a) / 2 * Z)),
        *(about(Y, 1, 2), pose((a + b) / 2 * Z), about(Z, 2, 1)),
    ]


def _scapulothoracic(element: Element) -> list[Factor]:
    """An ellipsoid joint turned a quarter about z, and then the winging hinge in the scapula's plane."""
    a, b, c = numbers(element, "thoracic_ellipsoid_radii_x_y_z", 3)
    origin = np.append(vector(element, "scapula_winging_axis_origin", (0, 0)), 0)
    axis = turn(Z, number(element, "scapula_winging_axis_direction", 0.0)) @ Y
    quarter = pose(rotation=turn(Z, math.pi / 2))
    # The scapula's frame hangs from the same quarter turn, so at zero it is parallel to the thorax's.
    return [quarter, *_on_ellipsoid(b, a, c), inverse(quarter), steady(axis, np.cross(origin, axis), 3)]
