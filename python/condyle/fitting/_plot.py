"""Plots of a fit: its six components against its coordinates."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_tuple, import_extra
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._bootstrap import Bands
from condyle.fitting._clinical import Convention
from condyle.fitting._problem import ENOUGH

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from condyle.fitting._fit import Fit

FIGURE_SIZE = (10.0, 5.6)
#: From radians and metres to degrees and millimetres.
SHOWN = np.repeat([np.degrees(1.0), 1e3], 3)
#: Trials get a colour each if there are no more than these. The curve is black and outliers are red.
_TRIAL_COLORS = (
    "#4c86b8",
    "#e39a3b",
    "#59a577",
    "#9678b6",
    "#8c6d5a",
    "#4fb3bf",
    "#d68fb8",
    "#a8a835",
    "#7f7f7f",
    "#2f4f7f",
)
_OUTLIER_COLOR = "#d1322e"
#: No axis spans fewer degrees or millimetres, so that a constant does not look like a signal.
_LEAST_SPAN = 0.1


def coordinate_name(fit: "Fit", convention: Convention) -> tuple[str, float]:
    """A curve's coordinate with its shown unit, and the factor to that unit."""
    measured = fit._measured
    if measured.sequence == convention.sequence:
        return convention.labels()[0], SHOWN[0] * convention.signs[0]
    unit, factor = {"rad": (" (°)", SHOWN[0]), "m": (" (mm)", SHOWN[3])}.get(fit.unit, ("", 1.0))
    meaning = (
        {"rad": ", the angle turned", "m": ", the distance travelled"}[fit.unit]
        if measured.q is None and unit
        else ""
    )
    return f"q{meaning}{unit}", factor


def trial_labels(fit: "Fit", trial_names: Iterable[str]) -> list[str]:
    """Each trial's name, or its number."""
    names, count = as_tuple(trial_names, "trial_names", str), len(fit.offsets)
    if names and len(names) != count:
        raise InputError(f"trial_names must name each of the {count} trials, got {len(names)}")
    return list(names) or [f"trial {k + 1}" for k in range(count)]


def literal(text: str) -> str:
    """Text that matplotlib neither reads as mathematics nor leaves out of a legend."""
    return " " * text.startswith("_") + text.replace("$", r"\$")


def plot_fit(
    fit: "Fit",
    ax: Any,
    sequence: str | None,
    clinical: str | Sequence[str] | None,
    band: Bands | bool,
    trial_names: Iterable[str],
) -> Any:
    """See `Fit.plot`."""
    if isinstance(band, Bands):
        if fit.joint.nq > 1:
            raise InputError("a band can be drawn only for a curve")
        if sequence not in (None, band.sequence):
            raise InputError(f"the band is in the sequence {band.sequence!r}, but sequence is {sequence!r}")
        convention = band._convention or Convention(band.sequence)
        if clinical is not None and fit._convention(band.sequence, clinical) != convention:
            raise InputError("the band has other names or signs; pass the same clinical to bootstrap()")
    elif isinstance(band, bool):
        convention = fit._convention(sequence, clinical)
    else:
        raise InputError(f"band must be True, False or the result of bootstrap(), got {type(band).__name__}")
    names = as_tuple(trial_names, "trial_names", str)
    labels = trial_labels(fit, names) if names or len(fit.offsets) > 1 else ["measured"]
    measured = _shown(fit, None, convention)
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        ax = pyplot.subplots(2, 3, figsize=FIGURE_SIZE, sharex=True, layout="constrained")[1]
    axes = np.asarray(ax, dtype=object)
    if axes.size != 6 or not all(hasattr(one, "plot") for one in axes.flat):
        raise InputError(f"ax must be six matplotlib axes, got {axes.size} of {type(ax).__name__}")
    axes = axes.reshape(2, 3)
    shown = ~np.isnan(fit.q[:, 0]) & ((fit.weights > 0) | fit.outliers)
    shown[np.random.default_rng(0).permutation(np.flatnonzero(shown))[ENOUGH:]] = False
    if fit.joint.nq > 1:
        _draw_surface(fit, axes, convention, measured, shown & ~fit.outliers)
    else:
        bands = fit.bootstrap(sequence=sequence, clinical=clinical) if band is True else band or None
        _draw_curve(fit, axes, convention, measured, shown, bands, labels)
    return axes


def _shown(fit: "Fit", q: Array | None, convention: Convention) -> Array:
    """The components in degrees and millimetres."""
    shown: Array = convention.of(fit.components(q, convention.sequence)) * SHOWN
    return shown


