"""What people's MJCF files do that MuJoCo's own examples do not, against MuJoCo."""

import condyle as cd
import numpy as np
import osim_text
import pytest
from model_peers import load_quietly, mujoco_mass_matrix, mujoco_state
from numpy.testing import assert_allclose

mujoco = pytest.importorskip("mujoco")


def both(bodies, rest=""):
    text = f"<mujoco><worldbody>{bodies}</worldbody>{rest}</mujoco>"
    return cd.parse_model(text), mujoco.MjModel.from_xml_string(text)


def test_joints_that_repeat_a_motion_get_bodies_of_their_own():
    skeleton, model = both(
        """<body name="arm"><joint name="shoulder" axis="0 1 0"/><geom size=".1"/>
          <body name="gear" pos=".1 0 0" euler="10 0 20"><geom size=".1" pos=".05 0 0"/><site name="s"/>
            <joint name="drive" axis="0 1 0" pos="0 0 .1" armature=".02" ref="20"/>
            <joint name="play" axis="0 1 0" pos="0 0 .1" armature=".001" stiffness="3"/></body></body>""",
        """<compiler boundmass="0.1"/><keyframe><key name="up" qpos=".1 .2 .3"/></keyframe>
        <sensor><jointpos joint="drive"/></sensor>""",
    )
    assert skeleton.body_names == ["arm", "gear_drive", "gear"]
    assert skeleton.coordinate_names == ["shoulder", "drive", "play"]
    q = skeleton.keyframes["up"].q
    assert_allclose(q, model.key_qpos[0])
    data, _ = mujoco_state(model, q)
    mujoco.mj_forward(model, data)
    assert_allclose(skeleton.marker_positions(q), data.site_xpos, atol=1e-14)
    assert_allclose(skeleton.mass_matrix(q), mujoco_mass_matrix(model, data), atol=1e-14)
    assert_allclose(skeleton.forward_dynamics(q, 0 * q), data.qacc)
    simulation = cd.Simulation(skeleton, 0.001, q=q)
    simulation.step()
    assert data.ncon == len(simulation.contacts) == 0


def test_a_shoulder_that_was_saved_opens_again(data, tmp_path):
    shoulder = load_quietly(data / "osim/ThoracoscapularShoulderModel.osim", meshes=False)
    with pytest.warns(cd.CondyleWarning):
        shoulder.save(tmp_path / "shoulder.xml")
    again = load_quietly(tmp_path / "shoulder.xml")
    assert np.isfinite(again.simulate(0.1, 0.002).q).all()
    kept = [again.body_names.index(name) for name in shoulder.body_names]
    assert_allclose(
        again.body_poses(again.neutral())[kept], shoulder.body_poses(shoulder.neutral()), atol=1e-12
    )


def test_springdamper_sets_stiffness_and_damping():
    skeleton, model = both(
        """<body><joint springdamper=".1 .7" stiffness="5" ref="30"/><geom size=".1" pos=".2 0 0"/>
          <body><joint type="slide" axis="1 1 0"/><joint type="ball" springdamper=".02 2"/>
            <geom type="box" size=".1 .2 .3" pos="0 .1 0"/></body></body>"""
    )
    joints = [body.joint for body in skeleton.bodies]
    assert_allclose(np.concatenate([joint.damping for joint in joints]), model.dof_damping)
    assert_allclose(
        np.concatenate([joint.stiffness for joint in joints]), model.jnt_stiffness[model.dof_jntid]
    )


def test_a_tendon_that_is_shortest_at_the_reference_pose_keeps_its_limit():
    skeleton, model = both(
        """<site name="a" pos="0 1 0"/>
        <body><joint type="slide" damping="20"/><geom size=".1"/><site name="b"/></body>""",
        '<tendon><spatial range="0 1.25"><site site="a"/><site site="b"/></spatial></tendon>',
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, nstep=2000)
    assert_allclose([skeleton.simulate(4, 0.002).q[-1], data.qpos], -0.75, atol=1e-4)


