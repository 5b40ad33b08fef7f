"""What the path of a muscle or a ligament is made of."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from condyle._checks import as_count, as_flag, as_name, as_number, as_tuple, building
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.joints import Function
from condyle.shapes import Cylinder, Sphere

__all__ = ["Ellipsoid", "PathCoordinate", "PathPoint", "Pulley", "Torus", "Wrap"]


class PathPoint(Value):
    """A point that a path goes through, at `position` `(3,)` in the frame of `body`. `None` is the world.

    Args:
        moves: Makes it a moving point. Each item `(coordinate, direction, function)` adds
            `direction * function(value of the coordinate)` to the position. A fourth entry `(low, high)`
            stops the point at the ends of that range, past which it keeps its lever, as in OpenSim.
        present: `(coordinate, low, high)` makes it a conditional point: outside that range, the path goes
            straight past it.
    """

    body: str | None
    position: Array
    moves: tuple[tuple[Any, ...], ...]
    present: tuple[str, float, float] | None

    def __init__(
        self,
        body: str | None,
        position: ArrayLike,
        *,
        moves: Iterable[Sequence[Any]] = (),
        present: Sequence[Any] | None = None,
    ) -> None:
        with building("PathPoint"):
            if present is not None:
                entries = as_tuple(present, "present", object)
                if len(entries) != 3:
                    raise InputError(f"present must be (coordinate, low, high), got {present!r}")
                present = (
                    as_name(entries[0], "the coordinate of present"),
                    *as_range(entries[1:], "present"),
                )
            self._freeze(
                body=None if body is None else as_name(body, "body"),
                position=as_array(position, "position", (3,)),
                moves=tuple(map(_as_move, as_tuple(moves, "moves", object))),
                present=present,
            )


def _as_move(move: object) -> tuple[Any, ...]:
    entries = as_tuple(move, "each item of moves", object)
    if len(entries) not in (3, 4) or not isinstance(entries[2], Function):
        raise InputError(
            f"moves must hold items (coordinate, direction, cd.Spline or cd.Polynomial), got {move!r}"
        )
    direction = as_array(entries[1], "the direction of a move", (3,))
    direction.setflags(write=False)
    held = (as_range(bounds, "the range of a move") for bounds in entries[3:])
    return (as_name(entries[0], "the coordinate of a move"), direction, entries[2], *held)


def as_range(value: object, name: str) -> tuple[float, float]:
    """Two numbers in order, which may be infinite."""
    low, high = as_array(value, name, (2,), infinite=True).tolist()
    if low > high or low == math.inf or high == -math.inf:
        raise InputError(f"{name} must go from low to high, got {low:g} to {high:g}")
    return low, high


class Ellipsoid(Value):
    """An ellipsoid for a `Wrap`, with `radii` `(3,)` along the axes of `pose`, a frame in its body's."""

    radii: Array
    pose: Array

    def __init__(self, radii: ArrayLike, *, pose: ArrayLike = (0, 0, 0)) -> None:
        with building("Ellipsoid"):
            sizes = as_array(radii, "radii", (3,))
            if sizes.min() <= 0:
                raise InputError(f"radii must be greater than 0, got {sizes.tolist()}")
            self._freeze(radii=sizes, pose=as_pose(pose, "pose"))


class Torus(Value):
    """A ring for a `Wrap`, about the z axis of `pose`. `radius` is to the middle of its tube."""

    radius: float
    tube_radius: float
    pose: Array

    def __init__(self, radius: float, tube_radius: float, *, pose: ArrayLike = (0, 0, 0)) -> None:
        with building("Torus"):
            tube_radius = as_number(tube_radius, "tube_radius", above=0)
            self._freeze(
                radius=as_number(radius, "radius", above=tube_radius),
                tube_radius=tube_radius,
                pose=as_pose(pose, "pose"),
            )


class Wrap(Value):
    """A `Cylinder`, `Sphere`, `Ellipsoid` or `Torus` on `body` that a path slides over. `None` is the world.

    Listed between two points, it acts between them. Listed after the last point, it acts wherever the path
    meets it. A path goes through the hole of a torus.

    Args:
        side: Which way round the path goes; by default, the shorter. A direction in the shape's frame, as
            `(3,)` or such as "-y", keeps it on that half. For a cylinder or a sphere, a `PathPoint` keeps it
            on that point's side or, if the point is inside the shape, makes it pass through.
        between: `(first, last)` makes it act anywhere between those two points, counted from 0.
        endless: Makes a cylinder go on past its ends. Otherwise a path that is beyond them slips off.
        strict: Whether to warn when a point lies inside the shape, so that the path goes straight through it.
    """

    body: str | None
    shape: Cylinder | Sphere | Ellipsoid | Torus
    side: Array | PathPoint | None
    between: tuple[int, int] | None
    endless: bool
    strict: bool
    _obstacle: tuple[str, list[float]]

    def __init__(
        self,
        body: str | None,
        shape: Cylinder | Sphere | Ellipsoid | Torus,
        side: ArrayLike | str | PathPoint | None = None,
        *,
        between: Sequence[int] | None = None,
        endless: bool = False,
        strict: bool = True,
    ) -> None:
        with building("Wrap"):
            if as_flag(endless, "endless") and not isinstance(shape, Cylinder):
                raise InputError("only a cylinder can be endless")
            self._derive(_obstacle=_obstacle(shape, endless))
            if between is not None:
                between = tuple(as_count(k, "between") for k in as_tuple(between, "between", object))
                if len(between) != 2 or between[0] >= between[1]:
                    raise InputError(f"between must be the indices of two points in order, got {between}")
            self._freeze(
                body=None if body is None else as_name(body, "body"),
                shape=shape,
                side=None if side is None else _as_side(side, shape),
                between=between,
                endless=bool(endless),
                strict=as_flag(strict, "strict"),
            )


