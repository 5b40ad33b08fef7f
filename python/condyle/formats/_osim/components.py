"""The components of an OpenSim model: their properties, and the paths by which they refer to each other."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.formats._draft import Names
from condyle.formats._frames import IDENTITY, from_xyz, moved, pose, unit
from condyle.formats._osim import versions
from condyle.formats._report import Notes
from condyle.formats._xml import Element

_PUNCTUATION = re.compile(r"[()\[\]~]|,(?=\s)")
_SETS = {
    "BodySet": "body",
    "JointSet": "joint",
    "ConstraintSet": "constraint",
    "ForceSet": "force",
    "MarkerSet": "marker",
    "ControllerSet": "controller",
    "ContactGeometrySet": "inert",
    "ProbeSet": "inert",
}
#: What a component outside those sets is, by the end of its tag.
_ENDINGS = {
    "body": ("Body",),
    "joint": ("Joint",),
    "constraint": ("Constraint",),
    "marker": ("Marker",),
    "frame": ("Frame", "Ground"),
    "inert": ("Station", "IMU", "Reporter", "ReporterVec3", "Probe", "Metabolics", "Set"),
    "geometry": ("Mesh", "Sphere", "Brick", "Cylinder", "Ellipsoid", "HalfSpace", "Geometry"),
}


def text(element: Element, *tags: str) -> str:
    """A property's text, or nothing."""
    found = element.find(*tags)
    return "" if found is None else found.text


def numbers(element: Element, tag: str, count: int | None = None, *, infinite: bool = False) -> list[float]:
    """A property that must be there."""
    found = element.child(tag)
    what = f"the {tag} of {element.name!r}" if element.name else tag
    # Old Windows builds write infinity as 1.#INF.
    plain = _PUNCTUATION.sub(" ", found.text).replace("1.#INF", "inf")
    return found.parse(plain, what, count, infinite=infinite)


def vector(
    element: Element, tag: str, default: tuple[float, ...] = (0, 0, 0), *, infinite: bool = False
) -> Array:
    return np.array(
        numbers(element, tag, len(default), infinite=infinite) if text(element, tag) else default, float
    )


def number(element: Element, tag: str, default: float, *, infinite: bool = False) -> float:
    return float(vector(element, tag, (default,), infinite=infinite)[0])


def flag(element: Element, tag: str, default: bool) -> bool:
    said = text(element, tag).lower()
    if said not in ("", "true", "false", "1", "0"):
        raise element.child(tag).error(f"expected true or false, got {said[:40]!r}")
    return said in ("true", "1") if said else default


def is_active(element: Element) -> bool:
    on = flag(element, "appliesForce", True) and flag(element, "isEnforced", True)
    return on and not flag(element, "isDisabled", False)


def six_digits(values: Iterable[float]) -> list[float]:
    """What OpenSim 4 keeps of the frames and inertias in an old file. We keep the same, so that we agree."""
    return [float(f"{value:.6g}") for value in values]


def old_offset(element: Element, position: str, orientation: str) -> Array:
    origin, angles = (six_digits(vector(element, tag)) for tag in (position, orientation))
    return pose(origin, from_xyz(angles))


def members(element: Element, *tags: str) -> list[Element]:
    """The objects in a property that is a list or a set."""
    holder = element.find(*tags)
    return [] if holder is None else (holder.find("objects") or holder).children


class Place(NamedTuple):
    """A frame on a body. None is the ground."""

    body: str | None
    frame: Array


