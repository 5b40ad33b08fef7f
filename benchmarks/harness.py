"""Timing ours against a peer: interleaved repeats, and ratios with their spread."""

import gc
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Work = Callable[[], object]

#: Set by the command line: seconds of work in each timing, and timings of each side.
settings = {"seconds": 0.01, "repeats": 15.0}
#: Set by the command line: the models to time, or none for the usual ones.
only: list[str] = []


@dataclass(frozen=True)
class Result:
    """One row of the table. `ratios` are the peer's time over ours, one for each repeat."""

    work: str
    peer: str
    ours_seconds: float
    peer_seconds: float
    ratios: list[float]
    #: The ratio that we aim for, if there is an aim.
    at_least: float | None = None
    note: str = ""
    #: The length of the chain, on a row that belongs in the scaling plot.
    links: int | None = None
    #: By integrator, the seconds and the errors in metres of its runs, on a row that belongs in their plot.
    errors: dict[str, list[tuple[float, float]]] | None = None
    #: The real model that the row is of.
    model: str = ""
    #: On a mean over models, the row of the one that fares worst.
    worst: "Result | None" = None
    #: Whether the README shows the row.
    headline: bool = False

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def met(self) -> bool:
        return self.at_least is None or self.ratio >= self.at_least


def chosen(usual: Iterable[str], others: Iterable[str] = ()) -> list[str]:
    """The models to time: those of either list that the command line names, or else the usual ones."""
    return [name for name in (*usual, *others) if name in only] if only else list(usual)


def mean_of(work: str, rows: Sequence[Result], at_least: float | None = None) -> Result:
    """The geometric mean of one kind of work over several models."""
    mean, count = statistics.geometric_mean, min(len(row.ratios) for row in rows)
    return Result(
        work,
        rows[0].peer,
        mean(row.ours_seconds for row in rows),
        mean(row.peer_seconds for row in rows),
        [mean(row.ratios[repeat] for row in rows) for repeat in range(count)],
        at_least,
        worst=min(rows, key=lambda row: row.ratio),
        headline=True,
    )


def require_equal(what: str, ours: ArrayLike, theirs: ArrayLike, tolerance: float) -> None:
    """Refuse to time two computations whose results differ."""
    error = float(np.max(np.abs(np.asarray(ours) - np.asarray(theirs))))
    if not error <= tolerance:
        raise RuntimeError(f"{what}: the results differ by {error:.3g}, more than {tolerance:g}")


def _seconds_per_call(work: Work, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _calls_per_timing(work: Work) -> int:
    calls = 1
    # Work that is this long needs neither warming nor repeating.
    if _seconds_per_call(work, 1) > max(0.05, 2 * settings["seconds"]):
        return 1
    while (seconds := _seconds_per_call(work, calls)) * calls < settings["seconds"] / 4:
        calls *= 4
    # One interruption would otherwise leave a side with too few calls to warm the caches.
    if seconds < 0.1:
        seconds = min(seconds, _seconds_per_call(work, calls), _seconds_per_call(work, calls))
    return max(1, round(settings["seconds"] / seconds))


def compare(
    work: str,
    ours: Work,
    peer: str,
    theirs: Work,
    *,
    units: tuple[float, float] = (1, 1),
    at_least: float | None = None,
    repeats: int | None = None,
    note: str = "",
) -> Result:
    """Time both sides in turn. Times are per unit, and `units` are the steps or items in a call of each."""
    sides = [
        (side, _calls_per_timing(side), count) for side, count in zip((ours, theirs), units, strict=True)
    ]
    gc.collect()
    gc.disable()
    try:
        pairs = [
            [_seconds_per_call(side, calls) / count for side, calls, count in sides]
            for _ in range(min(repeats or 10**6, int(settings["repeats"])))
        ]
    finally:
        gc.enable()
    ours_seconds, peer_seconds = (statistics.median(times) for times in zip(*pairs, strict=True))
    return Result(work, peer, ours_seconds, peer_seconds, [b / a for a, b in pairs], at_least, note)
