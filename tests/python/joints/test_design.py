"""Curves and surfaces made from poses and points."""

import condyle as cd
import numpy as np
import pytest
from joint_zoo import exp, pose, ring_frames, wandering_frames
from numpy.testing import assert_allclose


def samples(curve, count=801):
    return np.linspace(*curve.domain[0], count)[:, None]


def bending(curve):
    return np.mean(curve.hessian(samples(curve, 20001)) ** 2)


@pytest.mark.parametrize("periodic", [False, True])
def test_spare_frames_smooth_a_curve_that_still_meets_its_poses(periodic):
    poses = ring_frames(5) if periodic else wandering_frames(16)[::3]
    q = np.array([0, 1, 2.5, 3, 4.2, 5])
    counts = (9, 14, 30) if periodic else (11, 16, 30)
    curves = [cd.SplineCurve.through(poses, q, n_frames=n, periodic=periodic) for n in counts]
    for curve, count in zip(curves, counts, strict=True):
        assert len(curve.frames) == count
        assert_allclose(curve.domain, [[0, 5]])
        assert_allclose(curve.transform(q[: len(poses), None]), poses, atol=1e-12)
    assert bending(curves[0]) > bending(curves[1]) > bending(curves[2])


@pytest.mark.parametrize("q", [[0, 2], [0, 0.3, 2.8, 4]])
def test_the_smoothest_curve_through_poses_of_a_screw_is_that_screw(q):
    twist = np.array([0.6, 0, 0.8, 0.1, 0.3, 0])
    curve = cd.SplineCurve.through([exp(x * twist) for x in q], q)
    assert_allclose(curve.jacobian(samples(curve))[..., 0] - twist, 0, atol=1e-7)


def test_the_default_coordinate_is_the_distance_between_poses():
    poses = [pose(), pose((0, 0, 0.3), (0.04, 0, 0)), pose((0, 0, 1), (0.04, 0, 0))]
    curve = cd.SplineCurve.through(poses, length_scale=0.1, damping=2)
    assert_allclose(curve.project(poses)[:, 0], [0, 0.5, 1.2], atol=1e-9)
    assert curve.damping == [2]


def test_a_spline_through_the_elliptic_joint_reproduces_it():
    ellipse, q = cd.Elliptic(0.5, 0.3), np.linspace(0, 2 * np.pi, 101)
    curve = cd.SplineCurve.through(ellipse.transform(q[:-1, None]), q, periodic=True)
    everywhere = np.linspace(-7, 14, 999)[:, None]
    assert_allclose(curve.transform(everywhere), ellipse.transform(everywhere), atol=3e-6)
    assert_allclose(curve.jacobian(everywhere), ellipse.jacobian(everywhere), atol=2e-4)


@pytest.mark.parametrize("periodic", [False, True])
def test_a_wire_meets_its_points_and_is_tangent_without_twisting(periodic):
    t = np.arange(24) * 2 * np.pi / 24
    knot = np.column_stack([np.sin(t) + 2 * np.sin(2 * t), np.cos(t) - 2 * np.cos(2 * t), np.sin(3 * t)])
    wire = cd.SplineCurve.along(knot, periodic=periodic)
    q = samples(wire, 4001)
    nearest = np.linalg.norm(wire.transform(q)[:, None, :3, 3] - knot, axis=2).argmin(axis=0)
    found = wire.project([pose(translation=point) for point in knot], q[nearest], length_scale=1e-6)
    assert_allclose(wire.transform(found)[:, :3, 3], knot, atol=1e-9)
    twists = wire.jacobian(q)[..., 0]
    assert_allclose(twists[:, 3:] - [1, 0, 0], 0, atol=1e-3)
    assert np.ptp(twists[:, 0]) < 2e-3
    assert abs(twists[:, 0].mean()) < (np.pi / np.ptp(q) if periodic else 1e-4)


def test_a_wire_on_a_globe_keeps_its_z_axis_upright():
    t = np.arange(40) * 2 * np.pi / 40
    coast = np.column_stack([np.cos(t), np.sin(t), 0.8 + 0.3 * np.sin(3 * t)])
    coast /= np.linalg.norm(coast, axis=1, keepdims=True)
    wire = cd.SplineCurve.along(2 * coast, coast, periodic=True)
    poses = wire.transform(samples(wire))
    assert_allclose(poses[:, :3, 2], poses[:, :3, 3] / 2, atol=3e-3)