def test_a_limit_on_a_tendon_that_nothing_stretches_is_named():
    with pytest.warns(cd.CondyleWarning, match="no joint stretches: t"):
        both(
            '<body><joint/><geom size=".1"/><site name="a" pos="0 1 0"/><site name="b"/></body>',
            '<tendon><spatial name="t" range="0 2"><site site="a"/><site site="b"/></spatial></tendon>',
        )


def test_sensors_read_the_frames_of_geoms():
    skeleton, model = both(
        """<geom name="goal" size=".01" pos="1 0 0" euler="0 30 0"/>
        <body><joint/><geom name="nose" type="capsule" size=".1" fromto=".1 0 0 .3 .2 .1"/></body>""",
        """<sensor><framepos objtype="geom" objname="nose" reftype="geom" refname="goal"/>
        <framexaxis objtype="geom" objname="nose"/></sensor>""",
    )
    data, _ = mujoco_state(model, np.array([0.4]))
    mujoco.mj_forward(model, data)
    readings = cd.Simulation(skeleton, 0.001, q=[0.4]).sensors
    assert_allclose(np.concatenate(list(readings.values())), data.sensordata, atol=1e-14)


def test_a_pair_that_is_listed_twice_loses_nothing():
    skeleton, _ = both(
        '<geom name="a" size=".1"/><body pos="0 0 1"><freejoint/><geom name="b" size=".1"/></body>',
        '<contact><pair geom1="a" geom2="b"/><pair geom1="b" geom2="a"/></contact>',
    )
    assert (len(skeleton.contact_pairs), skeleton.left_out) == (1, ())


def test_the_armature_of_a_free_joint_is_named():
    with pytest.warns(cd.CondyleWarning, match="free joint's armature.*: root"):
        both('<body><joint name="root" type="free" armature="1"/><geom size=".1"/></body>')


def balls_on_a_floor(*shapes):
    bodies = [
        cd.Body(f"ball{k}", joint=cd.Free(default=(k, 0, 0.099, 0, 0, 0, 1)), mass=1, shapes=[shape])
        for k, shape in enumerate(shapes)
    ]
    return cd.Skeleton(bodies, world=[cd.Plane(friction=0.8)])


def test_saved_geoms_take_the_smaller_friction(tmp_path):
    scene = balls_on_a_floor(*(cd.Sphere(0.1, friction=each) for each in (0.3, 1.5, 0)))
    assert scene.save(tmp_path / "balls.xml").left_out == ()
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "balls.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert_allclose(data.contact.friction[:, 0] * (data.contact.dim > 1), [0.3, 0.8, 0])
    assert cd.load(tmp_path / "balls.xml").left_out == ()


def test_a_friction_that_cannot_be_saved_is_named(tmp_path):
    with pytest.warns(cd.CondyleWarning, match="the larger of their frictions"):
        balls_on_a_floor(cd.Sphere(0.1, friction=1.5, twisting_friction=0.01)).save(tmp_path / "ball.xml")


def test_a_saved_ellipsoid_joint_swings_as_before_in_both_programs(tmp_path):
    glide = osim_text.joint("EllipsoidJoint", "glide", "ground", "a", "xyz", radii_x_y_z=".1 .2 .15")
    skeleton = cd.parse_model(osim_text.model([osim_text.body("a")], [glide]))
    with pytest.warns(cd.CondyleWarning, match="trace of armature: glide"):
        skeleton.save(tmp_path / "glide.xml")
    again, model = cd.load(tmp_path / "glide.xml"), mujoco.MjModel.from_xml_path(str(tmp_path / "glide.xml"))
    before, after = (each.body_poses(each.simulate(0.2, 0.001).q[-1])[-1] for each in (skeleton, again))
    assert np.abs(before - skeleton.body_poses(skeleton.neutral())[0]).max() > 0.2
    assert_allclose(after, before, atol=2e-3)
    data, model.opt.timestep = mujoco.MjData(model), 2e-4
    mujoco.mj_step(model, data, nstep=1000)
    mujoco.mj_kinematics(model, data)
    assert_allclose(data.body("a").xmat.reshape(3, 3), before[:3, :3], atol=2e-2)
