"""A trajectory, with what was measured beside it, and the moments at which a view shows it."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from condyle._types import Array
from condyle.errors import InputError
from condyle.run._trajectory import Trajectory
from condyle.viewer._geometry import spread_evenly
from condyle.viewer._scene import Indices

#: A long motion is thinned to this many frames, and to this many poses in all, which take 28 bytes each.
_MOST_FRAMES, _MOST_POSES = 3001, 400_000


@runtime_checkable
class Trial(Protocol):
    """Anything that has this method can be shown, saved as a view and overlaid, as a trajectory can."""

    def _motion_to_show(self) -> dict[str, Any]:
        """The fields of a `Motion`."""


@dataclass(frozen=True)
class Motion:
    """Each array has a row for each of the trajectory's, and is in the world's frame."""

    trajectory: Trajectory
    markers: Array | None = None  # (N, m, 3) in metres, NaN for a gap
    force_points: Array | None = None  # (N, k, 3) in metres: where each of `forces` acts
    forces: Array | None = None  # (N, k, 3) in newtons; zero or NaN draws nothing
    activations: Array | None = None  # (N, muscles), from 0 to 1, in place of the trajectory's own

    def __post_init__(self) -> None:
        if not len(self.trajectory.t) or (np.diff(self.trajectory.t) <= 0).any():
            raise InputError("a trajectory can be shown only if it has rows and its times increase")

    def poses_per_frame(self) -> float:
        """The bytes that a frame takes, counted in poses."""
        contacts = self.trajectory.contacts
        arrows = np.mean([len(contacts[row]) for row in spread_evenly(len(contacts), 50)])
        arrows += 0 if self.forces is None else self.forces.shape[1]
        dots = 0 if self.markers is None else self.markers.shape[1]
        skeleton = self.trajectory.skeleton
        on_paths = sum(stop - start for _, start, stop in skeleton._path_lines())
        return float(len(skeleton.bodies) + 1 + 6 * arrows + 3 * dots + on_paths / 2)

    def activations_at(self, rows: Indices) -> Array | None:
        """`(rows, muscles)`, if they were given or a run recorded them."""
        if self.activations is not None:
            return self.activations[rows]
        skeleton, z = self.trajectory.skeleton, self.trajectory.z
        if not z.size or z.shape[1] != len(skeleton.state_names):
            return None
        columns = {name: column for column, name in enumerate(skeleton.state_names)}
        return np.asarray(z[rows][:, [columns[f"{name}.activation"] for name in skeleton.muscle_names]])

    def rows_at(self, times: Array) -> Indices:
        """The nearest rows."""
        t = self.trajectory.t
        return np.rint(np.interp(times, t, np.arange(len(t)))).astype(np.int64)

    def q_at(self, times: Array) -> Array:
        """The positions, interpolated between the rows and held beyond them."""
        skeleton, t, q = self.trajectory.skeleton, self.trajectory.t, self.trajectory.q
        fractions, rows = np.modf(np.interp(times, t, np.arange(len(t))))
        before = rows.astype(np.int64)
        if not fractions.any():
            return q[before]
        steps = skeleton.difference(q[before], q[np.minimum(before + 1, len(t) - 1)])
        return skeleton.integrate(q[before], fractions[:, None] * steps)


def motion_of(thing: object) -> Motion | None:
    if isinstance(thing, Trial):
        return Motion(**thing._motion_to_show())
    return Motion(thing) if isinstance(thing, Trajectory) else None


def times_to_show(motions: list[Motion], notes: list[str]) -> Array:
    """The first motion's times, with an overlay's where that lasts longer, thinned to fit in a page."""
    first, last = motions[0].trajectory.t, motions[-1].trajectory.t
    slack = np.diff(first).min() / 2 if len(first) > 1 else 0.0
    times = np.concatenate([last[last < first[0] - slack], first, last[last > first[-1] + slack]])
    if np.abs(first[[0, -1]] - last[[0, -1]]).max() > 2 * slack:
        spans = " and ".join(f"{t[0]:g} to {t[-1]:g} s" for t in (first, last))
        notes.append(f"the motions last from {spans}; each stands still outside its own times")
    most = _MOST_POSES // sum(motion.poses_per_frame() for motion in motions)
    rows = spread_evenly(len(times), int(np.clip(most, 2, _MOST_FRAMES)))
    if len(rows) < len(times):
        notes.append(f"one recorded row in {rows[1]} is shown")
    return times[rows]
