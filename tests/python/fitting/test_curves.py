import _thread
import pickle
import threading

import condyle as cd
import numpy as np
import pytest
from paths import columns, curl, differences, hinge, miss, noisy, poses, ring, saddle

KNEE = cd.examples.synthetic_knee()
SHARES = np.random.default_rng(0).uniform(0, 1, 400)
CYCLES = 0.5 - 0.5 * np.cos(np.linspace(0, 6 * np.pi, 400))
ALONG = np.linspace(0.02, 0.98, 60)


def knee(shares):
    return KNEE.transform(np.radians(120) * shares[:, None])


def slider(shares):
    return poses([0.0, 0, 0], columns(0.1 * shares, 0, 0))


@pytest.mark.parametrize(
    "path",
    [
        lambda s: curl(np.radians(330) * s),
        lambda s: ring(np.radians(330) * s),
        lambda s: poses(columns(0, 0, 4 * np.pi * s), columns(0, 0, 0.15 * s)),
        lambda s: hinge(0.15 * s),
        slider,
    ],
    ids=["curl", "ring", "two turns of a screw", "nine degrees", "slider"],
)
def test_paths_of_any_form(path):
    fit = cd.fit_curve(noisy(path(SHARES)))
    assert miss(fit.joint, path(ALONG)) < 0.2
    assert abs(np.corrcoef(fit.q[:, 0], SHARES)[0, 1]) > 0.97


@pytest.mark.parametrize(
    "shares",
    [
        CYCLES,
        np.r_[np.zeros(2000), CYCLES],
        np.repeat(np.linspace(0, 1, 5), 80),
        np.r_[0.3 * SHARES, 0.7 + 0.3 * SHARES[:170]],
    ],
    ids=["back and forth", "mostly at rest", "five postures", "a gap"],
)
def test_uneven_sampling(shares):
    fit = cd.fit_curve(noisy(knee(shares)))
    assert miss(fit.joint, knee(ALONG)) < 0.25
    assert fit.outliers.sum() <= 2


def test_exact_poses_give_the_path_to_thousandths_of_a_degree():
    assert miss(cd.fit_curve(knee(np.linspace(0, 1, 60))).joint, knee(ALONG)) < 3e-3


@pytest.mark.parametrize("sense", [1, -1])
def test_q_is_the_angle_turned_from_the_end_nearest_the_identity(sense):
    angles = 0.3 + 1.5 * SHARES
    fit = cd.fit_curve(poses(columns(0, 0, sense * angles), columns(0.01 * angles**2, 0, 0)))
    assert fit.unit == "rad"
    np.testing.assert_allclose(fit.q[:, 0], angles - angles.min(), atol=1e-4)
    np.testing.assert_allclose(fit.joint.domain, [[0, np.ptp(angles)]], atol=1e-4)


