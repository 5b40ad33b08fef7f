"""Spline joints and functions against their definitions, computed another way."""

import re
from contextlib import nullcontext

import condyle as cd
import numpy as np
import pytest
from joint_zoo import bumpy_control, exp, pose, ring_frames, wandering_frames
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline, CubicSpline
from scipy.linalg import logm


def by_definition(frames, knots, order, q):
    weights = BSpline.design_matrix([q], knots, order - 1).toarray()[0]
    result = frames[0]
    for j in range(1, len(frames)):
        log = logm(np.linalg.solve(frames[j - 1], frames[j])).real
        result = result @ exp(weights[j:].sum() * np.array([log[2, 1], log[0, 2], log[1, 0], *log[:3, 3]]))
    return result


@pytest.mark.parametrize("order", [4, 5, 8])
@pytest.mark.parametrize("clamped", [False, True])
def test_a_curve_is_the_cumulative_b_spline(order, clamped):
    frames = wandering_frames(11)
    knots = np.cumsum(np.random.default_rng(order).uniform(0.1, 1, 11 + order))
    if clamped:
        knots = np.clip(knots, knots[order - 1], knots[11])
        knots[order + 1] = knots[order]
    curve = cd.SplineCurve(frames, knots, order=order)
    assert_allclose(curve.domain, [[knots[order - 1], knots[11]]])
    for q in np.linspace(*curve.domain[0], 5):
        assert_allclose(curve.transform(q), by_definition(frames, knots, order, q), atol=1e-12)


@pytest.mark.parametrize("order", [4, 5, 6])
def test_natural_knots_give_a_steadier_speed_than_the_same_spacing_one_index_off(order):
    angles = np.cumsum(0.2 + 0.1 * np.sin(0.5 * np.arange(30)))
    frames = [pose((0, 0, a), (0, 0, 0.1 * a)) for a in angles]
    natural = cd.SplineCurve(frames, order=order, length_scale=0.1)
    spacing = np.diff(natural.knots)

    def unsteadiness(curve):
        twists = curve.jacobian(np.linspace(*curve.domain[0], 300)[:, None])[..., 0]
        return np.abs(np.linalg.norm(twists / np.repeat([1, 0.1], 3), axis=1) - 1).max()

    assert natural.domain[0, 0] == 0
    if order == 4:
        assert_allclose(spacing[2:-2], np.sqrt(2) * np.diff(angles))
    for shift in (-1, 1):
        shifted = natural.replace(knots=np.cumsum([0, *np.roll(spacing, shift)]))
        assert unsteadiness(natural) < 0.7 * unsteadiness(shifted)


def test_a_curve_along_a_hinge_is_that_hinge_even_past_its_ends():
    hinge = cd.Hinge((1, 2, 3))
    curve = cd.SplineCurve(hinge.transform(0.4 * np.arange(-1, 8)[:, None]))
    q = np.linspace(-9, 12, 50)[:, None]
    assert_allclose(curve.transform(q), hinge.transform(q), atol=1e-13)
    assert_allclose(curve.hessian(q), 0, atol=1e-13)


def test_a_curve_continues_along_its_end_twists():
    curve = cd.SplineCurve(wandering_frames(7))
    for end, beyond in zip(curve.domain[0], (-1.3, 2.1), strict=True):
        wanted = curve.transform(end) @ exp(beyond * curve.jacobian(end)[:, 0])
        assert_allclose(curve.transform(end + beyond), wanted, atol=1e-13)


@pytest.mark.parametrize("turn", [0, 1e-14, 1e-9, 1e-5])
def test_a_curve_that_hardly_turns_stays_accurate(turn):
    twist = np.array([0, 0, turn, 1, 0, 0.5])
    curve = cd.SplineCurve([exp(k * twist) for k in range(-1, 5)], np.arange(-3, 7))
    assert_allclose(curve.transform(1.37), exp(1.37 * twist), atol=1e-14)


