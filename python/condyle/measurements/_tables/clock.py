"""The column of times."""

import re
from collections.abc import Sequence
from datetime import datetime

import numpy as np

from condyle._types import Array
from condyle.errors import _warn
from condyle.measurements._tables.table import Table
from condyle.measurements._units import seconds_per_unit

_TIME = re.compile(r"(?:elapsed )?(?:time ?stamps?|times?|t|elapsed)(?: in)?(?: ?(.+))?")
_FRAMES = ("frame", "frames", "frame number", "frame no", "frame id", "frame index", "sample", "index")
_HOURS = re.compile(r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2}(?:[.,]\d+)?)")


def _plain(label: str) -> str:
    return " ".join(re.split(r"[^\w%]+|_", label[:100].lower())).strip()


def _unit(label: str) -> str | None:
    """The unit in a label of times, "" if it gives none, and None if it is another label."""
    plain = _plain(label)
    if plain in ("seconds", "milliseconds", "microseconds"):
        return plain
    if (found := _TIME.fullmatch(plain)) is None:
        return None
    unit = found[1] or ""
    is_bracketed = re.fullmatch(r"\W*(t|time\w*)\s*[(\[].*", label, re.IGNORECASE)
    return unit if not unit or seconds_per_unit(unit) or is_bracketed else None


def _bracketed_unit(label: str) -> str | None:
    found = re.search(r"[(\[](\w+)[)\]]$", label[-20:])
    return found[1] if found and seconds_per_unit(found[1]) else None


def clock_columns(labels: Sequence[str], *, frames: bool = True) -> list[int]:
    """The columns of times, and then those of frame numbers."""
    times = [column for column, label in enumerate(labels) if _unit(label) is not None]
    times.sort(key=lambda column: not _plain(labels[column]).startswith("time"))
    # In another language, as "Zeit [ms]", only the unit and the place tell.
    times = times or [column for column, label in enumerate(labels[:2]) if _bracketed_unit(label)]
    return times + [column for column, label in enumerate(labels) if frames and _plain(label) in _FRAMES]


def read_time(table: Table, column: int, label: str) -> Array:
    """A column in seconds. Dates count from the first."""
    if table.is_text(column):
        return _from_text(table, column)
    time, unit = table.column(column), _bracketed_unit(label) or _unit(label)
    if unit and seconds_per_unit(unit) is None:
        _warn(
            f"{table.path}: the unit of {label[:40]!r} is not one of time, so its numbers are kept as written"
        )
    if unit == "" and time[0] > 1e11:
        _warn(f"{table.path}: {label!r} is too large for seconds; give its unit in its label, as 'time (ms)'")
    # Dividing gives 0.009 for 9 ms, where multiplying is off in the last digit.
    size = seconds_per_unit(unit or "") or 1.0
    return time / round(1 / size) if size < 1 else time * size


def _from_text(table: Table, column: int) -> Array:
    time, first = np.full(len(table.values), np.nan), None
    for row, word in enumerate(table.words[column]):
        try:
            if found := _HOURS.fullmatch(word):
                time[row] = 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))
            elif word:
                moment = datetime.fromisoformat(word)
                first = first or moment
                time[row] = (moment - first).total_seconds()
        except (ValueError, TypeError):
            raise table.error(
                f"expected a time like 1.5, 00:00:01.5 or 2020-01-31 10:00:01.5, got {word[:40]!r}", row
            ) from None
    return time


def doubt_order(table: Table, time: Array) -> None:
    """Warn of a time that is missing or does not advance, as when trials or bodies follow one another."""
    for row in np.flatnonzero(np.isnan(time))[:1]:
        _warn(f"{table.place(row)}: the time is missing")
        return
    for row in np.flatnonzero(time[1:] <= time[:-1])[:1] + 1:
        _warn(
            f"{table.place(row)}: the time goes from {time[row - 1]:g} to {time[row]:g}; "
            "do the rows hold several trials or bodies?"
        )
