import math
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from model_peers import against_mujoco, load_quietly, mujoco_state
from numpy.testing import assert_allclose

GYMNASIUM = [
    *(
        "ant",
        "half_cheetah",
        "hopper",
        "humanoid",
        "humanoidstandup",
        "inverted_double_pendulum",
        "inverted_pendulum",
    ),
    *("point", "pusher", "pusher_v5", "reacher", "swimmer", "walker2d", "walker2d_v5"),
]
#: An L, which is concave, so that the rules for a mesh's inertia differ.
ELL = (
    'vertex="0 0 0 4 0 0 4 1 0 1 1 0 1 5 0 0 5 0 0 0 1 4 0 1 4 1 1 1 1 1 1 5 1 0 5 1" face="0 2 1 0 3 2 0 '
    "4 3 0 5 4 6 7 8 6 8 9 6 9 10 6 10 11 0 1 7 0 7 6 1 2 8 1 8 7 2 3 9 2 9 8 3 4 10 3 10 9 4 5 11 4 11 10 "
    '5 0 6 5 6 11" scale=".125 .125 .25" refpos="1 0 0" refquat="1 1 0 1"'
)


@pytest.fixture
def mujoco():
    return pytest.importorskip("mujoco")


def world(bodies, head=""):
    return f"<mujoco>\n{head}\n<worldbody>\n{bodies}\n</worldbody>\n</mujoco>"


@pytest.mark.parametrize("name", GYMNASIUM)
def test_gymnasium_matches_mujoco(mujoco, name):
    path = Path(pytest.importorskip("gymnasium").__file__).parent / "envs/mujoco/assets" / f"{name}.xml"
    skeleton, model = load_quietly(path), mujoco.MjModel.from_xml_path(str(path))
    assert max(against_mujoco(skeleton, model)) < 1e-9
    assert_allclose(np.abs(skeleton.actuator_matrix).sum(axis=0), np.abs(model.actuator_gear[:, 0]))
    assert skeleton.nv == {"reacher": 4, "pusher": 11}.get(name, model.nv)
    assert skeleton.mass == pytest.approx(
        {"half_cheetah": 14, "swimmer": 106.81}.get(name, model.body_mass.sum()), abs=0.005
    )


def test_our_crane_matches_mujoco_in_forces_and_constraints(mujoco, models):
    crane, model = cd.load(models / "crane.xml"), mujoco.MjModel.from_xml_path(str(models / "crane.xml"))
    assert max(against_mujoco(crane, model)) < 1e-9
    assert crane.coordinate_names[:5] == ["x", "yaw", "pitch", "luff", "reach"]
    start, _ = mujoco_state(model, crane.neutral())
    assert_allclose(start.qpos, model.qpos0, atol=1e-12)
    q = crane.assemble(crane.random_q(1))
    v = np.append(np.linspace(-1, 1, 9), np.zeros(6))
    data, to_qvel = mujoco_state(model, q)
    data.qvel, data.ctrl = to_qvel @ v, [0.5, -1, 3]
    mujoco.mj_forward(model, data)
    assert_allclose(data.efc_pos[: data.ne], np.zeros(4), atol=1e-9)
    assert_allclose(
        crane.inverse_dynamics(q, v, 0 * v), to_qvel.T @ (data.qfrc_bias - data.qfrc_passive), atol=1e-8
    )
    assert_allclose(crane.actuator_matrix @ data.ctrl, data.qfrc_actuator)
    assert_allclose(crane.marker_positions(q), data.site_xpos, atol=1e-12)
    assert_allclose(crane.body("cart").joint.limits, model.jnt_range[:3])
    assert [None if each.range is None else each.range.tolist() for each in crane.actuators] == [
        [-1, 2],
        [-1, 2],
        None,
    ]
    assert crane.body("boom").joint.friction[0] == 0.2


