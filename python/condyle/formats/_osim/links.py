"""OpenSim's constraints that hold a point on a line, or at a distance from another, as loops."""

import numpy as np

from condyle._types import Array
from condyle.formats._frames import unit
from condyle.formats._osim.components import number, vector
from condyle.formats._xml import Element
from condyle.joints import Ball, Hinge, Joint, Series, Slider

#: For each kind: the sockets of its two bodies, and the properties with their points.
ENDS = {
    "PointOnLineConstraint": (("line_body", "follower_body"), ("point_on_line", "point_on_follower")),
    "ConstantDistanceConstraint": (("body_1", "body_2"), ("location_body_1", "location_body_2")),
}
#: A rod's direction is a longitude and a latitude. Their pole is oblique, so that a planar linkage misses it.
_POLE = np.array([2.0, 3.0, 6.0]) / 7
_ACROSS = np.array([3.0, -6.0, 2.0]) / 7
_ROD: Array = np.cross(_POLE, _ACROSS)


def joint_of(constraint: Element) -> Joint:
    """What the constraint leaves free."""
    if constraint.tag == "PointOnLineConstraint":
        direction = unit(vector(constraint, "line_direction_vec"), "line_direction_vec")
        return Series([Slider(direction), Ball()])
    length = number(constraint, "constant_distance", 0.0)
    if length <= 0:
        raise constraint.error(f"constant_distance must be greater than 0, got {length:g}")
    return Series([Hinge(_POLE), Hinge(_ACROSS), length * _ROD, Ball()])