def _obstacle(shape: object, endless: bool) -> tuple[str, list[float]]:
    match shape:
        case Sphere():
            return "sphere", [shape.radius]
        case Cylinder():
            return "cylinder", [shape.radius, math.inf if endless else shape.length]
        case Ellipsoid():
            return "ellipsoid", shape.radii.tolist()
        case Torus():
            return "torus", [shape.radius, shape.tube_radius]
    raise InputError(f"shape must be a cd.Cylinder, Sphere, Ellipsoid or Torus, got {type(shape).__name__}")


def _as_side(side: object, shape: object) -> Array | PathPoint:
    if isinstance(side, PathPoint):
        if side.moves or side.present or not isinstance(shape, Cylinder | Sphere):
            raise InputError("a point as the side must be a fixed one, and the shape a cylinder or a sphere")
        return side
    if isinstance(side, str):
        axis = side.lower().removeprefix("-") if side.startswith("-") else side.lower().removeprefix("+")
        if axis not in ("x", "y", "z"):
            raise InputError(f"side must name a half of the shape, such as '+x' or '-y', got {side!r}")
        side = [(-1 if side.startswith("-") else 1) * (axis == each) for each in "xyz"]
    direction = as_array(side, "side", (3,))
    if not direction[: 2 if isinstance(shape, Cylinder | Torus) else 3].any():
        raise InputError(
            f"side must be a direction, across the z axis of a cylinder or torus; got {direction.tolist()}"
        )
    return direction


class Pulley(Value):
    """Starts a new branch of a path. The branch's length counts `1 / divisor`, and so does its tension."""

    divisor: float

    def __init__(self, divisor: float = 1) -> None:
        with building("Pulley"):
            if abs(divisor := as_number(divisor, "divisor")) < 1e-12:
                raise InputError(f"divisor must not be 0, got {divisor:g}")
            self._freeze(divisor=divisor)


class PathCoordinate(Value):
    """Adds `gain` times the named coordinate to a path's length, like a cord on a drum of that radius."""

    coordinate: str
    gain: float

    def __init__(self, coordinate: str, gain: float) -> None:
        with building("PathCoordinate"):
            self._freeze(coordinate=as_name(coordinate, "coordinate"), gain=as_number(gain, "gain"))


PathItem: TypeAlias = PathPoint | Wrap | Pulley | PathCoordinate


class Layout(NamedTuple):
    """A path as the native class takes it."""

    #: For each branch its weight, its points, and its wraps, each with its first and last point.
    strands: list[tuple[float, list[PathPoint], list[tuple[Wrap, int, int]]]]
    terms: list[tuple[str, float]]


def as_path(path: object) -> tuple[tuple[PathItem, ...], Layout]:
    """The checked items of a path, and their layout."""
    items: tuple[Any, ...] = as_tuple(path, "path", object)
    layout = Layout([], [])
    branches: list[tuple[float, list[PathPoint | Wrap]]] = [(1.0, [])]
    for index, item in enumerate(items):
        if isinstance(item, PathCoordinate):
            layout.terms.append((item.coordinate, item.gain))
        elif isinstance(item, Pulley):
            branches.append((1 / item.divisor, []))
        elif isinstance(item, PathPoint | Wrap):
            branches[-1][1].append(item)
        else:
            raise InputError(f"path[{index}] must be a cd.PathPoint or a cd.Wrap, got {type(item).__name__}")
    if not branches[0][1] and (layout.terms or branches[1:]):
        del branches[0]
    layout.strands.extend((weight, *_strand(branch)) for weight, branch in branches)
    return items, layout


def _strand(items: list[PathPoint | Wrap]) -> tuple[list[PathPoint], list[tuple[Wrap, int, int]]]:
    points = [item for item in items if isinstance(item, PathPoint)]
    lasting = [index for index, point in enumerate(points) if point.present is None]
    if len(lasting) < 2:
        which = " that are always present" * (len(lasting) < len(points))
        raise InputError(f"a path needs at least two points{which}, got {len(lasting)}")
    wraps, passed, final = [], 0, len(points) - 1
    for item in items:
        if isinstance(item, PathPoint):
            passed += 1
        elif item.between is not None:
            if item.between[1] > final:
                raise InputError(f"a wrap is between points {item.between}, but the last is point {final}")
            wraps.append((item, *item.between))
        elif 0 < passed <= final:
            # A neighbour that may be absent hands the wrap on to the next point.
            first = max((index for index in lasting if index < passed), default=0)
            wraps.append((item, first, min((index for index in lasting if index >= passed), default=final)))
        else:
            wraps.append((item, 0, final))
    return points, wraps
