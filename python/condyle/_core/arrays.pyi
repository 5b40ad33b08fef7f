from collections.abc import Sequence

from condyle._types import Array

__all__ = ["as_array", "as_pose"]

def as_array(
    value: object,
    name: str,
    shape: Sequence[int | None] | None = None,
    *,
    nan: bool = False,
    infinite: bool = False,
) -> Array: ...
def as_pose(value: object, name: str) -> Array: ...
