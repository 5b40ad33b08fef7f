"""The poses and coordinates that a caller passes to a fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError, _warn
from condyle.measurements._poses import as_poses, describe_lost, lost_frames, repeats

#: The most poses that one fit takes.
MOST_POSES = 2_000_000


@dataclass(frozen=True)
class Measured:
    """All trials, concatenated."""

    poses: Array
    trials: NDArray[np.intp]
    q: Array | None
    #: Rows that have a pose, and a coordinate if those are given.
    present: NDArray[np.bool_]
    #: The rows that are fitted: those present that do not merely repeat a neighbour.
    used: NDArray[np.bool_]

    def spread(self, values: Array) -> Array:
        """From values of the used rows to all rows: a repeat has its original's, and a missing row NaN."""
        runs = np.cumsum(np.r_[False, (self.poses[1:] != self.poses[:-1]).any(axis=(1, 2))])
        by_run = np.full((runs[-1] + 1, *values.shape[1:]), np.nan)
        by_run[runs[self.used]] = values
        spread: Array = by_run[runs]
        spread[self.used] = values
        spread[~self.present] = np.nan
        return spread


def read_measured(poses: object, q: object, dof: int) -> Measured:
    """Check one array of poses or a list of trials, and their coordinates if given."""
    parts = _trials(poses)
    if (total := sum(len(part) for part in parts.values() if hasattr(part, "__len__"))) > MOST_POSES:
        raise InputError(f"a fit takes at most {MOST_POSES:,} poses, got {total:,}; pass every n-th")
    trials = [as_poses(part, name) for name, part in parts.items()]
    joined = np.concatenate(trials)
    sizes = [len(trial) for trial in trials]
    coordinates = None if q is None else _coordinates(q, sizes, dof)
    present = ~np.isnan(joined[:, 0, 0])
    if coordinates is not None:
        present &= ~np.isnan(coordinates).any(axis=1)
    if present.sum() > 1 and (joined[present] == joined[present][0]).all():
        raise InputError(f"the poses show no motion: all {present.sum()} are the same")
    if present.sum() < 2:
        raise InputError(f"too few poses: {present.sum()} of the {len(joined)} are not missing")
    for name, trial in zip(parts, trials, strict=True):
        if (lost := lost_frames(trial)).any():
            _warn(f"{describe_lost(lost, name)}; the repeats do not weigh on the fit")
    repeated = np.concatenate([repeats(trial) for trial in trials])
    return Measured(
        joined, np.repeat(np.arange(len(sizes)), sizes), coordinates, present, present & ~repeated
    )


def _depth(value: object) -> int:
    """The number of axes, judged by first entries alone, so that trials may differ in length."""
    if isinstance(value, list | tuple):
        return 1 + (_depth(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _trials(poses: object) -> dict[str, object]:
    """Each trial by its name in messages."""
    if isinstance(poses, Mapping):
        raise InputError(
            f"poses must be those of one bone in another, got the bodies {', '.join(map(repr, poses))}; "
            "pass relative_poses(tracks[parent], tracks[child]), or tracks[child] if it is relative already"
        )
    if isinstance(poses, list | tuple | np.ndarray) and _depth(poses) > 0:
        if not len(poses):
            raise InputError("too few poses: got none")
        if _depth(poses) == 4:
            return {f"poses[{index}]": trial for index, trial in enumerate(poses)}
    return {"poses": poses}


def _coordinates(q: object, sizes: list[int], dof: int) -> Array:
    """`(N, dof)` from one array for all trials, or from one for each."""
    per_trial = (
        isinstance(q, list | tuple | np.ndarray) and _depth(q) > 1 and len(q) == len(sizes) != sum(sizes)
    )
    if per_trial and isinstance(q, list | tuple | np.ndarray):
        parts = [
            _columns(part, f"q[{k}]", size, dof) for k, (part, size) in enumerate(zip(q, sizes, strict=True))
        ]
        return np.concatenate(parts)
    return _columns(q, "q", sum(sizes), dof)


def _columns(value: object, name: str, count: int, dof: int) -> Array:
    array = as_array(value, name, nan=True)
    if array.shape != (count, dof) and (dof > 1 or array.shape != (count,)):
        wanted = f"({count},) or ({count}, 1)" if dof == 1 else f"({count}, {dof})"
        raise InputError(f"{name} must have shape {wanted}, a row for each pose, got {array.shape}")
    return array.reshape(count, dof)
