"""A scene as a PNG or a GIF."""

import dataclasses
import textwrap
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from condyle._checks import as_number, import_extra
from condyle._core.arrays import as_array
from condyle._progress import Bar
from condyle._types import ArrayLike
from condyle.errors import InputError
from condyle.viewer._camera import turned
from condyle.viewer._raster import render
from condyle.viewer._scene import Scene

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFont import FreeTypeFont

#: Each pixel is the mean of this many samples along x and along y.
_OVERSAMPLING = 2
_MOST_GIF_FRAMES = 2000
_SECONDS_PER_TURN = 3.0


def still(scene: Scene, size: tuple[int, int], time: ArrayLike | None) -> "Image":
    return _picture(scene, [len(scene.poses) - 1] if time is None else _frames_at(scene, time), size)


def write_png(scene: Scene, file: BinaryIO, size: tuple[int, int], time: ArrayLike | None) -> None:
    still(scene, size, time).save(file, "PNG", optimize=True)


def write_gif(scene: Scene, file: BinaryIO, size: tuple[int, int], fps: float) -> None:
    """The motion at the scene's speed or, if nothing moves, one turn around the scene."""
    if as_number(fps, "fps", least=1) > 50:
        raise InputError(f"fps must be at most 50, since browsers slow a faster GIF down, got {fps:g}")
    # The format counts in hundredths of a second.
    delay = round(100 / fps) / 100
    if scene.times is None:
        angles = np.arange(0, 1, delay / _SECONDS_PER_TURN) * 2 * np.pi
        shots = [(dataclasses.replace(scene, camera=turned(scene.camera, angle)), [0]) for angle in angles]
    else:
        count = round((scene.times[-1] - scene.times[0]) / (scene.speed * delay)) + 1
        if count > _MOST_GIF_FRAMES:
            raise InputError(
                f"the GIF would have {count} frames and may have {_MOST_GIF_FRAMES}; raise speed or lower fps"
            )
        times = np.linspace(scene.times[0], scene.times[-1], count)
        shots = [(scene, [frame]) for frame in _frames_at(scene, times)]

    # One palette for all frames keeps the colours from flickering, and the file small.
    pillow = import_extra("PIL.Image", "plot")
    samples = np.vstack([np.asarray(_picture(*shots[index], size)) for index in (0, len(shots) // 2, -1)])
    # Pillow matches colours in steps of four, and would take one that is almost white for the background.
    samples[samples.min(axis=-1) > 245] = 255
    palette = pillow.fromarray(samples).quantize(255, pillow.Quantize.MAXCOVERAGE)
    pictures = []
    with closing(Bar("drawing")) as report:
        for shot in shots:
            pictures.append(_picture(*shot, size).quantize(palette=palette, dither=pillow.Dither.NONE))
            report(len(pictures) / len(shots))
    pictures[0].save(
        file, "GIF", save_all=True, append_images=pictures[1:], duration=round(1000 * delay), loop=0
    )


def _frames_at(scene: Scene, time: ArrayLike) -> list[int]:
    """The recorded frames nearest to one time or several."""
    if scene.times is None:
        raise InputError("time applies only to a trajectory of more than one row")
    wanted = np.atleast_1d(as_array(time, "time"))
    start, end = scene.times[0], scene.times[-1]
    if wanted.ndim != 1 or not wanted.size:
        raise InputError(f"time must be a number or a list of numbers, got shape {wanted.shape}")
    slack = (scene.times[1] - start) / 2
    if (outside := wanted[(wanted < start - slack) | (wanted > end + slack)]).size:
        raise InputError(f"time must lie between {start:g} and {end:g} s, got {outside[0]:g}")
    return [round(place) for place in np.interp(wanted, scene.times, np.arange(len(scene.times)))]


def _picture(scene: Scene, frames: Sequence[int], size: tuple[int, int]) -> "Image":
    pillow, draw = import_extra("PIL.Image", "plot"), import_extra("PIL.ImageDraw", "plot")
    width, height = size
    picture: Image = pillow.fromarray(render(scene, frames, _OVERSAMPLING * width, _OVERSAMPLING * height))
    picture = picture.reduce(_OVERSAMPLING)
    pen = draw.Draw(picture)
    pen.text((8, 6), scene.title, fill="#28303b", font=_font(14))
    if scene.times is not None and len(frames) == 1:
        clock = f"{scene.times[frames[0]]:.{max(2, 2 - int(np.log10(scene.speed)))}f} s"
        pen.text((width - 8, 6), clock, fill="#28303b", font=_font(14), anchor="ra")
    pen.multiline_text(
        (8, height - 6),
        "\n".join(textwrap.fill(note, max(width // 6 - 2, 1)) for note in scene.notes),
        fill="#5b6573",
        font=_font(11),
        anchor="ld",
        stroke_width=2,
        stroke_fill="white",
    )
    return picture


@cache
def _font(size: int) -> "FreeTypeFont":
    """Matplotlib's DejaVu Sans, since Pillow's own font has hardly more than ASCII."""
    path = Path(import_extra("matplotlib", "plot").get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    font: FreeTypeFont = import_extra("PIL.ImageFont", "plot").truetype(str(path), size)
    return font
