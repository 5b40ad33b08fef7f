"""A skeleton's bodies and joints, and what is tied to them."""

from collections import defaultdict

import numpy as np

from condyle._types import Array
from condyle.joints import Inverted, Joint, SplineCurve
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.shapes import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere
from condyle.viewer import _meshes
from condyle.viewer._drawing import BODY_COLORS, BONE, JOINT, MARKER, SCENERY, SPRING, Drawing
from condyle.viewer._geometry import inverse, placement, size_of, transformed, unit
from condyle.viewer._parts import Part, parts_of
from condyle.viewer._paths import Depth, draw_axis_traces, draw_curve, draw_surface, path_poses, path_range
from condyle.viewer._scene import WORLD, Batch, Color, Rig, TriangleMesh

#: The radius of a joint's symbol, as a share of its body's length.
_SYMBOL = 0.075
#: The length of a body when nothing in the skeleton has one, in metres.
_DEFAULT_LENGTH = 0.3
#: Among muscles, colour is kept for their activation.
_IVORY: Color = (0.9, 0.86, 0.76)
#: More markers than this, such as the sites of a model's muscles, would bury the model.
_MOST_MARKERS = 200
_TRACES = "lines at a spline joint: the paths of its origin and of the tips of its axes"


def body_lengths(skeleton: Skeleton) -> Array:
    """A length for each body that sets the size of its symbols, in metres."""
    sockets = _sockets(skeleton)
    lengths = np.zeros(len(skeleton.bodies))
    for index, body in enumerate(skeleton.bodies):
        ends = np.array([body.com, *sockets[body.name]]) - body.in_child[:3, 3]
        lengths[index] = max(np.linalg.norm(ends, axis=-1).max(), 1.5 * _ellipsoid(body)[0].max())
    typical = np.median(lengths[lengths > 0]) if lengths.any() else _DEFAULT_LENGTH
    return np.where(lengths > 0, np.clip(lengths, typical / 4, 2 * typical), typical)


def draw_skeleton(drawing: Drawing, skeleton: Skeleton, q: Array, lengths: Array, rig: Rig | None) -> None:
    """Everything but the world's planes. `q` is `(frames, nq)`."""
    nodes: dict[str | None, int] = {name: index + 1 for index, name in enumerate(skeleton.body_names)}
    nodes[None] = WORLD
    sockets = _sockets(skeleton)
    radii = (_SYMBOL * lengths).tolist()
    heaviest = max((body.mass for body in skeleton.bodies), default=0.0)
    # A soft shape that touches only in pairs, such as a heel's in an OpenSim model, does not show its body.
    shaped = {body.name for body in skeleton.bodies if any(s.collide or not s.stiffness for s in body.shapes)}
    # A path's frames explain a schematic, but only bristle out of a model that has shapes throughout.
    drawing.layers["frames"] = (
        any(body.mass > 0 and body.name not in shaped for body in skeleton.bodies) or not shaped
    )
    # Among many bodies with shapes, the few without are links of a joint, whose inertia is often made up.
    drawing.layers["inertia"] = len(shaped) <= 4 * (len(skeleton.bodies) - len(shaped))
    q_start = v_start = 0
    for index, (body, radius) in enumerate(zip(skeleton.bodies, radii, strict=True)):
        node, color = index + 1, _IVORY if skeleton.muscles else BODY_COLORS[index % len(BODY_COLORS)]
        for shape in body.shapes:
            _draw_shape(drawing, node, shape, color, 4 * lengths[index])
        # Among bodies with shapes, one that is massless or welded to them is a mere frame or sensor.
        is_detail = shaped and (body.mass == 0 or (body.joint.nv == 0 and body.parent in shaped))
        is_schematic = body.name not in shaped and not is_detail
        if is_schematic:
            _draw_inertia(drawing, node, body, color, 1.8 * radius * np.cbrt(body.mass / (heaviest or 1)))
            ends = np.array([body.in_child[:3, 3], *sockets[body.name]])
            drawing.rods("joints", node, body.com if body.mass else ends[0], ends, 0.3 * radius, BONE)
        parts = [body.in_parent, *parts_of(body.joint, q_start, v_start), inverse(body.in_child)]
        draw_joint(drawing, nodes[body.parent], node, parts, radius, is_schematic, q, rig)
        q_start, v_start = q_start + body.joint.nq, v_start + body.joint.nv

    decor = [shape for shape in skeleton.world if isinstance(shape, Mesh) and not shape.collide]
    is_indoors = any(_is_room(mesh, skeleton.body_poses(q[0])[:, :3, 3], lengths) for mesh in decor)
    for shape in skeleton.world:
        if not isinstance(shape, Plane):
            _draw_shape(
                drawing, WORLD, shape, SCENERY, 0.0, "room" if is_indoors and shape in decor else "shapes"
            )
    drawing.layers["markers"] = len(skeleton.markers) <= _MOST_MARKERS
    radius = float(np.median(radii)) if radii else _SYMBOL * _DEFAULT_LENGTH
    for loop in skeleton.loops:
        _draw_symbol(drawing, nodes[loop.body_b], loop.in_b, loop.joint, radius)
    for marker in skeleton.markers:
        drawing.balls("markers", nodes[marker.body], marker.position, 0.4 * radius, MARKER)
    if springs := skeleton.springs:
        drawing.add_batch(
            Batch(
                _meshes.coil(),
                "springs",
                np.array([nodes[spring.body_a] for spring in springs]),
                placement([spring.point_a for spring in springs], 0.45 * radius),
                np.tile(SPRING, (len(springs), 1)),
                far_nodes=np.array([nodes[spring.body_b] for spring in springs]),
                far_points=np.array([spring.point_b for spring in springs]),
            )
        )