def test_q_is_a_distance_where_nothing_turns():
    fit = cd.fit_curve(noisy(slider(SHARES), 0.1))
    assert fit.unit == "m"
    np.testing.assert_allclose(fit.q[:, 0], 0.1 * SHARES, atol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_errors_of_rotation_are_no_turn(seed):
    errors = np.random.default_rng(seed).normal(0, np.radians(2), (100, 3))
    fit = cd.fit_curve(noisy(slider(0.4 * SHARES[:100]), 0.2) @ poses(errors, 0.0))
    assert fit.unit == "m"
    np.testing.assert_allclose(fit.q[:, 0], 0.04 * SHARES[:100], atol=2e-3)


@pytest.mark.parametrize("given", [False, True])
def test_closed_paths(given):
    turns = 2 * np.pi * SHARES
    fit = cd.fit_curve(noisy(curl(turns)), turns if given else None, periodic=True)
    assert miss(fit.joint, curl(2 * np.pi * ALONG)) < 0.2
    np.testing.assert_allclose(*fit.joint.transform(fit.joint.domain.T), atol=1e-12)
    assert np.ptp(fit.joint.domain) == pytest.approx(2 * np.pi, rel=1e-12 if given else 0.05)


def test_hysteresis_gives_the_mean_path():
    phase = np.linspace(0, 2 * np.pi, 300)
    loop = poses(columns(0.05 * np.sin(phase), 0, 0.5 - 0.5 * np.cos(phase)), 0.0)
    fit = cd.fit_curve(noisy(loop, 0.05), length_scale=0.0573)
    assert miss(fit.joint, poses(columns(0, 0, ALONG), 0.0)) < 0.5


@pytest.mark.parametrize(
    "lose",
    [
        lambda track: track @ poses([0, 2.8, 0], [0, 0, 0.03]),
        lambda track: track @ poses([0.3, 0, 0], [0, 0, 0.02]),
        lambda track: noisy(np.repeat(poses([1.0, 1, 0], [0.1, 0, 0]), len(track), axis=0)),
    ],
    ids=["flipped", "slipped", "stuck"],
)
def test_a_lost_track_is_flagged(lose):
    measured = noisy(knee(CYCLES))
    measured[280:] = lose(measured[280:])
    fit = cd.fit_curve(measured)
    assert np.array_equal(np.flatnonzero(fit.outliers), np.arange(280, 400))
    assert miss(fit.joint, knee(ALONG)) < 0.2


def test_outliers_can_be_kept():
    fit = cd.fit_curve(cd.examples.synthetic_knee_poses(outliers=0.1), robust=False)
    assert (fit.weights == 1).all()
    assert np.degrees(fit.rms_rotation) > 2


def test_far_origins_do_no_harm():
    far = poses([0.3, 0, 0], [0.1, -0.4, 0.2])[0]
    fit = cd.fit_curve(far @ noisy(knee(SHARES)) @ far)
    back = np.linalg.inv(far)
    np.testing.assert_allclose(fit.center, back[:3, 3], atol=0.03)
    assert miss(KNEE, back @ fit.joint.transform(2 * ALONG[:, None]) @ back) < 0.15


def test_the_length_scale_follows_the_noise():
    errors = np.random.default_rng(1).normal(size=(400, 6))
    fit = cd.fit_curve(knee(SHARES) @ poses(0.002 * errors[:, :3], 0.0005 * errors[:, 3:]))
    assert fit.length_scale == pytest.approx(fit.rms_translation / fit.rms_rotation, rel=0.05)
    assert 0.2 < fit.length_scale < 0.35


def test_trials_missing_frames_and_a_tied_joint():
    measured = noisy(knee(CYCLES))
    measured[[3, 250]] = np.nan
    fit = cd.fit_curve([measured[:150], measured[150:].tolist()])
    assert np.array_equal(np.flatnonzero(np.isnan(fit.q)), [3, 250])
    assert np.array_equal(np.bincount(fit.trials), [150, 250])
    assert not fit.outliers[[3, 250]].any()

    patella = cd.fit_curve(noisy(hinge(CYCLES**2 + CYCLES), 0.2), fit.q)
    np.testing.assert_array_equal(patella.q, fit.q)
    seen = ~np.isnan(fit.q[:, 0])
    assert (
        np.mean(differences(patella.joint.transform(fit.q[seen]), hinge(CYCLES**2 + CYCLES)[seen])[0]) < 0.6
    )
    assert cd.fit_curve(patella.poses.reshape(2, 200, 4, 4), np.split(fit.q[:, 0], 2)).q.shape == (400, 1)


def test_repeats_do_not_weigh():
    measured = noisy(knee(CYCLES))
    times = np.ones(400, dtype=int)
    times[[0, 77]] = 300
    with pytest.warns(cd.CondyleWarning, match="identical pose in 598"):
        fit = cd.fit_curve(np.repeat(measured, times, axis=0))
    plain = cd.fit_curve(measured)
    assert fit.joint == plain.joint
    np.testing.assert_array_equal(fit.q, np.repeat(plain.q, times, axis=0))


def test_options_take_effect():
    measured = noisy(knee(SHARES))
    assert len(cd.fit_curve(measured, n_frames=6).joint.frames) == 6
    rough, smooth, stiff = (cd.fit_curve(measured, n_frames=30, smoothing=s) for s in (0, 1e-6, 1))
    assert rough.rms_rotation < smooth.rms_rotation < stiff.rms_rotation
    assert np.abs(stiff.joint.hessian(ALONG[:, None])).max() < 0.01
    paper = cd.fit_curve(measured, penalty="hessian")
    assert paper.joint != cd.fit_curve(measured).joint
    assert miss(paper.joint, knee(ALONG)) < 0.2


def test_the_result_is_repeatable_and_pickles():
    measured = cd.examples.synthetic_knee_poses(4000, outliers=0.05)
    fit = cd.fit_curve(measured)
    assert fit.joint == cd.fit_curve(measured).joint == pickle.loads(pickle.dumps(fit)).joint
    assert miss(fit.joint, knee(ALONG)) < 0.06


def test_ctrl_c_ends_a_fit():
    measured = noisy(saddle(np.random.default_rng(0).uniform(-0.5, 0.5, (3000, 2))))
    timer = threading.Timer(0.2, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            cd.fit_surface(measured, n_frames=20)
    finally:
        timer.cancel()


GOOD = knee(ALONG)


@pytest.mark.parametrize(
    ("measured", "options", "message"),
    [
        ([], {}, "too few"),
        (GOOD[:3], {}, "too few poses.*at least 5.*got 3"),
        (GOOD * np.nan, {}, "too few"),
        (np.repeat(GOOD[:1], 50, axis=0), {}, "no motion"),
        (noisy(np.repeat(GOOD[:1], 200, axis=0)), {}, "no motion"),
        (GOOD[:, :3], {}, r"shape \(N, 4, 4\)"),
        (GOOD + 0j, {}, "complex"),
        ([GOOD, GOOD @ np.diag([1, 1, -1, 1])], {}, r"poses\[1\], row 0.*reflection"),
        (GOOD @ np.diag([1.1, 1.1, 1.1, 1]), {}, "scaled"),
        (GOOD, {"q": ALONG[1:]}, r"q must have shape \(60,\)"),
        (GOOD, {"q": np.ones(60)}, "q must vary"),
        (GOOD, {"n_frames": 3}, "n_frames"),
        (GOOD, {"n_frames": 10**9}, "at most 1000"),
        (GOOD, {"smoothing": -1}, "smoothing"),
        (GOOD, {"smoothing": 5}, "smoothing must be at most 1"),
        ({"femur": GOOD, "tibia": GOOD}, {}, "'femur', 'tibia'; pass relative_poses"),
        (GOOD, {"smoothing": "some"}, "smoothing"),
        (GOOD, {"length_scale": 0}, "length_scale"),
        (GOOD, {"penalty": "none"}, "penalty"),
        (GOOD, {"period": 1.0}, "period"),
    ],
)
def test_bad_input(measured, options, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit_curve(measured, **options)


@pytest.mark.parametrize("shares", [SHARES, 0.2 * SHARES], ids=["far", "coarse"])
def test_millimetres_draw_a_warning(shares):
    measured = noisy(knee(shares))
    measured[:, :3, 3] *= 1000
    with pytest.warns(cd.CondyleWarning, match="must be in metres"):
        cd.fit_curve(measured)
    cd.fit_curve(measured, length_scale=57.3)


def test_a_cloud_is_not_a_path():
    cloud = poses(np.random.default_rng(0).uniform(-0.5, 0.5, (300, 3)), 0.0)
    with pytest.warns(cd.CondyleWarning, match="do not follow one path"):
        cd.fit_curve(noisy(cloud))
