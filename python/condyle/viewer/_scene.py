"""What there is to draw, in a form that both the browser and the software renderer take.

A scene is a set of nodes that move (node 0 is the world, node `i + 1` is body `i`) and batches of triangle
meshes that ride on them. It knows nothing of joints or forces. Lengths are in metres, and colours are sRGB
from 0 to 1.
"""

from dataclasses import dataclass, field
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
class Beads:
    """Some points of a strand, in a node's frame, on an even grid over the ranges of some sliders."""

    node: int
    sliders: tuple[int, ...]
    shape: tuple[int, ...]
    points: Array  # (*shape, n, 3), NaN where the strand does not pass through them


@dataclass(frozen=True)
class Strands:
    """Lines through points that move, and that come and go."""

    names: list[str]  # (strands,)
    starts: Indices  # (strands + 1,): strand s runs through points[:, starts[s] : starts[s + 1]]
    points: Array  # (frames, n, 3) in the world, NaN where absent
    levels: Array | None = None  # (frames, strands): at 1, a strand has `full_color` in place of its own
    full_color: Color = (0.88, 0.08, 0.1)
    beads: list[list[Beads]] | None = None  # for each strand, what stands for `points` under the sliders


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
    # With these, instance s is laid along every stretch of strand s, keeping only the x scale of its matrix.
    strands: Strands | None = None
    on_top: bool = False  # seen through everything else
    overlaid: bool = False  # shown only with the layer "overlay", and in front of a surface that it lies in


def is_shown(batch: Batch, layers: dict[str, bool]) -> bool:
    return layers[batch.layer] and (layers["overlay"] if batch.overlaid else True)


@dataclass(frozen=True)
class Slider:
    name: str
    unit: str
    low: float
    high: float
    value: float
    locked: bool = False
    hidden: bool = False  # only ever a follower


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
class Tie:
    """Two points that a closed loop holds together."""

    nodes: tuple[int, int]
    points: Array  # (2, 3), each in its node's frame


@dataclass(frozen=True)
class Rig:
    sliders: list[Slider]
    followers: list[Follower]  # leaders first
    links: list[Link]  # parents first
    ties: list[Tie] = field(default_factory=list)
    yielding: list[int] = field(default_factory=list)  # the sliders that move to keep the ties together


@dataclass(frozen=True)
class Shot:
    targets: Array  # (frames, 3): what the camera looks at
    half_size: Array  # (2,): half the width and the height to show, at the target


@dataclass(frozen=True)
class Camera:
    up: Array  # (3,)
    back: Array  # (3,): the unit vector from the target to the eye
    staying: Shot  # takes in the whole motion
    following: Shot  # takes in the bodies, wherever they are
    follow: bool
    field_of_view: float = 28.0  # vertical, in degrees

    @property
    def shot(self) -> Shot:
        return self.following if self.follow else self.staying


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
    height: int  # in a notebook, in pixels
    light: Light = Light()
