"""The paths of muscles and ligaments."""

import numpy as np

from condyle._types import Array
from condyle.model._skeleton import Skeleton
from condyle.viewer import _meshes
from condyle.viewer._beads import beads_of
from condyle.viewer._drawing import Drawing
from condyle.viewer._geometry import placement
from condyle.viewer._scene import WORLD, Batch, Color, Rig, Strands

_MUSCLE: Color = (0.8, 0.3, 0.3)
_RESTING: Color = (0.4, 0.52, 0.8)
_LIGAMENT: Color = (0.25, 0.62, 0.45)
#: The radius of a path, as a share of a typical body's length.
_RADIUS = 0.014
#: A table over more sliders than this is coarse.
_MOST_FINE_SLIDERS = 4


def draw_muscles(
    drawing: Drawing, skeleton: Skeleton, q: Array, lengths: Array, rig: Rig | None, activations: Array | None
) -> None:
    """At `q`, `(frames, nq)`, with `activations` `(frames, muscles)` if they are known."""
    if not (lines := skeleton._path_lines()):
        return
    owners, starts, stops = np.transpose(lines)
    points = skeleton._path_points(q)
    repeats = np.append(np.zeros((len(q), 1), bool), (np.diff(points, axis=1) == 0).all(axis=-1), axis=1)
    repeats[:, starts] = False
    points[repeats] = np.nan
    used = ~repeats.all(axis=0)
    beads = beads_of(skeleton, q[0], rig) if rig else None
    if any(len(some.sliders) > _MOST_FINE_SLIDERS for strand in beads or () for some in strand):
        drawing.notes.append("under the sliders, some paths follow their wraps only roughly")

    names = skeleton.muscle_names + [ligament.name for ligament in skeleton.ligaments]
    radius = _RADIUS * float(np.median(lengths)) if len(lengths) else 0.003
    is_muscle = owners < len(skeleton.muscles)
    for layer, chosen in (("muscles", np.flatnonzero(is_muscle)), ("ligaments", np.flatnonzero(~is_muscle))):
        if not len(chosen):
            continue
        color, levels = _MUSCLE if layer == "muscles" else _LIGAMENT, None
        if layer == "muscles" and activations is not None:
            # The root spreads out the low activations that everyday movements have.
            color, levels = _RESTING, np.sqrt(np.nan_to_num(activations[:, owners[chosen]]).clip(0, 1))
            drawing.notes.append("activation: blue 0, purple 0.25, red 1")
        columns = [starts[line] + np.flatnonzero(used[starts[line] : stops[line]]) for line in chosen]
        strands = Strands(
            [names[owner] for owner in owners[chosen]],
            np.cumsum([0, *map(len, columns)]),
            points[:, np.concatenate(columns)],
            levels,
            beads=beads and [beads[line] for line in chosen],
        )
        count = len(chosen)
        instances = np.full(count, WORLD), placement(np.zeros((count, 3)), radius), np.tile(color, (count, 1))
        drawing.add_batch(Batch(_meshes.rod(6), layer, *instances, strands=strands))
