"""Finding and reading the mesh files that a model refers to."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from condyle._checks import MissingExtraError, import_extra
from condyle._types import Array, PathLike
from condyle.errors import InputError, ModelError
from condyle.formats._xml import SIZE_LIMIT, Allowance, read_document
from condyle.shapes import Mesh

Triangles = tuple[Array, NDArray[np.int64]]
PackageDirs = PathLike | Iterable[PathLike] | Mapping[str, PathLike]
_MATERIALS = re.compile(
    rb"<instance_material\b(?:[^<>]*/>|[^<>]*>(?:\s*<bind[^<>]*>)*\s*</instance_material>)"
)


class UnreadableMesh(Exception):
    """A mesh that is missing or broken. Its arguments are the kind of trouble and the reference."""


class MeshFiles:
    """The meshes of one model, each read once. Paths are relative to `folder`, the model's own."""

    def __init__(self, folder: Path, package_dirs: PackageDirs, wanted: bool) -> None:
        self.folder = folder
        #: Whether meshes are read for drawing and contact. Those that give a body its mass always are.
        self.wanted = wanted
        self._packages: dict[str, Path] = {}
        try:
            if isinstance(package_dirs, Mapping):
                self._packages = {name: Path(place) for name, place in package_dirs.items()}
                self.searched = list(self._packages.values())
            else:
                several = [package_dirs] if isinstance(package_dirs, str | os.PathLike) else package_dirs
                self.searched = [Path(place) for place in several]
        except TypeError:
            raise InputError(
                f"package_dirs must be folders, or a dict of them, got {package_dirs!r}"
            ) from None
        self._read: dict[Path, Triangles | str] = {}

    def places(self, reference: str) -> Iterator[Path]:
        """Where a path, or a `file://`, `package://` or `model://` address, may lead."""
        scheme, _, rest = reference.strip().replace("\\", "/").rpartition("://")
        if scheme not in ("package", "model"):
            yield from (folder / rest for folder in [self.folder, *self.searched])
            return
        package, _, inside = rest.lstrip("/").partition("/")
        if package in self._packages:
            yield self._packages[package] / inside
            return
        installed = [
            Path(entry, below)
            for variable, below in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share"))
            for entry in os.environ.get(variable, "").split(os.pathsep)
            if entry
        ]
        for folder in [*self.searched, self.folder, *self.folder.parents, *installed]:
            if package in (folder.name, _package_name(folder)):
                yield folder / inside
            yield folder / package / inside

    def read(self, reference: str, places: Iterable[Path]) -> Triangles:
        """The triangles in the first of `places` that is a file."""
        path = next(filter(os.path.isfile, places), None)
        if path is None:
            raise UnreadableMesh(
                "meshes that were not found (package_dirs adds folders to search)", reference
            )
        if path not in self._read:
            try:
                self._read[path] = _read_triangles(path)
            except MissingExtraError as error:
                self._read[path] = f"meshes ({error})"
            except Exception as error:  # trimesh's readers fail in every way there is.
                self._read[path] = f"meshes that cannot be read ({str(error)[:200] or type(error).__name__})"
        found = self._read[path]
        if isinstance(found, str):
            raise UnreadableMesh(found, reference)
        return found


def _package_name(folder: Path) -> str | None:
    """The name in a ROS package's manifest, which a download or a clone may not have kept for its folder."""
    manifest = folder / "package.xml"
    if not os.path.isfile(manifest):
        return None
    with manifest.open(errors="replace") as file:
        found = re.search(r"<name>\s*([^<\s]+)", file.read(2**16))
    return found[1] if found else None


def _read_triangles(path: Path) -> Triangles:
    if path.stat().st_size > SIZE_LIMIT:
        raise ValueError(f"larger than the limit of {SIZE_LIMIT // 2**20} MiB")
    ending = path.suffix.lower()
    vertices, faces = {".vtp": _read_vtp, ".msh": _read_msh}.get(ending, _read_with_trimesh)(path)
    if not len(faces) and len(vertices):
        # Bare points stand for their hull, as in MuJoCo.
        hull = Mesh(vertices)
        vertices, faces = hull.vertices, hull.faces
    if not len(faces) or faces.min() < 0 or faces.max() >= len(vertices) or not np.isfinite(vertices).all():
        raise ValueError("no valid triangles")
    return vertices, faces


