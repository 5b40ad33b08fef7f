"""What holds for every method: recording, controls, failures, snapshots and interruptions."""

import copy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from joint_zoo import pose
from known_motions import METHODS
from trees import any_joint, gentle_state, random_tree, rod, rotor

HINGE = cd.Hinge((0, 1, 0))
every_method = pytest.mark.parametrize("method", METHODS)


def soft_joint(rng):
    joint = any_joint(rng)
    gains = rng.uniform(0.5, 3, (3, joint.nv))
    return joint.replace(stiffness=gains[0], damping=gains[1] / 20, armature=gains[2] / 50)


@pytest.mark.filterwarnings("ignore:.*left its domain")
@pytest.mark.parametrize("seed", range(10))
def test_methods_agree_as_dt_shrinks_on_random_trees_of_every_kind(seed):
    springs = [cd.Spring("b0", (0.1, 0, 0), "b5", (0, 0.1, 0), stiffness=10, damping=0.5, length=0.3)]
    tethers = [cd.Tether("b4", stiffness=(2, 3, 4, 10, 20, 30), damping=0.2)]
    skeleton = random_tree(seed, 6, soft_joint, springs=springs, tethers=tethers)
    q, v = gentle_state(skeleton, seed)
    control = {"tau": np.full(skeleton.nv, 0.1), "wrenches": {"b3": [0.1, 0, 0.2, 1, 2, 0]}}

    def end(method, dt):
        return skeleton.simulate(0.1, dt, q=q, v=v, method=method, control=lambda *_: control).q[-1]

    exact = end("rk4", 2.5e-4)
    for method, order in (("implicit", 1), ("euler", 1), ("conserving", 2), ("sdirk2", 2)):
        coarse, fine = (np.linalg.norm(skeleton.difference(exact, end(method, dt))) for dt in (2e-3, 5e-4))
        assert fine < 5e-3
        assert coarse / fine > 0.75 * 4**order, method


@every_method
def test_a_spline_laid_along_a_hinge_is_that_hinge(method):
    angles = np.linspace(-2, 2, 11)
    curve = cd.SplineCurve([pose((0, angle, 0)) for angle in angles], knots=np.linspace(-2.8, 2.8, 15))
    runs = [
        cd.Skeleton([rod("a", joint=joint), rod("b", "a", joint=joint, in_parent=(0, 0, -1))]).simulate(
            1, 2e-3, q=[0.7, -0.3], method=method
        )
        for joint in (HINGE, curve)
    ]
    np.testing.assert_allclose(runs[1].body_poses, runs[0].body_poses, atol=1e-9)


@every_method
def test_massless_links_between_joints(method):
    gimbal = cd.Skeleton([cd.Body("ring", joint=cd.Hinge((1, 0, 0))), rod("rod", "ring", joint=HINGE)])
    universal = cd.Skeleton([rod(joint=cd.Universal((1, 0, 0), (0, 1, 0)))])
    runs = [
        skeleton.simulate(1, 2e-3, q=[0.5, 0.4], v=[1, -1], method=method) for skeleton in (gimbal, universal)
    ]
    np.testing.assert_allclose(runs[0].q, runs[1].q, atol=1e-5)


def test_rows_are_the_start_every_nth_step_and_the_last():
    skeleton = cd.examples.chain(3)
    full, thin = (skeleton.simulate(0.104, 0.01, record_every=every) for every in (1, 4))
    np.testing.assert_allclose(thin.t, [0, 0.04, 0.08, 0.1])
    np.testing.assert_array_equal(thin.q, full.q[[0, 4, 8, 10]])
    np.testing.assert_array_equal(full.q[0], skeleton.neutral())
    np.testing.assert_array_equal(full.body_poses, skeleton.body_poses(full.q))
    assert thin.joint_gap.max() == full.joint_gap.max() > 0


@every_method
def test_every_form_of_control_gives_the_same_run(method):
    skeleton, schedule = (
        cd.examples.chain(2, joint="hinge"),
        np.random.default_rng(0).normal(0, 0.02, (20, 2)),
    )
    simulation = cd.Simulation(skeleton, 0.005, method=method)
    for torques in schedule:
        simulation.step(torques)
    for control in (
        schedule,
        lambda t, q, v: schedule[round(t / 0.005)],
        lambda t, q, v: {"tau": schedule[round(t / 0.005)]},
    ):
        np.testing.assert_array_equal(
            skeleton.simulate(0.1, 0.005, control=control, method=method).q[-1], simulation.q
        )


def test_targets_persist_and_torques_do_not():
    simulation = cd.Simulation(rotor(HINGE.replace(stiffness=100, damping=2)), 0.01)
    simulation.step(50, target=1.0, n=200)
    assert simulation.q == pytest.approx([1.5])
    simulation.step(n=200)
    assert simulation.q == pytest.approx([1.0])
    assert simulation.time == pytest.approx(4)


def test_recorded_energy_counts_springs_from_their_targets():
    run = rotor(HINGE.replace(stiffness=2)).simulate(1, 1e-3, control=lambda *_: {"target": 3}, method="rk4")
    np.testing.assert_allclose(run.energy[1:], 9, rtol=1e-8)


@every_method
def test_a_nan_torque_names_its_joint_and_changes_nothing(method):
    simulation = cd.Simulation(cd.examples.chain(3, joint="hinge"), 1e-3, method=method)
    simulation.step(n=10)
    undisturbed = copy.copy(simulation)
    with pytest.raises(cd.SimulationError, match="NaN for joint 'link1'") as caught:
        simulation.step([0, np.nan, 0])
    assert isinstance(caught.value, cd.InputError)
    for run in (simulation, undisturbed):
        run.step(n=5)
    assert (simulation.time, *simulation.q, *simulation.v) == (
        undisturbed.time,
        *undisturbed.q,
        *undisturbed.v,
    )


