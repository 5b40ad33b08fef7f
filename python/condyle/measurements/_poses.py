"""Arrays of measured poses: checking them, finding lost frames, and one bone's pose in another."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, _warn

#: A measured rotation is repaired if no entry is further than this from the nearest rotation's.
RIGID_TOLERANCE = 1e-2
#: So many identical poses in a row are a tracker's mark for lost frames. Two may be a turning point.
_LOST_RUN = 3
#: So many poses are worked on at a time, which keeps them in the cache. A power of two is slower.
BLOCK = 2000
_LAST_ROW = np.array([[0.0], [0.0], [0.0], [1.0]])

#: Makes the error for a row, from the reason why it is no rigid pose.
Refusal = Callable[[int, str], Exception]


def repaired(matrices: Array, refuse: Refusal) -> Array:
    """Exactly rigid `(N, 4, 4)` poses, all NaN where any entry was."""
    poses = np.empty(matrices.shape)
    for start in range(0, len(poses), BLOCK):
        entries = matrices[start : start + BLOCK].transpose(1, 2, 0).copy()
        repair(entries, refuse, start)
        poses[start : start + BLOCK] = entries.transpose(2, 0, 1)
    return poses


def repair(entries: Array, refuse: Refusal, first_row: int) -> None:
    """Do the same in place, to matrices that are stored entry by entry, `(4, 4, N)`."""
    sizes = np.maximum(entries.max(axis=(0, 1)), -entries.min(axis=(0, 1)))
    if (missing := np.isnan(sizes)).any():
        entries[:, :, missing] = np.eye(4)[:, :, None]
    for k in np.flatnonzero(np.abs(entries[3] - _LAST_ROW).max(axis=0) > 1e-6)[:1]:
        raise refuse(first_row + k, f"its last row is {entries[3, :, k].tolist()}, not [0, 0, 0, 1]")
    for k in np.flatnonzero(sizes > 1e12)[:1]:
        raise refuse(first_row + k, f"it holds {sizes[k]:g}; mark a missing frame with NaN")
    rotations = entries[:3, :3]
    excess = _excess(rotations)
    errors = np.abs(excess).max(axis=(0, 1))
    # A matrix is no further from the nearest rotation than three times its largest excess.
    if len(doubted := np.flatnonzero(errors > RIGID_TOLERANCE / 3)):
        given = rotations[:, :, doubted].transpose(2, 0, 1)
        left, _, right = np.linalg.svd(given)
        distances = np.abs(left @ right - given).max(axis=(1, 2))
        for k in np.flatnonzero(distances > RIGID_TOLERANCE * (1 + 1e-9))[:1]:
            reason = f"its rotation is scaled or sheared: {distances[k]:.2g} from orthonormal"
            raise refuse(first_row + doubted[k], f"{reason}, where {RIGID_TOLERANCE:g} is repaired")
    x, y, z = rotations
    handedness = sum(x[k] * (y[k - 2] * z[k - 1] - y[k - 1] * z[k - 2]) for k in range(3))
    for k in np.flatnonzero(handedness < 0)[:1]:
        raise refuse(first_row + k, "its rotation is a reflection (determinant -1)")
    # The nearest rotation is R (I + E)^(-1/2) = R (I - E/2 + 3E²/8 - …), where E = RᵀR - I.
    while errors.max() > 1e-14:
        # A row's result must not depend on its neighbours, or equal poses would come to differ.
        excess *= errors > 1e-14
        rotations += np.einsum(
            "ijn,jkn->ikn", rotations, 0.375 * np.einsum("ijn,jkn->ikn", excess, excess) - 0.5 * excess
        )
        if errors.max() < 3e-6:
            break
        excess = _excess(rotations)
        errors = np.abs(excess).max(axis=(0, 1))
    entries[3] = _LAST_ROW
    entries[:, :, missing] = np.nan


def _excess(rotations: Array) -> Array:
    products: Array = np.einsum("jin,jkn->ikn", rotations, rotations)
    products.reshape(9, -1)[::4] -= 1
    return products


def as_poses(value: object, name: str) -> Array:
    """An argument as rigid `(N, 4, 4)` poses, NaN where missing."""
    matrices = as_array(value, name, (None, 4, 4), nan=True)
    return repaired(
        matrices, lambda row, reason: InputError(f"{name}, row {row}: not a rigid pose, {reason}")
    )


def repeats(poses: Array) -> NDArray[np.bool_]:
    """The rows that only repeat a neighbour. Of each run the first counts, but of an opening run the last."""
    same = (poses[1:] == poses[:-1]).all(axis=(1, 2))
    repeated = np.zeros(len(poses), dtype=bool)
    repeated[1:] = same
    if same[:1].any() and not same.all():
        repeated[0], repeated[np.argmin(same)] = True, False
    return repeated


def lost_frames(poses: Array) -> NDArray[np.bool_]:
    """The repeats in runs that are too long for chance. A bone that is clamped has none."""
    corner = poses[:, 0, 0].copy()
    rows = np.flatnonzero((corner[2:] == corner[1:-1]) & (corner[2:] == corner[:-2]))
    if not (poses[rows] == poses[rows + 1]).all(axis=(1, 2)).any():
        return np.zeros(len(poses), dtype=bool)
    present = poses[~np.isnan(corner)]
    if (np.ptp(present[:, :3], axis=0) < (0.02, 0.02, 0.02, 0.002)).all():
        return np.zeros(len(poses), dtype=bool)
    runs = np.cumsum(np.r_[True, (poses[1:] != poses[:-1]).any(axis=(1, 2))])
    return np.asarray(repeats(poses) & (np.bincount(runs)[runs] >= _LOST_RUN))


def describe_lost(lost: NDArray[np.bool_], name: str) -> str:
    """The start of a warning about lost frames, with their rows."""
    edges = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
    spans = [f"{start} to {end - 1}" for start, end in edges[:4]] + ["…"] * (len(edges) > 4)
    return (
        f"{name} repeats an identical pose in {lost.sum()} of {len(lost)} frames (rows {', '.join(spans)}), "
        "which is how some trackers mark lost frames"
    )


def relative_poses(parent: ArrayLike, child: ArrayLike) -> Array:
    """The child's poses in the parent's frame, `inv(parent) @ child`, as `(N, 4, 4)`.

    Both are `(N, 4, 4)` in one laboratory frame and in metres; either may be a single `(4, 4)` pose. The
    result is NaN where either is missing, and, with a warning, where a moving bone only repeats its last
    tracked pose.
    """
    arrays = {name: as_array(value, name, nan=True) for name, value in (("parent", parent), ("child", child))}
    counts = {len(array) for array in arrays.values() if array.ndim == 3}
    tracks = []
    for name, array in arrays.items():
        poses = as_poses(array[None] if array.shape == (4, 4) else array, name)
        if (lost := lost_frames(poses)).any():
            _warn(f"{describe_lost(lost, 'the ' + name)}; they are marked as missing")
            poses[lost] = np.nan
        tracks.append(poses)
    base, moving = tracks
    if len(counts) > 1:
        raise InputError(
            f"parent and child must have the same number of frames, got {len(base)} and {len(moving)}"
        )
    turn_back = base[:, :3, :3].swapaxes(1, 2)
    relative = np.array(np.broadcast_arrays(base, moving)[1])
    relative[:, :3, 3] -= base[:, :3, 3]
    relative[:, :3] = turn_back @ relative[:, :3]
    relative[np.isnan(relative).any(axis=(1, 2))] = np.nan
    return relative if counts else relative[0]
