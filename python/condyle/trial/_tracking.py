"""A skeleton's motion from measured markers."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_flag, as_number
from condyle._core.arrays import as_array
from condyle._core.trial import Measured
from condyle._types import Array, ArrayLike, PathLike
from condyle.errors import InputError
from condyle.formats._motion import to_columns
from condyle.formats._report import Notes, warn_once
from condyle.model._skeleton import Skeleton
from condyle.run._measured import continuous, slopes
from condyle.run._trajectory import Trajectory
from condyle.trial._laboratory import Markers, Seen, Up, lacking_markers, seen_markers, size_of
from condyle.trial._tasks import Tasks, tracking_problem

#: A marker that misses by this share of the skeleton's size, about 10 cm for a person, is not just on skin.
_STRAY = 0.06


def track_markers(
    skeleton: Skeleton,
    markers: Markers | None = None,
    *,
    weights: Mapping[str, float] | None = None,
    setup: PathLike | None = None,
    coordinates: Mapping[str, ArrayLike] | None = None,
    subject: str | None = None,
    units: str | None = None,
    up: Up | None = None,
    limits: bool = True,
) -> Trajectory:
    """The motion that brings the skeleton's markers nearest the measured ones, frame by frame.

    It makes `Σ weight · distance²` least, with loops and couplings closed. The result has `marker_errors`,
    and `solved`, which is False for a frame with too few markers. Filter it before asking for any moment.

    Args:
        markers: What `read_markers` gives, or a file for it; by default the one that `setup` names. Tracks
            are matched to the skeleton's markers by name, and other tracks are passed over.
        weights: By marker or coordinate name: 1 unless given here or in `setup`.
        setup: An OpenSim inverse kinematics setup file. Only its tasks are tracked, over its time range.
        coordinates: By name, a value that a coordinate is drawn to, or one for each tracked frame. Its
            squared miss, in radians or metres, is weighted like a marker's.
        subject: Whose markers to take, if the names have several prefixes, as in "Ann:LASI".
        units: The unit of the markers' numbers, such as "mm", if they are not yet metres.
        up: The laboratory's vertical axis, such as "z", if it is not the skeleton's; or the rotation matrix
            from the laboratory's axes to the skeleton's. `analyze` turns the loads in the same way.
        limits: Whether to keep within the joints' limits. Those of a root with six freedoms never hold.
    """
    from condyle.trial._setups import Setup, as_set_up

    settings = None if setup is None else Setup(setup, "InverseKinematicsTool")
    if markers is None and (settings is None or not (markers := settings.file(settings.tool, "marker_file"))):
        raise InputError("give the markers, or a setup file that names them")
    seen = seen_markers(skeleton, markers, subject, units, up)
    if settings is None:
        tasks = Tasks(dict.fromkeys(seen.names, 1.0), {})
    else:
        seen, tasks = as_set_up(settings, skeleton, seen)
    tasks = _with_arguments(tasks, skeleton, seen, weights, coordinates)
    problem = tracking_problem(skeleton, seen.points, tasks, as_flag(limits, "limits"))
    q, flags = problem.track(skeleton.neutral())
    solved = np.array(flags)
    lacking = lacking_markers(skeleton, seen)
    if not solved.any():
        raise InputError(lacking or "no frame shows enough markers at once to pose the skeleton")
    q = _bridged(skeleton, problem, seen.t, q, solved)
    is_tracked = np.array([marker.name in tasks.weights for marker in skeleton.markers])
    measured = {"markers": np.where(is_tracked[:, None], seen.points, np.nan), "laboratory": seen.turn}
    motion = Trajectory(skeleton, seen.t, q, slopes(seen.t, skeleton.difference(q[:-1], q[1:])))
    motion._with_measurements(measured | {"solved": solved.astype(float)})
    _report(motion, tasks, problem.unseen(q[solved.argmax()]), lacking)
    return motion


def _with_arguments(
    tasks: Tasks, skeleton: Skeleton, seen: Seen, weights: object, coordinates: object
) -> Tasks:
    """The tasks with the caller's own, which go first."""
    for label, given in (("weights", weights), ("coordinates", coordinates)):
        if given is not None and not isinstance(given, Mapping):
            raise InputError(f"{label} must be a dict by name, got {type(given).__name__}")
    for name, value in coordinates.items() if isinstance(coordinates, Mapping) else ():
        tasks.values[name] = as_array(value, f"coordinates[{name!r}]")
        if tasks.values[name].shape not in ((), seen.t.shape):
            raise InputError(
                f"coordinates[{name!r}] must be one number, or one for each of {len(seen.t)} frames"
            )
        tasks.weights.setdefault(name, 1.0)
    known = {*(marker.name for marker in skeleton.markers), *tasks.values}
    for name, weight in weights.items() if isinstance(weights, Mapping) else ():
        if name not in known:
            raise InputError(f"weights: {name!r} is no marker of the skeleton, nor a coordinate with a value")
        tasks.weights[name] = as_number(weight, f"weights[{name!r}]", least=0)
    if max(tasks.weights.values(), default=0) > 1e18:
        raise InputError("weights must be at most 1e18")
    return tasks


