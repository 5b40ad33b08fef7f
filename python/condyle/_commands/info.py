"""Print a model's tree, coordinates and mass, and what was left out of it."""

import argparse
import warnings

import numpy as np

import condyle
from condyle.model._parts import counted_parts

_DEEPEST_INDENT = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="an .osim, .urdf, MJCF .xml, or a .json or .npz saved by condyle")
    parser.add_argument("--floating", action="store_true", help="give an imported model a free root")
    parser.add_argument(
        "--package-dir", action="append", metavar="DIR", help="a folder that holds an imported model's meshes"
    )


def run(arguments: argparse.Namespace) -> None:
    keywords = {"floating": arguments.floating, "package_dirs": arguments.package_dir}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", condyle.CondyleWarning)
        thing = condyle.load(arguments.model, **{name: value for name, value in keywords.items() if value})
    if isinstance(thing, condyle.Joint):
        thing = condyle.Skeleton([condyle.Body(thing.name or "joint", joint=thing)])
    skeleton = getattr(thing, "skeleton", thing)
    counts = [
        f"{len(skeleton.bodies)} {'body' if len(skeleton.bodies) == 1 else 'bodies'}",
        f"{skeleton.nv} coordinate{'s' * (skeleton.nv != 1)}",
        f"{skeleton.mass:.6g} kg",
    ]
    counts += counted_parts(skeleton)
    lines = [
        f"{arguments.model}: {', '.join(counts)}",
        f"gravity: {' '.join(f'{g + 0:g}' for g in skeleton.gravity)} m/s^2",
    ]
    lines += ["", *_table(("body", "joint", "kind", "mass (kg)"), _tree(skeleton))]
    lines += ["", *_table(("coordinate", "unit", "default", "limits", ""), _coordinates(skeleton))]
    lines += [
        "",
        "left out:" if skeleton.left_out else "left out: nothing",
        *(f"  - {line}" for line in skeleton.left_out),
    ]
    for warning in caught:
        # An importer's warning starts with what is left out, which has just been printed in full.
        _, heading, doubts = str(warning.message).partition("doubtful:")
        lines += (
            ["", heading + doubts] if heading else [] if skeleton.left_out else ["", str(warning.message)]
        )
    # Names come from the file, and must not be able to send escape sequences to the terminal.
    print("".join(sign if sign.isprintable() or sign == "\n" else "?" for sign in "\n".join(lines)))


def _tree(skeleton: condyle.Skeleton) -> list[tuple[str, ...]]:
    children: dict[str | None, list[tuple[condyle.Body, str]]] = {}
    for body, joint in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        children.setdefault(body.parent, []).append((body, joint))
    rows: list[tuple[str, ...]] = []
    stack = [(0, *child) for child in reversed(children.get(None, []))]
    while stack:
        depth, body, joint = stack.pop()
        rows.append(
            (
                "  " * min(depth, _DEEPEST_INDENT) + body.name,
                joint,
                type(body.joint).__name__,
                f"{body.mass:.6g}",
            )
        )
        stack += [(depth + 1, *child) for child in reversed(children.get(body.name, []))]
    return rows


def _coordinates(skeleton: condyle.Skeleton) -> list[tuple[str, ...]]:
    leaders = {coupling.follower: coupling.leader for coupling in skeleton.couplings}
    labels = zip(skeleton.coordinate_names, skeleton.coordinate_units, strict=True)
    rows: list[tuple[str, ...]] = []
    for joint in (body.joint for body in skeleton.bodies):
        is_fitted = "measured" in joint._options or isinstance(
            joint, condyle.SplineCurve | condyle.SplineSurface
        )
        for k, (low, high) in enumerate(joint._ranges):
            name, unit = next(labels)
            default = f"{joint.neutral[k] + 0:.6g}" if joint.nq == joint.nv else ""
            limits = f"{low:.6g} to {high:.6g}" if np.isfinite([low, high]).any() else ""
            remark = f"follows {leaders[name]}" if name in leaders else "locked" if joint.locked[k] else ""
            if not remark and is_fitted and np.isfinite(joint.measured[k]).all():
                remark = "measured from {:.6g} to {:.6g}".format(*joint.measured[k])
            rows.append(
                (name, unit, default, "cone" if isinstance(joint.limits, condyle.Cone) else limits, remark)
            )
    return rows


def _table(heading: tuple[str, ...], rows: list[tuple[str, ...]]) -> list[str]:
    widths = [min(max(map(len, column)), 80) for column in zip(heading, *rows, strict=True)]
    return [
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in [heading, *rows]
    ]
