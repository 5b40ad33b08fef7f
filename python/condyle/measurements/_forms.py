"""From the numbers of one body, in any of their forms, to 4x4 matrices."""

from dataclasses import dataclass

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError, InputError
from condyle.measurements._poses import RIGID_TOLERANCE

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
        if self.sequence is not None:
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


def matrix_layouts(numbers: Array) -> dict[str, Array]:
    """The readings of `(N, 12)` or `(N, 16)` that give the most rigid poses; two may tie."""
    if numbers.shape[1] == 16:
        square = numbers.reshape(-1, 4, 4)
        readings = {"row": square, "column": square.swapaxes(1, 2)}
        fits = {name: np.abs(poses[:, 3] - _LAST_ROW).max(axis=1) < 1e-6 for name, poses in readings.items()}
    else:
        tops = {"row": numbers.reshape(-1, 3, 4), "column": numbers.reshape(-1, 4, 3).swapaxes(1, 2)}
        readings = {name: assemble(top[:, :, :3], top[:, :, 3]) for name, top in tops.items()}
        fits = {name: _is_orthogonal(top[:, :, :3]) for name, top in tops.items()}
    most = max(int(rows.sum()) for rows in fits.values())
    return {name: readings[name] for name, rows in fits.items() if most and rows.sum() == most}


def _is_orthogonal(blocks: Array) -> Array:
    """Whether each block is a rotation but for scale and handedness, which are refused later and by row."""
    products = blocks.swapaxes(1, 2) @ blocks
    size = np.trace(products, axis1=1, axis2=2)[:, None, None] / 3
    return np.asarray((np.abs(products - size * np.eye(3)) < 0.1 * size).all(axis=(1, 2)))


def from_matrices(numbers: Array, layout: str | None, labelled: str | None = None) -> Array:
    """Poses from 12 or 16 numbers a row. `labelled`, the layout that labels suggest, settles a tie."""
    if np.isnan(numbers).any(axis=1).all():
        return np.full((len(numbers), 4, 4), np.nan)
    readings = matrix_layouts(numbers)
    if not readings:
        wanted = "0 0 0 1 as their last row or column" if numbers.shape[1] == 16 else "a rotation in them"
        raise FileFormatError(f"expected matrices of {numbers.shape[1]} numbers with {wanted}, found none")
    if layout is not None and layout not in readings:
        raise FileFormatError(
            f"layout is {layout!r}, but the matrices are written "
            f"{next(iter(readings))} by {next(iter(readings))}"
        )
    if len(readings) == 1:
        return next(iter(readings.values()))
    chosen = layout or labelled
    if chosen is None:
        raise ask("whether its matrices are written by rows or by columns", "layout", '"row" or "column"')
    return readings[chosen]


def is_quaternion(numbers: Array) -> bool:
    """Whether most complete rows of `(N, 4)` have unit length."""
    lengths = np.linalg.norm(numbers, axis=1)
    lengths = lengths[lengths > 0]
    return bool(len(lengths)) and bool(np.mean(np.abs(lengths - 1) < RIGID_TOLERANCE) > 0.9)


def from_quaternions(numbers: Array, order: str | None) -> Array:
    """`(N, 3, 3)` rotations. One whose quaternion is far from unit length keeps that scale, to be refused."""
    if order is None:
        raise ask("the order of its quaternions", "quaternion", '"xyzw" or "wxyz"')
    from scipy.spatial.transform import Rotation

    lengths = np.linalg.norm(numbers, axis=1)
    rotations = np.zeros((len(numbers), 3, 3))
    if (usable := lengths > 0).any():
        rotations[usable] = Rotation.from_quat(
            numbers[usable][:, [order.index(c) for c in "xyzw"]]
        ).as_matrix()
    return np.asarray(
        rotations * np.where(np.abs(lengths - 1) <= RIGID_TOLERANCE, 1.0, lengths)[:, None, None]
    )


def from_angles(angles: Array, sequence: str | None, degrees: bool | None, *, by_axis: bool) -> Array:
    """`(N, 3, 3)` rotations from angles in the order of `sequence`, or `by_axis` about x, y and z."""
    if sequence is None:
        raise ask("the sequence of its three angles", "sequence", '"XYZ", "ZXY" or another')
    if degrees is None:
        raise ask("whether its angles are in degrees", "degrees", "True or False")
    from scipy.spatial.transform import Rotation

    if by_axis:
        if len(set(sequence)) < 3:
            raise FileFormatError(f"the angles are labelled x, y and z, which sequence {sequence!r} is not")
        angles = angles[:, ["xyz".index(axis) for axis in sequence.lower()]]
    rotations = np.full((len(angles), 3, 3), np.nan)
    if (usable := ~np.isnan(angles).any(axis=1)).any():
        rotations[usable] = Rotation.from_euler(sequence, angles[usable], degrees=degrees).as_matrix()
    return rotations
