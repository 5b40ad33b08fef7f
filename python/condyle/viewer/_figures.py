"""One skeleton, motion or joint as it is drawn, before there is a camera."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from condyle._types import Array
from condyle.fitting import Fit
from condyle.joints import Joint
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory
from condyle.viewer._bodies import body_lengths, draw_skeleton
from condyle.viewer._close_up import Axes, draw_close_up
from condyle.viewer._drawing import Drawing
from condyle.viewer._forces import Dots, contact_dots, force_dots, marker_dots
from condyle.viewer._loops import with_loops
from condyle.viewer._motion import Motion, Trial
from condyle.viewer._muscles import draw_muscles
from condyle.viewer._rig import rig_of
from condyle.viewer._scene import Rig, Slider

Viewable: TypeAlias = Skeleton | Trajectory | Joint | Fit | Trial

_MOST_SLIDERS = 6000
_Y, _Z = np.eye(3)[1:]


@dataclass
class Figure:
    skeleton: Skeleton
    drawing: Drawing
    names: list[str]  # of the nodes
    poses: Array  # (frames, nodes, 4, 4)
    centres: Array  # (frames, 3): the point that a following camera keeps still
    rig: Rig | None = None
    dots: list[Dots] = field(default_factory=list)
    reachable: Array | None = None  # poses that the camera must take in, if they are not `poses`
    default_up: Array = field(default_factory=lambda: _Z)  # where there is no gravity


def skeleton_figure(skeleton: Skeleton, q: Array, shared: Mapping[str, Slider]) -> Figure:
    """With sliders that start at `q`, and that span the same as their namesakes in `shared`."""
    figure, lengths = _blank(skeleton, q[None]), body_lengths(skeleton)
    notes, size = figure.drawing.notes, float(lengths.max(initial=0.0))
    if skeleton.nv <= _MOST_SLIDERS:
        figure.rig = with_loops(rig_of(skeleton, q, size, notes, shared), skeleton, size / 2, notes)
    else:
        notes.append(f"a skeleton with more than {_MOST_SLIDERS} coordinates has no sliders")
    draw_skeleton(figure.drawing, skeleton, q[None], lengths, figure.rig)
    draw_muscles(figure.drawing, skeleton, q[None], lengths, figure.rig, None)
    return figure


def motion_figure(motion: Motion, times: Array) -> Figure:
    skeleton, q, rows = motion.trajectory.skeleton, motion.q_at(times), motion.rows_at(times)
    figure, lengths = _blank(skeleton, q), body_lengths(skeleton)
    draw_skeleton(figure.drawing, skeleton, q, lengths, None)
    draw_muscles(figure.drawing, skeleton, q, lengths, None, motion.activations_at(rows))
    figure.dots.append(contact_dots([motion.trajectory.contacts[row] for row in rows]))
    if motion.markers is not None:
        figure.dots.append(marker_dots(motion.markers[rows]))
    if motion.forces is not None and motion.force_points is not None:
        figure.dots.append(force_dots(motion.force_points[rows], motion.forces[rows]))
    return figure


def carrier(joint: Joint) -> Skeleton:
    """The skeleton that is nothing but this joint."""
    return Skeleton([Body(joint.name or "q", joint=joint)], gravity=(0, 0, 0))


def joint_figure(joint: Joint, fit: Fit | None, q: Array, axes: Axes, shared: Mapping[str, Slider]) -> Figure:
    skeleton = carrier(joint)
    figure = _blank(skeleton, q[None])
    figure.rig = rig = rig_of(skeleton, q, 0.2, figure.drawing.notes, shared)
    draw_close_up(figure.drawing, joint, fit, q, rig, axes)

    # With no gravity to go by, a joint that turns mostly about z is taken to be in a frame whose y is up.
    if joint.nv == 1 and np.abs(joint.jacobian(q)[:3, 0]).argmax() == 2:
        figure.default_up = _Y
    low, high, start = np.reshape(
        [(slider.low, slider.high, slider.value) for slider in rig.sliders], (-1, 3)
    ).T
    moves = np.random.default_rng(0).uniform(low, high, (100, joint.nv)) - start
    figure.reachable = _node_poses(skeleton, np.vstack([q, skeleton.integrate(q, moves)]))
    figure.centres = figure.reachable[:, -1, :3, 3]
    return figure


def _blank(skeleton: Skeleton, q: Array) -> Figure:
    bodies, poses = len(skeleton.bodies), _node_poses(skeleton, q)
    drawing = Drawing(sides=32 if bodies <= 30 else 16 if bodies <= 300 else 8)
    centres = skeleton.center_of_mass(q) if skeleton.mass > 0 else poses[:, -1, :3, 3]
    return Figure(skeleton, drawing, ["", *skeleton.body_names], poses, centres)


def _node_poses(skeleton: Skeleton, q: Array) -> Array:
    return np.concatenate([np.broadcast_to(np.eye(4), (len(q), 1, 4, 4)), skeleton.body_poses(q)], axis=1)
