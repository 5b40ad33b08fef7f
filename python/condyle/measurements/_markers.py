"""The poses of a rigid cluster of markers."""

import numpy as np
from numpy.typing import NDArray

from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, _warn
from condyle.measurements._forms import assemble

#: Markers whose width is below this share of their length lie on a line, and leave a rotation open.
_COLLINEAR = 0.01
#: A frame whose markers miss the cluster's shape by this share of its size has a swapped or stray marker.
_DEFORMED = 0.2
_SHAPE_ROUNDS = 5


def poses_from_markers(markers: ArrayLike, reference: ArrayLike | None = None) -> Array:
    """The `(N, 4, 4)` poses in the laboratory of a bone that carries `markers`, `(N, M, 3)` in metres.

    Each pose is the least-squares fit to the markers that are visible (not NaN). It is NaN where fewer than
    three are, or where they lie on a line. `reference`, `(M, 3)`, places the markers in the bone's frame.
    Without it the cluster's mean shape is used, with the origin at its centroid and the laboratory's axes in
    the first of the frames that show the most markers.
    """
    points = as_array(markers, "markers", (None, None, 3), nan=True)
    if points.shape[1] < 3:
        raise InputError(f"a pose needs at least 3 markers, got {points.shape[1]}; markers must be (N, M, 3)")
    visible = np.asarray(~np.isnan(points).any(axis=2))
    points[~visible] = 0.0
    if reference is None:
        shape = _mean_shape(points, visible)
    else:
        shape = as_array(reference, "reference", (points.shape[1], 3))
    poses = _align(shape, points, visible)
    found = ~np.isnan(poses[:, 0, 0])
    if not found.any():
        raise InputError("markers must show, in some frame, at least 3 markers that do not lie on a line")

    used = visible & ~np.isnan(shape[:, 0])
    misses = np.where(used, np.linalg.norm(_in_body(poses, points) - shape, axis=2), 0.0).max(axis=1)
    size = np.sqrt(np.nanvar(shape, axis=0).sum())
    if (deformed := found & (misses > _DEFORMED * size)).any():
        _warn(
            f"the markers do not move as one rigid body in {deformed.sum()} frames, first in row "
            f"{np.argmax(deformed)}, by up to {1e3 * misses[deformed].max():.3g} "
            f"mm; are some swapped, or on another bone?"
        )
    return poses


def _mean_shape(points: Array, visible: NDArray[np.bool_]) -> Array:
    """Generalised Procrustes analysis. A marker that is never seen with three others stays NaN."""
    if not len(points):
        return np.full(points.shape[1:], np.nan)
    start = int(np.argmax(visible.sum(axis=1)))
    shape = np.where(visible[start, :, None], points[start], np.nan)
    for _ in range(_SHAPE_ROUNDS):
        poses = _align(shape, points, visible)
        counted = visible & ~np.isnan(poses[:, :1, 0])
        if not counted.any():
            return shape
        counts = counted.sum(axis=0)[:, None]
        total = np.where(counted[:, :, None], _in_body(poses, points), 0.0).sum(axis=0)
        shape = np.where(counts > 0, total / np.maximum(counts, 1), np.nan)
    turn = _align(shape, points[start : start + 1], visible[start : start + 1])[0, :3, :3]
    return np.asarray((shape - np.nanmean(shape, axis=0)) @ turn.T)


def _in_body(poses: Array, points: Array) -> Array:
    return np.asarray((points - poses[:, None, :3, 3]) @ poses[:, :3, :3])


def _align(shape: Array, points: Array, visible: NDArray[np.bool_]) -> Array:
    """For each frame, the pose that carries `shape` nearest to the visible points (Kabsch's method)."""
    weights = (visible & ~np.isnan(shape[:, 0]))[:, :, None].astype(np.float64)
    known = np.nan_to_num(shape)
    counts = np.maximum(weights.sum(axis=1), 1.0)
    shape_centre, centre = (weights * known).sum(axis=1) / counts, (weights * points).sum(axis=1) / counts
    spread = (weights * (points - centre[:, None])).swapaxes(1, 2) @ (known - shape_centre[:, None])
    left, sizes, right = np.linalg.svd(spread)
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    rotations = left @ right
    poses = assemble(rotations, centre - (rotations @ shape_centre[:, :, None])[:, :, 0])
    poses[(counts[:, 0] < 3) | (sizes[:, 1] <= _COLLINEAR**2 * sizes[:, 0])] = np.nan
    return poses
