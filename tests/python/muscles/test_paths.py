"""Paths against closed forms, a shortest path found by brute force, and differences of their own lengths."""

import warnings

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

SIZES = {"max_force": 100, "optimal_length": 0.1, "slack_length": 0.01}
STILL = cd.Body("still", joint=cd.Hinge((0, 0, 1)), mass=1)


def strung(*path):
    items = [each if hasattr(each, "replace") else cd.PathPoint(None, each) for each in path]
    return cd.Skeleton([STILL], muscles=[cd.Muscle("cord", items, **SIZES)])


def length(*path):
    return strung(*path).muscle_lengths(0)[0]


def round_a_circle(radius, distance, angle):
    """Between two points at `distance` from the centre, which are `angle` apart the way that it goes."""
    return 2 * np.sqrt(distance**2 - radius**2) + radius * (angle - 2 * np.arccos(radius / distance))


def assert_arms_are_slopes(skeleton, q):
    steps = 1e-6 * np.eye(skeleton.nv)
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        ahead, behind = (skeleton.muscle_lengths(skeleton.integrate(q[:, None], s * steps)) for s in (1, -1))
        assert_allclose(skeleton.moment_arms(q), (behind - ahead).swapaxes(1, 2) / 2e-6, atol=1e-8)


ENDS = [0.3 * np.array([np.cos(0.2), np.sin(0.2), 0]) * (sign, 1, 1) for sign in (-1, 1)]
OVER, UNDER = (round_a_circle(0.1, 0.3, np.pi + turn) for turn in (-0.4, 0.4))


@pytest.mark.parametrize(
    "shape",
    [cd.Cylinder(0.1, 1), cd.Sphere(0.1), cd.Ellipsoid((0.1, 0.1, 0.1)), cd.Ellipsoid((0.1, 0.1, 0.3))],
)
def test_a_path_goes_the_shorter_way_or_on_its_side(shape):
    sides = [(None, OVER), ("+y", OVER), ("-y", UNDER), ((0.2, -3, 0), UNDER)]
    if not isinstance(shape, cd.Ellipsoid):
        sides += [(cd.PathPoint(None, (0, 1, 0)), OVER), (cd.PathPoint(None, (0, -1, 0)), UNDER)]
    for side, expected in sides:
        assert length(ENDS[0], cd.Wrap(None, shape, side), ENDS[1]) == pytest.approx(expected, abs=1e-12)
    assert length((-1, 0.2, 0), cd.Wrap(None, shape), (1, 0.2, 0)) == 2


def test_a_path_climbs_a_cylinder_as_a_helix_and_slips_off_its_end():
    rise = np.array([0, 0, 0.2])
    helix = length(ENDS[0] - rise, cd.Wrap(None, cd.Cylinder(0.1, 1)), ENDS[1] + rise)
    assert helix == pytest.approx(np.hypot(OVER, 0.4), abs=1e-14)
    for endless, expected in ((False, 2 * ENDS[1][0]), (True, OVER)):
        short = cd.Wrap(None, cd.Cylinder(0.1, 0.1), endless=endless)
        assert length(ENDS[0] + rise, short, ENDS[1] + rise) == pytest.approx(expected)


def test_a_point_inside_the_shape_draws_the_path_through_it():
    ring = cd.Wrap(None, cd.Sphere(0.1), cd.PathPoint(None, (0, 0, 0)))
    assert length((-0.4, 0.4, 0), ring, (0.4, 0.4, 0)) == pytest.approx(1, abs=1e-13)
    assert length((-0.4, 0.05, 0), ring, (0.4, 0.05, 0)) == pytest.approx(0.8)


def test_a_path_is_drawn_through_the_hole_of_a_torus():
    ring, y = cd.Wrap(None, cd.Torus(0.5, 0.1)), 0.5 + ENDS[0][1]
    turned = Rotation.from_rotvec((0, 0, 0.7))
    ends = turned.apply([(0, y, ENDS[0][0]), (0, y, ENDS[1][0])])
    assert length(ends[0], ring, ends[1]) == pytest.approx(UNDER, abs=1e-12)
    assert length((0.1, 0, -1), ring, (0.1, 0, 1)) == 2


def test_a_path_that_threads_a_torus_is_not_drawn_through_it_again():
    points = [(0, -0.13, -0.23), (0, -0.11, -0.18), (0, 0, -0.03), (0, 0, 0.05)]
    assert length(*points, cd.Wrap(None, cd.Torus(0.012, 0.009))) == length(*points)


