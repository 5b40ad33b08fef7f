"""Units of length, as files and callers name them."""

from pathlib import Path

from condyle.errors import FileFormatError, InputError, _warn

_METRES = {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254}
_SPELLED = {"": "m", "deci": "dm", "centi": "cm", "milli": "mm", "micro": "um"}
_ALIASES = {"inch": "in", "inches": "in", "µm": "um", "μm": "um"} | {
    prefix + ending: short
    for prefix, short in _SPELLED.items()
    for ending in ("metre", "metres", "meter", "meters")
}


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
