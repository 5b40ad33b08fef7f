"""How far an imported skeleton is from what OpenSim, Pinocchio and MuJoCo make of the same file."""

import warnings

import condyle as cd
import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation


def load_quietly(path, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cd.CondyleWarning)
        return cd.load(path, **keywords)


def as_pose(position, rotation):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, position
    return pose


class OpenSimModel:
    """A model in OpenSim, posed by the names of its coordinates with no regard for locks or constraints."""

    def __init__(self, path):
        self.api = pytest.importorskip("opensim")
        self.api.Logger.removeFileSink()
        self.api.Logger.setLevelString("Off")
        self.model = self.api.Model(str(path))
        self.state = self.model.initSystem()
        self.coordinates = {coordinate.getName(): coordinate for coordinate in self.model.getCoordinateSet()}
        self.defaults = {name: each.getValue(self.state) for name, each in self.coordinates.items()}
        self.state.setQ(self.api.Vector(np.arange(self.state.getNQ(), dtype=float).tolist()))
        self.slots = {name: int(each.getValue(self.state)) for name, each in self.coordinates.items()}
        self.state.setU(self.api.Vector(np.arange(self.state.getNU(), dtype=float).tolist()))
        self.speeds = {name: int(each.getSpeedValue(self.state)) for name, each in self.coordinates.items()}

    def set(self, names, values):
        q = np.zeros(self.state.getNQ())
        q[[self.slots[name] for name in names]] = values
        self.state.setQ(self.api.Vector(q.tolist()))
        self.model.realizePosition(self.state)

    def body_poses(self):
        poses = {}
        for body in self.model.getBodyList():
            transform = body.getTransformInGround(self.state)
            rotation = [[transform.R().get(row, column) for column in range(3)] for row in range(3)]
            poses[body.getName()] = as_pose(transform.p().to_numpy(), rotation)
        return poses

    def mass_matrix(self, names):
        """Over the coordinates' rates. OpenSim's is over angular velocities for a ball or an ellipsoid."""
        matter, matrix = self.model.getMatterSubsystem(), self.api.Matrix()
        matter.calcM(self.state, matrix)
        columns = []
        for name in names:
            rate, speeds = self.api.Vector(self.state.getNQ(), 0.0), self.api.Vector()
            rate.set(self.slots[name], 1.0)
            matter.multiplyByNInv(self.state, False, rate, speeds)
            columns.append(speeds.to_numpy().copy())
        return np.array(columns) @ matrix.to_numpy() @ np.array(columns).T


def against_opensim(skeleton, path, count=5):
    """The largest errors of poses and mass matrix, at random coordinates in and beyond their ranges."""
    peer, names, rng = OpenSimModel(path), skeleton.coordinate_names, np.random.default_rng(0)
    assert sorted(names) == sorted(peer.coordinates)
    pose_error = mass_error = 0.0
    for draw in range(count):
        q = skeleton.random_q(draw) if draw % 2 else rng.uniform(-1.4, 1.4, skeleton.nq)
        peer.set(names, q)
        ours = dict(zip(skeleton.body_names, skeleton.body_poses(q), strict=True))
        pose_error = max(
            pose_error, *(np.abs(ours[name] - pose).max() for name, pose in peer.body_poses().items())
        )
        mass_error = max(mass_error, np.abs(skeleton.mass_matrix(q) - peer.mass_matrix(names)).max(initial=0))
    return pose_error, mass_error


