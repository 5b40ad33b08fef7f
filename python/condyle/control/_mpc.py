"""Model-predictive control by sampling."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from condyle._checks import as_count, as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.control._actuation import Actuation
from condyle.control._arguments import as_gains, as_model, needs_implicit
from condyle.errors import SimulationError
from condyle.model._skeleton import Skeleton
from condyle.run._outputs import as_record
from condyle.run._simulation import as_parts


class SamplingMPC:
    """Every `dt` seconds, tries `samples` noisy variants of its plan with `rollout`, and keeps the cheapest.

    A plan is `horizon` steps of `dt`. `cost(t, q, v, u)` gets the times `(T + 1,)`, the states
    `(B, T + 1, nq)` and `(B, T + 1, nv)` and the commands `(B, T, inputs)`, and returns `(B,)`. Each output
    that `record` names, such as "contact_wrenches", is given to it as a keyword too. `noise` is the largest
    standard deviation of a command, one number or `(inputs,)`; it is drawn at `knots` times and interpolated,
    and the samples use it at several scales so that the plan can both search and settle.

    `actuated` is as in `LQR`, and commands are clipped to plus or minus `max_command`. With `targets`, the
    commands are the rest positions of the joints' springs instead, within the joints' limits.

    `method`, `ignore` and `threads` go to `rollout`; the method is "euler" unless the skeleton has muscles,
    targets or a part that needs "implicit". The muscles' state is taken from the plan that was followed. A
    run is the same for the same `seed`: the controller starts afresh when time goes back.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        cost: Callable[..., ArrayLike],
        *,
        dt: float,
        horizon: int,
        noise: ArrayLike,
        samples: int = 128,
        knots: int = 5,
        actuated: Iterable[str] | None = None,
        max_command: ArrayLike | None = None,
        targets: bool = False,
        record: Iterable[str] = (),
        method: str | None = None,
        ignore: Iterable[str] = (),
        threads: int | None = None,
        seed: int = 0,
    ) -> None:
        self._skeleton, self._cost = as_model(skeleton), cost
        self._dt, self._seed = as_number(dt, "dt", above=0), as_count(seed, "seed")
        self._ignore, self._threads, self._record = as_parts(ignore), threads, as_record(record)
        self._actuation = Actuation(skeleton, actuated, max_command, targets)
        is_stiff = not self._actuation.is_torques or needs_implicit(skeleton, self._ignore)
        self._method = method or ("implicit" if is_stiff else "euler")
        scales = np.r_[0, np.geomspace(0.02, 1, as_count(samples, "samples", least=2) - 1)]
        self._noise = scales[:, None, None] * as_gains(noise, "noise", len(self._actuation))
        places = np.linspace(0, as_count(knots, "knots", least=1) - 1, as_count(horizon, "horizon", least=1))
        self._interpolation = np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0)
        self._planned_at = np.inf
        self._states: Array

    def __call__(self, t: float, q: Array, v: Array) -> Any:
        (horizon, knots), z = self._interpolation.shape, None
        if t < self._planned_at:
            self._random = np.random.default_rng(self._seed)
            self._plan = np.tile(self._actuation.idle, (horizon, 1))
        elif steps := int((t - self._planned_at) / self._dt + 1e-6):
            self._plan = self._plan[np.minimum(np.arange(horizon) + steps, horizon - 1)]
            z = self._states[min(steps, horizon)]
        else:
            return self._actuation.control(self._plan[0])
        self._planned_at = t
        samples, _, inputs = self._noise.shape
        changes = self._interpolation @ (self._noise * self._random.standard_normal((samples, knots, inputs)))
        self._plan, self._states = self._cheapest(t, (q, v, z), self._actuation.clipped(self._plan + changes))
        return self._actuation.control(self._plan[0])

    def _cheapest(
        self, t: float, start: tuple[Array, Array, Array | None], plans: Array
    ) -> tuple[Array, Array]:
        """The best plan, and the `z` along it."""
        q, v, z = start
        runs = self._skeleton.rollout(
            q,
            v,
            z=z,
            **self._actuation.keywords(plans),
            dt=self._dt,
            record=self._record,
            method=self._method,
            ignore=self._ignore,
            threads=self._threads,
        )
        if not (ok := runs.ok).any():
            raise SimulationError(
                f'every plan diverged at t = {t:g} s; lower the noise or dt, or use method="implicit"'
            )
        outputs: dict[str, Any] = {name: runs._outputs[name][ok] for name in self._record}
        if "sensors" in outputs:
            outputs["sensors"] = {name: reading[ok] for name, reading in runs.sensors.items()}
        times, plans = t + self._dt * np.arange(plans.shape[1] + 1), plans[ok]
        costs = self._cost(times, runs.q[ok], runs.v[ok], plans, **outputs)
        best = as_array(costs, "cost", (len(plans),), infinite=True).argmin()
        return plans[best], runs.z[ok][best]
