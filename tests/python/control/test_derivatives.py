import condyle as cd
import numpy as np
import pinocchio as pin
import pytest
from slope_scenes import SCENES
from trees import KINDS, any_joint, gentle_state, random_tree, rod, rotor

from benchmarks.scenes import to_pinocchio

STEP = 1e-6


def differences(function, count):
    """Central differences of `function(step)` along each of `count` directions, as columns."""
    return np.array([(function(step) - function(-step)) / (2 * STEP) for step in STEP * np.eye(count)]).T


def assert_match_differences(skeleton, q, v, tau):
    changes = (
        lambda step: skeleton.forward_dynamics(skeleton.integrate(q, step), v, tau),
        lambda step: skeleton.forward_dynamics(q, v + step, tau),
        lambda step: skeleton.forward_dynamics(q, v, tau + step),
    )
    for exact, change in zip(skeleton.dynamics_derivatives(q, v, tau), changes, strict=True):
        np.testing.assert_allclose(
            exact, differences(change, skeleton.nv), atol=1e-6 * max(1, np.abs(exact).max())
        )


@pytest.mark.parametrize("seed", range(10))
def test_derivatives_agree_with_pinocchio(seed):
    skeleton = random_tree(seed, 12)
    twin = to_pinocchio(skeleton)
    # Pinocchio works about the world's origin, and its round-off passes 1e-8 when bodies are metres from it.
    (q, v), order = gentle_state(skeleton, seed, spread=0.5, speed=2), twin.v_order
    tau = v[::-1]
    theirs = pin.computeABADerivatives(twin.model, twin.data, q[twin.q_order], v[order], tau[order])
    for exact, expected in zip(skeleton.dynamics_derivatives(q, v, tau), theirs, strict=True):
        np.testing.assert_allclose(exact[np.ix_(order, order)], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_joint_agrees_with_differences(name):
    skeleton = random_tree(3, 3, lambda _: KINDS[name], root=cd.Ball())
    q, v = gentle_state(skeleton, 0, speed=3)
    assert_match_differences(skeleton, q, v, v[::-1])


@pytest.mark.parametrize("seed", range(6))
def test_springs_dampers_tethers_armature_and_locks_are_included(seed):
    def passive_joint(rng):
        joint = any_joint(rng)
        gains = rng.uniform(0.1, 3, (3, joint.nv))
        return joint.replace(
            stiffness=gains[0], damping=gains[1], armature=gains[2], locked=rng.random(joint.nv) < 0.15
        )

    springs = [cd.Spring("b0", (0.1, 0, 0), "b4", (0, 0.1, 0), stiffness=10, damping=2, length=0.3)]
    skeleton = random_tree(
        seed,
        5,
        passive_joint,
        springs=springs,
        tethers=[cd.Tether("b3", stiffness=np.arange(1, 7), damping=1)],
    )
    q, v = gentle_state(skeleton, seed)
    assert_match_differences(skeleton, q, v, v[::-1])


def test_springs_at_rest_have_their_stiffness():
    skeleton = rotor(
        cd.Free(stiffness=[1, 2, 3, 0, 0, 0]),
        springs=[cd.Spring(None, (0, 0, 0), "rotor", (0, 0, 0), stiffness=7)],
    )
    by_q = skeleton.dynamics_derivatives(skeleton.neutral(), np.zeros(6))[0]
    np.testing.assert_allclose(by_q, -np.diag([100, 200, 300, 7, 7, 7]), atol=1e-12)


def test_the_linear_model_is_that_of_an_euler_step_and_of_its_limit():
    skeleton = random_tree(2, 6, root=cd.Free())
    (q, v), nv = gentle_state(skeleton, 1, speed=3), skeleton.nv
    tau = v[::-1]

    def after(step):
        run = skeleton.simulate(
            0.05,
            0.05,
            q=skeleton.integrate(q, step[:nv]),
            v=v + step[nv : 2 * nv],
            control=tau + step[2 * nv :],
            method="euler",
        )
        return run.q[1], run.v[1]

    nominal = after(np.zeros(3 * nv))[0]
    expected = differences(
        lambda step: np.r_[skeleton.difference(nominal, after(step)[0]), after(step)[1]], 3 * nv
    )
    np.testing.assert_allclose(np.hstack(skeleton.linearize(q, v, tau, dt=0.05)), expected, atol=1e-6)
    limit = (np.hstack(skeleton.linearize(q, v, tau, dt=1e-7)) - np.eye(2 * nv, 3 * nv)) / 1e-7
    np.testing.assert_allclose(np.hstack(skeleton.linearize(q, v, tau)), limit, atol=1e-4)


def test_derivatives_broadcast():
    skeleton = cd.examples.cart_pole()
    q = np.random.default_rng(0).normal(size=(4, 2, 3))
    for method in (skeleton.dynamics_derivatives, skeleton.linearize):
        for together, alone in zip(method(q, q[0]), method(q[3, 1], q[0, 1]), strict=True):
            assert together.flags.c_contiguous
            np.testing.assert_array_equal(together[3, 1], alone)


@pytest.mark.parametrize(
    "name", ["coupling", "rolling", "ball loop", "hinge loop", "curve loop", "surface loop"]
)
def test_closures_are_included(name):
    scene = SCENES[name]()
    assert_match_differences(scene.skeleton, scene.q, scene.v, scene.v[::-1])


def test_a_loop_with_redundant_rows_agrees_along_its_motion():
    scene = SCENES["four_bar"]()
    skeleton, q, v, tau = scene.skeleton, scene.q, scene.v, np.array([0.1, 0, -0.2])
    a = skeleton.forward_dynamics(q, v, tau)
    by_q, by_v, _ = skeleton.dynamics_derivatives(q, v, tau)
    jerk = differences(lambda t: skeleton.forward_dynamics(q + t * v + t**2 / 2 * a, v + t * a, tau), 1)
    np.testing.assert_allclose(by_q @ v + by_v @ a, jerk[:, 0], rtol=1e-6)


def test_what_closures_rule_out_is_refused():
    scene = SCENES["four_bar"]()
    with pytest.raises(cd.ModelError, match="Simulation.linearize"):
        scene.skeleton.linearize(scene.q, scene.v, dt=0.01)
    with pytest.raises(cd.InputError, match="assemble"):
        scene.skeleton.dynamics_derivatives(scene.q + np.array([0.1, 0, 0]), scene.v)


def test_a_deep_chain_agrees_with_differences():
    skeleton = cd.Skeleton(
        [
            rod(f"r{i}", f"r{i - 1}" if i else None, joint=cd.Ball(armature=0.1), in_parent=(0, 0, -1))
            for i in range(30)
        ]
    )
    q, v = gentle_state(skeleton, 0)
    assert_match_differences(skeleton, q, v, v[::-1])
