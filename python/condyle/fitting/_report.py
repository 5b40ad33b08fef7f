"""A fit as one self-contained HTML page."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_name, as_tuple, import_extra
from condyle._core import __version__
from condyle._core.fitting import twists_between
from condyle._files import write_text
from condyle._types import PathLike
from condyle.errors import InputError
from condyle.fitting._clinical import Convention
from condyle.fitting._compare import RULE, html_table
from condyle.fitting._distances import ABOVE_NOISE, point_name
from condyle.fitting._plot import FIGURE_SIZE, SHOWN, coordinate_name, plot_fit, trial_labels
from condyle.joints import SplineCurve

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit

#: The most steps between the round values of the coordinate in a table.
_TABLE_STEPS = 14
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1d2329;
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; overflow-wrap: anywhere } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; display: block; overflow-x: auto }
th, td { padding: .25rem .7rem; text-align: right; border-bottom: 1px solid #dde2e7 }
th { font-weight: 600; vertical-align: bottom }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
img { width: 100% } .note, footer { color: #5a6570; font-size: .9rem } footer { margin-top: 2rem }
"""


def write_report(
    fit: "Fit",
    path: PathLike,
    title: str,
    sequence: str | None,
    clinical: str | Sequence[str] | None,
    trial_names: Iterable[str],
) -> None:
    """See `Fit.report`."""
    title, convention = as_name(title, "title"), fit._convention(sequence, clinical)
    names = as_tuple(trial_names, "trial_names", str)
    labels, sections = trial_labels(fit, names), {}
    if fit.warnings:
        sections["Warnings"] = f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in fit.warnings)}</ul>"
    sections["Errors"] = _errors(fit, labels)
    if fit._measured.offsets is not None:
        sections["Offsets of the trials"] = _offsets(fit, labels)
    sections["Which kind of joint"] = _comparison(fit)
    sections["Components"] = _components(fit, convention, clinical, names)
    sections["Residuals"] = _residuals(fit)
    if fit.joint.nq == 1:
        sections["The curve and its helical axis"] = _curve(fit, convention)
    sections["Method"] = _method(fit)
    write_page(path, title, sections)


def write_page(path: PathLike, title: str, sections: dict[str, str]) -> None:
    """A page that needs no other file, from the HTML of each section by its heading."""
    heading = escape(title)
    body = "\n".join(f"<h2>{name}</h2>\n{content}" for name, content in sections.items())
    write_text(
        path,
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{heading}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{heading}</h1>\n{body}\n<footer>Made by condyle "
        f"{escape(__version__)}.</footer></body></html>\n",
    )


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _errors(fit: "Fit", labels: list[str]) -> str:
    parts = [(label, fit.trials == k) for k, label in enumerate(labels)]
    if len(labels) > 1:
        parts.append(("all", np.ones(len(fit.q), dtype=bool)))
    rows = [["", "frames", "missing or repeated", "outliers", "rotation (°)", "translation (mm)"]]
    for name, part in parts:
        fitted, flagged = part & fit._counted, part & fit.outliers
        squares = np.sum((fit.residuals[fitted] * SHOWN) ** 2, axis=0).reshape(2, 3).sum(axis=1)
        errors = [f"{np.sqrt(total / fitted.sum()):.3f}" if fitted.any() else "" for total in squares]
        rows.append(
            [name, *(str(chosen.sum()) for chosen in (part, part & ~fitted & ~flagged, flagged)), *errors]
        )
    text = (
        "Root mean square distances of the poses from the joint, at the child's origin and without outliers."
    )
    if len(labels) > 1:
        for name, (angle, distance) in (
            ("within trials", fit.within_trials),
            ("between trials", fit.between_trials),
        ):
            rows.append([name, "", "", "", f"{np.degrees(angle):.3f}", f"{1e3 * distance:.3f}"])
        text += (
            " The part between trials is each trial's own trend along the joint. Trials are said to "
            f"disagree if they lie further apart than {ABOVE_NOISE:g} times the part within, plus "
            f"{ABOVE_NOISE:g}° or mm."
        )
    return html_table(rows) + _note(text)


def _offsets(fit: "Fit", labels: list[str]) -> str:
    offsets = fit.offsets.reshape(-1, 4, 4)
    angles = np.linalg.norm(twists_between(np.tile(np.eye(4), (len(offsets), 1, 1)), offsets)[:, :3], axis=1)
    sizes = np.column_stack([np.degrees(angles), 1e3 * np.linalg.norm(offsets[:, :3, 3], axis=1)]).reshape(
        -1, 4
    )
    rows = [[label, *(f"{size:.2f}" for size in row)] for label, row in zip(labels, sizes, strict=True)]
    return html_table([["", "parent (°)", "parent (mm)", "child (°)", "child (mm)"], *rows]) + _note(
        "How far each trial's frames, at their origins, lay from the first trial's. These offsets were "
        "fitted to all poses, held-out ones too, and were removed before every other figure on this page."
    )


def _comparison(fit: "Fit") -> str:
    try:
        comparison = fit.compare()
    except InputError as error:
        return _note(str(error))
    text = f"Each joint was fitted without some {comparison.held_out}, whose poses were then projected on it."
    return comparison._repr_html_() + _note(f"{text} {RULE}")


def _figure(height: float) -> Any:
    """A figure that pyplot does not know of, so that a notebook does not show it."""
    return import_extra("matplotlib.figure", "plot").Figure((FIGURE_SIZE[0], height), layout="constrained")


