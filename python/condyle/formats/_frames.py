"""Poses as 4x4 matrices, with SciPy's `Rotation` for what turns them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.errors import InputError

if TYPE_CHECKING:
    from scipy.spatial.transform import Rotation

IDENTITY = np.eye(4)
IDENTITY.setflags(write=False)
X: Array = IDENTITY[0, :3]
Y: Array = IDENTITY[1, :3]
Z: Array = IDENTITY[2, :3]


def _rotation() -> type["Rotation"]:
    """`import condyle` loads this module, and must not load SciPy."""
    from scipy.spatial.transform import Rotation

    return Rotation


def pose(position: ArrayLike = (0, 0, 0), rotation: "Array | Rotation | None" = None) -> Array:
    result = np.eye(4)
    result[:3, 3] = position
    if rotation is not None:
        result[:3, :3] = rotation.as_matrix() if hasattr(rotation, "as_matrix") else rotation
    return result


def inverse(frame: Array) -> Array:
    return pose(-frame[:3, 3] @ frame[:3, :3], frame[:3, :3].T)


def moved(frame: Array, point: Array) -> Array:
    """A point of `frame`, in the frame that holds it."""
    result: Array = frame[:3, :3] @ point + frame[:3, 3]
    return result


def unit(vector: ArrayLike, name: str) -> Array:
    values = np.asarray(vector, float)
    length = math.hypot(*values)
    if length < 1e-15:
        raise InputError(f"{name} must not have zero length")
    return np.asarray(values / length)


def from_wxyz(quaternion: Array, name: str) -> "Rotation":
    """The rotation of a quaternion that has its scalar first, and any length but zero."""
    return _rotation().from_quat(np.roll(unit(quaternion, name), -1))


def from_xyz(angles: ArrayLike) -> Array:
    """The rotation matrix of turns about the moving x, y and z axes."""
    return _rotation().from_euler("XYZ", np.asarray(angles)).as_matrix()


def to_quaternion(frame: Array) -> Array:
    """The `(x, y, z, w)` of a pose's rotation."""
    return _rotation().from_matrix(np.array(frame[:3, :3])).as_quat(canonical=True)


def turn(axis: Array, angle: float) -> Array:
    """The rotation matrix about a unit axis."""
    return _rotation().from_rotvec(angle * axis).as_matrix()


def turn_onto(source: Array, target: Array) -> Array:
    """The least rotation that takes one unit vector to another. From z to -z, it is about x."""
    axis = np.cross(source, target)
    sine = math.hypot(*axis)
    angle = math.atan2(sine, source @ target)
    if sine < 1e-10:
        other = X if abs(source[0]) < 0.9 else Y
        axis = other - (other @ source) * source
    return turn(unit(axis, "the axis"), angle)


def symmetric(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> Array:
    return np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
