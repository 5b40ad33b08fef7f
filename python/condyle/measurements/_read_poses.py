"""Files of poses."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, InputError, _warn
from condyle.measurements import _forms as forms
from condyle.measurements._forms import Conventions
from condyle.measurements._labels import Block, Labels
from condyle.measurements._poses import describe_lost, lost_frames, repaired
from condyle.measurements._storage import END_OF_HEADER, in_degrees, settings
from condyle.measurements._table import Table, read_table
from condyle.measurements._text import checked_path
from condyle.measurements._tracks import Tracks
from condyle.measurements._units import metres_per_unit

MARKER_ENDINGS = (".trc", ".c3d")
#: Formats whose lengths are metres unless they say otherwise: OpenSim's, and arrays as condyle uses them.
_METRIC_ENDINGS = (".sto", ".mot", ".npy")
#: A body that is further than this from the origin, in a file assumed to be in metres, draws a warning.
_FAR = 20.0


class OnlyMarkersError(FileFormatError):
    """A file that was to hold poses holds markers."""


@dataclass(frozen=True)
class _Columns:
    """What the columns of a table mean."""

    blocks: list[Block]
    clock: int | None
    labels: Labels | None = None


def read_poses(
    path: PathLike,
    *,
    units: str | None = None,
    quaternion: str | None = None,
    sequence: str | None = None,
    degrees: bool | None = None,
    layout: str | None = None,
) -> Tracks:
    """Read bodies' poses: a mapping from names to `(N, 4, 4)` in metres, NaN where missing, with `.time`.

    It reads .sto, .mot, Autoscoper's .tra, XMALab's CSV, .npy and other tables, of up to 256 MiB. A body is
    16 or 12 numbers of a matrix, a position and a quaternion, or a position and three angles. A body without
    a name takes the file's stem. What the file leaves open must be given, and the error says which:

    - `units`: "mm", "cm", "m" or "in". The formats .sto, .mot and .npy are in metres unless told otherwise.
    - `quaternion`: "xyzw" or "wxyz", the order of the columns.
    - `sequence`: the axes of three angles, as in SciPy: "ZXY" turns with the body, "zxy" is about fixed axes.
    - `degrees`: whether those angles are in degrees.
    - `layout`: "row" or "column", needed only for matrices without translation.
    """
    file = checked_path(path)
    ending = file.suffix.lower()
    if ending in MARKER_ENDINGS:
        raise OnlyMarkersError(f"{file} holds markers, not poses; use read_markers, then poses_from_markers")
    conventions = Conventions(layout, quaternion, sequence, degrees)
    table = _read_array(file) if ending == ".npy" else read_table(file, heading_ends=END_OF_HEADER)
    table.require_full_rows()
    columns = _labelled_columns(table)
    if columns is None:
        table = _unstacked(table)
        columns = _unlabelled_columns(table)
    if columns.clock is not None:
        table = table.without_empty_rows()
    _require_used(conventions, columns.blocks, file)

    tracks = {}
    for block in columns.blocks:
        name = block.name or file.stem
        if name in tracks:
            raise table.error(f"two bodies are named {name!r}")
        stated = _stated_unit(table, columns.labels, block)
        scale = metres_per_unit(file, units, stated, "m" if ending in _METRIC_ENDINGS else None)
        tracks[name] = poses = _read_body(table, columns.labels, block, name, conventions)
        poses[:, :3, 3] *= scale
        reach = np.linalg.norm(poses[~np.isnan(poses[:, 0, 0]), :3, 3], axis=1)
        if units is None and stated is None and len(reach) and np.median(reach) > _FAR:
            _warn(
                f"{file}: {name!r} is {np.median(reach):.0f} m from the "
                f'origin; if that is mm, pass units="mm"'
            )
        if (lost := lost_frames(poses)).any():
            _warn(f"{file}: {describe_lost(lost, repr(name))}; relative_poses and the fits leave them out")
    if all(np.isnan(poses).all() for poses in tracks.values()):
        raise table.error("no row holds a whole pose; is a column empty, or filled with text?")
    return Tracks(tracks, None if columns.clock is None else table.values[:, columns.clock])


def _read_array(file: Path) -> Table:
    """A .npy file as a table. One of 4x4 matrices gets labels, since its layout is known."""
    try:
        # Mapping the file makes a header that promises more than there is an error, not an allocation.
        array = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, OverflowError) as error:
        raise FileFormatError(f"{file}: expected a NumPy array of numbers ({error})") from None
    matrices = array.ndim in (3, 4) and array.shape[-2:] in ((4, 4), (3, 4))
    if array.dtype.kind not in "fiu" or not array.size or not (matrices or array.ndim == 2):
        raise FileFormatError(
            f"{file}: expected real numbers of shape (N, 4, 4), (N, bodies, 4, 4) or (N, columns), "
            f"got {array.dtype} of shape {array.shape}"
        )
    values = np.array(array, dtype=np.float64).reshape(len(array), -1)
    if np.isinf(values).any():
        raise FileFormatError(f"{file}, row {np.argwhere(np.isinf(values))[0, 0]}: expected finite numbers")
    heading: tuple[str, ...] = ()
    if matrices:
        names = [""] if array.ndim == 3 else [f"{file.stem}_{k + 1}_" for k in range(array.shape[1])]
        entries = [f"T{i + 1}{j + 1}" for i, j in np.ndindex(array.shape[-2:])]
        heading = ("\t".join(name + entry for name in names for entry in entries),)
    return Table(file, "\t", heading, values, np.arange(len(values)), np.full(len(values), values.shape[1]))


def _labelled_columns(table: Table) -> _Columns | None:
    for row in table.label_rows():
        labels = Labels(row)
        if blocks := labels.blocks():
            twice = labels.repeated(
                [column for block in blocks for column in block.rotation + block.position]
            )
            if twice is not None:
                raise table.error(f"two columns are labelled {twice!r}")
            return _Columns(blocks, labels.clock(), labels)
    return None


def _unstacked(table: Table) -> Table:
    """A row for each matrix, if they are written one below the other."""
    if table.values.shape[1] != 4 or len(table.values) % 4:
        return table
    values = table.values.reshape(-1, 16)
    return replace(table, values=values, lines=table.lines[::4], widths=table.widths[::4] * 4)


def _unlabelled_columns(table: Table) -> _Columns:
    """Bodies side by side, after at most two columns of frame numbers and times."""
    values = table.values
    width = values.shape[1]

    def counts_up(column: int) -> bool:
        present = values[~np.isnan(values[:, column]), column]
        return bool(np.all(np.diff(present) >= 0))

    def block(start: int, size: int) -> Block | None:
        span = tuple(range(start, start + size))
        if size >= 12:
            untracked = np.isnan(values[:, span]).any(axis=1).all()
            return Block("", "matrix", span) if untracked or forms.matrix_layouts(values[:, span]) else None
        if size == 6:
            # Labels that were not understood may say that the angles come first.
            return None if table.label_rows() else Block("", "three", span[3:], span[:3])
        if forms.is_quaternion(values[:, span[3:]]):
            return Block("", "four", span[3:], span[:3])
        return Block("", "four", span[:4], span[4:]) if forms.is_quaternion(values[:, span[:4]]) else None

    for size in 16, 12, 7, 6:
        first = width % size
        if width >= size and first <= 2 and all(map(counts_up, range(first))):
            blocks = list(filter(None, (block(start, size) for start in range(first, width, size))))
            if len(blocks) * size == width - first:
                if len(blocks) > 1:
                    blocks = [replace(b, name=f"{table.path.stem}_{k + 1}") for k, b in enumerate(blocks)]
                rows = table.label_rows()
                clock = Labels(rows[0]).clock() if rows else None
                return _Columns(blocks, first - 1 if first and clock is None else clock)
    raise table.error(
        f"found no poses in its {width} columns; expected for each body "
        f"16 or 12 numbers of a matrix, a position "
        "and a unit quaternion, or a position and three angles (labelled x, y, z, rx, ry, rz, or not at all)"
    )


def _require_used(conventions: Conventions, blocks: list[Block], file: Path) -> None:
    """Refuse a convention for something that the file does not hold: the caller has another file in mind."""
    angles = {"axes", "opensim", "three"}
    uses = {
        "layout": {"matrix", "xmalab"},
        "quaternion": {"xyzw", "four"},
        "sequence": angles,
        "degrees": angles,
    }
    for keyword, used_by in uses.items():
        if getattr(conventions, keyword) is not None and used_by.isdisjoint(block.form for block in blocks):
            what = {"layout": "matrices", "quaternion": "quaternions"}.get(keyword, "angles")
            raise InputError(f"{keyword} is given, but {file} holds no {what}")


def _stated_unit(table: Table, labels: Labels | None, block: Block) -> str | None:
    units = labels.length_units(block.rotation + block.position) if labels else set()
    if len(units) > 1:
        raise table.error(f"the labels of {block.name!r} give several units: {', '.join(sorted(units))}")
    return units.pop() if units else settings(table).get("units")


def _read_body(
    table: Table, labels: Labels | None, block: Block, name: str, conventions: Conventions
) -> Array:
    values = table.columns(max(block.rotation + block.position) + 1)
    numbers, positions = values[:, block.rotation], values[:, block.position]
    if block.form in ("axes", "opensim", "three"):
        conventions = _angle_conventions(table, labels, block, conventions)
    try:
        matrices = _matrices(block, numbers, positions, conventions, labelled=labels is not None)
    except FileFormatError as error:
        raise table.error(f"{name!r}: {error}") from None
    return repaired(matrices, lambda row, reason: table.error(f"{name!r} is not a rigid pose, {reason}", row))


def _angle_conventions(table: Table, labels: Labels | None, block: Block, asked: Conventions) -> Conventions:
    """The caller's sequence and unit of angles, filled in from the file."""
    noted = labels.in_degrees(block.rotation) if labels else set()
    stated = noted.pop() if len(noted) == 1 else in_degrees(table)
    if None not in (stated, asked.degrees) and stated != asked.degrees:
        _warn(f"{table.path} gives its angles in {'degrees' if stated else 'radians'}, but is read as asked")
    # OpenSim's body kinematics are always about x, y and z, turning with the body.
    sequence = asked.sequence or settings(table).get("sequence", "XYZ" if block.form == "opensim" else None)
    usual = labels.nautical_axes(block.rotation) if labels and block.form == "three" else None
    if usual is not None and sequence is not None and sequence.lower() != usual:
        advice = {"zyx": "ZYX", "xyz": "xyz"}.get(usual)
        _warn(
            f"{table.path}: sequence {sequence!r} applies to the columns in their order, so roll, pitch "
            "and yaw are not about x, y and z"
            + (f"; for the usual meaning pass {advice!r}" if advice else "")
        )
    try:
        return replace(asked, sequence=sequence, degrees=stated if asked.degrees is None else asked.degrees)
    except InputError as error:
        raise table.error(str(error)) from None


