"""The models of a muscle: how its force depends on its length and speed.

Forces are in units of the muscle's `max_force`, fibre lengths in units of its `optimal_length`, and speeds in
units of its `max_speed`. A strain is a stretch over the slack length.
"""

import math
from functools import lru_cache
from typing import Any, ClassVar

from condyle._checks import as_number, building
from condyle._core import model
from condyle._core.arrays import as_array
from condyle._types import ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.joints import Function

__all__ = [
    "CustomCurves",
    "DeGrooteCurves",
    "MillardCurves",
    "MujocoCurves",
    "MuscleCurves",
    "SchutteCurves",
    "ThelenCurves",
]

#: Muscles with the same curves share one table, which then stays in the processor's cache.
_millard = lru_cache(maxsize=256)(model.Curves.millard)


class MuscleCurves(Value):
    """The base of the models of a muscle. See `docs/muscles.md` for their equations."""

    _native: model.Curves
    #: What a muscle has unless it is told otherwise.
    _damping: ClassVar[float] = 0.0
    _time_constants: ClassVar[tuple[float, float]] = (0.01, 0.04)

    def __init__(self) -> None:
        raise InputError("MuscleCurves is a base class; use MillardCurves, ThelenCurves or another model")


def _numbers(value: object, name: str, count: int) -> tuple[float, ...]:
    numbers = tuple(as_array(value, name, (count,)).tolist())
    if min(numbers) < 0:
        raise InputError(f"{name} must not be negative, got {numbers}")
    return numbers


def _function(value: Any, name: str) -> Function:
    if not isinstance(value, Function):
        raise InputError(f"{name} must be a cd.Spline or a cd.Polynomial, got {value!r}")
    return value


class MillardCurves(MuscleCurves):
    """The smooth curves of Millard and others (2013), with the defaults of OpenSim's damped muscle.

    Args:
        shortest, transition, longest: The lengths at which the active force starts, turns from a steep to a
            shallow rise, and ends. The fibre gets no shorter than the first.
        shallow_slope: The slope of that shallow rise.
        active_floor: The active force outside those lengths.
        eccentric_force: The force at the fastest lengthening.
        velocity_slopes: The slopes of the force at the speeds -1, -0.9, 0, 0.9 and 1.
        velocity_curviness: How far that curve bulges, from 0 to 1, in shortening and in lengthening.
        passive_slack, passive_strain: The fibre's strains at which the passive force starts, and reaches 1.
        passive_shape: Its first slope, its slope at 1 and its curviness; by default 0.2, twice the mean
            slope, and 0.75.
        tendon_strain: The tendon's strain at a force of 1.
        tendon_shape: Its slope there, the force at which its toe ends and the toe's curviness; by default
            1.375 times the mean slope, 2/3 and 0.5.
    """

    _damping = 0.1

    def __init__(
        self,
        *,
        shortest: float = 0.4441,
        transition: float = 0.73,
        longest: float = 1.8123,
        shallow_slope: float = 0.8616,
        active_floor: float = 0,
        eccentric_force: float = 1.4,
        velocity_slopes: ArrayLike = (0, 0.25, 5, 0.15, 0),
        velocity_curviness: ArrayLike = (0.6, 0.9),
        passive_slack: float = 0,
        passive_strain: float = 0.7,
        passive_shape: ArrayLike | None = None,
        tendon_strain: float = 0.049,
        tendon_shape: ArrayLike | None = None,
    ) -> None:
        with building("MillardCurves"):
            active = {
                "shortest": (shortest := as_number(shortest, "shortest", least=0)),
                "transition": as_number(transition, "transition", above=shortest),
                "longest": as_number(longest, "longest", above=1.1),
                "shallow_slope": as_number(shallow_slope, "shallow_slope", least=0),
                "active_floor": as_number(active_floor, "active_floor", least=0),
            }
            most = as_number(eccentric_force, "eccentric_force", above=1)
            slopes = _numbers(velocity_slopes, "velocity_slopes", 5)
            bulges = _numbers(velocity_curviness, "velocity_curviness", 2)
            slack = as_number(passive_slack, "passive_slack", above=-1)
            strain = as_number(passive_strain, "passive_strain", above=slack)
            passive = None if passive_shape is None else _numbers(passive_shape, "passive_shape", 3)
            tendon_strain = as_number(tendon_strain, "tendon_strain", above=0)
            tendon = None if tendon_shape is None else _numbers(tendon_shape, "tendon_shape", 3)
            native = _millard(
                tuple(active.values()),
                (*slopes, most, *bulges),
                (slack, strain, *(passive or (0.2, 2 / (strain - slack), 0.75))),
                (tendon_strain, *(tendon or (1.375 / tendon_strain, 2 / 3, 0.5))),
            )
        self._derive(_native=native)
        self._freeze(
            **active,
            eccentric_force=most,
            velocity_slopes=slopes,
            velocity_curviness=bulges,
            passive_slack=slack,
            passive_strain=strain,
            passive_shape=passive,
            tendon_strain=tendon_strain,
            tendon_shape=tendon,
        )


