"""The conventions of each joint, its keywords, and what is refused."""

import condyle as cd
import numpy as np
import pytest
from joint_zoo import exp, pose, wandering_frames
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

X, Y, Z = np.eye(3)
LINE = cd.Polynomial([0, 1])
QUARTER = Rotation.from_rotvec([0, 0, np.pi / 2]).as_quat()


@pytest.mark.parametrize(
    ("joint", "q", "wanted"),
    [
        (cd.Hinge((0, 0, -2)), np.pi / 2, pose(-np.pi / 2 * Z)),
        (cd.Slider((0, 3, 4)), 1, pose(translation=(0, 0.6, 0.8))),
        (cd.Ball(), 1e-200 * QUARTER, pose(np.pi / 2 * Z)),
        (cd.Free(), [1, 2, 3, *QUARTER], pose(np.pi / 2 * Z, (1, 2, 3))),
        (cd.Helical(2 * X, 0.1), 7, pose(7 * X, 0.7 * X)),
        (cd.Cylindrical(Y), [0.3, 2], pose(0.3 * Y, 2 * Y)),
        (cd.Universal(X, Y), [0.3, 0.5], pose(0.3 * X) @ pose(0.5 * Y)),
        (cd.Planar(), [1, 2, 0.3], pose(0.3 * Z, (1, 2, 0))),
        (cd.Elliptic(2, 1), np.pi / 4, pose(np.arctan(0.5) * Z, np.array([2, -1, 0]) / np.sqrt(2))),
        (
            cd.Custom([X, ((*Z, *Y), cd.Polynomial([1, 0, 1]), 1), pose(Y, Z), ((*X, 0, 0, 0), LINE)]),
            [0.2, 0.5],
            pose(translation=X) @ exp(1.25 * np.array([*Z, *Y])) @ pose(Y, Z) @ pose(0.2 * X),
        ),
        (
            cd.Series([cd.Hinge(Z), X, cd.Slider(Y).inverted()]),
            [0.4, 2],
            pose(0.4 * Z) @ pose(translation=X - 2 * Y),
        ),
    ],
)
def test_transforms_match_their_closed_forms(joint, q, wanted):
    assert_allclose(joint.transform(q), wanted, atol=1e-14)


def test_project_finds_the_turn_of_a_screw_and_keeps_that_of_a_hinge():
    screw = cd.Helical(Z, 0.01)
    assert_allclose(screw.project(screw.transform(40.0)), [40])
    assert_allclose(cd.Hinge(Z).project(pose(Z), q0=13), [1 + 4 * np.pi])


def test_one_number_serves_every_coordinate_and_equal_meanings_compare_equal():
    joint = cd.Universal(X, Y, stiffness=2, limits=(-1, None), locked=[0, 1])
    assert_array_equal(joint.stiffness, [2, 2])
    assert_array_equal(joint.limits, [[-1, np.inf]] * 2)
    assert joint == cd.Universal(
        3 * X, Y, stiffness=[2, 2], damping=0, limits=joint.limits, locked=(False, True)
    )
    assert_array_equal(joint.replace(limits=[None, (0, 1)]).limits, [[-np.inf, np.inf], [0, 1]])
    with pytest.raises(ValueError, match="read-only"):
        joint.stiffness[0] = 1
    with pytest.raises(AttributeError, match="immutable"):
        joint.damping = 1


def test_the_neutral_position_is_moved_into_the_domain_and_the_limits():
    assert cd.Hinge(Z, limits=(0.5, 1)).rest == [0.5]
    assert cd.Hinge(Z, default=0.3).rest == [0.3]
    assert cd.Hinge(Z, limits=(0.5, 1), rest=-2).rest == [-2]
    assert cd.SplineCurve(wandering_frames(5), range(9)).neutral == [3]
    twisted = cd.Ball(limits=cd.Cone(0.5, (0.2, 0.4), axis=X))
    assert_allclose(twisted.transform(twisted.neutral), pose(0.2 * X), atol=1e-15)
    swung = cd.Ball(limits=cd.Cone(0.5, axis=X), default=QUARTER)
    assert_allclose(swung.transform(swung.neutral), pose(0.5 * Z), atol=1e-15)


