"""MJCF's rules for what collides, and with how much friction, restated for bodies and shapes."""

from itertools import combinations_with_replacement, product
from typing import NamedTuple

from condyle.formats._draft import Draft
from condyle.formats._mjcf.document import Model, leading
from condyle.formats._xml import Element

#: Every pair of kinds of surface is compared, so their number is bounded.
_MOST_SURFACES = 500


class Surface(NamedTuple):
    """All about a geom that decides its contacts."""

    contype: int
    conaffinity: int
    friction: float
    condim: int
    priority: int
    is_static: bool

    @classmethod
    def of(cls, geom: Element, is_static: bool) -> "Surface":
        defaults = {"contype": 1, "conaffinity": 1, "condim": 3, "priority": 0}
        integers = {key: int(geom.number(key, default)) for key, default in defaults.items()}
        return cls(friction=float(leading(geom, "friction", (1, 0, 0))[0]), is_static=is_static, **integers)

    def meets(self, other: "Surface") -> bool:
        masks_agree = self.contype & other.conaffinity or other.contype & self.conaffinity
        return bool(masks_agree) and not (self.is_static and other.is_static)

    def friction_on(self, other: "Surface") -> float:
        rulers = [each for each in (self, other) if each.priority == max(self.priority, other.priority)]
        return max(each.friction for each in rulers) if max(each.condim for each in rulers) > 1 else 0.0


def frictions(surfaces: set[Surface], model: Model) -> dict[Surface, float]:
    """The friction to give each surface that collides.

    MuJoCo takes the larger of a pair's frictions and we the smaller, so each gets the largest of any of its
    pairs. That is exact for a robot on a floor, and is reported where it is not.
    """
    if not model.enabled("contact", "constraint"):
        return {}
    active = [surface for surface in surfaces if surface.contype or surface.conaffinity]
    if len(active) > _MOST_SURFACES:
        model.left_out.add("the rule that a pair of geoms takes the larger friction")
        return {surface: surface.friction for surface in active}
    pairs = [(a, b) for a, b in product(active, active) if a.meets(b)]
    result: dict[Surface, float] = {}
    for a, b in pairs:
        result[a] = max(result.get(a, 0.0), a.friction_on(b))
    if any(min(result[a], result[b]) != a.friction_on(b) for a, b in pairs):
        model.left_out.add("the lower friction of some pairs of geoms, since each shape has only one")
    if any(surface.condim > 3 for surface in result):
        model.left_out.add("torsional and rolling friction (condim above 3)")
    # One that meets nothing in this file still collides with a floor that is added later.
    return {surface: result.get(surface, surface.friction) for surface in active}


def exclude_by_masks(colliding: dict[str | None, set[Surface]], draft: Draft) -> None:
    """Exclude the pairs of bodies of which no two geoms meet."""
    groups: dict[frozenset[Surface], list[str | None]] = {}
    for body, surfaces in colliding.items():
        masks = frozenset(surface._replace(friction=0, condim=0, priority=0) for surface in surfaces)
        groups.setdefault(masks, []).append(body)
    if sum(map(len, groups)) > _MOST_SURFACES:
        draft.left_out.add("contype and conaffinity, which have too many values")
        return
    for first, second in combinations_with_replacement(groups, 2):
        if all(surface.is_static for surface in first | second):
            continue
        bodies, others = groups[first], groups[second]
        meetings = {a.meets(b) for a in first for b in second}
        if meetings == {False}:
            draft.keep_apart(bodies, others)
        elif False in meetings and (first is not second or len(bodies) > 1):
            for body in bodies + others:
                draft.left_out.add(
                    "contype and conaffinity, so that more of these bodies' geoms collide", body or "world"
                )
