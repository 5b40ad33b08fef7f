"""Colours as RGBA, from numbers or from CSS text."""

import re

from condyle._core.arrays import as_array
from condyle.errors import InputError


def as_color(value: object) -> tuple[float, ...]:
    """Red, green, blue and opacity from 0 to 1."""
    if isinstance(value, str):
        digits = _hex_of(value.lower())[1:]
        if not re.fullmatch(r"[0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8}", digits):
            raise InputError(
                f"color must be a CSS name such as 'tomato' or hex such as '#ff6347', got {value!r}"
            )
        if len(digits) <= 4:
            digits = "".join(2 * digit for digit in digits)
        channels = [byte / 255 for byte in bytes.fromhex(digits)]
    else:
        channels = as_array(value, "color", (None,)).tolist()
        if len(channels) not in (3, 4) or not all(0 <= channel <= 1 for channel in channels):
            raise InputError(f"color must be 3 or 4 numbers from 0 to 1, got {channels}")
    return (*channels, 1.0)[:4]


def _hex_of(text: str) -> str:
    """The hex code that a name stands for, or nothing."""
    import webcolors

    if text.startswith("#"):
        return text
    try:
        # webcolors stops at CSS 3, and this is the one name that CSS 4 adds.
        return "#663399" if text == "rebeccapurple" else str(webcolors.name_to_hex(text))
    except ValueError:
        return ""
