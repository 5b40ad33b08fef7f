import locale
import math
import sys
from importlib.metadata import PackageNotFoundError, files

import condyle as cd
import numpy as np
import pytest
from model_peers import against_pinocchio, load_quietly
from numpy.testing import assert_allclose

UNIT = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
TETRAHEDRON = "v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def robot(*parts):
    return "\n".join(['<robot name="r">', '<link name="base"/>', *parts, "</robot>"])


def limb(name, kind="continuous", inside="", link=UNIT, parent="base"):
    ends = f'<parent link="{parent}"/><child link="{name}"/>'
    return f'<link name="{name}">{link}</link>\n<joint name="to_{name}" type="{kind}">{ends}{inside}</joint>'


def test_example_robot_data_matches_pinocchio():
    pin = pytest.importorskip("pinocchio")
    try:
        paths = [file.locate() for file in files("example-robot-data") if file.suffix == ".urdf"]
    except PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")
    compared = 0
    for path in paths:
        try:
            model = pin.buildModelFromUrdf(str(path))
        except ValueError:
            continue
        assert max(against_pinocchio(load_quietly(path, meshes=False), model)) < 1e-9, path
        compared += 1
    assert compared >= 68


@pytest.mark.parametrize("floating", [False, True])
def test_our_arm_matches_pinocchio(models, floating):
    pin = pytest.importorskip("pinocchio")
    model = pin.buildModelFromUrdf(str(models / "arm.urdf"), *[pin.JointModelFreeFlyer()] * floating)
    assert max(against_pinocchio(cd.load(models / "arm.urdf", floating=floating), model)) < 1e-12


def test_limits_dynamics_efforts_and_shapes(models):
    arm = cd.load(models / "arm.urdf")
    elbow = arm.body("lower").joint
    assert (elbow.limits.tolist(), elbow.damping[0], elbow.friction[0]) == ([[-0.5, 2]], 0.4, 0.1)
    assert [(each.name, each.range.tolist()) for each in arm.actuators] == [
        ("elbow", [-30, 30]),
        ("grip", [-5, 5]),
    ]
    assert arm.exclude == (("base", "upper"),)
    seen, felt = arm.body("base").shapes
    assert (seen.size.tolist(), seen.color, seen.collide) == ([0.2, 0.3, 0.1], (0.2, 0.3, 0.9, 1), False)
    assert (felt.radius, felt.length, felt.pose[2, 3], felt.collide) == (0.1, 0.3, 0.05, True)


def test_planar_floating_and_spherical_joints():
    skeleton = cd.parse_model(
        robot(limb("a", "planar", '<axis xyz="0 2 0"/>'), limb("b", "floating"), limb("c", "spherical"))
    )
    assert [body.joint.nv for body in skeleton.bodies] == [0, 3, 6, 3]
    pose = skeleton.body_poses(skeleton.random_q(0))[1]
    assert_allclose(pose[1], [0, 1, 0, 0], atol=1e-15)
    assert_allclose(skeleton.body_poses(skeleton.neutral())[1], np.eye(4), atol=1e-15)


def test_floating_does_not_free_a_root_twice(leg_file):
    assert cd.parse_model(robot(limb("a", "floating")), floating=True).nv == 6
    with pytest.raises(cd.InputError, match="puts thigh on a joint"):
        cd.load(leg_file, floating=True)


def test_the_inertial_frame_turns_the_tensor():
    link = (
        f'<inertial><origin rpy="0 0 {math.pi / 6}"/><mass value="1"/>'
        '<inertia ixx="2" iyy="4" izz="5" ixy="0" ixz="0" iyz="0"/></inertial>'
    )
    xy = -math.sqrt(3) / 2
    assert_allclose(
        cd.parse_model(robot(limb("a", link=link))).body("a").inertia,
        [[2.5, xy, 0], [xy, 3.5, 0], [0, 0, 5]],
        atol=1e-14,
    )


def test_a_mimic_keeps_its_multiplier_and_offset():
    follower = limb("b", inside='<mimic joint="to_a" multiplier="-2" offset="0.1"/>')
    skeleton = cd.parse_model(robot(follower, limb("a")))
    q = skeleton.assemble([0, 0.3], hold=["to_a"])
    assert_allclose(q, [-0.5, 0.3])
    assert_allclose(skeleton.forward_dynamics(q, [0, 0], [0, 1]), [-0.4, 0.2])
    with pytest.warns(cd.CondyleWarning, match="leader is missing.*to_b follows to_a"):
        cd.parse_model(robot(follower))


