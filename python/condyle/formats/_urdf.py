"""Reading URDF."""

import math
import re
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.formats._draft import MASSLESS, Draft, Inertial, Link, Names, by_name
from condyle.formats._frames import IDENTITY, Z, pose, symmetric, turn_onto, unit
from condyle.formats._meshes import stretched
from condyle.formats._xml import Element
from condyle.joints import Ball, Fixed, Free, Hinge, Joint, Planar, Polynomial, Slider
from condyle.model._attachments import Actuator, Coupling
from condyle.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

_NEWEST = (1, 2)
_ONE_FREEDOM = ("revolute", "continuous", "prismatic")
#: The elements that are read or have no bearing on the physics, inside each element.
_KNOWN = {
    "robot": {"link", "joint", "material", "transmission", "gazebo", "ros2_control", "sensor"},
    "link": {"inertial", "visual", "collision", "material"},
    "joint": {
        "parent",
        "child",
        "origin",
        "axis",
        "limit",
        "dynamics",
        "mimic",
        "safety_controller",
        "calibration",
    },
    "inertial": {"origin", "mass", "inertia"},
}
#: The same for the attributes of the elements that state the mechanism.
_ATTRIBUTES = {
    "origin": {"xyz", "rpy", "quat_xyzw"},
    "axis": {"xyz"},
    "limit": {"lower", "upper", "effort", "velocity", "acceleration", "deceleration", "jerk"},
    "dynamics": {"damping", "friction"},
    "mimic": {"joint", "multiplier", "offset"},
    "mass": {"value"},
    "inertia": {"ixx", "iyy", "izz", "ixy", "ixz", "iyz"},
}
#: What a <gazebo> may hold that changes the mechanism, as opposed to tuning that simulator's solver.
_GAZEBO_PHYSICS = {
    *("joint", "link", "mu1", "mu2", "springStiffness", "dampingFactor"),
    *("turnGravityOff", "static", "selfCollide", "self_collide"),
}


def read(robot: Element, draft: Draft) -> None:
    """Add the links depth first, with siblings in the order of their joints in the file."""
    links, joints = by_name(robot.find_all("link")), by_name(robot.find_all("joint"))
    if not links:
        hint = "; expand the file with xacro first" if any("xacro" in e.tag for e in robot.children) else ""
        raise robot.error(f"expected at least one <link>{hint}")
    if (version := _version(robot)) > _NEWEST:
        draft.doubts.add("a version above 1.2, read as 1.2")
    if version < (1, 1):
        _drop_quaternions(robot, draft)
    _note_unread(robot, draft)
    materials = {material.name: material for material in robot.find_all("material")}
    for name, element in _tree(robot, links, joints):
        link = links[name]
        _note_unread(link, draft)
        shapes: list[Shape] = []
        for part in link.find_all("visual") + link.find_all("collision"):
            draft.add_shape(shapes, part, partial(_shape, part, materials, draft))
        if element is None:
            root = Fixed(name=Names(joints).fresh(name))
            draft.links.append(
                Link(link, name, None, root, _inertial(link, draft), IDENTITY, IDENTITY, shapes)
            )
            continue
        _note_unread(element, draft)
        with element.located():
            joint, in_child = _joint(element, joints, draft)
        parent, in_parent = element.child("parent").required("link"), _origin(element) @ in_child
        draft.links.append(
            Link(link, name, parent, joint, _inertial(link, draft), in_parent, in_child, shapes)
        )
    # URDF does not say which links may touch, and their shapes often overlap. Gazebo and PyBullet let none.
    solid: list[str | None] = [
        link.name for link in draft.links if any(shape.collide for shape in link.shapes)
    ]
    draft.keep_apart(solid, solid)


def _version(robot: Element) -> tuple[int, int]:
    """The format's version. Some authors put their robot's own there, which counts as none."""
    said = re.fullmatch(r"(\d{1,9})\.(\d{1,9})", robot.attributes.get("version", "").strip())
    return (int(said[1]), int(said[2])) if said else (1, 0)


def _drop_quaternions(robot: Element, draft: Draft) -> None:
    for owner in robot.children:
        for origin in (origin for part in (owner, *owner.children) for origin in part.find_all("origin")):
            if origin.attributes.pop("quat_xyzw", None) is not None:
                draft.left_out.add(
                    'quat_xyzw, which counts only in a <robot version="1.1"> or later', owner.name
                )


