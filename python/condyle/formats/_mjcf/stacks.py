"""Any joint as a stack of MuJoCo's hinges, slides and balls, tied together by quartic equalities."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.errors import ModelError
from condyle.formats._draft import Names
from condyle.formats._frames import IDENTITY, inverse, moved
from condyle.formats._per_axis import gap, per_axis, spans
from condyle.formats._report import Notes
from condyle.joints import Ball, Fixed, Free, Function, Hinge, Inverted, Joint, Series, Slider
from condyle.joints._custom import Factor, _Product, steady
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton

_SAMPLES = 201


class _BallAt(NamedTuple):
    """A ball among the factors, and the index of its first freedom."""

    first: int


@dataclass
class Step:
    """One MuJoCo joint. Arrays over a sweep start with the value at neutral."""

    kind: str
    #: Which freedom of our joint drives it.
    freedom: int
    point: Array
    #: A direction, or for a ball the directions of its three freedoms as rows.
    axis: Array
    #: How far it has moved from neutral, over its coordinate's sweep.
    amounts: Array
    name: str = ""
    #: Our coordinate over the sweep, if this step stands for it.
    coordinate: Array | None = None
    #: The name of the step that it follows, and `polycoef`.
    follows: tuple[str, Array] | None = None

    def poses(self, amounts: Array) -> Array:
        result = np.tile(IDENTITY, (len(amounts), 1, 1))
        if self.kind == "hinge":
            result[:, :3, :3] = Rotation.from_rotvec(amounts[:, None] * self.axis).as_matrix()
            result[:, :3, 3] = self.point - result[:, :3, :3] @ self.point
        else:
            result[:, :3, 3] = amounts[:, None] * self.axis
        return result


class Stack(NamedTuple):
    """A body's pose in its parent at neutral, and its steps in its own frame."""

    frame: Array
    steps: list[Step]


def stack_all(skeleton: Skeleton, notes: Notes) -> tuple[dict[str, Stack], dict[str, tuple[float, float]]]:
    """Each body's stack, and the deviation of each joint that the equalities only approximate."""
    sweeps, roots = _sweeps(skeleton)
    names, everyone = Names(skeleton.coordinate_names + skeleton.joint_names), skeleton.coordinate_names
    stacks, leads = {}, {}
    for body, joint_name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        own = everyone[skeleton.v_slice(joint_name)]
        stacks[body.name] = stack = _stack(body, joint_name, [sweeps[name] for name in own])
        for freedom, name in enumerate(own):
            steps = [
                step for step in stack.steps if step.freedom == freedom and step.kind in ("hinge", "slide")
            ]
            if steps and (lead := _lead(steps, name, sweeps[name], roots[name] != name, notes)):
                leads[name] = lead
        for step in stack.steps:
            is_whole = len(stack.steps) == 1
            if step.kind == "ball" and not is_whole and own[step.freedom].endswith("_rx"):
                step.name = names.fresh(own[step.freedom].removesuffix("_rx"))
            step.name = step.name or (joint_name if is_whole else names.fresh(f"{joint_name}_{step.kind}"))
    deviations = {}
    for body, joint_name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        own = everyone[skeleton.v_slice(joint_name)]
        exact = stand_in = inverse(body.in_child)[None]
        steps = [step for step in stacks[body.name].steps if step.kind in ("hinge", "slide")]
        for step in steps if any(step is not leads.get(roots[own[step.freedom]]) for step in steps) else ():
            if roots[own[step.freedom]] not in leads:
                raise ModelError(
                    f"{own[step.freedom]!r} follows a coordinate that is no hinge or slide in MuJoCo"
                )
            lead, fitted = leads[roots[own[step.freedom]]], step.amounts
            if step is not lead:
                powers = lead.amounts[:, None] ** np.arange(1, 5)
                coefficients = _quartic(powers, step.amounts)
                step.follows, fitted = (lead.name, np.append(0, coefficients)), powers @ coefficients
            exact, stand_in = exact @ step.poses(step.amounts), stand_in @ step.poses(fitted)
        if max(deviation := gap(exact @ body.in_child, stand_in @ body.in_child)) > 1e-12:
            deviations[joint_name] = deviation
    return stacks, deviations


def _quartic(powers: Array, values: Array) -> Array:
    """The coefficients of the lowest degree that is exact, or else of the best quartic."""
    for degree in (1, 2, 3, 4):
        coefficients = np.linalg.lstsq(powers[:, :degree], values, rcond=None)[0]
        if np.abs(powers[:, :degree] @ coefficients - values).max() < 1e-13:
            break
    return np.pad(coefficients, (0, 4 - degree))


def _sweeps(skeleton: Skeleton) -> tuple[dict[str, Array], dict[str, str]]:
    """Each coordinate at neutral and then over its range, and the coordinate that drives it."""
    sweeps = {}
    names = iter(skeleton.coordinate_names)
    for joint in (leaf for body in skeleton.bodies for leaf in _scalars(body.joint)):
        for neutral, (low, high) in zip(*joint, strict=True):
            sweeps[next(names)] = np.append(neutral, np.linspace(low, high, _SAMPLES))
    roots = {name: name for name in sweeps}
    pending = {coupling.follower: coupling for coupling in skeleton.couplings}
    while ready := [name for name, coupling in pending.items() if coupling.leader not in pending]:
        for name in ready:
            coupling = pending.pop(name)
            sweeps[name], roots[name] = coupling.function(sweeps[coupling.leader]), roots[coupling.leader]
    return sweeps, roots


