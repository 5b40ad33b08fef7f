"""Control frames and knots for a curve that must pass through given poses or along given points."""

import heapq
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.interpolate import CubicSpline
from scipy.sparse.linalg import spsolve
from scipy.spatial.transform import Rotation

from condyle._core import joints as native
from condyle._types import Array
from condyle.errors import InputError, ModelError
from condyle.joints._frames import as_sites, assemble_poses, dots, normal_frames

ORDER = 4
#: The nodes of Gauss's two-point rule on [0, 1].
GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)
#: The most that the tangent turns between the poses that a curve along points is made to pass through.
TURN_PER_POSE = 0.05


def between(start: Array, end: Array, length_scale: float) -> Array:
    """The rotation vector and the translation over `length_scale` from each pose to another, `(n, 6)`."""
    back = np.swapaxes(start[:, :3, :3], 1, 2)
    shift = np.einsum("nij,nj->ni", back, end[:, :3, 3] - start[:, :3, 3])
    return np.hstack([Rotation.from_matrix(back @ end[:, :3, :3]).as_rotvec(), shift / length_scale])


def displaced(poses: Array, steps: Array, length_scale: float) -> Array:
    """The inverse of `between`."""
    return poses @ assemble_poses(Rotation.from_rotvec(steps[:, :3]).as_matrix(), steps[:, 3:] * length_scale)


