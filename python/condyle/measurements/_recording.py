"""What any layout's reader gives: the columns of each body and marker, and what the file says of them."""

from dataclasses import dataclass, field
from typing import Literal

from condyle._types import Array
from condyle.measurements._forms import Form
from condyle.measurements._tables.table import Table

#: What the caller is after. A reader may leave the other kind unread.
Kind = Literal["poses", "markers"]


@dataclass(frozen=True)
class Point:
    name: str
    table: Table
    #: The columns of x, y and z.
    position: tuple[int, ...]
    #: The unit of length, as the file states it.
    unit: str | None


@dataclass(frozen=True)
class Body:
    name: str
    table: Table
    form: Form
    #: The columns of the rotation, as `form` says, and of x, y and z unless they are among those.
    rotation: tuple[int, ...]
    position: tuple[int, ...]
    unit: str | None
    #: What the file says of its angles, and of its matrices.
    sequence: str | None = None
    degrees: bool | None = None
    layout: str | None = None
    #: The usual axes of three angles that are labelled roll, pitch and yaw.
    nautical_axes: str | None = None


@dataclass
class Recording:
    #: In seconds, or frame numbers, or None if the file has neither.
    time: Array | None = None
    bodies: list[Body] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    #: The unit of length that the format implies where none is stated.
    usual_unit: str | None = None
    #: Whether the format defines a position of zeros as not seen.
    zero_is_missing: bool = False
    #: Whether there are tracks of the kind that was not asked for.
    has_other_kind: bool = False

    @property
    def tracks(self) -> list[Body | Point]:
        return [*self.bodies, *self.points]
