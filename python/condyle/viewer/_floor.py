"""Planes, and the grid that gives a scene its scale."""

from collections.abc import Sequence

import numpy as np

from condyle._types import Array
from condyle.shapes import Plane
from condyle.viewer import _meshes
from condyle.viewer._camera import level_axes
from condyle.viewer._drawing import Drawing
from condyle.viewer._geometry import inverse, placement, round_down, size_of, transformed
from condyle.viewer._scene import WORLD, Shadow

_FLOOR = (0.93, 0.94, 0.95)
_MOST_LINES = 400


def draw_floor(
    drawing: Drawing, planes: Sequence[Plane], points: Array, up: Array, view_size: float
) -> Shadow | None:
    """Draw the world's planes near `points` or, without any, a bare grid under them.

    `view_size` is about the width of the picture, in metres. A plane that faces up takes shadows.
    """
    spacing = round_down(max(view_size / 8, size_of(points) / _MOST_LINES))
    if drawing.layers["floor"]:
        drawing.notes.append(f"grid {spacing:g} m" if spacing >= 0.01 else f"grid {1000 * spacing:g} mm")
    # The distance between layers on a plane, so that the depth buffer tells them apart.
    lift = view_size / 4000
    if not planes:
        pose = placement(up * ((points @ up).min() - 0.03 * view_size), axes=level_axes(up))
        _draw_grid(drawing, pose, points, spacing, view_size, (0.84, 0.86, 0.89))

    shadow = None
    for plane in planes:
        color = np.array(plane.color[:3] if plane.color else _FLOOR)
        area = _draw_grid(
            drawing, plane.pose @ placement((0, 0, lift)), points, spacing, view_size, 0.88 * color
        )
        drawing.add("floor", WORLD, _meshes.SQUARE, plane.pose @ area, color, lit=False)
        if shadow is None and plane.pose[:3, 2] @ up > 0.5:
            flatten = placement((0, 0, 2 * lift), (1, 1, 0))
            shadow = Shadow(plane.pose @ flatten @ inverse(plane.pose), tuple((0.82 * color).tolist()))
    return shadow


def _draw_grid(
    drawing: Drawing,
    pose: Array,
    points: Array,
    spacing: float,
    view_size: float,
    color: Sequence[float] | Array,
) -> Array:
    """Rule the xy-plane of `pose` under `points`, and return the matrix that lays a square on that area."""
    under = transformed(inverse(pose), points)[:, :2] / spacing
    low, high = np.floor(under.min(axis=0) - 1.5), np.ceil(under.max(axis=0) + 1.5)
    middle, size = spacing * (low + high) / 2, spacing * (high - low)
    for axis in (0, 1):
        places = spacing * np.arange(low[axis], high[axis] + 1)
        origins = np.tile((*middle, 0.0), (len(places), 1))
        origins[:, axis] = places
        scale = np.append(size, 1.0)
        scale[axis] = view_size / 250
        drawing.add("floor", WORLD, _meshes.SQUARE, pose @ placement(origins, scale), color, lit=False)
    return placement((*middle, 0), (*size, 1))
