"""MJCF's <pair>: two geoms that touch whatever their masks and bodies say, with a friction of their own."""

from typing import Any

import numpy as np

from condyle.model._pairs import ContactPair
from condyle.shapes import Shape


def written(pair: ContactPair, a: Shape, b: Shape) -> dict[str, Any]:
    """The attributes of the <pair> for these shapes."""
    sliding = min(np.ravel(each.friction)[-1] for each in ((a, b) if pair.friction is None else (pair,)))
    return {"geom1": a.name, "geom2": b.name, "condim": 3 if sliding else 1, "friction": (sliding, sliding)}
