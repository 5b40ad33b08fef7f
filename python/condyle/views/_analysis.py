"""Plots of an analysis, and its report as one self-contained HTML page."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_name, as_tuple
from condyle._types import Array, PathLike
from condyle.errors import InputError
from condyle.fitting._compare import html_table
from condyle.fitting._plot import literal
from condyle.fitting._report import _figure, _image, _note, write_page
from condyle.formats._motion import to_columns
from condyle.trial._analysis import Analysis, Column
from condyle.views._plots import _Line, draw_lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LABELS = {
    "moments": "net moment",
    "activations": "activation",
    "muscle_forces": "muscle force",
    "reserves": "reserve",
    "reactions": "joint reaction",
}
#: The most panels in one figure of the report, and how many stand side by side.
_MOST_PANELS, _ACROSS = 60, 4


def plot_analysis(
    analysis: Analysis,
    what: str,
    *,
    ax: "Axes | None" = None,
    only: str | Iterable[str] | None = None,
    label: str | None = None,
    **style: Any,
) -> "Axes":
    """See `Analysis.plot`."""
    columns = analysis._columns(as_name(what, "what"))
    if not columns:
        raise InputError(f"this analysis has no muscles, so it has no {what}")
    if what == "reactions":
        columns = _force_sizes(analysis) + (columns if only is not None else [])
    if only is not None:
        names = (only,) if isinstance(only, str) else as_tuple(only, "only", str)
        known = dict.fromkeys(name for column in columns for name in column.groups[::-1] or [column.name])
        for name in set(names) - known.keys() - {column.name for column in columns}:
            raise InputError(f"only: there is no line {name!r}; there are {', '.join(list(known)[:60])}")
        # A body stands for its forces. Its torques have another unit, and are drawn if named.
        columns = [
            column
            for column in columns
            if column.name in names
            or ({*column.groups} & {*names} and (what != "reactions" or column.unit == "N"))
        ]
    lines = [_Line(column.name, column.unit, column.values) for column in columns]
    return draw_lines(analysis.t, lines, _LABELS[what], ax, label, style, by_peak=True)


def _force_sizes(analysis: Analysis) -> list[Column]:
    skeleton, sizes = analysis.skeleton, np.linalg.norm(analysis.reactions[:, :, 3:], axis=2)
    return [
        Column(body, f"{body} total", "N", size, (joint, body))
        for body, joint, size in zip(skeleton.body_names, skeleton.joint_names, sizes.T, strict=True)
    ]


def report_analysis(analysis: Analysis, path: PathLike, title: str) -> None:
    """See `Analysis.report`."""
    skeleton, t = analysis.skeleton, analysis.t
    doubts = "".join(f"<li>{escape(line)}</li>" for line in analysis.notes)
    summary = f"{len(t)} frames from {t[0]:.3f} to {t[-1]:.3f} s, of a skeleton of {skeleton.mass:.4g} kg."
    summary = f"{summary} {analysis._about_peaks()}".rstrip()
    moments, reactions = analysis._columns("moments"), _force_sizes(analysis)
    sections = {
        "Summary": f"<p>{summary}</p>" + (f"<ul>{doubts}</ul>" if doubts else _note("Nothing was doubtful.")),
        "Markers": _marker_table(analysis),
        "Coordinates": _panels(t, _coordinates(analysis)),
        "External forces": _panels(t, _external_forces(analysis)),
        "Net moments": _panels(t, moments) + _moment_table(analysis),
        "Muscles": _muscles(analysis),
        "Joint reactions": _panels(t, reactions) + _reaction_table(analysis, reactions),
        "Method": _method(analysis),
    }
    write_page(path, as_name(title, "title"), {name: text for name, text in sections.items() if text})


def _peak(values: Array) -> float:
    return float(np.fmax.reduce(np.abs(values)))


def _panels(t: Array, columns: list[Column]) -> str:
    """A small plot for each column that is not zero throughout, to within a thousandth of its unit."""
    shown = [column for column in columns if _peak(column.values) > 1e-3]
    if not shown:
        return ""
    down = -(-min(len(shown), _MOST_PANELS) // _ACROSS)
    figure = _figure(0.4 + 1.45 * down)
    panels = figure.subplots(down, _ACROSS, squeeze=False).ravel()
    for panel, column in zip(panels, shown, strict=False):
        panel.plot(t, column.values, linewidth=1.2)
        panel.set_title(literal(column.name + (column.unit and f" ({column.unit})")), fontsize="small")
        panel.tick_params(labelsize="x-small")
        panel.margins(x=0)
        panel.grid(True, alpha=0.3)
    for panel in panels[len(shown) :]:
        panel.remove()
    figure.supxlabel("time (s)", fontsize="small")
    rest = _note(f"The first {_MOST_PANELS} of {len(shown)}.") if len(shown) > _MOST_PANELS else ""
    return _image(figure, "Plots against time") + rest


def _coordinates(analysis: Analysis) -> list[Column]:
    skeleton = analysis.skeleton
    values = np.where(analysis.motion.solved[:, None], to_columns(skeleton, analysis.motion.q), np.nan)
    return [
        Column(name, name, "°", np.degrees(series)) if unit == "rad" else Column(name, name, unit, series)
        for name, unit, series in zip(
            skeleton.coordinate_names, skeleton.coordinate_units, values.T, strict=True
        )
    ]


def _external_forces(analysis: Analysis) -> list[Column]:
    loads, columns = analysis.loads, []
    for body in dict.fromkeys(loads.bodies):
        force = loads.forces[:, [own == body for own in loads.bodies]].sum(axis=1)
        parts = zip(("x", "y", "z", "total"), (*force.T, np.linalg.norm(force, axis=1)), strict=True)
        columns += [Column("", f"{body} {part}", "N", series) for part, series in parts]
    return columns


def _marker_table(analysis: Analysis) -> str:
    rows = [
        [
            name,
            f"{1e3 * np.sqrt(np.nanmean(miss**2)):.1f}",
            f"{1e3 * _peak(miss):.1f}",
            str(np.isnan(miss).sum()),
        ]
        for name, miss in analysis.motion.marker_errors.items()
    ]
    return html_table([["marker", "RMS error (mm)", "largest (mm)", "frames missing"], *rows]) if rows else ""


def _moment_table(analysis: Analysis) -> str:
    rows = [
        [
            moment.name,
            moment.unit,
            f"{analysis._peak(moment.values)[0]:.1f}",
            f"{analysis._peak(reserve.values)[0]:.2f}",
        ]
        for moment, reserve in zip(analysis._columns("moments"), analysis._columns("reserves"), strict=True)
    ]
    text = (
        "The reserve is what the muscles do not give. On a root that is free in the world it is the residual."
    )
    return html_table([["coordinate", "unit", "peak", "peak reserve"], *rows]) + _note(text)


def _muscles(analysis: Analysis) -> str:
    pairs = zip(analysis._columns("muscle_forces"), analysis._columns("activations"), strict=True)
    ranked = sorted(pairs, key=lambda pair: -analysis._peak(pair[0].values)[0])
    if not ranked:
        return ""
    rows = [
        [force.name, f"{analysis._peak(force.values)[0]:.0f}", f"{analysis._peak(share.values)[0]:.2f}"]
        for force, share in ranked
    ]
    table = html_table([["muscle", "peak force (N)", "peak activation"], *rows])
    return _panels(analysis.t, [force for force, _ in ranked[:16]]) + _note("The largest forces.") + table


def _reaction_table(analysis: Analysis, sizes: list[Column]) -> str:
    weight = analysis.skeleton.mass * np.linalg.norm(analysis.skeleton.gravity)
    rows = [["joint", "on", "peak force (N)", "body weights", "at (s)"]]
    for size in sizes:
        peak, time = analysis._peak(size.values)
        rows.append([*size.groups, f"{peak:.0f}", f"{peak / weight:.2f}" if weight else "", f"{time:.3f}"])
    return html_table(rows)


def _method(analysis: Analysis) -> str:
    muscles = (
        "Muscles with rigid tendons share them by static optimisation, with the least sum of squared "
        "activations. A joint reaction is the force between two bodies once the muscles' pulls are counted."
        if analysis.activations.size
        else "No muscles are counted, so a joint reaction is a net force, not the contact force."
    )
    cutoff = float(analysis.motion._measured.get("cutoff", 0))
    filtering = f"The motion was filtered at {cutoff:g} Hz, and the forces were not. " if cutoff else ""
    return (
        f"<p>{filtering}The net moments come from inverse dynamics under the external forces. {muscles}</p>"
    )
