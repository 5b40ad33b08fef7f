"""Model-predictive control by sampling."""

from collections.abc import Callable, Iterable

import numpy as np

from condyle._checks import as_count, as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.control._arguments import actuation, as_gains, as_model, narrowed
from condyle.errors import SimulationError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import as_parts


class SamplingMPC:
    """Every `dt` seconds, tries `samples` noisy variants of its plan with `rollout`, and keeps the cheapest.

    A plan is `horizon` steps of `dt`. `cost(t, q, v, u)` gets the times `(T + 1,)`, the states
    `(B, T + 1, nq)` and `(B, T + 1, nv)` and the commands `(B, T, inputs)`, and returns `(B,)`. `noise` is
    the largest standard deviation of a command, one number or `(inputs,)`; it is drawn at `knots` times and
    interpolated, and the samples use it at several scales so that the plan can both search and settle.

    `actuated` is as in `LQR`, and commands are clipped to plus or minus `max_command`. `method`, `ignore` and
    `threads` go to `rollout`. A run is the same for the same `seed`: the controller starts afresh when time
    goes back.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        cost: Callable[[Array, Array, Array, Array], ArrayLike],
        *,
        dt: float,
        horizon: int,
        noise: ArrayLike,
        samples: int = 128,
        knots: int = 5,
        actuated: Iterable[str] | None = None,
        max_command: ArrayLike | None = None,
        method: str = "euler",
        ignore: Iterable[str] = (),
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self._skeleton, self._cost = as_model(skeleton), cost
        self._dt, self._seed = as_number(dt, "dt", above=0), as_count(seed, "seed")
        self._method, self._ignore, self._threads = method, as_parts(ignore), threads
        self._matrix, ranges = actuation(skeleton, actuated)
        self._ranges = narrowed(ranges, max_command)
        scales = np.r_[0, np.geomspace(0.02, 1, as_count(samples, "samples", least=2) - 1)]
        self._noise = scales[:, None, None] * as_gains(noise, "noise", len(ranges))
        places = np.linspace(0, as_count(knots, "knots", least=1) - 1, as_count(horizon, "horizon", least=1))
        self._interpolation = np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0)
        self._planned_at = np.inf

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        horizon, knots = self._interpolation.shape
        if t < self._planned_at:
            self._random = np.random.default_rng(self._seed)
            self._plan = np.zeros((horizon, len(self._ranges)))
        elif steps := int((t - self._planned_at) / self._dt + 1e-6):
            self._plan = self._plan[np.minimum(np.arange(horizon) + steps, horizon - 1)]
        else:
            return np.asarray(self._matrix @ self._plan[0])
        self._planned_at = t
        samples, _, inputs = self._noise.shape
        changes = self._interpolation @ (self._noise * self._random.standard_normal((samples, knots, inputs)))
        self._plan = self._cheapest(t, q, v, np.clip(self._plan + changes, *self._ranges.T))
        return np.asarray(self._matrix @ self._plan[0])

    def _cheapest(self, t: float, q: Array, v: Array, plans: Array) -> Array:
        runs = self._skeleton.rollout(
            q,
            v,
            plans @ self._matrix.T,
            dt=self._dt,
            method=self._method,
            ignore=self._ignore,
            threads=self._threads,
        )
        if not runs.ok.any():
            raise SimulationError(
                f'every plan diverged at t = {t:g} s; lower the noise or dt, or use method="implicit"'
            )
        times, plans = t + self._dt * np.arange(plans.shape[1] + 1), plans[runs.ok]
        costs = as_array(
            self._cost(times, runs.q[runs.ok], runs.v[runs.ok], plans), "cost", (len(plans),), infinite=True
        )
        best: Array = plans[costs.argmin()]
        return best
