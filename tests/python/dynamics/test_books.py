"""Work, dissipation and the report; and the warnings of a run that is far from the truth."""

import pickle

import condyle as cd
import known_motions as known
import numpy as np
import pytest
from contact_scenes import G, cube, loose, on_floor
from known_motions import FRAME, IMPLICIT, METHODS
from trees import rod, rotor

HINGE = cd.Hinge((0, 0, 1))


def unexplained(run):
    return run.energy - run.energy[0] - run.work + run.dissipation


@pytest.mark.parametrize(
    ("method", "share"),
    [("sdirk2", 1e-4), ("implicit", 2e-2), ("conserving", 1e-4), ("euler", 2e-2), ("rk4", 1e-7)],
)
def test_the_books_explain_the_energy(method, share):
    joint = cd.Ball(stiffness=(3, 4, 5), damping=0.1, armature=0.01)
    skeleton = cd.Skeleton(
        [rod("a", joint=joint), rod("b", "a", joint=joint, in_parent=(0, 0, -1))],
        springs=[cd.Spring("a", (0.2, 0, 0), "b", (0, 0, -1), stiffness=20, damping=2, length=1.8)],
        tethers=[cd.Tether("b", stiffness=(1, 10), damping=0.3)],
        actuators=[cd.Actuator("twist", "b_rx", gear=2)],
    )
    way = np.sin(4e-3 * np.arange(1, 1001))[:, None]
    control = {
        "tau": [1, 2, 0, 0, 0, 0],
        "u": [0.5],
        "wrenches": {"b": [0, 0.5, 0, 3, 0, 0]},
        "target": skeleton.integrate(skeleton.neutral(), way * [0.5, 0, 0.2, 0, 0.6, 0]),
        "anchors": {"b": way * [0.3, 0.1, 0] - [0, 0, 1]},
    }
    run = skeleton.simulate(1, 1e-3, control=control, method=method)
    assert run.work.max() > run.dissipation[-1] > 0.2
    assert np.abs(unexplained(run)).max() < share * run.work.max()


@pytest.mark.parametrize("method", IMPLICIT)
def test_friction_and_impacts_dissipate_what_they_should(method):
    def dissipation(skeleton, **start):
        run = skeleton.simulate(1, 1e-3, method=method, **start)
        assert not run.work.any()
        return run.dissipation[-1]

    assert dissipation(rotor(HINGE.replace(friction=0.5)), v=10) == pytest.approx(0.5, rel=0.01)
    assert dissipation(rotor(HINGE.replace(limits=(-1, 1))), v=10) == pytest.approx(0.5, rel=1e-6)
    assert dissipation(on_floor(cube("box", 0.55))) == pytest.approx(0.5 * G, rel=0.01)
    assert dissipation(on_floor(cube("box", 0.05, friction=0.3)), v=2 * np.eye(6)[3]) == pytest.approx(
        2, rel=0.01
    )


def test_motors_and_locked_joints_that_move_do_work():
    driven = rotor(HINGE, motors=[cd.Motor("rotor", 0.1)]).simulate(1, 1e-3, control={"speeds": [5]})
    assert driven.work[-1] == pytest.approx(0.125, rel=1e-3)
    lift = cd.Skeleton([cd.Body("lift", joint=cd.Slider((0, 0, 1), locked=True), mass=2)])
    assert lift.simulate(1, 1e-2, v=0.5).work[-1] == pytest.approx(G)


def test_a_trajectory_counts_from_its_own_start_and_keeps_its_books(tmp_path):
    simulation = cd.Simulation(rotor(HINGE.replace(damping=0.01)), 0.01)
    simulation.step(1, n=10)
    before = simulation.work
    run = simulation.run(0.2, control=1)
    assert (run.work[0], run.report.steps, simulation.report.steps) == (0, 20, 30)
    assert run.work[-1] == pytest.approx(simulation.work - before) == run.q[-1, 0] - run.q[0, 0]
    run.save(tmp_path / "run.npz")
    for copy in (cd.load(tmp_path / "run.npz"), pickle.loads(pickle.dumps(run))):
        assert copy.report == run.report
        np.testing.assert_array_equal([copy.work, copy.dissipation], [run.work, run.dissipation])


def test_the_report_counts_solves_and_fall_backs():
    chain = cd.examples.chain(100, stiffness=1e3)
    for method, solves in (("implicit", 1), ("sdirk2", 2)):
        report = chain.simulate(0.5, 1e-3, method=method).report
        assert (report.steps, report.drag_steps) == (500, 0)
        assert 500 * solves <= report.solves <= 510 * solves
    assert on_floor(loose("ball", cd.Sphere(0.05), (0, 0, 0.3))).simulate(1, FRAME).report.fall_backs == 1


@pytest.mark.parametrize("method", IMPLICIT)
def test_a_body_that_turns_too_far_is_named_once(method):
    with pytest.warns(cd.CondyleWarning, match="body 'table' turns too far.*smaller dt") as caught:
        known.turntable().simulate(20, FRAME, v=45, method=method)
    assert len(caught) == 1


def test_energy_from_nowhere_is_reported_once():
    body = cd.Body("bob", joint=cd.Ball(), mass=1, com=(0.2, 0, -0.1), inertia=(0.01, 0.02, 0.025))
    with pytest.warns(cd.CondyleWarning, match='no force explains.*method="sdirk2"') as caught:
        cd.Skeleton([body]).simulate(100, 1e-3, v=[1, 2, 3], method="euler")
    assert len(caught) == 1
    with pytest.warns(cd.CondyleWarning, match="rollout .*no force explains"):
        cd.Skeleton([body]).rollout([0, 0, 0, 1], [[1, 2, 3]] * 8, dt=1e-3, steps=100_000, method="euler")


@pytest.mark.parametrize("method", METHODS)
def test_an_ordinary_swing_is_quiet(method):
    assert known.pendulum().simulate(20, FRAME, q=1, method=method).report.drag_steps == 0


def test_drag_is_counted_and_reported():
    chain = cd.examples.chain(20, end_mass=1e5)
    crumpled = chain.integrate(chain.neutral(), np.random.default_rng(0).normal(0, 0.5, chain.nv))
    with pytest.warns(cd.CondyleWarning) as caught:
        run = chain.simulate(2, FRAME, q=crumpled)
    assert run.report.drag_steps > 0
    assert sum("artificial drag" in str(warning.message) for warning in caught) == 1
