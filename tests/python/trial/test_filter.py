"""The low-pass filter of a trajectory, against closed forms."""

import pickle

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

Z = (0, 0, 1)
WHEEL = cd.Skeleton([cd.Body("wheel", joint=cd.Hinge(Z))])


def motion(skeleton, t, q):
    return cd.Trajectory(skeleton, t, np.reshape(q, (len(t), -1)), np.zeros((len(t), skeleton.nv)))


@pytest.mark.parametrize("uneven", [0, 0.3])
@pytest.mark.parametrize("hertz", [1, 6, 12])
def test_a_wave_keeps_its_phase_and_gets_the_gain_of_the_filter(hertz, uneven):
    t = (np.arange(2001) + uneven * np.sin(np.arange(2001) * np.pi / 4)) / 1000
    w, gain = 2 * np.pi * hertz, 1 / (1 + (hertz / 6) ** 6)
    smooth = motion(WHEEL, t, np.sin(w * t) + 3 * t).filtered(6)
    assert_array_equal(smooth.t, t)
    assert_allclose(smooth.q[:, 0], gain * np.sin(w * t) + 3 * t, atol=1e-4)
    assert_allclose(smooth.v[:, 0], gain * w * np.cos(w * t) + 3, atol=1e-4 * w)
    assert_allclose(smooth.a[:, 0], -gain * w * w * np.sin(w * t), atol=1e-4 * w * w)


def test_noise_at_random_times_is_not_magnified():
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 4, 800))
    t = t[(t < 2) | (t > 2.1)]
    smooth = motion(WHEEL, t, np.sin(6 * t) + rng.normal(0, 0.01, len(t))).filtered(4)
    assert np.abs(smooth.q[:, 0] - np.sin(6 * t))[40:-40].max() < 0.025
    assert np.std((smooth.a[:, 0] + 36 * np.sin(6 * t))[40:-40]) < 2


def test_a_short_steady_motion_is_left_as_it_is():
    t = np.arange(7) / 100
    smooth = motion(WHEEL, t, 5 + 9 * t).filtered(3)
    assert_allclose(np.column_stack([smooth.q[:, 0] - 9 * t, smooth.v, smooth.a]), [[5, 9, 0]] * 7, atol=1e-4)


def test_a_tumbling_body_keeps_its_twist_whatever_the_signs_of_its_quaternions():
    body, t = cd.Skeleton([cd.Body("stone", joint=cd.Free())]), np.arange(400) / 200
    spin, speed, start = np.array([3.0, -4, 5]), np.array([1.0, 2, 3]), Rotation.from_rotvec([1, 0.5, 0])
    turned = start * Rotation.from_rotvec(t[:, None] * spin)
    q = np.column_stack([t[:, None] * speed, turned.as_quat() * (-1) ** np.arange(400)[:, None]])
    smooth = motion(body, t, q).filtered(4)
    own = turned.inv().apply(speed)
    assert_allclose(body.difference(smooth.q, q), 0, atol=1e-7)
    assert_allclose(smooth.v, np.column_stack([0 * own + spin, own]), atol=1e-6)
    assert_allclose(smooth.a, np.column_stack([0 * own, -np.cross(spin, own)]), atol=1e-4)


def test_the_rates_of_a_noisy_ball_are_the_slopes_of_its_filtered_path():
    ball, t = cd.Skeleton([cd.Body("it", joint=cd.Ball())]), np.arange(2000) / 2000
    turns = np.sin(t[:, None] * [7, 11, 17]) + np.random.default_rng(0).normal(0, 0.05, (2000, 3))
    smooth = motion(ball, t, Rotation.from_rotvec(turns).as_quat()).filtered(6)
    assert_allclose(smooth.v[1:-1], ball.difference(smooth.q[:-2], smooth.q[2:]) * 1000, atol=5e-3)
    assert_allclose(smooth.a[2:-2], cd.Trajectory(ball, t, smooth.q, smooth.v).a[2:-2], atol=0.1)


def test_couplings_hold_after_the_filter():
    bodies = [cd.Body("a", joint=cd.Hinge(Z)), cd.Body("b", "a", joint=cd.Hinge(Z))]
    finger, t = (
        cd.Skeleton(bodies, couplings=[cd.Coupling("b", "a", cd.Polynomial([0, 0, 1]))]),
        np.arange(99) / 99,
    )
    smooth = motion(finger, t, np.sin(25 * t)[:, None] ** [1, 2]).filtered(6)
    (q, v, a), follower = np.moveaxis([smooth.q, smooth.v, smooth.a], 2, 0)
    assert_allclose(follower, [q * q, 2 * q * v, 2 * v * v + 2 * q * a], atol=1e-9)


def test_accelerations_are_saved_and_pickled(tmp_path):
    t = np.arange(50) / 50
    smooth = motion(WHEEL, t, np.sin(9 * t)).filtered(6)
    smooth.save(tmp_path / "it.npz")
    for copy in cd.load(tmp_path / "it.npz"), pickle.loads(pickle.dumps(smooth)):
        assert_array_equal(copy.a, smooth.a)
        assert copy.solved.all() and copy.marker_errors == {}


@pytest.mark.parametrize(
    ("t", "cutoff", "message"),
    [
        (np.arange(20) / 10, 6, "below 5 Hz"),
        (np.arange(20) / 10, 0, "greater than 0"),
        (np.arange(20) / 10, 1e-9, "too long"),
        (np.arange(3), 0.1, "at least 6"),
        ([0, 1, 2, 2, 3, 4, 5], 0.1, "must increase"),
    ],
)
def test_what_cannot_be_filtered_is_refused(t, cutoff, message):
    with pytest.raises(cd.InputError, match=message):
        motion(WHEEL, t, t).filtered(cutoff)
