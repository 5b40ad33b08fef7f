"""Writing changed muscles and ligaments, with their points and wraps, into a copy of a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from condyle._types import Array
from condyle.formats._frames import IDENTITY, inverse, moved
from condyle.formats._osim import versions
from condyle.formats._osim.components import is_active, members, text
from condyle.formats._osim.custom_joint import function_lines
from condyle.formats._osim.editor import Editor, angles_of
from condyle.formats._osim.functions import function_in, shifted
from condyle.formats._osim.joints import coordinates_of
from condyle.formats._osim.paths import MARGIN, obstacle_shape
from condyle.formats._xml import Element
from condyle.formats._xml_out import block, leaf
from condyle.joints import Polynomial
from condyle.model._muscle_curves import DeGrooteCurves, MillardCurves, ThelenCurves
from condyle.model._muscles import Ligament, Muscle
from condyle.model._paths import Ellipsoid, PathPoint, Torus, Wrap
from condyle.model._skeleton import Skeleton
from condyle.shapes import Cylinder, Sphere

_TAGS = {
    MillardCurves: "Millard2012EquilibriumMuscle",
    ThelenCurves: "Thelen2003Muscle",
    DeGrooteCurves: "DeGrooteFregly2016Muscle",
}


def edit_muscles(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    elements = {force.name: force for force in editor.components["force"] if is_active(force)}
    old: dict[str, Muscle | Ligament] = {part.name: part for part in original.muscles + original.ligaments}
    new: dict[str, Muscle | Ligament] = {part.name: part for part in changed.muscles + changed.ligaments}
    for name in (old.keys() - new.keys()) & elements.keys():
        editor.replace(elements[name], [])
    for name, part in new.items():
        if name in old and name in elements and type(part) is type(old[name]):
            before, after = (_properties(each, elements[name].tag) for each in (old[name], part))
            editor.set(elements[name], **{tag: value for tag, value in after.items() if value != before[tag]})
            _edit_path(editor, elements[name], old[name], part)
        elif name not in elements and isinstance(part, Muscle) and (tag := _TAGS.get(type(part.curves))):
            path = block("GeometryPath", _point_set(editor, part), name="path")
            lines = [leaf(*each) for each in _properties(part, tag).items()]
            editor.append(
                editor.components.model, ("ForceSet", "objects"), block(tag, path + lines, name=name)
            )


def _properties(part: Muscle | Ligament, tag: str) -> dict[str, Any]:
    if isinstance(part, Ligament):
        if tag == "PathSpring" and isinstance(part.stiffness, float):
            law = {"stiffness": part.stiffness, "dissipation": part.dissipation}
            return {"resting_length": part.slack_length, **law}
        return {"slack_length" if tag == "Blankevoort1991Ligament" else "resting_length": part.slack_length}
    if tag == "PathActuator":
        return {"optimal_force": part.max_force, "min_control": part.range[0], "max_control": part.range[1]}
    return {
        "max_isometric_force": part.max_force,
        "optimal_fiber_length": part.optimal_length,
        "tendon_slack_length": part.slack_length,
        "pennation_angle_at_optimal": part.pennation,
        "max_contraction_velocity": part.max_speed,
        "maximum_pennation_angle": part.max_pennation,
        # OpenSim refuses a lower one, which would have no effect.
        "min_control": max(part.range[0], part.min_activation),
        "max_control": part.range[1],
        "minimum_activation": part.min_activation,
        "default_activation": part.initial_activation,
        "activation_time_constant": part.time_constants[0],
        "deactivation_time_constant": part.time_constants[1],
        "ignore_tendon_compliance": part.rigid_tendon,
        "fiber_damping": part.damping,
    }


def _only(kind: type[Any], path: Sequence[Any]) -> list[Any]:
    return [item for item in path if isinstance(item, kind)]


def _edit_path(editor: Editor, force: Element, old: Muscle | Ligament, new: Muscle | Ligament) -> None:
    path = force.find("GeometryPath") or function_in(force, "path")
    assert path is not None
    before, after = _only(PathPoint, old.path), _only(PathPoint, new.path)
    if [(p.body, _kind(p)) for p in before] != [(p.body, _kind(p)) for p in after]:
        editor.set_lines(path, "PathPointSet", _point_set(editor, new))
    else:
        for element, was, point in zip(members(path, "PathPointSet"), before, after, strict=True):
            frame = editor.components.place(element, "parent_frame", "body").frame
            stated = _point_properties(editor, was, frame) if point != was else {}
            for tag, lines in _point_properties(editor, point, frame).items() if stated else ():
                if lines != stated.get(tag):
                    editor.set_lines(element, tag, lines)
    for was, wrap in zip(_only(Wrap, old.path), _only(Wrap, new.path), strict=False):
        if wrap.shape != was.shape and (wrap.body, type(wrap.shape)) == (was.body, type(was.shape)):
            names = {text(each, "wrap_object") for each in members(path, "PathWrapSet")}
            _edit_obstacle(editor, names, was, wrap.shape)


def _kind(point: PathPoint) -> str:
    return "MovingPathPoint" if point.moves else "ConditionalPathPoint" if point.present else "PathPoint"


def _point_set(editor: Editor, part: Muscle | Ligament) -> list[str]:
    lines = []
    for k, point in enumerate(_only(PathPoint, part.path), 1):
        own = [leaf(*each) for each in editor.attachment(point.body).items()]
        own += [line for each in _point_properties(editor, point, IDENTITY).values() for line in each]
        lines += block(_kind(point), own, name=f"{part.name}-P{k}")
    return block("PathPointSet", block("objects", lines))


def _point_properties(editor: Editor, point: PathPoint, frame: Array) -> dict[str, list[str]]:
    """The lines of each property by its tag, for a point that is attached to `frame` on its body."""
    position = moved(inverse(frame), point.position)
    if not point.moves:
        properties = {"location": [leaf("location", position)]}
        if point.present is not None:
            name, low, high = point.present
            properties |= _coordinate(editor, "coordinate", name)
            properties["range"] = [leaf("range", (low + MARGIN, high - MARGIN))]
        return properties
    properties = {}
    for index, axis in enumerate("xyz"):
        shares = [(frame[:3, index] @ move[1], move) for move in point.moves]
        share, (name, _, function, *_) = max(shares, key=lambda pair: abs(pair[0]))
        along = function.scaled(share) if abs(share) > 1e-12 else Polynomial([0])
        tag = f"{axis}_location"
        properties[tag] = block(tag, function_lines(shifted(along, position[index])))
        properties |= _coordinate(editor, f"{axis}_coordinate", name)
    return properties


def _coordinate(editor: Editor, socket: str, name: str) -> dict[str, list[str]]:
    components = editor.components
    if components.version < versions.RELEASE_4:
        return {socket: [leaf(socket, name)]}
    owners = [joint for joint in components["joint"] if name in (each.name for each in coordinates_of(joint))]
    path = f"{editor.path_to(owners[0])}/{name}" if owners else name
    return {f"socket_{socket}": [leaf(f"socket_{socket}", path)]}


def _edit_obstacle(
    editor: Editor, names: set[str], old: Wrap, shape: Cylinder | Sphere | Ellipsoid | Torus
) -> None:
    """Change the wrap object, among those named, that the `old` wrap was read from."""
    components = editor.components
    for holder in components["body"] + components["frame"]:
        for element in members(holder, "WrapObjectSet"):
            if element.name not in names or (place := components.place_of(holder)).body != old.body:
                continue
            if obstacle_shape(element, place.frame) != old.shape:
                continue
            offset = inverse(place.frame) @ shape.pose
            editor.set(element, translation=offset[:3, 3], **_sizes(shape))
            if not np.allclose(shape.pose[:3, :3], old.shape.pose[:3, :3], 0, 1e-14):
                editor.set(element, xyz_body_rotation=angles_of(offset))


def _sizes(shape: Cylinder | Sphere | Ellipsoid | Torus) -> dict[str, Any]:
    match shape:
        case Cylinder():
            return {"radius": shape.radius, "length": shape.length}
        case Sphere():
            return {"radius": shape.radius}
        case Ellipsoid():
            return {"dimensions": shape.radii}
    return {"outer_radius": shape.radius, "inner_radius": shape.tube_radius}
