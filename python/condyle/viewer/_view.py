"""The object that `show` returns."""

import html
import os
import sys
import tempfile
import webbrowser
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from condyle._checks import MissingExtraError, as_count, import_extra
from condyle._files import VIEW_ENDINGS, replacing, write_text
from condyle._types import ArrayLike, PathLike
from condyle.errors import InputError
from condyle.viewer._compose import scene_of
from condyle.viewer._options import Options, Settings
from condyle.viewer._page import page
from condyle.viewer._pictures import write_gif, write_png

if TYPE_CHECKING:
    from anywidget import AnyWidget

    from condyle import Fit, Joint, Skeleton, Trajectory

_LARGEST_SIDE = 4096


class View:
    """A 3-D view, which a notebook displays as a widget. It takes `show`'s options but opens nothing."""

    def __init__(self, thing: "Skeleton | Trajectory | Joint | Fit", **options: Unpack[Options]) -> None:
        self._kind = type(thing).__name__
        self._scene = scene_of(thing, Settings(options))

    def save(
        self,
        path: PathLike,
        *,
        size: tuple[int, int] | None = None,
        time: ArrayLike | None = None,
        fps: float | None = None,
    ) -> None:
        """Write the view as a page that needs no network (.html), or as a picture (.png, .gif).

        Pictures are drawn without a browser, and need the extra `plot`. A GIF plays a trajectory at the
        view's speed, and goes once around anything else.

        size: a picture's (width, height) in pixels; by default (900, 600) for a PNG, (540, 360) for a GIF.
        time: the moment of a trajectory that a PNG shows, in seconds; by default the end. Given several, it
            shows the last, with the bodies faint at the others.
        fps: a GIF's frames per second, 25 by default.
        """
        ending = Path(path).suffix.lower()
        if ending not in VIEW_ENDINGS:
            raise InputError(f"a view is saved as {', '.join(VIEW_ENDINGS)}, got {os.fspath(path)!r}")
        for name, value, endings in (
            ("size", size, ".png .gif"),
            ("time", time, ".png"),
            ("fps", fps, ".gif"),
        ):
            if value is not None and ending not in endings:
                raise InputError(f"{name} does not apply to a {ending} file")
        if ending == ".html":
            write_text(path, page(self._scene))
            return
        with replacing(path) as file:
            if ending == ".png":
                write_png(self._scene, file, _as_size(size, (900, 600)), time)
            else:
                write_gif(self._scene, file, _as_size(size, (540, 360)), 25 if fps is None else fps)

    def open(self) -> Path:
        """Write the page to a temporary file, open it in the web browser, and return its path.

        Where there is no browser to open, the path is printed.
        """
        # The browser may read the file after this process has ended, so it is left behind.
        path = Path(tempfile.mkdtemp(prefix="condyle-")) / "view.html"
        self.save(path)
        # Without a desktop, `webbrowser` would start a text browser in the terminal.
        has_desktop = sys.platform in ("win32", "darwin") or any(
            os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
        )
        if not (has_desktop and webbrowser.open(path.as_uri())):
            print(f"There is no browser to open here; the view is in {path}", file=sys.stderr)
        return path

    @cached_property
    def widget(self) -> "AnyWidget":
        """The view as a widget, to lay out with others. It needs the extra `notebook`."""
        import_extra("anywidget", "notebook")
        from condyle.viewer._widget import widget_of

        return widget_of(self._scene)

    def _repr_mimebundle_(self, **keywords: Any) -> Any:
        try:
            bundle, metadata = self.widget._repr_mimebundle_(**keywords) or ({}, {})
        except MissingExtraError as error:
            frame = f'style="width: 100%; height: {self._scene.height}px; border: 0"'
            source = html.escape(page(self._scene))
            hint = f"Shown as a page. For a widget, {html.escape(str(error))}"
            return {"text/html": f'<iframe {frame} srcdoc="{source}"></iframe><small>{hint}</small>'}
        return {**bundle, "text/plain": repr(self)}, metadata

    def __repr__(self) -> str:
        return (
            f"<View of a {self._kind}: .open() it in a browser, or .save() it as {', '.join(VIEW_ENDINGS)}>"
        )


def _as_size(size: Any, default: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = default if size is None else size
    except (TypeError, ValueError):
        raise InputError(f"size must be (width, height) in pixels, got {size!r}") from None
    sides = as_count(width, "the width", least=16), as_count(height, "the height", least=16)
    if max(sides) > _LARGEST_SIDE:
        raise InputError(f"size must be at most {_LARGEST_SIDE} pixels each way, got {sides}")
    return sides
