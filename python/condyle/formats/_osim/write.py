"""Writing for OpenSim: a joint in a small model of its own, or a skeleton into a copy of its model."""

from pathlib import Path
from typing import Any

import numpy as np

from condyle._files import replacing, write_text
from condyle._types import ArrayLike, PathLike
from condyle._value import Value
from condyle.errors import InputError, ModelError
from condyle.formats._draft import Draft
from condyle.formats._frames import IDENTITY
from condyle.formats._meshes import MeshFiles
from condyle.formats._osim import read as reader
from condyle.formats._osim import versions, write_forces, write_parts
from condyle.formats._osim.custom_joint import as_opensim, coordinate_lines
from condyle.formats._osim.editor import Editor, angles_of
from condyle.formats._osim.external import references
from condyle.formats._osim.write_joints import edit_joint, note_forces
from condyle.formats._osim.write_muscles import edit_muscles
from condyle.formats._replace import Alignment, replace_joint
from condyle.formats._report import ExportReport, Notes, export_report
from condyle.formats._xml import Allowance, Document, parse_document, read_document
from condyle.formats._xml_out import block, leaf
from condyle.joints import Joint
from condyle.model._muscles import Muscle
from condyle.model._parts import PARTS
from condyle.model._paths import PathPoint
from condyle.model._skeleton import Skeleton


def write_joint(
    joint: Joint,
    path: PathLike,
    *,
    into: PathLike | None = None,
    replace: str | None = None,
    align: Alignment = "origins",
    in_parent: ArrayLike | None = None,
    in_child: ArrayLike | None = None,
    keep_coordinate: bool = True,
) -> ExportReport:
    """Write the joint under a body of 1 kg, or in place of the joint `replace` in a copy of `into`."""
    if into is not None and replace is not None:
        document, original = _read(into)
        placing: dict[str, Any] = {"align": align, "in_parent": in_parent, "in_child": in_child}
        changed = replace_joint(original, replace, joint, keep_coordinate=keep_coordinate, **placing)
        return _write_copy(document, original, changed, path)
    if (
        any(given is not None for given in (into, replace, in_parent, in_child))
        or align != "origins"
        or not keep_coordinate
    ):
        raise InputError('to put the joint into a model, give both into="model.osim" and replace="its joint"')
    name, notes = joint.name or "joint", Notes()
    written = as_opensim(joint, name, False, notes)
    note_forces(joint, None, name, notes)
    sockets = [leaf("socket_parent_frame", "/ground"), leaf("socket_child_frame", "/bodyset/child")]
    if not np.array_equal(written.in_child, IDENTITY):
        offset = [
            leaf("translation", written.in_child[:3, 3]),
            leaf("orientation", angles_of(written.in_child)),
        ]
        frame = block(
            "PhysicalOffsetFrame", [leaf("socket_parent", "/bodyset/child"), *offset], name="offset"
        )
        sockets[1:] = [leaf("socket_child_frame", "offset"), *block("frames", frame)]
    coordinates = block("coordinates", coordinate_lines(joint, joint._coordinate_names(name)))
    body = block(
        "Body",
        [leaf("mass", 1), leaf("mass_center", (0, 0, 0)), leaf("inertia", (0.01, 0.01, 0.01, 0, 0, 0))],
        name="child",
    )
    custom = block(written.tag, sockets + coordinates + written.lines, name=name)
    sets = block("BodySet", block("objects", body), name="bodyset") + block(
        "JointSet", block("objects", custom), name="jointset"
    )
    lines = block("OpenSimDocument", block("Model", sets, name=f"{name}_model"), Version="40000")
    write_text(path, "\n".join(['<?xml version="1.0" encoding="UTF-8" ?>', *lines, ""]))
    return export_report(path, {name: written.deviation}, notes)


def write_skeleton(skeleton: Skeleton, path: PathLike, *, into: PathLike | None = None) -> ExportReport:
    """Write a copy of `into`, the model that the skeleton came from, with whatever changed."""
    if into is None:
        raise InputError(
            'a skeleton is saved for OpenSim as a copy of the model it came from, so give into="model.osim"; '
            "a whole new model can be saved as MJCF (.xml)"
        )
    return _write_copy(*_read(into), skeleton, path)


def _read(path: PathLike) -> tuple[Document, Skeleton]:
    document = read_document(Path(path), Allowance())
    return document, _skeleton_in(document)


def _skeleton_in(document: Document) -> Skeleton:
    draft = Draft(document.root.file, MeshFiles(Path(document.root.file).parent, (), wanted=False))
    reader.read(document.root, draft, Allowance())
    return draft.build()


