"""What an MJCF model ties to its bodies and joints: equalities, actuators, sites and excluded pairs."""

from collections import Counter
from typing import TypeVar

import numpy as np

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._frames import from_wxyz, inverse, pose
from condyle.formats._mjcf.bands import Band, add_bands, band_of_equality, bands_of
from condyle.formats._mjcf.cables import Cable, add_cables
from condyle.formats._mjcf.document import Model, bounds, is_true, leading, words
from condyle.formats._mjcf.geoms import Assets
from condyle.formats._mjcf.joints import Stated
from condyle.formats._mjcf.muscles import Wanted, add_muscles, is_muscle
from condyle.formats._mjcf.servos import Target, add_servo, is_affine, read_affine
from condyle.formats._mjcf.tendons import Tendons
from condyle.formats._mjcf.tree import Node, site_frame
from condyle.formats._xml import Element
from condyle.joints import Ball, Fixed, Polynomial
from condyle.model._attachments import Actuator, Coupling, Loop, Marker
from condyle.model._drives import Thruster

Item = TypeVar("Item")

_KNOWN_OF_MOTORS = words(
    "name class group user joint jointinparent gear ctrllimited ctrlrange forcelimited forcerange "
    "gaintype gainprm biastype biasprm dyntype dynprm actlimited actrange lengthrange inheritrange"
)
_KNOWN_OF_EQUALITIES = words(
    "name class active solref solimp joint1 joint2 polycoef body1 body2 site1 site2 anchor relpose "
    "torquescale"
)
_IDENTITY_LAW = (0, 1, 0, 0, 0)


