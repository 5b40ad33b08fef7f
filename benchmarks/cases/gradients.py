"""The derivatives of a step beside MuJoCo's differences, and a gradient beside its own rollout."""

import warnings
from collections.abc import Iterator

import condyle as cd
import mujoco
import numpy as np

from benchmarks.cases.rollouts import Race
from benchmarks.harness import Result, compare
from benchmarks.models import gymnasium_file

STEPS = 200


def _standing(race: Race) -> cd.Simulation:
    """Both engines' humanoids, upright and five steps after they were set on their feet."""
    falling = cd.Simulation(race.skeleton, race.dt)
    while not falling.contacts:
        falling.step()
    q = race.skeleton.neutral()
    q[2] = falling.q[2]
    simulation = cd.Simulation(race.skeleton, race.dt, q=q)
    simulation.step(n=5)
    race.data.qpos = q[race.q_order]
    mujoco.mj_step(race.model, race.data, 5)
    if len(simulation.contacts) < 2 or race.data.ncon < 2:
        raise RuntimeError("the humanoid does not stand on both feet")
    return simulation


def _linearize() -> Result:
    race = Race(gymnasium_file("humanoid"))
    simulation, model = _standing(race), race.model
    A, B = np.empty((2 * model.nv, 2 * model.nv)), np.empty((2 * model.nv, model.nu))
    u = np.zeros(model.nu)
    return compare(
        "standing humanoid: `Simulation.linearize`",
        lambda: simulation.linearize(u=u),
        "MuJoCo `mjd_transitionFD`",
        lambda: mujoco.mjd_transitionFD(model, race.data, 1e-6, False, A, B, None, None),
        at_least=5,
        note="MuJoCo takes one-sided differences of its Euler step, and condyle differentiates its default.",
    )


def _gradient(name: str, skeleton: cd.Skeleton, dt: float, **inputs: np.ndarray) -> Result:
    """The pass back alone, for the start, all inputs and all parameters."""
    start = skeleton.neutral(), np.zeros(skeleton.nv)

    def rollout(gradients: bool) -> cd.Rollouts:
        return skeleton.rollout(
            *start,
            inputs.get("tau"),
            u=inputs.get("u"),
            dt=dt,
            gradients=gradients,
            threads=1,
            progress=False,
        )

    kept = rollout(True)
    return compare(
        f"{name}: `pullback`, each of {STEPS} steps",
        lambda: kept.pullback(dv=kept.v),
        "its own rollout",
        lambda: rollout(False),
        units=(STEPS, STEPS),
        at_least=0.25,
    )


def run() -> Iterator[Result]:
    yield _linearize()
    for name in ("hopper", "ant", "humanoid"):
        race = Race(gymnasium_file(name))
        yield _gradient(name, race.skeleton, race.dt, u=np.resize(race.u, (STEPS, race.model.nu)))
    # A knee that leaves its domain costs the same.
    warnings.filterwarnings("ignore", ".*left its domain")
    leg = cd.examples.muscled_leg()
    yield _gradient("muscled leg", leg, 0.002, u=np.full((STEPS, len(leg.muscles)), 0.1))
    leg = cd.examples.leg()
    yield _gradient("leg in the air", leg, 0.002, tau=np.ones((STEPS, leg.nv)))
