"""Pairs of shapes whose contact has a law of its own."""

import math
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from condyle._checks import as_name, as_number, building
from condyle._core.arrays import as_array
from condyle._types import ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.model._body import Body
from condyle.shapes import Mesh, Plane, Shape
from condyle.shapes._shapes import _as_friction

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

__all__ = ["ContactPair"]


class ContactPair(Value):
    """Two shapes, by their `name`s, that touch whatever `collide`, `exclude` and the joints say.

    Args:
        friction: Coulomb's coefficient or `(static, sliding)`, in place of that which the shapes give.
        twisting_friction, rolling_friction: Likewise, in metres, for a pair that is rigid.
        stiffness: In Pa, in place of the shapes' own: one number for both, or one for each, of which an
            infinite one is rigid. The rest is for a pair that is soft, by this or by its shapes.
        dissipation: In s/m, in place of the shapes' own.
        viscous_friction: In s/m: the friction grows by this times the normal force and the slip.
        slip_speed: In m/s: the slip at which the friction has risen to its static value. By default 1e-4.
        smoothing: `(floor, by depth, by speed)` in m², 1/m and s/m rounds off the law's corners for an
            optimiser, as in OpenSim's SmoothSphereHalfSpaceForce. A small force then acts across a gap.
    """

    shape_a: str
    shape_b: str
    friction: float | tuple[float, float] | None
    twisting_friction: float | None
    rolling_friction: float | None
    stiffness: float | tuple[float, float] | None
    dissipation: float | None
    viscous_friction: float
    slip_speed: float | None
    smoothing: tuple[float, float, float] | None
    _frictions: tuple[float, float] | None
    _stiffnesses: tuple[float, float] | None

    def __init__(
        self,
        shape_a: str,
        shape_b: str,
        *,
        friction: ArrayLike | None = None,
        twisting_friction: float | None = None,
        rolling_friction: float | None = None,
        stiffness: ArrayLike | None = None,
        dissipation: float | None = None,
        viscous_friction: float = 0,
        slip_speed: float | None = None,
        smoothing: ArrayLike | None = None,
    ) -> None:
        with building(f"the pair of {shape_a!r} and {shape_b!r}"):
            frictions = None if friction is None else _as_friction(friction)
            stiffnesses = None if stiffness is None else _as_stiffnesses(stiffness)
            self._freeze(
                shape_a=as_name(shape_a, "shape_a"),
                shape_b=as_name(shape_b, "shape_b"),
                friction=_shortest(frictions),
                twisting_friction=_optional(twisting_friction, "twisting_friction"),
                rolling_friction=_optional(rolling_friction, "rolling_friction"),
                stiffness=_shortest(stiffnesses),
                dissipation=_optional(dissipation, "dissipation"),
                viscous_friction=as_number(viscous_friction, "viscous_friction", least=0),
                slip_speed=None if slip_speed is None else as_number(slip_speed, "slip_speed", above=0),
                smoothing=None if smoothing is None else _as_smoothing(smoothing),
            )
        self._derive(_frictions=frictions, _stiffnesses=stiffnesses)

    def _is_soft(self, a: Shape, b: Shape) -> bool:
        if self._stiffnesses is not None:
            return min(self._stiffnesses) < math.inf
        return a.stiffness is not None or b.stiffness is not None


def _optional(given: float | None, name: str) -> float | None:
    return None if given is None else as_number(given, name, least=0)


def _shortest(pair: tuple[float, float] | None) -> float | tuple[float, float] | None:
    return pair[0] if pair is not None and pair[0] == pair[1] else pair


def _as_stiffnesses(given: ArrayLike) -> tuple[float, float]:
    numbers = as_array(given, "stiffness", infinite=True)
    if numbers.shape not in ((), (2,)) or (numbers <= 0).any():
        raise InputError(f"stiffness must be one or two numbers greater than 0, got {numbers.tolist()}")
    a, b = np.broadcast_to(numbers, 2).tolist()
    return a, b


def _as_smoothing(given: ArrayLike) -> tuple[float, ...]:
    floor, *sharpness = as_array(given, "smoothing", (3,))
    return (
        as_number(floor, "the floor of smoothing", least=0),
        *(as_number(each, "each sharpness of smoothing", above=0) for each in sharpness),
    )


def held_shapes(world: Iterable[Shape], bodies: Iterable[Body]) -> list[tuple[str | None, Shape]]:
    """The world's shapes and then each body's, with the names of their holders."""
    return [(None, shape) for shape in world] + [(b.name, shape) for b in bodies for shape in b.shapes]


def placed_pairs(
    pairs: tuple[ContactPair, ...], world: Iterable[Shape], bodies: Iterable[Body]
) -> Iterator[tuple[ContactPair, list[int]]]:
    """Each pair with the places of its shapes in `held_shapes`, once it is checked against them."""
    shapes = held_shapes(world, bodies) if pairs else []
    named: dict[str | None, list[int]] = {}
    for place, (_, shape) in enumerate(shapes):
        named.setdefault(shape.name, []).append(place)
    for pair in pairs:
        with building(f"the pair of {pair.shape_a!r} and {pair.shape_b!r}"):
            for name in (pair.shape_a, pair.shape_b):
                if (count := len(named.get(name, ()))) != 1:
                    raise InputError(f"expected one shape with name={name!r}, but there are {count}")
            places = named[pair.shape_a] + named[pair.shape_b]
            (holder, a), (other, b) = (shapes[place] for place in places)
            if holder == other:
                raise InputError(f"both shapes are on {'the world' if holder is None else repr(holder)}")
            if isinstance(a, Plane) and isinstance(b, Plane):
                raise InputError("two planes cannot touch")
            for shape in (a, b):
                if not shape.collide and isinstance(shape, Mesh):
                    # This refuses a mesh that has no hull.
                    shape.replace(collide=True)
            soft = (pair.dissipation, pair.viscous_friction, pair.slip_speed, pair.smoothing)
            if any(soft) and not pair._is_soft(a, b):
                raise InputError("dissipation, viscous_friction, slip_speed and smoothing need a stiffness")
            if (pair.twisting_friction or pair.rolling_friction) and pair._is_soft(a, b):
                raise InputError("a soft contact has no twisting_friction or rolling_friction")
        yield pair, places


def without_soft_contact(skeleton: "Skeleton") -> "Skeleton":
    """For dynamics under measured loads, which already hold what the contacts would add."""
    held = held_shapes(skeleton.world, skeleton.bodies)
    if not skeleton.contact_pairs and not any(shape.stiffness for _, shape in held):
        return skeleton

    def hardened(shapes: tuple[Shape, ...]) -> list[Shape]:
        return [
            shape.replace(stiffness=None, dissipation=0) if shape.stiffness else shape for shape in shapes
        ]

    bodies = [body.replace(shapes=hardened(body.shapes)) for body in skeleton.bodies]
    return skeleton.replace(bodies=bodies, world=hardened(skeleton.world), contact_pairs=())
