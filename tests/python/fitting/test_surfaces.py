import condyle as cd
import numpy as np
import pytest
from paths import columns, differences, distances, drifting, miss, noisy, poses, rms, saddle
from scipy.spatial.transform import Rotation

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


def planes(seed, noise=0.7, places=(-0.2, 0.2, 0.0)):
    """Synthetic raises of an arm in several planes: paths over a saddle, with errors that last."""
    u = np.linspace(-0.5, 0.5, 80)
    paths = [saddle(columns(u, v * (1.2 - u**2))) for v in places]
    return [drifting(path, noise, 0.98, (seed, k)) for k, path in enumerate(paths)]


def from_flat_sheet(fitted, held_out):
    """The angle between poses and the best plane through the rotation vectors of others."""
    turns, others = (Rotation.from_matrix(part[:, :3, :3]) for part in (fitted, held_out))
    vectors, targets = ((turns.mean().inv() * part).as_rotvec(degrees=True) for part in (turns, others))
    normal = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[2][2]
    return rms((targets - vectors.mean(axis=0)) @ normal)


@pytest.mark.parametrize("join", [list, np.concatenate])
@pytest.mark.parametrize("seed", range(3))
def test_two_paths_give_the_flat_sheet(seed, join):
    *outer, between = trials = planes(seed)
    for trial in trials:
        trial[:, :3, 3] = 0
    error = rms(distances(cd.fit_surface(join(outer)).joint, between)[0])
    assert error == pytest.approx(from_flat_sheet(np.concatenate(outer), between), rel=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_repeats_of_two_paths_give_the_flat_sheet(seed):
    repeats = [drifting(path, 0.1, 0.9, (seed, k)) for k, path in enumerate(3 * planes(seed)[:2])]
    fit = cd.fit_surface(repeats)
    assert fit.smoothing == 1
    assert not fit.outliers.any()


def test_a_trial_that_is_left_out_of_a_surface_draws_a_warning():
    trials = planes(0, 0.3, (-0.3, 0.0, 0.3, 0.1))
    trials[3] = trials[3] @ poses([0, 0, 2.0], 0.0)
    with pytest.warns(cd.CondyleWarning, match=r"every pose of poses\[3\] is an outlier"):
        cd.fit_surface(trials)


@pytest.mark.parametrize("seed", range(3))
def test_curvature_that_trials_share_is_kept(seed):
    trials, unseen = planes(seed, 0.3, (-0.3, -0.1, 0.1, 0.3)), planes(seed, 0, (0.0,))[0]
    fit, flat = (cd.fit_surface(trials, smoothing=smoothing) for smoothing in ("auto", 1))
    assert miss(fit.joint, unseen) < 0.35 * miss(flat.joint, unseen)


def test_trials_side_by_side_show_curvature_too():
    halves = [noisy(saddle(Q[side * Q[:, 0] > 0]), 0.1) for side in (-1, 1)]
    assert miss(cd.fit_surface(halves).joint, saddle(INSIDE)) < 1


def test_the_domain_is_no_larger_than_the_poses_need():
    """A square has no principal directions, and along its diagonals half of the domain would be empty."""
    diamond = Q @ [[1, 1], [-1, 1]] / 2**0.5
    fit = cd.fit_surface(poses(columns(*diamond.T, 0), 0.0))
    np.testing.assert_allclose(np.ptp(fit.joint.domain, axis=1), 1, atol=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_repeats_of_one_path_are_a_path(seed):
    with pytest.warns(cd.CondyleWarning, match="only a path"):
        cd.fit_surface(planes(seed, 0.3, (0.1, 0.1, 0.1)))


def test_a_few_paths_with_given_coordinates_are_a_surface():
    q = [columns(np.linspace(-0.5, 0.5, 60), v) for v in (-0.3, 0, 0.3)]
    fit = cd.fit_surface([drifting(saddle(part), 0.3, 0.98, k) for k, part in enumerate(q)], q)
    assert miss(fit.joint, saddle(q[0] * (1, 0.5))) < 0.6


@pytest.mark.parametrize("seed", [0, 11, 14])
def test_a_lost_track_is_no_part_of_a_surface(seed):
    q = Q[:200] if seed == 0 else np.random.default_rng(seed + 5).uniform(-0.5, 0.5, (200, 2))
    measured = noisy(saddle(q), seed=seed)
    measured[160:] = measured[160:] @ poses([0, 0, 1.0], [0, 0, 0.03])
    fit = cd.fit_surface(measured)
    assert np.array_equal(np.flatnonzero(fit.outliers), np.arange(160, 200))


def test_measured_scapulae_from_three_planes(data):
    shoulders = np.load(data / "scapula_biplane/relative_poses.npz")
    errors = []
    for name in sorted({key[:2] for key in shoulders}):
        *outer, between = trials = [
            shoulders[f"{name}_{plane}"] for plane in ("frontal", "sagittal", "scapular")
        ]
        fit = cd.fit_surface(trials)
        assert fit.outliers.mean() < 0.02
        comparison = fit.compare()
        assert np.degrees(comparison.curve.rotation) < 3 or comparison.best in ("surface", "ball")
        held_out = rms(distances(cd.fit_surface(outer).joint, between)[0])
        errors.append((held_out, from_flat_sheet(np.concatenate(outer), between)))
    ours, flat = np.transpose(errors)
    assert np.median(ours) <= np.median(flat)
    assert (ours < 1.05 * flat).all()


@pytest.mark.filterwarnings("ignore:the poses cover only a path")
@pytest.mark.parametrize(
    ("unseen", "step", "origin"),
    [("frontal", 1, 0.0), ("sagittal", 1, 0.0), ("scapular", 12, 0.0), ("scapular", 1, (0.1, -0.05, 0.08))],
)
def test_any_two_planes_of_a_scapula_give_the_flat_sheet(data, unseen, step, origin):
    shoulders, frame = np.load(data / "scapula_biplane/relative_poses.npz"), poses([0.0, 0, 0], origin)
    for name in sorted({key[:2] for key in shoulders}):
        trials = {plane: shoulders[f"{name}_{plane}"] for plane in ("frontal", "sagittal", "scapular")}
        other = trials.pop(unseen)
        two = [trial[::step] for trial in trials.values()]
        joint = cd.fit_surface([trial @ frame for trial in two]).joint
        nearest = joint.transform(joint.project(other @ frame, length_scale=1.0))
        assert rms(differences(nearest, other)[0]) < 1.1 * from_flat_sheet(np.concatenate(two), other)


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
