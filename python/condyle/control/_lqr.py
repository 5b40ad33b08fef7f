"""The linear-quadratic regulator about an equilibrium."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.linalg import solve_continuous_are, solve_discrete_are

from condyle._checks import as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.control._actuation import Actuation
from condyle.control._arguments import as_gains, as_model, as_vector, locked, on_trial
from condyle.control._equilibrium import holding
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import Simulation

#: The step, in seconds, of a design on the simulation's own step for which none is given.
_DT = 0.002
#: Such a design forgets costs over this many seconds, since nothing can undo a shift of the feet on the
#: floor.
_FORESIGHT = 30.0
_MOST_DOUBLINGS = 60

_UNSTABLE = "the actuated joints cannot stabilise this position with these Q and R"


class LQR:
    """Holds a skeleton at rest at `q`, `(nq,)`, minimising the sum of `x @ Q @ x + u @ R @ u` near it.

    `x` is `[difference(q, position); v]`, and `u` the commands less those that hold `q`. `Q` and `R` are one
    number, a diagonal or a matrix. `actuated` names the driven joints, coordinates or commands; by default
    they are the skeleton's actuators, servos and muscles, or else torques on every coordinate but a floating
    base's. Commands are clipped to their ranges. With `dt` the design is for steps of that length.

    The design counts on the contacts that `q` has, which must hold, and on loops, couplings and muscles; it
    is then for steps of 2 ms unless `dt` is given. It leaves out dry friction, and stops that it does not
    need. `equilibrium` finds a `q` that can be held.

    `commands`, `(inputs,)`, hold `q`, and `gain` is the matrix of `u = -gain @ x`. For a skeleton with a
    state `z` it has columns for that too, which the controller estimates from its own commands.
    """

    commands: Array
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
        self._actuation = Actuation(skeleton, actuated)
        self._dt = _DT if dt is None else as_number(dt, "dt", above=0)
        #: The rows of `[A, B]` for `z`, and the time of the next sample of the estimate.
        self._observer: Array | None = None
        self._asked_at = self._due = np.inf
        Q, R = _as_weights(Q, "Q", 2 * skeleton.nv), _as_weights(R, "R", len(self._actuation))
        if self._is_plain():
            self._design_on_dynamics(Q, R, dt)
        else:
            self._design_on_step(Q, R)

    def _is_plain(self) -> bool:
        """Whether `forward_dynamics` has all that acts at `q`."""
        skeleton = self._skeleton
        if skeleton.loops or skeleton.couplings or skeleton.rolling:
            return False
        if len(skeleton.command_names) > len(skeleton.actuators):
            return False
        with on_trial():
            simulation = Simulation(skeleton, self._dt, q=self._q, method="implicit", ignore="friction")
            simulation.step()
        return not simulation.contacts

    def _design_on_dynamics(self, Q: Array, R: Array, dt: float | None) -> None:
        skeleton, matrix = self._skeleton, self._actuation.matrix("tau")
        rest, free = np.zeros(skeleton.nv), ~locked(skeleton)
        needed = skeleton.inverse_dynamics(self._q, rest, rest) * free
        self.commands = np.linalg.lstsq(matrix[free], needed[free], rcond=None)[0].astype(np.float64)
        lacking = np.abs(needed - matrix @ self._actuation.clipped(self.commands)) * free
        if lacking.max() > 1e-6 * max(1, np.abs(needed).max()):
            # A stop may give the rest. If not, this says what is lacking.
            return self._design_on_step(Q, R)
        A, B = skeleton.linearize(self._q, rest, matrix @ self.commands, dt=dt)
        free = np.tile(free, 2)
        A, B, Q = A[np.ix_(free, free)], B[free] @ matrix, Q[np.ix_(free, free)]
        self.gain = np.zeros((len(R), 2 * skeleton.nv))
        try:
            if dt is None:
                self.gain[:, free] = np.linalg.solve(R, B.T @ solve_continuous_are(A, B, Q, R))
            else:
                self.gain[:, free] = _gain(A, B, R, solve_discrete_are(A, B, Q, R).astype(np.float64))
        except ValueError as error:
            raise InputError(f"{_UNSTABLE} ({error})") from None

    def _design_on_step(self, Q: Array, R: Array) -> None:
        simulation, self.commands = holding(self._skeleton, self._q, self._actuation, self._dt)
        z = simulation.z
        A, B = simulation.linearize(**self._actuation.keywords(self.commands))
        B = B @ self._actuation.matrix("tau", "u")
        if len(z):
            self._observer = np.hstack([A, B])[-len(z) :]
        free = np.r_[np.tile(~locked(self._skeleton), 2), np.ones(len(z), bool)]
        fading = np.exp(-self._dt / (2 * _FORESIGHT))
        A, B, Q = fading * A[np.ix_(free, free)], fading * B[free], np.pad(Q, (0, len(z)))[np.ix_(free, free)]
        self.gain = np.zeros((len(R), len(free)))
        try:
            with np.errstate(over="raise", invalid="raise"):
                self.gain[:, free] = _gain(A, B, R, _cost_to_go(A, B, Q, R))
        except (ValueError, FloatingPointError):
            raise InputError(_UNSTABLE) from None
        if np.abs(np.linalg.eigvals(A - B @ self.gain[:, free])).max() >= 1:
            raise InputError(_UNSTABLE)

    def __call__(self, t: float, q: Array, v: Array) -> Any:
        x = np.concatenate([self._skeleton.difference(self._q, q), v])
        if self._observer is None:
            return self._actuation.control(self._actuation.clipped(self.commands - self.gain @ x))
        if t < self._asked_at:
            self._z, self._due = np.zeros(len(self._observer)), t
        self._asked_at = t
        while self._due <= t + 1e-6 * self._dt:
            state = np.concatenate([x, self._z])
            self._held = self._actuation.clipped(self.commands - self.gain @ state)
            self._z = self._observer @ np.concatenate([state, self._held - self.commands])
            self._due += self._dt
        return self._actuation.control(self._held)


def _gain(A: Array, B: Array, R: Array, cost: Array) -> Array:
    return np.asarray(np.linalg.solve(R + B.T @ cost @ B, B.T @ cost @ A), np.float64)


def _cost_to_go(A: Array, B: Array, Q: Array, R: Array) -> Array:
    """Solves the discrete Riccati equation by doubling the horizon, which needs no margin of stability."""
    reach, cost = B @ np.linalg.solve(R, B.T), Q
    for _ in range(_MOST_DOUBLINGS):
        closed, reached = np.hsplit(np.linalg.solve(np.eye(len(A)) + reach @ cost, np.hstack([A, reach])), 2)
        added = A.T @ cost @ closed
        A, reach, cost = A @ closed, reach + A @ reached @ A.T, cost + (added + added.T) / 2
        if np.abs(added).max() <= 1e-12 * np.abs(cost).max():
            return np.asarray(cost)
    raise ValueError("the cost grows without end")


def _as_weights(value: ArrayLike, name: str, count: int) -> Array:
    weights = as_array(value, name)
    return (
        as_array(weights, name, (count, count))
        if weights.ndim == 2
        else np.diag(as_gains(weights, name, count))
    )
