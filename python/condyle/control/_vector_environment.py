"""Many Gymnasium environments of one skeleton, stepped in one native call."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from condyle._checks import as_count
from condyle._core.arrays import as_array
from condyle._core.simulation import step_all
from condyle._types import Array, ArrayLike
from condyle.control._task import RENDER_MODES, Hook, Parameters, Start, Task, packed, picture
from condyle.errors import InputError, _warn
from condyle.model._skeleton import Skeleton
from condyle.run._outputs import Recorded, split
from condyle.run._simulation import DEFAULT_METHOD, Simulation

_Flags = NDArray[np.bool_]


class _Fleet(Recorded):
    """What the hooks read as `simulation`: the attributes of all, each with a leading axis."""

    def __init__(self, task: Task, simulations: list[Simulation], rows: Array, time: Array) -> None:
        self.skeleton, self.dt, self.time, self._simulations = task.skeleton, task.dt, time, simulations
        nq, nv = self.skeleton.nq, self.skeleton.nv
        self.q, self.v, self.z = rows[:, :nq], rows[:, nq : nq + nv], rows[:, nq + nv :]
        self._sensor_slices, self._known = self.skeleton._sensor_slices, dict[str, Array]()

    def _output(self, name: str) -> Array:
        if name not in self._known:
            width = self.q.shape[1] + self.v.shape[1] + self.z.shape[1]
            self._known |= split(self.skeleton, (name,), _rows(self._simulations, name)[:, width:])
        return self._known[name]

    @property
    def a(self) -> Array:
        return self._output("a")

    @property
    def body_poses(self) -> Array:
        return self.skeleton.body_poses(self.q)


def _rows(simulations: list[Simulation], *record: str) -> Array:
    """The `q`, `v`, `z` and outputs of each, without a step."""
    inputs = {"tau": np.zeros((len(simulations), 1, simulations[0].skeleton.nv))}
    return step_all(simulations, [False] * len(simulations), 0, inputs, record, 1)[0]


class SkeletonVectorEnv(VectorEnv[Array, NDArray[np.float32], Array]):
    """`num_envs` copies of a `SkeletonEnv`, with its keywords, whose steps are one native call on `threads`.

    `reward`, `terminated` and `observation` are called once for all, so their arrays, and the attributes of
    the `simulation` that they read, have a leading axis of `num_envs`. `start` and `parameters` are called
    for each episode. `simulations` holds the present ones.

    An episode that has ended starts anew in the next `step`, which ignores its action, as is Gymnasium's
    default. One whose step fails is truncated, with a warning, and marked in `info["failed"]`.
    """

    metadata = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012
    simulations: list[Simulation]

    def __init__(
        self,
        skeleton: Skeleton,
        dt: float,
        num_envs: int,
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
        threads: int | None = None,
    ) -> None:
        hooks, actuation = (
            (reward, terminated, observation, start, parameters),
            (actuated, max_command, targets),
        )
        self._task = Task(
            skeleton, dt, hooks, (max_steps, substeps), actuation, (method, ignore), render_mode
        )
        self.metadata, self.render_mode = self.metadata | self._task.metadata, render_mode
        self.num_envs = as_count(num_envs, "num_envs", least=1)
        self._threads = None if threads is None else as_count(threads, "threads", least=1)
        self._randoms = [seeding.np_random()[0] for _ in range(self.num_envs)]
        self.simulations = [self._task.simulation(skeleton) for _ in self._randoms]
        first = self._task.observe(self._restarted())
        if first.ndim != 2 or len(first) != self.num_envs:
            raise InputError(
                f"observation must return a row for each of {num_envs} environments, got {first.shape}"
            )
        self.single_action_space, self.single_observation_space = self._task.spaces(first.shape[1])
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def _restarted(self) -> _Fleet:
        count = self.num_envs
        self._steps, self._ended = np.zeros(count, np.int64), np.zeros(count, np.bool_)
        return _Fleet(self._task, self.simulations, _rows(self.simulations), np.zeros(count))

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start all episodes. One `seed` gives them that and those after it. `options` are each one's."""
        if seed is not None:
            seeds = (
                seed
                if isinstance(seed, Sequence)
                else [as_count(seed, "seed") + k for k in range(self.num_envs)]
            )
            if len(seeds) != self.num_envs:
                raise InputError(f"seed must be one number or {self.num_envs}, got {len(seeds)}")
            pairs = zip(seeds, self._randoms, strict=True)
            self._randoms = [random if own is None else seeding.np_random(own)[0] for own, random in pairs]
            super().reset(seed=seeds[0])
        self.simulations = [self._task.episode(random, options) for random in self._randoms]
        fleet = self._restarted()
        return self._task.observe(fleet), {"time": fleet.time, "_time": ~self._ended}

    def step(self, actions: NDArray[np.float32]) -> tuple[Array, Array, _Flags, _Flags, dict[str, Any]]:  # type: ignore[override]
        """Apply an action in each. Returns observations, rewards, `terminated`, `truncated` and `info`."""
        task, running = self._task, ~self._ended
        commands = task.commands(as_array(actions, "actions", (self.num_envs, len(task.actuation))))
        for index in np.flatnonzero(self._ended).tolist():
            self.simulations[index] = task.episode(self._randoms[index])
        inputs = task.actuation.keywords(commands[:, None])
        rows, failures = step_all(
            self.simulations, running.tolist(), task.substeps, inputs, (), self._threads
        )
        self._steps = (self._steps + 1) * running
        times = self._steps.astype(np.float64) * task.substeps * task.dt
        fleet = _Fleet(task, self.simulations, rows, times)
        rewards, terminated = (
            self._for_each(*pair)
            for pair in zip(task.judge(fleet, commands), ("reward", "terminated"), strict=True)
        )
        truncated = self._steps >= (np.inf if task.max_steps is None else task.max_steps)
        info: dict[str, Any] = {"time": fleet.time, "_time": np.ones(self.num_envs, np.bool_)}
        if failures:
            info["failed"] = info["_failed"] = np.isin(
                np.arange(self.num_envs), [index for index, _ in failures]
            )
            truncated |= info["failed"]
        terminated = running & terminated.astype(np.bool_)
        self._ended = terminated | truncated
        if failures:
            _warn("environment {} is truncated, since {}".format(*failures[0]))
        return task.observe(fleet), np.where(running, rewards, 0.0), terminated, truncated, info

    def _for_each(self, values: Any, name: str) -> NDArray[Any]:
        if (array := np.asarray(values)).shape not in ((), (self.num_envs,)):
            raise InputError(
                f"{name} must return a value for each of {self.num_envs} environments, got {array.shape}"
            )
        return array

    def render(self) -> Any:
        """An RGB array for each environment, or None without a `render_mode`."""
        return None if self.render_mode is None else tuple(map(picture, self.simulations))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"simulations": list(map(packed, self.simulations))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        simulations = [
            state["_task"].simulation(skeleton, **start) for skeleton, start in state["simulations"]
        ]
        vars(self).update(state, simulations=simulations)