class Attachments:
    def __init__(self, model: Model, nodes: list[Node], assets: Assets, draft: Draft) -> None:
        self._model, self._draft = model, draft
        self._bodies = {node.name or "world": node for node in nodes}
        self._joints = {joint.name: joint for node in nodes for joint in node.joints}
        self._sites = {
            site.name: (node, holder @ site_frame(site, model))
            for node in nodes
            for site, holder in node.sites
            if site.name
        }
        #: The joints that an equality holds still, with their distances from `ref`.
        self.held: dict[str, float] = {}
        self._tendons = Tendons(model, nodes, assets, self._sites, self._named, self._scalar_joint)
        self._muscles: list[Wanted] = []
        self._bands: list[Band] = []
        self._cables: dict[str, Cable] = {}
        #: The name of each actuator of the file, or None if it was left out, and our command over the file's.
        self.commands: list[tuple[str | None, float]] = []
        #: How many actuators drive each joint and each tendon.
        self._drivers = Counter(_driven(entry) for entry in model.entries("actuator"))

    def read(self) -> None:
        model, draft = self._model, self._draft
        draft.markers = [
            Marker(name, node.name, frame[:3, 3], rotation=frame[:3, :3])
            for name, (node, frame) in self._sites.items()
        ]
        names = Names()
        for section, flags in (
            ("equality", ("equality", "constraint")),
            ("actuator", ("actuation",)),
            ("contact", ()),
            ("tendon", ()),
        ):
            for entry in model.entries(section) if model.enabled(*flags) else ():
                element, known = model.completed(entry), len(draft.command_order)
                try:
                    with element.located():
                        if section == "equality":
                            self._equality(element)
                        elif section == "actuator":
                            self._actuator(element, names)
                        elif section == "tendon":
                            self._bands += bands_of(element, self._tendons, model)
                        else:
                            self._contact(element)
                except _MadeElsewhere:
                    draft.left_out.add(
                        f"<{element.tag}> in <{section}> that needs what is left out", element.label
                    )
                if section == "actuator":
                    name = draft.command_order[-1] if len(draft.command_order) > known else None
                    self.commands.append((name, self._cables[name].sign if name in self._cables else 1.0))

    def finish(self) -> None:
        """Make the muscles and the tendons' forces, which need the bodies to be in the draft."""
        add_muscles(self._muscles, self._model, self._draft)
        self._note_unbounded_sums()
        scalars = (joint for joint in self._joints.values() if joint.kind in ("hinge", "slide"))
        springs = {joint.name: joint.position("springref", self._model) for joint in scalars}
        add_bands(self._bands, springs, self._model, self._draft)
        add_cables(list(self._cables.values()), self._tendons, self._draft)

    def _note_unbounded_sums(self) -> None:
        """A joint's `actuatorfrcrange` also bounds what tendons and muscles give it."""
        summed = {name for servo in self._draft.servos if len(servo._terms) > 1 for name, _ in servo._terms}
        for name, joint in self._joints.items():
            is_bounded = (
                bounds(joint.element, "actuatorfrclimited", "actuatorfrcrange", self._model) is not None
            )
            if is_bounded and (name in summed or self._muscles or self._cables):
                self._draft.left_out.add("actuatorfrcrange as a bound on tendons and muscles", name)

    def _named(self, element: Element, attribute: str, known: dict[str, Item]) -> Item:
        name = element.required(attribute)
        if name in known:
            return known[name]
        if self._model.lacks_bodies:
            raise _MadeElsewhere
        raise element.error(f"{attribute} names {name!r}, which does not exist")

    def _contact(self, element: Element) -> None:
        if element.tag == "exclude":
            first, second = (self._named(element, key, self._bodies).name for key in ("body1", "body2"))
            self._draft.exclude.append((first, second))
        elif element.tag != "pair":
            self._draft.left_out.add(f"explicit contacts (<{element.tag}>)", element.label)

    def _equality(self, element: Element) -> None:
        if not is_true(element, "active", True):
            return
        if element.tag in ("joint", "connect", "weld"):
            self._model.note_unread(element, _KNOWN_OF_EQUALITIES)
        if element.tag == "joint":
            self._couple(element)
        elif element.tag == "connect" or (element.tag == "weld" and element.number("torquescale", 1.0) == 0):
            self._close(element, Ball())
        elif element.tag == "tendon":
            self._bands += band_of_equality(element, self._tendons, self._model)
        elif element.tag == "weld":
            self._close(element, Fixed())
        else:
            self._draft.left_out.add(f"equalities of the kind <{element.tag}>", element.label)

    def _scalar_joint(self, element: Element, attribute: str) -> Stated:
        joint = self._named(element, attribute, self._joints)
        if joint.kind not in ("hinge", "slide"):
            raise element.error(
                f"{attribute} must be a hinge or a slide, but {joint.name!r} is a {joint.kind}"
            )
        return joint

    def _couple(self, element: Element) -> None:
        """MuJoCo's polynomial relates the two joints' distances from their `ref`."""
        follower, coefficients = (
            self._scalar_joint(element, "joint1"),
            leading(element, "polycoef", _IDENTITY_LAW),
        )
        if not element.attributes.get("joint2"):
            self.held[follower.name] = coefficients[0]
            return
        leader = self._scalar_joint(element, "joint2")
        shift = np.polynomial.Polynomial([-leader.position("ref", self._model), 1])
        law = np.polynomial.Polynomial(coefficients)(shift) + follower.position("ref", self._model)
        self._draft.couplings.append(Coupling(follower.name, leader.name, Polynomial(law.coef)))
        if self._restates_limits(follower, leader, law):
            follower.element.attributes["limited"] = "false"

    def _restates_limits(self, follower: Stated, leader: Stated, law: np.polynomial.Polynomial) -> bool:
        """Whether the leader's limits keep the follower within its own, to a hundredth of their width.

        Such limits are rounded. MuJoCo's give way by that much, but hard ones would jam the leader.
        """
        own, leading_range = (each.limits(self._model) for each in (follower, leader))
        if own is None or leading_range is None or not np.isfinite([own, leading_range]).all():
            return False
        turns = np.clip(law.deriv().roots().real, *leading_range)
        reached, margin = law(np.append(turns, leading_range)), 0.01 * (own[1] - own[0])
        return bool(own[0] - margin <= reached.min() and reached.max() <= own[1] + margin)

    def _close(self, element: Element, joint: Ball | Fixed) -> None:
        if "site1" in element.attributes:
            (a, in_a), (b, in_b) = (self._named(element, key, self._sites) for key in ("site1", "site2"))
        else:
            a = self._named(element, "body1", self._bodies)
            b = (
                self._named(element, "body2", self._bodies)
                if "body2" in element.attributes
                else self._bodies["world"]
            )
            b_in_a, anchor = inverse(a.in_world) @ b.in_world, pose(element.vector("anchor", (0, 0, 0)))
            if element.tag == "connect":
                in_a, in_b = anchor, inverse(b_in_a) @ anchor
            else:
                # A weld's anchor is on the second body, and `relpose` places that point on the first.
                relative = element.vector("relpose", (0,) * 7)
                in_a, in_b = b_in_a @ anchor, anchor
                if relative[3:].any():
                    in_a = pose(relative[:3], from_wxyz(relative[3:], "relpose"))
        self._draft.loops.append(Loop(a.name, in_a, b.name, in_b, joint=joint))

    def _actuator(self, element: Element, names: Names) -> None:
        model, given = self._model, element.attributes
        if is_muscle(element) and (
            path := self._tendons.of_actuator(element, leading(element, "gear", (1, 0, 0, 0, 0, 0))[0])
        ):
            self._muscles.append(Wanted(element, names.fresh(element.name or "muscle"), path))
            self._draft.command_order.append(self._muscles[-1].name)
            return
        law = given.get("gaintype", "fixed"), given.get("biastype", "none"), given.get("dyntype", "none")
        target = next((key for key in ("joint", "jointinparent") if key in given), None)
        if law == ("fixed", "none", "none") and "site" in given and "refsite" not in given:
            self._thruster(element, names.fresh(element.name or given["site"]))
            return
        if law != ("fixed", "none", "none") or target is None:
            if is_affine(element) and (driven := self._target(element)) is not None:
                self._affine(element, names.fresh(element.name or _driven(element)[1]), driven)
            else:
                kind = f"actuators but for affine ones on hinges, slides and tendons (<{element.tag}>)"
                self._draft.left_out.add("muscles" if "muscle" in law else kind, element.label)
            return
        joint, gears = (
            self._named(element, target, self._joints),
            leading(element, "gear", (1, 0, 0, 0, 0, 0)),
        )
        coordinate, gear = joint.name, gears[0]
        axes = np.flatnonzero(np.abs(gears[:3]) > 1e-12 * np.abs(gears).max())
        if joint.kind == "ball" and target == "joint" and len(axes) == 1:
            coordinate, gear = f"{joint.name}_r{'xyz'[axes[0]]}", gears[axes[0]]
        elif joint.kind in ("ball", "free"):
            self._draft.left_out.add("motors that drive several coordinates", element.label)
            return
        model.note_unread(element, _KNOWN_OF_MOTORS)
        gain = leading(element, "gainprm", (1, *(0,) * 9))[0]
        commands = self._commands(element, gain)
        if gain * gear and (torques := self._total_bound(element, joint.element)) is not None:
            reach = np.sort(torques / (gain * gear))
            commands = reach if commands is None else np.clip(commands, *reach)
        name = names.fresh(element.name or joint.name)
        self._draft.command_order.append(name)
        self._draft.actuators.append(Actuator(name, coordinate, gear * gain, commands))

    def _affine(self, element: Element, name: str, target: Target) -> None:
        if (law := read_affine(element, name, target, self._model)) is None:
            return
        tendon = self._tendons.named_by(element, "tendon") if _driven(element)[0] == "tendon" else None
        if tendon is None or tendon.tag == "fixed":
            add_servo(law, self._draft)
        elif (cable := Cable(element, tendon, law)).is_possible:
            self._cables[name] = cable
            self._draft.command_order.append(name)
        else:
            kind = (
                "actuators on spatial tendons with a state, a gain that is 0 or varies, or a constant force"
            )
            self._draft.left_out.add(kind, element.label)

    def _commands(self, motor: Element, gain: float) -> Array | None:
        """The range of the commands that keep within both its `ctrlrange` and its `forcerange`."""
        model = self._model
        commands = bounds(motor, "ctrllimited", "ctrlrange", model) if model.enabled("clampctrl") else None
        if gain and (forces := bounds(motor, "forcelimited", "forcerange", model)) is not None:
            reach = np.sort(forces / gain)
            commands = reach if commands is None else np.clip(commands, *reach)
        return commands

    def _thruster(self, motor: Element, name: str) -> None:
        """A motor on a site, whose gear is a force and a torque in the site's frame."""
        node, frame = self._named(motor, "site", self._sites)
        if node.name is None:
            self._draft.left_out.add("motors on sites of the world", motor.label)
            return
        self._model.note_unread(motor, _KNOWN_OF_MOTORS | {"site"})
        gain = leading(motor, "gainprm", (1, *(0,) * 9))[0]
        force, torque = gain * leading(motor, "gear", (1, 0, 0, 0, 0, 0)).reshape(2, 3) @ frame[:3, :3].T
        commands = self._commands(motor, gain)
        self._draft.command_order.append(name)
        self._draft.thrusters.append(
            Thruster(name, node.name, force=force, torque=torque, point=frame[:3, 3], range=commands)
        )

    def _target(self, actuator: Element) -> Target | None:
        key, model = _driven(actuator)[0], self._model
        if key == "tendon":
            holder = model.completed(self._tendons.named_by(actuator, key))
            terms: dict[str, float] = {} if holder.tag == "fixed" else {holder.name: 1.0}
            for step in holder.children if holder.tag == "fixed" else ():
                name = self._scalar_joint(step, "joint").name
                terms[name] = terms.get(name, 0.0) + step.number("coef")
            unit = 1.0
        elif key:
            joint = self._named(
                actuator, key if key in actuator.attributes else "jointinparent", self._joints
            )
            if joint.kind not in ("hinge", "slide"):
                return None
            holder, terms, unit = (
                joint.element,
                {joint.name: 1.0},
                model.angle if joint.kind == "hinge" else 1.0,
            )
        else:
            return None
        span = holder.vector("range", (0, 0), infinite=True) * unit
        return Target(terms, span if span[0] < span[1] else None, self._total_bound(actuator, holder))

    def _total_bound(self, actuator: Element, driven: Element) -> Array | None:
        """The `actuatorfrcrange` of a joint or a tendon. Each of several actuators gets all of it."""
        forces = bounds(driven, "actuatorfrclimited", "actuatorfrcrange", self._model)
        if forces is not None and self._drivers[_driven(actuator)] > 1:
            self._draft.left_out.add(
                "actuatorfrcrange as a bound on a sum, since it bounds each part", driven.label
            )
        return forces


def _driven(actuator: Element) -> tuple[str, str]:
    """Whether an actuator drives a "joint" or a "tendon", and the name of that. Both are empty otherwise."""
    key = next((key for key in ("joint", "jointinparent", "tendon") if key in actuator.attributes), "")
    return key.removesuffix("inparent"), actuator.attributes.get(key, "")


class _MadeElsewhere(Exception):
    """A name that may belong to a body which was left out."""
