"""Whether the spline was worth it: held-out errors beside those of a hinge and a ball."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from condyle._core.fitting import fit_baseline, held_out
from condyle._progress import progress_bar
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._problem import Problem

_MODELS: tuple[Literal["hinge", "ball", "spline"], ...] = ("hinge", "ball", "spline")
_FOLDS = 5
#: A joint is worth its complexity if it lowers the held-out error by this share.
_WORTHWHILE = 0.05
#: Errors below this, in radians of the metric, are rounding.
_EXACT = 1e-5
#: More poses than this change no figure that is shown.
_ENOUGH = 5000


class HeldOutError(NamedTuple):
    """Root mean square errors of poses that the joint was not fitted to, each projected on the joint."""

    #: The angle, in radians.
    rotation: float
    #: The distance at the fit's `center`, in metres.
    translation: float
    #: Both in the fit's metric, `hypot(rotation, translation / length_scale)`.
    total: float


class Comparison(Mapping[str, HeldOutError]):
    """The `HeldOutError` of "hinge", "ball" and "spline". Printing it gives a table in degrees and mm.

    Attributes:
        hinge_is_enough: Whether the spline fails to lower the hinge's error by 5 %.
        verdict: The outcome in a sentence.
        held_out: "trials" or "blocks".
        hinge_frames: `(2, 4, 4)`: `in_parent` and `in_child` of the best `Hinge((0, 0, 1))`.
        ball_centers: `(2, 3)`: `in_parent` and `in_child` of the best `Ball()`.
    """

    def __init__(self, errors: dict[str, HeldOutError], held_out: str, hinge: Array, ball: Array) -> None:
        self._errors = errors
        self.held_out: str = held_out
        self.hinge_frames: Array = hinge
        self.ball_centers: Array = ball[:, :3, 3].copy()
        of_hinge, of_ball, of_spline = (max(errors[model].total, _EXACT) for model in _MODELS)
        gain = 1 - of_spline / of_hinge
        self.hinge_is_enough: bool = gain < _WORTHWHILE
        if not self.hinge_is_enough:
            verdict = (
                f"The spline is worth it: its held-out error is {min(gain, 0.99):.0%} below the hinge's."
            )
        elif gain >= 0.005:
            verdict = f"A hinge is enough: the spline lowers the held-out error by only {gain:.1%}."
        else:
            verdict = "A hinge is enough: the spline does not lower the held-out error."
        # A ball's three freedoms absorb part of any noise, which alone takes a third or so off its error.
        if of_ball < 0.5 * min(of_spline, of_hinge):
            verdict += " A ball fits much better still, so the joint may have more freedoms than were fitted."
        self.verdict: str = verdict

    def __getitem__(self, model: str) -> HeldOutError:
        return self._errors[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._errors)

    def __len__(self) -> int:
        return len(self._errors)

    def _rows(self) -> list[tuple[str, str, str]]:
        rows = [
            (name, f"{np.degrees(e.rotation):.3f}", f"{1e3 * e.translation:.3f}") for name, e in self.items()
        ]
        return [(f"held-out {self.held_out}", "degrees", "mm"), *rows]

    def __repr__(self) -> str:
        return "\n".join(
            [*(f"{name:<16}{angle:>9}{distance:>9}" for name, angle, distance in self._rows()), self.verdict]
        )

    def _repr_html_(self) -> str:
        return f"{html_table(self._rows())}<p>{escape(self.verdict)}</p>"


def html_table(rows: "list[tuple[str, str, str]] | list[list[str]]") -> str:
    """A table whose first row is its heading. All cells are escaped."""
    head, *body = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for row, tag in zip(rows, ["th"] + ["td"] * (len(rows) - 1), strict=True)
    )
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def thinned(problem: Problem) -> Array:
    """The problem's counts, with all but a few thousand poses, always the same ones, set to zero."""
    counts = problem.counts.copy()
    counts[np.random.default_rng(0).permutation(len(counts))[_ENOUGH:]] = 0.0
    return counts


def compare(problem: Problem, groups: NDArray[np.intp], *, by_trials: bool) -> Comparison:
    """Cross-validate the three joints over the poses' groups."""
    assert problem.length_scale is not None
    counts, folds = thinned(problem), groups % _FOLDS
    residuals: dict[str, list[Array]] = {model: [] for model in _MODELS}
    with progress_bar("comparing") as report:
        for fold in np.unique(folds[counts > 0]):
            rest, poses = (
                problem.weighted(counts * (folds != fold)),
                problem.poses[(folds == fold) & (counts > 0)],
            )
            for model in _MODELS:
                try:
                    residuals[model].append(held_out(rest, model, poses))
                except InputError as error:
                    raise InputError(f"cannot compare with a part of the poses held out: {error}") from None
            if report is not None:
                report((fold + 1) / (folds.max() + 1))
    errors = {}
    for name, parts in residuals.items():
        angular, linear = np.hsplit(np.concatenate(parts), 2)
        at_center = linear + np.cross(angular, problem.center)
        rotation, translation = (float(np.sqrt(np.sum(part**2) / len(part))) for part in (angular, at_center))
        errors[name] = HeldOutError(
            rotation, translation, float(np.hypot(rotation, translation / problem.length_scale))
        )
    whole = problem.weighted(counts)
    return Comparison(
        errors, "trials" if by_trials else "blocks", fit_baseline(whole, True), fit_baseline(whole, False)
    )
