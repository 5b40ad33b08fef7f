"""Any joint as OpenSim and MuJoCo build theirs: three slides and three turns, each with its function."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from condyle._types import Array, ArrayLike
from condyle.errors import ModelError
from condyle.formats._frames import X, turn, turn_onto
from condyle.joints import Custom, Function, Joint, Polynomial, Spline
from condyle.joints._custom import Factor

#: How close each spline must be, in metres or radians, for three together to be within 1e-7.
_TOLERANCE = 5e-8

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
    # The sine of the middle angle, for the third axis turned about the first by each of these.
    angles = np.arange(12) * np.pi / 12
    thirds = np.outer(basis[:, 2], np.cos(angles)) - np.outer(basis[:, 1], np.sin(angles))
    sines = np.abs(first @ poses[:, :3, :3] @ thirds).max(axis=0)
    axes: Array = basis if sines[0] < 0.7 else turn(first, angles[sines.argmin()]) @ basis
    return axes


def angles_about(axes: Array, rotations: Array) -> Array:
    """The three turns about the moving `axes` that make up each rotation, `(N, 3)`, unwrapped."""
    r = (rotations[:, :3, :3].reshape(-1, 9) @ np.kron(axes, axes)).reshape(-1, 3, 3)
    first = np.arctan2(-r[:, 1, 2], r[:, 2, 2])
    cosine, sine = np.cos(first)[:, None], np.sin(first)[:, None]
    # The last two rows of what remains once the first turn is undone; this holds in gimbal lock too.
    middle, last = cosine * r[:, 1] + sine * r[:, 2], cosine * r[:, 2] - sine * r[:, 1]
    angles = first, np.arctan2(r[:, 0, 2], last[:, 2]), np.arctan2(middle[:, 0], middle[:, 1])
    turns = np.column_stack(angles)
    turns[1:] -= 2 * np.pi * np.rint(np.diff(turns, axis=0) / (2 * np.pi)).cumsum(axis=0)
    return turns


class PerAxis(NamedTuple):
    """Slides along x, y and z, then three turns, and how far they stray from the path that they stand for."""

    factors: list[Factor]
    deviation: tuple[float, float]


def per_axis(path: Path, span: Array) -> PerAxis:
    """Splines of OpenSim's kind that follow a path over `span`."""
    x = np.linspace(span[0], span[1], 4097)
    poses = path(x)
    axes = axes_around(main_axis(poses), poses)
    factors = through_values(x, six_values(axes, poses), axes)
    return PerAxis(factors, gap(Custom(factors).transform(x[:, None]), poses))


def six_values(axes: Array, poses: Array) -> Array:
    """The slides along x, y and z and the turns about `axes` that make up each pose of a path, `(N, 6)`."""
    return np.column_stack([poses[:, :3, 3], angles_about(axes, poses)])


def through_values(x: Array, values: Array, axes: Array, seams: ArrayLike = ()) -> list[Factor]:
    """The factors whose functions follow `six_values` at the many rising `x`, with knots at some of them.

    Those always include the `seams`, where the third derivative may jump.
    """
    twists = np.block([[np.zeros((3, 3)), np.eye(3)], [axes.T, np.zeros((3, 3))]])
    first = np.union1d(np.linspace(0, len(x) - 1, 33).astype(int), np.flatnonzero(np.isin(x, seams)))
    return [(twist, _through(x, y, first), 0) for twist, y in zip(twists, values.T.copy(), strict=True)]


def _through(x: Array, y: Array, knots: NDArray[np.intp]) -> Function:
    """The plainest function through the points. A spline's pieces are halved until each is close enough."""
    for slope in (0.0, 1.0, -1.0, (y[-1] - y[0]) / (x[-1] - x[0])):
        rest = y - slope * x
        if np.ptp(rest) < 1e-11:
            level = round(float(rest.mean()), 13)
            return Polynomial([level, slope] if slope else [level])
    while True:
        spline = Spline(x[knots], y[knots], kind="fmm")
        errors = np.maximum.reduceat(np.abs(spline(x) - y), knots[:-1])
        # Points must be left between the knots, to show the error.
        split = (errors > _TOLERANCE) & (np.diff(knots) >= 4)
        if not split.any():
            break
        knots = np.union1d(knots, (knots[:-1] + knots[1:])[split] // 2)
    if errors.max() > 1e-2:
        raise ModelError("the joint turns so freely that three angles cannot follow it without gimbal lock")
    return spline
