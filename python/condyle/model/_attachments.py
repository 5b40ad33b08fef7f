"""A skeleton's other parts: springs, tethers, couplings, loops, motors, actuators and markers."""

import numpy as np

from condyle._checks import as_flag, as_name, as_number, building
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.joints import Function, Joint

__all__ = ["Actuator", "Coupling", "Loop", "Marker", "Motor", "Spring", "Tether"]

_IDENTITY = np.eye(4)


def _two_bodies(body_a: object, body_b: object) -> tuple[str | None, str | None]:
    a = None if body_a is None else as_name(body_a, "body_a")
    b = None if body_b is None else as_name(body_b, "body_b")
    if a == b:
        raise InputError(f"body_a and body_b must differ, got {a!r} for both")
    return a, b


class Spring(Value):
    """A spring and a damper along the line between a point on each of two bodies. `None` is the world.

    The points are in their bodies' frames and `length` is the slack length, in metres. `stiffness` is in N/m
    and `damping` in N s/m.
    """

    body_a: str | None
    point_a: Array
    body_b: str | None
    point_b: Array
    stiffness: float
    damping: float
    length: float

    def __init__(
        self,
        body_a: str | None,
        point_a: ArrayLike,
        body_b: str | None,
        point_b: ArrayLike,
        *,
        stiffness: float,
        damping: float = 0,
        length: float = 0,
    ) -> None:
        with building("Spring"):
            body_a, body_b = _two_bodies(body_a, body_b)
            self._freeze(
                body_a=body_a,
                point_a=as_array(point_a, "point_a", (3,)),
                body_b=body_b,
                point_b=as_array(point_b, "point_b", (3,)),
                stiffness=as_number(stiffness, "stiffness", least=0),
                damping=as_number(damping, "damping", least=0),
                length=as_number(length, "length", least=0),
            )


class Tether(Value):
    """A six-axis spring and damper from a body's frame to a pose in the world, its anchor.

    The anchor starts at the body's starting pose, and `Simulation.step(anchors=...)` moves it. Outside a
    simulation it is the body's pose at the joints' neutral positions.

    `stiffness` (N m/rad and N/m) and `damping` (N m s/rad and N s/m) are each one number, a pair
    `(angular, linear)`, or six numbers along the anchor's axes, angular first. The attributes have six.
    """

    body: str
    stiffness: Array
    damping: Array

    def __init__(self, body: str, *, stiffness: ArrayLike, damping: ArrayLike = 0) -> None:
        with building("Tether"):
            self._freeze(
                body=as_name(body, "body"),
                stiffness=_six_gains(stiffness, "stiffness"),
                damping=_six_gains(damping, "damping"),
            )


