"""Which neighbouring bodies collide in MuJoCo, where that differs from a skeleton's own rule.

MuJoCo keeps a child from its parent whatever the joint, unless the parent is welded to the world, and lets
the two ends of a loop collide. The rule here is in `docs/contacts.md`.
"""

from collections.abc import Collection, Iterable
from itertools import product

from condyle.model._skeleton import Skeleton

#: Two bodies in the order of their names, with the world, None, first.
Pair = tuple[str | None, str | None]


def as_pairs(pairs: Iterable[Pair]) -> set[Pair]:
    return {(a, b) if (a or "") <= (b or "") else (b, a) for a, b in pairs}


def in_order(pairs: set[Pair]) -> list[Pair]:
    return sorted(pairs, key=lambda pair: (pair[0] or "", pair[1] or ""))


def parents_and_children(
    skeleton: Skeleton,
    *,
    mocap: Collection[str | None] = (),
    detached: Collection[str] = (),
    stages: Collection[str | None] = (),
) -> set[Pair]:
    """The pairs of bodies with shapes that MuJoCo's `filterparent` keeps apart.

    A `mocap` body does not count as welded to the world. A `detached` one hangs from an empty body. The
    `stages` are empty bodies that MuJoCo does not have.
    """
    children: dict[str | None, list[str]] = {}
    for body in skeleton.bodies:
        children.setdefault(body.parent, []).append(body.name)
    # Each body belongs to the piece of the nearest body, itself or above it, that moves.
    members: dict[str | None, list[str]] = {}
    joined: list[tuple[str, str]] = []
    stack: list[tuple[str, str | None]] = [(name, None) for name in children[None]] if children else []
    while stack:
        name, piece = stack.pop()
        body = skeleton.body(name)
        if (body.joint.nv or name in mocap) and name not in stages:
            if piece is not None and name not in detached:
                joined.append((name, piece))
            piece = name
        if any(shape.collide for shape in body.shapes):
            members.setdefault(piece, []).append(name)
        stack += [(child, piece) for child in children.get(name, [])]
    return as_pairs(pair for a, b in joined for pair in product(members.get(a, []), members.get(b, [])))


def keeping_apart(skeleton: Skeleton, apart: set[Pair]) -> Skeleton:
    """The skeleton in which these pairs and its excluded ones never collide, and all others may."""
    tied, excluded = as_pairs(skeleton._tied_pairs()), as_pairs(skeleton.exclude)
    include, exclude = in_order(tied - apart - excluded), in_order(apart - tied - excluded)
    if not include and not exclude:
        return skeleton
    return skeleton.replace(include=include, exclude=[*skeleton.exclude, *exclude])


def for_export(skeleton: Skeleton, detached: Collection[str]) -> tuple[list[Pair], bool]:
    """The pairs that a file must exclude, and whether it may leave `filterparent` on."""
    excluded = as_pairs(skeleton.exclude)
    tied = as_pairs(skeleton._tied_pairs()) - as_pairs(skeleton.include) - excluded
    filtered = parents_and_children(skeleton, detached=detached) - excluded
    may_filter = filtered <= tied
    return [*skeleton.exclude, *in_order(tied - filtered if may_filter else tied)], may_filter
