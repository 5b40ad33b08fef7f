"""The nested bodies of an MJCF model, flattened."""

from dataclasses import dataclass, field

from condyle._types import Array
from condyle.formats._draft import Names, by_name
from condyle.formats._frames import IDENTITY, Z, pose, turn_onto, unit
from condyle.formats._mjcf.document import Model, words
from condyle.formats._mjcf.joints import Stated
from condyle.formats._xml import Element

_KNOWN = words("name childclass pos quat axisangle euler xyaxes zaxis mocap user sleep simple fuse")


@dataclass(eq=False)
class Node:
    """A body, or the world, with what it holds. Each item has the pose of the <frame> that it is in."""

    element: Element
    parent: "Node | None"
    #: The pose in the parent and in the world, with every joint at its `ref`.
    frame: Array
    in_world: Array
    #: None for the world.
    name: str | None = None
    is_static: bool = True
    joints: list[Stated] = field(default_factory=list)
    geoms: list[tuple[Element, Array]] = field(default_factory=list)
    sites: list[tuple[Element, Array]] = field(default_factory=list)
    inertials: list[tuple[Element, Array]] = field(default_factory=list)
    #: Whether it is not in the file, and only carries a joint of the body below it.
    is_stage: bool = False


def flatten(model: Model) -> list[Node]:
    """The world and then the bodies, in MuJoCo's order, each with a name."""
    nodes = [Node(model.root, None, IDENTITY, IDENTITY)]
    stack = [(entry, nodes[0], IDENTITY, "main") for entry in model.entries("worldbody")][::-1]
    while stack:
        element, node, holder, childclass = stack.pop()
        match element.tag:
            case "body" | "frame":
                if element.tag == "frame":
                    childclass = model.class_of(element, "class", childclass)
                model.note_unread(element, _KNOWN | {"class"} if element.tag == "frame" else _KNOWN)
                childclass = model.class_of(element, "childclass", childclass)
                holder = holder @ model.pose(element)
                if element.tag == "body":
                    node, holder = Node(element, node, holder, node.in_world @ holder), IDENTITY
                    nodes.append(node)
                stack += [(child, node, holder, childclass) for child in reversed(element.children)]
            case "joint" | "freejoint" | "inertial" if node.parent is None:
                raise element.error("the world cannot have one; put it in a <body>")
            case "joint" | "freejoint":
                node.joints.append(Stated(model.completed(element, childclass), element.name, holder))
            case "geom":
                node.geoms.append((model.completed(element, childclass), holder))
            case "site":
                node.sites.append((model.completed(element, childclass), holder))
            case "inertial":
                node.inertials.append((element, holder))
            case "camera" | "light":
                pass
            case _:
                model.left_out.add(f"<{element.tag}>, with any bodies that it makes", element.label)
                model.lacks_bodies = True
    by_name(site for node in nodes for site, _ in node.sites if site.name)
    _name_and_check(nodes[1:])
    return nodes


def site_frame(site: Element, model: Model) -> Array:
    """A site's pose in the <frame> or the body that holds it."""
    if "fromto" not in site.attributes:
        return model.pose(site)
    start, end = site.vector("fromto", 6).reshape(2, 3)
    with site.located():
        return pose(
            (start + end) / 2, turn_onto(Z, unit(start - end, "fromto")) if (start != end).any() else None
        )


def _name_and_check(bodies: list[Node]) -> None:
    body_names = Names(by_name(node.element for node in bodies if node.element.name))
    joint_names = Names(by_name(joint.element for node in bodies for joint in node.joints if joint.name))
    for index, node in enumerate(bodies, 1):
        assert node.parent is not None
        node.name = node.element.name or body_names.fresh(f"body{index}")
        node.is_static = node.parent.is_static and not node.joints
        for k, joint in enumerate(node.joints):
            if joint.kind == "free" and (len(node.joints) > 1 or node.parent.name is not None):
                raise joint.element.error("a free joint must be the only joint of a body in the <worldbody>")
            if not joint.name:
                wish = node.name if len(node.joints) == 1 else f"{node.name}_{k}"
                node.joints[k] = joint._replace(name=joint_names.fresh(wish))
        if len(node.inertials) > 1:
            raise node.inertials[1][0].error("a body has only one")