def _image(figure: Any, description: str) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=200, metadata={"Software": None})
    return (
        f'<img alt="{description}" '
        f'src="data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}">'
    )


def _components(
    fit: "Fit", convention: Convention, clinical: str | Sequence[str] | None, names: tuple[str, ...]
) -> str:
    figure, sequence = _figure(FIGURE_SIZE[1]), convention.sequence
    clinical = clinical if convention.is_knee else convention.signed_names
    bands = fit.bootstrap(sequence=sequence, clinical=clinical) if fit.joint.nq == 1 else None
    plot_fit(fit, figure.subplots(2, 3, sharex=True), sequence, clinical, bands or False, names)
    text = convention.description()
    if bands is not None:
        text += (
            f" The band is a pointwise 95% confidence interval of the mean path, from {len(bands.replicates)}"
            f" resamplings of {bands.resampled}."
        )
    return _image(figure, "The six components against the coordinates") + _note(text)


def _residuals(fit: "Fit") -> str:
    figure = _figure(3.2)
    sizes = np.linalg.norm((fit.residuals * SHOWN).reshape(-1, 2, 3), axis=2)
    rows = np.arange(len(sizes))
    for k, (panel, name) in enumerate(
        zip(figure.subplots(1, 2), ("rotation (°)", "translation at the child's origin (mm)"), strict=True)
    ):
        panel.plot(rows[fit._counted], sizes[fit._counted, k], ".", ms=3, color="#4c86b8", label="fitted")
        if fit.outliers.any():
            panel.plot(
                rows[fit.outliers],
                sizes[fit.outliers, k],
                "x",
                ms=3.5,
                mew=0.8,
                color="#d1322e",
                label="outlier",
            )
            panel.set_yscale("log")
            panel.legend(fontsize="small")
        for start in np.flatnonzero(np.diff(fit.trials))[:50]:
            panel.axvline(start + 0.5, color="0.6", lw=0.8)
        panel.set(xlabel="frame", ylabel=name)
        panel.grid(True, axis="y", alpha=0.3)
    return _image(figure, "Each pose's distance from the joint")


def _curve(fit: "Fit", convention: Convention) -> str:
    label, scale = coordinate_name(fit, convention)
    low, high = np.sort(fit.joint.domain[0] * scale)
    round_values = import_extra("matplotlib.ticker", "plot").MaxNLocator(_TABLE_STEPS, steps=[1, 2, 5, 10])
    inner = [x for x in round_values.tick_values(low, high) if min(x - low, high - x) > 0.01 * (high - low)]
    q = np.array([low, *inner, high])[:, None] / scale
    axis = fit.helical_axis(q)

    def vector(values: Any, digits: int) -> str:
        return (
            ""
            if np.isnan(values).any()
            else ", ".join(f"{value:z.{digits}f}" for value in np.atleast_1d(values))
        )

    places = [f"{place:z.4g}" for place in q[:, 0] * scale]
    poses = [[label, *convention.labels()]] + [
        [place, *(vector(value, 2) for value in row)]
        for place, row in zip(
            places, convention.of(fit.components(q, convention.sequence)) * SHOWN, strict=True
        )
    ]
    axes = [[label, "direction", "point (mm)", "pitch (mm per radian)"]] + [
        [place, vector(direction, 3), vector(1e3 * point, 1), vector(1e3 * pitch, 2)]
        for place, point, direction, pitch in zip(places, *axis, strict=True)
    ]
    text = (
        "The instantaneous helical axis in the parent's frame, with its point nearest to the child's origin."
    )
    return f"{html_table(poses)}<br>{html_table(axes)}{_note(text)}"


def _method(fit: "Fit") -> str:
    joint, problem = fit.joint, fit._problem
    if isinstance(joint, SplineCurve):
        spline = (
            f"A {'closed ' * joint.periodic}cumulative cubic B-spline on SE(3) "
            f"with {len(joint.frames)} control frames"
        )
    else:
        spline = (
            f"A cubic spline surface with {' × '.join(map(str, joint.control.shape[:-1]))} control points"
        )
    chosen = "chosen by cross-validation" if problem.smoothing is None else "as given"
    text = (
        f"{spline} was fitted by penalised least squares, with "
        f"{1e3 * fit.length_scale:.3g} mm at {point_name(fit.center)} "
        f"weighing as one radian. The penalty on the "
        f"{'joint Hessian' if problem.penalty == 'hessian' else 'third derivative'} "
        f"has the weight {fit.smoothing:.3g}, {chosen}. The coordinates were "
        f"{fit._measured.q_origin}."
    )
    return f"<p>{escape(text)}</p><p>{escape(_outlier_rule(fit))}</p>"


def _outlier_rule(fit: "Fit") -> str:
    if not fit._is_robust:
        return "No pose was weighed down as an outlier, since that was turned off."
    sizes = np.degrees(np.linalg.norm(fit._weighed(fit.residuals), axis=1))
    flagged = f", and the nearest outlier by {sizes[fit.outliers].min():.3g}°" if fit.outliers.any() else ""
    return (
        "A pose is an outlier beyond a distance that normal errors with the residuals' covariance exceed "
        "less than once in 3,000 poses: about six standard deviations of one axis. In the metric above, the "
        f"furthest pose that was kept misses the joint by {sizes[fit._counted].max():.3g}°{flagged}."
    )
