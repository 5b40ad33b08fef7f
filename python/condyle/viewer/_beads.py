"""Tables from which the browser lays out the paths of muscles and ligaments under the sliders.

A path's own points ride on their bodies. Where it touches a wrap after one of them, the arc is tabulated in
the frame of the wrap's body, over the few sliders that move that stretch of the path relative to the wrap.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.model._paths import Ellipsoid, PathPoint, Torus, Wrap
from condyle.model._skeleton import Skeleton
from condyle.shapes import Sphere
from condyle.viewer._geometry import inverse, transformed
from condyle.viewer._rig import leaders_of, sliders_between
from condyle.viewer._scene import WORLD, Beads, Indices, Rig

#: The rows along each axis of a grid over no slider, one, two, and so on. Further sliders are passed over.
_ROWS = (1, 65, 17, 8, 5, 4, 3)
#: Files round the range in which a point is present, in radians or metres.
_SLACK = 1e-5


class _Line(NamedTuple):
    """One branch of a path."""

    points: list[PathPoint]
    wraps: list[tuple[Wrap, int, int]]  # each with the first and the last point between which it acts
    columns: slice  # of `Skeleton._path_points`


class _Stretch(NamedTuple):
    line: int
    point: int  # the point that it starts from


@dataclass
class _Poser:
    """Finds what the sliders' values `(rows, sliders)` do to a skeleton that they start at `q`."""

    skeleton: Skeleton
    q: Array
    rig: Rig

    def __post_init__(self) -> None:
        self.nodes = {None: WORLD} | {name: k + 1 for k, name in enumerate(self.skeleton.body_names)}
        self.sliders = {slider.name: k for k, slider in enumerate(self.rig.sliders)}
        self.start = np.array([slider.value for slider in self.rig.sliders])

    def grid(self, sliders: Sequence[int]) -> tuple[tuple[int, ...], Array]:
        """The shape of the grid over some sliders, and its rows `(rows, len(sliders))`."""
        shape = (_ROWS[len(sliders)],) * len(sliders)
        spans = np.reshape([(self.rig.sliders[k].low, self.rig.sliders[k].high) for k in sliders], (-1, 2))
        shares = np.array(list(np.ndindex(shape))) / max(_ROWS[len(sliders)] - 1, 1)
        return shape, spans[:, 0] + shares * (spans[:, 1] - spans[:, 0])

    def position(self, values: Array) -> Array:
        """The positions `(rows, nq)`. Sets the followers among `values` too."""
        for follower in self.rig.followers:
            leader = self.rig.sliders[follower.leader]
            places = np.linspace(leader.low, leader.high, len(follower.samples))
            values[:, follower.slider] = np.interp(values[:, follower.leader], places, follower.samples)
        q, moves = np.tile(self.q, (len(values), 1)), values - self.start
        # One slider after another, slides first, as a ball or a free joint takes them.
        for k in sorted(np.flatnonzero(moves.any(axis=0)), key=lambda k: self.rig.sliders[k].unit != "m"):
            q = self.skeleton.integrate(q, moves * (np.arange(len(self.start)) == k))
        return q

    def sliders_of(self, points: Iterable[PathPoint]) -> set[int]:
        """Those that move the points on their bodies, or make them come and go."""
        items = [item for point in points for item in (*point.moves, point.present) if item]
        return {self.sliders[item[0]] for item in items}

    def place(self, point: PathPoint, values: Array) -> Array:
        """The point in its body's frame, `(rows, 3)`, or NaN where it is absent."""
        places = np.tile(point.position, (len(values), 1))
        for name, direction, function, *bounds in point.moves:
            value = values[:, self.sliders[name]]
            places += np.outer(function(value.clip(*bounds[0]) if bounds else value), direction)
        if point.present:
            name, low, high = point.present
            value = values[:, self.sliders[name]]
            places[(value < low - _SLACK) | (value > high + _SLACK)] = np.nan
        return places


def beads_of(skeleton: Skeleton, q: Array, rig: Rig) -> list[list[Beads]]:
    """For each of `Skeleton._path_lines`, in the order in which the line passes them."""
    poser = _Poser(skeleton, q, rig)
    layouts = [each._layout for each in skeleton.muscles] + [each._layout for each in skeleton.ligaments]
    branches = [branch for layout in layouts for branch in layout.strands]
    lines = [
        _Line(points, wraps, slice(start, stop))
        for (_, points, wraps), (_, start, stop) in zip(branches, skeleton._path_lines(), strict=True)
    ]
    arcs = _arcs(poser, lines)
    return [
        [
            beads
            for k, point in enumerate(line.points)
            for beads in (_bead(poser, point), *arcs[_Stretch(n, k)])
        ]
        for n, line in enumerate(lines)
    ]


def _bead(poser: _Poser, point: PathPoint) -> Beads:
    sliders = sorted(poser.sliders_of([point]))[: len(_ROWS) - 1]
    shape, rows = poser.grid(sliders)
    values = np.tile(poser.start, (len(rows), 1))
    values[:, sliders] = rows
    return Beads(
        poser.nodes[point.body], tuple(sliders), shape, poser.place(point, values).reshape(*shape, 1, 3)
    )


