"""Any joint as OpenSim and MuJoCo build theirs: three slides and three turns, each with its function."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._frames import X, turn, turn_onto
from condyle.joints import Custom, Function, Joint, Polynomial, Spline
from condyle.joints._custom import Factor

#: Splines get more knots until they are this close, in metres and in radians, or have the most.
_TOLERANCE = 1e-7
_KNOTS = (9, 17, 33, 65, 129, 257, 513, 1025)

#: Gives `(N, 4, 4)` for `(N,)` values of a coordinate.
Path = Callable[[Array], Array]


def spans(joint: Joint) -> Array:
    """The range worth sampling for each coordinate, `(nv, 2)`: its domain, else its limits, else a turn."""
    usual = joint.neutral[:, None] + [-np.pi, np.pi]
    limits = np.where(np.abs(joint._ranges - joint.neutral[:, None]) < 100, joint._ranges, usual)
    limits = np.where(limits[:, :1] < limits[:, 1:], limits, usual)
    return np.where(np.isfinite(joint.domain), joint.domain, limits)


def gap(first: Array, second: Array) -> tuple[float, float]:
    """The largest distance and angle between two stacks of poses."""
    chords = np.linalg.norm(first[:, :3, :3] - second[:, :3, :3], axis=(1, 2)) / math.sqrt(8)
    distances = np.linalg.norm(first[:, :3, 3] - second[:, :3, 3], axis=1)
    return float(distances.max()), 2 * math.asin(min(1.0, chords.max()))


def main_axis(poses: Array) -> Array:
    """The direction, in the parent, about which a path mostly turns going forwards. x if it never turns."""
    steps = Rotation.from_matrix(poses[1:, :3, :3] @ poses[:-1, :3, :3].swapaxes(1, 2)).as_rotvec()
    if np.abs(steps).sum() < 1e-9:
        return X
    axis: Array = np.linalg.eigh(steps.T @ steps)[1][:, -1]
    axis[np.abs(axis) < 1e-12] = 0
    return axis if steps.sum(axis=0) @ axis >= 0 else -axis


def axes_around(first: Array, poses: Array) -> Array:
    """Three axes, as columns, that start with `first` and whose angles stay clear of gimbal lock."""
    nearest = int(np.abs(first).argmax())
    basis = np.roll(np.eye(3), -nearest, axis=1) * np.sign(first[nearest]) ** np.array([1, 1, 0])
    basis = turn_onto(basis[:, 0], first) @ basis
    candidates: list[Array] = [turn(first, angle) @ basis for angle in np.arange(12) * np.pi / 12]
    sines = [np.abs(first @ poses[:, :3, :3] @ axes[:, 2]).max() for axes in candidates]
    return candidates[0 if sines[0] < 0.7 else int(np.argmin(sines))]


def angles_about(axes: Array, rotations: Array) -> Array:
    """The three turns about the moving `axes` that make up each rotation, `(N, 3)`, unwrapped."""
    r = axes.T @ rotations[:, :3, :3] @ axes
    first = np.arctan2(-r[:, 1, 2], r[:, 2, 2])
    cosine, sine = np.cos(first)[:, None], np.sin(first)[:, None]
    # The last two rows of what remains once the first turn is undone; this holds in gimbal lock too.
    middle, last = cosine * r[:, 1] + sine * r[:, 2], cosine * r[:, 2] - sine * r[:, 1]
    angles = first, np.arctan2(r[:, 0, 2], last[:, 2]), np.arctan2(middle[:, 0], middle[:, 1])
    return np.unwrap(np.column_stack(angles), axis=0)


class PerAxis(NamedTuple):
    """Slides along x, y and z, then three turns, and how far they stray from the path that they stand for."""

    factors: list[Factor]
    deviation: tuple[float, float]


def per_axis(path: Path, span: Array, axes: Array | None = None, offset: float | None = None) -> PerAxis:
    """Splines of OpenSim's kind that follow a path over `span`.

    `offset` states that the first turn is the coordinate plus this angle.
    """
    x = np.linspace(span[0], span[1], 4 * _KNOTS[-1] - 3)
    poses = path(x)
    if axes is None:
        axes = axes_around(main_axis(poses), poses)
    values = np.column_stack([poses[:, :3, 3], angles_about(axes, poses)])
    twists = [np.concatenate([0 * axis, axis]) for axis in np.eye(3)] + [
        np.concatenate([axis, 0 * axis]) for axis in axes.T
    ]
    if offset is not None:
        values[:, 3] = x + offset
    for count in _KNOTS:
        every = (len(x) - 1) // (count - 1)
        factors: list[Factor] = [
            (twist, _through(x, y, every), 0) for twist, y in zip(twists, values.T, strict=True)
        ]
        deviation = gap(Custom(factors).transform(x[:, None]), poses)
        if max(deviation) < _TOLERANCE:
            break
    if deviation[1] > 1e-2:
        raise ModelError("the joint turns so freely that three angles cannot follow it without gimbal lock")
    return PerAxis(factors, deviation)


def _through(x: Array, y: Array, every: int) -> Function:
    """The plainest function through the points."""
    for slope in (0.0, 1.0, -1.0, (y[-1] - y[0]) / (x[-1] - x[0])):
        rest = y - slope * x
        if np.ptp(rest) < 1e-11:
            level = round(float(rest.mean()), 13)
            return Polynomial([level, slope] if slope else [level])
    return Spline(x[::every], y[::every], kind="fmm")
