"""3-D views of skeletons, trajectories, joints and fits: in a notebook, as a web page, or as a picture."""

from typing import Unpack

from condyle._types import ArrayLike, PathLike
from condyle.viewer._figures import Viewable as _Viewable
from condyle.viewer._options import Options
from condyle.viewer._view import View

__all__ = ["View", "save", "show"]


def show(thing: _Viewable, **options: "Unpack[Options]") -> View:
    """A 3-D view of `thing`. A notebook displays it at once; from a terminal, it opens in the web browser.

    q: where the sliders of a skeleton, joint or fit start, `(nq,)`; by default the neutral position.
    title: text for the corner of the picture.
    layers: which parts to draw, such as `{"floor": False, "axes": True}`.
    up: the direction that is up in the picture, in world axes; by default against gravity.
    azimuth: the camera's angle about `up` in radians; at 0 the world's x runs to the right. By default the
        camera faces the broader side of the scene.
    elevation: the camera's angle above the horizon in radians, 0.3 by default.
    zoom: 1, the default, takes in the whole motion; 2 is twice as close.
    follow: whether the camera travels with the bodies; by default only if they go far.
    speed: the simulated seconds played per second; 1 unless the motion is very short or very long.
    height: the view's height in a notebook, in pixels; 480 by default.
    overlay: a second motion, skeleton or joint, drawn in orange over the first to compare them.
    labels: the names of the first and of its overlay, for the legend.
    """
    view = View(thing, **options)
    view._show()
    return view


def save(
    thing: _Viewable,
    path: PathLike,
    *,
    size: tuple[int, int] | None = None,
    time: ArrayLike | None = None,
    fps: float | None = None,
    **options: "Unpack[Options]",
) -> None:
    """Write a view of `thing` as .html, .gif or .png, with the keywords of `View.save` and of `show`."""
    View(thing, **options).save(path, size=size, time=time, fps=fps)
