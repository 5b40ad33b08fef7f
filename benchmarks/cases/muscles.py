"""Muscles, beside OpenSim on its walking models and beside MuJoCo on MyoSuite's.

OpenSim's models are not part of the repository. They are read from ../shared/data, as in the tests.
"""

import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import condyle as cd
import mujoco
import myo_sim
import numpy as np
import opensim

from benchmarks.cases.trials import DATA
from benchmarks.harness import Result, compare, require_equal

FLIGHT, EXCITATION, DT = 0.2, 0.1, 4e-3
STEPS, HELD = 500, 10


def _moment_arms() -> Result:
    file = DATA / "osim/gait2392_thelen2003muscle.osim"
    skeleton, model = cd.load(file, meshes=False), opensim.Model(str(file))
    state, q = model.initSystem(), skeleton.neutral()
    muscles, coordinates = list(model.getMuscles()), list(model.getCoordinateSet())

    def theirs() -> list[list[float]]:
        coordinates[0].setValue(state, q[0], False)
        return [[muscle.computeMomentArm(state, each) for each in coordinates] for muscle in muscles]

    require_equal("the moment arms", skeleton.moment_arms(q), theirs(), 1e-9)
    work = "gait2392: the moment arms of 92 muscles on 23 coordinates"
    return compare(work, lambda: skeleton.moment_arms(q), "OpenSim", theirs, at_least=1000, repeats=5)


def _flight(name: str, file: Path, *, peer_is_right: bool) -> Result:
    """docs/muscles.md says where OpenSim is wrong on Rajagopal's model."""
    skeleton, model = cd.load(file, meshes=False), opensim.Model(str(file))
    controller = opensim.PrescribedController()
    for muscle in model.getMuscles():
        controller.addActuator(muscle)
        controller.prescribeControlForActuator(muscle.getName(), opensim.Constant(EXCITATION))
    model.addController(controller)
    start = model.initSystem()
    for muscle in model.getMuscles():
        muscle.setActivation(start, EXCITATION)
    model.equilibrateMuscles(start)
    u = EXCITATION * np.isin(skeleton.command_names, skeleton.muscle_names)
    z = skeleton.initial_state(skeleton.neutral(), activation=EXCITATION)

    def ours(dt: float = DT) -> Any:
        simulation = cd.Simulation(skeleton, dt, z=z, ignore=["limits"])
        simulation.step(u=u, n=round(FLIGHT / dt))
        return simulation.q

    def theirs() -> list[float]:
        manager = opensim.Manager(model)
        manager.setIntegratorAccuracy(1e-5)
        manager.setWriteToStorage(False)
        manager.initialize(opensim.State(start))
        end = manager.integrate(FLIGHT)
        return [each.getValue(end) for each in model.getCoordinateSet()]

    end, other = ours(), theirs()
    require_equal(f"{name} at a tenth of the step", end, ours(DT / 10), 1e-3)
    if peer_is_right:
        require_equal(f"{name} after its flight", end, other, 1e-3)
    work = f'{name}: {FLIGHT} s of free flight with every muscle excited, "sdirk2" at {DT * 1e3:g} ms'
    note = f"ends {np.abs(end - other).max():.1e} rad from the peer"
    return compare(work, ours, "OpenSim, accuracy 1e-5", theirs, at_least=100, repeats=3, note=note)


def _myosuite(name: str, folder: Path, at_least: float | None) -> Result:
    file = folder / f"{name}.xml"
    file.write_text(myo_sim.load_spec(name).to_xml())
    skeleton, model = cd.load(file), mujoco.MjModel.from_xml_path(str(file))
    data, dt = mujoco.MjData(model), model.opt.timestep
    commands = np.random.default_rng(0).uniform(0, 1, (STEPS // HELD, model.nu))
    start = skeleton.neutral()

    def ours() -> None:
        simulation = cd.Simulation(skeleton, dt, q=start, method="implicit")
        for u in commands:
            simulation.step(u=u, n=HELD)

    def theirs() -> None:
        mujoco.mj_resetData(model, data)
        for u in commands:
            data.ctrl = u
            mujoco.mj_step(model, data, nstep=HELD)

    work = f'MyoSuite\'s {name} under random commands: one "implicit" step'
    return compare(work, ours, "MuJoCo", theirs, units=(STEPS, STEPS), at_least=at_least, repeats=5)


def run() -> Iterator[Result]:
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("Off")
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        if DATA.is_dir():
            yield _moment_arms()
            yield _flight("gait2392", DATA / "osim/gait2392_thelen2003muscle.osim", peer_is_right=True)
            yield _flight("Rajagopal2016", DATA / "osim/Rajagopal2016.osim", peer_is_right=False)
        yield _myosuite("myolegs", Path(folder), 1)
        yield _myosuite("myohand_r", Path(folder), None)
