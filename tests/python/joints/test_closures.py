"""Loops, couplings and rolling, against mechanisms that need none and against closed forms."""

import condyle as cd
import numpy as np
import pytest
from joint_zoo import carrying, every_kind, pose, random_q
from numpy.testing import assert_allclose, assert_array_equal

X, Y, Z = np.eye(3)
JOINTS = every_kind()


def bar(name, parent, at, along, axis=Y, **keywords):
    """A uniform bar of 1 m and 1 kg."""
    inertia = (np.eye(3) * 1.000001 - np.outer(along, along)) / 12
    return cd.Body(
        name, parent, joint=cd.Hinge(axis), in_parent=at, mass=1, com=along / 2, inertia=inertia, **keywords
    )


def parallelogram(copies=1, tilt=(0, 0, 0), bars=2):
    base = pose(tilt)
    bodies = [bar("left", None, base, -Z), bar("coupler", "left", -Z, X)]
    loops = []
    for k in range(1, bars):
        bodies.append(bar(f"right{k}", None, base @ pose(translation=X / k), -Z))
        loops += [cd.Loop("coupler", X / k, f"right{k}", -Z, joint=cd.Hinge(Y))] * copies
    return cd.Skeleton(bodies, loops=loops, gravity=base[:3, :3] @ (0, 0, -9.81))


def period(t, x):
    rising = np.flatnonzero((x[:-1] < 0) & (x[1:] >= 0))
    return np.diff(t[rising] - x[rising] * (t[1] - t[0]) / (x[rising + 1] - x[rising])).mean()


@pytest.mark.parametrize("method", ["euler", "rk4"])
@pytest.mark.parametrize(("copies", "tilt"), [(1, (0, 0, 0)), (2, (0.3, 0.5, -0.7)), (1, (1e-7, 0, 3e-8))])
def test_a_parallelogram_with_redundant_rows_keeps_its_period(method, copies, tilt):
    run = parallelogram(copies, tilt).simulate(4, 5e-3, q=[0.01, -0.01, 0.01], method=method)
    assert period(run.t, run.q[:, 0]) == pytest.approx(2 * np.pi * np.sqrt(5 / 3 / (2 * 9.81)), rel=1e-4)
    assert run.joint_gap.max() < 1e-12


def test_a_parallelogram_whirls_through_its_flat_positions_under_any_load():
    linkage = parallelogram(2, (0.3, 0.2, 0.1))
    left, coupler, right = linkage.bodies
    run = linkage.replace(bodies=[left, coupler.replace(mass=1e6), right]).simulate(
        2, 2e-3, v=[9, -9, 9], method="rk4"
    )
    assert run.q[-1, 0] > 4 * np.pi
    assert_allclose(run.q, run.q[:, :1] * [1, -1, 1], atol=1e-6)
    assert np.ptp(run.energy) < 1e-8 * run.energy[0]


def test_a_third_parallel_bar_does_not_jam_the_linkage():
    linkage = parallelogram(bars=3, tilt=(0.1, 0.2, 0.3))
    q = linkage.assemble([0.9, -0.7, 1.0, 0.8], hold="left")
    assert_allclose(q, [0.9, -0.9, 0.9, 0.9], atol=1e-10)
    swing = linkage.forward_dynamics(q, [2, -2, 2, 2])
    assert_allclose(swing, -2.5 * 9.81 * np.sin(0.9) / 2 * np.array([1, -1, 1, 1]), rtol=1e-6)


def test_a_bennett_linkage_moves_and_keeps_its_energy():
    # Four skew hinges, mobile only because their lengths and twists agree.
    twists = [0.6, 1.1, 0.6, 1.1]
    links = [pose(twist * X, np.sin(twist) * X) for twist in twists]
    bodies = [
        cd.Body(f"b{k}", f"b{k - 1}" if k else None, joint=cd.Hinge(Z), in_parent=links[k - 1] if k else None,
                mass=1, com=0.3 * X, inertia=(0.01, 0.05, 0.05))
        for k in range(3)
    ]  # fmt: skip
    linkage = cd.Skeleton(
        bodies, loops=[cd.Loop("b2", links[2], None, np.linalg.inv(links[3]), joint=cd.Hinge(Z))]
    )
    q = linkage.assemble([2, 2.3, -2], hold="b0")
    v = linkage.assemble_velocity(q, [3, 0, 0], hold="b0")
    run = linkage.simulate(1, 2e-3, q=q, v=v, method="rk4")
    assert v[0] == 3
    assert np.ptp(run.q[:, 0]) > 0.5
    assert np.ptp(run.energy) < 1e-6


