"""Units of length, angle and time, as files and callers name them."""

import re
from pathlib import Path

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError, InputError, _warn

#: A track that is further than this from the origin, in metres, casts doubt on its unit.
_FAR = 20.0
_METRES = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254}
_SPELLED = {"": "m", "deci": "dm", "centi": "cm", "milli": "mm", "micro": "um"}
_ALIASES = {"inch": "in", "inches": "in", "µm": "um", "μm": "um"} | {
    prefix + ending: short
    for prefix, short in _SPELLED.items()
    for ending in ("metre", "metres", "meter", "meters")
}
_IN_DEGREES = dict.fromkeys(("deg", "degree", "degrees", "°"), True) | dict.fromkeys(
    ("rad", "radian", "radians"), False
)
_SECONDS = {
    name: size
    for size, names in {
        1.0: "s sec secs second seconds",
        1e-3: "ms msec msecs millis millisecond milliseconds",
        1e-6: "us µs μs usec micros microsecond microseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        60.0: "min minute minutes",
    }.items()
    for name in names.split()
}
#: Of speeds, accelerations, forces, moments, powers and pixels.
_OTHER = re.compile(
    r"(mm|cm|m|deg|rad|°) ?/ ?s(ec)?(\^?2|²)?|(k?n([ .*·]?m?m)?|w)(/kg)?|px|pixels?", re.IGNORECASE
)


def in_degrees(name: str) -> bool | None:
    """Whether a unit of angle is degrees, or None if it is not one."""
    return _IN_DEGREES.get(name.strip().lower())


def seconds_per_unit(name: str) -> float | None:
    return _SECONDS.get(name.strip().lower())


def is_unit(name: str) -> bool:
    known = length_unit(name), in_degrees(name), seconds_per_unit(name), _OTHER.fullmatch(name)
    return any(each is not None for each in known)


def length_unit(name: object) -> str | None:
    """The short name of a unit of length, or None if it is not one."""
    text = name.strip().lower() if isinstance(name, str) else ""
    text = _ALIASES.get(text, text)
    return text if text in _METRES else None


def metres_per_unit(path: Path, asked: str | None, stated: str | None, default: str | None = None) -> float:
    """The unit that the caller `asked` for, else the one `stated` in the file, else the format's."""
    own = length_unit(stated)
    if asked is not None:
        unit = length_unit(asked)
        if unit is None:
            raise InputError(f"units must be one of {', '.join(map(repr, _METRES))}, got {asked!r}")
        if own not in (None, unit):
            _warn(f"{path} gives its unit as {stated!r}, but is read in {asked!r} as asked")
        return _METRES[unit]
    unit = own if stated else default
    if unit is None:
        said = (
            f"gives its unit of length as {stated[:20]!r}" if stated else "does not give its unit of length"
        )
        raise FileFormatError(f'{path} {said}; pass units="mm", "cm" or "m" (--units on the command line)')
    return _METRES[unit]


def doubt_reach(path: Path, subject: str, positions: Array) -> None:
    """Warn of `(N, 3)` positions that are too far from the origin for a laboratory."""
    reach = np.linalg.norm(positions[~np.isnan(positions[:, 0])], axis=1)
    if len(reach) and (usual := np.median(reach)) > _FAR:
        _warn(f'{path}: {subject} {usual:.0f} m from the origin; if that is mm, pass units="mm"')
