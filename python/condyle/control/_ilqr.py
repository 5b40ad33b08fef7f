"""Optimising a motion by iterated linear-quadratic regulators."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from condyle._checks import as_count, as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.control._actuation import Actuation
from condyle.control._arguments import as_skeleton, on_trial
from condyle.control._box_qp import minimise
from condyle.errors import InputError, SimulationError, _warn
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import DEFAULT_METHOD, Simulation
from condyle.run._trajectory import Trajectory

#: The step of the residuals' central differences.
_SPAN = 1e-6
#: A spline's coordinate is pushed back from this share of its domain at each end.
_MARGIN = 0.01
#: The damping of a round, as a share of the curvature of the cost.
_FIRST_DAMPING, _LEAST_DAMPING = 1.0, 1e-9
#: The search ends after this many rounds in a row that gain nothing, each at another damping.
_IDLE_ROUNDS = 4
#: The shares of a round's change that are tried.
_SHARES = 0.5 ** np.arange(4)
#: The push starts gently, and is made ten times as hard at most this often.
_MOST_WALLS = 8


class _Plan(NamedTuple):
    q: Array
    v: Array
    z: Array
    commands: Array


class ILQR:
    """Finds the commands for `horizon` steps of `dt` that make a sum of squares least, and then follows them.

    The cost is the sum of the squares of `residuals(t, q, v, u)` before each step, and of `final(q, v)` after
    the last. Both are given many rows at once, `(N,)`, `(N, nq)` and so on, return `(N, any)`, and need not
    have derivatives of their own. The run starts from `q`, `v` and `z` as a `Simulation` does, with its
    `method` and `ignore`. `guess` is the first commands, `(horizon, inputs)` or constant.

    `actuated` and `max_command` are as in `SamplingMPC`; the plan keeps within the commands' ranges, and
    keeps each spline joint in its domain. The search ends when rounds gain less than `tolerance` of the
    cost, or after `iterations`. It finds a local minimum, and sees only the contacts that its motion already
    has.

    The result is `commands`, `(horizon, inputs)`, with their `trajectory` and `cost`, and whether the search
    `converged`. As a controller it adds the feedback `gains`, `(horizon, inputs, states)`, on the deviation
    from that trajectory, and after its end repeats the last step.
    """

    commands: Array
    trajectory: Trajectory
    cost: float
    converged: bool
    gains: Array

    def __init__(
        self,
        skeleton: Skeleton,
        residuals: Callable[[Array, Array, Array, Array], ArrayLike],
        *,
        dt: float,
        horizon: int,
        final: Callable[[Array, Array], ArrayLike] | None = None,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        z: ArrayLike | None = None,
        guess: ArrayLike | None = None,
        actuated: Iterable[str] | None = None,
        max_command: ArrayLike | None = None,
        method: str = DEFAULT_METHOD,
        ignore: Iterable[str] = (),
        iterations: int = 100,
        tolerance: float = 1e-4,
    ) -> None:
        self._skeleton, self._residuals, self._final = as_skeleton(skeleton), residuals, final
        self._actuation = Actuation(skeleton, actuated, max_command)
        self._simulation = Simulation(skeleton, dt, q=q, v=v, z=z, method=method, ignore=ignore)
        self._start, self._dt = self._simulation.snapshot(), self._simulation.dt
        shape = as_count(horizon, "horizon", least=1), len(self._actuation)
        first = self._actuation.idle if guess is None else as_array(guess, "guess")
        if first.shape not in ((), shape[1:], shape):
            raise InputError(
                f"guess must be one number or have shape {shape[1:]} or {shape}, got {first.shape}"
            )
        limits = as_count(iterations, "iterations", least=1), as_number(tolerance, "tolerance", least=0)
        self._places, self._domains = _domains(skeleton)
        if len(name := self._outside(self._simulation.q[None])):
            raise InputError(f"q must start each spline joint in its domain, but {name!r} is outside")

        with on_trial():
            plan = self._roll(self._actuation.clipped(np.broadcast_to(first, shape)))
            self._wall = 0.0
            self._wall = _MARGIN * np.sqrt(max(self._total(plan), 1e-12) / shape[0])
            for _ in range(_MOST_WALLS):
                plan = self._search(plan, *limits)
                if not self._outside(plan.q):
                    break
                self._wall *= 10
        if name := self._outside(plan.q):
            _warn(f"no commands were found that keep {name!r} in the domain of its spline")
        self._wall, self._plan, self._asked_at = 0.0, plan, np.inf
        self.commands, self.cost = plan.commands, self._total(plan)
        self._simulation.restore(self._start)
        self.trajectory = self._simulation.run(
            shape[0] * self._dt, control=self._actuation.keywords(plan.commands)
        )
        del self._simulation, self._start

    def __call__(self, t: float, q: Array, v: Array) -> Any:
        plan, step = self._plan, min(max(int(t / self._dt + 1e-6), 0), len(self.commands) - 1)
        if t < self._asked_at:
            self._z, self._step = np.zeros(plan.z.shape[1]), -1
        self._asked_at = t
        if step != self._step or t >= len(self.commands) * self._dt:
            # A controller is not told `z`, so its deviation is predicted by the linear model.
            state = np.concatenate([self._skeleton.difference(plan.q[step], q), v - plan.v[step], self._z])
            self._held = self._actuation.clipped(plan.commands[step] + self.gains[step] @ state)
            self._z = self._observer[step] @ np.concatenate([state, self._held - plan.commands[step]])
            self._step = step
        return self._actuation.control(self._held)

    def _search(self, plan: _Plan, iterations: int, tolerance: float) -> _Plan:
        cost, damping, idle, self.converged = self._total(plan), _FIRST_DAMPING, 0, False
        models = self._linearize(plan), self._expand(plan)
        for _ in range(iterations):
            changes, gains = self._sweep_back(plan, *models, damping)
            plan, lower, share = self._try(plan, changes, gains, cost)
            if share:
                models = self._linearize(plan), self._expand(plan)
            idle, cost = idle + 1 if cost - lower <= tolerance * cost else 0, lower
            if idle == _IDLE_ROUNDS:
                self.converged = True
                break
            damping = max(damping * (0.25 if share == 1 else 1 / (share or _SHARES[-1] / 4)), _LEAST_DAMPING)
        self.gains = self._sweep_back(plan, *models, _LEAST_DAMPING)[1]
        self._observer = models[0][:, 2 * self._skeleton.nv :]
        return plan

    def _try(self, plan: _Plan, changes: Array, gains: Array, cost: float) -> tuple[_Plan, float, float]:
        """The first cheaper plan, with its cost and the share of the changes that it took; else the same."""
        for share in _SHARES:
            try:
                trial = self._roll(plan.commands + share * changes, (plan, gains))
            except SimulationError:
                continue
            if (lower := self._total(trial)) < cost:
                return trial, lower, share
        return plan, cost, 0

    def _roll(self, commands: Array, feedback: tuple[_Plan, Array] | None = None) -> _Plan:
        simulation, commands = self._simulation, np.array(commands)
        simulation.restore(self._start)
        states = [(simulation.q, simulation.v, simulation.z)]
        for step in range(len(commands)):
            if feedback is not None:
                (plan, gains), (q, v, z) = feedback, states[-1]
                x = np.concatenate(
                    [self._skeleton.difference(plan.q[step], q), v - plan.v[step], z - plan.z[step]]
                )
                commands[step] = self._actuation.clipped(commands[step] + gains[step] @ x)
            simulation.step(**self._actuation.keywords(commands[step]))
            states.append((simulation.q, simulation.v, simulation.z))
        q, v, z = map(np.array, zip(*states, strict=True))
        return _Plan(q, v, z, commands)

    def _linearize(self, plan: _Plan) -> Array:
        """`[A, B]` of each step."""
        self._simulation.restore(self._start)
        spread, models = self._actuation.matrix("tau", "u"), []
        for commands in plan.commands:
            keywords = self._actuation.keywords(commands)
            A, B = self._simulation.linearize(**keywords)
            models.append(np.hstack([A, B @ spread]))
            self._simulation.step(**keywords)
        return np.array(models)

    def _running(self, t: Array, q: Array, v: Array, u: Array) -> Array:
        return np.hstack([_as_rows(self._residuals(t, q, v, u), "residuals", len(q)), self._walls(q)])

    def _last(self, t: Array, q: Array, v: Array, u: Array) -> Array:
        own = np.zeros((len(q), 0)) if self._final is None else _as_rows(self._final(q, v), "final", len(q))
        return np.hstack([own, self._walls(q)])

    def _walls(self, q: Array) -> Array:
        """Residuals that grow near the ends of the splines' domains."""
        low, high = self._domains.T
        shares = (q[:, self._places] - low) / (high - low)
        walls: Array = self._wall * (shares - np.clip(shares, _MARGIN, 1 - _MARGIN)) / _MARGIN
        return walls

    def _outside(self, q: Array) -> str:
        """The name of a coordinate that leaves its domain, if any does."""
        (low, high), own = self._domains.T, q[:, self._places]
        places = self._places[((own < low) | (own > high)).any(axis=0)]
        return self._skeleton.position_names[places[0]] if len(places) else ""

    def _stages(self, plan: _Plan) -> list[tuple[Callable[..., Array], Array, Array, Array, Array]]:
        """Each function of residuals, with its arguments along the plan."""
        times = self._dt * np.arange(len(plan.q), dtype=np.float64)
        return [
            (self._running, times[:-1], plan.q[:-1], plan.v[:-1], plan.commands),
            (self._last, times[-1:], plan.q[-1:], plan.v[-1:], plan.commands[-1:]),
        ]

    def _total(self, plan: _Plan) -> float:
        return float(sum(np.square(function(*rows)).sum() for function, *rows in self._stages(plan)))

    def _expand(self, plan: _Plan) -> tuple[Array, Array]:
        """Half the gradient of each row's cost by `[x, u]`, and half its Gauss-Newton curvature."""
        nv, nz, inputs = self._skeleton.nv, plan.z.shape[1], len(self._actuation)
        shifts = _SPAN * np.vstack([np.eye(2 * nv + inputs), -np.eye(2 * nv + inputs)])
        gradients, curvatures = [], []
        for function, t, q, v, u in self._stages(plan):
            near = (
                self._skeleton.integrate(q[:, None], shifts[:, :nv]),
                v[:, None] + shifts[:, nv : 2 * nv],
                u[:, None] + shifts[:, 2 * nv :],
            )
            values = function(np.repeat(t, len(shifts)), *(each.reshape(-1, each.shape[-1]) for each in near))
            ahead, behind = np.split(values.reshape(len(t), len(shifts), values.shape[1]), 2, axis=1)
            slopes = (
                np.insert((ahead - behind) / (2 * _SPAN), [2 * nv] * nz, 0, axis=1)
                if nz
                else (ahead - behind) / (2 * _SPAN)
            )
            gradients.append((slopes @ function(t, q, v, u)[..., None])[..., 0])
            curvatures.append(slopes @ slopes.transpose(0, 2, 1))
        return np.concatenate(gradients), np.concatenate(curvatures)

    def _sweep_back(
        self, plan: _Plan, models: Array, costs: tuple[Array, Array], damping: float
    ) -> tuple[Array, Array]:
        """The changes of the commands, and the feedback gains."""
        (gradients, curvatures), (steps, n, _) = costs, models.shape
        slope, curvature = gradients[-1, :n], curvatures[-1, :n, :n]
        changes, gains = np.zeros(plan.commands.shape), np.zeros((*plan.commands.shape, n))
        for step in reversed(range(steps)):
            g = gradients[step] + slope @ models[step]
            H = curvatures[step] + models[step].T @ curvature @ models[step]
            own = np.diag(H)[n:]
            damped = H[n:, n:] + np.diag(damping * (own + own.mean()) + 1e-300)
            low, high = self._actuation.ranges.T - plan.commands[step]
            changes[step], free = minimise(damped, g[n:], low, high)
            gains[step, free] = -np.linalg.solve(damped[free][:, free], H[n:, :n][free])
            change, closed = changes[step], np.vstack([np.eye(n), gains[step]])
            slope, curvature = closed.T @ (g + H[:, n:] @ change), closed.T @ H @ closed
        return changes, gains


def _as_rows(values: ArrayLike, name: str, count: int) -> Array:
    rows = as_array(values, name)
    if rows.shape[:1] != (count,):
        raise InputError(
            f"{name} must return a row for each of the {count} rows of q, got shape {rows.shape}"
        )
    return rows.reshape(count, -1)


def _domains(skeleton: Skeleton) -> tuple[Any, Array]:
    """The entries of `q` that a spline's domain bounds and no stop or lock keeps in it, and those domains."""
    places, domains = [], []
    for body, name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
        joint, first = body.joint, skeleton.q_slice(name).start
        for k, (low, high) in enumerate(joint.domain):
            own = k if joint.nq == joint.nv else None
            is_kept = own is not None and (
                joint._closed[own]
                or joint.locked[own]
                or (
                    joint.limit_stiffness is None
                    and low <= joint._ranges[own, 0]
                    and joint._ranges[own, 1] <= high
                )
            )
            if np.isfinite(high - low) and not is_kept:
                places.append(first + k)
                domains.append((low, high))
    return np.array(places, int), np.reshape(domains, (-1, 2))
