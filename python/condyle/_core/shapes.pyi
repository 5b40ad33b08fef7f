from typing import Self, final

from condyle._types import Array, ArrayLike

__all__ = ["NativeShape"]

@final
class NativeShape:
    def __new__(
        cls,
        kind: str,
        numbers: ArrayLike,
        faces: ArrayLike,
        *,
        pose: ArrayLike,
        density: float,
        surface: tuple[float, float, float, float, float],
        collide: bool,
        softness: tuple[float, float] | None,
    ) -> Self: ...
    def mass_properties(self) -> tuple[float, Array, Array]: ...
    def hull(self) -> list[list[int]]: ...