class Components:
    """A model's components by role, in the order of the file."""

    def __init__(self, root: Element, doubts: Notes | None = None) -> None:
        self.version = root.number("Version", 0.0)
        if root.tag != "OpenSimDocument" or self.version < 20000:
            raise root.error(
                f"format {self.version:.0f} is not read, only 20000 or later; "
                "open the model in OpenSim 4 and save it again"
            )
        #: Before version 4, a body held its joint, and components called each other by bare names.
        self.is_old = self.version < versions.JOINTS_LEAVE_BODIES
        self.model = root.child("Model")
        self._apply_defaults()
        if versions.CONNECTORS <= self.version < versions.RELEASE_4:
            versions.name_sockets(self.model)
        doubts = Notes() if doubts is None else doubts
        self._roles: dict[str, list[Element]] = {}
        self._owners: dict[Element, Element] = {}
        self._owned: dict[tuple[Element, str], Element] = {}
        self._named: dict[str, list[Element]] = {}
        self._places: dict[Element, Place | None] = {}
        stack = [(self.model, "inert")]
        while stack:
            owner, role = stack.pop()
            self._roles.setdefault(role, []).append(owner)
            parts = list(self._parts(owner))
            versions.rename_repeats([part for part, _ in parts if not part.tag.endswith("Set")], doubts)
            if role == "joint":
                versions.rename_repeats(members(owner, "coordinates", "CoordinateSet"), doubts)
            for part, part_role in parts:
                self._owners[part] = owner
                self._owned[owner, part.tag.lower() if part.tag.endswith("Set") else part.name] = part
                if part_role in ("body", "frame", "marker") or part.tag == "Station":
                    self._named.setdefault(part.name, []).append(part)
            stack += reversed(parts)
        #: The bodies by the names that they get here. OpenSim tells two of one name apart by their paths.
        self.bodies = self._name_bodies(doubts)
        self._body_names = {body: name for name, body in self.bodies.items()}

    def _name_bodies(self, doubts: Notes) -> dict[str, Element]:
        listed = [body for body in self["body"] if not self.is_ground(body)]
        names, bodies = Names(body.required("name") for body in listed), {}
        for body in listed:
            name = body.name
            if name in bodies:
                name = names.fresh(name)
                doubts.add("bodies whose name was taken, and is now", name)
            bodies[name] = body
        return bodies

    def __getitem__(self, role: str) -> list[Element]:
        return self._roles.get(role, [])

    def owner(self, element: Element) -> Element:
        return self._owners[element]

    def _apply_defaults(self) -> None:
        """A property that an object leaves out comes from the object of its type under <defaults>."""
        defaults = {template.tag: template.children for template in members(self.model, "defaults")}
        stack = [child for child in self.model.children if child.tag != "defaults"] if defaults else []
        while stack:
            element = stack.pop()
            stack += element.children
            if element.tag in defaults:
                given = {child.tag for child in element.children}
                inherited = defaults[element.tag][:100]
                element.children += [p for p in inherited if p.tag not in given and not p.children]

    def _parts(self, owner: Element) -> Iterator[tuple[Element, str]]:
        for holder in owner.children:
            if owner is self.model and (holder.tag.endswith("Set") or holder.tag == "Ground"):
                yield holder, _role(holder)
            elif owner is self.model and holder.tag == "ground":
                yield from ((part, _role(part)) for part in holder.find_all("Ground"))
            elif holder.tag == "objects" and owner.tag in _SETS:
                yield from ((part, _SETS[owner.tag]) for part in holder.children)
            elif holder.tag in ("objects", "components", "frames") or (holder.tag == "Joint" and self.is_old):
                yield from ((part, _role(part)) for part in holder.children)

    def is_ground(self, element: Element) -> bool:
        was_a_body = self.version < versions.GROUND_LEAVES_BODIES
        return element.tag == "Ground" or (was_a_body and element.tag == "Body" and element.name == "ground")

    def place(self, element: Element, socket: str, old_name: str | None = None) -> Place:
        """Where the frame is that a socket names. Old files name a body in the property `old_name`."""
        tag = f"socket_{socket}"
        if self.version < versions.RELEASE_4 and element.find(tag) is None:
            tag = old_name or socket
        frame = self.connected(element, tag)
        return Place(None, IDENTITY) if frame is None else self.place_of(frame)

    def connected(self, element: Element, tag: str) -> Element | None:
        """The component at the path in a property, or None for a ground that the file does not spell out."""
        path = text(element, tag, f"{tag}_connectee_name")
        steps = [step for step in path.split("/") if step not in ("", ".")]
        found: Element | None = self.model if path.startswith("/") else element
        for step in steps:
            if found is not None:
                found = self._owners.get(found) if step == ".." else self._owned.get((found, step))
        if steps and found is not None:
            return found
        # Like OpenSim, fall back on a name that only one component has.
        candidates = self._named.get(steps[-1], []) if steps else []
        candidates = [each for each in candidates if each.tag == "Body"] or candidates
        if len(candidates) > 1 and len(steps) > 1:
            # Before release 4, paths did not name the sets.
            candidates = [each for each in candidates if self._owners[each].name == steps[-2]]
        if len(candidates) == 1:
            return candidates[0]
        if steps[-1:] == ["ground"]:
            return None
        raise (element.find(tag) or element).error(
            f"the {tag} of {element.name!r} names no frame: {path[:200]!r}"
        )

    def place_of(self, frame: Element, depth: int = 0) -> Place:
        if frame not in self._places:
            self._places[frame] = None
            self._places[frame] = self._locate(frame, depth) if depth < 100 else None
        place = self._places[frame]
        if place is None:
            raise frame.error("frames are attached to each other in a cycle, or more than 100 deep")
        return place

    def _locate(self, frame: Element, depth: int) -> Place:
        def at(socket: str) -> Place:
            found = self.connected(frame, f"socket_{socket}")
            return Place(None, IDENTITY) if found is None else self.place_of(found, depth + 1)

        match frame.tag:
            case "Ground" | "Body" if self.is_ground(frame) or frame in self._body_names:
                return Place(self._body_names.get(frame), IDENTITY)
            case "PhysicalOffsetFrame":
                body, base = at("parent")
                rotation = from_xyz(vector(frame, "orientation"))
                return Place(body, base @ pose(vector(frame, "translation"), rotation))
            case "Station" | "Marker":
                body, base = at("parent_frame")
                return Place(body, pose(moved(base, vector(frame, "location"))))
            case "StationDefinedFrame":
                points = [at(socket) for socket in ("origin_point", "point_a", "point_b", "point_c")]
                if len({point.body for point in points}) > 1:
                    raise frame.error("its points must all be on one body")
                with frame.located():
                    return Place(points[0].body, _through(frame, *(point.frame[:3, 3] for point in points)))
        raise frame.error("expected a body, the ground, a PhysicalOffsetFrame or a StationDefinedFrame")


def _through(frame: Element, origin: Array, a: Array, b: Array, c: Array) -> Array:
    """The pose of a frame that has one axis along a triangle's side and another along its normal."""
    axes = {}
    for tag, default, direction in (("ab_axis", "+x", b - a), ("ab_x_ac_axis", "+y", np.cross(b - a, c - a))):
        said = re.fullmatch(r"([+-]?)([xyz])", text(frame, tag).lower() or default)
        if said is None or "xyz".index(said[2]) in axes:
            raise frame.error(f"{tag} must be an axis of its own, such as +x, got {text(frame, tag)[:40]!r}")
        axes["xyz".index(said[2])] = unit(direction, tag) * (-1 if said[1] == "-" else 1)
    last = 3 - sum(axes)
    axes[last] = np.cross(axes[(last + 1) % 3], axes[(last + 2) % 3])
    return pose(origin, np.column_stack([axes[index] for index in range(3)]))


def _role(element: Element) -> str:
    return next((role for role, endings in _ENDINGS.items() if element.tag.endswith(endings)), "force")
