"""Tables of no known program, with labels that say what each column is."""

import contextlib
from collections.abc import Collection
from dataclasses import replace

from condyle.errors import FileFormatError, _warn
from condyle.measurements._forms import ROTATION_VECTOR
from condyle.measurements._layouts import long_form, unlabelled
from condyle.measurements._recording import Body, Kind, Point, Recording
from condyle.measurements._storage import in_degrees as heading_in_degrees
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import clock_columns, doubt_order, read_time
from condyle.measurements._tables.heading import Heading, read_table
from condyle.measurements._tables.labels import Group, Labels
from condyle.measurements._tables.table import Table, listed
from condyle.measurements._tables.text import Source
from condyle.measurements._units import in_degrees, length_unit


def read(source: Source, kind: Kind) -> Recording:
    return from_table(*read_table(source), kind)


def from_table(
    heading: Heading, table: Table, kind: Kind, expected_points: Collection[str] = ()
) -> Recording:
    """`expected_points` are the names of positions that are known to have no rotation."""
    table.require_full_rows()
    table = table.without_cut_row(cells.positive(heading.settings.get("nrows")))
    unknown: list[str] = []
    for line, row, fits in heading.label_rows(table):
        labels = Labels(row)
        if not (labels.triples() or labels.bodies(()) or len(labels.components(range(len(row)))) > 1):
            unknown = unknown or (row if fits and any(map(cells.is_word, row)) else [])
        elif fits:
            heading.require_no_rows(line, table)
            return _labelled(heading, table, labels, kind, expected_points)
        elif 2 * len(row) > table.width and not cells.is_comment(line.text):
            raise heading.source.error(f"{len(row)} labels, but {table.width} columns below them", line.start)
    if kind == "markers":
        return Recording()
    for line in heading.lines[-1:]:
        if not cells.count(row := heading.cells(line))[1] and not unlabelled.is_label_row(row, table):
            _warn(
                f"{table.path}, line {heading.source.number(line.start)}: too short for a row, and left out"
            )
    return unlabelled.read(table, unknown, heading)


def _labelled(
    heading: Heading, table: Table, labels: Labels, kind: Kind, expected: Collection[str]
) -> Recording:
    clocks = clock_columns(labels.written)
    clock = next((column for column in clocks if table.has_numbers(column) or table.is_text(column)), None)
    table = table if clock is None else table.without_empty_rows()
    recording = Recording(left_out=list(table.left_out))
    if clock is not None:
        recording.time = read_time(table, clock, labels.written[clock])
    keys = long_form.key_columns(table, labels.written, clocks)
    groups, triples = labels.bodies([*clocks, *keys]), labels.triples()
    # Forces, angles and speeds come in threes too.
    places = [
        (name, columns)
        for name, columns, suits in triples
        if suits and all(length_unit(labels.units[c]) or not labels.units[c] for c in columns)
    ]
    if kind == "poses":
        recording.bodies = [_body(name, group, table, labels, heading) for name, group in groups]
        used = [column for body in recording.bodies for column in body.rotation + body.position]
        known = [
            column
            for name, columns in places
            if name.lower().replace(" ", "_") in expected
            for column in columns
        ]
        recording.has_other_kind = bool(places)
    else:
        recording.points = [Point(n, table, c, _unit(n, c, table, labels, heading)) for n, c in places]
        used = [column for _, columns in places for column in columns]
        known = [c for _, group in groups for c in group.rotation] + [c for _, cs, _ in triples for c in cs]
        recording.has_other_kind = bool(groups)
    if (twice := labels.repeated(used)) is not None:
        raise table.error(f"two columns are labelled {twice!r}")
    if kind == "poses" and not groups and not labels.lacking(labels.components(range(len(labels.written)))):
        # The numbers may show what the labels do not.
        with contextlib.suppress(FileFormatError):
            return unlabelled.read(table, labels.written, heading)
    key = long_form.choose_key(recording, table, labels.written, keys)
    unused = sorted(set(range(max(table.width, len(labels.written)))) - {*used, clock, key})
    _account(recording, table, labels, unused, set(known), kind)
    if key is not None:
        return long_form.split(recording, table, key)
    if recording.time is not None:
        doubt_order(table, recording.time)
    return recording


def _unit(name: str, columns: tuple[int, ...], table: Table, labels: Labels, heading: Heading) -> str | None:
    units = {unit for column in columns if (unit := length_unit(labels.units[column]))}
    if len(units) > 1:
        raise table.error(f"the labels of {name!r} give several units: {', '.join(sorted(units))}")
    return units.pop() if units else heading.settings.get("units")


def _body(name: str, group: Group, table: Table, labels: Labels, heading: Heading) -> Body:
    unit = _unit(name, group.rotation + group.position, table, labels, heading)
    body = Body(name, table, group.form, group.rotation, group.position, unit, layout="row")
    if group.form not in ("axes", "three"):
        return body
    noted = {in_degrees(labels.units[column]) for column in group.rotation} - {None}
    if len(noted) > 1:
        raise table.error(f"the labels of {name!r} give both degrees and radians")
    first = group.rotation[0]
    # OpenSim's Ox, Oy and Oz turn with the body.
    implied = (
        "XYZ"
        if labels.has_word(first, "ox")
        else ROTATION_VECTOR
        if labels.has_word(first, "rotvec")
        else None
    )
    return replace(
        body,
        sequence=heading.settings.get("sequence", implied),
        degrees=noted.pop() if noted else heading_in_degrees(heading),
        nautical_axes=labels.nautical_axes(group.rotation) if group.form == "three" else None,
    )


def _account(
    recording: Recording, table: Table, labels: Labels, unused: list[int], known: set[int], kind: Kind
) -> None:
    """List the columns that are not read, and speak up if they seem to be part of a track."""
    written = labels.written + [""] * table.width
    # pandas leaves the label of its index blank.
    blank = [column for column in unused if column and not written[column] and table.has_numbers(column)]
    if named := [written[column] for column in unused if written[column]]:
        recording.left_out.append(listed("columns", named))
    if blank:
        recording.left_out.append(listed("columns without a label", [column + 1 for column in blank]))
        _warn(f"{table.path}: left out are {recording.left_out[-1]}")
    stray = labels.components([column for column in unused if written[column] and column not in known])
    if not stray:
        return
    lacking = labels.lacking(stray)
    problem = listed(f"columns that make no whole {kind[:-1]}", [written[column] for column in stray])
    problem += "" if lacking is None else f"; there is no column {lacking!r}"
    if recording.tracks:
        _warn(f"{table.path}: left out are {problem}")
    elif lacking is not None or not recording.has_other_kind:
        raise table.error(f"found no {kind}, only {problem}")
