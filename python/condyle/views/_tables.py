"""The HTML tables that a notebook shows for skeletons, joints, fits and trajectories."""

from collections.abc import Sequence
from html import escape

import numpy as np

from condyle._types import Array
from condyle.fitting import Fit
from condyle.joints import Cone, Joint
from condyle.model._body import Body
from condyle.model._parts import counted_parts
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory

#: A longer table shows only its first and last rows.
_MOST_ROWS = 24
_LEFT = ' style="text-align: left"'


def as_html(thing: Skeleton | Joint | Fit | Trajectory) -> str:
    """A heading and a table. Every name in it is escaped."""
    if isinstance(thing, Skeleton):
        return _skeleton(thing)
    if isinstance(thing, Trajectory):
        return _trajectory(thing)
    return _joint(thing) if isinstance(thing, Joint) else _fit(thing)


def _skeleton(skeleton: Skeleton) -> str:
    summary = [
        _count(len(skeleton.bodies), "body", "bodies"),
        _count(skeleton.nv, "freedom"),
        f"{skeleton.mass:.4g} kg",
        *counted_parts(skeleton),
    ]
    bodies, joint_names = skeleton.bodies, skeleton.joint_names
    rows = []
    for index in _shown(len(bodies)):
        body, span = bodies[index], skeleton.q_slice(joint_names[index])
        kind = type(body.joint).__name__
        joint = kind if joint_names[index] == body.name else f"{joint_names[index]} ({kind})"
        place = f"{span.start}:{span.stop}" if body.joint.nq else ""
        shapes = ", ".join(dict.fromkeys(type(shape).__name__ for shape in body.shapes))
        rows.append([body.name, body.parent or "(world)", joint, place, f"{body.mass:.4g}", shapes])
    return _table(
        "Skeleton", summary, ["body", "parent", "joint", "q", "mass (kg)", "shapes"], rows, len(bodies)
    )


def _joint(joint: Joint) -> str:
    alone = Skeleton([Body(joint.name or "q", joint=joint)])
    summary = [_count(joint.nv, "freedom")]
    if (frames := getattr(joint, "frames", None)) is not None:
        summary.append(_count(len(frames), "control frame"))
    if (axis := getattr(joint, "axis", None)) is not None:
        summary.append(f"axis ({', '.join(f'{value:.3g}' for value in axis)})")
    columns = {"coordinate": list(alone.coordinate_names), "unit": list(alone.coordinate_units)}
    if joint.nq == joint.nv:
        columns["neutral"] = [f"{value:.4g}" for value in joint.neutral]
        columns["domain"] = list(map(_span, joint.domain))
    if isinstance(joint.limits, Cone):
        summary.append(repr(joint.limits))
    else:
        columns["limits"] = list(map(_span, joint.limits))
    for name in ("stiffness", "damping", "friction", "armature"):
        columns[name] = [f"{value:.4g}" if value else "" for value in getattr(joint, name)]
    if any(joint.torque):
        columns["torque"] = [type(each).__name__ if each else "" for each in joint.torque]
    columns["locked"] = ["yes" if locked else "" for locked in joint.locked]
    title = type(joint).__name__ + (f" {joint.name}" if joint.name else "")
    return _table(title, summary, list(columns), list(zip(*columns.values(), strict=True)), joint.nv)


def _fit(fit: Fit) -> str:
    missing = int(np.isnan(fit.q[:, 0]).sum())
    rows = [
        ["poses", f"{len(fit.q)}" + (f", of which {missing} missing" if missing else "")],
        ["outliers", f"{fit.outliers.sum()}"],
        ["RMS rotation error", f"{np.degrees(fit.rms_rotation):.3g}°"],
        ["RMS translation error", f"{1000 * fit.rms_translation:.3g} mm"],
        ["measured at", "the child's origin"],
        ["domain", f"{'; '.join(map(_span, fit.joint.domain))} {fit.unit}".strip()],
        ["length scale", f"{1000 * fit.length_scale:.3g} mm per radian"],
    ]
    return _table(
        "Fit", [type(fit.joint).__name__, _count(fit.joint.nv, "freedom")], ["", ""], rows, len(rows)
    )


def _trajectory(trajectory: Trajectory) -> str:
    if not len(trajectory.t):
        return _table("Trajectory", ["no rows"], [], [], 0)
    skeleton, t, q, energy = trajectory.skeleton, trajectory.t, trajectory.q, trajectory.energy
    summary = [
        f"{t[0]:g} to {t[-1]:g} s in {_count(len(t), 'row')}",
        f"energy {energy[0]:.6g} to {energy[-1]:.6g} J",
        f"widest joint gap {trajectory.joint_gap.max():.2g} m",
    ]
    names, units = skeleton.position_names, skeleton.position_units
    rows = [
        [names[k], units[k], *(f"{value:.4g}" for value in (q[0, k], q[-1, k], q[:, k].min(), q[:, k].max()))]
        for k in _shown(skeleton.nq)
    ]
    return _table(
        "Trajectory", summary, ["position", "unit", "start", "end", "least", "greatest"], rows, skeleton.nq
    )


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def _span(bounds: Array) -> str:
    low, high = bounds
    return f"{low:.4g} to {high:.4g}" if np.isfinite(bounds).any() else ""


def _shown(count: int) -> Sequence[int]:
    half = _MOST_ROWS // 2
    return range(count) if count <= _MOST_ROWS else [*range(half), *range(count - half, count)]


def _table(
    title: str, summary: list[str], header: list[str], rows: Sequence[Sequence[str]], total: int
) -> str:
    """`rows` are those of `total` that `_shown` picked. Empty columns are left out."""
    filled = [column for column in range(len(header)) if any(row[column] for row in rows)]

    def line(tag: str, cells: Sequence[str]) -> str:
        return (
            "<tr>" + "".join(f"<{tag}{_LEFT}>{escape(cells[column])}</{tag}>" for column in filled) + "</tr>"
        )

    body = [line("td", row) for row in rows]
    if total > len(rows):
        body.insert(
            len(rows) // 2, f'<tr><td colspan="{len(filled)}"{_LEFT}>… {total - len(rows)} more</td></tr>'
        )
    head = f"<thead>{line('th', header)}</thead>" if any(header) else ""
    table = f'<table style="margin-left: 0">{head}<tbody>{"".join(body)}</tbody></table>' if rows else ""
    # These classes keep MathJax from reading a name with dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{escape(title)}</b>: {escape(', '.join(summary))}</p>{table}</div>"
    )
