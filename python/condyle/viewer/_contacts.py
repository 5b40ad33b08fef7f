"""Contact points and forces, which come and go from frame to frame."""

from collections.abc import Sequence

import numpy as np

from condyle.run._contacts import Contact
from condyle.viewer import _meshes
from condyle.viewer._drawing import FORCE, Drawing
from condyle.viewer._geometry import between, placement, round_down, unit
from condyle.viewer._scene import WORLD, Batch

#: Arrows stop growing at this many times the length of a typical one, since an impact dwarfs a weight.
_LONGEST = 3.0


def draw_contacts(drawing: Drawing, frames: Sequence[Sequence[Contact]], view_size: float) -> None:
    """A dot and an arrow for each contact of each frame. `view_size` is the picture's width in metres."""
    contacts = [contact for frame in frames for contact in frame]
    if not contacts:
        return
    starts = np.cumsum([0, *map(len, frames)])
    points = np.array([contact.point for contact in contacts])
    forces = np.array([contact.force for contact in contacts])
    newtons = np.linalg.norm(forces, axis=-1)
    nodes, colors = np.full(len(points), WORLD), np.tile(FORCE, (len(points), 1))
    dots = placement(points, view_size / 130)
    drawing.add_batch(Batch(_meshes.sphere(8), "contacts", nodes, dots, colors, starts=starts, on_top=True))
    if not newtons.any():
        return
    typical = np.percentile(newtons[newtons > 0], 75)
    per_metre = round_down(typical / (0.1 * view_size))
    lengths = np.minimum(newtons, _LONGEST * typical) / per_metre
    radii = np.clip(lengths / 12, view_size * 1e-6, view_size / 260)
    arrows = between(points, points + lengths[:, None] * unit(forces), radii)
    drawing.add_batch(Batch(_meshes.arrow(), "contacts", nodes, arrows, colors, starts=starts, on_top=True))
    cut = f", cut off at {_LONGEST * typical:.3g} N" if newtons.max() > _LONGEST * typical else ""
    drawing.notes.append(f"arrows {per_metre:g} N per metre{cut}")
