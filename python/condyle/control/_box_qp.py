"""A small convex quadratic program with bounds, by projected Newton steps."""

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array

_MOST_ROUNDS = 30


def minimise(hessian: Array, gradient: Array, low: Array, high: Array) -> tuple[Array, NDArray[np.bool_]]:
    """The least of `x @ hessian @ x / 2 + gradient @ x` within bounds about zero, and its free entries."""
    x, value, free = np.zeros(len(gradient)), 0.0, low < high
    for _ in range(_MOST_ROUNDS):
        slope = gradient + hessian @ x
        free = ~(((x <= low) & (slope > 0)) | ((x >= high) & (slope < 0))) & (low < high)
        step = np.zeros(len(x))
        step[free] = -np.linalg.solve(hessian[free][:, free], slope[free])
        if -slope @ step <= 1e-10 * abs(value):
            break
        for share in 0.5 ** np.arange(20):
            trial = np.minimum(np.maximum(x + share * step, low), high)
            if (lower := trial @ (hessian @ trial / 2 + gradient)) < value:
                x, value = trial, lower
                break
        else:
            break
    return x, free