@pytest.mark.parametrize("name", JOINTS)
def test_a_loop_of_any_kind_moves_a_free_body_as_that_joint_does(name):
    joint, rng = JOINTS[name], np.random.default_rng(3)
    base = cd.Body("base", joint=cd.Free(), mass=2, com=0.1 * Y, inertia=(0.1, 0.2, 0.25))
    here, there = pose((0.2, 0.1, 0.4), (0.1, 0.2, 0)), pose((0.5, -0.3, 0), (0, 0.1, -0.2))
    tree = cd.Skeleton(
        [base, carrying(joint).bodies[0].replace(parent="base", in_parent=here, in_child=there)]
    )
    closed = cd.Skeleton(
        [base, *carrying(cd.Free()).bodies], loops=[cd.Loop("base", here, "body", there, joint=joint)]
    )
    q = np.concatenate([random_q(cd.Free(), rng), random_q(joint, rng)])
    v = rng.normal(0, 0.5, tree.nv)
    body = tree.body_poses(q)[1]
    twist = (tree.jacobian(q, "body") @ v).reshape(2, 3) @ body[:3, :3]
    start = {"q": np.concatenate([q[:7], cd.Free().project(body)]), "v": np.concatenate([v[:6], *twist])}
    assert_allclose(closed.forward_dynamics(**start)[:6], tree.forward_dynamics(q, v)[:6], atol=1e-9)

    simulation = cd.Simulation(closed, 1e-3, method="rk4", **start)
    snapshot = simulation.snapshot()
    simulation.step(n=30)
    assert_allclose(
        simulation.body_poses, tree.simulate(0.03, 1e-3, q=q, v=v, method="rk4").body_poses[-1], atol=1e-7
    )
    first = simulation.q
    simulation.restore(snapshot)
    simulation.step(n=30)
    assert_array_equal(simulation.q, first)


def rotors(*couplings, **first):
    joints = [cd.Hinge(Z, **first), cd.Hinge(Z), cd.Hinge(Z)]
    bodies = [
        cd.Body(name, joint=joint, mass=1, inertia=(1, 1, 1))
        for name, joint in zip("abc", joints, strict=True)
    ]
    return cd.Skeleton(bodies, couplings=couplings)


def test_a_geared_follower_adds_its_inertia():
    geared = rotors(cd.Coupling("a", "b", cd.Polynomial([0.1, -2])))
    assert_allclose(geared.neutral(), [0.1, 0, 0])
    assert_allclose(geared.assemble([0, 0.3, 7], hold=["b"]), [-0.5, 0.3, 7])
    assert_allclose(geared.assemble([0.6, 0, 7]), [0.5, -0.2, 7])
    assert_allclose(geared.forward_dynamics([0.1, 0, 0], [-2, 1, 0], [0, 1, 0]), [-0.4, 0.2, 0])


def test_assemble_finds_the_nearest_point_of_a_curved_coupling():
    curved = rotors(cd.Coupling("a", "b", cd.Polynomial([0, 0, 1])))
    on_parabola, normal = np.array([1.0, 1, 0]), np.array([1, -2, 0])
    starts = on_parabola + np.outer([-1.5, -0.1, 0.2], normal)
    assert_allclose(curved.assemble(starts), [on_parabola] * 3, atol=1e-7)


def test_a_spline_coupling_acts_as_the_custom_joint_with_its_reactions():
    rise = cd.Spline([-1, 0, 0.7, 2], [0.2, 0.05, 0.1, 0.4])
    whole = carrying(cd.Custom([((0, 0, 0, *Z), rise), ((*Y, 0, 0, 0), cd.Polynomial([0, 1]))]))
    parts = carrying(
        cd.Series([cd.Slider(Z, name="rise"), cd.Hinge(Y, name="turn")]),
        couplings=[cd.Coupling("rise", "turn", rise)],
    )
    q, v = [rise(0.4), 0.4], [3 * rise.derivative(0.4), 3]
    assert_allclose(parts.forward_dynamics(q, v)[1:], whole.forward_dynamics(0.4, 3))
    assert_allclose(parts.joint_reactions(q, v), whole.joint_reactions(0.4, 3), atol=1e-12)


def test_a_loop_takes_its_share_of_the_weight_off_a_joint():
    beam = cd.Skeleton([bar("beam", None, None, X)], loops=[cd.Loop(None, X, "beam", X, joint=cd.Ball())])
    assert_allclose(beam.joint_reactions(0, 0), [[0, 0, 0, 0, 0, 9.81 / 2]], atol=1e-12)


def test_a_linkage_stretched_flat_is_still_assembled():
    bodies = [bar("a", None, None, X), bar("b", "a", X, X), bar("c", "b", X, X)]
    linkage = cd.Skeleton(bodies, loops=[cd.Loop(None, 2 * X, "c", X, joint=cd.Ball())])
    assert_allclose(linkage.body_poses(linkage.neutral())[2] @ (1, 0, 0, 1), (2, 0, 0, 1), atol=1e-12)
    with pytest.raises(cd.ModelError, match="closes the loop between the world and 'c'"):
        linkage.replace(loops=[linkage.loops[0].replace(in_a=3.1 * X)]).neutral()


