"""Friction against twisting and rolling."""

import condyle as cd
import numpy as np
import pytest
from contact_scenes import DT, G, each_method, loose, on_floor, pose, run
from numpy.testing import assert_allclose, assert_array_equal

RADIUS = 0.05


def ball(**surface):
    return loose("ball", cd.Sphere(RADIUS, **surface), (0, 0, RADIUS))


@each_method
@pytest.mark.parametrize("heading", [0, 0.7])
@pytest.mark.parametrize("twisting", [0, 0.01])
def test_a_rolling_ball_comes_to_rest(method, heading, twisting):
    along, across = np.array([[np.cos(heading), np.sin(heading), 0], [-np.sin(heading), np.cos(heading), 0]])
    scene = on_floor(ball(rolling_friction=0.005, twisting_friction=twisting))
    motion = scene.simulate(2, DT, v=[*across / RADIUS, *along], method=method)
    braking = 0.005 * G / (1.4 * RADIUS)
    assert_allclose(motion.q[-1, :3], along / (2 * braking), atol=2e-3)
    assert_allclose(motion.v[-100:], 0, atol=1e-7)
    assert motion.dissipation[-1] == pytest.approx(motion.energy[0] - motion.energy[-1], rel=0.01)


@each_method
def test_a_spinning_ball_is_braked_by_the_larger_coefficient(method):
    scene = cd.Skeleton([ball(twisting_friction=1e-4)], world=[cd.Plane(twisting_friction=1e-3)])
    motion = scene.simulate(1.2, DT, v=[0, 0, 10, 0, 0, 0], method=method)
    assert_allclose(motion.v[:, 2], np.maximum(10 - 1e-3 * G / (0.4 * RADIUS**2) * motion.t, 0), atol=0.01)
    assert abs(motion.v[-1, 2]) < 1e-7


@each_method
@pytest.mark.parametrize("steepness", [0.95, 1.05])
def test_a_ball_holds_on_a_slope_up_to_its_rolling_friction(method, steepness):
    slope = steepness * 0.005 / RADIUS
    simulation = run(on_floor(ball(rolling_friction=0.005), gravity=(G * slope, 0, -G)), 2, method=method)
    expected = 2 * G * max(slope - 0.005 / RADIUS, 0) / 1.4
    assert simulation.q[0] == pytest.approx(expected, rel=0.01, abs=1e-8)


@each_method
@pytest.mark.parametrize(("share", "holds"), [(1.05, True), (0.9, False)])
def test_two_fingertips_hold_a_pen_level(method, share, holds):
    squeeze, mass, arm = 5, 0.01, 0.05
    tip = cd.Sphere(0.01, twisting_friction=share * mass * G * arm / (2 * squeeze))
    fingers = [
        cd.Body(f"tip{side}", joint=cd.Slider((-side, 0, 0)), in_parent=(0.015 * side, 0, 0), shapes=[tip])
        for side in (-1, 1)
    ]
    pen = loose(
        "pen", cd.Capsule(0.005, 0.14, pose=pose((0, arm, 0), (np.pi / 2, 0, 0))), (0, 0, 0), mass=mass
    )
    simulation = cd.Simulation(cd.Skeleton([*fingers, pen]), DT, method=method)
    simulation.step([squeeze, squeeze, 0, 0, 0, 0, 0, 0], n=100)
    assert abs(simulation.q[5]) < 1e-7 if holds else simulation.q[5] < -0.05


def test_the_torque_is_in_the_contact_wrenches():
    simulation = run(on_floor(ball(twisting_friction=1e-3)), 0.1, v=[0, 0, 10, 0, 0, 0])
    weight = simulation.skeleton.mass * G
    assert_allclose(simulation.contact_wrenches[0], [0, 0, -1e-3 * weight, 0, 0, weight], atol=1e-4)


def test_a_restored_run_repeats_its_torques():
    simulation = run(on_floor(ball(rolling_friction=1e-3, twisting_friction=1e-3)), 0.1, v=[3, 2, 9, 1, 0, 0])
    snapshot = simulation.snapshot()
    simulation.step(n=100)
    first = simulation.q
    simulation.restore(snapshot)
    simulation.step(n=100)
    assert_array_equal(simulation.q, first)


@pytest.mark.parametrize("name", ["twisting_friction", "rolling_friction"])
@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "much"])
def test_a_bad_coefficient_is_named(name, value):
    with pytest.raises(cd.CondyleError, match=name):
        cd.Sphere(1, **{name: value})


@pytest.mark.parametrize("ending", ["json", "xml"])
def test_the_coefficients_are_saved(tmp_path, ending):
    on_floor(ball(twisting_friction=0.02, rolling_friction=0.003)).save(tmp_path / f"ball.{ending}")
    loaded = cd.load(tmp_path / f"ball.{ending}")
    shapes = [*loaded.world, *loaded.bodies[0].shapes]
    assert [(each.twisting_friction, each.rolling_friction) for each in shapes] == [(0, 0), (0.02, 0.003)]


@pytest.mark.parametrize(
    ("floor", "own", "pair"),
    [
        ("", "", ""),
        ("", 'condim="4"', ""),
        ("", 'condim="6" friction="1 0.001 0.002"', ""),
        ('condim="6" friction="1 0.03"', 'friction="1 0.01 0.02"', ""),
        ('priority="1" friction="1 0.03 0.04"', 'condim="6" friction="1 0.01 0.02"', ""),
        ('condim="4" priority="1"', 'condim="6" friction="1 0.01 0.02"', ""),
        (
            "",
            'contype="0" conaffinity="0"',
            '<pair geom1="a" geom2="b" condim="6" friction="1 1 0.2 0.1 0.1"/>',
        ),
    ],
)
def test_condim_and_friction_mean_what_they_do_in_mujoco(tmp_path, floor, own, pair):
    mujoco = pytest.importorskip("mujoco")
    text = f"""<mujoco><worldbody><geom name="a" type="plane" size="1 1 1" {floor}/>
        <body><freejoint/><geom name="b" size="0.1" {own}/></body></worldbody>
        <contact>{pair}</contact></mujoco>"""
    (tmp_path / "ball.xml").write_text(text)
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    loaded = cd.load(tmp_path / "ball.xml")
    shapes = loaded.contact_pairs or [*loaded.world, *loaded.bodies[0].shapes]
    ours = np.max([(each.twisting_friction, each.rolling_friction) for each in shapes], axis=0)
    assert_allclose(ours, data.contact.friction[0, 2:4] * (data.contact.dim[0] >= np.array([4, 6])))
