import condyle as cd
import numpy as np
import pinocchio as pin
import pytest
from joint_zoo import pose
from trees import random_pose, random_tree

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


def robot_like(seed, count=14):
    """Frames a quarter turn apart, exactly or as a file rounds it, with sparse offsets and fixed links."""
    rng, axes = np.random.default_rng(seed), np.vstack([np.eye(3), -np.eye(3)])
    bodies = []
    for index, body in enumerate(
        sorted(random_tree(seed, count).bodies, key=lambda body: int(body.name[1:]))
    ):
        axis = axes[rng.integers(6)]
        joint = [cd.Fixed(), cd.Slider(axis), *[cd.Hinge(axis)] * 4][rng.integers(6)]
        turn = axes[rng.integers(6)] * rng.choice([0, 0, np.pi / 2, np.pi, 1.57079632679, 1e-9, 0.4])
        place = pose(turn, rng.uniform(-0.3, 0.3, 3) * rng.integers(2, size=3))
        floats = index == 0 and seed % 2
        bodies.append(body.replace(joint=cd.Free() if floats else joint, in_parent=place, in_child=None))
    return cd.Skeleton(bodies)


@pytest.mark.parametrize("seed", range(40))
def test_aligned_and_nearly_aligned_frames_lose_no_digits(seed):
    skeleton = robot_like(seed)
    twin = to_pinocchio(skeleton)
    q, (v, a), order = (
        skeleton.random_q(seed),
        np.random.default_rng(0).normal(size=(2, skeleton.nv)),
        twin.v_order,
    )
    state = twin.model, twin.data, q[twin.q_order], v[order], a[order]
    pairs = [
        (skeleton.mass_matrix(q)[np.ix_(order, order)], pin.crba(*state[:3]).copy()),
        (skeleton.inverse_dynamics(q, v, a)[order], pin.rnea(*state).copy()),
        (skeleton.forward_dynamics(q, v, a)[order], pin.aba(*state).copy()),
    ]
    for name, frame in twin.frames.items():
        theirs = pin.computeFrameJacobian(*state[:3], frame, pin.LOCAL_WORLD_ALIGNED)
        pairs.append((skeleton.jacobian(q, name)[:, order], np.roll(theirs, 3, axis=0)))
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=5e-13 * max(1, np.abs(theirs).max()))


@pytest.mark.parametrize("seed", range(8))
def test_a_series_of_hinges_and_sliders_equals_the_same_with_massless_bodies(seed):
    def stack(rng):
        first, second, third = (
            [cd.Hinge, cd.Hinge, cd.Slider][k](rng.normal(size=3)) for k in rng.permutation(3)
        )
        return cd.Series([first, random_pose(rng), second, third, random_pose(rng)])

    skeleton, bodies = random_tree(seed, 5, stack), []
    for body in skeleton.bodies:
        first, between, second, third, last = body.joint.parts
        bodies += [
            cd.Body(f"{body.name}a", body.parent, joint=first, in_parent=body.in_parent),
            cd.Body(f"{body.name}b", f"{body.name}a", joint=second, in_parent=between),
            body.replace(
                parent=f"{body.name}b",
                joint=third,
                in_parent=None,
                in_child=body.in_child @ np.linalg.inv(last),
            ),
        ]
    twin, q = to_pinocchio(cd.Skeleton(bodies)), skeleton.random_q(seed)
    (v, a), order = np.random.default_rng(0).normal(size=(2, skeleton.nv)), twin.v_order
    state = twin.model, twin.data, q[order], v[order], a[order]
    close(skeleton.mass_matrix(q)[np.ix_(order, order)], pin.crba(*state[:3]))
    close(skeleton.inverse_dynamics(q, v, a)[order], pin.rnea(*state))
    close(skeleton.forward_dynamics(q, v, a)[order], pin.aba(*state))
    ours = [matrix[np.ix_(order, order)] for matrix in skeleton.dynamics_derivatives(q, v, a)]
    np.testing.assert_allclose(ours, pin.computeABADerivatives(*state), rtol=1e-9, atol=1e-8)
