"""The joints that have a closed form of their own."""

from typing import Any, Unpack

import numpy as np

from condyle._checks import as_number
from condyle._core.joints import Kind
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, ModelError
from condyle.joints._cone import Cone
from condyle.joints._custom import Custom, steady
from condyle.joints._joint import Geometry, Joint
from condyle.joints._options import PER_COORDINATE, Options
from condyle.joints._similarity import Similarity


class Fixed(Joint):
    """No motion: the child is welded to its parent. See `Joint` for the keywords."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._setup(lambda: (Kind.fixed(), {}), options)

    def _mapped(self, similarity: Similarity) -> Joint:
        return self


class Hinge(Joint):
    """A rotation about `axis`, by an angle that is never wrapped. See `Joint` for the keywords."""

    axis: Array

    def __init__(self, axis: ArrayLike, **options: Unpack[Options]) -> None:
        self._setup(lambda: _along(Kind.hinge, axis), options)

    def _mapped(self, similarity: Similarity) -> Joint:
        return self.replace(axis=similarity.of_axis(self.axis))


class Slider(Joint):
    """A translation along `axis`, in metres. See `Joint` for the keywords."""

    axis: Array

    def __init__(self, axis: ArrayLike, **options: Unpack[Options]) -> None:
        self._setup(lambda: _along(Kind.slider, axis), options)

    def _mapped(self, similarity: Similarity) -> Joint:
        axis = similarity.of_offset(self.axis)
        if similarity.factor == 1:
            return self.replace(axis=axis)
        return Custom([steady(linear=axis)], **self._options)


def _along(make: Any, axis: ArrayLike) -> Geometry:
    unit = Kind.direction(axis, "axis")
    return make(unit.tolist()), {"axis": unit}


class Ball(Joint):
    """Any rotation. See `Joint` for the keywords; `limits` is a `Cone`.

    `q` is a quaternion `(x, y, z, w)`, and `v` the child's angular velocity in its own joint frame.
    """

    _suffixes = ("rx", "ry", "rz")

    def __init__(self, **options: Unpack[Options]) -> None:
        self._setup(lambda: (Kind.ball(), {}), options)

    def _mapped(self, similarity: Similarity) -> Joint:
        return _with_mapped_options(self, similarity)


class Free(Joint):
    """Any motion. See `Joint` for the keywords.

    `q` is the position `(x, y, z)` and then a quaternion `(x, y, z, w)`. `v` is the child's twist
    `[angular; linear]` in its own joint frame.
    """

    _suffixes = ("rx", "ry", "rz", "x", "y", "z")

    def __init__(self, **options: Unpack[Options]) -> None:
        self._setup(lambda: (Kind.free(), {}), options)

    def _mapped(self, similarity: Similarity) -> Joint:
        return _with_mapped_options(self, similarity)


def _with_mapped_options(joint: Joint, similarity: Similarity) -> Joint:
    """A `Ball` or `Free` is its own image, but its positions, its cone and its axes are not."""
    changes: dict[str, Any] = {}
    for key in joint._options.keys() & {"rest", "default"}:
        q = np.array(joint._options[key])
        q[-4:-1] = similarity.of_axis(q[-4:-1])
        if len(q) == 7:
            q[:3] = similarity.of_offset(q[:3])
        changes[key] = q
    if isinstance(cone := joint.limits, Cone) and similarity.reflects:
        changes["limits"] = cone.replace(axis=similarity.of_axis(cone.axis))
    for key in PER_COORDINATE:
        for values in np.reshape(getattr(joint, key), (-1, 3)):
            diagonal = np.diag(values.astype(float))
            if not np.allclose(similarity.matrix @ diagonal, diagonal @ similarity.matrix, 1e-12, 0):
                raise ModelError(f"{key} differs between axes, so the mirror's normal must be one of them")
    return joint.replace(**changes)


class Elliptic(Joint):
    """A frame that slides round an ellipse in the xy plane. See `Joint` for the keywords.

    Its origin is at `(a sin q, -b cos q, 0)`, in metres, and its x axis is along the tangent.
    """

    a: float
    b: float

    def __init__(self, a: float, b: float, **options: Unpack[Options]) -> None:
        def geometry() -> Geometry:
            axes = {"a": as_number(a, "a", above=0), "b": as_number(b, "b", above=0)}
            if not all(1e-30 < length < 1e30 for length in axes.values()):
                raise InputError(f"a and b must be from 1e-30 to 1e30 metres, got {a!r} and {b!r}")
            return Kind.elliptic(**axes), axes

        self._setup(geometry, options)

    def _mapped(self, similarity: Similarity) -> Joint:
        from condyle.joints._series import Series

        scaled = self.replace(a=self.a * similarity.factor, b=self.b * similarity.factor)
        if not similarity.reflects:
            return scaled
        # The ellipse is its own image in its plane, and two mirrors make a rotation.
        turn = np.eye(4)
        turn[:3, :3] = similarity.matrix @ np.diag([1.0, 1.0, -1.0])
        return Series([turn, Elliptic(scaled.a, scaled.b), turn.T], **self._options)
