"""A static trial: its mean markers, and moving a skeleton's markers onto them."""

import numpy as np

from condyle._types import Array
from condyle.errors import InputError
from condyle.model._attachments import Marker
from condyle.model._skeleton import Skeleton
from condyle.trial._laboratory import Seen
from condyle.trial._tasks import Tasks, tracking_problem


def mean_seen(values: Array) -> Array:
    """Over the frames that are not NaN."""
    counts = np.sum(~np.isnan(values), axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(counts, counts, np.nan))


def refuse_motion(skeleton: Skeleton, seen: Seen, points: Array) -> None:
    """The mean of markers that move is no pose at all."""
    strays = np.sqrt(mean_seen(np.sum((seen.points - points) ** 2, axis=2)))
    spread = float(np.nanmax(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))
    if np.nanmax(strays) > 0.05 * spread:
        name = skeleton.markers[int(np.nanargmax(strays))].name
        raise InputError(
            f"the trial is not static: {name} moves by {1e3 * np.nanmax(strays):.0f} mm about its mean; "
            "pass only frames in which the subject stands still, with markers.during(start, end)"
        )


def with_markers_placed(skeleton: Skeleton, points: Array, tasks: Tasks) -> Skeleton:
    """Pose the skeleton on the `points`, and move there each marker that is not fixed."""
    q, solved = tracking_problem(skeleton, points[None], tasks).track(skeleton.neutral())
    if not solved[0]:
        raise InputError("no pose of the skeleton was found that fits the static trial")
    poses = dict(zip(skeleton.body_names, skeleton.body_poses(q[0]), strict=True))

    def placed(marker: Marker, point: Array) -> Marker:
        if marker.fixed or marker.body is None or np.isnan(point).any():
            return marker
        return marker.replace(position=(point - poses[marker.body][:3, 3]) @ poses[marker.body][:3, :3])

    return skeleton.replace(markers=map(placed, skeleton.markers, points))