@pytest.mark.parametrize(
    "equality",
    [
        '<weld body1="a" body2="b"/>',
        '<weld body1="a" body2="b" anchor="0.1 0.2 0" relpose="0.3 0 0.1 1 1 0 0"/>',
        '<weld body1="a" anchor="0.1 0.2 0"/>',
        '<weld site1="s" site2="t"/>',
        '<connect site1="s" site2="t"/>',
        '<connect body1="b" anchor="0.1 0 0.3"/>',
        '<joint joint1="j" polycoef="0.2"/>',
    ],
)
def test_equalities_hold_where_mujoco_holds_them(mujoco, equality):
    text = world(
        '<body name="a" pos="0 0 1" euler="10 20 30"><freejoint/><geom size="0.1"/>'
        '<site name="s" pos="0.1 0 0" euler="0 50 0"/></body>'
        '<body name="b" pos="1 0 0" euler="0 70 0"><freejoint/><geom size="0.1"/>'
        '<site name="t" pos="0 0.2 0"/>'
        '<body><joint name="j" ref="30"/><geom size="0.1"/></body></body>',
        f"<equality>{equality}</equality>",
    )
    skeleton, model = cd.parse_model(text), mujoco.MjModel.from_xml_string(text)
    data, _ = mujoco_state(model, skeleton.assemble(skeleton.random_q(0)))
    mujoco.mj_forward(model, data)
    assert data.ne
    assert np.abs(data.efc_pos[: data.ne]).max() < 1e-9


@pytest.mark.parametrize(
    ("head", "inside"),
    [
        *(
            (f'<asset><mesh name="m" {ELL} inertia="{rule}"/></asset>', '<geom type="mesh" mesh="m"/>')
            for rule in ("legacy", "convex", "exact", "shell")
        ),
        *(
            (f'<asset><mesh name="m" {ELL}/></asset>', f'<geom type="{kind}" mesh="m" fitscale="0.9"/>')
            for kind in ("sphere", "capsule", "cylinder", "ellipsoid", "box")
        ),
        (
            '<default><default class="light"><geom density="10"/></default></default>',
            '<frame class="light"><geom size="0.1"/></frame>',
        ),
        ('<compiler settotalmass="7"/>', '<geom size="0.1"/><body pos="1 0 0"><geom size="0.2"/></body>'),
        (
            '<compiler inertiafromgeom="true"/>',
            '<geom size="0.1"/><inertial pos="1 0 0" mass="1" diaginertia="1 1 1"/>',
        ),
        ('<compiler inertiagrouprange="1 2"/>', '<geom size="0.1"/><geom size="0.2" group="2" pos="1 0 0"/>'),
        ('<compiler boundmass="2" boundinertia="0.1"/>', '<geom size="0.01"/><body pos="0.1 0.2 0"/>'),
        ('<compiler balanceinertia="true"/>', '<inertial pos="1 0 0" mass="1" diaginertia="1 1 5"/>'),
        ('<compiler angle="radian" eulerseq="XYZ"/>', '<geom type="box" size="0.1 0.2 0.3" euler="1 2 3"/>'),
        (
            "",
            '<frame pos="0 1 0" euler="0 30 0"><inertial pos="1 0 0" mass="1" diaginertia="1 2 2.5"/>'
            "</frame>",
        ),
    ],
)
def test_mass_follows_the_compiler(mujoco, head, inside):
    text = world(f'<body><joint type="ball"/>{inside}</body>', head)
    # MuJoCo finds a mesh's principal axes to single precision.
    assert max(against_mujoco(cd.parse_model(text), mujoco.MjModel.from_xml_string(text))) < (
        1e-5 if "mesh" in head else 1e-11
    )


@pytest.mark.parametrize(("angle", "hinge"), [("", math.pi / 2), ('<compiler angle="radian"/>', 90)])
def test_nested_classes_and_the_unit_of_their_ranges(angle, hinge):
    defaults = (
        '<default><geom size="0.1"/><default class="outer"><joint range="-90 90"/><default class="inner">'
        '<joint damping="2"/></default></default></default>'
    )
    inside = (
        '<body><joint/><geom/></body><body><joint type="slide"/><geom/></body><body>'
        '<joint type="slide" range="-1 2" damping="3"/><geom/></body>'
    )
    _, *bodies = cd.parse_model(world(f'<body childclass="inner">{inside}</body>', angle + defaults)).bodies
    assert_allclose([body.joint.limits[0] for body in bodies], [[-hinge, hinge], [-90, 90], [-1, 2]])
    assert [body.joint.damping[0] for body in bodies] == [2, 2, 3]


