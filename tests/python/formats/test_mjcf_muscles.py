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
