"""Reading MJCF."""

from collections.abc import Iterator
from functools import partial

from condyle.formats._draft import MASSLESS, Draft, Inertial, Link, Names
from condyle.formats._mjcf import inertia, pairs
from condyle.formats._mjcf.attachments import Attachments
from condyle.formats._mjcf.contacts import (
    Surface,
    exclude_by_masks,
    frictions,
    rule_for_neighbours,
)
from condyle.formats._mjcf.document import Model, expand_includes, is_true, words
from condyle.formats._mjcf.geoms import Assets, Geom
from condyle.formats._mjcf.joints import read_joints
from condyle.formats._mjcf.keyframes import add_keyframes
from condyle.formats._mjcf.sensors import add_sensors
from condyle.formats._mjcf.springs import is_timed, state_springs
from condyle.formats._mjcf.stages import with_stages
from condyle.formats._mjcf.tree import Node, flatten
from condyle.formats._xml import Allowance, Element
from condyle.shapes import Shape

#: The sections that are read or have no bearing on the physics.
_SECTIONS = words(
    "compiler option size statistic visual default asset worldbody contact equality tendon actuator custom "
    "sensor keyframe"
)
#: The same for the settings. Most of those in <option> tune MuJoCo's solver.
_COMPILER = words(
    "angle eulerseq coordinate autolimits boundmass boundinertia settotalmass balanceinertia inertiafromgeom "
    "inertiagrouprange exactmeshinertia fitaabb meshdir texturedir assetdir strippath discardvisual "
    "convexhull passthrough usethread fusestatic alignfree saveinertial savecompiled savecanonical conflict"
)
_OPTION = words(
    "gravity density viscosity wind magnetic actuatorgroupdisable timestep apirate impratio integrator cone "
    "jacobian solver iterations tolerance ls_iterations ls_tolerance noslip_iterations noslip_tolerance "
    "ccd_iterations ccd_tolerance mpr_iterations mpr_tolerance sdf_iterations sdf_initpoints sleep_tolerance "
    "solmix o_margin o_solref o_solimp o_friction"
)


def read(root: Element, draft: Draft, allowance: Allowance) -> None:
    """Add the bodies in MuJoCo's order, so that `q` is in the order of `qpos`."""
    expand_includes(root, draft.meshes.folder, allowance)
    model = Model(root, draft.left_out)
    _read_options(model, draft)
    nodes = flatten(model)
    if len(nodes) == 1:
        raise root.error("expected at least one <body> in the <worldbody>")
    assets = Assets(model, draft)
    attachments = Attachments(model, nodes, assets, draft)
    attachments.read()
    nodes = with_stages(nodes, attachments.held, model)
    geoms = {node: [Geom(element, holder, model, assets) for element, holder in node.geoms] for node in nodes}
    inertials = [
        MASSLESS if node.is_stage else inertia.bounded(_inertial(node, geoms[node], model), model)
        for node in nodes[1:]
    ]
    wanted, total = model.compiler.number("settotalmass", -1.0), sum(each.mass for each in inertials)
    if wanted > 0 and total > 0:
        inertials = [each.scaled(wanted / total) for each in inertials]
    shapes = _shapes(geoms, model, draft)
    draft.world = shapes[nodes[0]]
    if any(is_timed(joint) for node in nodes for joint in node.joints):
        bare = list(_links(nodes, inertials, {node: [] for node in nodes}, {}, model))
        state_springs(nodes, Draft(draft.file, draft.meshes, links=bare).build())
    draft.links += _links(nodes, inertials, shapes, attachments.held, model)
    attachments.finish()
    add_sensors(model, nodes, geoms, draft)
    add_keyframes(model, nodes, attachments.commands, draft)


def _links(
    nodes: list[Node],
    inertials: list[Inertial],
    shapes: dict[Node, list[Shape]],
    held: dict[str, float],
    model: Model,
) -> Iterator[Link]:
    names = Names(joint.name for node in nodes for joint in node.joints)
    for node, inertial in zip(nodes[1:], inertials, strict=True):
        assert node.name is not None and node.parent is not None
        name = node.joints[0].name if len(node.joints) == 1 else names.fresh(node.name)
        joint, in_parent, in_child = read_joints(node.joints, name, node.frame, held, model)
        yield Link(
            node.element, node.name, node.parent.name, joint, inertial, in_parent, in_child, shapes[node]
        )


def _read_options(model: Model, draft: Draft) -> None:
    model.note_unread(model.compiler, _COMPILER)
    model.note_unread(
        model.option,
        _OPTION | ({"collision"} if model.option.attributes.get("collision") != "predefined" else set()),
    )
    if model.flags.attributes.get("override") == "enable":
        draft.left_out.add("the override of every contact's friction (o_friction)")
    draft.gravity = model.option.vector("gravity", (0, 0, -9.81)) * model.enabled("gravity")
    if model.option.number("density", 0.0) or model.option.number("viscosity", 0.0):
        draft.left_out.add("the drag of a fluid (density and viscosity in <option>)")
    if model.option.attributes.get("actuatorgroupdisable"):
        draft.left_out.add("actuatorgroupdisable, so every motor is there")
    for section in model.root.children:
        if section.tag not in _SECTIONS:
            for entry in section.children or [section]:
                if entry.tag not in ("skin", "deformable", "extension"):
                    draft.left_out.add(f"<{section.tag}>", entry.label)


def _inertial(node: Node, geoms: list[Geom], model: Model) -> Inertial:
    rule = model.compiler.choice("inertiafromgeom", ("true", "false", "auto"), "auto")
    if rule == "true" or (rule == "auto" and not node.inertials):
        derived = inertia.combined([geom.inertial() for geom in geoms])
        if derived.mass:
            return derived
    for element, holder in node.inertials:
        return inertia.stated(element, model).placed(holder)
    # This is where MuJoCo puts the mass that `boundmass` gives to an empty body.
    return (
        MASSLESS._replace(com=model.pose(node.element)[:3, 3])
        if "boundmass" in model.compiler.attributes
        else MASSLESS
    )


def _shapes(geoms: dict[Node, list[Geom]], model: Model, draft: Draft) -> dict[Node, list[Shape]]:
    listed = pairs.listed(model, {geom.element.name for own in geoms.values() for geom in own})
    paired = {pair.required(key) for pair in listed for key in ("geom1", "geom2")}
    surfaces = {geom: Surface.of(geom.element, node.is_static) for node, own in geoms.items() for geom in own}
    friction = frictions(list(surfaces.values()), model)
    shapes: dict[Node, list[Shape]] = {node: [] for node in geoms}
    colliding: dict[str | None, set[Surface]] = {}
    for node, own in geoms.items():
        for geom in own:
            if draft.meshes.wanted or "mesh" not in geom.element.attributes:
                name = geom.element.name if geom.element.name in paired else None
                draft.add_shape(
                    shapes[node], geom.element, partial(geom.shape, friction.get(surfaces[geom]), name)
                )
                if surfaces[geom] in friction:
                    colliding.setdefault(node.name, set()).add(surfaces[geom])
    mocap = {node.name for node in geoms if node.parent is not None and is_true(node.element, "mocap")}
    rule_for_neighbours(mocap, {node.name for node in geoms if node.is_stage}, model, draft)
    exclude_by_masks(colliding, draft)
    pairs.add_pairs(listed, list(shapes.values()), model, draft)
    return shapes
