import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import condyle as cd
import matplotlib.pyplot as plt
import numpy as np
import pytest
from paths import columns, hinge, noisy, poses, saddle
from scipy.spatial.transform import Rotation

ANGLES = np.random.default_rng(0).uniform(0, 1.5, 400)


@pytest.fixture(scope="module")
def fit():
    return cd.fit_curve(cd.examples.synthetic_knee_poses(outliers=0.04))


@pytest.mark.parametrize("noise", [0, 0.1, 0.5, 2])
def test_a_hinge_is_reported_as_one(noise):
    comparison = cd.fit_curve(noisy(hinge(ANGLES), noise)).compare()
    assert comparison.hinge_is_enough
    assert "hinge is enough" in str(comparison)
    in_parent, in_child = comparison.hinge_frames
    turns = np.linalg.inv(in_parent) @ hinge(ANGLES) @ in_child
    np.testing.assert_allclose(
        turns[:, :3, 2:], np.broadcast_to(np.eye(4)[:3, 2:], (400, 3, 2)), atol=0.01 * noise + 1e-7
    )


def test_a_knee_is_worth_a_spline(fit):
    comparison = fit.compare()
    assert not comparison.hinge_is_enough
    assert list(comparison) == ["hinge", "ball", "spline", "slider", "surface"]
    # What is left is the noise: two axes of rotation and three of translation.
    assert np.degrees(comparison["spline"].rotation) == pytest.approx(0.5 * 2**0.5, rel=0.1)
    assert 1e3 * comparison["spline"].translation == pytest.approx(0.5 * 3**0.5, rel=0.1)


def test_the_hinge_s_held_out_error_on_the_measured_knee(data):
    trials = np.load(data / "knee_dynamic_mri/relative_poses.npy").reshape(3, 60, 4, 4)
    comparison = cd.fit_curve(trials, length_scale=0.0573).compare()
    assert comparison.held_out == "trials"
    assert np.degrees(comparison["hinge"].total) == pytest.approx(3.53, abs=0.03)


def test_the_ball_s_center_is_found():
    turns = poses(columns(0.2 * np.sin(4 * ANGLES), 0, ANGLES), [0.01, 0.02, 0.03])
    comparison = cd.fit_curve(turns @ poses([0.0, 0, 0], [0, -0.05, 0])).compare()
    np.testing.assert_allclose(comparison.ball_centers, [[0.01, 0.02, 0.03], [0, 0.05, 0]], atol=1e-6)


def test_residuals_lead_from_the_joint_to_the_poses(fit):
    offsets = np.linalg.inv(fit.joint.transform(fit.q)) @ fit.poses
    np.testing.assert_allclose(
        fit.residuals[:, :3], Rotation.from_matrix(offsets[:, :3, :3]).as_rotvec(), atol=1e-9
    )
    distances = np.linalg.norm(offsets[~fit.outliers, :3, 3], axis=1)
    assert fit.rms_translation == pytest.approx(np.sqrt(np.mean(distances**2)), rel=1e-3)


def test_the_helical_axis_of_a_screw():
    screw = poses([0.0, 0, 0], [0.1, 0.2, 0]) @ poses(columns(0, 0, ANGLES), columns(0, 0, 0.01 * ANGLES))
    axis = cd.fit_curve(screw @ poses([0.1, 0, 0], [0.05, 0, 0]), ANGLES).helical_axis([[0.2], [1.0]])
    np.testing.assert_allclose(axis.direction, [[0, 0, 1]] * 2, atol=1e-6)
    np.testing.assert_allclose(axis.point, [[0.1, 0.2, 0.002], [0.1, 0.2, 0.01]], atol=1e-6)
    np.testing.assert_allclose(axis.pitch, 0.01, atol=1e-6)


def test_cardan_angles(fit):
    assert fit.sequence == "ZXY"
    np.testing.assert_allclose(np.degrees(fit.angles(fit.joint.domain[0, 1])), [-120, 0, 15], atol=2)
    other = Rotation.from_euler("yzx", fit.angles([0.5], "yzx")).as_matrix()
    np.testing.assert_allclose(other, fit.joint.transform(0.5)[:3, :3], atol=1e-12)
    with pytest.raises(cd.InputError, match="sequence"):
        fit.angles(0.5, "XXY")


def test_angles_pass_half_a_turn_without_a_jump():
    turned = cd.fit_curve(poses(columns(0, 0, 3.5 * ANGLES), 0.0), 3.5 * ANGLES)
    np.testing.assert_allclose(turned.angles()[:, 0], 3.5 * ANGLES, atol=1e-9)


def test_bands_cover_the_truth_as_often_as_they_say():
    q, covered = np.linspace(0.1, 1.4, 5)[:, None], []
    for seed in range(20):
        # Each trial has its own offset, which resampling single poses would not see.
        offsets = noisy(np.tile(np.eye(4), (6, 1, 1)), 1, seed)
        trials = [noisy(hinge(ANGLES[:40]), 0.2, (seed, k)) @ offset for k, offset in enumerate(offsets)]
        bands = cd.fit_curve(trials, [ANGLES[:40]] * 6).bootstrap(60, level=0.8, q=q)
        truth = hinge(q[:, 0])
        values = np.c_[Rotation.from_matrix(truth[:, :3, :3]).as_euler(bands.sequence), truth[:, :3, 3]]
        covered.append((bands.low < values) & (values < bands.high))
        assert bands.resampled == "trials"
    assert 0.68 < np.mean(covered) < 0.92


def test_bands_depend_on_the_seed_but_not_on_the_executor(fit):
    alone = fit.bootstrap(30, seed=3)
    spawn = multiprocessing.get_context("spawn")
    for executor in ThreadPoolExecutor(2), ProcessPoolExecutor(1, mp_context=spawn):
        with executor:
            np.testing.assert_array_equal(fit.bootstrap(30, seed=3, executor=executor).low, alone.low)
    assert not np.array_equal(fit.bootstrap(30, seed=4).low, alone.low)


def test_plots_take_and_return_axes(fit):
    figure, given = plt.subplots(3, 2)
    axes = fit.plot(given, sequence="XYZ")
    assert list(axes.flat) == list(given.flat)
    assert {line.get_label() for line in axes[0, 0].lines} == {"measured", "fit", "outlier"}
    assert len(axes[0, 0].collections) == 1
    assert axes[0, 0].get_ylabel() == "rotation about x (°)"
    with pytest.raises(cd.InputError, match="six"):
        fit.plot(given[0])
    plt.close(figure)


@pytest.mark.parametrize("surface", [False, True])
def test_the_report_stands_alone_and_keeps_names_as_text(fit, surface, tmp_path):
    q = np.random.default_rng(0).uniform(-0.5, 0.5, (100, 2))
    fit = cd.fit_surface(noisy(saddle(q)), q) if surface else fit
    fit.report(tmp_path / "fit.html", title="<script>a</script>", trial_names=["<b>walk</b>"])
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;b&gt;walk" in page
    assert page.count("src=") == page.count('src="data:image/png') == 2
    assert "worth it" in page
