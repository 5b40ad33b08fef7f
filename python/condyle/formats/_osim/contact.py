"""OpenSim's contact geometry, and its forces of Hunt and Crossley's kind.

Geometry touches only within a force that lists it. So its shapes do not collide by themselves, and each two
that a force joins become a `ContactPair`.
"""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._frames import pose, turn
from condyle.formats._osim.components import Components, members, number, text, vector
from condyle.formats._xml import Element
from condyle.model._pairs import ContactPair
from condyle.shapes import Plane, Shape, Sphere

FORCES = ("HuntCrossleyForce", "SmoothSphereHalfSpaceForce")
GEOMETRY = ("ContactSphere", "ContactHalfSpace")
#: A half-space fills `x > 0`, and a plane `z < 0`.
PLANE_IN_HALF_SPACE = pose(rotation=turn(np.array([0.0, 1.0, 0.0]), -math.pi / 2).round())
#: What OpenSim gives contact geometry for which no colour was chosen.
_USUAL_COLOR = (0, 1, 1, 1)
_FRICTIONS = ("static_friction", "dynamic_friction", "viscous_friction")


class _Material(NamedTuple):
    stiffness: float
    dissipation: float
    #: Static, dynamic and viscous.
    frictions: Array

    @classmethod
    def of(cls, element: Element, stiffness: float) -> "_Material":
        frictions = np.array([number(element, tag, 0.0) for tag in _FRICTIONS])
        return cls(number(element, "stiffness", stiffness), number(element, "dissipation", 0.0), frictions)


def named_geometry(components: Components) -> dict[Element, str]:
    """The spheres and half-spaces, with the names of their shapes."""
    names = Names()
    found = [each for role in ("inert", "geometry") for each in components[role] if each.tag in GEOMETRY]
    return {element: names.fresh(element.name or "contact") for element in found}


def read_contact(forces: list[Element], components: Components, draft: Draft) -> None:
    """Add the shapes to the bodies that are in the draft, and a pair for each two that may touch."""
    geometry = named_geometry(components)
    materials: dict[Element, _Material] = {}
    places = {element: components.place(element, "frame", "body_name") for element in geometry}
    for force in forces:
        count = len(draft.contact_pairs)
        with force.located():
            listed, options = _listed(force, geometry, components, draft)
            for (a, first), (b, second) in combinations(listed, 2):
                if places[a].body == places[b].body or a.tag == b.tag == "ContactHalfSpace":
                    continue
                if not (first.stiffness and second.stiffness):
                    continue
                law = _between(first, second, force, draft)
                draft.contact_pairs.append(ContactPair(geometry[a], geometry[b], **law, **options))
                materials |= {a: first, b: second}
        if len(draft.contact_pairs) == count:
            draft.left_out.add(
                "contact forces with no two shapes that could press on each other", force.label
            )
    shapes: dict[str | None, list[Shape]] = {link.name: link.shapes for link in draft.links}
    shapes[None] = draft.world
    for element, name in geometry.items():
        body, frame = places[element]
        if element not in materials:
            continue
        frame = frame @ pose(
            vector(element, "location"), Rotation.from_euler("XYZ", vector(element, "orientation"))
        )
        material, look = materials[element], element.find("Appearance") or element
        color = np.clip([*vector(look, "color", _USUAL_COLOR[:3]), number(look, "opacity", 1.0)], 0, 1)
        keywords: dict[str, Any] = {
            "name": name,
            "collide": False,
            "stiffness": material.stiffness,
            "dissipation": material.dissipation,
            "friction": (material.frictions[0], material.frictions[:2].min()),
            "color": None if tuple(color) == _USUAL_COLOR else color,
        }
        with element.located():
            shapes[body].append(
                Plane(pose=frame @ PLANE_IN_HALF_SPACE, **keywords)
                if element.tag == "ContactHalfSpace"
                else Sphere(number(element, "radius", 0.0), pose=frame, **keywords)
            )
    _leave_to_shapes(draft, {geometry[element]: material for element, material in materials.items()})


def _listed(
    force: Element, geometry: dict[Element, str], components: Components, draft: Draft
) -> tuple[list[tuple[Element, _Material]], dict[str, Any]]:
    """The geometry of a force with its materials, and what the force says of all its pairs."""
    options: dict[str, Any] = {"slip_speed": number(force, "transition_velocity", 0.01)}
    if force.tag == "SmoothSphereHalfSpaceForce":
        paths = [(text(force, f"socket_{end}"), _Material.of(force, 1.0)) for end in ("sphere", "half_space")]
        usual = {"constant_contact_force": 1e-5, "hertz_smoothing": 300.0, "hunt_crossley_smoothing": 50.0}
        options["smoothing"] = [number(force, *each) for each in usual.items()]
    else:
        holder = next((c for c in force.children if "contact_parameters" in (c.tag, c.name)), force)
        holder = holder if holder.tag != "contact_parameters" or not holder.children else holder.children[0]
        paths = [
            (path, _Material.of(parameters, 0.0))
            for parameters in members(holder, "objects")
            for path in text(parameters, "geometry").split()
        ]
    listed = []
    for path, material in paths:
        steps = path.split("/")
        found = [each for each in geometry if each.name == steps[-1]]
        if len(found) > 1 and len(steps) > 1:
            found = [each for each in found if components.owner(each).name == steps[-2]] or found
        if found:
            listed.append((found[0], material))
        else:
            draft.left_out.add(
                "contact of geometry that is no sphere or half-space", f"{force.label}: {path}"
            )
    return listed, options


def _between(first: _Material, second: _Material, force: Element, draft: Draft) -> dict[str, Any]:
    """The law of two materials. A friction is their harmonic mean, and the softer one dissipates more."""
    total = first.frictions + second.frictions
    mean = 2 * first.frictions * second.frictions / np.where(total == 0, 1, total)
    static, dynamic, viscous = np.where(first.frictions == second.frictions, first.frictions, mean)
    if dynamic > static:
        draft.left_out.add("static friction below the dynamic, which takes its place", force.label)
    share = 1 / (1 + (first.stiffness / second.stiffness) ** (2 / 3))
    return {
        "friction": (max(static, dynamic), dynamic),
        "stiffness": (first.stiffness, second.stiffness),
        "dissipation": second.dissipation + share * (first.dissipation - second.dissipation),
        "viscous_friction": viscous,
    }


def _leave_to_shapes(draft: Draft, materials: dict[str, _Material]) -> None:
    """A pair need not repeat what both of its shapes say, and a change to those then takes effect."""
    for index, pair in enumerate(draft.contact_pairs):
        a, b = materials[pair.shape_a], materials[pair.shape_b]
        is_same = {
            "stiffness": pair._stiffnesses == (a.stiffness, b.stiffness),
            "dissipation": pair.dissipation == a.dissipation == b.dissipation,
            "friction": pair._frictions == tuple(a.frictions[:2]) == tuple(b.frictions[:2]),
        }
        draft.contact_pairs[index] = pair.replace(**{key: None for key, same in is_same.items() if same})