def test_a_capsule_between_two_points():
    body = cd.parse_model(
        world('<body><geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.05"/></body>')
    ).bodies[0]
    assert body.mass == pytest.approx(3.665191, abs=1e-6)
    assert_allclose(body.com, [0.2, 0, 0], atol=1e-15)
    assert_allclose(body.inertia, np.diag([0.00445059, 0.0692459, 0.0692459]), atol=1e-7)
    assert (body.shapes[0].length, abs(body.shapes[0].pose[0, 2])) == pytest.approx((0.4, 1))


@pytest.mark.parametrize(
    ("second", "third"), [("a/b/two.xml", "a/b/c/three.xml"), ("b/two.xml", "c/three.xml")]
)
def test_includes_in_three_folders_equal_the_flat_file(write, second, third):
    nest = '<body pos="0 0 1"><joint/><geom size="0.1"/>{}</body>'.format
    include = '<include file="{}"/>'.format
    write("a/one.xml", f"<mujoco>{nest(include(second))}</mujoco>")
    write("a/b/two.xml", f"<mujocoinclude>{nest(include(third))}</mujocoinclude>")
    write("a/b/c/three.xml", f"<mujoco>{nest('')}</mujoco>")
    top = write("top.xml", world(include("a/one.xml")))
    assert cd.load(top) == cd.parse_model(world(nest(nest(nest("")))))
    write("a/b/c/three.xml", f"<mujoco>\n{include('top.xml')}</mujoco>")
    with pytest.raises(cd.FileFormatError, match="three.xml, line 2.*cycle"):
        cd.load(top)


def test_masks_become_excluded_pairs_and_friction_is_the_pair_s(models):
    crane = cd.load(models / "crane.xml")
    assert {frozenset(pair) for pair in crane.exclude} == {
        frozenset((a, b))
        for a in ("cart", "boom", "weight", "load")
        for b in ("cart", "boom", "weight", "load")
        if a != b
    }
    assert crane.world[0].friction == crane.body("load").shapes[0].friction == 1
    ghost = cd.parse_model(world('<body><geom size="1" contype="0" conaffinity="0"/></body>'))
    assert not ghost.bodies[0].shapes[0].collide


def test_flags_switch_parts_off(models):
    flags = (
        "<option>"
        '<flag gravity="disable" limit="disable" equality="disable" contact="disable" spring="disable"/>'
        "</option>"
    )
    crane = cd.parse_model((models / "crane.xml").read_text().replace("<default>", flags + "<default>"))
    luff = crane.body("boom").joint
    assert not (crane.gravity.any() or crane.loops or crane.couplings or crane.world[0].collide)
    assert (luff.stiffness[0], luff.damping[0], luff.limits[0, 1]) == (0, 0.3, np.inf)


def test_what_is_not_read_is_named_in_one_warning():
    text = world(
        '<body name="lifted" gravcomp="1"><joint name="j" actuatorgravcomp="true"/><geom size="1"/>'
        '<replicate count="2"><body name="copy"/></replicate></body>',
        '<option viscosity="0.1"/><default><position kp="3"/></default>'
        '<tendon><fixed name="cable" armature="1"/></tendon>'
        '<actuator><general name="servo" joint="j" gaintype="user"/><muscle name="biceps" tendon="cable"/>'
        '<motor name="far" joint="copy0"/></actuator>'
        '<contact><pair name="touch" geom1="a0" geom2="a1"/></contact>'
        '<keyframe><key name="home"/></keyframe><sensor><jointlimitpos name="dial" joint="j"/></sensor>'
        '<deformable><flex name="cloth"/></deformable>',
    )
    with pytest.warns(cd.CondyleWarning) as caught:
        skeleton = cd.parse_model(text)
    assert (len(caught), skeleton.actuators) == (1, ())
    for word in (
        "gravcomp",
        "actuatorgravcomp",
        "replicate",
        "viscosity",
        "cable",
        "servo",
        "biceps",
        "far",
        "touch",
        "cloth",
        "home",
        "dial",
    ):
        assert word in str(caught[0].message)
        assert any(word in line for line in skeleton.left_out)


