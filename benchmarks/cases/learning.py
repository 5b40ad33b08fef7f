"""What learning needs: many environments at once, and new parameters for each episode."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import condyle as cd
import gymnasium
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import Result, compare
from benchmarks.models import load, packaged
from benchmarks.scenes import Array

HOPPERS, ACTIONS = 64, 50
#: The seconds for which Gymnasium's hopper holds an action.
HELD = 0.008


def _hoppers(method: str, substeps: int) -> Any:
    """The task of Hopper-v5: its start, its observation, its reward and the end of its episodes."""
    hopper = load(packaged("gymnasium", "assets/hopper.xml"))

    def fallen(q: Array, v: Array) -> Any:
        is_wild = np.abs(np.hstack([q[:, 2:], v])).max(axis=1) >= 100
        return (q[:, 1] <= 0.7) | (np.abs(q[:, 2]) >= 0.2) | is_wild

    return cd.control.SkeletonVectorEnv(
        hopper,
        HELD / substeps,
        HOPPERS,
        substeps=substeps,
        method=method,
        threads=1,
        max_steps=1000,
        start=lambda random: (
            hopper.neutral() + random.uniform(-5e-3, 5e-3, 6),
            random.uniform(-5e-3, 5e-3, 6),
        ),
        observation=lambda now: np.hstack([now.q[:, 1:], np.clip(now.v, -10, 10)]),
        reward=lambda q, v, u: v[:, 0] + 1 - 1e-3 * np.square(u).sum(axis=1),
        terminated=fallen,
    )


def _episodes_ended(environment: Any, actions: NDArray[np.float32]) -> int:
    return sum(int(environment.step(action)[2].sum()) for action in actions)


def _environments() -> Iterator[Result]:
    actions = np.random.default_rng(0).uniform(-1, 1, (ACTIONS, HOPPERS, 3)).astype(np.float32)
    theirs = gymnasium.make_vec("Hopper-v5", HOPPERS, vectorization_mode="sync")
    theirs.reset(seed=0)
    their_ends, units = _episodes_ended(theirs, actions), (ACTIONS * HOPPERS, ACTIONS * HOPPERS)
    for method, substeps, aim in [("sdirk2", 1, 5), ("implicit", 4, 5), ("sdirk2", 4, None)]:
        ours = _hoppers(method, substeps)
        ours.reset(seed=0)
        if not 0.7 < (ends := _episodes_ended(ours, actions)) / their_ends < 1.4:
            raise RuntimeError(f"{ends} of our hoppers fell and {their_ends} of theirs, so the tasks differ")
        yield compare(
            f'{HOPPERS} hoppers, each action, in {substeps} × {1e3 * HELD / substeps:g} ms of "{method}"',
            partial(_episodes_ended, ours, actions),
            "Gymnasium's `SyncVectorEnv`",
            partial(_episodes_ended, theirs, actions),
            units=units,
            at_least=aim,
            repeats=7,
            note="Random actions, with resets, on one thread. Theirs takes 4 × 2 ms of RK4."
            * (substeps == 1),
        )


def _parameters() -> Result:
    go1 = load(packaged("example-robot-data", "go1.urdf"), floating=True, meshes=False).replace(
        world=[cd.Plane()]
    )
    values = {f"{body.name}.mass": 1.1 * body.mass for body in go1.bodies}
    values |= {f"{body.name}.contact_friction": 0.7 for body in go1.bodies if body.shapes}
    values |= {f"{actuator.coordinate}.friction": 0.1 for actuator in go1.actuators}
    crouch = np.r_[0, 0, 0.29, 0, 0, 0, 1, np.tile([0, 0.8, -1.6], 4)]
    legs = [actuator.coordinate for actuator in go1.actuators]
    springs = {
        f"{name}.{field}": value for name in legs for field, value in (("stiffness", 80.0), ("damping", 2.0))
    }
    standing = cd.Simulation(go1.with_parameters(springs), 0.002, q=crouch)
    standing.step(target=crouch, n=500)
    if len(standing.contacts) != 4:
        raise RuntimeError(f"Go1 should stand on four feet, but has {len(standing.contacts)} contacts")
    work = f"Go1: changing every mass and friction, {len(values)} names"
    return compare(
        work,
        partial(go1.with_parameters, values),
        "10 of its steps, standing",
        partial(standing.step, n=10),
        at_least=1,
    )


def run() -> Iterator[Result]:
    yield _parameters()
    yield from _environments()
