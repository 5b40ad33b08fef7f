"""Small scenes with contacts."""

import condyle as cd
import numpy as np
from scipy.spatial.transform import Rotation

DT = 2e-3
G = 9.81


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
