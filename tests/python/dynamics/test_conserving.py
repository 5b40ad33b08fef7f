import condyle as cd
import numpy as np
import pytest
from trees import KINDS, any_joint, gentle_state, random_tree, rod


def momentum_drift(run):
    """Of the angular and the linear momentum, relative to their sizes at the start."""
    halves = run.momentum.reshape(-1, 2, 3)
    return (np.linalg.norm(halves - halves[0], axis=2) / np.linalg.norm(halves[0], axis=1)).max()


def with_joint(skeleton, change):
    return skeleton.replace(
        bodies=[body.replace(joint=change(index, body.joint)) for index, body in enumerate(skeleton.bodies)]
    )


@pytest.mark.parametrize("spline", [False, True])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_tumbler_keeps_its_invariants_for_100_seconds(seed, spline):
    skeleton, v = cd.examples.tumbler(seed)
    if spline:
        skeleton = with_joint(skeleton, lambda index, joint: KINDS["closed"] if index == 3 else joint)
    run = skeleton.simulate(100, 1e-3, v=v, method="conserving", record_every=100, progress=False)
    assert momentum_drift(run) < 1e-11
    assert np.abs(run.energy / run.energy[0] - 1).max() < 1e-4
    assert run.joint_gap.max() < 1e-10


@pytest.mark.filterwarnings("ignore:.*left its domain")
@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_joint_and_spring_keeps_the_momenta(seed):
    spring = cd.Spring("b1", (0.1, 0, 0), "b5", (0, 0.1, 0), stiffness=20, damping=1, length=0.4)
    skeleton = random_tree(seed, 6, any_joint, root=cd.Free(), gravity=(0, 0, 0), springs=[spring])
    skeleton = with_joint(
        skeleton, lambda _, joint: joint if joint.nv in (0, 6) else joint.replace(stiffness=3.0)
    )
    q, v = gentle_state(skeleton, seed)
    assert momentum_drift(skeleton.simulate(1, 2e-3, q=q, v=v, method="conserving")) < 1e-11


def test_friction_and_motors_keep_the_momenta_and_change_the_energy_by_their_work():
    skeleton, v = cd.examples.tumbler()
    skeleton = with_joint(skeleton, lambda index, joint: joint.replace(damping=0.02) if index else joint)
    torques = np.r_[np.zeros(6), np.random.default_rng(0).normal(0, 0.05, skeleton.nv - 6)]
    errors = []
    for dt in (2e-3, 1e-3):
        run = skeleton.simulate(3, dt, v=v, control=torques, method="conserving")
        assert momentum_drift(run) < 1e-11
        power = run.v @ torques - 0.02 * (run.v[:, 6:] ** 2).sum(axis=1)
        work = dt * (power.sum() - (power[0] + power[-1]) / 2)
        errors.append(abs((run.energy[-1] - run.energy[0]) / work - 1))
    assert errors[1] < 1e-4
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


def test_gravity_adds_its_impulse_exactly():
    skeleton, v = cd.examples.three_bodies()
    run = skeleton.replace(gravity=(0, 0, -9.81)).simulate(2, 5e-3, v=v, method="conserving")
    expected = run.momentum[0, 3:] + np.outer(run.t, [0, 0, -9.81 * skeleton.mass])
    np.testing.assert_allclose(run.momentum[:, 3:], expected, atol=1e-11)


@pytest.mark.parametrize(("method", "dt"), [("conserving", 1 / 60), ("sdirk2", 2e-3)])
def test_a_spinner_keeps_flipping_about_its_middle_axis(method, dt):
    skeleton = cd.Skeleton([cd.Body("top", joint=cd.Free(), mass=1, inertia=(1, 2, 2.5))], gravity=(0, 0, 0))
    run = skeleton.simulate(100, dt, v=[0.1, 20, 0.1, 0, 0, 0], method=method)
    np.testing.assert_allclose(run.energy, 400.0175, rtol=1e-3)
    assert np.count_nonzero(np.diff(np.sign(run.v[-round(20 / dt) :, 1]))) >= 5


def test_a_step_too_long_for_the_motion_is_split():
    skeleton, v = cd.examples.tumbler()
    run = skeleton.simulate(5, 0.25, v=v, method="conserving")
    assert momentum_drift(run) < 1e-11


def test_a_swing_loses_nothing():
    run = cd.Skeleton([rod(joint=cd.Hinge((0, 1, 0)))]).simulate(200, 1 / 60, q=1.0, method="conserving")
    assert np.abs(run.q[-200:]).max() == pytest.approx(1.0, abs=1e-3)
