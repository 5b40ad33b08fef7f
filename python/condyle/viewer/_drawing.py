"""Collects solids, one call at a time, into the batches of a scene."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from condyle._types import Array, ArrayLike
from condyle.viewer import _meshes
from condyle.viewer._geometry import between, placement
from condyle.viewer._scene import WORLD, Batch, Color, TriangleMesh

AXIS_COLORS = np.array([(0.85, 0.27, 0.24), (0.25, 0.65, 0.32), (0.22, 0.45, 0.85)])
BONE: Color = (0.42, 0.46, 0.53)
JOINT: Color = (0.96, 0.66, 0.2)
PATH: Color = (0.3, 0.33, 0.4)
SPRING: Color = (0.78, 0.3, 0.36)
MARKER: Color = (0.8, 0.35, 0.75)
FORCE: Color = (0.42, 0.1, 0.6)
MEASURED: Color = (0.1, 0.3, 0.75)
OVERLAY: Color = (1.0, 0.45, 0.05)
OUTLIER: Color = (0.92, 0.22, 0.16)
SCENERY: Color = (0.76, 0.78, 0.81)
#: Bodies take these in turn, so that neighbours differ.
BODY_COLORS: tuple[Color, ...] = ((0.42, 0.64, 0.87), (0.4, 0.76, 0.7), (0.62, 0.6, 0.86), (0.87, 0.76, 0.56))

#: Every layer, in the order of the viewer's checkboxes.
LAYERS = (
    "shapes",
    "hidden shapes",
    "inertia",
    "joints",
    "sticks",
    "paths",
    "frames",
    "springs",
    "muscles",
    "ligaments",
    "markers",
    "measured",
    "outliers",
    "contacts",
    "forces",
    "overlay",
    "room",
    "floor",
    "axes",
)
_SOLID_LAYERS = ("shapes", "inertia")


class _Kind(NamedTuple):
    mesh: TriangleMesh
    layer: str
    opacity: float
    lit: bool


class Drawing:
    """`sides` is the number of faces around a round solid."""

    def __init__(self, sides: int) -> None:
        self.sides = sides
        self.notes: list[str] = []
        #: Whether each layer is shown at first.
        self.layers = {layer: layer not in ("hidden shapes", "room", "axes") for layer in LAYERS}
        self._instances: dict[_Kind, list[tuple[Array, ...]]] = defaultdict(list)
        self._whole: list[Batch] = []

    def add(
        self,
        layer: str,
        node: int,
        mesh: TriangleMesh,
        matrices: Array,
        colors: ArrayLike,
        *,
        opacity: float = 1.0,
        lit: bool = True,
    ) -> None:
        """Instances of a mesh, with matrices `(..., 4, 4)` in the node's frame and colours that broadcast."""
        colors = np.broadcast_to(colors, (*matrices.shape[:-2], 3)).reshape(-1, 3)
        if len(colors):
            instances = np.full(len(colors), node), matrices.reshape(-1, 4, 4), colors
            self._instances[_Kind(mesh, layer, opacity, lit)].append(instances)

    def add_batch(self, batch: Batch) -> None:
        """A batch that is already complete."""
        self._whole.append(batch)

    def balls(self, layer: str, node: int, centres: ArrayLike, radius: float, colors: ArrayLike) -> None:
        sides = self.sides if np.size(centres) < 100 else 6
        self.add(layer, node, _meshes.sphere(sides), placement(centres, radius), colors)

    def rods(
        self, layer: str, node: int, starts: ArrayLike, ends: ArrayLike, radius: float, colors: ArrayLike
    ) -> None:
        self.add(layer, node, _meshes.rod(self.sides), between(starts, ends, radius), colors)

    def triads(self, layer: str, node: int, poses: Array, length: float, *, bold: bool = False) -> None:
        """The axes of each pose: x red, y green, z blue."""
        axes = between((0, 0, 0), length * np.eye(3), length / 45)
        mesh = _meshes.arrow() if bold else _meshes.rod(6)
        self.add(layer, node, mesh, poses[..., None, :, :] @ axes, AXIS_COLORS)

    def tint_solids(self, color: Color) -> None:
        """Give one colour to the shapes and the inertias of all bodies so far."""
        for kind, instances in self._instances.items():
            if kind.layer in _SOLID_LAYERS:
                instances[:] = [
                    (nodes, matrices, np.where(nodes[:, None] == WORLD, colors, color))
                    for nodes, matrices, colors in instances
                ]

    def batches(self) -> list[Batch]:
        batches = []
        for kind, instances in self._instances.items():
            nodes, matrices, colors = map(np.concatenate, zip(*instances, strict=True))
            solid = kind.layer in _SOLID_LAYERS
            batches.append(
                Batch(kind.mesh, kind.layer, nodes, matrices, colors, kind.opacity, kind.lit, solid)
            )
        return batches + self._whole
