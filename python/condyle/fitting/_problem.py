"""What the native fit is asked, and the joint that comes of its answer."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count, as_flag, as_number
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._measured import Measured
from condyle.joints import SplineCurve, SplineSurface
from condyle.joints._joint import as_length_scale

if TYPE_CHECKING:
    from condyle._core.fitting import Solution

#: More poses than this change no verdict and no picture.
ENOUGH = 3000


@dataclass(frozen=True)
class Problem:
    """Distinct, present poses and checked options. What is None is found from the data."""

    poses: Array
    trials: NDArray[np.intp]
    #: Each pose's row among all frames of time.
    frames: NDArray[np.intp]
    #: How many times each pose counts.
    counts: Array
    q: Array | None
    #: The range of each given coordinate, or its period.
    domain: list[list[float]] | None
    dof: int
    periodic: bool
    controls: list[int] | None
    smoothing: float | None
    penalty: str
    length_scale: float | None
    robust: bool
    center: tuple[float, ...] = (0.0, 0.0, 0.0)

    def weighted(self, counts: Array) -> "Problem":
        """The problem with other counts, and without the poses that no longer count."""
        kept = counts > 0
        q = None if self.q is None else self.q[kept]
        trials, frames = self.trials[kept], self.frames[kept]
        return replace(self, poses=self.poses[kept], trials=trials, frames=frames, counts=counts[kept], q=q)

    def thinned(self) -> Array:
        """The counts, with all but `ENOUGH` poses, always the same ones, set to zero."""
        counts = self.counts.copy()
        counts[np.random.default_rng(0).permutation(len(counts))[ENOUGH:]] = 0.0
        return counts

    def with_freedoms(self, dof: int) -> "Problem":
        """The same poses and metric, for a spline with another number of coordinates, all to be found."""
        return replace(self, dof=dof, q=None, domain=None, periodic=False, controls=None, smoothing=None)

    def joint(self, solution: "Solution") -> SplineCurve | SplineSurface:
        """The joint that a solution describes."""
        control, knots, scale = solution["control"], solution["knots"], solution["length_scale"]
        if self.dof > 1:
            return SplineSurface(control, knots, base=solution["base"], length_scale=scale)
        own = knots[0][-len(control) - 1 :] if self.periodic else knots[0]
        return SplineCurve(control, own, periodic=self.periodic, length_scale=scale)


@dataclass(frozen=True)
class Solved:
    """A fitted spline's arrays, and its problem with the coordinates, metric and smoothing settled."""

    problem: Problem
    control: Array
    knots: list[list[float]]
    #: `(1, 4, 4)`.
    base: Array


@dataclass(frozen=True)
class Settings:
    """A caller's options, checked."""

    dof: int
    controls: list[int] | None
    smoothing: float | None
    penalty: str
    length_scale: float | None
    robust: bool
    periodic: bool

    @classmethod
    def checked(
        cls,
        dof: int,
        n_frames: object,
        *,
        smoothing: object,
        penalty: object,
        length_scale: object,
        robust: object,
        periodic: object = False,
    ) -> "Settings":
        """From the arguments of the fitting functions."""
        if isinstance(smoothing, str) and smoothing != "auto":
            raise InputError(f'smoothing must be "auto" or a number, got {smoothing!r}')
        if not isinstance(penalty, str) or penalty not in ("jerk", "hessian"):
            raise InputError(f'penalty must be "jerk" or "hessian", got {penalty!r}')
        weight = None if isinstance(smoothing, str) else as_number(smoothing, "smoothing", least=0)
        if weight is not None and weight > 1:
            raise InputError(f"smoothing must be at most 1, which gives the stiffest joint, got {weight:g}")
        counts = n_frames if dof > 1 and isinstance(n_frames, list | tuple | np.ndarray) else [n_frames] * dof
        controls = None if n_frames is None else [as_count(count, "n_frames", least=4) for count in counts]
        scale = None if length_scale is None else as_length_scale(length_scale)
        return cls(
            dof, controls, weight, penalty, scale, as_flag(robust, "robust"), as_flag(periodic, "periodic")
        )

    def problem(self, measured: Measured) -> Problem:
        """These options for the poses that are used."""
        used = measured.used
        q, domain = None if measured.q is None else measured.q[used], measured.domain
        if q is not None and len(q):
            ranges = np.column_stack([q.min(axis=0), q.max(axis=0)]).tolist()
            for low, high in ranges:
                if high - low <= 1e-12 * max(abs(low), abs(high), 1e-30):
                    raise InputError(f"q must vary in each coordinate, but one is always {low:g}")
            domain = domain or ranges
        rows = np.flatnonzero(used)
        return Problem(
            measured.poses[used], measured.trials[used], rows, np.ones(len(rows)), q, domain, **vars(self)
        )
