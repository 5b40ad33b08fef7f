"""Writing a body's changed joint, and its changed frames, into a copy of a model."""

import re

import numpy as np

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._osim import versions
from condyle.formats._osim.components import numbers, vector
from condyle.formats._osim.custom_joint import as_opensim, coordinate_lines, coordinate_settings
from condyle.formats._osim.editor import Editor, angles_of
from condyle.formats._osim.joints import coordinates_of, joint_places
from condyle.formats._per_axis import gap
from condyle.formats._report import Notes
from condyle.formats._xml import Element
from condyle.formats._xml_out import block
from condyle.joints import Joint
from condyle.joints._options import NOT_GIVEN
from condyle.model._body import Body

#: The properties that every kind of joint has, and that a replacement therefore keeps.
_SHARED = re.compile(
    r"socket_\w+|connector\w+|frames|components|parent_body|(location|orientation)(_in_parent|_in_child)?|reverse"
    r"|coordinates|CoordinateSet"
)
_FORCES = ("stiffness", "damping", "armature", "friction", "limit_stiffness", "torque")
#: The lengths of the kinds of joint that no CustomJoint can stand in for.
_SIZES = {
    "EllipsoidJoint": ("radii_x_y_z",),
    "ScapulothoracicJoint": ("thoracic_ellipsoid_radii_x_y_z", "scapula_winging_axis_origin"),
}


def edit_joint(editor: Editor, element: Element, old: Body, new: Body, notes: Notes) -> tuple[float, float]:
    """Returns how far the joint that is written strays from the body's."""
    components = editor.components
    places = joint_places(element, components)
    was, joint, frames = old.joint, new.joint, [new.in_parent, new.in_child]
    if places[0].body != old.parent:
        was, joint, frames = was.inverted(), joint.inverted(), frames[::-1]
    names = joint._coordinate_names(joint.name or new.name)
    note_forces(joint, was, element.name, notes)
    _edit_coordinates(editor, element, was, joint, names)
    deviation = 0.0, 0.0
    if _geometry(joint) != _geometry(was) and not _resized(editor, element, was, joint):
        written = as_opensim(joint.replace(coordinates=names or None), element.name, components.is_old, notes)
        editor.rename(element, written.tag)
        editor.remove(element, *(child.tag for child in element.children if not _SHARED.fullmatch(child.tag)))
        editor.append(element, (), written.lines)
        frames[1], deviation = frames[1] @ written.in_child, written.deviation
        if not np.array_equal(joint.domain, was.domain):
            _note_extrapolation(element, joint, names, notes)
    for end, place, frame in zip(("parent", "child"), places, frames, strict=True):
        if not np.array_equal(place.frame, frame):
            _edit_frame(editor, element, end, place.body, frame)
    return deviation


def _geometry(joint: Joint) -> Joint:
    return joint.replace(**NOT_GIVEN)


def _resized(editor: Editor, element: Element, old: Joint, new: Joint) -> bool:
    """If the new joint is the old one at another size, and its kind states sizes, change those."""
    if element.tag not in _SIZES or new.nq != old.nq:
        return False
    q = np.random.default_rng(0).uniform(-1, 1, (8, old.nq))
    before, after = old.transform(q), new.transform(q)
    factor = np.linalg.norm(after[:, :3, 3]) / np.linalg.norm(before[:, :3, 3])
    before[:, :3, 3] *= factor
    if not max(gap(before, after)) < 1e-12:
        return False
    for tag in filter(element.find, _SIZES[element.tag]):
        editor.set(element, **{tag: factor * np.array(numbers(element, tag))})
    return True


def _edit_frame(editor: Editor, element: Element, end: str, body: str | None, frame: Array) -> None:
    components = editor.components
    if components.is_old:
        # There the joint stands inside one body and names the other, whichever of the two is the parent.
        ending = "" if components.place_of(components.owner(element)).body == body else "_in_parent"
        editor.set(element, **{f"location{ending}": frame[:3, 3], f"orientation{ending}": angles_of(frame)})
    else:
        editor.connect(element, f"{end}_frame", frame)


def _edit_coordinates(
    editor: Editor, element: Element, old: Joint, new: Joint, names: tuple[str, ...]
) -> None:
    listed, known = coordinates_of(element), old._coordinate_names(element.name)
    if names == known and len(listed) == len(names) and new.nq == new.nv:
        by_name = {coordinate.name: coordinate for coordinate in listed}
        for k, (name, settings) in enumerate(zip(names, coordinate_settings(new), strict=True)):
            keys = ("neutral", "_ranges", "range", "locked")
            if not all(np.array_equal(getattr(new, key)[k], getattr(old, key)[k]) for key in keys):
                editor.set(by_name.get(name, listed[k]), **settings)
    elif new != old:
        _refuse_orphans({each.name for each in listed} - set(names), element, editor.document.root)
        lines = coordinate_lines(new, names)
        editor.remove(element, "coordinates", "CoordinateSet")
        is_old = editor.components.version < versions.RELEASE_4
        editor.append(
            element,
            (),
            block("CoordinateSet", block("objects", lines)) if is_old else block("coordinates", lines),
        )


def _note_extrapolation(element: Element, joint: Joint, names: tuple[str, ...], notes: Notes) -> None:
    listed = coordinates_of(element)
    if len(listed) == 1 and (listed[0].name,) == names:
        wanted, (low, high) = vector(listed[0], "range", (-10, 10), infinite=True), joint.domain[0]
        # A huge range, as a kneecap's often is, says only that the coordinate has none of its own.
        if np.ptp(wanted) < 100 and max(low - wanted[0], wanted[1] - high) > 0.1 * (high - low):
            beyond = (
                f"{names[0]} is known from {low:.3g} to {high:.3g} of its range {wanted[0]:.3g} to "
                f"{wanted[1]:.3g}"
            )
            notes.add("extrapolation, with each axis going on straight", beyond)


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


def note_forces(joint: Joint, old: Joint | None, name: str, notes: Notes) -> None:
    for key in _FORCES:
        if joint._options.get(key) != (None if old is None else old._options.get(key)):
            notes.add(f"{key}, which is no part of a joint in OpenSim", name)
