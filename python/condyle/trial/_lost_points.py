"""Centres of pressure that a plate does not give while it bears little."""

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array

#: Laboratories leave out the centre of pressure below a threshold. In newtons it is at most this, or this
#: share of the largest force.
_NOISE, _LIGHT = 50.0, 0.1
#: A foot lands or leaves within so many seconds of the threshold.
_TRANSITION = 0.05


def is_light(forces: Array) -> NDArray[np.bool_]:
    """For `(T, K, 3)` forces, whether each is small enough to go without a centre of pressure."""
    sizes = np.linalg.norm(forces, axis=2)
    return np.asarray(sizes < max(_NOISE, _LIGHT * np.nan_to_num(sizes).max(initial=0)))


def center_of(force: Array, point: Array, torque: Array) -> Array:
    """The point nearest `point` about which the moment is least. A file may give the plate's middle."""
    squares = np.sum(force**2, axis=-1, keepdims=True)
    return np.asarray(point + np.cross(force, torque) / np.where(squares, squares, 1))


def with_points(t: Array, forces: Array, points: Array, torques: Array) -> tuple[Array, Array, Array]:
    """The `(T, K, 3)` arrays, in which no light force acts at the origin for want of a centre of pressure.

    It acts at the centre that is nearest in time. Long before or after any, it is the plate's noise.
    """
    if not forces[~points.any(axis=2)].any():
        return forces, points, torques
    is_lost = ~points.any(axis=2) & is_light(forces)
    forces, points, torques = np.array(forces), np.array(points), np.array(torques)
    for k in range(forces.shape[1]):
        force, point, torque = forces[:, k], points[:, k], torques[:, k]
        rows = np.flatnonzero(is_lost[:, k] & force.any(axis=1))
        known = np.flatnonzero(point.any(axis=1) & force.any(axis=1))
        if not len(known):
            continue
        nearest = known[np.interp(t[rows], t[known], np.arange(len(known))).round().astype(int)]
        # The origin is meant if the torque is the moment about it.
        stated = center_of(force[rows], point[rows], torque[rows])
        is_meant = np.linalg.norm(stated - point[nearest], axis=1) < np.linalg.norm(stated, axis=1)
        rows, nearest = rows[~is_meant], nearest[~is_meant]
        point[rows] = point[nearest]
        is_noise = (np.abs(t[rows] - t[nearest]) > _TRANSITION) & (
            np.linalg.norm(force[rows], axis=1) < _NOISE
        )
        force[rows[is_noise]] = torque[rows[is_noise]] = 0
    return forces, points, torques
