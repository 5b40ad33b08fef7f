"""What a scene holds, against the models that it was made from."""

import condyle as cd
import numpy as np
import pytest
from condyle.viewer import View
from condyle.viewer._geometry import quaternions, transformed
from condyle.viewer._meshes import CUBE
from joint_zoo import carrying, every_kind, exp, random_q
from scipy.spatial.transform import Rotation
from viewer_scenes import corners, knee, pendulum

KINDS = every_kind()


def layer(view, name):
    return [batch for batch in view._scene.batches if batch.layer == name]


@pytest.mark.parametrize("name", KINDS)
def test_the_sliders_tables_multiply_to_the_joints_pose(name):
    joint, rng = KINDS[name], np.random.default_rng(1)
    offsets = {"in_parent": exp(rng.normal(0, 0.3, 6)), "in_child": exp(rng.normal(0, 0.3, 6))}
    skeleton = cd.Skeleton([cd.Body("body", joint=joint, **offsets)])
    start = random_q(joint, rng)
    rig = View(skeleton, q=start)._scene.rig
    assert [slider.name for slider in rig.sliders] == list(skeleton.coordinate_names)
    for _ in range(5):
        values = [rng.uniform(slider.low, slider.high) for slider in rig.sliders]
        # A free joint's slides come before its turns.
        q = start
        for k in [3, 4, 5, 0, 1, 2] if joint.nq == 7 else range(joint.nv):
            q = skeleton.integrate(q, np.eye(joint.nv)[k] * (values[k] - rig.sliders[k].value))
        pose = np.eye(4)
        for table in rig.links[0].tables:
            pose = pose @ sum(
                weight * table.poses[row] for row, weight in corners(table, rig.sliders, values)
            )
        assert pose == pytest.approx(skeleton.body_poses(q)[0], abs=6e-3)


@pytest.mark.parametrize(
    ("joint", "span"),
    [
        (cd.Hinge((0, 0, 1)), (-np.pi, np.pi)),
        (cd.Hinge((0, 0, 1), limits=(-0.2, 9)), (-0.2, 9)),
        (cd.Hinge((0, 0, 1), limits=(0, 1e16)), (0, np.pi)),
        (cd.Hinge((0, 0, 1), limits=(1, 1)), (1 - np.pi, 1 + np.pi)),
        (cd.Hinge((0, 0, 1), range=(-2, 0.2)), (-2, 0.2)),
        (cd.Hinge((0, 0, 1), range=(-2, 0.2), limits=(-1, None)), (-1, 0.2)),
        (cd.Ball(limits=cd.Cone(0.5)), (-0.5, 0.5)),
        (knee(), knee().domain[0]),
    ],
)
def test_a_slider_spans_the_limits_or_the_domain(joint, span):
    slider = View(joint)._scene.rig.sliders[0]
    assert (slider.low, slider.high) == pytest.approx(span)


@pytest.mark.parametrize("name", KINDS)
def test_every_joint_saves_as_a_page(name, tmp_path):
    KINDS[name].save(tmp_path / "joint.html")
    assert "condyle-header" in (tmp_path / "joint.html").read_text(encoding="utf-8")


def test_quaternions_match_scipys():
    turns = Rotation.from_quat(np.vstack([np.eye(4), np.random.default_rng(0).normal(size=(50, 4))]))
    assert np.abs(np.sum(quaternions(turns.as_matrix()) * turns.as_quat(), axis=1)) == pytest.approx(1)


def test_a_body_without_shapes_is_the_ellipsoid_of_its_inertia():
    axes, (a, b, c) = exp([0.3, -0.5, 0.8, 0, 0, 0])[:3, :3], (0.3, 0.2, 0.1)
    inertia = axes @ np.diag([b * b + c * c, a * a + c * c, a * a + b * b]) @ axes.T * 2 / 5
    body = cd.Body("body", joint=cd.Hinge((0, 1, 0)), mass=2, com=(1, 2, 3), inertia=inertia)
    (ellipsoid,) = layer(View(cd.Skeleton([body])), "inertia")
    surface = (transformed(ellipsoid.matrices[0], ellipsoid.mesh.vertices) - body.com) @ axes
    assert np.linalg.norm(surface / (a, b, c), axis=1) == pytest.approx(1)
    assert np.linalg.det(ellipsoid.matrices[0]) > 0
    assert not layer(View(pendulum()), "inertia")


@pytest.mark.parametrize("inverted", [False, True])
def test_a_splines_frames_lie_on_the_body_that_carries_its_path(inverted):
    curve = KINDS["curve"]
    (frames,) = layer(View(carrying(curve.inverted() if inverted else curve)), "frames")
    assert set(frames.nodes) == {int(inverted)}
    assert frames.matrices[[0, -1], :3, 3] == pytest.approx(curve.transform(curve.domain.T)[:, :3, 3])


def test_a_splines_frames_start_off_on_a_model_with_shapes_throughout():
    leg = cd.examples.leg()
    bare = leg.replace(bodies=[body.replace(shapes=()) for body in leg.bodies])
    assert not View(leg)._scene.layers["frames"]
    assert View(leg, layers={"frames": True})._scene.layers["frames"]
    assert View(bare)._scene.layers["frames"]


def test_a_fit_shows_its_measured_poses_and_sets_outliers_apart():
    joint, rng = knee(), np.random.default_rng(0)
    poses = joint.transform(np.linspace(*joint.domain.T, 60)) @ [
        exp(rng.normal(0, [5e-3] * 3 + [3e-4] * 3)) for _ in range(60)
    ]
    poses[10] = np.nan
    poses[20, :3, 3] += 0.05
    view = View(cd.fit_curve(poses))
    (dots,) = layer(view, "measured")
    assert dots.matrices[3::4, :3, 3] == pytest.approx(np.delete(poses, [10, 20], axis=0)[:, :3, 3])
    assert layer(view, "outliers")[0].matrices[:, :3, 3] == pytest.approx(poses[[20], :3, 3])


