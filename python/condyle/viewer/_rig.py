"""Sliders for a skeleton, with tables of poses from which the browser does the forward kinematics."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from graphlib import TopologicalSorter

import numpy as np

from condyle._types import Array
from condyle.joints import Cone, Inverted, Joint
from condyle.model._skeleton import Skeleton
from condyle.viewer._geometry import axes_along, inverse, placement
from condyle.viewer._parts import Part, parts_of
from condyle.viewer._scene import Follower, Link, Rig, Slider, Table

#: A table is refined until leaving out every other row would cost less than this share of the motion.
_TOLERANCE = 4e-3
_MOST_TABLE_ROWS = 40_000
#: Files often write a huge number for "no limit".
_FARTHEST_LIMIT = 500.0


def rig_of(skeleton: Skeleton, q: Array, reach: float, notes: list[str], shared: Mapping[str, Slider]) -> Rig:
    """The rig that starts at `q`. A slide without limits gets `reach` metres either way.

    A coordinate that has a namesake in `shared` takes that slider's range.
    """
    nodes = {name: index + 1 for index, name in enumerate(skeleton.body_names)}
    names, units = skeleton.coordinate_names, skeleton.coordinate_units
    sliders: list[Slider] = []
    factors, q_start = [], 0
    for body in skeleton.bodies:
        factors.append(parts_of(body.joint, q_start, len(sliders)))
        q_start += body.joint.nq
        first = len(sliders)
        starts, bounds = np.zeros(body.joint.nv), _limits(body.joint)
        for part in factors[-1]:
            # A quaternion has no sliders of its own: those of a ball or free joint move it from its start.
            if isinstance(part, Part) and part.joint.nq == part.joint.nv:
                own = slice(part.v_start - first, part.v_start - first + part.joint.nv)
                starts[own] = q[part.q_slice]
                # A closed spline's limits may lie in any period, so they take the place of its domain.
                bounds[own] = np.where(np.isfinite(bounds[own]), bounds[own], part.joint.domain)
        for index, (start, ends) in enumerate(zip(starts.tolist(), bounds, strict=True), first):
            low, high = _range(start, ends, reach if units[index] == "m" else np.pi)
            if twin := shared.get(names[index]):
                low, high = twin.low, twin.high
            locked = bool(body.joint.locked[index - first])
            sliders.append(Slider(names[index], units[index], low, high, start, locked))
    followers = _couple(skeleton, sliders)

    links = {}
    for body, parts in zip(skeleton.bodies, factors, strict=True):
        tables = []
        for part in [body.in_parent, *parts, inverse(body.in_child)]:
            tables += _tables(part, q, sliders, notes) if isinstance(part, Part) else [_constant(part)]
        tables = [table for table in tables if table.sliders or not np.array_equal(table.poses, np.eye(4))]
        links[nodes[body.name]] = Link(nodes[body.name], nodes[body.parent] if body.parent else 0, tables)
    order = TopologicalSorter({node: [link.parent] for node, link in links.items()}).static_order()
    return Rig(sliders, followers, [links[node] for node in order if node])


def sliders_between(rig: Rig, nodes: Iterable[int]) -> set[int]:
    """The sliders that move some of the nodes relative to the others."""
    links, chains = {link.node: link for link in rig.links}, []
    for node in nodes:
        chain: set[int] = set()
        while link := links.get(node):
            chain.update(slider for table in link.tables for slider in table.sliders)
            node = link.parent
        chains.append(chain)
    return set.union(*chains) - set.intersection(*chains)


def leaders_of(rig: Rig, sliders: Iterable[int]) -> list[int]:
    """The sliders that can be dragged, and that set the given ones."""
    found = set(sliders)
    for follower in reversed(rig.followers):
        if follower.slider in found:
            found = found - {follower.slider} | {follower.leader}
    return sorted(index for index in found if not rig.sliders[index].locked)


def _limits(joint: Joint) -> Array:
    if isinstance(joint.limits, Cone):
        return np.tile((-joint.limits.swing, joint.limits.swing), (joint.nv, 1))
    return np.where(np.isfinite(joint.range), joint.range.clip(*joint.limits.T[..., None]), joint.limits)


def _range(start: float, bounds: Array, reach: float) -> tuple[float, float]:
    low, high = bounds.tolist()
    if high <= low:
        return start - reach, start + reach
    if low < start - _FARTHEST_LIMIT:
        low = start - reach
    if high > start + _FARTHEST_LIMIT:
        high = start + reach
    return min(low, start), max(high, start)


def _couple(skeleton: Skeleton, sliders: list[Slider]) -> list[Follower]:
    """Tabulate the couplings, and give each follower's slider the range that its leader takes it through."""
    index = {slider.name: place for place, slider in enumerate(sliders)}
    couplings = {coupling.follower: coupling for coupling in skeleton.couplings}
    followers = []
    for name in TopologicalSorter({name: [link.leader] for name, link in couplings.items()}).static_order():
        if coupling := couplings.get(name):
            leader = sliders[index[coupling.leader]]
            samples = np.asarray(coupling.function(np.linspace(leader.low, leader.high, 257)))
            low, high = float(samples.min()), float(samples.max())
            sliders[index[name]] = dataclasses.replace(
                sliders[index[name]], low=low, high=max(high, low + 1e-6)
            )
            followers.append(Follower(index[name], index[coupling.leader], samples))
    return followers