def _bridged(skeleton: Skeleton, problem: Measured, t: Array, q: Array, solved: NDArray[np.bool_]) -> Array:
    """An unsolved frame fits the markers that it has, and for the rest lies on a smooth path between its
    neighbours, so that a filter carries no jump into them."""
    if solved.all():
        return q
    from scipy.interpolate import CubicSpline

    known, times = continuous(skeleton, q[solved]), t[solved]
    path = CubicSpline(times, known, bc_type="natural") if len(times) > 1 else lambda _: known[0]
    for frame in np.flatnonzero(~solved):
        q[frame] = problem.refine(int(frame), path(t[frame].clip(times[0], times[-1])))
    return continuous(skeleton, q)


def _report(motion: Trajectory, tasks: Tasks, unseen: list[int], lacking: str | None) -> None:
    skeleton, solved, notes = motion.skeleton, motion.solved, Notes()
    if not solved.all():
        gaps = {name: np.isnan(miss[~solved]).sum() for name, miss in motion.marker_errors.items()}
        missed = [name for name in sorted(gaps, key=lambda name: -gaps[name]) if gaps[name]]
        notes.add(
            f"{np.sum(~solved)} of {len(solved)} frames have too few markers and are not `solved`, the first "
            f"at {motion.t[solved.argmin()]:g} s; they most often lack {', '.join(missed[:4]) or 'none'}"
        )
    if unseen and lacking:
        notes.add(lacking)
    for k in unseen:
        notes.add("coordinates that no marker determines", skeleton.coordinate_names[k])
    bound = _STRAY * size_of(skeleton)
    for name, errors in motion.marker_errors.items():
        if tasks.weights[name] > 0 and np.nanmax(errors) > bound > 0:
            notes.add(
                "markers that miss by far; check their labels, the scaling, the axes and the joints' limits",
                f"{name} ({1e3 * np.nanmax(errors):.0f} mm at {motion.t[np.nanargmax(errors)]:g} s)",
            )
    warn_once("track_markers", {"doubtful": notes.lines(8) + beyond_measured_ranges(motion)})


def beyond_measured_ranges(motion: Trajectory) -> list[str]:
    """A line for each coordinate that leaves the range over which its joint is known."""
    skeleton, lines = motion.skeleton, []
    ranges = np.concatenate([body.joint.measured for body in skeleton.bodies])
    values = to_columns(skeleton, motion.q)[motion.solved]
    for name, unit, (low, high), column in zip(
        skeleton.coordinate_names, skeleton.coordinate_units, ranges, values.T, strict=True
    ):
        excess = np.maximum(low - column, column - high)
        # A filter overshoots a little where the motion rests on a limit.
        if excess.max(initial=0) > 0.01 * min(high - low, 2 * np.pi):
            count = np.sum(excess > 1e-6)
            lines.append(
                f"{name} is outside the measured range of its joint, {_span(low, high, unit)}, in {count} of "
                f"{len(motion)} frames; it runs from {_span(column.min(), column.max(), unit)}"
            )
    return lines


def _span(low: float, high: float, unit: str) -> str:
    if unit == "rad":
        return f"{np.degrees(low):z.1f} to {np.degrees(high):z.1f}°"
    return f"{low:.3g} to {high:.3g} {unit}".strip()
