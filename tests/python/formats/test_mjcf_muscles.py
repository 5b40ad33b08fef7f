"""Tendons and muscles from MJCF, against MuJoCo."""

import condyle as cd
import numpy as np
import pytest
from model_peers import load_quietly, mujoco_state, myosuite_file
from numpy.testing import assert_allclose

mujoco = pytest.importorskip("mujoco")

FINGER = """
<mujoco>
  <default>
    <joint range="-60 80" damping="0.02"/><geom contype="0" conaffinity="0"/>
    <default class="strong"><muscle force="90" vmax="8" ctrlrange="0.1 0.9"/>
      <default class="stronger"><general gainprm="0.6 1.3 140"/></default>
    </default>
  </default>
  <worldbody>
    <site name="root" pos="-0.05 0.004 0.02"/><site name="above" pos="0 0 0.1"/>
    <geom name="knuckle" type="cylinder" size="0.02 0.001" euler="80 10 0"/>
    <body>
      <joint name="base" axis="0 1 0" ref="10"/><joint name="spread" axis="0 0 1"/>
      <geom type="capsule" fromto="0 0 0 0.1 0 0" size="0.01"/>
      <geom name="ball" size="0.015" pos="0.1 0 0"/><site name="centre" pos="0.1 0 0"/>
      <site name="middle" pos="0.05 0 0.012"/><site name="below" pos="0.1 0 -0.05"/>
      <body pos="0.1 0 0">
        <joint name="tip" axis="0 1 0"/><geom type="capsule" fromto="0 0 0 0.06 0 0" size="0.008"/>
        <site name="nail" pos="0.05 0.003 0.01"/>
      </body>
    </body>
  </worldbody>
  <tendon>
    <spatial name="branched" {branched}>
      <site site="root"/><geom geom="knuckle" sidesite="above"/><site site="middle"/>
      <pulley divisor="2"/><site site="middle"/><geom geom="ball" sidesite="below"/><site site="nail"/>
      <pulley divisor="3"/><site site="root"/><geom geom="ball" sidesite="centre"/><site site="nail"/>
    </spatial>
    <spatial name="plain"><site site="middle"/><geom geom="ball"/><site site="nail"/></spatial>
    <fixed name="cord" {cord}><joint joint="base" coef="0.02"/><joint joint="tip" coef="-0.01"/></fixed>
  </tendon>
  <actuator>
    <muscle name="a" tendon="branched" class="strong" lengthrange="0.1 0.3"
      range="0.5 1.4" fpmax="2" tausmooth="0.3"/>
    <general name="b" tendon="plain" class="stronger" gear="1.5" lengthrange="0.1 0.2"/>
    <muscle name="c" tendon="cord" lengthrange="-0.04 0.04" scale="3000" timeconst="0.02 0.06"/>
    <muscle name="d" joint="spread" gear="-0.02" lengthrange="-0.03 0.03" force="20" fvmax="1"/>
  </actuator>
  {rest}
</mujoco>"""


def finger(branched="", cord="", rest=""):
    return FINGER.format(branched=branched, cord=cord, rest=rest)


def assert_same_muscles(skeleton, model, count):
    rng = np.random.default_rng(0)
    assert skeleton.muscle_names == [model.actuator(k).name for k in range(model.nu)]
    strongest = np.array([muscle.max_force for muscle in skeleton.muscles])
    for _ in range(count):
        q, v, activation = skeleton.random_q(rng), rng.normal(size=model.nv), rng.uniform(size=model.nu)
        data, to_qvel = mujoco_state(model, q)
        data.qvel, data.act = to_qvel @ v, activation
        for stage in (mujoco.mj_fwdPosition, mujoco.mj_fwdVelocity, mujoco.mj_fwdActuation):
            stage(model, data)
        assert_allclose(skeleton.muscle_lengths(q), data.actuator_length, atol=1e-12)
        assert (
            np.abs((skeleton.muscle_forces(q, v, activation) + data.actuator_force) / strongest).max() < 1e-6
        )


def test_every_kind_of_tendon_and_muscle_matches():
    assert_same_muscles(cd.parse_model(finger()), mujoco.MjModel.from_xml_string(finger()), 200)


@pytest.mark.parametrize("name", ["myolegs", "myohand_r", "myoelbow"])
def test_myosuite_matches(name, tmp_path):
    file = myosuite_file(name, tmp_path)
    assert_same_muscles(load_quietly(file, meshes=False), mujoco.MjModel.from_xml_path(str(file)), 30)


