"""The markers and the segment poses in a C3D file."""

from pathlib import Path

import numpy as np

from condyle.errors import FileFormatError
from condyle.measurements._c3d import open_c3d
from condyle.measurements._recording import Body, Kind, Point, Recording
from condyle.measurements._tables.table import Table, listed

#: The parameters that list the points which are a model's outputs and not positions.
_OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def read(file: Path, kind: Kind) -> Recording:
    content = open_c3d(file)
    unit = next(iter(content.texts("POINT", "UNITS")), "") or None
    counts = content.point_count, content.segment_count
    count, others = counts if kind == "markers" else counts[::-1]
    recording = Recording(has_other_kind=bool(others))
    if not count:
        return recording
    if kind == "markers":
        numbers = content.points()
        recording.time = content.time(len(numbers))
    else:
        recording.time, numbers = content.poses()
    if not len(numbers):
        raise FileFormatError(f"{file}: it holds no frames")
    names = (content.texts("POINT" if kind == "markers" else "ROTATION", "LABELS") + [""] * count)[:count]
    if kind == "poses":
        table = Table.of(file, numbers[:, :, :3].reshape(len(numbers), -1))
        for name, columns in zip(names, np.arange(12 * count).reshape(-1, 12).tolist(), strict=True):
            # Theia3D and Visual3D end a segment's label so.
            name = name.removesuffix("_4X4")
            recording.bodies.append(Body(name, table, "matrix", tuple(columns), (), unit, layout="row"))
        return recording
    table = Table.of(file, numbers.reshape(len(numbers), -1))
    outputs = {name for parameter in _OUTPUTS for name in content.texts("POINT", parameter) if name}
    for k, name in enumerate(names):
        if name not in outputs:
            recording.points.append(Point(name, table, (3 * k, 3 * k + 1, 3 * k + 2), unit))
    if found := [name for name in names if name in outputs]:
        recording.left_out.append(listed("model outputs", found))
    return recording
