"""The poses that a caller passes to a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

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
    #: Rows that have a pose, and a coordinate if those are given.
    present: NDArray[np.bool_]
    #: The rows that are fitted: those present that do not merely repeat a neighbour.
    used: NDArray[np.bool_]
    #: The bone's name in messages, if there are several.
    bone: str | None = None
    #: What has been warned of so far.
    warnings: tuple[str, ...] = ()
    #: The coordinates unless they are to be found, with their unit and where they came from.
    q: Array | None = None
    unit: str = ""
    q_origin: str = "found from the poses"
    #: The Cardan sequence whose first angle `q` is.
    sequence: str | None = None
    #: `(trials, 2, 4, 4)`, if the trials have been aligned.
    offsets: Array | None = None
    #: The range of each coordinate, if not that of the poses.
    domain: list[list[float]] | None = None

    def at(self, q: Array) -> "Measured":
        """The poses at these coordinates, less those that have none."""
        present = self.present & ~np.isnan(q).any(axis=1)
        return replace(self, q=q, present=present, used=self.used & present)._checked()

    def warned(self, message: str) -> "Measured":
        """Warn, and keep the message for the fit."""
        _warn(message if self.bone is None else f"{self.bone}: {message}")
        return replace(self, warnings=(*self.warnings, message))

    def _checked(self) -> "Measured":
        poses = self.poses[self.present]
        if len(poses) < 2:
            raise InputError(f"too few poses: {len(poses)} of the {len(self.poses)} are not missing")
        if (poses == poses[0]).all():
            raise InputError(f"the poses show no motion: all {len(poses)} are the same")
        return self

    def spread(self, values: Array) -> Array:
        """From values of the used rows to all rows: a repeat has its original's, and a missing row NaN."""
        runs = np.cumsum(np.r_[False, (self.poses[1:] != self.poses[:-1]).any(axis=(1, 2))])
        by_run = np.full((runs[-1] + 1, *values.shape[1:]), np.nan)
        by_run[runs[self.used]] = values
        spread: Array = by_run[runs]
        spread[self.used] = values
        spread[~self.present] = np.nan
        return spread


def read_measured(poses: object, bone: str | None = None) -> Measured:
    """Check one array of poses or a list of trials."""
    parts = _trials(poses)
    if (total := sum(len(part) for part in parts.values() if hasattr(part, "__len__"))) > MOST_POSES:
        raise InputError(f"a fit takes at most {MOST_POSES:,} poses, got {total:,}; pass every n-th")
    trials = [as_poses(part, name) for name, part in parts.items()]
    joined, sizes = np.concatenate(trials), [len(trial) for trial in trials]
    present = ~np.isnan(joined[:, 0, 0])
    used = present & ~np.concatenate([repeats(trial) for trial in trials])
    measured = Measured(joined, np.repeat(np.arange(len(sizes)), sizes), present, used, bone)._checked()
    for name, trial in zip(parts, trials, strict=True):
        if (lost := lost_frames(trial)).any():
            measured = measured.warned(f"{describe_lost(lost, name)}; the repeats do not weigh on the fit")
    if isinstance(poses, np.ndarray) and poses.ndim == 4 and 1 < sizes[0] < len(sizes) / 3:
        measured = measured.warned(
            f"poses of shape {poses.shape} are taken as {len(sizes)} trials of {sizes[0]} poses. If the "
            "second axis is bones, pass them by name to fit_complex; if these are trials, pass them as a list"
        )
    return measured


def depth(value: object) -> int:
    """The number of axes, judged by first entries alone, so that trials may differ in length."""
    if isinstance(value, list | tuple):
        return 1 + (depth(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _trials(poses: object) -> dict[str, object]:
    """Each trial by its name in messages."""
    if isinstance(poses, Mapping):
        raise InputError(
            f"poses must be those of one bone in another, got the bodies {', '.join(map(repr, poses))}; "
            "pass relative_poses(tracks[parent], tracks[child]), or tracks[child] if it is relative already"
        )
    if isinstance(poses, list | tuple | np.ndarray) and depth(poses) > 0:
        if not len(poses):
            raise InputError("too few poses: got none")
        if depth(poses) == 4:
            return {f"poses[{index}]": trial for index, trial in enumerate(poses)}
    return {"poses": poses}
