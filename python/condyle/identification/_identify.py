"""Finding a skeleton's parameters from recorded motions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from condyle._checks import as_number, as_tuple
from condyle._types import ArrayLike
from condyle.control._arguments import as_gains, as_skeleton, on_trial
from condyle.errors import InputError, _warn
from condyle.identification._problem import Problem, Trial, Unknowns
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import DEFAULT_METHOD, as_parts
from condyle.run._trajectory import Trajectory

#: The shares of each recording that are fitted in turn, so that a swing is not matched with the wrong one.
_SHARES = (0.1, 0.2, 0.4, 0.7, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class Identified:
    """From `identify`: the `skeleton` with the `values` found, and their `standard_errors`, by name.

    `runs` holds its motion at the times of each recording, and `rms` is their error in radians or metres.
    """

    skeleton: Skeleton
    values: dict[str, Any]
    standard_errors: dict[str, Any]
    runs: tuple[Trajectory, ...]
    rms: float

    def __repr__(self) -> str:
        def show(value: Any, digits: int) -> str:
            return np.array2string(np.array(value), formatter={"float": f"{{:.{digits}g}}".format}).replace(
                "\n", ""
            )

        lines = (
            f"  {name} = {show(value, 5)} ± {show(self.standard_errors[name], 2)}"
            for name, value in self.values.items()
        )
        return "\n".join([f"<Identified, with an error of {self.rms:.3g}:", *lines]) + ">"


def identify(
    skeleton: Skeleton,
    recordings: Trajectory | Iterable[Trajectory],
    parameters: Iterable[str],
    *,
    dt: float,
    controls: Sequence[Any] | None = None,
    weights: ArrayLike = 1,
    fit_starts: bool = True,
    method: str = DEFAULT_METHOD,
    ignore: Iterable[str] = (),
    threads: int | None = None,
) -> Identified:
    """The values of the named `parameters` with which runs in steps of `dt` come nearest to the `recordings`.

    It is least squares on the positions, from the skeleton's own values; the names are those of
    `Skeleton.with_parameters`. The standard errors hold if the recordings' errors are independent and, once
    multiplied by the `weights`, equally large. Parameters that the recordings cannot tell apart, or that do
    not act on them, are named in an `InputError`.

    Args:
        controls: What drove each recording: None, torques, or a dict of `Simulation.step`'s keywords, each
            constant or with a row for each step of `dt`.
        weights: One number, or one for each coordinate, `(nv,)`. Zero leaves out one that was not measured.
        fit_starts: Whether each recording's first `q` and `v` are found too, as they must be if they are
            noisy.
        method, ignore, threads: As in `Skeleton.rollout`.
    """
    given = (
        (recordings,)
        if isinstance(recordings, Trajectory)
        else as_tuple(recordings, "recordings", Trajectory)
    )
    if not given:
        raise InputError("recordings must hold at least one Trajectory")
    if controls is not None and (not isinstance(controls, Sequence) or len(controls) != len(given)):
        raise InputError(f"controls must be a list with an item for each of the {len(given)} recordings")
    unknowns = Unknowns(as_skeleton(skeleton), parameters)
    options = {
        "dt": as_number(dt, "dt", above=0),
        "method": method,
        "ignore": as_parts(ignore),
        "threads": threads,
    }
    trials = [
        Trial(skeleton, recording, control, options, fit_starts)
        for recording, control in zip(given, controls or [None] * len(given), strict=True)
    ]
    problem = Problem(unknowns, trials, as_gains(weights, "weights", skeleton.nv))
    x = problem.first
    with on_trial():
        problem.residuals(x, 1.0, is_first=True)
        for share in _SHARES:
            is_last, tolerance = share == 1, 1e-10 if share == 1 else 1e-4
            # Until all of the data count, a parameter that has not yet acted is kept near its first value.
            hold = 0 if is_last else 1e-3 * np.linalg.norm(problem.residuals(problem.first, share))
            fit = least_squares(
                problem.held_residuals,
                x,
                problem.held_slopes,
                bounds=(problem.least, np.inf),
                x_scale="jac",
                ftol=tolerance,
                xtol=tolerance,
                gtol=1e-15,
                max_nfev=60 if is_last else 12,
                args=(share, hold),
            )
            x = fit.x
        errors, vague = problem.standard_errors(x)
    if vague:
        _warn(f"the recordings hardly determine {vague}: the standard error exceeds the value")
    if fit.status == 0:
        _warn("identify did not converge; start from values nearer to the truth, or name fewer parameters")
    count = len(unknowns.first)
    values = unknowns.by_name(x[:count])
    runs = tuple(trial.run(values, start) for trial, start in zip(trials, problem.starts(x), strict=True))
    misses = [
        skeleton.difference(trial.q, run.q)[:, problem.weights > 0]
        for trial, run in zip(trials, runs, strict=True)
    ]
    rms = float(np.sqrt(np.mean(np.square(np.concatenate(misses)))))
    return Identified(skeleton.with_parameters(values), values, unknowns.by_name(errors), runs, rms)
