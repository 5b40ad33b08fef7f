"""The gradients of a cost through rollouts."""

import copy
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from condyle._core import batch
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError


class _ByParameter(Mapping[str, Array]):
    """It answers to the name of any parameter, and lists those that the rollouts were given."""

    def __init__(self, plan: batch.Plan, slopes: Array, given: tuple[str, ...]) -> None:
        self._plan, self._slopes, self._given = plan, slopes, given

    def __getitem__(self, name: str) -> Array:
        shape, places = self._plan.places(name)
        entries = [weight * self._slopes[:, start:stop].sum(axis=1) for start, stop, weight in places]
        return np.stack(entries, axis=1).reshape((*self._plan.shape, *shape))

    def __contains__(self, name: object) -> bool:
        return name in self._given

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    def __repr__(self) -> str:
        return f"<slopes by any parameter's name; given: {list(self._given)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Gradients:
    """From `Rollouts.pullback`: the cost's slopes, for each rollout.

    `q` and `v`, `(B, nv)`, and `z` are by the start, with `q` varied as by `integrate`. `tau`, `(B, T, nv)`,
    and `u` are by the inputs of each step. `parameters[name]` is by any name of `with_parameters`, and has
    the axis `(B,)` before the parameter's own. For what rollouts or steps share, sum over that axis.
    """

    q: Array
    v: Array
    z: Array
    tau: Array
    u: Array
    parameters: Mapping[str, Array]

    def __repr__(self) -> str:
        return f"<Gradients: {math.prod(self.q.shape[:-1])} of {self.tau.shape[-2]} steps>"


@dataclass(frozen=True, eq=False)
class Record:
    """What `rollout(gradients=True)` keeps. `settled` says that `z` started at the muscles' equilibrium."""

    plan: batch.Plan
    ok: NDArray[np.bool_]
    settled: bool
    given: tuple[str, ...]
    threads: int | None
    progress: Literal["auto"] | bool

    def pullback(self, slopes: Mapping[str, ArrayLike | None]) -> Gradients:
        """`slopes` has `dq`, `dv` and `dz`."""
        if all(value is None for value in slopes.values()):
            raise InputError("pullback needs the cost's slopes: give dq, dv or dz")
        plan, (_, nv, nz) = self.plan, self.plan.widths
        costs = [
            self._rows(value, name, width)
            for (name, value), width in zip(slopes.items(), (nv, nv, nz), strict=True)
        ]
        with progress_bar("pullback", self.progress) as report:
            start, tau, u, parameters = plan.pullback(
                costs, self.ok.tolist(), self.settled, self.threads, report
            )
        q, v, z, tau, u = (
            part.reshape(*plan.shape, *part.shape[1:])
            for part in (*np.split(start, [nv, 2 * nv], axis=1), tau, u)
        )
        return Gradients(q, v, z, tau, u, _ByParameter(plan, parameters, self.given))

    def _rows(self, value: ArrayLike | None, name: str, width: int) -> Array:
        shape = (*self.plan.shape, self.plan.steps + 1, width)
        if value is None:
            return np.zeros((self.ok.size, 0))
        try:
            given = np.asarray(value).astype(float, casting="same_kind", copy=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be an array of real numbers: {error}") from None
        try:
            rows = np.broadcast_to(given, shape) if given.shape[-2:] == shape[-2:] else None
        except ValueError:
            rows = None
        if rows is None:
            raise InputError(f"{name} must have shape {shape}, a row for each state, got {given.shape}")
        rows = rows.reshape(self.ok.size, shape[-2] * width)
        if not np.isfinite(rows).all(axis=1)[self.ok].all():
            raise InputError(f"{name} must be finite for the rollouts that are ok")
        return rows

    def __deepcopy__(self, memo: dict[int, object]) -> "Record":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "rollouts with gradients=True hold the solver's memory and cannot be pickled; pickle q and v"
        )


def own_copy(value: Any) -> Any:
    """An argument that later changes to the caller's arrays do not reach."""
    if isinstance(value, Mapping):
        return {key: own_copy(entry) for key, entry in value.items()}
    if hasattr(value, "__array__") and not isinstance(value, np.ndarray):
        value = np.asarray(value)
    return copy.copy(value) if isinstance(value, np.ndarray) else value
