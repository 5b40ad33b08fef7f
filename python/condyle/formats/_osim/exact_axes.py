"""Joints that are exactly a CustomJoint: up to three slides, then up to three turns about a point."""

import numpy as np

from condyle._types import Array
from condyle.formats._frames import IDENTITY, inverse, pose
from condyle.formats._osim.functions import shifted
from condyle.joints import Fixed, Function, Hinge, Inverted, Joint, Polynomial, Series, Slider
from condyle.joints._custom import Factor, _Product, steady

#: A unit direction, and by which function of which coordinate the joint moves along or about it.
_Axis = tuple[Array, Function, int]
_STILL = Polynomial([0])


def slides_then_turns(joint: Joint) -> tuple[list[Factor], Array] | None:
    """Three slides and three turns whose product is `joint.transform(q) @ rest`, and that constant `rest`."""
    factors = _factors(joint)
    if factors is None:
        return None
    slides: list[_Axis] = []
    turns: list[_Axis] = []
    constant, center = IDENTITY, None
    for factor in factors:
        if not isinstance(factor, tuple):
            constant = constant @ factor
            continue
        # A constant moves past a factor by turning and shifting its twist.
        (angular, linear), function = factor[0].reshape(2, 3) @ constant[:3, :3].T, factor[1]
        rate = float(np.linalg.norm(angular) or np.linalg.norm(linear))
        function = function if abs(rate - 1) < 1e-14 else function.scaled(rate)
        if angular.any():
            center = constant[:3, 3] if center is None else center
            if np.abs(linear + np.cross(constant[:3, 3] - center, angular)).max() > 1e-14:
                return None
            turns.append((angular / rate, function, factor[2]))
        elif turns:
            return None
        else:
            slides.append((linear / rate, function, factor[2]))
    center = constant[:3, 3] if center is None else center
    slides, turns = _completed(slides), _completed(turns)
    if not slides or not turns or any(getattr(axis[1], "kind", "") == "natural" for axis in slides + turns):
        return None
    offsets = np.linalg.solve(np.column_stack([axis[0] for axis in slides]), center)
    exact: list[Factor] = [
        (np.concatenate([np.zeros(3), axis]), shifted(function, offset), index)
        for (axis, function, index), offset in zip(slides, offsets, strict=True)
    ]
    exact += [(np.concatenate([axis, np.zeros(3)]), function, index) for axis, function, index in turns]
    return exact, inverse(constant) @ pose(center)


def _completed(axes: list[_Axis]) -> list[_Axis]:
    """Filled up with still axes to three independent ones, as OpenSim needs. Empty if that cannot be."""
    axes = list(axes)
    while len(axes) < 3:
        taken = np.reshape([axis[0] for axis in axes], (-1, 3))
        rest = np.eye(3) - np.linalg.pinv(taken) @ taken
        direction = rest[rest.diagonal().argmax()]
        axes.append((direction / np.linalg.norm(direction), _STILL, 0))
    return axes if len(axes) == 3 and abs(np.linalg.det([axis[0] for axis in axes])) > 1e-3 else []


def _factors(joint: Joint) -> list[Factor] | None:
    """The joint as a product of factors, if it is one."""
    match joint:
        case Fixed():
            return []
        case Hinge():
            return [steady(joint.axis)]
        case Slider():
            return [steady(linear=joint.axis)]
        case _Product():
            return list(joint._factors)
        case Inverted() if (own := _factors(joint.joint)) is not None:
            return [(-f[0], f[1], f[2]) if isinstance(f, tuple) else inverse(f) for f in reversed(own)]
        case Series():
            factors: list[Factor] = []
            first = 0
            for part in joint.parts:
                if (own := _factors(part) if isinstance(part, Joint) else [part]) is None:
                    return None
                factors += [(f[0], f[1], f[2] + first) if isinstance(f, tuple) else f for f in own]
                first += part.nv if isinstance(part, Joint) else 0
            return factors
    return None
