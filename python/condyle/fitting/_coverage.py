"""Whether the poses have as many freedoms as the joint that was fitted to them."""

from dataclasses import replace

import numpy as np

from condyle._core.fitting import fit_spline
from condyle.errors import InputError, ModelError
from condyle.fitting._distances import ABOVE_NOISE, ON_SPLINE, USUAL_ERROR
from condyle.fitting._fit import Fit
from condyle.fitting._measured import Measured
from condyle.fitting._problem import Problem

#: Poses that miss a curve by this share of its length are a cloud, not a path.
_CLOUD = 0.25
#: One movement out and back may return by a way that lies this share of its length from the mean path.
_NEAR = 0.1


def miss(fit: Fit) -> float:
    """The root mean square of a fit's residuals, in its metric."""
    return float(np.sqrt(np.mean(np.sum(fit._weighed(fit.residuals[fit._counted]) ** 2, axis=1))))


def check_path(fit: Fit) -> None:
    """Refuse a curve through mere noise, and warn of one that the poses do not follow."""
    if miss(fit) > _CLOUD * fit._length:
        if (np.divide((fit.rms_rotation, fit.rms_translation), USUAL_ERROR) < ABOVE_NOISE).all():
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
    if (problem.q is not None and fit is not None and fit._covers_area) or not _is_thin(problem, fit):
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


def _is_thin(problem: Problem, fit: Fit | None) -> bool:
    """Whether a spline of one coordinate fewer describes the poses."""
    if fit is not None:
        # Joined trials are told apart here, so that a curve is not strung through them.
        problem = replace(fit._problem, trials=fit._groups) if fit._by_trials else fit._problem
    lower = problem.weighted(problem.thinned()).with_freedoms(problem.dof - 1)
    everything = np.ones(len(lower.poses), dtype=bool)
    try:
        simpler = Fit(Measured(lower.poses, lower.trials, everything, everything), lower, fit_spline(lower))
    except (InputError, ModelError):
        return lower.dof > 1 and _is_thin(lower, None)
    share = miss(simpler) / simpler._length
    if fit is None:
        return share < _NEAR
    if share < ON_SPLINE:
        return True
    if simpler._errors_last:
        passes = np.abs(np.diff(simpler.q[:: max(len(simpler.q) // 100, 1), 0])).sum() / np.ptp(
            simpler.q[:, 0]
        )
        return share < _NEAR and not fit._by_trials and passes < 3
    noise = miss(fit) ** 2
    return miss(simpler) ** 2 - noise < ABOVE_NOISE**2 * noise / (6 - problem.dof)
