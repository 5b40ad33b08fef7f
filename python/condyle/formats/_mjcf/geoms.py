"""MJCF's geoms, as shapes and as mass."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from condyle._types import Array
from condyle.formats._draft import MASSLESS, Draft, Inertial
from condyle.formats._frames import Z, from_wxyz, pose, turn_onto, unit
from condyle.formats._meshes import Triangles, UnreadableMesh, ellipsoid, stretched
from condyle.formats._mjcf import inertia
from condyle.formats._mjcf.document import Model, is_true, leading, words
from condyle.formats._xml import Element
from condyle.shapes import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere

_TYPES = ("plane", "hfield", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "sdf")
#: Those that are read, only drawn, or tune MuJoCo's soft contacts, for which there is no counterpart.
_KNOWN = words(
    "name class type size pos quat axisangle euler xyaxes zaxis fromto mass density mesh hfield fitscale "
    "group contype conaffinity condim friction priority rgba material castshadow user solref solimp solmix "
    "margin gap fluidshape fluidcoef"
)
_GREY = (0.5, 0.5, 0.5, 1.0)


class Assets:
    """The meshes and materials of a model, by name."""

    def __init__(self, model: Model, draft: Draft) -> None:
        self._model, self._files = model, draft.meshes
        self._elements: dict[tuple[str, str], Element] = {}
        self._triangles: dict[str, Triangles] = {}
        for entry in model.entries("asset"):
            if entry.tag == "mesh" or (entry.tag == "material" and entry.name):
                name = entry.name or PurePosixPath(entry.required("file").replace("\\", "/")).stem
                self._elements[entry.tag, name] = model.completed(entry)

    def named_by(self, geom: Element, kind: str) -> Element:
        name = geom.required(kind)
        if (kind, name) not in self._elements:
            raise geom.error(f"there is no {kind} named {name!r}")
        return self._elements[kind, name]

    def triangles(self, geom: Element) -> Triangles:
        name = geom.required("mesh")
        if name not in self._triangles:
            mesh = self.named_by(geom, "mesh")
            vertices, faces = self._source(mesh)
            turned = from_wxyz(mesh.vector("refquat", (1, 0, 0, 0)), "refquat").as_matrix()
            placed = (vertices - mesh.vector("refpos", (0, 0, 0))) @ turned
            self._triangles[name] = stretched((placed, faces), mesh.vector("scale", (1, 1, 1)))
        return self._triangles[name]

    def _source(self, mesh: Element) -> Triangles:
        if "file" in mesh.attributes:
            return self._files.read(mesh.attributes["file"], self._places(mesh))
        if "vertex" not in mesh.attributes:
            raise UnreadableMesh("meshes that MuJoCo generates", mesh.label)
        points, corners = (mesh.parse(mesh.attributes.get(key, ""), key) for key in ("vertex", "face"))
        if len(points) % 3 or len(corners) % 3:
            raise mesh.error("vertex and face must hold three numbers for each item")
        shape = Mesh(
            np.reshape(points, (-1, 3)), np.reshape(corners, (-1, 3)) if corners else None, collide=False
        )
        return shape.vertices, shape.faces

    def _places(self, mesh: Element) -> Iterator[Path]:
        settings = self._model.compiler
        file = PurePosixPath(mesh.attributes["file"].replace("\\", "/"))
        folder = PurePosixPath(settings.attributes.get("meshdir", settings.attributes.get("assetdir", "")))
        name = file.name if is_true(settings, "strippath") else file
        yield from self._files.places(str(folder / name))
        yield Path(mesh.file).parent / name


class Geom:
    """One geom, with the attributes of its class, in the frame `holder` of its body."""

    def __init__(self, element: Element, holder: Array, model: Model, assets: Assets) -> None:
        model.note_unread(element, _KNOWN)
        self.element, self._model, self._assets = element, model, assets
        self.kind = element.choice("type", _TYPES, "sphere")
        self._size = leading(element, "size", (0, 0, 0))
        self._pose = holder @ (
            self._between_ends() if "fromto" in element.attributes else model.pose(element)
        )
        self._needs_fitting = "mesh" in element.attributes and self.kind not in ("mesh", "sdf")

    @property
    def frame(self) -> Array | None:
        """Its frame in its body's, unless MuJoCo moves that to the principal axes of a mesh."""
        return None if "mesh" in self.element.attributes else self._pose

    def _between_ends(self) -> Array:
        if self.kind not in ("capsule", "cylinder", "box", "ellipsoid"):
            raise self.element.error(f"a {self.kind} cannot be given by fromto")
        start, end = self.element.vector("fromto", 6).reshape(2, 3)
        width, half = self._size[0], math.dist(start, end) / 2
        self._size = np.array(
            [width, half, 0] if self.kind in ("capsule", "cylinder") else [width, width, half]
        )
        with self.element.located():
            return pose((start + end) / 2, turn_onto(Z, unit(start - end, "fromto")))

    def _fit_to_mesh(self) -> None:
        """A primitive that names a mesh takes its size and place from the box that has the mesh's inertia."""
        mesh = self._of_mesh()
        if not mesh.mass or is_true(self._model.compiler, "fitaabb"):
            raise self.element.error("a primitive is fitted only to a solid mesh, and not with fitaabb")
        moments, axes = (values[..., ::-1] for values in np.linalg.eigh(mesh.inertia))
        x, y, z = box = np.sqrt(1.5 * np.abs(moments.sum() - 2 * moments) / mesh.mass)
        radius = (x + y) / 2
        sizes = {
            "sphere": [box.mean(), 0, 0],
            "capsule": [radius, max(0, z - radius / 2), 0],
            "cylinder": [radius, z, 0],
        }
        self._size = np.array(sizes.get(self.kind, box)) * self.element.number("fitscale", 1.0)
        self._pose = self._pose @ pose(mesh.com, axes * np.linalg.det(axes))
        self._needs_fitting = False

    def _of_mesh(self) -> Inertial:
        rules = ("legacy", "convex", "exact", "shell")
        usual = "exact" if is_true(self._model.compiler, "exactmeshinertia") else "legacy"
        rule = self._assets.named_by(self.element, "mesh").choice("inertia", rules, usual)
        vertices, faces = self._assets.triangles(self.element)
        return inertia.of_triangles((vertices, Mesh(vertices).faces if rule == "convex" else faces), rule)

    def inertial(self) -> Inertial:
        """What the geom adds to a body that takes its mass from its geoms."""
        element = self.element
        low, high = self._model.compiler.vector("inertiagrouprange", (0, 5))
        by_mass = "mass" in element.attributes
        amount = element.number("mass") if by_mass else element.number("density", 1000.0)
        if amount < 0:
            raise element.error(f"mass and density must not be negative, got {amount:g}")
        if not amount or self.kind in ("plane", "hfield") or not low <= element.number("group", 0.0) <= high:
            return MASSLESS
        try:
            with element.located():
                solid = self._at_unit_density()
        except UnreadableMesh as error:
            raise element.error("the body's mass comes from one of the {}: {}".format(*error.args)) from None
        if not solid.mass:
            raise element.error("it has no volume, so it cannot give its body mass")
        return solid.scaled(amount / solid.mass if by_mass else amount)

    def _at_unit_density(self) -> Inertial:
        if self._needs_fitting:
            self._fit_to_mesh()
        if self.kind in ("mesh", "sdf"):
            return self._of_mesh().placed(self._pose)
        if self.kind == "ellipsoid":
            return inertia.of_ellipsoid(self._size).placed(self._pose)
        return Inertial(*self._solid(pose=self._pose, density=1).mass_properties())

    def _solid(self, **keywords: Any) -> Shape:
        radius, half, _ = self._size
        match self.kind:
            case "sphere":
                return Sphere(radius, **keywords)
            case "capsule":
                return Capsule(radius, 2 * half, **keywords)
            case "cylinder":
                return Cylinder(radius, 2 * half, **keywords)
            case "box":
                return Box(2 * self._size, **keywords)
            case "ellipsoid":
                return ellipsoid(self._size, **keywords)
        return Mesh(*self._assets.triangles(self.element), **keywords)

    def shape(self, friction: tuple[float, float, float] | None, name: str | None = None) -> Shape | None:
        """The shape, which collides unless `friction`, against sliding, twisting and rolling, is None."""
        if self.kind in ("hfield", "sdf"):
            self._model.left_out.add(f"geoms of type {self.kind}", self.element.label)
            return None
        if self._needs_fitting:
            self._fit_to_mesh()
        keywords: dict[str, Any] = {
            "pose": self._pose,
            "color": self._color(),
            "collide": friction is not None,
            "name": name,
        }
        if friction is not None:
            keywords["friction"], keywords["twisting_friction"], keywords["rolling_friction"] = friction
        return Plane(**keywords) if self.kind == "plane" else self._solid(**keywords)

    def _color(self) -> Array | None:
        # MuJoCo shows only the first three groups, and models put their collision shapes in the others.
        if self.element.number("group", 0.0) > 2:
            return np.zeros(4)
        color = self.element.vector("rgba", _GREY)
        if tuple(color) == _GREY and self.element.attributes.get("material"):
            color = self._assets.named_by(self.element, "material").vector("rgba", _GREY)
        return None if tuple(color) == _GREY else np.clip(color, 0, 1)
