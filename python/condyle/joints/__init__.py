"""Joints: how a child frame may move in a parent frame, and the springs and limits on that motion."""

from condyle.joints._basic import Ball, Elliptic, Fixed, Free, Hinge, Slider
from condyle.joints._cone import Cone
from condyle.joints._custom import Custom, Cylindrical, Helical, Planar, Universal
from condyle.joints._functions import Function, Polynomial, Spline
from condyle.joints._joint import Joint
from condyle.joints._series import Inverted, Series
from condyle.joints._splines import SplineCurve, SplineSurface

__all__ = [
    "Ball",
    "Cone",
    "Custom",
    "Cylindrical",
    "Elliptic",
    "Fixed",
    "Free",
    "Function",
    "Helical",
    "Hinge",
    "Inverted",
    "Joint",
    "Planar",
    "Polynomial",
    "Series",
    "Slider",
    "Spline",
    "SplineCurve",
    "SplineSurface",
    "Universal",
]
