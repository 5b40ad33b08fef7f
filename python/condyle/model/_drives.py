"""Parts that take a command and are more than a torque on one coordinate."""

from collections.abc import Iterable, Mapping

import numpy as np

from condyle._checks import as_flag, as_name, as_number, as_tuple, building
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError

__all__ = ["Servo", "Thruster"]

Terms = tuple[tuple[str, float], ...]


class Servo(Value):
    """Pulls a coordinate `x` to the position that its entry of `u` commands, with `kp (u - x) - kd ẋ`.

    The implicit methods solve it together with its bound, so any gains are stable. With the later keywords
    the torque is `gain · goal + bias - kp x - kd ẋ`, where the goal is the command or a filtered copy of it.
    So `kp=0, kd=k, gain=k` takes a speed as its command.

    Args:
        coordinate: A name. A dict from names to factors makes `x` their weighted sum, as for a gripper.
        kp, kd: In N m/rad and N m s/rad, or N/m and N s/m.
        max_torque: The most that it gives either way, or `(least, most)`.
        range: `(low, high)`, to which the command is clipped.
        gain: By default `kp`. Three numbers make it `gain[0] + gain[1] x + gain[2] ẋ`.
        bias: A constant torque.
        time_constant: In seconds: the goal lags behind the command by this much.
        integrate: Makes the command the goal's rate.
        goal_range: `(low, high)` for a goal that lags or integrates. Such a goal is the entry `name.goal` of
            the state `z`, and starts at zero.
    """

    name: str
    coordinate: str | Terms
    kp: float
    kd: float
    max_torque: float | tuple[float, float] | None
    range: Array | None
    gain: float | tuple[float, float, float] | None
    bias: float
    time_constant: float
    integrate: bool
    goal_range: Array | None
    _terms: Terms
    _gains: tuple[float, float, float]
    _bounds: tuple[float, float] | None

    def __init__(
        self,
        name: str,
        coordinate: str | Mapping[str, float] | Iterable[tuple[str, float]],
        *,
        kp: float,
        kd: float = 0,
        max_torque: ArrayLike | None = None,
        range: ArrayLike | None = None,
        gain: ArrayLike | None = None,
        bias: float = 0,
        time_constant: float = 0,
        integrate: bool = False,
        goal_range: ArrayLike | None = None,
    ) -> None:
        with building(f"servo {name!r}"):
            terms, bounds = _as_terms(coordinate), _as_bounds(max_torque)
            kp = as_number(kp, "kp", least=0)
            gains = (kp, 0.0, 0.0) if gain is None else _as_gains(gain)
            self._freeze(
                name=as_name(name, "name"),
                coordinate=terms[0][0] if len(terms) == 1 and terms[0][1] == 1 else terms,
                kp=kp,
                kd=as_number(kd, "kd", least=0),
                max_torque=bounds[1] if bounds and bounds[0] == -bounds[1] else bounds,
                range=as_range(range, "range"),
                gain=gains if any(gains[1:]) else None if gain is None else gains[0],
                bias=as_number(bias, "bias"),
                time_constant=as_number(time_constant, "time_constant", least=0),
                integrate=as_flag(integrate, "integrate"),
                goal_range=as_range(goal_range, "goal_range"),
            )
            if self.integrate and self.time_constant:
                raise InputError("its goal either lags or integrates; give time_constant or integrate")
            if goal_range is not None and not (self.integrate or self.time_constant):
                raise InputError(
                    "goal_range needs time_constant or integrate; range clips the command itself"
                )
        self._derive(_terms=terms, _gains=gains, _bounds=bounds)


class Thruster(Value):
    """Puts `force` (N) at `point` and `torque` (N m) on `body`, for each unit of its entry of `u`.

    All three are `(3,)` in the body's frame. `world_axes` takes the force and the torque in the world's
    instead, and `world_point` the point. The body `against` takes the opposite, and `None` is the world.
    `range` is `(low, high)`, to which the command is clipped.
    """

    name: str
    body: str | None
    force: Array
    torque: Array
    point: Array
    against: str | None
    world_axes: bool
    world_point: bool
    range: Array | None

    def __init__(
        self,
        name: str,
        body: str | None,
        *,
        force: ArrayLike = (0, 0, 0),
        torque: ArrayLike = (0, 0, 0),
        point: ArrayLike = (0, 0, 0),
        against: str | None = None,
        world_axes: bool = False,
        world_point: bool = False,
        range: ArrayLike | None = None,
    ) -> None:
        with building(f"thruster {name!r}"):
            self._freeze(
                name=as_name(name, "name"),
                body=None if body is None else as_name(body, "body"),
                force=as_array(force, "force", (3,)),
                torque=as_array(torque, "torque", (3,)),
                point=as_array(point, "point", (3,)),
                against=None if against is None else as_name(against, "against"),
                world_axes=as_flag(world_axes, "world_axes"),
                world_point=as_flag(world_point, "world_point"),
                range=as_range(range, "range"),
            )
            if self.body == self.against:
                raise InputError(f"body and against must differ, got {body!r} for both")


def as_range(given: ArrayLike | None, name: str) -> Array | None:
    if given is None:
        return None
    pair = as_array(given, name, (2,), infinite=True)
    if pair[0] > pair[1] or pair[0] == np.inf or pair[1] == -np.inf:
        raise InputError(f"{name} must be (low, high), got {pair.tolist()}")
    return pair


def _as_bounds(given: ArrayLike | None) -> tuple[float, float] | None:
    if given is None:
        return None
    numbers = as_array(given, "max_torque", infinite=True)
    if not numbers.shape and numbers < 0:
        raise InputError(f"max_torque must be at least 0, got {numbers:g}")
    pair = as_range(numbers if numbers.shape else [-float(numbers), float(numbers)], "max_torque")
    return None if pair is None or np.isinf(pair).all() else (float(pair[0]), float(pair[1]))


def _as_gains(given: ArrayLike) -> tuple[float, float, float]:
    numbers = as_array(given, "gain")
    if numbers.shape not in ((), (3,)):
        raise InputError(f"gain must be one number or three, got shape {numbers.shape}")
    constant, by_position, by_rate = numbers.tolist() if numbers.shape else (float(numbers), 0.0, 0.0)
    return constant, by_position, by_rate


def _as_terms(given: object) -> Terms:
    if isinstance(given, str) or not isinstance(given, Iterable):
        return ((as_name(given, "coordinate"), 1.0),)
    pairs = [
        as_tuple(pair, "each item of coordinate", object)
        for pair in (given.items() if isinstance(given, Mapping) else given)
    ]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise InputError(f"coordinate must be a name, or a dict from names to factors, got {given!r}")
    return tuple(
        (as_name(name, "coordinate"), as_number(factor, f"the factor of {name}")) for name, factor in pairs
    )
