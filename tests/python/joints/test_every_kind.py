"""The same checks for every kind of joint."""

import pickle

import condyle as cd
import numpy as np
import pytest
from joint_zoo import carrying, every_kind, exp, moved, random_q
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

JOINTS = every_kind()


@pytest.fixture(params=JOINTS)
def joint(request):
    return JOINTS[request.param]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def along_each_freedom(function, joint, q, h=1e-6):
    steps = h * np.eye(joint.nv)
    return [(function(moved(joint, q, step)) - function(moved(joint, q, -step))) / (2 * h) for step in steps]


def test_jacobian_and_hessian_match_finite_differences(joint, rng):
    for stretch in (1, 1, 1, 3, -3):  # The last two leave a spline's domain.
        q = stretch * random_q(joint, rng)
        jacobian, hessian = joint.jacobian(q), joint.hessian(q)
        assert jacobian.shape == (6, joint.nv)
        assert hessian.shape == (6, joint.nv, joint.nv)
        for j, slope in enumerate(along_each_freedom(joint.transform, joint, q)):
            body = np.linalg.solve(joint.transform(q), slope)
            assert_allclose(jacobian[:, j], [body[2, 1], body[0, 2], body[1, 0], *body[:3, 3]], atol=2e-8)
        for j, slope in enumerate(along_each_freedom(joint.jacobian, joint, q)):
            assert_allclose(hessian[:, :, j], slope, atol=1e-7)


def test_project_inverts_transform(joint, rng):
    q = np.array([random_q(joint, rng) for _ in range(20)])
    poses = joint.transform(q)
    found = joint.project(poses)
    assert_allclose(joint.transform(found), poses, atol=1e-10)
    if joint.nq == joint.nv:
        assert_allclose(found, q, atol=1e-8)
        assert_allclose(joint.project(poses, q + 0.02), q, atol=1e-8)


def test_project_finds_the_nearest_pose(joint, rng):
    def cost(poses, target):
        angles = Rotation.from_matrix(np.swapaxes(poses[:, :3, :3], 1, 2) @ target[:3, :3]).magnitude()
        return angles**2 + np.sum((poses[:, :3, 3] - target[:3, 3]) ** 2, axis=1) / 0.3**2

    others = joint.transform(np.array([random_q(joint, rng) for _ in range(300)]))
    for near in others[:8]:
        target = near @ exp(rng.normal(0, 0.15, 6))
        q = joint.project(target, length_scale=0.3)
        around = [q, *(moved(joint, q, rng.normal(0, 1e-5, joint.nv)) for _ in range(20))]
        costs = cost(np.concatenate([joint.transform(around), others]), target)
        assert costs[0] <= costs.min() + 1e-14


def test_methods_broadcast(joint, rng):
    q = np.array([random_q(joint, rng) for _ in range(6)]).reshape(2, 3, joint.nq)
    for method in (joint.transform, joint.jacobian, joint.hessian):
        assert_array_equal(method(q)[1, 2], method(q[1, 2]))
        assert method(q[:0]).shape == (0, 3, *method(q[0, 0]).shape)
    assert joint.project(joint.transform(q[0]), q[:, :1]).shape == q.shape


def test_inverted_gives_the_inverse(joint, rng):
    q = random_q(joint, rng)
    assert_allclose(joint.inverted().transform(q) @ joint.transform(q), np.eye(4), atol=1e-14)
    assert joint.inverted().inverted() == joint


@pytest.mark.parametrize("normal", [(0, 0, 1), (1, 2, 2)])
def test_mirrored_and_scaled_copies(joint, rng, normal):
    mirror = np.eye(3) - 2 * np.outer(normal, normal) / np.dot(normal, normal)
    q = random_q(joint, rng)
    joint = joint.replace(default=q) if joint.nq in (joint.nv, 4, 7) else joint
    for copy, matrix in [(joint.mirrored(normal), mirror), (joint.scaled(1.7), 1.7 * np.eye(3))]:
        similarity = np.eye(4)
        similarity[:3, :3] = matrix
        wanted = similarity @ joint.transform(joint.neutral) @ np.linalg.inv(similarity)
        assert_allclose(copy.transform(copy.neutral), wanted, atol=1e-13)


def test_copies_are_exact(joint, rng):
    q = random_q(joint, rng)
    if joint.nv:
        joint = joint.replace(name="it", stiffness=rng.random(joint.nv), damping=0.5, rest=1.1 * q, default=q)
    for copy in (pickle.loads(pickle.dumps(joint)), joint.replace()):
        assert copy == joint
        assert hash(copy) == hash(joint)
        assert_array_equal(copy.hessian(q), joint.hessian(q))
        assert_array_equal(copy.rest, joint.rest)
    assert joint.replace(name="other") != joint


def test_saved_files_are_exact(joint, rng, tmp_path):
    if joint.nv and joint.nq == joint.nv:
        joint = joint.replace(
            limits=(None, 1 / 3), locked=np.arange(joint.nv) == 1, rest=random_q(joint, rng)
        )
    joint.save(tmp_path / "joint.json")
    assert cd.load(tmp_path / "joint.json") == joint


def swinging(joint, rng):
    """`joint` beneath a pendulum, so that its parent moves too, and a state."""
    upper = cd.Body("upper", joint=cd.Hinge((0, 1, 0.3)), mass=2, com=(0.1, 0, -0.2), inertia=(0.1, 0.1, 0.1))
    skeleton = cd.Skeleton(
        [upper, carrying(joint).bodies[0].replace(parent="upper", in_parent=(0, 0.1, -0.3))]
    )
    middle = np.where(np.isfinite(joint.domain), joint.domain, 0).mean(axis=1)
    q = middle + 0.3 * (random_q(joint, rng) - middle)
    return skeleton, {"q": [0.4, *q], "v": rng.normal(0, 0.5, skeleton.nv)}


def test_inverse_dynamics_undoes_forward_dynamics(joint, rng):
    skeleton, state = swinging(joint, rng)
    tau = rng.normal(size=skeleton.nv)
    assert_allclose(
        skeleton.inverse_dynamics(**state, a=skeleton.forward_dynamics(**state, tau=tau)), tau, atol=1e-10
    )


@pytest.mark.parametrize(("method", "order"), [("euler", 1), ("implicit", 1), ("conserving", 2)])
def test_each_method_converges_on_rk4(joint, rng, method, order):
    skeleton, state = swinging(joint, rng)
    wanted = skeleton.simulate(0.1, 2e-4, method="rk4", **state).q[-1]
    coarse, fine = (
        np.linalg.norm(skeleton.difference(skeleton.simulate(0.1, dt, method=method, **state).q[-1], wanted))
        for dt in (2e-3, 2e-4)
    )
    assert fine < 2 * coarse / 10**order
    assert fine < 1e-3**order


@pytest.mark.parametrize("method", ["rk4", "conserving"])
def test_energy_is_kept(joint, rng, method):
    skeleton, state = swinging(joint, rng)
    run = skeleton.simulate(0.15, 2e-4, method=method, **state)
    assert np.ptp(run.energy) < 1e-5 * np.ptp(skeleton.energy(run.q, run.v).kinetic)
