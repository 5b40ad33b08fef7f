"""Inverse dynamics, static optimisation and joint reactions for a block of frames."""

from collections.abc import Iterator

import numpy as np

from condyle._core.trial import loop_forces, recruit, rigid_forces
from condyle._types import Array
from condyle.model._skeleton import Skeleton
from condyle.run._measured import couplings_in_order


class Recruiter:
    """Shares the net moments among the muscles, the model's own actuators, its loops and the reserves."""

    def __init__(
        self, skeleton: Skeleton, muscles: bool, passive: bool, reserve: float, threads: int | None
    ) -> None:
        self.skeleton, self.passive, self.reserve, self.threads = skeleton, passive, reserve, threads
        self.muscles = skeleton.muscles if muscles else ()
        self.bounds = np.array(
            [(min(max(m.range[0], m.min_activation), m.range[1]), m.range[1]) for m in self.muscles]
            + [(-np.inf, np.inf) if each.range is None else each.range for each in skeleton.actuators]
        ).reshape(-1, 2)
        #: A lock bears whatever moment there is, so its coordinate asks nothing of the muscles.
        self.is_free = ~np.concatenate([body.joint.locked for body in skeleton.bodies])
        #: The free coordinates that a muscle has acted on so far.
        self.is_spanned = np.zeros(skeleton.nv, bool)
        by_coordinate, by_muscle = (skeleton.nv,), (len(self.muscles),)
        #: Of one frame's results. The shortfalls are the reserves without what actuators give.
        self.shapes = {
            **dict.fromkeys(("moments", "reserves", "shortfalls"), by_coordinate),
            **dict.fromkeys(("activations", "muscle_forces"), by_muscle),
            "reactions": (len(skeleton.bodies), 6),
        }

    def solve(self, q: Array, v: Array, a: Array, wrenches: dict[str, Array]) -> Iterator[tuple[str, Array]]:
        """Each of the results that `shapes` names."""
        skeleton, threads, count = self.skeleton, self.threads, len(self.muscles)
        moments = skeleton.inverse_dynamics(q, v, a, wrenches=wrenches, threads=threads)
        moments = self._folded(q, moments[:, None])[:, 0]
        arms, active, idle = self._muscles(q, v)
        gears = self._folded(q, np.tile(skeleton.actuator_matrix.T, (len(q), 1, 1)))
        columns = np.concatenate([active[:, :, None] * arms, gears], axis=1)
        wanted = moments - _combined(idle, arms)
        self.is_spanned |= arms.any(axis=(0, 1)) & self.is_free

        if skeleton.loops:
            # A loop gives, at no cost, any moment along its rows. Muscles are needed only for the rest.
            torques, pulls = loop_forces(skeleton, q)
            torques = self._folded(q, torques)
            inverse = np.linalg.pinv(torques * self.is_free, rcond=1e-8)
            rest = np.eye(skeleton.nv) - inverse @ (torques * self.is_free)
            commands = self._commands(columns @ rest, _combined(wanted, rest))
            forces = _combined(wanted - _combined(commands, columns), inverse)
            moments = moments - _combined(forces, torques)
            held = np.einsum("nr,nrbk->bnk", forces, pulls)
            wrenches = {
                name: wrenches.get(name, 0) + own for name, own in zip(skeleton.body_names, held, strict=True)
            }
        else:
            commands = self._commands(columns, wanted)

        tensions = commands[:, :count] * active + idle
        reserves = moments - _combined(tensions, arms)
        yield from {"moments": moments, "activations": commands[:, :count], "muscle_forces": tensions}.items()
        yield from {
            "reserves": reserves,
            "shortfalls": reserves - _combined(commands[:, count:], gears),
        }.items()
        yield (
            "reactions",
            skeleton.joint_reactions(
                q, v, a=a, wrenches=wrenches, muscle_forces=tensions if count else None, threads=threads
            ),
        )

    def _muscles(self, q: Array, v: Array) -> tuple[Array, Array, Array]:
        """The moment arms, the forces that full activation adds, and the forces without any."""
        if not self.muscles:
            return np.zeros((len(q), 0, self.skeleton.nv)), np.zeros((len(q), 0)), np.zeros((len(q), 0))
        arms = self.skeleton.moment_arms(q, threads=self.threads)
        lengths = self.skeleton.muscle_lengths(q, threads=self.threads)
        forces = rigid_forces(self.skeleton, lengths, -(arms @ v[:, :, None])[:, :, 0])
        # A fibre's damping may outweigh its spring, but a tendon cannot push.
        return arms, forces[..., 0], forces[..., 1].clip(0) * self.passive

    def _commands(self, columns: Array, wanted: Array) -> Array:
        if not self.muscles:
            return np.zeros(columns.shape[:2])
        rows = columns.any(axis=(0, 1)) & self.is_free
        return recruit(
            columns[:, :, rows] / self.reserve, wanted[:, rows] / self.reserve, self.bounds, self.threads
        )

    def _folded(self, q: Array, torques: Array) -> Array:
        """`(N, k, nv)`, with each follower's torque passed on to its leader, by virtual work."""
        for function, follower, leader in reversed(couplings_in_order(self.skeleton)):
            torques[:, :, leader.v] += (
                function.derivative(q[:, leader.q])[:, None] * torques[:, :, follower.v]
            )
            torques[:, :, follower.v] = 0
        return torques


def _combined(weights: Array, rows: Array) -> Array:
    """`weights @ rows`, frame by frame."""
    return np.asarray((weights[:, None] @ rows)[:, 0])
