"""Two motions, skeletons or joints in one view."""

import condyle as cd
import numpy as np
import pytest
from condyle.viewer import View
from viewer_scenes import knee, pendulum


def spin(times, rate):
    ball = cd.Skeleton([cd.Body("ball", joint=cd.Ball(), shapes=[cd.Box((1, 2, 3))])])
    q = ball.integrate(ball.neutral(), np.outer(rate * np.array(times), (0, 0, 1)))
    return cd.Trajectory(ball, times, q, np.zeros((len(times), 3)))


def test_motions_are_matched_by_time_and_stand_still_outside_their_own():
    scene = View(spin([0, 0.1, 0.2, 0.3], 1), overlay=spin([0.15, 0.35, 0.55], 2), labels=("a", "b"))._scene
    assert scene.times == [0, 0.1, 0.2, 0.3, 0.55]
    angles = np.arctan2(scene.poses[:, 1:, 1, 0], scene.poses[:, 1:, 0, 0]).T
    assert angles == pytest.approx(np.array([[0, 0.1, 0.2, 0.3, 0.3], [0.3, 0.3, 0.4, 0.6, 1.1]]))
    assert scene.names == ["", "ball", "ball (b)"]
    assert scene.notes[0] == "orange: b, over a"
    assert "from 0 to 0.3 s and 0.15 to 0.55 s" in scene.notes[1]


def test_skeletons_share_the_sliders_of_the_same_name():
    hand = cd.Body("hand", joint=cd.Hinge((1, 0, 0)), shapes=[cd.Sphere(0.1)])
    narrow = pendulum().bodies[0].replace(joint=cd.Hinge((0, 1, 0), limits=(0, 1)))
    scene = View(pendulum(), q=2, overlay=cd.Skeleton([hand, narrow]))._scene
    assert [slider.name for slider in scene.rig.sliders if not slider.hidden] == ["arm", "hand (overlay)"]
    assert scene.poses[0, 3] == pytest.approx(scene.poses[0, 1])
    assert (scene.rig.sliders[2].low, scene.rig.sliders[2].high) == (2 - np.pi, 2 + np.pi)


def test_a_hinge_over_a_curve_turns_as_the_curve_does():
    scene = View(knee(), overlay=cd.Hinge((0, 0, 1)))._scene
    (follower,) = scene.rig.followers
    poses = knee().transform(np.linspace(*knee().domain.T, len(follower.samples)))
    assert follower.samples == pytest.approx(np.arctan2(poses[:, 1, 0], poses[:, 0, 0]), abs=0.02)
    traces = [batch for batch in scene.batches if batch.on_top]
    assert [batch.overlaid for batch in traces] == [False] * 4 + [True] * 4


def test_joints_with_the_same_coordinate_names_take_the_same_values():
    first, second = (cd.Hinge((0, 0, z), coordinates="angle") for z in (1, -1))
    scene = View(first, q=0.5, overlay=second)._scene
    assert scene.poses[0, 1:] == pytest.approx(first.transform([[0.5], [-0.5]]))
