"""Muscles and ligaments in a simulation."""

import pickle
import re

import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, load_quietly
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq

LEG = cd.examples.muscled_leg()
BENT = LEG.integrate(LEG.neutral(), [0, 0, 0.3, 0.8, 0])
COMMANDS = np.array([0.3, 0.05, 0.1, 0.02, 0.4, 0.1, 0.05, 0.2])
LINE = [cd.PathPoint(None, (0, 0, 0)), cd.PathPoint("weight", (0, 0, 0))]
BELL = cd.Spline([0.4, 0.7, 1, 1.4, 1.8], [0, 0.8, 1, 0.5, 0])
MODELS = {
    "millard": {},
    "undamped": {"damping": 0},
    "rigid": {"rigid_tendon": True},
    "thelen": {"curves": cd.ThelenCurves()},
    "de_groote": {"curves": cd.DeGrooteCurves()},
    "schutte": {"curves": cd.SchutteCurves(BELL, cd.Spline([0, 0.01, 0.03], [0, 0.2, 0.9]))},
    "mujoco": {"curves": cd.MujocoCurves(), "rigid_tendon": True, "pennation": 0},
}


def hanging(mass=10, **keywords):
    """A weight whose coordinate is the muscle's length."""
    sizes = {"max_force": 1000, "optimal_length": 0.1, "slack_length": 0.2, "pennation": 0.2}
    weight = cd.Body("weight", joint=cd.Slider((0, 0, -1), default=0.3), mass=mass)
    return cd.Skeleton([weight], muscles=[cd.Muscle("biceps", LINE, **sizes | keywords)])


def unexplained(run):
    return np.abs(run.energy - run.energy[0] - run.work + run.dissipation).max()


@pytest.mark.parametrize("model", MODELS)
def test_the_implicit_methods_agree_with_an_explicit_one_and_keep_their_books(model):
    weight = hanging(**MODELS[model], initial_activation=0.1)
    exact, close = (
        weight.simulate(0.3, dt, control={"u": [0.4]}, method=method, record_every=round(0.01 / dt))
        for method, dt in (("rk4", 2e-5), ("sdirk2", 2e-4))
    )
    assert np.ptp(exact.q) > 0.02
    assert_allclose(close.q, exact.q, atol=2e-5)
    assert_allclose(close.z, exact.z, atol=5e-5)
    assert max(unexplained(exact), unexplained(close)) < 1e-3 * exact.work[-1]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("method", ["implicit", "sdirk2"])
@pytest.mark.parametrize(("mass", "command"), [(10, 0), (10, 1), (0.01, 0), (0.01, 0.001)])
def test_long_steps_are_stable_at_any_activation_and_with_a_slack_tendon(model, method, mass, command):
    weight = hanging(mass, **MODELS[model])
    run = weight.simulate(
        2, 0.01, v=-1, z=weight.initial_state(0.32), control={"u": [command]}, method=method
    )
    assert np.isfinite(run.z).all()
    assert (run.energy - run.energy[0] - run.work).max() < 0.1
    assert run.q.max() < 0.42


def test_a_weight_comes_to_rest_where_the_muscle_bears_it():
    weight = hanging()
    rest = brentq(lambda q: weight.muscle_forces(q, 0, 0.2)[0] - 98.1, 0.25, 0.3)
    assert_allclose(weight.simulate(5, 0.01, control={"u": [0.2]}).q[-1], rest, atol=1e-6)


@pytest.mark.parametrize("rigid", [False, True])
def test_a_leg_converges_at_second_order_and_keeps_its_books(rigid):
    leg = LEG.replace(muscles=[muscle.replace(rigid_tendon=rigid) for muscle in LEG.muscles])
    z = leg.initial_state(BENT, activation=COMMANDS)

    def end(dt, **keywords):
        return leg.simulate(0.2, dt, q=BENT, z=z, control={"u": COMMANDS}, **keywords)

    exact, coarse, fine = end(2e-5, method="rk4"), end(1e-3), end(2.5e-4)
    errors = [np.abs(run.q[-1] - exact.q[-1]).max() for run in (coarse, fine)]
    assert errors[1] < errors[0] / 8 < 3e-5
    assert unexplained(fine) < 1e-4 * fine.work[-1]


@pytest.mark.parametrize("rigid", [False, True])
@pytest.mark.parametrize("method", ["implicit", "sdirk2"])
def test_strong_muscles_across_many_light_joints_take_long_steps(method, rigid):
    """Their gains are a thousand times the inertia, and far from diagonal."""
    names = [f"bone{k}" for k in range(6)]
    solid = {"joint": cd.Hinge((0, 1, 0), stiffness=2, damping=0.005), "mass": 0.01, "inertia": (1e-6,) * 3}
    bones = [
        cd.Body(name, parent, in_parent=(0.03, 0, 0), **solid)
        for name, parent in zip(names, [None, *names], strict=False)
    ]
    sizes = {"max_force": 100, "optimal_length": 0.05, "slack_length": 0.145, "rigid_tendon": rigid}
    muscles = [
        cd.Muscle(f"at {z}", [cd.PathPoint(body, (0.015, 0, z)) for body in [None, *names]], **sizes)
        for z in (0.01, -0.008)
    ]
    finger, u = cd.Skeleton(bones, muscles=muscles), [0.6, 0.4]
    simulation = cd.Simulation(finger, 0.005, method=method)
    simulation.step(u=u, n=200)
    assert simulation.report.steps < 205
    assert simulation.report.solves < 5 * 200
    q, still = simulation.q, np.zeros(6)
    assert np.abs(q).sum() > 0.1
    balance = finger.inverse_dynamics(q, still, still, muscle_forces=finger.muscle_forces(q, still, u))
    assert_allclose(balance, 0, atol=1e-4)


