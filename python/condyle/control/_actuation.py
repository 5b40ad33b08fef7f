"""What a controller commands, and how that reaches a skeleton."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from condyle._checks import as_tuple
from condyle._types import Array, ArrayLike
from condyle.control._arguments import as_gains, locked
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton

_UNBOUNDED = (-np.inf, np.inf)


class _Input(NamedTuple):
    #: The keyword of `Simulation.step` that it goes to, the entry there, and what a unit of it gives.
    keyword: str
    entry: int
    gear: float
    range: tuple[float, float]


class Actuation:
    """The inputs of a controller, each a torque, an entry of `u` or, with `targets`, a joint spring's rest.

    `actuated` names joints, coordinates or commands. Without it the inputs are the skeleton's commands, or if
    it has none, torques on every coordinate that is neither locked nor part of a floating base.
    """

    #: `(inputs, 2)`.
    ranges: Array
    #: The inputs that change nothing, within their ranges.
    idle: Array

    def __init__(
        self,
        skeleton: Skeleton,
        actuated: Iterable[str] | None,
        max_command: ArrayLike | None = None,
        targets: bool = False,
    ) -> None:
        names = None if actuated is None else as_tuple(actuated, "actuated", str)
        inputs = _targets(skeleton, names) if targets else _drives(skeleton, names)
        if not inputs:
            raise InputError("nothing is actuated; name some joints in actuated")
        self.ranges = np.array([each.range for each in inputs], float)
        if max_command is not None:
            bound = as_gains(max_command, "max_command", len(inputs))[:, None]
            self.ranges = np.clip(self.ranges, -bound, bound)
        self._sizes = {"tau": skeleton.nv, "u": len(skeleton.command_names), "target": skeleton.nq}
        #: By keyword, the matrix `(inputs, entries)` that spreads the inputs.
        self._spread = {each.keyword: np.zeros((len(inputs), self._sizes[each.keyword])) for each in inputs}
        for row, each in enumerate(inputs):
            self._spread[each.keyword][row, each.entry] = each.gear
        self._others: Array | None = None
        self.idle = self.clipped(np.zeros(len(inputs)))
        if targets:
            rest = np.concatenate([body.joint.rest for body in skeleton.bodies])
            self._others = rest * ~self._spread["target"].any(axis=0)
            self.idle = self.clipped(self._spread["target"] @ rest)

    def __len__(self) -> int:
        return len(self.ranges)

    @property
    def is_torques(self) -> bool:
        return self._spread.keys() == {"tau"}

    def clipped(self, commands: Array) -> Array:
        return np.minimum(np.maximum(commands, self.ranges[:, 0]), self.ranges[:, 1])

    def keywords(self, commands: Array) -> dict[str, Any]:
        """The keywords of `step` or `rollout` for commands `(..., inputs)`."""
        keywords = {name: commands @ spread for name, spread in self._spread.items()}
        if self._others is not None:
            keywords["target"] += self._others
        return keywords

    def control(self, commands: Array) -> Any:
        """What a controller returns: torques if they are all that it gives, or else `step`'s keywords."""
        keywords = self.keywords(commands)
        return keywords["tau"] if self.is_torques else keywords

    def matrix(self, *keywords: str) -> Array:
        """From the inputs to the entries of these keywords, one after another."""
        parts = [self._spread.get(name, np.zeros((len(self), self._sizes[name]))) for name in keywords]
        return np.hstack(parts).T


def _drives(skeleton: Skeleton, names: tuple[str, ...] | None) -> list[_Input]:
    parts: dict[str, Any] = dict.fromkeys(skeleton.command_names)
    parts |= {
        part.name: part
        for kind in ("actuators", "servos", "thrusters", "muscles")
        for part in getattr(skeleton, kind)
    }
    coordinates, plain = skeleton.coordinate_names, {part.name: part for part in skeleton.actuators}

    def command(name: str) -> _Input:
        bounds = _UNBOUNDED if parts[name] is None or parts[name].range is None else tuple(parts[name].range)
        if name in plain:
            return _Input("tau", coordinates.index(plain[name].coordinate), plain[name].gear, bounds)
        return _Input("u", list(parts).index(name), 1.0, bounds)

    def on(freedom: int) -> list[_Input]:
        """The coordinate's servos, or else a torque that its actuators can give."""
        own = [command(each.name) for each in plain.values() if each.coordinate == coordinates[freedom]]
        servos = [command(each.name) for each in skeleton.servos if each.coordinate == coordinates[freedom]]
        reach = [np.sort(each.gear * np.array(each.range)) for each in own if each.gear]
        return servos or [_Input("tau", freedom, 1.0, tuple(np.sum(reach, axis=0)) if reach else _UNBOUNDED)]

    if names is None:
        return [command(name) for name in parts] or [on(freedom)[0] for freedom in _drivable(skeleton)]
    inputs, joints = [], {*coordinates, *skeleton.joint_names}
    for name in names:
        if name in parts and name not in joints:
            inputs.append(command(name))
        else:
            inputs += [each for freedom in range(skeleton.nv)[skeleton.v_slice(name)] for each in on(freedom)]
    return inputs


def _drivable(skeleton: Skeleton) -> list[int]:
    floats = [body.parent is None and body.joint.nv == 6 for body in skeleton.bodies]
    floating = np.repeat(np.array(floats, dtype=bool), [body.joint.nv for body in skeleton.bodies])
    return np.flatnonzero(~floating & ~locked(skeleton)).tolist()


def _targets(skeleton: Skeleton, names: tuple[str, ...] | None) -> list[_Input]:
    stiffness = np.concatenate([body.joint.stiffness for body in skeleton.bodies])
    limits = np.concatenate([body.joint._ranges for body in skeleton.bodies])
    places = {v: q for q, v, size in skeleton._blocks() if size == 1 and stiffness[v] > 0}
    if names is None:
        freedoms = [freedom for freedom in _drivable(skeleton) if freedom in places]
    else:
        freedoms = [freedom for name in names for freedom in range(skeleton.nv)[skeleton.v_slice(name)]]
    if not freedoms or not places.keys() >= set(freedoms):
        lacking = [skeleton.coordinate_names[freedom] for freedom in freedoms if freedom not in places]
        raise InputError(
            f"targets are for plain angles and lengths with a stiffness, but {lacking or 'all'} lack one"
        )
    return [_Input("target", places[freedom], 1.0, tuple(limits[freedom])) for freedom in freedoms]
