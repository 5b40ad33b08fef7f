"""Small skeletons whose true motion is known, or can be had from "rk4"."""

import condyle as cd
import numpy as np
from joint_zoo import pose
from trees import rod

G = 9.81
FRAME = 1 / 60
IMPLICIT = ["sdirk2", "implicit"]
METHODS = [*IMPLICIT, "conserving", "euler", "rk4"]


def pendulum(**keywords):
    """It swings at 1 Hz."""
    return cd.Skeleton([rod(joint=cd.Hinge((0, 1, 0), **keywords), length=1.5 * G / (2 * np.pi) ** 2)])


def double_pendulum():
    """Two rods on balls, and a start."""
    skeleton = cd.Skeleton(
        [
            rod("a", joint=cd.Ball(), length=0.5),
            rod("b", "a", joint=cd.Ball(), length=0.5, in_parent=(0, 0, -0.5)),
        ]
    )
    q = skeleton.integrate(skeleton.neutral(), [0.7, 0.2, 0, -0.3, 0.5, 0])
    return skeleton, {"q": q, "v": [0, 1, 0.5, 1, 0, 0]}


def leg_with_patella():
    leg = cd.examples.leg(cd.examples.synthetic_knee().replace(stiffness=30, rest=1))
    patella = cd.Body(
        "patella",
        "thigh",
        joint=cd.Hinge((0, 0, 1)),
        in_parent=(0, -0.4, 0),
        mass=0.1,
        com=(0.05, 0, 0),
        inertia=(1e-5, 1e-5, 1e-5),
    )
    follows = cd.Coupling("patella", "knee", cd.Polynomial([0, -0.7, 0.05]))
    skeleton = leg.replace(bodies=[*leg.bodies, patella], couplings=[follows])
    q = skeleton.assemble(skeleton.integrate(skeleton.neutral(), [0.1, 0, 0.8, 1.2, 0, -0.8]))
    return skeleton, {"q": q}


def four_bar():
    linkage = cd.examples.four_bar().replace(motors=())
    return linkage, {"v": linkage.assemble_velocity(linkage.neutral(), [8, 0, 0], hold="crank")}


def turntable():
    return cd.Skeleton(
        [cd.Body("table", joint=cd.Hinge((0, 0, 1)), mass=1, com=(0.1, 0, 0), inertia=(0.005, 0.005, 0.01))]
    )


def heavy_top():
    top = cd.Skeleton(
        [cd.Body("top", joint=cd.Ball(), mass=1, com=(0, 0, 0.04), inertia=(0.006, 0.006, 0.01))]
    )
    return top, {"q": top.integrate(top.neutral(), [0.3, 0, 0]), "v": [0, 0, 30]}


def ball_on_a_slope():
    """A lopsided ball on a plane, and one that must roll, each with its start."""
    weight = {"mass": 1, "com": (0.01, 0.005, 0), "inertia": (1e-3, 1.2e-3, 0.9e-3)}
    gravity, spin = (2, 0, -9.6), np.array([2.0, 3, 4])
    loose = cd.Body("ball", joint=cd.Free(), in_parent=(0, 0, 0.05), shapes=[cd.Sphere(0.05)], **weight)
    flat = cd.SplineSurface.from_points([[(0, 0, 0), (0, 1, 0)], [(1, 0, 0), (1, 1, 0)]])
    held = cd.Body(
        "ball", joint=cd.Series([flat, (0, 0, 0.05), cd.Ball()]), in_parent=(-0.3, -0.5, 0), **weight
    )
    travel = np.cross(spin, (0, 0, 0.05))
    return (
        (cd.Skeleton([loose], world=[cd.Plane()], gravity=gravity), {"v": [*spin, *travel]}),
        (
            cd.Skeleton([held], rolling=[cd.Rolling("ball")], gravity=gravity),
            {"q": [0.3, 0.5, 0, 0, 0, 1], "v": [*travel[:2], *spin]},
        ),
    )


def tipping_box():
    """A box that falls about an edge on the floor, and the same on a hinge."""
    box, tilt = cd.Box((0.1, 0.1, 0.4), pose=(0.05, 0, 0.2), friction=5), pose((0, -0.3, 0))
    loose = cd.Body("box", joint=cd.Free(), in_parent=tilt, shapes=[box])
    return cd.Skeleton([loose], world=[cd.Plane(friction=5)]), cd.Skeleton(
        [loose.replace(joint=cd.Hinge((0, 1, 0)))]
    )


def centres(run):
    """The bodies' centres of mass in each row."""
    return np.einsum(
        "tbij,bj->tbi", run.body_poses[..., :3, :], [(*body.com, 1) for body in run.skeleton.bodies]
    )


def distance(run, other):
    """The farthest that a body of one run ends from the same body of another."""
    return np.linalg.norm(centres(run)[-1] - centres(other)[-1], axis=-1).max()
