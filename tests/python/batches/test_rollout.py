import multiprocessing
import signal
import sys
import threading
import time

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from trees import any_joint, gentle_state, random_tree, rod

METHODS = ["implicit", "conserving", "euler", "rk4"]
DT = 2e-3


def damped_joint(rng):
    joint = any_joint(rng)
    return joint.replace(damping=0.01, armature=0.01) if joint.nv else joint


def starts(skeleton, count, steps):
    q, v = map(np.array, zip(*(gentle_state(skeleton, seed) for seed in range(count)), strict=True))
    return q, v, np.random.default_rng(0).normal(0, 0.02, (count, steps, skeleton.nv))


def require_equal_to_simulate(skeleton, q, v, tau, method, **options):
    runs = skeleton.rollout(q, v, tau, dt=DT, method=method, **options)
    assert runs.ok.dtype == bool and runs.ok.all()
    for index, torques in enumerate(tau):
        alone = skeleton.simulate(
            len(torques) * DT, DT, q=q[index], v=v[index], control=torques, method=method, **options
        )
        assert_array_equal(runs.q[index], alone.q)
        assert_array_equal(runs.v[index], alone.v)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_rollouts_equal_simulate(method, seed, lanes):
    skeleton = random_tree(seed, 8, damped_joint)
    require_equal_to_simulate(skeleton, *starts(skeleton, 11, 6), method)


@pytest.mark.parametrize("method", ["implicit", "euler", "rk4"])
def test_tethers_soft_limits_and_couplings_act(method, lanes):
    stop = {"limit_stiffness": 20.0, "stiffness": 1.0}
    bodies = [
        rod("a", joint=cd.Hinge((0, 1, 0), limits=(-0.05, 0.05), **stop)),
        rod("b", "a", joint=cd.Hinge((1, 0, 0))),
        rod("c", "b", joint=cd.Ball(limits=cd.Cone(0.1, 0.1), **stop)),
    ]
    plain = cd.Skeleton(bodies)
    q, v, tau = starts(plain, 9, 5)
    q[:, 1], v[:, 1], q[:, 2:] = 2 * q[:, 0], 2 * v[:, 0], 3 * q[:, 2:]
    for parts in (
        {},
        {"tethers": [cd.Tether("c", stiffness=50)]},
        {"couplings": [cd.Coupling("b", "a", cd.Polynomial([0, 2]))]},
    ):
        require_equal_to_simulate(plain.replace(**parts), q, v, tau, method)


@pytest.mark.parametrize("method", METHODS)
def test_a_rollout_depends_on_neither_threads_nor_its_company(method):
    skeleton = cd.examples.chain(6, joint="hinge")
    q, v, tau = starts(skeleton, 37, 90)
    runs = skeleton.rollout(q, v, tau, dt=DT, method=method, threads=1)
    for picks, threads in [(np.arange(37)[::-1], 3), ([30], None), ([5, 2, 36], 2)]:
        others = skeleton.rollout(q[picks], v[picks], tau[picks], dt=DT, method=method, threads=threads)
        assert_array_equal(others.q, runs.q[picks])
        assert_array_equal(others.v, runs.v[picks])


@pytest.mark.parametrize("method", METHODS)
def test_a_failed_rollout_is_marked_and_harms_no_other(method, lanes):
    skeleton = cd.examples.chain(3)
    q, v, tau = starts(skeleton, 9, 10)
    sound = skeleton.rollout(q, v, tau, dt=DT, method=method)
    tau[[2, 8], 4] = 1e250
    runs = skeleton.rollout(q, v, tau, dt=DT, method=method)
    assert runs.ok.tolist() == [index not in (2, 8) for index in range(9)]
    for got, wanted in [(runs.q, sound.q), (runs.v, sound.v)]:
        wanted[[2, 8], 5:] = np.nan
        assert_array_equal(got, wanted)
    assert "2 failed" in repr(runs)


def test_arguments_broadcast_and_may_be_empty():
    skeleton = cd.examples.chain(2)
    q, v, tau = starts(skeleton, 5, 4)

    def run(*arrays):
        return skeleton.rollout(*arrays, dt=DT, method="euler")

    grid = run(q[:3, None], v[0], tau)
    assert grid.q.shape == (3, 5, 5, skeleton.nq) and grid.ok.shape == (3, 5)
    assert_array_equal(grid.v[2, 4], run(q[2], v[0], tau[4]).v)
    assert run(q[0], v[0], tau[:0]).v.shape == (0, 5, skeleton.nv)
    assert_array_equal(run(q, v, tau[:, :0]).v, v[:, None])