def draw_sticks(drawing: Drawing, skeleton: Skeleton, poses: Array, view_size: float) -> None:
    """Lines from each body to its parent, if the bodies at `poses` are too small to make out."""
    nodes = {name: index + 1 for index, name in enumerate(skeleton.body_names)}
    pairs = [(nodes[body.name], nodes[body.parent]) for body in skeleton.bodies if body.parent]
    if len(pairs) < 40:
        return
    children, parents = np.transpose(pairs)
    if np.linalg.norm(poses[children, :3, 3] - poses[parents, :3, 3], axis=1).mean() < view_size / 80:
        origins = np.zeros((len(pairs), 3))
        sticks = children, placement(origins, view_size / 500), np.tile(BONE, (len(pairs), 1))
        drawing.add_batch(Batch(_meshes.rod(4), "sticks", *sticks, far_nodes=parents, far_points=origins))


def _sockets(skeleton: Skeleton) -> dict[str | None, list[Array]]:
    """Where other bodies are jointed to each body, in its frame."""
    sockets = defaultdict(list)
    for body in skeleton.bodies:
        centre = body.joint.transform(body.joint.neutral)[:, 3]
        # A short path far from its frame's origin, as in OpenSim's knees, is itself the place of the joint.
        span = path_range(body.joint) if centre[:3].any() else None
        if span is None or 2 * size_of(path_poses(body.joint, span, 5)[..., :3, 3]) > np.linalg.norm(
            centre[:3]
        ):
            centre = np.eye(4)[3]
        sockets[body.parent].append((body.in_parent @ centre)[:3])
    for loop in skeleton.loops:
        sockets[loop.body_a].append(loop.in_a[:3, 3])
        sockets[loop.body_b].append(loop.in_b[:3, 3])
    return sockets


def _is_room(mesh: Mesh, origins: Array, lengths: Array) -> bool:
    """Whether a mesh of the world lies all round the bodies at `origins`, and dwarfs them."""
    corners = transformed(mesh.pose, mesh.vertices)
    is_around = ((corners.min(axis=0) < origins) & (origins < corners.max(axis=0))).all()
    return bool(len(origins) and is_around and size_of(corners) > 4 * (size_of(origins) + lengths.max()))


def _draw_shape(
    drawing: Drawing, node: int, shape: Shape, default_color: Color, plane_size: float, layer: str = "shapes"
) -> None:
    match shape:
        case Sphere():
            mesh, matrix = _meshes.sphere(drawing.sides), placement(scale=shape.radius)
        case Capsule():
            mesh = _meshes.capsule(round(shape.length / shape.radius, 4), drawing.sides)
            matrix = placement(scale=shape.radius)
        case Cylinder():
            mesh = _meshes.rod(drawing.sides)
            matrix = placement((0, 0, -shape.length / 2), (shape.radius, shape.radius, shape.length))
        case Box():
            mesh, matrix = _meshes.CUBE, placement(scale=shape.size)
        case Mesh():
            mesh, matrix = TriangleMesh(shape.vertices, shape.faces), np.eye(4)
        case _:
            mesh, matrix = _meshes.SQUARE, placement(scale=plane_size)
    *color, opacity = shape.color or (*default_color, 1.0)
    if opacity == 0:
        drawing.add("hidden shapes", node, mesh, shape.pose @ matrix, JOINT, opacity=0.4)
    else:
        drawing.add(layer, node, mesh, shape.pose @ matrix, color, opacity=opacity)


def _ellipsoid(body: Body) -> tuple[Array, Array]:
    """The semi-axes and axes of the solid ellipsoid that has the body's mass and inertia."""
    if body.mass == 0:
        return np.zeros(3), np.eye(3)
    moments, axes = np.linalg.eigh(body.inertia)
    return np.sqrt(np.maximum(2.5 * (moments.sum() - 2 * moments) / body.mass, 0)), axes * np.linalg.det(axes)


