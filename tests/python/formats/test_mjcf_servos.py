"""MJCF's affine actuators, against MuJoCo."""

import itertools

import condyle as cd
import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

ARM = """
<mujoco>
  <option integrator="RK4" timestep="1e-5"><flag contact="disable" limit="disable"/></option>
  <default>
    <joint axis="0 1 0" damping="0.05" armature="0.01"/>
    <default class="lagging"><position kp="5" kv="0.3" timeconst="0.05"/></default>
  </default>
  <worldbody>
    <body><joint name="a" range="-30 60" ref="10"/><geom type="capsule" size=".03" fromto="0 0 0 .2 0 0"/>
      <body pos=".2 0 0"><joint name="b" actuatorfrcrange="{bound}"/><geom size=".04" pos=".1 0 0"/>
        <body><joint name="c" type="slide" axis="1 0 0"/><geom size=".03"/>
          <site name="jet" pos="0 .02 .1" euler="10 20 30"/></body>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="both"><joint joint="a" coef="0.5"/><joint joint="c" coef="-2"/></fixed></tendon>
  <actuator>{actuators}</actuator>
</mujoco>"""

ACTUATORS = [
    '<position joint="a" kp="8" kv="0.2" forcerange="-1 2"/><motor joint="c"/><position joint="b" kp="4"/>',
    '<position joint="a" class="lagging" kp="7" gear="-2" forcerange="-1 2"/>'
    '<general joint="b" class="lagging"/>',
    '<position joint="a" kp="10" dampratio="0.7" gear="2" inheritrange="0.5"/><motor joint="b" gear="3"/>',
    '<velocity joint="a" kv="2" ctrlrange="-.3 .3"/><intvelocity joint="b" kp="9" actrange="-.02 .02"/>',
    '<damper joint="a" kv="3" ctrlrange="0 1"/>'
    '<cylinder joint="c" diameter="2" bias="1 -20 -3" timeconst=".1"/>',
    '<general tendon="both" gainprm="0.4" biastype="affine" biasprm="0 -30 -1" forcerange="-2 2"/>',
    '<motor tendon="both" gear="2"/>'
    '<general joint="a" gaintype="affine" gainprm="1 -.5 -.1" dyntype="filter"/>',
    '<motor site="jet" gear="1 0 2 .1 .2 0" ctrlrange="0 1"/><position joint="a"/>',
]


def follow(model, commands, steps):
    data = mujoco.MjData(model)
    for u in commands:
        data.ctrl = u
        mujoco.mj_step(model, data, nstep=steps)
    return data.qpos


@pytest.mark.parametrize("actuators", ACTUATORS)
def test_they_move_as_in_mujoco_and_are_written_back(actuators, tmp_path):
    text = ARM.format(actuators=actuators, bound="-0.4 0.6")
    model, skeleton = mujoco.MjModel.from_xml_string(text), cd.parse_model(text)
    assert len(skeleton.command_names) == model.nu
    commands = np.random.default_rng(0).uniform(-1, 1, (6, model.nu))
    end = follow(model, commands, 5000)
    for method in ("sdirk2", "rk4"):
        run = skeleton.simulate(0.3, 2.5e-4, control={"u": np.repeat(commands, 200, axis=0)}, method=method)
        assert np.abs(run.q[-1] - end).max() < 1e-4
    skeleton.save(tmp_path / "arm.xml")
    again = mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml"))
    again.opt.integrator, again.opt.timestep = model.opt.integrator, model.opt.timestep
    again.opt.disableflags = model.opt.disableflags
    assert np.abs(follow(again, commands, 5000) - end).max() < 1e-5


def test_what_cannot_be_a_servo_is_named():
    actuators = (
        '<general joint="a" biastype="affine" biasprm="0 3 0"/><motor joint="b"/><position joint="b"/>'
    )
    with pytest.warns(cd.CondyleWarning):
        skeleton = cd.parse_model(ARM.format(actuators=actuators, bound="-1 1"))
    assert "negative stiffness" in skeleton.left_out[0]
    assert "actuatorfrcrange" in skeleton.left_out[1]


def test_a_polynomial_stiffness_is_a_passive_torque():
    text = ARM.format(actuators="", bound="0 0").replace(
        'name="a"', 'name="a" stiffness="1 20 30" springref="9"'
    )
    model, skeleton = mujoco.MjModel.from_xml_string(text), cd.parse_model(text)
    data = mujoco.MjData(model)
    for angle in (-0.4, 0.7):
        data.qpos[0] = angle
        mujoco.mj_forward(model, data)
        assert skeleton.forward_dynamics(data.qpos, data.qvel) == pytest.approx(data.qacc)


LAWS = [
    '<motor gear="2"/>',
    '<muscle force="30"/>',
    '<position kp="7" kv="2"/>',
    '<velocity kv="3"/>',
    '<general gainprm="9" biasprm="0.5 -6 -0.7" biastype="affine"/>',
    '<general gainprm="2 3 -4" gaintype="affine"/>',
]


@pytest.mark.parametrize("kind", ["position", "velocity", "damper", "cylinder"])
def test_an_actuator_inherits_only_the_law_of_its_own_kind(kind):
    for outer, inner in itertools.product(LAWS, LAWS):
        text = ARM.format(actuators=f'<{kind} joint="a" class="own" ctrlrange="0 1"/>', bound="0 0")
        text = text.replace("<default>", f'<default>{outer}<default class="own">{inner}</default>')
        theirs, (servo,) = mujoco.MjModel.from_xml_string(text).actuator(0), cd.parse_model(text).servos
        scale = theirs.gear[0] ** np.array([1, 2, 2])
        assert servo._gains == pytest.approx(theirs.gainprm[:3] * scale), (outer, inner)
        assert [servo.bias, -servo.kp, -servo.kd] == pytest.approx(theirs.biasprm[:3] * scale), (outer, inner)
