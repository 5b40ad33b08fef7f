"""Many runs of one skeleton at once, on this machine's cores or through an executor."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count, as_number
from condyle._core import batch
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, _warn
from condyle.run._simulation import as_parts, warn_of_muscles

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

#: Unless told otherwise, an executor gets at most this many chunks.
_MOST_CHUNKS = 64
#: A chunk of explicit rollouts is a multiple of this, to fill the widest lanes.
_LANES = 8

_Results = tuple[Array, Array, NDArray[np.bool_], list[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Rollouts:
    """From `Skeleton.rollout`: `q`, `(B, T + 1, nq)`, and `v`, `(B, T + 1, nv)`. Row 0 is the start.

    `ok`, `(B,)`, is False where a step failed; the rows of that rollout are NaN from the failure on.
    """

    q: Array
    v: Array
    ok: NDArray[np.bool_]

    def __repr__(self) -> str:
        failed = self.ok.size - np.count_nonzero(self.ok)
        return f"<Rollouts: {self.ok.size} of {self.q.shape[-2] - 1} steps, {failed} failed>"


def rollout(
    self: "Skeleton",
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    *,
    dt: float,
    method: str = "implicit",
    threads: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    ignore: Iterable[str] = (),
    progress: Literal["auto"] | bool = "auto",
) -> Rollouts:
    """Take `T` steps of `dt` seconds from each of `B` starts.

    `q` is `(B, nq)`, `v` is `(B, nv)` and the torques `tau` are `(B, T, nv)`. The leading axes broadcast, so
    one start may meet many schedules of torques. Each rollout equals `simulate` bit for bit, with `method`,
    `ignore` and `progress` as there. One that fails is marked in `ok` and harms no other.

    `threads` is the most threads to use, by default one for each core. An `executor` from
    `concurrent.futures` or Dask is sent chunks of `chunk_size` rollouts, each of which uses `threads`
    threads, by default one.
    """
    options = (as_number(dt, "dt", above=0), method, as_parts(ignore))
    warn_of_muscles(self)
    plan = batch.Plan(self, (q, v, tau), *options)
    threads = None if threads is None else as_count(threads, "threads", least=1)
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures executor, got {type(executor).__name__}")
    if chunk_size is not None:
        chunk_size = as_count(chunk_size, "chunk_size", least=1)
        if executor is None:
            raise InputError("chunk_size divides the work of an executor, but none was given")
    with progress_bar("rollout", progress) as report:
        if executor is None:
            positions, rates, ok, warnings = plan.run(threads, report, 0)
        else:
            fill = _LANES if method in ("euler", "rk4") else 1
            size = chunk_size or fill * max(1, math.ceil(math.prod(plan.shape) / (fill * _MOST_CHUNKS)))
            positions, rates, ok, warnings = _in_chunks(
                executor, size, self, plan, (options, threads or 1), report
            )
    for warning in warnings:
        _warn(warning)
    return Rollouts(positions, rates, ok.reshape(plan.shape))


def _run_chunk(skeleton: "Skeleton", arrays: list[Array], first: int, options: Any, threads: int) -> _Results:
    return batch.Plan(skeleton, arrays, *options).run(threads, None, first)


def _in_chunks(
    executor: Executor,
    size: int,
    skeleton: "Skeleton",
    plan: batch.Plan,
    settings: tuple[Any, int],
    report: Callable[[float], None] | None,
) -> _Results:
    count, rows = math.prod(plan.shape), plan.steps + 1
    q, v = np.empty((count, rows, skeleton.nq)), np.empty((count, rows, skeleton.nv))
    ok = np.empty(count, np.bool_)
    warnings: list[str] = []
    pending = {}
    try:
        for start in range(0, count, size):
            pending[start] = executor.submit(
                _run_chunk, skeleton, plan.chunk(start, start + size), start, *settings
            )
        for start in list(pending):
            chunk = slice(start, start + size)
            q[chunk], v[chunk], ok[chunk], doubts = pending[start].result()
            del pending[start]
            warnings = warnings or doubts
            if report:
                report(chunk.stop / count)
    finally:
        for future in pending.values():
            future.cancel()
    return q.reshape(*plan.shape, rows, skeleton.nq), v.reshape(*plan.shape, rows, skeleton.nv), ok, warnings
