"""MJCF's actuators whose force is affine in their length and speed, as servos."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.formats._draft import Draft
from condyle.formats._mjcf.document import Model, bounds, leading, words
from condyle.formats._mjcf.muscles import IMMOBILE
from condyle.formats._xml import Element
from condyle.model._drives import Servo
from condyle.model._skeleton import Skeleton

_KNOWN = words(
    "name class group user joint jointinparent tendon gear ctrllimited ctrlrange forcelimited forcerange "
    "gaintype gainprm biastype biasprm dyntype dynprm actlimited actrange lengthrange inheritrange"
)
_KINDS = {
    "gaintype": ("fixed", "affine"),
    "biastype": ("none", "affine"),
    "dyntype": ("none", "filter", "filterexact", "integrator"),
}


class Target(NamedTuple):
    """What an actuator drives, before its gear: a joint or a tendon. A spatial one is its own term."""

    terms: dict[str, float]
    #: Its `range`, and the bound on the force of all its actuators together.
    range: Array | None
    forces: Array | None


class Affine(NamedTuple):
    servo: Servo
    #: Unless it is 0, the share of the critical damping that is to replace the servo's `kd`.
    ratio: float


def is_affine(actuator: Element) -> bool:
    return all(actuator.attributes.get(key, kinds[0]) in kinds for key, kinds in _KINDS.items())


def read_affine(element: Element, name: str, target: Target, model: Model) -> Affine | None:
    """The gear goes into the gains, so that they are those of the joint or the tendon."""
    kind = {key: element.attributes.get(key, kinds[0]) for key, kinds in _KINDS.items()}
    gear = leading(element, "gear", (1, 0, 0, 0, 0, 0))[0]
    gain = leading(element, "gainprm", (1, *(0,) * 9))[:3]
    bias = leading(element, "biasprm", (0,) * 10)[:3] * (kind["biastype"] == "affine")
    gain[1:] *= kind["gaintype"] == "affine"
    is_positional = gain[0] == -bias[1]
    # For these, a positive third term is a share of the critical damping.
    ratio = max(bias[2], 0.0) if is_positional else 0.0
    if bias[1] > 0 or (bias[2] > 0 and not ratio):
        model.left_out.add("actuators with a negative stiffness or damping", element.label)
        return None
    model.note_unread(element, _KNOWN)
    has_state, integrates = kind["dyntype"] != "none", kind["dyntype"] == "integrator"
    commands = bounds(element, "ctrllimited", "ctrlrange", model)
    goals = bounds(element, "actlimited", "actrange", model) if has_state else None
    if is_positional and (share := element.number("inheritrange", 0.0)) > 0:
        if target.range is None:
            raise element.error("inheritrange needs a joint or a tendon that has a range")
        inherited = target.range.mean() + share * (target.range - target.range.mean())
        commands, goals = (commands, inherited) if integrates else (inherited, goals)
    forces = bounds(element, "forcelimited", "forcerange", model)
    forces = None if forces is None or not gear else np.sort(forces * gear)
    if target.forces is not None:
        forces = target.forces if forces is None else np.clip(forces, *target.forces)
    scaled = gear * np.array([1, gear, gear])
    options: dict[str, Any] = {
        "kp": abs(bias[1] * scaled[1]),
        "kd": abs(bias[2] * scaled[2]),
        "gain": None if is_positional and gear == 1 and not gain[1:].any() else gain * scaled,
        "bias": bias[0] * gear,
        "max_torque": forces,
        "range": commands if model.enabled("clampctrl") else None,
        "integrate": integrates,
        "goal_range": goals,
    }
    if has_state and not integrates:
        options["time_constant"] = max(leading(element, "dynprm", (1, *(0,) * 9))[0], 1e-15)
    return Affine(Servo(name, target.terms, **options), ratio)


def add_servo(law: Affine, draft: Draft) -> None:
    draft.servos.append(law.servo)
    draft.command_order.append(law.servo.name)
    if law.ratio:
        draft.amendments.append(partial(_critically_damped, name=law.servo.name, ratio=law.ratio))


def _critically_damped(skeleton: Skeleton, name: str, ratio: float) -> Skeleton:
    """Give the named servo that share of the critical damping for the inertia at the joints' `ref`."""
    rest = np.concatenate([body.joint.neutral for body in skeleton.bodies])
    servo, row = next(each for each in skeleton.servos if each.name == name), np.zeros(skeleton.nv)
    for coordinate, factor in servo._terms:
        row[skeleton.v_slice(coordinate).start] += factor
    mobility = max(float(row @ skeleton.solve_mass(rest, row)), IMMOBILE)
    damped = servo.replace(kd=2 * ratio * math.sqrt(servo.kp / mobility))
    return skeleton.replace(servos=[damped if each is servo else each for each in skeleton.servos])


def written(servo: Servo, gear: float) -> dict[str, Any]:
    """The attributes of the <general> that is this servo, but for its name and its target."""
    filtered = "integrator" if servo.integrate else "filterexact" if servo.time_constant else None
    ranges = {"ctrlrange": servo.range, "forcerange": servo._bounds, "actrange": servo.goal_range}
    attributes: dict[str, Any] = {
        "gear": None if gear == 1 else gear,
        "gaintype": "affine" if any(servo._gains[1:]) else None,
        "gainprm": servo._gains,
        "biastype": "affine",
        "biasprm": (servo.bias, -servo.kp, -servo.kd),
        "dyntype": filtered,
        "dynprm": servo.time_constant or None,
    }
    return attributes | {key: written_range(pair) for key, pair in ranges.items()}


def written_range(pair: ArrayLike | None) -> tuple[float, float] | None:
    """MuJoCo takes an empty range for none, so that gets a trace of width."""
    if pair is None:
        return None
    low, high = np.clip(pair, -1e9, 1e9)
    return low, max(high, low + 1e-12 * max(abs(low), 1))