def test_contradictions_and_open_starts_are_named():
    same, shifted = cd.Polynomial([0, 1]), cd.Polynomial([1, 1])
    with pytest.raises(cd.ModelError, match="coupling of joint '.' to joint '.'.*contradicts"):
        rotors(cd.Coupling("a", "b", same), cd.Coupling("b", "a", shifted)).neutral()
    coupled = rotors(cd.Coupling("a", "b", same))
    with pytest.raises(cd.InputError, match="coupling of joint 'a'.*assemble"):
        coupled.simulate(1, 0.1, q=[1, 0, 0], method="rk4")
    with pytest.warns(cd.CondyleWarning, match="assemble_velocity"):
        assert_allclose(coupled.simulate(0.1, 0.1, v=[1, 0, 0], method="euler").v[-1], [0.5, 0.5, 0])
    with pytest.raises(cd.InputError, match="no velocity keeps"):
        coupled.assemble_velocity([0, 0, 0], [1, 0, 0], hold=["a", "b"])
    with pytest.raises(cd.InputError, match="hold: there is no joint named 'd'"):
        coupled.assemble([0, 0, 0], hold="d")


def test_a_driven_linkage_that_jams_says_so():
    jammed = rotors(cd.Coupling("a", "b", cd.Polynomial([1, 0, -1])), locked=True)
    q = jammed.assemble([0, 1, 0])
    with pytest.raises(cd.SimulationError, match="coupling of joint 'a'.*stays open"):
        jammed.simulate(2, 0.03, q=q, v=jammed.assemble_velocity(q, [1, 0, 0]), method="euler")


def rolling(joint, inertia, **keywords):
    body = cd.Body("it", joint=joint, mass=1, inertia=inertia)
    return cd.Skeleton([body], rolling=[cd.Rolling("it")], **keywords)


def test_a_ball_rolls_down_a_plane_at_five_sevenths():
    plane = cd.SplineSurface.from_points([[(0, 0, 0), (0.3, 1, 0)], [(2, 0, 0), (2.3, 1, 0)]])
    ball = rolling(cd.Series([plane, 0.1 * Z, cd.Ball()]), [0.004] * 3, gravity=(1.4, 0.7, -9))
    run = ball.simulate(1, 0.01, method="rk4")
    assert_allclose(run.body_poses[-1, 0, :3, 3], (0.5, 0.25, 0.1), atol=1e-9)


def test_an_oval_rolls_round_an_oval_by_equal_arcs_and_keeps_its_energy():
    large, small = cd.Elliptic(0.5, 0.4), cd.Elliptic(0.2, 0.1)
    ovals = rolling(cd.Series([large, pose(np.pi * X), small.inverted()]), [0.01] * 3, gravity=(-9, -1, 0))
    run = ovals.simulate(1, 1e-3, method="rk4")
    speeds = [
        np.linalg.norm(j.jacobian(run.q[:, [k]])[:, 3:, 0], axis=1) * run.v[:, k]
        for k, j in enumerate((large, small))
    ]
    assert np.abs(speeds[0]).max() > 1
    assert_allclose(speeds[0], speeds[1], atol=1e-12)
    # The exact accelerations keep the rows by themselves, with nothing left for the projection to remove.
    slopes = np.gradient(run.v, 1e-3, axis=0)
    assert_allclose(
        ovals.forward_dynamics(run.q, run.v)[1:-1], slopes[1:-1], atol=0.01 * np.abs(slopes).max()
    )
    assert np.ptp(run.energy) < 1e-6


def test_rolling_needs_a_track():
    with pytest.raises(cd.ModelError, match="must be a Series"):
        rolling(cd.Planar(), [1] * 3)
    with pytest.raises(cd.ModelError, match="must slide"):
        rolling(cd.Series([cd.Hinge(Z), cd.Slider(X)]), [1] * 3)


@pytest.mark.parametrize("tilt", [1e-3, 1e-4, 1e-5, 1e-6])
def test_loops_that_are_nearly_redundant_close(tilt):
    """Two legs of a planar body stand on the ground. Only the knees' tilt lets the toes move sideways."""
    solid, toe = {"mass": 1, "inertia": (0.1, 0.1, 0.1)}, np.array([0.1, -0.5, 0, 1])
    bodies = [cd.Body("pelvis", joint=cd.Planar(), **solid)]
    for side, z in ("r", 1), ("l", -1):
        hip, knee = cd.Hinge((0, 0, 1)), cd.Hinge((tilt * z, 0, 1))
        bodies.append(cd.Body(f"thigh_{side}", "pelvis", joint=hip, in_parent=(0, 0, 0.1 * z), **solid))
        bodies.append(cd.Body(f"shank_{side}", f"thigh_{side}", joint=knee, in_parent=(0, -0.5, 0), **solid))
    legs, closed = cd.Skeleton(bodies), np.array([0, 0, 0, -0.1, 0.2, -0.1, 0.2])
    toes = legs.body_poses(closed)[[2, 4]] @ toe
    loops = [
        cd.Loop(f"shank_{side}", toe[:3], None, at[:3], joint=cd.Ball())
        for side, at in zip("rl", toes, strict=True)
    ]
    q = legs.replace(loops=loops).neutral()
    assert np.abs(legs.body_poses(q)[[2, 4]] @ toe - toes).max() < 1e-10
    assert np.linalg.norm(q) <= np.linalg.norm(closed)
