"""From the numbers of one body, in any of their forms, to 4x4 matrices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError, InputError
from condyle.measurements._poses import RIGID_TOLERANCE

#: How a body's rotation is written. "matrix": entries row by row, 9 or with the position 12 or 16. "columns":
#: 9 entries column by column. "xmalab": those, then its three zeros. "xyzw": a quaternion in that order.
#: "four": one in the file's order. "axes": angles about x, y and z. "three": angles in the file's order.
Form = Literal["matrix", "columns", "xmalab", "xyzw", "four", "axes", "three"]
#: The `sequence` of three numbers that are an axis times an angle.
ROTATION_VECTOR = "rotvec"

_LAST_ROW = np.array([0.0, 0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Conventions:
    """What the caller says about a file, where the file does not."""

    layout: str | None = None
    quaternion: str | None = None
    sequence: str | None = None
    degrees: bool | None = None

    def __post_init__(self) -> None:
        for name, allowed in ("layout", ("row", "column")), ("quaternion", ("xyzw", "wxyz")):
            value = getattr(self, name)
            if value is not None and (not isinstance(value, str) or value not in allowed):
                raise InputError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, got {value!r}")
        if self.sequence is not None and not (
            isinstance(self.sequence, str) and self.sequence == ROTATION_VECTOR
        ):
            require_sequence(self.sequence)
        if self.degrees is not None and not isinstance(self.degrees, bool | np.bool_):
            raise InputError(f"degrees must be True or False, got {self.degrees!r}")


def require_sequence(sequence: object, name: str = "sequence") -> str:
    """Three axes in SciPy's notation: capitals turn with the body, small letters are fixed."""
    if not (
        isinstance(sequence, str)
        and len(sequence) == 3
        and (set(sequence) <= set("XYZ") or set(sequence) <= set("xyz"))
        and sequence[0] != sequence[1] != sequence[2]
    ):
        raise InputError(
            f'{name} must be three axes such as "ZXY" (turning with the '
            f'body) or "xyz" (fixed), got {sequence!r}'
        )
    return sequence


def ask(what: str, keyword: str, choices: str) -> FileFormatError:
    """The error for a convention that the file leaves open."""
    return FileFormatError(
        f"the file does not say {what}; pass {keyword}={choices} (--{keyword} on the command line)"
    )


def assemble(rotations: Array, positions: Array) -> Array:
    """`(N, 4, 4)` from `(N, 3, 3)` and `(N, 3)`."""
    poses = np.empty((len(positions), 4, 4))
    poses[:, :3, :3], poses[:, :3, 3], poses[:, 3] = rotations, positions, _LAST_ROW
    return poses


