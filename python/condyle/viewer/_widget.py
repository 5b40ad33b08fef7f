"""The notebook widget. Importing this module needs anywidget."""

import anywidget
import traitlets

from condyle.viewer._encoding import encode
from condyle.viewer._page import script
from condyle.viewer._scene import Scene


class SceneWidget(anywidget.AnyWidget):
    """A 3-D view that runs in the browser, without calling back to the kernel."""

    _esm = script()
    _header = traitlets.Unicode().tag(sync=True)
    _data = traitlets.Bytes().tag(sync=True)


def widget_of(scene: Scene) -> SceneWidget:
    header, data = encode(scene)
    return SceneWidget(_header=header, _data=data)
