"""MJCF's rules for what collides, and with how much friction, restated for bodies and shapes."""

from collections import Counter
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

from condyle.formats._draft import Draft
from condyle.formats._mjcf.document import Model, leading
from condyle.formats._mjcf.neighbours import keeping_apart, parents_and_children
from condyle.formats._xml import Element
from condyle.model._skeleton import Skeleton

#: Every pair of kinds of surface is compared, so their number is bounded.
_MOST_SURFACES = 500


class Friction(NamedTuple):
    """The coefficients of a geom or of a contact. The last two are in metres."""

    sliding: float
    twisting: float
    rolling: float

    def within(self, condim: float) -> "Friction":
        """Those that act in a contact of this many dimensions."""
        return Friction(
            *(own if condim >= least else 0.0 for own, least in zip(self, (3, 4, 6), strict=True))
        )


class Surface(NamedTuple):
    """All about a geom that decides its contacts."""

    contype: int
    conaffinity: int
    friction: Friction
    condim: int
    priority: int
    is_static: bool

    @classmethod
    def of(cls, geom: Element, is_static: bool) -> "Surface":
        defaults = {"contype": 1, "conaffinity": 1, "condim": 3, "priority": 0}
        integers = {key: int(geom.number(key, default)) for key, default in defaults.items()}
        friction = Friction(*map(float, leading(geom, "friction", (1, 0.005, 0.0001))))
        return cls(friction=friction, is_static=is_static, **integers)

    def meets(self, other: "Surface") -> bool:
        masks_agree = self.contype & other.conaffinity or other.contype & self.conaffinity
        return bool(masks_agree) and not (self.is_static and other.is_static)

    def friction_on(self, other: "Surface") -> Friction:
        rulers = [each for each in (self, other) if each.priority == max(self.priority, other.priority)]
        largest = Friction(*map(max, rulers[0].friction, rulers[-1].friction))
        return largest.within(max(each.condim for each in rulers))


def frictions(geoms: list[Surface], model: Model) -> dict[Surface, Friction]:
    """The friction to give each surface that collides.

    MuJoCo takes the larger of a pair's frictions and we the smaller, so each gets the largest of any of its
    pairs. That is exact for a robot on a floor, and is reported where it is not. Against twisting and
    rolling we take the larger too, but in MuJoCo one geom's condim also brings out the other's coefficients.
    """
    if not model.enabled("contact", "constraint"):
        return {}
    surfaces = Counter(geoms)
    active = [surface for surface in surfaces if surface.contype or surface.conaffinity]
    own = {surface: surface.friction.within(max(surface.condim, 3)) for surface in active}
    if len(active) > _MOST_SURFACES:
        model.left_out.add("the rule that a pair of geoms takes the larger friction")
        return own
    # A single geom does not meet itself.
    pairs = {
        (a, b): a.friction_on(b)
        for a, b in product(active, active)
        if a.meets(b) and not (a is b and surfaces[a] == 1)
    }
    met: dict[Surface, list[Friction]] = {}
    for (a, _), friction in pairs.items():
        met.setdefault(a, []).append(friction)
    # One that meets nothing in this file keeps its own, for a floor that is added later.
    result = own | {a: own[a]._replace(sliding=max(each.sliding for each in met[a])) for a in met}
    if any(min(result[a].sliding, result[b].sliding) != pair.sliding for (a, b), pair in pairs.items()):
        model.left_out.add("the lower friction of some pairs of geoms, since each shape has only one")

    def is_exact(kind: str) -> bool:
        return all(
            max(getattr(result[a], kind), getattr(result[b], kind)) == getattr(pair, kind) or not pair.sliding
            for (a, b), pair in pairs.items()
        )

    for kind in ("twisting", "rolling"):
        if is_exact(kind):
            continue
        for a, others in met.items():
            least = min((getattr(each, kind) for each in others if each.sliding), default=0.0)
            result[a] = result[a]._replace(**{kind: least})
        if not is_exact(kind):
            model.left_out.add(
                f"the higher {kind} friction of some pairs of geoms, since each shape has only one"
            )
    return result


def priorities(own: set[Friction]) -> dict[float, int] | None:
    """A `priority` for each sliding friction, by which a pair of geoms takes the smaller, as shapes do.

    There is none if the geom that then rules would not also have the larger twisting and rolling frictions.
    """
    ordered = sorted(own, key=lambda each: (-each.sliding, each.twisting, each.rolling))
    if any(
        low.sliding
        and low.sliding < high.sliding
        and (low.twisting < high.twisting or low.rolling < high.rolling)
        for high, low in combinations(ordered, 2)
    ):
        return None
    return {sliding: rank for rank, sliding in enumerate(dict.fromkeys(each.sliding for each in ordered))}


def exclude_by_masks(colliding: dict[str | None, set[Surface]], draft: Draft) -> None:
    """Exclude the pairs of bodies of which no two geoms meet."""
    groups: dict[frozenset[Surface], list[str | None]] = {}
    for body, surfaces in colliding.items():
        masks = frozenset(
            surface._replace(friction=Friction(0, 0, 0), condim=0, priority=0) for surface in surfaces
        )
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
                    "contype and conaffinity, so that more of these bodies' geoms collide",
                    body or "world",
                )


def rule_for_neighbours(mocap: set[str | None], stages: set[str | None], model: Model, draft: Draft) -> None:
    """Have parents, children and the ends of loops collide as in MuJoCo."""

    def amend(skeleton: Skeleton) -> Skeleton:
        if not model.enabled("filterparent"):
            return keeping_apart(skeleton, set())
        return keeping_apart(skeleton, parents_and_children(skeleton, mocap=mocap, stages=stages))

    draft.amendments.append(amend)
