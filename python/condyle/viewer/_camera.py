"""Where to stand, so that the whole scene is in the picture and its motion runs across it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from condyle._types import Array
from condyle.viewer._geometry import placement, size_of, spread_evenly, transformed, unit
from condyle.viewer._scene import WORLD, Batch, Camera, Indices, Shot

#: A motion is followed when it goes this many times the size of the scene.
_FOLLOW_RATIO = 1.5
_MARGIN = 1.12
_DIRECTIONS = np.array([(x, y, z) for x in (-1, 0, 1) for y in (-1, 0, 1) for z in (-1, 0, 1) if x or y or z])


@dataclasses.dataclass(frozen=True)
class Outline:
    """Points in the world that stand for the outside of everything drawn."""

    moving: Array  # (some frames, n, 3)
    fixed: Array  # (m, 3)
    centres: Array  # (frames, 3): the point that a following camera keeps still
    frames: Indices  # the frames that `moving` holds

    @property
    def points(self) -> Array:
        return np.concatenate([self.moving.reshape(-1, 3), self.fixed])

    @property
    def around(self) -> Array:
        """The moving points as a following camera sees them."""
        return self.moving - self.centres[self.frames, None]

    def seen(self, follow: bool) -> Array:
        """The points that a camera has to take in."""
        return self.around.reshape(-1, 3) if follow and self.moving.size else self.points

    def with_room_to_move(self) -> "Outline":
        """The outline made rounder, so that a flat or thin thing stays in the picture as it is posed."""
        points = self.points
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        ball = middle + 0.4 * np.ptp(points, axis=0).max() * unit(_DIRECTIONS)
        return dataclasses.replace(self, fixed=np.concatenate([self.fixed, ball]))

    def is_outrun_by(self, travel: float) -> bool:
        """Whether bodies that all go this many metres would be lost in a picture of their whole way."""
        parts = [points for points in (self.around[0], self.fixed) if len(points)]
        return travel > _FOLLOW_RATIO * max(map(size_of, parts))


def outline_of(batches: Sequence[Batch], poses: Array, centres: Array) -> Outline:
    """The outline of `batches` over the motion `poses`, `(frames, nodes, 4, 4)`."""
    owners, points = [np.zeros(0, np.int64)], [np.zeros((0, 3))]
    for batch in batches:
        if batch.strands:
            continue
        vertices = batch.morph.vertices.reshape(-1, 3) if batch.morph else batch.mesh.vertices
        extremes = vertices[np.unique((vertices @ _DIRECTIONS.T).argmax(axis=0))]
        if batch.far_nodes is not None and batch.far_points is not None:
            owners += [batch.nodes, batch.far_nodes]
            points += [batch.matrices[:, :3, 3], batch.far_points]
        else:
            owners.append(np.repeat(batch.nodes, len(extremes)))
            points.append(transformed(batch.matrices, extremes).reshape(-1, 3))
    nodes, local = np.concatenate(owners), np.concatenate(points)
    moves = nodes != WORLD
    frames = spread_evenly(len(poses), int(np.clip(500_000 // max(moves.sum(), 1), 12, 200)))
    moving = np.stack([transformed(poses[frame, nodes[moves]], local[moves, None])[:, 0] for frame in frames])
    for strands in (batch.strands for batch in batches if batch.strands):
        ends = strands.points[np.minimum(frames, len(strands.points) - 1)]
        ends = np.where(np.isnan(ends), centres[np.minimum(frames, len(centres) - 1), None], ends)
        moving = np.concatenate([moving, ends], axis=1)
    fixed = local[~moves]
    if not moving.size + fixed.size:
        fixed = 0.5 * _DIRECTIONS
    return Outline(moving, fixed, centres, frames)


def level_axes(up: Array) -> Array:
    """A rotation matrix whose columns are right (as near to x as can be), away and up."""
    reference = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    right = unit(reference - up * (reference @ up))
    return np.stack([right, np.cross(up, right), up], axis=-1)


def broadside(points: Array, up: Array) -> float:
    """The azimuth that faces the broadest side of `points`, a little askew so that depth shows."""
    azimuths = np.radians(np.arange(-45, 135, 15))
    sights = np.stack([np.sin(azimuths), -np.cos(azimuths)])
    depths = np.ptp(points @ level_axes(up)[:, :2] @ sights, axis=0)
    # Where no side is clearly the broadest, x runs to the right.
    depths[azimuths == 0] /= 1.3
    return float(azimuths[depths.argmin()] + np.radians(25))


def framing(
    outline: Outline, up: Array, azimuth: float, elevation: float, zoom: float, *, follow: bool
) -> Camera:
    """The camera that takes in `outline`. Angles are in radians, and azimuth 0 has x running to the right."""
    flat = np.cos(elevation)
    back = level_axes(up) @ (flat * np.sin(azimuth), -flat * np.cos(azimuth), np.sin(elevation))
    axes = _eye_axes(up, back)

    def shot(points: Array, origins: Array) -> Shot:
        seen = points @ axes
        centre = (seen.min(axis=0) + seen.max(axis=0)) / 2
        seen = seen - centre
        # A point nearer than the target needs more room by perspective, and a farther one less.
        widening = seen[:, 2:] * np.tan(np.radians(Camera.field_of_view) / 2)
        across, along = np.maximum((_MARGIN * np.abs(seen[:, :2]) + widening * (1.5, 1)).max(axis=0), 1e-6)
        return Shot(origins + axes @ centre, np.array([across, max(along, 1.5 * widening.max())]) / zoom)

    staying = shot(outline.points, np.zeros_like(outline.centres))
    following = shot(outline.seen(True), outline.centres) if outline.moving.size else staying
    return Camera(up, back, staying, following, follow)


def turned(camera: Camera, angle: float) -> Camera:
    """The camera carried round its target, and far enough away for any side of the scene."""
    level = level_axes(camera.up)
    cos, sin = np.cos(angle), np.sin(angle)
    back = level @ np.array([(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)]) @ level.T @ camera.back
    wider = Shot(camera.shot.targets, 1.15 * camera.shot.half_size)
    return dataclasses.replace(camera, back=back, staying=wider, follow=False)


def eye_pose(camera: Camera, frame: int, aspect: float) -> Array:
    """The camera's pose in the world, looking along its -z, for a picture of width / height `aspect`."""
    across, along = camera.shot.half_size
    distance = max(along, across / aspect) / np.tan(np.radians(camera.field_of_view) / 2)
    eye = camera.shot.targets[frame] + distance * camera.back
    return placement(eye, axes=_eye_axes(camera.up, camera.back))


def _eye_axes(up: Array, back: Array) -> Array:
    right = unit(np.cross(up, back))
    return np.stack([right, np.cross(back, right), back], axis=-1)
