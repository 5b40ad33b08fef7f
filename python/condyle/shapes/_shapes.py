"""The kinds of shape."""

from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_name, as_number, building
from condyle._core.arrays import as_array, as_pose
from condyle._core.shapes import NativeShape
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.shapes._color import as_color


class _Keywords(TypedDict, total=False):
    pose: ArrayLike | None
    density: float
    friction: ArrayLike
    twisting_friction: float
    rolling_friction: float
    restitution: float
    color: ArrayLike | None
    collide: bool
    stiffness: float | None
    dissipation: float
    name: str | None


_DEFAULTS = {
    "pose": None,
    "density": 1000.0,
    "friction": 1.0,
    "twisting_friction": 0.0,
    "rolling_friction": 0.0,
    "restitution": 0.0,
    "color": None,
    "collide": True,
    "stiffness": None,
    "dissipation": 0.0,
    "name": None,
}


class Shape(Value):
    """A solid fixed to a body or to the world. Every kind takes these keywords.

    pose: the shape's frame in its body's, `(4, 4)` or a translation `(3,)`; by default the body's own.
    density: in kg/m³, 1000 by default. It counts where the body's mass, centre or inertia is not given.
    friction: Coulomb's coefficient or `(static, sliding)`, 1 by default. A pair of shapes uses the smaller.
    twisting_friction, rolling_friction: in metres, the greatest torque about a contact's normal and across
        it, over the normal force; 0 by default. A pair uses the larger, unless it has no `friction`.
    restitution: the share of its speed that an impact gives back, 0 by default. A pair uses the larger.
    color: RGB or RGBA from 0 to 1, or a CSS name or hex string. It is kept as RGBA.
    collide: if false, the shape is drawn and weighed but touches nothing outside a `ContactPair`.
    stiffness: makes its contacts soft. It is the material's plane-strain modulus `E` in Pa: a ball of radius
        `r` that is pressed by `d` into a rigid floor bears `4/3 E sqrt(r d³)`.
    dissipation: in s/m, for a soft shape: that force is multiplied by `1 + 1.5 dissipation ḋ`.
    name: what a `ContactPair` calls it.
    """

    pose: Array
    density: float
    friction: float | tuple[float, float]
    twisting_friction: float
    rolling_friction: float
    restitution: float
    color: tuple[float, ...] | None
    collide: bool
    stiffness: float | None
    dissipation: float
    name: str | None
    _native: NativeShape

    def __init__(self) -> None:
        raise TypeError("Shape is a base class; use Sphere, Capsule, Cylinder, Box, Plane or Mesh")

    def _build(self, kind: str, numbers: ArrayLike, keywords: _Keywords, **own: Any) -> None:
        """Check the common keywords and freeze them after the kind's `own` arguments."""
        for name in keywords.keys() - _DEFAULTS.keys():
            raise TypeError(f"{kind} has no argument {name!r}; it has {', '.join([*own, *_DEFAULTS])}")
        given: dict[str, Any] = {**_DEFAULTS, **keywords}
        pose = as_pose((0, 0, 0) if given["pose"] is None else given["pose"], "pose")
        density = as_number(given["density"], "density", least=0)
        static, sliding = _as_friction(given["friction"])
        twisting, rolling = (
            as_number(given[name], name, least=0) for name in ("twisting_friction", "rolling_friction")
        )
        restitution = as_number(given["restitution"], "restitution", least=0)
        if restitution > 1:
            raise InputError(f"restitution must be at most 1, got {restitution:g}")
        if not np.isscalar(given["collide"]) or given["collide"] not in (False, True):
            raise InputError(f"collide must be True or False, got {given['collide']!r}")
        collide = bool(given["collide"])
        stiffness = (
            None if given["stiffness"] is None else as_number(given["stiffness"], "stiffness", above=0)
        )
        dissipation = as_number(given["dissipation"], "dissipation", least=0)
        if dissipation and stiffness is None:
            raise InputError("dissipation is for a soft shape, so give a stiffness too")
        if restitution and stiffness is not None:
            raise InputError("a soft shape bounces as its dissipation allows, so it takes no restitution")
        if (twisting or rolling) and stiffness is not None:
            raise InputError("a soft shape takes no twisting_friction or rolling_friction")
        softness = None if stiffness is None else (stiffness, dissipation)
        faces = () if own.get("faces") is None else own["faces"]
        surface = (static, sliding, restitution, twisting, rolling)
        native = NativeShape(
            kind,
            numbers,
            faces,
            pose=pose,
            density=density,
            surface=surface,
            collide=collide,
            softness=softness,
        )
        if len(faces):
            own["faces"] = own["faces"].astype(np.int64)
        self._freeze(
            **own,
            pose=None if np.array_equal(pose, np.eye(4)) else pose,
            density=density,
            friction=static if static == sliding else (static, sliding),
            twisting_friction=twisting,
            rolling_friction=rolling,
            restitution=restitution,
            color=None if given["color"] is None else as_color(given["color"]),
            collide=collide,
            stiffness=stiffness,
            dissipation=dissipation,
            name=None if given["name"] is None else as_name(given["name"], "name"),
        )
        self._derive(pose=pose, _native=native)

    def mass_properties(self) -> tuple[float, Array, Array]:
        """Mass in kg, its centre `(3,)` and the inertia `(3, 3)` about that centre, in the body's frame."""
        return self._native.mass_properties()


