"""OpenSim's GeometryPath: its points, and the objects that it wraps over."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.formats._draft import Draft
from condyle.formats._frames import moved, pose
from condyle.formats._osim.components import Components, flag, members, number, numbers, text, vector
from condyle.formats._osim.functions import Unsupported, constant_value, function_in, read_terms
from condyle.formats._xml import Element
from condyle.model._paths import Ellipsoid, PathItem, PathPoint, Torus, Wrap
from condyle.shapes import Cylinder, Sphere

#: OpenSim counts a conditional point as present this far outside its range.
MARGIN = 1e-5


class PathReader:
    """Reads the paths of one model, once its bodies are in the draft."""

    def __init__(self, components: Components, draft: Draft) -> None:
        self._components, self._draft = components, draft

    @cached_property
    def _obstacles(self) -> dict[str, tuple[Element, Element]]:
        """Each wrap object by name, with the frame that holds it. Like OpenSim, take the first of a name."""
        holders = self._components["body"] + self._components["frame"]
        pairs = [(each, holder) for holder in holders for each in members(holder, "WrapObjectSet")]
        return {each.name: (each, holder) for each, holder in reversed(pairs)}

    @cached_property
    def _coordinates(self) -> dict[str, Element]:
        known = {name for link in self._draft.links for name in link.joint.coordinates or ()}
        listed = [
            each
            for joint in self._components["joint"]
            for each in members(joint, "coordinates", "CoordinateSet")
        ]
        return {each.name: each for each in reversed(listed) if each.name in known}

    def read(self, force: Element) -> list[PathItem]:
        """The path of a force: its points, and then its wraps."""
        path = force.find("GeometryPath") or function_in(force, "path")
        if path is None or path.tag != "GeometryPath":
            raise Unsupported("no GeometryPath" if path is None else f"a {path.tag}")
        points = [self._point(each) for each in members(path, "PathPointSet")]
        wraps = [self._wrap(each, len(points)) for each in members(path, "PathWrapSet")]
        return [*points, *filter(None, wraps)]

    def _coordinate(self, point: Element, socket: str) -> Element:
        name = text(point, f"socket_{socket}", f"socket_{socket}_connectee_name", socket).rpartition("/")[2]
        if name not in self._coordinates:
            raise Unsupported(f"a point on the unknown coordinate {name[:100]!r}")
        return self._coordinates[name]

    def _point(self, point: Element) -> PathPoint:
        body, frame = self._components.place(point, "parent_frame", "body")
        if point.tag == "MovingPathPoint":
            return self._moving_point(point, body, frame)
        present = None
        if point.tag == "ConditionalPathPoint":
            low, high = vector(point, "range", (0, 0), infinite=True)
            present = (self._coordinate(point, "coordinate").name, low - MARGIN, high + MARGIN)
        elif point.tag != "PathPoint":
            raise Unsupported(f"a {point.tag}")
        return PathPoint(body, moved(frame, vector(point, "location")), present=present)

    def _moving_point(self, point: Element, body: str | None, frame: Array) -> PathPoint:
        position, moves = np.zeros(3), []
        for index, axis in enumerate("xyz"):
            if (source := function_in(point, f"{axis}_location")) is None:
                continue
            function = read_terms(source, 1)[0]
            if (constant := constant_value(function)) is not None:
                position[index] = constant
            else:
                coordinate = self._coordinate(point, f"{axis}_coordinate")
                held = vector(coordinate, "range", (-math.inf, math.inf), infinite=True)
                moves.append((coordinate.name, frame[:3, index], function, held))
        return PathPoint(body, moved(frame, position), moves=moves)

    def _wrap(self, wrap: Element, count: int) -> Wrap | None:
        """None for a wrap that can never act."""
        name = text(wrap, "wrap_object")
        if name not in self._obstacles:
            raise Unsupported(f"the unknown wrap object {name[:100]!r}")
        obstacle, holder = self._obstacles[name]
        # Points are counted from 1, and anything less stands for an end of the path.
        first, last = (int(index) for index in vector(wrap, "range", (-1, -1)))
        between = (max(first, 1) - 1, (min(last, count) if last > 0 else count) - 1)
        if not flag(obstacle, "active", True) or between[0] >= between[1]:
            return None
        body, frame = self._components.place_of(holder)
        shape = obstacle_shape(obstacle, frame)
        side: str | None = text(obstacle, "quadrant").lower()
        if side in ("", "all", "unassigned"):
            side = None
        elif side and side.endswith("z") and isinstance(shape, Cylinder | Torus):
            self._draft.doubts.add("wraps on the half along their own axis, taken as whole", name)
            side = None
        return Wrap(body, shape, side, between=None if between == (0, count - 1) else between, strict=False)


def obstacle_shape(obstacle: Element, holder: Array) -> Any:
    """`holder` is the pose, on its body, of the frame that holds it."""
    turn = Rotation.from_euler("XYZ", vector(obstacle, "xyz_body_rotation"))
    frame = holder @ pose(vector(obstacle, "translation"), turn)
    match obstacle.tag:
        case "WrapCylinder":
            return Cylinder(numbers(obstacle, "radius", 1)[0], number(obstacle, "length", 1.0), pose=frame)
        case "WrapSphere":
            return Sphere(numbers(obstacle, "radius", 1)[0], pose=frame)
        case "WrapEllipsoid":
            return Ellipsoid(numbers(obstacle, "dimensions", 3), pose=frame)
        case "WrapTorus":
            return Torus(
                *(numbers(obstacle, f"{which}_radius", 1)[0] for which in ("outer", "inner")), pose=frame
            )
    raise Unsupported(f"a {obstacle.tag}")
