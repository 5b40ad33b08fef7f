"""Kinematics and dynamics against closed forms and against each other, on trees with every kind of joint."""

import condyle as cd
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from trees import any_joint, gentle_state, random_pose, random_tree, rod, rotor

SEEDS = range(8)


def body_velocities(skeleton, q, v):
    """Of each centre of mass, with the angular velocity first."""
    return np.array([skeleton.jacobian(q, body.name, body.com) @ v for body in skeleton.bodies])


def sprung_joint(rng):
    joint = any_joint(rng)
    gains = rng.uniform(0.5, 3, (3, joint.nv))
    return joint.replace(stiffness=gains[0], damping=gains[1], armature=gains[2] / 20)


@pytest.mark.parametrize("seed", SEEDS)
def test_forward_inverts_inverse_dynamics(seed):
    rng = np.random.default_rng(seed)
    skeleton = random_tree(seed, joint=sprung_joint)
    q, v = gentle_state(skeleton, seed)
    tau, wrenches = rng.normal(size=skeleton.nv), {"b3": rng.normal(size=6), "b6": rng.normal(size=6)}
    a = skeleton.forward_dynamics(q, v, tau, wrenches=wrenches)
    np.testing.assert_allclose(skeleton.inverse_dynamics(q, v, a, wrenches=wrenches), tau, atol=1e-9)
    mapped = sum(skeleton.jacobian(q, name).T @ wrench for name, wrench in wrenches.items())
    np.testing.assert_allclose(skeleton.forward_dynamics(q, v, tau + mapped), a, atol=1e-9)
    np.testing.assert_allclose(skeleton.mass_matrix(q) @ skeleton.solve_mass(q, tau), tau, atol=1e-9)
    for columns in (np.outer(tau, [1, -2]), np.eye(skeleton.nv)):
        solved = skeleton.solve_mass(q, columns)
        np.testing.assert_allclose(skeleton.mass_matrix(q) @ solved, columns, atol=1e-9)
        np.testing.assert_array_equal(skeleton.solve_mass(q[None], columns.T), solved.T)
    with pytest.raises(cd.InputError, match="rows or columns"):
        skeleton.solve_mass(q, np.outer(tau, v))


@pytest.mark.parametrize("seed", SEEDS)
def test_trees_that_are_mostly_hinges_on_coordinate_axes(seed):
    """These take a kernel of their own. The inverse dynamics judge it."""
    rng, trunk = np.random.default_rng(seed), random_tree(seed, joint=sprung_joint).bodies
    bodies = list(trunk)
    for body in trunk:
        for k in range(5):
            joint = cd.Hinge(np.eye(3)[rng.integers(3)], armature=0.01 * (k % 2), locked=k == 3)
            parent = bodies[-1].name if k else body.name
            bodies.append(rod(f"{body.name}.{k}", parent, joint=joint, in_parent=rng.normal(0, 0.1, 3)))
    skeleton = cd.Skeleton(bodies)
    q, v = np.stack([gentle_state(skeleton, k)[0] for k in range(9)]), rng.normal(size=(9, skeleton.nv))
    tau, wrenches = rng.normal(size=skeleton.nv), {"b3.2": rng.normal(size=6)}
    a = skeleton.forward_dynamics(q, v, tau, wrenches=wrenches)
    locked = np.concatenate([body.joint.locked for body in bodies])
    needed = skeleton.inverse_dynamics(q, v, a, wrenches=wrenches)
    np.testing.assert_allclose((needed - tau)[:, ~locked], 0, atol=1e-8)
    assert not a[:, locked].any()
    np.testing.assert_array_equal(a[5], skeleton.forward_dynamics(q[5], v[5], tau, wrenches=wrenches))


