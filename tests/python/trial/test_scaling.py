"""Scaling a skeleton, by given factors and from a static trial."""

from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle.model import _scaling
from condyle.model._parts import PARTS
from joint_zoo import every_kind, random_q
from numpy.testing import assert_allclose
from osim_text import item, tags

Z = (0, 0, 1)


def standing(skeleton, shift=0.0):
    q = skeleton.neutral() + np.random.default_rng(0).uniform(0, 0.2, skeleton.nq)
    return dict(zip((m.name for m in skeleton.markers), skeleton.marker_positions(q) + shift, strict=True))


def test_every_kind_of_part_has_a_rule():
    assert _scaling._RULES.keys() == PARTS.keys()


def test_one_factor_for_all_gives_a_similar_skeleton(person, walk):
    big = person.scaled(dict.fromkeys(person.body_names, 1.2), mass=150)
    q = walk.q * (np.arange(16) > 2)
    assert_allclose(big.marker_positions(q), 1.2 * person.marker_positions(q), atol=1e-12)
    assert_allclose(big.moment_arms(q), 1.2 * person.moment_arms(q), atol=1e-10)
    assert_allclose(big.mass_matrix(q)[:, 3:, 3:], 2 * 1.44 * person.mass_matrix(q)[:, 3:, 3:], atol=1e-10)
    assert_allclose(big.muscle_forces(q, 0 * q, 0.5), person.muscle_forces(q, 0 * q, 0.5), rtol=1e-7)
    assert_allclose(big.scaled({"foot_r": (1, 2, 1)}).body("foot_r").scale, (1.2, 2.4, 1.2))


def test_every_kind_of_joint_keeps_its_rotation_and_scales_what_is_no_slide():
    rng = np.random.default_rng(0)
    for name, joint in every_kind().items():
        pair = cd.Skeleton([cd.Body("a", joint=cd.Fixed()), cd.Body("b", "a", joint=joint)])
        q = random_q(joint, rng)
        before, after = joint.transform(q), pair.scaled({"a": 2}).body("b").joint.transform(q)
        assert_allclose(after[:3, :3], before[:3, :3], atol=1e-12)
        if "m" not in pair.coordinate_units:
            assert_allclose(after[:3, 3], 2 * before[:3, 3], atol=1e-12, err_msg=name)


def test_a_slide_is_a_size_only_if_it_follows_an_angle():
    bodies = [cd.Body("a", joint=cd.Hinge(Z)), *(cd.Body(name, "a", joint=cd.Slider(Z)) for name in "bc")]
    big = cd.Skeleton(bodies, couplings=[cd.Coupling("c", "a", cd.Polynomial([0, 1]))]).scaled(
        {"a": (1, 1, 3)}
    )
    assert_allclose(big.body_poses([0.1, 0.1, 0.1])[1:, 2, 3], [0.1, 0.3])


def test_three_factors_give_the_inertia_of_the_stretched_solid():
    corners = np.random.default_rng(0).normal(size=(12, 3))
    turned = cd.Hinge((1, 2, 3)).transform(0.7) @ cd.Slider(Z).transform(0.3)
    rock = cd.Skeleton([cd.Body("rock", joint=cd.Free(), mass=3, shapes=[cd.Mesh(corners, pose=turned)])])
    long = rock.scaled({"rock": (0.5, 2, 1.3)}).bodies[0]
    anew = cd.Body("rock", joint=cd.Free(), mass=3, shapes=long.shapes)
    assert_allclose(long.inertia, anew.inertia, atol=1e-12)
    assert_allclose(long.com, anew.com, atol=1e-12)