@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_a_point_that_has_stopped_works_through_its_lever(method):
    cap = cd.PathPoint(
        "weight", (0, 0, 0), moves=[("weight", (0, 0, -1), cd.Polynomial([0, 0.1]), (0, 0.27))]
    )
    weight = hanging(initial_activation=0.3)
    band = cd.Ligament("band", [LINE[0], cap], slack_length=0.25, stiffness=300, damping=2, dissipation=0.5)
    weight = weight.replace(muscles=[weight.muscles[0].replace(path=band.path)], ligaments=[band])
    run = weight.simulate(0.3, 5e-5, control={"u": [0.3]}, method=method)
    assert run.q.min() < 0.25
    assert unexplained(run) < 1e-3 * run.work[-1]


def test_commands_are_clipped_and_an_instant_activation_is_the_command():
    weight = hanging(time_constants=(0, 0), range=(0.1, 0.6))
    for method in ("sdirk2", "implicit", "euler"):
        simulation = cd.Simulation(weight, 1e-4, method=method)
        for command, activation in ((0, 0.1), (0.3, 0.3), (7, 0.6)):
            simulation.step(u=[command])
            assert simulation.z[0] == pytest.approx(activation)


def test_snapshots_rollouts_and_saved_runs_repeat_a_run(tmp_path):
    run = LEG.simulate(0.04, 0.002, q=BENT, control={"u": COMMANDS})
    assert_array_equal(run.z[0], LEG.initial_state(BENT))
    simulation = cd.Simulation(LEG, 0.002, q=BENT)
    simulation.step(u=COMMANDS, n=10)
    snapshot = simulation.snapshot()
    for _ in range(2):
        simulation.restore(snapshot)
        simulation.step(n=10)
        assert_array_equal(simulation.z, run.z[-1])
    many = LEG.rollout(BENT, np.zeros(5), dt=0.002, u=np.tile(COMMANDS, (3, 20, 1)))
    assert_array_equal(many.z[2], run.z)
    run.save(tmp_path / "run.npz")
    for other in (cd.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(run))):
        assert_array_equal(other.z, run.z)
        assert_array_equal(other.energy, run.energy)


@pytest.mark.parametrize("method", ["sdirk2", "implicit", "rk4"])
def test_rollouts_of_rigid_muscles_equal_their_runs(method):
    leg = LEG.replace(muscles=[muscle.replace(rigid_tendon=True) for muscle in LEG.muscles])
    u = np.random.default_rng(0).uniform(0, 1, (9, 1, 8))
    many = leg.rollout(BENT, np.zeros(5), dt=0.001, u=np.tile(u, (1, 30, 1)), method=method)
    runs = [leg.simulate(0.03, 0.001, q=BENT, control={"u": own[0]}, method=method).q for own in u]
    assert_array_equal(many.q, runs)


def test_ignored_muscles_and_ligaments_leave_the_bare_leg():
    v = [0, 0, 1, 3, 0]
    bare = cd.examples.leg().simulate(0.1, 0.005, v=v)
    assert_array_equal(LEG.simulate(0.1, 0.005, v=v, ignore=["muscles", "ligaments"]).q, bare.q)
    with pytest.raises(cd.ModelError, match="conserving"):
        cd.Simulation(LEG, 0.001, method="conserving")


@pytest.mark.parametrize("method", ["sdirk2", "implicit", "conserving", "rk4", "euler"])
def test_a_weight_bounces_on_a_ligament_in_every_method(method):
    band = cd.Ligament("band", LINE, slack_length=0.4, stiffness=2000)
    run = hanging().replace(muscles=(), ligaments=[band]).simulate(0.6, 5e-5, method=method)
    deepest = brentq(lambda x: 1000 * x**2 - 98.1 * (x + 0.1), 0, 1)
    assert run.q.max() == pytest.approx(0.4 + deepest, abs=3e-4)
    assert np.ptp(run.energy) < 0.05


def test_a_very_stiff_ligament_holds_at_a_long_step():
    band = cd.Ligament("band", LINE, slack_length=0.4, stiffness=1e9, damping=1e5)
    run = hanging().replace(muscles=(), ligaments=[band]).simulate(1, 0.01)
    assert run.q.max() < 0.4001
    assert run.q[-1, 0] == pytest.approx(0.4 + 98.1e-9, abs=1e-9)


