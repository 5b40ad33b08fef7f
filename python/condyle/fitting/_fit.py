"""The result of a fit."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from condyle import _dispatch
from condyle._core.fitting import twists_between
from condyle._types import Array, ArrayLike, PathLike
from condyle.errors import InputError
from condyle.fitting import _readings
from condyle.fitting._bootstrap import Bands, bootstrap
from condyle.fitting._compare import Comparison, compare
from condyle.fitting._measured import Measured
from condyle.fitting._problem import Problem, Solved
from condyle.fitting._readings import HelicalAxis
from condyle.fitting._samples import sample_joints
from condyle.joints import SplineCurve, SplineSurface

if TYPE_CHECKING:
    from condyle._core.fitting import Solution
    from condyle.viewer import View

#: Places along a curve at which its angles are unwrapped.
_UNWRAPPING_POINTS = 257


def _is_one_pass(q: Array, blocks: NDArray[np.intp]) -> bool:
    """Whether the blocks of time go along the curve once, with little going back."""
    means = np.bincount(blocks, q) / np.bincount(blocks)
    return len(means) >= 10 and bool(np.abs(np.diff(means)).sum() < 1.3 * np.ptp(means))


class Fit:
    """A joint fitted to poses, from `fit_curve` or `fit_surface`.

    Arrays with a row for each pose hold all trials, concatenated, and cannot be written to.

    Attributes:
        joint: The `SplineCurve` or `SplineSurface`, without limits.
        poses: `(N, 4, 4)`, the measured poses.
        trials: `(N,)`, the index of each pose's trial.
        q: `(N, nq)`, each pose's coordinates; NaN for a missing pose.
        unit: "rad" or "m" for a curve's coordinate, or "" if it was given as numbers or is a surface's.
        residuals: `(N, 6)`, the twists `log(inv(joint.transform(q)) @ pose)`, in radians and metres.
        outliers: `(N,)`, whether a pose was flagged. A missing pose is not.
        weights: `(N,)`, each pose's weight, from 1 down to 0 for a gross outlier, a repeat or a missing pose.
        rms_rotation: The root mean square angle of the residuals, in radians, without outliers and repeats.
        rms_translation: Likewise their distance at the child's origin, in metres.
        length_scale: The metres that weighed as one radian.
        center: `(3,)`, the point of the child whose distances were weighed: its origin, unless that is far
            from where the poses are most precise and no `length_scale` was given.
        smoothing: The weight of the penalty.
    """

    def __init__(self, measured: Measured, problem: Problem, solution: "Solution") -> None:
        self.joint: SplineCurve | SplineSurface = problem.joint(solution)
        self.poses: Array = measured.poses
        self.trials: NDArray[np.intp] = measured.trials
        self.unit: str = measured.unit or solution["unit"]
        self.length_scale: float = solution["length_scale"]
        self.center: Array = np.array(solution["center"])
        self.smoothing: float = solution["smoothing"]
        trust = measured.spread(solution["trust"])
        self.outliers: NDArray[np.bool_] = trust < 0.5
        self.weights: Array = np.where(measured.used, trust, 0.0)
        self._counted = measured.used & ~self.outliers

        if measured.q is None:
            self.q: Array = measured.spread(solution["q"])
            if problem.dof == 1:
                # These poses set the ends of the domain, and can pass them only by rounding.
                self.q[trust >= 0.5] = np.clip(self.q[trust >= 0.5], *self.joint.domain[0])
        else:
            self.q = np.where(measured.present[:, None], measured.q, np.nan)
        self.residuals: Array = np.full((len(self.q), 6), np.nan)
        rows = measured.present
        self.residuals[rows] = twists_between(self.joint.transform(self.q[rows]), self.poses[rows])
        squares = np.mean(self.residuals[self._counted] ** 2, axis=0)
        self.rms_rotation: float = float(np.sqrt(squares[:3].sum()))
        self.rms_translation: float = float(np.sqrt(squares[3:].sum()))
        for array in (
            self.poses,
            self.trials,
            self.q,
            self.residuals,
            self.outliers,
            self.weights,
            self.center,
        ):
            array.setflags(write=False)

        # For fitting again: the poses that are not outliers, and the trial or block of each.
        kept = self._counted[measured.used]
        metric = replace(
            problem, length_scale=self.length_scale, center=tuple(solution["center"]), robust=False
        )
        self._problem = metric.weighted(np.where(kept, solution["trust"], 0.0))
        self._groups: NDArray[np.intp] = np.unique(solution["groups"][kept], return_inverse=True)[1]
        self._by_trials = solution["by_trials"]
        self._counts = solution["counts"][kept]
        self._length = max(solution["lengths"])
        self._measured = measured
        self._is_own_q = measured.q is None or measured.sequence is not None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of every warning that the fit raised."""
        return self._measured.warnings

    def _warn(self, message: str) -> None:
        self._measured = self._measured.warned(message)

    def _solved(self, smoothing: float) -> Solved:
        joint = self.joint
        problem = replace(self._problem, q=self.q[self._counted], counts=self._counts, smoothing=smoothing)
        if isinstance(joint, SplineCurve):
            return Solved(problem, joint.frames, [joint.knots.tolist()], np.eye(4)[None])
        return Solved(problem, joint.control, [knots.tolist() for knots in joint.knots], joint.base[None])

    def samples(self, n: int, seed: int | None = None) -> list[SplineCurve | SplineSurface]:
        """`n` joints that the data cannot tell from `joint`, to carry its uncertainty into any later result.

        Compute the result with each joint, and take percentiles: the 2.5th and 97.5th of a few hundred give a
        95 % interval. The spread allows for noise, for errors that last, for differences between trials and
        for detail that the smoothing may have removed. It cannot show an error that all poses share.

        All have the fit's coordinate and domain. The same `seed` gives the same joints.
        """
        return [joint for (joint,) in sample_joints([self], n, seed)]

    def compare(self) -> Comparison:
        """The held-out errors of the best hinge, the best ball and the spline, and whether a hinge is enough.

        Each is fitted again without some trials, or blocks of time, whose poses are then projected on it.
        """
        return self._comparison

    @cached_property
    def _comparison(self) -> Comparison:
        groups, q = self._groups, self.q[self._counted]
        # In one pass, a block is predicted only by its neighbours, which share the errors of a short one.
        if not self._by_trials and self.joint.nq == 1 and _is_one_pass(q[:, 0], groups):
            groups = groups // 2
        return compare(self._problem, groups, by_trials=self._by_trials)

    def bootstrap(
        self,
        count: int = 200,
        *,
        level: float = 0.95,
        q: ArrayLike | None = None,
        sequence: str | None = None,
        seed: int = 0,
        executor: Executor | None = None,
    ) -> Bands:
        """Pointwise confidence bands for the six `components`, from `count` fits to resampled data.

        Whole trials are resampled if there are at least three that overlap, otherwise blocks of time. The
        coordinates and the smoothing stay as they are. `q`, `(M, nq)`, is where the bands are wanted; by
        default across the domain. The work can be shared through any `concurrent.futures` executor, to the
        same result.
        """
        return bootstrap(
            self, count, level, q, self.sequence if sequence is None else sequence, seed, executor
        )

    @cached_property
    def sequence(self) -> str:
        """The Cardan sequence used where none is named: the main axis of motion first, such as "ZXY"."""
        q = self._grid(17)
        return _readings.natural_sequence(self.joint.transform(q), self.joint.jacobian(q)[:, :, 0])

    def components(self, q: ArrayLike | None = None, sequence: str | None = None) -> Array:
        """The pose at `q`, `(..., nq)`, as `(..., 6)`: three angles, then the translation in the parent.

        The angles are radians, in the order of `sequence`. That is SciPy's notation: "ZXY" turns about the
        parent's z, a floating x and the child's y. Along a curve they do not jump by whole turns.
        Without `q`, the result is that of the measured poses, `(N, 6)`.
        """
        sequence = self.sequence if sequence is None else sequence
        poses = self.poses if q is None else self.joint.transform(q)
        if self.joint.nq > 1:
            middle = self.joint.transform(self.joint.domain.mean(axis=1))
            return _readings.components(poses, sequence, _readings.components(middle, sequence))
        grid = self._grid(_UNWRAPPING_POINTS)
        along = np.unwrap(_readings.components(self.joint.transform(grid), sequence)[:, :3], axis=0)
        places = np.nan_to_num(np.asarray(self.q if q is None else q, dtype=np.float64)).reshape(
            poses.shape[:-2]
        )
        near = np.stack([np.interp(places, grid[:, 0], angle) for angle in along.T], axis=-1)
        return _readings.components(poses, sequence, near)

    def angles(self, q: ArrayLike | None = None, sequence: str | None = None) -> Array:
        """The Cardan angles among the `components`, `(..., 3)`, in radians."""
        return self.components(q, sequence)[..., :3].copy()

    def helical_axis(self, q: ArrayLike) -> HelicalAxis:
        """The instantaneous helical axis of a curve at `q`, `(..., 1)`, in the parent's frame."""
        if self.joint.nq > 1:
            raise InputError(
                "a helical axis belongs to a curve; on a surface it depends on the direction of motion"
            )
        return _readings.helical_axis(self.joint.transform(q), self.joint.jacobian(q)[..., 0])

    def plot(self, ax: Any = None, *, sequence: str | None = None, band: Bands | bool = True) -> Any:
        """Plot the six components against `q`, with data, curve and band. It needs the extra `plot`.

        `ax` is six matplotlib axes, by default those of a new figure; they are returned as a `(2, 3)` array.
        `band` is the result of `bootstrap`, True for a 95 % band, or False. A surface is drawn as contours
        over its first two coordinates, with the poses as dots in the same colours, and has no band.
        """
        from condyle.fitting._plot import plot_fit

        return plot_fit(self, ax, sequence, band)

    def report(
        self,
        path: PathLike,
        *,
        title: str = "Joint fit",
        sequence: str | None = None,
        trial_names: Iterable[str] = (),
    ) -> None:
        """Write one self-contained HTML page with the errors, the comparison, plots and tables."""
        from condyle.fitting._report import write_report

        write_report(self, path, title, self.sequence if sequence is None else sequence, trial_names)

    def show(self, **options: Any) -> "View":
        """A 3-D view of the measured poses over the joint. See `condyle.viewer.show` for the options."""
        view: View = _dispatch.show(self, **options)
        return view

    def _grid(self, points: int) -> Array:
        """`(points ** nq, nq)` places across the domain."""
        axes = [np.linspace(low, high, points) for low, high in self.joint.domain]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, self.joint.nq)

    def _errors(self) -> str:
        return f"{np.degrees(self.rms_rotation):.3g} degrees and {1e3 * self.rms_translation:.3g} mm RMS"

    def __repr__(self) -> str:
        poses = f"{np.sum(~np.isnan(self.q[:, 0]))} poses, {self.outliers.sum()} outliers"
        return f"<Fit of a {type(self.joint).__name__} to {poses}: {self._errors()}>"

    def _repr_html_(self) -> str:
        return _dispatch.as_html(self)
