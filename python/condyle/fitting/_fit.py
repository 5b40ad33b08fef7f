"""The result of a fit."""

from collections.abc import Iterable, Sequence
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
from condyle.fitting._clinical import Convention
from condyle.fitting._compare import Comparison, compare
from condyle.fitting._distances import Scatter, at_point, in_words, scatter
from condyle.fitting._measured import Measured
from condyle.fitting._problem import Problem, Solved
from condyle.fitting._readings import HelicalAxis
from condyle.fitting._samples import sample_joints
from condyle.fitting._trials import split_error
from condyle.joints import SplineCurve, SplineSurface

if TYPE_CHECKING:
    from condyle._core.fitting import Solution
    from condyle.viewer import View

#: Places along a curve at which its angles are unwrapped.
_UNWRAPPING_POINTS = 257


class Fit:
    """A joint fitted to poses, from `fit_curve`, `fit_surface` or `fit_complex`.

    Arrays with a row for each pose hold all trials, concatenated, and cannot be written to.

    Attributes:
        joint: The `SplineCurve` or `SplineSurface`, without limits.
        poses: `(N, 4, 4)`, the measured poses, in the first trial's frames if the trials were aligned.
        offsets: `(trials, 2, 4, 4)`, each trial's frames of the parent and of the child, in the first
            trial's. A trial measured `inv(offsets[k, 0]) @ pose @ offsets[k, 1]`. Without `align_trials`,
            identities.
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
        identities = np.tile(np.eye(4), (measured.trials.max() + 1, 2, 1, 1))
        self.offsets: Array = identities if measured.offsets is None else measured.offsets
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
        error = scatter(np.mean(self.residuals[self._counted] ** 2, axis=0))
        self.rms_rotation: float = error.rotation
        self.rms_translation: float = error.translation
        for array in (
            self.poses,
            self.offsets,
            self.trials,
            self.q,
            self.residuals,
            self.outliers,
            self.weights,
            self.center,
        ):
            array.setflags(write=False)

        # For fitting again: the poses that are not outliers, and the group, block of time and fold of each.
        kept = self._counted[measured.used]
        metric = replace(
            problem, length_scale=self.length_scale, center=tuple(solution["center"]), robust=False
        )
        self._problem = metric.weighted(np.where(kept, solution["trust"], 0.0))
        self._groups: NDArray[np.intp] = np.unique(solution["groups"][kept], return_inverse=True)[1]
        self._blocks: NDArray[np.intp] = np.unique(np.array(solution["blocks"])[kept], return_inverse=True)[1]
        self._folds: NDArray[np.intp] = np.array(solution["folds"])[kept]
        self._covers_area = solution["covers_area"]
        self._trial_covers_area = solution["trial_covers_area"]
        self._sampled_smoothing = solution["less_smoothing" if problem.smoothing is None else "smoothing"]
        self._by_trials = solution["by_trials"]
        self._errors_last = solution["errors_last"]
        self._is_robust = problem.robust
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

    @cached_property
    def within_trials(self) -> Scatter:
        """The part of the error that is scatter within each trial, at the child's origin."""
        return split_error(self, np.zeros(3))[0]

    @cached_property
    def between_trials(self) -> Scatter:
        """The part of the error by which whole trials lie off the joint, at the child's origin.

        Its squares and those of `within_trials` add up to those of `rms_rotation` and `rms_translation`.
        """
        return split_error(self, np.zeros(3))[1]

    def compare(self) -> Comparison:
        """The held-out errors of the best slider, hinge, spline curve, surface and ball, and which is `best`.

        Each is fitted again without some trials, or blocks of time, whose poses are then projected on it.
        It takes six poses or more.
        """
        return self._comparison

    @cached_property
    def _comparison(self) -> Comparison:
        return compare(self)

    def bootstrap(
        self,
        count: int = 200,
        *,
        level: float = 0.95,
        q: ArrayLike | None = None,
        sequence: str | None = None,
        seed: int = 0,
        executor: Executor | None = None,
        clinical: str | Sequence[str] | None = None,
    ) -> Bands:
        """Pointwise confidence bands for the six `components`, from `count` fits to resampled data.

        Whole trials are resampled if there are at least three that overlap, otherwise blocks of time. The
        coordinates and the smoothing stay as they are. `q`, `(M, nq)`, is where the bands are wanted; by
        default across the domain. The work can be shared through any `concurrent.futures` executor, to the
        same result. `sequence` and `clinical` are those of `components`.
        """
        return bootstrap(self, count, level, q, self._convention(sequence, clinical), seed, executor)

    @cached_property
    def sequence(self) -> str:
        """The Cardan sequence used where none is named: the main axis of motion first, such as "ZXY"."""
        if self._measured.sequence is not None:
            return self._measured.sequence
        q = self._grid(17)
        return _readings.natural_sequence(self.joint.transform(q), self.joint.jacobian(q)[:, :, 0])

    def components(
        self,
        q: ArrayLike | None = None,
        sequence: str | None = None,
        *,
        clinical: str | Sequence[str] | None = None,
    ) -> Array:
        """The pose at `q`, `(..., nq)`, as `(..., 6)`: three angles, then the translation in the parent.

        The angles are radians, in the order of `sequence`. That is SciPy's notation: "ZXY" turns about the
        parent's z, a floating x and the child's y. Along a curve they do not jump by whole turns.
        Without `q`, the result is that of the measured poses, `(N, 6)`.

        `clinical` is "right knee" or "left knee" for Grood and Suntay's flexion, adduction, external
        rotation, lateral shift, anterior drawer and distraction, from frames with x forward, y up and z to
        the right. Or it is six names of your own, where a leading minus reverses the component: "-flexion".
        """
        convention = self._convention(sequence, clinical)
        return convention.of(self._components(q, convention.sequence))

    def _convention(self, sequence: str | None, clinical: str | Sequence[str] | None) -> Convention:
        return Convention.chosen(sequence, clinical, self.sequence)

    def _components(self, q: ArrayLike | None, sequence: str) -> Array:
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

    def plot(
        self,
        ax: Any = None,
        *,
        sequence: str | None = None,
        band: Bands | bool = True,
        clinical: str | Sequence[str] | None = None,
        trial_names: Iterable[str] = (),
    ) -> Any:
        """Plot the six components against `q`, with data, curve and band. It needs the extra `plot`.

        `ax` is six matplotlib axes, by default those of a new figure; they are returned as a `(2, 3)` array.
        `band` is the result of `bootstrap`, True for a 95 % band, or False. A surface is drawn as contours
        over its first two coordinates, with the poses as dots in the same colours, and has no band.
        `clinical` names and signs the components as in `components`, and `trial_names` go into the legend.
        """
        from condyle.fitting._plot import plot_fit

        return plot_fit(self, ax, sequence, clinical, band, trial_names)

    def report(
        self,
        path: PathLike,
        *,
        title: str = "Joint fit",
        sequence: str | None = None,
        trial_names: Iterable[str] = (),
        clinical: str | Sequence[str] | None = None,
    ) -> None:
        """Write one self-contained HTML page with the warnings, errors, comparison, plots, tables and method.

        `sequence`, `clinical` and `trial_names` are those of `plot`.
        """
        from condyle.fitting._report import write_report

        write_report(self, path, title, sequence, clinical, trial_names)

    def show(self, **options: Any) -> "View":
        """A 3-D view of the measured poses over the joint. See `condyle.viewer.show` for the options."""
        view: View = _dispatch.show(self, **options)
        return view

    def _grid(self, points: int) -> Array:
        """`(points ** nq, nq)` places across the domain."""
        axes = [np.linspace(low, high, points) for low, high in self.joint.domain]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, self.joint.nq)

    def _errors(self) -> str:
        return f"{in_words(Scatter(self.rms_rotation, self.rms_translation))} RMS at the child's origin"

    def _weighed(self, twists: Array) -> Array:
        """`(N, 6)` twists whose plain norms are their sizes in the fit's metric."""
        weighed: Array = at_point(twists, self.center) / np.repeat([1.0, self.length_scale], 3)
        return weighed

    def __repr__(self) -> str:
        poses = f"{np.sum(~np.isnan(self.q[:, 0]))} poses, {self.outliers.sum()} outliers"
        return f"<Fit of a {type(self.joint).__name__} to {poses}: {self._errors()}>"

    def _repr_html_(self) -> str:
        return _dispatch.as_html(self)
