"""Derivatives of the forward dynamics."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pinocchio as pin

from benchmarks.harness import Result, compare, require_equal
from benchmarks.scenes import humanoid, random_states, to_pinocchio


def run() -> Iterator[Result]:
    skeleton = humanoid()
    twin = to_pinocchio(skeleton)
    (q,), (v,), (tau,) = random_states(skeleton, 1)
    order = twin.v_order
    ours = partial(skeleton.dynamics_derivatives, q, v, tau)
    theirs = partial(pin.computeABADerivatives, twin.model, twin.data, q[twin.q_order], v[order], tau[order])
    require_equal("derivatives", [matrix[np.ix_(order, order)] for matrix in ours()], theirs(), 1e-8)
    yield compare("humanoid: derivatives", ours, "Pinocchio `computeABADerivatives`", theirs, at_least=1.5)
