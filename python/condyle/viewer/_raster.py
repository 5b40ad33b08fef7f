"""A depth-buffered triangle renderer in NumPy, for pictures without a browser or a graphics card."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.viewer._camera import eye_pose
from condyle.viewer._geometry import between, inverse, transformed, unit
from condyle.viewer._scene import WORLD, Batch, Indices, Light, Scene, is_shown

_GAMMA = 2.2
_GHOST_OPACITY = 0.22
#: An overlay is drawn at this share of its distance, and so in front of a surface that it lies in.
_OVERLAY_DEPTH = 0.9995
#: About how many pixels are tested at once, which bounds the memory in use.
_CHUNK = 2_000_000


class _Triangles(NamedTuple):
    corners: Array  # (n, 3, 3) in the camera's frame, which looks along -z
    colors: Array  # (n, 3, 4): sRGB and opacity at each corner


def render(scene: Scene, frames: Sequence[int], width: int, height: int) -> NDArray[np.uint8]:
    """The RGB picture `(height, width, 3)` of the last of `frames`, with the bodies faint at the others."""
    *ghost_frames, frame = frames
    eye_from_world = inverse(eye_pose(scene.camera, frame, width / height))
    shown = [batch for batch in scene.batches if is_shown(batch, scene.layers)]
    opaque: list[_Triangles] = []
    ghosts, on_top = [], []
    translucent: dict[tuple[bool, str], list[_Triangles]] = defaultdict(list)
    for batch in shown:
        _, matrices, colors = _instances(batch, scene.poses[frame], frame)
        triangles = _shaded(batch, frame, eye_from_world @ matrices, colors, batch.opacity, scene.light)
        if batch.overlaid:
            triangles = triangles._replace(corners=_OVERLAY_DEPTH * triangles.corners)
        if batch.on_top:
            on_top.append(triangles)
        else:
            (opaque if batch.opacity == 1 else translucent[batch.overlaid, batch.layer]).append(triangles)
        if batch.casts_shadow and scene.shadow:
            flat = transformed(eye_from_world @ scene.shadow.projection @ matrices, batch.mesh.vertices)
            corners = flat[:, batch.mesh.faces].reshape(-1, 3, 3)
            opaque.append(
                _Triangles(corners, np.broadcast_to((*scene.shadow.color, 1), (len(corners), 3, 4)))
            )
        for earlier in ghost_frames if batch.casts_shadow else ():
            nodes, matrices, colors = _instances(batch, scene.poses[earlier], earlier)
            matrices, colors = eye_from_world @ matrices[nodes != WORLD], colors[nodes != WORLD]
            ghosts.append(_shaded(batch, earlier, matrices, colors, _GHOST_OPACITY, scene.light))

    canvas = _Canvas(width, height, scene.camera.field_of_view)
    canvas.paint(opaque, hides=True)
    for layer in (ghosts, *translucent.values()):
        canvas.paint(layer, hides=False)
    canvas.nearness[:] = 0
    canvas.paint(on_top, hides=True)
    return canvas.pixels.reshape(height, width, 3)


def _instances(batch: Batch, poses: Array, frame: int) -> tuple[Indices, Array, Array]:
    """The nodes, the matrices in the world and the colours of a batch's instances at one frame."""
    if strands := batch.strands:
        points, colors = strands.points[frame], batch.colors
        present = np.flatnonzero(~np.isnan(points[:, 0]))
        owner = np.searchsorted(strands.starts, present, side="right") - 1
        first = np.flatnonzero(owner[:-1] == owner[1:])
        if strands.levels is not None:
            colors = colors + strands.levels[frame, :, None] * (strands.full_color - colors)
        radii = batch.matrices[owner[first], 0, 0]
        matrices = between(points[present[first]], points[present[first + 1]], radii)
        return batch.nodes[owner[first]], matrices, colors[owner[first]]
    chosen = slice(None) if batch.starts is None else slice(*batch.starts[frame : frame + 2])
    matrices = poses[batch.nodes[chosen]] @ batch.matrices[chosen]
    if batch.far_nodes is not None and batch.far_points is not None:
        ends = transformed(poses[batch.far_nodes], batch.far_points[:, None])[:, 0]
        matrices = between(matrices[:, :3, 3], ends, batch.matrices[:, 0, 0])
    return batch.nodes[chosen], matrices, batch.colors[chosen]


def _shaded(
    batch: Batch, frame: int, matrices: Array, colors: Array, opacity: float, light: Light
) -> _Triangles:
    """The visible triangles of instances whose `matrices` lead to the camera's frame."""
    mesh = batch.mesh
    vertices, normals = mesh.vertices, mesh.normals
    if morph := batch.morph:
        weights = np.maximum(1 - np.abs(np.arange(morph.keys) - morph.phases[frame]), 0)
        vertices, normals = np.tensordot(weights, morph.vertices, 1), np.tensordot(weights, morph.normals, 1)
    corners = transformed(matrices, vertices)[:, mesh.faces]
    facing = np.cross(corners[..., 1, :] - corners[..., 0, :], corners[..., 2, :] - corners[..., 0, :])
    side = -np.sign(np.einsum("...i,...i", facing, corners[..., 0, :]))
    instance, face = kept = np.nonzero(side > 0 if mesh.closed else side)

    result = np.full((len(face), 3, 4), float(opacity))
    result[..., :3] = colors[instance, None]
    if batch.lit:
        if normals is None:
            outward = unit(facing[kept])[:, None]
        else:
            outward = unit(normals @ inverse(matrices[:, :3, :3]))[instance[:, None], mesh.faces[face]]
        outward = outward * side[kept][:, None, None]
        diffuse = light.ambient + light.direct * np.maximum(outward @ unit(light.direction), 0)
        gloss = 0.07 * np.maximum(outward @ unit(np.add(light.direction, (0, 0, 1))), 0) ** 40
        linear = (colors**_GAMMA)[instance, None] * diffuse[..., None] + gloss[..., None]
        result[..., :3] = linear ** (1 / _GAMMA)
    return _Triangles(corners[kept], result)


