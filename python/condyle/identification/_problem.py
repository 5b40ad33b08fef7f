"""The least squares behind `identify`: its unknowns, its runs, and what they determine."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from condyle._checks import as_tuple
from condyle._types import Array
from condyle.control._arguments import locked
from condyle.errors import InputError, SimulationError
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory

#: The step of a parameter's differences as a share of its size, and that of a start's in metres or radians.
_SPAN, _START_SPAN = 1e-2, 1e-3
#: The size of a parameter that starts at zero.
_SMALL = 0.01
#: A combination of parameters whose effect is below this share of their own effects is not determined; nor is
#: one below the second share that is also lost in the noise.
_DEPENDENT, _ALIKE = 1e-4, 1e-2
#: The standard errors come from this many rounds of wide differences. Each changes the motion by this share,
#: but no parameter by more than that share of its size.
_REFINEMENTS, _PROBE, _WIDEST = 2, 0.01, 0.3
_MOST_HALVINGS = 8
#: Nor is a parameter whose whole size moves the skeleton by less than this share of its motion.
_IDLE = 1e-6
#: The fields that may be negative.
_SIGNED = ("com", "com_x", "com_y", "com_z", "rest", "inertia", "inertia_xy", "inertia_xz", "inertia_yz")
#: Which of its six numbers each entry of an inertia is.
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


class Unknowns:
    """The named parameters as one vector."""

    def __init__(self, skeleton: Skeleton, parameters: Iterable[str]) -> None:
        names = (parameters,) if isinstance(parameters, str) else as_tuple(parameters, "parameters", str)
        if not names or len(set(names)) < len(names):
            raise InputError(f"parameters must name at least one, and none twice, got {list(names)}")
        self._entries: dict[str, Any] = {}
        self.labels: list[str] = []
        first: list[float] = []
        least: list[float] = []
        for name in names:
            value = np.array(skeleton.parameter(name))
            own = _SYMMETRIC if value.ndim == 2 else np.arange(value.size).reshape(value.shape)
            numbers = value[np.triu_indices(3)] if value.ndim == 2 else value.ravel()
            self._entries[name] = len(first) + own
            self.labels += [name] * len(numbers)
            first += numbers.tolist()
            least += [
                -np.inf if name.rpartition(".")[2] in _SIGNED or number < 0 else 0 for number in numbers
            ]
        self.first, self.least = np.array(first), np.array(least)
        self.sizes = np.where(self.first == 0, _SMALL, np.abs(self.first))

    def by_name(self, x: Array) -> dict[str, Any]:
        values = {name: x[..., entries] for name, entries in self._entries.items()}
        return {name: value if value.ndim else float(value) for name, value in values.items()}


class Trial:
    """One recording, and the runs that are compared with it."""

    def __init__(
        self,
        skeleton: Skeleton,
        recording: Trajectory,
        control: Any,
        options: dict[str, Any],
        fit_start: bool,
    ) -> None:
        if (recording.q.shape[1], recording.v.shape[1]) != (skeleton.nq, skeleton.nv):
            raise InputError(
                f"each recording must have the skeleton's nq={skeleton.nq}, got {recording.q.shape[1]}"
            )
        if callable(control):
            raise InputError("each of controls must be torques or a dict of step's keywords, not a function")
        rows = np.flatnonzero(recording.solved)
        if len(rows) < 2 or (np.diff(recording.t) <= 0).any():
            raise InputError("each recording must have at least two rows, at rising times")
        self.skeleton, self.t, self.q, self._v = (
            skeleton,
            recording.t[rows],
            recording.q[rows],
            recording.v[rows[0]],
        )
        places = (self.t - self.t[0]) / options["dt"]
        steps = max(int(np.ceil(places[-1] - 1e-6)), 1)
        self._before = np.minimum((places + 1e-6).astype(int), steps - 1)
        self._shares = (places - self._before)[:, None]
        inputs = dict(control) if isinstance(control, Mapping) else {"tau": control}
        z = recording.z[rows[0]] if recording.z.shape[1] == len(skeleton.state_names) > 0 else None
        self._options = {**inputs, **options, "steps": steps, "z": z, "progress": False}
        #: The entries of `[dq, dv]` of the start that are found.
        self.free = np.flatnonzero(np.tile(~locked(skeleton), 2) & fit_start)

    def states(self, values: Mapping[str, Any], starts: Array) -> tuple[Array, Array]:
        """`q` and `v` at the recording's times, for parameters and shifts of the start in rows."""
        skeleton, shifts = self.skeleton, np.zeros((len(starts), 2 * self.skeleton.nv))
        shifts[:, self.free] = starts
        q, v = skeleton.integrate(self.q[0], shifts[:, : skeleton.nv]), self._v + shifts[:, skeleton.nv :]
        if skeleton.loops or skeleton.couplings or skeleton.rolling:
            q = skeleton.assemble(q)
            v = skeleton.assemble_velocity(q, v)
        runs = skeleton.rollout(q, v, parameters=values, **self._options)
        if not runs.ok.all():
            raise SimulationError(f"a run failed, at about these parameters: {values}")
        (q0, q1), (v0, v1) = ((each[:, self._before], each[:, self._before + 1]) for each in (runs.q, runs.v))
        # A cubic through both ends of the step, with their velocities.
        s, dt = self._shares, self._options["dt"]
        way = s * s * (3 - 2 * s) * skeleton.difference(q0, q1) + dt * s * (1 - s) * ((1 - s) * v0 - s * v1)
        return skeleton.integrate(q0, way), v0 + s * (v1 - v0)

    def run(self, values: Mapping[str, Any], start: Array) -> Trajectory:
        q, v = self.states(values, start[None])
        return Trajectory(self.skeleton, self.t, q[0], v[0])


