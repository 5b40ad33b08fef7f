"""Objects that an OpenSim model keeps in files of their own, as in `<ForceSet file="forces.xml"/>`."""

import os
from collections.abc import Iterator
from pathlib import Path

from condyle.formats._report import Notes
from condyle.formats._xml import Allowance, Element, read_document

_MOST_FILES = 1000


def references(root: Element) -> Iterator[tuple[Element, str]]:
    """Each element that names a file, with that name. Its children are visited after it is given."""
    stack = [root]
    while stack:
        element = stack.pop()
        name = element.attributes.get("file", "").strip().replace("\\", "/")
        if name not in ("", "Unassigned"):
            yield element, name
        stack += reversed(element.children)


def read_references(root: Element, folder: Path, allowance: Allowance, left_out: Notes) -> None:
    """Give each element that names a file the contents of the object in that file."""
    for count, (element, name) in enumerate(references(root), 1):
        if count > _MOST_FILES:
            raise element.error(f"files refer to each other in a cycle, or there are over {_MOST_FILES}")
        if not os.path.isfile(folder / name):
            left_out.add("the contents of files that were not found", f"{name} (<{element.tag}>)")
            continue
        top = read_document(folder / name, allowance).root
        stored = top if top.tag == element.tag else top.child(element.tag)
        element.attributes = stored.attributes | element.attributes
        element.children = stored.children
