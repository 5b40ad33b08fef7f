"""Confidence bands from fits to resampled trials or blocks."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count, as_number
from condyle._core.arrays import as_array
from condyle._core.fitting import refit
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError
from condyle.fitting._clinical import Convention
from condyle.fitting._problem import Solved
from condyle.fitting._readings import components

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit

_FEWEST_TRIALS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Bands:
    """Pointwise confidence bands for a fit's components: three angles in radians, then x, y, z in metres.

    They are Student's t times the bootstrap's standard error, which stays honest for few trials. They show
    how well the mean path is known, not how far single poses stray from it, and leave out the bias of
    smoothing.
    """

    #: `(M, nq)`.
    q: Array
    #: `(M, 6)` each: the fit's own components, and the band about them.
    estimate: Array
    low: Array
    high: Array
    #: `(count, M, 6)`: the components of each fit to resampled data.
    replicates: Array
    level: float
    sequence: str
    #: "trials" or "blocks".
    resampled: str
    _convention: Convention | None = field(default=None, kw_only=True)

    def __repr__(self) -> str:
        half = 0.5 * np.mean(self.high - self.low, axis=0)
        return (
            f"<Bands at {self.level:.0%} from {len(self.replicates)} "
            f"resamplings of {self.resampled}: on average "
            f"±{np.degrees(half[:3].mean()):.2g} degrees and ±{1e3 * half[3:].mean():.2g} mm>"
        )


def replicate(fit: Solved, groups: NDArray[np.intp], draws: Array, q: Array) -> Array:
    """The poses at `q` of fits in which each group counts as often as each row of `draws` says."""
    return refit(fit, groups.tolist(), draws, q)


def bootstrap(
    fit: "Fit",
    count: int,
    level: float,
    q: ArrayLike | None,
    convention: Convention,
    seed: int,
    executor: Executor | None,
) -> Bands:
    """See `Fit.bootstrap`."""
    from scipy.special import stdtrit

    count, level = as_count(count, "count", least=2), as_number(level, "level", above=0)
    if level >= 1:
        raise InputError(f"level must be below 1, such as 0.95, got {level:g}")
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor must be a concurrent.futures executor, got {type(executor).__name__}")
    joint = fit.joint
    places = fit._grid((101, 15, 7)[joint.nq - 1]) if q is None else as_array(q, "q", (None, joint.nq))
    sequence = convention.sequence
    plain = fit.components(places, sequence)

    by_trials = fit._by_trials and fit._groups.max() + 1 >= _FEWEST_TRIALS
    groups = fit._blocks if fit._by_trials and not by_trials else fit._groups
    size = int(groups.max()) + 1
    draws = np.random.default_rng(as_count(seed, "seed")).multinomial(size, np.full(size, 1 / size), count)
    solved = fit._solved(fit.smoothing)
    # Each task first passes over all poses, so there are about as many tasks as replicates in one.
    tasks = [
        (solved, groups, part.astype(np.float64), places) for part in np.array_split(draws, isqrt(count))
    ]
    futures = [] if executor is None else [executor.submit(replicate, *task) for task in tasks]
    parts = []
    try:
        with progress_bar("bootstrap") as report:
            for index, task in enumerate(tasks):
                parts.append(futures[index].result() if futures else replicate(*task))
                if report is not None:
                    report(len(parts) / len(tasks))
    finally:
        for future in futures:
            future.cancel()

    estimate, replicates = (
        convention.of(plain),
        convention.of(components(np.concatenate(parts), sequence, plain)),
    )
    error = replicates.std(axis=0, ddof=1) * np.sqrt(size / (size - 1))
    half = stdtrit(size - 1, 0.5 + 0.5 * level) * error
    resampled = "trials" if by_trials else "blocks"
    return Bands(
        places,
        estimate,
        estimate - half,
        estimate + half,
        replicates,
        level,
        sequence,
        resampled,
        _convention=convention,
    )
