from functools import partial

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, each_method, floor_force


@each_method
def test_the_hand_lifts_the_ball_and_holds_it(method, monkeypatch):
    monkeypatch.setattr("condyle.examples._contact.Simulation", partial(cd.Simulation, method=method))
    simulation, control = cd.examples.grasp()
    lift = simulation.run(1.5, control=control)
    assert lift.body_poses[-1, -1, 2, 3] - lift.body_poses[0, -1, 2, 3] == pytest.approx(0.1, abs=1e-4)
    hold = simulation.run(5, control=control, record_every=100)
    assert hold.t[[0, 1, -1]] == pytest.approx([1.5, 1.7, 6.5])
    assert np.abs(hold.body_poses[:, -1] - lift.body_poses[-1, -1]).max() < 1e-7
    # The normals all press the ball down, so friction is what carries it.
    assert all(contact.normal[2] < 0 for contact in simulation.contacts)
    assert sum(contact.force[2] for contact in simulation.contacts) == pytest.approx(0.1 * G)


@pytest.mark.parametrize("weakness", [{"friction": 0}, {"max_torque": 0.005}])
def test_a_slippery_or_weak_hand_loses_the_ball(weakness):
    simulation, control = cd.examples.grasp(**weakness)
    motion = simulation.run(2, control=control)
    assert np.ptp(motion.q[len(motion) // 4 :, 0]) > 0.09
    assert motion.body_poses[-1, -1, 2, 3] == pytest.approx(0.035, abs=1e-5)


@pytest.mark.parametrize(("dt", "depth"), [(DT, 1e-3), (1 / 60, 5e-3)])
def test_the_ragdoll_falls_and_lies_on_the_floor(dt, depth):
    doll = cd.examples.ragdoll()
    simulation = cd.Simulation(doll, dt)
    motion = simulation.run(4)
    assert min(contact.gap for row in motion.contacts for contact in row) > -depth
    assert np.diff(motion.energy).max() < 1e-4 * motion.energy[0]
    assert doll.center_of_mass(simulation.q)[2] < 0.2
    assert floor_force(simulation)[2] == pytest.approx(doll.mass * G, rel=0.01)
