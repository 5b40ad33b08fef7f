"""The implicit methods are stable, and not wrong."""

import itertools

import condyle as cd
import numpy as np
import pytest
from joint_zoo import pose
from known_motions import IMPLICIT
from scipy.spatial.transform import Rotation
from trees import KINDS, rod, rotor

HINGE = cd.Hinge((0, 1, 0))
FRAME = 1 / 60


both_methods = pytest.mark.parametrize("method", IMPLICIT)
violent = pytest.mark.filterwarnings("ignore:.*(turns too far|artificial drag)")


def assert_survives_the_drop(skeleton, method, duration=10):
    run = skeleton.simulate(duration, FRAME, method=method, progress=False)
    potential = skeleton.energy(run.q, run.v).potential
    assert run.energy.max() - run.energy[0] <= 1e-3 * (potential[0] - potential.min())
    assert run.joint_gap.max() < 1e-6


@violent
@both_methods
@pytest.mark.parametrize("joint", ["hinge", "ball"])
@pytest.mark.parametrize("links", [20, 50])
def test_dropped_chains(joint, links, method):
    for ratio, stiffness in itertools.product([1, 1e2, 1e4, 1e6], [0, 1, 1e2, 1e4, 1e7, 1e10]):
        assert_survives_the_drop(
            cd.examples.chain(links, joint=joint, end_mass=0.1 * ratio, stiffness=stiffness), method
        )


@violent
@both_methods
@pytest.mark.parametrize("joint", ["hinge", "ball"])
def test_a_dropped_chain_of_a_thousand_links(joint, method):
    assert_survives_the_drop(cd.examples.chain(1000, joint=joint), method)


def branching_rods(seed, ratio, stiffness, limited, radius):
    """Rods in all directions on balls and skew hinges, the last two `ratio` times as heavy as the rest."""
    rng, bodies, ends = np.random.default_rng(seed), [], {None: None}
    for index in range(20):
        parent = f"b{rng.integers(max(0, index - 3), index)}" if index else None
        end = ends[f"b{index}"] = rng.normal(size=3) * [0.1, 0.1, 0.02]
        mass = 0.1 * (ratio if index >= 18 else rng.uniform(0.5, 2))
        inertia = mass * ((end @ end * np.eye(3) - np.outer(end, end)) / 12 + np.eye(3) * radius**2 / 2)
        joint, limits = (
            (cd.Ball(), cd.Cone(0.6, 0.4)) if index % 2 else (cd.Hinge(rng.normal(size=3)), (-0.5, 0.5))
        )
        joint = joint.replace(stiffness=stiffness, limits=limits if limited else None)
        bodies.append(
            cd.Body(
                f"b{index}",
                parent,
                joint=joint,
                mass=mass,
                com=end / 2,
                inertia=inertia,
                in_parent=ends[parent],
            )
        )
    return cd.Skeleton(bodies)


@violent
@both_methods
@pytest.mark.parametrize(
    ("ratio", "stiffness", "limited", "radius"),
    [
        (1, 0, False, 1e-2),
        (1, 0, False, 1e-4),
        (1e3, 1, False, 1e-2),
        (1e6, 0, False, 1e-2),
        (1e6, 1e4, False, 1e-2),
        (1e6, 1e10, False, 1e-2),
        (1, 0, True, 1e-2),
        (1e6, 0, True, 1e-2),
    ],
)
def test_dropped_branching_trees(ratio, stiffness, limited, radius, method):
    for seed in range(3):
        assert_survives_the_drop(branching_rods(seed, ratio, stiffness, limited, radius), method)


@pytest.mark.parametrize("joint", ["hinge", "ball"])
def test_a_stiff_cantilever_settles_at_its_sag(joint):
    skeleton = cd.examples.chain(20, joint=joint, stiffness=1e5)
    beyond = 0.1 * np.arange(1, 21)
    sag = (9.81 * beyond**2 / 2 / 1e5 * beyond).sum()
    tip = skeleton.simulate(2, FRAME, method="implicit").body_poses[-1, -1] @ [0.1, 0, 0, 1]
    assert tip[2] == pytest.approx(-sag, rel=1e-4)


def period(t, signal):
    index = np.flatnonzero((signal[:-1] > 0) & (signal[1:] <= 0))
    return np.diff(t[index] + (t[1] - t[0]) * signal[index] / (signal[index] - signal[index + 1])).mean()


@pytest.mark.parametrize(("dt", "tolerance"), [(FRAME, 2e-3), (1e-3, 1e-4)])
def test_a_pendulum_keeps_its_period(dt, tolerance):
    run = cd.Skeleton([rod(joint=HINGE)]).simulate(10, dt, q=0.02)
    assert period(run.t, run.q[:, 0]) == pytest.approx(2 * np.pi * np.sqrt(2 / 3 / 9.81), rel=tolerance)


