"""Small models for the viewer's tests."""

import condyle as cd
import numpy as np
from joint_zoo import pose

RED, BLUE = (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
#: Only the bodies, seen squarely from -y with z up.
PLAIN = {"layers": {"floor": False}, "azimuth": 0, "elevation": 0}
#: A name that would run, or end the page early, if it were taken for markup.
MARKUP = '</script><!--<img src=x onerror="document.title=1">&amp; $é$'


def pendulum(name="arm", gravity=(0, 0, -9.81)):
    """A red bob 1 m along x from a blue pivot, turning about y."""
    bob = cd.Sphere(0.2, pose=(1, 0, 0), color=RED)
    pivot = cd.Sphere(0.1, color=BLUE, collide=False)
    return cd.Skeleton(
        [cd.Body(name, joint=cd.Hinge((0, 1, 0)), shapes=[bob])], world=[pivot], gravity=gravity
    )


def knee():
    """A synthetic knee, whose origin travels about 15 mm."""
    angles = np.linspace(-0.3, 2.3, 8)
    return cd.SplineCurve([pose((0, 0.1 * a, -a), (0.008 * np.sin(a), -0.005 * a, 0)) for a in angles])


def where(picture, color):
    """Which pixels of an RGB picture are a shade of a primary colour."""
    pixels = np.asarray(picture.convert("RGB"), dtype=int)
    channel = int(np.argmax(color))
    return pixels[..., channel] - np.delete(pixels, channel, axis=-1).max(axis=-1) > 80


def centre(picture, color):
    """The (x, y) of a colour's pixels, with y down."""
    rows, columns = np.nonzero(where(picture, color))
    assert len(rows), f"nothing has the colour {color}"
    return np.array([columns.mean(), rows.mean()])


def bob_angle(picture):
    """How far a `pendulum` seen as `PLAIN` has turned."""
    x, y = centre(picture, RED) - centre(picture, BLUE)
    return np.arctan2(y, x)