def _scalars(joint: Joint) -> list[tuple[Array, Array]]:
    """The neutral values and the spans of a joint's freedoms, in groups. A quaternion's are placeholders."""
    if joint.nq == joint.nv:
        span = spans(joint)
        for ends in (joint._ranges, joint.range):
            within = np.column_stack([np.maximum(span[:, 0], ends[:, 0]), np.minimum(span[:, 1], ends[:, 1])])
            span = np.where(within[:, :1] < within[:, 1:], within, span)
        return [(joint.neutral, span)]
    if isinstance(joint, Series):
        return [group for part in joint.parts if isinstance(part, Joint) for group in _scalars(part)]
    if isinstance(joint, Inverted):
        return _scalars(joint.joint)
    neutral = np.append(np.zeros(3), joint.neutral[:-4])
    return [(neutral, neutral[:, None] + [-1, 1])]


def _factors(joint: Joint, name: str, first: int = 0) -> list[Factor | _BallAt]:
    """The joint as a product, with freedoms counted from `first`."""
    factors: list[Factor | _BallAt] = []
    match joint:
        case Fixed():
            pass
        case Hinge():
            factors = [steady(joint.axis)]
        case Slider():
            factors = [steady(linear=joint.axis)]
        case Ball():
            factors = [_BallAt(0)]
        case Free():
            factors = [
                *(steady(linear=axis, coordinate=3 + k) for k, axis in enumerate(np.eye(3))),
                _BallAt(0),
            ]
        case _Product():
            factors = list(joint._factors)
        case Series():
            count = 0
            for part in joint.parts:
                factors += _factors(part, name, count) if isinstance(part, Joint) else [part]
                count += part.nv if isinstance(part, Joint) else 0
        case Inverted():
            factors = [_reversed(factor) for factor in reversed(_factors(joint.joint, name))]
        case _ if joint.nv == 1:
            factors = list(per_axis(lambda q: joint.transform(q[:, None]), spans(joint)[0]).factors)
        case _:
            raise ModelError(f"the joint {name!r} is a surface, but a MuJoCo joint can follow only one other")
    return [
        _BallAt(f.first + first)
        if isinstance(f, _BallAt)
        else (f[0], f[1], f[2] + first)
        if isinstance(f, tuple)
        else f
        for f in factors
    ]


def _reversed(factor: Factor | _BallAt) -> Factor | _BallAt:
    if isinstance(factor, _BallAt):
        return factor
    return (-factor[0], factor[1], factor[2]) if isinstance(factor, tuple) else inverse(factor)


def _stack(body: Body, name: str, sweeps: list[Array]) -> Stack:
    """Move all that is constant, the neutral position included, into the body's pose."""
    joint, nothing = body.joint, np.zeros(3)
    if isinstance(joint, Free) and body.parent is None:
        frame = body.in_parent @ joint.transform(joint.neutral) @ inverse(body.in_child)
        return Stack(frame, [Step("free", 0, nothing, nothing, nothing)])
    frame, steps = body.in_parent, []
    for factor in _factors(joint, name):
        if isinstance(factor, _BallAt):
            steps.append(Step("ball", factor.first, frame[:3, 3], frame[:3, :3].T, nothing))
        elif isinstance(factor, tuple):
            for step in _screw(*factor, sweeps[factor[2]]):
                start = step.poses(step.amounts[:1])[0]
                if np.ptp(step.amounts) > 0:
                    point, axis = moved(frame, step.point), frame[:3, :3] @ step.axis
                    steps.append(Step(step.kind, step.freedom, point, axis, step.amounts - step.amounts[0]))
                frame = frame @ start
        else:
            frame = frame @ factor
    frame = frame @ inverse(body.in_child)
    for step in steps:
        step.point, step.axis = moved(inverse(frame), step.point), step.axis @ frame[:3, :3]
    return Stack(frame, steps)


def _screw(twist: Array, function: Function, freedom: int, sweep: Array) -> list[Step]:
    """A factor as a turn about a line and a slide along it. The amounts count from the factor's zero."""
    angular, linear = twist.reshape(2, 3)
    steps, rate = [], math.hypot(*angular)
    if rate:
        axis = angular / rate
        steps.append(Step("hinge", freedom, np.cross(axis, linear) / rate, axis, rate * function(sweep)))
        linear = (linear @ axis) * axis
    if (speed := math.hypot(*linear)) > 1e-14:
        steps.append(Step("slide", freedom, np.zeros(3), linear / speed, speed * function(sweep)))
    return steps


def _lead(steps: list[Step], name: str, sweep: Array, is_follower: bool, notes: Notes) -> Step | None:
    """Name after a coordinate the step that is most like it. A follower needs none."""
    travel = sweep - sweep[0]
    steady_steps = [step for step in steps if abs(np.sign(np.diff(step.amounts[1:])).sum()) == _SAMPLES - 1]
    if not steady_steps and not is_follower:
        raise ModelError(
            f"no axis rises or falls steadily with {name!r}, so none can lead the others in MuJoCo"
        )
    lead = min(steady_steps or steps, key=lambda step: np.abs(np.abs(step.amounts) - np.abs(travel)).max())
    if lead.amounts @ travel < 0:
        lead.axis, lead.amounts = -lead.axis, -lead.amounts
    drift = np.abs(lead.amounts - travel).max()
    if drift > 1e-9 and is_follower:
        return None
    if drift > 1e-9:
        notes.add(
            "coordinates that become the travel of their main axis",
            f"{name} (by up to {drift:.2g} from ours)",
        )
    lead.name, lead.coordinate = name, sweep
    return lead
