"""Many runs of one skeleton at once, on this machine's cores or through an executor."""

import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count
from condyle._core import batch
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, _warn
from condyle.run._gradients import Gradients, Record, own_copy
from condyle.run._outputs import Recorded, as_record, split
from condyle.run._simulation import DEFAULT_METHOD, as_parts, as_settings, starting_state

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

#: Unless told otherwise, an executor gets at most this many chunks.
_MOST_CHUNKS = 64
#: A chunk of explicit rollouts is a multiple of this, to fill the widest lanes.
_LANES = 8

_Results = tuple[list[Array], NDArray[np.bool_], list[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Rollouts(Recorded):
    """From `Skeleton.rollout`: `q`, `(B, T + 1, nq)`, and likewise `v` and `z`. Row 0 is the start.

    `ok`, `(B,)`, is False where a step failed; the rows of that rollout are NaN from the failure on. The
    outputs that `record=` named have the axes `(B, T + 1)` too.
    """

    q: Array
    v: Array
    ok: NDArray[np.bool_]
    z: Array = field(default_factory=lambda: np.zeros(0))
    _record: Record | None = None

    def pullback(
        self, dq: ArrayLike | None = None, dv: ArrayLike | None = None, dz: ArrayLike | None = None
    ) -> Gradients:
        """The gradients of a cost by the starts, the inputs and the parameters. It needs `gradients=True`.

        `dq` and `dv`, `(B, T + 1, nv)`, and `dz` are the cost's slopes by each row, with `q` varied as by
        `integrate`. At an impact or a change of contact, a slope is that of the branch which the rollout
        took. The gradients of a rollout that failed are NaN.
        """
        if self._record is None:
            raise InputError("pullback needs rollouts that were made with rollout(..., gradients=True)")
        return self._record.pullback({"dq": dq, "dv": dv, "dz": dz})

    @property
    def a(self) -> Array:
        """`Simulation.a` for each row, if it was recorded."""
        return self._output("a")

    def __repr__(self) -> str:
        failed = self.ok.size - np.count_nonzero(self.ok)
        return f"<Rollouts: {self.ok.size} of {self.q.shape[-2] - 1} steps, {failed} failed>"


def rollout(
    self: "Skeleton",
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike | None = None,
    *,
    dt: float,
    steps: int | None = None,
    z: ArrayLike | None = None,
    target: ArrayLike | None = None,
    target_velocity: ArrayLike | None = None,
    speeds: ArrayLike | None = None,
    u: ArrayLike | None = None,
    anchors: Mapping[str, ArrayLike] | None = None,
    wrenches: Mapping[str, ArrayLike] | None = None,
    parameters: Mapping[str, ArrayLike] | None = None,
    gradients: bool = False,
    record: Iterable[str] = (),
    method: str = DEFAULT_METHOD,
    tolerance: float | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    chunk_size: int | None = None,
    ignore: Iterable[str] = (),
    progress: Literal["auto"] | bool = "auto",
) -> Rollouts:
    """Take `T` steps of `dt` seconds from each of `B` starts.

    `q` is `(B, nq)`, and `v` and `z` are alike. `tau` and the other inputs of `Simulation.step` have the axes
    `(B, T)` before their own. The leading axes broadcast, so one start may meet many schedules, and an input
    without them is constant. `steps` is `T`, for when no input gives it.

    `parameters` maps names of `with_parameters` to values with the axis `(B,)` before their own.

    With `gradients`, the result can `pullback` a cost. It then keeps a copy of the arguments, and at most
    256 MB of states from which to take the steps again.

    Each rollout equals `simulate` bit for bit, with `record`, `method`, `tolerance`, `ignore` and `progress`
    as there. One that fails is marked in `ok` and harms no other.

    `threads` is the most threads to use, by default one for each core. An `executor` from
    `concurrent.futures` or Dask is sent chunks of `chunk_size` rollouts, each of which uses `threads`
    threads, by default one.
    """
    inputs = {"tau": tau, "target": target, "target_velocity": target_velocity, "speeds": speeds, "u": u}
    inputs_by_body = {"anchors": anchors, "wrenches": wrenches}
    options = (as_settings(dt, method, tolerance), as_parts(ignore))
    parameters = {} if parameters is None else parameters
    settled = z is None
    if gradients:
        q, v, z, inputs, inputs_by_body, parameters = map(
            own_copy, (q, v, z, inputs, inputs_by_body, parameters)
        )
    # With parameters the plan finds each rollout's own equilibrium.
    z = z if parameters else starting_state(self, q, v, z, options[1])
    record = as_record(record)
    steps = None if steps is None else as_count(steps, "steps")
    plan = batch.Plan(self, (q, v, z), {**inputs, **inputs_by_body}, parameters, steps, *options)
    if gradients:
        plan.keep_states()
    threads = None if threads is None else as_count(threads, "threads", least=1)
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures executor, got {type(executor).__name__}")
    if chunk_size is not None:
        chunk_size = as_count(chunk_size, "chunk_size", least=1)
        if executor is None:
            raise InputError("chunk_size divides the work of an executor, but none was given")
    with progress_bar("rollout", progress) as report:
        if executor is None:
            states, ok, warnings = plan.run(threads, report, 0, record)
        else:
            fill = _LANES if method in ("euler", "rk4") else 1
            size = chunk_size or fill * max(1, math.ceil(math.prod(plan.shape) / (fill * _MOST_CHUNKS)))
            states, ok, warnings = _in_chunks(
                executor, size, self, plan, ((plan.steps, *options), threads or 1, record), report
            )
    for warning in warnings:
        _warn(warning)
    kept = Record(plan, ok.copy(), settled, tuple(parameters), threads, progress) if gradients else None
    runs = Rollouts(states[0], states[1], ok.reshape(plan.shape), states[2], kept)
    if record:
        vars(runs).update(_outputs=split(self, record, states[3]), _sensor_slices=self._sensor_slices)
    return runs


def _run_chunk(
    skeleton: "Skeleton", arrays: Any, first: int, options: Any, threads: int, record: tuple[str, ...]
) -> _Results:
    return batch.Plan(skeleton, *arrays, *options).run(threads, None, first, record)


def _in_chunks(
    executor: Executor,
    size: int,
    skeleton: "Skeleton",
    plan: batch.Plan,
    settings: tuple[Any, int, tuple[str, ...]],
    report: Callable[[float], None] | None,
) -> _Results:
    count, rows = math.prod(plan.shape), plan.steps + 1
    states = [np.empty((count, rows, width)) for width in plan.widths]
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
            parts, ok[chunk], doubts = pending[start].result()
            if len(states) < len(parts):
                states.append(np.empty((count, *parts[-1].shape[1:])))
            for whole, part in zip(states, parts, strict=True):
                whole[chunk] = part
            del pending[start]
            warnings = warnings or doubts
            if report:
                report(chunk.stop / count)
    finally:
        for future in pending.values():
            future.cancel()
    if not count:
        return plan.run(1, None, 0, settings[2])
    return [state.reshape(*plan.shape, *state.shape[1:]) for state in states], ok, warnings
