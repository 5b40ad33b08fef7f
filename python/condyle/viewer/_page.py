"""A scene as one HTML file that needs nothing else."""

import base64
import html
from importlib.resources import files
from typing import Literal

from condyle.viewer._encoding import encode
from condyle.viewer._scene import Scene

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>html, body, #condyle-page {{ height: 100%; margin: 0; }}</style>
</head>
<body>
<div id="condyle-page" data-place="{place}"><noscript>This view needs JavaScript.</noscript></div>
<script id="condyle-header" type="application/json">{header}</script>
<script id="condyle-data" type="text/plain">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def script() -> str:
    """The viewer's JavaScript module, under the licence notice that each copy of three.js must carry."""
    folder = files("condyle.viewer")
    licence = (folder / "LICENSE-three.txt").read_text(encoding="utf-8")
    return f"/* three.js: {licence}*/\n" + (folder / "viewer.js").read_text(encoding="utf-8")


def page(scene: Scene, place: Literal["window", "frame"] = "window") -> str:
    header, data = encode(scene)
    return _PAGE.format(
        place=place,
        title=html.escape(scene.title or "condyle"),
        # With no "<" in it, no name can close the script element or open a comment.
        header=header.replace("<", "\\u003c"),
        data=base64.b64encode(data).decode(),
        script=script(),
    )