class Interpolation:
    """The cubic curve through some poses with the least `∫|dS/dq|²`."""

    def __init__(self, poses: Array, q: object, n_frames: int | None, periodic: bool, length_scale: float):
        if len(poses) < 2 + periodic:
            raise InputError(f"at least {2 + periodic} poses are needed, got {len(poses)}")
        self.periodic, self.length_scale, self.poses = periodic, length_scale, poses
        self.chords = between(poses, np.roll(poses, -1, axis=0), length_scale)[: None if periodic else -1]
        for k in np.flatnonzero(np.linalg.norm(self.chords[:, :3], axis=1) > np.pi - 1e-3):
            raise InputError(f"poses {k} and {(k + 1) % len(poses)} are half a turn apart; add one between")
        if q is None:
            q = distances_along(self.chords, "poses", len(poses))
        self.sites = as_sites(q, "q", len(poses), periodic)

        beyond = 0 if periodic else ORDER - 1
        least = max(len(self.chords) + beyond, ORDER)
        self.count = 2 * len(self.chords) + beyond if n_frames is None else n_frames
        if not least <= self.count <= 1000 * least:
            raise InputError(f"n_frames must be from {least} to {1000 * least} here, got {self.count}")
        self.breakpoints = subdivided(self.sites, self.count - beyond)
        widths = np.diff(self.breakpoints)
        before = np.tile(widths, 2)[-3:] if periodic else np.full(3, widths[0])
        after = np.full(beyond, widths[-1])
        self.knots = np.concatenate(
            [
                self.sites[0] - np.cumsum(before[::-1])[::-1],
                self.breakpoints,
                self.sites[-1] + np.cumsum(after),
            ]
        )
        self.nodes = (self.breakpoints[:-1, None] + widths[:, None] * GAUSS).ravel()
        # Scaled so that the rows of the bending energy are about as large as those of the misses.
        weights = np.repeat(np.sqrt(widths) * widths.mean() ** 1.5, len(GAUSS))
        self.weights = weights[:, None] / np.repeat([1, length_scale], 3)

    def solve(self) -> Array:
        """The control frames, by Gauss-Newton steps on the bending within the linearised constraints."""
        frames, rows = self.first_guess(), 6 * len(self.poses)
        tolerance = 1e-13 * max(1, np.abs(self.poses[:, :3, 3]).max() / self.length_scale)
        smoothing = True
        for iteration in range(50):
            residual = self.residual(frames)
            if not smoothing and np.abs(residual[:rows]).max() < tolerance:
                return frames
            jacobian = self.jacobian(frames, residual)
            misses, bending = jacobian[:rows], jacobian[rows:]
            blocks: list[list[Any]] = [[bending.T @ bending, misses.T], [misses, None]]
            system = sparse.bmat(blocks, format="csc")
            right = np.concatenate([bending.T @ residual[rows:] * smoothing, residual[:rows]])
            step = -spsolve(system, right)[: 6 * self.count].reshape(-1, 6)
            if not np.isfinite(step).all():
                break
            largest_turn = np.linalg.norm(step[:, :3], axis=1).max()
            frames = displaced(frames, step / max(1, largest_turn / 0.5), self.length_scale)
            smoothing = smoothing and iteration < 30 and np.abs(step).max() > 1e-6
        raise ModelError("no curve through the poses was found; raise n_frames, or give poses in between")

    def first_guess(self) -> Array:
        """Each frame on the chord between two poses, at the place where it weighs most."""
        centers = np.convolve(self.knots[1:], np.ones(3) / 3, "valid")[: self.count]
        if self.periodic:
            centers = self.sites[0] + (centers - self.sites[0]) % np.ptp(self.sites)
        chord = np.clip(np.searchsorted(self.sites, centers) - 1, 0, len(self.chords) - 1)
        fraction = (centers - self.sites[chord]) / np.diff(self.sites)[chord]
        return displaced(self.poses[chord], fraction[:, None] * self.chords[chord], self.length_scale)

    def residual(self, frames: Array) -> Array:
        """Six rows for the miss at each pose, then six for the Hessian at each node."""
        kind, _, _ = native.Kind.curve(frames, self.knots.tolist(), ORDER, self.periodic, 1.0)
        curve = native.Joint(kind, locked=True)  # A curve on its way to the answer may be singular.
        reached = curve.transform(self.sites[: len(self.poses), None])
        bending = self.weights * curve.hessian(self.nodes[:, None])[..., 0, 0]
        return np.vstack([between(self.poses, reached, self.length_scale), bending]).ravel()

    def jacobian(self, frames: Array, residual: Array) -> sparse.csr_matrix:
        """By differences, moving at once all frames of a group in which no two share a span."""
        points = np.concatenate([self.sites[: len(self.poses)], self.nodes])
        span = np.minimum(np.searchsorted(self.breakpoints, points, "right"), len(self.breakpoints) - 1) - 1
        active = (span[:, None] + np.arange(ORDER)) % self.count
        group = np.arange(self.count) % ORDER
        if self.periodic:
            group[self.count - self.count % ORDER :] += ORDER
        slopes, size = np.empty((group.max() + 1, 6, len(points), 6)), 1e-7
        for which, axis in np.ndindex(slopes.shape[:2]):
            moved = displaced(frames, np.outer(group == which, size * np.eye(6)[axis]), self.length_scale)
            slopes[which, axis] = (self.residual(moved) - residual).reshape(-1, 6) / size
        blocks = slopes[group[active], :, np.arange(len(points))[:, None]].reshape(-1, 6, 6).swapaxes(1, 2)
        starts = ORDER * np.arange(len(points) + 1)
        return sparse.bsr_matrix((blocks, active.ravel(), starts), (len(residual), 6 * self.count)).tocsr()


def distances_along(chords: Array, name: str, count: int) -> Array:
    """Zero, and the distance to the end of each chord."""
    lengths = np.linalg.norm(chords, axis=1)
    for k in np.flatnonzero(lengths <= 1e-12 * max(lengths.max(), 1e-3)):
        hint = "a closed curve does not repeat its start" if k + 1 == count else "remove one"
        raise InputError(f"{name} {k} and {(k + 1) % count} are the same; {hint}")
    return np.concatenate([[0], np.cumsum(lengths)])