def _tree(
    robot: Element, links: dict[str, Element], joints: dict[str, Element]
) -> list[tuple[str, Element | None]]:
    """Each link's name with the joint that carries it."""
    carriers: dict[str, Element] = {}
    children: dict[str, list[str]] = {name: [] for name in links}
    for joint in joints.values():
        parent, child = (joint.child(end).required("link") for end in ("parent", "child"))
        for name in (parent, child):
            if name not in links:
                raise joint.error(f"there is no link named {name!r}")
        if carriers.setdefault(child, joint) is not joint:
            raise joint.error(
                f"the link {child!r} is already the child of the joint {carriers[child].name!r}"
            )
        children[parent].append(child)
    stack = [name for name in links if name not in carriers]
    if len(stack) > 1:
        raise links[stack[1]].error(f"no joint carries this link or {stack[0]!r}, but a URDF has one root")
    order = []
    while stack:
        name = stack.pop()
        order.append((name, carriers.pop(name, None)))
        stack += reversed(children[name])
    for joint in carriers.values():
        raise joint.error("this joint is in or below a cycle, but a URDF is a tree")
    return order


def _note_unread(element: Element, draft: Draft) -> None:
    for child in element.children:
        if child.tag not in _KNOWN[element.tag]:
            draft.left_out.add(f"<{child.tag}> in <{element.tag}>", child.name or element.name)
        elif child.tag == "gazebo":
            for setting in filter(_changes_the_mechanism, child.children):
                draft.left_out.add(
                    f"Gazebo's <{setting.tag}>", child.attributes.get("reference", setting.name)
                )
        elif child.tag in _ATTRIBUTES:
            owner = element.name or (element.parent or element).name
            for key, value in child.attributes.items():
                if key not in _ATTRIBUTES[child.tag] and value.strip(" 0.") and not key.startswith("xmlns"):
                    draft.left_out.add(f"the attribute {key} of <{child.tag}>", owner)
            if child.text and not child.attributes:
                raise child.error('its values must be attributes, as in xyz="0 0 1", not text')


def _changes_the_mechanism(setting: Element) -> bool:
    is_off = setting.text.lower() in ("0", "0.0", "false")
    if setting.tag == "plugin":
        return "mimic" in setting.attributes.get("filename", "").lower()
    return is_off if setting.tag == "gravity" else setting.tag in _GAZEBO_PHYSICS and not is_off


def _origin(element: Element) -> Array:
    origin = element.find_one("origin")
    if origin is None:
        return IDENTITY
    if "quat_xyzw" in origin.attributes:
        if "rpy" in origin.attributes:
            raise origin.error("it has both rpy and quat_xyzw; give one")
        with origin.located():
            rotation = Rotation.from_quat(unit(origin.vector("quat_xyzw", 4), "quat_xyzw"))
        return pose(origin.vector("xyz", (0, 0, 0)), rotation)
    return pose(origin.vector("xyz", (0, 0, 0)), Rotation.from_euler("xyz", origin.vector("rpy", (0, 0, 0))))


def _inertial(link: Element, draft: Draft) -> Inertial:
    inertial = link.find_one("inertial")
    if inertial is None or not inertial.children:
        return MASSLESS
    _note_unread(inertial, draft)
    tensor, inertia = inertial.find_one("inertia"), MASSLESS.inertia
    if tensor is not None:
        moments = (tensor.number(key) for key in ("ixx", "iyy", "izz"))
        inertia = symmetric(*moments, *(tensor.number(key, 0.0) for key in ("ixy", "ixz", "iyz")))
    mass = inertial.child("mass").number("value")
    if mass < 0:
        raise inertial.child("mass").error(f"the mass of {link.name!r} must not be negative, got {mass:g}")
    return Inertial(mass, np.zeros(3), inertia).placed(_origin(inertial))


