"""A fit as one self-contained HTML page."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_name, as_tuple, import_extra
from condyle._core import __version__
from condyle._files import write_text
from condyle._types import PathLike
from condyle.errors import InputError
from condyle.fitting._compare import html_table
from condyle.fitting._plot import FIGURE_SIZE, SHOWN, component_names, coordinate_name, plot_fit
from condyle.joints import SplineCurve

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit

_TABLE_ROWS = 11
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


def write_report(fit: "Fit", path: PathLike, title: str, sequence: str, trial_names: Iterable[str]) -> None:
    """See `Fit.report`."""
    title = as_name(title, "title")
    sections = {
        "Errors": _errors(fit, as_tuple(trial_names, "trial_names", str)),
        "Hinge, ball or spline": _comparison(fit),
        "Components": _components(fit, sequence),
        "Residuals": _residuals(fit),
    }
    if fit.joint.nq == 1:
        sections["The curve and its helical axis"] = _curve(fit, sequence)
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


def _errors(fit: "Fit", names: tuple[str, ...]) -> str:
    everything = np.ones(len(fit.q), dtype=bool)
    count = int(fit.trials.max()) + 1
    if names and len(names) != count:
        raise InputError(f"trial_names must name each of the {count} trials, got {len(names)}")
    labels = [f"trial {k + 1}" + (f": {names[k]}" if names else "") for k in range(count)]
    parts = {label: fit.trials == k for k, label in enumerate(labels)} | (
        {"all": everything} if count > 1 else {}
    )
    rows = [["", "frames", "missing or repeated", "outliers", "rotation (°)", "translation (mm)"]]
    for name, part in parts.items():
        fitted, flagged = part & fit._counted, part & fit.outliers
        squares = np.sum((fit.residuals[fitted] * SHOWN) ** 2, axis=0).reshape(2, 3).sum(axis=1)
        errors = [f"{np.sqrt(total / fitted.sum()):.3f}" if fitted.any() else "" for total in squares]
        rows.append(
            [name, *(str(chosen.sum()) for chosen in (part, part & ~fitted & ~flagged, flagged)), *errors]
        )
    return html_table(rows) + _note(
        "Root mean square distances of the poses from the joint, without outliers."
    )


def _comparison(fit: "Fit") -> str:
    try:
        comparison = fit.compare()
    except InputError as error:
        return _note(str(error))
    where = f" Distances are at {_center(fit)}." if fit.center.any() else ""
    text = (
        f"Each joint was fitted without some {comparison.held_out}, whose "
        f"poses were then projected on it.{where}"
    )
    return comparison._repr_html_() + _note(text)


def _center(fit: "Fit") -> str:
    if not fit.center.any():
        return "the child's origin"
    return f"the point ({', '.join(f'{1e3 * x:.0f}' for x in fit.center)}) mm of the child"


def _figure(height: float) -> Any:
    """A figure that pyplot does not know of, so that a notebook does not show it."""
    return import_extra("matplotlib.figure", "plot").Figure((FIGURE_SIZE[0], height), layout="constrained")


def _image(figure: Any, description: str) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=150, metadata={"Software": None})
    return (
        f'<img alt="{description}" '
        f'src="data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}">'
    )


def _components(fit: "Fit", sequence: str) -> str:
    figure = _figure(FIGURE_SIZE[1])
    bands = fit.bootstrap(sequence=sequence) if fit.joint.nq == 1 else None
    plot_fit(fit, figure.subplots(2, 3, sharex=True), sequence, bands or False)
    axes = "turning with the child" if sequence.isupper() else "fixed in the parent"
    text = (
        f"Angles in the sequence {sequence}, about axes {axes}; translations "
        f"of the child's origin in the parent."
    )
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
        zip(figure.subplots(1, 2), ("rotation (°)", "translation (mm)"), strict=True)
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


def _curve(fit: "Fit", sequence: str) -> str:
    q = fit._grid(_TABLE_ROWS)
    label, scale = coordinate_name(fit)
    axis = fit.helical_axis(q)

    def vector(values: Any, digits: int) -> str:
        return (
            ""
            if np.isnan(values).any()
            else ", ".join(f"{value:z.{digits}f}" for value in np.atleast_1d(values))
        )

    places = [f"{place:z.4g}" for place in q[:, 0] * scale]
    poses = [[label, *component_names(sequence)]] + [
        [place, *(vector(value, 2) for value in row)]
        for place, row in zip(places, fit.components(q, sequence) * SHOWN, strict=True)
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
        f"{1e3 * fit.length_scale:.3g} mm at {_center(fit)} "
        f"weighing as one radian. The penalty on the "
        f"{'joint Hessian' if problem.penalty == 'hessian' else 'third derivative'} "
        f"has the weight {fit.smoothing:.3g}, {chosen}. The coordinates were "
        f"{fit._measured.q_origin}."
    )
    return f"<p>{escape(text)}</p>"
