"""Islands that are too large to pivot, and rows that cannot all be held."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, X, Y, Z, each_method, floor_force, loose, on_floor, parallelogram, pose, run
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = each_method


def bar(name, parent, place, along):
    inertia = (1e-3, 1e-3, 1e-3)
    return cd.Body(name, parent, joint=cd.Hinge(Y), in_parent=place, mass=1, com=along / 20, inertia=inertia)


def test_a_ladder_of_loops_moves_as_in_minimal_coordinates(method):
    bodies, loops = [], []
    for k in range(40):
        for rail, top in (("left", 0 * X), ("right", 0.1 * X)):
            bodies.append(bar(f"{rail}{k}", f"{rail}{k - 1}" if k else None, -0.1 * Z if k else top, -Z))
        bodies.append(bar(f"rung{k}", f"left{k}", -0.1 * Z, X))
        loops.append(cd.Loop(f"rung{k}", 0.1 * X, f"right{k}", -0.1 * Z, joint=cd.Hinge(Y)))
    ladder, slopes = cd.Skeleton(bodies, loops=loops), 0.2 * np.sin(0.1 * np.arange(40) + 1)
    bends = np.diff(slopes, prepend=0)
    q = np.column_stack([bends, bends, -slopes]).ravel()
    # Each cell is a parallelogram, so the slopes are minimal coordinates.
    steps = np.eye(40) - np.eye(40, k=-1)
    basis = np.stack([steps, steps, -np.eye(40)], axis=1).reshape(120, 40)
    tree = ladder.replace(loops=())
    loads = -basis.T @ tree.inverse_dynamics(q, q, 0 * q)
    expected = basis @ np.linalg.solve(basis.T @ tree.mass_matrix(q) @ basis, loads)
    assert_allclose(ladder.forward_dynamics(q, q), expected, atol=1e-7)
    motion = ladder.simulate(0.1, 1e-3, q=q, method=method)
    assert_allclose(
        motion.q[-1], run(ladder, 0.1, 1e-3, q=q, method="rk4").q, atol=1e-4 if method == "sdirk2" else 2e-3
    )
    assert motion.joint_gap.max() < 1e-8


@pytest.mark.parametrize("count", [2, 5, 40])
def test_a_chain_on_the_floor_slides_alike_at_any_length(method, count):
    capsule = cd.Capsule(0.02, 0.05, pose=pose(0.05 * X, np.pi / 2 * Y), friction=0.4)
    links = [loose("link0", capsule, 0.02 * Z)]
    for k in range(1, count):
        links.append(
            cd.Body(f"link{k}", f"link{k - 1}", joint=cd.Ball(), in_parent=0.1 * X, shapes=[capsule])
        )
    chain = on_floor(*links)
    simulation = run(chain, 0.1, v=np.eye(chain.nv)[3], method=method)
    assert simulation.v[3] == pytest.approx(1 - 0.04 * G, rel=1e-3)
    simulation.step(n=150)
    assert np.abs(simulation.v).max() < 1e-7


def test_a_pile_settles_and_repeats(method):
    rng, box = np.random.default_rng(0), cd.Box((0.1, 0.1, 0.1))
    cells = np.mgrid[:3, :3, :3].reshape(3, -1).T
    places = [
        pose(0.11 * cell + (0.03 * cell[2], 0.02 * cell[2], 0.06), 0.03 * rng.normal(size=3))
        for cell in cells
    ]
    pile = on_floor(*(loose(f"box{k}", box, place) for k, place in enumerate(places)))
    simulation = run(pile, 0.06, method=method)
    snapshot = simulation.snapshot()
    motion = simulation.run(0.8, progress=False)
    assert np.diff(motion.energy).max() < 1e-4 * motion.energy[0]
    assert min(contact.gap for contact in simulation.contacts) > -1e-5
    assert np.abs(simulation.v).max() < 1e-4
    assert floor_force(simulation)[2] == pytest.approx(27 * G, rel=1e-3)
    simulation.restore(snapshot)
    simulation.step(n=30)
    assert_array_equal(simulation.q, motion.q[30])


@pytest.mark.parametrize("joint", [cd.Ball(damping=0.05), cd.Hinge(Y, damping=0.05)])
def test_capsules_that_start_at_one_joint_are_named_and_move_as_if_excluded(method, joint):
    bodies, capsule = [loose("hub", cd.Sphere(0.05), 0.2 * Z)], cd.Capsule(0.03, 0.3, pose=0.15 * Z)
    for k, angle in enumerate(np.arange(5) * 0.4 * np.pi):
        place = pose(turn=angle * Z) @ pose(turn=1.2 * Y)
        bodies.append(cd.Body(f"leg{k}", "hub", joint=joint, in_parent=place, shapes=[capsule]))
    star = on_floor(*bodies)
    with pytest.warns(cd.CondyleWarning, match="body 'leg0' and body 'leg1' overlap"):
        simulation = run(star, 0.5, method=method)
    apart = star.replace(exclude=[(f"leg{a}", f"leg{b}") for a in range(5) for b in range(a)])
    expected = run(apart, 0.5, method=method)
    assert_allclose(simulation.q, expected.q, atol=1e-6)
    assert simulation.report.solves <= 1.1 * expected.report.solves


@pytest.mark.parametrize("dt", [1e-3, 1e-2])
@pytest.mark.parametrize("skew", [1e-7, 1e-6])
def test_a_linkage_whose_axes_are_not_quite_parallel_still_swings(method, dt, skew):
    flat = parallelogram()
    left, coupler, right = flat.bodies
    skewed = flat.replace(bodies=[left, coupler.replace(joint=cd.Hinge((skew, 1, skew))), right])
    start = {"v": [2, -2, 2], "method": method}
    motion = skewed.simulate(1, dt, **start)
    assert_allclose(motion.q, flat.simulate(1, dt, **start).q, atol=2e-3)
    assert motion.joint_gap.max() < 10 * skew


def test_a_run_with_redundant_loops_is_smooth_in_its_inputs(method):
    linkage, torques = parallelogram(2, (0.3, 0.5, -0.7)), np.linspace(0, 1e-6, 9)
    ends = [
        linkage.simulate(0.5, DT, q=[1, -1, 1], control=[torque, 0, 0], method=method).v[-1, 0]
        for torque in torques
    ]
    assert np.abs(np.diff(ends, 2)).max() < 1e-11


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
@pytest.mark.parametrize("friction", [0, 1])
def test_balls_that_meet_half_offset_keep_their_angular_momentum(method, restitution, friction):
    ball = cd.Sphere(0.05, restitution=restitution, friction=friction)
    for ahead in np.linspace(0.3, 0.333, 5):
        balls = cd.Skeleton([loose("a", ball, 0 * X), loose("b", ball, (ahead, 0.05, 0))], gravity=(0, 0, 0))
        motion = balls.simulate(0.5, 1 / 60, v=2 * np.eye(12)[3], method=method)
        assert np.abs(motion.v[-1, 9:]).max() > 0.3
        assert_allclose(motion.momentum[:, :3], 0, atol=1e-3 * 0.025 * motion.momentum[0, 3])
