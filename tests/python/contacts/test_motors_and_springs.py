import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, loose, run
from joint_zoo import every_kind
from numpy.testing import assert_allclose


def driven(joint, max_torque, **keywords):
    wheel = cd.Body("wheel", joint=joint, mass=2, inertia=(0.1, 0.1, 0.1))
    return cd.Simulation(
        cd.Skeleton([wheel], gravity=(0, 0, 0), motors=[cd.Motor("wheel", max_torque)]), DT, **keywords
    )


def test_a_motor_gives_its_torque_until_it_has_its_speed():
    simulation = driven(cd.Hinge((0, 0, 1)), 0.5)
    simulation.step(speeds=[3], n=200)
    assert simulation.v[0] == pytest.approx(0.5 / 0.1 * 0.4)
    simulation.step(n=200)
    assert simulation.v[0] == pytest.approx(3, abs=1e-9)
    simulation.step([-0.49], n=200)
    assert simulation.v[0] == pytest.approx(3, abs=1e-9)
    simulation.step([-0.6], n=200)
    assert simulation.v[0] == pytest.approx(3 - 0.1 / 0.1 * 0.4)


@pytest.mark.parametrize("name", [name for name, joint in every_kind().items() if joint.nv == 1])
def test_a_motor_drives_any_joint_of_one_coordinate(name):
    simulation = driven(every_kind()[name], 1e4)
    start = simulation.q[0]
    simulation.step(speeds=[0.5], n=100)
    assert_allclose([simulation.q[0] - start, simulation.v[0]], [0.1, 0.5], atol=1e-8)


@pytest.mark.parametrize("axis", np.eye(3))
@pytest.mark.parametrize("max_torque", [100, 1e4])
def test_a_motor_stops_at_a_limit_and_leaves_it_again(axis, max_torque):
    simulation = driven(cd.Hinge(axis, limits=(-1, 0.5)), max_torque, method="implicit")
    simulation.step(speeds=[1], n=1000)
    assert simulation.q[0] == pytest.approx(0.5, abs=1e-6)
    simulation.step(speeds=[-1], n=150)
    assert simulation.q[0] == pytest.approx(0.2, abs=1e-6)


@pytest.mark.parametrize(("max_torque", "speed"), [(0.9, 0), (1.1, 0.1 / 0.1 * 0.2)])
def test_a_motor_must_beat_dry_friction(max_torque, speed):
    simulation = driven(cd.Hinge((0, 0, 1), friction=1), max_torque)
    simulation.step(speeds=[5], n=100)
    assert simulation.v[0] == pytest.approx(speed, abs=1e-8)


def hanging(place, **spring):
    bob = loose("bob", cd.Sphere(0.05, collide=False), place, mass=1)
    return cd.Skeleton([bob], springs=[cd.Spring(None, (0, 0, 0), "bob", (0, 0, 0), **spring)])


@pytest.mark.parametrize("stiffness", [1e3, 1e5, 1e10])
@pytest.mark.parametrize("length", [0, 0.5])
def test_a_spring_of_any_stiffness_sags_by_its_load(stiffness, length):
    simulation = run(hanging((0, 0, -length), stiffness=stiffness, damping=10, length=length), 3, dt=1 / 60)
    assert simulation.q[2] == pytest.approx(-G / stiffness, rel=1e-5)


def test_a_stiff_spring_swings_like_a_rod():
    motion = hanging((1, 0, 0), stiffness=1e10, length=1).simulate(2, 1 / 60)
    bob = motion.body_poses[:, 0, :3, 3]
    assert_allclose(np.linalg.norm(bob, axis=1), 1, atol=1e-7)
    assert bob[:, 0].min() < -0.9
    assert motion.energy.max() < 1e-6


@pytest.mark.parametrize("length", [0, 0.3])
def test_springs_between_bodies_agree_with_rk4(length):
    box = cd.Box((0.1, 0.2, 0.3), collide=False)
    bodies = [cd.Body("a", joint=cd.Ball(), in_child=(0, 0, 0.2), shapes=[box]), loose("b", box, (0.4, 0, 0))]
    spring = cd.Spring("a", (0.05, 0.1, 0), "b", (0, 0.05, 0.1), stiffness=200, damping=5, length=length)
    skeleton = cd.Skeleton(bodies, springs=[spring])
    exact = run(skeleton, 0.3, dt=1e-4, method="rk4").q
    coarse, fine = (np.abs(run(skeleton, 0.3, dt=dt).q - exact).max() for dt in (4e-4, 1e-4))
    assert fine < 0.3 * coarse < 0.01