def _matrices(
    block: Block, numbers: Array, positions: Array, conventions: Conventions, *, labelled: bool
) -> Array:
    if block.form == "matrix" and not block.position:
        return forms.from_matrices(numbers, conventions.layout, "row" if labelled else None)
    if block.form == "xmalab":
        # Its R12 is the second entry of the first column.
        columns = np.concatenate([numbers[:, :9].reshape(-1, 3, 3), numbers[:, 9:12, None]], axis=2)
        whole = np.column_stack([columns.reshape(-1, 12), positions, np.ones(len(numbers))])
        return forms.from_matrices(whole, conventions.layout, "column")
    if block.form == "matrix":
        rotations = numbers.reshape(-1, 3, 3)
        rotations = rotations.swapaxes(1, 2) if conventions.layout == "column" else rotations
    elif block.form == "xyzw":
        by_labels = "".join(axis for _, axis in sorted(zip(block.rotation, "xyzw", strict=True)))
        if conventions.quaternion not in (None, by_labels):
            raise FileFormatError(
                f"quaternion is {conventions.quaternion!r}, but the labels say {by_labels!r}"
            )
        rotations = forms.from_quaternions(numbers, "xyzw")
    elif block.form == "four":
        rotations = forms.from_quaternions(numbers, conventions.quaternion)
    else:
        by_axis = block.form != "three"
        rotations = forms.from_angles(numbers, conventions.sequence, conventions.degrees, by_axis=by_axis)
    return forms.assemble(rotations, positions)
