"""The ways in which a caller can give the poses' coordinates."""

from dataclasses import replace

import numpy as np

from condyle._checks import as_number
from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._fit import Fit
from condyle.fitting._measured import Measured, depth
from condyle.fitting._readings import components
from condyle.measurements._forms import require_sequence

#: Periods that a coordinate is taken to have if it spans nearly all of one: turns, percent, radians, degrees.
_USUAL_PERIODS = (1.0, 100.0, 2 * np.pi, 360.0)
#: Within this angle of gimbal lock, errors of the first Cardan angle are ten times those of the pose.
_NEAR_LOCK = 0.1


def with_coordinates(measured: Measured, q: object, dof: int) -> Measured:
    """The poses at `q`: numbers, another fit, a Cardan sequence, or None to leave them to be found."""
    if q is None:
        return measured
    if isinstance(q, Fit):
        return _borrowed(measured, q, dof)
    if isinstance(q, str):
        if dof > 1:
            raise InputError(
                f"q={q!r} is one angle, for fit_curve; a surface takes an array of shape (N, {dof})"
            )
        require_sequence(q, "q")
        placed = measured.at(_first_angles(measured, q)[:, None])
        return replace(placed, unit="rad", sequence=q, q_origin=f"the first angle of the sequence {q}")
    return replace(measured.at(_numbers(q, np.bincount(measured.trials).tolist(), dof)), q_origin="given")


def over_one_period(measured: Measured, period: float | None) -> Measured:
    """With one period of the given coordinate as the domain."""
    assert measured.q is not None
    q = measured.q[measured.used, 0]
    low, span = float(q.min()), float(np.ptp(q))
    if period is None and measured.domain is not None:
        return measured
    if period is None and measured.sequence is not None:
        period = 2 * np.pi
    if period is None:
        period = next((usual for usual in _USUAL_PERIODS if 0.85 * usual < span <= usual * (1 + 1e-9)), None)
    if period is None:
        period = span * len(q) / (len(q) - 1)
        measured = measured.warned(
            f"the period of q is taken to be {period:.6g}, just over its range; pass period= to set it"
        )
    period = as_number(period, "period", above=0)
    start = 0.0 if low >= 0 and low + span <= period else low
    return replace(measured, domain=[[start, start + period]])


def _borrowed(measured: Measured, other: Fit, dof: int) -> Measured:
    if other.q.shape != (len(measured.poses), dof):
        raise InputError(
            f"q is a fit with coordinates of shape {other.q.shape}, but these poses need "
            f"{(len(measured.poses), dof)}: both must be of the same frames of time"
        )
    placed = measured.at(other.q)
    # A coordinate that was read from an outlier says nothing about this bone.
    used = placed.used & ~other.outliers if other._is_own_q else placed.used
    domain = other.joint.domain.tolist() if other.joint.periodic is True else None
    return replace(placed, used=used, unit=other.unit, domain=domain, q_origin="those of another fit")


def _first_angles(measured: Measured, sequence: str) -> Array:
    """Each pose's first Cardan angle, without a jump within the arc that they cover."""
    angles = components(measured.poses, sequence)
    first, middle = angles[measured.present, :2].T
    from_lock = np.abs(np.sin(middle) if sequence[0] == sequence[2] else np.cos(middle))
    if np.mean(from_lock < _NEAR_LOCK) > 0.05:
        raise InputError(
            f"the sequence {sequence} reaches gimbal lock in these poses, where its first angle means "
            "nothing; begin it with the main axis of motion"
        )
    around = np.sort(first)
    cut = around[np.argmax(np.diff(around, append=around[0] + 2 * np.pi))]
    unwrapped: Array = np.where(angles[:, 0] > cut, angles[:, 0] - 2 * np.pi, angles[:, 0])
    return unwrapped + 2 * np.pi * (np.nanmedian(unwrapped) < -np.pi)


def _numbers(q: object, sizes: list[int], dof: int) -> Array:
    """`(N, dof)` from one array for all trials, or from one for each."""
    if isinstance(q, list | tuple | np.ndarray) and depth(q) > 1 and len(q) == len(sizes) != sum(sizes):
        parts = enumerate(zip(q, sizes, strict=True))
        return np.concatenate([_columns(part, f"q[{k}]", size, dof) for k, (part, size) in parts])
    return _columns(q, "q", sum(sizes), dof)


def _columns(value: object, name: str, count: int, dof: int) -> Array:
    array = as_array(value, name, nan=True)
    if array.shape != (count, dof) and (dof > 1 or array.shape != (count,)):
        wanted = f"({count},) or ({count}, 1)" if dof == 1 else f"({count}, {dof})"
        raise InputError(f"{name} must have shape {wanted}, a row for each pose, got {array.shape}")
    return array.reshape(count, dof)
