import condyle as cd
import numpy as np
import pytest
from joint_zoo import every_kind
from model_peers import OpenSimModel, as_pose, load_quietly, mujoco_mass_matrix
from numpy.testing import assert_allclose
from osim_text import body, item, joint, model, old_body
from scipy.spatial.transform import Rotation


def knee_poses(angles):
    """A synthetic knee that flexes about -z, with some twist and glide, seen from origins of its own."""
    rotations = Rotation.from_euler(
        "ZXY", np.column_stack([-angles, 0.05 * np.sin(2 * angles), 0.1 * angles**2])
    ).as_matrix()
    glide = np.column_stack([0.004 * np.sin(angles), 0.002 * angles, 0.001 * np.cos(3 * angles)])
    return np.array(
        [as_pose(p + r @ [0, -0.04, 0] + [0.3, 0.1, -0.2], r) for p, r in zip(glide, rotations, strict=True)]
    )


#: The synthetic knee twists by 22°, and the joints that it replaces do not.
pytestmark = pytest.mark.filterwarnings(
    "ignore:the new .* from where the model had it:condyle.CondyleWarning"
)


@pytest.fixture(scope="module")
def knee():
    return cd.SplineCurve(knee_poses(np.linspace(-0.3, 2.2, 12)))


def worst(ours, theirs):
    """The largest distance in millimetres and angle in degrees between two lists of poses."""
    ours, theirs = np.array(ours), np.array(theirs)
    turns = Rotation.from_matrix(ours[:, :3, :3] @ theirs[:, :3, :3].swapaxes(1, 2)).magnitude()
    return 1e3 * np.linalg.norm(ours[:, :3, 3] - theirs[:, :3, 3], axis=1).max(), np.degrees(turns.max())


def against_file(skeleton, path, coordinate, values):
    peer, ours, theirs = OpenSimModel(path), [], []
    for seed, value in enumerate(values):
        q = skeleton.random_q(seed)
        q[skeleton.q_slice(coordinate)] = value
        peer.set(skeleton.coordinate_names, q)
        poses = peer.body_poses()
        ours += list(skeleton.body_poses(q))
        theirs += [poses[name] for name in skeleton.body_names]
    return peer, worst(ours, theirs)


def relative(skeleton, coordinate, values, parent, child):
    q = np.tile(skeleton.neutral(), (len(values), 1))
    q[:, skeleton.q_slice(coordinate)] = np.reshape(values, (-1, 1))
    poses, names = skeleton.body_poses(q), skeleton.body_names
    return np.linalg.inv(poses[:, names.index(parent)]) @ poses[:, names.index(child)]


def outside(text, start, end):
    first = text.index(start)
    return text[:first], text[text.index(b">", text.index(end, first)) :]


def test_a_knee_fitted_to_mri_goes_into_gait2392_and_opens_in_opensim(data, tmp_path):
    source, path = data / "osim/gait2392_thelen2003muscle.osim", tmp_path / "mine.osim"
    fit = cd.fit_curve(np.load(data / "knee_dynamic_mri/relative_poses.npy").reshape(3, 60, 4, 4).tolist())
    gait = load_quietly(source)
    mine = cd.replace_joint(gait, "knee_r", fit.joint, beyond="straight")
    with pytest.warns(cd.CondyleWarning, match="extrapolation.*knee_angle_r is known from -0.9"):
        mine.save(path, into=source)
    measured = np.linspace(*mine.body("tibia_r").joint.domain[0], 40)
    peer, (millimetres, degrees) = against_file(mine, path, "knee_angle_r", [*measured, -2, 0.2])
    assert millimetres < 0.01
    assert degrees < 0.01
    cut = (b'<CustomJoint name="knee_r"', b"</CustomJoint")
    assert outside(path.read_bytes(), *cut) == outside(source.read_bytes(), *cut)
    original = OpenSimModel(source)
    assert (
        peer.coordinates["knee_angle_r"].getMotionType()
        == original.coordinates["knee_angle_r"].getMotionType()
    )
    lengths = []
    for each in (peer, original):
        each.set(["knee_angle_r"], [measured.mean()])
        lengths.append({muscle.getName(): muscle.getLength(each.state) for muscle in each.model.getMuscles()})
    assert len(lengths[0]) == 92
    assert lengths[0] == pytest.approx(lengths[1], abs=0.01)