def shell(u, v):
    u, v = np.meshgrid(u, v, indexing="ij")
    return np.stack([0.3 * np.cos(u) * np.cos(v), 0.2 * np.sin(u) * np.cos(v), 0.25 * np.sin(v)], axis=-1)


@pytest.mark.parametrize("closed", [False, True])
def test_a_surface_meets_its_points_with_frames_normal_to_it(closed):
    u, v = np.linspace(0, 2 * np.pi if closed else 4, 17), np.linspace(-0.9, 1, 8)
    points = shell(u[: -1 if closed else None], v)
    surface = cd.SplineSurface.from_points(points, (u, v), periodic=(closed, False))
    grid = np.stack(np.meshgrid(u, v, indexing="ij"), axis=-1)
    assert_allclose(surface.transform(grid)[..., :3, 3], shell(u, v), atol=1e-13)
    q = np.random.default_rng(0).uniform(*surface.domain.T, (500, 2))
    slides = surface.jacobian(q)[:, 3:]
    slides /= np.linalg.norm(slides, axis=1, keepdims=True)
    assert_allclose(slides[:, 2], 0, atol=2e-3)
    assert_allclose(slides[:, 0, 0], 1, atol=1e-5)
    if closed:
        assert_allclose(surface.hessian([-1e-9, 0.2]), surface.hessian([1e-9, 0.2]), atol=1e-6)


def test_a_deforming_surface_keeps_its_schedule_even_while_it_stands_still():
    times = np.array([0, 0.5, 1, 1.5, 2])
    grids = [size * shell(np.linspace(0, 1, 4), [0, 0.3, 0.6]) for size in (1, 1.2, 1.4, 1.2)]
    surface = cd.SplineSurface.deforming(grids, times, periodic=(False, False, True))
    assert surface.locked.tolist() == [False, False, True]
    for time, grid in zip(times + 4, [*grids, grids[0]], strict=True):
        assert_allclose(surface.transform([1 / 3, 0.5, time])[:3, 3], grid[1, 1], atol=1e-13)
    with pytest.raises(cd.ModelError, match="loses rank"):
        surface.replace(locked=False)


LINE = np.outer(np.arange(4), [1, 0, 0])
FOLDED = np.array([[(x, y, 0) for y in range(4)] for x in (0, 1, 2, 1.2, 0)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.SplineCurve.through([pose()]), "at least 2 poses"),
        (lambda: cd.SplineCurve.through([pose(), pose()]), "poses 0 and 1 are the same"),
        (lambda: cd.SplineCurve.through([pose(), pose((0, np.pi, 0))]), "poses 0 and 1 are half a turn"),
        (lambda: cd.SplineCurve.through(ring_frames(5), n_frames=6), "n_frames must be from 7"),
        (lambda: cd.SplineCurve.through(ring_frames(3), [0, 0.01, 1], n_frames=5), "raise n_frames"),
        (lambda: cd.SplineCurve.through(ring_frames(3), [0, 2, 1]), "q must increase, but entry 2"),
        (lambda: cd.SplineCurve.through(ring_frames(3), [0, 1, 2], periodic=True), "q must hold 4"),
        (lambda: cd.SplineCurve.along(LINE[[0, 1, 2, 0]], periodic=True), "does not repeat"),
        (lambda: cd.SplineCurve.along(LINE[[0, 1, 3, 2]]), "doubles back"),
        (lambda: cd.SplineCurve.along(LINE, (1, 0, 0)), "lies along the path near point 0"),
        (lambda: cd.SplineSurface.from_points(FOLDED[:1]), "at least 2 entries"),
        (lambda: cd.SplineSurface.from_points(FOLDED), r"folds .*grid index \(2"),
        (lambda: cd.SplineSurface.from_points(shell([0, 1, 2], [0, 1, np.pi / 2])), "no normal at"),
    ],
)
def test_bad_designs_say_where(make, message):
    with pytest.raises(cd.ModelError, match=message):
        make()
