"""Type aliases shared by the package."""

import os
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

__all__ = ["Array", "ArrayLike", "PathLike"]

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    Array: TypeAlias = NDArray[np.float64]
    PathLike: TypeAlias = str | os.PathLike[str]
else:
    # `help` and Shift-Tab spell an alias out, and NumPy's takes hundreds of characters. A class that claims
    # to be built in is shown by its bare name.
    Array, ArrayLike, PathLike = (type(name, (), {"__module__": "builtins"}) for name in __all__)
