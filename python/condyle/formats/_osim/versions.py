"""What OpenSim does to a file before it connects the parts: it renames old sockets, and repeated names."""

import re

from condyle.formats._report import Notes
from condyle.formats._xml import Element

#: The formats in which something changed that is read here.
CONNECTORS = 30500
JOINTS_LEAVE_BODIES = 30501
GROUND_LEAVES_BODIES = 30503
JOINTS_GET_FRAMES = 30505
JOINTS_LOSE_REVERSE = 30514
RELEASE_4 = 40000

_OLD_SOCKET = re.compile(r"(?:connector|socket)_(\w+)_connectee_name")
_OLD_ENDS = {"parent_body": "parent_frame", "child_body": "child_frame"}


def name_sockets(model: Element) -> None:
    """Give each component a `<socket_x>` for each of the three older ways to name what it connects to."""
    stack = [model]
    while stack:
        element = stack.pop()
        stack += element.children
        found = [(old[1], child) for child in element.children if (old := _OLD_SOCKET.fullmatch(child.tag))]
        for holder in element.find_all("connectors"):
            found += [(each.name, each.child("connectee_name")) for each in holder.children]
        for name, path in found:
            socket = _OLD_ENDS.get(name, name) if element.tag.endswith("Joint") else name
            element.children.append(
                Element(f"socket_{socket}", {}, path.file, path.line, element, text=path.text)
            )


def rename_repeats(siblings: list[Element], doubts: Notes) -> None:
    """Call the second of a name `name_0`, the third `name_1`, and so on. A path then leads to the first."""
    taken = {element.name for element in siblings}
    repeats: dict[str, int] = {}
    for element in siblings:
        name = element.name
        if not name or name not in repeats:
            repeats[name] = 0
            continue
        while (fresh := f"{name}_{repeats[name]}") in taken:
            repeats[name] += 1
        taken.add(fresh)
        element.attributes["name"] = fresh
        doubts.add("a repeated name, changed as in OpenSim to", fresh)
