"""Muscles and ligaments in a simulation."""

import pickle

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


def test_a_leg_converges_at_second_order():
    def end(dt, **keywords):
        return LEG.simulate(0.2, dt, q=BENT, control={"u": COMMANDS}, **keywords)

    exact, coarse, fine = end(2e-5, method="rk4"), end(1e-4), end(5e-5)
    errors = [np.abs(run.q[-1] - exact.q[-1]).max() for run in (coarse, fine)]
    assert errors[1] < errors[0] / 3 < 1e-6
    assert unexplained(fine) < 1e-3 * fine.work[-1]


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


@pytest.mark.parametrize("name", ["gait2392_thelen2003muscle", "subject01"])
def test_a_body_in_free_flight_moves_as_in_opensim(data, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = data / "osim" / f"{name}.osim"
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
    run = skeleton.simulate(0.08, 2.5e-4, control={"u": np.full(92, 0.1)}, ignore=["limits"])
    assert_allclose(run.q[-1], [each.getValue(state) for each in peer.model.getCoordinateSet()], atol=5e-4)
