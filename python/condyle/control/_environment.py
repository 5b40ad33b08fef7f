"""A Gymnasium environment around a skeleton."""

from collections.abc import Callable, Iterable
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count
from condyle._types import Array, ArrayLike
from condyle.control._arguments import actuation, as_skeleton, as_vector, narrowed
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import DEFAULT_METHOD, Simulation, as_parts

Start = Callable[[np.random.Generator], tuple[ArrayLike, ArrayLike]]


class SkeletonEnv(gymnasium.Env[Array, NDArray[np.float32]]):
    """Observations are `[q, v]`. An action is held for `substeps` steps of `dt` seconds.

    An action has an entry in [-1, 1] for each command, spanning its range; it is clipped to that. `actuated`
    is as in `LQR`, and `max_command` bounds commands that have no range of their own.

    `reward(q, v, u)` and `terminated(q, v)` judge the state after an action with the commands `u`. An episode
    is truncated after `max_steps` actions. It starts at the `(q, v)` that `start(random)` returns for a NumPy
    generator, by default neutral and at rest. `method` and `ignore` are as in `Simulation`, and `simulation`
    is the present episode's. A step that fails raises `SimulationError`.
    """

    simulation: Simulation

    def __init__(
        self,
        skeleton: Skeleton,
        dt: float,
        *,
        reward: Callable[[Array, Array, Array], float] | None = None,
        terminated: Callable[[Array, Array], bool] | None = None,
        start: Start | None = None,
        max_steps: int | None = None,
        substeps: int = 1,
        actuated: Iterable[str] | None = None,
        max_command: ArrayLike | None = None,
        method: str = DEFAULT_METHOD,
        ignore: Iterable[str] = (),
    ) -> None:
        self._matrix, ranges = actuation(as_skeleton(skeleton), actuated)
        self._ranges = narrowed(ranges, max_command)
        if not np.isfinite(self._ranges).all():
            raise InputError(
                "actions need a bound: give max_command, or a range to each of the skeleton's actuators"
            )
        self._reward, self._terminated, self._start = reward, terminated, start
        self._max_steps = None if max_steps is None else as_count(max_steps, "max_steps", least=1)
        self._substeps, self._ignore, self._steps = (
            as_count(substeps, "substeps", least=1),
            as_parts(ignore),
            0,
        )
        self.simulation = Simulation(skeleton, dt, method=method, ignore=self._ignore)
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(ranges),), np.float32)
        # A simulation counts as diverged beyond these bounds.
        self.observation_space = gymnasium.spaces.Box(-1e15, 1e15, (skeleton.nq + skeleton.nv,), np.float64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode. `options` may set its "q" and "v"."""
        super().reset(seed=seed)
        q, v = (None, None) if self._start is None else self._start(self.np_random)
        state = {"q": q, "v": v} | (options or {})
        if len(state) > 2:
            raise InputError(f'options may hold "q" and "v", got {list(options or ())}')
        last, self._steps = self.simulation, 0
        self.simulation = Simulation(
            last.skeleton, last.dt, q=state["q"], v=state["v"], method=last.method, ignore=self._ignore
        )
        return np.concatenate([self.simulation.q, self.simulation.v]), {"time": 0.0}

    def step(self, action: NDArray[np.float32]) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Apply an action. Returns the observation, the reward, `terminated`, `truncated` and the time."""
        low, high = self._ranges.T
        commands = low + (high - low) * (np.clip(as_vector(action, "action", len(low)), -1, 1) + 1) / 2
        self.simulation.step(self._matrix @ commands, n=self._substeps)
        self._steps += 1
        q, v = self.simulation.q, self.simulation.v
        reward = 0.0 if self._reward is None else float(self._reward(q, v, commands))
        terminated = self._terminated is not None and bool(self._terminated(q, v))
        truncated = self._max_steps is not None and self._steps >= self._max_steps
        return np.concatenate([q, v]), reward, terminated, truncated, {"time": self.simulation.time}