class ThelenCurves(MuscleCurves):
    """The curves of Thelen (2003), with OpenSim's defaults.

    Args:
        tendon_strain, passive_strain: The strains of the tendon and of the passive fibre at a force of 1.
        active_width: The active force is `exp(-(length - 1)² / active_width)`.
        passive_shape: The exponent that the passive force has reached at `passive_strain`.
        velocity_shape: Hill's `a / F`; the smaller it is, the faster the force falls in shortening.
        eccentric_force: The force that fast lengthening tends to.
        straight_from: The share of that force from which the curve goes on straight.
    """

    _time_constants = (0.015, 0.05)

    def __init__(
        self,
        *,
        tendon_strain: float = 0.04,
        passive_strain: float = 0.6,
        active_width: float = 0.45,
        passive_shape: float = 5,
        velocity_shape: float = 0.25,
        eccentric_force: float = 1.4,
        straight_from: float = 0.95,
    ) -> None:
        with building("ThelenCurves"):
            self._freeze(
                tendon_strain=as_number(tendon_strain, "tendon_strain", above=0),
                passive_strain=as_number(passive_strain, "passive_strain", above=0),
                active_width=as_number(active_width, "active_width", above=0),
                passive_shape=as_number(passive_shape, "passive_shape", above=0),
                velocity_shape=as_number(velocity_shape, "velocity_shape", above=0),
                eccentric_force=as_number(eccentric_force, "eccentric_force", above=1),
                straight_from=as_number(straight_from, "straight_from"),
            )
            self._derive(_native=model.Curves.thelen(list(self._arguments.values())))


class DeGrooteCurves(MuscleCurves):
    """The smooth curves of De Groote and others (2016), as in OpenSim.

    Args:
        tendon_strain, passive_strain: The strains of the tendon and of the passive fibre at a force of 1.
            None for the second leaves the passive force out.
        active_width: Widens the active curve by this factor.
        steepness: `tanh(steepness * (command - activation))` blends the two time constants.
    """

    _time_constants = (0.015, 0.06)

    def __init__(
        self,
        *,
        tendon_strain: float = 0.049,
        passive_strain: float | None = 0.6,
        active_width: float = 1,
        steepness: float = 0.1,
    ) -> None:
        with building("DeGrooteCurves"):
            self._freeze(
                tendon_strain=as_number(tendon_strain, "tendon_strain", above=0),
                passive_strain=None
                if passive_strain is None
                else as_number(passive_strain, "passive_strain", above=0),
                active_width=as_number(active_width, "active_width", above=0),
                steepness=as_number(steepness, "steepness", above=0),
            )
        numbers = [math.inf if value is None else value for value in self._arguments.values()]
        self._derive(_native=model.Curves.de_groote(numbers))


class SchutteCurves(MuscleCurves):
    """The model of Schutte (1993), whose curves of length are given as functions.

    Args:
        active: The active force as a function of the fibre's length.
        tendon: The tendon's force as a function of its strain.
        passive: The passive force as a function of the fibre's length; by default `exp(8 * length - 12)`.
    """

    _damping = 0.1
    _time_constants = (0.1 / (7.667 + 1.459854), 0.1 / 1.459854)

    def __init__(self, active: Function, tendon: Function, passive: Function | None = None) -> None:
        with building("SchutteCurves"):
            native = model.Curves.schutte(
                _function(active, "active")._native,
                None if passive is None else _function(passive, "passive")._native,
                _function(tendon, "tendon")._native,
            )
        self._freeze(active=active, tendon=tendon, passive=passive)
        self._derive(_native=native)


class CustomCurves(MuscleCurves):
    """A muscle whose curves are any functions. Where one is negative, it counts as zero.

    Args:
        active, passive: Those forces, as functions of the fibre's length.
        velocity: The factor on the active force, as a function of the speed: -1 is the fastest shortening.
        tendon: The tendon's force as a function of its strain. Without it, the tendon must be rigid.
    """

    tendon: Function | None

    def __init__(
        self, active: Function, velocity: Function, passive: Function, tendon: Function | None = None
    ) -> None:
        with building("CustomCurves"):
            native = model.Curves.custom(
                _function(active, "active")._native,
                _function(velocity, "velocity")._native,
                _function(passive, "passive")._native,
                None if tendon is None else _function(tendon, "tendon")._native,
            )
        self._freeze(active=active, velocity=velocity, passive=passive, tendon=tendon)
        self._derive(_native=native)


class MujocoCurves(MuscleCurves):
    """MuJoCo's piecewise parabolas, with its defaults. The tendon must be rigid, and the fibre unpennate.

    Args:
        shortest, longest: The lengths between which there is active force.
        eccentric_force: The force in fast lengthening.
        passive_start: The length at which the passive force starts.
        passive_width: How much longer the fibre is when that force has reached half of `passive_force`, and
            goes on straight; by default, half of `longest - 1`.
        smoothing: The width of `command - activation` over which the two time constants blend.
    """

    def __init__(
        self,
        *,
        shortest: float = 0.5,
        longest: float = 1.6,
        eccentric_force: float = 1.2,
        passive_start: float = 1,
        passive_width: float | None = None,
        passive_force: float = 1.3,
        smoothing: float = 0,
    ) -> None:
        with building("MujocoCurves"):
            if as_number(shortest, "shortest") >= 1:
                raise InputError(f"shortest must be less than 1, got {shortest:g}")
            self._freeze(
                shortest=as_number(shortest, "shortest"),
                longest=(longest := as_number(longest, "longest", above=1)),
                eccentric_force=as_number(eccentric_force, "eccentric_force", least=1),
                passive_start=as_number(passive_start, "passive_start"),
                passive_width=None
                if passive_width is None
                else as_number(passive_width, "passive_width", above=0),
                passive_force=as_number(passive_force, "passive_force", least=0),
                smoothing=as_number(smoothing, "smoothing", least=0),
            )
        numbers = [(longest - 1) / 2 if value is None else value for value in self._arguments.values()]
        self._derive(_native=model.Curves.mujoco(numbers))