def test_a_continuous_joint_has_one_coordinate_and_no_limits():
    wheel = cd.parse_model(robot(limb("a", inside='<limit lower="0" upper="0" effort="1" velocity="1"/>')))
    assert wheel.nq == 1
    assert wheel.simulate(10, 0.01, v=[10], method="rk4").q[-1, 0] == pytest.approx(100)


def test_axes_keep_their_sign_and_lose_their_length():
    hinge = cd.parse_model(robot(limb("a", inside='<axis xyz="0 0 -2"/>')))
    assert_allclose(hinge.body_poses([math.pi / 2])[1, :3, 0], [0, -1, 0], atol=1e-15)
    slider = cd.parse_model(robot(limb("a", "prismatic", '<axis xyz="0 3 4"/><limit upper="1"/>')))
    assert_allclose(slider.body_poses([1])[1, :3, 3], [0, 0.6, 0.8])
    assert cd.parse_model(robot(limb("a", "fixed", '<axis xyz="0 0 0"/>'))).nv == 0
    with pytest.raises(cd.FileFormatError, match="line 4.*'to_a'.*zero length"):
        cd.parse_model(robot(limb("a", inside='<axis xyz="0 0 0"/>')))


def test_no_mass_is_invented():
    link = (
        '<inertial><mass value="2"/><inertia ixx="2" iyy="3" izz="4" ixy="0.1" ixz="0" iyz="0"/></inertial>'
    )
    box = '<collision><geometry><box size="1 1 1"/></geometry></collision>'
    empty = [limb(f"e{k}", "fixed", link=box if k == 0 else "", parent="a") for k in range(5)]
    skeleton = cd.parse_model(robot(limb("a", link=link), *empty))
    assert skeleton.mass == 2
    assert skeleton.body("a").inertia.tolist() == [[2, 0.1, 0], [0.1, 3, 0], [0, 0, 4]]


def test_doubtful_inertias_load_with_one_warning_and_refuse_only_what_cannot_work():
    impossible, negative = UNIT.replace('izz="1"', 'izz="5"'), UNIT.replace('ixx="1"', 'ixx="-1"')
    point = '<inertial><mass value="1"/></inertial>'
    text = robot(
        limb("a", link=impossible),
        limb("b", "fixed", link=negative),
        limb("c", "fixed", link=point),
        limb("d", link=""),
    )
    with pytest.warns(
        cd.CondyleWarning, match=r"as written: a, b\n.*point mass: c\n.*no mass.*: d"
    ) as caught:
        skeleton = cd.parse_model(text)
    assert len(caught) == 1
    assert skeleton.mass_matrix([0, 0]).tolist() == [[1, 0], [0, 0]]
    with pytest.raises(cd.ModelError, match="to_d"):
        skeleton.forward_dynamics([0, 0], [0, 0])


def test_what_urdf_does_not_define_is_listed():
    text = robot(
        limb("a", "screw"), '<loop_joint name="chain"/>', '<gazebo reference="a"><mu1>2</mu1></gazebo>'
    )
    with pytest.warns(cd.CondyleWarning):
        left_out = " ".join(cd.parse_model(text).left_out)
    assert all(word in left_out for word in ("screw", "to_a", "chain", "mu1"))


@pytest.mark.parametrize(
    ("part", "line"),
    [
        (limb("a", inside='<origin quat="0 1 0 0"/>'), "the attribute quat of <origin>: to_a"),
        (limb("a", inside='<dynamics armature="0.1" K="0"/>'), "the attribute armature of <dynamics>: to_a"),
        (limb("a", inside='<dynamics stiffness="5"/>'), "the attribute stiffness of <dynamics>: to_a"),
        (limb("a", link=UNIT.replace('ixy="0"', 'iyx="0.1"')), "the attribute iyx of <inertia>: a"),
        ('<gazebo reference="base"><gravity>false</gravity></gazebo>', "Gazebo's <gravity>: base"),
        ("<gazebo><static>true</static><gravity>1</gravity></gazebo>", "Gazebo's <static>"),
        ('<gazebo><plugin name="p" filename="libmimic_joint.so"/></gazebo>', "Gazebo's <plugin>: p"),
    ],
)
def test_attributes_and_settings_that_are_not_read_are_listed(part, line):
    with pytest.warns(cd.CondyleWarning, match=line):
        assert cd.parse_model(robot(part)).left_out == (line,)


