"""The spline joints of Lee and Terzopoulos: curves and surfaces of poses."""

from collections.abc import Sequence
from typing import Self, Unpack

import numpy as np

from condyle._checks import as_count, as_flag, as_tuple, building
from condyle._core.arrays import as_array, as_pose
from condyle._core.joints import Kind, rigid_poses
from condyle._types import Array, ArrayLike
from condyle._value import read_only
from condyle.errors import InputError
from condyle.joints._joint import Geometry, Joint, as_length_scale
from condyle.joints._options import Options
from condyle.joints._series import Series
from condyle.joints._similarity import Similarity


class SplineCurve(Joint):
    """One coordinate along a smooth curve of poses. See `Joint` for the other keywords.

    The curve is a cumulative B-spline on SE(3). It passes near its control frames, not through them, and its
    cost does not depend on their number. Past either end it continues along its end twist.

    Args:
        frames: The control frames, `(n, 4, 4)`, at least `order` of them. Neighbours are less than half a
            turn apart. A closed curve does not repeat its first frame.
        knots: `n + order` numbers that do not decrease; the domain is from `knots[order - 1]` to `knots[n]`.
            A closed curve takes the `n + 1` knots of one period. By default the domain starts at zero and
            the speed `|S|` is about one.
        periodic: Whether the curve is closed.
        order: The degree plus one, from 4 to 12.
        length_scale: The distance, in metres, that counts as much as one radian in the default knots and in
            `project`.
    """

    frames: Array
    knots: Array
    periodic: bool
    order: int

    def __init__(
        self,
        frames: ArrayLike,
        knots: ArrayLike | None = None,
        *,
        periodic: bool = False,
        order: int = 4,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> None:
        def geometry() -> Geometry:
            given = None if knots is None else as_array(knots, "knots", (None,))
            closed, scale = as_flag(periodic, "periodic"), as_length_scale(length_scale)
            count = as_count(order, "order")
            kind, rigid, spaced = Kind.curve(
                frames, None if given is None else given.tolist(), count, closed, scale
            )
            self._derive(_all_knots=np.array(spaced))
            return kind, {
                "frames": rigid,
                "knots": given,
                "periodic": closed,
                "order": count,
                "length_scale": scale,
            }

        self._setup(geometry, options)
        self._derive(knots=self.__dict__.pop("_all_knots"))

    @classmethod
    def through(
        cls,
        poses: ArrayLike,
        q: ArrayLike | None = None,
        *,
        n_frames: int | None = None,
        periodic: bool = False,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> Self:
        """The smoothest cubic curve that passes exactly through `poses`, in their order.

        Control frames beyond those that the poses need are spent on making `∫|dS/dq|²` least.

        Args:
            poses: `(N, 4, 4)`, with neighbours less than half a turn apart.
            q: The increasing coordinate of each pose, `(N,)`. A closed curve takes one more, for its return
                to the first. By default it is the distance from pose to pose, from zero.
            n_frames: At least `N + 2`, or `N` if closed. By default there are two spans for each pose.
            periodic: Whether the curve is closed.
            length_scale: The distance, in metres, that counts as much as one radian.
        """
        from condyle.joints._curve_design import Interpolation

        with building("SplineCurve.through"):
            count = None if n_frames is None else as_count(n_frames, "n_frames")
            closed, scale = as_flag(periodic, "periodic"), as_length_scale(length_scale)
            problem = Interpolation(rigid_poses(poses, "poses"), q, count, closed, scale)
            frames = problem.solve()
        knots = problem.breakpoints if closed else problem.knots
        return cls(frames, knots, periodic=closed, length_scale=scale, **options)

    @classmethod
    def along(
        cls,
        points: ArrayLike,
        normals: ArrayLike | None = None,
        *,
        periodic: bool = False,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> Self:
        """A wire through `points`, with the frame's x axis tangent to it. `q` is the distance along it.

        Args:
            points: `(N, 3)`, in metres. A closed wire does not repeat its first point.
            normals: The normal of a surface that the wire lies on, `(N, 3)`, or `(3,)` for a plane. The z
                axis follows it. By default the frame turns about the wire as little as it can.
            periodic: Whether the wire is closed.
            length_scale: The distance, in metres, that counts as much as one radian in `project`.
        """
        from condyle.joints._curve_design import tangent_poses

        with building("SplineCurve.along"):
            path, closed = as_array(points, "points", (None, 3)), as_flag(periodic, "periodic")
            ups = None if normals is None else _as_normals(normals, len(path))
            poses, distances = tangent_poses(path, ups, closed)
        count = len(poses) + (0 if closed else 2)
        return cls.through(
            poses, distances, n_frames=count, periodic=closed, length_scale=length_scale, **options
        )

    def _mapped(self, similarity: Similarity) -> Joint:
        frames, length_scale = similarity.of_poses(self.frames), self.length_scale * similarity.factor
        return self.replace(frames=frames, length_scale=length_scale)


class SplineSurface(Joint):
    """Two or three coordinates over a smooth surface of poses. See `Joint` for the other keywords.

    The transform is `base @ Tx @ Ty @ Tz @ Rx @ Ry @ Rz`, each amount being a cubic B-spline of all the
    coordinates, straight beyond the domain. Choose `base` to keep the angle about y far from ±90°.

    Args:
        control: `(n1, n2, 6)` or `(n1, n2, n3, 6)`: metres along x, y, z, then radians about x, y, z.
        knots: For each axis, `n + 4` knots, or `None` for even ones with the domain `[0, 1]`. A periodic axis
            takes the `n + 1` knots of one period.
        base: A constant pose in front of the rest.
        periodic: Whether each axis is closed, or one answer for all. The angles may gain whole turns on the
            way round.
        length_scale: The distance, in metres, that counts as much as one radian in `project`.
    """

    control: Array
    knots: tuple[Array, ...]
    base: Array
    periodic: tuple[bool, ...]

    def __init__(
        self,
        control: ArrayLike,
        knots: Sequence[ArrayLike | None] | None = None,
        *,
        base: ArrayLike | None = None,
        periodic: bool | Sequence[bool] = False,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> None:
        def geometry() -> Geometry:
            grid = as_array(control, "control")
            if grid.ndim not in (3, 4) or grid.shape[-1] != 6:
                raise InputError(f"control must have shape (n1, n2, 6) or (n1, n2, n3, 6), got {grid.shape}")
            closed = _as_flags(periodic, grid.ndim - 1)
            given = _per_axis(knots, "knots", len(closed))
            lists = [
                None if k is None else as_array(k, f"knots[{i}]", (None,)).tolist()
                for i, k in enumerate(given)
            ]
            front = as_pose((0, 0, 0) if base is None else base, "base")
            kind, spaced = Kind.surface(grid, list(zip(lists, closed, strict=True)), front)
            self._derive(_all_knots=tuple(read_only(np.array(k)) for k in spaced))
            stored = (
                None if knots is None else tuple(None if k is None else read_only(np.array(k)) for k in lists)
            )
            scale = as_length_scale(length_scale)
            return kind, {
                "control": grid,
                "knots": stored,
                "base": front,
                "periodic": closed,
                "length_scale": scale,
            }

        self._setup(geometry, options)
        self._derive(knots=self.__dict__.pop("_all_knots"))

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        q: Sequence[ArrayLike | None] | None = None,
        *,
        periodic: bool | Sequence[bool] = False,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> Self:
        """The surface through a grid of points, with the frame's z axis normal to it.

        The x axis is along the first coordinate, and z is on the side of `∂/∂q0 × ∂/∂q1`.

        Args:
            points: `(n1, n2, 3)`, in metres. A closed axis does not repeat its first points.
            q: The increasing coordinates of the rows and of the columns, with one more on a closed axis. By
                default they run evenly from 0 to 1.
            periodic: Whether each axis is closed, or one answer for both.
            length_scale: The distance, in metres, that counts as much as one radian in `project`.
        """
        from condyle.joints._surface_design import normal_surface

        with building("SplineSurface.from_points"):
            grid, closed = as_array(points, "points", (None, None, 3)), _as_flags(periodic, 2)
            control, knots, base = normal_surface(grid, _per_axis(q, "q", 2), ("q[0]", "q[1]"), closed)
        return cls(control, knots, base=base, periodic=closed, length_scale=length_scale, **options)

    @classmethod
    def deforming(
        cls,
        points: ArrayLike,
        times: ArrayLike,
        q: Sequence[ArrayLike | None] | None = None,
        *,
        periodic: bool | Sequence[bool] = False,
        length_scale: float = 1.0,
        **options: Unpack[Options],
    ) -> Self:
        """A surface as in `from_points` whose points move on a schedule, whatever slides on it.

        Its third coordinate is a locked clock, in seconds. Start a run with that coordinate's velocity at
        1, and the surface deforms; at 0 it stands still.

        Args:
            points: The grid at each time, `(T, n1, n2, 3)`.
            times: Increasing, `(T,)`. A repeating schedule takes one more, when the first grid comes again.
            q: As in `from_points`.
            periodic: Whether the rows, the columns and the schedule are each closed.
            length_scale: As in `from_points`.
        """
        from condyle.joints._surface_design import normal_surface

        with building("SplineSurface.deforming"):
            grids, closed = as_array(points, "points", (None, None, None, 3)), _as_flags(periodic, 3)
            sites, names = (*_per_axis(q, "q", 2), as_array(times, "times")), ("q[0]", "q[1]", "times")
            control, knots, base = normal_surface(np.moveaxis(grids, 0, 2), sites, names, closed)
        if options.get("locked") is None:
            options["locked"] = (False, False, True)
        return cls(control, knots, base=base, periodic=closed, length_scale=length_scale, **options)

    def _mapped(self, similarity: Similarity) -> Joint:
        # Angles about x, y and z have a mirror image only in a coordinate plane. Any other mirror is one
        # of those and a rotation, which the base takes up on one side and a constant undoes on the other.
        signs = np.ones(3)
        if similarity.reflects:
            signs[np.argmin(np.diag(similarity.matrix))] = -1
        turn = np.eye(4)
        turn[:3, :3] = similarity.matrix * signs
        surface = self.replace(
            control=self.control * np.concatenate([signs * similarity.factor, signs * signs.prod()]),
            base=similarity.of_poses(self.base) @ turn,
            length_scale=self.length_scale * similarity.factor,
        )
        if np.array_equal(turn, np.eye(4)):
            return surface
        return Series([surface.replace(name=None), turn.T], name=self.name)


def _per_axis(values: object, name: str, axes: int) -> tuple[object, ...]:
    items = (None,) * axes if values is None else as_tuple(values, name, object)
    if len(items) != axes:
        raise InputError(f"{name} must hold an array for each of {axes} axes, got {len(items)} items")
    return items


def _as_normals(normals: ArrayLike, count: int) -> Array:
    given = as_array(normals, "normals")
    if given.shape not in ((3,), (count, 3)):
        raise InputError(f"normals must have shape (3,) or ({count}, 3), got {given.shape}")
    rows = np.broadcast_to(given, (count, 3))
    return np.array([Kind.direction(row, f"normals[{k}]") for k, row in enumerate(rows)]).reshape(-1, 3)


def _as_flags(periodic: object, axes: int) -> tuple[bool, ...]:
    """Whether each axis is closed."""
    given = periodic.tolist() if isinstance(periodic, np.ndarray) else periodic
    flags = tuple(given) if isinstance(given, list | tuple) else (given,) * axes
    if len(flags) != axes:
        raise InputError(
            f"periodic must be True, False, or one of them for each of {axes} axes, got {periodic!r}"
        )
    return tuple(as_flag(flag, "periodic") for flag in flags)
