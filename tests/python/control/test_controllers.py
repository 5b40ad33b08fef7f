import condyle as cd
import numpy as np
import pytest
from joint_zoo import pose
from trees import muscular_elbow, rod

LEG = cd.examples.leg()
BENT = LEG.integrate(LEG.neutral(), [0.1, 0.2, 0.6, 0.9, 0.1])
ARM = cd.Skeleton(
    [
        rod("upper", joint=cd.Ball(), length=0.3),
        rod("lower", "upper", joint=cd.Hinge((0, 1, 0), default=-1.2), length=0.3, in_parent=(0, 0, -0.3)),
        rod("hand", "lower", joint=cd.Ball(armature=1e-3), length=0.1, in_parent=(0, 0, -0.3)),
    ]
)


def gait(t):
    phase = 2 * np.pi * t
    angles = [
        0.05 * np.sin(phase),
        0.08 * np.cos(phase),
        0.4 * np.sin(phase),
        0.6 + 0.45 * np.cos(phase) ** 3,
        0.2 * np.sin(2 * phase),
    ]
    return LEG.integrate(LEG.neutral(), angles)


def test_gravity_compensation_holds_a_pose():
    start = ARM.random_q(0)
    run = ARM.simulate(1, 1e-3, q=start, control=cd.control.GravityCompensation(ARM))
    np.testing.assert_allclose(run.q[-1], start, atol=1e-9)


@pytest.mark.parametrize("method", ["implicit", "conserving", "euler", "rk4"])
@pytest.mark.parametrize("kp", [1e4, 1e10])
def test_pd_is_stable_at_any_gain(method, kp):
    control = cd.control.PD(LEG, BENT, kp=kp, kd=kp / 20, dt=0.005)
    run = LEG.simulate(2, 0.005, q=LEG.integrate(BENT, [0.1] * 5), control=control, method=method)
    sag = LEG.inverse_dynamics(run.q[-1], np.zeros(5), np.zeros(5)) / kp
    np.testing.assert_allclose(LEG.difference(run.q[-1], BENT), sag, atol=1e-7)


@pytest.mark.parametrize("method", ["sdirk2", "implicit"])
@pytest.mark.parametrize("kp", [60, 6e4])
def test_pd_keeps_its_gain_against_a_stop_and_the_floor(method, kp):
    toe = [cd.Sphere(0.02, pose=(0.2, 0, 0))]
    calf = {"mass": 1, "inertia": (0.003,) * 3, "in_parent": (0, 0, 0.02)}
    stopped = cd.Skeleton([cd.Body("calf", joint=cd.Hinge((0, 1, 0), limits=(-1, 0)), **calf)])
    floored = cd.Skeleton(
        [cd.Body("calf", joint=cd.Hinge((0, 1, 0)), com=(0, 0, 0), shapes=toe, **calf)], world=[cd.Plane()]
    )
    for skeleton in (stopped, floored):
        control = cd.control.PD(skeleton, [0.1], kp=kp, kd=kp / 40, dt=0.002)
        run = skeleton.simulate(0.4, 0.002, q=[-0.05], control=control, method=method)
        assert control(0.4, run.q[-1], run.v[-1]) == pytest.approx(kp * 0.1, rel=0.01)


def test_computed_torque_tracks_a_gait():
    run = LEG.simulate(
        3, 1e-3, q=gait(0), control=cd.control.ComputedTorque(LEG, gait, frequency=40), record_every=20
    )
    errors = LEG.difference(run.q, [gait(t) for t in run.t])
    assert np.degrees(np.abs(errors[run.t > 0.5]).max()) < 0.2


def test_operational_space_follows_a_circle_and_reaches_a_pose():
    def circle(t):
        return [0.35, 0.1 * np.sin(3 * t), -0.3 + 0.1 * np.cos(3 * t)]

    control = cd.control.OperationalSpace(ARM, "hand", circle, point=(0, 0, -0.1), posture=ARM.neutral())
    run = ARM.simulate(2, 2e-3, control=control, method="rk4", record_every=50)
    tips = (run.body_poses[:, 2] @ [0, 0, -0.1, 1])[:, :3]
    np.testing.assert_allclose(tips[10:], [circle(t) for t in run.t[10:]], atol=2e-4)

    goal = pose((0.3, -0.8, 0.2), (0.3, 0.1, -0.3))
    run = ARM.simulate(2, 2e-3, control=cd.control.OperationalSpace(ARM, "hand", goal))
    np.testing.assert_allclose(run.body_poses[-1, 2], goal, atol=1e-5)