def matrix_layouts(numbers: Sequence[Array]) -> list[str]:
    """The readings of 12 or 16 columns that give the most rigid poses; two may tie."""
    present = np.flatnonzero(~np.isnan(numbers[0]))
    # Rows from all over the file settle it. One that disagrees is refused later, by its line.
    rows = present[:: len(present) // 2000 + 1]
    sample = np.column_stack([column[rows] for column in numbers]).clip(-1e12, 1e12)
    fits = {}
    for layout in "row", "column":
        matrices = sample[:, entry_order(layout, len(numbers))].reshape(len(rows), len(numbers) // 4, 4)
        if len(numbers) == 16:
            fits[layout] = (np.abs(matrices[:, 3] - _LAST_ROW).max(axis=1) < 1e-6).sum()
        else:
            fits[layout] = _is_orthogonal(matrices[:, :, :3]).sum()
    return [layout for layout, count in fits.items() if count and count == max(fits.values())]


def entry_order(layout: str, count: int) -> list[int]:
    """Where the 9, 12 or 16 entries of a matrix stand, row by row."""
    order = np.arange(count)
    return (order if layout == "row" else order.reshape(3 if count == 9 else 4, -1).T.ravel()).tolist()


def _is_orthogonal(blocks: Array) -> Array:
    """Whether each block is a rotation but for scale and handedness, which are refused later and by row."""
    products = blocks.swapaxes(1, 2) @ blocks
    size = np.trace(products, axis1=1, axis2=2)[:, None, None] / 3
    return np.asarray((np.abs(products - size * np.eye(3)) < 0.1 * size).all(axis=(1, 2)))


def choose_layout(numbers: Sequence[Array], layout: str | None, labelled: str | None) -> str:
    """How 12 or 16 columns are to be read. `labelled`, the layout that labels suggest, settles a tie."""
    readings = matrix_layouts(numbers)
    if not readings:
        if not (np.abs(np.column_stack(numbers)).max(axis=1) > 0).any():
            return "row"
        wanted = "0 0 0 1 as their last row or column" if len(numbers) == 16 else "a rotation in them"
        raise FileFormatError(f"expected matrices of {len(numbers)} numbers with {wanted}, found none")
    if layout is not None and layout not in readings:
        raise FileFormatError(
            f"layout is {layout!r}, but the matrices are written {readings[0]} by {readings[0]}"
        )
    chosen = readings[0] if len(readings) == 1 else layout or labelled
    if chosen is None:
        raise ask("whether its matrices are written by rows or by columns", "layout", '"row" or "column"')
    return chosen


def is_quaternion(numbers: Array) -> bool:
    """Whether most complete rows of `(N, 4)` have unit length."""
    lengths = np.linalg.norm(numbers.clip(-1e6, 1e6), axis=1)
    lengths = lengths[(lengths > 0) & (lengths < 999)]
    return bool(len(lengths)) and bool(np.mean(np.abs(lengths - 1) < RIGID_TOLERANCE) > 0.9)


# The rest takes and gives a row for each component. That is several times as fast as SciPy's `Rotation`,
# which alone would take longer than parsing the file.


def from_quaternions(quaternions: Array, out: Array) -> Array:
    """Fill `(3, 3, N)` from `(4, N)`, as x, y, z, w. Returns their lengths."""
    x, y, z, w = quaternions
    squares = np.einsum("in,in->n", quaternions, quaternions)
    x2, y2, z2 = quaternions[:3] * (2 / np.maximum(squares, 1e-100))
    xx, yy, zz, xy, xz, yz, wx, wy, wz = (
        x * x2,
        y * y2,
        z * z2,
        x * y2,
        x * z2,
        y * z2,
        w * x2,
        w * y2,
        w * z2,
    )
    out[0, 0], out[0, 1], out[0, 2] = 1 - yy - zz, xy - wz, xz + wy
    out[1, 0], out[1, 1], out[1, 2] = xy + wz, 1 - xx - zz, yz - wx
    out[2, 0], out[2, 1], out[2, 2] = xz - wy, yz + wx, 1 - xx - yy
    return np.asarray(np.sqrt(squares))


def from_angles(angles: Array, sequence: str, out: Array) -> None:
    """Fill `(3, 3, N)` from `(3, N)` radians: a rotation vector, or angles in the order of `sequence`."""
    if sequence == ROTATION_VECTOR:
        half = np.maximum(np.linalg.norm(angles, axis=0), 1e-100) / 2
        from_quaternions(np.vstack([angles * (np.sin(half) / (2 * half)), np.cos(half)]), out)
        return
    # A turn's quaternion is in proportion to (tan(angle / 2) axis, 1), which saves half the trigonometry.
    turns = list(zip(sequence.lower(), np.tan(angles / 2), strict=True))
    # Turns about fixed axes are turns with the body in the opposite order.
    (axis, tangent), *others = turns if sequence.isupper() else turns[::-1]
    quaternions = np.zeros((4, angles.shape[1]))
    quaternions["xyz".index(axis)], quaternions[3] = tangent, 1
    for axis, tangent in others:
        i, j, k = {"x": (0, 1, 2), "y": (1, 2, 0), "z": (2, 0, 1)}[axis]
        scaled = quaternions * tangent
        quaternions[i] += scaled[3]
        quaternions[j] += scaled[k]
        quaternions[k] -= scaled[j]
        quaternions[3] -= scaled[i]
    from_quaternions(quaternions, out)
