"""Real models from their packages, each loaded from one file by condyle and by its peer."""

import warnings
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import condyle as cd
import numpy as np

from benchmarks.scenes import Array, Indices, random_states

#: The end of each file's path in example-robot-data, and whether the robot's base is free.
ROBOTS = {
    "Talos": ("talos_reduced.urdf", True),
    "Panda": ("panda.urdf", False),
    "UR5": ("ur5_robot.urdf", False),
    "ANYmal": ("anymal_c_simple_description/urdf/anymal.urdf", True),
    "Go1": ("go1.urdf", True),
}
#: Timed only when they are asked for by name.
MORE_ROBOTS = {
    "Allegro": ("allegro_right_hand.urdf", False),
    "Baxter": ("baxter.urdf", False),
    "Centauro": ("centauro.urdf", True),
    "G1": ("g1_29dof_rev_1_0.urdf", True),
    "HyQ": ("hyq_no_sensors.urdf", True),
    "iCub": ("icub.urdf", True),
    "Kinova": ("robots/kinova.urdf", False),
    "Solo": ("solo12.urdf", True),
    "TIAGo": ("tiago.urdf", False),
    "xArm": ("xarm7.urdf", False),
}
GYMNASIUM = ("hopper", "walker2d", "half_cheetah", "ant", "humanoid")
DRIVEN = ("Panda", "elbow")


def packaged(package: str, ending: str) -> Path:
    """The installed file whose path ends so."""
    return next(Path(file.locate()) for file in metadata.files(package) or () if file.match(ending))


def gymnasium_file(name: str) -> Path:
    return packaged("gymnasium", f"assets/{name}.xml")


def load(path: Path, **keywords: Any) -> cd.Skeleton:
    """Without the warnings about what the file holds besides its mechanism."""
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        skeleton: cd.Skeleton = cd.load(path, **keywords)
    return skeleton


@dataclass(frozen=True)
class Robot:
    """A URDF in both engines. `v[..., order]` is Pinocchio's velocity, and `tip` is its last link."""

    skeleton: cd.Skeleton
    model: Any
    data: Any
    order: Indices
    tip: str

    def states(self, count: int) -> tuple[list[Array], list[Array]]:
        """Our seeded positions, velocities and torques, and then the same as Pinocchio takes them."""
        q, v, tau = random_states(self.skeleton, count)
        theirs = np.zeros((count, self.model.nq))
        for name, joint in _joints(self.skeleton, self.model):
            own = q[:, self.skeleton.q_slice(name)]
            unbounded = joint.nq == 2
            theirs[:, joint.idx_q : joint.idx_q + joint.nq] = (
                np.hstack([np.cos(own), np.sin(own)]) if unbounded else own
            )
        return [q, v, tau], [theirs, *(np.ascontiguousarray(each[:, self.order]) for each in (v, tau))]


def _joints(skeleton: cd.Skeleton, model: Any) -> list[tuple[str, Any]]:
    """Pinocchio's joints, under our names."""
    return [
        (name if name in skeleton.joint_names else skeleton.joint_names[0], joint)
        for name, joint in list(zip(model.names, model.joints, strict=True))[1:]
    ]


@cache
def robot(name: str) -> Robot:
    """Pinocchio reads a mimicking joint as a free one, so the couplings are dropped here too."""
    import pinocchio as pin

    ending, floating = (ROBOTS | MORE_ROBOTS)[name]
    path = packaged("example-robot-data", ending)
    skeleton = load(path, floating=floating, meshes=False).replace(couplings=())
    model = pin.buildModelFromUrdf(str(path), *[pin.JointModelFreeFlyer()] * floating)
    order = [
        np.roll(np.arange(skeleton.nv)[skeleton.v_slice(name)], 3) for name, _ in _joints(skeleton, model)
    ]
    tip = [frame.name for frame in model.frames if frame.type == pin.FrameType.BODY][-1]
    return Robot(skeleton, model, model.createData(), np.concatenate(order), tip)
