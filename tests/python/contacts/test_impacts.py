"""Restitution where several points strike together or in quick succession."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, loose, on_floor, pose
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation


def box(turn, height, **surface):
    joint = cd.Free(default=[0, 0, height, *turn.as_quat()])
    return cd.Body("box", joint=joint, shapes=[cd.Box((0.1, 0.1, 0.1), **surface)])


@pytest.mark.parametrize("friction", [0, 0.5, 2])
@pytest.mark.parametrize("restitution", [0.8, 1])
def test_no_landing_gains_energy(restitution, friction):
    for seed in range(40):
        turn = Rotation.random(None, seed)
        scene = on_floor(box(turn, 0.1014, restitution=restitution, friction=friction), gravity=(0, 0, 0))
        energy = scene.simulate(0.04, DT, v=[0, 0, 0, *turn.inv().apply([0, 0, -4])]).energy
        assert energy.max() < 1.002 * energy[0], seed
        if (restitution, friction) == (1, 0):
            assert energy[-1] > 0.95 * energy[0], seed


def test_an_elastic_box_that_tumbles_for_long_does_not_wind_up():
    scene = on_floor(box(Rotation.random(None, 1), 1, restitution=1, friction=0))
    energy = scene.simulate(20, DT).energy
    assert energy.max() < 1.01 * energy[0]
    assert energy[-1] > 0.5 * energy[0]


def test_a_box_that_lands_flat_rebounds_flat():
    scene = on_floor(box(Rotation.identity(), 0.0613, restitution=0.6), gravity=(0, 0, 0))
    assert_allclose(scene.simulate(0.05, DT, v=[0, 0, 0, 0, 0, -1]).v[-1], [0, 0, 0, 0, 0, 0.6], atol=1e-8)


def test_an_impact_passes_down_a_row_of_balls_that_are_apart():
    ball = cd.Sphere(0.05, restitution=1)
    row = cd.Skeleton(
        [loose(f"ball{k}", ball, pose((0.1113 * k, 0, 0))) for k in range(4)], gravity=(0, 0, 0)
    )
    v = np.zeros((4, 6))
    v[0, 3] = 1
    assert_allclose(row.simulate(0.1, DT, v=v.ravel()).v[-1], v[::-1].ravel(), atol=1e-8)


@pytest.mark.parametrize("offset", [0, 0.2, 1])
def test_a_bounce_does_not_depend_on_where_the_frame_of_a_body_lies(offset):
    rod = cd.Capsule(0.02, 0.4, pose=(0, 0, offset), restitution=1, friction=0)
    scene = on_floor(cd.Body("rod", joint=cd.Free(), shapes=[rod]), gravity=(0, 0, 0))
    turn = Rotation.from_rotvec((0, 5.3, 0))
    q = [*((0, 0, 0.25) - turn.apply((0, 0, offset))), *turn.as_quat()]
    v = [0, 30, 0, *(turn.inv().apply((0, 0, -2)) - (30 * offset, 0, 0))]
    motion = scene.simulate(0.15, 1 / 60, q=q, v=v)
    assert any(motion.contacts)
    assert_allclose(motion.energy, motion.energy[0], rtol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_an_elastic_chain_does_not_wind_up(seed):
    rng, rod = (
        np.random.default_rng(seed),
        cd.Capsule(0.02, 0.2, pose=(0, 0, 0.15), restitution=1, friction=0),
    )
    bodies = [loose("link0", rod, pose((0, 0, 1.5), rng.normal(size=3)))]
    for k in range(1, 4):
        place = pose((0, 0, 0.3), rng.normal(0, 0.5, 3))
        bodies.append(cd.Body(f"link{k}", f"link{k - 1}", joint=cd.Ball(), in_parent=place, shapes=[rod]))
    energy = on_floor(*bodies).simulate(4, DT).energy
    assert energy.max() < 1.01 * energy[0]


@pytest.mark.parametrize("held", [{"friction": 10}, {"limits": (-5, 0), "stiffness": 1, "rest": 10}])
def test_a_blow_moves_a_joint_that_ten_newtons_hold(held):
    block = cd.Body("block", joint=cd.Slider((1, 0, 0), **held), mass=1, shapes=[cd.Box((0.1, 1, 1))])
    for lateness in np.linspace(0.01, 0.99, 15):
        ball = loose("ball", cd.Sphere(0.05, restitution=1), (0.11 + lateness * DT, 0, 0), mass=1)
        v = cd.Skeleton([ball, block], gravity=(0, 0, 0)).simulate(7 * DT, DT, v=[0, 0, 0, -1, 0, 0, 0]).v
        assert abs(v[-1, 3]) < 0.02
        assert v[:, 6].min() < -0.98


def test_a_ball_rebounds_from_a_resting_block_as_from_the_floor():
    block = loose("block", cd.Box((0.3, 0.3, 0.1)), (0, 0, 0.05), mass=100)
    ball = loose("ball", cd.Sphere(0.05, restitution=0.8), (0, 0, 1.15))
    heights = on_floor(ball, block).simulate(1, 1 / 60).body_poses[36:, 0, 2, 3] - 0.15
    assert heights.max() == pytest.approx(0.64, abs=1e-3)


def test_a_step_that_is_split_reports_the_forces_of_all_its_pieces():
    ball = loose("ball", cd.Sphere(0.05, restitution=0.8), (0, 0, 1), mass=1)
    wheel = cd.Body("wheel", joint=cd.Hinge((0, 0, 1)), mass=1, inertia=(1, 1, 1))
    motion = on_floor(ball, wheel).simulate(5, 1 / 60, v=[0, 0, 0, 0, 0, 0, 100])
    forces = [sum(contact.force[2] for contact in contacts) for contacts in motion.contacts[1:]]
    assert_allclose(forces, np.diff(motion.v[:, 5]) * 60 + G, atol=1e-6)
    assert len(motion.contacts[-1]) == 1
