import condyle as cd
import numpy as np
import pytest
from paths import columns, differences, miss, noisy, poses, rms, saddle

Q = np.random.default_rng(0).uniform(-0.5, 0.5, (400, 2))
INSIDE = 0.9 * Q[:60]


def cap(q):
    return poses(columns(1.5 * q[:, 0], 1.5 * q[:, 1], 0), 0.0) @ poses([0.0, 0, 0], [0, 0, 0.15])


def test_given_coordinates_are_kept():
    fit = cd.fit_surface(noisy(saddle(Q)), Q)
    np.testing.assert_array_equal(fit.q, Q)
    assert max(map(rms, differences(fit.joint.transform(INSIDE), saddle(INSIDE)))) < 0.2
    assert not fit.compare().hinge_is_enough
    assert fit.bootstrap(20).low.shape == (225, 6)


def test_far_origins_do_no_harm():
    far = poses([0.3, 0, 0], [0.1, -0.5, 0.2])[0]
    fit = cd.fit_surface(noisy(saddle(Q), 0.3) @ far)
    back = np.linalg.inv(far)
    np.testing.assert_allclose(fit.center, back[:3, 3], atol=0.06)
    nearest = fit.joint.transform(fit.joint.project(saddle(INSIDE) @ far))
    assert max(map(rms, differences(nearest @ back, saddle(INSIDE)))) < 0.2


@pytest.mark.parametrize(
    "surface", [saddle, cap, lambda q: saddle(q * (1, 0.25))], ids=["saddle", "cap", "strip"]
)
def test_coordinates_are_found_among_outliers(surface):
    measured = noisy(surface(Q))
    measured[:20] = noisy(measured[:20], 20, seed=1)
    fit = cd.fit_surface(measured)
    assert miss(fit.joint, surface(INSIDE)) < 0.25
    assert fit.outliers[:20].sum() >= 18
    assert fit.outliers[20:].sum() <= 2


def test_a_wide_turn_about_the_middle_axis():
    wide = poses(columns(0, 3.6 * Q[:, 0], 0), 0.0) @ poses(columns(0.5 * Q[:, 1], 0, 0), 0.0)
    fit = cd.fit_surface(wide, Q, n_frames=(6, 4), smoothing=0)
    assert fit.joint.control.shape == (6, 4, 6)
    assert np.degrees(fit.rms_rotation) < 0.2


def test_three_coordinates():
    q = np.random.default_rng(0).uniform(-0.5, 0.5, (200, 3))
    fit = cd.fit_surface(poses(q, 0.02 * q**2), q, dof=3, n_frames=4, smoothing=0)
    assert (
        max(map(rms, differences(fit.joint.transform(0.8 * q), poses(0.8 * q, 0.02 * (0.8 * q) ** 2)))) < 0.01
    )


def test_a_path_is_said_to_be_one():
    with pytest.warns(cd.CondyleWarning, match="only a path"):
        cd.fit_surface(cd.examples.synthetic_knee_poses(300))
    parabola = columns(Q[:, 0], Q[:, 0] ** 2)
    with pytest.warns(cd.CondyleWarning, match="only a path"):
        cd.fit_surface(noisy(saddle(parabola)), parabola)


def test_one_abduction_is_a_path(data):
    with pytest.warns(cd.CondyleWarning, match="only a path"):
        cd.fit_surface(np.load(data / "scapula_bone_pin/relative_poses.npy")[::5])


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [(400, {"dof": 1}, "fit_curve"), (400, {"q": Q[:, 0]}, r"\(400, 2\)"), (9, {}, "too few")],
)
def test_bad_input(count, options, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit_surface(saddle(Q[:count]), **options)
