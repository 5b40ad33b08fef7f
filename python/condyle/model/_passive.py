"""Passive parts with laws of their own: bushings and limit forces."""

import numpy as np

from condyle._checks import as_flag, as_name, as_number, building
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.joints._options import _without_none
from condyle.model._attachments import _six_gains, _two_bodies

__all__ = ["Bushing", "LimitForce"]


class Bushing(Value):
    """A six-axis spring and damper between a frame on each of two bodies. `None` is the world.

    `in_a` and `in_b` are 4x4 poses or translations in metres, and it is slack where the two frames agree. It
    acts on the second frame's rotation vector and translation in the first, and on their rates. With `cardan`
    the angles about the moving x, y and z axes take the rotation vector's place, as in OpenSim; the one about
    y must then stay short of a quarter turn.

    `stiffness` (N m/rad and N/m) and `damping` (N m s/rad and N s/m) are each one number, a pair
    `(angular, linear)`, or six numbers, angular first. The attributes have six.
    """

    body_a: str | None
    in_a: Array
    body_b: str | None
    in_b: Array
    stiffness: Array
    damping: Array
    cardan: bool

    def __init__(
        self,
        body_a: str | None,
        in_a: ArrayLike,
        body_b: str | None,
        in_b: ArrayLike,
        *,
        stiffness: ArrayLike,
        damping: ArrayLike = 0,
        cardan: bool = False,
    ) -> None:
        with building("Bushing"):
            body_a, body_b = _two_bodies(body_a, body_b)
            self._freeze(
                body_a=body_a,
                in_a=as_pose(in_a, "in_a"),
                body_b=body_b,
                in_b=as_pose(in_b, "in_b"),
                stiffness=_six_gains(stiffness, "stiffness"),
                damping=_six_gains(damping, "damping"),
                cardan=as_flag(cardan, "cardan"),
            )


class LimitForce(Value):
    """A spring and a damper that set in smoothly past each end of a coordinate's range, as ligaments do.

    A distance `d` past a limit, the torque back is `s (stiffness · d + damping · ḋ)`. The share `s` rises
    from 0 to 1 as `d` goes from 0 to `transition`. Unlike a joint's `limits`, it does not bound posing.

    Args:
        limits: `(low, high)` in radians or metres, with `None` or infinity for no limit. If low lies above
            high, both ends act between them.
        stiffness: In N m/rad or N/m: one number, or one for each end. The attribute has two.
        damping: In N m s/rad or N s/m.
    """

    name: str
    coordinate: str
    limits: Array
    stiffness: Array
    damping: float
    transition: float

    def __init__(
        self,
        name: str,
        coordinate: str,
        limits: ArrayLike | tuple[float | None, float | None],
        *,
        stiffness: ArrayLike,
        transition: float,
        damping: float = 0,
    ) -> None:
        with building(f"limit force {name!r}"):
            given = _without_none(limits) if isinstance(limits, list | tuple) else limits
            ends, gains = as_array(given, "limits", (2,), infinite=True), as_array(stiffness, "stiffness")
            if ends[0] == np.inf or ends[1] == -np.inf:
                raise InputError(f"limits must be (low, high), got {ends.tolist()}")
            if gains.shape not in ((), (2,)) or (gains < 0).any():
                raise InputError(f"stiffness must be one or two numbers of at least 0, got {gains.tolist()}")
            self._freeze(
                name=as_name(name, "name"),
                coordinate=as_name(coordinate, "coordinate"),
                limits=ends,
                stiffness=gains * np.ones(2),
                transition=as_number(transition, "transition", above=0),
                damping=as_number(damping, "damping", least=0),
            )
