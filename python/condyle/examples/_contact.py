"""Scenes with contacts, motors and loops: a grasp, a four-bar linkage and a ragdoll."""

from typing import Any

import numpy as np

from condyle._checks import as_flag, as_number
from condyle._types import Array, ArrayLike
from condyle.examples._skeletons import Controller, _bone
from condyle.joints import Ball, Cone, Free, Hinge, Joint, Slider
from condyle.model._attachments import Loop, Motor
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import Simulation
from condyle.shapes import Box, Cylinder, Plane, Shape, Sphere

__all__ = ["four_bar", "grasp", "ragdoll"]

#: Where each digit stands around the palm, in degrees.
_DIGITS = {"thumb": 180, "index": 75, "middle": 25, "ring": -25, "little": -75}
_LIFT = 0.1


def _limb(end: ArrayLike, radius: float, **keywords: Any) -> Shape:
    return _bone(end, radius).replace(collide=True, **keywords)


def _hand(friction: float, max_torque: float, soft: bool) -> Skeleton:
    skin: dict[str, Any] = {"friction": friction, "color": "burlywood"}
    pulp = skin | {"stiffness": 3e5, "dissipation": 5} if soft else skin
    palm = [Cylinder(0.032, 0.016, **skin), _bone((0, 0, 0.08), 0.015).replace(color="burlywood")]
    bodies = [Body("palm", joint=Slider((0, 0, 1)), in_parent=(0, 0, 0.14), shapes=palm)]
    motors = [Motor("palm", 20)]
    for digit, azimuth in _DIGITS.items():
        outward = np.array([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0])
        # A positive angle bends a digit toward the ball.
        axis, parent, place = np.cross((0, 0, 1), outward), "palm", 0.026 * outward
        for part, length, splay, opened in [(1, 0.028, 0.7, -0.5), (2, 0.04, 0.2, 0)]:
            name, end = f"{digit}{part}", length * (np.sin(splay) * outward - (0, 0, np.cos(splay)))
            joint = Hinge(axis, default=opened, limits=(-0.8, 1.2))
            shape = _limb(end, 0.007, **(pulp if part == 2 else skin))
            bodies.append(Body(name, parent, joint=joint, in_parent=place, shapes=[shape]))
            # The thumb stands against four fingers.
            motors.append(Motor(name, max_torque * (4 if digit == "thumb" else 1)))
            parent, place = name, end
    ball = Sphere(0.035, friction=friction, color="tomato")
    bodies.append(Body("ball", joint=Free(), in_parent=(0, 0, 0.035), mass=0.1, shapes=[ball]))
    return Skeleton(bodies, motors=motors, world=[Plane()])


def grasp(
    *, friction: float = 0.8, max_torque: float = 0.1, dt: float = 2e-3, soft: bool = False
) -> tuple[Simulation, Controller]:
    """A hand on a vertical slider, whose motors are switched by touch, above a ball of 0.1 kg.

    Returns a simulation and the `control` for its `run`. The hand descends until its palm touches the ball
    and closes each digit until that touches too. It then squeezes and rises by 0.1 m, which it reaches
    within 1.5 s. The digits press just above the ball's equator, so only friction can hold it. `max_torque`
    is that of a finger's motors, in N m. With `soft`, the fingertips give way as skin does.
    """
    simulation = Simulation(
        _hand(friction, as_number(max_torque, "max_torque", least=0), as_flag(soft, "soft")), dt
    )
    reached: float | None = None
    gripped: float | None = None

    def control(t: float, q: Array, v: Array) -> dict[str, Any]:
        nonlocal reached, gripped
        speeds = np.zeros(1 + 2 * len(_DIGITS))
        if reached is None and simulation.touching("palm", "ball"):
            reached = q[0]
        if reached is None:
            speeds[0] = -0.2
        elif gripped is None:
            touching = [simulation.touching(f"{digit}2", "ball") for digit in _DIGITS]
            speeds[1::2] = np.where(touching, 0, 1.5)
            gripped = t if all(touching) else None
        else:
            # The ball stops the fingers, so they press with their motors' whole torque.
            speeds[3::2] = 0.5
            speeds[0] = np.clip(
                (reached + _LIFT - q[0]) / simulation.dt, 0, np.clip(t - gripped - 0.1, 0, 0.2)
            )
        return {"speeds": speeds}

    return simulation, control


