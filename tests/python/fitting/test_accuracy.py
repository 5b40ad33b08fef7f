"""How near the fit comes to a known path, and how well it predicts measured poses that it has not seen."""

import condyle as cd
import numpy as np
import pytest
from paths import SCALE, differences, distances, length_over_chord, miss, rms

TRUE_PATH = cd.examples.synthetic_knee().transform(np.radians(np.linspace(0, 120, 121))[:, None])


def test_the_synthetic_knee_is_as_described():
    assert np.hypot(*differences(TRUE_PATH[:1], np.eye(4)[None])) < 1e-6
    assert differences(TRUE_PATH[:1], TRUE_PATH[-1:])[1] == pytest.approx(15, abs=0.2)
    assert miss(cd.examples.synthetic_knee(), cd.examples.synthetic_knee_poses(50, noise=0)) < 1e-3


@pytest.mark.parametrize("seed", range(6))
def test_synthetic_knee(seed):
    fit = cd.fit_curve(cd.examples.synthetic_knee_poses(seed=seed))
    assert miss(fit.joint, TRUE_PATH) < 0.15
    assert fit.outliers.sum() <= 2


@pytest.mark.parametrize("seed", range(4))
def test_synthetic_knee_with_outliers(seed):
    poses = cd.examples.synthetic_knee_poses(outliers=0.1, seed=seed)
    wild = (poses != cd.examples.synthetic_knee_poses(seed=seed)).any(axis=(1, 2))
    fit = cd.fit_curve(poses)
    assert wild.sum() == 50
    assert miss(fit.joint, TRUE_PATH) < 0.2
    assert fit.outliers[wild].mean() >= 0.9
    assert fit.outliers[~wild].sum() <= 2


@pytest.mark.parametrize(
    ("file", "block", "folds", "peer"),
    [
        ("knee_dynamic_mri/relative_poses.npy", 60, 3, 3.40),
        ("knee_dynamic_mri/relative_poses_patella.npy", 3, 5, 2.82),
        ("scapula_bone_pin/relative_poses.npy", 50, 5, 3.48),
    ],
)
def test_held_out_error_on_measured_joints(data, file, block, folds, peer):
    poses = np.load(data / file)
    fold_of = np.arange(len(poses)) // block % folds
    errors = []
    for fold in range(folds):
        joint = cd.fit_curve(poses[fold_of != fold], length_scale=SCALE).joint
        errors.extend(np.hypot(*distances(joint, poses[fold_of == fold])))
        assert length_over_chord(joint) < 1.5
    print(f"{file}: {rms(errors):.3f}")
    assert rms(errors) < 1.03 * peer


@pytest.mark.parametrize("length_scale", [None, SCALE])
@pytest.mark.parametrize("join", [list, np.concatenate])
def test_the_lost_patella_is_flagged(data, length_scale, join):
    loads = ("passive", "elastic", "inertia")
    files = [cd.read_poses(data / "knee_dynamic_mri" / f"{load}_body_transformations.sto") for load in loads]
    trials = [cd.relative_poses(tracks["femur_distal_r"], tracks["patella_r"]) for tracks in files]
    fit = cd.fit_curve(join(trials), length_scale=length_scale)
    assert fit.outliers[65:120].all()
    assert fit.outliers.sum() <= 58
    clean = cd.fit_curve(trials[::2], length_scale=length_scale).joint
    assert miss(clean, fit.joint.transform(np.linspace(*fit.joint.domain[0], 30)[:, None])) < 1


@pytest.mark.parametrize("length_scale", [None, SCALE])
@pytest.mark.parametrize("bones", [("tib", "tal"), ("tal", "cal"), ("tal", "nav"), ("tib", "cal")])
def test_one_wandering_stride_is_not_traced(data, bones, length_scale):
    files = [data / "ankle_biplane" / f"SQ07_Run_03_{bone}.tra" for bone in bones]
    with pytest.warns(cd.CondyleWarning, match="identical"):
        poses = cd.relative_poses(*(cd.read_poses(file, units="mm")[file.stem] for file in files))
    assert length_over_chord(cd.fit_curve(poses, length_scale=length_scale).joint) < 1.5
