"""MJCF's <pair>: two geoms that touch whatever their masks and bodies say, with a friction of their own."""

from typing import Any

import numpy as np

from condyle.formats._draft import Draft
from condyle.formats._mjcf.contacts import Friction
from condyle.formats._mjcf.document import Model, leading, words
from condyle.formats._xml import Element
from condyle.model._pairs import ContactPair
from condyle.shapes import Plane, Shape

_KNOWN = words("name class geom1 geom2 condim friction solref solreffriction solimp margin")
_SPINS = ("twisting_friction", "rolling_friction")


def listed(model: Model, geoms: set[str]) -> list[Element]:
    """The pairs that can be read, given the names of all geoms."""
    pairs = []
    for pair in (model.completed(entry) for entry in model.entries("contact") if entry.tag == "pair"):
        if missing := {pair.required("geom1"), pair.required("geom2")} - geoms:
            if not model.lacks_bodies:
                raise pair.error(f"there is no geom named {min(missing)!r}")
            model.left_out.add("<pair> in <contact> that needs what is left out", pair.label)
        elif model.enabled("contact", "constraint"):
            pairs.append(pair)
    return pairs


def add_pairs(pairs: list[Element], shapes: list[list[Shape]], model: Model, draft: Draft) -> None:
    """`shapes` has a list for each body, in which the geoms of the pairs have their names."""
    found = {shape.name: (body, shape) for body, own in enumerate(shapes) for shape in own}
    seen: dict[frozenset[str], dict[str, Any]] = {}
    for pair in pairs:
        a, b = pair.required("geom1"), pair.required("geom2")
        if a not in found or b not in found:
            if draft.meshes.wanted:
                model.left_out.add("<pair> in <contact> that needs what is left out", pair.label)
            continue
        if found[a][0] == found[b][0] or all(isinstance(found[name][1], Plane) for name in (a, b)):
            continue
        if frozenset((a, b)) in seen:
            if seen[frozenset((a, b))] != _frictions(pair, model):
                model.left_out.add("a second <pair> of the same geoms", pair.label)
            continue
        seen[frozenset((a, b))] = frictions = _frictions(pair, model)
        model.note_unread(pair, _KNOWN)
        with pair.located():
            draft.contact_pairs.append(ContactPair(a, b, **frictions))


def _frictions(pair: Element, model: Model) -> dict[str, Any]:
    along, across, twisting, *rolling = leading(pair, "friction", (1, 1, 0.005, 0.0001, 0.0001))
    condim = pair.number("condim", 3)
    if condim > 1 and along != across:
        model.left_out.add("the second of a <pair>'s two sliding frictions", pair.label)
    if condim > 4 and rolling[0] != rolling[1]:
        model.left_out.add("the second of a <pair>'s two rolling frictions", pair.label)
    return dict(zip(("friction", *_SPINS), Friction(along, twisting, rolling[0]).within(condim), strict=True))


def written(pair: ContactPair, a: Shape, b: Shape) -> dict[str, Any]:
    """The attributes of the <pair> for these shapes."""
    sliding = (pair._frictions or [min(np.ravel(shape.friction)[-1] for shape in (a, b))])[-1]
    twisting, rolling = (
        max(getattr(a, key), getattr(b, key)) if getattr(pair, key) is None else getattr(pair, key)
        for key in _SPINS
    )
    condim = 1 if not sliding else 6 if rolling else 4 if twisting else 3
    frictions = sliding, sliding, twisting, rolling, rolling
    return {"geom1": a.name, "geom2": b.name, "condim": condim, "friction": frictions}