def test_contact_arrows_start_at_the_contacts_and_scale_with_force():
    balls = [
        cd.Body(f"{mass}", joint=cd.Free(), mass=mass, in_parent=(mass, 0, 0.1), shapes=[cd.Sphere(0.1)])
        for mass in (1, 2)
    ]
    view = View(cd.Skeleton(balls, world=[cd.Plane()]).simulate(0.05, 0.01))
    arrows = layer(view, "contacts")[1]
    last = arrows.matrices[arrows.starts[-2] :]
    last = last[last[:, 0, 3].argsort()]
    per_metre = float(next(note for note in view._scene.notes if "N per metre" in note).split()[1])
    assert last[:, :3, 3] == pytest.approx(np.array([(1, 0, 0), (2, 0, 0)]), abs=1e-4)
    assert per_metre * last[:, :3, 2] == pytest.approx(np.array([(0, 0, 9.81), (0, 0, 19.62)]), abs=1e-3)


def test_a_trial_shows_its_markers_and_forces_where_it_has_them():
    swing = pendulum().simulate(0.02, 0.01)
    markers = np.arange(18.0).reshape(3, 2, 3)
    markers[1, 0] = np.nan
    forces = np.array([[(0, 0, 700)], [(0, 0, 0)], [(100, 0, 500)]], float)

    class Trial:
        def _motion_to_show(self):
            return {"trajectory": swing, "markers": markers, "forces": forces, "force_points": markers[:, 1:]}

    view = View(Trial())
    (dots,), (_, arrows) = layer(view, "measured"), layer(view, "forces")
    assert dots.starts.tolist() == [0, 2, 3, 5]
    assert dots.matrices[2, :3, 3] == pytest.approx(markers[1, 1])
    per_metre = float(next(note for note in view._scene.notes if "N per metre" in note).split()[1])
    assert arrows.starts.tolist() == [0, 1, 1, 2]
    assert per_metre * arrows.matrices[:, :3, 2] == pytest.approx(forces[[0, 2], 0])
    assert arrows.matrices[:, :3, 3] == pytest.approx(markers[[0, 2], 1])


def test_a_curve_inside_its_bones_is_traced_over_them():
    traces = [batch for batch in layer(View(cd.examples.leg()), "paths") if batch.on_top]
    assert len(traces) == 4
    assert max(np.ptp(batch.mesh.vertices, axis=0).max() for batch in traces) > 0.1


@pytest.mark.parametrize(
    ("place", "collide", "hidden"), [(0, False, True), (0, True, False), (20, False, False)]
)
def test_a_room_around_the_model_starts_off(place, collide, hidden):
    walls = cd.Mesh(20 * CUBE.vertices, CUBE.faces, pose=(place, 0, 0), collide=collide)
    scene = View(pendulum().replace(world=[walls]))._scene
    assert (scene.layers.get("room") is False) == hidden
    assert (scene.camera.shot.half_size.max() < 2) == hidden


@pytest.mark.parametrize(("shaped", "shown"), [(4, True), (5, False)])
def test_a_lone_inertia_starts_off_among_many_shapes(shaped, shown):
    bodies = [
        cd.Body(f"{k}", joint=cd.Free(), mass=1, shapes=[cd.Sphere(1)] * (k > 0)) for k in range(shaped + 1)
    ]
    assert View(cd.Skeleton(bodies))._scene.layers["inertia"] == shown


def test_a_long_run_is_thinned_but_keeps_its_ends():
    swing = pendulum().simulate(1.0001, 1e-4, method="euler")
    scene = View(swing)._scene
    assert len(scene.times) <= 3001
    assert (scene.times[0], scene.times[-1]) == (swing.t[0], swing.t[-1])
    assert scene.poses[-1, 1] == pytest.approx(swing.body_poses[-1, 0])
    assert "one recorded row in 4 is shown" in scene.notes


def test_the_camera_faces_a_flat_scene():
    for angle in np.linspace(0, np.pi, 7):
        wall = cd.Box((1, 0.01, 1), pose=exp([0, 0, angle, 0, 0, 0]))
        camera = View(cd.Skeleton([], world=[wall]))._scene.camera
        assert abs(camera.back @ wall.pose[:3, 1]) > 0.8


def test_the_camera_stays_with_a_pendulum_and_with_a_bowl():
    bowl, v = cd.examples.deforming_surface()
    for run in (pendulum().simulate(2, 0.01), bowl.simulate(2, 0.01, v=v)):
        assert not View(run)._scene.camera.follow


@pytest.mark.parametrize(
    "make",
    [
        lambda: cd.Skeleton([]),
        lambda: cd.Skeleton([], world=[cd.Plane()]),
        lambda: cd.Skeleton([cd.Body("frame", joint=cd.Free())]),
        lambda: cd.Skeleton([cd.Body("point", joint=cd.Slider((0, 0, 1)), mass=1)]).simulate(0.1, 0.1),
        lambda: cd.Trajectory(pendulum(), [0], [[0]], [[0]]),
        lambda: cd.SplineCurve([exp([0, 0, angle, 0, 0, 0]) for angle in range(5)]),
    ],
    ids=["nothing", "a floor", "a frame", "a point", "one row", "a curve in one place"],
)
@pytest.mark.filterwarnings("error")
def test_bare_scenes_can_be_saved(make, tmp_path):
    view = View(make())
    view.save(tmp_path / "bare.html")
    view.save(tmp_path / "bare.png", size=(60, 40))
    assert (view._scene.camera.shot.half_size > 1e-3).all()
