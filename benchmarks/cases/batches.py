"""Batches and rollouts of the humanoid, and what lanes and threads add."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import condyle as cd
import mujoco.rollout
import numpy as np
import pinocchio as pin
from condyle._core import batch

from benchmarks.harness import Result, Work, compare, require_equal
from benchmarks.scenes import Array, humanoid, random_states, to_mujoco, to_pinocchio

ITEMS, ROLLOUTS, STEPS, DT = 1024, 256, 100, 1e-3
#: In a worker process, its share of the rollouts.
_KEPT: list[Any] = []


def _in_lanes(count: int, work: Work) -> None:
    batch.limit_lanes(count)
    work()
    batch.limit_lanes(max(batch.lane_counts()))


def _dynamics(skeleton: cd.Skeleton) -> Iterator[Result]:
    twin, (q, v, given) = to_pinocchio(skeleton), random_states(skeleton, ITEMS)
    pool = pin.ModelPool(twin.model, 1)
    columns = [
        np.asfortranarray(rows.T) for rows in (q[:, twin.q_order], v[:, twin.v_order], given[:, twin.v_order])
    ]
    for name, method, function, aim in [
        ("inverse", skeleton.inverse_dynamics, pin.rneaInParallel, None),
        ("forward", skeleton.forward_dynamics, pin.abaInParallel, 8),
    ]:
        ours, theirs = partial(method, q, v, given, threads=1), partial(function, 1, pool, *columns)
        work = f"humanoid: {name} dynamics, each of {ITEMS:,}"
        require_equal(work, ours()[:, twin.v_order], theirs().T, 1e-8)
        yield compare(
            work, ours, f"Pinocchio `{function.__name__}`", theirs, units=(ITEMS, ITEMS), at_least=aim
        )
    for count in batch.lane_counts()[:-1]:
        peer = "condyle without lanes" if count == 1 else f"condyle in {count} lanes"
        yield compare(work, ours, peer, partial(_in_lanes, count, ours), units=(ITEMS, ITEMS))
    yield _against_peak(skeleton, work, ours)


def _against_peak(skeleton: cd.Skeleton, work: str, ours: Work) -> Result:
    """The peak is a loop of as many independent additions and multiplications, in the same lanes."""
    operations = batch.count_forward_operations(skeleton)
    peak = partial(batch.idle_arithmetic, operations * ITEMS)
    result = compare(work, ours, "the processor's peak", peak, units=(ITEMS, ITEMS))
    ours_rate, peak_rate = (
        1e-9 * operations / seconds for seconds in (result.ours_seconds, result.peer_seconds)
    )
    note = (
        f"{operations:,} floating-point operations an item, at {ours_rate:.1f} GFLOP/s with the checks "
        "and copies of a Python call. Additions and multiplications alone, unfused and in registers, "
        f"reach {peak_rate:.1f} GFLOP/s."
    )
    return replace(result, note=note)


def _rollouts(skeleton: cd.Skeleton) -> Iterator[Result]:
    twin, (q, v, _) = to_mujoco(skeleton, DT), random_states(skeleton, ROLLOUTS)
    tau = np.random.default_rng(0).uniform(-0.1, 0.1, (ROLLOUTS, STEPS, skeleton.nv))
    # The two differ in the axes of a force on the root.
    tau[..., :6] = 0
    starts = np.column_stack([np.zeros(ROLLOUTS), twin.qpos(q), twin.qvel(q, v)])
    applied = np.ascontiguousarray(tau[..., twin.v_order])
    spec = mujoco.mjtState.mjSTATE_QFRC_APPLIED
    theirs = partial(mujoco.rollout.rollout, twin.model, twin.data, starts, applied, control_spec=spec)
    rollout = partial(skeleton.rollout, q, v, tau, dt=DT, method="euler")
    ours, units = partial(rollout, threads=1), (ROLLOUTS * STEPS, ROLLOUTS * STEPS)
    # The root's position is stepped on different manifolds, which does not reach the hinges.
    require_equal("rollouts", ours().q[:, 1:, 7:], theirs()[0][..., 8 : 1 + skeleton.nq], 1e-8)
    work = f'humanoid: {ROLLOUTS} rollouts of {STEPS} "euler" steps, each step'
    yield compare(work, ours, "`mujoco.rollout`", theirs, units=units, at_least=6)
    require_equal("threads", ours().q, rollout(threads=2).q, 0)
    yield compare(
        "the same on two threads", partial(rollout, threads=2), "one thread", ours, units=units, at_least=1.7
    )
    yield _against_processes(skeleton, (q, v, tau), partial(rollout, threads=2))


def _keep(*arguments: Any) -> None:
    _KEPT[:] = arguments


def _roll_kept() -> None:
    skeleton, *arrays = _KEPT
    skeleton.rollout(*arrays, dt=DT, method="euler", threads=1)


def _against_processes(skeleton: cd.Skeleton, arrays: tuple[Array, ...], ours: Work) -> Result:
    """Two processes that each hold half of the work share nothing, so they show what two cores can give."""
    halves = zip(*(np.array_split(array, 2) for array in arrays), strict=True)
    first, second = (ProcessPoolExecutor(1, initializer=_keep, initargs=(skeleton, *half)) for half in halves)

    def theirs() -> None:
        for future in [pool.submit(_roll_kept) for pool in (first, second)]:
            future.result()

    note = (
        "Virtual cores can share a physical one, with each other or with other guests, and the gain over one "
        "thread then varies. Processes that exchange nothing meet the same conditions."
    )
    with first, second:
        units = (ROLLOUTS * STEPS, ROLLOUTS * STEPS)
        return compare("the same on two threads", ours, "two processes", theirs, units=units, note=note)


def run() -> Iterator[Result]:
    yield from _dynamics(humanoid())
    yield from _rollouts(humanoid())
