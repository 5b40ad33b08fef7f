"""Meshes of simple solids. `sides` is the number of faces around a round one."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from condyle._types import Array
from condyle.viewer._geometry import axes_along, unit
from condyle.viewer._scene import TriangleMesh

_CUBE_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_CUBE_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])

#: Centred, with edges of length 1.
CUBE = TriangleMesh(_CUBE_CORNERS, _CUBE_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), closed=True)
#: Centred in the plane z = 0, with edges of length 1, and visible only from above.
SQUARE = TriangleMesh(_CUBE_CORNERS[::2] * (1, 1, 0), np.array([(0, 2, 3), (0, 3, 1)]), closed=True)


def lattice(points: Array, normals: Array, *, closed: bool = False) -> TriangleMesh:
    """The surface through a grid of points `(rows, columns, 3)`."""
    index = np.arange(points.size // 3).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return TriangleMesh(points.reshape(-1, 3), faces, normals.reshape(-1, 3), closed)


def sheet(points: Array) -> TriangleMesh:
    """The smoothly shaded surface through a grid of points."""
    return lattice(points, unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))))


def merged(meshes: Sequence[TriangleMesh]) -> TriangleMesh:
    """Several smooth meshes as one."""
    offsets = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
    return TriangleMesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + offset for mesh, offset in zip(meshes, offsets, strict=True)]),
        np.concatenate([mesh.normals for mesh in meshes if mesh.normals is not None]),
        all(mesh.closed for mesh in meshes),
    )


def tube(path: Array, radius: float, sides: int = 6, across: Array | None = None) -> TriangleMesh:
    """An open tube along points `(n, 3)`. `across` gives a normal to the path at each, if known."""
    tangents = unit(np.gradient(path, axis=0))
    if across is None:
        # Carrying one normal along the path keeps the tube from twisting.
        across = axes_along(tangents)[..., 0]
        for index in range(1, len(path)):
            carried = across[index - 1] - tangents[index] * (across[index - 1] @ tangents[index])
            if (length := np.linalg.norm(carried)) > 0.1:
                across[index] = carried / length
    angles = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    normals = np.cos(angles) * across[:, None] + np.sin(angles) * np.cross(tangents, across)[:, None]
    return lattice(path[:, None] + radius * normals, normals)


def _turned(profile: Sequence[tuple[float, float, float]], sides: int) -> TriangleMesh:
    """The solid swept about z by rows of (radius, z, the normal's elevation), listed from the bottom."""
    radius, z, elevation = np.array(profile).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides + 1)

    def swept(outward: Array, upward: Array) -> Array:
        return np.stack(np.broadcast_arrays(outward * np.cos(angles), outward * np.sin(angles), upward), -1)

    mesh = lattice(swept(radius, z), swept(np.cos(elevation), np.sin(elevation)))
    a, b, c = mesh.vertices[mesh.faces.T]
    has_area = np.linalg.norm(np.cross(b - a, c - a), axis=-1) > 1e-12
    return TriangleMesh(mesh.vertices, mesh.faces[has_area], mesh.normals, closed=True)


@cache
def sphere(sides: int) -> TriangleMesh:
    """Centred, of radius 1."""
    elevations = np.linspace(-np.pi / 2, np.pi / 2, sides // 2 + 1)
    return _turned([(np.cos(angle), np.sin(angle), angle) for angle in elevations], sides)


@lru_cache(maxsize=256)
def capsule(length: float, sides: int) -> TriangleMesh:
    """Centred, of radius 1, with the centres of its caps `length` apart along z."""
    quarter = np.linspace(0, np.pi / 2, sides // 4 + 1)
    top = [(np.cos(angle), np.sin(angle) + length / 2, angle) for angle in quarter]
    return _turned([(radius, -z, -angle) for radius, z, angle in reversed(top)] + top, sides)


@cache
def rod(sides: int) -> TriangleMesh:
    """A cylinder of radius 1 from z = 0 to z = 1."""
    up = np.pi / 2
    return _turned([(0, 0, -up), (1, 0, -up), (1, 0, 0), (1, 1, 0), (1, 1, up), (0, 1, up)], sides)


@cache
def arrow() -> TriangleMesh:
    """From z = 0 to its tip at z = 1, with a shaft of radius 1."""
    down, neck = -np.pi / 2, 0.75
    shaft = [(0, 0, down), (1, 0, down), (1, 0, 0), (1, neck, 0)]
    return _turned([*shaft, (1, neck, down), (2.4, neck, down), (2.4, neck, 0), (0, 1, 0)], 10)


@cache
def coil() -> TriangleMesh:
    """A spring of radius 1 from z = 0 to z = 1."""
    turns, length = 14, 40.0
    along = np.linspace(0, 1, 10 * turns + 1)
    angles = 2 * np.pi * turns * along
    winding = np.stack([np.cos(angles), np.sin(angles), length * (0.12 + 0.76 * along)], axis=-1)
    ends = np.outer(length * np.array([0, 0.08, 0.1, 0.9, 0.92, 1]), (0, 0, 1))
    # The wire is round when the spring is `length` radii long.
    wire = tube(np.concatenate([ends[:3], winding, ends[3:]]), 0.25, 5)
    assert wire.normals is not None
    return TriangleMesh(wire.vertices / (1, 1, length), wire.faces, unit(wire.normals * (1, 1, length)))
