"""Contacts and motors, under "implicit" at a step of 2 ms."""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import condyle as cd
import mujoco
import numpy as np
from condyle._types import Array

from benchmarks.harness import Result, compare, require_equal

DT = 2e-3
#: Motor speeds, each with the number of steps for which it holds.
Schedule = list[tuple[Array, int]]


def mujoco_twin(skeleton: cd.Skeleton) -> Any:
    """With MuJoCo's default contacts. A motor becomes a velocity servo of the same greatest torque."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        # MuJoCo limits a ball joint by its whole angle, and takes the larger of two frictions.
        warnings.simplefilter("ignore", cd.CondyleWarning)
        path = Path(folder) / "twin.xml"
        skeleton.replace(motors=()).save(path)
        spec = mujoco.MjSpec.from_file(str(path))
    spec.option.timestep = DT
    for motor in skeleton.motors:
        servo = spec.add_actuator(target=motor.joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_velocity(kv=200 * motor.max_torque)
        servo.forcerange = (-motor.max_torque, motor.max_torque)
        spec.joint(motor.joint).armature = 1e-3
    if skeleton.motors:
        # The cheapest settings found that hold the ball. It drops without armature or stiffer contacts.
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for geom in spec.geoms:
            geom.solref = (2 * DT, 1)
    return spec.compile()


class Race:
    """One scene and one schedule, from the start, in both engines."""

    def __init__(self, skeleton: cd.Skeleton, schedule: Schedule) -> None:
        self.schedule, self.steps = schedule, sum(steps for _, steps in schedule)
        self.simulation = cd.Simulation(skeleton, DT, method="implicit")
        self.start = self.simulation.snapshot()
        self.model = mujoco_twin(skeleton)
        self.data = mujoco.MjData(self.model)

    def ours(self) -> None:
        self.simulation.restore(self.start)
        for speeds, steps in self.schedule:
            self.simulation.step(speeds=speeds, n=steps)

    def theirs(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        for speeds, steps in self.schedule:
            self.data.ctrl = speeds
            mujoco.mj_step(self.model, self.data, steps)

    def watch(self) -> tuple[Array, Array]:
        """For each engine and step: the deepest overlap, and the last body's position less the first's."""
        simulation, data = self.simulation, self.data
        simulation.restore(self.start)
        mujoco.mj_resetData(self.model, data)
        depths, places = [], []
        for speeds, steps in self.schedule:
            data.ctrl = speeds
            for _ in range(steps):
                simulation.step(speeds=speeds)
                mujoco.mj_step(self.model, data)
                gaps = [contact.gap for contact in simulation.contacts], data.contact.dist
                depths.append([-np.min(each, initial=0) for each in gaps])
                places.append(
                    [each[-1] - each[0] for each in (simulation.body_poses[:, :3, 3], data.xpos[1:])]
                )
        return np.array(depths).T, np.array(places).swapaxes(0, 1)

    def result(self, work: str, **lengths: Array) -> Result:
        note = "; ".join(
            f"{name} {ours * 1e3:.2g} mm against {theirs * 1e3:.2g}"
            for name, (ours, theirs) in lengths.items()
        )
        units = (self.steps, self.steps)
        return compare(work, self.ours, "MuJoCo", self.theirs, units=units, at_least=1, repeats=7, note=note)


def grasp() -> Result:
    """The commands of the touch controller are recorded and played back, so that no Python is timed."""
    simulation, control = cd.examples.grasp(dt=DT)
    commands = []
    for _ in range(round(6.5 / DT)):
        speeds = control(simulation.time, simulation.q, simulation.v)["speeds"].round(2)
        simulation.step(speeds=speeds)
        commands.append(tuple(speeds))
    race = Race(
        simulation.skeleton, [(np.array(speeds), len(list(run))) for speeds, run in groupby(commands)]
    )
    depths, places = race.watch()
    require_equal("the ball's place in the hand", places[0, -1], places[1, -1], 0.02)
    slip = np.linalg.norm(places[:, -1] - places[:, -round(5 / DT)], axis=1)
    return race.result("grasp: lift and hold for 5 s", slip=slip, penetration=depths.max(axis=1))


def ragdoll() -> Result:
    race = Race(cd.examples.ragdoll(), [(np.zeros(0), round(4 / DT))])
    depths, places = race.watch()
    creep = np.linalg.norm(places[:, -1] - places[:, -round(1 / DT)], axis=1)
    return race.result("ragdoll: fall and lie, 4 s", creep=creep, penetration=depths.max(axis=1))


def boxes(count: int, dropped: bool) -> Race:
    """Cubes a metre apart, each lying on the floor or dropped from a pose of its own."""
    rng, cube, bodies = np.random.default_rng(0), cd.Box((0.1, 0.1, 0.1)), []
    for index in range(count):
        turn = rng.normal(size=4) if dropped else np.eye(4)[3]
        height = rng.uniform(0.1, 0.5) if dropped else 0.05
        joint = cd.Free(default=[index % 32, index // 32, height, *turn / np.linalg.norm(turn)])
        bodies.append(cd.Body(f"box{index}", joint=joint, shapes=[cube]))
    return Race(cd.Skeleton(bodies, world=[cd.Plane()]), [(np.zeros(0), 400)])


def scaling(dropped: bool) -> Result:
    many, few = boxes(200, dropped), boxes(20, dropped)
    work = f"200 boxes {'tumble to' if dropped else 'at'} rest, per box"
    units = (200 * many.steps, 20 * few.steps)
    return compare(work, many.ours, "ours, 20 boxes", few.ours, units=units, at_least=1 / 1.2, repeats=5)


def run() -> Iterator[Result]:
    yield replace(grasp(), headline=True)
    yield replace(ragdoll(), headline=True)
    yield scaling(dropped=False)
    yield scaling(dropped=True)
