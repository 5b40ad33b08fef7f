"""Bodies on spline joints against what mechanics predicts, and the ready-made mechanisms."""

import condyle as cd
import numpy as np
import pytest
from joint_zoo import bumpy_control, carrying, pose
from numpy.testing import assert_allclose
from scipy.special import ellipk

X, Y, Z = np.eye(3)
METHODS = ["implicit", "conserving", "euler", "rk4"]


@pytest.fixture(scope="module")
def hoop():
    """A point mass on an upright circle of radius 0.5 m whose seam is at the bottom."""
    angles = np.arange(48) * 2 * np.pi / 48
    wire = cd.SplineCurve.along(
        0.5 * (np.outer(np.sin(angles), X) - np.outer(np.cos(angles), Z)), periodic=True
    )
    return cd.Skeleton([cd.Body("bead", joint=wire, mass=1)])


@pytest.mark.parametrize("method", METHODS)
def test_a_bead_on_a_closed_circle_keeps_a_pendulums_period(hoop, method):
    run = hoop.simulate(3, 5e-4, q=0.5, method=method)
    q = run.q[:, 0]
    before = np.flatnonzero(q[:-1] * q[1:] < 0)
    crossings = run.t[before] - q[before] / run.v[before, 0]
    period = 4 * np.sqrt(0.5 / 9.81) * ellipk(np.sin(0.5) ** 2)
    assert crossings[2] - crossings[0] == pytest.approx(period, rel=2e-3 if method == "implicit" else 2e-5)


def test_a_bead_laps_the_circle_without_a_jolt_at_the_seam(hoop):
    run = hoop.simulate(2, 1e-3, v=6, method="rk4")
    assert run.q[-1, 0] > 2 * np.pi
    assert_allclose(hoop.forward_dynamics(run.q, run.v), -9.81 * np.sin(2 * run.q), atol=0.02)
    assert np.ptp(run.energy) < 1e-6 * run.energy[0]


def test_a_body_on_a_spline_through_the_ellipse_moves_as_on_the_ellipse():
    ellipse, q = cd.Elliptic(0.5, 0.3), np.linspace(0, 2 * np.pi, 201)
    spline = cd.SplineCurve.through(ellipse.transform(q[:-1, None]), q, periodic=True)
    exact, fitted = (
        carrying(j, gravity=-9.81 * Y).simulate(2, 1e-3, v=9, method="rk4") for j in (ellipse, spline)
    )
    assert exact.q[-1, 0] > 2 * np.pi
    assert_allclose(fitted.body_poses, exact.body_poses, atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("push", [(1.5, -1, 2), (0, 0, 0)])
def test_a_surface_that_translates_on_schedule_acts_as_an_accelerating_frame(method, push):
    control, push, knots = bumpy_control((6, 5)), np.array(push), np.arange(-3.0, 5)
    # These controls make a cubic spline on unit knots equal to t² exactly.
    squares = knots[2:-2] ** 2 - 1 / 3
    schedule = control[:, :, None] + np.outer(squares / 2, [*push, 0, 0, 0])
    moving = carrying(cd.SplineSurface(schedule, (None, None, knots), locked=(False, False, True)))
    still = carrying(cd.SplineSurface(control), gravity=-9.81 * Z - push)
    run = moving.simulate(0.3, 1e-4, q=(0.5, 0.5, 0), v=(0.2, -0.3, 1), method=method)
    wanted = still.simulate(0.3, 1e-3, q=(0.5, 0.5), v=(0.2, -0.3), method="rk4")
    tolerance = 1e-6 if method in ("conserving", "rk4") else 5e-4
    assert_allclose(run.q[-1], [*wanted.q[-1], 0.3], atol=tolerance)
    assert_allclose(
        run.body_poses[-1], pose(translation=push * 0.3**2 / 2) @ wanted.body_poses[-1], atol=tolerance
    )


def test_a_series_moves_as_its_parts_on_a_massless_link():
    first, second = cd.Elliptic(0.4, 0.3, stiffness=2, rest=0.3), cd.Ball(damping=0.1, stiffness=1).inverted()
    whole = carrying(cd.Series([first, 0.1 * Z, second]))
    parts = cd.Skeleton(
        [
            cd.Body("link", joint=first),
            whole.bodies[0].replace(parent="link", joint=second, in_parent=0.1 * Z),
        ]
    )
    q, v = whole.random_q(0), [1, -2, 0.5, 3]
    assert_allclose(whole.forward_dynamics(q, v), parts.forward_dynamics(q, v), atol=1e-10)


@pytest.mark.parametrize("example", [cd.examples.beads_on_wire, cd.examples.globe, cd.examples.sliding_chain])
def test_the_free_mechanisms_move_and_keep_their_energy(example):
    skeleton, v = example()
    run = skeleton.replace(
        bodies=[b.replace(joint=b.joint.replace(damping=0)) for b in skeleton.bodies]
    ).simulate(1, 5e-4, v=v, method="rk4")
    assert np.ptp(run.q, axis=0).min() > 1e-3
    assert np.ptp(run.energy) < 1e-3 * skeleton.energy(run.q, run.v).kinetic.max()
    assert np.isfinite(skeleton.simulate(2, 1 / 60, v=v).q).all()


def test_the_scapula_follows_the_clavicle_over_the_ribs():
    skeleton, control = cd.examples.shoulder()
    poses = skeleton.simulate(2.1, 0.01, control=control).body_poses
    (spring,) = skeleton.springs
    ends = poses[:, 1] @ (*spring.point_a, 1), poses[:, 2] @ (*spring.point_b, 1)
    assert np.linalg.norm(ends[0] - ends[1], axis=1).max() < 2e-3
    assert np.ptp(poses[:, 2, :3, 3], axis=0).max() > 0.02


def test_the_ball_stays_on_the_bowl_as_it_deforms():
    skeleton, v = cd.examples.deforming_surface()
    run = skeleton.simulate(4, 0.01, v=v)
    x, y, clock = run.q.T
    assert_allclose(clock, run.t, atol=1e-9)
    phase = np.pi * run.t
    height = 0.7 * (x**2 + y**2) + 0.2 * ((x**2 - y**2) * np.cos(phase) + 2 * x * y * np.sin(phase))
    contact = run.body_poses[:, 0] @ (0, 0, -0.04, 1)
    assert_allclose(contact[:, :3], np.column_stack([x, y, height + 0.03 * np.sin(phase)]), atol=2e-4)
