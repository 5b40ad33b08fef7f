"""Writing XML, so that any name stays a name and any number keeps all its digits."""

import re
from collections.abc import Iterable

import numpy as np

from condyle._types import ArrayLike
from condyle.errors import ModelError

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ESCAPES = {ord(sign): f"&#{ord(sign)};" for sign in "\t\n\r"} | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
)

Content = str | ArrayLike


def spelled(value: Content) -> str:
    """Text, escaped, or numbers with spaces between them."""
    if isinstance(value, str):
        if _FORBIDDEN.search(value):
            raise ModelError(f"the name {value!r} holds a character that XML cannot carry")
        return value.translate(_ESCAPES)
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return " ".join(repr(number + 0).removesuffix(".0") for number in np.ravel(value).tolist())


def opening(tag: str, /, **attributes: Content | None) -> str:
    """An opening tag, without the attributes that are None."""
    given = "".join(f' {key}="{spelled(value)}"' for key, value in attributes.items() if value is not None)
    return f"<{tag}{given}>"


def empty(tag: str, /, **attributes: Content | None) -> str:
    return opening(tag, **attributes)[:-1] + "/>"


def leaf(tag: str, value: Content) -> str:
    return f"<{tag}>{spelled(value)}</{tag}>"


def block(tag: str, lines: Iterable[str], /, **attributes: Content | None) -> list[str]:
    """The lines of an element that holds `lines`."""
    return [opening(tag, **attributes), *(f"\t{line}" for line in lines), f"</{tag}>"]
