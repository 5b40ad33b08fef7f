"""The paths of muscles and ligaments, against the skeleton's own."""

import condyle as cd
import numpy as np
import pytest
from condyle.viewer import View
from PIL import Image
from viewer_scenes import muscular_arm, threaded, where


def batch_of(view, layer):
    (batch,) = [batch for batch in view._scene.batches if batch.layer == layer]
    return batch


def length(points):
    return np.linalg.norm(np.diff(points[~np.isnan(points[:, 0])], axis=0), axis=1).sum()


def test_the_drawn_paths_of_a_motion_are_as_long_as_the_muscles():
    arm = muscular_arm()
    q = np.column_stack([np.linspace(-0.4, 0.4, 9), np.linspace(0, 2.2, 9)])
    view = View(cd.Trajectory(arm, np.arange(9), q, 0 * q))
    strands = batch_of(view, "muscles").strands
    drawn = [[length(line) for line in np.split(frame, strands.starts[1:-1])] for frame in strands.points]
    assert strands.names == arm.muscle_names
    assert drawn == pytest.approx(arm.muscle_lengths(q), abs=3e-4)
    assert batch_of(view, "ligaments").strands.names == ["band"]


def test_the_paths_under_the_sliders_are_as_long_as_the_muscles():
    arm = muscular_arm()
    view = View(arm)
    rig, beads = view._scene.rig, batch_of(view, "muscles").strands.beads
    for q in np.random.default_rng(0).uniform((-0.5, 0), (0.5, 2.3), (30, 2)):
        poses = np.concatenate([np.eye(4)[None], arm.body_poses(q)])
        drawn = [length(threaded(strand, rig.sliders, q, poses)) for strand in beads]
        # Four chords fall short of an arc by r θ³ / 384, which is 1.4 mm at the elbow's widest.
        assert np.array(drawn) == pytest.approx(arm.muscle_lengths(q), abs=1.5e-3)


def test_activation_turns_a_muscle_from_blue_to_red():
    arm = muscular_arm()

    class Trial:
        def _motion_to_show(self):
            motion = cd.Trajectory(arm, [0, 1], [[0, 1]] * 2, np.zeros((2, 2)))
            return {"trajectory": motion, "activations": np.array([[0.0] * 3, [1.0] * 3])}

    view = View(Trial(), layers={"floor": False})
    red = [where(Image.fromarray(view.render(time, (300, 200))), (1, 0, 0)).sum() for time in (0, 1)]
    assert red[0] == 0 and red[1] > 200


def test_a_run_colours_each_muscle_by_its_own_state():
    arm, activations = muscular_arm(), {"extensor": 1.0, "guided": 0.0, "flexor": 0.25}
    z = [activations.get(name.removesuffix(".activation"), 0.1) for name in arm.state_names]
    run = cd.Trajectory(arm, [0, 1], np.zeros((2, 2)), np.zeros((2, 2)))
    assert batch_of(View(run), "muscles").strands.levels is None
    run._keep(arm, z=np.array([z, z]))
    assert batch_of(View(run), "muscles").strands.levels.tolist() == [[1, 0, 0.5]] * 2


def test_a_simulated_run_colours_its_muscles_as_they_are_excited():
    leg, u = cd.examples.muscled_leg(cd.Hinge((0, 0, -1))), np.linspace(0, 0.2, 8)
    levels = batch_of(View(leg.simulate(0.3, 0.01, control={"u": u})), "muscles").strands.levels
    assert not levels[0].any()
    assert levels[-1] == pytest.approx(np.sqrt(u), abs=1e-3)
