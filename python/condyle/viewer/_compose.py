"""The scene of a skeleton, a trajectory, a joint or a fit."""

from collections.abc import Sequence

import numpy as np

from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting import Fit
from condyle.joints import Joint
from condyle.model._body import Body
from condyle.model._skeleton import Skeleton
from condyle.run._contacts import Contact
from condyle.run._trajectory import Trajectory
from condyle.shapes import Plane
from condyle.viewer._bodies import body_lengths, draw_skeleton, draw_sticks
from condyle.viewer._camera import broadside, framing, outline_of
from condyle.viewer._close_up import draw_close_up
from condyle.viewer._contacts import draw_contacts
from condyle.viewer._drawing import Drawing
from condyle.viewer._floor import draw_floor
from condyle.viewer._geometry import round_down, size_of, spread_evenly, unit
from condyle.viewer._options import Settings
from condyle.viewer._rig import rig_of
from condyle.viewer._scene import WORLD, Rig, Scene

#: A long motion is thinned to this many frames, and to this many poses in all, which take 28 bytes each.
_MOST_FRAMES, _MOST_POSES = 3001, 400_000
_MOST_SLIDERS = 6000
_Y, _Z = np.eye(3)[1:]


def scene_of(thing: object, settings: Settings) -> Scene:
    if isinstance(thing, Trajectory):
        if settings.q is not None:
            raise InputError("q does not apply to a trajectory, which has its own")
        return _trajectory_scene(thing, settings)
    if not isinstance(thing, Skeleton | Joint | Fit):
        raise InputError(
            f"only a Skeleton, Trajectory, Joint or Fit can be shown, got {type(thing).__name__}"
        )
    if settings.speed is not None or settings.follow is not None:
        raise InputError("speed and follow apply only to a trajectory")
    if isinstance(thing, Skeleton):
        return _skeleton_scene(thing, settings)
    if isinstance(thing, Fit):
        return _joint_scene(thing.joint, thing, settings)
    return _joint_scene(thing, None, settings)


def _drawing_for(skeleton: Skeleton) -> Drawing:
    bodies = len(skeleton.bodies)
    return Drawing(sides=32 if bodies <= 30 else 16 if bodies <= 300 else 8)


def _start(skeleton: Skeleton, settings: Settings) -> Array:
    if settings.q is None:
        return skeleton.neutral()
    return as_array(np.atleast_1d(as_array(settings.q, "q")), "q", (skeleton.nq,))


def _skeleton_scene(skeleton: Skeleton, settings: Settings) -> Scene:
    q = _start(skeleton, settings)
    drawing, lengths, rig = _drawing_for(skeleton), body_lengths(skeleton), None
    if skeleton.nv <= _MOST_SLIDERS:
        rig = rig_of(skeleton, q, float(lengths.max(initial=0.0)), drawing.notes)
    else:
        drawing.notes.append(f"a skeleton with more than {_MOST_SLIDERS} coordinates has no sliders")
    draw_skeleton(drawing, skeleton, q[None], lengths, rig)
    return _finished(drawing, skeleton, q[None], settings, rig=rig)