def against_pinocchio(skeleton, model, count=3):
    """The largest errors of link poses and of inverse dynamics, at random states."""
    pin = pytest.importorskip("pinocchio")
    assert skeleton.nv == model.nv
    data, rng = model.createData(), np.random.default_rng(0)
    pose_error = torque_error = 0.0
    for _ in range(count):
        q = skeleton.integrate(skeleton.random_q(rng), rng.normal(size=skeleton.nv))
        v, a = rng.normal(size=(2, skeleton.nv))
        theirs, order = np.zeros(model.nq), np.zeros(model.nv, int)
        for name, joint in list(zip(model.names, model.joints, strict=True))[1:]:
            name = (
                skeleton.joint_names[0] if name == "root_joint" and name not in skeleton.joint_names else name
            )
            own, rows = q[skeleton.q_slice(name)], np.arange(skeleton.nv)[skeleton.v_slice(name)]
            theirs[joint.idx_q : joint.idx_q + joint.nq] = (
                [np.cos(own[0]), np.sin(own[0])] if joint.nq == 2 else own
            )
            order[joint.idx_v : joint.idx_v + joint.nv] = np.roll(rows, 3) if joint.nv == 6 else rows
        pin.framesForwardKinematics(model, data, theirs)
        for name, pose in zip(skeleton.body_names, skeleton.body_poses(q), strict=True):
            frame = data.oMf[model.getFrameId(name, pin.FrameType.BODY)]
            pose_error = max(pose_error, np.abs(pose - frame.homogeneous).max())
        error = skeleton.inverse_dynamics(q, v, a, passive=False)[order] - pin.rnea(
            model, data, theirs, v[order], a[order]
        )
        torque_error = max(torque_error, np.abs(error).max(initial=0))
    return pose_error, torque_error


def mujoco_state(model, q):
    """MuJoCo's data at our `q`, and the matrix that turns our `v` into its `qvel`."""
    mujoco = pytest.importorskip("mujoco")
    data, blocks = mujoco.MjData(model), []
    data.qpos = q
    for kind, at in zip(model.jnt_type, model.jnt_qposadr, strict=True):
        if kind == mujoco.mjtJoint.mjJNT_FREE:
            data.qpos[at + 3 : at + 7] = np.roll(q[at + 3 : at + 7], 1)
            blocks.append(
                np.roll(block_diag(np.eye(3), Rotation.from_quat(q[at + 3 : at + 7]).as_matrix()), 3, axis=0)
            )
        elif kind == mujoco.mjtJoint.mjJNT_BALL:
            data.qpos[at : at + 4] = np.roll(q[at : at + 4], 1)
            blocks.append(np.eye(3))
        else:
            blocks.append(np.eye(1))
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_crb(model, data)
    return data, block_diag(*blocks) if blocks else np.eye(0)


def mujoco_mass_matrix(model, data):
    mujoco = pytest.importorskip("mujoco")
    matrix = np.zeros((model.nv, model.nv))
    for row, direction in zip(matrix, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, data, row, direction)
    return matrix


def against_mujoco(skeleton, model, count=3):
    """The largest errors of the bodies' masses, their poses and the mass matrix, at random positions."""
    assert (skeleton.nq, skeleton.nv, len(skeleton.bodies)) == (model.nq, model.nv, model.nbody - 1)
    weight_error = np.abs([body.mass for body in skeleton.bodies] - model.body_mass[1:]).max()
    pose_error = mass_error = 0.0
    for seed in range(count):
        q = skeleton.random_q(seed)
        data, to_qvel = mujoco_state(model, q)
        theirs = [as_pose(p, r.reshape(3, 3)) for p, r in zip(data.xpos[1:], data.xmat[1:], strict=True)]
        pose_error = max(pose_error, np.abs(skeleton.body_poses(q) - theirs).max())
        error = skeleton.mass_matrix(q) - to_qvel.T @ mujoco_mass_matrix(model, data) @ to_qvel
        mass_error = max(mass_error, np.abs(error).max(initial=0))
    return weight_error, pose_error, mass_error


def myosuite_file(name, folder):
    """A model of MyoSuite. Those that its package composes are written into the folder."""
    myo_sim = pytest.importorskip("myo_sim")
    if name in myo_sim.REGISTRY:
        return myo_sim.get_xml_path(name)
    with warnings.catch_warnings(action="ignore"):
        (folder / f"{name}.xml").write_text(myo_sim.load_spec(name).to_xml())
    return folder / f"{name}.xml"
