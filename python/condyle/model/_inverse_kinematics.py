"""Reading the arguments of inverse kinematics, and its result."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from condyle._checks import as_flag, as_name, as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.errors import InputError

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

#: Squares of distances up to this many metres, and sums of them, are still exact enough to compare.
FARTHEST = 1e9


class _Found(NamedTuple):
    q: Array
    converged: Any
    error: Any


class Reach(_Found):
    """What `Skeleton.inverse_kinematics` found. Each field has the leading axes of the targets.

    Attributes:
        q: The position, `(..., nq)`: the nearest that was found, if the targets are out of reach.
        converged: Whether `error` is within the tolerance.
        error: The root of the summed squares of every target's angle in radians and distance in metres,
            without their weights. What has no weight is left out.

    It unpacks as `q, converged, error`.
    """

    @property
    def solved(self) -> Any:
        """Whether the search reached a minimum, however large its `error`: the test for measured targets."""
        return self.__dict__.get("solved", self.converged)


class _Target(NamedTuple):
    label: str
    body: str
    point: Array
    values: Array
    #: `(..., 2)`, for rotation and translation.
    weights: Array
    #: `(4, 4)` or `(3,)`.
    item: tuple[int, ...]

    @property
    def leading(self) -> tuple[int, ...]:
        return self.values.shape[: -len(self.item)]

    def by_frame(self, shape: tuple[int, ...]) -> tuple[str, str, list[float], Array, Array]:
        """The native solver's form, with the leading axes `shape` flattened."""
        values = np.broadcast_to(self.values, shape + self.item).reshape(-1, *self.item).copy()
        weights = np.broadcast_to(self.weights, (*shape, 2)).reshape(-1, 2)
        values[~weights.any(axis=1)] = np.eye(4) if self.item == (4, 4) else 0
        for frame, *_ in np.argwhere(~(np.abs(values) <= FARTHEST)):
            where = f" in frame {frame}; a weight of zero leaves a frame out" if shape else ""
            raise InputError(f"{self.label} must be finite and within {FARTHEST:g} m, but is not{where}")
        return self.label, self.body, self.point.tolist(), values, weights


def _by_name(mapping: object, name: str) -> Mapping[str, ArrayLike]:
    if not isinstance(mapping, Mapping):
        raise InputError(f"{name} must be a dict by body or marker name, got {type(mapping).__name__}")
    return mapping


def _read_target(skeleton: "Skeleton", name: str, value: ArrayLike, weight: ArrayLike, point: Any) -> _Target:
    label = f"targets[{as_name(name, 'each key of targets')!r}]"
    values = as_array(value, label, nan=True)
    item = (4, 4) if values.shape[-2:] == (4, 4) else (3,)
    if values.shape[-len(item) :] != item:
        raise InputError(f"{label} must be poses (..., 4, 4) or points (..., 3), got shape {values.shape}")

    body, offset = name, np.zeros(3)
    marker = next((marker for marker in skeleton.markers if marker.name == name), None)
    if marker is not None and name not in skeleton.body_names:
        if marker.body is None:
            raise InputError(f"{label}: that marker is fixed in the world")
        body, offset = marker.body, marker.position
    if point is not None:
        offset = as_array(point, f"points[{name!r}]", (3,))

    weights = as_array(weight, f"weights[{name!r}]")
    if weights.shape[-1:] not in ((), (1,), (2,)):
        raise InputError(
            f"weights[{name!r}] must be a number, (rotation, translation), or by frame (..., 1) or (..., 2), "
            f"got shape {weights.shape}"
        )
    if not ((weights >= 0) & (weights <= 1e18)).all():
        raise InputError(
            f"weights[{name!r}] must be from 0 to 1e18, got {weights.min():g} to {weights.max():g}"
        )
    return _Target(label, body, offset, values, weights * np.array([item == (4, 4), 1.0]), item)


def solve(
    skeleton: "Skeleton",
    targets: Mapping[str, ArrayLike],
    q0: ArrayLike | None,
    weights: Mapping[str, ArrayLike] | None,
    points: Mapping[str, ArrayLike] | None,
    hold: Iterable[str] | None,
    limits: bool,
    tolerance: float,
) -> Reach:
    """See `Skeleton.inverse_kinematics`."""
    targets, tolerance = _by_name(targets, "targets"), as_number(tolerance, "tolerance", above=0)
    weights = {} if weights is None else _by_name(weights, "weights")
    points = {} if points is None else _by_name(points, "points")
    for stray in (weights.keys() | points.keys()) - targets.keys():
        raise InputError(f"{stray!r} has a weight or a point but no target")
    read = [_read_target(skeleton, k, v, weights.get(k, 1), points.get(k)) for k, v in targets.items()]

    starts = skeleton.neutral() if q0 is None else np.atleast_1d(as_array(q0, "q0"))
    if starts.shape[-1] != skeleton.nq:
        raise InputError(f"q0 must have shape (..., {skeleton.nq}), got {starts.shape}")
    shapes = [starts.shape[:-1], *(t.leading for t in read), *(t.weights.shape[:-1] for t in read)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(
            f"the leading axes of q0, targets and weights must broadcast, got {shapes}"
        ) from None
    # A start that does not change along the last axis begins a motion there.
    runs = (*shape[:-1], 1) if shape and starts.shape[-2:-1] in ((), (1,)) else shape
    starts = np.broadcast_to(starts, (*runs, skeleton.nq)).reshape(math.prod(runs), skeleton.nq)

    options = (q0 is not None, as_flag(limits, "limits"), tolerance)
    by_frame = [target.by_frame(shape) for target in read]
    q, errors, solved = skeleton._inverse_kinematics(by_frame, starts, hold, options)
    error = errors.reshape(shape) if shape else float(errors[0])
    reach = Reach(q.reshape(*shape, skeleton.nq), error <= tolerance, error)
    reach.__dict__["solved"] = np.array(solved, bool).reshape(shape) if shape else solved[0]
    return reach