def _arcs(poser: _Poser, lines: list[_Line]) -> dict[_Stretch, list[Beads]]:
    """The arcs that each stretch has anywhere in the sliders' ranges."""
    stretches: dict[tuple[int, ...], list[_Stretch]] = defaultdict(list)
    for n, line in enumerate(lines):
        for k in {k for _, first, last in line.wraps for k in range(first, last)}:
            stretches[_sliders_of_stretch(poser, line, k)].append(_Stretch(n, k))

    arcs: dict[_Stretch, list[Beads]] = defaultdict(list)
    for together in _in_disjoint_groups(stretches):
        grids = {sliders: poser.grid(sliders) for sliders in together}
        values = np.tile(poser.start, (max(len(rows) for _, rows in grids.values()), 1))
        for sliders, (_, rows) in grids.items():
            values[: len(rows), list(sliders)] = rows
        q = poser.position(values)
        poses = np.concatenate([np.tile(np.eye(4), (len(q), 1, 1, 1)), poser.skeleton.body_poses(q)], axis=1)
        drawn = poser.skeleton._path_points(q)
        for sliders, (shape, rows) in grids.items():
            for stretch in stretches[sliders]:
                line, own = lines[stretch.line], slice(len(rows))
                found = _arcs_after(
                    poser, line, stretch.point, values[own], poses[own], drawn[own, line.columns]
                )
                arcs[stretch] = [
                    Beads(node, sliders, shape, arc.reshape(*shape, -1, 3)) for node, arc in found
                ]
    return arcs


def _sliders_of_stretch(poser: _Poser, line: _Line, start: int) -> tuple[int, ...]:
    lasting = (k for k in range(start + 1, len(line.points)) if not line.points[k].present)
    points = line.points[start : next(lasting, len(line.points)) + 1]
    wraps = [wrap for wrap, first, last in line.wraps if first <= start < last]
    sides = [wrap.side for wrap in wraps if isinstance(wrap.side, PathPoint)]
    nodes = {poser.nodes[body] for body in [each.body for each in points + sides] + [w.body for w in wraps]}
    sliders = leaders_of(poser.rig, sliders_between(poser.rig, nodes) | poser.sliders_of(points))
    widest = sorted(sliders, key=lambda k: poser.rig.sliders[k].low - poser.rig.sliders[k].high)
    return tuple(sorted(widest[: len(_ROWS) - 1]))


def _in_disjoint_groups(grids: Iterable[tuple[int, ...]]) -> list[list[tuple[int, ...]]]:
    """Grids that have no slider in common can be swept at once, since every call lays out all paths."""
    groups: list[list[tuple[int, ...]]] = []
    for sliders in sorted(grids, key=len, reverse=True):
        free = (group for group in groups if all(set(sliders).isdisjoint(other) for other in group))
        if (group := next(free, None)) is None:
            groups.append(group := [])
        group.append(sliders)
    return groups


def _arcs_after(
    poser: _Poser, line: _Line, start: int, values: Array, poses: Array, drawn: Array
) -> Iterator[tuple[int, Array]]:
    """For each wrap touched after point `start`: its node, and the arc `(rows, n, 3)` in that frame or NaN.

    `drawn`, `(rows, columns, 3)`, holds the line's own points, some repeated, and between them the arcs.
    """
    own = [transformed(poses[:, poser.nodes[p.body]], poser.place(p, values)[:, None]) for p in line.points]
    is_at = np.linalg.norm(drawn[:, :, None] - np.stack(own, axis=2), axis=-1) < 1e-9
    passed = np.maximum.accumulate(np.where(is_at, np.arange(len(own)), -1).max(axis=-1), axis=1)
    is_own, rows = is_at.any(axis=-1), np.arange(len(drawn))[:, None, None]
    # The columns of as many arcs as there are wraps, the real ones first.
    columns: Indices = np.argsort(is_own, axis=1, kind="stable")[:, : -len(own)]
    columns = columns.reshape(len(drawn), len(line.wraps), -1)
    counts = ~is_own[rows, columns].any(axis=-1) & (passed[rows, columns][..., 0] == start)
    arcs = drawn[rows, columns[..., ::2]]

    wraps = [wrap for wrap, _, _ in line.wraps]
    local = np.stack([transformed(inverse(poses[:, poser.nodes[w.body], None]), arcs) for w in wraps])
    misses = [_miss(wrap, points).mean(axis=-1) for wrap, points in zip(wraps, local, strict=True)]
    touched = counts & (np.argmin(misses, axis=0) == np.arange(len(wraps))[:, None, None])
    # Wraps go in the order in which the line meets them where it touches several.
    several = counts.sum(axis=1, keepdims=True) > 1
    turn = [np.nonzero(each & several)[1].sum() / max((each & several).sum(), 1) for each in touched]
    for k in np.argsort(turn, kind="stable"):
        if touched[k].any():
            arc = local[k, rows[:, 0, 0], touched[k].argmax(axis=1)]
            yield poser.nodes[wraps[k].body], np.where(touched[k].any(axis=1)[:, None, None], arc, np.nan)


def _miss(wrap: Wrap, points: Array) -> Array:
    """About how far points in the frame of a wrap's body are from its surface, in metres."""
    shape = wrap.shape
    local = transformed(inverse(shape.pose), points)
    across = np.linalg.norm(local[..., :2], axis=-1)
    match shape:
        case Sphere():
            miss = np.linalg.norm(local, axis=-1) - shape.radius
        case Ellipsoid():
            miss = (np.linalg.norm(local / shape.radii, axis=-1) - 1) * shape.radii.min()
        case Torus():
            miss = np.hypot(across - shape.radius, local[..., 2]) - shape.tube_radius
        case _:
            miss = across - shape.radius
    return np.asarray(np.abs(miss))
