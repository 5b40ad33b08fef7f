"""Loops, couplings and rolling under "implicit"."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, X, Y, Z, bennett, geared, loose, parallelogram, pose, run
from joint_zoo import every_kind
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize(("copies", "tilt"), [(1, (0, 0, 0)), (2, (0, 0, 0)), (2, (0.3, 0.5, -0.7))])
def test_a_parallelogram_with_redundant_rows_keeps_its_period(copies, tilt):
    motion = parallelogram(copies, tilt).simulate(4, DT, q=[0.01, -0.01, 0.01])
    angle = motion.q[:, 0]
    falls = np.flatnonzero((angle[:-1] > 0) & (angle[1:] <= 0))
    times = motion.t[falls] + DT * angle[falls] / (angle[falls] - angle[falls + 1])
    assert times[1] - times[0] == pytest.approx(1.8313, rel=1e-4)
    assert motion.joint_gap.max() < 1e-8


@pytest.mark.parametrize("load", [1, 1e4])
def test_a_loaded_loop_takes_large_steps(load):
    motion = parallelogram(load=load).simulate(5, 1 / 60, q=[1.2, -1.2, 1.2])
    assert_allclose(motion.q, np.outer(motion.q[:, 0], [1, -1, 1]), atol=1e-8)
    assert motion.q[:, 0].min() < -1
    assert motion.energy.max() <= motion.energy[0]


def test_the_four_bar_turns_and_stays_closed():
    linkage = cd.examples.four_bar()
    motion = linkage.simulate(3, DT, control=lambda t, q, v: {"speeds": [6]})
    assert motion.q[-1, 0] == pytest.approx(18, abs=0.05)
    (loop,) = linkage.loops
    assert_allclose(
        motion.body_poses[:, 1] @ loop.in_a[:, 3], motion.body_poses[:, 2] @ loop.in_b[:, 3], atol=1e-8
    )
    assert_allclose(motion.v[-1], linkage.assemble_velocity(motion.q[-1], [6, 0, 0], hold="crank"), atol=1e-7)


@pytest.mark.parametrize("dt", [1e-3, 1 / 120, 1 / 60])
def test_a_bennett_linkage_is_not_locked_by_its_redundant_rows(dt):
    linkage, start = bennett()
    q = start["q"]
    exact = run(linkage, 2, method="rk4", **start).q - q
    motion = linkage.simulate(2, dt, **start)
    assert_allclose(motion.q[-1] - q, exact, rtol=0.2 * dt)
    assert_allclose(motion.energy, motion.energy[0], rtol=0.3 * dt)


@pytest.mark.filterwarnings("ignore:.*left its domain")
@pytest.mark.parametrize("name", every_kind())
def test_a_loop_of_any_kind_holds_a_free_body_as_that_joint_does(name):
    joint, box = every_kind()[name], cd.Box((0.1, 0.2, 0.3), pose=(0.1, 0.05, 0), collide=False)
    tree = cd.Skeleton([cd.Body("body", joint=joint, shapes=[box])], gravity=(3, 4, -5))
    free = loose("body", box, joint.transform(joint.neutral))
    closed = tree.replace(bodies=[free], loops=[cd.Loop(None, np.eye(4), "body", np.eye(4), joint=joint)])
    simulation = run(closed, 0.05, dt=1e-3)
    snapshot = simulation.snapshot()
    simulation.step(n=50)
    assert_allclose(simulation.body_poses, run(tree, 0.1, dt=1e-3).body_poses, atol=1e-4)
    first = simulation.q
    simulation.restore(snapshot)
    simulation.step(n=50)
    assert_array_equal(simulation.q, first)


@pytest.mark.parametrize(
    "function",
    [cd.Polynomial([0, -2]), cd.Polynomial([0, 0.5, 2]), cd.Spline([-1, 0, 0.2, 1], [1, 0, 0.3, 0])],
)
def test_a_coupling_holds_and_passes_torque(function):
    motion = geared(function).simulate(1, 1e-3, control=[1, 0])
    assert_allclose(motion.q[:, 1], function(motion.q[:, 0]), atol=1e-8)
    assert_allclose(motion.v[:, 1], function.derivative(motion.q[:, 0]) * motion.v[:, 0], atol=1e-8)
    assert motion.energy[-1] == pytest.approx(motion.q[-1, 0], rel=5e-3)


def test_a_limit_on_the_follower_stops_the_leader():
    motion = geared(cd.Polynomial([0, 2]), limits=(-1, 0.5)).simulate(3, DT, control=[1, 0])
    assert_allclose(motion.q[-1], [0.25, 0.5], atol=1e-8)


def test_a_coupling_that_comes_to_contradict_a_locked_joint_is_named():
    gears = geared(cd.Polynomial([1, 0, -1]), locked=True)
    with pytest.raises(
        cd.SimulationError, match=r"couplings\[0\] \(of joint 'follower'\) cannot be kept"
    ) as caught:
        gears.simulate(2, 0.03, q=[1, 0], v=[-0.5, 1])
    assert caught.value.trajectory.t[-1] == pytest.approx(0.99)


def test_a_ball_that_must_roll_gains_five_sevenths():
    joint = cd.Series([cd.SplineSurface.from_points([[0 * X, Y], [X, X + Y]]), 0.1 * Z, cd.Ball()])
    ball = cd.Body("ball", joint=joint, shapes=[cd.Sphere(0.1)])
    simulation = run(cd.Skeleton([ball], rolling=[cd.Rolling("ball")], gravity=(1.4, 0.7, -9)), 1)
    assert_allclose(simulation.body_poses[0, :3, 3], (0.5, 0.25, 0.1), rtol=3e-3)


def test_rolling_ovals_agree_with_rk4():
    joint = cd.Series([cd.Elliptic(0.5, 0.4), pose(turn=np.pi * X), cd.Elliptic(0.2, 0.1).inverted()])
    oval = cd.Body("oval", joint=joint, mass=1, inertia=(0.01, 0.01, 0.01))
    skeleton = cd.Skeleton([oval], rolling=[cd.Rolling("oval")], gravity=(-9, -1, 0))
    exact = run(skeleton, 0.6, dt=1e-3, method="rk4").q
    coarse, fine = (np.abs(run(skeleton, 0.6, dt=dt).q - exact).max() for dt in (1e-3, 2.5e-4))
    assert fine < 0.3 * coarse < 0.01


@pytest.mark.parametrize("method", ["sdirk2", "implicit"])
def test_the_round_off_of_a_redundant_loop_does_not_reach_the_motion(method):
    """A second hinge locks the first, so four of its five rows are spare."""
    rod = {"mass": 1, "com": (0.02, 0.01, -0.2), "inertia": (0.01, 0.01, 1e-4)}
    upper = cd.Body("upper", joint=cd.Ball(), **rod)
    lower = cd.Body("lower", "upper", joint=cd.Hinge((1, 2, 0.5)), in_parent=(0, 0, -0.4), **rod)
    pin = cd.Loop("upper", (0.03, 0.02, -0.39), "lower", (0.03, 0.02, 0.01), joint=cd.Hinge((3, 2, 1)))
    skeleton = cd.Skeleton([upper, lower], loops=[pin])
    q = skeleton.neutral()
    v = np.outer(1 + 1e-8 * np.arange(9), [3, 1, 2, 0])
    ends = skeleton.rollout(q, v, dt=2e-3, steps=50, method=method).v[:, -1]
    assert np.abs(np.diff(ends, 2, axis=0)).max() < 1e-9
