"""Reading an OpenSim model."""

import math
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import FileFormatError
from condyle.formats._draft import Draft, Inertial, Link, Names
from condyle.formats._frames import IDENTITY, X, moved, pose, symmetric, turn
from condyle.formats._meshes import ellipsoid, stretched
from condyle.formats._osim import contact, links
from condyle.formats._osim.components import (
    Components,
    Place,
    flag,
    is_active,
    members,
    number,
    numbers,
    old_offset,
    six_digits,
    text,
    vector,
)
from condyle.formats._osim.external import read_references
from condyle.formats._osim.forces import add_force, control_range
from condyle.formats._osim.functions import Unsupported, function_in, read_terms
from condyle.formats._osim.joints import angles_of_spins, joint_places, read_joint
from condyle.formats._osim.muscles import read_muscles
from condyle.formats._xml import Allowance, Element
from condyle.joints import Ball, Fixed, Joint
from condyle.model._attachments import Actuator, Coupling, Loop, Marker, Spring
from condyle.shapes import Box, Cylinder, Mesh, Shape, Sphere

#: OpenSim takes a mass up to this as none.
_NO_MASS = float(np.finfo(float).eps) ** 0.875


def read(root: Element, draft: Draft, allowance: Allowance) -> None:
    """Add the bodies in the order of their joints, so that `q` is in the order of OpenSim's coordinates."""
    read_references(root, draft.meshes.folder, allowance, draft.left_out)
    components = Components(root, draft.doubts)
    draft.gravity = vector(components.model, "gravity", (0, -9.80665, 0))
    if text(components.model, "length_units").lower() not in ("", "m", "meter", "meters", "metres"):
        draft.doubts.add("length_units is not meters, but the numbers are taken as metres, as OpenSim does")
    forces = [force for force in components["force"] if is_active(force)]
    springs: dict[str, list[Element]] = {}
    for force in forces:
        if _is_joint_spring(force):
            springs.setdefault(text(force, "coordinate"), []).append(force)
    _add_bodies(components, springs, draft)
    coordinates = {name for link in draft.links for name in link.joint.coordinates or () if name}
    for element in filter(is_active, components["constraint"]):
        with element.located():
            _add_constraint(element, components, coordinates, draft)
    actuator_names, marker_names = Names(), Names()
    spinning = {name for joint in components["joint"] for name in angles_of_spins(joint)}
    for element in read_muscles(forces, components, actuator_names, draft):
        with element.located():
            _add_force(element, components, coordinates, actuator_names, draft)
        is_read = element.tag in ("CoordinateActuator", "CoordinateLimitForce") or _is_joint_spring(element)
        if is_read and text(element, "coordinate") in spinning:
            draft.left_out.add(
                "the fixed axis about which OpenSim applies a force on a ball or ellipsoid, "
                "since it acts along its coordinate here",
                element.label,
            )
    contact.read_contact([force for force in forces if force.tag in contact.FORCES], components, draft)
    draft.command_order = [force.name for force in forces]
    for element in components["controller"]:
        draft.left_out.add("controllers", element.label)
    for element in components["marker"]:
        try:
            body, frame = components.place(element, "parent_frame", "body")
            position = moved(frame, vector(element, "location"))
        except FileFormatError:
            # Scaling leaves NaN as the location of a marker that was not seen.
            draft.left_out.add("markers whose frame or location is unknown", element.label)
            continue
        with element.located():
            name = marker_names.fresh(element.name or "marker")
            draft.markers.append(Marker(name, body, position, fixed=flag(element, "fixed", False)))


def _is_joint_spring(force: Element) -> bool:
    return force.tag == "SpringGeneralizedForce" and all(
        number(force, gain, 0.0) >= 0 for gain in ("stiffness", "viscosity")
    )


def _add_bodies(components: Components, springs: dict[str, list[Element]], draft: Draft) -> None:
    bodies = components.bodies
    for body in bodies.values():
        if body.tag != "Body":
            raise body.error("expected a <Body>")
    joints = {element: joint_places(element, components) for element in components["joint"]}
    carriers = _spanning_tree(bodies, joints)
    # A joint that closes a loop moves a copy of its child, which is welded to the child and shares its mass.
    shares = dict.fromkeys(bodies, 1)
    for element, (parent, child) in joints.items():
        if element not in carriers:
            carriers[element] = child.body is None
            shares[child.body or parent.body or ""] += 1
    shapes = _shapes(components, draft)
    draft.world = shapes.get(None, [])
    joint_names, coordinate_names, body_names = Names(), Names(), Names(bodies)
    made, seen = {}, set()
    for element, is_reversed in carriers.items():
        inner, outer = joints[element][::-1] if is_reversed else joints[element]
        name = own = outer.body or ""
        if own in seen:
            name = body_names.fresh(f"{own}_copy")
            draft.loops.append(Loop(own, IDENTITY, name, IDENTITY, joint=Fixed()))
        seen.add(own)
        joint = read_joint(element, joint_names.fresh(element.name or name), springs, draft)
        joint = _with_own_names(joint, coordinate_names, draft)
        if is_reversed:
            joint = joint.inverted()
        inertial = _inertial(bodies[own], draft).scaled(1 / shares[own])
        own_shapes = shapes.get(name, [])
        made[element] = Link(
            bodies[own], name, inner.body, joint, inertial, inner.frame, outer.frame, own_shapes
        )
    draft.links = [made[element] for element in joints]