def four_bar() -> Skeleton:
    """A crank-rocker in the xz plane, closed by a `Loop` with a full hinge, and so with redundant rows.

    The crank is 0.1 m long, the coupler 0.41 m, the rocker 0.25 m and the ground link 0.32 m. A motor of 5 N
    m turns the crank: `simulate(2, 2e-3, control=lambda t, q, v: {"speeds": [6]})`.
    """
    hinge = Hinge((0, 1, 0))
    crank, coupler, rocker = (0, 0, 0.1), (0.39, 0, 0.14), (0.07, 0, 0.24)
    bars = [
        Body("crank", joint=hinge, shapes=[_bone(crank, 0.01)]),
        Body("coupler", "crank", joint=hinge, in_parent=crank, shapes=[_bone(coupler, 0.01)]),
        Body("rocker", joint=hinge, in_parent=(0.32, 0, 0), shapes=[_bone(rocker, 0.01)]),
    ]
    return Skeleton(
        bars,
        loops=[Loop("coupler", coupler, "rocker", rocker, joint=hinge)],
        motors=[Motor("crank", 5)],
        world=[_bone((0.32, 0, 0), 0.007)],
    )


def ragdoll(height: float = 0.3) -> Skeleton:
    """A limp figure of 13 bodies with limited joints, whose feet are about `height` metres above a floor.

    All its parts collide with the floor and with each other.
    """

    def part(name: str, parent: str, joint: Joint, place: ArrayLike, shape: Shape) -> Body:
        return Body(name, parent, joint=joint, in_parent=place, shapes=[shape])

    def ball(swing: float, twist: float) -> Joint:
        return Ball(damping=1.0, limits=Cone(swing, twist))

    def hinge(low: float, high: float) -> Joint:
        return Hinge((0, 1, 0), damping=0.5, limits=(low, high))

    lean = np.array([0.1, 0.15, 0.05, 1])
    start = [0, 0, 0.96 + as_number(height, "height"), *lean / np.linalg.norm(lean)]
    hips = _limb((0, 0.12, 0), 0.1)
    hips = hips.replace(pose=hips.pose - np.outer((0, 0.06, 0, 0), (0, 0, 0, 1)))
    bodies = [
        Body("pelvis", joint=Free(default=start), shapes=[hips]),
        part("chest", "pelvis", ball(0.5, 0.5), (0, 0, 0.15), _limb((0, 0, 0.24), 0.13)),
        part("head", "chest", ball(0.7, 1.0), (0, 0, 0.4), Sphere(0.1, pose=(0, 0, 0.1))),
    ]
    for side, y in (("left", 1), ("right", -1)):
        arm, thigh, shank = f"{side} arm", f"{side} thigh", f"{side} shank"
        bodies += [
            part(arm, "chest", ball(2.0, 1.2), (0, 0.2 * y, 0.3), _limb((0, 0.05 * y, -0.28), 0.045)),
            part(f"{side} forearm", arm, hinge(-2.4, 0), (0, 0.05 * y, -0.28), _limb((0, 0, -0.3), 0.037)),
            part(thigh, "pelvis", ball(1.4, 0.6), (0, 0.09 * y, -0.07), _limb((0, 0, -0.38), 0.07)),
            part(shank, thigh, hinge(0, 2.4), (0, 0, -0.38), _limb((0, 0, -0.38), 0.05)),
            part(
                f"{side} foot",
                shank,
                hinge(-0.5, 0.7),
                (0, 0, -0.42),
                Box((0.24, 0.09, 0.05), pose=(0.06, 0, -0.035)),
            ),
        ]
    return Skeleton(bodies, world=[Plane()])
