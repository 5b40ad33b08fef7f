"""The times of a recording: undoing a file's rounding, and choosing a span."""

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_number
from condyle._types import Array
from condyle.errors import InputError


def unrounded(t: Array) -> Array:
    """The even times of which `t` is the rounding to some decimal, or else `t` itself.

    At 240 Hz, times with three decimals step by 4 or 5 ms, and at 1200 Hz they repeat.
    """
    if len(t) < 6 or not (np.abs(t) < 1e6).all() or (np.diff(t) < 0).any() or t[-1] == t[0]:
        return t
    units = (10.0**-digits for digits in range(2, 7))
    unit = next((unit for unit in units if np.abs(t / unit - np.round(t / unit)).max() < 1e-3), 0)
    steps = np.round(np.diff(t) / unit) if unit else np.zeros(1)
    # Rounding gives steps of two sizes, each more than once. Those of 1 and 2 are more likely lost frames.
    if np.ptp(steps) != 1 or steps.min() == 1 or min(np.unique(steps, return_counts=True)[1]) < 2:
        return t
    rows = np.arange(len(t))
    step, start = np.polyfit(rows, t, 1)
    # Most recordings have a whole number of frames a second, counted from zero.
    rate = max(round(1 / step), 1)
    for even, slack in ((rows + round(start * rate)) / rate, 0.501), (start + step * rows, 0.6):
        if np.abs(even - t).max() < slack * unit:
            return np.asarray(even)
    return t


def rows_during(t: Array, start: object, end: object) -> NDArray[np.bool_]:
    """Whether each time is from `start` to `end`, both included. An instant gets the nearest one."""
    low, high = as_number(start, "start"), as_number(end, "end")
    if low == high and (t <= low).any() and (t >= low).any():
        low = high = t[np.nanargmin(np.abs(t - low))]
    rows: NDArray[np.bool_] = (t >= low - 1e-9) & (t <= high + 1e-9)
    if not rows.any():
        span = f"{np.nanmin(t):g} to {np.nanmax(t):g}" if len(t) else "nowhere"
        raise InputError(f"no frame lies from {low:g} to {high:g}; the times run from {span}")
    return rows
