"""The controls of a surface that passes through a grid of points, with frames normal to it."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from condyle._types import Array
from condyle.errors import InputError
from condyle.joints._frames import as_sites, assemble_poses, normal_frames

#: The frames are exactly normal at this many places along each interval of the grid.
REFINEMENT = 3


def normal_surface(
    points: Array, given: Sequence[object], names: Sequence[str], periodic: Sequence[bool]
) -> tuple[Array, list[Array], Array]:
    """The `control`, `knots` and `base` for points `(n1, n2, 3)`, or `(n1, n2, times, 3)`."""
    sites = []
    for axis, (values, name, closed) in enumerate(zip(given, names, periodic, strict=True)):
        count = points.shape[axis]
        if count < 2 + closed:
            raise InputError(f"points must have at least {2 + closed} entries along {name}, got {count}")
        sites.append(
            as_sites(np.linspace(0, 1, count + closed) if values is None else values, name, count, closed)
        )
    places = [
        np.interp(np.arange(REFINEMENT * (len(s) - 1) + 1) / REFINEMENT, np.arange(len(s)), s) for s in sites
    ]

    def sampled(slope_axis: int | None) -> Array:
        values = points
        for axis, closed in enumerate(periodic):
            spline = _interpolate(sites[axis], values, axis, closed)
            values = spline(places[axis][: -1 if closed else None], int(axis == slope_axis))
        return values

    along, across = sampled(0), sampled(1)
    normals = np.cross(along, across)
    areas = np.linalg.norm(normals, axis=-1)
    if areas.min() <= 1e-9 * areas.max():
        where = np.unravel_index(areas.argmin(), areas.shape)
        index = ", ".join(f"{k / REFINEMENT:.3g}" for k in where)
        raise InputError(f"the surface has no normal at grid index ({index}): it folds or pinches there")
    base = _base_clear_of(normals.reshape(-1, 3) / areas.reshape(-1, 1))
    control = np.concatenate([sampled(None) @ base, _angles(base.T @ normal_frames(along, normals))], axis=-1)

    knots = []
    for axis, closed in enumerate(periodic):
        control, axis_knots = _controls_along(places[axis], np.moveaxis(control, axis, 0), closed)
        control = np.moveaxis(control, 0, axis)
        knots.append(axis_knots)
    return control, knots, assemble_poses(base, np.zeros(3))


def _interpolate(sites: Array, values: Array, axis: int, closed: bool) -> BSpline:
    if not closed:
        return make_interp_spline(sites, values, min(3, len(sites) - 1), axis=axis)
    looped = np.concatenate([values, values.take([0], axis)], axis)
    return make_interp_spline(sites, looped, 3, bc_type="periodic", axis=axis)


def _controls_along(places: Array, values: Array, closed: bool) -> tuple[Array, Array]:
    """Controls and knots along the first axis. On a closed one the angles may gain whole turns."""
    if not closed:
        spline = _interpolate(places, values, 0, closed)
        return np.asarray(spline.c), np.asarray(spline.t)
    rates = np.zeros(values.shape[1:])
    rates[..., 3:] = 2 * np.pi * np.round((values[-1] - values[0])[..., 3:] / (2 * np.pi)) / np.ptp(places)
    spline = _interpolate(places, values - np.multiply.outer(places[:-1], rates), 0, closed)
    centers = np.convolve(spline.t[1:], np.ones(3) / 3, "valid")[: len(values)]
    return spline.c[: len(values)] + np.multiply.outer(centers, rates), places


def _base_clear_of(normals: Array) -> Array:
    """A rotation whose x axis is far from every normal, since the angles are singular where they meet."""
    if np.abs(normals[:, 0]).max() < 0.7:
        return np.eye(3)
    height, turn = np.linspace(0, 1, 400), np.arange(400) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    spread = np.column_stack([radius * np.cos(turn), radius * np.sin(turn), height])
    candidates = np.vstack([np.linalg.eigh(normals.T @ normals)[1][:, 0], spread])
    nearness = [np.abs(normals @ candidate).max() for candidate in candidates]
    if min(nearness) > np.cos(np.radians(5)):
        raise InputError(
            "the normals point every way, which three angles cannot follow; leave the surface open"
        )
    x = candidates[np.argmin(nearness)]
    return normal_frames(x, np.cross(x, np.eye(3)[np.abs(x).argmin()]))


def _angles(rotations: Array) -> Array:
    """The angles of `Rx @ Ry @ Rz` over a grid, without jumps of a turn between neighbours."""
    first = np.arctan2(-rotations[..., 1, 2], rotations[..., 2, 2])
    last = np.arctan2(-rotations[..., 0, 1], rotations[..., 0, 0])
    angles = np.stack([first, np.arcsin(rotations[..., 0, 2]), last], axis=-1)
    for axis in range(angles.ndim - 1):
        angles = np.unwrap(angles, axis=axis)
    for axis in range(angles.ndim - 1):
        steps = np.abs(np.diff(angles, axis=axis)).max(axis=-1)
        if steps.max() > np.pi / 2:
            index = ", ".join(f"{k / REFINEMENT:.3g}" for k in np.unravel_index(steps.argmax(), steps.shape))
            raise InputError(
                f"the surface folds at grid index ({index}), or its points are too far apart there"
            )
    return angles
