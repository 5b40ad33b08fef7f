"""Telling from the labels of a table which columns hold each load."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from condyle.errors import FileFormatError, _warn
from condyle.formats._draft import Names

#: The first of the three columns of a load's force, point and torque, where it has them.
Columns = tuple[int | None, int | None, int | None]

#: The words that tell a column's role, the most telling first: "ground_force_px" is a point.
_ROLES = {
    "point": {"p", "point", "cop"},
    "torque": {"torque", "moment", "m", "grm", "freemoment"},
    "force": {"force", "v", "f", "grf"},
}


def labelled_columns(labels: Sequence[str], path: Path) -> dict[str, Columns]:
    """The loads, told apart by the words that their labels do not have in common."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    vectors = list(_vectors(labels))
    for first, words in vectors:
        if role := _role(words):
            found[_name(words)][role].append(first)
    # "FP1_Tx" is a torque if there is a force "FP1", but "pelvis_tx" is a coordinate.
    for first, words in vectors:
        name = _name([word for word in words if word not in ("t", "free")])
        if name != _name(words) and name in found and not found[name]["torque"]:
            found[name]["torque"].append(first)
            if role := _role(words):
                found[_name(words)][role].remove(first)
    columns: dict[str, Columns] = {}
    names = Names()
    for name, roles in found.items():
        # Old files repeat the same labels for the second foot.
        count = len(roles["force"])
        if len(roles["point"]) != count or len(roles["torque"]) not in (0, count):
            label = labels[min(first for firsts in roles.values() for first in firsts)]
            raise FileFormatError(
                f"{path}: the labels do not tell which force, point and torque go with {label!r}; name them "
                "in an ExternalLoads .xml"
            )
        for k in range(count):
            torque = roles["torque"][k] if roles["torque"] else None
            columns[names.fresh(name)] = roles["force"][k], roles["point"][k], torque
    if not columns:
        raise FileFormatError(
            f"{path}: expected labels like ground_force_vx and ground_force_px, got {', '.join(labels[:8])}"
        )
    _doubt_torques(labels, columns, path)
    return columns


def _vectors(labels: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    """The first column and the words of each three labels that differ only in their axis."""
    for first in range(len(labels) - 2):
        label, three = labels[first], [label.lower() for label in labels[first : first + 3]]
        for at in (found.start() for found in re.finditer("[xX]|1$", label)):
            axes = "123" if label[at] == "1" else "xyz"
            if three == [(label[:at] + a + label[at + 1 :]).lower() for a in axes]:
                stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", f"{label[:at]}_{label[at + 1 :]}")
                yield first, re.findall(r"[^\W\d_]+|\d+", stem.lower())


def _role(words: list[str]) -> str | None:
    return next((role for role, signs in _ROLES.items() if signs & set(words)), None)


def _name(words: list[str]) -> str:
    return "_".join(word for word in words if not _role([word])) or "load"


def _doubt_torques(labels: Sequence[str], columns: dict[str, Columns], path: Path) -> None:
    used = {
        first + k for firsts in columns.values() for first in firsts if first is not None for k in range(3)
    }
    unread = [label for k, label in enumerate(labels) if k not in used and label != "time"]
    if unread and (lacking := [name for name, (*_, torque) in columns.items() if torque is None]):
        _warn(
            f"{path}: {', '.join(lacking[:8])} got no free moment, which needs three labels like "
            f"ground_torque_x; not read are {', '.join(unread[:8])}{' and more' * (len(unread) > 8)}"
        )
