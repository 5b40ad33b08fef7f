"""The cost of a link in a step of 1 ms as a chain grows, and a "conserving" step on a real robot."""

from collections.abc import Iterator

import condyle as cd
import mujoco

from benchmarks.harness import Result, Work, compare, require_equal
from benchmarks.models import robot
from benchmarks.scenes import chain, random_states, to_mujoco

DT = 1e-3
STIFFNESS = 100.0


def stepper(simulation: cd.Simulation, steps: int) -> Work:
    """The same steps over and over, one call from Python each."""
    start = simulation.snapshot()

    def work() -> None:
        simulation.restore(start)
        for _ in range(steps):
            simulation.step()

    return work


def _conserving() -> Result:
    """Talos tumbles without gravity, limits or dampers."""
    talos, steps = robot("Talos").skeleton, 100
    free = {"limits": None, "damping": None, "friction": None}
    bodies = [body.replace(joint=body.joint.replace(**free), shapes=()) for body in talos.bodies]
    skeleton = cd.Skeleton(bodies, gravity=(0, 0, 0))
    (q,), (v,), _ = random_states(skeleton, 1)
    simulation, twin = (
        cd.Simulation(skeleton, DT, q=q, v=v, method="conserving"),
        to_mujoco(skeleton, DT, "RK4"),
    )
    ours, qpos, qvel = stepper(simulation, steps), twin.qpos(q), twin.qvel(q, v)

    def theirs() -> None:
        twin.data.qpos, twin.data.qvel = qpos, qvel
        for _ in range(steps):
            mujoco.mj_step(twin.model, twin.data)

    ours()
    theirs()
    work = 'Talos, tumbling: "conserving" step'
    require_equal(work, twin.qpos(simulation.q), twin.data.qpos, 1e-4)
    return compare(work, ours, "MuJoCo `RK4`", theirs, units=(steps, steps), at_least=1)


def _scaling(method: str, stiffness: float, aims: dict[int, float]) -> Iterator[Result]:
    def of_chain(links: int) -> Work:
        simulation = cd.Simulation(chain(links, stiffness=stiffness), DT, method=method)
        simulation.step(n=3)
        return stepper(simulation, steps)

    steps = 10
    short = of_chain(100)
    for links, factor in aims.items():
        work, peer = f'"{method}" step, balls: {links} links', "condyle's 100 links, scaled up"
        units = (steps, steps * 100 / links)
        yield compare(work, of_chain(links), peer, short, units=units, at_least=1 / factor, repeats=7)


def run() -> Iterator[Result]:
    yield from _scaling("implicit", STIFFNESS, {10_000: 1.5})
    yield from _scaling("conserving", 0, {1000: 1.5, 10_000: 2.5})
    yield _conserving()
