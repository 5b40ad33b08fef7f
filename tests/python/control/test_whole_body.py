"""The whole-body terms, against differences of other methods for every joint kind, and against Pinocchio."""

import condyle as cd
import numpy as np
import pytest
from joint_zoo import carrying
from numpy.testing import assert_allclose, assert_array_equal
from trees import KINDS, any_joint, gentle_state, random_tree

from benchmarks.cases.whole_body import terms
from benchmarks.models import robot


def of_one_kind(name):
    return random_tree(3, 3, lambda _: KINDS[name], root=cd.Hinge((1, 0, 1)))


SKELETONS = {
    **{name: of_one_kind(name) for name in KINDS},
    **{f"forest {seed}": random_tree(seed, 9, any_joint) for seed in range(6)},
    **{f"plain forest {seed}": random_tree(seed, 12) for seed in range(6)},
}


@pytest.fixture(params=SKELETONS)
def moving(request):
    skeleton = SKELETONS[request.param]
    return skeleton, *gentle_state(skeleton, 1), np.random.default_rng(2).normal(size=skeleton.nv)


def rate(function, skeleton, q, v, step=1e-6):
    after, before = (function(skeleton.integrate(q, v * time), time) for time in (step, -step))
    return (after - before) / (2 * step)


def test_velocities_and_accelerations_are_rates(moving):
    skeleton, q, v, a = moving
    velocities = skeleton.body_velocities(q, v)
    assert_allclose(velocities, [skeleton.jacobian(q, name) @ v for name in skeleton.body_names], atol=1e-12)
    expected = rate(lambda q, _: skeleton.body_poses(q)[:, :3, 3], skeleton, q, v)
    assert_allclose(velocities[:, 3:], expected, atol=1e-7)
    expected = rate(lambda q, time: skeleton.body_velocities(q, v + a * time), skeleton, q, v)
    assert_allclose(skeleton.body_accelerations(q, v, a), expected, atol=1e-7)


def test_the_rate_of_a_jacobian(moving):
    skeleton, q, v, _ = moving
    for name in skeleton.body_names:
        expected = rate(lambda q, _, name=name: skeleton.jacobian(q, name, (0.1, -0.2, 0.3)), skeleton, q, v)
        assert_allclose(skeleton.jacobian_rate(q, v, name, np.array([0.1, -0.2, 0.3])), expected, atol=1e-7)


def test_the_centroidal_matrix_gives_the_momentum(moving):
    skeleton, q, *_ = moving
    angular, linear = np.split(skeleton.momentum(q, np.eye(skeleton.nv)), 2, axis=1)
    expected = np.hstack([angular - np.cross(skeleton.center_of_mass(q), linear), linear]).T
    assert_allclose(skeleton.centroidal_matrix(q), expected, atol=1e-12)
    assert_allclose(skeleton.com_jacobian(q), linear.T / skeleton.mass, atol=1e-12)


def test_the_coriolis_matrix_gives_the_torques_and_the_rate_of_the_mass_matrix(moving):
    skeleton, q, v, a = moving
    matrix = skeleton.coriolis_matrix(q, v)
    torques = skeleton.inverse_dynamics(q, [v, 0 * v], 0 * a, passive=False)
    assert_allclose(matrix @ v, torques[0] - torques[1], atol=1e-10)
    assert_allclose(matrix + matrix.T, rate(lambda q, _: skeleton.mass_matrix(q), skeleton, q, v), atol=1e-6)
    if skeleton.nq == skeleton.nv:
        # Christoffel's symbols are symmetric, which leaves no other matrix.
        assert_allclose(matrix @ a, skeleton.coriolis_matrix(q, a) @ v, atol=1e-10)