def test_a_path_keeps_its_side_of_a_long_ellipsoid_without_a_jump():
    """The straight line crosses the axis obliquely, far from the middle."""
    wrap, heights = cd.Wrap(None, cd.Ellipsoid((0.015, 0.015, 0.1)), "+x"), np.linspace(0.012, -0.012, 49)
    lengths = [length((x, -0.2, 0), wrap, (x, 0.1, 0.04)) for x in heights]
    assert 0 < np.diff(lengths).min() <= np.diff(lengths).max() < 0.5 * (heights[0] - heights[1])


def test_a_path_slips_off_the_side_of_an_ellipsoid_that_cannot_hold_it():
    disc, ends = cd.Ellipsoid((0.1, 0.1, 0.03)), [(-0.3, 0.01, 0.005), (0.3, 0.01, 0.005)]
    held, free = (length(ends[0], cd.Wrap(None, disc, side), ends[1]) for side in ("-y", None))
    assert held == pytest.approx(free, abs=1e-12)


def test_two_wraps_between_the_same_points_share_a_tangent():
    wraps = [cd.Wrap(None, cd.Cylinder(0.1, 1, pose=(x, 0, 0))) for x in (0.15, -0.15)]
    shift = np.array([0.15, 0, 0.2])
    assert length(ENDS[0] - shift, *wraps, ENDS[1] + shift) == pytest.approx(
        np.hypot(OVER + 0.3, 0.4), abs=1e-13
    )


def test_the_path_over_an_ellipsoid_is_the_shortest():
    radii, start, end = np.array([0.1, 0.05, 0.2]), np.array([-0.2, 0.01, -0.1]), np.array([0.15, 0.02, 0.25])
    skeleton = strung(start, cd.Wrap(None, cd.Ellipsoid(radii)), end)
    drawn = skeleton._path_points(0)
    assert_allclose(np.linalg.norm(drawn[1:-1] / radii, axis=1), 1)

    def polyline(flat):
        """Corners on the surface between planes of fixed x, which is a little shorter than the arc."""
        spread = np.sqrt(1 - (xs / radii[0]) ** 2)
        corners = np.column_stack([xs, radii[1] * spread * np.cos(flat), radii[2] * spread * np.sin(flat)])
        return 1e3 * np.linalg.norm(np.diff([start, *corners, end], axis=0), axis=1).sum()

    xs = np.linspace(drawn[1, 0], drawn[-2, 0], 40)
    assert skeleton.muscle_lengths(0)[0] == pytest.approx(
        minimize(polyline, np.zeros(40)).fun / 1e3, abs=2e-6
    )


def test_points_move_and_come_and_go():
    def cord(*path):
        return cd.Skeleton([STILL], muscles=[cd.Muscle("cord", path, **SIZES)])

    origin, q = cd.PathPoint(None, (0, 0, 0)), np.array([[-1.0], [0.5], [2]])
    sliding = cd.PathPoint(
        "still", (0, 0, 1), moves=[("still", (0, 0, 2), cd.Polynomial([0, 0, 1]), (-3, 1))]
    )
    assert_allclose(cord(origin, sliding).muscle_lengths(q)[:, 0], [3, 1.5, 3])
    assert_allclose(cord(origin, sliding).moment_arms(q)[:, 0, 0], [4, -2, -8])
    detour = cd.PathPoint(None, (3, 0, 4), present=("still", 0, 1))
    assert_allclose(cord(origin, detour, cd.PathPoint(None, (0, 0, 8))).muscle_lengths(q)[:, 0], [8, 10, 8])
    branched = cord(cd.PathCoordinate("still", 0.1), cd.Pulley(4), origin, cd.PathPoint(None, (0, 0, 8)))
    assert_allclose(branched.muscle_lengths(q), 2 + 0.1 * q)


