"""Single calls on the humanoid, against the faster of Pinocchio's two conventions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pinocchio as pin

from benchmarks.harness import Result, compare, require_equal
from benchmarks.scenes import humanoid, random_states, to_pinocchio


def against_pinocchio(
    work: str, ours: Callable[[], Any], function: Any, *arguments: Any, **row: Any
) -> Result:
    """The row of the convention in which Pinocchio is faster."""
    rows = [
        compare(
            work, ours, f"Pinocchio `{function.__name__}`", partial(function, *arguments, convention), **row
        )
        for convention in (pin.Convention.LOCAL, pin.Convention.WORLD)
    ]
    return min(rows, key=lambda result: result.ratio)


def run() -> Iterator[Result]:
    skeleton = humanoid()
    twin = to_pinocchio(skeleton)
    (q,), (v,), (given,) = random_states(skeleton, 1)
    order = twin.v_order
    state = (twin.model, twin.data, q[twin.q_order], v[order], given[order])

    forward = partial(skeleton.forward_dynamics, q, v, given)
    require_equal("forward dynamics", forward()[order], pin.aba(*state), 1e-9)
    yield against_pinocchio("humanoid: forward dynamics", forward, pin.aba, *state, at_least=2.5)

    inverse = partial(skeleton.inverse_dynamics, q, v, given)
    require_equal("inverse dynamics", inverse()[order], pin.rnea(*state), 1e-9)
    yield compare(
        "humanoid: inverse dynamics", inverse, "Pinocchio `rnea`", partial(pin.rnea, *state), at_least=2.5
    )

    mass = partial(skeleton.mass_matrix, q)
    require_equal("mass matrix", mass()[np.ix_(order, order)], pin.crba(*state[:3]), 1e-9)
    yield against_pinocchio("humanoid: mass matrix", mass, pin.crba, *state[:3], at_least=2.5)

    poses, theirs = partial(skeleton.body_poses, q), partial(pin.framesForwardKinematics, *state[:3])
    theirs()
    placed = [twin.data.oMf[twin.frames[name]].homogeneous for name in skeleton.body_names]
    require_equal("body poses", poses(), placed, 1e-12)
    note = "Pinocchio leaves the poses in its data object, and is not charged for an array of them."
    yield compare("humanoid: body poses", poses, "Pinocchio `framesForwardKinematics`", theirs, note=note)
