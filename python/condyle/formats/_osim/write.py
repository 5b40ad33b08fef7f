"""Writing a joint for OpenSim: in a small model of its own, or into a copy of an existing one."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from condyle._files import replacing, write_text
from condyle._types import ArrayLike, PathLike
from condyle.errors import InputError, ModelError
from condyle.formats._draft import Draft
from condyle.formats._frames import IDENTITY, inverse
from condyle.formats._meshes import MeshFiles
from condyle.formats._osim import read as reader
from condyle.formats._osim.components import Components, vector
from condyle.formats._osim.custom_joint import coordinate_lines, spatial_transform
from condyle.formats._osim.external import references
from condyle.formats._osim.joints import coordinates_of, joint_places
from condyle.formats._replace import Alignment, replace_joint
from condyle.formats._report import ExportReport, Notes, export_report
from condyle.formats._xml import Allowance, Document, Element, read_document
from condyle.formats._xml_out import block, leaf
from condyle.joints import Joint
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton

#: The properties that every kind of joint has, and that a replacement therefore keeps.
_SHARED = re.compile(
    r"socket_\w+|connector\w+|frames|components|parent_body|(location|orientation)(_in_parent|_in_child)?|reverse"
    r"|coordinates|CoordinateSet"
)
_FORCES = ("stiffness", "damping", "armature", "friction", "limit_stiffness")

#: A stretch of a document's source, and what takes its place.
Edit = tuple[int, int, str]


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
    transform, deviation = spatial_transform(joint, IDENTITY, IDENTITY, name, False, notes)
    _note_forces(joint, None, name, notes)
    sockets = [leaf("socket_parent_frame", "/ground"), leaf("socket_child_frame", "/bodyset/child")]
    coordinates = block("coordinates", coordinate_lines(joint, joint._coordinate_names(name)))
    body = block(
        "Body",
        [leaf("mass", 1), leaf("mass_center", (0, 0, 0)), leaf("inertia", (0.01, 0.01, 0.01, 0, 0, 0))],
        name="child",
    )
    custom = block("CustomJoint", sockets + coordinates + transform, name=name)
    sets = block("BodySet", block("objects", body), name="bodyset") + block(
        "JointSet", block("objects", custom), name="jointset"
    )
    lines = block("OpenSimDocument", block("Model", sets, name=f"{name}_model"), Version="40000")
    write_text(path, "\n".join(['<?xml version="1.0" encoding="UTF-8" ?>', *lines, ""]))
    return export_report(path, {name: deviation}, notes)


def write_skeleton(skeleton: Skeleton, path: PathLike, *, into: PathLike | None = None) -> ExportReport:
    """Write a copy of `into`, the model that the skeleton came from, with the changed joints."""
    if into is None:
        raise InputError(
            'a skeleton is saved for OpenSim as a copy of the model it came from, so give into="model.osim"; '
            "a whole new model can be saved as MJCF (.xml)"
        )
    return _write_copy(*_read(into), skeleton, path)


def _read(path: PathLike) -> tuple[Document, Skeleton]:
    allowance = Allowance()
    document = read_document(Path(path), allowance)
    draft = Draft(document.root.file, MeshFiles(Path(path).parent, (), wanted=False))
    reader.read(document.root, draft, allowance)
    return document, draft.build()


def _write_copy(document: Document, original: Skeleton, changed: Skeleton, path: PathLike) -> ExportReport:
    if sorted(changed.body_names) != sorted(original.body_names):
        odd = sorted(set(changed.body_names) ^ set(original.body_names))
        raise ModelError(
            f"the skeleton and {document.root.file} must have the same bodies, but only one has {odd[0]!r}"
        )
    components, notes = Components(document.root), Notes()
    elements = {element.name: element for element in components["joint"]}
    edits: list[Edit] = []
    deviations = {}
    for name, old in zip(original.joint_names, original.bodies, strict=True):
        new = changed.body(old.name)
        if new.parent != old.parent:
            raise ModelError(
                f"{old.name!r} must hang from {old.parent!r} as in {document.root.file}, got {new.parent!r}"
            )
        if not all(
            np.array_equal(getattr(old, key), getattr(new, key)) for key in ("mass", "com", "inertia")
        ):
            notes.add("changes of mass, since only joints are written", old.name)
        if new.joint != old.joint or not np.array_equal(
            [old.in_parent, old.in_child], [new.in_parent, new.in_child]
        ):
            if name not in elements:
                raise ModelError(f"{document.root.file} has no joint named {name!r} to replace")
            more, deviations[name] = _joint_edits(elements[name], old, new, document, components, notes)
            edits += more
    for part in sorted(changed._arguments.keys() - {"bodies", "world", "left_out"}):
        if list(getattr(changed, part)) != list(getattr(original, part)):
            notes.add("other changes, since only joints are written", part)
    if Path(path).resolve().parent != Path(document.root.file).resolve().parent:
        for _, name in references(document.root):
            notes.add("files that the model refers to, which must be copied beside it", name)
    source = bytearray(document.source)
    newline = "\r\n" if b"\r\n" in source else "\n"
    for start, end, text in sorted(edits, reverse=True):
        source[start:end] = text.replace("\n", newline).encode()
    with replacing(path) as file:
        file.write(source.decode().encode(document.encoding, "xmlcharrefreplace"))
    return export_report(path, deviations, notes)


def _joint_edits(
    element: Element, old: Body, new: Body, document: Document, components: Components, notes: Notes
) -> tuple[list[Edit], tuple[float, float]]:
    """Turn a joint into a CustomJoint. Its frames stay, since muscles and markers may be attached to them."""
    for part in (element, *element.children):
        if part.file != document.root.file:
            raise ModelError(
                f"the joint {element.name!r} is kept in {part.file}, so it cannot be replaced in a copy of "
                f"{document.root.file}; make the two one file"
            )
    joint, source = new.joint, document.source
    before, after = inverse(old.in_parent) @ new.in_parent, inverse(new.in_child) @ old.in_child
    if joint_places(element, components)[0].body != old.parent:
        joint, before, after = joint.inverted(), inverse(after), inverse(before)
    names = joint._coordinate_names(joint.name or new.name)
    lines, deviation = spatial_transform(
        joint.replace(coordinates=names), before, after, element.name, components.is_old, notes
    )
    _note_forces(joint, old.joint, element.name, notes)
    listed = [coordinate.name for coordinate in coordinates_of(element)]
    _refuse_orphans(set(listed) - set(names), element, document.root)
    if len(listed) == 1 and listed == list(names):
        wanted, (low, high) = (
            vector(coordinates_of(element)[0], "range", (-10, 10), infinite=True),
            joint.domain[0],
        )
        # A huge range, as a kneecap's often is, says only that the coordinate has none of its own.
        if np.ptp(wanted) < 100 and max(low - wanted[0], wanted[1] - high) > 0.1 * (high - low):
            beyond = (
                f"{names[0]} is known from {low:.3g} to {high:.3g} of its range {wanted[0]:.3g} to "
                f"{wanted[1]:.3g}"
            )
            notes.add("extrapolation, with each axis going on straight", beyond)
    same_settings = all(
        np.array_equal(getattr(joint, key), getattr(old.joint, key))
        for key in ("neutral", "_ranges", "locked")
    )
    dropped = [child for child in element.children if not _SHARED.fullmatch(child.tag)]
    if listed != list(names) or not same_settings:
        dropped += element.find_all("coordinates") + element.find_all("CoordinateSet")
        coordinates = coordinate_lines(joint, names)
        lines = (
            block("CoordinateSet", block("objects", coordinates))
            if components.is_old
            else block("coordinates", coordinates)
        ) + lines
    indent = source[source.rfind(b"\n", 0, element.start) + 1 : element.start].decode()
    indent = indent if indent.isspace() else ""
    edits = [(element.start + 1, element.start + 1 + len(element.tag.encode()), "CustomJoint")]
    for child in dropped:
        if element.start < child.start < element.close:
            edits.append((len(source[: child.start].rstrip()), document.end_of(child), ""))
    added = "".join(f"\t{line}\n{indent}" for line in lines)
    return [*edits, (element.close, document.end_of(element), f"{added}</CustomJoint>")], deviation


def _refuse_orphans(lost: set[str], joint: Element, root: Element) -> None:
    """OpenSim would not open a model that still refers to a coordinate which is gone."""
    stack = [root] if lost else []
    while stack:
        element = stack.pop()
        stack += [child for child in element.children if child is not joint]
        if "coordinate" in element.tag:
            for name in lost & {word.rpartition("/")[2] for word in element.text.split()}:
                raise ModelError(
                    f"{element.file}, line {element.line}, needs the coordinate {name!r}, which the new "
                    "joint lacks"
                )


def _note_forces(joint: Joint, old: Joint | None, name: str, notes: Notes) -> None:
    for key in _FORCES:
        if joint._options.get(key) != (None if old is None else old._options.get(key)):
            notes.add(f"{key}, which is no part of a joint in OpenSim", name)
