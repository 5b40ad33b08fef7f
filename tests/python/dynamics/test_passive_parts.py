"""Passive torques, limit forces, bushings and thrusters, against closed forms and their own energy."""

import pickle

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad, solve_ivp
from scipy.spatial.transform import Rotation

METHODS = {"sdirk2": 1e-4, "implicit": 0.05, "conserving": 1e-4, "euler": 0.02, "rk4": 1e-7}
CURVE = cd.Spline([-1, -0.3, 0.2, 0.5, 1], [9, 1, -0.2, 0.1, -7])


def rotor(joint, **parts):
    return cd.Skeleton(
        [cd.Body("x", joint=joint, mass=1, inertia=(0.5, 0.5, 0.5))], gravity=(0, 0, 0), **parts
    )


def turned(position, angles):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_rotvec(angles).as_matrix(), position
    return pose


def two_bodies(**keywords):
    bodies = [
        cd.Body(name, joint=cd.Free(), mass=2, com=(0, 0.05, 0), inertia=(0.2, 0.3, 0.4)) for name in "ab"
    ]
    frames = turned((0.1, 0, 0.05), (0.1, 0.2, 0)), turned((0, 0.1, 0), (0, -0.2, 0.3))
    bushing = cd.Bushing("a", frames[0], "b", frames[1], **{"stiffness": (3, 4, 5, 60, 70, 80)} | keywords)
    return cd.Skeleton(bodies, gravity=(0, 0, 0), bushings=[bushing])


def everything():
    """A pendulum with each passive part, and a soft ball that lies on the floor."""
    bodies = [
        cd.Body(
            "a", joint=cd.Universal((1, 0, 0), (0, 1, 0), torque=[CURVE, None]), mass=1, inertia=(1, 1, 1)
        ),
        cd.Body("b", joint=cd.Free(), shapes=[cd.Box((0.2, 0.3, 0.1), stiffness=1e4, dissipation=1)]),
    ]
    return cd.Skeleton(
        bodies,
        world=[cd.Plane(pose=(0, 0, -0.03), friction=(0.8, 0.5))],
        bushings=[
            cd.Bushing("a", (0.1, 0, 0), "b", (0, 0.1, 0), stiffness=(3, 50), damping=0.4, cardan=True)
        ],
        limit_forces=[
            cd.LimitForce("end", "a_1", (-0.01, 0.01), stiffness=(5, 9), damping=1, transition=0.2)
        ],
    )


@pytest.mark.parametrize("function", [CURVE, cd.Polynomial([1, -4, 0, -20])])
def test_the_energy_of_a_torque_is_its_integral(function):
    skeleton = rotor(cd.Hinge((0, 0, 1), torque=function))
    for x in (-1.7, -0.4, 0.3, 2.0):
        assert skeleton.forward_dynamics([x], [0])[0] == pytest.approx(2 * function(x))
        assert skeleton.energy([x], [0]).potential == pytest.approx(-quad(function, 0, x)[0], abs=1e-7)
    assert skeleton.forward_dynamics([0.3], [0], passive=False)[0] == 0


@pytest.mark.parametrize("method", METHODS)
def test_a_torque_and_a_limit_force_follow_their_equation(method):
    force = cd.LimitForce("end", "x", (-0.3, None), stiffness=20, damping=0.5, transition=0.2)

    def rates(_, state):
        past = max(-0.3 - state[0], 0)
        y = min(past / 0.2, 1)
        share = 10 * y**3 - 15 * y**4 + 6 * y**5
        return state[1], 2 * (CURVE(state[0]) + share * (20 * past - 0.5 * state[1]))

    run = rotor(cd.Hinge((0, 0, 1), torque=CURVE), limit_forces=[force]).simulate(
        1.5, 1e-3, q=[1], method=method
    )
    wanted = solve_ivp(rates, (0, 1.5), [1, 0], "DOP853", run.t, rtol=1e-10, atol=1e-12).y[0]
    assert wanted.min() < -0.5
    assert np.abs(run.q[:, 0] - wanted).max() < METHODS[method]
    assert abs(run.energy[0] - run.energy[-1] - run.dissipation[-1]) < 2 * METHODS[method]