@pytest.mark.parametrize("seed", SEEDS)
def test_static_torques_are_the_gradient_of_the_potential(seed):
    rng = np.random.default_rng(seed)
    skeleton = random_tree(
        seed,
        joint=sprung_joint,
        springs=[cd.Spring("b1", (0.1, 0, 0), "b7", (0, 0.2, 0), stiffness=30, length=0.2)],
        tethers=[cd.Tether("b5", stiffness=rng.uniform(1, 9, 6))],
    )
    q, rest = gentle_state(skeleton, seed)[0], np.zeros(skeleton.nv)
    ahead, behind = (skeleton.integrate(q, step * np.eye(skeleton.nv)) for step in (1e-6, -1e-6))
    gradient = (skeleton.energy(ahead, rest).potential - skeleton.energy(behind, rest).potential) / 2e-6
    np.testing.assert_allclose(skeleton.inverse_dynamics(q, rest, rest), gradient, atol=1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_totals_are_sums_over_the_bodies(seed):
    skeleton = random_tree(seed, joint=any_joint)
    q, v = gentle_state(skeleton, seed)
    total, weighted = np.zeros(6), np.zeros(3)
    for body, pose, velocity in zip(
        skeleton.bodies, skeleton.body_poses(q), body_velocities(skeleton, q, v), strict=True
    ):
        rotation, centre, linear = pose[:3, :3], (pose @ [*body.com, 1])[:3], body.mass * velocity[3:]
        total += [*rotation @ body.inertia @ rotation.T @ velocity[:3] + np.cross(centre, linear), *linear]
        weighted += body.mass * centre
    np.testing.assert_allclose(skeleton.momentum(q, v), total, atol=1e-11)
    np.testing.assert_allclose(skeleton.center_of_mass(q), weighted / skeleton.mass, atol=1e-12)
    assert skeleton.energy(q, v).kinetic == pytest.approx(v @ skeleton.mass_matrix(q) @ v / 2)
    np.testing.assert_allclose(skeleton.difference(q, skeleton.integrate(q, v)), v, atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_constraint_rows_allow_the_joints_motions_and_no_others(seed):
    skeleton = random_tree(seed, joint=any_joint)
    q, v = gentle_state(skeleton, seed)
    rows = skeleton.constraint_jacobian(q)
    assert rows.shape == (48 - skeleton.nv, 48)
    assert np.linalg.matrix_rank(rows.toarray()) == rows.shape[0]
    np.testing.assert_allclose(rows @ body_velocities(skeleton, q, v).ravel(), 0, atol=1e-12)


@pytest.mark.parametrize("seed", SEEDS)
def test_hakenbergs_system_gives_the_accelerations_and_the_reactions(seed):
    skeleton, v = cd.examples.tumbler(seed)
    skeleton = skeleton.replace(gravity=(1, -2, 3))
    q, tau = skeleton.random_q(seed), np.random.default_rng(seed).normal(size=skeleton.nv)
    matrix, right = skeleton.constraint_system(q, v, tau)
    assert np.linalg.matrix_rank(matrix) == 5 * 4 + 3 * 3
    unknowns = np.linalg.lstsq(matrix, right, rcond=1e-12)[0].reshape(-1, 2, 3)

    forces = np.array([body.mass * skeleton.gravity for body in skeleton.bodies])
    poses, reactions = skeleton.body_poses(q), skeleton.joint_reactions(q, v, tau)
    forces[0] += poses[0, :3, :3] @ tau[3:6]
    for index, (force, couple) in enumerate(unknowns, 1):
        body, axes = skeleton.bodies[index], poses[index, :3, :3]
        forces[index] -= force
        forces[skeleton.body_names.index(body.parent)] += force
        directions = body.joint.jacobian(body.joint.neutral)[:3]
        bearing = np.cross(axes @ directions[:, 0], couple) if body.joint.nv == 1 else np.zeros(3)
        torque = directions @ tau[skeleton.v_slice(body.name)] - axes.T @ bearing
        np.testing.assert_allclose(reactions[index], [*torque, *-axes.T @ force], atol=1e-8)

    a, h = skeleton.forward_dynamics(q, v, tau), 1e-6
    ahead, behind = (body_velocities(skeleton, skeleton.integrate(q, t * v), v + t * a) for t in (h, -h))
    masses = np.array([[body.mass] for body in skeleton.bodies])
    np.testing.assert_allclose(forces / masses, (ahead - behind)[:, 3:] / (2 * h), atol=1e-6)


def test_hakenbergs_system_refuses_other_joints():
    with pytest.raises(cd.ModelError, match="joint 'rotor'"):
        rotor(cd.Slider((1, 0, 0))).constraint_system([0], [0])


def test_a_hanging_rod_loads_its_joint_with_its_weight_in_the_joint_frame():
    frame = random_pose(np.random.default_rng(0), reach=0)
    skeleton = cd.Skeleton([rod(joint=cd.Ball(), mass=2, in_parent=frame, in_child=frame)])
    weight = frame[:3, :3].T @ [0, 0, 2 * 9.81]
    np.testing.assert_allclose(
        skeleton.joint_reactions(skeleton.neutral(), [0, 0, 0]), [[0, 0, 0, *weight]], atol=1e-12
    )


def test_a_massless_link_between_two_sliders():
    skeleton = cd.Skeleton(
        [
            cd.Body("carriage", joint=cd.Slider((1, 0, 0))),
            cd.Body("load", "carriage", joint=cd.Slider((0, 0, 1)), mass=2),
        ]
    )
    np.testing.assert_allclose(skeleton.mass_matrix([0, 0]), np.diag([2, 2]))
    np.testing.assert_allclose(skeleton.forward_dynamics([0, 0], [0, 0]), [0, -9.81])


def test_a_locked_coordinate_keeps_its_speed_and_the_rest_feel_it():
    free = cd.Skeleton(
        [rod("a", joint=cd.Hinge((0, 1, 0))), rod("b", "a", joint=cd.Ball(), in_parent=(0, 0, -1))]
    )
    locked = free.replace(
        bodies=[free.bodies[0], free.bodies[1].replace(joint=cd.Ball(locked=[False, True, False]))]
    )
    q, v = gentle_state(free, 0)
    a = locked.forward_dynamics(q, v)
    assert a[2] == 0
    np.testing.assert_allclose(free.inverse_dynamics(q, v, a)[[0, 1, 3]], 0, atol=1e-12)
    np.testing.assert_array_equal(locked.mass_matrix(q), free.mass_matrix(q))
    for method in ("implicit", "conserving", "euler", "rk4"):
        assert (locked.simulate(0.2, 1e-3, q=q, v=v, method=method).v[:, 2] == v[2]).all()


@pytest.mark.parametrize("joint", [cd.Ball(), cd.Free()])
def test_quaternions_are_scipys(joint):
    skeleton, shift = rotor(joint), np.zeros(joint.nq - 4)
    quarter_turn = skeleton.body_poses([*shift, 0, 0, 1, 1])[0, :3, :3]
    np.testing.assert_allclose(quarter_turn @ [1, 0, 0], [0, 1, 0], atol=1e-15)
    for rotation in Rotation.random(20, 0):
        np.testing.assert_allclose(
            skeleton.body_poses([*shift, *rotation.as_quat()])[0, :3, :3], rotation.as_matrix(), atol=1e-14
        )
        stepped = skeleton.integrate(skeleton.neutral(), [*rotation.as_rotvec(), *shift])
        np.testing.assert_allclose(stepped[-4:], rotation.as_quat(canonical=True), atol=1e-14)


def test_mass_comes_from_shapes_where_it_is_not_given():
    shapes = [cd.Sphere(0.1, pose=(0.2, 0, 0)), cd.Sphere(0.1, pose=(0.4, 0, 0))]
    body = cd.Body("dumbbell", joint=cd.Free(), shapes=shapes)
    assert body.mass == pytest.approx(2 * 1000 * 4 / 3 * np.pi * 1e-3)
    scaled = body.replace(mass=2)
    np.testing.assert_allclose(scaled.com, [0.3, 0, 0])
    np.testing.assert_allclose(scaled.inertia, np.diag([0.008, 0.028, 0.028]), atol=1e-15)


def test_random_positions_keep_limits_and_locks():
    cone, limited = cd.Ball(limits=cd.Cone(0.3, 0.2)), cd.Hinge((0, 1, 0), limits=(7, 8))
    held = cd.Slider((1, 0, 0), default=0.4, locked=True)
    skeleton = cd.Skeleton([rod("a", joint=cone), rod("b", joint=limited), rod("c", joint=held)])
    q = np.array([skeleton.random_q(seed) for seed in range(200)])
    assert 0.28 < np.arccos(skeleton.body_poses(q)[:, 0, 2, 2]).max() <= 0.3
    assert 0.18 < np.abs(2 * np.arctan(q[:, 2] / q[:, 3])).max() <= 0.2
    assert 7 <= q[:, 4].min() < 7.1 < 7.9 < q[:, 4].max() <= 8
    assert (q[:, 5] == 0.4).all()
    np.testing.assert_array_equal(skeleton.random_q(5), q[5])
