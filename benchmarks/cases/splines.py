"""Spline joints."""

from collections.abc import Iterator
from typing import Any

import condyle as cd
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.harness import Result, compare, require_equal

DT, STEPS, START = 1e-3, 2000, 0.6
MASS, COM, INERTIA = 3.7, (0, -0.19, 0), (0.05, 0.005, 0.05)
#: A spring that keeps the swing inside the knee's range.
STIFFNESS, REST = 10.0, 1.5


def shank(knee: cd.Joint) -> cd.Skeleton:
    joint = knee.replace(stiffness=STIFFNESS, rest=REST)
    body = cd.Body("shank", joint=joint, mass=MASS, com=COM, inertia=INERTIA)
    return cd.Skeleton([body], gravity=(0, -9.81, 0))


def mujoco_knee(knee: cd.Joint) -> tuple[Any, np.ndarray[Any, Any]]:
    """Six joints, five of them tied to the flexion by quartics, and the position that starts the swing."""
    flexion = np.linspace(knee.domain[0, 0], knee.domain[0, 1], 200)
    poses = knee.transform(flexion[:, None])
    angles = Rotation.from_matrix(poses[:, :3, :3]).as_euler("ZXY")
    quartics = np.polynomial.polynomial.polyfit(flexion, np.hstack([poses[:, :3, 3], angles[:, 1:]]), 4).T
    stiff = 'solref="0.002 1" solimp="0.9999 0.9999"'
    equalities = "".join(
        f'<joint joint1="{name}" joint2="flexion" polycoef="{_words(quartic)}" {stiff}/>'
        for name, quartic in zip(("x", "y", "z", "rx", "ry"), quartics, strict=True)
    )
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><compiler angle="radian"/>
          <option timestep="{DT}" gravity="0 -9.81 0" integrator="Euler"><flag contact="disable"/></option>
          <worldbody><body>
            <inertial pos="{_words(COM)}" mass="{MASS}" diaginertia="{_words(INERTIA)}"/>
            <joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
            <joint name="z" type="slide" axis="0 0 1"/>
            <joint name="flexion" axis="0 0 -1" stiffness="{STIFFNESS}" springref="{REST}"/>
            <joint name="rx" axis="1 0 0"/><joint name="ry" axis="0 1 0"/>
          </body></worldbody>
          <equality>{equalities}</equality>
        </mujoco>""")
    return model, np.insert(quartics @ START ** np.arange(5), 3, START)


def _words(numbers: Any) -> str:
    return " ".join(str(float(number)) for number in numbers)


def with_frames(knee: cd.Joint, count: int) -> cd.Joint:
    """A curve of `count` control frames along the knee, over the same range."""
    knots = np.arange(-3, count + 1) * knee.domain[0, 1] / (count - 3)
    return cd.SplineCurve(knee.transform(knots[2:-2, None]), knots)


def run() -> Iterator[Result]:
    knee = cd.examples.synthetic_knee()

    def swing(skeleton: cd.Skeleton) -> float:
        return float(skeleton.simulate(STEPS * DT, DT, q=START, method="euler").q[-1, 0])

    ours, (model, start) = shank(knee), mujoco_knee(knee)
    data = mujoco.MjData(model)

    def theirs() -> float:
        data.qpos, data.qvel = start, 0
        mujoco.mj_step(model, data, nstep=STEPS)
        return float(data.qpos[3])

    # MuJoCo's equalities are soft, and its quartics only approximate the knee.
    require_equal("the knee's flexion after two seconds", swing(ours), theirs(), 0.02)
    yield compare(
        'one body on a spline knee: one "euler" step',
        lambda: swing(ours),
        "MuJoCo, six joints and five equalities",
        theirs,
        units=(STEPS, STEPS),
        at_least=4,
    )

    few, many = (shank(with_frames(knee, count)) for count in (8, 1000))
    require_equal("the swing on 8 and on 1,000 control frames", swing(few), swing(many), 0.02)
    yield compare(
        "the same step on 1,000 control frames",
        lambda: swing(many),
        "condyle, 8 control frames",
        lambda: swing(few),
        units=(STEPS, STEPS),
        at_least=1 / 1.2,
    )
