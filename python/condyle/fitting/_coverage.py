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
#: Poses that miss a spline of fewer coordinates by less than these shares of its length lie on it; the second
#: holds only if they also leave much of the surface empty.
_ON, _NEAR = 0.02, 0.1
#: A freedom is real if the poses vary this much more along it than along each direction of noise.
_ABOVE_NOISE = 3.0
#: No more poses than this are needed to judge.
_ENOUGH = 2000


def miss(fit: Fit) -> float:
    """The root mean square of a fit's residuals, in its metric."""
    angular, linear = np.hsplit(fit.residuals[fit._counted], 2)
    at_center = (linear + np.cross(angular, fit.center)) / fit.length_scale
    return float(np.sqrt(np.mean(np.sum(angular**2 + at_center**2, axis=1))))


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
    thin = _is_thin(problem, fit) if problem.q is None else _filled(problem.q) < 0.35
    if not thin:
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
    counts = np.zeros(len(problem.poses))
    counts[np.random.default_rng(0).permutation(len(counts))[:_ENOUGH]] = 1.0
    lower = replace(problem.weighted(counts), dof=problem.dof - 1, controls=None, smoothing=None)
    if fit is not None:
        lower = replace(lower, length_scale=fit.length_scale, center=tuple(fit.center))
    everything = np.ones(len(lower.poses), dtype=bool)
    try:
        solution = fit_spline(lower)
        simpler = Fit(Measured(lower.poses, lower.trials, everything, everything), lower, solution)
    except (InputError, ModelError):
        return lower.dof > 1 and _is_thin(lower, None)
    share = miss(simpler) / max(solution["lengths"])
    if fit is None:
        return share < _NEAR
    noise = miss(fit) ** 2
    is_noise = miss(simpler) ** 2 - noise < _ABOVE_NOISE**2 * noise / (6 - problem.dof)
    return is_noise or share < (_NEAR if _filled(fit.q[fit._counted]) < 0.7 else _ON)


def _filled(q: Array) -> float:
    """The share of cells with a point, in a grid along the main directions that a cloud would fill."""
    directions, sizes, _ = np.linalg.svd((q - q.mean(axis=0)) / np.ptp(q, axis=0), full_matrices=False)
    if sizes[-1] < 0.03 * sizes[0]:
        return 0.0
    dof = q.shape[1]
    side = int(np.clip((len(np.unique(q, axis=0)) / 3) ** (1 / dof), 2, 10))
    low, high = np.quantile(directions, [0.01, 0.99], axis=0)
    cells = np.clip((directions - low) / (high - low + 1e-300) * side, 0, side - 1).astype(int)
    return float(len(np.unique(cells, axis=0)) / side**dof)
