"""Shapes that give a body its mass, its contacts and its look."""

from condyle.shapes._shapes import Box, Capsule, Cylinder, Mesh, Plane, Shape, Sphere

__all__ = ["Box", "Capsule", "Cylinder", "Mesh", "Plane", "Shape", "Sphere"]