def _read_with_trimesh(path: Path) -> Triangles:
    trimesh = import_extra("trimesh", "meshes")
    source: Path | io.BytesIO = path
    if (ending := path.suffix.lower()[1:]) == "dae":
        import_extra("collada", "meshes")
        # A part whose material is faulty would be dropped.
        source = io.BytesIO(_MATERIALS.sub(b"", path.read_bytes()))
    scene = trimesh.load(source, ending, force="scene", process=False, skip_materials=True)
    vertices, faces, count = [], [], 0
    for node in scene.graph.nodes_geometry:
        frame, name = scene.graph[node]
        part = scene.geometry[name]
        if isinstance(part, trimesh.Trimesh | trimesh.PointCloud):
            # Only COLLADA states its unit, and robot tools honour it.
            stated = getattr(part, "units", None)
            unit = trimesh.units.unit_conversion(stated, "meters") if stated else 1.0
            vertices.append(unit * (part.vertices @ frame[:3, :3].T + frame[:3, 3]))
            faces.append(getattr(part, "faces", np.empty((0, 3), np.int64)) + count)
            count += len(part.vertices)
    if not count:
        raise ValueError("no triangles")
    # STL repeats each vertex for every triangle that meets there.
    rows = np.ascontiguousarray(np.concatenate(vertices) + 0.0)
    _, first, index = np.unique(rows.view("V24").ravel(), return_index=True, return_inverse=True)
    return rows[first], index[np.concatenate(faces)]


def _read_vtp(path: Path) -> Triangles:
    """VTK's polygons as text, which is how OpenSim ships its bones."""
    piece = read_document(path, Allowance()).root.child("PolyData").child("Piece")
    arrays = {array.required("Name"): array for array in piece.child("Polys").find_all("DataArray")}
    parts = piece.child("Points").child("DataArray"), arrays["connectivity"], arrays["offsets"]
    if any(part.attributes.get("format", "ascii") != "ascii" for part in parts):
        raise ValueError("a .vtp must be saved as ASCII")
    points, corners, ends = (np.array(part.text.split(), float) for part in parts)
    polygons = np.split(corners.astype(np.int64), ends[:-1].astype(np.int64))
    fans = [
        (polygon[0], polygon[k], polygon[k + 1]) for polygon in polygons for k in range(1, len(polygon) - 1)
    ]
    return points.reshape(-1, 3), np.array(fans, np.int64)


def _read_msh(path: Path) -> Triangles:
    """MuJoCo's binary mesh: four counts, then vertices, normals, texture coordinates and faces."""
    raw = path.read_bytes()
    vertices, normals, texels, faces = np.frombuffer(raw, "<i4", 4).tolist()
    points = np.frombuffer(raw, "<f4", 3 * vertices, 16)
    corners = np.frombuffer(raw, "<i4", 3 * faces, 16 + 12 * (vertices + normals) + 8 * texels)
    return points.reshape(-1, 3).astype(float), corners.reshape(-1, 3).astype(np.int64)


def stretched(triangles: Triangles, scale: Array) -> Triangles:
    """Scaled along each axis, with faces that still point outwards if that mirrors them."""
    vertices, faces = triangles
    return vertices * scale, faces if np.prod(scale) > 0 else faces[:, ::-1]


def ellipsoid(radii: Array, **keywords: Any) -> Mesh:
    """A polyhedron whose corners lie on an ellipsoid. Its faces are within 1 % of the surface."""
    latitude, longitude = np.meshgrid(np.linspace(0, np.pi, 17)[1:-1], np.arange(32) * np.pi / 16)
    ring = np.sin(latitude)
    points = np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.cos(latitude)], -1)
    if radii.min() <= 0:
        raise ModelError(f"an ellipsoid's radii must be positive, got {radii}")
    return Mesh(np.vstack([points.reshape(-1, 3), [(0, 0, 1), (0, 0, -1)]]) * radii, **keywords)
