import itertools
import pickle

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
POSE = np.eye(4)
POSE[:3, :3], POSE[:3, 3] = Rotation.from_rotvec((0.3, -0.8, 0.5)).as_matrix(), (0.1, 0.2, -0.3)


def assert_same_mass(shape, expected):
    for ours, theirs in zip(shape.mass_properties(), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "geom"),
    [
        (cd.Sphere(0.2), 'type="sphere" size="0.2"'),
        (cd.Capsule(0.05, 0.4), 'type="capsule" size="0.05 0.2"'),
        (cd.Cylinder(0.05, 0.4), 'type="cylinder" size="0.05 0.2"'),
        (cd.Box((0.2, 0.4, 0.6)), 'type="box" size="0.1 0.2 0.3"'),
    ],
)
def test_mass_agrees_with_mujoco(shape, geom):
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody><body><geom {geom}/></body></worldbody></mujoco>"
    )
    turn = POSE[:3, :3]
    expected = (model.body_mass[1] / 2, POSE[:3, 3], turn @ np.diag(model.body_inertia[1] / 2) @ turn.T)
    assert_same_mass(shape.replace(pose=POSE, density=500), expected)


def test_a_mesh_weighs_what_it_encloses():
    size = np.array([0.2, 0.4, 0.6])
    box = cd.Box(size, pose=POSE).mass_properties()
    hull = cd.Mesh(CORNERS * size @ POSE[:3, :3].T + POSE[:3, 3])
    assert_same_mass(hull, box)
    assert_same_mass(hull.replace(faces=hull.faces[:, ::-1]), box)
    assert_same_mass(hull.replace(faces=hull.faces[:-3]), box)
    # Two cubes apart, as loose triangles: less than their hull.
    cube = CORNERS[cd.Mesh(CORNERS).faces].reshape(-1, 3)
    pair = cd.Mesh(np.vstack([cube, cube + np.array([3, 0, 0])]), np.arange(72).reshape(-1, 3))
    assert pair.mass_properties()[0] == pytest.approx(2000)


@pytest.mark.parametrize("scale", [1e-4, 1.0, (1e3, 1.0, 1e-2)])
def test_the_hull_agrees_with_scipy(scale):
    rng = np.random.default_rng(0)
    grid = np.array(list(itertools.product(range(5), repeat=3)), dtype=float)
    for points in (rng.normal(size=(300, 3)) * scale, grid * scale):
        assert cd.Mesh(points, density=1).mass_properties()[0] == pytest.approx(
            ConvexHull(points).volume, rel=1e-9
        )


def test_a_flat_mesh_can_only_be_drawn():
    flat = {"vertices": np.eye(3), "faces": [(0, 1, 2)]}
    assert cd.Mesh(**flat, collide=False).mass_properties()[0] == 0
    with pytest.raises(cd.ModelError, match="collide=False"):
        cd.Mesh(**flat)


def test_shapes_are_values():
    for shape in (
        cd.Plane(),
        cd.Capsule(1, 2, friction=(0.6, 0.4), pose=POSE, color="red"),
        cd.Mesh(CORNERS),
    ):
        assert pickle.loads(pickle.dumps(shape)) == shape == shape.replace()
        assert shape != shape.replace(restitution=0.5)


@pytest.mark.parametrize("color", ["Red", "#f00", "#FF0000", "#ff0000ff", (1, 0, 0), (1, 0, 0, 1)])
def test_colors_become_rgba(color):
    assert cd.Sphere(1, color=color).color == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cd.Sphere(0), "Sphere: radius"),
        (lambda: cd.Cylinder(1, np.nan), "Cylinder: length"),
        (lambda: cd.Box((1, -1, 1)), "Box: size"),
        (lambda: cd.Plane(friction=(0.2, 0.5)), "sliding friction"),
        (lambda: cd.Plane(friction=-1), "friction must be at least 0"),
        (lambda: cd.Plane(restitution=1.5), "restitution"),
        (lambda: cd.Plane(color="rde"), "color"),
        (lambda: cd.Plane(color=(255, 0, 0)), "color"),
        (lambda: cd.Plane(collide="no"), "collide"),
        (lambda: cd.Mesh(CORNERS, [(0, 1, 8)]), "below 8"),
        (lambda: cd.Mesh(CORNERS, [(0, 1, -1)]), "whole numbers"),
        (lambda: cd.Mesh(CORNERS[:2]), "at least 3"),
    ],
)
def test_bad_shapes_are_named(build, message):
    with pytest.raises(cd.ModelError, match=message):
        build()
