"""What marker tracking aims at, and the least-squares problem that this poses."""

from typing import NamedTuple

import numpy as np

from condyle._core.trial import Measured
from condyle._types import Array
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton


class Tasks(NamedTuple):
    """What tracking aims at, besides the measured positions."""

    #: By marker or coordinate name.
    weights: dict[str, float]
    #: The coordinates' values: one, or one for each frame.
    values: dict[str, Array]


def tracking_problem(skeleton: Skeleton, points: Array, tasks: Tasks, limits: bool = True) -> Measured:
    """`points` is `(N, markers, 3)`."""
    is_seen = np.sum(~np.isnan(points), axis=(0, 2)) > 0
    used = {k: m for k, m in enumerate(skeleton.markers) if is_seen[k] and tasks.weights.get(m.name, 0) > 0}
    if not used:
        raise InputError("no marker that was measured has any weight")
    columns = [np.broadcast_to(value, len(points)) for value in tasks.values.values()]
    return Measured(
        skeleton,
        [(m.body or "", m.position.tolist(), tasks.weights[m.name]) for m in used.values()],
        [(name, tasks.weights[name]) for name in tasks.values],
        np.column_stack([points[:, list(used)].reshape(len(points), -1), *columns]),
        limits,
    )