def test_a_missing_length_range_is_that_between_the_limits():
    with pytest.warns(cd.CondyleWarning, match="no lengthrange.*: c"):
        muscle = cd.parse_model(finger().replace('lengthrange="-0.04 0.04"', "")).muscles[2]
    assert muscle.optimal_length == pytest.approx(0.03 * np.radians(140) / 0.3)


def test_what_a_muscle_cannot_have_is_listed():
    text = finger().replace('fpmax="2"', 'forcerange="-1 0"').replace('force="20"', 'force="0"')
    with pytest.warns(cd.CondyleWarning, match=r"(?s)forcerange of <muscle>: a.*cannot be made.*'d'"):
        assert cd.parse_model(text).muscle_names == ["a", "b", "c"]
    with pytest.raises(cd.FileFormatError, match="site names 'thumb', which does not exist"):
        cd.parse_model(finger().replace('site="nail"', 'site="thumb"'))


def second_of_commands(skeleton, model, dt, method="sdirk2"):
    """Our and MuJoCo's positions after a second in which the commands change ten times, without limits."""
    commands = np.random.default_rng(0).uniform(0, 0.4, (10, model.nu))
    model.opt.timestep, model.opt.integrator = dt, mujoco.mjtIntegrator.mjINT_RK4
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_LIMIT
    data, simulation = (
        mujoco.MjData(model),
        cd.Simulation(skeleton, dt, method=method, ignore=["limits", "contacts"]),
    )
    for u in commands:
        data.ctrl = u
        mujoco.mj_step(model, data, nstep=round(0.1 / dt))
        simulation.step(u=u, n=round(0.1 / dt))
    assert_allclose(simulation.z, data.act, atol=1e-5)
    return simulation.q, data.qpos


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_an_elbow_moves_as_in_mujoco(method, tmp_path):
    file = myosuite_file("myoelbow", tmp_path)
    model = mujoco.MjModel.from_xml_path(str(file))
    assert_allclose(*second_of_commands(load_quietly(file, meshes=False), model, 2e-4, method), atol=1e-4)


@pytest.mark.parametrize("name", ["myolegs", "myohand_r"])
def test_myosuite_moves_against_its_limits_as_in_mujoco(name, tmp_path):
    file = myosuite_file(name, tmp_path)
    skeleton, model = load_quietly(file, meshes=False), mujoco.MjModel.from_xml_path(str(file))
    model.opt.timestep, q = 5e-5, skeleton.assemble(skeleton.neutral())
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    # As hard as MuJoCo can make them, which followers' rounded limits cannot stand.
    for reference, impedance in ((model.eq_solref, model.eq_solimp), (model.jnt_solref, model.jnt_solimp)):
        reference[:], impedance[:, :2] = (1e-4, 1), 0.9999
    model.jnt_limited[model.eq_obj1id] = 0
    data, simulation = mujoco_state(model, q)[0], cd.Simulation(skeleton, 2e-4, q=q, ignore=["contacts"])
    for u in np.random.default_rng(0).uniform(0, 1, (3, model.nu)):
        data.ctrl = u
        mujoco.mj_step(model, data, nstep=2000)
        simulation.step(u=u, n=500)
        assert_allclose(mujoco_state(model, simulation.q)[0].qpos, data.qpos, atol=1e-3)
    assert simulation.report.steps < 1510


@pytest.mark.parametrize(("factor", "is_kept"), [(1.004, False), (0.5, False), (1.1, True)])
def test_a_follower_keeps_its_limits_only_if_its_leader_can_pass_them(factor, is_kept):
    text = finger(
        rest=f'<equality><joint joint1="tip" joint2="spread" polycoef="0 {factor} 0 0 0"/></equality>'
    )
    assert np.isfinite(cd.parse_model(text).bodies[1].joint.limits).all() == is_kept


def test_commands_are_in_the_order_of_the_file():
    text = finger().replace('<muscle name="c"', '<motor name="motor" joint="tip"/><muscle name="c"')
    skeleton = cd.parse_model(text)
    assert skeleton.command_names == ["a", "b", "motor", "c", "d"]
    simulation = cd.Simulation(skeleton, 0.01, ignore=["limits"])
    simulation.step(u=[0.2, 0.3, 0, 0.5, 0.7], n=100)
    assert_allclose(simulation.z, [0.2, 0.3, 0.5, 0.7], atol=1e-5)


