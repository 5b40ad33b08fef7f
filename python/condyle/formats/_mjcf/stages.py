"""Bodies of an MJCF model whose joints do not fit into one `Series`.

MuJoCo lets joints of one body repeat each other's motion, as the two hinges of a gear with backlash do.
"""

from condyle.errors import FileFormatError
from condyle.formats._draft import Names
from condyle.formats._frames import IDENTITY
from condyle.formats._mjcf.document import Model
from condyle.formats._mjcf.joints import read_joints
from condyle.formats._mjcf.tree import Node
from condyle.formats._xml import Element


def with_stages(nodes: list[Node], held: dict[str, float], model: Model) -> list[Node]:
    """The nodes, where such a body keeps its last joint and each of the others gets an empty body."""
    names, result = Names(node.name for node in nodes if node.name), []
    for node in nodes:
        if len(node.joints) > 1 and not _fits(node, held, model):
            for joint in node.joints[:-1]:
                name = names.fresh(f"{node.name}_{joint.name}")
                element = Element("body", {}, node.element.file, node.element.line)
                stage = Node(element, node.parent, node.frame, node.in_world, name, False, [joint])
                stage.is_stage, node.parent, node.frame = True, stage, IDENTITY
                result.append(stage)
            del node.joints[:-1]
        result.append(node)
    return result


def _fits(node: Node, held: dict[str, float], model: Model) -> bool:
    """A joint that is faulty by itself does not fit either, and is refused when it is read alone."""
    try:
        read_joints(node.joints, "series", node.frame, held, model)
    except FileFormatError:
        return False
    return True
