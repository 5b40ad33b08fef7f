"""Net moments, muscle forces and joint reactions of a measured motion."""

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_flag, as_number
from condyle._progress import progress_bar
from condyle._types import Array
from condyle.errors import InputError
from condyle.formats._report import Notes, warn_once
from condyle.model._pairs import without_soft_contact
from condyle.run._trajectory import Trajectory
from condyle.trial._analysis import Analysis
from condyle.trial._applied import applied, covered_frames, wrenches_of
from condyle.trial._laboratory import Up, size_of, turn_for, upward
from condyle.trial._loads import Loads
from condyle.trial._recruitment import Recruiter
from condyle.trial._tracking import beyond_measured_ranges

#: Frames at a time, so that the moment arms of a long trial need little memory.
_BLOCK = 1024
#: Hicks and others' (2015) bounds: a reserve against its joint's peak moment, a residual force against the
#: peak external force, and a residual moment against that force times the height of the centre of mass.
_RESERVE, _RESIDUAL_FORCE, _RESIDUAL_MOMENT = 0.05, 0.05, 0.01
#: The delays between forces and markers that are tried, in seconds.
_LAGS = np.linspace(-0.1, 0.1, 101)


def analyze(
    motion: Trajectory,
    loads: Loads | None = None,
    *,
    muscles: bool = True,
    passive: bool = False,
    reserve: float = 1.0,
    up: Up | None = None,
    threads: int | None = None,
) -> Analysis:
    """The net moments, muscle forces and joint reactions of a motion, frame by frame.

    The muscles share the moments by static optimisation: the least sum of squared activations, with rigid
    tendons. Frames that are not `solved`, or that the loads do not cover, get NaN. One warning names all that
    is doubtful, such as large reserves and residuals.

    Args:
        motion: A tracked motion after `filtered`, or any other with good accelerations `a`.
        loads: The measured external forces, from `read_loads`.
        muscles: False gives only the net moments, and the reactions without muscles.
        passive: Whether the fibres' passive forces count. OpenSim's static optimisation leaves them out.
        reserve: The size of a reserve, in N m or N, that costs as much as one fully active muscle.
        up: The vertical axis or the rotation of the loads, as in `track_markers`; by default the markers'.
        threads: The most threads to use; by default one for each core.
    """
    if not isinstance(motion, Trajectory) or not len(motion):
        raise InputError(f"motion must be a Trajectory with at least one frame, got {motion!r:.80}")
    if loads is not None and not isinstance(loads, Loads):
        raise InputError(f"loads must be what read_loads gives, got {type(loads).__name__}")
    skeleton, known, notes = motion.skeleton, motion.solved, Notes()
    options = as_flag(muscles, "muscles"), as_flag(passive, "passive"), as_number(reserve, "reserve", above=0)
    # Soft contacts carry the skeleton, unless measured loads take their place.
    bare = without_soft_contact(skeleton)
    is_carried = loads is None and bare is not skeleton
    recruiter = Recruiter(skeleton if is_carried else bare, *options, threads)
    if "markers" in motion._measured and "filtered_a" not in motion._measured:
        notes.add("the motion is not filtered, so its accelerations are mostly noise; use motion.filtered(6)")
    if not known.all():
        notes.add(f"{np.sum(~known)} frames are not `solved`, and their results are NaN")
    if loads is None:
        loads = Loads(motion.t, *np.zeros((2, len(motion), 0, 3)))
    known = known & covered_frames(motion.t, loads, notes)
    turn = motion._measured.get("laboratory", np.eye(3)) if up is None else turn_for(skeleton, up)
    acting = applied(motion, loads, turn, known, notes)

    wrenches, rows = wrenches_of(motion, acting), np.flatnonzero(known)
    results = {name: np.full((len(motion), *shape), np.nan) for name, shape in recruiter.shapes.items()}
    with progress_bar("analysis") as progress:
        for start in range(0, len(rows), _BLOCK):
            block = rows[start : start + _BLOCK]
            outside = {body: wrench[block] for body, wrench in wrenches.items()}
            for name, values in recruiter.solve(motion.q[block], motion.v[block], motion.a[block], outside):
                results[name][block] = values
            if progress is not None:
                progress((start + len(block)) / len(rows))

    shortfalls = results.pop("shortfalls")
    if len(rows):
        judged = np.flatnonzero(motion._settled(known))
        if not is_carried:
            _doubt_support(motion, acting, judged, notes)
        _doubt_residuals(motion, acting, results["moments"][judged], notes)
        _doubt_reserves(recruiter, motion.t[rows], shortfalls[rows], results["moments"][rows], notes)
    lines = notes.lines() + beyond_measured_ranges(motion)
    warn_once("analyze", {"doubtful": lines})
    return Analysis(motion, acting, results, lines)


