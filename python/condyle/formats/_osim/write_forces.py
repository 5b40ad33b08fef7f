"""Writing changed bushings, thrusters and contact geometry into a copy of a model."""

import numpy as np

from condyle.formats._frames import inverse
from condyle.formats._osim.components import is_active
from condyle.formats._osim.contact import PLANE_IN_HALF_SPACE, named_geometry
from condyle.formats._osim.editor import Editor, angles_of
from condyle.formats._report import Notes
from condyle.model._pairs import held_shapes
from condyle.model._skeleton import Skeleton
from condyle.shapes import Shape, Sphere


def edit_bushings(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    elements = [each for each in editor.components["force"] if each.tag == "BushingForce" and is_active(each)]
    if not len(elements) == len(original.bushings) == len(changed.bushings):
        return
    for element, old, new in zip(elements, original.bushings, changed.bushings, strict=True):
        if (new.body_a, new.body_b) != (old.body_a, old.body_b):
            continue
        for kind in ("stiffness", "damping"):
            if not np.array_equal(gains := getattr(new, kind), getattr(old, kind)):
                editor.set(element, **{f"rotational_{kind}": gains[:3], f"translational_{kind}": gains[3:]})
        for k, before, after in ((1, old.in_a, new.in_a), (2, old.in_b, new.in_b)):
            if not np.array_equal(before, after):
                editor.move_end(element, k, after)


def edit_thrusters(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    old, new = ({each.name: each.point for each in skeleton.thrusters} for skeleton in (original, changed))
    for element in editor.components["force"]:
        name = element.name
        if element.tag == "PointActuator" and name in old and name in new and (old[name] != new[name]).any():
            editor.set(element, point=new[name])


def _named(skeleton: Skeleton) -> dict[str | None, tuple[str | None, Shape]]:
    return {
        shape.name: (body, shape)
        for body, shape in held_shapes(skeleton.world, skeleton.bodies)
        if shape.name
    }


def edit_contact_geometry(editor: Editor, original: Skeleton, changed: Skeleton) -> None:
    old, new = _named(original), _named(changed)
    for element, name in named_geometry(editor.components).items():
        if name not in old or name not in new or old[name][0] != new[name][0]:
            continue
        before, after = old[name][1], new[name][1]
        if isinstance(before, Sphere) and isinstance(after, Sphere) and before.radius != after.radius:
            editor.set(element, radius=after.radius)
        if type(before) is type(after) and not np.array_equal(before.pose, after.pose):
            local = inverse(editor.components.place(element, "frame", "body_name").frame) @ after.pose
            local = local if isinstance(after, Sphere) else local @ inverse(PLANE_IN_HALF_SPACE)
            editor.set(element, location=local[:3, 3], orientation=angles_of(local))


def note_contact_shapes(written: Skeleton, wanted: Skeleton, tolerance: float, notes: Notes) -> None:
    """Name the soft shapes that the new file, read back, has otherwise than the skeleton."""

    def numbers(shape: Shape) -> list[float]:
        sizes = [getattr(shape, "radius", 0.0), shape.stiffness or 0.0, shape.dissipation, shape.collide]
        return [*shape.pose.ravel(), *np.broadcast_to(shape.friction, 2), *sizes]

    found = _named(written)
    for body, shape in held_shapes(wanted.world, wanted.bodies):
        holder, own = found.get(shape.name, (None, None))
        if own is None and shape.stiffness is None:
            continue
        if (
            own is None
            or holder != body
            or not np.allclose(numbers(own), numbers(shape), tolerance, tolerance)
        ):
            notes.add(
                "changes that the file does not take, to contact shapes", shape.name or body or "ground"
            )


#: Each writes what differs between the file's own skeleton and the changed one.
EDITS = (edit_bushings, edit_thrusters, edit_contact_geometry)
