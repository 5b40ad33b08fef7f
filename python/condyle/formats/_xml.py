"""XML as model files really hold it, read into elements that know their file and line."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from condyle._files import decode
from condyle._types import Array
from condyle.errors import FileFormatError, InputError, ModelError

#: The most bytes, and the most elements, in a model together with the files that it includes.
SIZE_LIMIT = 128 * 2**20
ELEMENT_LIMIT = 1_000_000
#: The deepest nesting of elements. MJCF nests each link of a chain in the one before.
DEPTH_LIMIT = 25_000
#: Larger numbers stand for infinity. Below this, no product that an importer forms can overflow.
HUGE = 1e30

_NUMBER = re.compile(
    r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.ASCII | re.IGNORECASE
)
_SKIPPED = re.compile(rb"<!--|<!\[CDATA\[|<\?")
_CLOSERS = {b"<!--": b"-->", b"<![CDATA[": b"]]>", b"<?": b"?>"}
_BARE_AMPERSAND = re.compile(rb"&(?!#?\w{1,32};)")
#: An attribute with no space before the next, which the peers' parsers let pass.
_CRAMPED = re.compile(rb'(="[^"<>=]*")(?=[A-Za-z]+=")')
#: DEL stands in for a bare ampersand while expat reads, since every byte must keep its offset.
_AMPERSAND = "\x7f"
_CONTROLS_BLANKED = bytes(
    32 if byte == 127 or (byte < 32 and byte not in b"\t\n\r") else byte for byte in range(256)
)
_ALL_BLANKED = bytes(byte if byte in b"\n\r" else 32 for byte in range(256))


@dataclass(slots=True, eq=False, repr=False)
class Element:
    """One element. Elements compare and hash by identity."""

    tag: str
    attributes: dict[str, str]
    file: str
    line: int
    parent: "Element | None" = None
    children: list["Element"] = field(default_factory=list)
    text: str = ""
    #: Offsets in `Document.source` of the opening tag, and of the closing tag or what follows an empty one.
    start: int = 0
    close: int = 0

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    @property
    def label(self) -> str:
        """What to call the element in a list of things."""
        return self.name or f"<{self.tag}> on line {self.line}"

    def find(self, *tags: str) -> "Element | None":
        """The first child that has one of these tags."""
        return next((child for child in self.children if child.tag in tags), None)

    def find_all(self, tag: str) -> list["Element"]:
        return [child for child in self.children if child.tag == tag]

    def find_one(self, tag: str) -> "Element | None":
        """The child with this tag. Only a plain one may be repeated, and then word for word."""
        found = self.find_all(tag)
        for other in found[1:]:
            if other.children or (other.attributes, other.text) != (found[0].attributes, found[0].text):
                raise other.error(f"only one is allowed here, and there is another on line {found[0].line}")
        return found[0] if found else None

    def child(self, tag: str) -> "Element":
        """The child with this tag, which must exist."""
        found = self.find_one(tag)
        if found is None:
            raise self.error(f"expected a <{tag}> inside it")
        return found

    def error(self, message: str) -> FileFormatError:
        named = f" {self.name[:100]!r}" if self.name else ""
        return FileFormatError(f"{self.file}, line {self.line}: <{self.tag[:100]}>{named}: {message}")

    @contextmanager
    def located(self) -> Iterator[None]:
        """Report a constructor's complaint as a fault of this element."""
        try:
            yield
        except (InputError, ModelError) as error:
            raise self.error(str(error)) from None

    def required(self, attribute: str) -> str:
        if not self.attributes.get(attribute, "").strip():
            raise self.error(f"the attribute {attribute!r} is missing or empty")
        return self.attributes[attribute]

    def choice(self, attribute: str, choices: Collection[str], default: str) -> str:
        value = self.attributes.get(attribute, default).strip()
        if value not in choices:
            raise self.error(f"{attribute} must be one of {', '.join(choices)}, got {value[:40]!r}")
        return value

    def number(self, attribute: str, default: float | None = None, *, infinite: bool = False) -> float:
        """An attribute that holds one number. Without a default it is required."""
        if default is not None and attribute not in self.attributes:
            return default
        return self.parse(self.required(attribute), attribute, 1, infinite=infinite)[0]

    def vector(self, attribute: str, default: tuple[float, ...] | int, *, infinite: bool = False) -> Array:
        """An attribute that holds as many numbers as `default`. A count in its place makes it required."""
        if isinstance(default, int):
            return np.array(self.parse(self.required(attribute), attribute, default, infinite=infinite))
        if not self.attributes.get(attribute, "").strip():
            return np.array(default, float)
        return self.vector(attribute, len(default), infinite=infinite)

    def parse(self, text: str, what: str, count: int | None = None, *, infinite: bool = False) -> list[float]:
        """The numbers in `text`, whatever the locale."""
        values = []
        for word in text.split():
            if not _NUMBER.fullmatch(word):
                raise self.error(f"{what} must hold numbers, got {word[:40]!r}{_hint(word)}")
            value = float(word)
            if abs(value) >= HUGE:
                if not infinite:
                    raise self.error(f"{what} must be finite and below {HUGE:g}, got {word[:40]}")
                value = math.copysign(math.inf, value)
            values.append(value)
        if count is not None and len(values) != count:
            raise self.error(f"{what} must hold {count} number{'s' * (count != 1)}, got {len(values)}")
        return values


