"""The joints of an MJCF body, as one joint."""

import math
from typing import Any, NamedTuple

import numpy as np

from condyle._types import Array
from condyle.formats._frames import IDENTITY, inverse, moved, pose, to_quaternion, turn, unit
from condyle.formats._mjcf.document import Model, bounds, leading, words
from condyle.formats._xml import Element
from condyle.joints import Ball, Cone, Fixed, Free, Hinge, Joint, Polynomial, Series, Slider

_KNOWN = words(
    "name class type pos axis ref springref stiffness damping armature frictionloss limited range group "
    "user align margin solreflimit solimplimit solreffriction solimpfriction actuatorfrclimited "
    "actuatorfrcrange springdamper"
)
_TURNING_ARMATURE = "the world's axes for a free joint's armature, since it turns with the body here"


class Stated(NamedTuple):
    """A <joint> with the attributes of its class, its final name, and the <frame> that holds it."""

    element: Element
    name: str
    holder: Array

    @property
    def kind(self) -> str:
        if self.element.tag == "freejoint":
            return "free"
        return self.element.choice("type", ("hinge", "slide", "ball", "free"), "hinge")

    def position(self, attribute: str, model: Model) -> float:
        """`ref` or `springref`, in radians or metres."""
        return self.element.number(attribute, 0.0) * (model.angle if self.kind == "hinge" else 1)

    def limits(self, model: Model) -> Array | None:
        """In radians or metres, if they are switched on."""
        given = (
            bounds(self.element, "limited", "range", model) if model.enabled("limit", "constraint") else None
        )
        return given if given is None or self.kind == "slide" else given * model.angle


class Mounted(NamedTuple):
    """A joint with its frames on the parent and on the child."""

    joint: Joint
    in_parent: Array
    in_child: Array


def read_joints(
    joints: list[Stated], name: str, frame: Array, held: dict[str, float], model: Model
) -> Mounted:
    """The motion of a body that is at `frame` in its parent while every joint is at its `ref`.

    `held` has the joints that an equality holds still, with their distances from `ref`.
    """
    if not joints:
        return Mounted(Fixed(name=name), frame, IDENTITY)
    parts: list[Joint | Array] = []
    between = IDENTITY
    for stated in joints:
        model.note_unread(stated.element, _KNOWN)
        with stated.element.located():
            if stated.kind == "free":
                if stated.element.number("armature", 0.0):
                    model.left_out.add(_TURNING_ARMATURE, stated.name)
                start = [*frame[:3, 3], *to_quaternion(frame)]
                return Mounted(Free(default=start, **_passive(stated, model)), IDENTITY, IDENTITY)
            joint, before, after = _one(stated, held, len(joints) == 1, model)
        parts += [between @ before, joint]
        between = inverse(after)
    first, *rest = parts
    assert isinstance(first, np.ndarray)
    if len(joints) > 1:
        kept = [part for part in rest if isinstance(part, Joint) or not np.array_equal(part, IDENTITY)]
        with joints[-1].element.located():
            joint = Series(kept, name=name)
    return Mounted(joint, frame @ first, after)


def _passive(stated: Stated, model: Model) -> dict[str, Any]:
    element = stated.element
    options: dict[str, Any] = {"name": stated.name, "armature": element.number("armature", 0.0)}
    for attribute, flag in (("stiffness", "spring"), ("damping", "damper")):
        linear, *higher = leading(element, attribute, (0, 0, 0))
        if model.enabled(flag, "passive"):
            options[attribute] = linear
            if any(higher) and attribute == "stiffness" and stated.kind in ("hinge", "slide"):
                stretch = np.polynomial.Polynomial([-stated.position("springref", model), 1])
                options["torque"] = Polynomial(-np.polynomial.Polynomial([0, 0, *higher])(stretch).coef)
            elif any(higher):
                model.left_out.add(f"the nonlinear terms of {attribute}", stated.name)
    if model.enabled("frictionloss", "constraint"):
        options["friction"] = element.number("frictionloss", 0.0)
    return options


def _one(stated: Stated, held: dict[str, float], is_alone: bool, model: Model) -> Mounted:
    element, options = stated.element, _passive(stated, model)
    anchor = pose(moved(stated.holder, element.vector("pos", (0, 0, 0))))
    limits = stated.limits(model)
    if stated.kind == "ball":
        if limits is not None and is_alone:
            options["limits"] = Cone(min(limits[1], math.pi), min(limits[1], math.pi))
            model.left_out.add(
                "limits on a ball's whole angle, which hold for swing and twist apart", stated.name
            )
        elif limits is not None:
            model.left_out.add("limits on a ball that shares its body with other joints", stated.name)
        return Mounted(Ball(**options), anchor, anchor)
    axis = stated.holder[:3, :3] @ unit(element.vector("axis", (0, 0, 1)), "the axis")
    ref = stated.position("ref", model)
    options |= {"limits": limits, "default": ref + held.get(stated.name, 0.0), "locked": stated.name in held}
    if options.get("stiffness"):
        options["rest"] = stated.position("springref", model)
    if stated.kind == "slide":
        return Mounted(Slider(axis, **options), pose(-ref * axis), IDENTITY)
    return Mounted(Hinge(axis, **options), anchor @ pose(rotation=turn(axis, -ref)), anchor)
