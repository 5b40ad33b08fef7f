"""Poses from the ways in which model files state them."""

import math

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.errors import InputError

IDENTITY = np.eye(4)
IDENTITY.setflags(write=False)
X: Array = IDENTITY[0, :3]
Y: Array = IDENTITY[1, :3]
Z: Array = IDENTITY[2, :3]


def pose(position: ArrayLike = (0, 0, 0), rotation: Array | None = None) -> Array:
    result = np.eye(4)
    result[:3, 3] = position
    if rotation is not None:
        result[:3, :3] = rotation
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


def from_quaternion(w: float, x: float, y: float, z: float) -> Array:
    """The rotation matrix of a unit quaternion."""
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def to_quaternion(frame: Array) -> Array:
    """The `(x, y, z, w)` of a pose's rotation."""
    from scipy.spatial.transform import Rotation

    return Rotation.from_matrix(np.array(frame[:3, :3])).as_quat(canonical=True)


def turn(axis: Array, angle: float) -> Array:
    """The rotation matrix about a unit axis."""
    return from_quaternion(math.cos(angle / 2), *(math.sin(angle / 2) * axis).tolist())


def from_euler(angles: Array, sequence: str) -> Array:
    """Three turns: about the moving axis for a lower-case letter, about the fixed one for a capital."""
    rotation = np.eye(3)
    for letter, angle in zip(sequence, angles.tolist(), strict=True):
        if angle:
            step = turn(IDENTITY["xyz".index(letter.lower()), :3], angle)
            rotation = rotation @ step if letter.islower() else step @ rotation
    return rotation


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