def subdivided(sites: Array, spans: int) -> Array:
    """`sites` and more points that make `spans` spans, always cutting the interval whose spans are widest."""
    widths = np.diff(sites)
    parts = np.ones(len(widths), int)
    widest = sorted((-width, k) for k, width in enumerate(widths))
    for _ in range(spans - len(widths)):
        k = widest[0][1]
        parts[k] += 1
        heapq.heapreplace(widest, (-widths[k] / parts[k], k))
    return cut(sites, parts)


def cut(sites: Array, parts: NDArray[np.int_]) -> Array:
    """`sites`, with each interval cut into its number of equal `parts`."""
    return np.interp(np.arange(parts.sum() + 1), np.concatenate([[0], np.cumsum(parts)]), sites)


def tangent_poses(points: Array, normals: Array | None, periodic: bool) -> tuple[Array, Array]:
    """Closely spaced poses on a cubic through `points` with x along it, and the distance along it to each."""
    if len(points) < 2 + periodic:
        raise InputError(f"at least {2 + periodic} points are needed, got {len(points)}")

    def closed(values: Array) -> Array:
        return np.vstack([values, values[:1]]) if periodic else values

    sites = distances_along(np.diff(closed(points), axis=0), "points", len(points))
    ends: Literal["periodic", "not-a-knot"] = "periodic" if periodic else "not-a-knot"
    path = CubicSpline(sites, closed(points), bc_type=ends)

    probes = path(cut(sites, np.full(len(sites) - 1, 16)), 1)
    turns = np.arctan2(
        np.linalg.norm(np.cross(probes[:-1], probes[1:]), axis=1), dots(probes[:-1], probes[1:])
    )
    sharpest = turns.reshape(-1, 16).max(axis=1)
    stops = np.linalg.norm(probes[1:], axis=1).reshape(-1, 16).min(axis=1) < 1e-9
    for k in np.flatnonzero(stops | (sharpest > 1.5)):
        raise InputError(f"the path doubles back between points {k} and {(k + 1) % len(points)}")
    places = cut(sites, np.maximum(2, np.ceil(16 * sharpest / TURN_PER_POSE).astype(int)))
    widths = np.diff(places)
    speeds = np.linalg.norm(path(places[:-1, None] + widths[:, None] * GAUSS, 1), axis=2).mean(axis=1)
    distances = np.concatenate([[0], np.cumsum(speeds * widths)])

    tangents = path(places, 1)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    if normals is None:
        ups = untwisted_normals(tangents, distances, periodic)
    else:
        ups = CubicSpline(sites, closed(normals), bc_type=ends)(places)
    across = ups - tangents * dots(ups, tangents)[:, None]
    flips = np.append(dots(across[:-1], across[1:]) <= 0, False)
    for place in places[flips | (np.linalg.norm(across, axis=1) < 1e-3)]:
        raise InputError(
            f"the normal vanishes or lies along the path near point {np.abs(sites - place).argmin()}"
        )
    poses = assemble_poses(normal_frames(tangents, across), path(places))
    return poses[: -1 if periodic else None], distances


def untwisted_normals(tangents: Array, distances: Array, periodic: bool) -> Array:
    """Normals that turn as little as they can, from the one nearest z. A closed path shares out its twist."""
    guide = np.eye(3)[2 if abs(tangents[0, 2]) < 0.99 else 0]
    normals = np.empty_like(tangents)
    normals[0] = normal_frames(tangents[0], guide - tangents[0] * (guide @ tangents[0]))[:, 2]
    for k in range(1, len(tangents)):
        halfway = tangents[k - 1] + tangents[k]
        normals[k] = normals[k - 1] - halfway * (2 * (halfway @ normals[k - 1]) / (halfway @ halfway))
    if not periodic:
        return normals
    mismatch = np.arctan2(np.cross(normals[-1], normals[0]) @ tangents[0], normals[-1] @ normals[0])
    return np.asarray(
        Rotation.from_rotvec(tangents * (mismatch * distances / distances[-1])[:, None]).apply(normals)
    )
