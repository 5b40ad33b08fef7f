"""Skeletons for trying the methods: chains, tumblers, a hand and a character."""

from collections.abc import Callable
from typing import Any

import numpy as np

from condyle._checks import as_count
from condyle._types import Array, ArrayLike
from condyle.errors import InputError
from condyle.joints import Ball, Cone, Free, Hinge, Joint
from condyle.model._attachments import Tether
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.shapes import Capsule, Shape, Sphere

__all__ = ["chain", "dragged_character", "three_bodies", "tracking_hand", "tumbler"]

Controller = Callable[[float, Array, Array], dict[str, Any]]


def _bone(end: ArrayLike, radius: float) -> Shape:
    """A capsule from a body's origin to `end`, which weighs and is drawn but does not collide."""
    length = float(np.linalg.norm(np.asarray(end)))
    along = np.asarray(end) / length
    across = np.cross(np.eye(3)[np.argmin(np.abs(along))], along)
    across /= np.linalg.norm(across)
    pose = np.eye(4)
    pose[:3] = np.column_stack([across, np.cross(along, across), along, along * length / 2])
    return Capsule(radius, length, pose=pose, collide=False)


def chain(
    links: int = 20, *, joint: str = "ball", stiffness: float = 0, damping: float = 0, end_mass: float = 0.1
) -> Skeleton:
    """Rods of 0.1 m, 0.1 kg and radius 0.01 m, joined end to end and to the world. They start level, along x.

    `joint` is "ball", or "hinge" about y, with `stiffness` in N m/rad and `damping` in N m s/rad. The last
    rod has the mass `end_mass` in kg.
    """
    if joint not in ("ball", "hinge"):
        raise InputError(f'joint must be "ball" or "hinge", got {joint!r}')
    passive: dict[str, Any] = {"stiffness": stiffness, "damping": damping}
    shared = Ball(**passive) if joint == "ball" else Hinge((0, 1, 0), **passive)
    length, radius = 0.1, 0.01
    across = (3 * radius**2 + length**2) / 12
    shapes = (_bone((length, 0, 0), radius),)
    masses = [0.1] * (as_count(links, "links", least=1) - 1) + [end_mass]
    return Skeleton(
        Body(
            f"link{index}",
            f"link{index - 1}" if index else None,
            joint=shared,
            in_parent=(length, 0, 0) if index else None,
            mass=mass,
            com=(length / 2, 0, 0),
            inertia=(mass * radius**2 / 2, mass * across, mass * across),
            shapes=shapes,
        )
        for index, mass in enumerate(masses)
    )


def three_bodies() -> tuple[Skeleton, Array]:
    """Hakenberg's example, with sizes of our own: three weightless bodies joined by two skew hinges.

    Returns the skeleton and a velocity `v` that sets it tumbling.
    """
    bodies = [
        Body("middle", joint=Free(), mass=2.0, inertia=(0.02, 0.05, 0.06)),
        Body("left", "middle", joint=Hinge((0, 0.6, 0.8)), in_parent=(-0.3, 0, 0.1), in_child=(0.25, 0, 0),
             mass=1.0, inertia=(0.006, 0.015, 0.012)),
        Body("right", "middle", joint=Hinge((0.6, 0.8, 0)), in_parent=(0.3, 0.1, 0), in_child=(-0.2, 0, -0.2),
             mass=1.5, inertia=(0.02, 0.03, 0.015)),
    ]  # fmt: skip
    return Skeleton(bodies, gravity=(0, 0, 0)), np.array([0.5, 2.0, 1.0, 0.0, 0.05, 0.0, 3.0, -2.5])


def tumbler(seed: int = 0) -> tuple[Skeleton, Array]:
    """A weightless tree of eight bodies with random inertias and offsets, joined by hinges and balls in turn.

    Returns the skeleton and a velocity `v` at which each joint turns at 2 to 4 rad/s.
    """
    rng = np.random.default_rng(as_count(seed, "seed"))
    bodies, rates = [], []
    for index in range(8):
        joint: Joint = Free() if index == 0 else Hinge(rng.normal(size=3)) if index % 2 else Ball()
        mass, sides = rng.uniform(0.5, 2), rng.uniform(0.15, 0.4, 3) ** 2
        bodies.append(
            Body(
                f"body{index}",
                f"body{rng.integers(index)}" if index else None,
                joint=joint,
                in_parent=rng.uniform(-0.25, 0.25, 3) if index else None,
                com=rng.uniform(-0.2, 0.2, 3),
                mass=mass,
                inertia=mass * (sides.sum() - sides) / 12,
            )
        )
        spin = rng.normal(size=min(joint.nv, 3))
        rates += [spin * rng.uniform(2, 4) / np.linalg.norm(spin), np.zeros(max(joint.nv - 3, 0))]
    return Skeleton(bodies, gravity=(0, 0, 0)), np.concatenate(rates)


