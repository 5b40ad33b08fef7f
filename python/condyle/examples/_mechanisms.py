"""The mechanisms of Lee and Terzopoulos's *Spline Joints for Multibody Dynamics*, on synthetic geometry."""

from typing import Any

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.examples._skeletons import Controller, _bone
from condyle.joints import Ball, Cone, Fixed, Hinge, Series, SplineCurve, SplineSurface, Universal
from condyle.model._attachments import Spring
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.shapes import Box, Cylinder, Mesh, Sphere

__all__ = ["beads_on_wire", "deforming_surface", "globe", "shoulder", "sliding_chain", "stepping_leg"]

X, Y, Z = np.eye(3)


def _round(count: int) -> Array:
    """Evenly spaced angles of one turn, without the last."""
    return np.linspace(0, 2 * np.pi, count, endpoint=False)


def _on_sphere(longitude: ArrayLike, latitude: ArrayLike) -> Array:
    east, north = np.broadcast_arrays(longitude, latitude)
    return np.stack([np.cos(east) * np.cos(north), np.sin(east) * np.cos(north), np.sin(north)], axis=-1)


def stepping_leg() -> tuple[Skeleton, Array]:
    """A leg with a ball hip, a spline knee and a hinged ankle, and a path for its foot. x is forward, z up.

    Returns the skeleton and 100 poses of one stride, for `leg.inverse_kinematics({"foot": path})`.
    """
    # The tibia rolls back round a condyle whose radius shrinks as the knee bends.
    flexion = np.linspace(0, 2.3, 8)
    poses = Hinge(Y).transform(flexion[:, None])
    poses[:, :3, 3] = np.outer(0.035 - 0.006 * flexion, -np.ones(3)) * poses[:, :3, 2] - np.outer(
        0.005 * flexion, X
    )
    knee = SplineCurve.through(poses, flexion, name="knee", limits=(0, 2.3), default=0.2)
    condyles = [Sphere(0.03, pose=(0, y, -0.4), collide=False) for y in (-0.02, 0.02)]
    sole = Box((0.23, 0.08, 0.04), pose=(0.06, 0, -0.04), collide=False)
    hip, ankle = Ball(name="hip", limits=Cone(1.8, 0.7)), Hinge(Y, name="ankle", limits=(-0.7, 0.9))
    leg = Skeleton(
        [
            Body("thigh", joint=hip, in_parent=0.9 * Z, mass=8, shapes=[_bone(-0.38 * Z, 0.025), *condyles]),
            Body("shank", "thigh", joint=knee, in_parent=-0.4 * Z, mass=3.7, shapes=[_bone(-0.4 * Z, 0.02)]),
            Body("foot", "shank", joint=ankle, in_parent=-0.4 * Z, mass=1.1, shapes=[sole]),
        ]
    )
    phase = _round(100)
    lift = np.maximum(np.sin(phase), 0) ** 2
    path = Hinge(Y).transform((0.5 * lift * np.cos(phase / 2) ** 2)[:, None])
    path[:, 0, 3], path[:, 2, 3] = 0.02 - 0.22 * np.cos(phase), 0.11 + 0.12 * lift
    return leg, path


def shoulder() -> tuple[Skeleton, Controller]:
    """A right scapula that slides and turns on the back of the thorax, tied to the clavicle by a spring.

    Returns the skeleton and a `control` for `simulate` that rolls the shoulder by moving the clavicle.
    """
    radii = np.array([0.11, 0.15, 0.22])
    ribs = radii * _on_sphere(_round(24)[:, None], np.linspace(-1.5, 1.5, 13))
    back = 1.06 * radii * _on_sphere(np.linspace(2.9, 4.7, 7)[:, None], np.linspace(-0.3, 0.95, 6))
    glide = SplineSurface.from_points(
        back, coordinates=("abduction", "elevation"), default=(0.5, 0.55), damping=0.3
    )
    blade = Series(
        [glide, Hinge(Z, name="upward_rotation", stiffness=0.5, damping=0.05)], name="scapulothoracic"
    )

    acromion, sternum = np.array([0.085, 0.075, -0.005]), np.array([0.085, -0.02, 0.14])
    corners = np.array([(-0.04, 0.045, 0), (-0.025, -0.085, 0), (0.055, 0.02, 0), acromion])
    plate = Mesh(np.vstack([corners, corners + 0.008 * Z]), collide=False, color="tomato")
    reach = (blade.transform(blade.neutral) @ np.append(acromion, 1))[:3] - sternum
    cage = Mesh(ribs.reshape(-1, 3), collide=False, color=(0.87, 0.82, 0.72, 0.45))
    collar = Universal(
        Z, X, name="sternoclavicular", coordinates=("protraction", "depression"), stiffness=40, damping=1
    )
    skeleton = Skeleton(
        [
            Body("thorax", joint=Fixed(), shapes=[cage]),
            Body("clavicle", "thorax", joint=collar, in_parent=sternum, shapes=[_bone(reach, 0.008)]),
            Body("scapula", "thorax", joint=blade, mass=0.7, shapes=[plate]),
        ],
        springs=[Spring("clavicle", reach, "scapula", acromion, stiffness=5e4, damping=100)],
    )

    def control(t: float, q: Array, v: Array) -> dict[str, Any]:
        return {"target": np.concatenate([[0.15 * np.sin(3 * t), 0.1 * (np.cos(3 * t) - 1)], blade.neutral])}

    return skeleton, control