def _runs(first: Indices, last: Indices) -> tuple[Indices, Indices]:
    """Every integer of each inclusive range, as (the range's index, the integer)."""
    counts = np.maximum(last - first + 1, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + np.repeat(first - (np.cumsum(counts) - counts), counts)


class _Canvas:
    """White pixels, with their centres at whole coordinates."""

    def __init__(self, width: int, height: int, field_of_view: float) -> None:
        self.width, self.height = width, height
        self.focal = height / 2 / np.tan(np.radians(field_of_view) / 2)
        self.pixels = np.full((width * height, 3), 255, np.uint8)
        # The bits of 1 / distance as a float32, which sort as the numbers do, above 32 bits for a triangle.
        self.nearness = np.zeros(width * height, np.int64)

    def paint(self, groups: Sequence[_Triangles], *, hides: bool) -> None:
        """Blend in the nearest triangle at each pixel, unless one that `hides` was painted nearer."""
        if not groups:
            return
        corners, colors = map(np.concatenate, zip(*groups, strict=True))
        in_front = (corners[..., 2] < 0).all(axis=1)
        corners, colors = corners[in_front], colors[in_front]
        inverse_depth = -1 / corners[..., 2]
        x = (self.width - 1) / 2 + self.focal * corners[..., 0] * inverse_depth
        y = (self.height - 1) / 2 - self.focal * corners[..., 1] * inverse_depth

        # Corner k's barycentric weight at (x, y) is weights[:, :, k] · (x, y, 1).
        x1, y1, x2, y2 = x[:, (1, 2, 0)], y[:, (1, 2, 0)], x[:, (2, 0, 1)], y[:, (2, 0, 1)]
        weights = np.stack([y1 - y2, x2 - x1, x1 * y2 - x2 * y1], axis=1)
        doubled_area = weights[:, 2].sum(axis=1)
        solid = np.abs(doubled_area) > 1e-6
        weights = weights[solid] / doubled_area[solid, None, None]
        depth_planes = (weights @ inverse_depth[solid, :, None])[..., 0]

        nearest = self.nearness.copy()
        for triangle, row, first, last in self._spans(x[solid], y[solid], weights):
            span, column = _runs(first, last)
            slope, along_y, constant = depth_planes[triangle].T
            near = slope[span] * column + (along_y * row + constant)[span]
            key = near.astype(np.float32).view(np.int32).astype(np.int64) << 32 | triangle[span]
            np.maximum.at(nearest, (row * self.width)[span] + column, key)

        pixel = np.flatnonzero(nearest != self.nearness)
        row, column = np.divmod(pixel, self.width)
        planes = (weights @ colors[solid]).astype(np.float32).take(nearest[pixel] & 0xFFFFFFFF, axis=0)
        color = planes[:, 0] * column[:, None].astype(np.float32) + planes[:, 2]
        color += planes[:, 1] * row[:, None].astype(np.float32)
        color = color.clip(0, 1)
        if hides:
            self.nearness = nearest
            self.pixels[pixel] = 255 * color[:, :3] + 0.5
        else:
            self.pixels[pixel] = 255 * color[:, :3] * color[:, 3:] + self.pixels[pixel] * (1 - color[:, 3:])

    def _spans(
        self, x: Array, y: Array, weights: Array
    ) -> Iterator[tuple[Indices, Indices, Indices, Indices]]:
        """The pixels inside the triangles, as chunks of (triangle, row, first column, last column)."""
        top = np.ceil(y.min(axis=1).clip(0, self.height)).astype(np.int64)
        bottom = np.floor(y.max(axis=1).clip(-1, self.height - 1)).astype(np.int64)
        cost = np.cumsum(np.maximum(bottom - top + 1, 0) * (np.ptp(x.clip(0, self.width), axis=1) + 1))
        for chunk in np.split(np.arange(len(x)), np.flatnonzero(np.diff(cost // _CHUNK)) + 1):
            owner, row = _runs(top[chunk], bottom[chunk])
            triangle = chunk[owner]
            slope, along_y, constant = weights[triangle].transpose(1, 2, 0)
            # Where each weight is zero in the row. The slack keeps rounding from opening a shared edge.
            crossing = -(along_y * row + constant) / np.where(slope == 0, 1, slope)
            left = np.where(slope > 0, crossing - 1e-6, 0).max(axis=0).clip(0, self.width)
            right = np.where(slope < 0, crossing + 1e-6, self.width).min(axis=0).clip(-1, self.width - 1)
            yield triangle, row, np.ceil(left).astype(np.int64), np.floor(right).astype(np.int64)