def _with_own_names(joint: Joint, names: Names, draft: Draft) -> Joint:
    """OpenSim tells coordinates apart by their paths, so two joints may each have one of the same name."""
    given = [name or "" for name in joint.coordinates or ()]
    own = [names.fresh(name) for name in given]
    for name in set(own) - set(given):
        draft.doubts.add("coordinates whose name was taken, and is now", name)
    return joint if own == given else joint.replace(coordinates=own)


def _spanning_tree(
    bodies: dict[str, Element], joints: dict[Element, tuple[Place, Place]]
) -> dict[Element, bool]:
    """The joints that reach each body from the ground, and whether each is crossed from child to parent.

    Bodies that nothing connects to the ground get a free joint, which is added to `joints`.
    """
    touching: dict[str | None, list[tuple[Element, bool, str | None]]] = {}
    for element, (parent, child) in joints.items():
        if parent.body == child.body:
            raise element.error(f"it joins {parent.body or 'the ground'} to itself")
        touching.setdefault(parent.body, []).append((element, False, child.body))
        touching.setdefault(child.body, []).append((element, True, parent.body))
    tree: dict[Element, bool] = {}
    reached: set[str | None] = set()
    children = {child.body for _, child in joints.values()}
    for root in [None, *sorted(bodies, key=lambda name: name in children)]:
        if root in reached:
            continue
        if root is not None:
            free = Element("FreeJoint", {"name": f"free_{root}"}, bodies[root].file, bodies[root].line)
            joints[free], tree[free] = (Place(None, IDENTITY), Place(root, IDENTITY)), False
        reached.add(root)
        # A joint is crossed backwards only when there is no way forwards.
        forwards = deque(step for step in touching.get(root, []) if not step[1])
        backwards = deque(step for step in touching.get(root, []) if step[1])
        while forwards or backwards:
            element, is_reversed, body = (forwards or backwards).popleft()
            if body not in reached:
                reached.add(body)
                tree[element] = is_reversed
                for step in touching[body]:
                    (backwards if step[1] else forwards).append(step)
    return tree


def _inertial(body: Element, draft: Draft) -> Inertial:
    if text(body, "inertia"):
        entries = numbers(body, "inertia", 6)
    else:
        entries = six_digits(
            number(body, f"inertia_{axes}", 0.0) for axes in ("xx", "yy", "zz", "xy", "xz", "yz")
        )
    mass = numbers(body, "mass", 1)[0]
    if abs(mass) <= _NO_MASS and any(entries):
        draft.doubts.add("inertia but no mass, so the inertia is dropped as in OpenSim", body.name)
        entries = [0.0] * 6
    return Inertial(mass, vector(body, "mass_center"), symmetric(*entries))


def _add_constraint(element: Element, components: Components, coordinates: set[str], draft: Draft) -> None:
    if element.tag == "PointConstraint":
        a, b = (_body_of_point(element, f"body_{k}", components, draft) for k in "12")
        at_a, at_b = (vector(element, f"location_body_{k}") for k in "12")
        draft.loops.append(Loop(a, at_a, b, at_b, joint=Ball()))
    elif element.tag == "WeldConstraint":
        (a, in_a), (b, in_b) = (components.place(element, f"frame{k}", f"body_{k}") for k in "12")
        at_a, at_b = (old_offset(element, f"location_body_{k}", f"orientation_body_{k}") for k in "12")
        draft.loops.append(Loop(a, in_a @ at_a, b, in_b @ at_b, joint=Fixed()))
    elif element.tag in links.ENDS:
        sockets, points = links.ENDS[element.tag]
        a, b = (_body_of_point(element, socket, components, draft) for socket in sockets)
        at_a, at_b = (vector(element, tag) for tag in points)
        draft.loops.append(Loop(a, at_a, b, at_b, joint=links.joint_of(element)))
    elif element.tag == "CoordinateCouplerConstraint":
        try:
            coupling = _coupling(element, coordinates)
        except Unsupported as error:
            draft.left_out.add(f"coordinate couplers with {error}", element.label)
            return
        draft.couplings.append(coupling)
        if (source := function_in(element, "coupled_coordinates_function")) and source.tag == "Constant":
            draft.doubts.add(
                "couplers with a Constant, which hold the follower here but the leader in OpenSim",
                element.label,
            )
    else:
        draft.left_out.add(f"constraints ({element.tag})", element.label)


