"""Soft contact, and pairs of shapes with a law of their own, against closed forms."""

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

G, R, E = 9.81, 0.05, 1e6
HERTZ = 4 / 3 * E * R**0.5
IMPLICIT = ["sdirk2", "implicit"]


def scene(shape, height=R, floor=None, **parts):
    body = cd.Body("x", joint=cd.Free(), in_parent=(0, 0, height), mass=1, shapes=[shape])
    return cd.Skeleton([body], world=[floor or cd.Plane(name="floor")], **parts)


def ball(**keywords):
    return cd.Sphere(R, **{"stiffness": E, "dissipation": 1, "name": "ball"} | keywords)


@pytest.mark.parametrize(
    ("method", "error"),
    [("sdirk2", 2e-5), ("implicit", 3e-3), ("conserving", 5e-5), ("euler", 1e-3), ("rk4", 2e-6)],
)
def test_a_ball_bounces_by_hunt_and_crossley_s_equation(method, error):
    def rates(_, state):
        return state[1], HERTZ * max(-state[0], 0) ** 1.5 * max(1 - 0.75 * state[1], 0) - G

    run = scene(ball(dissipation=0.5)).simulate(0.2, 1e-4, v=[0, 0, 0, 0, 0, -1], method=method)
    wanted = solve_ivp(rates, (0, 0.2), [0, -1], "DOP853", run.t, rtol=1e-11, atol=1e-13).y[0]
    assert np.abs(run.q[:, 2] - wanted).max() < error
    assert abs(run.energy[0] - run.energy[-1] - run.dissipation[-1]) < 10 * error


@pytest.mark.parametrize("method", IMPLICIT)
@pytest.mark.parametrize("stiffness", [1e5, 1e8, 1e11])
def test_it_comes_to_rest_at_hertz_s_depth_with_a_large_step(method, stiffness):
    simulation = cd.Simulation(scene(ball(stiffness=stiffness, dissipation=5), 0.2), 0.01, method=method)
    simulation.step(n=400)
    depth = (G / (HERTZ * stiffness / E)) ** (2 / 3)
    assert simulation.q[2] + 0.2 - R == pytest.approx(-depth, rel=1e-3)
    assert simulation.touching("x")
    [contact] = simulation.contacts
    assert (contact.body_a, contact.body_b, contact.gap) == (None, "x", pytest.approx(-depth, rel=1e-3))
    assert_allclose(contact.force, [0, 0, G], atol=0.01)


def test_two_soft_shapes_act_as_springs_in_a_row():
    skeleton = scene(ball(), R - 1e-3, cd.Sphere(3 * R, pose=(0, 0, -3 * R), stiffness=8 * E))
    force = 4 / 3 * (0.75 * R) ** 0.5 * E * 0.8**1.5 * 1e-3**1.5
    assert skeleton.forward_dynamics(skeleton.neutral(), np.zeros(6))[5] == pytest.approx(force - G)


@pytest.mark.parametrize("method", IMPLICIT)
@pytest.mark.parametrize(
    "shape",
    [
        cd.Box((0.3, 0.2, 0.1)),
        cd.Cylinder(0.15, 0.1),
        cd.Mesh([(x, y, z) for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (-R, R)]),
    ],
)
@pytest.mark.parametrize("floor", [cd.Plane(), cd.Box((9, 9, 1), pose=(0, 0, -0.5))])
def test_a_block_on_a_soft_slope_holds_and_then_slides(method, shape, floor):
    floor = floor.replace(stiffness=E, dissipation=3, friction=0.5)
    gentle, steep = (
        scene(shape, floor=floor, gravity=(0.6 * pull, 0.8 * pull, -G)).simulate(1, 2e-3, method=method)
        for pull in (0.4 * G, 0.7 * G)
    )
    assert np.linalg.norm(gentle.v[-1, 3:]) == pytest.approx(0.8e-4, rel=0.05)
    assert np.linalg.norm(steep.v[-1, 3:] - steep.v[250, 3:]) == pytest.approx(0.2 * G / 2, rel=1e-3)
    assert_allclose(
        sum(contact.force for contact in gentle.contacts[-1]), -gentle.skeleton.gravity, atol=0.02
    )


@pytest.mark.parametrize("method", IMPLICIT)
def test_a_sliding_ball_ends_rolling_at_five_sevenths_of_its_speed(method):
    run = scene(ball(stiffness=1e9, friction=0.3), R - 1e-5).simulate(
        0.5, 1e-3, v=[0, 0, 0, 1, 0, 0], method=method
    )
    assert run.body_poses[-1, 0, 0, 3] - run.body_poses[-101, 0, 0, 3] == pytest.approx(0.5 / 7, rel=3e-3)
    assert run.dissipation[-1] == pytest.approx(1 / 7, rel=0.03)


