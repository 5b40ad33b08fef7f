"""Tables with a row for each body or marker in each frame, and a column that says which."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.measurements._recording import Recording
from condyle.measurements._tables.table import Table

_THINGS = "rigid.?body|body|bone|segment|marker|landmark|keypoint|point|joint|object|sensor|tracker|tool|link"
_KEY = re.compile(
    rf"(?:({_THINGS})[\W_]?(?:name|label|id|no|number|index)?|(name|label)|id)\W*", re.IGNORECASE
)


def key_columns(table: Table, labels: Sequence[str], clocks: Collection[int]) -> list[int]:
    """The columns that may say whose row it is: first those labelled so, then any of words."""
    named = [column for column, label in enumerate(labels[: table.width]) if _KEY.fullmatch(label)]
    named.sort(key=lambda column: column not in table.words)
    return named + [
        column for column in sorted(table.words) if table.is_text(column) and column not in (*named, *clocks)
    ]


def choose_key(recording: Recording, table: Table, labels: Sequence[str], keys: list[int]) -> int | None:
    """The one of `keys` that does, if the table is in long form."""
    if len(recording.tracks) != 1:
        return None
    time = recording.time
    has_repeats = bool(keys) and time is not None and 4 * len(np.unique(time)) <= 3 * len(time)
    labelled = None
    for key in keys:
        names, owners = _owners(table, key)
        said = _KEY.fullmatch(labels[key]) if key < len(labels) else None
        if time is not None and has_repeats and len(names) > 1 and _once_each(time, owners):
            return key
        # Sensors may each have their own times. But a bare ID or label may as well be the row's own.
        is_name = said is not None and (said[1] is not None or (said[2] is not None and time is None))
        # Under any label, a few names that take turns from row to row are no status or remark.
        changes = int(np.count_nonzero(np.diff(owners))) / max(len(owners) - 1, 1)
        is_name |= changes > (0.5 if said else 0.9) and 2 * len(names) <= len(owners)
        is_unnamed = not recording.tracks[0].name
        is_several = key in table.words or 1 < len(names) < len(owners)
        # Names that follow one another as the time goes on are the phases or events of one track.
        in_turn = "" in names or (len(names) > 1 and (np.diff(owners) >= 0).all())
        is_phases = in_turn and time is not None and (time[1:] > time[:-1]).all()
        if labelled is None and is_name and is_unnamed and is_several and not is_phases:
            labelled = key
    return labelled


def _once_each(time: Array, owners: NDArray[np.intp]) -> bool:
    """Whether no owner has two rows for one time."""
    order = np.lexsort((time, owners))
    return bool(((np.diff(owners[order]) != 0) | (time[order][1:] != time[order][:-1])).all())


def _merged(names: list[str], owners: NDArray[np.intp], time: Array) -> tuple[list[str], NDArray[np.intp]]:
    """Names like "Hip", "hip" and "hip." as the commonest of them, unless they occur at one time."""
    spellings: dict[str, list[int]] = {}
    for k, name in enumerate(names):
        spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), []).append(k)
    counts, places = np.bincount(owners), np.empty(len(names), np.intp)
    for place, alike in enumerate(spellings.values()):
        places[alike] = place
    if len(spellings) == len(names) or not _once_each(time, places[owners]):
        return names, owners
    return [names[alike[np.argmax(counts[alike])]] for alike in spellings.values()], places[owners]


def _owners(table: Table, key: int) -> tuple[list[str], NDArray[np.intp]]:
    """The names in a column, in their order, and each row's place among them."""
    numbers = table.values[:, key].tolist()
    words = table.words[key] if key in table.words else [""] * len(numbers)
    places: dict[str, int] = {}
    names = (
        word or ("" if number != number else f"{number:.15g}")
        for word, number in zip(words, numbers, strict=True)
    )
    owners = np.fromiter((places.setdefault(name, len(places)) for name in names), np.intp)
    return list(places), owners


def split(recording: Recording, table: Table, key: int) -> Recording:
    """The one track of `recording` as one for each name. A frame in which a name has no row is missing."""
    names, owners = _owners(table, key)
    if "" in names:
        raise table.error(f"expected a name in column {key + 1}", int(np.argmax(owners == names.index(""))))
    time = recording.time
    if time is None:
        if len(set(counts := np.bincount(owners).tolist())) > 1:
            raise table.error("the names have unequal numbers of rows, and no column of times pairs them")
        count, frames = counts[0], np.empty_like(owners)
        frames[np.argsort(owners, kind="stable")] = np.arange(len(owners)) % count
    else:
        for row in np.flatnonzero(np.isnan(time))[:1]:
            raise table.error("the time is missing", row)
        names, owners = _merged(names, owners, time)
        time, frames = np.unique(time, return_inverse=True)
        count = len(time)
    if len(names) * count > 2**20 + 20 * len(owners):
        raise table.error(f"the {len(names)} names in column {key + 1} have hardly any times in common")
    track = recording.tracks[0]
    columns = track.position + (recording.bodies[0].rotation if recording.bodies else ())
    result = replace(recording, time=time, bodies=[], points=[])
    order = np.argsort(owners, kind="stable")
    numbers = {column: table.column(column) for column in columns}
    for name, rows in zip(names, np.split(order, np.cumsum(np.bincount(owners))[:-1]), strict=True):
        lines = np.zeros(count, np.int32)
        lines[frames[rows]] = table.lines[rows]
        for row in rows[lines[frames[rows]] != table.lines[rows]][:1]:
            raise table.error(f"{name!r} has another row for this time, on line {lines[frames[row]]}", row)
        values = np.full((count, max(columns) + 1), np.nan, order="F")
        for column, found in numbers.items():
            values[frames[rows], column] = found[rows]
        own = replace(Table.of(table.path, values), lines=lines)
        result.bodies += [replace(body, name=name, table=own) for body in recording.bodies]
        result.points += [replace(point, name=name, table=own) for point in recording.points]
    return result
