"""Inverse kinematics, against known positions and against SciPy's optimisers."""

import pickle

import condyle as cd
import numpy as np
import pytest
from joint_zoo import every_kind, pose, random_q
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

X, Y, Z = np.eye(3)


def arm(links=2, joint=None, **keywords):
    """Links of 1 m along x that turn about z, with a marker at the tip."""
    bodies = [
        cd.Body(f"link{k}", f"link{k - 1}" if k else None, joint=joint or cd.Hinge(Z), in_parent=X * (k > 0))
        for k in range(links)
    ]
    return cd.Skeleton(bodies, markers=[cd.Marker("tip", bodies[-1].name, X)], **keywords)


@pytest.fixture(scope="module")
def stepping():
    return cd.examples.stepping_leg()


def test_random_foot_poses_are_reached_from_nearby(stepping):
    leg, rng = stepping[0], np.random.default_rng(0)
    q = np.array([leg.random_q(seed) for seed in range(500)])
    feet = leg.body_poses(q)[:, 2]
    found = leg.inverse_kinematics({"foot": feet}, leg.integrate(q, rng.normal(0, 0.3, (500, leg.nv))))
    misses = np.abs(leg.body_poses(found.q)[:, 2] - feet).max(axis=(1, 2))
    assert np.mean(misses < 1e-8) >= 0.99
    assert_array_equal(found.converged, misses < 1e-8)


def test_a_stride_is_followed_smoothly(stepping):
    leg, path = stepping
    found = leg.inverse_kinematics({"foot": path})
    assert found.converged.all()
    assert_allclose(leg.body_poses(found.q)[:, 2], path, atol=1e-9)
    assert np.abs(leg.difference(found.q[:-1], found.q[1:])).max() < 0.1


def test_every_kind_of_joint_is_posed():
    rng = np.random.default_rng(1)
    for joint in every_kind().values():
        skeleton = cd.Skeleton([cd.Body("it", joint=joint, in_parent=pose(X, Y), in_child=pose(Z, X))])
        wanted = skeleton.body_poses(random_q(joint, rng))[0]
        found = skeleton.inverse_kinematics({"it": wanted})
        assert found.converged is True, joint
        assert_allclose(skeleton.body_poses(found.q)[0], wanted, atol=1e-9)


def test_a_motion_counts_its_turns_and_each_trial_starts_afresh():
    angles = np.linspace(0, 15, 40)
    circle = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    found = arm(1).inverse_kinematics({"tip": [circle, circle * (1, -1, 1)]})
    assert_allclose(found.q[..., 0], [angles, -angles], atol=1e-9)
    assert arm(1).inverse_kinematics({"tip": circle[:0]}).q.shape == (0, 1)


def test_a_straight_arm_bends_to_a_point_on_its_own_line():
    found = arm().inverse_kinematics({"link1": X}, [0, 0], points={"link1": X})
    assert_allclose(np.abs(found.q), [np.pi / 3, 2 * np.pi / 3])


