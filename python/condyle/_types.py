"""Type aliases shared by the package."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Array", "ArrayLike", "PathLike"]

Array: TypeAlias = NDArray[np.float64]
PathLike: TypeAlias = str | os.PathLike[str]