def test_the_regressor_gives_the_torques(moving):
    skeleton, q, v, a = moving
    inertias = []
    for body in skeleton.bodies:
        about_origin = body.inertia + body.mass * (
            body.com @ body.com * np.eye(3) - np.outer(body.com, body.com)
        )
        inertias += [body.mass, *(body.mass * body.com), *about_origin[np.tril_indices(3)]]
    expected = skeleton.inverse_dynamics(q, v, a, passive=False)
    assert_allclose(skeleton.regressor(q, v, a) @ inertias, expected, atol=1e-10)


def test_all_match_pinocchio_on_talos():
    compared = [np.abs(ours - theirs).max() for *_, ours, theirs in terms(robot("Talos"))]
    assert len(compared) == 7 and max(compared) < 1e-10


CALLS = {
    "body_velocities": lambda s, q, v, a: s.body_velocities(q, v),
    "body_accelerations": lambda s, q, v, a: s.body_accelerations(q, v, a),
    "jacobian_rate": lambda s, q, v, a: s.jacobian_rate(q, v, s.body_names[0]),
    "com_jacobian": lambda s, q, v, a: s.com_jacobian(q),
    "centroidal_matrix": lambda s, q, v, a: s.centroidal_matrix(q),
    "coriolis_matrix": lambda s, q, v, a: s.coriolis_matrix(q, v),
    "regressor": lambda s, q, v, a: s.regressor(q, v, a),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_batch_equals_its_items(name):
    skeleton, call = SKELETONS["forest 0"], CALLS[name]
    q, v = map(np.array, zip(*(gentle_state(skeleton, seed) for seed in range(70)), strict=True))
    expected = [call(skeleton, *state, v[0]) for state in zip(q, v, strict=True)]
    assert_array_equal(call(skeleton, q[:, None], v[:, None], v[0])[:, 0], expected)


def test_a_skeleton_without_freedoms_has_empty_terms():
    skeleton = carrying(cd.Fixed())
    shapes = [call(skeleton, [], [], []).shape for call in CALLS.values()]
    assert shapes == [(1, 6), (1, 6), (6, 0), (3, 0), (6, 0), (0, 0), (0, 10)]


def test_bad_arguments_are_named():
    skeleton = SKELETONS["plain forest 0"]
    q, v = gentle_state(skeleton, 0)
    for entry in range(skeleton.nv):
        bad = np.where(np.arange(skeleton.nv) == entry, np.nan, v)
        with pytest.raises(cd.InputError, match="v must be finite"):
            skeleton.jacobian_rate(q, bad, "b0")
        with pytest.raises(cd.InputError, match="a must be finite"):
            skeleton.regressor(q, v, bad)
    with pytest.raises(cd.InputError, match="overflows"):
        skeleton.body_accelerations(q, 1e200 * v, v)
    with pytest.raises(cd.InputError, match="no body named 'foot'"):
        skeleton.jacobian_rate(q, v, "foot")
    with pytest.raises(cd.InputError, match="point must be finite"):
        skeleton.jacobian_rate(q, v, "b0", np.array([0, np.nan, 0]))
    massless = cd.Skeleton([cd.Body("frame", joint=cd.Hinge((0, 0, 1)))])
    for method in (massless.com_jacobian, massless.centroidal_matrix):
        with pytest.raises(cd.ModelError, match="without mass"):
            method([0.0])


def test_changed_inertias_reach_the_merged_links():
    go1 = robot("Go1").skeleton
    q, v = go1.random_q(0), np.ones(go1.nv)
    before = go1.inverse_dynamics(q, v, v)
    for name, value in {"mass": 2.0, "com": (0.1, 0, 0), "inertia": np.eye(3)}.items():
        changed = go1.with_parameters({f"FL_foot.{name}": value})
        torques = changed.inverse_dynamics(q, v, v)
        assert_allclose(torques, cd.Skeleton(changed.bodies).inverse_dynamics(q, v, v), atol=1e-12)
        assert np.abs(torques - before).max() > 1e-3
    assert_array_equal(go1.inverse_dynamics(q, v, v), before)
