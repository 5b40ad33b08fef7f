"""Finding each body's columns from their labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from condyle.measurements._units import length_unit

Form = Literal["matrix", "xmalab", "xyzw", "four", "axes", "opensim", "three"]

_ANNOTATION = re.compile(r"\s*[(\[]([^()\[\]]{0,20})[)\]]$|[_ ](mm|cm|deg|rad)$", re.IGNORECASE)
_ANGLE_UNITS = {
    "deg": True,
    "degree": True,
    "degrees": True,
    "°": True,
    "rad": False,
    "radian": False,
    "radians": False,
}
_CLOCKS = (
    "time",
    "t",
    "timestamp",
    "time_s",
    "seconds",
    "frame",
    "frames",
    "frame_number",
    "sample",
    "index",
)


def _spellings(stems: str, axes: str) -> list[tuple[str, ...]]:
    return [tuple(stem + joiner + axis for axis in axes) for stem in stems.split() for joiner in ("", "_")]


def _entries(stem: str, rows: str, columns: str) -> tuple[str, ...]:
    return tuple(stem + row + column for row in rows for column in columns)


_POSITIONS = [*_spellings("t p pos position trans translation", "xyz"), ("x", "y", "z"), ("t1", "t2", "t3")]
_MATRICES = [
    _entries(stem, digits[:rows], digits)
    for rows in (4, 3)
    for digits in ("0123", "1234")
    for stem in ("t", "m", "r", "h", "a", "t_", "m_", "")
]
_ROTATIONS: list[tuple[Form, tuple[str, ...]]] = [
    ("xmalab", (*_entries("r", "123", "123"), "01", "02", "03")),
    *(("matrix", _entries(stem, digits, digits)) for digits in ("012", "123") for stem in ("r", "r_")),
    *(("xyzw", keys) for keys in _spellings("q quat quaternion orientation rot rotation r", "xyzw")),
    ("xyzw", ("qx", "qy", "qz", "q0")),
    *(("four", keys) for digits in ("0123", "1234") for keys in _spellings("q quat", digits)),
    ("opensim", ("ox", "oy", "oz")),
    *(("axes", keys) for keys in _spellings("r rot rotation angle", "xyz")),
]


@dataclass(frozen=True)
class Block:
    """Where one body's numbers stand.

    `rotation` holds, by `form`: the entries of a matrix row by row, 9 or with the position 12 or 16; XMALab's
    nine, then its zeros; a quaternion, as x, y, z, w or as four in file order; or angles, about
    x, y and z or as three in file order.
    """

    name: str
    form: Form
    rotation: tuple[int, ...]
    position: tuple[int, ...] = ()


class Labels:
    """A line of labels, compared without regard to letter case, punctuation or units."""

    def __init__(self, labels: Sequence[str]) -> None:
        found = [_ANNOTATION.search(label[:200]) for label in labels]
        notes = [(match[1] or match[2] or "").strip().lower() if match else "" for match in found]
        known = [
            bool(length_unit(note)) or note in _ANGLE_UNITS or note in ("", "s", "ms", "-") for note in notes
        ]
        self._notes = notes
        self._texts = [
            label[: match.start()] if match and is_unit else label[:200]
            for label, match, is_unit in zip(labels, found, known, strict=True)
        ]
        # Letter for letter, so that a place in a key is the same place in its label.
        self._keys = ["".join(c.lower()[0] if c.isalnum() else "_" for c in text) for text in self._texts]
        self._columns = {key: column for column, key in reversed(list(enumerate(self._keys)))}

    def clock(self) -> int | None:
        """The column of times, or failing that of frame numbers."""
        names = [key.strip("_") for key in self._keys]
        return next((names.index(name) for name in _CLOCKS if name in names), None)

    def length_units(self, columns: Sequence[int]) -> set[str]:
        """The units of length that the labels of `columns` give."""
        return {unit for column in columns if (unit := length_unit(self._notes[column]))}

    def in_degrees(self, columns: Sequence[int]) -> set[bool]:
        """For each unit of angle that the labels of `columns` give, whether it is degrees."""
        return {_ANGLE_UNITS[note] for column in columns if (note := self._notes[column]) in _ANGLE_UNITS}

    def nautical_axes(self, columns: Sequence[int]) -> str | None:
        """The usual axes of `columns`, such as "zyx", if they are labelled roll, pitch and yaw."""
        usual = {"roll": "x", "pitch": "y", "yaw": "z"}
        axes = "".join(axis for c in columns for word, axis in usual.items() if word in self._keys[c])
        return axes if sorted(axes) == ["x", "y", "z"] else None

    def repeated(self, columns: Sequence[int]) -> str | None:
        """A label among `columns` that stands twice."""
        return next((self._texts[c] for c in columns if self._keys.count(self._keys[c]) > 1), None)

    def points(self) -> list[tuple[str, tuple[int, ...]]]:
        """The name and the x, y and z columns of each point."""
        taken: set[int] = set()
        found = [group for keys in _POSITIONS for group in self._groups(keys, taken)]
        return [
            (_name(before, after), columns) for before, after, columns in sorted(found, key=lambda g: g[2])
        ]

    def blocks(self) -> list[Block]:
        """The bodies, in the order of their columns."""
        taken: set[int] = set()
        found: list[tuple[str, str, Form, tuple[int, ...], tuple[int, ...]]] = []
        for keys in _MATRICES:
            found += [
                (before, after, "matrix", columns, ()) for before, after, columns in self._groups(keys, taken)
            ]
        for form, keys in _ROTATIONS:
            for before, after, columns in self._groups(keys, taken):
                position = self._position(before, after)
                if position is None:
                    taken.difference_update(columns)
                else:
                    taken.update(position)
                    found.append((before, after, form, columns, position))
        if not found:
            found = self._with_unnamed_rotations()
        found.sort(key=lambda entry: min(entry[3]))
        # A suffix that all bodies share, like XMALab's filter frequency, is not part of their names.
        stems = [_name(before, "") for before, *_ in found]
        distinct = len(set(stems)) == len(stems)
        return [
            Block(_name(before, "" if distinct and before else after), form, rotation, position)
            for before, after, form, rotation, position in found
        ]

    def _with_unnamed_rotations(self) -> list[tuple[str, str, Form, tuple[int, ...], tuple[int, ...]]]:
        """Positions with just three or four other columns of their body, such as tilt, list and rotation."""
        taken: set[int] = set()
        found: list[tuple[str, str, Form, tuple[int, ...], tuple[int, ...]]] = []
        for before, after, position in [group for keys in _POSITIONS for group in self._groups(keys, taken)]:
            others = tuple(
                column
                for column, text in enumerate(self._texts)
                if column not in taken
                and text.lower().startswith(before.lower())
                and text.lower().endswith(after.lower())
                and self._keys[column].strip("_") not in ("", *_CLOCKS)
            )
            if len(others) in (3, 4):
                found.append((before, after, "three" if len(others) == 3 else "four", others, position))
        return found

    def _position(self, before: str, after: str) -> tuple[int, ...] | None:
        return next(filter(None, (self._siblings(before, keys, after) for keys in _POSITIONS)), None)

    def _siblings(self, before: str, keys: Sequence[str], after: str) -> tuple[int, ...] | None:
        start, end = ("".join(c.lower()[0] if c.isalnum() else "_" for c in text) for text in (before, after))
        columns = tuple(self._columns.get(start + key + end, -1) for key in keys)
        return None if -1 in columns else columns

    def _groups(self, keys: Sequence[str], taken: set[int]) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """Each set of labels that differ only by `keys`: the text around the key, and the columns."""
        word = re.compile(rf"(?<![^_]){keys[0]}(?![^_])")
        for label, text in zip(self._keys, self._texts, strict=True):
            for match in word.finditer(label):
                before, after = text[: match.start()], text[match.end() :]
                columns = self._siblings(before, keys, after)
                if columns is not None and taken.isdisjoint(columns):
                    taken.update(columns)
                    yield before, after, columns


def _name(before: str, after: str) -> str:
    # One character stands between the name and the key.
    return (before[:-1].rstrip("_ ") + after).strip("_ ")
