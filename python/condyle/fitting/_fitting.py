"""The two fitting functions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from condyle._checks import as_count, as_flag
from condyle._core.fitting import fit_spline
from condyle._progress import progress_bar
from condyle._types import ArrayLike
from condyle.errors import InputError, ModelError
from condyle.fitting._coordinates import over_one_period, with_coordinates
from condyle.fitting._coverage import check_path, thin_coverage
from condyle.fitting._fit import Fit
from condyle.fitting._measured import Measured, read_measured
from condyle.fitting._problem import Problem, Settings
from condyle.fitting._trials import aligned, check_trials
from condyle.fitting._units import check_units


def fit_curve(
    poses: ArrayLike | Sequence[ArrayLike],
    q: ArrayLike | Sequence[ArrayLike] | str | Fit | None = None,
    *,
    n_frames: int | None = None,
    smoothing: float | Literal["auto"] = "auto",
    length_scale: float | None = None,
    periodic: bool = False,
    robust: bool = True,
    period: float | None = None,
    penalty: Literal["jerk", "hessian"] = "jerk",
    align_trials: bool = False,
    progress: bool | Literal["auto"] = "auto",
) -> Fit:
    """Fit a `SplineCurve` to measured poses of a child in its parent. The result is the same on every run.

    Args:
        poses: `(N, 4, 4)` in metres, NaN where missing, or a list of such trials. They may come in any order,
            but keep the order of time if there is one, so that errors that last are not taken for the path.
        q: Each pose's coordinate, which is kept: `(N,)` or `(N, 1)`, for all trials or as a list. A Cardan
            sequence such as "ZXY" takes each pose's first angle, and another `Fit` lends its coordinate and
            unit. By default it is found, as the angle turned along the curve (the distance if it hardly
            turns) from the end nearest the identity.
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
        align_trials: Whether the bones' frames were placed anew in each trial. Each later trial is then moved
            into the frames of the first, by the constant `Fit.offsets` that bring it nearest to the joint.
        progress: Whether to show a progress bar; "auto" does after two seconds.
    """
    measured = read_measured(poses)
    settings = Settings.checked(
        1,
        n_frames,
        smoothing=smoothing,
        penalty=penalty,
        length_scale=length_scale,
        robust=robust,
        periodic=periodic,
    )
    if period is not None and not (periodic and q is not None):
        raise InputError("period is that of a given q on a closed path; pass q and periodic=True too")
    return solve_curve(prepared(measured, q, settings, align_trials, progress, period), settings, progress)


def prepared(
    measured: Measured,
    q: object,
    settings: Settings,
    align_trials: object,
    progress: object,
    period: float | None = None,
) -> Measured:
    """The poses with their given coordinates, and aligned if that was asked for."""
    align = as_flag(align_trials, "align_trials")
    # An angle is read from the poses, so these must be aligned first.
    if align and isinstance(q, str):
        measured, align = aligned(measured, settings, progress), False
    measured = with_coordinates(measured, q, settings.dof)
    if settings.periodic and q is not None:
        measured = over_one_period(measured, period)
    return aligned(measured, settings, progress) if align else measured


def solve_curve(measured: Measured, settings: Settings, progress: object) -> Fit:
    """Fit a curve, and warn of whatever is doubtful about it."""
    try:
        fit = _solve(measured, settings.problem(measured), progress)
        if measured.sequence is not None and not settings.periodic and fit.outliers.any():
            # An outlier's own angle must not stretch the domain.
            angles = fit.q[fit._counted]
            measured = replace(measured, domain=[[angles.min(), angles.max()]])
            fit = _solve(measured, settings.problem(measured), progress)
    except ModelError as error:
        raise InputError(f"the fitted curve cannot be a joint: {error}") from None
    check_units(fit, settings.length_scale)
    check_trials(fit)
    check_path(fit)
    return fit


def fit_surface(
    poses: ArrayLike | Sequence[ArrayLike],
    q: ArrayLike | Sequence[ArrayLike] | Fit | None = None,
    *,
    dof: int = 2,
    n_frames: int | Sequence[int] | None = None,
    smoothing: float | Literal["auto"] = "auto",
    length_scale: float | None = None,
    robust: bool = True,
    penalty: Literal["jerk", "hessian"] = "jerk",
    align_trials: bool = False,
    progress: bool | Literal["auto"] = "auto",
) -> Fit:
    """Fit a `SplineSurface` of `dof` coordinates, 2 or 3, to measured poses of a child in its parent.

    The arguments are those of `fit_curve`, except that `q` is `(N, dof)`, `n_frames` may be one number for
    each coordinate, and "hessian" penalises the second derivatives of the surface's angles and translations.
    Coordinates that are found follow the poses' main directions, in radians of the metric, from their middle.

    The surface starts as the flat sheet through the poses, and bends only as far as that predicts whole
    held-out trials better. Two paths cannot test each other, so they give the flat sheet.

    Poses that cover only a path draw a warning, since the surface is then a guess away from that path, or an
    `InputError` if there is no surface to be had.
    """
    if as_count(dof, "dof") not in (2, 3):
        raise InputError(f"dof must be 2 or 3, got {dof}" + ("; use fit_curve for one" if dof == 1 else ""))
    measured = read_measured(poses)
    settings = Settings.checked(
        dof, n_frames, smoothing=smoothing, penalty=penalty, length_scale=length_scale, robust=robust
    )
    measured = prepared(measured, q, settings, align_trials, progress)
    problem = settings.problem(measured)
    try:
        fit = _solve(measured, problem, progress)
    except (InputError, ModelError) as error:
        raise InputError(thin_coverage(problem, None) or f"no surface fits the poses: {error}") from None
    check_units(fit, settings.length_scale)
    if (complaint := thin_coverage(problem, fit)) is not None:
        fit._warn(complaint)
    check_trials(fit)
    if align_trials and complaint is None and not fit._trial_covers_area:
        fit._warn(
            "no trial covers an area by itself, so align_trials cannot tell an offset of the frames from a "
            "real difference between the movements"
        )
    return fit


def _solve(measured: Measured, problem: Problem, progress: object) -> Fit:
    with progress_bar("fitting", progress) as report:
        return Fit(measured, problem, fit_spline(problem, report))
