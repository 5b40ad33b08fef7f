"""Optimal motions, against a general optimiser and their own bounds."""

import condyle as cd
import numpy as np
import pytest
from condyle.control._box_qp import minimise
from scipy.optimize import least_squares, lsq_linear


def test_the_bounded_program_agrees_with_scipys():
    random = np.random.default_rng(0)
    for _ in range(30):
        A, b, bounds = (
            random.normal(size=(9, 7)),
            3 * random.normal(size=9),
            random.uniform(0, 1, (2, 7)) * [[-1], [1]],
        )
        x, _ = minimise(A.T @ A, -A.T @ b, *bounds)
        assert x == pytest.approx(lsq_linear(A, b, tuple(bounds), method="bvls").x, abs=1e-5)


def test_a_bounded_plan_is_the_one_that_least_squares_finds():
    cart = cd.examples.cart_pole(1)

    def residuals(t, q, v, u):
        return np.column_stack([0.05 * u, 0.1 * q[:, 1]])

    def final(q, v):
        return np.column_stack([10 * (q - [0.5, np.pi]), v])

    def all_residuals(u):
        run = cart.simulate(1, 0.05, q=[0, np.pi], control=np.outer(u, [1, 0]))
        return np.r_[residuals(0, run.q[:-1], 0, u).ravel(), final(run.q[-1:], run.v[-1:])[0]]

    plan = cd.control.ILQR(
        cart,
        residuals,
        final=final,
        dt=0.05,
        horizon=20,
        q=[0, np.pi],
        actuated=["cart"],
        max_command=3,
        tolerance=1e-9,
    )
    best = least_squares(all_residuals, np.zeros(20), bounds=(-3, 3), diff_step=None, jac="3-point")
    assert plan.converged
    assert np.abs(plan.commands).max() == 3
    assert plan.cost == pytest.approx(2 * best.cost, rel=1e-5)


def test_a_pole_is_swung_up_and_the_feedback_holds_it_to_the_plan():
    cart = cd.examples.cart_pole(1)
    plan = cd.control.ILQR(
        cart,
        lambda t, q, v, u: 0.02 * u,
        final=lambda q, v: np.column_stack([30 * q, 5 * v]),
        dt=0.02,
        horizon=75,
        q=[0, np.pi],
        guess=0.1,
        actuated=["cart"],
        max_command=20,
    )
    assert np.abs(plan.trajectory.q[-1]).max() < 0.01
    assert np.array_equal(cart.simulate(1.5, 0.02, q=[0, np.pi], control=plan).q, plan.trajectory.q)
    heavier = cart.with_parameters({"cart.mass": 1.05})
    assert np.abs(heavier.simulate(1.5, 0.02, q=[0, np.pi], control=plan).q[-1]).max() < 0.03
    assert np.abs(heavier.simulate(1.5, 0.02, q=[0, np.pi], control=plan.commands * [1, 0]).q[-1]).max() > 0.2


def test_a_spline_joint_stays_in_its_domain():
    knee = cd.examples.synthetic_knee()
    shank = cd.Skeleton(
        [cd.Body("shank", joint=knee, mass=4, com=(0, -0.24, 0), inertia=(0.06,) * 3)], gravity=(0, 0, 0)
    )
    plan = cd.control.ILQR(
        shank, lambda t, q, v, u: np.column_stack([q + 0.5, 0.01 * u]), dt=0.02, horizon=30, q=[1]
    )
    assert 0 <= plan.trajectory.q.min() < 0.03
    with pytest.raises(cd.InputError, match="'shank' is outside"):
        cd.control.ILQR(shank, lambda t, q, v, u: u, dt=0.02, horizon=3, q=[-0.1])
    with pytest.raises(cd.InputError, match="a row for each"):
        cd.control.ILQR(shank, lambda t, q, v, u: 1.0, dt=0.02, horizon=3, q=[1])