def _write_copy(document: Document, original: Skeleton, changed: Skeleton, path: PathLike) -> ExportReport:
    file, editor, notes = document.root.file, Editor(document), Notes()
    if odd := sorted(set(changed.body_names) ^ set(original.body_names)):
        raise ModelError(f"the skeleton and {file} must have the same bodies, but only one has {odd[0]!r}")
    components, deviations = editor.components, {}
    # By place, since names may be repeated. The joints that the reader made up come last.
    elements = dict(zip(original.joint_names, components["joint"], strict=False))
    for name, old in zip(original.joint_names, original.bodies, strict=True):
        new = changed.body(old.name)
        # In the file, a clamped range is the same whether or not it was loaded as a stop.
        new = new if new.joint.stops else new.replace(joint=new.joint.replace(stops=None))
        if new.parent != old.parent:
            raise ModelError(f"{old.name!r} must hang from {old.parent!r} as in {file}, got {new.parent!r}")
        if old.name in components.bodies:
            write_parts.edit_body(editor, components.bodies[old.name], old, new)
        is_moved = not np.array_equal([old.in_parent, old.in_child], [new.in_parent, new.in_child])
        if new.joint != old.joint or is_moved:
            if name not in elements:
                raise ModelError(f"{file} has no joint named {name!r} to replace")
            deviations[name] = edit_joint(editor, elements[name], old, new, notes)
    if not np.array_equal(changed.gravity, original.gravity):
        editor.set(components.model, gravity=changed.gravity)
    for edit in (*write_parts.EDITS, *write_forces.EDITS, edit_muscles):
        edit(editor, original, changed)
    if Path(path).resolve().parent != Path(file).resolve().parent:
        for _, name in references(document.root):
            notes.add("files that the model refers to, which must be copied beside it", name)
    source = editor.source().decode()
    # OpenSim keeps six digits of the frames and inertias in an old file.
    tolerance = 1e-5 if components.version < versions.RELEASE_4 else 1e-10
    _note_differences(_skeleton_in(parse_document(source, file, Allowance())), changed, tolerance, notes)
    with replacing(path) as stream:
        stream.write(source.encode(document.encoding, "xmlcharrefreplace"))
    return export_report(path, deviations, notes)


def _note_differences(written: Skeleton, wanted: Skeleton, tolerance: float, notes: Notes) -> None:
    """Name whatever the new file, read back, has otherwise than the skeleton."""
    for body in wanted.bodies:
        own = written.body(body.name)
        if not _alike([own.mass, own.com, own.inertia], [body.mass, body.com, body.inertia], tolerance):
            notes.add("masses that the file cannot take", body.name)
    for kind in PARTS:
        found, given = (
            {getattr(each, "name", str(k)): each for k, each in enumerate(getattr(skeleton, kind), 1)}
            for skeleton in (written, wanted)
        )
        for name in given | found:
            if not _alike(found.get(name), given.get(name), tolerance):
                notes.add(f"changes that the file does not take, to {kind}", name)
    write_forces.note_contact_shapes(written, wanted, tolerance, notes)
    if written.exclude != wanted.exclude:
        notes.add("pairs of bodies that never collide")


def _alike(first: Any, second: Any, tolerance: float) -> bool:
    if isinstance(first, PathPoint) and isinstance(second, PathPoint):
        first, second = _sampled(first), _sampled(second)
    if isinstance(first, Muscle) and isinstance(second, Muscle) and first.range != second.range:
        first, second = (m.replace(range=np.maximum(m.range, m.min_activation)) for m in (first, second))
    if isinstance(first, Value) and type(first) is type(second):
        return first == second or all(
            _alike(getattr(first, key, value), getattr(second, key, second._arguments[key]), tolerance)
            for key, value in first._arguments.items()
        )
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(_alike(a, b, tolerance) for a, b in pairs)
    if isinstance(first, float | np.ndarray) and isinstance(second, float | np.ndarray):
        return np.shape(first) == np.shape(second) and np.allclose(first, second, tolerance, tolerance)
    return bool(np.array_equal(first, second))


def _sampled(point: PathPoint) -> list[Any]:
    """A moving point by where it goes, since a file may split the same motion into other terms."""
    values = np.linspace(-2, 2, 9)
    path = point.position + sum(move[2](values)[:, None] * move[1] for move in point.moves)
    return [point.body, point.present, sorted({move[0] for move in point.moves}), path]