def _body_of_point(element: Element, socket: str, components: Components, draft: Draft) -> str | None:
    body, frame = components.place(element, socket)
    if not np.array_equal(frame, IDENTITY):
        draft.doubts.add(
            "points on an offset frame, taken in its body's frame as OpenSim does", element.label
        )
    return body


def _coupling(element: Element, coordinates: set[str]) -> Coupling:
    follower, leaders = (
        text(element, "dependent_coordinate_name"),
        text(element, "independent_coordinate_names").split(),
    )
    source = function_in(element, "coupled_coordinates_function")
    if source is None:
        raise element.error("expected a function in <coupled_coordinates_function>")
    if len(leaders) != 1:
        raise Unsupported(f"{len(leaders)} independent coordinates")
    for name in {follower, *leaders} - coordinates:
        raise Unsupported(f"the unknown coordinate {name!r}")
    return Coupling(
        follower, leaders[0], read_terms(source, 1)[0].scaled(number(element, "scale_factor", 1.0))
    )


def _add_force(
    element: Element, components: Components, coordinates: set[str], names: Names, draft: Draft
) -> None:
    coordinate = text(element, "coordinate")
    if element.tag == "CoordinateActuator" and coordinate in coordinates:
        gear = number(element, "optimal_force", 1.0)
        draft.actuators.append(
            Actuator(
                names.fresh(element.name or coordinate), coordinate, gear=gear, range=control_range(element)
            )
        )
    elif element.tag == "PointToPointSpring":
        a, b = (_body_of_point(element, f"body{k}", components, draft) for k in "12")
        at_a, at_b = (vector(element, f"point{k}") for k in "12")
        stiffness, length = number(element, "stiffness", 1.0), number(element, "rest_length", 0.0)
        draft.springs.append(Spring(a, at_a, b, at_b, stiffness=stiffness, length=length))
    elif element.tag in contact.FORCES or add_force(element, components, names, draft):
        return
    elif not _is_joint_spring(element) or coordinate not in coordinates:
        kind = "muscles" if "Muscle" in element.tag else "forces"
        draft.left_out.add(f"{kind} ({element.tag})", element.label)


def _shapes(components: Components, draft: Draft) -> dict[str | None, list[Shape]]:
    """What is drawn on each body. None of it collides."""
    shapes: dict[str | None, list[Shape]] = {}
    for holder in components["body"] + components["frame"]:
        for layers in _geometry(holder):
            body, frame = components.place_of(holder)
            draft.add_shape(shapes.setdefault(body, []), layers[-1], partial(_shape, layers, frame, draft))
    return shapes


def _geometry(holder: Element) -> Iterator[list[Element]]:
    """Each piece of geometry on a frame, after what places and scales it in an old file."""
    yield from ([element] for element in members(holder, "attached_geometry", "geometry"))
    if (visible := holder.find("VisibleObject")) is not None:
        yield from ([visible, element] for element in members(visible, "GeometrySet"))


def _shape(layers: list[Element], frame: Array, draft: Draft) -> Shape | None:
    element, scale = layers[-1], np.ones(3)
    look = element.find("Appearance") or element
    if not flag(look, "visible", True):
        return None
    for layer in layers:
        angles, position = vector(layer, "transform", (0,) * 6).reshape(2, 3)
        frame = frame @ pose(position, Rotation.from_euler("XYZ", angles))
        scale = scale * vector(layer, "scale_factors", (1, 1, 1))
    color = np.clip([*vector(look, "color", (1, 1, 1)), number(look, "opacity", 1.0)], 0, 1)
    # White is OpenSim's "no colour chosen".
    keywords: dict[str, Any] = {"pose": frame, "collide": False, "color": None if color.min() == 1 else color}
    match element.tag:
        case "Mesh" | "DisplayGeometry" if draft.meshes.wanted:
            reference = text(element, "mesh_file", "geometry_file")
            triangles = draft.meshes.read(reference, _mesh_places(reference, draft))
            return Mesh(*stretched(triangles, scale), **keywords)
        case "Brick":
            return Box(2 * vector(element, "half_lengths", (0.1, 0.2, 0.3)) * scale, **keywords)
        case "Sphere" if np.ptp(scale) == 0:
            return Sphere(number(element, "radius", 1.0) * scale[0], **keywords)
        case "Sphere":
            return ellipsoid(number(element, "radius", 1.0) * scale, **keywords)
        case "Ellipsoid":
            return ellipsoid(vector(element, "radii", (0.5, 1, 2)) * scale, **keywords)
        case "Cylinder":
            keywords["pose"] = frame @ pose(rotation=turn(X, math.pi / 2))
            radius, half = number(element, "radius", 0.5), number(element, "half_height", 0.5)
            return Cylinder(radius * scale[0], 2 * half * scale[1], **keywords)
    return None


def _mesh_places(reference: str, draft: Draft) -> Iterator[Path]:
    for below in ("", "Geometry/", "geometry/", "../Geometry/"):
        yield from draft.meshes.places(below + reference)
