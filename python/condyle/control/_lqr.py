"""The linear-quadratic regulator about an equilibrium."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import solve_continuous_are, solve_discrete_are

from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.control._arguments import actuation, as_gains, as_model, as_vector, locked
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton


class LQR:
    """Holds a skeleton at rest at `q`, `(nq,)`, minimising the sum of `x @ Q @ x + u @ R @ u` near it.

    `x` is `[difference(q, position); v]`, and `u` the commands less those that hold `q`. `Q` and `R` are one
    number, a diagonal or a matrix. `actuated` names the driven joints or coordinates; by default the commands
    are those of the skeleton's actuators, clipped to their ranges, or else a torque on every coordinate but a
    floating base's. With `dt` the design is for steps of that length, else for continuous time.

    `gain` is the matrix `(inputs, 2 nv)` of `u = -gain @ x`.
    """

    gain: Array

    def __init__(
        self,
        skeleton: Skeleton,
        q: ArrayLike,
        *,
        Q: ArrayLike = 1,
        R: ArrayLike = 1,
        actuated: Iterable[str] | None = None,
        dt: float | None = None,
    ) -> None:
        self._skeleton = as_model(skeleton)
        self._q = as_vector(q, "q", skeleton.nq)
        self._matrix, self._ranges = actuation(skeleton, actuated)
        self._holding = self._holding_commands()
        inputs = len(self._holding)
        A, B = skeleton.linearize(self._q, np.zeros(skeleton.nv), self._matrix @ self._holding, dt=dt)
        free = np.tile(~locked(skeleton), 2)
        A, B = A[np.ix_(free, free)], B[free] @ self._matrix
        Q, R = _as_weights(Q, "Q", 2 * skeleton.nv)[np.ix_(free, free)], _as_weights(R, "R", inputs)
        self.gain = np.zeros((inputs, 2 * skeleton.nv))
        try:
            if dt is None:
                self.gain[:, free] = np.linalg.solve(R, B.T @ solve_continuous_are(A, B, Q, R))
            else:
                cost = solve_discrete_are(A, B, Q, R)
                self.gain[:, free] = np.linalg.solve(R + B.T @ cost @ B, B.T @ cost @ A)
        except ValueError as error:
            raise InputError(
                f"the actuated joints cannot stabilise this position with these Q and R ({error})"
            ) from None

    def _holding_commands(self) -> Array:
        rest, free = np.zeros(self._skeleton.nv), ~locked(self._skeleton)
        needed = self._skeleton.inverse_dynamics(self._q, rest, rest) * free
        commands = np.linalg.lstsq(self._matrix[free], needed[free], rcond=None)[0].astype(np.float64)
        lacking = np.abs(needed - self._matrix @ np.clip(commands, *self._ranges.T)) * free
        if lacking.max() > 1e-6 * max(1, np.abs(needed).max()):
            name = self._skeleton.coordinate_names[lacking.argmax()]
            raise InputError(
                f"q must be an equilibrium that the actuators can hold, "
                f"but {name!r} lacks {lacking.max():.3g}"
            )
        return commands

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        deviation = np.concatenate([self._skeleton.difference(self._q, q), v])
        torques: Array = self._matrix @ np.clip(self._holding - self.gain @ deviation, *self._ranges.T)
        return torques


def _as_weights(value: ArrayLike, name: str, count: int) -> Array:
    weights = as_array(value, name)
    return (
        as_array(weights, name, (count, count))
        if weights.ndim == 2
        else np.diag(as_gains(weights, name, count))
    )
