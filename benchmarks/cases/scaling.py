"""The time of forward dynamics and of a step, as a chain grows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import condyle as cd
import mujoco
import numpy as np
import pinocchio as pin

from benchmarks.cases.robots import against_pinocchio
from benchmarks.harness import Result, compare, require_equal
from benchmarks.scenes import chain, to_mujoco, to_pinocchio

#: Longer chains take Pinocchio gigabytes, and MuJoCo minutes.
PINOCCHIO_LINKS = {"hinge": (3, 10, 30, 100, 300), "ball": (3, 10, 30, 100)}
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

    for links in PINOCCHIO_LINKS[joint]:
        call, twin = ours(links), to_pinocchio(chain(links, joint=joint))
        state = (twin.model, twin.data, *call.args, np.zeros(twin.model.nv))
        work = f"forward dynamics, {joint}s: {links} links"
        # Pinocchio's `rnea` is the judge, since its `aba` loses digits along a chain of balls.
        require_equal(work, pin.rnea(*state[:4], call()), 0, 1e-8)
        left = np.abs(pin.rnea(*state[:4], pin.aba(*state).copy())).max()
        note = (
            f"Pinocchio's own `rnea` finds its result {left:.0e} N m out of balance." if left > 1e-6 else ""
        )
        yield replace(against_pinocchio(work, call, pin.aba, *state, repeats=7, note=note), links=links)
    for links in OUR_LINKS:
        work, peer = f"forward dynamics, {joint}s: {links} links", "condyle's 100 links, scaled up"
        yield replace(
            compare(work, ours(links), peer, ours(100), units=(1, 100 / links), repeats=7), links=links
        )


def _step(work: str, skeleton: cd.Skeleton, methods: tuple[str, str], tolerance: float) -> Result:
    """`methods` are ours and MuJoCo's, and `tolerance` is a share of the change in velocity."""
    links = len(skeleton.bodies)
    steps = max(2, 300 // links)
    (q, v), twin = _state(skeleton), to_mujoco(skeleton, DT, methods[1])
    qpos = twin.qpos(q)
    simulation = cd.Simulation(skeleton, DT, q=q, v=v, method=methods[0])
    start = simulation.snapshot()

    def ours() -> None:
        simulation.restore(start)
        simulation.step(n=steps)

    def theirs() -> None:
        twin.data.qpos, twin.data.qvel = qpos, v
        mujoco.mj_step(twin.model, twin.data, steps)

    ours()
    theirs()
    require_equal(work, simulation.v, twin.data.qvel, tolerance * np.abs(simulation.v - v).max())
    row = compare(
        f"{work}: {links} links", ours, f"MuJoCo `{methods[1]}`", theirs, units=(steps, steps), repeats=7
    )
    return replace(row, links=links)


def run() -> Iterator[Result]:
    yield from _forward("hinge")
    yield from _forward("ball")
    for links in MUJOCO_LINKS:
        yield _step('"euler" step, hinges', chain(links, joint="hinge"), ("euler", "Euler"), 1e-6)
    for links in MUJOCO_LINKS:
        # The methods differ, so they can agree only to the size of their own error.
        yield _step(
            '"implicit" step, sprung balls', chain(links, stiffness=1), ("implicit", "discrete"), 0.05
        )
