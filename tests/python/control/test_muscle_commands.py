"""Regulators and optimal motions that drive muscles."""

import condyle as cd
import numpy as np
import pytest
from trees import muscular_elbow


def test_muscles_hold_an_upturned_forearm():
    elbow = muscular_elbow().replace(gravity=(0, 0, 9.81))
    elbow = elbow.with_parameters({"forearm.mass": 6})
    lqr = cd.control.LQR(elbow, [-0.3], Q=[100, 1], dt=0.005)
    z = elbow.initial_state([-0.35], activation=lqr.commands)
    assert lqr.gain.shape == (2, 6)
    assert abs(elbow.simulate(2, 0.005, q=[-0.35], z=z, control={"u": lqr.commands}).q[-1, 0] + 0.3) > 0.2
    assert elbow.simulate(2, 0.005, q=[-0.35], z=z, control=lqr).q[-1] == pytest.approx([-0.3], abs=1e-3)


def test_muscles_reach_a_point():
    elbow = muscular_elbow()
    goal = elbow.marker_positions([-1.2])[0]
    plan = cd.control.ILQR(
        elbow,
        lambda t, q, v, u: 0.1 * u,
        final=lambda q, v: np.column_stack([100 * (elbow.marker_positions(q)[:, 0] - goal), 3 * v]),
        dt=0.01,
        horizon=40,
        guess=0.1,
    )
    assert plan.commands.min() == 0 < 0.1 < plan.commands.max() <= 1
    assert (plan.trajectory.q[-1, 0], plan.trajectory.v[-1, 0]) == pytest.approx((-1.2, 0), abs=0.01)