def test_the_springs_and_dampers_of_tendons_match():
    text = finger('stiffness="30" damping="2"', 'stiffness="400" springlength="-0.005 0.01" damping="5"')
    skeleton, model = cd.parse_model(text), mujoco.MjModel.from_xml_string(text)
    for seed in range(10):
        q, v = skeleton.random_q(seed), np.random.default_rng(seed).normal(size=3)
        data, _ = mujoco_state(model, q)
        data.qvel = v
        mujoco.mj_forward(model, data)
        passive = skeleton.inverse_dynamics(q, v, 0 * v, passive=False) - skeleton.inverse_dynamics(
            q, v, 0 * v
        )
        assert_allclose(passive, data.qfrc_passive, atol=1e-7)


@pytest.mark.parametrize(
    "parts",
    [
        {"cord": 'range="-0.004 0.006"'},
        {"rest": '<equality><tendon tendon1="cord" polycoef="0.002 0 0 0 0"/></equality>'},
        {"rest": '<equality><tendon tendon1="cord" tendon2="plain" polycoef="0 -1 0 0 0"/></equality>'},
    ],
)
def test_limits_and_equalities_of_tendons_hold_as_in_mujoco(parts):
    text = finger(**parts).replace('damping="0.02"', 'damping="0.05" stiffness="0.1"')
    even = '<tendon solimplimit="0.95 0.95"/><equality solimp="0.95 0.95"/>'
    text = text.replace("<default>", f"<default>{even}")
    text = text[: text.index("<actuator>")] + text[text.index("</actuator>") + 11 :]
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, nstep=4000)
    skeleton = cd.parse_model(text)
    held, free = (skeleton.simulate(8, 0.004, ignore=left).q[-1] for left in ((), ("ligaments",)))
    assert_allclose(held, data.qpos, atol=1e-6)
    assert np.abs(free - held).max() > 0.05


def with_cable(actuator, rest=""):
    return finger(rest=rest).replace(
        '<muscle name="c"', f'<{actuator} name="cable" tendon="branched"/><muscle name="c"'
    )


def assert_same_accelerations(skeleton, text, commands, sign=1):
    model = mujoco.MjModel.from_xml_string(text)
    assert skeleton.command_names == ["a", "b", "cable", "c", "d"]
    for seed, command in enumerate(commands):
        q, v = skeleton.random_q(seed), np.random.default_rng(seed).normal(size=3)
        data, _ = mujoco_state(model, q)
        data.qvel, data.ctrl[2] = v, command
        mujoco.mj_forward(model, data)
        simulation = cd.Simulation(skeleton, 1e-12, q=q, v=v, method="rk4", ignore=["limits"])
        simulation.step(u=[0, 0, sign * command, 0, 0])
        assert_allclose(simulation.a, data.qacc, rtol=1e-5)


@pytest.mark.parametrize(
    "actuator",
    [
        'motor gear="-30" ctrlrange="0 2"',
        'motor gear="30" ctrlrange="0.2 9" forcerange="-1 1"',
        'position kp="400" kv="9" gear="2" ctrlrange="0 0.5"',
        'position kp="400" dampratio="0.7" ctrlrange="0 0.5"',
        'velocity kv="20" ctrlrange="0 1"',
        'general gainprm="-7" biastype="affine" biasprm="30 -90 -2" gear="-1.5" ctrlrange="0 1"',
    ],
)
def test_affine_actuators_on_spatial_tendons_match(actuator):
    text = with_cable(actuator)
    assert_same_accelerations(cd.parse_model(text), text, [-1, 0.1, 0.4, 3])


def test_a_cable_that_pulls_by_negative_commands_takes_them_negated():
    text = with_cable('motor gear="80" ctrlrange="-1 0"', '<keyframe><key ctrl="0 0 -0.5 0 1"/></keyframe>')
    with pytest.warns(cd.CondyleWarning, match="ctrl negated: cable"):
        skeleton = cd.parse_model(text)
    assert_same_accelerations(skeleton, text, [-2, -0.4, 1], sign=-1)
    assert skeleton.keyframes["key0"].u.tolist() == [0, 0, 0.5, 0, 1]


@pytest.mark.parametrize(
    ("actuator", "words"),
    [
        ("motor", "negative commands"),
        ('position ctrlrange="0 1" forcerange="-5 5"', "the bound on the force"),
        ('position ctrlrange="0 1" timeconst="0.1"', "with a state"),
        ('damper kv="1" ctrlrange="0 1"', "a gain that is 0 or varies"),
    ],
)
def test_what_a_cable_cannot_have_is_listed(actuator, words):
    with pytest.warns(cd.CondyleWarning, match=f"{words}.*cable"):
        cd.parse_model(with_cable(actuator))
