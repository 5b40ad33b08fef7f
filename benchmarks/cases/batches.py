"""What lanes and threads add, on Talos and on Gymnasium's humanoid."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import condyle as cd
import mujoco.rollout
import numpy as np
from condyle._core import batch

from benchmarks.cases.rollouts import Race
from benchmarks.harness import Result, Work, compare, require_equal
from benchmarks.models import gymnasium_file, robot
from benchmarks.scenes import random_states

ITEMS, ROLLOUTS, STEPS = 1024, 256, 100
#: In a worker process, its share of the rollouts.
_KEPT: list[Work] = []


def _in_lanes(count: int, work: Work) -> None:
    batch.limit_lanes(count)
    work()
    batch.limit_lanes(max(batch.lane_counts()))


def _dynamics(skeleton: cd.Skeleton) -> Iterator[Result]:
    ours = partial(skeleton.forward_dynamics, *random_states(skeleton, ITEMS), threads=1)
    work = f"Talos: forward dynamics, each of {ITEMS:,}"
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


def _rollouts() -> Iterator[Result]:
    """In flight and without limits, by the same method in both engines. We get the motors' torques."""
    race, flags = Race(gymnasium_file("humanoid")), mujoco.mjtDisableBit
    race.model.opt.disableflags = flags.mjDSBL_CONSTRAINT | flags.mjDSBL_CONTACT | flags.mjDSBL_EULERDAMP
    u = np.random.default_rng(0).uniform(-0.01, 0.01, (ROLLOUTS, STEPS, race.model.nu))
    tau = u @ race.skeleton.actuator_matrix.T
    start = race.q, np.zeros(race.skeleton.nv)
    rollout = partial(
        race.skeleton.rollout, *start, tau=tau, dt=race.dt, method="euler", ignore=("contacts", "limits")
    )
    ours, theirs, units = partial(rollout, threads=1), partial(race.theirs, u), (ROLLOUTS * STEPS,) * 2
    # The root's position is stepped on different manifolds, which does not reach the hinges.
    require_equal("rollouts", ours().q[:, 1:, 7:], theirs()[..., 7:], 1e-8)
    work = f'humanoid in flight: {ROLLOUTS} rollouts of {STEPS} "euler" steps, each step'
    yield compare(work, ours, "`mujoco.rollout`", theirs, units=units, at_least=6, repeats=7)
    require_equal("threads", ours().q, rollout(threads=2).q, 0)
    yield compare(
        "the same on two threads", partial(rollout, threads=2), "one thread", ours, units=units, at_least=1.7
    )
    halves = [partial(rollout, tau=half, threads=1) for half in np.array_split(tau, 2)]
    yield _against_processes(halves, partial(rollout, threads=2))


def _keep(work: Work) -> None:
    _KEPT[:] = [work]


def _roll_kept() -> None:
    _KEPT[0]()


def _against_processes(halves: Sequence[Work], ours: Work) -> Result:
    """Two processes that each hold half of the work share nothing, so they show what two cores can give."""
    first, second = (ProcessPoolExecutor(1, initializer=_keep, initargs=(half,)) for half in halves)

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
    yield from _dynamics(robot("Talos").skeleton)
    yield from _rollouts()
