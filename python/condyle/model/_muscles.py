"""Muscles and ligaments."""

import math
from collections.abc import Iterable

from condyle._checks import as_flag, as_name, as_number, building
from condyle._core.arrays import as_array
from condyle._types import ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.joints import Function
from condyle.model._muscle_curves import CustomCurves, MillardCurves, MujocoCurves, MuscleCurves
from condyle.model._paths import Layout, PathItem, as_path, as_range

__all__ = ["Ligament", "Muscle"]


class Muscle(Value):
    """A Hill-type muscle along a `path`, which lists each `PathPoint` and `Wrap` from one end to the other.

    Args:
        max_force: The fibres' isometric force at their optimal length, in newtons.
        optimal_length: That length, in metres.
        slack_length: The tendon's length without load, in metres.
        pennation: The angle between fibre and tendon at the optimal length, in radians.
        rigid_tendon: Makes the tendon keep its slack length, so that the fibre's length is no state.
        curves: The model, such as `ThelenCurves()`; by default `MillardCurves()`.
        max_speed: The fastest shortening, in optimal lengths a second.
        damping: The fibre's viscous force at that speed, as a share of `max_force`. By default the model's
            own: 0.1 for Millard's and Schutte's, and 0 for the others.
        time_constants: Of activation and of deactivation, in seconds; by default the model's own. With
            `(0, 0)` the activation is the command.
        range: What the command is clipped to, within 0 to 1. With `time_constants=(0, 0)` it may end higher,
            as for a motor on a cable.
        min_activation: The activation never falls below this.
        initial_activation: The activation in `Skeleton.initial_state`, unless it is given there.
        max_pennation: The fibre stops shortening at this angle.
    """

    name: str
    path: tuple[PathItem, ...]
    max_force: float
    optimal_length: float
    slack_length: float
    pennation: float
    rigid_tendon: bool
    curves: MuscleCurves
    max_speed: float
    damping: float
    time_constants: tuple[float, float]
    range: tuple[float, float]
    min_activation: float
    initial_activation: float
    max_pennation: float
    _layout: Layout

    def __init__(
        self,
        name: str,
        path: Iterable[PathItem],
        *,
        max_force: float,
        optimal_length: float,
        slack_length: float,
        pennation: float = 0,
        rigid_tendon: bool = False,
        curves: MuscleCurves | None = None,
        max_speed: float = 10,
        damping: float | None = None,
        time_constants: ArrayLike | None = None,
        range: ArrayLike = (0, 1),
        min_activation: float = 0,
        initial_activation: float = 0,
        max_pennation: float = math.acos(0.1),
    ) -> None:
        with building(f"muscle {name!r}"):
            items, layout = as_path(path)
            curves = MillardCurves() if curves is None else curves
            if not isinstance(curves, MuscleCurves):
                raise InputError(f"curves must be a model such as cd.ThelenCurves(), got {curves!r}")
            # MuJoCo's slack length is only an offset, and fitted ones are often negative.
            is_offset = isinstance(curves, MujocoCurves)
            self._freeze(
                name=as_name(name, "name"),
                path=items,
                max_force=as_number(max_force, "max_force", above=0),
                optimal_length=as_number(optimal_length, "optimal_length", above=0),
                slack_length=as_number(slack_length, "slack_length", above=None if is_offset else 0),
                pennation=as_number(pennation, "pennation", least=0),
                rigid_tendon=as_flag(rigid_tendon, "rigid_tendon"),
                curves=curves,
                max_speed=as_number(max_speed, "max_speed", above=0),
                damping=None if damping is None else as_number(damping, "damping", least=0),
                time_constants=None if time_constants is None else _as_times(time_constants),
                range=tuple(as_range(range, "range")),
                min_activation=_as_share(min_activation, "min_activation"),
                initial_activation=_as_share(initial_activation, "initial_activation"),
                max_pennation=as_number(max_pennation, "max_pennation"),
            )
            self._derive(
                _layout=layout,
                damping=curves._damping if damping is None else self.damping,
                time_constants=self.time_constants or curves._time_constants,
            )
            _as_share(self.range[0], "range")
            if any(self.time_constants):
                _as_share(self.range[1], "range")
            if not self.pennation < self.max_pennation <= math.pi / 2:
                raise InputError(
                    "pennation must be less than max_pennation, and that at most π/2 radians; "
                    f"got {self.pennation:g} and {self.max_pennation:g}"
                )
            if not self.rigid_tendon and (
                is_offset or (isinstance(curves, CustomCurves) and not curves.tendon)
            ):
                raise InputError(
                    f"these {type(curves).__name__} have no tendon, so they need rigid_tendon=True"
                )
            if is_offset and self.pennation:
                raise InputError("MujocoCurves take no pennation")


def _as_share(value: object, name: str) -> float:
    share = as_number(value, name)
    if not 0 <= share <= 1:
        raise InputError(f"{name} must be from 0 to 1, got {share:g}")
    return share


def _as_times(value: object) -> tuple[float, float]:
    rise, fall = as_array(value, "time_constants", (2,)).tolist()
    if min(rise, fall) <= 0 and (rise or fall):
        raise InputError(f"time_constants must both be greater than 0, or both be 0, got {(rise, fall)}")
    return rise, fall


class Ligament(Value):
    """A band along a `path`, as for a `Muscle`, that pulls when it is longer than `slack_length`, in metres.

    `stiffness` is in N/m, or is a `Spline` or `Polynomial` that gives newtons from the strain
    `length / slack_length - 1`. `damping` is in N s/m, and acts while the band is taut. `dissipation`, in
    s/m, multiplies the elastic force by `1 + dissipation · rate`. It never pushes.

    A pair `(low, high)` as `slack_length` makes it slack between those, and push when it is shorter. Either
    may be infinite, and `stiffness` must then be a number, which may be 0. Limits on a tendon are such bands.
    """

    name: str
    path: tuple[PathItem, ...]
    slack_length: float | tuple[float, float]
    stiffness: float | Function
    damping: float
    dissipation: float
    _layout: Layout

    def __init__(
        self,
        name: str,
        path: Iterable[PathItem],
        *,
        slack_length: ArrayLike,
        stiffness: float | Function,
        damping: float = 0,
        dissipation: float = 0,
    ) -> None:
        with building(f"ligament {name!r}"):
            items, layout = as_path(path)
            self._derive(_layout=layout)
            if as_array(slack_length, "slack_length", infinite=True).ndim:
                slack_length = as_range(slack_length, "slack_length")
                stiffness = as_number(stiffness, "stiffness", least=0)
            else:
                slack_length = as_number(slack_length, "slack_length", above=0)
                if not isinstance(stiffness, Function):
                    stiffness = as_number(stiffness, "stiffness", above=0)
            self._freeze(
                name=as_name(name, "name"),
                path=items,
                slack_length=slack_length,
                stiffness=stiffness,
                damping=as_number(damping, "damping", least=0),
                dissipation=as_number(dissipation, "dissipation", least=0),
            )
