"""What all joints have in common."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from condyle import _dispatch
from condyle._checks import as_number
from condyle._core import joints as native
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike, PathLike
from condyle._value import Value
from condyle.errors import InputError, ModelError
from condyle.joints import _options
from condyle.joints._cone import Cone
from condyle.joints._functions import Function
from condyle.joints._similarity import Similarity

if TYPE_CHECKING:
    from condyle.viewer import View

#: A joint's native geometry, and the checked arguments that describe it.
Geometry = tuple[native.Kind, dict[str, Any]]


def _vector(name: str, doc: str, dtype: type = float, shape: tuple[int, ...] = (-1,)) -> Any:
    """A read-only array that is fetched when first asked for, since most never are."""

    def fetch(self: "Joint") -> Any:
        values: NDArray[Any] = np.array(self._native.vector(name), dtype).reshape(shape)
        values.setflags(write=False)
        return values

    fetch.__doc__ = doc
    return cached_property(fetch)


class Joint(Value):
    """The base of all joints. A joint is a pose `G(q)` of the child's joint frame in the parent's.

    Every joint takes these keywords. A single number, or one pair of limits, holds for every coordinate.
    Units are those of the coordinate: N m and radians for an angle, N and metres for a slide.

    Args:
        name: By default, the name of its body.
        stiffness: Of a spring on each freedom, `(nv,)`.
        damping: Viscous friction, `(nv,)`.
        rest: Where the springs are slack, `(nq,)`. By default, the neutral position.
        armature: Inertia added to each freedom, such as a geared rotor's, `(nv,)`.
        friction: The torque or force of dry friction, `(nv,)`.
        limits: `(low, high)` for each coordinate, with `None` or infinity for no limit. A `Cone` for a ball.
        limit_stiffness: Makes the limits springs. By default they are hard stops.
        stops: If false, the limits bound only posing, such as inverse kinematics, and do not act in a run.
        torque: A `Function` of each coordinate, or None for it: a passive torque with a potential energy.
        coordinates: A name for each freedom.
        default: The neutral position, `(nq,)`, moved into the limits. By default it is zero or the identity,
            moved into the domain and the limits.
        locked: Whether each freedom has zero acceleration, `(nv,)`.
        range: `(low, high)` for each coordinate: the values that it usually takes, which the viewer's sliders
            span. Unlike `limits`, it does not act on the motion.
        measured: `(low, high)` for each coordinate: where the joint rests on measurements. A trial's frames
            outside it are counted in a warning. By default it is the `domain` of a spline that is not closed.

    Each keyword is also an attribute. Methods broadcast over the leading axes of `q`, and share a large
    batch among at most `threads` threads: by default, one for each core.
    """

    name: str | None = None
    limit_stiffness: float | None = None
    stops: bool = True
    coordinates: tuple[str | None, ...] | None = None
    #: The distance, in metres, that `project` counts as much as one radian.
    length_scale: float = 1.0

    stiffness: Array = _vector("stiffness", "The stiffness of each freedom, `(nv,)`.")
    damping: Array = _vector("damping", "The damping of each freedom, `(nv,)`.")
    armature: Array = _vector("armature", "The inertia added to each freedom, `(nv,)`.")
    friction: Array = _vector("friction", "The dry friction of each freedom, `(nv,)`.")
    rest: Array = _vector("rest", "Where the springs are slack, `(nq,)`.")
    neutral: Array = _vector("neutral", "Where a run starts, `(nq,)`.")
    locked: NDArray[np.bool_] = _vector("locked", "Whether each freedom is locked, `(nv,)`.", bool)
    domain: Array = _vector(
        "domain", "A spline's range, or one period of it, `(nq, 2)`. Infinite without one.", shape=(-1, 2)
    )
    _ranges: Array = _vector("limits", "The limits other than a cone.", shape=(-1, 2))
    _closed: NDArray[np.bool_] = _vector("periodic", "Whether each freedom runs round a closed spline.", bool)

    _native: native.Joint
    #: The options in force, whether given or inherited.
    _options: dict[str, Any]
    #: What tells a joint's freedoms apart in their default names. They are numbered if this is empty.
    _suffixes: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        raise ModelError("Joint is a base class; use Hinge, Ball, SplineCurve or another kind of joint")

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("condyle.") and "__init__" in vars(cls):
            _options.spell_out(vars(cls)["__init__"])

    def _setup(self, geometry: Callable[[], Geometry], options: Mapping[str, Any]) -> None:
        """Build the joint, turning any complaint about its arguments into a `ModelError` that names it."""
        given = {key: value for key, value in options.items() if value is not None}
        for key in options:
            if key not in _options.NOT_GIVEN:
                raise TypeError(f"{type(self).__name__}() got an unexpected keyword argument {key!r}")
        try:
            kind, arguments = geometry()
            self._derive(**arguments)
            inherited = self._inherited(given)
            joint, stored = _options.build(kind, inherited | given)
        except (InputError, ModelError) as error:
            named = f" {given['name']!r}" if isinstance(given.get("name"), str) else ""
            raise ModelError(f"{type(self).__name__}{named}: {error}") from None
        in_force = {key: value for key, value in stored.items() if not _options.has_no_effect(key, value)}
        own = {key: stored[key] for key in given if key in in_force or key in inherited}
        plain: dict[str, Any] = {
            key: stored[key] for key in ("name", "limit_stiffness", "stops", "coordinates") if key in stored
        }
        self.__dict__.update(
            plain, _native=joint, _options=in_force, _arguments=arguments | _options.NOT_GIVEN | own
        )

    def _inherited(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that hold where none is given."""
        return {}

    def _coordinate_names(self, joint_name: str) -> tuple[str, ...]:
        """The name of each freedom, if the joint is called `joint_name`."""
        count = self.nv
        usual = (
            [joint_name] if count == 1 else [f"{joint_name}_{end}" for end in self._suffixes or range(count)]
        )
        if self.coordinates is None:
            return tuple(usual)
        return tuple(name or fallback for name, fallback in zip(self.coordinates, usual, strict=True))

    @property
    def nq(self) -> int:
        """The number of entries in a position."""
        return self._native.nq

    @property
    def nv(self) -> int:
        """The number of freedoms, and of entries in a velocity."""
        return self._native.nv

    @property
    def default(self) -> Array | None:
        """The neutral position if one was given, `(nq,)`."""
        return self.neutral if "default" in self._options else None

    @property
    def limits(self) -> Array | Cone:
        """A ball's `Cone`, or `(low, high)` for each freedom, `(nv, 2)`, infinite where there is none."""
        limits = self._options.get("limits")
        return limits if isinstance(limits, Cone) else self._ranges

    @property
    def torque(self) -> tuple[Function | None, ...]:
        """The passive torque on each freedom, as a function of its coordinate, or None."""
        given = self._options.get("torque")
        return given if isinstance(given, tuple) else (given,) * self.nv

    @property
    def measured(self) -> Array:
        """The `(low, high)` within which each freedom was measured, `(nv, 2)`; infinite if it has no ends."""
        own = np.where(
            self._closed[:, None],
            _options.UNLIMITED,
            self.domain if self.nq == self.nv else _options.UNLIMITED,
        )
        return np.broadcast_to(self._options.get("measured", own), (self.nv, 2))

    @property
    def range(self) -> Array:
        """The usual `(low, high)` of each freedom, `(nv, 2)`, infinite where none is stated."""
        return np.broadcast_to(self._options.get("range", _options.UNLIMITED), (self.nv, 2))

    def transform(self, q: ArrayLike, *, threads: int | None = None) -> Array:
        """`G(q)`, the child's joint frame in the parent's: `(..., nq)` gives `(..., 4, 4)`."""
        return self._native.transform(q, threads)

    def jacobian(self, q: ArrayLike, *, threads: int | None = None) -> Array:
        """`S(q)`, `(..., 6, nv)`: `S @ v` is the child's twist `[angular; linear]` in its own joint frame."""
        return self._native.jacobian(q, threads)

    def hessian(self, q: ArrayLike, *, threads: int | None = None) -> Array:
        """`(..., 6, nv, nv)`, where `[:, i, j]` is the derivative of column `i` of `S` along freedom `j`."""
        return self._native.hessian(q, threads)

    def project(
        self,
        pose: ArrayLike,
        q0: ArrayLike | None = None,
        *,
        length_scale: float | None = None,
        threads: int | None = None,
    ) -> Array:
        """The `q` whose transform is nearest to `pose`: `(..., 4, 4)` gives `(..., nq)`.

        It minimises `angle² + (distance / length_scale)²`, ignoring limits and locks. With `q0` it goes
        downhill from there, which keeps to one branch and one turn. Without, it searches the whole joint.
        """
        scale = self.length_scale if length_scale is None else as_length_scale(length_scale)
        poses = as_array(pose, "pose")
        return self._native.project(as_pose(poses, "pose") if poses.ndim == 1 else poses, q0, scale, threads)

    def inverted(self) -> "Joint":
        """The joint whose transform is `inv(G(q))`, with the same coordinates, springs and limits."""
        from condyle.joints._series import Inverted

        return Inverted(self)

    def mirrored(self, normal: ArrayLike) -> "Joint":
        """The mirror image in the plane through the origin with this `normal`, in both joint frames.

        The same `q` gives the mirrored pose, so a right knee becomes a left one with the same flexion. Only
        the quaternion and position of a `Ball` or `Free` are mirrored themselves.
        """
        unit = native.Kind.direction(normal, "normal")
        return self._mapped(Similarity(np.eye(3) - 2 * np.outer(unit, unit), 1.0))

    def scaled(self, factor: float) -> "Joint":
        """The joint that gives, at the same `q`, the same rotation and `factor` times the translation."""
        return self._mapped(Similarity(np.eye(3), as_number(factor, "factor", above=0)))

    def _mapped(self, similarity: Similarity) -> "Joint":
        raise NotImplementedError

    def save(self, path: PathLike, **options: Any) -> Any:
        """Write the joint as `.json`, which is exact, as `.osim`, or as a view in `.html`, `.png` or `.gif`.

        The keywords go to that format's writer, whose report, if it makes one, is returned.
        """
        return _dispatch.save(self, path, **options)

    def show(self, **options: Any) -> "View":
        """Draw the joint in 3-D, with a slider for each coordinate. The keywords are `cd.viewer.show`'s."""
        view: View = _dispatch.show(self, **options)
        return view

    def _repr_html_(self) -> str:
        return _dispatch.as_html(self)


def as_length_scale(value: object) -> float:
    """Metres that count as one radian, within a range whose squares can be added to angles."""
    scale = as_number(value, "length_scale", above=0)
    if not 1e-9 <= scale <= 1e9:
        raise InputError(f"length_scale must be from 1e-9 to 1e9 metres, got {scale:g}")
    return scale
