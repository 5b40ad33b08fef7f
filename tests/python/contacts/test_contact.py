import pickle

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, cube, each_method, floor_force, loose, on_floor, pose, run
from numpy.testing import assert_allclose, assert_array_equal

SHAPES = [
    cd.Sphere(0.05),
    cd.Capsule(0.03, 0.1),
    cd.Cylinder(0.05, 0.06),
    cd.Box((0.06, 0.08, 0.1)),
    cd.Mesh(np.random.default_rng(0).uniform(-0.06, 0.06, (20, 3))),
]


def heap(count, seed=0):
    rng = np.random.default_rng(seed)
    places = [pose((*rng.uniform(-0.03, 0.03, 2), 0.1 + 0.2 * k), rng.normal(size=3)) for k in range(count)]
    return on_floor(*(loose(f"body{k}", SHAPES[k % 5], place) for k, place in enumerate(places)))


@each_method
def test_a_light_box_carries_a_heavy_one(method):
    simulation = run(on_floor(cube("light", 0.05), cube("heavy", 0.15, mass=1000)), 5, method=method)
    assert np.abs(simulation.q - simulation.skeleton.neutral()).max() < 1e-6
    assert_allclose(floor_force(simulation), [0, 0, 9819.81], atol=1e-3)


@each_method
def test_a_heavy_box_that_is_dropped_does_not_crush_a_light_one(method):
    motion = on_floor(cube("light", 0.05), cube("heavy", 0.35, mass=1000)).simulate(1, DT, method=method)
    assert (motion.body_poses[:, :, 2, 3] - [0.05, 0.15]).min() > -1e-6


@pytest.mark.parametrize("shape", [cd.Box((0.1, 0.1, 0.1)), cd.Cylinder(0.06, 0.1)])
@pytest.mark.parametrize("disorder", [0, 1])
@each_method
def test_a_stack_of_ten_stands(method, shape, disorder):
    rng = np.random.default_rng(1)
    places = [
        pose(
            (*(0.005 * disorder * rng.normal(size=2)), 0.05 + (0.1 + 0.002 * disorder) * k),
            (0, 0, disorder * k),
        )
        for k in range(10)
    ]
    simulation = run(
        on_floor(*(loose(f"body{k}", shape, place) for k, place in enumerate(places))), 1, method=method
    )
    assert_allclose(simulation.body_poses[:, 2, 3], 0.05 + 0.1 * np.arange(10), atol=1e-5)
    assert_allclose(simulation.body_poses[:, :2, 3], np.array(places)[:, :2, 3], atol=1e-5)
    assert np.abs(simulation.v).max() < 1e-6


@pytest.mark.parametrize("height", [0.05, 0.3, 1.0, 1.013, 5.0])
@each_method
def test_a_ball_rebounds_to_the_square_of_its_restitution(method, height):
    ball = on_floor(loose("ball", cd.Sphere(0.05, restitution=0.8), (0, 0, 0.05 + height)))
    motion = ball.simulate(2.2 * np.sqrt(2 * height / G), DT, method=method)
    above = height + motion.q[:, 2]
    assert above[np.argmin(above) :].max() == pytest.approx(0.64 * height, rel=0.002)
    assert above.min() > -1e-9


def test_a_bouncing_ball_comes_to_rest():
    simulation = run(on_floor(loose("ball", cd.Sphere(0.05, restitution=0.8), (0, 0, 0.15))), 2)
    assert np.abs(simulation.v).max() < 1e-9


@pytest.mark.parametrize("gap", [0, 0.0123])
def test_colliding_balls_follow_newton(gap):
    shape = cd.Sphere(0.05, restitution=0.5)
    balls = [loose("a", shape, (0, 0, 0), mass=1), loose("b", shape, (0.1 + gap, 0, 0), mass=3)]
    simulation = run(cd.Skeleton(balls, gravity=(0, 0, 0)), 0.1, v=2 * np.eye(12)[3])
    assert_allclose(simulation.v[[3, 9]], [-0.25, 0.75], atol=1e-8)