def test_a_torque_goes_with_its_joint():
    hinge = cd.Hinge((0, 0, 1), torque=CURVE)
    series = cd.Series([cd.Ball(), cd.Slider((1, 0, 0), torque=CURVE)])
    assert series.torque == (None, None, None, CURVE)
    assert hinge.inverted().torque == hinge.mirrored((1, 0, 0)).torque == (CURVE,)
    assert cd.Hinge((0, 0, 1), torque=[None]) == cd.Hinge((0, 0, 1))
    for make in (
        lambda: cd.Ball(torque=CURVE),
        lambda: cd.Fixed(torque=CURVE),
        lambda: hinge.replace(torque=3),
    ):
        with pytest.raises(cd.ModelError, match="torque"):
            make()
    with pytest.raises(cd.ModelError, match="torque"):
        cd.Loop(None, (0, 0, 0), "x", (0, 0, 0), joint=hinge)


def test_a_new_joint_s_torque_is_restated_in_the_old_coordinate():
    slow = cd.Custom([([0, 0, 1, 0, 0, 0], cd.Polynomial([0, -0.5]), 0)], limits=(-2, 2))
    old = rotor(cd.Hinge((0, 0, 1), limits=(-1, 1), torque=CURVE))
    assert cd.replace_joint(old, "x", slow, align="joint").bodies[0].joint.torque == (CURVE,)
    new = cd.replace_joint(old, "x", slow.replace(torque=cd.Polynomial([1, -3])), align="joint")
    # At the angle 0.4 its own coordinate is -0.8.
    assert new.energy([0.4], [0]).potential == pytest.approx(0.8 + 1.5 * 0.8**2)


def test_limits_without_stops_bound_only_posing():
    skeleton = rotor(cd.Hinge((0, 0, 1), limits=(-0.5, 0.5), stops=False))
    assert skeleton.simulate(1, 0.01, v=[1], method="rk4").q[-1, 0] == pytest.approx(1)
    assert skeleton.inverse_kinematics({"x": turned((0, 0, 0), (0, 0, 1))}).q[0] == pytest.approx(0.5)
    with pytest.raises(cd.ModelError, match="stops=False"):
        cd.Hinge((0, 0, 1), limits=(0, 1), stops=False, limit_stiffness=1)