def test_a_replaced_joint_moves_as_the_new_one_under_the_old_coordinate(leg_file, knee):
    leg = load_quietly(leg_file)
    mine = cd.replace_joint(leg, "knee", knee.replace(damping=0.7), align="bodies", beyond="straight")
    new = mine.body("shank").joint
    assert (mine.coordinate_names, mine.couplings) == (leg.coordinate_names, leg.couplings)
    assert (new.limits.tolist(), new.damping[0], new.neutral[0]) == ([[-2, 0.1]], 0.7, 0)
    angles = np.linspace(*new.domain[0], 50)
    poses = relative(mine, "knee_angle", angles, "thigh", "shank")
    assert max(worst(poses, knee.transform(knee.project(poses)))) < 1e-3
    assert_allclose(Rotation.from_matrix(poses[:, :3, :3]).as_euler("ZXY")[:, 0], angles, atol=1e-9)
    as_given = cd.replace_joint(leg.replace(couplings=()), "knee", knee, align="joint", keep_coordinate=False)
    assert as_given.body("shank") == leg.body("shank").replace(joint=knee.replace(name="knee"))


def test_the_new_joint_s_limits_and_default_move_to_the_old_coordinate(leg_file):
    hinge = cd.Hinge((0, 0, -1), limits=(0.2, None), default=0.5)
    new = cd.replace_joint(load_quietly(leg_file), "knee", hinge, align="joint").body("shank").joint
    assert_allclose([*new.limits[0], new.neutral[0]], [-np.inf, -0.2, -0.5])


@pytest.mark.parametrize("align", ["origins", "axes"])
def test_alignment_finds_frames_that_were_moved(leg_file, align):
    leg = load_quietly(leg_file)
    angles = np.linspace(0, -1.9, 30)
    truth = relative(leg, "knee_angle", angles, "thigh", "shank")
    turns = Rotation.from_rotvec(np.array([[1, -2, 0.5], [0.3, 2, -1]]) * (align == "axes")).as_matrix()
    moved = as_pose([0.3, -0.1, 0.2], turns[0]) @ truth @ as_pose([0.05, 0.2, -0.1], turns[1])
    measured = cd.SplineCurve.through(moved, q=-angles)
    mine = cd.replace_joint(leg, "knee", measured, align=align)
    millimetres, degrees = worst(relative(mine, "knee_angle", angles, "thigh", "shank"), truth)
    # With unknown axes, nothing but the glide tells how the frames are turned about the axis of flexion.
    assert millimetres < (0.01 if align == "origins" else 5)
    assert degrees < 0.01


def test_replacing_refuses_what_cannot_be_meant(leg_file, knee):
    leg = load_quietly(leg_file)
    with pytest.raises(cd.InputError, match="no joint named 'elbow'; there are hip, knee"):
        cd.replace_joint(leg, "elbow", knee)
    with pytest.raises(cd.InputError, match="both in_parent and in_child"):
        cd.replace_joint(leg, "knee", knee, in_parent=(0, 0, 0))
    with pytest.raises(cd.ModelError, match='90° away.*align="axes"'):
        cd.replace_joint(leg, "knee", cd.Hinge((1, 0, 0)))
    with pytest.raises(cd.ModelError, match="does not rise or fall"):
        cd.replace_joint(leg, "knee", cd.Slider((0, 0, 1)), align="joint")
    with pytest.raises(cd.ModelError, match="knee_angle"):
        cd.replace_joint(leg, "knee", cd.Ball())


def test_a_joint_alone_keeps_its_coordinate_in_opensim(tmp_path, knee):
    report = knee.replace(name="a<b>&c").save(tmp_path / "knee.osim")
    alone = cd.Skeleton([cd.Body("child", joint=knee.replace(name="a<b>&c"))])
    _, (millimetres, degrees) = against_file(
        alone, tmp_path / "knee.osim", "a<b>&c", np.linspace(*knee.domain[0], 50)
    )
    metres, radians = report.deviations["a<b>&c"]
    assert millimetres <= 1.1e3 * metres < 1e-3
    assert degrees <= 1.1 * np.degrees(radians) < 1e-4


def test_a_surface_is_written_as_polynomials_with_their_deviation(tmp_path):
    u, w = np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 5), indexing="ij")
    surface = cd.SplineSurface(
        np.stack([0.1 * u, 0.1 * w, -0.02 * u**2, -0.3 * w, 0.4 * u, 0.1 * u * w], -1), name="s"
    )
    with pytest.warns(cd.CondyleWarning, match="accelerations"):
        metres, radians = surface.save(tmp_path / "s.osim").deviations["s"]
    _, errors = against_file(
        cd.Skeleton([cd.Body("child", joint=surface)]), tmp_path / "s.osim", "s_0", np.linspace(0, 1, 20)
    )
    assert max(errors) < 0.01
    assert max(metres, radians) < 1e-5


