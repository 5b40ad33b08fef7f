"""A joint by itself: its child's frame, node 1, moving in its parent's, which is the world."""

from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.fitting import Fit
from condyle.joints import Inverted, Joint
from condyle.viewer._bodies import draw_joint
from condyle.viewer._drawing import Drawing
from condyle.viewer._geometry import round_down, size_of
from condyle.viewer._parts import Part, parts_of
from condyle.viewer._paths import draw_axis_traces, draw_curve, draw_measured, path_poses, path_range
from condyle.viewer._scene import WORLD, Rig

_CHILD = 1
#: In metres: a curve shorter than this, as a knee's is, is best read from what the tips of long axes trace.
_SHORT_CURVE = 0.1


class Axes(NamedTuple):
    """How a close-up draws the child's frame."""

    length: float  # in metres
    traced: bool  # whether their tips leave lines


def axes_for(joint: Joint, fit: Fit | None, q: Array) -> Axes:
    travels = [
        size_of(path_poses(part.joint, span, 9, q[part.q_slice][-1])[..., :3, 3])
        for part, span in _paths(joint)
    ]
    travel = max(travels, default=0.0)
    traced = joint.nv == 1 and bool(travels) and (fit is not None or travel < _SHORT_CURVE)
    length = round_down(travel * (1.5 if traced else 0.3)) if travel > 1e-6 else 0.1
    if fit is not None and traced:
        # The scatter of the origins must not drown what the tips show.
        length = max(length, round_down(max(fit.length_scale, 40 * fit.rms_translation)))
    return Axes(length, traced)


def draw_close_up(drawing: Drawing, joint: Joint, fit: Fit | None, q: Array, rig: Rig, axes: Axes) -> None:
    """The joint at `q`, `(nq,)`, with the poses of the fit that it came from, if any."""
    paths, traced = _paths(joint), axes.traced and joint.nv == 1
    drawing.triads("joints", _CHILD, np.eye(4), axes.length, bold=True)
    if traced:
        span = paths[0][1] if paths else np.array([(rig.sliders[0].low, rig.sliders[0].high)])
        poses = path_poses(joint, span, 257)
        draw_curve(drawing, WORLD, poses, axes.length / 4)
        draw_axis_traces(drawing, WORLD, poses, axes.length, axes.length / 160)
    else:
        draw_joint(drawing, WORLD, _CHILD, parts_of(joint, 0, 0), axes.length / 6, True, q[None], rig)
    if not paths or isinstance(joint, Inverted):
        drawing.triads("frames", WORLD, np.eye(4), 1.3 * axes.length)
    if fit is not None:
        draw_measured(drawing, fit.poses, fit.outliers, axes.length, tips=traced)
        drawing.layers["frames"] = False


def _paths(joint: Joint) -> list[tuple[Part, Array]]:
    """The parts that run on a curve or a surface, each with its range."""
    moving = [part for part in parts_of(joint, 0, 0) if isinstance(part, Part)]
    return [(part, span) for part in moving if (span := path_range(part.joint)) is not None]
