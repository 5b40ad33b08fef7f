"""Steps of the methods "implicit" and "conserving", at 1 ms."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

import condyle as cd
import mujoco
import numpy as np

from benchmarks.harness import Result, Work, compare, require_equal
from benchmarks.scenes import Array, chain, humanoid, random_states, to_mujoco

DT = 1e-3
STIFFNESS = 100.0

_BUILD = """
import time, condyle as cd
start = time.perf_counter()
simulation = cd.Simulation(cd.examples.chain({links}, stiffness={stiffness}), {dt}, method="implicit")
seconds = time.perf_counter() - start
simulation.step()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(seconds, int(peak.split()[1]) * 1024)
"""


def stepper(simulation: cd.Simulation, steps: int) -> Work:
    """The same steps over and over, one call from Python each."""
    start = simulation.snapshot()

    def work() -> None:
        simulation.restore(start)
        for _ in range(steps):
            simulation.step()

    return work


def _against_mujoco(
    work: str, skeleton: cd.Skeleton, state: tuple[Array, Array], methods: tuple[str, str], at_least: float
) -> Result:
    (q, v), steps = state, 100
    simulation, twin = (
        cd.Simulation(skeleton, DT, q=q, v=v, method=methods[0]),
        to_mujoco(skeleton, DT, methods[1]),
    )
    ours, qpos, qvel = stepper(simulation, steps), twin.qpos(q), twin.qvel(q, v)

    def theirs() -> None:
        twin.data.qpos, twin.data.qvel = qpos, qvel
        for _ in range(steps):
            mujoco.mj_step(twin.model, twin.data)

    ours()
    theirs()
    # The methods differ, so they can agree only to the size of their own error.
    require_equal(work, twin.qpos(simulation.q), twin.data.qpos, 0.05 * np.abs(twin.data.qpos - qpos).max())
    return compare(work, ours, f"MuJoCo `{methods[1]}`", theirs, units=(steps, steps), at_least=at_least)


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
        row = compare(work, of_chain(links), peer, short, units=units, at_least=1 / factor, repeats=7)
        yield replace(row, note=_cost_of_building(links)) if links >= 100_000 else row


def _cost_of_building(links: int) -> str:
    script = _BUILD.format(links=links, stiffness=STIFFNESS, dt=DT)
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    return f"Built in {seconds:.1f} s; the process peaks at {peak / 1e9:.2f} GB. The aims are 10 s and 1 GB."


def run() -> Iterator[Result]:
    figure = humanoid()
    (q,), (v,), _ = random_states(figure, 1)
    yield _against_mujoco('humanoid: "implicit" step', figure, (q, v), ("implicit", "discrete"), 1)

    rope = chain(100, stiffness=STIFFNESS)
    level = rope.neutral(), np.zeros(rope.nv)
    yield _against_mujoco(
        '100 balls with springs: "implicit" step', rope, level, ("implicit", "discrete"), 10
    )
    yield from _scaling("implicit", STIFFNESS, {10_000: 1.5, 100_000: 2.5})

    tumbler, spin = cd.examples.tumbler()
    yield _against_mujoco(
        'tumbler: "conserving" step', tumbler, (tumbler.neutral(), spin), ("conserving", "RK4"), 1
    )
    yield from _scaling("conserving", 0, {1000: 1.5, 10_000: 2.5})
