"""A leg on a given knee, and a double pendulum on a cart."""

from condyle.examples._knee import synthetic_knee
from condyle.examples._skeletons import _bone
from condyle.joints import Ball, Hinge, Joint, Slider
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.shapes import Box, Sphere

__all__ = ["cart_pole", "leg"]


def leg(knee: Joint | None = None) -> Skeleton:
    """A thigh on a ball joint, a shank on `knee` and a foot on a hinge, with x forward and y up.

    `knee` is the tibia in the femur, with both frames at the joint and y along the bone. By default it is
    `synthetic_knee()`, which has no limits; `knee.replace(limits=knee.domain)` stops it at full extension.
    The joints are named "hip", "knee" and "ankle".
    """
    condyles = [Sphere(0.028, pose=(0, -0.4, z), collide=False) for z in (-0.02, 0.02)]
    return Skeleton(
        [
            Body(
                "thigh",
                joint=Ball(name="hip", damping=0.5),
                mass=8.0,
                com=(0, -0.18, 0),
                inertia=(0.13, 0.03, 0.13),
                shapes=[_bone((0, -0.38, 0), 0.022), *condyles],
            ),
            Body(
                "shank",
                "thigh",
                joint=(synthetic_knee() if knee is None else knee).replace(name="knee"),
                in_parent=(0, -0.4, 0),
                mass=3.7,
                com=(0, -0.19, 0),
                inertia=(0.05, 0.005, 0.05),
                shapes=[_bone((0, -0.4, 0), 0.019)],
            ),
            Body(
                "foot",
                "shank",
                joint=Hinge((0, 0, 1), name="ankle", stiffness=10, damping=0.3),
                in_parent=(0, -0.42, 0),
                mass=1.1,
                shapes=[Box((0.22, 0.035, 0.08), pose=(0.06, -0.02, 0), collide=False)],
            ),
        ],
        gravity=(0, -9.81, 0),
    )


def cart_pole(poles: int = 2) -> Skeleton:
    """A 1 kg "cart" that slides along x, with 0.5 m, 0.2 kg poles hinged end to end, upright at zero."""
    bodies = [Body("cart", joint=Slider((1, 0, 0)), mass=1, shapes=[Box((0.3, 0.15, 0.1), collide=False)])]
    for index in range(1, poles + 1):
        place, shapes = (0, 0, 0.5 if index > 1 else 0), [_bone((0, 0, 0.5), 0.012)]
        bodies.append(
            Body(
                f"pole{index}",
                bodies[-1].name,
                joint=Hinge((0, 1, 0)),
                in_parent=place,
                mass=0.2,
                shapes=shapes,
            )
        )
    return Skeleton(bodies)