def beads_on_wire() -> tuple[Skeleton, Array]:
    """Three beads that slide and spin on a wire shaped like a flower, which turns about the vertical.

    Returns the skeleton and a velocity `v` that sets the wire spinning.
    """
    angle = _round(60)
    flower = (0.3 + 0.09 * np.cos(5 * angle))[:, None] * (
        np.outer(np.sin(angle), X) + np.outer(np.cos(angle), Z)
    )
    wire = SplineCurve.along(flower, Y, periodic=True)
    bead = [Sphere(0.02, collide=False), Box((0.01, 0.01, 0.04), pose=0.025 * Z, collide=False)]
    axle = Cylinder(0.004, 0.9, collide=False)
    bodies = [
        Body("wire", joint=Hinge(Z), in_parent=0.5 * Z, mass=1, inertia=(0.05, 0.1, 0.05), shapes=[axle])
    ]
    for index, fraction in enumerate((0.04, 0.3, 0.83)):
        joint = Series([wire, Hinge(X, damping=1e-4)], default=(fraction * wire.domain[0, 1], 0))
        bodies.append(Body(f"bead{index}", "wire", joint=joint, shapes=bead))
    return Skeleton(bodies), np.array([4.0, 0, 0, 0, 0, 0, 0])


def globe() -> tuple[Skeleton, Array]:
    """Three toy aeroplanes that slide along the coasts of invented continents on a tilted, turning globe.

    Returns the skeleton and a velocity `v` that sets the globe turning.
    """
    radius, angle = 0.3, _round(36)
    tilt = Hinge(X).transform(0.41)
    tilt[2, 3] = 0.45
    bodies = [Body("globe", joint=Hinge(Z), in_parent=tilt, mass=2, shapes=[Sphere(radius, collide=False)])]
    parts = [((0.07, 0.012, 0.012), (0, 0, 0.01)), ((0.018, 0.07, 0.004), (0.005, 0, 0.01)),
             ((0.012, 0.003, 0.018), (-0.029, 0, 0.022))]  # fmt: skip
    aeroplane = [Box(size, pose=place, collide=False) for size, place in parts]
    for index, (longitude, latitude, lobes) in enumerate([(-1.6, 0.35, 3), (0.3, -0.2, 4), (2.6, 0.3, 2)]):
        extent = 0.55 + 0.1 * np.sin(lobes * angle + index) + 0.03 * np.cos(5 * angle)
        upward = _on_sphere(longitude + extent * np.cos(angle), latitude + extent * np.sin(angle))
        coast = SplineCurve.along(radius * upward, upward, periodic=True)
        bodies.append(Body(f"aeroplane{index}", "globe", joint=coast, shapes=aeroplane))
    return Skeleton(bodies), np.array([1.5, 0, 0, 0])


def sliding_chain() -> tuple[Skeleton, Array]:
    """Five rounded plates that hang edge to edge, each contact sliding along both outlines.

    Returns the skeleton and a velocity `v` that sets the chain swinging.
    """
    angle = _round(24)
    outward = np.outer(np.sin(angle), X) - np.outer(np.cos(angle), Y)
    outlines = [
        (0.07 * (1 + 0.7 * np.cos(n * angle) / (1 + n**2)))[:, None] * outward for n in (4, 2, 3, 5, 2)
    ]
    edges = [SplineCurve.along(outline, Z, periodic=True, damping=0.05) for outline in outlines]
    plates = [
        [Mesh(np.vstack([outline - 0.01 * Z, outline + 0.01 * Z]), collide=False)] for outline in outlines
    ]
    upright = Hinge(X).transform(np.pi / 2)
    upright[2, 3] = 0.8
    bodies = [Body("plate0", joint=Fixed(), in_parent=upright, shapes=plates[0])]
    for k in range(1, len(edges)):
        # Each outline starts at its lowest point and is symmetric, so its top is half way round.
        top = edges[k].replace(default=edges[k].domain[0, 1] / 2)
        contact = Series([edges[k - 1], Hinge(Z).transform(np.pi), top.inverted()])
        bodies.append(Body(f"plate{k}", f"plate{k - 1}", joint=contact, shapes=plates[k]))
    return Skeleton(bodies), np.array([0.12, 0, 0, 0.05, 0, 0, 0, 0])


def deforming_surface() -> tuple[Skeleton, Array]:
    """A ball that slides in a bowl while a wave runs round the bowl every two seconds.

    Returns the skeleton and a velocity `v` that pushes the ball and runs the surface's clock.
    """
    sites, times = np.linspace(-0.6, 0.6, 7), np.linspace(0, 2, 9)
    phase, x, y = np.meshgrid(np.pi * times[:-1], sites, sites, indexing="ij")
    height = 0.7 * (x**2 + y**2) + 0.2 * ((x**2 - y**2) * np.cos(phase) + 2 * x * y * np.sin(phase))
    bowl = SplineSurface.deforming(
        np.stack([x, y, height + 0.03 * np.sin(phase)], axis=-1),
        times,
        (sites, sites),
        periodic=(False, False, True),
        coordinates=("x", "y", "clock"),
        default=(0.3, 0, 0),
    )
    ball = Body("ball", joint=bowl, in_child=-0.04 * Z, shapes=[Sphere(0.04, collide=False)])
    return Skeleton([ball]), np.array([0, 0.6, 1.0])
