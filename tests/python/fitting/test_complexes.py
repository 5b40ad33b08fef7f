"""Several bones on one coordinate, from a synthetic tibia and patella and from measured ones."""

import pickle

import condyle as cd
import numpy as np
import pytest
from paths import columns, curl, differences, distances, miss, noisy, poses, rms

SHARES = 0.5 - 0.5 * np.cos(np.linspace(0, 5 * np.pi, 240))
ALONG = np.linspace(0.02, 0.98, 40)


def tibia(s):
    return poses(columns(0.05 * s**2, 0.15 * np.sin(2 * s), -1.5 * s), columns(0.01 * s**2, -0.4, 0))


def patella(s):
    """It tilts one way and then back, so its own turn would be a poor coordinate."""
    return poses(
        columns(0, 0.05 * s, 0.3 * s - 0.6 * s**2), columns(0.045 * np.cos(s), -0.045 * np.sin(s), 0.002 * s)
    )


def measured(noise=0.3):
    return {"tibia": noisy(tibia(SHARES), noise, 1), "patella": noisy(patella(SHARES), noise, 2)}


def mismatch(fit):
    """How far the patella is from where it belongs for the tibia's pose, in degrees or millimetres."""
    q = fit["tibia"].joint.project(tibia(ALONG))
    return max(map(rms, differences(fit["patella"].joint.transform(q), patella(ALONG))))


@pytest.mark.parametrize("order", [list, reversed])
def test_exact_bones_are_recovered_on_the_turn_of_the_one_that_turns_most(order):
    shares = np.linspace(0, 1, 40)
    fit = cd.fit_complex(dict(order([("tibia", tibia(shares)), ("patella", patella(shares))])))
    assert (fit.lead, fit.unit, fit["patella"].unit) == ("tibia", "rad", "rad")
    assert mismatch(fit) < 0.01
    turned = np.cumsum(differences(tibia(shares[:-1]), tibia(shares[1:]))[0])
    np.testing.assert_allclose(np.degrees(fit.q[1:, 0]), turned, atol=0.01)
    np.testing.assert_array_equal(fit["tibia"].joint.domain, fit["patella"].joint.domain)


def test_the_more_precise_bone_sharpens_the_coordinate():
    coarse = noisy(tibia(SHARES), 1.0)
    together = cd.fit_complex({"tibia": coarse, "patella": noisy(patella(SHARES), 0.05, 2)})

    def scatter(q):
        return np.std(q - np.polyval(np.polyfit(SHARES, q, 4), SHARES))

    assert scatter(together.q[:, 0]) < 0.3 * scatter(cd.fit_curve(coarse).q[:, 0])


@pytest.mark.parametrize("bone", ["tibia", "patella"])
@pytest.mark.parametrize(
    "lose",
    [
        lambda track: track * np.nan,
        lambda track: track @ poses([0, 2.8, 0], [0, 0, 0.03]),
        lambda track: track @ poses(np.linspace((0.3, 0, 0), (1, 2, 0), len(track)), [0.02, 0, 0]),
    ],
    ids=["missing", "flipped", "wandering"],
)
def test_a_lost_track_does_not_harm_the_other_bone(bone, lose):
    bones = measured()
    bones[bone][170:] = lose(bones[bone][170:])
    fit = cd.fit_complex(bones)
    (other,) = set(bones) - {bone}
    assert (fit[bone].weights[170:] == 0).all()
    assert fit[other].weights.mean() > 0.99
    assert mismatch(fit) < 0.2


def test_a_bone_keeps_the_range_in_which_only_it_was_seen():
    bones = measured()
    bones["tibia"][SHARES > 0.55] = np.nan
    with pytest.warns(cd.CondyleWarning, match="tibia: no pose lies on"):
        fit = cd.fit_complex(bones)
    assert miss(fit["patella"].joint, patella(ALONG)) < 0.15
    assert fit["patella"].weights.mean() > 0.99


def test_a_closed_path():
    turns = np.linspace(0, 4 * np.pi, 200)
    other = poses(columns(0.3 * np.sin(turns), 0, 0), 0.0)
    fit = cd.fit_complex({"rocker": noisy(other, 0.2), "crank": noisy(curl(turns), 0.2, 1)}, periodic=True)
    assert fit.lead == "crank"
    assert max(map(rms, differences(fit["rocker"].joint.transform(fit.q), other))) < 0.15


def test_a_clinical_coordinate_and_aligned_trials():
    again = {"tibia": tibia(SHARES) @ poses([0.2, 0, 0], 0.01), "patella": patella(SHARES)}
    bones = {name: [track, noisy(again[name], 0.3, 3)] for name, track in measured().items()}
    bones["tibia"][0][:30] = np.nan
    fit = cd.fit_complex(bones, "ZXY", align_trials=True)
    np.testing.assert_allclose(fit["tibia"].angles([[-1.0]], "ZXY")[0, 0], -1, atol=2e-3)
    assert fit["patella"].weights[:30].all()
    assert mismatch(fit) < 0.3


def test_samples_are_sets_of_joints_and_the_result_pickles():
    fit = pickle.loads(pickle.dumps(cd.fit_complex(measured())))
    first, second = fit.samples(2, seed=0)
    assert list(first) == ["tibia", "patella"]
    assert first["patella"] != second["patella"]
    assert 0.005 < miss(first["patella"], patella(ALONG)) < 0.3
    assert fit.samples(2, seed=0) == [first, second]


def test_the_measured_knee_with_its_lost_patella(data):
    loads = ("passive", "elastic", "inertia")
    files = [cd.read_poses(data / "knee_dynamic_mri" / f"{load}_body_transformations.sto") for load in loads]
    bones = {
        bone: [cd.relative_poses(tracks["femur_distal_r"], tracks[bone]) for tracks in files]
        for bone in ("patella_r", "tibia_proximal_r")
    }
    fit = cd.fit_complex(bones)
    assert fit.lead == "tibia_proximal_r"
    assert fit["patella_r"].outliers[65:120].all()
    assert not fit[fit.lead].outliers.any()
    alone = cd.fit_curve(bones[fit.lead])
    together, apart = (rms(np.hypot(*distances(f.joint, alone.poses))) for f in (fit[fit.lead], alone))
    assert together < 1.05 * apart


@pytest.mark.parametrize(
    ("bones", "message"),
    [
        ({}, "got none"),
        ([tibia(ALONG)], "must map names to poses"),
        ({"tibia": tibia(ALONG), "patella": patella(ALONG[1:])}, "tibia has 40; patella has 39"),
        ({"tibia": tibia(ALONG), "patella": patella(ALONG) * np.nan}, "patella: too few poses"),
        ({"tibia": tibia(ALONG), "patella": patella(0 * ALONG)}, "patella: the poses show no motion"),
        ({1: tibia(ALONG)}, "name"),
    ],
)
def test_bad_input(bones, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit_complex(bones)


def test_bones_stacked_as_if_they_were_trials_draw_a_warning():
    with pytest.warns(cd.CondyleWarning) as caught:
        cd.fit_curve(np.stack([tibia(ALONG), tibia(ALONG) @ poses([0.01, 0, 0], 0.0)], axis=1))
    assert "fit_complex" in str(caught[0].message)
