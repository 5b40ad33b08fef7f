"""Contacts as a simulation reports them."""

from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np

from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError

__all__ = ["Contact"]

#: The numbers that the native side gives for one contact.
WIDTH = 12


class Contact(NamedTuple):
    """A point at which two bodies touched during a step. Vectors are `(3,)`, in the world's frame.

    `body_a` is None for the world, or else the body that is listed first. `normal` points from it to
    `body_b`, and `force`, in newtons, is what it put on `body_b` on average, friction included. `point` and
    `gap`, in metres, are those at the step's start; the gap is negative for an overlap.
    """

    body_a: str | None
    body_b: str
    point: Array
    normal: Array
    force: Array
    gap: float


def as_contacts(names: Sequence[str], numbers: Array) -> list[Contact]:
    """From rows of `WIDTH` numbers."""
    bodies = numbers[:, :2].astype(int).tolist()
    return [
        Contact(None if a < 0 else names[a], names[b], row[2:5], row[5:8], row[8:11], float(row[11]))
        for (a, b), row in zip(bodies, numbers, strict=True)
    ]


class ContactRows(Sequence[list[Contact]]):
    """The contacts of each row of a trajectory, kept as numbers until they are asked for."""

    def __init__(self, names: Sequence[str], rows: int, counts: Array, numbers: Array) -> None:
        self._names, self._rows, self._numbers = names, rows, numbers
        #: The last rows have no entry if they have no contact.
        self._starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)

    def __len__(self) -> int:
        return self._rows

    @overload
    def __getitem__(self, index: int) -> list[Contact]: ...
    @overload
    def __getitem__(self, index: slice) -> list[list[Contact]]: ...
    def __getitem__(self, index: int | slice) -> list[Contact] | list[list[Contact]]:
        if isinstance(index, slice):
            return [self[row] for row in range(self._rows)[index]]
        row = range(self._rows)[index]
        if row + 1 >= len(self._starts):
            return []
        return as_contacts(self._names, self._numbers[self._starts[row] : self._starts[row + 1]])

    def __repr__(self) -> str:
        return f"<{len(self._numbers)} contacts in {self._rows} rows>"


def checked_contacts(bodies: int, rows: int, counts: object, numbers: object) -> tuple[Array, Array]:
    """The arrays of a `ContactRows` that were read from a file."""
    counts, numbers = (
        as_array(counts, "contact_counts", (None,)),
        as_array(numbers, "contacts", (None, WIDTH)),
    )
    if len(counts) > rows or counts.sum() != len(numbers) or (counts != abs(counts.round())).any():
        raise InputError(f"contact_counts must share {len(numbers)} contacts among at most {rows} rows")
    if not (np.isin(numbers[:, 0], range(-1, bodies)).all() and np.isin(numbers[:, 1], range(bodies)).all()):
        raise InputError(f"contacts must name bodies by indices below {bodies}")
    return counts, numbers
