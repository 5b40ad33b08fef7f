"""Loops and couplings under "conserving"."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import X, Y, Z, bennett, geared, loose, parallelogram, run
from joint_zoo import every_kind
from numpy.testing import assert_allclose, assert_array_equal


def ring():
    """Four bars that float freely."""
    sides, bodies = [X, Y, -X, -Y], []
    for k, side in enumerate(sides):
        joint, parent, place = (cd.Ball(), f"bar{k - 1}", sides[k - 1]) if k else (cd.Free(), None, 0 * X)
        inertia = (0.1, 0.12, 0.15)
        bodies.append(
            cd.Body(
                f"bar{k}", parent, joint=joint, in_parent=place, mass=1 + k, com=side / 2, inertia=inertia
            )
        )
    return cd.Skeleton(
        bodies, loops=[cd.Loop("bar3", -Y, "bar0", 0 * X, joint=cd.Hinge(Z))], gravity=(0, 0, 0)
    )


def moving(name):
    if name == "bennett":
        return bennett()
    if name == "parallelogram":
        return parallelogram(2, (0.3, 0.5, -0.7)), {"q": np.array([1.0, -1, 1])}
    skeleton = ring() if name == "ring" else geared(cd.Polynomial([0, 0.5, 2]), stiffness=3)
    v = np.random.default_rng(0).normal(size=skeleton.nv)
    return skeleton, {"v": skeleton.assemble_velocity(skeleton.neutral(), v)}


@pytest.mark.parametrize("name", ["ring", "gears", "parallelogram", "bennett"])
def test_the_order_is_two_and_the_energy_does_not_drift(name):
    skeleton, start = moving(name)
    exact = run(skeleton, 1, dt=2e-3, method="rk4", **start).q
    coarse, fine = (
        np.abs(run(skeleton, 1, dt, method="conserving", **start).q - exact).max() for dt in (0.01, 0.005)
    )
    assert coarse / fine == pytest.approx(4, rel=0.05)
    motion = skeleton.simulate(40, 0.01, method="conserving", **start)
    error = np.abs(motion.energy - motion.energy[0])
    assert error[2000:].max() < 3 * error[:2000].max() < 0.02
    assert motion.joint_gap.max() < 1e-11
    assert_allclose(motion.v[-1], skeleton.assemble_velocity(motion.q[-1], motion.v[-1]), atol=1e-9)


def test_a_floating_ring_keeps_its_momentum():
    skeleton, start = moving("ring")
    motion = skeleton.simulate(10, 0.01, method="conserving", **start)
    assert_allclose(motion.momentum - motion.momentum[0], 0, atol=1e-10)


@pytest.mark.filterwarnings("ignore:.*left its domain")
@pytest.mark.parametrize("name", every_kind())
def test_a_loop_of_any_kind_holds_a_free_body_as_that_joint_does(name):
    joint, box = every_kind()[name], cd.Box((0.1, 0.2, 0.3), pose=(0.1, 0.05, 0), collide=False)
    tree = cd.Skeleton([cd.Body("body", joint=joint, shapes=[box])], gravity=(0, 0, 0))
    free = loose("body", box, joint.transform(joint.neutral))
    closed = tree.replace(bodies=[free], loops=[cd.Loop(None, np.eye(4), "body", np.eye(4), joint=joint)])
    v, pose = np.linspace(0.5, 1, tree.nv), tree.body_poses(tree.neutral())[0]
    twist = np.linalg.solve(
        closed.jacobian(closed.neutral(), "body"), tree.jacobian(tree.neutral(), "body") @ v
    )
    simulation = run(closed, 0.1, dt=1e-3, v=twist, method="conserving")
    snapshot = simulation.snapshot()
    simulation.step(n=100)
    expected = run(tree, 0.2, dt=1e-3, v=v, method="conserving").body_poses
    assert tree.nv == 0 or np.abs(expected - pose).max() > 0.01
    assert_allclose(simulation.body_poses, expected, atol=1e-8)
    first = simulation.q
    simulation.restore(snapshot)
    simulation.step(n=100)
    assert_array_equal(simulation.q, first)


def test_a_coupling_that_cannot_be_kept_is_named():
    gears = geared(cd.Polynomial([1, 0, -1]), locked=True)
    with pytest.raises(cd.SimulationError, match=r"coupling of joint 'follower'.*cannot be kept"):
        gears.simulate(2, 0.03, q=[1, 0], v=[-0.5, 1], method="conserving")
