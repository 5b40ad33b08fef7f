"""`save(into=)`: whatever changed is in the copy, as OpenSim and condyle read it."""

import condyle as cd
import numpy as np
import osim_text
import pytest
from model_peers import OpenSimModel, against_opensim, load_quietly
from numpy.testing import assert_allclose

X, Y, Z = np.eye(3)
TURNED = cd.Hinge((1, 2, 3)).transform(0.4) @ cd.Slider(X).transform(0.05)


def with_body(skeleton, name, **changes):
    return skeleton.replace(bodies=[b.replace(**changes) if b.name == name else b for b in skeleton.bodies])


def assert_saved(skeleton, source, path, tolerance=1e-9):
    """Any warning that something was left out is an error."""
    skeleton.save(path, into=source)
    assert max(against_opensim(skeleton, path, 2)) < tolerance
    peer, q = OpenSimModel(path), skeleton.neutral()
    peer.set(skeleton.coordinate_names, q)
    for marker, point in zip(skeleton.markers, skeleton.marker_positions(q), strict=True):
        theirs = peer.model.getMarkerSet().get(marker.name).getLocationInGround(peer.state)
        assert_allclose(theirs.to_numpy(), point, atol=tolerance)
    lengths = [peer.model.getMuscles().get(name).getLength(peer.state) for name in skeleton.muscle_names]
    # OpenSim's wrapping is approximate. That the wraps were written is checked by `save` itself.
    plain = [not any(isinstance(item, cd.Wrap) for item in muscle.path) for muscle in skeleton.muscles]
    assert_allclose(np.compress(plain, lengths), skeleton.muscle_lengths(q)[plain], atol=tolerance)
    return peer


def test_an_unchanged_model_keeps_every_byte(leg_file, tmp_path):
    load_quietly(leg_file).save(tmp_path / "same.osim", into=leg_file)
    assert (tmp_path / "same.osim").read_bytes() == leg_file.read_bytes()


def test_a_scaled_leg_is_saved_with_its_geometry(leg_file, tmp_path):
    leg = load_quietly(leg_file).scaled({"thigh": (1.1, 1.2, 0.9), "shank": 0.8}, mass=7)
    assert_saved(leg, leg_file, tmp_path / "big.osim")
    leg.save(tmp_path / "again.osim", into=tmp_path / "big.osim")
    for name in "big.osim", "again.osim":
        assert_allclose(load_quietly(tmp_path / name).body("thigh").shapes[0].size, (0.044, 0.48, 0.036))


@pytest.mark.parametrize("name", ["thigh", "shank"])
def test_a_moved_joint_leaves_what_was_attached_to_its_frame(leg_file, tmp_path, name):
    leg = load_quietly(leg_file)
    body = leg.body(name)
    moved = with_body(leg, name, in_parent=body.in_parent @ TURNED, in_child=TURNED @ body.in_child)
    assert_saved(moved, leg_file, tmp_path / "moved.osim")


@pytest.mark.parametrize(
    "joint",
    [
        cd.Fixed(),
        cd.Hinge(Y, limits=(-1, 2), default=0.3),
        cd.Universal(X, (0, 1, 1)),
        cd.Planar(),
        cd.Series([TURNED, cd.Slider(Y), cd.Hinge(Z), cd.Hinge(X), TURNED]),
        cd.Universal(X, Y).inverted(),
    ],
    ids=lambda joint: type(joint).__name__,
)
def test_a_joint_of_another_kind_is_exact(write, tmp_path, joint):
    pin = osim_text.joint("PinJoint", "j", "ground", "a", ["c"])
    source = write("pin.osim", osim_text.model([osim_text.body("a")], [pin]))
    changed = with_body(cd.load(source), "a", joint=joint.replace(name="j"))
    changed.save(tmp_path / "new.osim", into=source)
    peer, q = OpenSimModel(tmp_path / "new.osim"), changed.random_q(0)
    peer.set(changed.coordinate_names, q)
    assert_allclose(peer.body_poses()["a"], changed.body_poses(q)[0], atol=1e-12)


