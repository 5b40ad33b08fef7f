"""The little geometry that drawing needs. Everything broadcasts over leading axes."""

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.viewer._scene import Indices


def unit(vectors: ArrayLike) -> Array:
    """Vectors of length one; a zero vector becomes z."""
    vectors = np.asarray(vectors, dtype=float)
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), (0.0, 0.0, 1.0))


def axes_along(z: ArrayLike) -> Array:
    """The shortest rotation that turns the z axis along `z`, as the browser's renderer takes it."""
    x, y, height = np.moveaxis(unit(z), -1, 0)
    heading = np.arctan2(y, x)
    axis = np.stack([-np.sin(heading), np.cos(heading), np.zeros_like(x)], axis=-1)[..., None]
    cos, sin = height[..., None, None], np.hypot(x, y)[..., None, None]
    turn = np.cross(axis, np.eye(3), axis=-2)
    return np.asarray(cos * np.eye(3) + sin * turn + (1 - cos) * axis * axis.swapaxes(-1, -2))


def placement(origin: ArrayLike = (0, 0, 0), scale: ArrayLike = 1.0, axes: Array | None = None) -> Array:
    """The 4x4 matrix that scales (by one number, or along x, y, z), turns by `axes`, then moves."""
    origin = np.asarray(origin, dtype=float)
    linear = (np.eye(3) if axes is None else axes) * np.atleast_1d(scale)[..., None, :]
    matrix = np.zeros((*np.broadcast_shapes(origin.shape[:-1], linear.shape[:-2]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, origin, 1.0
    return matrix


def between(start: ArrayLike, end: ArrayLike, radius: ArrayLike) -> Array:
    """The matrix that lays a mesh of radius 1, reaching from z = 0 to z = 1, from `start` to `end`."""
    span = np.subtract(end, start)
    length = np.maximum(np.linalg.norm(span, axis=-1), np.multiply(radius, 1e-3))
    scale = np.stack(np.broadcast_arrays(radius, radius, length), axis=-1)
    return placement(start, scale, axes_along(span))


def inverse(matrices: Array) -> Array:
    return np.asarray(np.linalg.inv(matrices), dtype=float)


def transformed(matrices: Array, points: Array) -> Array:
    """Sets of points `(..., n, 3)`, each moved by its matrix `(..., 4, 4)`."""
    return points @ matrices[..., :3, :3].swapaxes(-1, -2) + matrices[..., None, :3, 3]


def size_of(points: Array) -> float:
    """The diagonal of the box around some points."""
    return float(np.linalg.norm(np.ptp(points.reshape(-1, 3), axis=0)))


def quaternions(rotations: Array) -> Array:
    """Rotation matrices as unit quaternions (x, y, z, w), of either sign."""
    trace = np.trace(rotations, axis1=-2, axis2=-1)
    transposed = rotations.swapaxes(-1, -2)
    # This is 4 q qᵀ, and its row with the largest diagonal is the most accurate multiple of q.
    outer = np.empty((*trace.shape, 4, 4))
    outer[..., :3, :3] = rotations + transposed + (1 - trace)[..., None, None] * np.eye(3)
    outer[..., 3, :3] = outer[..., :3, 3] = (rotations - transposed)[..., (2, 0, 1), (1, 2, 0)]
    outer[..., 3, 3] = 1 + trace
    best = np.diagonal(outer, axis1=-2, axis2=-1).argmax(axis=-1)
    rows = np.take_along_axis(outer, best[..., None, None], axis=-2)[..., 0, :]
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True))


def spread_evenly(count: int, most: int) -> Indices:
    """At most `most` of the indices below `count`, at one stride, with the first and the last."""
    stride = max(1, -(-(count - 1) // (most - 1)))
    return np.union1d(np.arange(0, count, stride), [count - 1])


def round_down(number: float) -> float:
    """The largest of 1, 2 or 5 times a power of ten that is no more than `number`."""
    power = 10.0 ** np.floor(np.log10(number))
    return float(power * max((step for step in (2, 5) if step * power <= number), default=1))
