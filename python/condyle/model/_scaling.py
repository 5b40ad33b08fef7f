"""A skeleton of another size: `Skeleton.scaled`."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_number
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, ModelError, _warn
from condyle.joints import Fixed, Joint
from condyle.model._attachments import Loop, Marker, Spring
from condyle.model._body import Body
from condyle.model._drives import Thruster
from condyle.model._muscles import Ligament, Muscle
from condyle.model._parts import PARTS
from condyle.model._passive import Bushing
from condyle.model._paths import Ellipsoid, PathItem, PathPoint, Torus, Wrap
from condyle.model._sensors import Sensor
from condyle.model._stretch import JointStretch, Stretch

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

#: The stretch of each body, by name. The world, and a body that was not named, have none.
Stretches = Mapping[str | None, Stretch]


def scaled(
    skeleton: "Skeleton", factors: Mapping[str, ArrayLike], mass: float | None, by_volume: bool = False
) -> "Skeleton":
    """See `Skeleton.scaled`. With `by_volume`, a body's share of the mass grows with its volume."""
    stretches = _stretches(skeleton, factors)
    ratios = np.array([stretches[name].factors.prod() if by_volume else 1.0 for name in skeleton.body_names])
    if mass is not None:
        total = ratios @ [body.mass for body in skeleton.bodies]
        if total == 0:
            raise ModelError("a skeleton without mass cannot be scaled to a mass")
        ratios *= as_number(mass, "mass", above=0) / total
    followers = _followers_of_angles(skeleton)
    changes: dict[str, Any] = {"bodies": []}
    for body, name, ratio in zip(skeleton.bodies, skeleton.joint_names, ratios, strict=True):
        sizes = {k for k, own in enumerate(body.joint._coordinate_names(name)) if own in followers}
        joint = _joint(body.joint, stretches[body.parent].within(body.in_parent), sizes, f"joint {name!r}")
        changes["bodies"].append(_body(body, joint, stretches, ratio))
    for kind in PARTS:
        if parts := getattr(skeleton, kind):
            if kind not in _RULES:
                raise ModelError(f"a skeleton with {kind} cannot be scaled")
            changes[kind] = [_RULES[kind](part, stretches) for part in parts]
    return _with_lengths_in_proportion(skeleton, skeleton.replace(**changes))


def _stretches(skeleton: "Skeleton", factors: object) -> Stretches:
    if not isinstance(factors, Mapping):
        raise InputError(f"factors must be a dict by body name, got {type(factors).__name__}")
    stretches: dict[str | None, Stretch] = defaultdict(lambda: Stretch(np.ones(3)))
    for name, given in factors.items():
        numbers = as_array(given, f"factors[{skeleton.body(name).name!r}]")
        if numbers.shape not in ((), (3,)) or not ((numbers >= 1e-6) & (numbers <= 1e6)).all():
            raise InputError(f"factors[{name!r}] must be one or three numbers from 1e-6 to 1e6, got {given}")
        stretches[name] = Stretch(numbers * np.ones(3))
    for loop in skeleton.loops:
        # A model file's loop of joints is closed by a copy of one body, welded to it frame on frame.
        is_copy = isinstance(loop.joint, Fixed) and (np.array([loop.in_a, loop.in_b]) == np.eye(4)).all()
        if is_copy and loop.body_b is not None and loop.body_b not in factors:
            stretches[loop.body_b] = stretches[loop.body_a]
    return stretches


def _followers_of_angles(skeleton: "Skeleton") -> set[str]:
    units = dict(zip(skeleton.coordinate_names, skeleton.coordinate_units, strict=True))
    return {coupling.follower for coupling in skeleton.couplings if units[coupling.leader] != "m"}


def _joint(joint: Joint, stretch: Stretch, sizes: set[int], label: str) -> Joint:
    if stretch.is_none:
        return joint
    stretching = JointStretch(stretch, sizes)
    stretched = stretching.of_joint(joint)
    if stretching.is_approximate:
        _warn(
            f"the {label} cannot be stretched by axis, so its translations get the mean, {stretch.mean:.4g}"
        )
    return stretched


def _body(body: Body, joint: Joint, stretches: Stretches, ratio: float) -> Body:
    own, parents = stretches[body.name], stretches[body.parent]
    changes: dict[str, Any] = {"joint": joint, "in_parent": parents.of_pose(body.in_parent)}
    if not own.is_none or ratio != 1:
        changes |= {
            "mass": body.mass * ratio,
            "com": own.of_point(body.com),
            "inertia": own.of_inertia(body.inertia) * ratio,
        }
    if not own.is_none:
        changes |= {
            "in_child": own.of_pose(body.in_child),
            "shapes": [own.of_shape(shape) for shape in body.shapes],
            "scale": own.factors * body.scale,
        }
    return body.replace(**changes)


def _spring(spring: Spring, stretches: Stretches) -> Spring:
    a, b = stretches[spring.body_a], stretches[spring.body_b]
    return spring.replace(point_a=a.of_point(spring.point_a), point_b=b.of_point(spring.point_b))


