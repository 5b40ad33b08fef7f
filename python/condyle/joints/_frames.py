"""Small steps that the designs of curves and of surfaces share."""

import numpy as np

from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError


def dots(a: Array, b: Array) -> Array:
    """The dot product along the last axis."""
    return np.asarray(np.sum(a * b, axis=-1))


def normal_frames(tangents: Array, normals: Array) -> Array:
    """Rotations whose x axes are along `tangents` and z axes along `normals`, which are at right angles."""
    x, z = (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True) for vectors in (tangents, normals))
    return np.stack([x, np.cross(z, x), z], axis=-1)


def assemble_poses(rotations: Array, translations: Array) -> Array:
    poses = np.zeros((*translations.shape[:-1], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations, translations, 1
    return poses


def as_sites(values: object, name: str, count: int, periodic: bool) -> Array:
    """An increasing coordinate for each of `count` items and, if `periodic`, for the return to the first."""
    sites = as_array(values, name)
    if sites.shape not in ((count + periodic,), (count + periodic, 1)):
        last = ", the last for the return to the start" if periodic else ""
        raise InputError(f"{name} must hold {count + periodic} numbers{last}, got shape {sites.shape}")
    sites = sites.ravel()
    for k in np.flatnonzero(np.diff(sites) <= 0):
        raise InputError(f"{name} must increase, but entry {k + 1} is {sites[k + 1]:g} after {sites[k]:g}")
    return sites