def _joint(element: Element, joints: dict[str, Element], draft: Draft) -> tuple[Joint, Array]:
    """The joint and its frame in the child. Its coupling and actuator go into the draft."""
    name, kind = element.name, element.required("type").strip()
    if kind not in (*_ONE_FREEDOM, "planar", "floating", "spherical", "ball"):
        if kind != "fixed":
            draft.left_out.add(f"joints of the unknown type {kind!r}, which are welded", name)
        return Fixed(name=name), IDENTITY
    options: dict[str, Any] = {"name": name}
    if (dynamics := element.find_one("dynamics")) is not None:
        options |= {key: dynamics.number(key, 0.0) for key in ("damping", "friction")}
    if kind not in _ONE_FREEDOM and element.find("mimic", "limit"):
        draft.left_out.add("limits and mimics of joints with several freedoms", name)
    if kind in ("floating", "spherical", "ball"):
        return (Free if kind == "floating" else Ball)(**options), IDENTITY
    direction = element.find_one("axis")
    axis = unit((1, 0, 0) if direction is None else direction.vector("xyz", (1, 0, 0)), "the axis")
    if kind == "planar":
        return Planar(**options), pose(rotation=turn_onto(Z, axis))
    limit, mimic = element.find_one("limit"), element.find_one("mimic")
    if kind != "continuous":
        options["limits"] = _limits(limit, name, draft)
    # From version 1.2, a <limit> without an effort allows any.
    unstated = math.inf if element.parent is not None and _version(element.parent) >= (1, 2) else 0.0
    if mimic is not None:
        options |= _follow(mimic, name, joints, draft)
    elif limit is not None and (effort := limit.number("effort", unstated, infinite=True)) > 0:
        draft.actuators.append(Actuator(name, name, range=(-effort, effort) if effort < math.inf else None))
    return (Slider if kind == "prismatic" else Hinge)(axis, **options), IDENTITY


def _limits(limit: Element | None, joint: str, draft: Draft) -> tuple[float, float] | None:
    if limit is None or not limit.attributes.keys() & {"lower", "upper"}:
        draft.doubts.add("no lower or upper limit, so free to move although URDF takes both as 0", joint)
        return None
    low, high = (limit.number(side, 0.0, infinite=True) for side in ("lower", "upper"))
    # Converters from Gazebo write 1e16 for no limit.
    low, high = (math.copysign(math.inf, side) if abs(side) >= 1e15 else side for side in (low, high))
    if low > high:
        draft.left_out.add("limits whose lower end is above the upper", joint)
        return None
    if low == high:
        draft.doubts.add("limits that leave no room to move", joint)
    return low, high


def _follow(mimic: Element, follower: str, joints: dict[str, Element], draft: Draft) -> dict[str, Any]:
    """Couple a joint to its leader, or give the keywords that hold it still if the leader is fixed."""
    leader, offset = mimic.required("joint"), mimic.number("offset", 0.0)
    kind = joints[leader].required("type").strip() if leader in joints else None
    if kind == "fixed":
        return {"locked": True, "default": offset}
    if kind in _ONE_FREEDOM:
        draft.couplings.append(
            Coupling(follower, leader, Polynomial([offset, mimic.number("multiplier", 1.0)]))
        )
    else:
        draft.left_out.add(
            "mimics whose leader is missing or not a hinge or slider", f"{follower} follows {leader}"
        )
    return {}


def _shape(part: Element, materials: dict[str, Element], draft: Draft) -> Shape | None:
    geometry = next(iter(part.child("geometry").children), None)
    if geometry is None:
        raise part.error("its <geometry> is empty")
    keywords: dict[str, Any] = {"pose": _origin(part), "collide": part.tag == "collision"}
    if part.tag == "collision" and part.parent is not None and part.parent.find("visual") is not None:
        keywords["color"] = (0, 0, 0, 0)
    elif (material := part.find("material")) is not None:
        # A colour is defined once, at the top or where it is first used, and then called by its name.
        if material.find("color") is not None:
            materials.setdefault(material.name, material)
        if (
            color := material.find("color") or materials.get(material.name, material).find("color")
        ) is not None:
            keywords["color"] = np.clip(color.vector("rgba", (0.7, 0.7, 0.7, 1)), 0, 1)
    match geometry.tag.removeprefix("drake:"):
        case "box":
            return Box(geometry.vector("size", 3), **keywords)
        case "sphere":
            return Sphere(geometry.number("radius"), **keywords)
        case "cylinder":
            return Cylinder(geometry.number("radius"), geometry.number("length"), **keywords)
        case "capsule":
            return Capsule(geometry.number("radius"), geometry.number("length"), **keywords)
        case "mesh" if draft.meshes.wanted:
            reference = geometry.required("filename")
            uniform = len(geometry.attributes.get("scale", "").split()) == 1
            scale = geometry.vector("scale", (1,) if uniform else (1, 1, 1)) * np.ones(3)
            return Mesh(
                *stretched(draft.meshes.read(reference, draft.meshes.places(reference)), scale), **keywords
            )
        case "mesh":
            return None
    raise geometry.error("expected a box, sphere, cylinder, capsule or mesh")
