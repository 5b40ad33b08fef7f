"""The sensors of an MJCF model."""

from typing import Any

import numpy as np

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._frames import IDENTITY, pose
from condyle.formats._mjcf.document import Model, leading, words
from condyle.formats._mjcf.geoms import Geom
from condyle.formats._mjcf.tree import Node, site_frame
from condyle.formats._xml import Element
from condyle.model._sensors import RELATIVE, Sensor
from condyle.shapes import Box, Capsule, Cylinder, Shape, Sphere

_ON_SITES = words("accelerometer gyro velocimeter force torque touch")
_ON_JOINTS = {
    "jointpos": "joint_position",
    "ballquat": "joint_position",
    "jointvel": "joint_velocity",
    "ballangvel": "joint_velocity",
}
_ON_FRAMES = {
    "framepos": "position",
    "framequat": "orientation",
    "framexaxis": "x_axis",
    "frameyaxis": "y_axis",
    "framezaxis": "z_axis",
    "framelinvel": "linear_velocity",
    "frameangvel": "angular_velocity",
    "framelinacc": "linear_acceleration",
    "frameangacc": "angular_acceleration",
}
_ON_SUBTREES = {
    "subtreecom": "center_of_mass",
    "subtreelinvel": "com_velocity",
    "subtreeangmom": "angular_momentum",
}
#: The kinds whose reading is a unit vector, which MuJoCo does not clip.
_UNIT = words("framequat framexaxis frameyaxis framezaxis ballquat")
#: MuJoCo itself only stores `noise`.
_KNOWN = words("name user noise cutoff site joint body objtype objname reftype refname")


class _Unread(Exception):
    """Says what kind of sensor cannot be read."""


def add_sensors(model: Model, nodes: list[Node], geoms: dict[Node, list[Geom]], draft: Draft) -> None:
    """To be called once the draft has its links."""
    entries = list(model.entries("sensor")) if model.enabled("sensor") else []
    if not entries:
        return
    reader, names, seen = _Reader(model, nodes, geoms, draft), Names(entry.name for entry in entries), set()
    for entry in entries:
        if entry.name and entry.name in seen:
            raise entry.error("the name is already used")
        seen.add(entry.name)
        try:
            with entry.located():
                kind, on, keywords = reader.read(entry)
                cutoff = entry.number("cutoff", 0.0) * (entry.tag not in _UNIT) or None
                draft.sensors.append(
                    Sensor(entry.name or names.fresh(entry.tag), kind, on, cutoff=cutoff, **keywords)
                )
            model.note_unread(entry, _KNOWN)
        except _Unread as reason:
            draft.left_out.add(f"sensors {reason}", entry.label)


class _Reader:
    def __init__(self, model: Model, nodes: list[Node], geoms: dict[Node, list[Geom]], draft: Draft) -> None:
        self._model = model
        self._bodies = {node.name or "world": node for node in nodes}
        self._sites = {site.name: (node, site, holder) for node in nodes for site, holder in node.sites}
        self._joints = {joint.name: (node, joint) for node in nodes for joint in node.joints}
        self._geoms = {geom.element.name: (node, geom) for node, own in geoms.items() for geom in own}
        self._centres = {link.name: link.inertial.com for link in draft.links}

    def read(self, entry: Element) -> tuple[str, str | None, dict[str, Any]]:
        if entry.tag in _ON_SITES:
            node, site, holder = self._named(entry, "site", self._sites)
            if node.name is None and entry.tag in ("force", "torque"):
                raise _Unread("of force and torque on the world")
            zone = {"zone": _zone(site)} if entry.tag == "touch" else {}
            return entry.tag, node.name, {"pose": holder @ site_frame(site, self._model), **zone}
        if entry.tag in _ON_JOINTS:
            node, joint = self._named(entry, "joint", self._joints)
            if joint.kind == "ball" and len(node.joints) > 1:
                raise _Unread("on a ball that shares its body with other joints")
            return _ON_JOINTS[entry.tag], joint.name, {}
        if entry.tag in _ON_SUBTREES:
            return _ON_SUBTREES[entry.tag], self._named(entry, "body", self._bodies).name, {}
        if entry.tag not in _ON_FRAMES:
            raise _Unread(f"of the kind <{entry.tag}>")
        kind = _ON_FRAMES[entry.tag]
        on, frame = self._frame(entry, "obj", needs_axes=entry.tag in _UNIT)
        if "refname" not in entry.attributes or kind not in RELATIVE:
            return kind, on, {"pose": frame}
        base, base_frame = self._frame(entry, "ref", needs_axes=True)
        return kind, on, {"pose": frame, "relative_to": base, "relative_pose": base_frame}

    def _frame(self, entry: Element, prefix: str, needs_axes: bool) -> tuple[str | None, Array]:
        kind = entry.required(f"{prefix}type")
        if kind == "site":
            node, site, holder = self._named(entry, f"{prefix}name", self._sites)
            return node.name, holder @ site_frame(site, self._model)
        if kind == "geom":
            node, geom = self._named(entry, f"{prefix}name", self._geoms)
            if geom.frame is None:
                raise _Unread("on the frame of a mesh")
            return node.name, geom.frame
        if kind not in ("body", "xbody"):
            raise _Unread(f"on the frame of a {kind}")
        node = self._named(entry, f"{prefix}name", self._bodies)
        if kind == "xbody" or node.name is None:
            return node.name, IDENTITY
        if not needs_axes:
            return node.name, pose(self._centres[node.name])
        if not node.inertials or "fullinertia" in node.inertials[0][0].attributes:
            raise _Unread("in the principal axes that MuJoCo finds for a body (use xbody)")
        element, holder = node.inertials[0]
        return node.name, holder @ self._model.pose(element)

    def _named(self, entry: Element, attribute: str, known: dict[str, Any]) -> Any:
        if (name := entry.required(attribute)) not in known:
            raise _Unread("on what is left out or does not exist")
        return known[name]


def _zone(site: Element) -> Shape:
    kind, size = site.attributes.get("type", "sphere"), leading(site, "size", (0.005,) * 3)
    if "fromto" in site.attributes:
        half = np.linalg.norm(np.subtract(*site.vector("fromto", 6).reshape(2, 3))) / 2
        size = np.array([size[0], half, 0] if kind in ("capsule", "cylinder") else [size[0], size[0], half])
    if kind == "sphere":
        return Sphere(size[0])
    if kind in ("capsule", "cylinder"):
        return (Capsule if kind == "capsule" else Cylinder)(size[0], 2 * size[1])
    if kind == "box":
        return Box(2 * size)
    raise _Unread(f"of touch in a site of type {kind}")
