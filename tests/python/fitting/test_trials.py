"""Several synthetic trials or people: a shared coordinate, their disagreement, and aligning their frames."""

import condyle as cd
import numpy as np
import pytest
from paths import columns, differences, hinge, miss, noisy, poses, ring, saddle
from scipy.spatial.transform import Rotation

KNEE = cd.examples.synthetic_knee()
CYCLES = 0.5 - 0.5 * np.cos(np.linspace(0, 4 * np.pi, 150))
ALONG = np.linspace(0.02, 0.98, 40)


def knee(shares):
    return KNEE.transform(np.radians(120) * shares[:, None])


def trial(seed, parent=((0, 0, 0), 0.0), child=((0, 0, 0), 0.0), shares=CYCLES):
    return np.linalg.inv(poses(*parent)) @ noisy(knee(shares), 0.2, seed) @ poses(*child)


def test_q_may_be_the_first_cardan_angle():
    measured = trial(0)
    measured[7] = poses([0, 0, 1.0], 0.0)[0]
    fit = cd.fit_curve(measured, q="ZXY")
    np.testing.assert_allclose(fit.q[:, 0], Rotation.from_matrix(measured[:, :3, :3]).as_euler("ZXY")[:, 0])
    assert fit.unit == "rad" and fit.outliers[7]
    np.testing.assert_allclose(np.degrees(fit.joint.domain), [[-120, 0]], atol=1)
    np.testing.assert_allclose(np.degrees(fit.angles([[-1.0]])[0, 0] + 1), 0, atol=0.01)


def test_a_cardan_coordinate_passes_half_a_turn():
    angles = 2.5 + 2 * ALONG - 0.5
    fit = cd.fit_curve(poses(columns(0, 0, angles), 0.0), q="ZXY")
    np.testing.assert_allclose(fit.q[:, 0], angles)


def test_a_borrowed_coordinate_keeps_its_unit_but_not_its_outliers():
    measured = trial(0)
    measured[20] = poses([1.0, 1, 0], 0.1)[0]
    tibia = cd.fit_curve(measured)
    other = cd.fit_curve(noisy(hinge(CYCLES), 0.1), q=tibia)
    np.testing.assert_array_equal(other.q, tibia.q)
    assert (other.unit, other.weights[20], other.outliers[20]) == ("rad", 0, False)


@pytest.mark.parametrize(
    ("q", "message"),
    [("flexion", "q must"), ("XZY", "gimbal lock"), (cd.fit_curve(knee(ALONG[:9])), "same frames")],
)
def test_bad_coordinates(q, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit_curve(poses(columns(0, 0, 1 + ALONG), 0.0), q=q)


def test_the_error_is_split_into_within_and_between():
    fit = cd.fit_curve([trial(0), trial(1, child=((0, 0, 0), (0, 0, 0.002)))])
    assert 1e3 * fit.between_trials.translation == pytest.approx(1, rel=0.05)
    assert 1e3 * fit.within_trials.translation == pytest.approx(0.2 * 3**0.5, rel=0.1)
    assert np.degrees(fit.between_trials.rotation) < 0.1
    np.testing.assert_allclose(
        np.hypot(fit.within_trials, fit.between_trials), (fit.rms_rotation, fit.rms_translation)
    )
    assert cd.fit_curve(trial(0)).between_trials == (0, 0)


OFFSETS = [
    {"child": ((0.1, 0.05, 0), (0.004, 0, 0.003))},
    {"child": ((0.7, 0, 0), (0.05, 0, 0.025))},
    {"parent": ((0, 0.2, 0), (0, 0.01, 0.02)), "child": ((-0.15, 0, 0), (0.01, 0, 0))},
    {"child": ((0, 1.57, 0), (0, 0, 0.3))},
    {"parent": ((3.0, 0, 0), 0.0)},
]


@pytest.mark.parametrize("offsets", OFFSETS)
def test_trials_in_other_frames_draw_a_warning(offsets):
    with pytest.warns(cd.CondyleWarning) as caught:
        fit = cd.fit_curve([trial(0), trial(1, **offsets)])
    assert "trials disagree" in fit.warnings[0] and "align_trials" in fit.warnings[0]
    assert fit.warnings == tuple(str(warning.message) for warning in caught)


@pytest.mark.parametrize("offsets", OFFSETS)
def test_aligned_trials_give_the_first_one_s_joint(offsets):
    trials = [trial(0, shares=0.8 * CYCLES), trial(1, **offsets)]
    fit = cd.fit_curve(trials, align_trials=True)
    assert miss(fit.joint, knee(ALONG)) < 0.15
    assert np.degrees(np.ptp(fit.joint.domain)) == pytest.approx(121, abs=3)
    np.testing.assert_array_equal(fit.offsets[0], [np.eye(4)] * 2)
    parent, child = fit.offsets[1]
    np.testing.assert_allclose(np.linalg.inv(parent) @ fit.poses[150:] @ child, trials[1], atol=1e-12)
    true = np.concatenate([poses(*offsets.get(bone, ((0, 0, 0), 0.0))) for bone in ("parent", "child")])
    assert differences(fit.offsets[1], true)[0].max() < 3


@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("path", [knee, lambda s: ring(3 * s)], ids=["knee", "arc"])
def test_trials_over_different_ranges_agree(path, align):
    trials = [noisy(path(0.55 * CYCLES), 0.2), noisy(path(0.5 + 0.5 * CYCLES), 0.2, 1)]
    fit = cd.fit_curve(trials, align_trials=align and path is knee)
    assert miss(fit.joint, path(ALONG)) < (1.5 if align else 0.15)


def test_people_are_aligned_before_their_angle_is_read():
    fit = cd.fit_curve([trial(0), trial(1, **OFFSETS[1])], q="ZXY", align_trials=True)
    np.testing.assert_allclose(np.degrees(fit.q[150:, 0]), -120 * CYCLES, atol=3)


def test_the_trials_of_a_surface_are_aligned():
    first, second = np.random.default_rng(0).uniform(-0.5, 0.5, (2, 100, 2))
    trials = [noisy(saddle(first), 0.1), noisy(saddle(second), 0.1, 1) @ poses([0, 0, 0.15], [0.01, 0, 0])]
    with pytest.warns(cd.CondyleWarning, match="trials disagree"):
        cd.fit_surface(trials, n_frames=5)
    assert miss(cd.fit_surface(trials, n_frames=5, align_trials=True).joint, saddle(0.9 * first)) < 0.15


def test_one_trial_cannot_be_aligned():
    with pytest.raises(cd.InputError, match="at least two trials"):
        cd.fit_curve(trial(0), align_trials=True)
