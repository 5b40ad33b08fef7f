"""Rollouts of real models under "implicit", against MuJoCo's Euler at each file's own step."""

import copy
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import condyle as cd
import mujoco
import mujoco.rollout
import numpy as np

from benchmarks.harness import Result, chosen, compare, mean_of
from benchmarks.models import DRIVEN, GYMNASIUM, ROBOTS, gymnasium_file, load, packaged
from benchmarks.scenes import Array

ROLLOUTS, STEPS = 64, 500
#: A command is drawn afresh after this many steps.
HELD = 10
#: Accuracy is judged on these rollouts, after this many seconds, against steps that are this much shorter.
JUDGED, HORIZON, FINER = 8, 0.3, 16


def compiled(path: Path) -> mujoco.MjModel:
    """MuJoCo would print its remarks on the file's style, and log them to a file."""
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        return mujoco.MjModel.from_xml_path(str(path))
    finally:
        mujoco.set_mju_user_warning(None)


class Race:
    """One file, one start and the same seeded commands in both engines."""

    def __init__(self, path: Path) -> None:
        self.skeleton, self.model = load(path), compiled(path)
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
        self.data, self.dt = mujoco.MjData(self.model), float(self.model.opt.timestep)
        self.q = self.skeleton.neutral()
        #: MuJoCo puts a quaternion's real part first.
        self.q_order = np.arange(self.skeleton.nq)
        for kind, start in zip(self.model.jnt_type, self.model.jnt_qposadr, strict=True):
            if (offset := {0: 3, 1: 0}.get(kind)) is not None:
                turn = slice(start + offset, start + offset + 4)
                self.q_order[turn] = np.roll(self.q_order[turn], 1)
        self.data.qpos = self.q[self.q_order]
        self.start = np.empty(mujoco.mj_stateSize(self.model, mujoco.mjtState.mjSTATE_FULLPHYSICS))
        mujoco.mj_getState(self.model, self.data, self.start, mujoco.mjtState.mjSTATE_FULLPHYSICS)
        low, high = np.where(
            self.model.actuator_ctrllimited[:, None], self.model.actuator_ctrlrange, (0, 1)
        ).T
        drawn = np.random.default_rng(0).uniform(low, high, (ROLLOUTS, STEPS // HELD, self.model.nu))
        self.u = drawn.repeat(HELD, axis=1)

    def ours(self, u: Array, finer: int = 1) -> Array:
        """The positions after each step, in MuJoCo's order."""
        return self.our_rollouts(u, finer).q[:, 1:, self.q_order]

    def our_rollouts(self, u: Array, finer: int = 1) -> cd.Rollouts:
        v, dt = np.zeros(self.skeleton.nv), self.dt / finer
        return self.skeleton.rollout(self.q, v, u=u, dt=dt, method="implicit", threads=1, progress=False)

    def theirs(self, u: Array, finer: int = 1) -> Array:
        """The positions after each step."""
        model = self.model
        if finer > 1:
            model = copy.copy(model)
            model.opt.timestep /= finer
        states: Array = mujoco.rollout.rollout(model, self.data, self.start, u)[0]
        return states[..., 1 : 1 + model.nq]

    def _places(self, qpos: Array) -> Array:
        """The bodies' centres of mass."""
        q = np.empty_like(qpos)
        q[..., self.q_order] = qpos
        centres = np.array([[*body.com, 1] for body in self.skeleton.bodies])
        return np.asarray(self.skeleton.body_poses(q) @ centres[..., None])[..., :3, 0]

    def errors(self) -> list[float]:
        """For each engine, the median over rollouts of its bodies' RMS distance from its own finer run."""
        u, errors = self.u[:JUDGED, : round(HORIZON / self.dt)], []
        for engine in (self.ours, self.theirs):
            coarse, fine = (self._places(engine(u.repeat(n, axis=1), n)[:, -1]) for n in (1, FINER))
            errors.append(float(np.median(np.sqrt(np.square(coarse - fine).sum(-1).mean(-1)))))
        return errors

    def overlaps(self) -> list[float]:
        """For each engine, the deepest overlap of shapes that MuJoCo detects in a few of its rollouts."""
        depths = []
        for engine in (self.ours, self.theirs):
            depth = 0.0
            for qpos in engine(self.u[:JUDGED]).reshape(-1, self.model.nq):
                self.data.qpos = qpos
                mujoco.mj_kinematics(self.model, self.data)
                mujoco.mj_collision(self.model, self.data)
                depth = max(depth, -np.min(self.data.contact.dist, initial=0))
            depths.append(depth)
        return depths

    def result(self, name: str, at_least: float) -> Result:
        if not (ok := self.our_rollouts(self.u).ok).all():
            raise RuntimeError(f"{name}: {np.count_nonzero(~ok)} of {ROLLOUTS} rollouts failed")
        lengths = {f"step error after {HORIZON:g} s": self.errors(), "deepest overlap": self.overlaps()}
        note = "; ".join(
            f"{what} {1e3 * ours:.3g} mm against {1e3 * theirs:.3g}"
            for what, (ours, theirs) in lengths.items()
            if ours or theirs
        )
        row = compare(
            f"{name}: a step of {1e3 * self.dt:g} ms",
            partial(self.our_rollouts, self.u),
            "`mujoco.rollout`",
            partial(self.theirs, self.u),
            units=(ROLLOUTS * STEPS,) * 2,
            at_least=at_least,
            repeats=3,
            note=note,
        )
        return replace(row, model=name)


def panda_with_servos(folder: Path) -> Path:
    """The URDF's mechanism as MJCF, with a position servo on each joint that saturates at its effort."""
    robot = ElementTree.parse(packaged("example-robot-data", ROBOTS["Panda"][0])).getroot()
    for owner in robot:
        owner[:] = [part for part in owner if part.tag not in ("visual", "collision", "mimic")]
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    for joint in spec.joints:
        effort = float(joint.actfrcrange[1])
        joint.armature, joint.actfrclimited = 0.1, mujoco.mjtLimited.mjLIMITED_FALSE
        servo = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        # MuJoCo's Euler takes the servo's damping explicitly, and is stable with these gains.
        servo.set_to_position(kp=5 * effort, kv=effort / 2)
        servo.ctrlrange, servo.forcerange = joint.range, (-effort, effort)
    spec.compile()
    (folder / "panda.xml").write_text(spec.to_xml(), encoding="utf-8")
    return folder / "panda.xml"


def _driven(name: str) -> Result:
    if name == "elbow":
        file = packaged("myo-sim", "myoelbow_1dof6muscles.xml")
        return Race(file).result("MyoSuite's elbow", at_least=4)
    with tempfile.TemporaryDirectory() as folder:
        return Race(panda_with_servos(Path(folder))).result("Panda under servos", at_least=4)


def run() -> Iterator[Result]:
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        rows = [Race(gymnasium_file(name)).result(name, at_least=1) for name in chosen(GYMNASIUM)]
        driven = [replace(_driven(name), headline=True) for name in chosen(DRIVEN)]
    yield from rows
    if len(rows) > 1:
        yield mean_of("Gymnasium's models: a step with contacts", rows, 1.5)
    yield from driven