def _draw_inertia(drawing: Drawing, node: int, body: Body, color: Color, point_radius: float) -> None:
    semi_axes, axes = _ellipsoid(body)
    if semi_axes.any():
        # A thin rod or plate is given enough thickness to be seen.
        matrix = placement(body.com, np.maximum(semi_axes, semi_axes.max() / 16), axes)
        drawing.add("inertia", node, _meshes.sphere(drawing.sides), matrix, color, opacity=0.48)
    elif body.mass > 0:
        drawing.balls("inertia", node, body.com, point_radius, color)


def draw_joint(
    drawing: Drawing,
    parent: int,
    child: int,
    parts: list[Part | Array],
    radius: float,
    is_schematic: bool,
    q: Array,
    rig: Rig | None,
) -> None:
    """The first moving part is fixed in the parent and the last in the child; others are not drawn."""
    moving = [(place, part) for place, part in enumerate(parts) if isinstance(part, Part)]
    if not moving:
        return
    (head, first), (tail, last) = moving[0], moving[-1]
    in_parent, in_child = _product(parts[:head]), inverse(_product(parts[tail + 1 :]))
    if not is_schematic and _is_buried(first.joint, radius):
        poses, length = in_parent @ path_poses(first.joint, first.joint.domain, 129), 4 * radius
        draw_axis_traces(drawing, parent, poses, length, length / 50)
        if first is last:
            drawing.triads("paths", child, in_child, length, bold=True)
        if _TRACES not in drawing.notes:
            drawing.notes.append(_TRACES)
    if not isinstance(first.joint, Inverted):
        _draw_path(drawing, parent, in_parent, first, radius, q, rig)
    if isinstance(last.joint, Inverted) and path_range(last.joint.joint) is not None:
        _draw_path(drawing, child, in_child, last._replace(joint=last.joint.joint), radius, q, rig)
    elif is_schematic:
        _draw_symbol(drawing, child, in_child, last.joint, radius)
    if is_schematic and first.joint.nv == 1 and path_range(first.joint) is None:
        twist = first.joint.jacobian(first.joint.neutral)[:, 0]
        if not twist[:3].any():
            travel = q[:, first.q_start]
            slider = rig.sliders[first.v_start] if rig else None
            low, high = (slider.low, slider.high) if slider else (travel.min(), travel.max())
            rail = (in_parent @ first.joint.transform([[low], [high]]))[:, :3, 3]
            drawing.rods("joints", parent, rail[0], rail[1], 0.2 * radius, BONE)


def _is_buried(joint: Joint, radius: float) -> bool:
    """Whether the joint is a spline curve that is so short that its bodies' shapes would hide it."""
    return (
        isinstance(joint, SplineCurve) and size_of(path_poses(joint, joint.domain, 9)[:, :3, 3]) < 2 * radius
    )


def _product(poses: list[Part | Array]) -> Array:
    product = np.eye(4)
    for pose in poses:
        assert not isinstance(pose, Part)
        product = product @ pose
    return product


def _draw_path(
    drawing: Drawing, node: int, base: Array, part: Part, radius: float, q: Array, rig: Rig | None
) -> None:
    """The part's curve or surface, if it has one, with the joint's frame at `base` in the node."""
    joint = part.joint
    if (span := path_range(joint)) is None:
        return
    if joint.nv == 1:
        poses = base @ path_poses(joint, span, 257)
        draw_curve(drawing, node, poses, max(1.6 * radius, size_of(poses[:, :3, 3]) / 16))
        return
    depth = None
    if joint.nv == 3:
        values, slider = q[:, part.q_start + 2], part.v_start + 2
        low, high = (
            (rig.sliders[slider].low, rig.sliders[slider].high) if rig else (values.min(), values.max())
        )
        depth = Depth(values, low, max(high, low + 1e-9), slider)
    draw_surface(drawing, node, base, joint, span, depth)


def _draw_symbol(drawing: Drawing, node: int, pose: Array, joint: Joint, radius: float) -> None:
    """A cylinder for each turn, a block for slides, a sphere for three turns, and a bead on a path."""
    if joint.nv in (0, 6):
        return
    origin, axes = pose[:3, 3], pose[:3, :3]
    if path_range(joint) is not None:
        drawing.balls("joints", node, origin, 0.5 * radius, JOINT)
        return
    turns = [axes @ unit(twist[:3]) for twist in joint.jacobian(joint.neutral).T if twist[:3].any()]
    if len(turns) >= 3:
        drawing.balls("joints", node, origin, radius, JOINT)
    elif turns:
        reach = 1.3 * radius * np.array(turns)
        drawing.rods("joints", node, origin - reach, origin + reach, 0.8 * radius, JOINT)
    else:
        drawing.add("joints", node, _meshes.CUBE, pose @ placement(scale=1.6 * radius), JOINT)
