"""Changing a few properties of an OpenSim file, and keeping every other byte."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._draft import Names
from condyle.formats._frames import inverse
from condyle.formats._osim import versions
from condyle.formats._osim.components import Components, members
from condyle.formats._per_axis import angles_about
from condyle.formats._xml import Document, Element
from condyle.formats._xml_out import Content, block, leaf


def angles_of(pose: Array) -> Array:
    """Its rotation as OpenSim states one: about the moving x, y and z axes."""
    return np.asarray(angles_about(np.eye(3), pose[None])[0])


class Editor:
    """Collects the changes, and applies them all in `source`."""

    def __init__(self, document: Document) -> None:
        self.document, self.components = document, Components(document.root)
        self._replaced: dict[Element, list[str]] = {}
        self._renamed: dict[Element, str] = {}
        #: New children by their parent, and then by the new lists that they go into.
        self._added: dict[Element, dict[tuple[str, ...], list[str]]] = defaultdict(dict)

    def _check(self, element: Element) -> None:
        own = self.document.root.file
        for part in (element, *element.children):
            if part.file != own:
                raise ModelError(
                    f"{element.label!r} is kept in {part.file}, so it cannot be changed in a copy of {own}; "
                    "make the two one file"
                )

    def _written(self, element: Element, *tags: str) -> list[Element]:
        """The children that stand inside it in the file, and were not added by the reader."""
        return [c for c in element.children if element.start < c.start < element.close and c.tag in tags]

    def set(self, element: Element, **properties: Content) -> None:
        for tag, value in properties.items():
            self.set_lines(element, tag, [leaf(tag, value)])

    def set_lines(self, element: Element, tag: str, lines: list[str]) -> None:
        """Put `lines` in place of the property `tag`, which may also be written as `<Kind name="tag">`."""
        self._check(element)
        named = [child for child in element.children if child.name == tag]
        if found := self._written(element, tag) or named:
            self._replaced[found[0]] = lines
        else:
            self._added[element]["", tag] = lines

    def replace(self, element: Element, lines: list[str]) -> None:
        self._check(element)
        self._replaced[element] = lines

    def remove(self, parent: Element, *tags: str) -> None:
        for child in self._written(parent, *tags):
            self.replace(child, [])

    def rename(self, element: Element, tag: str) -> None:
        self._check(element)
        self._renamed[element] = tag

    def append(self, element: Element, lists: tuple[str, ...], lines: list[str]) -> None:
        """Add an object to the nested `lists` of `element`, such as `("MarkerSet", "objects")`."""
        while lists and (found := self._written(element, lists[0])):
            element, lists = found[0], lists[1:]
        self._check(element)
        self._added[element].setdefault(lists, []).extend(lines)

    def attachment(self, body: str | None, socket: str = "parent_frame", old: str = "body") -> dict[str, str]:
        """The property that attaches a point to a body."""
        if self.components.version < versions.RELEASE_4:
            return {old: body or "ground"}
        return {f"socket_{socket}": self.path_of(body)}

    def path_of(self, body: str | None) -> str:
        return "/ground" if body is None else self.path_to(self.components.bodies[body])

    def path_to(self, component: Element) -> str:
        steps = []
        while component is not self.components.model:
            steps.append(component.tag.lower() if component.tag.endswith("Set") else component.name)
            component = self.components.owner(component)
        return "/" + "/".join(reversed(steps))

    @cached_property
    def _users(self) -> dict[Element | None, list[Element]]:
        """For each offset frame, the components that have a socket on it."""
        names = {frame.name for frame in self.components["frame"] if frame.tag == "PhysicalOffsetFrame"}
        users, stack = defaultdict(list), [self.components.model]
        while stack:
            element = stack.pop()
            stack += element.children
            for child in element.children:
                if child.tag.startswith("socket_") and child.text.rpartition("/")[2] in names:
                    users[self.components.connected(element, child.tag)].append(element)
        return users

    def can_move(self, frame: Element | None, *users: Element) -> bool:
        """Whether it is an offset frame that carries nothing but geometry and these users."""
        if (
            frame is None
            or frame.tag != "PhysicalOffsetFrame"
            or members(frame, "WrapObjectSet", "components")
        ):
            return False
        return all(user in users for user in self._users[frame])

    def move(self, frame: Element, pose: Array) -> None:
        """Put an offset frame at `pose` in its body's frame."""
        now = self.components.place_of(frame).frame
        offset = inverse(self.components.place(frame, "parent").frame) @ pose
        self.set(frame, translation=offset[:3, 3])
        if not np.array_equal(now[:3, :3], pose[:3, :3]):
            self.set(frame, orientation=angles_of(offset))

    def connect(self, element: Element, socket: str, pose: Array) -> None:
        """Make a socket lead to `pose` on the same body. What else is attached to its frame stays."""
        if self.components.version < versions.RELEASE_4:
            raise ModelError(
                f"the frames of {element.label} cannot be moved in format {self.components.version:.0f}; "
                f"open {element.file} in OpenSim 4 and save it again"
            )
        frame = self.components.connected(element, f"socket_{socket}")
        if frame is not None and self.can_move(frame, element):
            self.move(frame, pose)
            return
        name = Names(each.name for each in members(element, "frames")).fresh(f"{socket}_offset")
        body = self.path_of(self.components.place(element, socket).body)
        settings: dict[str, Content] = {
            "socket_parent": body,
            "translation": pose[:3, 3],
            "orientation": angles_of(pose),
        }
        lines = block("PhysicalOffsetFrame", [leaf(*each) for each in settings.items()], name=name)
        self.append(element, ("frames",), lines)
        self.set(element, **{f"socket_{socket}": name})

    def move_end(self, element: Element, end: int, pose: Array) -> None:
        """Place frame 1 or 2 of a weld or a bushing on its body."""
        if self.components.is_old:
            self.set(
                element, **{f"location_body_{end}": pose[:3, 3], f"orientation_body_{end}": angles_of(pose)}
            )
        else:
            self.connect(element, f"frame{end}", pose)

    def source(self) -> bytes:
        """The changed document, as UTF-8."""
        document, edits = self.document, []
        source = bytearray(document.source)

        def indent(element: Element) -> str:
            before = source[source.rfind(b"\n", 0, element.start) + 1 : element.start].decode()
            return before if before.isspace() else ""

        for element, lines in self._replaced.items():
            start = element.start
            while not lines and source[start - 1] in b" \t\r\n":
                start -= 1
            edits.append((start, document.end_of(element), f"\n{indent(element)}".join(lines)))
        for element in self._added.keys() | self._renamed.keys():
            tag, end = self._renamed.get(element, element.tag), document.end_of(element)
            lines = [line for lists, own in self._added[element].items() for line in _nested(lists, own)]
            added = "".join(f"\t{line}\n{indent(element)}" for line in lines) + f"</{tag}>"
            edits.append((element.start + 1, element.start + 1 + len(element.tag.encode()), tag))
            is_empty = end == element.close
            edits.append(
                (end - 2, end, f">\n{indent(element)}{added}") if is_empty else (element.close, end, added)
            )
        newline = "\r\n" if b"\r\n" in source else "\n"
        for start, end, text in sorted(edits, reverse=True):
            source[start:end] = text.replace("\n", newline).encode()
        return bytes(source)


def _nested(lists: tuple[str, ...], lines: list[str]) -> list[str]:
    """A first tag that is empty marks a property, which goes into no list."""
    for tag in reversed(lists) if lists and lists[0] else ():
        lines = block(tag, lines)
    return lines