def _loop(loop: Loop, stretches: Stretches) -> Loop:
    a, b = stretches[loop.body_a], stretches[loop.body_b]
    joint = _joint(loop.joint, a.within(loop.in_a), set(), f"loop between {loop.body_a} and {loop.body_b}")
    return loop.replace(in_a=a.of_pose(loop.in_a), in_b=b.of_pose(loop.in_b), joint=joint)


def _bushing(bushing: Bushing, stretches: Stretches) -> Bushing:
    a, b = stretches[bushing.body_a], stretches[bushing.body_b]
    return bushing.replace(in_a=a.of_pose(bushing.in_a), in_b=b.of_pose(bushing.in_b))


def _thruster(thruster: Thruster, stretches: Stretches) -> Thruster:
    holder = None if thruster.world_point else thruster.body
    return thruster.replace(point=stretches[holder].of_point(thruster.point))


def _marker(marker: Marker, stretches: Stretches) -> Marker:
    return marker.replace(position=stretches[marker.body].of_point(marker.position))


def _sensor(sensor: Sensor, stretches: Stretches) -> Sensor:
    own, changes = stretches[sensor.on], {}
    if sensor._arguments["pose"] is not None:
        changes["pose"] = own.of_pose(sensor.pose)
    if sensor._arguments["relative_pose"] is not None:
        changes["relative_pose"] = stretches[sensor.relative_to].of_pose(sensor.relative_pose)
    zone = (
        sensor.zone if sensor.zone is None or own.is_none else own.within(sensor.pose).of_shape(sensor.zone)
    )
    return sensor.replace(**changes, zone=zone)


def _with_path(part: Muscle | Ligament, stretches: Stretches) -> Muscle | Ligament:
    return part.replace(path=[_path_item(item, stretches) for item in part.path])


def _path_item(item: PathItem, stretches: Stretches) -> PathItem:
    if not isinstance(item, PathPoint | Wrap):
        return item
    stretch = stretches[item.body]
    if isinstance(item, PathPoint):
        moves = [(name, stretch.of_point(direction), *rest) for name, direction, *rest in item.moves]
        return item.replace(position=stretch.of_point(item.position), moves=moves)
    shape: Any = item.shape
    pose, sizes = stretch.of_pose(shape.pose), stretch.within(shape.pose).factors
    if isinstance(shape, Ellipsoid):
        shape = shape.replace(pose=pose, radii=shape.radii * sizes)
    elif isinstance(shape, Torus):
        across = sizes[:2].mean()
        shape = shape.replace(pose=pose, radius=shape.radius * across, tube_radius=shape.tube_radius * across)
    else:
        shape = stretch.of_shape(shape)
    side = _path_item(item.side, stretches) if isinstance(item.side, PathPoint) else item.side
    return item.replace(shape=shape, side=side)


def _unchanged(part: Any, _: Stretches) -> Any:
    return part


#: How each kind of part in `PARTS` moves with its bodies.
_RULES: dict[str, Callable[[Any, Stretches], Any]] = {
    "springs": _spring,
    "loops": _loop,
    "bushings": _bushing,
    "thrusters": _thruster,
    **dict.fromkeys(("limit_forces", "contact_pairs"), _unchanged),
    "markers": _marker,
    "sensors": _sensor,
    "muscles": _with_path,
    "ligaments": _with_path,
    **dict.fromkeys(("tethers", "couplings", "rolling", "motors", "actuators", "servos"), _unchanged),
}


def _with_lengths_in_proportion(old: "Skeleton", new: "Skeleton") -> "Skeleton":
    """Slack lengths grow as their paths do in the neutral position, which keeps the strains there."""
    changes: dict[str, Any] = {}
    for kind, (measure, lengths) in _SLACK.items():
        if parts := getattr(new, kind):
            before, after = (measure(skeleton, skeleton.neutral()) for skeleton in (old, new))
            ratios = np.divide(after, before, out=np.ones(len(parts)), where=np.abs(before) > 1e-12)
            changes[kind] = [
                part.replace(**{key: np.multiply(getattr(part, key), ratio) for key in lengths})
                for part, ratio in zip(parts, ratios, strict=True)
            ]
    return new.replace(**changes) if changes else new


def _spring_lengths(skeleton: "Skeleton", q: Array) -> Array:
    poses = dict(zip([None, *skeleton.body_names], [np.eye(4), *skeleton.body_poses(q)], strict=True))
    lines = [poses[s.body_a] @ [*s.point_a, 1] - poses[s.body_b] @ [*s.point_b, 1] for s in skeleton.springs]
    return np.asarray(np.linalg.norm(lines, axis=1))


def _ligament_lengths(skeleton: "Skeleton", q: Array) -> Array:
    gauges = [
        Muscle(each.name, each.path, max_force=1, optimal_length=1, slack_length=1)
        for each in skeleton.ligaments
    ]
    return type(skeleton)(skeleton.bodies, muscles=gauges).muscle_lengths(q)


#: For the parts that have a length of their own: how to measure their paths, and the names of those lengths.
_SLACK: dict[str, tuple[Callable[["Skeleton", Array], Array], tuple[str, ...]]] = {
    "springs": (_spring_lengths, ("length",)),
    "muscles": (lambda skeleton, q: skeleton.muscle_lengths(q), ("optimal_length", "slack_length")),
    "ligaments": (_ligament_lengths, ("slack_length",)),
}
