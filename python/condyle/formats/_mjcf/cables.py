"""MJCF's affine actuators on spatial tendons.

The part of the force that follows the command becomes a muscle whose curves are flat, and the part that
follows the tendon's length and speed a ligament. A muscle's command is never negative.
"""

import math
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._mjcf.muscles import IMMOBILE, measure
from condyle.formats._mjcf.servos import Affine
from condyle.formats._mjcf.tendons import Tendons
from condyle.formats._xml import Element
from condyle.model._muscle_curves import MujocoCurves
from condyle.model._muscles import Ligament, Muscle

#: Flat to rounding. Unlike other curves, these hold at the negative length of a path that pushes.
_FLAT = MujocoCurves(shortest=-1e12, longest=1e12, passive_force=0)
_FASTEST = 1e18


class Cable(NamedTuple):
    """An actuator that is made once the bodies have been read. Its law is over the tendon's length."""

    element: Element
    tendon: Element
    law: Affine

    @property
    def is_possible(self) -> bool:
        servo = self.law.servo
        has_state = servo.integrate or servo.time_constant > 0
        has_plain_gain = servo._gains[0] != 0 and not any(servo._gains[1:])
        return has_plain_gain and not has_state and (servo.kp > 0 or not servo.bias)

    @property
    def commands(self) -> Array:
        """Their range in the file. A motor's is narrowed to those that keep within its bound on force."""
        servo = self.law.servo
        commands = np.array([-np.inf, np.inf]) if servo.range is None else servo.range
        if servo._bounds is None or servo.kp or servo.kd:
            return commands
        return np.asarray(np.clip(commands, *np.sort(np.divide(servo._bounds, servo._gains[0]))))

    @property
    def sign(self) -> float:
        """Our command over the file's."""
        return -1.0 if self.commands[1] <= 0 else 1.0


def add_cables(cables: list[Cable], tendons: Tendons, draft: Draft) -> None:
    names = Names(ligament.name for ligament in draft.ligaments)
    for cable in cables:
        with cable.element.located():
            draft.muscles.append(_motor(cable, tendons, draft))
            if cable.law.servo.kp or cable.law.servo.kd:
                draft.ligaments.append(_feedback(cable, names, tendons, draft))
    ranks = {name: rank for rank, name in enumerate(draft.command_order)}
    draft.muscles.sort(key=lambda muscle: ranks[muscle.name])


def _motor(cable: Cable, tendons: Tendons, draft: Draft) -> Muscle:
    servo = cable.law.servo
    commands, tension = np.sort(cable.sign * cable.commands), -cable.sign * servo._gains[0]
    if cable.sign < 0:
        draft.left_out.add(
            "the sign of commands on spatial tendons, so give MuJoCo's ctrl negated", servo.name
        )
    elif commands[0] < 0:
        draft.left_out.add("negative commands on spatial tendons, which count as 0", servo.name)
    return Muscle(
        servo.name,
        tendons.path(cable.tendon, math.copysign(1, tension)),
        max_force=abs(tension),
        optimal_length=1,
        slack_length=0,
        rigid_tendon=True,
        curves=_FLAT,
        max_speed=_FASTEST,
        time_constants=(0, 0),
        range=np.where(commands > 0, commands, 0.0),
    )


def _feedback(cable: Cable, names: Names, tendons: Tendons, draft: Draft) -> Ligament:
    (servo, ratio), path = cable.law, tendons.path(cable.tendon)
    if servo._bounds is not None:
        draft.left_out.add("the bound on the force of servos on spatial tendons", servo.name)
    damping = servo.kd
    if ratio:
        damping = 2 * ratio * math.sqrt(servo.kp / max(measure(path, draft).mobility, IMMOBILE))
    slack = np.full(2, servo.bias / servo.kp if servo.kp else 0.0)
    name = names.fresh(f"{servo.name}_feedback")
    return Ligament(name, path, slack_length=slack, stiffness=servo.kp, damping=damping)
