"""From one body's columns to its poses."""

from dataclasses import replace

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError, InputError, _warn
from condyle.measurements import _forms as forms
from condyle.measurements._forms import Conventions
from condyle.measurements._lost import absurd_rows, zero_rows
from condyle.measurements._poses import BLOCK, RIGID_TOLERANCE, Refusal, repair
from condyle.measurements._recording import Body


def body_poses(body: Body, asked: Conventions, scale: float, *, zero_is_missing: bool) -> Array:
    """`(N, 4, 4)` in metres, where `scale` is the metres in the file's unit."""
    table, sequence, radians = body.table, "", 1.0
    rotation, position = ([table.column(c) for c in columns] for columns in (body.rotation, body.position))
    last_row: list[Array] = []
    try:
        if body.form in ("axes", "three"):
            rotation, sequence, radians = _angles(body, rotation, asked)
        elif body.form in ("xyzw", "four"):
            rotation = _quaternion(body, rotation, asked)
        else:
            rotation, position, last_row = _matrix(body, rotation, position, asked)
    except (FileFormatError, InputError) as error:
        raise table.error(f"{body.name!r}: {error}") from None
    lost = absurd_rows(position, scale, rotation)
    # Three angles of zero are a rotation, but a quaternion or a matrix of zeros is not.
    zero = np.zeros_like(lost) if sequence else zero_rows([*position, *rotation])
    for row in np.flatnonzero(lost if zero_is_missing else lost | zero)[:1]:
        _warn(
            f"{table.place(row)}: {body.name!r} is all zeros or absurdly far in {(lost | zero).sum()} "
            "frames from here on, which are taken as missing"
        )
    lost |= zero

    def refuse(row: int, reason: str) -> FileFormatError:
        return table.error(f"{body.name!r} is not a rigid pose, {reason}", row)

    poses = np.empty((len(lost), 4, 4))
    for start in range(0, len(poses), BLOCK):
        rows = slice(start, start + BLOCK)
        numbers = np.array([column[rows] for column in (*position, *rotation, *last_row)])
        missing = lost[rows] | np.isnan(numbers).any(axis=0)
        numbers[:, missing] = np.nan
        entries = _entries(numbers, scale, sequence, radians, refuse, start)
        entries[:, :, missing] = np.nan
        poses[rows] = entries.transpose(2, 0, 1)
    return poses


def _entries(
    numbers: Array, scale: float, sequence: str, radians: float, refuse: Refusal, start: int
) -> Array:
    """`(4, 4, N)` from rows of x, y and z, then of the rotation, and then of any last row of a matrix."""
    entries = np.empty((4, 4, numbers.shape[1]))
    entries[:3, 3], entries[3, :3], entries[3, 3] = numbers[:3] * scale, 0, 1
    if sequence:
        forms.from_angles(numbers[3:] * radians, sequence, entries[:3, :3])
    elif len(numbers) == 7:
        lengths = forms.from_quaternions(numbers[3:], entries[:3, :3])
        for k in np.flatnonzero(np.abs(lengths - 1) > RIGID_TOLERANCE)[:1]:
            raise refuse(start + k, f"its quaternion is scaled: it has length {lengths[k]:.3g}, not 1")
    else:
        entries[:3, :3] = numbers[3:12].reshape(3, 3, -1)
        if len(numbers) == 16:
            entries[3] = numbers[12:]
        repair(entries, refuse, start)
    return entries


def _matrix(
    body: Body, numbers: list[Array], position: list[Array], asked: Conventions
) -> tuple[list[Array], list[Array], list[Array]]:
    """The nine entries of the rotation row by row, the position, and the last row if there is one."""
    labelled = body.layout
    if body.form == "xmalab":
        # Its R12 is the second entry of the first column.
        numbers = [numbers[k] for k in (0, 1, 2, 9, 3, 4, 5, 10, 6, 7, 8, 11)]
        numbers, labelled = [*numbers, *position, np.ones(len(position[0]))], "column"
    if len(numbers) == 9:
        if body.form == "columns" and asked.layout == "row":
            raise FileFormatError("layout is 'row', but the matrices are written column by column")
        layout = "column" if body.form == "columns" else asked.layout or "row"
        return [numbers[k] for k in forms.entry_order(layout, 9)], position, []
    layout = forms.choose_layout(numbers, asked.layout, labelled)
    entries = [numbers[k] for k in forms.entry_order(layout, len(numbers))]
    return entries[0:3] + entries[4:7] + entries[8:11], entries[3:12:4], entries[12:]


def _quaternion(body: Body, numbers: list[Array], asked: Conventions) -> list[Array]:
    """The columns of x, y, z and w."""
    if body.form == "xyzw":
        by_labels = "".join(axis for _, axis in sorted(zip(body.rotation, "xyzw", strict=True)))
        if asked.quaternion not in (None, by_labels):
            raise FileFormatError(f"quaternion is {asked.quaternion!r}, but the labels say {by_labels!r}")
        return numbers
    if asked.quaternion is None:
        raise forms.ask("the order of its quaternions", "quaternion", '"xyzw" or "wxyz"')
    return [numbers[asked.quaternion.index(axis)] for axis in "xyzw"]


def _angles(body: Body, numbers: list[Array], asked: Conventions) -> tuple[list[Array], str, float]:
    """The columns in the order of their sequence, that sequence, and the radians in their unit."""
    path = body.table.path
    sequence = replace(asked, sequence=asked.sequence or body.sequence).sequence
    degrees = body.degrees if asked.degrees is None else asked.degrees
    if sequence is None:
        raise forms.ask("the sequence of its three angles", "sequence", '"XYZ", "ZXY", "rotvec" or another')
    if degrees is None:
        raise forms.ask("whether its angles are in degrees", "degrees", "True or False")
    if body.sequence not in (None, sequence):
        _warn(f"{path} gives the sequence of its angles as {body.sequence!r}, but is read as asked")
    if body.degrees not in (None, degrees):
        _warn(f"{path} gives its angles in {'degrees' if body.degrees else 'radians'}, but is read as asked")
    if (
        asked.degrees is None
        and not degrees
        and any((np.abs(column) > 2.01 * np.pi).any() for column in numbers)
    ):
        _warn(
            f"{path} gives radians, but {body.name!r} has angles past 2π; pass degrees= to say which is right"
        )
    if body.nautical_axes not in (None, sequence.lower()):
        advice = {"zyx": "ZYX", "xyz": "xyz"}.get(body.nautical_axes or "")
        _warn(
            f"{path}: sequence {sequence!r} applies to the columns in their order, so roll, pitch and yaw "
            "are not about x, y and z" + (f"; for the usual meaning pass {advice!r}" if advice else "")
        )
    if body.form == "axes" and sequence != forms.ROTATION_VECTOR:
        if len(set(sequence)) < 3:
            raise FileFormatError(f"the angles are labelled x, y and z, which sequence {sequence!r} is not")
        numbers = [numbers["xyz".index(axis)] for axis in sequence.lower()]
    return numbers, sequence, np.pi / 180 if degrees else 1.0