@pytest.mark.parametrize("cardan", [False, True])
def test_a_bushing_stores_the_energy_of_its_deflection(cardan):
    skeleton = two_bodies(cardan=cardan)
    q, still, bushing = (
        skeleton.integrate(skeleton.neutral(), np.linspace(-0.4, 0.5, 12)),
        np.zeros(12),
        skeleton.bushings[0],
    )
    a, b = skeleton.body_poses(q)
    error = np.linalg.inv(a @ bushing.in_a) @ b @ bushing.in_b
    turn = Rotation.from_matrix(error[:3, :3])
    deflection = np.append(turn.as_euler("XYZ") if cardan else turn.as_rotvec(), error[:3, 3])
    assert skeleton.energy(q, still).potential == pytest.approx(0.5 * bushing.stiffness @ deflection**2)
    energies = [
        skeleton.energy(skeleton.integrate(q, step * np.eye(12)), still).potential for step in (1e-6, -1e-6)
    ]
    assert_allclose(skeleton.inverse_dynamics(q, still, still), np.subtract(*energies) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_bushing_acts_in_every_method(method):
    skeleton, v = two_bodies(damping=(0.1, 2)), np.linspace(-1, 1, 12)
    run, fine = (skeleton.simulate(0.5, dt, v=v, method=m) for dt, m in ((1e-3, method), (2.5e-4, "rk4")))
    assert np.abs(run.q[-1] - fine.q[-1]).max() < METHODS[method]
    assert abs(run.energy[0] - run.energy[-1] - run.dissipation[-1]) < 2 * METHODS[method]


@pytest.mark.parametrize("method", ["sdirk2", "implicit"])
def test_a_very_stiff_bushing_is_a_bearing(method):
    bushing = cd.Bushing(
        None, (0, 0, 0), "x", (0, 0, 0), stiffness=(1e9, 1e9, 0, 1e9, 1e9, 1e9), damping=0.05
    )
    run = rotor(cd.Free(), bushings=[bushing]).replace(gravity=(0, -10, 0))
    run = run.simulate(2, 0.01, v=[0, 0, 5, 0, 0, 0], method=method)
    assert run.q[-1, 1] == pytest.approx(-1e-8, rel=0.05)
    assert run.v[-1, 2] == pytest.approx(5 * np.exp(-0.2), rel=1e-2)


def test_derivatives_and_batches_hold_every_passive_part():
    skeleton, rng = everything(), np.random.default_rng(0)
    q, v = (
        skeleton.integrate(skeleton.neutral(), rng.normal(0, 0.1, 8) * [1, 1, 1, 1, 1, 0, 0, 0]),
        rng.normal(0, 0.2, 8),
    )
    by_q, by_v, _ = skeleton.dynamics_derivatives(q, v)
    steps = 1e-6 * np.stack([np.eye(8), -np.eye(8)])
    for exact, ends in ((by_q, (skeleton.integrate(q, steps), v)), (by_v, (q, v + steps))):
        assert_allclose(exact, np.subtract(*skeleton.forward_dynamics(*ends)).T / 2e-6, rtol=1e-5, atol=1e-4)
    many = skeleton.integrate(q, rng.normal(0, 0.05, (19, 8)))
    assert np.array_equal(
        skeleton.forward_dynamics(many, v), [skeleton.forward_dynamics(each, v) for each in many]
    )


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_runs_repeat_from_pickles_snapshots_and_rollouts(method):
    skeleton, v = everything(), np.linspace(-0.5, 0.5, 8)
    run = cd.Simulation(pickle.loads(pickle.dumps(skeleton)), 1e-3, v=v, method=method)
    run.step(n=50)
    snapshot = run.snapshot()
    run.step(n=70)
    run.restore(snapshot)
    run.step(n=150)
    many = skeleton.rollout(skeleton.neutral(), np.tile(v, (9, 1)), dt=1e-3, steps=200, method=method)
    assert np.array_equal(many.q[8, -1], run.q)
    parts = ("passive_torques", "limit_forces", "bushings", "contacts")
    fall = skeleton.simulate(0.1, 1e-3, method=method, ignore=parts)
    assert_allclose(fall.v[-1], [0] * 7 + [-0.981], atol=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_thruster_between_two_bodies_keeps_their_momentum(method):
    thruster = cd.Thruster(
        "t", "a", force=(1, 0, 0), torque=(0, 0, 0.2), point=(0, 0.1, 0), against="b", range=(0, 2)
    )
    skeleton = two_bodies().replace(bushings=(), thrusters=[thruster])
    run = skeleton.simulate(0.3, 1e-3, control={"u": [5]}, method=method)
    assert run.v[1, 3] + 0.05 * -run.v[1, 2] == pytest.approx(1e-3, rel=1e-3)
    assert np.abs(skeleton.momentum(run.q[-1], run.v[-1])).max() < METHODS[method]
    assert run.energy[-1] == pytest.approx(run.work[-1], rel=METHODS[method])


@pytest.mark.parametrize(
    "make",
    [
        lambda: cd.Bushing("a", (0, 0, 0), "a", (0, 0, 0), stiffness=1),
        lambda: cd.Bushing(None, (0, 0, 0), "a", (0, 0, 0), stiffness=-1),
        lambda: cd.LimitForce("f", "x", (0, 1), stiffness=1, transition=0),
        lambda: cd.LimitForce("f", "x", (0, 1), stiffness=(1, 2, 3), transition=1),
        lambda: rotor(
            cd.Ball(), limit_forces=[cd.LimitForce("f", "x_rx", (0, 1), stiffness=1, transition=1)]
        ),
        lambda: cd.Thruster("t", None, force=(1, 0, 0)),
        lambda: rotor(cd.Ball(), thrusters=[cd.Thruster("t", "y")]),
    ],
)
def test_bad_parts_are_refused(make):
    with pytest.raises(cd.ModelError):
        make()
