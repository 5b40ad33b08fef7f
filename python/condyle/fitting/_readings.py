"""Poses and motions in the terms of biomechanics: Cardan angles and the helical axis."""

import warnings
from typing import Any, NamedTuple, cast

import numpy as np

from condyle._types import Array
from condyle.measurements._forms import require_sequence


class HelicalAxis(NamedTuple):
    """The instantaneous axis of the child's motion, in the parent's frame. It is NaN where nothing turns."""

    #: `(..., 3)`: the point of the axis nearest to the child's origin, in metres.
    point: Array
    #: `(..., 3)`: a unit vector, about which the child turns positively as `q` grows.
    direction: Array
    #: `(...)`: the slide along the axis, in metres per radian.
    pitch: Array


def helical_axis(poses: Array, twists: Array) -> HelicalAxis:
    """The axes of body twists `(..., 6)` at `poses`."""
    angular, linear = (
        (poses[..., :3, :3] @ part[..., None])[..., 0] for part in (twists[..., :3], twists[..., 3:])
    )
    rate = np.linalg.norm(angular, axis=-1, keepdims=True)
    rate = np.where(rate > 1e-9 * np.linalg.norm(linear, axis=-1, keepdims=True), rate, np.nan)
    direction = angular / rate
    point = poses[..., :3, 3] + np.cross(direction, linear) / rate
    return HelicalAxis(point, direction, np.sum(direction * linear / rate, axis=-1))


def components(poses: Array, sequence: str, near: Array | None = None) -> Array:
    """`(..., 6)`: three angles in the order of `sequence`, then the translation. NaN stays NaN.

    Each angle is taken within half a turn of that in the components `near`, if given.
    """
    from scipy.spatial.transform import Rotation

    flat = poses.reshape(-1, 4, 4)
    values = np.column_stack([np.full((len(flat), 3), np.nan), flat[:, :3, 3]])
    require_sequence(sequence)
    if (present := ~np.isnan(flat[:, 0, 0])).any():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Gimbal lock")
            values[present, :3] = Rotation.from_matrix(flat[present, :3, :3]).as_euler(cast(Any, sequence))
    values = values.reshape(*poses.shape[:-2], 6)
    if near is not None:
        values[..., :3] -= 2 * np.pi * np.round((values[..., :3] - near[..., :3]) / (2 * np.pi))
    return values


def natural_sequence(poses: Array, twists: Array) -> str:
    """The Cardan sequence that begins with the main axis of motion and keeps furthest from gimbal lock."""
    in_parent = (poses[:, :3, :3] @ twists[:, :3, None])[:, :, 0]
    main = int(np.argmax(np.sum(in_parent**2, axis=0)))
    cyclic, other = ("".join("XYZ"[(main + k * way) % 3] for k in range(3)) for way in (1, -1))

    def lock(sequence: str) -> float:
        return float(np.abs(poses[:, "XYZ".index(sequence[0]), "XYZ".index(sequence[2])]).max())

    return other if lock(cyclic) > max(0.8, lock(other)) else cyclic
