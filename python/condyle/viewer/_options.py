"""The keywords that shape a view."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from condyle._checks import as_count, as_number, as_tuple
from condyle._core.arrays import as_array
from condyle._types import ArrayLike
from condyle.errors import InputError
from condyle.viewer._drawing import LAYERS
from condyle.viewer._geometry import unit

if TYPE_CHECKING:
    from condyle.viewer._figures import Viewable


class Options(TypedDict, total=False):
    """See `show`."""

    q: ArrayLike | None
    title: str
    layers: Mapping[str, bool]
    up: ArrayLike | None
    azimuth: float | None
    elevation: float
    zoom: float
    follow: bool | None
    speed: float | None
    height: int
    overlay: "Viewable | None"
    labels: tuple[str, str] | None


class Settings:
    """Checked options, with their defaults."""

    def __init__(self, options: Options) -> None:
        for name in options.keys() - Options.__annotations__.keys():
            raise InputError(f"a view has no option {name!r}; it has {', '.join(Options.__annotations__)}")
        self.q = options.get("q")
        self.title = str(options.get("title", ""))
        self.zoom = as_number(options.get("zoom", 1.0), "zoom", above=0)
        self.height = as_count(options.get("height", 480), "height", least=120)

        azimuth, speed, follow, up = (options.get(name) for name in ("azimuth", "speed", "follow", "up"))
        self.azimuth = None if azimuth is None else as_number(azimuth, "azimuth")
        self.speed = None if speed is None else as_number(speed, "speed", above=0)
        self.follow = None if follow is None else bool(follow)
        if up is not None and not as_array(up, "up", (3,)).any():
            raise InputError("up must not be zero")
        self.up = None if up is None else unit(as_array(up, "up"))

        elevation = as_number(options.get("elevation", 0.3), "elevation")
        if abs(elevation) > np.pi / 2:
            raise InputError(f"elevation must be in radians, from -pi/2 to pi/2, got {elevation:g}")
        # Straight above the scene, "up" would no longer fix the camera's roll.
        self.elevation = float(np.clip(elevation, -1.57, 1.57))

        layers = options.get("layers", {})
        if not isinstance(layers, Mapping):
            raise InputError(f"layers must map names to True or False, got {type(layers).__name__}")
        for name in layers.keys() - set(LAYERS):
            raise InputError(f"a view has no layer {name!r}; it has {', '.join(LAYERS)}")
        self.layers = {name: bool(shown) for name, shown in layers.items()}

        self.overlay, labels = options.get("overlay"), options.get("labels")
        self.labels = None if labels is None else as_tuple(labels, "labels", str)
        if self.labels is not None and (self.overlay is None or len(self.labels) != 2):
            raise InputError("labels must be two names, of what is shown and of its overlay")