def test_moment_arms_are_slopes_over_every_obstacle():
    rng = np.random.default_rng(0)
    bodies = [
        cd.Body("base", joint=cd.Free(), mass=1),
        cd.Body("left", "base", joint=cd.Ball(), in_parent=(-0.3, 0, 0), mass=1),
        cd.Body("right", "base", joint=cd.examples.synthetic_knee(), in_parent=(0.3, 0, 0), mass=1),
        cd.Body("middle", "base", joint=cd.Ball(), mass=1),
    ]
    shapes = [cd.Cylinder(0.08, 9), cd.Sphere(0.1), cd.Ellipsoid((0.06, 0.1, 0.14)), cd.Torus(0.07, 0.03)]
    wraps = [[cd.Wrap("middle", shape, side)] for shape in shapes for side in (None, "+y")]
    wraps += [
        [cd.Wrap("middle", shape, cd.PathPoint("left", (0.3, y, 0)))] for shape in shapes[:2] for y in (0, 1)
    ]
    wraps += [
        [cd.Wrap("middle", shape), cd.Wrap("base", cd.Sphere(0.05, pose=(0.19, 0.03, 0)))] for shape in shapes
    ]
    muscles = [
        cd.Muscle(str(k), [cd.PathPoint("left", a), *each, cd.PathPoint("right", b)], **SIZES)
        for k, each in enumerate(wraps)
        for a, b in [rng.uniform(-0.04, 0.04, (2, 3))]
    ]
    skeleton = cd.Skeleton(bodies, muscles=muscles)
    q = np.array([skeleton.random_q(seed) for seed in range(20)])
    assert_arms_are_slopes(skeleton, q)
    straight = skeleton.replace(
        muscles=[each.replace(path=[each.path[0], each.path[-1]]) for each in muscles]
    )
    lengths = skeleton.muscle_lengths(q)
    assert (lengths > straight.muscle_lengths(q) + 1e-4).any(axis=0).sum() >= len(muscles) - 2
    assert_array_equal(lengths, [skeleton.muscle_lengths(each) for each in q[::-1]][::-1])
    assert not skeleton.moment_arms(q)[..., :6].any()


def test_moment_arms_follow_a_chain_of_couplings():
    bodies = [cd.Body(name, joint=cd.Slider((1, 0, 0)), mass=1) for name in "abc"]
    couplings = [
        cd.Coupling("b", "a", cd.Polynomial([0, 0, 1])),
        cd.Coupling("c", "b", cd.Polynomial([0, 3])),
    ]
    cord = cd.Muscle("cord", [cd.PathPoint(None, (0, 0, 0)), cd.PathPoint("c", (0, 0, 0))], **SIZES)
    for order in (1, -1):
        skeleton = cd.Skeleton(bodies, couplings=couplings[::order], muscles=[cord])
        assert_allclose(skeleton.moment_arms([2, 4, 12]), [[-12, 0, 0]])


def test_the_drawn_lines_are_about_as_long_as_the_paths():
    leg = cd.examples.muscled_leg()
    q = leg.integrate(leg.neutral(), np.linspace(0, 0.8, 5)[:, None] * [0, 0, 1, 2, 0.5])
    pieces = np.linalg.norm(np.diff(leg._path_points(q), axis=1), axis=2)
    drawn = [pieces[:, start : stop - 1].sum(axis=1) for _, start, stop in leg._path_lines()[:8]]
    assert_allclose(np.transpose(drawn), leg.muscle_lengths(q), atol=2e-4)


def test_a_point_inside_its_wrap_draws_a_warning_and_a_straight_path():
    skeleton = strung((0.05, 0, 0), cd.Wrap(None, cd.Sphere(0.1)), (-1, 0, 0))
    with pytest.warns(cd.CondyleWarning, match="muscle 'cord': a point of the path lies inside its wrap"):
        assert skeleton.muscle_lengths(0)[0] == 1.05


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ([(0, 0, 0)], "muscle 'cord': a path needs at least two points, got 1"),
        ([(0, 0, 0), cd.PathPoint(None, (1, 0, 0), present=("still", 0, 1))], "always present"),
        ([(0, 0, 0), cd.PathPoint("arm", (1, 0, 0))], "muscle 'cord': there is no body named 'arm'"),
        ([(0, 0, 0), (1, 0, 0), cd.PathCoordinate("knee", 1)], "muscle 'cord': there is no coordinate"),
        ([(0, 0, 0), (1, 0, 0), cd.Wrap(None, cd.Sphere(1), between=(0, 2))], "the last is point 1"),
        ([(0, 0, 0), (1, 0, 0), cd.Sphere(1)], r"path\[2\] must be a cd.PathPoint or a cd.Wrap"),
    ],
)
def test_a_bad_path_names_its_muscle(path, message):
    with pytest.raises(cd.ModelError, match=message):
        strung(*path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.Wrap(None, cd.Box((1, 1, 1))), "shape must be"),
        (lambda: cd.Wrap(None, cd.Cylinder(1, 1), "z"), "across the z axis"),
        (lambda: cd.Wrap(None, cd.Sphere(1), "front"), "such as '\\+x'"),
        (lambda: cd.Torus(1, 2), "radius must be greater than 2"),
        (lambda: cd.PathPoint(None, (0, 0, 0), present=("a", 1, 0)), "from low to high"),
        (lambda: cd.PathPoint(None, (0, 0, 0), moves=[("a", (1, 0, 0), np.sin)]), "cd.Spline"),
    ],
)
def test_bad_parts_of_a_path_are_refused(make, message):
    with pytest.raises(cd.ModelError, match=message):
        make()