@pytest.mark.parametrize("distance", [2.001, 3, 100])
def test_a_target_out_of_reach_gives_the_nearest_pose(distance):
    found = arm().inverse_kinematics({"tip": distance * np.array([0.6, 0.8, 0])}, [0.2, 0.5])
    assert found.converged is False
    assert found.error == pytest.approx(distance - 2, abs=1e-9)
    assert_allclose(found.q, [np.arctan2(0.8, 0.6), 0], atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_weighted_targets_within_limits_are_a_minimum_that_scipy_cannot_improve(seed):
    rng, limited = np.random.default_rng(seed), arm(4, cd.Hinge(Z, limits=(-0.5, 0.7)))
    tip, elbow = rng.uniform(-1, 3, 3), pose(rng.normal(0, 0.7, 3), rng.normal(0, 1, 3))

    def residual(q):
        there = limited.body_poses(q)[2]
        turn = Rotation.from_matrix(there[:3, :3].T @ elbow[:3, :3]).as_rotvec()
        return np.concatenate([2 * (limited.marker_positions(q)[0] - tip), 3 * turn, (there - elbow)[:3, 3]])

    q = limited.inverse_kinematics({"tip": tip, "link2": elbow}, weights={"tip": 4, "link2": (9, 1)}).q
    assert ((q >= -0.5) & (q <= 0.7)).all()
    assert np.sum(residual(q) ** 2) / 2 <= least_squares(residual, q, bounds=(-0.5, 0.7)).cost + 1e-9


def test_a_cone_stops_a_ball_unless_limits_are_off():
    ball = arm(1, cd.Ball(limits=cd.Cone(0.5, 0.1, axis=X)))
    found = ball.inverse_kinematics({"tip": (0, 0.6, 0.8)})
    assert_allclose(
        ball.marker_positions(found.q)[0], [np.cos(0.5), 0.6 * np.sin(0.5), 0.8 * np.sin(0.5)], atol=1e-6
    )
    assert ball.inverse_kinematics({"tip": (0, 0.6, 0.8)}, limits=False).converged


def test_held_and_locked_coordinates_stay():
    assert arm(3).inverse_kinematics({"tip": X + Y}, [0.3, 0, 0], hold=["link0"]).q[0] == 0.3
    assert_array_equal(arm(joint=cd.Hinge(Z, locked=True)).inverse_kinematics({"tip": Y}, [1, 2]).q, [1, 2])


def test_loops_and_couplings_outrank_targets():
    finger = arm(couplings=[cd.Coupling("link1", "link0", cd.Polynomial([0, 0.5, 0.1]))])
    tip = finger.marker_positions([1, 0.6])[0]
    assert_allclose(finger.inverse_kinematics({"tip": tip}).q, [1, 0.6])
    q = finger.inverse_kinematics({"tip": 0.8 * tip}).q
    assert q[1] == pytest.approx(0.5 * q[0] + 0.1 * q[0] ** 2, abs=1e-12)

    rhombus = arm(3, loops=[cd.Loop(None, X, "link2", X, joint=cd.Hinge(Z))])
    found = rhombus.inverse_kinematics({"link2": X + 2 * Y}, [1, -1, -2.1])
    assert_allclose(found.q, [np.pi / 2, -np.pi / 2, -np.pi / 2], atol=1e-6)
    assert_allclose(rhombus.marker_positions(found.q)[0], X, atol=1e-12)


def test_a_frame_without_weight_may_be_missing():
    found = arm(1).inverse_kinematics({"tip": [Y, np.nan * Y, -X]}, weights={"tip": [[1], [0], [1]]})
    assert_allclose(found.q[:, 0], [np.pi / 2, np.pi / 2, np.pi])


@pytest.mark.parametrize(
    ("targets", "keywords", "message"),
    [
        ({}, {}, "at least one"),
        ([X], {}, "must be a dict"),
        ({"hand": X}, {}, "no body named 'hand'"),
        ({"tip": (1, 2)}, {}, r"targets\['tip'\] must be poses"),
        ({"tip": [X, np.nan * X]}, {}, "finite.*frame 1"),
        ({"tip": 2 * np.eye(4)}, {}, "rigid"),
        ({"tip": X}, {"q0": [0]}, r"q0 must have shape \(..., 2\)"),
        ({"tip": [X] * 2, "link0": [X] * 3}, {}, "broadcast"),
        ({"tip": X}, {"weights": {"tip": -1}}, "from 0"),
        ({"tip": X}, {"weights": {"link0": 1}}, "no target"),
    ],
)
def test_bad_targets_are_refused(targets, keywords, message):
    with pytest.raises(cd.InputError, match=message):
        arm().inverse_kinematics(targets, **keywords)


def test_noisy_targets_are_solved_and_the_result_still_unpacks_in_three():
    points = [[1.2, 0.5, 0.01], [1.1, 0.6, -0.02], [3, 1, 0]]
    found = pickle.loads(pickle.dumps(arm().inverse_kinematics({"tip": points})))
    _, converged, _ = found
    assert found.solved.tolist() == [True] * 3 and not converged.any()


@pytest.mark.parametrize("seed", range(6))
def test_a_body_that_faces_away_gets_the_angles_nearest_neutral(seed):
    three = [cd.Hinge(Z), cd.Hinge(X), cd.Hinge(Y)]
    bodies = [
        cd.Body("pelvis", joint=cd.Series([*map(cd.Slider, (X, Y, Z)), *three])),
        cd.Body("thigh", "pelvis", joint=cd.Series(three), in_parent=(-0.07, -0.07, 0.09)),
        cd.Body("shank", "thigh", joint=cd.Hinge(Z), in_parent=-0.4 * Y),
    ]
    places = (0.06, -0.1, 0), (0, -0.2, 0.06), (-0.05, 0, -0.04)
    markers = [cd.Marker(f"{body.name}{k}", body.name, p) for body in bodies for k, p in enumerate(places)]
    leg, rng = cd.Skeleton(bodies, markers=markers), np.random.default_rng(seed)
    q = rng.uniform(-0.3, 0.3, 10) + 2.8 * np.eye(10)[5]
    seen = leg.marker_positions(q) + rng.normal(0, 1e-4, (9, 3))
    found = leg.inverse_kinematics({marker.name: point for marker, point in zip(markers, seen, strict=True)})
    assert_allclose(found.q, q, atol=0.01)
