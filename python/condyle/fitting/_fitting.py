"""The two fitting functions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from condyle._checks import as_count, as_number
from condyle._core.fitting import fit_spline
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, ModelError, _warn
from condyle.fitting._coverage import check_path, thin_coverage
from condyle.fitting._fit import Fit
from condyle.fitting._measured import Measured, read_measured
from condyle.fitting._problem import Problem
from condyle.fitting._units import check_units
from condyle.joints._joint import as_length_scale

if TYPE_CHECKING:
    from condyle._core.fitting import Solution

#: Periods that a coordinate is taken to have if it spans nearly all of one: turns, percent, radians, degrees.
_USUAL_PERIODS = (1.0, 100.0, 2 * np.pi, 360.0)


def fit_curve(
    poses: ArrayLike | Sequence[ArrayLike],
    q: ArrayLike | Sequence[ArrayLike] | None = None,
    *,
    n_frames: int | None = None,
    smoothing: float | Literal["auto"] = "auto",
    length_scale: float | None = None,
    periodic: bool = False,
    robust: bool = True,
    period: float | None = None,
    penalty: Literal["jerk", "hessian"] = "jerk",
    progress: bool | Literal["auto"] = "auto",
) -> Fit:
    """Fit a `SplineCurve` to measured poses of a child in its parent. The result is the same on every run.

    Args:
        poses: `(N, 4, 4)` in metres, NaN where missing, or a list of such trials. They may come in any order,
            but keep the order of time if there is one, so that errors that last are not taken for the path.
        q: Each pose's coordinate, `(N,)` or `(N, 1)`, for all trials or as a list; it is kept. Another fit's
            `q` ties two joints together. By default it is found, as the angle turned along the curve (the
            distance if it hardly turns) from the end nearest the identity.
        n_frames: The number of control frames, from 4 to 1000; by default from cross-validation.
        smoothing: The weight of the penalty, from 0 (none) to 1 (a fixed screw), or "auto" for
            cross-validation.
        length_scale: The metres, at the child's origin, that weigh as one radian. By default the ratio of the
            translation and rotation residuals, from 0.005 to 1, at the point `Fit.center`.
        periodic: Whether the path is a closed loop.
        robust: Whether to flag outliers and weigh them down.
        period: The period of a given `q` on a closed path.
        penalty: "jerk" penalises the third derivative. "hessian" penalises `dS/dq`, as Lee and Terzopoulos
            do, which pulls the curve toward a fixed screw.
        progress: Whether to show a progress bar; "auto" does after two seconds.
    """
    measured = read_measured(poses, q, 1)
    controls = None if n_frames is None else [as_count(n_frames, "n_frames", least=4)]
    problem = _problem(measured, 1, controls, smoothing, penalty, length_scale, robust)
    if period is not None and not (periodic and q is not None):
        raise InputError("period is that of a given q on a closed path; pass q and periodic=True too")
    if _as_flag(periodic, "periodic"):
        domain = None if problem.q is None else [_one_period(problem.q[:, 0], period)]
        problem = replace(problem, periodic=True, domain=domain)
    try:
        solution = _solve(problem, progress)
        fit = Fit(measured, problem, solution)
    except ModelError as error:
        raise InputError(f"the fitted curve cannot be a joint: {error}") from None
    check_units(fit, problem)
    check_path(fit, solution["lengths"][0], found_q=q is None)
    return fit


def fit_surface(
    poses: ArrayLike | Sequence[ArrayLike],
    q: ArrayLike | Sequence[ArrayLike] | None = None,
    *,
    dof: int = 2,
    n_frames: int | Sequence[int] | None = None,
    smoothing: float | Literal["auto"] = "auto",
    length_scale: float | None = None,
    robust: bool = True,
    penalty: Literal["jerk", "hessian"] = "jerk",
    progress: bool | Literal["auto"] = "auto",
) -> Fit:
    """Fit a `SplineSurface` of `dof` coordinates, 2 or 3, to measured poses of a child in its parent.

    The arguments are those of `fit_curve`, except that `q` is `(N, dof)`, `n_frames` may be one number for
    each coordinate, and "hessian" penalises the second derivatives of the surface's angles and translations.
    Coordinates that are found follow the poses' main directions, in radians of the metric, from their middle.

    Poses that cover only a path draw a warning, since the surface is then a guess away from that path, or an
    `InputError` if there is no surface to be had.
    """
    if as_count(dof, "dof") not in (2, 3):
        raise InputError(f"dof must be 2 or 3, got {dof}" + ("; use fit_curve for one" if dof == 1 else ""))
    measured = read_measured(poses, q, dof)
    counts = n_frames if isinstance(n_frames, list | tuple | np.ndarray) else [n_frames] * dof
    controls = None if n_frames is None else [as_count(count, "n_frames", least=4) for count in counts]
    problem = _problem(measured, dof, controls, smoothing, penalty, length_scale, robust)
    try:
        fit = Fit(measured, problem, _solve(problem, progress))
    except (InputError, ModelError) as error:
        raise InputError(thin_coverage(problem, None) or f"no surface fits the poses: {error}") from None
    check_units(fit, problem)
    if (complaint := thin_coverage(problem, fit)) is not None:
        _warn(complaint)
    return fit


def _as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def _problem(
    measured: Measured,
    dof: int,
    controls: list[int] | None,
    smoothing: object,
    penalty: object,
    length_scale: object,
    robust: object,
) -> Problem:
    if isinstance(smoothing, str) and smoothing != "auto":
        raise InputError(f'smoothing must be "auto" or a number, got {smoothing!r}')
    if not isinstance(penalty, str) or penalty not in ("jerk", "hessian"):
        raise InputError(f'penalty must be "jerk" or "hessian", got {penalty!r}')
    weight = None if isinstance(smoothing, str) else as_number(smoothing, "smoothing", least=0)
    if weight is not None and weight > 1:
        raise InputError(f"smoothing must be at most 1, which gives the stiffest joint, got {weight:g}")
    q = None if measured.q is None else measured.q[measured.used]
    domain = None
    if q is not None and len(q):
        domain = np.column_stack([q.min(axis=0), q.max(axis=0)]).tolist()
        for low, high in domain:
            if high - low <= 1e-12 * max(abs(low), abs(high), 1e-30):
                raise InputError(f"q must vary in each coordinate, but one is always {low:g}")
    return Problem(
        poses=measured.poses[measured.used],
        trials=measured.trials[measured.used],
        counts=np.ones(measured.used.sum()),
        q=q,
        domain=domain,
        dof=dof,
        periodic=False,
        controls=controls,
        smoothing=weight,
        penalty=penalty,
        length_scale=None if length_scale is None else as_length_scale(length_scale),
        robust=_as_flag(robust, "robust"),
    )


def _one_period(q: Array, period: float | None) -> list[float]:
    low, span = float(q.min()), float(np.ptp(q))
    if period is None:
        period = next((usual for usual in _USUAL_PERIODS if 0.85 * usual < span <= usual * (1 + 1e-9)), None)
    if period is None:
        period = span * len(q) / (len(q) - 1)
        _warn(f"the period of q is taken to be {period:.6g}, just over its range; pass period= to set it")
    period = as_number(period, "period", above=0)
    start = 0.0 if low >= 0 and low + span <= period else low
    return [start, start + period]


def _solve(problem: Problem, progress: object) -> "Solution":
    with progress_bar("fitting", progress) as report:
        return fit_spline(problem, report)