@pytest.mark.parametrize(
    ("head", "inside", "word"),
    [
        ('<compiler angel="radian"/>', "", "angel"),
        ('<option gravty="0 0 -1"/>', "", "gravty"),
        ('<option><flag override="enable"/></option>', "", "override"),
        ('<default><jiont damping="1"/></default>', "", "jiont"),
        ('<equality><joint joint1="j" polycoeff="3"/></equality>', "", "polycoeff"),
        ("", '<inertial mass="1" pos="0 0 0" diaginertia="1 1 1" rpy="1 0 0"/>', "rpy"),
    ],
)
def test_unknown_settings_are_listed(head, inside, word):
    with pytest.warns(cd.CondyleWarning, match=word):
        skeleton = cd.parse_model(world(f'<body><joint name="j"/><geom size="1"/>{inside}</body>', head))
    assert word in skeleton.left_out[0]


def test_spellings_of_mujoco_2():
    head = '<compiler exactmeshinertia="true"/><default class="top"><geom density="1"/></default>'
    body = '<body childclass="top"><geom type="mesh" mesh="m"/></body>'
    skeleton = cd.parse_model(world(body, f'{head}<asset><mesh name="m" {ELL}/></asset>'))
    assert skeleton.mass == pytest.approx(8 * 0.125 * 0.125 * 0.25)


def test_a_missing_mesh_is_an_error_only_if_the_mass_comes_from_it():
    text = world('<body>{}<geom type="mesh" mesh="gone"/></body>', '<asset><mesh file="gone.stl"/></asset>')
    with pytest.warns(cd.CondyleWarning, match="not found.*gone.stl"):
        assert cd.parse_model(text.format('<inertial pos="0 0 0" mass="2" diaginertia="1 1 1"/>')).mass == 2
    with pytest.raises(cd.FileFormatError, match="line 4.*mass comes from.*gone.stl"):
        cd.parse_model(text.format(""))


@pytest.mark.parametrize(
    ("bodies", "message"),
    [
        ('<body childclass="nobody"/>', "no default class named 'nobody'"),
        ('<body quat="0 0 0 0"/>', "quat must not have zero length"),
        ('<body quat="1 0 0 0" euler="0 0 0"/>', "only one orientation"),
        ('<body><joint type="screw"/></body>', "type must be one of"),
        ("<body><body><freejoint/></body></body>", "a free joint must be"),
        ('<body><joint range="2 1" limited="true"/><geom size="1"/></body>', "limits"),
        ("<body><geom/></body>", "radius"),
        ('<body><geom size="1" mass="-1"/></body>', "must not be negative"),
        ('<body name="a"/><body name="a"/>', "already used"),
        ('<include file="nowhere.xml"/>', "'nowhere.xml' is neither"),
        ('<site name="s"/><body><site name="s"/></body>', "already used"),
        ('<body><inertial mass="1" euler="0 9 0" fullinertia="1 1 1 0 0 0"/></body>', "also euler"),
        ("<joint/>", "the world cannot have one"),
    ],
)
def test_faults_are_reported_with_file_and_line(write, bodies, message):
    with pytest.raises(cd.FileFormatError, match=f"bad.xml, line 4.*{message}"):
        cd.load(write("bad.xml", world(bodies)))


@pytest.mark.parametrize("empty", ["30 30", "30 -30"])
def test_an_empty_range_is_no_limit(mujoco, empty):
    text = world(
        f'<body><joint name="j" range="{empty}"/><geom size=".1"/></body>',
        f'<actuator><motor joint="j" ctrlrange="{empty}" forcerange="{empty}"/></actuator>',
    )
    model, skeleton = mujoco.MjModel.from_xml_string(text), cd.parse_model(text)
    assert not (model.jnt_limited[0] or model.actuator_ctrllimited[0] or model.actuator_forcelimited[0])
    assert np.isinf(skeleton.bodies[0].joint.limits).all()
    assert (skeleton.neutral()[0], skeleton.actuators[0].range) == (0, None)


@pytest.mark.parametrize("ending", ["obj", "msh"])
def test_a_mesh_of_bare_points_is_their_hull(write, ending):
    points = np.array([(x, y, z) for x in (0, 1) for y in (0, 2) for z in (0, 3)] + [(0.5, 1, 1)], "<f4")
    binary = np.array([len(points), 0, 0, 0], "<i4").tobytes() + points.tobytes()
    write(f"box.{ending}", "".join(f"v {x} {y} {z}\n" for x, y, z in points) if ending == "obj" else binary)
    text = world(
        '<body><joint/><geom type="mesh" mesh="box"/></body>', f'<asset><mesh file="box.{ending}"/></asset>'
    )
    assert cd.load(write("box.xml", text)).mass == pytest.approx(6000)
