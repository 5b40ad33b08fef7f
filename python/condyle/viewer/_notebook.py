"""A scene as a notebook's output, which needs no kernel and so lasts in the saved file."""

import base64
import gzip
import html
import io
import sys

from condyle._checks import MissingExtraError
from condyle.viewer._page import page
from condyle.viewer._pictures import write_png
from condyle.viewer._scene import Scene

#: Unpacks the page inside its frame. Packed, it takes a third of the room in the notebook's file.
_LOADER = """<script type="module">
const bytes = Uint8Array.from(atob("{packed}"), (letter) => letter.charCodeAt(0));
const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
const text = await new Response(stream).text();
document.open();
document.write(text);
document.close();
</script>"""
#: The frame covers the picture, which shows wherever frames, scripts or WebGL are not allowed.
_OUTPUT = """<div style="position: relative; height: {height}px; background: white; text-align: center">
{picture}
<iframe title="{title}"
 style="position: absolute; inset: 0; width: 100%; height: 100%; border: 0; color-scheme: light"
 srcdoc="{loader}"></iframe>
</div>"""
_LARGEST_HEIGHT = 1200


def lasting_output(scene: Scene) -> dict[str, str]:
    """By MIME type: the page in a frame over a still picture, and that picture alone."""
    title, output = html.escape(scene.title or "A 3-D view"), {}
    height = min(scene.height, _LARGEST_HEIGHT)
    try:
        write_png(scene, file := io.BytesIO(), (3 * height // 2, height), None)
    except MissingExtraError as error:
        picture = f"<small>To leave a still picture here, {html.escape(str(error))}</small>"
    else:
        output["image/png"] = png = base64.b64encode(file.getvalue()).decode()
        picture = f'<img alt="{title}" style="max-width: 100%" src="data:image/png;base64,{png}">'
    packed = base64.b64encode(gzip.compress(page(scene, "frame").encode(), 6, mtime=0)).decode()
    loader = html.escape(_LOADER.format(packed=packed))
    return output | {
        "text/html": _OUTPUT.format(height=scene.height, picture=picture, title=title, loader=loader)
    }


def running_cell() -> int | None:
    """The number of the cell that a notebook's kernel is running, or None outside one."""
    shell = ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None
    return shell.execution_count if shell and hasattr(shell, "kernel") else None
