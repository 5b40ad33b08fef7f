"""Rolling without slipping."""

from condyle._checks import as_name, building
from condyle._value import Value


class Rolling(Value):
    """Keeps the child of the named joint from slipping on its parent. Give it to `Skeleton(rolling=...)`.

    The joint must be a `Series` whose first part is the track: its frame is the point of contact, and slides
    along or over the parent. The child's material point there is held still in the directions of that
    sliding. `Series([surface, (0, 0, radius), Ball()])` is then a rolling ball, and
    `Series([curve, other.inverted()])` one outline rolling on another. It constrains velocities only.
    """

    joint: str

    def __init__(self, joint: str) -> None:
        with building("Rolling"):
            self._freeze(joint=as_name(joint, "joint"))