def _doubt_support(motion: Trajectory, loads: Loads, rows: NDArray[np.intp], notes: Notes) -> None:
    """Whether the measured forces can carry a subject who is free in the world, and if not, when."""
    skeleton, up = motion.skeleton, upward(motion.skeleton)
    if up is None or len(motion) < 3 or any(b.parent is None and b.joint.nv < 6 for b in skeleton.bodies):
        return
    weight = skeleton.mass * float(np.linalg.norm(skeleton.gravity))
    rising = skeleton.momentum(motion.q, motion.v)[:, 3:] @ up
    needed, measured = weight + np.gradient(rising, motion.t)[rows], loads.forces[rows].sum(axis=1) @ up
    is_lacking = needed - measured > np.maximum(0.5 * weight, measured)
    is_unbalanced = abs(measured.mean() - needed.mean()) > _RESIDUAL_FORCE * max(needed.mean(), weight)
    if not loads.names:
        if is_lacking.any() or is_unbalanced:
            notes.add("no measured force carries the skeleton, so its root does; give the ground's as loads")
        return
    if lag := _lag(motion.t[rows], needed, measured):
        notes.add(
            f"the forces fit the motion far better if they come {abs(lag):.3f} s "
            f"{'earlier' if lag > 0 else 'later'}; check that the two were recorded on one clock"
        )
    if not is_lacking.any():
        if is_unbalanced and needed.mean() > 0:
            notes.add(
                f"on average the measured forces carry {skeleton.mass * measured.mean() / needed.mean():.3g} "
                f"kg, but the skeleton has {skeleton.mass:.3g} kg; check its mass and the plates' zero"
            )
        return
    edges = np.flatnonzero(np.diff(is_lacking, prepend=False, append=False)).reshape(-1, 2)
    # The frames at the two ends are not judged, and are likely to be as their neighbours are.
    times = ["the start", *(f"{time:g} s" for time in motion.t[rows[1:-1]]), "the end"]
    spans = [f"{times[start]} to {times[stop - 1]}" for start, stop in edges]
    notes.add(
        f"the measured forces give less than half of the support that the motion needs from "
        f"{', '.join(spans[:4])}{' and later' * (len(spans) > 4)}; if a foot is off the plates then, the "
        "results for its leg are wrong"
    )


def _lag(t: Array, needed: Array, measured: Array) -> float:
    """The delay of the measured support, if undoing it takes away two thirds of a large misfit; else 0."""
    inner = (t > t[0] + _LAGS[-1]) & (t < t[-1] + _LAGS[0])
    if (
        inner.sum() < 20
        or (misfit := np.std((measured - needed)[inner])) < _RESIDUAL_FORCE * np.abs(needed).mean()
    ):
        return 0.0
    misfits = np.std(np.interp(t[inner] + _LAGS[:, None], t, measured) - needed[inner], axis=1)
    return float(_LAGS[misfits.argmin()]) if misfit > 3 * misfits.min() else 0.0


def _doubt_residuals(motion: Trajectory, loads: Loads, moments: Array, notes: Notes) -> None:
    """What acts on a root that is free in the world is no real force, but the error of the whole balance."""
    skeleton, units = motion.skeleton, motion.skeleton.coordinate_units
    weight = skeleton.mass * np.linalg.norm(skeleton.gravity)
    force = max(weight, np.linalg.norm(loads.forces.sum(axis=1), axis=1).max())
    # A person's centre of mass is at a little over half of their size.
    bounds = {"m": _RESIDUAL_FORCE * force, "rad": _RESIDUAL_MOMENT * force * 0.55 * size_of(skeleton)}
    for body, joint in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        is_free = body.parent is None and body.joint.nv == 6
        for k in range(skeleton.nv)[skeleton.v_slice(joint)] if is_free else ():
            sizes, bound = np.abs(moments[:, k]), bounds.get(units[k], np.inf)
            if sizes.max() > bound > 0:
                notes.add(
                    "large residuals, where the forces and the motion do not agree",
                    f"{skeleton.coordinate_names[k]} up to {sizes.max():.3g} {_unit(units[k])} "
                    f"({np.mean(sizes > bound):.0%} of frames)",
                )


def _unit(coordinate_unit: str) -> str:
    return "N" if coordinate_unit == "m" else "N m"


def _doubt_reserves(recruiter: Recruiter, t: Array, shortfalls: Array, moments: Array, notes: Notes) -> None:
    skeleton, peaks = recruiter.skeleton, np.abs(moments).max(axis=0)
    units = skeleton.coordinate_units
    for k in np.flatnonzero(recruiter.is_spanned):
        worst = np.abs(shortfalls[:, k]).argmax()
        # Below `reserve`, it is used because it is cheap, and not because the muscles fall short.
        if (size := abs(shortfalls[worst, k])) > max(_RESERVE * peaks[k], recruiter.reserve):
            notes.add(
                "large reserves, where the muscles cannot give the moment",
                f"{skeleton.coordinate_names[k]} up to {size:.3g} of {peaks[k]:.3g} "
                f"{_unit(units[k])} at {t[worst]:g} s",
            )