def _six_gains(value: ArrayLike, name: str) -> Array:
    gains = as_array(value, name)
    if gains.shape not in ((), (2,), (6,)):
        raise InputError(
            f"{name} must be one number, (angular, linear) or six numbers, got shape {gains.shape}"
        )
    if (gains < 0).any():
        raise InputError(f"{name} must not be negative, got {gains.tolist()}")
    return np.repeat(gains, 6 // gains.size)


class Coupling(Value):
    """Holds the coordinate named `follower` at `function(leader)`, a `Polynomial` or a `Spline`."""

    follower: str
    leader: str
    function: Function

    def __init__(self, follower: str, leader: str, function: Function) -> None:
        with building("Coupling"):
            if not isinstance(function, Function):
                raise InputError(f"function must be a cd.Polynomial or a cd.Spline, got {function!r}")
            if as_name(follower, "follower") == as_name(leader, "leader"):
                raise InputError(f"follower and leader must differ, got {leader!r} for both")
            self._freeze(follower=follower, leader=leader, function=function)


class Loop(Value):
    """A joint outside the tree: `body_b @ in_b` is `body_a @ in_a @ joint.transform(q)` for some `q`.

    `None` as a body is the world. `in_a` and `in_b` are 4x4 poses or translations in metres. The joint gives
    the geometry alone: `Ball()` pins two points together and `Fixed()` welds.
    """

    body_a: str | None
    in_a: Array
    body_b: str | None
    in_b: Array
    joint: Joint

    def __init__(
        self, body_a: str | None, in_a: ArrayLike, body_b: str | None, in_b: ArrayLike, *, joint: Joint
    ) -> None:
        with building("Loop"):
            body_a, body_b = _two_bodies(body_a, body_b)
            if not isinstance(joint, Joint):
                raise InputError(f"joint must be a joint such as cd.Ball(), got {joint!r}")
            gains = (joint.stiffness, joint.damping, joint.armature, joint.friction, joint.locked)
            if (
                any(gain.any() for gain in gains)
                or any(joint.torque)
                or not (isinstance(joint.limits, np.ndarray) and np.isinf(joint.limits).all())
            ):
                raise InputError(
                    "its joint has no coordinates in q, so it takes no stiffness, damping, armature, "
                    "friction, torque, limits or locks; put those on a joint of the tree"
                )
            self._freeze(
                body_a=body_a,
                in_a=as_pose(in_a, "in_a"),
                body_b=body_b,
                in_b=as_pose(in_b, "in_b"),
                joint=joint,
            )


class Motor(Value):
    """Drives the named joint of one coordinate at a commanded speed, with at most `max_torque` (N m, or N).

    The speed is zero until `Simulation.step(speeds=...)` sets it.
    """

    joint: str
    max_torque: float

    def __init__(self, joint: str, max_torque: float) -> None:
        with building("Motor"):
            self._freeze(
                joint=as_name(joint, "joint"), max_torque=as_number(max_torque, "max_torque", least=0)
            )


class Actuator(Value):
    """A column of `Skeleton.actuator_matrix`: a command of 1 puts the torque `gear` on the named coordinate.

    `range` is `(low, high)` for the command, or None. A run clips its entry of `u` to that.
    """

    name: str
    coordinate: str
    gear: float
    range: Array | None

    def __init__(self, name: str, coordinate: str, gear: float = 1.0, range: ArrayLike | None = None) -> None:
        with building(f"actuator {name!r}"):
            bounds = None if range is None else as_array(range, "range", (2,), infinite=True)
            if bounds is not None and bounds[0] > bounds[1]:
                raise InputError(f"range must be (low, high), got {bounds.tolist()}")
            self._freeze(
                name=as_name(name, "name"),
                coordinate=as_name(coordinate, "coordinate"),
                gear=as_number(gear, "gear"),
                range=bounds,
            )


class Marker(Value):
    """A named point at `position`, `(3,)` in metres, in the frame of `body`. `None` is the world.

    `scale_model` does not move a marker that is `fixed`, such as one on a bony point, to where it was worn.
    `rotation`, `(3, 3)`, turns the axes of a `Sensor` on it from the body's. `pose` holds both, `(4, 4)`.
    """

    name: str
    body: str | None
    position: Array
    fixed: bool
    rotation: Array | None

    def __init__(
        self,
        name: str,
        body: str | None,
        position: ArrayLike,
        *,
        fixed: bool = False,
        rotation: ArrayLike | None = None,
    ) -> None:
        with building(f"marker {name!r}"):
            self._freeze(
                name=as_name(name, "name"),
                body=None if body is None else as_name(body, "body"),
                position=as_array(position, "position", (3,)),
                fixed=as_flag(fixed, "fixed"),
                rotation=None if rotation is None else _as_rotation(rotation),
            )

    @property
    def pose(self) -> Array:
        """The marker's frame in its body's, `(4, 4)`."""
        pose = np.eye(4)
        pose[:3, 3] = self.position
        if self.rotation is not None:
            pose[:3, :3] = self.rotation
        return pose


def _as_rotation(rotation: ArrayLike) -> Array | None:
    """None for the identity."""
    pose = _IDENTITY.copy()
    pose[:3, :3] = as_array(rotation, "rotation", (3, 3))
    return None if (pose == _IDENTITY).all() else as_pose(pose, "rotation")[:3, :3].copy()
