"""The time of forward dynamics and of a step, as a chain grows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import mujoco
import numpy as np
import pinocchio as pin

import condyle as cd
from benchmarks.cases.dynamics import against_pinocchio
from benchmarks.harness import Result, compare, require_equal
from benchmarks.scenes import chain, to_mujoco, to_pinocchio

#: Longer chains take Pinocchio gigabytes, and MuJoCo minutes.
PINOCCHIO_LINKS = (3, 10, 30, 100, 200)
MUJOCO_LINKS = (3, 10, 30, 100, 300)
OUR_LINKS = (1000, 10000)
DT = 1e-4


def _state(skeleton: cd.Skeleton) -> tuple[np.ndarray, np.ndarray]:
    bends, v = np.random.default_rng(0).uniform(-0.1, 0.1, (2, skeleton.nv))
    return skeleton.integrate(skeleton.neutral(), bends), v


def _forward(joint: str) -> Iterator[Result]:
    def ours(links: int) -> partial[np.ndarray]:
        skeleton = chain(links, joint=joint)
        return partial(skeleton.forward_dynamics, *_state(skeleton))

    for links in PINOCCHIO_LINKS:
        call, twin = ours(links), to_pinocchio(chain(links, joint=joint))
        state = (twin.model, twin.data, *call.args, np.zeros(twin.model.nv))
        require_equal("forward dynamics", call(), pin.aba(*state), 1e-6 * np.abs(call()).max())
        work = f"forward dynamics, {joint}s: {links} links"
        yield replace(against_pinocchio(work, call, pin.aba, *state, repeats=7), links=links)
    for links in OUR_LINKS:
        work, peer = f"forward dynamics, {joint}s: {links} links", "condyle's 100 links, scaled up"
        yield replace(
            compare(work, ours(links), peer, ours(100), units=(1, 100 / links), repeats=7), links=links
        )


def _step(links: int) -> Result:
    skeleton, steps = chain(links, joint="hinge"), max(2, 300 // links)
    (q, v), twin = _state(skeleton), to_mujoco(skeleton, DT)
    simulation = cd.Simulation(skeleton, DT, q=q, v=v, method="euler")
    start = simulation.snapshot()

    def ours() -> None:
        simulation.restore(start)
        simulation.step(n=steps)

    def theirs() -> None:
        twin.data.qpos, twin.data.qvel = q, v
        mujoco.mj_step(twin.model, twin.data, steps)

    ours()
    theirs()
    require_equal("Euler steps", simulation.v, twin.data.qvel, 1e-6)
    work = f'"euler" step, hinges: {links} links'
    return replace(
        compare(work, ours, "MuJoCo `Euler`", theirs, units=(steps, steps), repeats=7), links=links
    )


def run() -> Iterator[Result]:
    yield from _forward("hinge")
    yield from _forward("ball")
    yield from map(_step, MUJOCO_LINKS)