def test_a_joint_goes_into_a_copy_in_one_call(leg_file, knee, tmp_path):
    path = tmp_path / "mine.osim"
    knee.save(path, into=leg_file, replace="knee")
    mine = cd.replace_joint(load_quietly(leg_file), "knee", knee)
    peer, errors = against_file(mine, path, "knee_angle", np.linspace(-2.5, 0.5, 20))
    assert max(errors) < 1e-9
    assert [muscle.getName() for muscle in peer.model.getMuscles()] == ["vastus"]
    assert against_file(load_quietly(path), path, "knee_angle", [-1])[1] < (1e-9, 1e-9)


@pytest.mark.parametrize("reverse", ["false", "true"])
def test_an_old_file_keeps_its_bytes_when_a_pin_becomes_a_curve(write, knee, reverse):
    bodies = [
        old_body("ground"),
        old_body("a", "PinJoint", "ground", ["r"]),
        old_body("b", "PinJoint", "a", ["s"], reverse=reverse),
    ]
    text = model(bodies, version=30000, extra="<credits>1\x962</credits><!-- kept -->").replace("\n", "\r\n")
    source = write("old.osim", text.encode("latin-1"))
    mine = cd.replace_joint(cd.load(source), "b_joint", knee, align="axes", beyond="straight")
    with pytest.warns(cd.CondyleWarning, match="extrapolation"):
        mine.save(source.with_name("new.osim"), into=source)
    written = source.with_name("new.osim").read_bytes()
    assert outside(written, b'<CustomJoint name="b_joint"', b"</CustomJoint") == outside(
        source.read_bytes(), b'<PinJoint name="b_joint"', b"</PinJoint"
    )
    assert (
        max(
            against_file(
                mine, source.with_name("new.osim"), "s", np.linspace(*mine.body("b").joint.domain[0], 9)
            )[1]
        )
        < 1e-3
    )


def test_a_copy_says_what_it_cannot_take(leg_file, knee, write, tmp_path):
    leg, path = load_quietly(leg_file), tmp_path / "out.osim"
    tethered = leg.replace(tethers=[cd.Tether("thigh", stiffness=1)])
    with pytest.warns(cd.CondyleWarning, match="does not take, to tethers"):
        tethered.save(path, into=leg_file)
    assert path.read_bytes() == leg_file.read_bytes()
    with pytest.raises(cd.InputError, match="into="):
        leg.save(path)
    with pytest.raises(cd.InputError, match="no keyword 'inot'"):
        leg.save(path, inot=leg_file)
    with pytest.raises(cd.InputError, match="saved as .json, .xml"):
        leg.save(tmp_path / "leg.urdf")
    stop = item("ExpressionBasedCoordinateForce", "stop", coordinate="c")
    source = write(
        "s.osim", model([body("a")], [joint("PinJoint", "j", "ground", "a", ["c"])], ForceSet=[stop])
    )
    with pytest.raises(cd.ModelError, match="line 1[0-9], needs the coordinate 'c'"):
        knee.save(path, into=source, replace="j", align="joint", keep_coordinate=False)


def in_mujoco(path):
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_path(str(path))
    return mujoco, model, mujoco.MjData(model)


def posed(mujoco, model, data, values):
    """Body poses with the named joints set and the equalities' followers put where they belong."""
    for name, value in values.items():
        data.joint(name).qpos = value
    for kind, follower, leader, numbers in zip(
        model.eq_type, model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True
    ):
        if kind == mujoco.mjtEq.mjEQ_JOINT and leader >= 0:
            at, by = model.jnt_qposadr[[follower, leader]]
            data.qpos[at] = model.qpos0[at] + np.polyval(numbers[4::-1], data.qpos[by] - model.qpos0[by])
    mujoco.mj_forward(model, data)
    return {model.body(k).name: as_pose(data.xpos[k], data.xmat[k].reshape(3, 3)) for k in range(model.nbody)}


