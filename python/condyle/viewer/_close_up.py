"""A joint by itself: its child's frame, node 1, moving in its parent's, which is the world."""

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


def draw_close_up(drawing: Drawing, joint: Joint, fit: Fit | None, q: Array, rig: Rig) -> None:
    """The joint at `q`, `(nq,)`, with the poses of the fit that it came from, if any."""
    parts = parts_of(joint, 0, 0)
    spans, travel = [], 0.0
    for part in parts:
        if isinstance(part, Part) and (span := path_range(part.joint)) is not None:
            spans.append(span)
            travel = max(travel, size_of(path_poses(part.joint, span, 9, q[part.q_slice][-1])[..., :3, 3]))
    traces = joint.nv == 1 and bool(spans) and (fit is not None or travel < _SHORT_CURVE)
    axis_length = round_down(travel * (1.5 if traces else 0.3)) if travel > 1e-6 else 0.1
    if fit is not None and traces:
        # The scatter of the origins must not drown what the tips show.
        axis_length = max(axis_length, round_down(max(fit.length_scale, 40 * fit.rms_translation)))

    drawing.triads("joints", _CHILD, np.eye(4), axis_length, bold=True)
    if traces:
        poses = path_poses(joint, spans[0], 257)
        draw_curve(drawing, WORLD, poses, axis_length / 4)
        draw_axis_traces(drawing, poses, axis_length)
    else:
        draw_joint(drawing, WORLD, _CHILD, parts, axis_length / 6, True, q[None], rig)
    if not spans or isinstance(joint, Inverted):
        drawing.triads("frames", WORLD, np.eye(4), 1.3 * axis_length)
    if fit is not None:
        draw_measured(drawing, fit.poses, fit.outliers, axis_length, tips=traces)
        drawing.layers["frames"] = False
