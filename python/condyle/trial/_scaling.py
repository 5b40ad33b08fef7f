"""Scaling a skeleton to a person, and placing its markers, from a static trial."""

from condyle._types import PathLike
from condyle.errors import InputError, _warn
from condyle.model._skeleton import Skeleton
from condyle.trial._laboratory import Markers, Up, lacking_markers, seen_markers
from condyle.trial._proportions import fitted_factors
from condyle.trial._static import mean_seen, refuse_motion, with_markers_placed
from condyle.trial._tasks import Tasks


def scale_model(
    skeleton: Skeleton,
    static: Markers | None = None,
    *,
    setup: PathLike | None = None,
    mass: float | None = None,
    subject: str | None = None,
    units: str | None = None,
    up: Up | None = None,
) -> Skeleton:
    """The skeleton scaled to the person in a static trial, with its markers moved to where they were worn.

    Each body's `scale` holds its factors. A marker that is `fixed` is scaled but not moved.

    Args:
        static: What `read_markers` gives, or a file for it; by default the one that `setup` names.
        setup: An OpenSim scale setup file, with its marker set, measurements, manual factors and placement.
            Without it, one factor for each body and the pose are found together, by least squares on the
            mean positions of all markers. The same holds for an OpenSim marker set alone, whose markers
            are first added to the skeleton.
        mass: The person's, in kg; by default that in `setup`, or else the skeleton's.
        subject, units, up: As in `track_markers`.
    """
    if not isinstance(skeleton, Skeleton):
        raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
    if setup is not None:
        from condyle.trial._scale_tool import ScaleTool, with_marker_set
        from condyle.trial._setups import Setup

        settings = Setup(setup, "ScaleTool", "MarkerSet")
        if settings.tool.tag == "ScaleTool":
            return ScaleTool(settings, static, (subject, units, up)).run(skeleton, mass)
        skeleton = with_marker_set(skeleton, settings.tool, settings.notes)
        settings.finish()
    if static is None:
        raise InputError("give a static trial, or a setup file that names one")
    seen = seen_markers(skeleton, static, subject, units, up)
    points, tasks = mean_seen(seen.points), Tasks(dict.fromkeys(seen.names, 1.0), {})
    refuse_motion(skeleton, seen, points)
    if lacking := lacking_markers(skeleton, seen):
        _warn(lacking)
    return with_markers_placed(
        skeleton.scaled(fitted_factors(skeleton, points, tasks), mass=mass), points, tasks
    )
