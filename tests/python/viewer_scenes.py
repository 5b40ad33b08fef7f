"""Small models for the viewer's tests."""

import itertools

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


def muscular_arm():
    """A synthetic arm whose muscles have two wraps on one stretch, and a conditional and a moving point."""
    point, axis = cd.PathPoint, (0, 0, 1)
    bones = [
        cd.Body(
            name,
            parent,
            joint=cd.Hinge(axis, range=span),
            in_parent=(0, -0.3 * bool(parent), 0),
            shapes=[cd.Box((0.01, 0.3, 0.01), pose=(0, -0.15, 0), collide=False)],
        )
        for name, parent, span in (("upper", None, (-0.5, 0.5)), ("lower", "upper", (0, 2.3)))
    ]
    paths = {
        "extensor": [
            point(None, (-0.02, 0.08, 0)),
            cd.Wrap(None, cd.Cylinder(0.04, 0.2), "-x"),
            cd.Wrap("upper", cd.Cylinder(0.03, 0.2, pose=(0, -0.3, 0)), (-1, -1, 0)),
            point("lower", (-0.01, -0.12, 0)),
        ],
        "guided": [
            point("upper", (-0.02, -0.1, 0.03)),
            point("upper", (-0.02, -0.33, 0.03), present=("lower", 1.0, 2.3)),
            point("lower", (-0.02, -0.06, 0.03)),
        ],
        "flexor": [
            point("upper", (0.03, -0.05, 0)),
            point("lower", (0.02, -0.05, 0), moves=[("lower", (0, -1, 0), cd.Polynomial([0, 0.03]))]),
        ],
    }
    sizes = {"max_force": 100, "optimal_length": 0.15, "slack_length": 0.15}
    band = [point("upper", (0, -0.25, -0.03)), point("lower", (0, -0.05, -0.03))]
    return cd.Skeleton(
        bones,
        gravity=(0, -9.81, 0),
        muscles=[cd.Muscle(name, path, **sizes) for name, path in paths.items()],
        ligaments=[cd.Ligament("band", band, slack_length=0.1, stiffness=100)],
    )


def corners(grid, sliders, values):
    """The index and the weight of each corner of the cell that holds `values`, in a grid over sliders."""
    places = [
        np.interp(values[index], (sliders[index].low, sliders[index].high), (0, count - 1))
        for index, count in zip(grid.sliders, grid.shape, strict=True)
    ]
    for corner in itertools.product(*({int(np.floor(place)), int(np.ceil(place))} for place in places)):
        yield corner, np.prod(1 - np.abs(np.subtract(corner, places)))


def threaded(strand, sliders, values, poses):
    """The points in the world that the browser lays a strand's beads at."""
    points = []
    for beads in strand:
        rows = [(beads.points[corner], weight) for corner, weight in corners(beads, sliders, values)]
        rows = [(row, weight) for row, weight in rows if not np.isnan(row).any()]
        if (total := sum(weight for _, weight in rows)) > 0.5:
            local = sum(weight * row for row, weight in rows) / total
            points += list(local @ poses[beads.node, :3, :3].T + poses[beads.node, :3, 3])
    return np.array(points)
