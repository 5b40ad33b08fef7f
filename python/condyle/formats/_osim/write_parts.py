"""Writing changed masses, geometry, markers, springs and constraints into a copy of a model."""

import numpy as np

from condyle._types import Array
from condyle.formats._frames import inverse, moved
from condyle.formats._osim import links, versions
from condyle.formats._osim.components import is_active, members, text, vector
from condyle.formats._osim.custom_joint import function_lines
from condyle.formats._osim.editor import Editor
from condyle.formats._xml import Element
from condyle.formats._xml_out import Content, block, leaf
from condyle.model._attachments import Marker
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.model._stretch import Stretch

_MOMENTS = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}


def edit_body(editor: Editor, element: Element, old: Body, new: Body) -> None:
    # A body that closes a loop of joints is shared evenly with its copies.
    whole = float(vector(element, "mass", (0,))[0]) / old.mass if old.mass else 1.0
    if new.mass != old.mass:
        editor.set(element, mass=new.mass * round(whole))
    if not np.array_equal(new.com, old.com):
        editor.set(element, mass_center=new.com)
    if not np.array_equal(new.inertia, old.inertia):
        moments = {f"inertia_{axes}": new.inertia[at] * round(whole) for axes, at in _MOMENTS.items()}
        is_split = editor.components.version < versions.CONNECTORS
        editor.set(element, **(moments if is_split else {"inertia": list(moments.values())}))


def _has_its_size(old: Body, new: Body) -> bool:
    """Whether the file's body is already the scaled one, as it is in a copy that was saved after scaling."""
    gyration = np.allclose(old.inertia * new.mass, new.inertia * old.mass, 1e-5, 0)
    return gyration and np.allclose(old.com, new.com, 1e-5, 0)


def edit_geometry(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    """Stretch what is drawn on each body by its `scale`."""
    components = editor.components
    stretches = {
        body.name: Stretch(body.scale)
        for body in changed.bodies
        if (body.scale != 1).any() and not _has_its_size(original.body(body.name), body)
    }
    for holder in components["body"] + components["frame"] if stretches else ():
        pieces = members(holder, "attached_geometry", "geometry") + holder.find_all("VisibleObject")
        if not pieces or (place := components.place_of(holder)).body not in stretches:
            continue
        stretch = stretches[place.body or ""]
        for piece in pieces:
            factors = vector(piece, "scale_factors", (1, 1, 1)) * stretch.within(place.frame).factors
            editor.set(piece, scale_factors=factors)
        if editor.can_move(holder):
            editor.move(holder, stretch.of_pose(place.frame))


def local_point(editor: Editor, element: Element, position: Array) -> Array:
    """A point of a body, in the frame that a marker or a path point is attached to."""
    return moved(inverse(editor.components.place(element, "parent_frame", "body").frame), position)


def edit_markers(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    old, new = ({marker.name: marker for marker in each.markers} for each in (original, changed))
    elements = {element.name: element for element in editor.components["marker"]}

    def lines(marker: Marker) -> list[str]:
        settings: dict[str, Content] = {
            **editor.attachment(marker.body),
            "location": marker.position,
            "fixed": marker.fixed,
        }
        return block("Marker", [leaf(*each) for each in settings.items()], name=marker.name)

    for name in (old.keys() - new.keys()) & elements.keys():
        editor.replace(elements[name], [])
    for name, marker in new.items():
        if name not in elements:
            editor.append(editor.components.model, ("MarkerSet", "objects"), lines(marker))
        elif name not in old or old[name].body != marker.body:
            editor.replace(elements[name], lines(marker))
        elif marker != old[name]:
            location = local_point(editor, elements[name], marker.position)
            editor.set(elements[name], location=location, fixed=marker.fixed)


def _active(editor: Editor, role: str, *tags: str) -> list[Element]:
    return [element for element in editor.components[role] if element.tag in tags and is_active(element)]


def edit_springs(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    elements = _active(editor, "force", "PointToPointSpring")
    for element, old, new in zip(elements, original.springs, changed.springs, strict=False):
        if new != old and (new.body_a, new.body_b) == (old.body_a, old.body_b):
            editor.set(
                element,
                point1=new.point_a,
                point2=new.point_b,
                stiffness=new.stiffness,
                rest_length=new.length,
            )


def edit_loops(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    # The loops that close a ring of joints come first, and have no constraint in the file.
    elements = _active(editor, "constraint", "PointConstraint", "WeldConstraint", *links.ENDS)[::-1]
    for element, old, new in zip(elements, original.loops[::-1], changed.loops[::-1], strict=False):
        if element.tag in links.ENDS and new != old and (new.body_a, new.body_b) == (old.body_a, old.body_b):
            ends = zip(links.ENDS[element.tag][1], (new.in_a, new.in_b), strict=True)
            editor.set(element, **{tag: frame[:3, 3] for tag, frame in ends})
            if element.tag == "ConstantDistanceConstraint" and new.joint != old.joint:
                length = np.linalg.norm(new.joint.transform(new.joint.neutral)[:3, 3])
                editor.set(element, constant_distance=float(length))
            continue
        if (new.body_a, new.body_b, new.joint) != (old.body_a, old.body_b, old.joint):
            continue
        for k, before, after in ((1, old.in_a, new.in_a), (2, old.in_b, new.in_b)):
            if np.array_equal(before, after):
                continue
            if element.tag == "PointConstraint":
                editor.set(element, **{f"location_body_{k}": after[:3, 3]})
            else:
                editor.move_end(element, k, after)


def edit_couplings(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    old, new = ({each.follower: each for each in skeleton.couplings} for skeleton in (original, changed))
    for element in _active(editor, "constraint", "CoordinateCouplerConstraint"):
        follower, tag = text(element, "dependent_coordinate_name"), "coupled_coordinates_function"
        if follower in old and follower not in new:
            editor.replace(element, [])
        elif follower in old and new[follower] != old[follower]:
            editor.set(element, independent_coordinate_names=new[follower].leader, scale_factor=1)
            editor.set_lines(element, tag, block(tag, function_lines(new[follower].function)))


#: Each writes what differs between the file's own skeleton and the changed one.
EDITS = (edit_geometry, edit_markers, edit_springs, edit_loops, edit_couplings)
