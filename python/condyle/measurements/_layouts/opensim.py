"""OpenSim's storage files: tables of Vec3, BodyKinematics positions, and labelled columns."""

from condyle.measurements import _storage as storage
from condyle.measurements._layouts import plain
from condyle.measurements._recording import Kind, Point, Recording
from condyle.measurements._tables.clock import doubt_order
from condyle.measurements._tables.heading import Heading, read_table
from condyle.measurements._tables.text import Source


def recognises(source: Source) -> bool:
    return source.path.suffix.lower() in (".sto", ".mot") or source.find("endheader") is not None


def read(source: Source, kind: Kind) -> Recording:
    if not storage.holds_vectors(source):
        heading, table = read_table(source)
        _require_positions(heading)
        # BodyKinematics ends with the whole model's centre of mass, which has no rotation.
        recording = plain.from_table(heading, table, kind, expected_points=("center_of_mass",))
        recording.usual_unit = "m" if source.path.suffix.lower() in (".sto", ".mot") else None
        return recording
    heading, names, table = storage.read_vectors(source)
    _require_positions(heading)
    if kind == "poses":
        return Recording(has_other_kind=True)
    unit, time = heading.settings.get("units"), table.column(0)
    doubt_order(table, time)
    points = [Point(name, table, (3 * k + 1, 3 * k + 2, 3 * k + 3), unit) for k, name in enumerate(names)]
    return Recording(time, points=points, left_out=list(table.left_out), usual_unit="m")


def _require_positions(heading: Heading) -> None:
    if (title := storage.rates(heading)) is not None:
        raise heading.source.error(
            f"it holds {title.lower()}, not positions; read the file with _pos in its name"
        )