@pytest.mark.parametrize("kind", [cd.Ball, cd.Free])
def test_a_ball_or_a_free_joint_takes_its_motion_along(write, tmp_path, kind):
    pin = osim_text.joint("PinJoint", "j", "ground", "a", ["c"])
    source = write("pin.osim", osim_text.model([osim_text.body("a")], [pin]))
    changed = with_body(cd.load(source), "a", joint=kind(name="j"))
    changed.save(tmp_path / "new.osim", into=source)
    motion = cd.Trajectory(changed, [0], [changed.random_q(0)], np.zeros((1, changed.nv)))
    motion.save(tmp_path / "it.mot")
    OpenSimModel(tmp_path / "new.osim")
    again = cd.read_motion(tmp_path / "it.mot", cd.load(tmp_path / "new.osim"))
    assert_allclose(again.body_poses, motion.body_poses, atol=1e-12)


def test_markers_and_muscles_come_and_go(leg_file, tmp_path):
    leg = load_quietly(leg_file)
    glide = cd.PathPoint("shank", 0.05 * X, moves=[("knee_angle", Y, cd.Polynomial([0, 0.01]))])
    via = cd.PathPoint("thigh", -0.2 * Y, present=("knee_angle", -1, 1))
    vastus = leg.muscles[0]
    muscles = [
        vastus.replace(max_force=77, path=[vastus.path[0], via, glide]),
        cd.Muscle(
            "added", vastus.path, max_force=5, optimal_length=0.1, slack_length=0.2, min_activation=0.01
        ),
    ]
    changed = leg.replace(markers=[cd.Marker("hip", "thigh", Z, fixed=True)], muscles=muscles, gravity=-3 * Y)
    peer = assert_saved(changed, leg_file, tmp_path / "new.osim")
    assert [muscle.getMaxIsometricForce() for muscle in peer.model.getMuscles()] == [77, 5]
    assert peer.model.getMarkerSet().getSize() == 1 and peer.model.getGravity()[1] == -3


@pytest.mark.filterwarnings("ignore:.*(cannot be stretched|inside its wrap):condyle.CondyleWarning")
@pytest.mark.parametrize(
    ("name", "tolerance"),
    [
        ("arm26", 1e-9),
        ("subject01", 1e-9),
        ("ThoracoscapularShoulderModel", 1e-9),
        ("subject1_abdbonepin", 1e-4),
    ],
)
def test_real_models_are_scaled_and_saved(data, tmp_path, name, tolerance):
    source = data / f"osim/{name}.osim"
    model = load_quietly(source, meshes=False)
    factors = dict(zip(model.body_names, np.linspace(1.05, 1.1, len(model.bodies)), strict=True))
    assert_saved(model.scaled(factors, mass=1.3 * model.mass), source, tmp_path / "big.osim", tolerance)


@pytest.mark.parametrize("kind", ["natural", "fmm", "linear"])
def test_a_changed_coupling_is_followed_in_opensim(leg_file, tmp_path, kind):
    leg, function = (
        load_quietly(leg_file),
        cd.Spline([-2, -1.2, -0.5, 0, 0.4], [-1.5, -1, -0.2, 0, 0.1], kind=kind),
    )
    leg.replace(couplings=[leg.couplings[0].replace(function=function)]).save(
        tmp_path / "new.osim", into=leg_file
    )
    peer = OpenSimModel(tmp_path / "new.osim")
    state = peer.model.initSystem()
    peer.coordinates["knee_angle"].setValue(state, -0.8)
    knee, cap = (peer.coordinates[name].getValue(state) for name in ("knee_angle", "cap_angle"))
    assert knee < -0.5 and cap == pytest.approx(function(knee), abs=1e-7)


@pytest.mark.parametrize("moved", ["a", "b"])
def test_joints_that_share_a_name_are_told_apart(write, moved):
    bodies = [
        osim_text.old_body("ground"),
        osim_text.old_body("a", "PinJoint", "ground", ["r"]),
        osim_text.old_body("b", "PinJoint", "a", ["s"]),
    ]
    source = write("old.osim", osim_text.model(bodies, version=30000).replace("b_joint", "a_joint"))
    skeleton = with_body(load_quietly(source), moved, in_parent=(0.1, 0.2, 0.3))
    assert_saved(skeleton, source, source.with_name("new.osim"), 1e-5)
