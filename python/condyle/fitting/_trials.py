"""How trials differ from each other, and bringing them into the same frames."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from condyle._core.fitting import trial_offsets
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError
from condyle.fitting._distances import (
    ABOVE_NOISE,
    USUAL_ERROR,
    Scatter,
    at_point,
    in_words,
    point_name,
    scatter,
)
from condyle.fitting._measured import Measured
from condyle.fitting._problem import Settings

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit

#: A curve swerves if its direction changes by more than this angle.
_SWERVE = np.radians(45)
_REMEDY = "If the markers or frames were placed anew for each trial, pass align_trials=True"


def aligned(measured: Measured, settings: Settings, progress: object) -> Measured:
    """The poses of all trials in the frames of the first."""
    count = int(measured.trials.max()) + 1
    if count == 1:
        raise InputError("align_trials needs a list of at least two trials, got one")
    if not measured.used[measured.trials == 0].any():
        raise InputError("align_trials keeps the frames of the first trial, but all its poses are missing")
    with progress_bar("aligning", progress) as report:
        offsets = trial_offsets(settings.problem(measured), count, report)
    parent, child = offsets[:, 0], np.linalg.inv(offsets[:, 1])
    return replace(
        measured, poses=parent[measured.trials] @ measured.poses @ child[measured.trials], offsets=offsets
    )


def split_error(fit: "Fit", point: ArrayLike) -> tuple[Scatter, Scatter]:
    """The error at a point of the child within trials, and between them. Their squares add up to the whole.

    What lies between is each trial's own trend against `q`, up to its squares and products.
    """
    residuals, trials = at_point(fit.residuals[fit._counted], point), fit.trials[fit._counted]
    total, starts = np.mean(residuals**2, axis=0), np.flatnonzero(np.diff(trials)) + 1
    if not len(starts):
        return scatter(total), Scatter(0.0, 0.0)
    q = (fit.q[fit._counted] - fit.joint.domain.mean(axis=1)) / np.ptp(fit.joint.domain, axis=1)
    terms = np.column_stack([np.ones(len(q)), q, *(q[:, [k]] * q[:, k:] for k in range(fit.joint.nq))])
    squares, freedoms = np.zeros(6), 0
    for own_terms, own in zip(np.split(terms, starts), np.split(residuals, starts), strict=True):
        # A short trial gets fewer terms, so that some of its scatter is left to see.
        design = own_terms[:, : max(len(own) // 4, 1)]
        trend, _, rank, _ = np.linalg.lstsq(design, own)
        squares += np.sum((own - design @ trend) ** 2, axis=0)
        freedoms += len(own) - int(rank)
    within = np.minimum(squares / max(freedoms, 1), total)
    return scatter(within), scatter(total - within)


def check_trials(fit: "Fit") -> None:
    """Warn if the trials do not show one and the same joint."""
    flagged, counted = (np.bincount(fit.trials, rows) for rows in (fit.outliers, fit._counted))
    remedy = "" if fit._measured.offsets is not None else f". {_REMEDY}"
    # One or two poses are no trial to disagree with.
    if len(lost := np.flatnonzero((flagged > 2) & (counted == 0))):
        which = ", ".join(f"poses[{trial}]" for trial in lost)
        fit._warn(f"the trials disagree: every pose of {which} is an outlier, and was left out{remedy}")
    # Paths over a surface are meant to differ.
    if (count := np.count_nonzero(counted)) < 2 or (fit.joint.nq > 1 and not fit._trial_covers_area):
        return
    within, between = split_error(fit, fit.center)
    apart = Scatter(*(np.array(between) * np.sqrt(2 * count / (count - 1))))
    if (np.array(apart) > ABOVE_NOISE * np.add(within, USUAL_ERROR)).any():
        other = "; if they are different movements, try fit_surface" if fit.joint.nq == 1 and remedy else ""
        fit._warn(
            f"the trials disagree: they lie {in_words(apart)} apart at {point_name(fit.center)}, but each "
            f"scatters by only {in_words(within)}{remedy}{other}"
        )
    elif fit.joint.nq == 1 and fit._problem.q is None and _is_strung_together(fit):
        fit._warn(
            f"the trials disagree: the curve runs through one after another, and swerves to join them{remedy}"
        )


def _is_strung_together(fit: "Fit") -> bool:
    """Whether the curve changes its direction where one trial ends and the next begins."""
    q, trials = fit.q[fit._counted, 0], fit.trials[fit._counted]
    parts = np.split(q, np.flatnonzero(np.diff(trials)) + 1)
    spans = np.array(sorted(np.quantile(part, [0.2, 0.8]).tolist() for part in parts))
    for end, (start, stop) in zip(np.maximum.accumulate(spans[:-1, 1]), spans[1:], strict=True):
        if end < start < stop:
            places: Array = np.linspace(end, start, 17)[:, None]
            directions = fit._weighed(fit.joint.jacobian(places)[:, :, 0])
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            if (directions @ directions.T).min() < np.cos(_SWERVE):
                return True
    return False
