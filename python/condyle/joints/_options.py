"""The keywords that every joint takes: checking them, and the form in which they are stored."""

import inspect
import math
from collections.abc import Sequence
from typing import Any, TypedDict

from condyle._checks import as_flag, as_name, as_number, as_tuple
from condyle._core import joints as native
from condyle._core.arrays import as_array
from condyle._types import ArrayLike
from condyle.errors import InputError
from condyle.joints._cone import Cone
from condyle.joints._functions import Function

UNLIMITED = (-math.inf, math.inf)


class Options(TypedDict, total=False):
    """See `Joint`."""

    name: str | None
    stiffness: ArrayLike | None
    damping: ArrayLike | None
    rest: ArrayLike | None
    armature: ArrayLike | None
    friction: ArrayLike | None
    limits: ArrayLike | Sequence[ArrayLike | None] | Cone | None
    limit_stiffness: float | None
    coordinates: str | Sequence[str | None] | None
    default: ArrayLike | None
    locked: ArrayLike | None
    range: ArrayLike | Sequence[ArrayLike | None] | None
    measured: ArrayLike | Sequence[ArrayLike | None] | None
    torque: Function | Sequence[Function | None] | None
    stops: bool | None


NOT_GIVEN: dict[str, Any] = dict.fromkeys(Options.__annotations__)
#: The keywords that hold one number for each velocity coordinate, zero unless given.
PER_COORDINATE = ("stiffness", "damping", "armature", "friction", "locked")


def build(kind: native.Kind, options: dict[str, Any]) -> tuple[native.Joint, dict[str, Any]]:
    """The native joint, and the options in one form for each meaning. None of `options` is `None`."""
    numbers = dict(options)
    stored: dict[str, Any] = {}
    if "name" in numbers:
        stored["name"] = as_name(numbers.pop("name"), "name")
    if "limit_stiffness" in numbers:
        stiffness = as_number(numbers["limit_stiffness"], "limit_stiffness", above=0)
        stored["limit_stiffness"] = numbers["limit_stiffness"] = stiffness
    limits = numbers.get("limits")
    if isinstance(limits, Cone):
        stored["limits"] = numbers.pop("limits")
        numbers["cone"] = limits._numbers()
    elif isinstance(limits, list | tuple):
        numbers["limits"] = _without_none(limits)
    coordinates = numbers.pop("coordinates", None)
    spans = {key: numbers.pop(key) for key in ("range", "measured") if key in numbers}

    if "stops" in numbers:
        stored["stops"] = numbers["stops"] = as_flag(numbers["stops"], "stops")
        if not stored["stops"] and "limit_stiffness" in numbers:
            raise InputError("limit_stiffness makes the limits springs, but with stops=False they do not act")
    if "torque" in numbers:
        torques = _as_torques(numbers["torque"], kind.nv)
        stored["torque"] = _shortest(torques) if any(torques) else tuple(torques)
        numbers["torque"] = [(k, each._native) for k, each in enumerate(torques) if each is not None]

    joint = native.Joint(kind, **numbers)
    if coordinates is not None:
        stored["coordinates"] = _as_coordinates(coordinates, joint.nv)
    stored |= {key: _as_ranges(given, key, joint.nv) for key, given in spans.items()}
    for key in numbers:
        if key in PER_COORDINATE:
            values = joint.vector(key)
            stored[key] = _shortest(list(map(bool, values)) if key == "locked" else values)
        elif key == "limits":
            bounds = joint.vector(key)
            stored[key] = _shortest(list(zip(bounds[::2], bounds[1::2], strict=True)))
        elif key in ("rest", "default"):
            stored[key] = tuple(joint.vector("rest" if key == "rest" else "neutral"))
    return joint, stored


def spell_out(function: Any) -> None:
    """Make `help` and Shift-Tab list the keywords that the function takes as `**options`."""
    signature = inspect.signature(function)
    *named, last = signature.parameters.values()
    if last.kind is last.VAR_KEYWORD:
        keywords = [inspect.Parameter(key, last.KEYWORD_ONLY, default=None) for key in NOT_GIVEN]
        function.__signature__ = signature.replace(parameters=named + keywords)


def has_no_effect(key: str, stored: Any) -> bool:
    """Whether an option in its stored form says the same as leaving it out."""
    if key in ("torque", "stops"):
        return stored is True or (isinstance(stored, tuple) and not any(stored))
    return not stored if key in PER_COORDINATE else key in ("limits", "range") and stored == UNLIMITED


def _shortest(values: list[Any]) -> Any:
    """One value if all are equal, else a tuple of them."""
    return values[0] if values and values.count(values[0]) == len(values) else tuple(values)


def _without_none(limits: Sequence[Any]) -> Sequence[Any]:
    """`None` in place of a pair, or of one side of a pair, is no limit."""
    if len(limits) == 2 and not any(hasattr(side, "__len__") for side in limits):
        return [
            unlimited if side is None else side for side, unlimited in zip(limits, UNLIMITED, strict=True)
        ]
    pairs = (UNLIMITED if pair is None else pair for pair in limits)
    return [_without_none(pair) if isinstance(pair, list | tuple) else pair for pair in pairs]


def _as_ranges(spans: Any, name: str, nv: int) -> Any:
    pairs = as_array(_without_none(spans) if isinstance(spans, list | tuple) else spans, name, infinite=True)
    if pairs.shape not in ((2,), (nv, 2)):
        raise InputError(f"{name} must be (low, high), or {nv} such pairs, got shape {pairs.shape}")
    if (pairs[..., 0] >= pairs[..., 1]).any():
        raise InputError(f"{name} must be (low, high) with low below high, got {pairs.tolist()}")
    return _shortest([tuple(pair) for pair in pairs.reshape(-1, 2).tolist()])


def _as_torques(given: object, nv: int) -> list[Function | None]:
    listed = [given] * max(nv, 1) if isinstance(given, Function) else given
    if not isinstance(listed, list | tuple) or not all(isinstance(f, Function | None) for f in listed):
        raise InputError(
            f"torque must be a cd.Polynomial or a cd.Spline, or a list of those and None, got {given!r}"
        )
    if len(listed) != nv:
        raise InputError(
            f"torque must hold one function or None for each of {nv} freedoms, got {len(listed)}"
        )
    return list(listed)


def _as_coordinates(coordinates: object, nv: int) -> tuple[str | None, ...]:
    given = (coordinates,) if isinstance(coordinates, str) else as_tuple(coordinates, "coordinates", object)
    if len(given) != nv:
        raise InputError(f"coordinates must hold {nv} names, one for each freedom, got {len(given)}")
    names = tuple(None if name is None else as_name(name, "each of coordinates") for name in given)
    for name in names:
        if name is not None and names.count(name) > 1:
            raise InputError(f"coordinates must differ, but {name!r} is repeated")
    return names
