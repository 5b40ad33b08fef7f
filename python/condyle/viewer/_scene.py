"""What there is to draw, in a form that both the browser and the software renderer take.

A scene is a set of nodes that move (node 0 is the world, node `i + 1` is body `i`) and batches of triangle
meshes that ride on them. It knows nothing of joints or forces. Lengths are in metres, and colours are sRGB
from 0 to 1.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array

Indices: TypeAlias = NDArray[np.int64]
Color: TypeAlias = tuple[float, float, float]

WORLD = 0


@dataclass(frozen=True, eq=False)
class TriangleMesh:
    vertices: Array  # (n, 3)
    faces: Indices  # (m, 3), anticlockwise seen from outside
    normals: Array | None = None  # (n, 3); without them the faces are shaded flat
    closed: bool = False  # whether faces seen from behind may be left out


@dataclass(frozen=True)
class Morph:
    """The forms that a deforming mesh passes through."""

    keys: int
    vertices: Array  # (keys, n, 3)
    normals: Array  # (keys, n, 3)
    phases: Array  # (frames,), from 0 to keys - 1
    slider: int  # the slider whose range the keys span


@dataclass(frozen=True)
class Batch:
    """Instances of one mesh."""

    mesh: TriangleMesh
    layer: str
    nodes: Indices  # (n,)
    matrices: Array  # (n, 4, 4): the node from the mesh, scale included
    colors: Array  # (n, 3)
    opacity: float = 1.0
    lit: bool = True
    casts_shadow: bool = False
    # With these, an instance keeps the origin and the x scale of its matrix, and stretches its z axis to a
    # point on another node.
    far_nodes: Indices | None = None  # (n,)
    far_points: Array | None = None  # (n, 3)
    starts: Indices | None = None  # (frames + 1,): frame f shows only instances starts[f]:starts[f + 1]
    morph: Morph | None = None
    on_top: bool = False  # seen through everything else


@dataclass(frozen=True)
class Slider:
    name: str
    unit: str
    low: float
    high: float
    value: float


@dataclass(frozen=True)
class Table:
    """Poses on an even grid over the ranges of some sliders; with none, one constant pose."""

    sliders: tuple[int, ...]
    shape: tuple[int, ...]
    poses: Array  # (*shape, 4, 4)


@dataclass(frozen=True)
class Link:
    """A node's pose is its parent's times the product of the tables."""

    node: int
    parent: int
    tables: list[Table]


@dataclass(frozen=True)
class Follower:
    """A slider whose value is a function of another's, sampled evenly over that one's range."""

    slider: int
    leader: int
    samples: Array


@dataclass(frozen=True)
class Rig:
    sliders: list[Slider]
    followers: list[Follower]  # leaders first
    links: list[Link]  # parents first


@dataclass(frozen=True)
class Camera:
    up: Array  # (3,)
    back: Array  # (3,): the unit vector from the target to the eye
    target: Array  # (3,): what a camera that stays looks at
    targets: Array  # (frames, 3): what a camera that follows looks at
    follow: bool
    half_size: Array  # (2,): half the width and the height to show, at the target
    field_of_view: float = 28.0  # vertical, in degrees


@dataclass(frozen=True)
class Light:
    direction: tuple[float, float, float] = (-0.36, 0.6, 0.71)  # towards the lamp, in the camera's axes
    direct: float = 0.8
    ambient: float = 0.3


@dataclass(frozen=True)
class Shadow:
    projection: Array  # (4, 4): flattens the world onto the floor
    color: Color


@dataclass(frozen=True)
class Scene:
    title: str
    notes: list[str]
    names: list[str]  # of the nodes
    poses: Array  # (frames, nodes, 4, 4), in the world
    times: list[float] | None  # (frames,) in seconds, or None for a single frame
    speed: float
    batches: list[Batch]
    layers: dict[str, bool]  # whether each is shown at first
    rig: Rig | None
    camera: Camera
    shadow: Shadow | None
    height: int  # of the widget, in pixels
    light: Light = Light()
