"""The object that `show` returns."""

import os
import sys
import tempfile
import webbrowser
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from condyle._checks import as_count, import_extra
from condyle._files import VIEW_ENDINGS, replacing, write_text
from condyle._types import ArrayLike, PathLike
from condyle.errors import InputError
from condyle.viewer._compose import scene_of
from condyle.viewer._figures import Viewable
from condyle.viewer._notebook import lasting_output, running_cell
from condyle.viewer._options import Options, Settings
from condyle.viewer._page import page
from condyle.viewer._pictures import still, write_gif, write_png

if TYPE_CHECKING:
    from anywidget import AnyWidget

_LARGEST_SIDE = 4096
_PNG_SIZE = (900, 600)


class View:
    """A 3-D view, which a notebook displays as a cell's last line. It takes the options of `show`."""

    def __init__(self, thing: Viewable, **options: "Unpack[Options]") -> None:
        self._kind = type(thing).__name__
        self._scene = scene_of(thing, Settings(options))
        #: The cell in which `show` displayed the view, which must not display it again as its last line.
        self._shown_in: int | None = None

    def render(self, time: ArrayLike | None = None, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """The picture that `save` writes as a PNG, as an RGB array `(height, width, 3)` of bytes.

        `time` and `size` are as in `save`. It needs the extra `plot`.
        """
        return np.array(still(self._scene, _as_size(size, _PNG_SIZE), time))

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
                write_png(self._scene, file, _as_size(size, _PNG_SIZE), time)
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
        """The view as a widget, to lay out with others. It needs the extra `notebook` and a kernel."""
        import_extra("anywidget", "notebook")
        from condyle.viewer._widget import widget_of

        return widget_of(self._scene)

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        return {"text/plain": repr(self), **lasting_output(self._scene)}, {}

    def _ipython_display_(self) -> None:
        shown_in, self._shown_in = self._shown_in, None
        if shown_in is None or shown_in != running_cell():
            import_extra("IPython.display", "notebook").display(self._repr_mimebundle_()[0], raw=True)

    def _show(self) -> None:
        """Display the view in a notebook, or open it from a terminal."""
        if (cell := running_cell()) is not None:
            self._ipython_display_()
            self._shown_in = cell
        elif sys.stdout is not None and sys.stdout.isatty():
            self.open()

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
