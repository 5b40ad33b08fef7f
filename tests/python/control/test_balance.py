"""Regulators about equilibria on contacts, in loops, and with couplings and muscles."""

from pathlib import Path

import condyle as cd
import gymnasium
import numpy as np
import pytest
from model_peers import load_quietly
from trees import rod

ASSETS = Path(gymnasium.__file__).parent / "envs" / "mujoco" / "assets"
ON_A_FOOT = cd.Skeleton(
    [
        cd.Body("foot", joint=cd.Free(default=(0, 0, 0.05, 0, 0, 0, 1)), shapes=[cd.Box((0.4, 0.4, 0.1))]),
        cd.Body("pole", "foot", joint=cd.Hinge((0, 1, 0)), mass=1, com=(0, 0, 0.5)),
    ],
    world=[cd.Plane()],
)


@pytest.mark.parametrize("push", [(3, 0, 0), (-10, 0, 0), (0, 50, 0)])
def test_gymnasiums_humanoid_stands_and_recovers_from_a_push(push):
    humanoid = load_quietly(ASSETS / "humanoid.xml")
    q = cd.control.equilibrium(humanoid)
    lqr = cd.control.LQR(humanoid, q, Q=0.01, dt=0.005)

    def control(t, q, v):
        return {"tau": lqr(t, q, v), "wrenches": {"torso": [0, 0, 0, *push]} if 1 <= t < 1.1 else {}}

    errors = np.abs(humanoid.difference(q, humanoid.simulate(10, 0.005, q=q, control=control).q)).max(axis=1)
    assert errors[:200].max() < 1e-4
    assert errors.max() > 0.03
    assert errors[-1] < 0.005


def test_a_pole_is_balanced_on_a_foot_that_is_free():
    q = ON_A_FOOT.neutral()
    run = ON_A_FOOT.simulate(4, 0.005, q=np.r_[q[:7], 0.2], control=cd.control.LQR(ON_A_FOOT, q))
    assert np.abs(run.q[-1] - q).max() < 1e-4


def test_what_is_no_equilibrium_is_named_and_one_is_found():
    aloft = ON_A_FOOT.integrate(ON_A_FOOT.neutral(), [0, 0, 0, 0, 0, 0.3, 0.4])
    with pytest.raises(cd.InputError, match="'foot_z' lacks 167, with no contacts.*equilibrium"):
        cd.control.LQR(ON_A_FOOT, aloft)
    q = cd.control.equilibrium(ON_A_FOOT, aloft)
    assert q == pytest.approx([0, 0, 0.05, 0, 0, 0, 1, 0.4], abs=2e-3)
    lqr = cd.control.LQR(ON_A_FOOT, q)
    assert lqr.commands == pytest.approx([-0.5 * 9.81 * np.sin(q[7])], rel=1e-5)
    with pytest.raises(cd.InputError, match="no equilibrium near q"):
        cd.control.equilibrium(ON_A_FOOT.replace(world=()))


def test_a_loop_and_a_coupling_are_held():
    linkage = cd.examples.four_bar().replace(motors=())
    bodies = [
        rod("a", joint=cd.Hinge((0, 1, 0))),
        rod("b", "a", joint=cd.Hinge((0, 1, 0)), in_parent=(0, 0, -1)),
    ]
    coupled = cd.Skeleton(bodies, couplings=[cd.Coupling("b", "a", cd.Polynomial([0, 0.3, 0.05]))])
    for skeleton, angle in ((linkage, 0.5), (coupled, 2.5)):
        crank = skeleton.joint_names[0]

        def at(angle, skeleton=skeleton, crank=crank):
            return skeleton.assemble(np.r_[angle, skeleton.neutral()[1:]], hold=[crank])

        lqr = cd.control.LQR(skeleton, at(angle), Q=100, actuated=[crank], dt=0.005)
        assert skeleton.simulate(8, 0.005, q=at(angle + 0.2), control=lqr).q[-1] == pytest.approx(
            at(angle), abs=1e-3
        )
