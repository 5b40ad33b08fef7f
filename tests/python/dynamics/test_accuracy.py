"""The default method gives the right answers to simple questions, and converges as the square of the step."""

import condyle as cd
import known_motions as known
import numpy as np
import pytest
from joint_zoo import pose
from known_motions import FRAME, IMPLICIT, METHODS, distance
from scipy.optimize import least_squares
from trees import rod, rotor


def assert_second_order(error, steps=(4e-3, 2e-3, 1e-3)):
    errors = np.array([error(dt) for dt in steps])
    assert errors[-1] < 1e-3
    assert (errors[:-1] / errors[1:] > 3.1).all(), errors


def test_a_pendulum_with_limits_keeps_its_energy():
    skeleton = known.pendulum(limits=(-1, 1))
    energy = skeleton.simulate(20, FRAME, q=0.1).energy - skeleton.energy(0, 0).potential
    assert 0 < 1 - (energy[-60:].mean() / energy[:60].mean()) ** (1 / 19) < 1e-4


@pytest.mark.parametrize("scene", [known.double_pendulum, known.leg_with_patella, known.four_bar])
def test_the_error_falls_as_the_square_of_the_step(scene):
    skeleton, start = scene()
    exact = skeleton.simulate(0.4, 2e-4, method="rk4", **start)
    assert_second_order(lambda dt: distance(skeleton.simulate(0.4, dt, **start), exact))


def test_a_rolling_ball_does_not_cost_the_order():
    (loose, start), (held, held_start) = known.ball_on_a_slope()
    exact = held.simulate(0.6, 2e-4, method="rk4", **held_start)
    assert_second_order(lambda dt: distance(loose.simulate(0.6, dt, **start), exact))
    assert_second_order(lambda dt: distance(held.simulate(0.6, dt, **held_start), exact))
    assert loose.simulate(0.6, FRAME, **start).report.fall_backs == 0


def test_a_box_that_tips_on_its_edge_does_not_cost_the_order():
    loose, hinged = known.tipping_box()
    exact = hinged.simulate(0.4, 2e-4, method="rk4")
    assert_second_order(lambda dt: distance(loose.simulate(0.4, dt), exact))


@pytest.mark.parametrize(
    "joint",
    [
        cd.Ball(friction=0.002),
        cd.Ball(limits=cd.Cone(0.5), stiffness=3, rest=(0.6, 0, 0, 0.8)),
        cd.Ball(damping=0.3, stiffness=(1, 2, 3)),
    ],
    ids=["slipping", "on a cone's rim", "damped"],
)
def test_forces_that_persist_do_not_cost_the_order(joint):
    skeleton = cd.Skeleton([rod(joint=joint, length=0.3)], gravity=(0, 0, -1))
    start = {"q": skeleton.integrate(np.eye(4)[3], [0.5, 0, 0]), "v": [0, 3, 0]}
    if joint.friction.any():
        start["v"] = [3, 4, 2]
    exact = skeleton.simulate(0.1, 2e-5, **start)
    assert_second_order(lambda dt: distance(skeleton.simulate(0.1, dt, **start), exact), (2e-3, 1e-3, 5e-4))


@pytest.mark.parametrize("moving", [False, True])
def test_targets_and_anchors_do_not_cost_the_order(moving):
    bodies = [
        rod("a", joint=cd.Ball(stiffness=20)),
        rod("b", "a", joint=cd.Hinge((0, 1, 0)), in_parent=(0, 0, -1)),
    ]
    skeleton = cd.Skeleton(bodies, tethers=[cd.Tether("b", stiffness=(5, 30), damping=0.5)])

    def run(dt):
        times = dt * np.arange(1, round(0.4 / dt) + 1)
        way = np.sin(5 * times) if moving else np.ones_like(times)
        target = skeleton.integrate(skeleton.neutral(), np.outer(way, [0.5, 0.2, 0, 0]))
        anchors = np.array([pose((0, 0.3 * share, 0), (0, 0.2 * share, -1)) for share in way])
        return skeleton.simulate(0.4, dt, control={"target": target, "anchors": {"b": anchors}})

    exact = run(5e-5)
    assert_second_order(lambda dt: distance(run(dt), exact))


def test_the_damping_of_a_swing_with_dry_friction_is_recovered():
    def swing(damping, friction, dt):
        return (
            known.pendulum(damping=damping, friction=friction)
            .simulate(4, dt, q=1, record_every=round(0.02 / dt))
            .q[:, 0]
        )

    recorded = swing(0.02, 0.03, 1e-4)
    fit = least_squares(
        lambda values: swing(*values, 5e-3) - recorded, [0.03, 0.02], diff_step=1e-4, bounds=(0, 1)
    )
    assert fit.x[0] == pytest.approx(0.02, rel=0.01)


def test_a_heavy_top_precesses_and_stays_up():
    top, start = known.heavy_top()

    def angles(run):
        axis = run.body_poses[:, 0, :3, 2]
        return np.unwrap(np.arctan2(axis[:, 0], -axis[:, 1])), np.degrees(np.arccos(axis[:, 2]))

    (turned, tilt), (true_turn, true_tilt) = (
        angles(top.simulate(2, FRAME / parts, method=method, record_every=parts, **start))
        for method, parts in (("sdirk2", 1), ("rk4", 50))
    )
    assert turned[-1] == pytest.approx(true_turn[-1], rel=1e-3)
    assert np.abs(tilt - true_tilt).max() < 0.2