def test_a_bullet_does_not_pass_through_a_thin_wall():
    wall = cd.Box((0.001, 1, 1), pose=(1, 0, 0))
    skeleton = cd.Skeleton([loose("bullet", cd.Sphere(0.005), (0, 0, 0))], world=[wall], gravity=(0, 0, 0))
    assert run(skeleton, 0.1, v=[0, 0, 0, 300, 0, 0]).q[0] == pytest.approx(0.9945)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: type(shape).__name__)
@pytest.mark.parametrize(
    "ground", [cd.Plane(), cd.Box((9, 9, 1), pose=(0, 0, -0.5)), cd.Cylinder(5, 1, pose=(0, 0, -0.5))]
)
def test_every_shape_lands_without_sinking_or_gaining_energy(shape, ground):
    skeleton = cd.Skeleton([loose("body", shape, pose((0, 0, 0.3), (0.3, 0.5, 0.7)))], world=[ground])
    motion = skeleton.simulate(1.5, DT)
    assert min(contact.gap for row in motion.contacts for contact in row) > -1e-4
    assert np.diff(motion.energy).max() < 1e-4 * motion.energy[0]
    lift = np.mean([sum(contact.force[2] for contact in row) for row in motion.contacts[-100:]])
    assert lift == pytest.approx(skeleton.mass * G, rel=0.02)


def test_overlapping_bodies_part_gently():
    motion = on_floor(cube("lower", 0.02), cube("upper", 0.08)).simulate(1.5, DT)
    assert np.abs(motion.v).max() < 0.21
    assert_allclose(motion.body_poses[-1, :, 2, 3], [0.05, 0.15], atol=1e-5)


def test_an_overlap_that_cannot_be_undone_is_named():
    skeleton = on_floor(
        cd.Body("sled", joint=cd.Slider((1, 0, 0)), shapes=[cd.Sphere(0.1, pose=(0, 0, 0.09))])
    )
    with pytest.warns(cd.CondyleWarning, match="the world and body 'sled' overlap"):
        assert run(skeleton, 0.1, v=[1]).v[0] == pytest.approx(1)


def test_a_body_that_is_crushed_is_named():
    press = cd.Body(
        "press", joint=cd.Slider((0, 0, -1), locked=True), in_parent=(0, 0, 0.2), shapes=[cd.Sphere(0.05)]
    )
    with pytest.raises(cd.SimulationError, match=r"the contact of .*body 'box'.* cannot be kept"):
        run(on_floor(cube("box", 0.05), press), 1, v=np.eye(7)[6])


