"""Restitution where several points strike together or in quick succession."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, loose, on_floor, pose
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
