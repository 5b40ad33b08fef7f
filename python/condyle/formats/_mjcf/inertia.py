"""The mass of a body, by MuJoCo's rules."""

import numpy as np

from condyle._types import Array
from condyle.formats._draft import MASSLESS, Inertial
from condyle.formats._frames import pose, symmetric
from condyle.formats._meshes import Triangles
from condyle.formats._mjcf.document import ORIENTATIONS, Model, is_true, words
from condyle.formats._xml import Element

_KNOWN = words("pos quat axisangle euler xyaxes zaxis mass diaginertia fullinertia")


def stated(element: Element, model: Model) -> Inertial:
    """What an <inertial> says."""
    model.note_unread(element, _KNOWN)
    mass = element.number("mass")
    if mass < 0:
        raise element.error(f"mass must not be negative, got {mass:g}")
    if "fullinertia" in element.attributes:
        for key in element.attributes.keys() & {"diaginertia", *ORIENTATIONS}:
            raise element.error(
                f"fullinertia is in the body's axes and stands alone, but there is also {key}"
            )
        inertia = symmetric(*element.vector("fullinertia", 6))
    else:
        inertia = np.diag(element.vector("diaginertia", (0, 0, 0)))
    return Inertial(mass, np.zeros(3), inertia).placed(model.pose(element))


def _about_origin(second_moments: Array) -> Array:
    """The inertia that has this integral of `r rᵀ`."""
    inertia: Array = np.trace(second_moments) * np.eye(3) - second_moments
    return inertia


def combined(parts: list[Inertial]) -> Inertial:
    mass = sum(part.mass for part in parts)
    if len(parts) == 1 or not mass:
        return parts[0] if mass else MASSLESS
    com = np.sum([part.mass * part.com for part in parts], axis=0) / mass
    shifted = [p.inertia + p.mass * _about_origin(np.outer(p.com - com, p.com - com)) for p in parts]
    return Inertial(mass, com, np.sum(shifted, axis=0))


def of_ellipsoid(radii: Array) -> Inertial:
    """At unit density."""
    volume = 4 / 3 * np.pi * float(np.prod(radii))
    return Inertial(volume, np.zeros(3), volume * _about_origin(np.diag(radii**2 / 5)))


def of_triangles(triangles: Triangles, rule: str) -> Inertial:
    """At unit density: of the faces for the rule "shell", else of the pyramids from a central point to each.

    The rule "legacy", MuJoCo's default, counts every pyramid as positive, and so overweighs a concave mesh.
    """
    corners = triangles[0][triangles[1]]
    centres = corners.mean(axis=1)
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    areas = np.linalg.norm(normals, axis=1)

    def weights(apex: Array) -> Array:
        volumes: Array = np.sum((centres - apex) * normals, axis=1) / 3
        return areas if rule == "shell" else np.abs(volumes) if rule == "legacy" else volumes

    if not areas.any():
        return MASSLESS
    apex = areas @ centres / areas.sum()
    if (total := weights(apex).sum()) <= 0:
        return MASSLESS
    com = weights(apex) @ (0.75 * centres + 0.25 * apex) / total
    points = np.concatenate([corners - com, 3 * (centres - com)[:, None]], axis=1)
    moments = np.einsum("f,fki,fkj->ij", weights(com), points, points) / (12 if rule == "shell" else 20)
    return Inertial(float(weights(com).sum()), com, _about_origin(moments))


def bounded(inertial: Inertial, model: Model) -> Inertial:
    """With the compiler's least mass, least moment and balancing applied."""
    least = model.compiler.number("boundinertia", 0.0)
    balance = is_true(model.compiler, "balanceinertia")
    mass = max(inertial.mass, model.compiler.number("boundmass", 0.0))
    if not least and not balance:
        return inertial._replace(mass=mass)
    moments, axes = np.linalg.eigh(inertial.inertia)
    moments = np.maximum(moments, least)
    if balance and moments[0] + moments[1] < moments[2]:
        moments[:] = moments.mean()
    return Inertial(mass, np.zeros(3), np.diag(moments)).placed(pose(inertial.com, axes))
