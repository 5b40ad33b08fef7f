"""OpenSim's bushings, limit forces, and actuators on bodies."""

import math

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._frames import unit
from condyle.formats._motion import angle_flags
from condyle.formats._osim.components import Components, flag, number, old_offset, text, vector
from condyle.formats._xml import Element
from condyle.model._drives import Thruster
from condyle.model._passive import Bushing, LimitForce

_AXES = ("rotational", "translational")


def add_force(element: Element, components: Components, names: Names, draft: Draft) -> bool:
    """Returns whether the element is of a kind that is read here, and could be."""
    if element.tag == "BushingForce":
        return _add_bushing(element, components, draft)
    if element.tag == "CoordinateLimitForce":
        return _add_limit_force(element, draft)
    if element.tag in ("PointActuator", "TorqueActuator"):
        return _add_thruster(element, components, names, draft)
    return False


def control_range(actuator: Element) -> tuple[float, float] | None:
    low = number(actuator, "min_control", -math.inf, infinite=True)
    high = number(actuator, "max_control", math.inf, infinite=True)
    return None if (low, high) == (-math.inf, math.inf) else (low, high)


def _add_bushing(element: Element, components: Components, draft: Draft) -> bool:
    (a, in_a), (b, in_b) = (components.place(element, f"frame{k}", f"body_{k}") for k in "12")
    at_a, at_b = (old_offset(element, f"location_body_{k}", f"orientation_body_{k}") for k in "12")
    stiffness, damping = (
        [gain for axes in _AXES for gain in vector(element, f"{axes}_{kind}")]
        for kind in ("stiffness", "damping")
    )
    if a == b or min(stiffness + damping) < 0:
        return False
    draft.bushings.append(
        Bushing(a, in_a @ at_a, b, in_b @ at_b, stiffness=stiffness, damping=damping, cardan=True)
    )
    return True


def _add_limit_force(element: Element, draft: Draft) -> bool:
    coordinate = text(element, "coordinate")
    joint = next((link.joint for link in draft.links if coordinate in (link.joint.coordinates or ())), None)
    stiffness = [number(element, f"{end}_stiffness", 1.0) for end in ("lower", "upper")]
    damping, transition = number(element, "damping", 0.001), number(element, "transition", 0.1)
    if joint is None or joint.nq != joint.nv or min(*stiffness, damping) < 0 or transition <= 0:
        return False
    # The file has degrees for a coordinate that OpenSim counts as an angle.
    scale = math.pi / 180 if angle_flags(joint)[(joint.coordinates or ()).index(coordinate)] else 1.0
    draft.limit_forces.append(
        LimitForce(
            Names(each.name for each in draft.limit_forces).fresh(element.name or coordinate),
            coordinate,
            [scale * number(element, f"{end}_limit", 0.0, infinite=True) for end in ("lower", "upper")],
            stiffness=[gain / scale for gain in stiffness],
            damping=damping / scale,
            transition=transition * scale,
        )
    )
    return True


def _add_thruster(element: Element, components: Components, names: Names, draft: Draft) -> bool:
    def along(tag: str, default: tuple[float, ...]) -> Array:
        return number(element, "optimal_force", 1.0) * unit(vector(element, tag, default), tag)

    tags = ("body",) if element.tag == "PointActuator" else ("bodyA", "bodyB")
    given = [text(element, tag).rpartition("/")[2] for tag in tags]
    if any(name != "ground" and name not in components.bodies for name in given):
        return False
    body, against, *_ = [name if name in components.bodies else None for name in given] + [None]
    if body == against:
        return False
    name, bounds = names.fresh(element.name or given[0]), control_range(element)
    if element.tag == "PointActuator":
        thruster = Thruster(
            name,
            body,
            force=along("direction", (1, 0, 0)),
            point=vector(element, "point"),
            world_axes=flag(element, "force_is_global", False),
            world_point=flag(element, "point_is_global", False),
            range=bounds,
        )
    else:
        torque, is_global = along("axis", (0, 0, 1)), flag(element, "torque_is_global", True)
        thruster = Thruster(name, body, torque=torque, against=against, world_axes=is_global, range=bounds)
    draft.thrusters.append(thruster)
    return True