def test_springs_and_ligaments_keep_their_strain():
    ends = [cd.PathPoint("a", (0.1, 0, 0)), cd.PathPoint("b", (0, 0.2, 0))]
    pair = cd.Skeleton(
        [cd.Body("a", joint=cd.Hinge(Z)), cd.Body("b", "a", joint=cd.Hinge(Z), in_parent=(0, 0, 0.3))],
        springs=[cd.Spring("a", (0.1, 0, 0), "b", (0, 0.2, 0), stiffness=1, length=0.25)],
        ligaments=[cd.Ligament("band", ends, slack_length=0.3, stiffness=1)],
    ).scaled({"a": 2, "b": 2})
    assert_allclose([pair.springs[0].length, pair.ligaments[0].slack_length], [0.5, 0.6])


def test_a_spline_joint_under_three_factors_is_named(person):
    with pytest.warns(cd.CondyleWarning, match="'knee_r' cannot be stretched by axis"):
        person.scaled({"thigh_r": (1, 1.1, 1)})


@pytest.mark.parametrize("factors", [{"tail": 1}, {"pelvis": 0}, {"pelvis": (1, 2)}, [1.0]])
def test_bad_factors_are_refused(person, factors):
    with pytest.raises(cd.InputError):
        person.scaled(factors)


def test_the_factors_are_found_from_a_static_trial():
    generic = cd.examples.walker()
    factors = dict(zip(generic.body_names, np.random.default_rng(1).uniform(0.85, 1.2, 7), strict=True))
    found = cd.scale_model(generic, standing(generic.scaled(factors), 2.0), mass=60)
    assert_allclose([body.scale[0] for body in found.bodies], list(factors.values()), atol=1e-4)
    assert found.mass == pytest.approx(60)


def test_markers_are_placed_unless_they_are_fixed():
    generic = cd.examples.walker()
    generic = generic.replace(markers=[m.replace(fixed=m.name == "knee_r") for m in generic.markers])
    seen = standing(generic, np.random.default_rng(0).normal(0, 0.005, (24, 3)))
    found = cd.scale_model(generic, seen)
    errors = cd.track_markers(found, seen, weights={"knee_r": 0}).marker_errors
    assert errors.pop("knee_r")[0] > 1e-3 and np.max(list(errors.values())) < 1e-8


def test_a_walk_is_no_static_trial(person, trial):
    with pytest.raises(cd.InputError, match="not static"):
        cd.scale_model(person, trial[0])


def test_a_setup_scales_in_its_order_and_adds_its_markers():
    def listed(tag, *parts):
        return tags(**{tag: tags(objects="".join(parts))})

    def measurement(name, pair, body, axes):
        pairs, bodies = item("MarkerPair", "", markers=pair), item("BodyScale", body, axes=axes)
        return item("Measurement", name, listed("MarkerPairSet", pairs), listed("BodyScaleSet", bodies))

    Path("set.xml").write_text(listed("MarkerSet", item("Marker", "top", body="pelvis", location="0 0.8 0")))
    measured = (
        measurement("width", "asis_r asis_l", "pelvis", "Z"),
        measurement("lost", "top ear", "foot_r", "X"),
    )
    manual = (item("Scale", "", scales="1.1 1.1 1.1", segment=name) for name in ("pelvis", "patella"))
    scaler = listed("MeasurementSet", *measured) + listed("ScaleSet", *manual)
    scaler += tags(scaling_order="manualScale measurements", preserve_mass_distribution="false")
    maker = tags(marker_set_file="set.xml")
    Path("scale.xml").write_text(item("ScaleTool", "", mass=-1, GenericModelMaker=maker, ModelScaler=scaler))
    generic = cd.examples.walker()
    with pytest.warns(cd.CondyleWarning, match="lacks: lost(.|\n)*lacks: patella"):
        found = cd.scale_model(generic, standing(generic.scaled({"pelvis": 0.9})), setup="scale.xml")
    assert_allclose(found.body("pelvis").scale, (1.1, 1.1, 0.9))
    assert found.mass == pytest.approx(25 + 50 * 1.1 * 1.1 * 0.9)
    assert_allclose(found.markers[-1].position, (0, 0.88, 0))