@pytest.mark.parametrize("method", METHODS)
def test_a_skeleton_without_coordinates_has_empty_rows(method):
    runs = cd.Skeleton([rod(joint=cd.Fixed())]).rollout(
        np.zeros((9, 0)), [], np.zeros((4, 0)), dt=DT, method=method
    )
    assert runs.q.shape == runs.v.shape == (9, 5, 0) and runs.ok.all()


def test_parts_that_a_method_cannot_honour_must_be_ignored_by_name():
    skeleton = cd.Skeleton([rod(joint=cd.Hinge((0, 1, 0), limits=(-1, 1)))])
    q, v, tau = starts(skeleton, 4, 3)
    with pytest.raises(cd.ModelError, match="ignore="):
        skeleton.rollout(q, v, tau, dt=DT, method="euler")
    require_equal_to_simulate(skeleton, q, v, tau, "euler", ignore=("limits",))


def test_leaving_a_domain_warns_once_of_the_first_rollout(lanes):
    knee = cd.examples.synthetic_knee()
    skeleton = cd.Skeleton([rod(joint=knee)])
    q, v = np.full((12, 1), knee.domain[0, 1] - 0.01), np.zeros((12, 1))
    v[[6, 9]] = 5
    with pytest.warns(cd.CondyleWarning, match="rollout 6: joint 'rod' left its domain") as caught:
        skeleton.rollout(q, v, np.zeros((5, 1)), dt=DT, method="euler")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tau": np.zeros(2)}, r"tau must have shape \(..., steps, 2\), got \(2,\)"),
        ({"tau": np.zeros((4, 5, 2))}, "leading axes of tau"),
        (
            {"tau": [[[0, 0], [0, np.inf]]]},
            r"tau must be finite, got inf for joint 'link1' at index \[0, 1\]",
        ),
        ({"q": np.zeros((3, 3))}, "q must have shape"),
        ({"dt": 0}, "dt"),
        ({"method": "verlet"}, "no method named 'verlet'"),
        ({"threads": 0}, "threads"),
        ({"executor": 4}, "executor"),
        ({"chunk_size": 4}, "chunk_size"),
    ],
)
def test_bad_arguments_are_named(changes, words):
    arguments = {"q": np.zeros((3, 2)), "v": np.zeros(2), "tau": np.zeros((5, 2)), "dt": DT}
    with pytest.raises(cd.InputError, match=words):
        cd.examples.chain(2, joint="hinge").rollout(**arguments | changes)


def test_a_start_that_opens_a_coupling_is_named():
    geared = cd.examples.chain(2, joint="hinge").replace(
        couplings=[cd.Coupling("link1", "link0", cd.Polynomial([0, 2]))]
    )
    with pytest.raises(cd.InputError, match="rollout 1: .*assemble"):
        geared.rollout([[0, 0], [1, 0], [2, 0]], np.zeros(2), np.zeros((5, 2)), dt=DT, method="euler")


def threaded_rollouts():
    skeleton = cd.examples.chain(8, joint="hinge")
    return skeleton.rollout(*starts(skeleton, 32, 200), dt=1e-4, method="euler", threads=2).q


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_threads_work_in_a_forked_child():
    expected = threaded_rollouts()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded_rollouts).get(timeout=60), expected)


@pytest.mark.parametrize("method", ["implicit", "rk4"])
def test_ctrl_c_stops_every_thread(method):
    skeleton = cd.examples.chain(100, joint="hinge")
    # The whole would take seconds. Pages of the results that are never touched take no memory.
    arguments = np.zeros((256, 100)), np.zeros(100), np.zeros((2000, 100))
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        spent = time.process_time()
        skeleton.rollout(*arguments, dt=1e-5, method=method, threads=2)
    assert time.process_time() - spent < 2 * (0.1 + 0.2)
    timer.join()


def test_a_progress_bar_can_be_asked_for(capsys):
    cd.examples.chain(1, joint="hinge").rollout([0], [0], np.zeros((3, 1)), dt=DT, progress=True)
    assert "rollout" in capsys.readouterr().err