def raft(load):
    """A plate on 36 cubes: one island of 864 rows."""
    cubes = [
        loose(f"cube{k}", cd.Box((0.1, 0.1, 0.1)), (0.2 * (k % 6), 0.2 * (k // 6), 0.05)) for k in range(36)
    ]
    return on_floor(*cubes, loose("plate", cd.Box((1.2, 1.2, 0.1)), (0.5, 0.5, 0.15), mass=load))


@pytest.mark.parametrize("load", [10, 1e5])
def test_a_large_island_stays_at_rest(load):
    simulation = run(raft(load), 0.1)
    assert len(simulation.contacts) > 200
    assert np.abs(simulation.q - simulation.skeleton.neutral()).max() < 1e-7
    assert floor_force(simulation)[2] == pytest.approx((36 + load) * G, rel=1e-4)


@each_method
def test_a_stack_of_a_hundred_does_not_sag(method):
    simulation = run(on_floor(*(cube(f"box{k}", 0.05 + 0.1 * k) for k in range(100))), 0.5, method=method)
    assert np.abs(simulation.q - simulation.skeleton.neutral()).max() < 1e-7


def heap_in_a_bin(seed):
    walls = [
        cd.Plane(pose=pose(-0.12 * d, np.cross((0, 0, np.pi / 2), d)))
        for d in np.vstack([np.eye(3)[:2], -np.eye(3)[:2]])
    ]
    return heap(8, seed).replace(world=[cd.Plane(), *walls])


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_bodies_that_jam_in_a_heap_are_not_thrown_apart():
    for seed in range(1, 31):
        energy = heap_in_a_bin(seed).simulate(1, DT).energy
        assert np.diff(energy).max() < 1e-2 * energy[0], seed


def test_a_mixed_heap_settles_in_a_bin():
    motion = heap_in_a_bin(0).simulate(1.5, DT)
    assert min(contact.gap for contact in motion.contacts[-1]) > -1e-5
    assert np.diff(motion.energy).max() < 1e-4 * motion.energy[0]
    assert motion.skeleton.energy(motion.q[-1], motion.v[-1]).kinetic < 1e-3 * motion.energy[0]


def test_a_restored_run_repeats_bit_for_bit():
    skeleton = heap(30)
    simulation = run(skeleton, 0.8)
    assert len(simulation.contacts) > 5
    snapshot = simulation.snapshot()
    simulation.step(n=500)
    q, v = simulation.q, simulation.v
    for again in (simulation, cd.Simulation(skeleton, DT)):
        again.restore(snapshot)
        again.step(n=500)
        assert_array_equal(again.q, q)
        assert_array_equal(again.v, v)


def test_contacts_report_bodies_point_normal_and_force(tmp_path):
    skeleton = on_floor(
        loose("ball", cd.Sphere(0.05), (0, 0, 0.15), mass=2), cube("box", 0.05), cube("high", 3)
    )
    simulation = cd.Simulation(skeleton, DT)
    motion = simulation.run(5 * DT)
    (contact,) = (contact for contact in simulation.contacts if contact.body_a == "ball")
    assert contact.body_b == "box"
    assert_allclose(
        [contact.point, contact.normal, contact.force], [(0, 0, 0.1), (0, 0, -1), (0, 0, -2 * G)], atol=1e-7
    )
    assert [c.force[2] for c in simulation.contacts if c.body_a is None] == pytest.approx(
        [0.75 * G] * 4, rel=1e-4
    )
    assert (
        simulation.touching("box", "ball") and simulation.touching("ball") and not simulation.touching("high")
    )
    assert not simulation.touching("ball", "high")
    with pytest.raises(cd.InputError, match="no body named 'bal'"):
        simulation.touching("bal")
    motion.save(tmp_path / "motion.npz")
    for copy in (motion, cd.load(tmp_path / "motion.npz"), pickle.loads(pickle.dumps(motion))):
        assert [len(row) for row in copy.contacts] == [0, 5, 5, 5, 5, 5]
        assert_array_equal([c.force for c in copy.contacts[-1]], [c.force for c in simulation.contacts])


def test_neighbours_and_excluded_pairs_do_not_collide():
    def ball(name, parent, joint):
        return cd.Body(name, parent, joint=joint, in_parent=(0.01, 0, 0), shapes=[cd.Sphere(0.1)])

    def collide(*bodies, **keywords):
        try:
            cd.Simulation(cd.Skeleton(bodies, **keywords), DT, method="euler")
        except cd.ModelError as error:
            return "contacts" in str(error)
        return False

    hinge = cd.Hinge((0, 0, 1))
    a, b = ball("a", None, hinge), ball("b", "a", hinge)
    assert not collide(a, b)
    assert not collide(a, cd.Body("cross", "a", joint=cd.Hinge((1, 0, 0))), ball("b", "cross", hinge))
    assert not collide(a, ball("welded", "a", cd.Fixed()), ball("b", "welded", hinge))
    assert not collide(ball("a", None, cd.Fixed()), b)
    assert collide(a, ball("b", "a", cd.Free()))
    assert collide(a, b, ball("c", "b", hinge))
    assert not collide(a, b, ball("c", "b", hinge), exclude=[("c", "a")])
    assert collide(a, world=[cd.Plane()])
    assert not collide(a, world=[cd.Plane()], exclude=[("a", None)])
    assert not collide(a, world=[cd.Plane(collide=False)])


def test_contacts_can_be_left_out():
    assert run(on_floor(cube("box", 0.05)), 1, ignore="contacts").v[5] == pytest.approx(-G)
