"""What a measured motion adds to a trajectory: its markers, its marks on poor frames, and its filter."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from condyle._checks import as_number
from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError, ModelError
from condyle.joints import Function
from condyle.run._times import unrounded

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

#: The filter forgets its start, to 1e-8, within this many periods of its cutoff.
_SETTLING = 6
#: The most numbers in the evenly sampled motion with its padding.
_LARGEST = 200_000_000


def checked_measurements(skeleton: "Skeleton", count: int, arrays: Mapping[str, Any]) -> dict[str, Array]:
    """Those of `arrays` that only a measured or filtered motion has."""
    shapes = {
        "filtered_a": (count, skeleton.nv),
        "cutoff": (),
        # The times between which the filter did not have to guess how the motion goes on.
        "settled": (2,),
        "solved": (count,),
        # Where each of the skeleton's markers was seen, or NaN.
        "markers": (count, len(skeleton.markers), 3),
        # The rotation that took the laboratory's axes to the skeleton's.
        "laboratory": (3, 3),
    }
    return {
        name: as_array(arrays[name], name, shape, nan=name == "markers")
        for name, shape in shapes.items()
        if name in arrays
    }


def slopes(t: Array, changes: Array) -> Array:
    """Rates at the times `t` from the `changes` between them: central differences, which are of second order
    on uneven steps too, and one-sided ones at the ends."""
    rates = np.zeros((len(t), changes.shape[1]))
    if len(t) > 1:
        steps = _steps(t)[:, None]
        between = changes / steps
        rates[[0, -1]] = between[[0, -1]]
        rates[1:-1] = (between[:-1] * steps[1:] + between[1:] * steps[:-1]) / (steps[1:] + steps[:-1])
    return rates


def _steps(t: Array) -> Array:
    steps = np.diff(t)
    for row in np.flatnonzero(steps <= 0):
        raise InputError(
            f"times must increase, but {t[row]:g} s in row {row} is followed by {t[row + 1]:g} s"
        )
    return steps


def quaternion_columns(skeleton: "Skeleton") -> list[slice]:
    """Where each quaternion lies in `q`."""
    return [slice(at + size - 3, at + size + 1) for at, _, size in skeleton._blocks() if size > 1]


def continuous(skeleton: "Skeleton", q: Array) -> Array:
    """A copy of the motion in which each quaternion has unit length and the sign nearest the one before."""
    q = np.array(q)
    for columns in quaternion_columns(skeleton):
        p = q[:, columns]
        p /= np.linalg.norm(p, axis=1, keepdims=True)
        p[1:] *= np.cumprod(np.where(np.sum(p[1:] * p[:-1], axis=1) < 0, -1, 1))[:, None]
    return q


def low_pass(skeleton: "Skeleton", t: Array, q: Array, cutoff: object) -> tuple[Array, Array, Array]:
    """The filtered `q`, `v` and `a` at the same times. See `Trajectory.filtered`."""
    from scipy.interpolate import make_interp_spline

    hertz = as_number(cutoff, "cutoff", above=0)
    if len(t) < 6:
        raise InputError(f"filtering needs at least 6 solved frames, got {len(t)}")
    _steps(t)
    # At a runner's speed, a time that is off by half a millisecond is a jolt of two millimetres.
    stated, t = t, unrounded(t)
    steps = np.diff(t)
    usual = float(np.median(steps))
    if hertz >= 0.5 / usual:
        hint = "; if the times are frame numbers, use Tracks(markers, time=seconds)" * (usual == 1)
        raise InputError(
            f"cutoff must be below {0.5 / usual:.4g} Hz, half the rate of frames, got {hertz:g}{hint}"
        )
    step = max(float(steps.min()), usual / 4)
    margin = max(_SETTLING / hertz, 12 * usual)
    if (t[-1] - t[0] + 2 * margin) / step * skeleton.nq > _LARGEST:
        raise InputError(
            f"a motion of {t[-1] - t[0]:g} s in steps of {step:g} s is too long to filter at {hertz:g} Hz"
        )

    times, values = _padded(t, continuous(skeleton, q), margin, quaternion_columns(skeleton))
    grid = t[0] + step * np.arange(np.ceil((times[0] - t[0]) / step), np.floor((times[-1] - t[0]) / step))
    smooth = _butterworth(_resampled(times, values, grid, hertz), hertz * step)
    # Only the span of the motion and a few rows more are of use from here on.
    kept = slice(*np.searchsorted(grid, [t[0] - 40 * step, t[-1] + 40 * step]))
    grid, smooth = grid[kept], smooth[kept]
    if skeleton.loops:
        smooth = continuous(skeleton, skeleton.assemble(smooth))
    spline = make_interp_spline(grid, smooth, k=5)
    state = _states(skeleton, spline(stated), spline(stated, 1), spline(stated, 2))
    _follow_couplings(skeleton, *state)
    return state


def _butterworth(values: Array, cycles_per_row: float) -> Array:
    from scipy.signal import butter, sosfiltfilt

    return np.asarray(sosfiltfilt(butter(3, cycles_per_row, fs=1, output="sos"), values, axis=0, padlen=0))


def _resampled(t: Array, values: Array, grid: Array, hertz: float) -> Array:
    """The values on an even grid, right up to about `hertz`."""
    from scipy.interpolate import make_interp_spline

    steps = np.diff(t)
    if steps.max() < 1.5 * steps.min():
        return np.asarray(make_interp_spline(t, values, k=5)(grid))
    # Between very uneven times, a spline through noisy values swings wildly. Straight lines do not, and
    # they cut no corners if they join only what a smooth guess leaves over.
    even: Array = make_interp_spline(t, values, k=1)(grid)
    for _ in range(2):
        guess = make_interp_spline(grid, _butterworth(even, min(2 * hertz * (grid[1] - grid[0]), 0.45)), k=3)
        even = guess(grid) + make_interp_spline(t, values - guess(t), k=1)(grid)
    return even


def _padded(t: Array, q: Array, margin: float, quaternions: list[slice]) -> tuple[Array, Array]:
    """The motion, continued for `margin` seconds at each end by its odd reflection, which keeps the speed."""

    def reflected(end: Array, values: Array) -> Array:
        image: Array = 2 * end - values
        for columns in quaternions:
            # p₀ p⁻¹ p₀: the same turn from the end, the other way.
            p, first = values[:, columns], end[columns]
            image[:, columns] = 2 * (p @ first)[:, None] * first - p
        return image

    start, stop = t[0] - margin, t[-1] + margin
    while t[0] > start or t[-1] < stop:
        t = np.concatenate([2 * t[0] - t[:0:-1], t, 2 * t[-1] - t[-2::-1]])
        q = np.concatenate([reflected(q[0], q[:0:-1]), q, reflected(q[-1], q[-2::-1])])
    first, last = np.searchsorted(t, [start, stop])
    return t[max(first - 1, 0) : last + 1], q[max(first - 1, 0) : last + 1]


def _states(skeleton: "Skeleton", q: Array, rate: Array, second: Array) -> tuple[Array, Array, Array]:
    """`q`, `v` and `a` from the entries of `q` and their derivatives. Quaternions may have any length."""
    from scipy.spatial.transform import Rotation

    v, a = np.empty((2, len(q), skeleton.nv))
    for at_q, at_v, size in skeleton._blocks():
        if size == 1:
            v[:, at_v], a[:, at_v] = rate[:, at_q], second[:, at_q]
            continue
        columns = slice(at_q + size - 3, at_q + size + 1)
        length = np.linalg.norm(q[:, columns], axis=1, keepdims=True)
        p, dp, ddp = (array[:, columns] / length for array in (q, rate, second))
        # Twice the vector part of p⁻¹ dp, and the same of ddp.
        spin, turn = (
            2 * (p[:, 3:] * d[:, :3] - d[:, 3:] * p[:, :3] - np.cross(p[:, :3], d[:, :3])) for d in (dp, ddp)
        )
        q[:, columns], v[:, at_v : at_v + 3] = p, spin
        a[:, at_v : at_v + 3] = turn - 2 * np.sum(p * dp, axis=1, keepdims=True) * spin
        if size == 6:
            back = Rotation.from_quat(p).inv()
            v[:, at_v + 3 : at_v + 6] = speed = back.apply(rate[:, at_q : at_q + 3])
            a[:, at_v + 3 : at_v + 6] = back.apply(second[:, at_q : at_q + 3]) - np.cross(spin, speed)
    return q, v, a


def _follow_couplings(skeleton: "Skeleton", q: Array, v: Array, a: Array) -> None:
    """A filtered function of a leader is not that function of the filtered leader, so it is taken anew."""
    for function, follower, leader in couplings_in_order(skeleton):
        value, slope, bend = (function.derivative(q[:, leader.q], order) for order in range(3))
        q[:, follower.q], v[:, follower.v] = value, slope * v[:, leader.v]
        a[:, follower.v] = slope * a[:, leader.v] + bend * v[:, leader.v] ** 2


class Place(NamedTuple):
    """A coordinate's index in `q` and in `v`."""

    q: int
    v: int


def couplings_in_order(skeleton: "Skeleton") -> list[tuple[Function, Place, Place]]:
    """Each coupling's function, follower and leader, after the coupling that its leader follows."""
    names = skeleton.coordinate_names
    places = {names[at_v]: Place(at_q, at_v) for at_q, at_v, _ in skeleton._blocks()}
    pending, ordered = {coupling.follower: coupling for coupling in skeleton.couplings}, []
    while ready := [name for name, coupling in pending.items() if coupling.leader not in pending]:
        ordered += [pending.pop(name) for name in ready]
    if len(ordered) < len(skeleton.couplings):
        raise ModelError("for this, each coordinate must follow at most one coupling, and none in a circle")
    return [(each.function, places[each.follower], places[each.leader]) for each in ordered]