def _trajectory_scene(trajectory: Trajectory, settings: Settings) -> Scene:
    if not len(trajectory.t) or (np.diff(trajectory.t) <= 0).any():
        raise InputError("a trajectory can be shown only if it has rows and its times increase")
    skeleton, contacts = trajectory.skeleton, trajectory.contacts
    # A contact takes as many bytes as six poses.
    counts = [len(contacts[row]) for row in spread_evenly(len(contacts), 50)]
    poses_per_frame = len(skeleton.bodies) + 1 + 6 * np.mean(counts)
    rows = spread_evenly(len(trajectory.t), int(np.clip(_MOST_POSES // poses_per_frame, 2, _MOST_FRAMES)))
    drawing, q = _drawing_for(skeleton), trajectory.q[rows]
    if len(rows) < len(trajectory.t):
        drawing.notes.append(f"one recorded row in {rows[1]} is shown")
    draw_skeleton(drawing, skeleton, q, body_lengths(skeleton), None)
    times = trajectory.t[rows].tolist() if len(rows) > 1 else None
    return _finished(drawing, skeleton, q, settings, times=times, contacts=[contacts[row] for row in rows])


def _joint_scene(joint: Joint, fit: Fit | None, settings: Settings) -> Scene:
    skeleton = Skeleton([Body(joint.name or "q", joint=joint)], gravity=(0, 0, 0))
    q = _start(skeleton, settings)
    drawing = _drawing_for(skeleton)
    rig = rig_of(skeleton, q, 0.2, drawing.notes)
    draw_close_up(drawing, joint, fit, q, rig)

    # With no gravity to go by, a joint that turns mostly about z is taken to be in a frame whose y is up.
    turn_rates = np.abs(joint.jacobian(q)[:3]).sum(axis=1)
    up = _Y if joint.nv == 1 and turn_rates.argmax() == 2 else _Z
    # The camera takes in wherever the sliders can go.
    low, high, start = np.reshape(
        [(slider.low, slider.high, slider.value) for slider in rig.sliders], (-1, 3)
    ).T
    moves = np.random.default_rng(0).uniform(low, high, (100, joint.nv)) - start
    reachable = np.vstack([q, skeleton.integrate(q, moves)])
    return _finished(drawing, skeleton, q[None], settings, rig=rig, default_up=up, reachable=reachable)


def _finished(
    drawing: Drawing,
    skeleton: Skeleton,
    q: Array,
    settings: Settings,
    *,
    rig: Rig | None = None,
    times: list[float] | None = None,
    contacts: Sequence[Sequence[Contact]] = (),
    default_up: Array = _Z,
    reachable: Array | None = None,
) -> Scene:
    """Point the camera at what is drawn, then add what is sized by the picture."""
    poses = _node_poses(skeleton, q)
    up = settings.up
    if up is None:
        up = -unit(skeleton.gravity) if np.any(skeleton.gravity) else default_up
    layers = drawing.layers
    layers.update(settings.layers)
    framed = [batch for batch in drawing.batches() if layers[batch.layer] and batch.layer != "outliers"]
    planes = [shape for shape in skeleton.world if isinstance(shape, Plane)]
    swept = poses if reachable is None else _node_poses(skeleton, reachable)
    centres = skeleton.center_of_mass(q) if skeleton.mass > 0 else swept[:, -1, :3, 3]
    outline = outline_of(framed, swept, centres)
    follow = outline.is_outrun_by(_travel(skeleton, poses)) if settings.follow is None else settings.follow
    azimuth = broadside(outline.seen(follow), up) if settings.azimuth is None else settings.azimuth
    if rig and rig.sliders:
        outline = outline.with_room_to_move()
    camera = framing(outline, up, azimuth, settings.elevation, settings.zoom, follow=follow)
    view_size = 2 * settings.zoom * float(camera.half_size.max())
    draw_sticks(drawing, skeleton, poses[0], view_size)
    draw_contacts(drawing, contacts, view_size)
    shadow = draw_floor(drawing, planes, outline.points, up, view_size)
    drawing.triads("axes", WORLD, np.eye(4), view_size / 8, bold=True)

    batches = drawing.batches()
    present = {batch.layer for batch in batches}
    return Scene(
        title=settings.title,
        notes=drawing.notes,
        names=["", *skeleton.body_names],
        poses=poses,
        times=times,
        speed=settings.speed or (_default_speed(times[-1] - times[0]) if times else 1.0),
        batches=batches,
        layers={layer: shown for layer, shown in layers.items() if layer in present},
        rig=rig,
        camera=camera,
        shadow=shadow,
        height=settings.height,
    )


def _node_poses(skeleton: Skeleton, q: Array) -> Array:
    return np.concatenate([np.broadcast_to(np.eye(4), (len(q), 1, 4, 4)), skeleton.body_poses(q)], axis=1)


def _travel(skeleton: Skeleton, poses: Array) -> float:
    """How far the joint that moves least goes, in metres. It is zero for whatever is hinged to the world."""
    joints = (poses[:, node] @ body.in_child[:, 3] for node, body in enumerate(skeleton.bodies, 1))
    return min((size_of(path[:, :3]) for path in joints), default=0.0)


def _default_speed(duration: float) -> float:
    """Real time, unless the motion would be over in a blink or outlast the reader's patience."""
    return 1.0 if 0.5 <= duration <= 30 else round_down(duration / (2 if duration < 1 else 10))