def test_the_parts_of_a_series_keep_their_keywords():
    first = cd.Hinge(Z, name="spin", stiffness=3, limits=(1, 2), limit_stiffness=50)
    series = cd.Series([first, X, cd.Ball(damping=(1, 2, 3), rest=QUARTER)], name="wrist")
    for joint in (series, series.inverted()):
        assert joint.name == "wrist"
        assert joint.coordinates == ("spin", None, None, None)
        assert joint.limit_stiffness == 50
        assert_array_equal(joint.stiffness, [3, 0, 0, 0])
        assert_array_equal(joint.damping, [0, 1, 2, 3])
        assert_array_equal(joint.limits[0], [1, 2])
        assert_allclose(joint.rest, [1, *QUARTER])
    assert not series.replace(damping=0).replace(name="slack").damping.any()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.Hinge((0, 0, 0), name="knee"), "Hinge 'knee': axis must not be zero"),
        (lambda: cd.Hinge((0, 1)), r"axis must have shape \(3,\), got \(2,\)"),
        (lambda: cd.Hinge((0, 1j, 0)), "complex"),
        (lambda: cd.Hinge(Z, stiffness=-1), "stiffness must be zero or positive, got -1"),
        (lambda: cd.Hinge(Z, damping=np.nan), "damping must be finite"),
        (lambda: cd.Hinge(Z, limits=(1, -1)), r"\(low, high\)"),
        (lambda: cd.Hinge(Z, limits=cd.Cone(1)), "Cone limits only"),
        (lambda: cd.Hinge(Z, limit_stiffness=0), "greater than 0"),
        (lambda: cd.Hinge(Z, locked=0.5), "True or False"),
        (lambda: cd.Ball(limits=(-1, 1)), "takes a Cone"),
        (lambda: cd.Ball(stiffness=(1, 2)), r"shape \(3,\)"),
        (lambda: cd.Ball(rest=(0, 0, 0, 0)), "rest: the quaternion"),
        (lambda: cd.Ball(coordinates=("a", "b")), "3 names"),
        (lambda: cd.Ball(coordinates=("a", "b", "a")), "'a' is repeated"),
        (lambda: cd.Fixed(stiffness=1), "no coordinates"),
        (lambda: cd.Cone(30), "degrees"),
        (lambda: cd.Cone(1, (1, 0)), "twist must be a range"),
        (lambda: cd.Elliptic(1, 0), "b must be greater than 0"),
        (lambda: cd.Universal(X, -X), "parallel"),
        (lambda: cd.Custom([((*Z, *Z), np.sin, 0)]), "Polynomial or Spline"),
        (lambda: cd.Custom([((*Z, *Z), LINE, 1)]), "no factor moves with coordinate 0"),
        (lambda: cd.Custom([((*Z, *Z), LINE, 6)]), "at most 6"),
        (lambda: cd.Series([cd.Free(), cd.Hinge(Z)]), "parts have 7"),
        (lambda: cd.Series([cd.Hinge(Z), cd.Ball()]), "loses rank everywhere"),
        (lambda: cd.Series([cd.Slider(Z), cd.Ball(limits=cd.Cone(1))]), "massless body"),
        (lambda: cd.Ball(stiffness=(1, 2, 3)).mirrored((1, 1, 0)), "differs between axes"),
    ],
)
def test_bad_joints_are_refused(make, message):
    with pytest.raises(cd.ModelError, match=message):
        make()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cd.Hinge(Z).transform([0, 1, 2]), r"q\[:, None\]"),
        (lambda: cd.Hinge(Z).jacobian(np.inf), "finite"),
        (lambda: cd.Ball().transform([QUARTER, 0 * QUARTER]), r"index \[1\].*must not be zero"),
        (lambda: cd.Ball().project(2 * np.eye(4)), "rigid pose"),
        (lambda: cd.Hinge(Z).project([pose()] * 2, np.zeros((3, 1))), "broadcast"),
        (lambda: cd.Hinge(Z).scaled(-1), "greater than 0"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match="Hinge.*'stifness'"):
        cd.Hinge(Z, stifness=1)


def test_a_range_is_kept_but_does_not_act():
    hinge = cd.Hinge((0, 1, 0), range=(-0.1, 0.1))
    arm = cd.Skeleton([cd.Body("arm", joint=hinge, mass=1, com=(1, 0, 0))])
    assert arm.simulate(0.5, 0.01).q.max() > 1
    series = cd.Series([cd.Slider((1, 0, 0)), hinge.inverted()])
    assert series.range.tolist() == [[-np.inf, np.inf], [-0.1, 0.1]]
    assert hinge.replace(range=(None, None)) == cd.Hinge((0, 1, 0))
    for bad in ((1, 0), (0, 1, 2), (0, np.nan)):
        with pytest.raises(cd.ModelError, match="range"):
            hinge.replace(range=bad)
