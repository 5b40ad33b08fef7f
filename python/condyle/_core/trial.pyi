from collections.abc import Sequence
from typing import Self, final

from condyle._core.model import Skeleton
from condyle._types import Array

__all__ = ["Measured", "loop_forces", "recruit", "rigid_forces"]

@final
class Measured:
    def __new__(
        cls,
        skeleton: Skeleton,
        markers: Sequence[tuple[str, Sequence[float], float]],
        coordinates: Sequence[tuple[str, float]],
        values: Array,
        limited: bool,
    ) -> Self: ...
    def track(self, start: Array) -> tuple[Array, list[bool]]: ...
    def refine(self, frame: int, start: Array) -> Array: ...
    def unseen(self, q: Array) -> list[int]: ...

def rigid_forces(skeleton: Skeleton, lengths: Array, rates: Array) -> Array: ...
def recruit(columns: Array, moments: Array, bounds: Array, threads: int | None) -> Array: ...
def loop_forces(skeleton: Skeleton, q: Array) -> tuple[Array, Array]: ...