def _as_friction(value: object) -> tuple[float, float]:
    numbers = as_array(value, "friction")
    if numbers.shape not in ((), (2,)):
        raise InputError(f"friction must be one number or (static, sliding), got shape {numbers.shape}")
    static, sliding = (as_number(number, "friction", least=0) for number in np.broadcast_to(numbers, 2))
    if sliding > static:
        raise InputError(f"sliding friction must not exceed static friction, got ({static:g}, {sliding:g})")
    return static, sliding


class Sphere(Shape):
    """A ball about the origin. See `Shape` for the keywords."""

    radius: float

    def __init__(self, radius: float, **keywords: Unpack[_Keywords]) -> None:
        with building("Sphere"):
            radius = as_number(radius, "radius", above=0)
            self._build("Sphere", [radius], keywords, radius=radius)


class Capsule(Shape):
    """A rod along z with round ends, whose centres are at `±length / 2`. See `Shape` for the keywords."""

    radius: float
    length: float

    def __init__(self, radius: float, length: float, **keywords: Unpack[_Keywords]) -> None:
        with building("Capsule"):
            radius, length = as_number(radius, "radius", above=0), as_number(length, "length", least=0)
            self._build("Capsule", [radius, length], keywords, radius=radius, length=length)


class Cylinder(Shape):
    """A rod along z with flat ends at `±length / 2`. See `Shape` for the keywords."""

    radius: float
    length: float

    def __init__(self, radius: float, length: float, **keywords: Unpack[_Keywords]) -> None:
        with building("Cylinder"):
            radius, length = as_number(radius, "radius", above=0), as_number(length, "length", above=0)
            self._build("Cylinder", [radius, length], keywords, radius=radius, length=length)


class Box(Shape):
    """A box about the origin; `size` `(3,)` holds its full edge lengths. See `Shape` for the keywords."""

    size: Array

    def __init__(self, size: ArrayLike, **keywords: Unpack[_Keywords]) -> None:
        with building("Box"):
            edges = as_array(size, "size", (3,))
            if edges.min() <= 0:
                raise InputError(f"size must be greater than 0, got {edges.tolist()}")
            self._build("Box", edges, keywords, size=edges)


class Plane(Shape):
    """Endless, massless ground: all that lies below `z = 0` in its frame. See `Shape` for the keywords."""

    def __init__(self, **keywords: Unpack[_Keywords]) -> None:
        with building("Plane"):
            self._build("Plane", [], keywords)


class Mesh(Shape):
    """Triangles that are drawn as given and collide as their convex hull. See `Shape` for the keywords.

    `vertices` is `(N, 3)` in metres and `faces` `(F, 3)` holds their indices; by default, the hull's.
    The mass is that of the solid that the faces enclose or, if they leave it open, that of the hull.
    A flat mesh has no mass and needs `collide=False`.
    """

    vertices: Array
    faces: NDArray[np.int64]

    def __init__(
        self, vertices: ArrayLike, faces: ArrayLike | None = None, **keywords: Unpack[_Keywords]
    ) -> None:
        with building("Mesh"):
            points = as_array(vertices, "vertices", (None, 3))
            triangles = None if faces is None else as_array(faces, "faces", (None, 3))
            if triangles is not None and not len(triangles):
                raise InputError("faces must hold at least one triangle, or be None for the convex hull")
            self._build("Mesh", points, keywords, vertices=points, faces=triangles)
            if faces is None:
                self._derive(faces=np.array(self._native.hull(), dtype=np.int64))
