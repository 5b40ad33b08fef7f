"""The scene of a figure: a camera is pointed at it, and then what is sized by the picture is added."""

import numpy as np

from condyle._types import Array
from condyle.model._skeleton import Skeleton
from condyle.shapes import Plane
from condyle.viewer._bodies import draw_sticks
from condyle.viewer._camera import broadside, framing, outline_of
from condyle.viewer._floor import draw_floor
from condyle.viewer._forces import draw_dots
from condyle.viewer._geometry import round_down, size_of, unit
from condyle.viewer._options import Settings
from condyle.viewer._scene import WORLD, Scene, is_shown
from condyle.viewer._subject import subject_of


def scene_of(thing: object, settings: Settings) -> Scene:
    figure, times = subject_of(thing, settings)
    drawing, skeleton, poses, up = figure.drawing, figure.skeleton, figure.poses, settings.up
    if up is None:
        up = -unit(skeleton.gravity) if np.any(skeleton.gravity) else figure.default_up
    layers = drawing.layers
    layers.update(settings.layers)
    framed = [batch for batch in drawing.batches() if is_shown(batch, layers) and batch.layer != "outliers"]
    outline = outline_of(framed, poses if figure.reachable is None else figure.reachable, figure.centres)
    follow = outline.is_outrun_by(_travel(skeleton, poses)) if settings.follow is None else settings.follow
    azimuth = broadside(outline.seen(follow), up) if settings.azimuth is None else settings.azimuth
    if figure.rig and figure.rig.sliders:
        outline = outline.with_room_to_move()
    camera = framing(outline, up, azimuth, settings.elevation, settings.zoom, follow=follow)

    view_size = 2 * settings.zoom * float(camera.shot.half_size.max())
    draw_sticks(drawing, skeleton, poses[0], view_size)
    for dots in figure.dots:
        draw_dots(drawing, dots, view_size)
    planes = [shape for shape in skeleton.world if isinstance(shape, Plane)]
    shadow = draw_floor(drawing, planes, outline.points, up, view_size)
    drawing.triads("axes", WORLD, np.eye(4), view_size / 8, bold=True)

    batches = drawing.batches()
    present = {batch.layer for batch in batches} | {"overlay" for batch in batches if batch.overlaid}
    return Scene(
        title=settings.title,
        notes=drawing.notes,
        names=figure.names,
        poses=poses,
        times=times,
        speed=settings.speed or (_default_speed(times[-1] - times[0]) if times else 1.0),
        batches=batches,
        layers={layer: shown for layer, shown in layers.items() if layer in present},
        rig=figure.rig,
        camera=camera,
        shadow=shadow,
        height=settings.height,
    )


def _travel(skeleton: Skeleton, poses: Array) -> float:
    """How far the joint that moves least goes, in metres. It is zero for whatever is hinged to the world."""
    joints = (poses[:, node] @ body.in_child[:, 3] for node, body in enumerate(skeleton.bodies, 1))
    return min((size_of(path[:, :3]) for path in joints), default=0.0)


def _default_speed(duration: float) -> float:
    """Real time, unless the motion would be over in a blink or outlast the reader's patience."""
    return 1.0 if 0.5 <= duration <= 30 else round_down(duration / (2 if duration < 1 else 10))