def _hint(word: str) -> str:
    if "$" in word:
        return "; expand the file with xacro first"
    return "; write a point as the decimal mark, and spaces between numbers" if "," in word else ""


@dataclass
class Allowance:
    """What is left of the limits, as one file after another is read."""

    size: int = SIZE_LIMIT
    elements: int = ELEMENT_LIMIT


@dataclass(frozen=True)
class Document:
    root: Element
    #: The text as UTF-8, and the encoding that turns it back into the bytes of the file.
    source: bytes
    encoding: str

    def end_of(self, element: Element) -> int:
        """The offset in `source` just after an element."""
        if not element.children and self.source.endswith(b"/>", 0, element.close):
            return element.close
        return self.source.index(b">", element.close) + 1


def read_document(path: Path, allowance: Allowance) -> Document:
    size = path.stat().st_size
    if size <= allowance.size:
        with path.open("rb") as file:
            # A pipe reports no size, so the limit is applied to what arrives too.
            return parse_document(file.read(allowance.size + 1), str(path), allowance)
    raise _too_large(str(path))


def _too_large(file: str) -> FileFormatError:
    return FileFormatError(f"{file}: the model is larger than the limit of {SIZE_LIMIT // 2**20} MiB")


def parse_document(content: bytes | str, file: str, allowance: Allowance) -> Document:
    """Parse what the peers' own lenient parsers accept, but never a document that declares entities."""
    allowance.size -= len(content)
    if allowance.size < 0:
        raise _too_large(file)
    text, encoding = (content, "utf-8") if isinstance(content, str) else decode(content)
    source = _CRAMPED.sub(rb"\1 ", text.encode(errors="replace"))
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    top = Element("", {}, file, 0)
    stack: list[tuple[Element, list[str]]] = [(top, [])]

    def refuse(message: str) -> NoReturn:
        raise FileFormatError(f"{file}, line {parser.CurrentLineNumber}: {message}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        allowance.elements -= 1
        if allowance.elements < 0:
            refuse(f"the model has more than the limit of {ELEMENT_LIMIT:,} elements")
        if len(stack) > DEPTH_LIMIT:
            refuse(f"elements are nested deeper than the limit of {DEPTH_LIMIT:,}")
        restored = {key: value.replace(_AMPERSAND, "&") for key, value in attributes.items()}
        parent = stack[-1][0]
        element = Element(
            tag, restored, file, parser.CurrentLineNumber, parent, start=parser.CurrentByteIndex
        )
        parent.children.append(element)
        stack.append((element, []))

    def end(tag: str) -> None:
        element, pieces = stack.pop()
        element.text = "".join(pieces).strip().replace(_AMPERSAND, "&")
        element.close = parser.CurrentByteIndex

    def declaration(*_: object) -> None:
        refuse("entities and attribute lists are not expanded; remove them from the <!DOCTYPE>")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda piece: stack[-1][1].append(piece)
    parser.EntityDeclHandler = parser.AttlistDeclHandler = parser.SkippedEntityHandler = declaration
    try:
        parser.Parse(_tidied(source), True)
    except expat.ExpatError as error:
        reason = expat.ErrorString(error.code)
        inside = f", inside the <{stack[-1][0].tag[:100]}> of line {stack[-1][0].line}" if stack[1:] else ""
        raise FileFormatError(f"{file}, line {error.lineno}: expected XML: {reason}{inside}") from None
    top.children[0].parent = None
    return Document(top.children[0], source, encoding)


def _tidied(source: bytes) -> bytes:
    """Blank what XML forbids and model files hold all the same. Lines and offsets do not move.

    That is control characters, `--` in comments, a declaration that does not come first, and a bare `&`.
    """
    tidy = bytearray(_BARE_AMPERSAND.sub(_AMPERSAND.encode(), source.translate(_CONTROLS_BLANKED)))
    position = 0
    while found := _SKIPPED.search(source, position):
        closer = _CLOSERS[found[0]]
        end = source.find(closer, found.end())
        if end < 0:
            break
        position = end + len(closer)
        if closer != b"]]>":
            tidy[found.start() : position] = source[found.start() : position].translate(_ALL_BLANKED)
    return bytes(tidy)
