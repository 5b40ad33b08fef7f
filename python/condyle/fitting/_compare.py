"""Which kind of joint the poses call for: the held-out errors of five kinds, and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from html import escape
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from condyle._core.fitting import fit_baseline, held_out, twists_between
from condyle._progress import progress_bar
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._distances import ON_SPLINE, at_point, in_words, point_name, scatter
from condyle.fitting._problem import Problem
from condyle.fitting._trials import split_error

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit

Kind = Literal["slider", "hinge", "spline", "surface", "ball"]

#: A joint is clearly better than a simpler one if it lowers the held-out error by this share.
_WORTHWHILE = 0.05
#: With more freedoms it must lower it by this share, since these absorb up to a third of any noise.
WORTH_A_FREEDOM = 0.5
#: A freedom is not worth removing an error below this share of the motion.
_SLIGHT = 0.01
#: Errors below this, in radians of the metric, are rounding.
_EXACT = 1e-5

RULE = (
    "The best is the simplest joint that no other clearly beats. That takes a held-out error "
    f"{_WORTHWHILE:.0%} lower or, for a joint with more freedoms, {WORTH_A_FREEDOM:.0%} lower, since "
    f"freedoms absorb noise. More freedoms never win over an error below {_SLIGHT:.0%} of the motion's root "
    f"mean square; nor does a ball over one below {ON_SPLINE:.0%} of the fitted joint's length if the poses "
    "have no translation to test it by."
)


class HeldOutError(NamedTuple):
    """Root mean square errors of poses that the joint was not fitted to, each projected on the joint."""

    #: The angle, in radians.
    rotation: float
    #: The distance at the fit's `center`, in metres.
    translation: float
    #: Both in the fit's metric, `hypot(rotation, translation / length_scale)`.
    total: float


class Comparison(Mapping[str, HeldOutError]):
    """The `HeldOutError` of "hinge", "ball", "spline", "slider" and "surface". It prints as a table.

    "spline" is the joint that was fitted, so after `fit_surface` it equals "surface", and the spline curve's
    error is in `curve`. "surface" is absent if the poses are too few or too exactly on a path to give one.

    Attributes:
        best: The simplest of "slider", "hinge", "spline" (a curve), "surface" and "ball" that is not clearly
            worse than another.
        hinge_is_enough: Whether that is the hinge.
        verdict: The outcome in a few sentences.
        curve: The spline curve's error, or None if the poses of a surface give no curve.
        held_out: "trials" or "blocks".
        center: `(3,)`, the point of the child at which distances are measured.
        hinge_frames: `(2, 4, 4)`: `in_parent` and `in_child` of the best `Hinge((0, 0, 1))`.
        slider_frames: Likewise of the best `Slider((0, 0, 1))`.
        ball_centers: `(2, 3)`: `in_parent` and `in_child` of the best `Ball()`.
    """

    def __init__(self, fit: "Fit", errors: dict[Kind, HeldOutError], whole: Problem) -> None:
        self._kinds = errors
        keys: dict[str, Kind] = {
            "hinge": "hinge",
            "ball": "ball",
            "spline": "spline" if whole.dof == 1 else "surface",
        }
        keys |= {"slider": "slider", "surface": "surface"}
        self._errors = {key: errors[kind] for key, kind in keys.items() if kind in errors}
        self.curve: HeldOutError | None = errors.get("spline")
        self.held_out: str = "trials" if fit._by_trials else "blocks"
        self.center: Array = fit.center
        self.hinge_frames: Array = fit_baseline(whole, "hinge")
        self.slider_frames: Array = fit_baseline(whole, "slider")
        self.ball_centers: Array = fit_baseline(whole, "ball")[:, :3, 3].copy()
        self.best: Kind = _simplest(errors, max(whole.dof, 2), motion(fit), fit._length)
        self.hinge_is_enough: bool = self.best == "hinge"
        self.verdict: str = f"{_outcome(self.best, errors)} {_scope(fit)}".strip()

    def __getitem__(self, model: str) -> HeldOutError:
        return self._errors[model]

    def __iter__(self) -> Iterator[str]:
        return iter(self._errors)

    def __len__(self) -> int:
        return len(self._errors)

    def _rows(self) -> list[tuple[str, str, str]]:
        rows = [
            (
                "spline curve" if kind == "spline" else kind,
                f"{np.degrees(e.rotation):.3f}",
                f"{1e3 * e.translation:.3f}",
            )
            for kind, e in self._kinds.items()
        ]
        return [(f"held-out {self.held_out}", "degrees", "mm"), *rows]

    def _notes(self) -> list[str]:
        return [f"Distances are at {point_name(self.center)}.", self.verdict]

    def __repr__(self) -> str:
        table = [f"{name:<16}{angle:>9}{distance:>9}" for name, angle, distance in self._rows()]
        return "\n".join(table + self._notes())

    def _repr_html_(self) -> str:
        return html_table(self._rows()) + "".join(f"<p>{escape(note)}</p>" for note in self._notes())


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """A table whose first row is its heading. All cells are escaped."""
    head, *body = (
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for row, tag in zip(rows, ["th"] + ["td"] * (len(rows) - 1), strict=True)
    )
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def compare(fit: "Fit") -> Comparison:
    """Cross-validate each kind of joint."""
    if len(fit._groups) < 6:
        raise InputError(f"a comparison needs six poses, so that one can be held out, got {len(fit._groups)}")
    problem, folds = fit._problem, fit._folds
    counts = problem.thinned()
    own: Kind = "spline" if problem.dof == 1 else "surface"
    kinds: list[Kind] = ["slider", "hinge", "spline", "surface", "ball"]
    errors = {}
    with progress_bar("comparing") as report:
        for index, kind in enumerate(kinds):
            try:
                errors[kind] = _held_out(problem, kind, counts, folds)
            except InputError as error:
                if kind == own:
                    raise InputError(f"cannot compare with a part of the poses held out: {error}") from None
            if report is not None:
                report((index + 1) / len(kinds))
    return Comparison(fit, errors, problem.weighted(counts))


def _held_out(problem: Problem, kind: Kind, counts: Array, folds: NDArray[np.intp]) -> HeldOutError:
    assert problem.length_scale is not None
    if kind == "spline" and problem.dof > 1:
        problem = problem.with_freedoms(1)
    elif kind == "surface" and problem.dof == 1:
        # A coarse surface shows a second freedom as well as a fine one does.
        problem = replace(problem.with_freedoms(2), controls=[5, 5])
    parts = [
        held_out(
            problem.weighted(counts * (folds != fold)),
            "spline" if kind == "surface" else kind,
            problem.poses[(folds == fold) & (counts > 0)],
        )
        for fold in np.unique(folds[counts > 0])
    ]
    rotation, translation = scatter(np.mean(at_point(np.concatenate(parts), problem.center) ** 2, axis=0))
    assert problem.length_scale is not None
    return HeldOutError(rotation, translation, float(np.hypot(rotation, translation / problem.length_scale)))


def motion(fit: "Fit") -> float:
    """The root mean square distance of the poses from their mean, in the metric."""
    poses = fit._problem.poses
    middle = np.broadcast_to(fit.joint.transform(fit.joint.domain.mean(axis=1)), poses.shape)
    return float(np.sqrt(fit._weighed(twists_between(middle, poses)).var(axis=0).sum()))


def _simplest(errors: dict[Kind, HeldOutError], of_surface: int, motion: float, length: float) -> Kind:
    """See `RULE`."""
    freedoms: dict[Kind, int] = {"slider": 1, "hinge": 1, "spline": 1, "ball": 3, "surface": of_surface}
    order = sorted((kind for kind in freedoms if kind in errors), key=freedoms.__getitem__)

    def beats(kind: Kind, simpler: Kind) -> bool:
        error, other = errors[kind].total, errors[simpler].total
        if freedoms[kind] == freedoms[simpler]:
            return max(error, _EXACT) < (1 - _WORTHWHILE) * other
        # A ball fits any poses without translation exactly, so there it wins only if they lie off the other.
        slight = ON_SPLINE * length if kind == "ball" and error < _EXACT else _SLIGHT * motion
        return error < (1 - WORTH_A_FREEDOM) * other and other > slight

    return next(
        kind for k, kind in enumerate(order) if not any(beats(other, kind) for other in order[k + 1 :])
    )


def _outcome(best: Kind, errors: dict[Kind, HeldOutError]) -> str:
    def gain(kind: Kind, over: Kind) -> float:
        return min(1 - max(errors[kind].total, _EXACT) / max(errors[over].total, _EXACT), 0.99)

    curve: Kind = "spline" if "spline" in errors else "hinge"
    if best == "spline":
        return f"The spline is worth it: its held-out error is {gain(best, 'hinge'):.0%} below the hinge's."
    if best == "surface":
        return f"A surface is worth it: its held-out error is {gain(best, curve):.0%} below a curve's."
    if best == "ball" and errors[best].total < _EXACT:
        return "One coordinate is not enough. A ball fits exactly, as it does any poses without translation."
    if best == "ball":
        return f"A ball fits best: its held-out error is {gain(best, curve):.0%} below a curve's."
    if gain(curve, best) >= 0.005:
        return f"A {best} is enough: the spline lowers the held-out error by only {gain(curve, best):.1%}."
    return f"A {best} is enough: the spline does not lower the held-out error."


def _scope(fit: "Fit") -> str:
    """What the verdict is a verdict on, which is why one trial's may differ from that of several."""
    if not fit._by_trials:
        return (
            "Blocks of time were held out, so this holds for these recordings; whether it recurs takes "
            "several trials over the same range."
        )
    within, between = split_error(fit, fit.center)
    of_within, of_between = (
        np.hypot(part.rotation, part.translation / fit.length_scale) for part in (within, between)
    )
    if of_between < 0.5 * of_within:
        return ""
    return (
        f"Each trial lies about {in_words(between)} off the common joint, and scatters by "
        f"{in_words(within)}. No joint can follow differences between trials, so they add to every error "
        "here, and detail that suits each trial alone counts only if the others share it."
    )
