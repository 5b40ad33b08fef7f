"""Which kind of joint `compare` calls the best, and what the report says."""

import condyle as cd
import matplotlib.pyplot as plt
import numpy as np
import pytest
from paths import columns, hinge, noisy, poses, saddle

CYCLES = 0.5 - 0.5 * np.cos(np.linspace(0, 6 * np.pi, 120))
CLOUD = np.random.default_rng(0).uniform(-0.5, 0.5, (120, 3))
KNEE = cd.examples.synthetic_knee().transform(2 * CYCLES[:, None])
SLIDE = poses([0.2, 0, 0.1], columns(0.04 * CYCLES, 0.03 * CYCLES, 0.1))


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize("fitting", [cd.fit_curve, cd.fit_surface])
@pytest.mark.parametrize(
    ("best", "clean"),
    [
        ("slider", SLIDE),
        ("hinge", hinge(1.5 * CYCLES)),
        ("spline", KNEE),
        ("surface", saddle(CLOUD[:, :2])),
        ("ball", poses(CLOUD * (2, 1, 1), 0.01) @ poses([0.0, 0, 0], [0, 0.05, 0])),
    ],
)
def test_each_kind_is_recognised(best, clean, fitting):
    comparison = fitting(noisy(clean, 0.2)).compare()
    assert comparison.best == best
    assert comparison.hinge_is_enough == (best == "hinge") == ("hinge is enough" in comparison.verdict)
    assert best in comparison.verdict.split(":")[0]
    assert "Distances are at the" in str(comparison)
    assert comparison["spline"] == (comparison.curve if fitting is cd.fit_curve else comparison["surface"])


def test_the_slider_s_frames():
    in_parent, in_child = cd.fit_curve(SLIDE).compare().slider_frames
    slides = np.linalg.inv(in_parent) @ SLIDE @ in_child
    np.testing.assert_allclose(slides[:, :2], np.broadcast_to(np.eye(4)[:2], (120, 2, 4)), atol=1e-9)


def test_poses_without_translation_are_not_a_ball_for_that_alone():
    turns = noisy(poses(columns(0, 0, 1.5 * CYCLES), 0.0))
    turns[:, :3, 3] = 0
    assert cd.fit_curve(turns).compare().best == "hinge"


def test_six_poses_are_enough():
    assert cd.fit_curve(noisy(hinge(np.linspace(0, 2, 6)), 0.1)).compare().best == "hinge"
    with pytest.raises(cd.InputError, match="six"):
        cd.fit_curve(KNEE[:20:4]).compare()


def test_the_verdict_says_why_trials_together_differ_from_each_alone(data):
    trials = np.load(data / "knee_dynamic_mri/relative_poses.npy").reshape(3, 60, 4, 4)
    assert "holds for these recordings" in cd.fit_curve(trials[0]).compare().verdict
    together = cd.fit_curve(trials).compare()
    assert together.best == "hinge"
    assert "differences between trials" in together.verdict


@pytest.mark.parametrize(("side", "right"), [("right knee", 1), ("left knee", -1)])
def test_grood_and_suntay_s_coordinates(side, right):
    """Against their definition by the femur's z axis, the tibia's y axis and the floating axis between."""
    fit = cd.fit_curve(poses([0.0, 0, 0], [0.01, -0.02, 0.005]) @ KNEE @ poses([0.1, 0.05, 0], 0.0))
    q = np.array([[0.3], [1.9]])
    for pose, values in zip(fit.joint.transform(q), fit.components(q, clinical=side), strict=True):
        lateral, long, origin = np.array([0, 0, right]), pose[:3, 1], pose[:3, 3]
        floating = np.cross(long, [0, 0, 1]) / np.linalg.norm(np.cross(long, [0, 0, 1]))
        flexion, adduction = np.arctan2(-floating[1], floating[0]), np.arcsin(lateral @ long)
        external = np.arcsin(-floating @ (right * pose[:3, 2]))
        expected = [flexion, adduction, external, origin @ lateral, origin @ floating, -origin @ long]
        np.testing.assert_allclose(values, expected, atol=1e-12)


def test_a_figure_for_a_paper():
    fit = cd.fit_curve([noisy(KNEE, 0.2, seed) for seed in range(2)], q="ZXY")
    axes = fit.plot(clinical="right knee", trial_names=["_walk", "$run^$"])
    assert (axes[1, 0].get_xlabel(), axes[0, 1].get_ylabel()) == ("flexion (°)", "adduction (°)")
    curve = next(line for line in axes[0, 0].lines if line.get_label() == "fit")
    np.testing.assert_allclose(curve.get_xdata(), curve.get_ydata(), atol=0.05)
    assert curve.get_xdata().max() > 110
    figure = axes[0, 0].figure
    assert [text.get_text() for text in figure.legends[0].texts][:2] == [" _walk", r"\$run^\$"]
    plt.close(figure)
    own = ("-a", "b", "c", "d", "-e", "f")
    np.testing.assert_allclose(fit.components(clinical=own), fit.components() * (-1, 1, 1, 1, -1, 1))
    with pytest.raises(cd.InputError, match="same clinical"):
        fit.plot(band=fit.bootstrap(5), clinical=own)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clinical": "knee"}, "right knee"),
        ({"clinical": ["a", "b"]}, "three angles"),
        ({"clinical": "left knee", "sequence": "XYZ"}, "ZXY"),
        ({"clinical": "left knee"}, "mainly about x"),
    ],
)
def test_bad_names(options, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit_curve(poses(columns(CYCLES, 0, 0), 0.0)).components(**options)


def test_the_report_carries_warnings_thresholds_and_names(tmp_path):
    trials = [noisy(KNEE, 0.2), noisy(KNEE, 0.2, 1) @ poses([0.15, 0, 0], 0.0)]
    with pytest.warns(cd.CondyleWarning):
        fit = cd.fit_curve(trials)
    fit.report(tmp_path / "a.html", trial_names=["day 1", "day 1"], clinical="right knee")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    for text in "trials disagree", "5% lower", "between trials", "anterior drawer", "Grood", "an outlier":
        assert text in page
    assert page.count("<td>day 1</td>") == 2
    cd.fit_curve(trials, align_trials=True).report(tmp_path / "b.html")
    assert "Offsets of the trials" in (tmp_path / "b.html").read_text(encoding="utf-8")
