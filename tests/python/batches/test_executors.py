"""Rollouts and bootstrap fits through executors, among them a real Dask cluster on loopback."""

import multiprocessing
import os
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from trees import rod


@pytest.fixture(scope="module")
def leg():
    knee = cd.examples.synthetic_knee()
    return cd.Skeleton(
        [rod("thigh", joint=cd.Ball()), rod("shank", "thigh", joint=knee, in_parent=(0, 0, -1))]
    )


def rollouts(leg, method="rk4", **options):
    q = leg.neutral()
    q[-1] = leg.bodies[1].joint.domain.mean()
    tau = np.random.default_rng(0).normal(0, 0.1, (3, 7, 10, leg.nv))
    tau[1, 2, 5] = 1e250
    return leg.rollout(q, np.zeros(leg.nv), tau, dt=1e-3, method=method, **options)


def require_equal(got, wanted):
    assert np.count_nonzero(~wanted.ok) == 1
    for name in ("q", "v", "ok"):
        assert_array_equal(getattr(got, name), getattr(wanted, name), strict=True)


@pytest.mark.parametrize("method", ["implicit", "euler"])
@pytest.mark.parametrize("chunk_size", [None, 4, 100])
def test_a_thread_pool_gives_the_same(leg, method, chunk_size):
    with ThreadPoolExecutor(2) as executor:
        require_equal(rollouts(leg, method, executor=executor, chunk_size=chunk_size), rollouts(leg, method))


def test_a_process_pool_gives_the_same(leg):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as executor:
        require_equal(rollouts(leg, executor=executor), rollouts(leg))


def test_a_failed_chunk_cancels_the_rest(leg):
    futures = []

    class Failing(Executor):
        def submit(self, function, /, *arguments):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_exception(OSError("no such node"))
            return futures[-1]

    with pytest.raises(OSError, match="no such node"):
        rollouts(leg, executor=Failing())
    assert [future.cancelled() for future in futures] == [False, True, True]


class LosingAWorker(Executor):
    """The worker that is first given the second task ends abruptly, and leaves its mark in `folder`."""

    def __init__(self, executor, folder):
        self.executor, self.mark, self.count = executor, folder / "lost", 0

    def submit(self, function, /, *arguments):
        self.count += 1
        doomed, mark = self.count == 2, self.mark

        def task(*arguments):
            if doomed and not mark.exists():
                mark.touch()
                os._exit(1)
            return function(*arguments)

        return self.executor.submit(task, *arguments)


@pytest.fixture(scope="module")
def dask_executor(tmp_path_factory):
    from dask.distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client.get_executor(pure=False)


def test_dask_finishes_rollouts_though_a_worker_is_lost(leg, dask_executor, tmp_path):
    executor = LosingAWorker(dask_executor, tmp_path)
    require_equal(rollouts(leg, executor=executor, chunk_size=3), rollouts(leg))
    assert executor.mark.exists() and executor.count == 7


def test_dask_finishes_a_bootstrap_though_a_worker_is_lost(dask_executor, tmp_path):
    fit, executor = cd.fit_curve(cd.examples.synthetic_knee_poses()), LosingAWorker(dask_executor, tmp_path)
    assert_array_equal(fit.bootstrap(6, executor=executor).replicates, fit.bootstrap(6).replicates)
    assert executor.mark.exists()
