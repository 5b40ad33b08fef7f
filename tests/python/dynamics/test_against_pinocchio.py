import numpy as np
import pinocchio as pin
import pytest
from trees import random_tree

from benchmarks.scenes import to_pinocchio


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_random_trees_agree(seed):
    rng = np.random.default_rng(seed)
    skeleton = random_tree(seed, 12, gravity=rng.normal(0, 5, 3))
    twin = to_pinocchio(skeleton)
    model, data, order = twin.model, twin.data, twin.v_order
    q, (v, a, tau) = skeleton.random_q(seed), rng.normal(size=(3, skeleton.nv))
    their_q = q[twin.q_order]

    pin.framesForwardKinematics(model, data, their_q)
    close(skeleton.body_poses(q), [data.oMf[twin.frames[name]].homogeneous for name in skeleton.body_names])
    for name, frame in twin.frames.items():
        theirs = pin.computeFrameJacobian(model, data, their_q, frame, pin.LOCAL_WORLD_ALIGNED)
        close(skeleton.jacobian(q, name)[:, order], np.roll(theirs, 3, axis=0))
    close(skeleton.mass_matrix(q)[np.ix_(order, order)], pin.crba(model, data, their_q))
    close(skeleton.inverse_dynamics(q, v, a)[order], pin.rnea(model, data, their_q, v[order], a[order]))
    close(skeleton.forward_dynamics(q, v, tau)[order], pin.aba(model, data, their_q, v[order], tau[order]))
    close(skeleton.energy(q, v).kinetic, pin.computeKineticEnergy(model, data, their_q, v[order]))
    close(
        skeleton.body_poses(skeleton.integrate(q, v)),
        skeleton.body_poses(their_step(twin, their_q, v[order])),
    )


def their_step(twin, q, v):
    stepped = np.empty(len(q))
    stepped[twin.q_order] = pin.integrate(twin.model, q, v)
    return stepped