def _draw_curve(
    fit: "Fit",
    axes: Any,
    convention: Convention,
    measured: Array,
    shown: Any,
    bands: Bands | None,
    labels: list[str],
) -> None:
    label, scale = coordinate_name(fit, convention)
    grid = fit._grid(200)
    curve, places = _shown(fit, grid, convention), fit.q[:, 0] * scale
    good, bad = shown & ~fit.outliers, shown & fit.outliers
    sets = [("measured", good)]
    if len(labels) <= len(_TRIAL_COLORS):
        sets = [(literal(text), good & (fit.trials == trial)) for trial, text in enumerate(labels)]
    size = float(np.clip(50 / np.sqrt(good.sum()), 1.5, 4.5))
    panel: Axes
    for k, (panel, name) in enumerate(zip(axes.flat, map(literal, convention.labels()), strict=True)):
        for (text, rows), color in zip(sets, _TRIAL_COLORS, strict=False):
            panel.plot(
                places[rows], measured[rows, k], "o", ms=size, mew=0, alpha=0.6, color=color, label=text
            )
        panel.plot(grid[:, 0] * scale, curve[:, k], color="black", lw=1.4, zorder=4, label="fit")
        if bands is not None:
            low, high = bands.low[:, k] * SHOWN[k], bands.high[:, k] * SHOWN[k]
            text = f"{100 * bands.level:g} % band"
            panel.fill_between(
                bands.q[:, 0] * scale, low, high, color="black", alpha=0.18, lw=0, zorder=3, label=text
            )
        low, high = panel.get_ylim()
        room = max(_LEAST_SPAN - (high - low), 0.0) / 2
        panel.set(xlim=panel.get_xlim(), ylim=(low - room, high + room), ylabel=name)
        if bad.any():
            # Outliers do not set the scale: those beyond it are drawn on its edge.
            x, y = np.clip(places[bad], *panel.get_xlim()), np.clip(measured[bad, k], *panel.get_ylim())
            panel.plot(x, y, "x", ms=3.5, mew=0.8, color=_OUTLIER_COLOR, clip_on=False, label="outlier")
        panel.grid(True, alpha=0.3)
        panel.ticklabel_format(useOffset=False)
    for panel in axes[1]:
        panel.set_xlabel(literal(label))
    figure, (handles, texts) = axes[0, 0].figure, axes[0, 0].get_legend_handles_labels()
    if len(figure.axes) == 6 and type(figure.get_layout_engine()).__name__ == "ConstrainedLayoutEngine":
        figure.legend(
            handles,
            texts,
            loc="outside upper center",
            ncols=min(len(texts), 6),
            frameon=False,
            markerscale=1.5,
        )
    else:
        axes[0, 0].legend(fontsize="small")


def _draw_surface(fit: "Fit", axes: Any, convention: Convention, measured: Array, shown: Any) -> None:
    """Contours over the first two coordinates, at the middle of a third."""
    side, domain = 40, fit.joint.domain
    first, second = np.meshgrid(*(np.linspace(low, high, side) for low, high in domain[:2]))
    middle = [np.full_like(first, span.mean()) for span in domain[2:]]
    values = _shown(fit, np.stack([first, second, *middle], axis=-1), convention)
    if fit.joint.nq == 3:
        shown = shown & (np.abs(fit.q[:, 2] - domain[2].mean()) < np.ptp(domain[2]) / 10)
    for k, (panel, name) in enumerate(zip(axes.flat, map(literal, convention.labels()), strict=True)):
        both = np.r_[values[..., k].ravel(), measured[shown, k]]
        levels = (
            import_extra("matplotlib.ticker", "plot")
            .MaxNLocator(12)
            .tick_values(both.min() - _LEAST_SPAN / 2, both.max() + _LEAST_SPAN / 2)
        )
        filled = panel.contourf(first, second, values[..., k], levels=levels)
        dots = {"s": 9, "edgecolors": "white", "linewidths": 0.3, "vmin": levels[0], "vmax": levels[-1]}
        panel.scatter(*fit.q[shown, :2].T, c=measured[shown, k], **dots)
        panel.figure.colorbar(filled, ax=panel)
        panel.set_title(name, fontsize="medium")
    for panel in axes[1]:
        panel.set_xlabel("q[0]")
    for panel in axes[:, 0]:
        panel.set_ylabel("q[1]")
