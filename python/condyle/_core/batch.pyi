from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, final

import numpy as np
from condyle._core.model import Skeleton
from condyle._types import Array, ArrayLike
from numpy.typing import NDArray

__all__ = ["Plan", "count_forward_operations", "idle_arithmetic", "lane_counts", "limit_lanes"]

@final
class Plan:
    def __new__(
        cls,
        skeleton: Skeleton,
        starts: Sequence[ArrayLike | None],
        inputs: dict[str, Any],
        parameters: Mapping[str, ArrayLike],
        steps: int | None,
        options: tuple[float, str, float | None],
        ignore: Sequence[str],
    ) -> Self: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def steps(self) -> int: ...
    @property
    def widths(self) -> list[int]: ...
    def chunk(self, start: int, stop: int) -> tuple[list[Array], dict[str, Any], dict[str, Array]]: ...
    def run(
        self,
        threads: int | None,
        progress: Callable[[float], None] | None,
        first_number: int,
        record: Sequence[str],
    ) -> tuple[list[Array], NDArray[np.bool_], list[str]]: ...
    def keep_states(self) -> None: ...
    def pullback(
        self,
        costs: Sequence[Array],
        ok: Sequence[bool],
        settled: bool,
        threads: int | None,
        progress: Callable[[float], None] | None,
    ) -> list[Array]: ...
    def places(self, name: str) -> tuple[list[int], list[tuple[int, int, float]]]: ...

def count_forward_operations(skeleton: Skeleton) -> int: ...
def idle_arithmetic(operations: int) -> None: ...
def lane_counts() -> list[int]: ...
def limit_lanes(count: int) -> None: ...