def _constant(pose: Array) -> Table:
    return Table((), (), pose)


def _tables(part: Part, q: Array, sliders: Sequence[Slider], notes: list[str]) -> list[Table]:
    """Tables whose product is the part's transform."""
    joint, start = part.joint, q[part.q_slice]
    own = range(part.v_start, part.v_start + joint.nv)
    at_start = joint.transform(start)
    if joint.nq != joint.nv:
        twists = joint.jacobian(start).T
        # Slides come before turns, so that they keep their directions.
        order = sorted(range(joint.nv), key=lambda column: twists[column, :3].any())
        if isinstance(joint, Inverted):
            order.reverse()
        return [
            _constant(at_start),
            *(_screw_table(twists[k], own[k], sliders[own[k]]) for k in order),
        ]

    low, high = np.array([(sliders[index].low, sliders[index].high) for index in own]).T

    def moved(axes: Sequence[int], values: Array) -> Array:
        positions = np.tile(start, (*values.shape[:-1], 1))
        positions[..., axes] = values
        return joint.transform(positions)

    def table(axes: list[int], before: Array, after: Array) -> Table:
        poses, is_accurate = _sampled(
            lambda values: before @ moved(axes, values) @ after, low[axes], high[axes]
        )
        if not is_accurate:
            notes.append(f"the sliders of {sliders[own[0]].name} move its joint only roughly")
        return Table(tuple(own[axis] for axis in axes), poses.shape[:-2], poses)

    # A grid over all coordinates would be coarse, so first split off each one whose motion can be applied
    # before or after that of all the others.
    probes = np.random.default_rng(0).uniform(low, high, (4, joint.nv))
    undo, identity = inverse(at_start), np.eye(4)
    left, right, entangled = [], [], list(range(joint.nv))
    while len(entangled) > 1:
        whole = moved(entangled, probes[:, entangled])
        for axis in entangled:
            others = [other for other in entangled if other != axis]
            alone, rest = moved([axis], probes[:, [axis]]), moved(others, probes[:, others])
            if np.allclose(alone @ undo @ rest, whole, rtol=0, atol=1e-9):
                left.append(table([axis], identity, undo))
                break
            if np.allclose(rest @ undo @ alone, whole, rtol=0, atol=1e-9):
                right.append(table([axis], undo, identity))
                break
        else:
            break
        entangled = others
    return [*left, table(entangled, identity, identity), *reversed(right)]


def _screw_table(twist: Array, index: int, slider: Slider) -> Table:
    """The motion along a twist that is a pure slide, or a turn at unit rate about some line."""
    angular, linear = twist[:3], twist[3:]
    amounts = np.linspace(slider.low, slider.high, 97)
    if angular.any():
        cos, sin, zero = np.cos(amounts), np.sin(amounts), np.zeros_like(amounts)
        about_z = np.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], axis=-1).reshape(-1, 3, 3)
        line = placement(np.cross(angular, linear), axes=axes_along(angular))
        poses = line @ placement(axes=about_z) @ inverse(line)
    else:
        poses = placement(np.outer(amounts[[0, -1]], linear))
    return Table((index,), (len(poses),), poses)


def _sampled(poses_at: Callable[[Array], Array], low: Array, high: Array) -> tuple[Array, bool]:
    """Poses on an even grid from `low` to `high`, and whether it is fine enough to interpolate in."""
    counts = np.full(len(low), 65 if len(low) == 1 else 9 if len(low) < 5 else 5)
    while True:
        axes = [np.linspace(*span) for span in zip(low, high, counts, strict=True)]
        poses = poses_at(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
        travel = max(np.ptp(poses[..., :3, 3].reshape(-1, 3), axis=0).max(), 1e-6)
        bends = [np.abs(np.diff(poses, 2, axis) / (2, 2, 2, travel)).max() / 2 for axis in range(len(low))]
        worst = int(np.argmax(bends))
        if bends[worst] < _TOLERANCE or 2 * counts.prod() > _MOST_TABLE_ROWS:
            return poses, bool(bends[worst] < 8 * _TOLERANCE)
        counts[worst] = 2 * counts[worst] - 1