def test_mjcf_reports_how_far_its_quartics_are_from_a_spline(leg_file, knee, tmp_path):
    leg = cd.replace_joint(load_quietly(leg_file), "knee", knee)
    with pytest.warns(cd.CondyleWarning, match="the stand-in for knee strays by up to"):
        report = leg.save(tmp_path / "leg.xml")
    peer, ours, theirs = in_mujoco(tmp_path / "leg.xml"), [], []
    shank = leg.body("shank")
    for angle in np.linspace(*shank.joint.limits[0], 60):
        poses = posed(*peer, {"knee_angle": angle, "flexion": 0.4})
        ours.append(leg.body_poses([0.4, 0, 0, angle, 0])[1] @ shank.in_child)
        theirs.append(poses["shank"] @ shank.in_child)
    metres, radians = report.deviations["knee"]
    assert worst(ours, theirs) == pytest.approx((1e3 * metres, np.degrees(radians)), rel=0.05)
    assert peer[1].nv == 3 + 6 + 1
    peer[0].mj_step(*peer[1:], 200)
    assert np.abs(peer[2].efc_pos[: peer[2].ne]).max() < 1e-3


@pytest.mark.parametrize("name", ["arm.urdf", "crane.xml"])
def test_mjcf_of_plain_joints_is_exact_and_reads_back(models, tmp_path, name):
    skeleton = cd.load(models / name)
    assert str(skeleton.save(tmp_path / "out.xml")) == "exact"
    mujoco, model, data = in_mujoco(tmp_path / "out.xml")
    again = cd.load(tmp_path / "out.xml")
    assert (again.body_names, again.coordinate_names) == (skeleton.body_names, skeleton.coordinate_names)
    q = skeleton.assemble(skeleton.random_q(0))
    v = skeleton.assemble_velocity(q, np.linspace(-1, 1, skeleton.nv))
    assert_allclose(again.body_poses(q), skeleton.body_poses(q), atol=1e-12)
    assert_allclose(again.forward_dynamics(q, v), skeleton.forward_dynamics(q, v), rtol=1e-7, atol=1e-7)
    assert_allclose(again.actuator_matrix, skeleton.actuator_matrix)
    assert_allclose(
        again.marker_positions(q)[: len(skeleton.markers)], skeleton.marker_positions(q), atol=1e-12
    )
    mujoco.mj_forward(model, data)
    assert np.trace(mujoco_mass_matrix(model, data)) == pytest.approx(
        np.trace(skeleton.mass_matrix(skeleton.neutral()))
    )
    assert model.ngeom == len(skeleton.world) + sum(len(each.shapes) for each in skeleton.bodies)


def test_mjcf_names_what_mujoco_cannot_do(tmp_path):
    ellipsoid = joint("EllipsoidJoint", "glide", "ground", "a", "xyz", radii_x_y_z="1 2 3")
    skeleton = cd.parse_model(model([body("a")], [ellipsoid])).replace(tethers=[cd.Tether("a", stiffness=1)])
    with pytest.warns(cd.CondyleWarning, match="tethers: a\n.*more than six axes.*: glide"):
        assert not skeleton.save(tmp_path / "e.xml").deviations
    poses = posed(*in_mujoco(tmp_path / "e.xml"), {"x": 0.3, "y": -0.5, "z": 1})
    assert_allclose(poses["a"], skeleton.body_poses([0.3, -0.5, 1])[0], atol=1e-12)


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
@pytest.mark.parametrize("kind", every_kind())
def test_every_kind_of_joint_opens_in_mujoco_or_is_refused_by_name(tmp_path, kind):
    frames = {
        "in_parent": as_pose([0.1, 0, 0.2], Rotation.from_rotvec([1, 0, 2]).as_matrix()),
        "in_child": (0, 0.1, 0),
    }
    limb = cd.Body(
        'x "<&\n', "world", joint=every_kind()[kind].replace(name="j"), mass=1, inertia=(1, 1, 2), **frames
    )
    skeleton = cd.Skeleton([cd.Body("world", joint=cd.Fixed()), limb])
    try:
        report = skeleton.save(tmp_path / "j.xml")
    except cd.ModelError as error:
        assert "'j" in str(error)
        assert "surface" in str(error) or "rises or falls" in str(error)
        return
    peer, q = in_mujoco(tmp_path / "j.xml"), skeleton.neutral()
    is_exact = skeleton.nq == skeleton.nv and not report.deviations and not report.left_out
    values = dict(zip(skeleton.coordinate_names, q := skeleton.random_q(0), strict=True)) if is_exact else {}
    assert_allclose(posed(*peer, values)[limb.name], skeleton.body_poses(q)[1], atol=1e-6)