def test_values_written_as_text_are_refused():
    with pytest.raises(cd.FileFormatError, match="line 4: <origin>.*must be attributes"):
        cd.parse_model(robot(limb("a", inside="<origin>0 0 1</origin>")))


@pytest.mark.parametrize("inside", ["", '<limit effort="1" velocity="1"/>'])
def test_a_revolute_joint_without_ends_is_free_and_warns(inside):
    with pytest.warns(cd.CondyleWarning, match="no lower or upper limit.*to_a"):
        assert np.isinf(cd.parse_model(robot(limb("a", "revolute", inside))).body("a").joint.limits).all()


def with_meshes(*references, scale="1 1 1"):
    visuals = (
        f'<visual><geometry><mesh filename="{each}" scale="{scale}"/></geometry></visual>'
        for each in references
    )
    return robot(limb("a", link=UNIT + "".join(visuals)))


def sizes(skeleton):
    return [shape.vertices.max() for shape in skeleton.body("a").shapes]


def test_packages_resolve_from_any_folder_and_a_missing_mesh_is_reported(write, tmp_path, monkeypatch):
    pytest.importorskip("trimesh")
    write("src/one/meshes/part.obj", TETRAHEDRON.format(1))
    second = write("src/two/meshes/part.obj", TETRAHEDRON.format(2))
    path = write(
        "src/one/urdf/r.urdf", with_meshes("package://one/meshes/part.obj", "package://two/meshes/part.obj")
    )
    for folder, name in ((tmp_path, "src/one/urdf/r.urdf"), (path.parent, "r.urdf"), (second.parent, path)):
        monkeypatch.chdir(folder)
        assert sizes(cd.load(name)) == [1, 2]
    second.unlink()
    with pytest.warns(cd.CondyleWarning, match="not found.*package://two/meshes/part.obj"):
        skeleton = cd.load(path)
    assert (sizes(skeleton), skeleton.mass_matrix([0])[0, 0]) == ([1], 1)
    assert cd.load(path, meshes=False).left_out == ()


def test_other_ways_to_find_a_mesh(write, tmp_path, monkeypatch):
    pytest.importorskip("trimesh")
    mesh = write("far/away/kit/part.obj", TETRAHEDRON.format(1))
    path = write("here/r.urdf", with_meshes("package://kit/part.obj", scale="-1 3 1"))
    for dirs in (tmp_path / "far/away", [str(mesh.parent)], {"kit": mesh.parent}):
        assert sizes(cd.load(path, package_dirs=dirs)) == [3]
    write("here/package.xml", "<package><name>renamed</name></package>")
    write("here/own.obj", TETRAHEDRON.format(2))
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "far/away"))
    text = with_meshes("package://kit/part.obj", f"file://{mesh}", "own.obj", "package://renamed/own.obj")
    assert sizes(cd.parse_model(text, folder=path.parent)) == [1, 1, 2, 2]


