"""A joint as the simple joints and constant poses that it is a product of."""

from typing import NamedTuple

from condyle._types import Array
from condyle.joints import Inverted, Joint, Series
from condyle.viewer._geometry import inverse


class Part(NamedTuple):
    """A joint that moves, with the places of its first position and first velocity in the skeleton's."""

    joint: Joint
    q_start: int
    v_start: int

    @property
    def q_slice(self) -> slice:
        return slice(self.q_start, self.q_start + self.joint.nq)


def parts_of(joint: Joint, q_start: int, v_start: int) -> list[Part | Array]:
    """The factors from parent to child. An inverted part is the inverse of a simple joint."""
    if isinstance(joint, Inverted):
        return [
            part._replace(joint=part.joint.inverted()) if isinstance(part, Part) else inverse(part)
            for part in reversed(parts_of(joint.joint, q_start, v_start))
        ]
    if not isinstance(joint, Series):
        return [Part(joint, q_start, v_start) if joint.nv else joint.transform(joint.neutral)]
    parts: list[Part | Array] = []
    for part in joint.parts:
        if isinstance(part, Joint):
            parts += parts_of(part, q_start, v_start)
            q_start, v_start = q_start + part.nq, v_start + part.nv
        else:
            parts.append(part)
    return parts