class Problem:
    """The unknowns are the parameters, and then the shift of each trial's start."""

    def __init__(self, unknowns: Unknowns, trials: list[Trial], weights: Array) -> None:
        self._unknowns, self._trials, self.weights = unknowns, trials, weights
        self._ends = np.cumsum([len(unknowns.first), *(len(trial.free) for trial in trials)])
        extra = self._ends[-1] - self._ends[0]
        self.first, self.least = (
            np.r_[unknowns.first, np.zeros(extra)],
            np.r_[unknowns.least, [-np.inf] * extra],
        )
        if not weights.any():
            raise InputError("weights must not all be zero")

    def starts(self, x: Array) -> list[Array]:
        return np.split(x, self._ends, axis=-1)[1:-1]

    def _misses(self, index: int, x: Array, share: float) -> Array:
        """Of one trial, for each row of `x`."""
        trial, values = self._trials[index], self._unknowns.by_name(x[:, : self._ends[0]])
        rows = max(round(share * len(trial.q)), 2)
        q, _ = trial.states(values, self.starts(x)[index])
        misses: Array = trial.skeleton.difference(trial.q[:rows], q[:, :rows]) * self.weights
        return misses[..., self.weights > 0].reshape(len(x), -1)

    def residuals(self, x: Array, share: float, is_first: bool = False) -> Array:
        try:
            return np.concatenate(
                [self._misses(index, x[None], share)[0] for index in range(len(self._trials))]
            )
        except (InputError, SimulationError):
            if is_first:
                raise
            # Such as an inertia that no body can have. The search then takes a shorter step.
            rows = sum(max(round(share * len(trial.q)), 2) for trial in self._trials)
            return np.full(rows * np.count_nonzero(self.weights), np.inf)

    def slopes(self, x: Array, share: float) -> Array:
        """Central differences, from one batch of rollouts for each trial."""
        count, blocks = self._ends[0], []
        spans = np.full(len(x), _START_SPAN)
        spans[:count] = _SPAN * np.maximum(np.abs(x[:count]), 0.1 * self._unknowns.sizes)
        ahead, behind = (
            x + np.diag(spans),
            np.maximum(x - np.diag(spans), np.minimum(x, self.least + 1e-9 * spans)),
        )
        for index in range(len(self._trials)):
            own = np.r_[:count, self._ends[index] : self._ends[index + 1]]
            more, less = np.split(self._misses(index, np.vstack([ahead[own], behind[own]]), share), 2)
            blocks.append(np.zeros((more.shape[1], len(x))))
            blocks[-1][:, own] = (more - less).T / np.diag(ahead - behind)[own]
        return np.vstack(blocks)

    def held_residuals(self, x: Array, share: float, hold: float) -> Array:
        unknowns = self._unknowns
        return np.concatenate(
            [self.residuals(x, share), hold * (x[: self._ends[0]] - unknowns.first) / unknowns.sizes]
        )

    def held_slopes(self, x: Array, share: float, hold: float) -> Array:
        return np.vstack(
            [self.slopes(x, share), hold * np.eye(self._ends[0], len(x)) / self._unknowns.sizes[:, None]]
        )

    def standard_errors(self, x: Array) -> tuple[Array, str]:
        """Of the parameters, with the names of those that they exceed. Raises for those that have none."""
        count, labels = self._ends[0], np.array(self._unknowns.labels)
        residuals, (own, of_starts) = self.residuals(x, 1.0), np.hsplit(self.slopes(x, 1.0), [count])
        ways = [trial.skeleton.difference(trial.q[0], trial.q) for trial in self._trials]
        motion = float(np.linalg.norm(np.concatenate(ways) * self.weights))
        sizes, effects = np.maximum(np.abs(x[:count]), self._unknowns.sizes), np.linalg.norm(own, axis=0)
        if (is_idle := (effects * sizes <= _IDLE * motion) | (not motion)).any():
            names = _listed(labels[is_idle])
            raise InputError(f"the recordings do not determine {names}: their motion does not depend on it")
        if len(residuals) <= len(x):
            raise InputError(f"{len(residuals)} recorded numbers do not determine {len(x)} unknowns")

        for remaining in reversed(range(_REFINEMENTS + 1)):
            # Only what no other start could explain counts.
            by_starts = np.linalg.lstsq(of_starts, own, rcond=1e-7)[0]
            _, strengths, directions = np.linalg.svd((own - of_starts @ by_starts) / effects, False)
            if remaining:
                shifts = directions / effects
                widest = _WIDEST / np.abs(shifts / sizes).max(axis=1)
                shifts *= np.minimum(_PROBE * motion / np.maximum(strengths, 1e-100), widest)[:, None]
                own = self._slopes_along(x, np.hstack([shifts, -shifts @ by_starts.T]), of_starts)
        noise = np.sqrt(residuals @ residuals / (len(residuals) - len(x)))
        # For each combination, how far a standard error along it moves a parameter, in sizes of that.
        spreads = noise * np.abs(directions / (effects * sizes)).max(axis=1) / np.maximum(strengths, 1e-100)
        if (is_weak := (strengths < _DEPENDENT) | ((strengths < _ALIKE) & (spreads > 1))).any():
            names = _listed(labels[np.linalg.norm(directions[is_weak], axis=0) > 0.01])
            raise InputError(
                f"the recordings do not determine {names}: a change of one is made up for by the others "
                "or by the start; leave one out, or add a recording under a known load"
            )
        errors = noise * np.linalg.norm(directions / strengths[:, None], axis=0) / effects
        return errors, _listed(labels[errors > sizes])

    def _slopes_along(self, x: Array, shifts: Array, of_starts: Array) -> Array:
        """The slopes by the parameters, from differences along a basis of `shifts`.

        Where friction or a contact switches, a run jumps a little with its parameters. In narrow
        differences that would pass for information about a combination which has no effect.
        """
        count = self._ends[0]
        for remaining in reversed(range(_MOST_HALVINGS)):
            ends = np.maximum(np.vstack([x + shifts, x - shifts]), np.minimum(x, self.least + 1e-12))
            try:
                misses = np.hstack([self._misses(index, ends, 1.0) for index in range(len(self._trials))])
                break
            except (InputError, SimulationError):
                if not remaining:
                    raise
                shifts = shifts / 2
        moved, changes = ends[:count] - ends[count:], misses[:count] - misses[count:]
        slopes: Array = np.linalg.solve(moved[:, :count], changes - moved[:, count:] @ of_starts.T).T
        return slopes


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in dict.fromkeys(names))
