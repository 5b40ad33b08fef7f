"""What the two Gymnasium environments share: their arguments, their starts and their hooks."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count, as_number
from condyle._types import Array, ArrayLike
from condyle.control._actuation import Actuation
from condyle.control._arguments import as_skeleton
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import Simulation, as_parts

Start: TypeAlias = Callable[[np.random.Generator], tuple[ArrayLike, ...]]
Parameters: TypeAlias = Callable[[np.random.Generator], Mapping[str, ArrayLike]]
Hook: TypeAlias = Callable[..., Any]

RENDER_MODES = ["rgb_array"]
#: A simulation counts as diverged beyond this.
_LARGEST = 1e15
_PICTURE = (480, 360)


class Task:
    """The checked arguments of an environment."""

    def __init__(
        self,
        skeleton: Skeleton,
        dt: float,
        hooks: tuple[Hook | None, Hook | None, Hook | None, Start | None, Parameters | None],
        steps: tuple[int | None, int],
        actuation: tuple[Iterable[str] | None, ArrayLike | None, bool],
        stepping: tuple[str, Iterable[str]],
        render_mode: str | None,
    ) -> None:
        self.skeleton, self.dt = as_skeleton(skeleton), as_number(dt, "dt", above=0)
        self.actuation = Actuation(skeleton, *actuation)
        if not np.isfinite(self.actuation.ranges).all():
            raise InputError(
                "actions need a bound: give max_command, or a range to each of the skeleton's actuators"
            )
        for name, hook in zip(
            ("reward", "terminated", "observation", "start", "parameters"), hooks, strict=True
        ):
            if hook is not None and not callable(hook):
                raise InputError(f"{name} must be a function, got {type(hook).__name__}")
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise InputError(f'render_mode must be None or "rgb_array", got {render_mode!r}')
        self._reward, self._terminated, self._observation, self._start, self._parameters = hooks
        self._reads = [_takes_simulation(hook) for hook in hooks[:2]]
        self.max_steps = None if steps[0] is None else as_count(steps[0], "max_steps", least=1)
        self.substeps = as_count(steps[1], "substeps", least=1)
        self._method, self._ignore = stepping[0], as_parts(stepping[1])

    @property
    def metadata(self) -> dict[str, Any]:
        return {"render_modes": RENDER_MODES, "render_fps": 1 / (self.dt * self.substeps)}

    def spaces(self, size: int) -> tuple[gymnasium.Space[Any], gymnasium.Space[Any]]:
        """Of an action, and of an observation of this size."""
        actions = gymnasium.spaces.Box(-1, 1, (len(self.actuation),), np.float32)
        return actions, gymnasium.spaces.Box(-_LARGEST, _LARGEST, (size,), np.float64)

    def simulation(self, skeleton: Skeleton, **state: Any) -> Simulation:
        return Simulation(skeleton, self.dt, **state, method=self._method, ignore=self._ignore)

    def episode(self, random: np.random.Generator, options: Mapping[str, Any] | None = None) -> Simulation:
        """A new one. `options` take the place of the start that is drawn."""
        if options and not options.keys() <= {"q", "v", "z"}:
            raise InputError(f'options may hold "q", "v" and "z", got {list(options)}')
        start = () if self._start is None else self._start(random)
        if self._start is not None and len(start) not in (2, 3):
            raise InputError(f"start must return (q, v) or (q, v, z), got {len(start)} items")
        changes = None if self._parameters is None else self._parameters(random)
        skeleton = self.skeleton if changes is None else self.skeleton.with_parameters(changes)
        return self.simulation(skeleton, **{**dict(zip("qvz", start, strict=False)), **(options or {})})

    def commands(self, actions: Array) -> Array:
        low, high = self.actuation.ranges.T
        commands: Array = low + (high - low) * (np.minimum(np.maximum(actions, -1), 1) + 1) / 2
        return commands

    def observe(self, simulation: Any) -> Array:
        if self._observation is None:
            return np.concatenate([simulation.q, simulation.v, simulation.z], axis=-1)
        return np.array(self._observation(simulation), np.float64)

    def judge(self, simulation: Any, commands: Array) -> tuple[Any, Any]:
        """The reward, and whether the episode has ended."""
        q, v = simulation.q, simulation.v
        first, second = ({"simulation": simulation} if reads else {} for reads in self._reads)
        reward = 0.0 if self._reward is None else self._reward(q, v, commands, **first)
        return reward, self._terminated is not None and self._terminated(q, v, **second)


def _takes_simulation(hook: Hook | None) -> bool:
    try:
        return hook is not None and "simulation" in inspect.signature(hook).parameters
    except ValueError:
        return False


def picture(simulation: Simulation) -> NDArray[np.uint8]:
    from condyle.viewer import View

    return View(simulation.skeleton, q=simulation.q).render(size=_PICTURE)


def packed(simulation: Simulation) -> tuple[Skeleton, dict[str, Array]]:
    """What a pickle keeps of an episode."""
    return simulation.skeleton, {"q": simulation.q, "v": simulation.v, "z": simulation.z}