def test_collada_units_are_honoured(write):
    trimesh = pytest.importorskip("trimesh")
    pytest.importorskip("collada")
    text = trimesh.creation.box((2, 2, 2)).export(file_type="dae").decode()
    write("box.dae", text.replace("<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>'))
    assert sizes(cd.load(write("r.urdf", with_meshes("box.dae")))) == pytest.approx([0.001])


def test_a_broken_mesh_or_no_trimesh_does_not_stop_dynamics(write, monkeypatch):
    write("part.stl", b"\x00\xff" * 100)
    path = write("r.urdf", with_meshes("part.stl"))
    with pytest.warns(cd.CondyleWarning, match="part.stl"):
        assert cd.load(path).mass == 1
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.warns(cd.CondyleWarning, match=r"pip install .condyle\[meshes\]"):
        assert cd.load(path).mass == 1


def test_numbers_ignore_the_locale(models, monkeypatch):
    text, before = (models / "arm.urdf").read_text(), locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "de_DE.UTF-8")
    except locale.Error:
        german = locale.localeconv() | {"decimal_point": ",", "thousands_sep": "."}
        monkeypatch.setattr(locale, "localeconv", lambda: german)
    try:
        assert cd.parse_model(text).body("upper").mass == 2.75
        with pytest.raises(cd.FileFormatError, match="line 13.*'2,75'.*decimal"):
            cd.parse_model(text.replace("2.75", "2,75"))
    finally:
        locale.setlocale(locale.LC_ALL, before)


def test_every_encoding_gives_the_same_model(write):
    plain = robot(limb("épaule")) + "\n"
    declared = '<?xml version="1.0" encoding="{}"?>\n'.format
    texts = [
        plain,
        declared("UTF-8") + plain,
        "\ufeff" + declared("UTF-8") + plain,
        plain.replace("\n", "\r\n"),
        plain.strip(),
    ]
    others = [
        (declared("ISO-8859-1") + plain).encode("latin-1"),
        (declared("UTF-16") + plain).encode("utf-16"),
        plain.encode("utf-16-be"),
    ]
    expected = cd.parse_model(plain)
    assert expected.body_names == ["base", "épaule"]
    for content in texts + others:
        assert cd.load(write("r.urdf", content)) == cd.parse_model(content) == expected
    assert cd.load(plain) == expected


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([limb("a", parent="nobody")], "line 4.*no link named 'nobody'"),
        ([limb("a"), limb("a")], "line 5.*already used on line 3"),
        (['<link name="stray"/>'], "line 3.*one root"),
        ([limb("a", parent="b"), limb("b", parent="a")], "line 4.*cycle"),
        (
            [limb("a"), '<joint name="j" type="fixed"><parent link="base"/><child link="a"/></joint>'],
            "line 5.*already the child",
        ),
        ([limb("a", link=UNIT.replace('value="1"', 'value="-1"'))], "line 3.*'a' must not be negative"),
        ([limb("a", link=UNIT.replace('value="1"', 'value="nan"'))], "line 3.*'nan'"),
        ([limb("a", link=UNIT + UNIT)], "line 3.*only one"),
        ([limb("a", inside='<origin xyz="0 0"/>')], "line 4.*xyz must hold 3 numbers, got 2"),
        ([limb("a", inside='<origin xyz="0 0 ${height}"/>')], "line 4.*xacro"),
        ([limb("a", inside='<dynamics damping="-1"/>')], "line 4.*damping"),
        (["<link>"], "line 4.*mismatched tag.*line 3"),
    ],
)
def test_faults_are_reported_with_file_and_line(write, parts, message):
    with pytest.raises(cd.FileFormatError, match=f"bad.urdf, {message}"):
        cd.load(write("bad.urdf", robot(*parts)))


def versioned(version, origin='quat_xyzw="0 0 1.2 1.6"', limit='effort="2" velocity="1"'):
    return (
        f'<robot name="r" version="{version}"><link name="a"/><link name="b"><inertial>'
        f'<origin xyz="1 0 0" {origin}/><mass value="1"/>'
        '<inertia ixx="2" iyy="3" izz="4" ixy="0" ixz="0" iyz="0"/>'
        '</inertial></link><joint name="j" type="revolute"><parent link="a"/><child link="b"/>'
        f'<origin xyz="0 1 0" {origin}/><limit lower="-1" upper="1" {limit}/></joint></robot>'
    )


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2"])
def test_a_quaternion_counts_from_version_1_1(write, version):
    pin = pytest.importorskip("pinocchio")
    skeleton = load_quietly(write("r.urdf", versioned(version)))
    assert max(against_pinocchio(skeleton, pin.buildModelFromXML(versioned(version)))) < 1e-12
    assert skeleton.body_poses([0.0])[1, 1, 0] == pytest.approx(0 if version == "1.0" else 0.96)
    assert ("quat_xyzw" in "".join(skeleton.left_out)) == (version == "1.0")


def test_what_else_the_versions_change():
    with pytest.raises(cd.FileFormatError, match="both rpy and quat_xyzw"):
        cd.parse_model(versioned("1.1", 'rpy="0 0 0" quat_xyzw="0 0 0 1"'))
    assert cd.parse_model(versioned("1.2", limit="")).actuators == (cd.Actuator("j", "j"),)
    with pytest.warns(cd.CondyleWarning, match="version above 1.2"):
        cd.parse_model(versioned("2.0"))


def test_a_collada_part_with_a_faulty_material_is_kept(write):
    pytest.importorskip("collada")
    trimesh = pytest.importorskip("trimesh")
    text = trimesh.creation.box((1, 2, 3)).export(file_type="dae").decode()
    assert "<instance_material" in text
    write("box.dae", text.replace('target="#', 'target="#missing'))
    link = '<visual><geometry><mesh filename="box.dae"/></geometry></visual>'
    (shape,) = cd.load(write("r.urdf", robot(limb("a", link=UNIT + link)))).body("a").shapes
    assert_allclose(np.ptp(shape.vertices, axis=0), [1, 2, 3])