@pytest.mark.parametrize(("count", "order"), [(9, 4), (9, 5), (3, 4), (4, 7)])
def test_a_closed_curve_repeats_and_has_no_seam(count, order):
    curve = cd.SplineCurve(ring_frames(count), periodic=True, order=order)
    low, high = curve.domain[0]
    for method in (curve.transform, curve.jacobian, curve.hessian):
        assert_allclose(method(low), method(high), atol=1e-12)
        assert_allclose(method(0.3 - 5 * high), method(0.3), atol=1e-11)
    for knots in (curve.knots, curve.knots[order - 1 :]):
        assert_allclose(curve.replace(knots=knots).transform(1.0), curve.transform(1.0), atol=1e-14)
    assert_allclose(curve.project(curve.transform(3 * high + 0.2)), [0.2])
    assert_allclose(curve.project(curve.transform(0.2), 3 * high), [3 * high + 0.2])


@pytest.mark.parametrize("shape", [(6, 5), (4, 6, 5)])
def test_a_surface_is_the_tensor_product_spline(shape):
    rng, control, base = np.random.default_rng(0), bumpy_control(shape), pose((0.3, 0.2, 0.1), (1, 2, 3))
    knots = [np.cumsum(rng.uniform(0.5, 1, n + 4)) for n in shape]
    surface = cd.SplineSurface(control, knots, base=base)
    for q in rng.uniform(*surface.domain.T, (5, len(shape))):
        amounts, wanted = control, base
        for axis_knots, x in zip(knots, q, strict=True):
            amounts = BSpline(axis_knots, amounts, 3)(x)
        for twist, amount in zip(np.roll(np.eye(6), 3, axis=1), amounts, strict=True):
            wanted = wanted @ exp(amount * twist)
        assert_allclose(surface.transform(q), wanted, atol=1e-13)


X, Y = np.array([-1, -0.7, 0.1, 0.4, 1.5, 2]), np.array([0.3, -0.2, 0.5, 0.6, -1, 0.2])
INSIDE = np.linspace(-1, 2, 41)


def test_functions_match_numpy_and_scipy():
    polynomial = np.polynomial.Polynomial([1, -2, 0, 0.5])
    natural = CubicSpline(X, Y, bc_type="natural")
    for order in range(3):
        assert_allclose(cd.Polynomial(polynomial.coef).derivative(X, order), polynomial.deriv(order)(X))
        assert_allclose(cd.Spline(X, Y).derivative(INSIDE, order), natural(INSIDE, order), atol=1e-13)
    assert_allclose(cd.Spline(X, Y)(5), Y[-1] + 3 * natural(2, 1))
    assert_allclose(cd.Spline(X, Y, kind="linear").scaled(2)(INSIDE), 2 * np.interp(INSIDE, X, Y), atol=1e-15)


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_fmm_splines_are_the_simm_splines_of_opensim(count):
    opensim = pytest.importorskip("opensim")
    theirs, x = opensim.SimmSpline(), np.linspace(-2, 3, 60)
    for point in zip(X[:count], Y[:count], strict=True):
        theirs.addPoint(*point)
    wanted = [theirs.calcValue(opensim.Vector(1, value)) for value in x]
    assert_allclose(cd.Spline(X[:count], Y[:count], kind="fmm")(x), wanted, atol=1e-12)


def place_in(error):
    return [float(x) for x in re.search(r"q = \(?([-\d., ]+\d)", str(error.value))[1].split(",")]


def test_a_curve_that_doubles_back_between_samples_is_refused_there():
    heights, knots = [0, 1, 2, 2.9, 2.2, 1, 0], np.arange(11.0)
    with pytest.raises(cd.ModelError, match="Jacobian vanishes") as error:
        cd.SplineCurve([pose((0, 0, 0.3 * h)) for h in heights], knots)
    assert abs(BSpline(knots, heights, 3)(place_in(error)[0], 1)) < 1e-5


