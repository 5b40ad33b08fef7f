"""Poses in bare columns, as Autoscoper writes them: bodies side by side, after any times and names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from condyle.measurements import _forms as forms
from condyle.measurements._layouts import long_form
from condyle.measurements._recording import Body, Recording
from condyle.measurements._storage import in_degrees
from condyle.measurements._tables import cells
from condyle.measurements._tables.clock import clock_columns, doubt_order, read_time
from condyle.measurements._tables.heading import Heading
from condyle.measurements._tables.table import Table


def is_label_row(row: list[str], table: Table) -> bool:
    """Whether a line without words above the rows is their column numbers or a rule, and no short row."""
    return len(row) >= table.width or not any(map(cells.is_number, row))


def read(table: Table, labels: Sequence[str] = (), heading: Heading | None = None) -> Recording:
    """`labels` are any that stand above the columns without naming a position or a rotation."""
    table.require_unmixed_columns()
    table = _unstacked(table)
    numeric = [column for column in range(table.width) if column not in table.words]
    lead, bodies = _bodies(table, numeric, has_labels=bool(labels))
    clock = next(iter(clock_columns(labels[: table.width])), lead[-1] if lead else None)
    if clock is not None and any(clock in body.rotation + body.position for body in bodies):
        raise table.error(f"found no poses beside the column {labels[clock]!r}; is a column missing?")
    table = table if clock is None else table.without_empty_rows()
    settings = heading.settings if heading else {}
    recording = Recording(left_out=list(table.left_out))
    for k, body in enumerate(bodies):
        name = f"{table.path.stem}_{k + 1}" if len(bodies) > 1 else ""
        body = replace(body, name=name, table=table, unit=settings.get("units"))
        if body.form == "three" and heading:
            body = replace(body, sequence=settings.get("sequence"), degrees=in_degrees(heading))
        recording.bodies.append(body)
    if clock is not None:
        recording.time = read_time(table, clock, labels[clock] if clock < len(labels) else "frame")
    keys = long_form.key_columns(table, labels, [] if clock is None else [clock])
    key = long_form.choose_key(recording, table, labels, [*keys, *(c for c in lead if c != clock)])
    unused = [column for column in (*lead, *table.words) if column not in (clock, key)]
    recording.left_out += [f"column {column + 1}" for column in sorted(unused)]
    if key is not None:
        return long_form.split(recording, table, key)
    for column in unused if clock is None else ():
        if 1 < len(set(table.words[column])) < len(table.values):
            raise table.error(
                f"column {column + 1} may name several bodies; label it 'body' if so, or remove it"
            )
    if recording.time is not None:
        doubt_order(table, recording.time)
    return recording


def _unstacked(table: Table) -> Table:
    """A row for each matrix, if they are written one below the other."""
    if table.width != 4 or len(table.values) % 4 or table.words:
        return table
    return replace(table.rows(slice(None, None, 4)), values=table.values.reshape(-1, 16))


def _bodies(table: Table, columns: list[int], *, has_labels: bool) -> tuple[list[int], list[Body]]:
    """At most two columns of frame numbers and times, and the bodies after them."""
    values = table.values

    def counts_up(column: int) -> bool:
        present = values[~np.isnan(values[:, column]), column]
        return bool(np.all(present[1:] >= present[:-1]))

    def body(span: tuple[int, ...]) -> Body | None:
        if len(span) >= 12:
            is_matrix = forms.matrix_layouts([values[:, column] for column in span])
            is_read = is_matrix or np.isnan(values[:, span]).any(axis=1).all()
            return Body("", table, "matrix", span, (), None) if is_read else None
        if len(span) == 6:
            # Labels that were not understood may say that the angles come first.
            return None if has_labels else Body("", table, "three", span[3:], span[:3], None)
        for rotation, position in (span[3:], span[:3]), (span[:4], span[4:]):
            if forms.is_quaternion(values[:: len(values) // 2000 + 1, rotation]):
                return Body("", table, "four", rotation, position, None)
        return None

    for size in 16, 12, 7, 6:
        first = len(columns) % size
        if len(columns) >= size and first <= 2 and (table.words or all(map(counts_up, columns[:first]))):
            found = [body(tuple(columns[start : start + size])) for start in range(first, len(columns), size)]
            if all(found):
                return columns[:first], list(filter(None, found))
    raise table.error(
        f"found no poses in its {table.width} columns; expected for each body 16 or 12 numbers of a matrix, "
        "a position and a unit quaternion, or a position and three angles "
        "(labelled x, y, z, rx, ry, rz, or not at all)"
    )
