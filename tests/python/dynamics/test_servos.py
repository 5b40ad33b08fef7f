"""Servos, against closed forms."""

import pickle

import condyle as cd
import numpy as np
import pytest


def slider(*servos, **options):
    body = cd.Body("x", joint=cd.Slider((1, 0, 0), **options), mass=2, inertia=np.eye(3))
    return cd.Skeleton([body], servos=servos)


@pytest.mark.parametrize(
    ("method", "error"),
    [("sdirk2", 2e-6), ("implicit", 2e-3), ("conserving", 2e-5), ("euler", 2e-3), ("rk4", 1e-9)],
)
def test_a_critically_damped_step(method, error):
    run = slider(cd.Servo("s", "x", kp=200, kd=40)).simulate(0.5, 1e-3, control={"u": [0.3]}, method=method)
    assert np.abs(run.q[:, 0] - 0.3 * (1 - (1 + 10 * run.t) * np.exp(-10 * run.t))).max() < error


@pytest.mark.parametrize("method", ["sdirk2", "implicit"])
def test_a_very_stiff_servo_keeps_its_bound_and_settles(method):
    skeleton = slider(cd.Servo("s", "x", kp=1e9, kd=1e8, max_torque=4, range=(-0.1, 0.1)))
    run = skeleton.simulate(3, 0.01, control={"u": [5]}, method=method)
    acceleration = np.diff(run.v[:, 0]) / 0.01
    assert acceleration[:10] == pytest.approx(2)
    assert np.abs(acceleration).max() < 2 + 1e-6
    assert run.q[-1, 0] == pytest.approx(0.1, abs=1e-6)


def test_it_stalls_under_a_load_beyond_its_bound():
    skeleton = slider(cd.Servo("s", "x", kp=1e6, kd=1e3, max_torque=(-3, 1)))
    assert skeleton.simulate(1, 0.01, control=[2.0]).q[-1, 0] == pytest.approx(2e-6)
    assert skeleton.simulate(1, 0.01, control=[-2.0]).v[-1, 0] == pytest.approx(-0.5, abs=0.01)


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_goals_that_lag_and_integrate(method):
    skeleton = slider(
        cd.Servo("lag", "x", kp=1, time_constant=0.1),
        cd.Servo("sum", "x", kp=1, integrate=True, goal_range=(-1, 0.2)),
    )
    assert skeleton.state_names == ["lag.goal", "sum.goal"]
    run = skeleton.simulate(0.5, 1e-3, control={"u": [2, 1]}, method=method)
    goals = np.column_stack([2 - 2 * np.exp(-10 * run.t), np.minimum(run.t, 0.2)])
    assert np.abs(run.z - goals).max() < 1e-5
    assert run.energy[-1] - run.energy[0] == pytest.approx(run.work[-1], rel=1e-4)
    many = skeleton.rollout(
        np.zeros((3, 1)), np.zeros((3, 1)), u=np.tile([2, 1], (3, 500, 1)), dt=1e-3, method=method
    )
    assert np.array_equal(many.q[2], run.q)


def test_it_survives_pickles_snapshots_and_ignore():
    skeleton = slider(cd.Servo("s", "x", kp=50, kd=1, max_torque=3, time_constant=0.05))
    run = cd.Simulation(pickle.loads(pickle.dumps(skeleton)), 0.01)
    run.step(u=[1], n=5)
    snapshot = run.snapshot()
    run.step(n=20)
    end = run.q.copy()
    run.restore(snapshot)
    run.step(n=20)
    assert np.array_equal(run.q, end)
    assert not skeleton.simulate(0.1, 0.01, control={"u": [1]}, ignore=("servos",)).q.any()
    with pytest.raises(cd.ModelError, match="state z"):
        cd.Simulation(skeleton, 0.01, method="conserving")


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"kp": -1}, "kp"),
        ({"max_torque": -1}, "max_torque"),
        ({"range": (1, 0)}, "range"),
        ({"gain": (1, 2)}, "gain"),
        ({"goal_range": (0, 1)}, "goal_range"),
        ({"integrate": True, "time_constant": 1}, "either"),
        ({"coordinate": {}}, "coordinate"),
        ({"coordinate": "y"}, "'y'"),
    ],
)
def test_bad_servos_are_named(keywords, words):
    with pytest.raises(cd.ModelError, match=f"servo.*{words}"):
        slider(cd.Servo(**{"name": "s", "coordinate": "x", "kp": 1} | keywords))
