"""Real robots against Pinocchio, in the faster of its two conventions.

Pinocchio has no joint dampers. Ours act in the calls that are timed, and are taken out only for the checks.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pinocchio as pin

from benchmarks.harness import Result, Work, chosen, compare, mean_of, require_equal
from benchmarks.models import MORE_ROBOTS, ROBOTS, Robot, robot
from benchmarks.scenes import Array

ITEMS = 1024


def against_pinocchio(work: str, ours: Work, function: Any, *arguments: Any, **row: Any) -> Result:
    """The row of the convention in which Pinocchio is faster."""
    rows = [
        compare(
            work, ours, f"Pinocchio `{function.__name__}`", partial(function, *arguments, convention), **row
        )
        for convention in (pin.Convention.LOCAL, pin.Convention.WORLD)
    ]
    return min(rows, key=lambda result: result.ratio)


def against(work: str, ours: Work, theirs: partial[Any], **row: Any) -> Result:
    return compare(work, ours, f"Pinocchio `{theirs.func.__name__}`", theirs, **row)


def require_close(work: str, ours: Any, theirs: Any, condition: Any = 1.0) -> None:
    """Relative to the largest entry. A solve loses digits with its matrix's `condition`, one or by row."""
    size = np.abs(theirs).max(axis=-1, keepdims=True) if np.ndim(condition) else np.abs(theirs).max()
    require_equal(work, (np.asarray(ours) - theirs) / np.maximum(size, 1) / (1 + 1e-5 * condition), 0, 1e-9)


def one_state(both: Robot) -> tuple[list[Array], list[Any]]:
    """Our `q`, `v` and `tau`, and Pinocchio's after its model and data."""
    ours, theirs = both.states(1)
    return [each[0] for each in ours], [both.model, both.data, *(each[0] for each in theirs)]


def forward(work: str, both: Robot) -> Result:
    ours, theirs = one_state(both)
    call = partial(both.skeleton.forward_dynamics, *ours)
    require_close(work, call(passive=False)[both.order], pin.aba(*theirs))
    return against_pinocchio(work, call, pin.aba, *theirs)


def inverse(work: str, both: Robot) -> Result:
    ours, theirs = one_state(both)
    call = partial(both.skeleton.inverse_dynamics, *ours)
    require_close(work, call(passive=False)[both.order], pin.rnea(*theirs))
    return against(work, call, partial(pin.rnea, *theirs))


def mass_matrix(work: str, both: Robot) -> Result:
    ours, theirs = one_state(both)
    call = partial(both.skeleton.mass_matrix, ours[0])
    require_close(work, call()[np.ix_(both.order, both.order)], pin.crba(*theirs[:3]))
    return against_pinocchio(work, call, pin.crba, *theirs[:3])


def derivatives(work: str, both: Robot) -> Result:
    ours, theirs = one_state(both)
    damping = np.concatenate([body.joint.damping for body in both.skeleton.bodies])[both.order]
    call = partial(both.skeleton.dynamics_derivatives, *ours)
    peer = partial(pin.computeABADerivatives, *theirs[:4], theirs[4] - damping * theirs[3])
    by_q, by_v, by_tau = (matrix[np.ix_(both.order, both.order)] for matrix in call())
    require_close(work, [by_q, by_v + by_tau * damping, by_tau], peer(), np.linalg.cond(by_tau))
    return against(work, call, peer)


def jacobian(work: str, both: Robot) -> Result:
    ours, theirs = one_state(both)
    frame = both.model.getFrameId(both.tip, pin.FrameType.BODY)
    call = partial(both.skeleton.jacobian, ours[0], both.tip)
    peer = partial(pin.computeFrameJacobian, *theirs[:3], frame, pin.LOCAL_WORLD_ALIGNED)
    require_close(work, call()[:, both.order], np.roll(peer(), 3, axis=0))
    return against(work, call, peer)


def batch(work: str, both: Robot) -> Result:
    ours, theirs = both.states(ITEMS)
    call = partial(both.skeleton.forward_dynamics, *ours, threads=1)
    peer = partial(pin.abaInParallel, 1, pin.ModelPool(both.model, 1), *(each.T for each in theirs))
    condition = np.linalg.cond(both.skeleton.mass_matrix(ours[0], threads=1))[:, None]
    require_close(work, call(passive=False)[:, both.order], peer().T, condition)
    return against(work, call, peer, units=(ITEMS, ITEMS))


#: Each kind of work, with the aims for the mean and for each model.
WORKS: dict[str, tuple[Callable[[str, Robot], Result], float | None, float | None]] = {
    "forward dynamics": (forward, 3, 1.5),
    "inverse dynamics": (inverse, 3, 1.5),
    "mass matrix": (mass_matrix, 2, 1.5),
    "derivatives of forward dynamics": (derivatives, 2, 1.5),
    "one Jacobian": (jacobian, None, 1),
    f"forward dynamics, each of {ITEMS:,}": (batch, 10, None),
}


def run() -> Iterator[Result]:
    for work, (measure, mean_aim, aim) in WORKS.items():
        rows = [
            replace(measure(f"{name}: {work}", robot(name)), at_least=aim, model=name)
            for name in chosen(ROBOTS, MORE_ROBOTS)
        ]
        yield from rows
        if len(rows) > 1:
            yield mean_of(f"{len(rows)} robots: {work}", rows, mean_aim)