def tracking_hand() -> tuple[Skeleton, Controller]:
    """A hand of 16 bones with stiff, limited joints, whose palm is tethered to a moving pose.

    Returns the skeleton and a `control` for `simulate`. It waves the hand and curls the fingers in turn,
    asking for more than their limits allow.
    """
    spring: dict[str, Any] = {"stiffness": 50.0, "damping": 0.2}
    knuckles = {"thumb": (0.02, 0.045), "index": (0.09, 0.03), "middle": (0.095, 0.01), "ring": (0.09, -0.01),
                "little": (0.08, -0.03)}  # fmt: skip
    palm = [_bone((x, y, 0), 0.011) for x, y in knuckles.values()]
    bodies = [Body("palm", joint=Free(), shapes=palm)]
    for finger, (x, y) in knuckles.items():
        splay = 0.8 if finger == "thumb" else 2 * y
        along, axis = np.array([np.cos(splay), np.sin(splay), 0]), (-np.sin(splay), np.cos(splay), 0)
        parent, place = "palm", np.array([x, y, 0])
        for part, (length, reach) in enumerate([(0.042, 1.3), (0.027, 1.6), (0.02, 1.1)], 1):
            joint, bone = Hinge(axis, limits=(-0.1, reach), **spring), _bone(length * along, 0.008)
            bodies.append(Body(f"{finger}{part}", parent, joint=joint, in_parent=place, shapes=[bone]))
            parent, place = f"{finger}{part}", length * along
    hand = Skeleton(bodies, tethers=[Tether("palm", stiffness=(200, 2e4), damping=(1, 100))])
    delays, target = np.repeat(np.arange(5) * 0.5, 3), hand.neutral()

    def control(t: float, q: Array, v: Array) -> dict[str, Any]:
        curls = 0.9 * (1 - np.cos(np.maximum(4 * t - delays, 0)))
        anchor = Hinge((1, 0, 0)).transform(0.6 * np.sin(2 * t))
        anchor[:3, 3] = 0, 0.1 * np.sin(2 * t), 0.03 * np.sin(4 * t)
        return {"target": np.concatenate([target[:7], curls]), "anchors": {"palm": anchor}}

    return hand, control


def dragged_character() -> tuple[Skeleton, Controller]:
    """A figure of 13 bodies with soft joints and hard limits, which hangs from a tether on its right hand.

    Returns the skeleton and a `control` for `simulate` that drags the hand round a loop.
    """
    tone: dict[str, Any] = {"stiffness": 4.0, "damping": 1.0}

    def limb(name: str, parent: str, place: ArrayLike, joint: Joint, end: ArrayLike, radius: float) -> Body:
        return Body(name, parent, joint=joint, in_parent=place, shapes=[_bone(end, radius)])

    head = Sphere(0.1, pose=(0, 0, 0.14), collide=False)
    bodies = [
        Body("pelvis", joint=Free(), in_parent=(0, 0, 1), shapes=[_bone((0, 0, 0.1), 0.11)]),
        limb(
            "chest",
            "pelvis",
            (0, 0, 0.2),
            Ball(limits=Cone(0.5, 0.5), stiffness=60, damping=5),
            (0, 0, 0.2),
            0.12,
        ),
        Body(
            "head", "chest", joint=Ball(limits=Cone(0.7, 1.0), **tone), in_parent=(0, 0, 0.3), shapes=[head]
        ),
    ]
    for side, y in (("left", 1), ("right", -1)):
        shoulder, wrist = (Ball(limits=Cone(swing, 1.2, axis=(0, y, 0)), **tone) for swing in (1.7, 0.9))
        elbow, knee = Hinge((0, 0, -y), limits=(0, 2.5), **tone), Hinge((0, 1, 0), limits=(0, 2.4), **tone)
        bodies += [
            limb(f"{side}_arm", "chest", (0, 0.17 * y, 0.24), shoulder, (0, 0.28 * y, 0), 0.042),
            limb(f"{side}_forearm", f"{side}_arm", (0, 0.28 * y, 0), elbow, (0, 0.25 * y, 0), 0.034),
            limb(f"{side}_hand", f"{side}_forearm", (0, 0.27 * y, 0), wrist, (0, 0.09 * y, 0), 0.03),
            limb(
                f"{side}_thigh",
                "pelvis",
                (0, 0.09 * y, -0.06),
                Ball(limits=Cone(1.4, 0.6), **tone),
                (0, 0, -0.42),
                0.07,
            ),
            limb(f"{side}_shank", f"{side}_thigh", (0, 0, -0.42), knee, (0, 0, -0.42), 0.05),
        ]
    figure = Skeleton(bodies, tethers=[Tether("right_hand", stiffness=(0, 2e4), damping=(1, 1e3))])
    start = figure.body_poses(figure.neutral())[figure.body_names.index("right_hand"), :3, 3]

    def control(t: float, q: Array, v: Array) -> dict[str, Any]:
        return {
            "anchors": {
                "right_hand": start + 0.4 * np.array([np.sin(2 * t), 1 - np.cos(2 * t), 1 - np.cos(t)])
            }
        }

    return figure, control