def test_a_heavy_end_mass_swings_as_a_pendulum():
    skeleton = cd.examples.chain(20, joint="hinge", end_mass=1e5)
    run = skeleton.simulate(10, FRAME, q=np.r_[np.pi / 2 - 0.1, np.zeros(19)], method="implicit")
    x = skeleton.center_of_mass(run.q)[:, 0]
    assert period(run.t, x) == pytest.approx(2 * np.pi * np.sqrt(1.95 / 9.81), rel=2e-3)
    # It loses what backward Euler takes from such a pendulum, and no more.
    crest = len(x) - 1 - np.argmax(x[:-170:-1])
    assert x[crest] / x[0] == pytest.approx((1 + FRAME**2 * 9.81 / 1.95) ** (-crest / 2), rel=0.02)


def test_going_round_costs_no_speed():
    skeleton = cd.Skeleton([rod(joint=HINGE)], gravity=(0, 0, 0))
    run = skeleton.simulate(10, 1e-3, v=10)
    assert run.q[-1] == pytest.approx([100], rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_free_tumbling_neither_gains_energy_nor_loses_much(seed):
    skeleton, v = cd.examples.tumbler(seed)
    energy = skeleton.simulate(10, 1e-3, v=v).energy
    assert 0.998 < energy.min() / energy[0] < energy.max() / energy[0] < 1 + 1e-5


def test_a_fast_wheel_is_followed_through_many_turns_a_step():
    assert rotor(HINGE).simulate(1, FRAME, v=2000).q[-1] == pytest.approx([2000])


def test_a_loops_gap_is_the_distance_between_its_ends():
    linkage = cd.examples.four_bar()
    run = linkage.simulate(1, FRAME, control={"speeds": [6]})
    (loop,) = linkage.loops
    apart = np.linalg.norm(
        run.body_poses[:, 1] @ loop.in_a[:, 3] - run.body_poses[:, 2] @ loop.in_b[:, 3], axis=1
    )
    assert 1e-13 < apart.max() < 1e-8
    assert (apart <= run.joint_gap + 1e-15).all()


def test_a_huge_damper_creeps_and_does_not_shake():
    rates = rotor(HINGE.replace(damping=1e6)).simulate(1, FRAME, control=1).v[:, 0]
    np.testing.assert_allclose(rates[3:], 1e-6, rtol=0.01)
    assert rates.min() >= 0


@pytest.mark.parametrize("degrees", [90, 135, 270, 720])
def test_a_spring_reaches_a_rest_angle_of_any_size(degrees):
    run = rotor(HINGE.replace(stiffness=2, damping=0.3, rest=np.radians(degrees))).simulate(5, FRAME)
    assert run.q[-1, 0] == pytest.approx(np.radians(degrees), abs=1e-6)


def test_a_springs_torque_does_not_wrap():
    assert rotor(HINGE.replace(stiffness=2)).inverse_dynamics(10, 0, 0) == pytest.approx([20])


@pytest.mark.parametrize("name", [name for name, joint in KINDS.items() if joint.nv])
def test_every_kind_of_joint_tracks_a_target_through_a_stiff_spring(name):
    joint = KINDS[name].replace(stiffness=1e8 * np.arange(1, KINDS[name].nv + 1))
    skeleton = cd.Skeleton([rod(joint=joint)])
    simulation = cd.Simulation(skeleton, FRAME)
    target = skeleton.random_q(3)
    start, way = skeleton.neutral(), skeleton.difference(skeleton.neutral(), target)
    for share in np.linspace(0, 1, 60):
        simulation.step(target=skeleton.integrate(start, share * way))
    np.testing.assert_allclose(skeleton.difference(target, simulation.q), 0, atol=1e-5)


@violent
@both_methods
def test_an_anisotropic_ball_spring_released_near_half_a_turn_gains_no_energy(method):
    for stiffness in (10, 1e3, 1e6):
        joint = cd.Ball(stiffness=stiffness * np.array([1, 10, 100]))
        skeleton = cd.Skeleton([rod("a", joint=cd.Free()), rod("b", "a", joint=joint)], gravity=(0, 0, 0))
        run = skeleton.simulate(
            2, FRAME, q=skeleton.integrate(skeleton.neutral(), [0] * 6 + [1.5, 1.5, 1.5]), method=method
        )
        assert run.energy[1:].max() < run.energy[0]
        assert method == "sdirk2" or run.energy[-1] < 0.01 * run.energy[0]


def test_a_tether_starts_at_the_starting_pose_and_follows_its_anchor():
    skeleton = cd.Skeleton([rod(joint=cd.Free())], tethers=[cd.Tether("rod", stiffness=1e9)])
    start, goal = [1, 2, 3, 0, 0, 0, 1], pose((0.3, -0.9, 0.5), (1.2, 2, 3.1))
    simulation = cd.Simulation(skeleton, FRAME, q=start)
    simulation.step(n=10)
    np.testing.assert_allclose(simulation.q, start, atol=1e-7)
    simulation.step(anchors={"rod": goal}, n=10)
    np.testing.assert_allclose(simulation.body_poses[0], goal, atol=1e-7)


@pytest.mark.parametrize("stop", [np.pi, 1.5 * np.pi, 4 * np.pi])
def test_a_hinge_rests_on_a_stop_past_any_number_of_turns(stop):
    angle = rotor(HINGE.replace(limits=(0, stop))).simulate(3, FRAME, control=0.2).q[:, 0]
    assert angle[-1] == pytest.approx(stop, abs=1e-6)
    assert np.diff(angle).min() > -1e-6


@pytest.mark.parametrize("speed", [10, 1e3, -1e4])
def test_a_fast_joint_does_not_pass_its_stop(speed):
    run = rotor(HINGE.replace(limits=(-0.5, 0.5))).simulate(0.5, FRAME, v=speed)
    assert np.abs(run.q).max() < 0.5 + 1e-6
    assert abs(run.v[-1, 0]) < 1e-6 * abs(speed)


def test_a_joint_leaves_its_stop_at_once():
    simulation = cd.Simulation(rotor(HINGE.replace(limits=(-1, 0.5))), 1e-3)
    simulation.step(1, n=500)
    simulation.step(-1)
    assert simulation.v == pytest.approx([-0.1], rel=1e-6)


def test_a_start_past_a_stop_is_eased_back():
    run = rotor(HINGE.replace(limits=(-1, 0.5), damping=0.5)).simulate(2, 1e-3, q=0.6, control=0.1)
    assert np.abs(run.v).max() < 2.1
    assert run.q[-1, 0] == pytest.approx(0.5, abs=1e-6)


def test_a_spline_coordinate_has_stops():
    joint = KINDS["curve"]
    high = joint.domain[0].mean()
    run = cd.Skeleton([rod(joint=joint.replace(limits=(joint.domain[0, 0], high)))]).simulate(
        2, FRAME, control=30
    )
    assert run.q[-1, 0] == pytest.approx(high, abs=1e-6)


@both_methods
def test_a_chain_rests_on_all_its_stops_at_once(method):
    chain = cd.examples.chain(100, joint="hinge")
    skeleton = chain.replace(
        bodies=[body.replace(joint=body.joint.replace(limits=(-0.002, 0.002))) for body in chain.bodies]
    )
    np.testing.assert_allclose(skeleton.simulate(3, FRAME, method=method).q[-1], 0.002, atol=1e-6)


def swing_and_twist(q):
    return np.arccos(Rotation.from_quat(np.array(q)).as_matrix()[2, 2]), 2 * np.arctan(q[2] / q[3])


def test_a_cone_holds_in_every_direction():
    swing, twist = np.radians([30, 20])
    skeleton = rotor(cd.Ball(limits=cd.Cone(swing, twist), damping=0.05))
    for angle in np.arange(16) * np.pi / 8:
        run = skeleton.simulate(2, FRAME, control=[np.cos(angle), np.sin(angle), 0])
        assert swing_and_twist(run.q[-1])[0] == pytest.approx(swing, abs=1e-6)
    for sense in (1, -1):
        assert swing_and_twist(skeleton.simulate(2, FRAME, control=[0, 0, sense]).q[-1])[1] == pytest.approx(
            sense * twist, abs=1e-6
        )
    whirled = skeleton.simulate(
        2, FRAME, v=[30, 5, 20], control=lambda t, q, v: [np.cos(5 * t), np.sin(5 * t), 0.3]
    )
    assert (
        np.abs([swing_and_twist(q) for q in whirled.q]).max(axis=0) < np.array([swing, twist]) + 1e-6
    ).all()


def test_dry_friction_holds_slips_and_stops():
    skeleton = rotor(HINGE.replace(friction=0.5))
    assert abs(skeleton.simulate(10, FRAME, control=0.49).q[-1, 0]) < 1e-8
    assert skeleton.simulate(1, FRAME, control=-0.6).v[-1] == pytest.approx([-10])
    coasting = skeleton.simulate(1, 1e-3, v=10)
    assert coasting.q[-1] == pytest.approx([1], rel=0.01)
    assert abs(coasting.v[-1, 0]) < 1e-9


def test_the_hand_tracks_within_its_limits():
    hand, control = cd.examples.tracking_hand()
    run = hand.simulate(4, FRAME, control=control)
    wanted = [control(t, None, None) for t in run.t[:-1]]
    limits = np.concatenate([body.joint.limits for body in hand.bodies[1:]])
    curls = np.clip([step["target"][7:] for step in wanted], *limits.T)
    assert len(hand.bodies) == 16
    assert (run.q[:, 7:] - limits[:, 1]).max() == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(run.q[1:, 7:], curls, atol=0.03)
    np.testing.assert_allclose(run.body_poses[1:, 0], [step["anchors"]["palm"] for step in wanted], atol=0.01)


def test_the_character_follows_its_hand():
    figure, control = cd.examples.dragged_character()
    run = figure.simulate(6, FRAME, control=control)
    hand = run.body_poses[1:, figure.body_names.index("right_hand"), :3, 3]
    np.testing.assert_allclose(
        hand, [control(t, None, None)["anchors"]["right_hand"] for t in run.t[:-1]], atol=0.15
    )
    assert run.body_poses[-1, 0, 2, 3] < hand[-1, 2] - 0.6


@pytest.mark.parametrize(
    ("cone", "spin"),
    [
        (cd.Cone(3), (10, 0, 0)),
        (cd.Cone(2.8), (50, 0, 0)),
        (cd.Cone(0.5, 3.1), (0, 0, 15)),
        (cd.Cone(0.5, 2.8), (0, 0, -50)),
        (cd.Cone(0.5, (0, np.pi)), (0, 0, 5)),
        (cd.Cone(0.5, (-np.pi, 0.3)), (0, 0, -3.5)),
    ],
)
def test_a_wide_or_lopsided_cone_stops_a_fast_joint(cone, spin):
    run = rotor(cd.Ball(limits=cone)).simulate(1.5, FRAME, v=spin)
    reach = cone.swing if spin[0] else abs(cone.twist[spin[2] > 0])
    assert 2 * np.arccos(run.q[-1, 3]) == pytest.approx(reach, abs=1e-4)
    assert np.abs(run.v[-1]).max() < 1e-4


def test_a_door_rides_the_rim_of_a_narrow_cone():
    """Held on the rim by its weight, it moves as on two hinges that are the cone's angle apart."""
    door = cd.Body("door", joint=cd.Hinge((1, 0, 0)), mass=10, com=(1, 0, -0.05), inertia=(0.01, 0.5, 0.5))
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_rotvec((0, 0.01, 0)).as_matrix()
    hinged = cd.Skeleton([cd.Body("rim", joint=door.joint), door.replace(parent="rim", in_parent=tilt)])
    coned = cd.Skeleton([door.replace(joint=cd.Ball(limits=cd.Cone(0.01, axis=(1, 0, 0))))])
    exact = hinged.simulate(1, 1e-4, q=[0, 0.3], method="rk4").body_poses[:, 1]
    start = Rotation.from_matrix(exact[0, :3, :3]).as_quat()
    np.testing.assert_allclose(coned.simulate(1, 1e-4, q=start).body_poses[:, 0], exact, atol=0.01)
    coarse = coned.simulate(1, FRAME, q=start)
    assert coarse.body_poses[:, 0, 2, 1].min() < -0.15
    assert coarse.energy.max() == coarse.energy[0]
    with pytest.raises(cd.ModelError, match="Hinge"):
        cd.Cone(0)


def test_a_stiff_spring_is_reported_as_not_stretching():
    bob = cd.Body("bob", joint=cd.Free(), mass=1, inertia=(0.01, 0.01, 0.01))
    rod = cd.Spring(None, (0, 0, 0), "bob", (0, 0, 0), stiffness=1e8, length=1)
    run = cd.Skeleton([bob], springs=[rod]).simulate(5, FRAME, q=[1, 0, 0, 0, 0, 0, 1])
    velocity = (run.skeleton.jacobian(run.q, "bob") @ run.v[..., None])[:, 3:, 0]
    assert np.abs((velocity * run.q[:, :3]).sum(axis=1)).max() < 1e-4
    assert run.energy.max() == run.energy[0]


@violent
def test_a_body_on_a_stiff_tether_is_reported_at_rest():
    links = cd.examples.chain(10).bodies
    skeleton = cd.Skeleton(
        [links[0].replace(joint=cd.Free()), *links[1:]], tethers=[cd.Tether("link9", stiffness=1e8)]
    )
    run = skeleton.simulate(3, FRAME)
    assert np.abs(skeleton.jacobian(run.q, "link9") @ run.v[..., None]).max() < 1e-3
    assert run.energy.max() == run.energy[0]