@every_method
def test_a_step_that_fails_leaves_the_last_good_state(method):
    simulation = cd.Simulation(cd.examples.chain(3), 1e-2, method=method)
    simulation.step(n=3)
    undisturbed = copy.deepcopy(simulation)
    with pytest.raises(cd.SimulationError, match=r"t = 0\.03.*joint 'link"):
        simulation.step(np.full(9, 1e40))
    for run in (simulation, undisturbed):
        run.step(n=2)
    assert (simulation.time, *simulation.q, *simulation.v) == (
        undisturbed.time,
        *undisturbed.q,
        *undisturbed.v,
    )


def test_a_run_that_diverges_keeps_its_trajectory():
    with pytest.raises(cd.SimulationError, match="diverged") as caught:
        cd.examples.chain(20).simulate(10, 1 / 60, method="euler")
    so_far = caught.value.trajectory
    assert 10 < len(so_far) < 600
    assert np.isfinite(so_far.q).all()


def test_saved_positions_do_not_change_afterwards():
    simulation, saved = cd.Simulation(cd.Skeleton([rod(joint=cd.Free())]), 0.01), []
    for _ in range(100):
        simulation.step()
        saved.append(simulation.q)
    assert len({q[2] for q in saved}) == 100
    with pytest.raises(ValueError, match="read-only"):
        simulation.q[0] = 1


@every_method
def test_a_restored_snapshot_repeats_bit_for_bit(method):
    skeleton, v = cd.examples.tumbler()
    simulation, other = (cd.Simulation(skeleton, 4e-3, v=v, method=method) for _ in range(2))
    simulation.step(n=30)
    snapshot = simulation.snapshot()
    simulation.step(n=100)
    expected = (simulation.time, *simulation.q, *simulation.v)
    for run in (simulation, other):
        run.restore(snapshot)
        run.step(n=100)
        assert (run.time, *run.q, *run.v) == expected


@pytest.mark.parametrize("method", METHODS[2:])
@pytest.mark.parametrize(
    ("keywords", "part"), [({"limits": (-1, 1)}, "limits"), ({"friction": 1}, "friction")]
)
def test_a_method_says_what_it_cannot_honour(method, keywords, part):
    skeleton = rotor(HINGE.replace(**keywords))
    with pytest.raises(cd.ModelError, match=f'ignore=\\("{part}",\\)'):
        skeleton.simulate(1, 0.01, method=method)
    assert skeleton.simulate(1, 0.01, v=3, method=method, ignore=(part,)).v[-1] == pytest.approx([3])


@every_method
def test_every_method_honours_a_soft_limit(method):
    run = rotor(HINGE.replace(limits=(-1, 0.5), limit_stiffness=10, damping=0.5)).simulate(
        3, 1e-3, control=2, method=method
    )
    assert run.q[-1] == pytest.approx([0.7])
    assert run.energy[-1] == pytest.approx(0.2)


def test_leaving_a_splines_domain_warns_once():
    skeleton = rotor(cd.SplineCurve([pose((0, angle, 0)) for angle in np.linspace(0, 1, 6)]))
    with pytest.warns(cd.CondyleWarning, match="'rotor' left its domain") as caught:
        skeleton.simulate(2, 0.01, v=1)
    assert len(caught) == 1


def test_threads_that_share_a_skeleton_match_serial_runs():
    skeleton, v = cd.examples.tumbler()

    def run(scale):
        end = skeleton.simulate(0.3, 1e-3, v=scale * v)
        return skeleton.forward_dynamics(end.q, end.v)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(run, range(4))), [run(scale) for scale in range(4)])


def test_threads_that_share_a_simulation_take_turns():
    shared, alone = (cd.Simulation(cd.examples.chain(10), 1e-3) for _ in range(2))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: shared.step(n=100), range(8)))
    alone.step(n=800)
    np.testing.assert_array_equal(shared.q, alone.q)


@pytest.mark.parametrize("method", ["implicit", "euler"])
def test_ctrl_c_stops_at_a_whole_step_and_the_run_goes_on(method):
    skeleton = cd.examples.chain(3, joint="hinge", damping=0.01)
    interrupted, plain = (cd.Simulation(skeleton, 1e-4, method=method) for _ in range(2))
    # The timer's thread runs only if the call has released the interpreter.
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        interrupted.step(n=10**9)
    interrupted.step(n=5)
    plain.step(n=round(interrupted.time / 1e-4))
    np.testing.assert_array_equal(interrupted.q, plain.q)


def test_a_progress_bar_shows_on_request_and_not_for_short_runs():
    def errors(progress):
        script = f"import condyle as cd; cd.examples.chain(2).simulate(0.1, 0.01, progress={progress!r})"
        return subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr

    assert "simulate:" in errors(True)
    assert errors("auto") == ""


def test_a_very_long_chain_needs_no_deep_stack():
    links = 20_000
    bodies = [
        rod(f"r{i}", f"r{i - 1}" if i else None, joint=HINGE, in_parent=(0, 0, -1))
        for i in reversed(range(links))
    ]
    run = cd.Skeleton(bodies).simulate(0.02, 0.01)
    assert run.body_poses[-1, 0, 2, 3] == pytest.approx(-links)


def test_recorded_energy_leaves_out_what_the_run_left_out():
    spring = cd.Spring(None, (1, 0, 0), "rod", (0, 0, -1), stiffness=50)
    skeleton = cd.Skeleton(
        [rod(joint=HINGE.replace(limits=(-0.1, 0.1), limit_stiffness=500))], springs=[spring]
    )
    assert np.ptp(skeleton.simulate(1, 1e-3, q=1, method="rk4", ignore=("springs", "limits")).energy) < 1e-9