@pytest.mark.parametrize("dt", [None, 0.005])
def test_lqr_balances_a_double_pendulum_on_a_cart(dt):
    cart = cd.examples.cart_pole(2)
    control = cd.control.LQR(cart, [0, 0, 0], R=0.1, actuated=["cart"], dt=dt)
    run = cart.simulate(10, 0.005, q=[0.3, 0.1, -0.1], control=control)
    assert control.gain.shape == (1, 6)
    assert np.abs(run.q[-1]).max() < 1e-3


def test_lqr_holds_a_pose_against_gravity_and_refuses_one_that_it_cannot():
    run = LEG.simulate(
        6,
        2e-3,
        q=LEG.integrate(BENT, [0.05] * 5),
        control=cd.control.LQR(LEG, BENT, Q=[1e4] * 5 + [100] * 5, dt=2e-3),
    )
    np.testing.assert_allclose(run.q[-1], BENT, atol=1e-6)
    cart = cd.examples.cart_pole(1)
    with pytest.raises(cd.InputError, match="'pole1' lacks"):
        cd.control.LQR(cart, [0, 0.3], actuated=["cart"])
    with pytest.raises(cd.InputError, match="cannot stabilise"):
        cd.control.LQR(
            cd.Skeleton([*cart.bodies, rod(joint=cd.Hinge((1, 0, 0)))]), [0, 0, np.pi], actuated=["cart"]
        )


def test_sampling_mpc_swings_a_pole_up_within_its_force():
    cart, forces = cd.examples.cart_pole(1), []

    def cost(t, q, v, u):
        return (5 * (1 - np.cos(q[..., 1])) + q[..., 0] ** 2 + 0.02 * (v**2).sum(axis=-1)).sum(axis=1)

    mpc = cd.control.SamplingMPC(
        cart, cost, dt=0.02, horizon=40, noise=8, samples=64, actuated=["cart"], max_command=10
    )

    def control(t, q, v):
        forces.append(mpc(t, q, v))
        return forces[-1]

    run = cart.simulate(5, 0.01, q=[0, np.pi], control=control, progress=False)
    assert np.cos(run.q[-100:, 1]).min() > 0.98
    assert np.abs(forces).max(axis=0).tolist() == [10, 0]
    np.testing.assert_array_equal(cart.simulate(0.5, 0.01, q=[0, np.pi], control=mpc).q, run.q[:51])


def test_naming_an_actuated_joint_keeps_its_actuators_range():
    cart = cd.examples.cart_pole(1).replace(actuators=[cd.Actuator("push", "cart", gear=-2, range=(-1, 3))])
    control = cd.control.LQR(cart, [0, 0], Q=1e4, actuated=["cart"])
    assert sorted(control(0, np.array([0, tilt]), np.zeros(2))[0] for tilt in (-1, 1)) == [-6, 2]


def test_sampling_mpc_presses_on_the_floor_through_a_target():
    toe = [cd.Sphere(0.02, pose=(0.2, 0, 0))]
    joint = cd.Hinge((0, 1, 0), stiffness=20, damping=0.5, limits=(-1, 1))
    finger = cd.Skeleton(
        [cd.Body("finger", joint=joint, in_parent=(0, 0, 0.02), shapes=toe)], world=[cd.Plane()]
    )

    def cost(t, q, v, u, contact_wrenches):
        return np.square(contact_wrenches[:, 1:, 0, 5] - 30).sum(axis=1)

    mpc = cd.control.SamplingMPC(
        finger, cost, dt=0.02, horizon=5, noise=0.1, samples=24, targets=True, record="contact_wrenches"
    )
    run = finger.simulate(0.6, 0.01, control=mpc, record="contact_wrenches")
    assert run.contact_wrenches[-10:, 0, 5].mean() == pytest.approx(30, abs=0.5)


def test_sampling_mpc_bends_an_elbow_with_muscles():
    elbow = muscular_elbow()

    def cost(t, q, v, u):
        return np.square(q[..., 0] + 1).sum(axis=1) + 0.01 * np.square(v[..., 0]).sum(axis=1)

    mpc = cd.control.SamplingMPC(elbow, cost, dt=0.02, horizon=10, noise=0.2, samples=24, knots=3)
    assert elbow.simulate(1, 0.01, control=mpc).q[-20:, 0] == pytest.approx(-1, abs=0.03)
