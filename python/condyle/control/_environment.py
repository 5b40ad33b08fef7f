"""A Gymnasium environment around a skeleton."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import gymnasium
import numpy as np
from numpy.typing import NDArray

from condyle._types import Array, ArrayLike
from condyle.control._arguments import as_vector
from condyle.control._task import RENDER_MODES, Hook, Parameters, Start, Task, packed, picture
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import DEFAULT_METHOD, Simulation


class SkeletonEnv(gymnasium.Env[Array, NDArray[np.float32]]):
    """An action is held for `substeps` steps of `dt` seconds. `simulation` is the present episode's.

    An action has an entry in [-1, 1] for each command, spanning its range; it is clipped to that. `actuated`
    and `targets` are as in `SamplingMPC`, and `max_command` bounds commands that have no range of their own.
    A step that fails raises `SimulationError`. A pickled copy goes on from the same state, with its solver
    and its `simulation.time` started afresh.

    Args:
        reward: `reward(q, v, u)` judges the state after an action with the commands `u`. If it has an
            argument named `simulation`, it gets that too, to read `contact_wrenches`, `sensors` and the like.
        terminated: `terminated(q, v)`, and likewise `simulation`.
        observation: `observation(simulation)` gives a vector; by default `[q, v, z]`.
        start: `start(random)` gives an episode's `(q, v)` or `(q, v, z)`, from a NumPy generator. By default
            it is neutral and at rest.
        parameters: `parameters(random)` gives an episode's values for `Skeleton.with_parameters`.
        max_steps: An episode is truncated after this many actions.
        method, ignore: As in `Simulation`.
        render_mode: With "rgb_array", `render` gives a picture.
    """

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012
    simulation: Simulation

    def __init__(
        self,
        skeleton: Skeleton,
        dt: float,
        *,
        reward: Hook | None = None,
        terminated: Hook | None = None,
        observation: Hook | None = None,
        start: Start | None = None,
        parameters: Parameters | None = None,
        max_steps: int | None = None,
        substeps: int = 1,
        actuated: Iterable[str] | None = None,
        max_command: ArrayLike | None = None,
        targets: bool = False,
        method: str = DEFAULT_METHOD,
        ignore: Iterable[str] = (),
        render_mode: str | None = None,
    ) -> None:
        hooks, actuation = (
            (reward, terminated, observation, start, parameters),
            (actuated, max_command, targets),
        )
        self._task = Task(
            skeleton, dt, hooks, (max_steps, substeps), actuation, (method, ignore), render_mode
        )
        self.metadata, self.render_mode = self._task.metadata, render_mode
        self.simulation, self._steps = self._task.simulation(skeleton), 0
        if (first := self._task.observe(self.simulation)).ndim != 1:
            raise InputError(f"observation must return a vector, got shape {first.shape}")
        self.action_space, self.observation_space = self._task.spaces(len(first))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode. `options` may set its "q", "v" and "z"."""
        super().reset(seed=seed)
        self.simulation, self._steps = self._task.episode(self.np_random, options), 0
        return self._task.observe(self.simulation), {"time": 0.0}

    def step(self, action: NDArray[np.float32]) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Apply an action. Returns the observation, the reward, `terminated`, `truncated` and the time."""
        task = self._task
        commands = task.commands(as_vector(action, "action", len(task.actuation)))
        self.simulation.step(**task.actuation.keywords(commands), n=task.substeps)
        self._steps += 1
        reward, terminated = task.judge(self.simulation, commands)
        truncated = task.max_steps is not None and self._steps >= task.max_steps
        time = self._steps * task.substeps * task.dt
        return task.observe(self.simulation), float(reward), bool(terminated), truncated, {"time": time}

    def render(self) -> Any:
        """An RGB array `(360, 480, 3)` of the present state, or None without a `render_mode`."""
        return None if self.render_mode is None else picture(self.simulation)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"simulation": packed(self.simulation)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        skeleton, start = state["simulation"]
        vars(self).update(state, simulation=state["_task"].simulation(skeleton, **start))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin
