from collections.abc import Callable, Sequence
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from condyle._core.model import Skeleton
from condyle._types import Array, ArrayLike

__all__ = ["Plan", "lane_counts", "limit_lanes"]

@final
class Plan:
    def __new__(
        cls, skeleton: Skeleton, arrays: Sequence[ArrayLike], dt: float, method: str, ignore: Sequence[str]
    ) -> Self: ...
    @property
    def shape(self) -> list[int]: ...
    @property
    def steps(self) -> int: ...
    def chunk(self, start: int, stop: int) -> list[Array]: ...
    def run(
        self, threads: int | None, progress: Callable[[float], None] | None, first_number: int
    ) -> tuple[Array, Array, NDArray[np.bool_], list[str]]: ...

def lane_counts() -> list[int]: ...
def limit_lanes(count: int) -> None: ...