def test_a_ligament_over_a_wrap_counts_in_derivatives_and_in_lanes():
    band = cd.Ligament("band", LEG.muscles[2].path, slack_length=0.45, stiffness=2000, damping=30)
    leg, rng = LEG.replace(ligaments=[band]), np.random.default_rng(0)
    q, v, steps = leg.integrate(leg.neutral(), [0.1, 0.2, 0.3, 1.4, 0]), rng.normal(size=5), 1e-6 * np.eye(5)
    by_q, by_v, _ = leg.dynamics_derivatives(q, v)
    ahead, behind = (leg.forward_dynamics(leg.integrate(q, sign * steps), v) for sign in (1, -1))
    assert_allclose(by_q, (ahead - behind).T / 2e-6, atol=1e-5)
    assert_allclose(
        by_v, (leg.forward_dynamics(q, v + steps) - leg.forward_dynamics(q, v - steps)).T / 2e-6, atol=1e-5
    )
    many = leg.integrate(q, rng.normal(0, 0.2, (300, 5)))
    assert_array_equal(leg.forward_dynamics(many, v), [leg.forward_dynamics(each, v) for each in many])


@pytest.mark.parametrize("method", ["implicit", "sdirk2"])
def test_a_conditional_point_holds_on_a_stop_at_the_end_of_its_range(method):
    """Guesses pass the stop, where the path is much shorter."""
    weight = cd.Body("weight", joint=cd.Slider((0, 0, -1), default=0.29, limits=(0, 0.3)), mass=100)

    def run(present):
        path = [LINE[0], cd.PathPoint(None, (0.03, 0, -0.1), present=present), LINE[1]]
        muscle = hanging().muscles[0].replace(path=path)
        return cd.Skeleton([weight], muscles=[muscle]).simulate(0.1, 2e-4, method=method)

    conditional, fixed = run(("weight", 0, 0.300001)), run(None)
    assert conditional.q[-1, 0] == pytest.approx(0.3)
    assert_allclose(conditional.z, fixed.z, atol=1e-6)


def test_a_state_that_no_muscle_can_have_is_refused():
    for z, words in (([1.5, 0.1], "activations from 0 to 1"), ([0, 0], "fibre lengths greater than 0")):
        with pytest.raises(cd.InputError, match=f"{words}, got .* for muscle 'biceps'"):
            cd.Simulation(hanging(), 0.01, z=z)


@pytest.mark.parametrize("method", ["sdirk2", "euler"])
def test_a_point_that_enters_its_wrap_draws_a_warning(method):
    ball = cd.Wrap(None, cd.Sphere(0.2, pose=(0.01, 0, -0.6)))
    band = cd.Ligament("band", [LINE[0], ball, LINE[1]], slack_length=2, stiffness=1)
    with pytest.warns(cd.CondyleWarning, match="ligament 'band': at t = 0.1.* inside its wrap"):
        hanging().replace(muscles=(), ligaments=[band]).simulate(0.3, 1e-3, method=method)


def test_a_skeleton_with_two_sided_bands_can_be_scaled():
    band = cd.Ligament("band", LINE, slack_length=(0.1, np.inf), stiffness=10)
    assert hanging().replace(ligaments=[band]).scaled({"weight": 1}).ligaments == (band,)


def without_opensims_errors(text):
    """Rajagopal's model with one wrap on each gastrocnemius and one rotation in each knee."""
    second_wrap = r'<PathWrap name="[^"]*">(?:(?!</PathWrap>).)*?Gastroc_at_condyles.*?</PathWrap>'
    rotation = r'(name="rotation[23]">.*?<coordinates>).*?(</coordinates>.*?)<SimmSpline.*?</SimmSpline>'
    still = r'\1\2<Constant name="function"><value>0</value></Constant>'
    return re.sub(
        r'<CustomJoint name="walker_knee_.">.*?</CustomJoint>',
        lambda knee: re.sub(rotation, still, knee[0], flags=re.S),
        re.sub(second_wrap, "", text, flags=re.S),
        flags=re.S,
    )


@pytest.mark.filterwarnings("ignore:.*left its domain")
@pytest.mark.parametrize("name", ["gait2392_thelen2003muscle", "subject01", "Rajagopal2016"])
def test_a_body_in_free_flight_moves_as_in_opensim(data, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "model.osim"
    file.write_text(without_opensims_errors((data / "osim" / f"{name}.osim").read_text()))
    skeleton, peer = load_quietly(file, meshes=False), OpenSimModel(file)
    controller = peer.api.PrescribedController()
    for muscle in peer.model.getMuscles():
        controller.addActuator(muscle)
        controller.prescribeControlForActuator(muscle.getName(), peer.api.Constant(0.1))
    peer.model.addController(controller)
    state = peer.model.initSystem()
    peer.model.equilibrateMuscles(state)
    manager = peer.api.Manager(peer.model)
    manager.setIntegratorAccuracy(1e-5)
    manager.initialize(state)
    state = manager.integrate(0.08)
    u = 0.1 * np.isin(skeleton.command_names, skeleton.muscle_names)
    run = skeleton.simulate(0.08, 2.5e-4, control={"u": u}, ignore=["limits"])
    assert_allclose(run.q[-1], [each.getValue(state) for each in peer.model.getCoordinateSet()], atol=1e-3)
