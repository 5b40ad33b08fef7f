"""Small scenes with contacts."""

import condyle as cd
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

DT = 2e-3
G = 9.81
X, Y, Z = np.eye(3)
each_method = pytest.mark.parametrize("method", ["sdirk2", "implicit"])


def pose(position=(0, 0, 0), turn=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(turn).as_matrix(), position
    return matrix


def loose(name, shape, place, **keywords):
    return cd.Body(name, joint=cd.Free(), in_parent=place, shapes=[shape], **keywords)


def cube(name, height, mass=1.0, **surface):
    return loose(name, cd.Box((0.1, 0.1, 0.1), **surface), (0, 0, height), mass=mass)


def on_floor(*bodies, **keywords):
    return cd.Skeleton(bodies, world=[cd.Plane()], **keywords)


def run(skeleton, duration, dt=DT, **start):
    simulation = cd.Simulation(skeleton, dt, **start)
    simulation.step(n=round(duration / dt))
    return simulation


def floor_force(simulation):
    return sum(contact.force for contact in simulation.contacts if contact.body_a is None)


def parallelogram(copies=1, tilt=(0, 0, 0), load=1):
    def bar(name, parent, place, along, mass=1):
        rod = cd.Cylinder(1e-3, 1, pose=pose(along / 2, np.cross(Z, along) * np.pi / 2), collide=False)
        return cd.Body(name, parent, joint=cd.Hinge(Y), in_parent=place, mass=mass, shapes=[rod])

    base = pose(turn=tilt)
    bars = [
        bar("left", None, base, -Z),
        bar("coupler", "left", -Z, X, load),
        bar("right", None, base @ pose(X), -Z),
    ]
    closure = cd.Loop("coupler", X, "right", -Z, joint=cd.Hinge(Y))
    return cd.Skeleton(bars, loops=[closure] * copies, gravity=base[:3, :3] @ (0, 0, -G))


def bennett():
    sides = [pose(np.sin(twist) * X, twist * X) for twist in (0.6, 1.1, 0.6, 1.1)]
    bodies, parent, place = [], None, None
    for name, side in zip("abc", sides, strict=False):
        bodies.append(
            cd.Body(name, parent, joint=cd.Hinge(Z), in_parent=place, mass=1, inertia=(0.1, 0.1, 0.1))
        )
        parent, place = name, side
    closure = cd.Loop("c", place, None, np.linalg.inv(sides[3]), joint=cd.Hinge(Z))
    linkage = cd.Skeleton(bodies, loops=[closure], gravity=(0, 0, 0))
    q = linkage.assemble([2, 2.3, -2])
    return linkage, {"q": q, "v": linkage.assemble_velocity(q, [3, 0, 0], hold="a")}


def geared(function, **follower):
    wheels = [
        cd.Body("leader", joint=cd.Hinge(Z), mass=1, inertia=(1, 1, 1)),
        cd.Body("follower", joint=cd.Hinge(Z, **follower), mass=1, inertia=(1, 1, 1)),
    ]
    return cd.Skeleton(wheels, couplings=[cd.Coupling("follower", "leader", function)])
