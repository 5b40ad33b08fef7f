"""Finding the commands, and if need be the position, at which a skeleton stays at rest."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from condyle._checks import as_number
from condyle._types import Array, ArrayLike
from condyle.control._actuation import Actuation
from condyle.control._arguments import as_model, as_vector, locked, on_trial
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._contacts import Contact
from condyle.run._simulation import Simulation

#: The step, in seconds, that tries a position. Gravity closes a gap of some millimetres in it.
_PROBE = 0.02
#: The change of position, in metres or radians, that costs as much as a command's whole range.
_SHIFT = 0.02
#: The activation from which muscles start, so that they can pull both more and less.
_TONE = 0.1
#: The torque that may be lacking, as a share of the largest that gravity gives: when the search ends, and at
#: all.
_FOUND, _TOLERATED = 1e-9, 1e-4
#: As a share of what is lacking, it keeps each round short in the directions that hardly matter.
_DAMPING, _LEAST_DAMPING = 0.1, 1e-3
#: How much more a contact's gap counts than the balance, and the gap in metres that counts as closed.
_FIRM, _CLOSED = 1e3, 1e-9
#: In the first rounds only the commands change, since the slopes of a skeleton that collapses mislead.
_FIRST_ROUNDS, _MOST_ROUNDS = 3, 40


class Rest(NamedTuple):
    q: Array
    z: Array
    commands: Array


def equilibrium(
    skeleton: Skeleton,
    q: ArrayLike | None = None,
    *,
    actuated: Iterable[str] | None = None,
    margin: float = 0.1,
) -> Array:
    """A position near `q`, by default the neutral one, that constant commands can hold still: `(nq,)`.

    Each coordinate is first moved off its limits by the share `margin` of its range, so that a controller
    can move it both ways, and a floating base is lowered or raised until it just touches something. The
    position then changes as little as it must, keeping its contacts, loops and couplings. If that finds
    none, joints may rest on their stops. `actuated` is as in `LQR`. Dry friction is not counted on.
    """
    start = as_model(skeleton).neutral() if q is None else as_vector(q, "q", skeleton.nq)
    if as_number(margin, "margin", least=0) >= 0.5:
        raise InputError(f"margin must be less than 0.5, got {margin:g}")
    actuation = Actuation(skeleton, actuated)

    def search(margin: float) -> Array:
        own = _Search(skeleton, actuation, _PROBE, ("friction",), margin)
        inside = skeleton.integrate(start, np.clip(0, *own.room(start).T) * ~locked(skeleton))
        return own.run(_landed(skeleton, skeleton.assemble(inside)), may_move=True).q

    with on_trial():
        with suppress(InputError):
            return search(margin)
        return search(0)


def holding(skeleton: Skeleton, q: Array, actuation: Actuation, dt: float) -> tuple[Simulation, Array]:
    """A simulation at rest at `q` and the commands that hold it, or an error that names what is lacking.

    It leaves out dry friction, and the stops if the commands can do without them: either would hide from
    a linear model what the commands do.
    """

    def search(*ignore: str) -> tuple[Simulation, Array]:
        own = _Search(skeleton, actuation, dt, ignore, 0)
        rest = own.run(q, may_move=False)
        return own.simulation(rest), rest.commands

    with on_trial():
        with suppress(InputError):
            return search("friction", "limits")
        return search("friction")


class _Search:
    """Gauss-Newton on the velocity that one step from rest leaves."""

    def __init__(
        self, skeleton: Skeleton, actuation: Actuation, dt: float, ignore: tuple[str, ...], margin: float
    ) -> None:
        self._skeleton, self._actuation, self._dt = skeleton, actuation, dt
        self._ignore, self._margin = ignore, margin
        self._spread, self._free = actuation.matrix("tau", "u"), ~locked(skeleton)
        muscles = [skeleton.command_names.index(name) for name in skeleton.muscle_names]
        #: From the inputs to the muscles' commands.
        self._to_muscles = actuation.matrix("u")[muscles]
        owners = {
            f"{name}.{field}" for name in skeleton.muscle_names for field in ("activation", "fiber_length")
        }
        self._of_muscles = np.array([name in owners for name in skeleton.state_names], bool)

    def simulation(self, rest: Rest) -> Simulation:
        return Simulation(
            self._skeleton, self._dt, q=rest.q, z=rest.z, method="implicit", ignore=self._ignore
        )

    def run(self, q: Array, may_move: bool) -> Rest:
        skeleton, actuation = self._skeleton, self._actuation
        commands = actuation.clipped(actuation.idle + _TONE * self._to_muscles.sum(axis=0))
        rest, still = self._settled(q, skeleton.initial_state(q), commands), np.zeros(skeleton.nv)
        torque = max(np.abs(skeleton.inverse_dynamics(q, still, still)).max(initial=0), 1e-3)
        best = (np.inf, still, False, rest)
        for number in range(_MOST_ROUNDS):
            simulation = self.simulation(rest)
            slopes = simulation.linearize(**actuation.keywords(rest.commands))
            simulation.step(**actuation.keywords(rest.commands))
            weights = skeleton.mass_matrix(rest.q) * self._free[:, None] / (self._dt * torque)
            lacking = weights @ simulation.v
            moved = np.abs(skeleton.difference(rest.q, simulation.q)).max() if may_move else 0
            size = max(np.abs(lacking).max(), moved / _SHIFT)
            # Contacts creep a little, which no command can mend.
            has_stalled = best[0] < min(_TOLERATED, 2 * size)
            if size < best[0]:
                best = (size, lacking * torque, bool(simulation.contacts), rest)
            if size < _FOUND or has_stalled:
                break
            rest = self._improved(
                rest, simulation, slopes, (weights, torque), may_move and number >= _FIRST_ROUNDS
            )
        size, lacking, is_touching, rest = best
        if size > _TOLERATED:
            raise InputError(self._explain(lacking, is_touching, may_move))
        return rest

    def _settled(self, q: Array, z: Array, commands: Array) -> Rest:
        """With the muscles as they become under these commands."""
        if self._of_muscles.any():
            ranges = np.array([muscle.range for muscle in self._skeleton.muscles])
            activation = np.clip(self._to_muscles @ commands, *ranges.T)
            z = np.where(self._of_muscles, self._skeleton.initial_state(q, activation=activation), z)
        return Rest(q, z, commands)

    def _improved(
        self,
        rest: Rest,
        after: Simulation,
        slopes: tuple[Array, Array],
        scales: tuple[Array, float],
        may_move: bool,
    ) -> Rest:
        skeleton, (A, B), (weights, torque), nv = self._skeleton, slopes, scales, self._skeleton.nv
        # The columns are the step's change of state, and its slopes by the position and by the inputs.
        change = np.concatenate([skeleton.difference(rest.q, after.q), after.v, after.z - rest.z])
        system = np.column_stack([change, A[:, :nv] - np.eye(len(A), nv), B @ self._spread])
        to_z = np.linalg.lstsq(np.eye(len(rest.z)) - A[2 * nv :, 2 * nv :], system[2 * nv :], rcond=None)[0]
        system = system[: 2 * nv] + A[: 2 * nv, 2 * nv :] @ to_z
        rows = [weights @ system[nv:]]
        if may_move:
            gaps = [
                np.r_[each.gap, self._opening(rest.q, each), 0 * rest.commands] for each in after.contacts
            ]
            rows += [system[:nv] / _SHIFT, np.reshape(gaps, (-1, system.shape[1])) * _FIRM / _SHIFT]
        system = np.vstack(rows)

        ranges = self._actuation.ranges
        gears = np.abs(self._spread[:nv]).max(axis=0)
        spans = np.where(gears > 0, torque / np.maximum(gears, 1e-300), 1.0)
        units = np.r_[np.full(nv, _SHIFT), np.minimum(spans, ranges[:, 1] - ranges[:, 0])]
        room = np.vstack([self.room(rest.q), ranges - rest.commands[:, None]])
        used = np.r_[self._free & may_move, np.ones(len(ranges), bool)] & (room[:, 0] < room[:, 1])
        damping = max(_DAMPING * np.abs(system[:nv, 0]).max(), _LEAST_DAMPING)
        matrix = np.vstack([system[:, 1:][:, used] * units[used], damping * np.eye(used.sum())])
        target = np.r_[-system[:, 0], np.zeros(used.sum())]
        step, bounds = np.zeros(len(units)), room[used].T / units[used]
        step[used] = lsq_linear(matrix, target, (bounds[0], bounds[1]), method="bvls").x * units[used]

        # A longer way would lose the contacts.
        step /= max(1, np.abs(step[:nv]).max() / (2 * _SHIFT))
        q = self._closed(rest, step[:nv]) if may_move else rest.q
        return self._settled(
            q, rest.z + to_z @ np.r_[1, step], self._actuation.clipped(rest.commands + step[nv:])
        )

    def _closed(self, rest: Rest, shift: Array) -> Array:
        """The position after a shift, with the gaps that its curvature opened closed again."""
        skeleton = self._skeleton
        for _ in range(_FIRST_ROUNDS + 1):
            rest = rest._replace(q=skeleton.assemble(skeleton.integrate(rest.q, shift)))
            simulation = self.simulation(rest)
            simulation.step(**self._actuation.keywords(rest.commands))
            gaps = np.array([contact.gap for contact in simulation.contacts])
            if np.abs(gaps).max(initial=0) < _CLOSED:
                break
            slopes = np.array(
                [self._opening(rest.q, contact) * self._free for contact in simulation.contacts]
            )
            shift = np.linalg.lstsq(slopes, -gaps, rcond=1e-3)[0]
        return rest.q

    def _opening(self, q: Array, contact: Contact) -> Array:
        """The slope of a contact's gap."""
        skeleton, poses, slope = self._skeleton, self._skeleton.body_poses(q), np.zeros(self._skeleton.nv)
        for body, sign in ((contact.body_a, -1), (contact.body_b, 1)):
            if body is not None:
                point = np.linalg.solve(poses[skeleton._body_index(body)], np.r_[contact.point, 1])[:3]
                slope += sign * contact.normal @ skeleton.jacobian(q, body, point)[3:]
        return slope

    def room(self, q: Array) -> Array:
        """How far each coordinate may move within its limits and their margins, `(nv, 2)`."""
        room = np.concatenate([body.joint._ranges for body in self._skeleton.bodies])
        spans = room[:, 1] - room[:, 0]
        room += self._margin * np.outer(np.where(np.isfinite(spans), spans, 0), [1, -1])
        for at_q, at_v, _ in self._skeleton._blocks():
            room[at_v] -= q[at_q]
        return room

    def _explain(self, lacking: Array, is_touching: bool, has_moved: bool) -> str:
        worst = np.abs(lacking).argmax()
        name = self._skeleton.coordinate_names[worst]
        how = f"{name!r} lacks {abs(lacking[worst]):.3g}, {'on its' if is_touching else 'with no'} contacts"
        if has_moved:
            return f"there is no equilibrium near q that the actuators can hold: at best {how}"
        return (
            f"q must be an equilibrium that the actuators can hold, but {how}; "
            "cd.control.equilibrium(skeleton, q) looks for one nearby"
        )


