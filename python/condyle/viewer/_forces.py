"""Points and forces that come and go from frame to frame: contacts, measured markers and measured forces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.run._contacts import Contact
from condyle.viewer import _meshes
from condyle.viewer._drawing import FORCE, MEASURED, Drawing
from condyle.viewer._geometry import between, placement, round_down, unit
from condyle.viewer._scene import WORLD, Batch, Color, Indices, TriangleMesh

#: Arrows stop growing at this many times the length of a typical one, since an impact dwarfs a weight.
_LONGEST = 3.0
_MEASURED_FORCE: Color = (0.1, 0.6, 0.25)


class Dots(NamedTuple):
    """Points in the world, of which frame f has `points[starts[f] : starts[f + 1]]`."""

    layer: str
    color: Color
    starts: Indices  # (frames + 1,)
    points: Array  # (n, 3)
    forces: Array | None = None  # (n, 3) in newtons


def contact_dots(frames: Sequence[Sequence[Contact]]) -> Dots:
    contacts = [contact for frame in frames for contact in frame]
    points, forces = np.array([contact.point for contact in contacts]), np.array([c.force for c in contacts])
    return Dots("contacts", FORCE, np.cumsum([0, *map(len, frames)]), points, forces)


def marker_dots(points: Array) -> Dots:
    """From `(frames, n, 3)`, with NaN for a gap."""
    seen = np.isfinite(points).all(axis=-1)
    return Dots("measured", MEASURED, np.cumsum([0, *seen.sum(axis=1)]), points[seen])


def force_dots(points: Array, forces: Array) -> Dots:
    """From two arrays `(frames, n, 3)`. A force that is zero or NaN, or at NaN, is left out."""
    acts = np.isfinite(points + forces).all(axis=-1) & forces.any(axis=-1)
    return Dots("forces", _MEASURED_FORCE, np.cumsum([0, *acts.sum(axis=1)]), points[acts], forces[acts])


def draw_dots(drawing: Drawing, dots: Dots, view_size: float) -> None:
    """Each point, with an arrow for its force. `view_size` is the picture's width in metres."""
    points, forces = dots.points, dots.forces
    if not len(points):
        return
    nodes, colors = np.full(len(points), WORLD), np.tile(dots.color, (len(points), 1))

    def add(mesh: TriangleMesh, matrices: Array) -> None:
        drawing.add_batch(
            Batch(mesh, dots.layer, nodes, matrices, colors, starts=dots.starts, on_top=forces is not None)
        )

    add(_meshes.sphere(8), placement(points, view_size / (180 if forces is None else 130)))
    if forces is None or not forces.any():
        return
    newtons = np.linalg.norm(forces, axis=-1)
    typical = np.percentile(newtons[newtons > 0], 75)
    per_metre = round_down(typical / ((0.1 if dots.layer == "contacts" else 0.2) * view_size))
    lengths = np.minimum(newtons, _LONGEST * typical) / per_metre
    radii = np.clip(lengths / 12, view_size * 1e-6, view_size / 260)
    add(_meshes.arrow(), between(points, points + lengths[:, None] * unit(forces), radii))
    cut = f", cut off at {_LONGEST * typical:.3g} N" if newtons.max() > _LONGEST * typical else ""
    drawing.notes.append(f"{dots.layer}: {per_metre:g} N per metre{cut}")
