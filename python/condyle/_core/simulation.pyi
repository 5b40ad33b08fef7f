from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, final

from condyle._core.model import Skeleton
from condyle._types import Array, ArrayLike
from typing_extensions import disjoint_base

__all__ = ["Simulation", "State", "run", "step_all"]

@final
class State: ...

@disjoint_base
class Simulation:
    def __new__(
        cls,
        skeleton: Skeleton,
        q: ArrayLike,
        v: ArrayLike,
        z: ArrayLike | None,
        options: tuple[float, str, float | None],
        ignore: Sequence[str],
    ) -> Self: ...
    def step(
        self,
        tau: ArrayLike | None = None,
        *,
        target: ArrayLike | None = None,
        target_velocity: ArrayLike | None = None,
        speeds: ArrayLike | None = None,
        u: ArrayLike | None = None,
        anchors: Mapping[str, ArrayLike] | None = None,
        wrenches: Mapping[str, ArrayLike] | None = None,
        n: int = 1,
    ) -> None: ...
    @property
    def time(self) -> float: ...
    @property
    def q(self) -> Array: ...
    @property
    def v(self) -> Array: ...
    @property
    def z(self) -> Array: ...
    @property
    def work(self) -> float: ...
    @property
    def dissipation(self) -> float: ...
    @property
    def joint_gap(self) -> float: ...
    def linearize(
        self, tau: ArrayLike | None = None, *, u: ArrayLike | None = None
    ) -> tuple[Array, Array]: ...
    def touching(self, body_a: str, body_b: str | None = None) -> bool: ...
    def set_state(
        self, q: ArrayLike | None = None, v: ArrayLike | None = None, z: ArrayLike | None = None
    ) -> None: ...
    def _outputs(self, names: Sequence[str]) -> Array: ...
    def _contacts(self) -> Array: ...
    def _state(self) -> State: ...
    def _restore(self, state: State) -> None: ...
    def _report(self) -> list[int]: ...

def run(
    simulation: Simulation,
    steps: int,
    record_every: int,
    control: object,
    progress: Callable[[float], None] | None,
    record: Sequence[str],
) -> tuple[dict[str, Any], BaseException | None]: ...
def step_all(
    simulations: Sequence[Simulation],
    moves: Sequence[bool],
    steps: int,
    inputs: dict[str, Any],
    record: Sequence[str],
    threads: int | None,
) -> tuple[Array, list[tuple[int, str]]]: ...
