"""Finding each body's and each marker's columns from their labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from condyle.measurements._forms import Form
from condyle.measurements._units import is_unit

_ANNOTATION = re.compile(
    r"\s*[(\[（]([^()\[\]]{0,20})[)\]）]$|(?:[_ /]|[_ ]in[_ ]| / )(mm|cm|deg|rad|degrees|radians)$",
    re.IGNORECASE,
)
#: The last word in the name of three columns that are no position.
_NOT_A_PLACE = re.compile(
    r"(^|[\W_])(rot|rotation|rotvec|angles?|euler|quat|quaternion|orientation|force|moment|torque|vel|velocity"
    r"|accel|acceleration|gyro)$",
    re.IGNORECASE,
)
#: A word that labels one number of a position or a rotation.
_COMPONENT = re.compile(r"(^|_)((t|p|r|o|pos|rot|quat)?[xyz]|q[xyzw0-4]|[trm][0-4][0-4]|roll|pitch|yaw)(_|$)")
_QUATERNION_PART = re.compile(r"(^|_)(q|quat|quaternion)_?[xyzw](_|$)")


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
    ("axes", ("ox", "oy", "oz")),
    *(("axes", keys) for keys in _spellings("r rot rotation angle rotvec", "xyz")),
]


class Group(NamedTuple):
    """The labels of one body: the text before and after their keys, and their columns as in `Body`."""

    before: str
    after: str
    form: Form
    rotation: tuple[int, ...]
    position: tuple[int, ...] = ()


class Labels:
    """A line of labels, compared without regard to letter case, punctuation or units."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.written = list(labels)
        #: Each label's unit, or "".
        self.units: list[str] = []
        self._texts: list[str] = []
        for label in labels:
            match = _ANNOTATION.search(label[:200])
            note = (match[1] or match[2] or "").strip() if match else ""
            self.units.append(note if is_unit(note) else "")
            is_note = match is not None and (is_unit(note) or note in ("", "-"))
            self._texts.append(label[: match.start()] if match and is_note else label[:200])
        self._keys = [_key(text) for text in self._texts]
        self._columns = {key: column for column, key in reversed(list(enumerate(self._keys)))}

    def has_word(self, column: int, word: str) -> bool:
        return word in self._keys[column].split("_")

    def nautical_axes(self, columns: Sequence[int]) -> str | None:
        """The usual axes of `columns`, such as "zyx", if they are labelled roll, pitch and yaw."""
        usual = {"roll": "x", "pitch": "y", "yaw": "z"}
        axes = "".join(axis for c in columns for word, axis in usual.items() if word in self._keys[c])
        return axes if sorted(axes) == ["x", "y", "z"] else None

    def repeated(self, columns: Sequence[int]) -> str | None:
        """A label among `columns` that stands twice."""
        counts = Counter(self._keys)
        return next((self._texts[c] for c in columns if counts[self._keys[c]] > 1), None)

    def triples(self) -> list[tuple[str, tuple[int, ...], bool]]:
        """The name and the columns of each x, y and z, and whether the name suits a point."""
        taken: set[int] = set()
        # In femur_p_X the p is part of the name.
        spellings = [keys for keys in _POSITIONS if keys[0] not in ("p_x", "t_x")]
        found = sorted(
            (group for keys in spellings for group in self._groups(keys, taken)), key=lambda g: g[2]
        )
        return [
            (
                name := _name(before, after),
                columns,
                not (_NOT_A_PLACE.search(name) or self._siblings(before, "w", after)),
            )
            for before, after, columns in found
        ]

    def bodies(self, clocks: Collection[int]) -> list[tuple[str, Group]]:
        """The bodies with their names, in the order of their columns."""
        taken: set[int] = set()
        found = [
            Group(before, after, "matrix", columns)
            for keys in _MATRICES
            for before, after, columns in self._groups(keys, taken)
        ]
        for form, keys in _ROTATIONS:
            for before, after, columns in self._groups(keys, taken):
                position = self._position(before, after)
                if position is None:
                    taken.difference_update(columns)
                    continue
                taken.update(position)
                # Any one of XMALab's columns of zeros shows that the matrix is written by columns.
                by_columns = form == "matrix" and any(self._siblings(before, [f"0{k}"], after) for k in "123")
                found.append(Group(before, after, "columns" if by_columns else form, columns, position))
        found = sorted(found or self._with_unnamed_rotations(clocks), key=lambda group: min(group.rotation))
        # A suffix that all bodies share, like XMALab's filter frequency, is not part of their names.
        distinct = len({_name(group.before, "") for group in found}) == len(found)
        return [(_name(g.before, "" if distinct and g.before else g.after), g) for g in found]

    def components(self, columns: Sequence[int]) -> list[int]:
        """Those of `columns` that are labelled like one number of a position or a rotation."""
        return [column for column in columns if _COMPONENT.search(self._keys[column])]

    def lacking(self, columns: Sequence[int]) -> str | None:
        """A label that alone would make a whole position or rotation with some of `columns`."""
        for keys in *_MATRICES, *(keys for _, keys in _ROTATIONS), *_POSITIONS:
            for column in columns[:40]:
                for match in re.finditer(rf"(?<![^_])({keys[0]}|{keys[1]})(?![^_])", self._keys[column]):
                    text = self._texts[column]
                    before, after = text[: match.start()], text[match.end() :]
                    absent = [key for key in keys if not self._siblings(before, [key], after)]
                    # Without rw, the columns rx, ry and rz are whole angles. And q0 would be qw.
                    if len(absent) == 1 and not re.fullmatch("r.*w|q0", absent[0]):
                        is_upper = text[match.start() : match.end()].isupper()
                        return before + (absent[0].upper() if is_upper else absent[0]) + after
        return None

    def _with_unnamed_rotations(self, clocks: Collection[int]) -> list[Group]:
        """Positions with just three or four other columns of their body, such as tilt, list and rotation."""
        taken, found = set(clocks), []
        lowered = [text.lower() for text in self._texts]
        positions = [group for keys in _POSITIONS for group in self._groups(keys, taken)]
        free = [column for column, key in enumerate(self._keys) if column not in taken and key.strip("_")]
        for before, after, position in positions:
            start, end = before.lower(), after.lower()
            own = (
                column
                for column in free
                if lowered[column].startswith(start) and lowered[column].endswith(end)
            )
            others = tuple(islice(own, 5))
            if len(others) in (3, 4) and not any(_QUATERNION_PART.search(self._keys[c]) for c in others):
                found.append(Group(before, after, "three" if len(others) == 3 else "four", others, position))
        return found

    def _position(self, before: str, after: str) -> tuple[int, ...] | None:
        return next(filter(None, (self._siblings(before, keys, after) for keys in _POSITIONS)), None)

    def _siblings(self, before: str, keys: Sequence[str], after: str) -> tuple[int, ...] | None:
        start, end = _key(before), _key(after)
        columns = tuple(self._columns.get(start + key + end, -1) for key in keys)
        return None if -1 in columns else columns

    def _groups(self, keys: Sequence[str], taken: set[int]) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        """Each set of labels that differ only by `keys`: the text around the key, and the columns."""
        word = re.compile(rf"(?<![^_]){keys[0]}(?![^_])")
        for label, text in zip(self._keys, self._texts, strict=True):
            for match in word.finditer(label) if keys[0] in label else ():
                before, after = text[: match.start()], text[match.end() :]
                columns = self._siblings(before, keys, after)
                if columns is not None and taken.isdisjoint(columns):
                    taken.update(columns)
                    yield before, after, columns


def _name(before: str, after: str) -> str:
    # One character stands between the name and the key.
    return (before[:-1].rstrip("_ ") + after).strip("_ ")


def _key(text: str) -> str:
    # Letter for letter, so that a place in a key is the same place in its label.
    return "".join(c.lower()[0] if c.isalnum() else "_" for c in text)