@pytest.mark.parametrize("method", METHODS)
def test_a_turntable_never_speeds_up(method):
    speed = known.turntable().simulate(600, FRAME, v=5, method=method).v[:, 0]
    assert speed.max() < 5 + 1e-9
    assert speed[-1] > (0 if method == "implicit" else 4.9)


def test_an_unbalanced_rotor_keeps_its_speed():
    assert known.turntable().simulate(10, 1e-3, v=50).v[-1, 0] == pytest.approx(50, rel=1e-3)


def test_whirling_weights_keep_their_angular_momentum():
    links = [
        cd.Body(
            f"link{k}",
            f"link{k - 1}" if k else None,
            joint=cd.Hinge((0, 0, 1)) if k else cd.Planar(),
            in_parent=(0.2 * bool(k), 0, 0),
            shapes=[cd.Box((0.2, 0.01, 0.01), pose=(0.1, 0, 0), collide=False)],
            mass=mass,
        )
        for k, mass in enumerate([5, 0.02, 0.02, 0.02, 5])
    ]
    run = cd.Skeleton(links, gravity=(0, 0, 0)).simulate(3, 1e-3, v=[0, -7.5, 15, 0, 0, 0, 0])
    assert run.momentum[-1, 2] == pytest.approx(run.momentum[0, 2], rel=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_a_free_spinning_ball_flies_straight(method):
    ball = cd.Skeleton([cd.Body("ball", joint=cd.Free(), shapes=[cd.Sphere(0.04)])], gravity=(0, 0, 0))
    run = ball.simulate(1, 1e-3, v=[0, 30, 0, 30, 0, 0], method=method)
    assert np.linalg.norm(run.v[-1, 3:]) == pytest.approx(30, rel=1e-6)
    assert run.q[-1, :3] == pytest.approx([30, 0, 0], abs=1e-4)


@pytest.mark.parametrize("joint", ["hinge", "ball"])
def test_a_level_chain_with_a_heavy_end_keeps_its_energy(joint):
    chain = cd.examples.chain(20, joint=joint, end_mass=1e5)
    run = chain.simulate(5, FRAME)
    assert np.abs(run.energy - run.energy[0]).max() < 1e-3 * np.ptp(chain.energy(run.q, run.v).potential)


@pytest.mark.parametrize("tolerance", [1e-3, 1e-4, 1e-5, 1e-6])
def test_a_tolerance_is_met(tolerance):
    skeleton, start = known.double_pendulum()
    run = skeleton.simulate(2, 0.1, tolerance=tolerance, **start)
    assert len(run) == 21 < run.report.steps
    assert distance(run, skeleton.simulate(2, 5e-4, method="rk4", **start)) < 10 * tolerance

    # From the stop it swings like a free pendulum that is let go there, so only the time of impact is needed.
    free, stopped = known.pendulum(), known.pendulum(limits=(-0.5, 2))
    fall = free.simulate(0.5, 1e-4, q=1.2, method="rk4")
    impact = np.interp(0.5, -fall.q[:, 0], fall.t)
    exact = free.simulate(0.7 - impact, (0.7 - impact) / 1000, q=-0.5, method="rk4")
    assert distance(stopped.simulate(0.7, 0.1, q=1.2, tolerance=tolerance), exact) < 10 * tolerance


def test_a_tolerance_that_cannot_be_met_says_so():
    skeleton, start = known.double_pendulum()
    with pytest.raises(cd.InputError, match="cannot be met in double precision"):
        skeleton.simulate(1, 0.1, tolerance=1e-16)
    with pytest.raises(cd.InputError, match='only method "sdirk2"'):
        skeleton.simulate(1, 0.1, tolerance=1e-3, method="implicit")
    simulation = cd.Simulation(skeleton, 1, tolerance=1e-12, **start)
    before = simulation.q
    with pytest.raises(cd.SimulationError, match="tolerance of 1e-12 m cannot be met"):
        simulation.step()
    assert (simulation.q == before).all()


def test_a_run_with_a_tolerance_repeats_from_a_snapshot():
    skeleton, start = known.double_pendulum()
    simulation = cd.Simulation(skeleton, 0.05, tolerance=1e-5, **start)
    simulation.step(n=5)
    snapshot = simulation.snapshot()
    simulation.step(n=5)
    first = (*simulation.q, simulation.report)
    simulation.restore(snapshot)
    simulation.step(n=5)
    assert (*simulation.q, simulation.report) == first
    rolled = skeleton.rollout(**start, dt=0.05, steps=10, tolerance=1e-5)
    assert (rolled.q[-1] == simulation.q).all()


@pytest.mark.parametrize("method", IMPLICIT)
def test_a_step_does_not_depend_on_the_steps_before(method):
    skeleton, start = known.double_pendulum()
    run = skeleton.simulate(1, 5e-3, method=method, **start)
    afresh = skeleton.rollout(run.q[:-1], run.v[:-1], dt=5e-3, steps=1, method=method)
    np.testing.assert_allclose(afresh.v[:, 1], run.v[1:], atol=1e-3)
    np.testing.assert_allclose(afresh.q[:, 1], run.q[1:], atol=2e-6)


def test_backward_euler_loses_energy_in_every_step():
    skeleton, start = known.double_pendulum()
    assert np.diff(skeleton.simulate(5, FRAME, method="implicit", **start).energy).max() < 0


def test_a_stiff_joint_has_the_speed_of_its_target():
    times = FRAME * np.arange(61)
    run = rotor(cd.Hinge((0, 0, 1), stiffness=1e8)).simulate(
        1, FRAME, control={"target": np.sin(3 * times[1:, None])}
    )
    np.testing.assert_allclose(run.v[1:, 0], 3 * np.cos(3 * times[1:]), atol=0.1)
