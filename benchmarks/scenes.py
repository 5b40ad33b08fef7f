"""The skeletons that are timed, and their twins in Pinocchio and MuJoCo."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import condyle as cd
import numpy as np
from condyle.examples import chain
from numpy.typing import ArrayLike, NDArray

__all__ = ["MujocoTwin", "PinocchioTwin", "chain", "random_states", "to_mujoco", "to_pinocchio"]

Array = NDArray[np.float64]
Indices = NDArray[np.intp]


def random_states(skeleton: cd.Skeleton, count: int) -> tuple[Array, Array, Array]:
    """`count` seeded positions, velocities and torques."""
    v, tau = np.random.default_rng(0).uniform(-1, 1, (2, count, skeleton.nv))
    return np.array([skeleton.random_q(seed) for seed in range(count)]), v, tau


def _depth_first(skeleton: cd.Skeleton) -> Iterator[cd.Body]:
    """Both peers need each subtree in one run."""
    children: dict[str | None, list[cd.Body]] = {}
    for body in reversed(skeleton.bodies):
        children.setdefault(body.parent, []).append(body)
    pending = children.get(None, [])
    while pending:
        yield (body := pending.pop())
        pending += children.get(body.name, [])


def _indices(where: slice) -> list[int]:
    return list(range(where.start, where.stop))


@dataclass(frozen=True)
class PinocchioTwin:
    """`q[..., q_order]` and `v[..., v_order]` are Pinocchio's coordinates. `frames` has each body's frame."""

    model: Any
    data: Any
    frames: dict[str, int]
    q_order: Indices
    v_order: Indices


def _pinocchio_joint(joint: cd.Joint) -> Any:
    import pinocchio as pin

    if isinstance(joint, cd.Hinge | cd.Slider):
        axis, turns = joint.axis / np.linalg.norm(joint.axis), isinstance(joint, cd.Hinge)
        if axis.max() == 1:
            # Pinocchio has faster code for the coordinate axes.
            return getattr(pin, f"JointModel{'R' if turns else 'P'}{'XYZ'[axis.argmax()]}")()
        return (pin.JointModelRevoluteUnaligned if turns else pin.JointModelPrismaticUnaligned)(*axis)
    return {cd.Ball: pin.JointModelSpherical, cd.Free: pin.JointModelFreeFlyer}[type(joint)]()


def to_pinocchio(skeleton: cd.Skeleton) -> PinocchioTwin:
    """The bodies and gravity of a skeleton of fixed joints, hinges, sliders, balls and free joints."""
    import pinocchio as pin

    model, frames, q_order, v_order = pin.Model(), {}, [], []
    model.gravity.linear = np.array(skeleton.gravity)
    placed: dict[str | None, tuple[int, Array]] = {None: (0, np.eye(4))}
    for body in _depth_first(skeleton):
        joint, frame = placed[body.parent]
        frame = frame @ body.in_parent
        if body.joint.nv:
            joint = model.addJoint(joint, _pinocchio_joint(body.joint), pin.SE3(frame), body.name)
            frame, name = np.eye(4), body.joint.name or body.name
            rates = _indices(skeleton.v_slice(name))
            q_order += _indices(skeleton.q_slice(name))
            v_order += rates[3:] + rates[:3]
        frame = frame @ np.linalg.inv(body.in_child)
        placed[body.name] = joint, frame
        model.appendBodyToJoint(
            joint, pin.Inertia(body.mass, np.array(body.com), np.array(body.inertia)), pin.SE3(frame)
        )
        frames[body.name] = model.addFrame(pin.Frame(body.name, joint, pin.SE3(frame), pin.FrameType.BODY))
    return PinocchioTwin(
        model, model.createData(), frames, np.array(q_order, np.intp), np.array(v_order, np.intp)
    )


@dataclass(frozen=True)
class MujocoTwin:
    """MuJoCo's model and data, and the way from our coordinates to its own. Each method broadcasts."""

    model: Any
    data: Any
    q_order: Indices
    v_order: Indices
    #: Where each free joint starts in MuJoCo's `qpos` and `qvel`.
    free: list[tuple[int, int]]

    def qpos(self, q: ArrayLike) -> Array:
        return np.ascontiguousarray(np.asarray(q, float)[..., self.q_order])

    def qvel(self, q: ArrayLike, v: ArrayLike) -> Array:
        """Also serves for torques: MuJoCo has the linear part of a free joint in world axes."""
        from scipy.spatial.transform import Rotation

        qpos, qvel = self.qpos(q), np.ascontiguousarray(np.asarray(v, float)[..., self.v_order])
        for at_q, at_v in self.free:
            quaternions = np.roll(qpos[..., at_q + 3 : at_q + 7], -1, axis=-1)
            rotations = (
                Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix().reshape(*qpos.shape[:-1], 3, 3)
            )
            qvel[..., at_v : at_v + 3] = (rotations @ qvel[..., at_v : at_v + 3, None])[..., 0]
        return qvel

    def set_state(self, q: ArrayLike, v: ArrayLike) -> None:
        self.data.qpos[:], self.data.qvel[:] = self.qpos(q), self.qvel(q, v)


def to_mujoco(skeleton: cd.Skeleton, dt: float = 1e-3, integrator: str = "euler") -> MujocoTwin:
    """The bodies, gravity, joint springs, dampers and armature of a skeleton, without constraints.

    Joints are fixed, hinges, sliders, balls or free roots, each at the origin of its body and with the same
    gains on all its axes. `integrator` is MuJoCo's name for one, in any case.
    """
    import mujoco
    from scipy.spatial.transform import Rotation

    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = dt, skeleton.gravity
    spec.option.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator.upper()}")
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT | mujoco.mjtDisableBit.mjDSBL_CONTACT
    types = {cd.Hinge: "HINGE", cd.Slider: "SLIDE", cd.Ball: "BALL", cd.Free: "FREE"}
    placed: dict[str | None, mujoco.MjsBody] = {None: spec.worldbody}
    q_order: list[int] = []
    v_order: list[int] = []
    free = []
    for body in _depth_first(skeleton):
        joint, name = body.joint, body.joint.name or body.name
        framed = isinstance(joint, cd.Free) and not np.array_equal(body.in_parent, np.eye(4))
        if framed or not np.array_equal(body.in_child, np.eye(4)):
            raise ValueError(f"body {body.name!r} has a joint frame that MuJoCo's twin cannot have")
        twin = placed[body.name] = placed[body.parent].add_body(name=body.name, pos=body.in_parent[:3, 3])
        twin.quat = np.roll(Rotation.from_matrix(np.array(body.in_parent[:3, :3])).as_quat(), 1)
        twin.mass, twin.ipos, twin.explicitinertial = body.mass, body.com, True
        if body.inertia.any():
            twin.fullinertia = body.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        if not joint.nv:
            continue
        gains = {
            gain: np.unique(getattr(joint, gain)).item() for gain in ("stiffness", "damping", "armature")
        }
        kind = getattr(mujoco.mjtJoint, f"mjJNT_{types[type(joint)]}")
        twin.add_joint(name=name, type=kind, axis=getattr(joint, "axis", (0, 0, 1)), **gains)
        if isinstance(joint, cd.Free):
            free.append((len(q_order), len(v_order)))
        positions, rates = _indices(skeleton.q_slice(name)), _indices(skeleton.v_slice(name))
        q_order += positions[:-4] + positions[-1:] + positions[-4:-1]
        v_order += rates[3:] + rates[:3]
    model = spec.compile()
    return MujocoTwin(
        model, mujoco.MjData(model), np.array(q_order, np.intp), np.array(v_order, np.intp), free
    )