def test_random_curves_are_refused_exactly_if_they_turn_back():
    rng, refused = np.random.default_rng(0), []
    for _ in range(600):
        angles, knots = np.cumsum(rng.normal(0.25, 0.25, 8)), np.cumsum(rng.uniform(0.05, 1, 12))
        speeds = BSpline(knots, angles, 3)(np.linspace(knots[3], knots[8], 4000), 1)
        refused.append(speeds.min() * speeds.max() <= 0)
        with pytest.raises(cd.ModelError, match="vanishes") if refused[-1] else nullcontext():
            cd.SplineCurve(cd.Hinge((0, 0, 1)).transform(angles[:, None]), knots)
    assert 0.2 < np.mean(refused) < 0.8


def test_a_surface_that_pinches_at_one_point_is_refused_there():
    # The complex square has rank two everywhere but at zero.
    knots = np.arange(-3.0, 8)
    centers = knots[2:-2]
    z = (centers[:, None] - 1.37) + 1j * (centers - 2.61)
    control = np.zeros((7, 7, 6))
    control[..., 0], control[..., 1] = (z**2).real, (z**2).imag
    with pytest.raises(cd.ModelError, match="loses rank") as error:
        cd.SplineSurface(control, (knots, knots))
    assert_allclose(place_in(error), [1.37, 2.61], atol=1e-4)


FRAMES = wandering_frames(5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.SplineCurve(FRAMES[:3]), "at least 4 control frames, got 3"),
        (lambda: cd.SplineCurve(FRAMES[:0]), "got 0"),
        (lambda: cd.SplineCurve(FRAMES[0]), r"shape \(N, 4, 4\)"),
        (lambda: cd.SplineCurve(FRAMES, order=3), "order must be from 4"),
        (lambda: cd.SplineCurve(FRAMES, range(5)), "need 9 knots, got 5"),
        (lambda: cd.SplineCurve(FRAMES, [0, 1, 2, 3, 5, 4, 6, 7, 8]), "knot 5 is 4 after 5"),
        (lambda: cd.SplineCurve(FRAMES, np.zeros(9)), "must differ"),
        (lambda: cd.SplineCurve(FRAMES, 1e-200 * np.arange(9)), "too closely"),
        (lambda: cd.SplineCurve(FRAMES, np.arange(9) ** 2, periodic=True), "repeat their spacing"),
        (lambda: cd.SplineCurve(wandering_frames(7), [0, 1, 2, 3, 4, 4, 4, 5, 6, 7, 8]), "corner"),
        (lambda: cd.SplineCurve([*FRAMES, FRAMES[-1] @ pose((np.pi, 0, 0))]), "4 and 5 are half a turn"),
        (lambda: cd.SplineCurve([*FRAMES, FRAMES[0]], periodic=True), "5 and 0 are the same"),
        (lambda: cd.SplineCurve([FRAMES[1]] * 5, range(9)), "Jacobian vanishes at q = 3"),
        (lambda: cd.SplineCurve([*FRAMES, np.diag([1, 1, -1, 1])]), r"index \[5\].*reflection"),
        (lambda: cd.SplineCurve(FRAMES, periodic="no"), "periodic must be True or False"),
        (lambda: cd.SplineSurface(np.zeros((4, 4, 6))), "loses rank"),
        (lambda: cd.SplineSurface(np.zeros((4, 4, 3))), "control must have shape"),
        (lambda: cd.SplineSurface(bumpy_control((4, 3))), "axis 1.*at least 4"),
        (lambda: cd.SplineSurface(bumpy_control((4, 4)), range(8)), "each of 2 axes"),
        (lambda: cd.Spline([0, 1, 1], [0, 1, 2]), r"x\[2\] is 1 after 1"),
        (lambda: cd.Spline([0, 1], [0, 1], kind="quintic"), "kind must be"),
        (lambda: cd.Polynomial([]), "at least one"),
    ],
)
def test_bad_splines_say_where(make, message):
    with pytest.raises(cd.ModelError, match=message):
        make()
