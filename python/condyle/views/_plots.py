"""Plots of a trajectory against time."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from condyle._checks import as_tuple, import_extra
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting._plot import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from condyle import Trajectory

#: More lines than this are told apart by a colour scale instead of a legend.
_LONGEST_LEGEND = 16
#: Of more, so many are named.
_NAMED = 8


class _Line(NamedTuple):
    name: str
    unit: str
    values: Array
    group: str = ""  # another name that selects the line: its joint's, or its vector's


def plot_trajectory(
    trajectory: "Trajectory",
    what: str = "q",
    *,
    ax: "Axes | None" = None,
    only: str | Iterable[str] | None = None,
    degrees: bool = False,
    change: bool = False,
    label: str | None = None,
    **style: Any,
) -> "Axes":
    """Plot a quantity against time, and return the matplotlib axes. It needs the extra `plot`.

    what: "q", "v", "energy", "momentum" (about the world's origin, in world axes) or "joint_gap".
    ax: the axes to draw on; by default those of a new figure.
    only: the lines to draw: names of joints or coordinates; "total", "kinetic" or "potential"; "angular" or
        "linear".
    degrees: show angles in degrees.
    change: subtract the starting values, which shows how well a quantity is conserved.
    label: this run's name in the legend, for comparing runs on the same axes.
    style: passed to `Axes.plot`, such as `linestyle="--"`.
    """
    quantity, lines = _lines(trajectory, what)
    if only is not None:
        lines = _chosen(lines, (only,) if isinstance(only, str) else as_tuple(only, "only", str))
    if degrees:
        if what not in ("q", "v"):
            raise InputError(f'degrees applies only to "q" and "v", not to {what!r}')
        lines = [_in_degrees(line) for line in lines]
    if change:
        quantity, lines = (
            f"change in {quantity}",
            [line._replace(values=line.values - line.values[0]) for line in lines],
        )
    return draw_lines(trajectory.t, lines, quantity, ax, label, style, what)


def draw_lines(
    t: Array,
    lines: list[_Line],
    quantity: str,
    ax: "Axes | None",
    label: str | None,
    style: dict[str, Any],
    what: str = "",
    by_peak: bool = False,
) -> "Axes":
    """Draw the lines against time, with their units and a legend.

    Too many for a legend get a colour scale in their order or, `by_peak`, grey for all but the largest.
    """
    pyplot = import_extra("matplotlib.pyplot", "plot")
    axes: Axes = pyplot.subplots(figsize=(7, 3.4), layout="constrained")[1] if ax is None else ax

    units = list(dict.fromkeys(line.unit for line in lines))
    is_crowded = len(lines) > _LONGEST_LEGEND
    ranks = np.argsort(np.argsort([-np.fmax.reduce(np.abs(line.values)) for line in lines]))
    for index, line in enumerate(lines):
        name = f"{line.name} ({line.unit})" if len(units) > 1 and line.unit else line.name
        if label is not None:
            name = label if len(lines) == 1 else f"{label}: {name}"
        look: dict[str, Any] = {"label": literal(name)}
        if is_crowded and by_peak:
            if ranks[index] >= _NAMED:
                look = {"color": "0.8", "linewidth": 0.6, "zorder": 1}
        elif is_crowded:
            look |= {"color": pyplot.colormaps["viridis"](0.9 * index / len(lines)), "linewidth": 0.8}
        elif index >= 10:
            # The default colours repeat after ten.
            look["linestyle"] = "--"
        elif what == "energy" and line.name == "total" and len(lines) > 1:
            # Either part may be all of the total, and would hide a line of its own width.
            look["linewidth"] = 3.5
        style = import_extra("matplotlib.cbook", "plot").normalize_kwargs(style, pyplot.Line2D)
        axes.plot(t, line.values, **look | style)

    shown_units = ", ".join(unit for unit in units if unit)
    axes.set_xlabel("time (s)")
    axes.set_ylabel(quantity + (f" ({shown_units})" if shown_units else ""))
    # A gap is often widest in the first step, which the frame would hide.
    axes.margins(x=0.01 if what == "joint_gap" else 0)
    axes.grid(True, alpha=0.3)
    if lines and (what != "joint_gap" or label is not None):
        handles = axes.get_legend_handles_labels()[0]
        title = f"the {_NAMED} largest of {len(lines)}" if is_crowded and by_peak else None
        if len(handles) > _LONGEST_LEGEND:
            title = f"{_NAMED} of {len(handles)} lines"
            handles = [handles[round(place)] for place in np.linspace(0, len(handles) - 1, _NAMED)]
        # Beside the axes the legend hides nothing, but only a layout engine makes room for it there.
        figure = axes.figure.figure
        beside = len(handles) > 3 and figure is not None and figure.get_layout_engine() is not None
        place: dict[str, Any] = (
            {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False} if beside else {}
        )
        axes.legend(handles=handles, title=title, fontsize="small", title_fontsize="small", **place)
    return axes


def _lines(trajectory: "Trajectory", what: str) -> tuple[str, list[_Line]]:
    """The quantity's name for the axis, and all of its lines."""
    skeleton = trajectory.skeleton
    joints = list(zip(skeleton.joint_names, (body.joint for body in skeleton.bodies), strict=True))
    match what:
        case "q":
            groups = [name for name, joint in joints for _ in range(joint.nq)]
            return "position", list(
                map(_Line, skeleton.position_names, skeleton.position_units, trajectory.q.T, groups)
            )
        case "v":
            groups = [name for name, joint in joints for _ in range(joint.nv)]
            units = [f"{unit or 1}/s" for unit in skeleton.coordinate_units]
            return "velocity", list(map(_Line, skeleton.coordinate_names, units, trajectory.v.T, groups))
        case "energy":
            total, kinetic = trajectory.energy, np.asarray(skeleton.energy(trajectory.q, trajectory.v)[0])
            parts = {"total": total, "kinetic": kinetic, "potential": total - kinetic}
            return "energy", [_Line(name, "J", values) for name, values in parts.items()]
        case "momentum":
            rows = [
                (kind, unit, axis)
                for kind, unit in (("angular", "N m s"), ("linear", "N s"))
                for axis in "xyz"
            ]
            columns = zip(rows, trajectory.momentum.T, strict=True)
            return "momentum", [
                _Line(f"{kind} {axis}", unit, values, kind) for (kind, unit, axis), values in columns
            ]
        case "joint_gap":
            return "widest joint gap", [_Line("joint gap", "m", trajectory.joint_gap)]
    raise InputError(f'what must be "q", "v", "energy", "momentum" or "joint_gap", got {what!r}')


def _chosen(lines: list[_Line], names: tuple[str, ...]) -> list[_Line]:
    known = dict.fromkeys(name for line in lines for name in (line.group, line.name) if name)
    for name in names:
        if name not in known:
            listed = ", ".join(list(known)[:40]) + (", ..." if len(known) > 40 else "")
            raise InputError(f"only: there is no line {name!r}; there are {listed}")
    return [line for line in lines if line.name in names or line.group in names]


def _in_degrees(line: _Line) -> _Line:
    if not line.unit.startswith("rad"):
        return line
    return line._replace(unit=line.unit.replace("rad", "deg"), values=np.degrees(line.values))