def _landed(skeleton: Skeleton, q: Array) -> Array:
    """With each floating base moved along gravity until its tree just touches something else."""
    if not skeleton.gravity.any():
        return q
    down = np.r_[0, 0, 0, skeleton.gravity / np.linalg.norm(skeleton.gravity)]
    for root in (body.name for body in skeleton.bodies if body.parent is None):
        tree: set[str | None] = {root}
        while children := {body.name for body in skeleton.bodies if body.parent in tree} - tree:
            tree |= children
        jacobian = skeleton.jacobian(q, root) * ~locked(skeleton)
        way = np.linalg.lstsq(jacobian, down, rcond=None)[0].astype(np.float64)
        if np.allclose(jacobian @ way, down):
            q = skeleton.integrate(q, way * _depth_of_touch(skeleton, q, way, tree))
    return q


def _depth_of_touch(skeleton: Skeleton, q: Array, way: Array, tree: set[str | None]) -> float:
    """How far along the `way` the tree begins to touch, or zero if it never does."""

    def touches(depth: float) -> bool:
        start = skeleton.integrate(q, way * depth)
        simulation = Simulation(skeleton, 1e-6, q=start, method="implicit", ignore=("loops", "couplings"))
        simulation.step()
        return any((each.body_a in tree) != (each.body_b in tree) for each in simulation.contacts)

    near, is_inside = 0.0, touches(0)
    for far in np.geomspace(1e-3, 10, 60) * (-1 if is_inside else 1):
        if touches(far) != is_inside:
            break
        near = far
    else:
        return 0
    for _ in range(24):
        middle = (near + far) / 2
        near, far = (middle, far) if touches(middle) == is_inside else (near, middle)
    return float(max(near, far))
