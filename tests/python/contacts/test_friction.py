import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, cube, each_method, loose, on_floor, pose, run
from numpy.testing import assert_allclose


def slope(degrees, heading, shape):
    """A body on a tilted plane, and the direction downhill in its joint's frame."""
    tilt = pose(turn=np.radians(degrees) * np.array([-np.sin(heading), np.cos(heading), 0]))
    body = loose("body", shape, tilt @ pose((0, 0, 0.05)))
    return cd.Skeleton([body], world=[cd.Plane(pose=tilt)]), np.array([np.cos(heading), np.sin(heading), 0])


@pytest.mark.parametrize("heading", [0, 0.4, np.pi / 4, 2, 4])
@each_method
def test_a_box_holds_on_25_degrees_and_slides_on_30(method, heading):
    box = cd.Box((0.1, 0.1, 0.1), friction=0.5)
    assert np.linalg.norm(run(slope(25, heading, box)[0], 10, method=method).q[:3]) < 1e-9
    skeleton, downhill = slope(30, heading, box)
    assert_allclose(
        run(skeleton, 1, method=method).v, [0, 0, 0, *(G * (0.5 - 0.5 * np.sqrt(0.75)) * downhill)], atol=1e-4
    )


def test_static_friction_holds_what_sliding_friction_cannot_stop():
    skeleton, downhill = slope(25, 0.3, cd.Box((0.1, 0.1, 0.1), friction=(0.5, 0.3)))
    assert np.linalg.norm(run(skeleton, 1).q[:3]) < 1e-9
    gain = G * (np.sin(np.radians(25)) - 0.3 * np.cos(np.radians(25)))
    assert_allclose(
        run(skeleton, 1, v=[0, 0, 0, *(0.1 * downhill)]).v[3:], (0.1 + gain) * downhill, atol=1e-4
    )


def test_static_friction_returns_once_a_box_has_stopped():
    simulation = run(on_floor(cube("box", 0.05, friction=(0.6, 0.3))), 1, v=[0, 0, 0, 1, 0, 0])
    stopped = simulation.q[0]
    assert stopped == pytest.approx(1 / (2 * 0.3 * G), rel=0.01)
    simulation.step([0, 0, 0, 0.59 * G, 0, 0], n=200)
    assert simulation.q[0] == pytest.approx(stopped, abs=1e-9)
    simulation.step([0, 0, 0, 0.61 * G, 0, 0], n=200)
    assert simulation.v[3] == pytest.approx(0.31 * G * 200 * DT, rel=0.01)


@pytest.mark.parametrize(
    ("shape", "share"),
    [(cd.Sphere(0.05), 5 / 7), (cd.Cylinder(0.05, 0.2, pose=pose(turn=(np.pi / 2, 0, 0))), 2 / 3)],
)
def test_a_sliding_body_ends_up_rolling(shape, share):
    motion = on_floor(loose("body", shape.replace(friction=0.3), (0, 0, 0.05))).simulate(
        2, DT, v=[0, 0, 0, 2, 0, 0]
    )
    assert_allclose((motion.q[-1, :3] - motion.q[-101, :3]) / (100 * DT), [2 * share, 0, 0], atol=1e-5)
    assert motion.v[-1, 1] == pytest.approx(2 * share / 0.05, rel=1e-5)


@each_method
def test_a_pinched_sphere_does_not_creep(method):
    pad = cd.Box((0.02, 0.1, 0.1), friction=0.5)
    jaws = [
        cd.Body(f"jaw{side}", joint=cd.Slider((-side, 0, 0)), in_parent=(0.04 * side, 0, 0), shapes=[pad])
        for side in (-1, 1)
    ]
    simulation = cd.Simulation(
        cd.Skeleton([*jaws, loose("ball", cd.Sphere(0.03), (0, 0, 0), mass=0.1)]), DT, method=method
    )
    simulation.step([5, 5, 0, 0, 0, 0, 0, 0], n=5000)
    assert np.linalg.norm(simulation.q[2:5]) < 1e-9
    assert_allclose(
        [contact.force for contact in simulation.contacts], [(5, 0, 0.05 * G), (-5, 0, 0.05 * G)], atol=1e-6
    )


def test_a_spinning_box_is_braked_at_its_corners():
    simulation = run(on_floor(cube("box", 0.05, friction=0.2)), 0.1, v=[0, 0, 20, 0, 0, 0])
    braking = 0.2 * G * 0.05 * np.sqrt(2) / (0.1**2 / 6)
    assert_allclose(simulation.v, [0, 0, 20 - 0.1 * braking, 0, 0, 0], atol=1e-3)


def test_a_box_does_not_creep_on_a_turntable():
    table = cd.Body("table", joint=cd.Hinge((0, 0, 1)), shapes=[cd.Cylinder(1, 0.1, pose=(0, 0, -0.05))])
    box = cd.Body("box", joint=cd.Free(), in_parent=(0.5, 0, 0.05), shapes=[cd.Box((0.1, 0.1, 0.1))])
    scene = cd.Skeleton([table, box], motors=[cd.Motor("table", 1e4)])
    motion = scene.simulate(5, DT, v=[3, 0, 0, 3, 0, 1.5, 0], control=lambda *_: {"speeds": [3]})
    on_table = np.linalg.inv(motion.body_poses[:, 0]) @ motion.body_poses[:, 1]
    assert np.abs(on_table - on_table[0]).max() < 1e-5
