"""Whether the poses have as many freedoms as the joint that was fitted to them."""

from dataclasses import replace

import numpy as np

from condyle._core.fitting import fit_spline
from condyle._types import Array
from condyle.errors import InputError, ModelError
from condyle.fitting._fit import Fit
from condyle.fitting._measured import Measured
from condyle.fitting._problem import Problem

#: Poses that miss a curve by this share of its length are a cloud, not a path.
_CLOUD = 0.25
#: A cloud within this angle and distance of one pose is noise.
_STILL = (np.radians(3.0), 0.003)
#: Poses that miss a spline of fewer coordinates by less than these shares of its length lie on it. The second
#: holds for one movement out and back, which may well return by a somewhat different way.
_ON, _NEAR = 0.02, 0.1
#: A freedom is real if the poses vary this much more along it than along each direction of noise.
_ABOVE_NOISE = 3.0
#: Coordinates that fill this share of their range cover an area.
_AREA = 0.35
#: No more poses than this are needed to judge.
_ENOUGH = 2000


def miss(fit: Fit) -> float:
    """The root mean square of a fit's residuals, in its metric."""
    return float(np.sqrt(np.mean(np.sum(fit._weighed(fit.residuals[fit._counted]) ** 2, axis=1))))


def check_path(fit: Fit) -> None:
    """Refuse a curve through mere noise, and warn of one that the poses do not follow."""
    if miss(fit) > _CLOUD * fit._length:
        if fit.rms_rotation < _STILL[0] and fit.rms_translation < _STILL[1]:
            what = (
                "no motion beyond their noise"
                if fit._problem.q is None
                else "no motion with q beyond their noise"
            )
            raise InputError(f"the poses show {what}, of {fit._errors()}")
        fit._warn(
            f"the poses do not follow one path: they miss the curve by {fit._errors()}; try fit_surface"
        )
    elif fit.joint.periodic is True:
        period = float(np.ptp(fit.joint.domain))
        places = np.sort(fit.q[fit._counted, 0] % period)
        gap = np.diff(places, append=places[0] + period).max() / period
        if gap > max(0.25, 2 / len(places)):
            fit._warn(f"no pose lies on {gap:.0%} of the closed curve; is the path really a loop?")


def thin_coverage(problem: Problem, fit: Fit | None) -> str | None:
    """What to say if the poses leave a coordinate of the surface open. `fit` is None if it failed."""
    if len(problem.poses) < 8 * problem.dof:
        return None
    if (problem.q is not None and _filled(problem.q) > _AREA) or not _is_thin(problem, fit):
        return None
    if problem.dof == 2:
        return (
            "the poses cover only a path, not a surface, so they do not "
            "determine a second coordinate; use fit_curve"
        )
    return (
        "the poses cover only a path or a surface, so they do not determine "
        "a third coordinate; use dof=2 or fit_curve"
    )


def covers_area(fit: Fit) -> bool:
    """Whether some trial spreads over a surface by itself."""
    q, trials = fit.q[fit._counted], fit.trials[fit._counted]
    parts = np.split(q, np.flatnonzero(np.diff(trials)) + 1)
    return any(len(part) > 16 * fit.joint.nq and _filled(part) > 2 * _AREA for part in parts)


def _is_thin(problem: Problem, fit: Fit | None) -> bool:
    """Whether a spline of one coordinate fewer describes the poses."""
    if fit is not None:
        # Joined trials are told apart here, so that a curve is not strung through them.
        problem = replace(fit._problem, trials=fit._groups) if fit._by_trials else fit._problem
    lower = problem.weighted(problem.thinned(_ENOUGH)).with_freedoms(problem.dof - 1)
    everything = np.ones(len(lower.poses), dtype=bool)
    try:
        simpler = Fit(Measured(lower.poses, lower.trials, everything, everything), lower, fit_spline(lower))
    except (InputError, ModelError):
        return lower.dof > 1 and _is_thin(lower, None)
    share = miss(simpler) / simpler._length
    if fit is None:
        return share < _NEAR
    if share < _ON:
        return True
    if simpler._errors_last:
        passes = np.abs(np.diff(simpler.q[:: max(len(simpler.q) // 100, 1), 0])).sum() / np.ptp(
            simpler.q[:, 0]
        )
        return share < _NEAR and not fit._by_trials and passes < 3
    noise = miss(fit) ** 2
    return miss(simpler) ** 2 - noise < _ABOVE_NOISE**2 * noise / (6 - problem.dof)


def _filled(q: Array) -> float:
    """The share of cells with a point, in a grid along the main directions that a cloud would fill."""
    if not np.ptp(q, axis=0).all():
        return 0.0
    directions, sizes, _ = np.linalg.svd((q - q.mean(axis=0)) / np.ptp(q, axis=0), full_matrices=False)
    if sizes[-1] < 0.03 * sizes[0]:
        return 0.0
    dof = q.shape[1]
    side = int(np.clip((len(np.unique(q, axis=0)) / 3) ** (1 / dof), 2, 10))
    low, high = np.quantile(directions, [0.01, 0.99], axis=0)
    cells = np.clip((directions - low) / (high - low + 1e-300) * side, 0, side - 1).astype(int)
    return float(len(np.unique(cells, axis=0)) / side**dof)
