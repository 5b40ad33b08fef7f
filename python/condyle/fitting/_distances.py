"""Sizes of residuals, and the words for where they are measured."""

from typing import NamedTuple

import numpy as np

from condyle._types import Array, ArrayLike


class Scatter(NamedTuple):
    """A root mean square error."""

    #: The angle, in radians.
    rotation: float
    #: The distance at the child's origin, in metres.
    translation: float


#: The errors of a usual measurement: a degree and a millimetre.
USUAL_ERROR = Scatter(float(np.radians(1)), 1e-3)
#: A difference is real if it is this many times as large as the errors.
ABOVE_NOISE = 3.0
#: Poses that miss a spline by less than this share of its length lie on it.
ON_SPLINE = 0.02


def at_point(twists: Array, point: ArrayLike) -> Array:
    """`(N, 6)` twists, with their linear part taken at a point of the child."""
    angular, linear = np.hsplit(twists, 2)
    return np.hstack([angular, linear + np.cross(angular, np.asarray(point))])


def scatter(mean_squares: Array) -> Scatter:
    """From the mean squares of a twist's six parts."""
    return Scatter(*np.sqrt(mean_squares.reshape(2, 3).sum(axis=1)).tolist())


def in_words(error: Scatter) -> str:
    """In degrees and millimetres."""
    return f"{np.degrees(error.rotation):.3g} degrees and {1e3 * error.translation:.3g} mm"


def point_name(point: ArrayLike) -> str:
    """A point of the child, to follow "at"."""
    place = np.asarray(point)
    if not place.any():
        return "the child's origin"
    return f"the point ({', '.join(f'{1e3 * x:z.0f}' for x in place)}) mm of the child"
