"""The figure of what a user asked to see, with any overlay on it."""

from functools import partial

import numpy as np

from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError
from condyle.fitting import Fit
from condyle.joints import Joint
from condyle.model._skeleton import Skeleton
from condyle.viewer._close_up import axes_for
from condyle.viewer._figures import Figure, carrier, joint_figure, motion_figure, skeleton_figure
from condyle.viewer._motion import Motion, motion_of, times_to_show
from condyle.viewer._options import Settings
from condyle.viewer._overlay import Lead, lay_over
from condyle.viewer._scene import Slider

#: In metres. It is so long that joints which turn are matched by rotation, wherever their origins.
_LENGTH_SCALE = 10.0


def subject_of(thing: object, settings: Settings) -> tuple[Figure, list[float] | None]:
    """The figure, and the times of its frames if it has several."""
    if motion := motion_of(thing):
        if settings.q is not None:
            raise InputError("q does not apply to a trajectory, which has its own")
        return _motions(motion, settings)
    if not isinstance(thing, Skeleton | Joint | Fit):
        raise InputError(
            f"only a Skeleton, Trajectory, Joint or Fit can be shown, got {type(thing).__name__}"
        )
    if settings.speed is not None or settings.follow is not None:
        raise InputError("speed and follow apply only to a trajectory")
    return (_skeletons(thing, settings) if isinstance(thing, Skeleton) else _joints(thing, settings)), None


def _motions(motion: Motion, settings: Settings) -> tuple[Figure, list[float] | None]:
    other = motion_of(settings.overlay)
    if other is None and settings.overlay is not None:
        raise _mismatch("a Trajectory", settings)
    notes: list[str] = []
    times = times_to_show([motion, other] if other else [motion], notes)
    figure = motion_figure(motion, times)
    figure.drawing.notes += notes
    if other:
        _lay_over(figure, motion_figure(other, times), settings, {})
    return figure, times.tolist() if len(times) > 1 else None


def _skeletons(skeleton: Skeleton, settings: Settings) -> Figure:
    q, other = _start(skeleton, settings), settings.overlay
    figure = skeleton_figure(skeleton, q, {})
    if other is not None:
        if not isinstance(other, Skeleton):
            raise _mismatch("a Skeleton", settings)
        second = skeleton_figure(other, _matched(other, skeleton, q), _by_name(figure))
        _lay_over(figure, second, settings, _namesakes(figure, second))
    return figure


def _joints(thing: Joint | Fit, settings: Settings) -> Figure:
    joint, fit = _joint_and_fit(thing)
    q = _start(carrier(joint), settings)
    axes = axes_for(joint, fit, q)
    if settings.overlay is None:
        return joint_figure(joint, fit, q, axes, {})
    if not isinstance(settings.overlay, Joint | Fit):
        raise _mismatch("a Joint or a Fit", settings)
    other, other_fit = _joint_and_fit(settings.overlay)
    axes = max(axes, axes_for(other, other_fit, other.neutral), key=lambda each: (each.traced, each.length))
    figure = joint_figure(joint, fit, q, axes, {})
    shares_coordinates = other.coordinates is not None and other.coordinates == joint.coordinates
    if shares_coordinates or not joint.nv == other.nv == 1:
        second = joint_figure(
            other, None, _matched(carrier(other), figure.skeleton, q), axes, _by_name(figure)
        )
        _lay_over(figure, second, settings, _namesakes(figure, second))
        return figure

    # Two curves each measure their coordinate in their own way, so the overlay turns as the first does.
    (slider,) = _by_name(figure).values()
    values = np.linspace(slider.low, slider.high, 129)
    samples = _nearest(other, joint.transform(values[:, None]))
    start = float(np.interp(slider.value, values, samples))
    (name,) = carrier(other).coordinate_names
    span = Slider(name, "", samples.min(), max(samples.max(), samples.min() + 1e-6), start)
    second = joint_figure(other, None, np.array([start]), axes, {name: span})
    _lay_over(figure, second, settings, {0: Lead(0, samples)})
    figure.drawing.notes.append("the overlay turns as nearly like the first joint as it can")
    if (apart := np.linalg.norm(np.subtract(*figure.poses[0, 1:, :3, 3]))) > axes.length:
        figure.drawing.notes.append(f"the origins are {1000 * apart:.0f} mm apart: replace_joint aligns them")
    return figure


def _nearest(joint: Joint, poses: Array) -> Array:
    """The joint's coordinate at each of a curve's poses, without a jump by a turn or to another branch."""
    project, middle = partial(joint.project, length_scale=_LENGTH_SCALE), len(poses) // 2
    values = [project(poses[middle])]
    for pose in poses[middle + 1 :]:
        values.append(project(pose, values[-1]))
    for pose in poses[:middle][::-1]:
        values.insert(0, project(pose, values[0]))
    return np.concatenate(values)


def _lay_over(first: Figure, second: Figure, settings: Settings, leads: dict[int, Lead]) -> None:
    own, label = settings.labels or ("", "overlay")
    lay_over(first, second, label, leads)
    first.drawing.notes.insert(0, f"orange: {label}" + (own and f", over {own}"))


def _joint_and_fit(thing: Joint | Fit) -> tuple[Joint, Fit | None]:
    return (thing.joint, thing) if isinstance(thing, Fit) else (thing, None)


def _mismatch(kind: str, settings: Settings) -> InputError:
    return InputError(f"overlay must be {kind} too, got {type(settings.overlay).__name__}")


def _start(skeleton: Skeleton, settings: Settings) -> Array:
    if settings.q is None:
        return skeleton.neutral()
    return as_array(np.atleast_1d(as_array(settings.q, "q")), "q", (skeleton.nq,))


def _matched(skeleton: Skeleton, first: Skeleton, q: Array) -> Array:
    """The position of `skeleton` that has the entries of `q` which it shares with `first` by name."""
    given = dict(zip(first.position_names, q, strict=True))
    return np.array(
        [given.get(*own) for own in zip(skeleton.position_names, skeleton.neutral(), strict=True)]
    )


def _by_name(figure: Figure) -> dict[str, Slider]:
    return {slider.name: slider for slider in figure.rig.sliders} if figure.rig else {}


def _namesakes(first: Figure, second: Figure) -> dict[int, Lead]:
    leads = {
        name: Lead(index, np.array([slider.low, slider.high]))
        for index, (name, slider) in enumerate(_by_name(first).items())
    }
    return {index: leads[name] for index, name in enumerate(_by_name(second)) if name in leads}
