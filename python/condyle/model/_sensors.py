"""Sensors, which read a run without acting on it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from condyle._checks import as_name, as_number, building
from condyle._core.arrays import as_pose
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.model._attachments import Marker
from condyle.model._body import Body
from condyle.shapes import Box, Capsule, Cylinder, Shape, Sphere

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

__all__ = ["Sensor"]

_IN_OWN_AXES = ("accelerometer", "gyro", "velocimeter", "force", "torque", "touch")
RELATIVE = ("position", "orientation", "x_axis", "y_axis", "z_axis", "linear_velocity", "angular_velocity")
_IN_WORLD_AXES = ("linear_acceleration", "angular_acceleration")
_OF_SUBTREES = ("center_of_mass", "com_velocity", "angular_momentum")
OF_JOINTS = ("joint_position", "joint_velocity")
_KINDS = _IN_OWN_AXES + RELATIVE + _IN_WORLD_AXES + _OF_SUBTREES + OF_JOINTS


class Sensor(Value):
    """An entry of `Simulation.sensors`, taken at `pose` in the frame of the body or marker that it is `on`.

    `on=None` is the world. The kinds are:

    - In the sensor's own axes: "accelerometer", which reads 9.81 m/s² upwards at rest; "gyro"; "velocimeter";
      and "force" and "torque", of the body's parent on it, with the torque about the sensor.
    - "touch": the sum of the normal forces of the body's contacts. With a `zone`, a sphere, capsule, cylinder
      or box in the sensor's frame, of those that lie in it or whose outward normal passes through it.
    - As seen from the frame at `relative_pose` on `relative_to`, by default the world's: "position",
      "orientation" (a quaternion), "x_axis", "y_axis", "z_axis", "linear_velocity" and "angular_velocity".
    - In world axes: "linear_acceleration", less gravity like an accelerometer's, and "angular_acceleration".
    - Of the body with all that it carries, in world axes: "center_of_mass", "com_velocity", and
      "angular_momentum" about that centre.
    - "joint_position" and "joint_velocity": the entries of `q` and `v` of the joint or coordinate `on`.

    Accelerations and forces are means over the last step. `cutoff` clips each entry to plus or minus itself.
    """

    name: str
    kind: str
    on: str | None
    pose: Array
    relative_to: str | None
    relative_pose: Array
    zone: Shape | None
    cutoff: float | None

    def __init__(
        self,
        name: str,
        kind: str,
        on: str | None,
        *,
        pose: ArrayLike | None = None,
        relative_to: str | None = None,
        relative_pose: ArrayLike | None = None,
        zone: Shape | None = None,
        cutoff: float | None = None,
    ) -> None:
        with building(f"sensor {name!r}"):
            if not isinstance(kind, str) or kind not in _KINDS:
                raise InputError(f"kind must be one of {', '.join(_KINDS)}, got {kind!r}")
            if zone is not None and not isinstance(zone, Sphere | Capsule | Cylinder | Box):
                raise InputError(f"zone must be a Sphere, Capsule, Cylinder or Box, got {zone!r}")
            frames = {
                "pose": _as_offset(pose, "pose"),
                "relative_pose": _as_offset(relative_pose, "relative_pose"),
            }
            self._freeze(
                name=as_name(name, "name"),
                kind=kind,
                on=None if on is None and kind not in OF_JOINTS else as_name(on, "on"),
                pose=frames["pose"],
                relative_to=None if relative_to is None else as_name(relative_to, "relative_to"),
                relative_pose=frames["relative_pose"],
                zone=zone,
                cutoff=None if cutoff is None else as_number(cutoff, "cutoff", above=0),
            )
            takes = {
                "pose": kind not in OF_JOINTS + _OF_SUBTREES,
                "relative_to": kind in RELATIVE,
                "relative_pose": kind in RELATIVE,
                "zone": kind == "touch",
            }
            for keyword, is_taken in takes.items():
                if not is_taken and self._arguments[keyword] is not None:
                    raise InputError(f"the kind {kind!r} takes no {keyword}")
        self._derive(**{key: np.eye(4) for key, frame in frames.items() if frame is None})


def _as_offset(pose: ArrayLike | None, name: str) -> Array | None:
    checked = None if pose is None else as_pose(pose, name)
    return None if checked is None or np.array_equal(checked, np.eye(4)) else checked


def still_placed(
    sensors: Sequence[Sensor], bodies: Sequence[Body], markers: Sequence[Marker]
) -> list[Sensor]:
    """Those that are on, and relative to, something among these bodies, their joints and these markers."""
    frames = {None, *(body.name for body in bodies), *(marker.name for marker in markers)}
    names = [body.joint.name or body.name for body in bodies]
    joints = {
        *names,
        *(
            own
            for body, name in zip(bodies, names, strict=True)
            for own in body.joint._coordinate_names(name)
        ),
    }
    return [
        sensor
        for sensor in sensors
        if sensor.on in (joints if sensor.kind in OF_JOINTS else frames) and sensor.relative_to in frames
    ]


def sensor_slices(skeleton: "Skeleton") -> dict[str, slice]:
    """Where each sensor's reading lies among those of all."""
    slices, start = {}, 0
    for sensor in skeleton.sensors:
        width = {"orientation": 4, "touch": 1}.get(sensor.kind, 3)
        if sensor.kind in OF_JOINTS:
            width = skeleton._extent(str(sensor.on))[1 if sensor.kind == "joint_position" else 3]
        slices[sensor.name] = slice(start, start := start + width)
    return slices