@pytest.mark.parametrize("smoothing", [None, (1e-5, 300, 50)])
def test_a_pair_s_force_is_the_slope_of_its_energy(smoothing):
    pair = cd.ContactPair("ball", "floor", stiffness=(2 * E, np.inf), smoothing=smoothing)
    skeleton = scene(ball(collide=False), contact_pairs=[pair], gravity=(0, 0, 0))
    q, still = np.tile(skeleton.neutral(), (5, 1)), np.zeros(6)
    q[:, 2] = -0.02, -3e-3, -1e-4, 1e-3, 5e-3
    up = 1e-7 * np.eye(7)[2]
    slope = (skeleton.energy(q + up, still).potential - skeleton.energy(q - up, still).potential) / 2e-7
    force = skeleton.forward_dynamics(q, still)[:, 5]
    assert_allclose(force, -slope, rtol=1e-4)
    assert force[0] == pytest.approx(2 * HERTZ * 0.02**1.5, rel=0.03)
    assert (force[-1] > 0) == bool(smoothing)


def test_a_rigid_pair_touches_alone_and_with_its_own_friction():
    block = cd.Box((0.3, 0.2, 0.1), name="block", collide=False)
    skeleton = scene(
        block, contact_pairs=[cd.ContactPair("floor", "block", friction=0.2)], gravity=(5, 0, -10)
    )
    skeleton = skeleton.replace(
        world=[*skeleton.world, cd.Sphere(0.1, pose=(0.5, 0, 0))], exclude=[(None, "x")]
    )
    assert_allclose(skeleton.simulate(1, 2e-3).v[-1], [0, 0, 0, 3, 0, 0], atol=1e-6)
    with pytest.raises(cd.ModelError, match="contacts"):
        cd.Simulation(skeleton, 1e-3, method="rk4")


def test_soft_shapes_keep_the_rules_of_what_collides():
    for skeleton in (scene(ball(), exclude=[(None, "x")]), scene(ball(collide=False))):
        assert skeleton.simulate(0.1, 0.01).v[-1, 5] == pytest.approx(-0.1 * G)
    assert scene(ball()).simulate(0.1, 0.01, ignore=("soft_contacts",)).v[-1, 5] == pytest.approx(-0.1 * G)


def test_soft_fingertips_lift_the_ball():
    simulation, control = cd.examples.grasp(soft=True)
    motion = simulation.run(2.5, control=control)
    assert motion.body_poses[-1, -1, 2, 3] == pytest.approx(0.135, abs=2e-3)
    tips = [contact for contact in simulation.contacts if contact.body_a.endswith("2")]
    assert len(tips) == 5
    assert all(-2e-3 < contact.gap < -2e-4 for contact in tips)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ball(stiffness=0), "stiffness"),
        (lambda: ball(stiffness=None), "give a stiffness"),
        (lambda: ball(restitution=0.5), "restitution"),
        (lambda: ball(rolling_friction=0.01), "rolling_friction"),
        (lambda: cd.ContactPair("a", "b", smoothing=(0, 0, 1)), "smoothing"),
        (lambda: scene(ball(), contact_pairs=[cd.ContactPair("ball", "wall")]), "'wall'"),
        (lambda: scene(ball(), contact_pairs=[cd.ContactPair("ball", "ball")]), "both shapes"),
        (
            lambda: scene(cd.Sphere(R, name="a"), contact_pairs=[cd.ContactPair("a", "floor", slip_speed=1)]),
            "need a",
        ),
        (lambda: scene(cd.Sphere(R, name="a"), contact_pairs=[cd.ContactPair("a", "floor")] * 2), "already"),
    ],
)
def test_bad_contacts_are_refused(make, words):
    with pytest.raises(cd.ModelError, match=words):
        make()


def test_a_friction_parameter_reaches_soft_contacts_and_pairs():
    v = [0, 0, 0, 1, 0, 0]
    for parts in ({}, {"contact_pairs": [cd.ContactPair("ball", "floor")]}):
        changed = scene(ball(), **parts).with_parameters({"x.contact_friction": 0.1})
        built = scene(ball(friction=0.1), **parts)
        assert np.array_equal(changed.simulate(0.1, 1e-3, v=v).q, built.simulate(0.1, 1e-3, v=v).q)


def test_measured_loads_take_the_place_of_soft_contact_in_an_analysis():
    skeleton = scene(ball(), R - (700 / HERTZ) ** (2 / 3), gravity=(0, 0, -700))
    still = skeleton.simulate(0.038, 2e-3)
    force = np.tile([0, 0, 700], (20, 1, 1))
    loads = cd.Loads(still.t, force, np.zeros((20, 1, 3)), bodies=["x"])
    for given in (None, loads):
        assert np.abs(cd.analyze(still, given).moments).max() < 1e-2
