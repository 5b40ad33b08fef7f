import condyle as cd
import numpy as np
import pytest
from paths import curl

POSES = curl(np.linspace(0, 2, 8))
CLUSTER = np.array([[0.1, 0, 0], [0, 0.1, 0], [0, 0, 0.1], [0.05, 0.05, 0.1], [0.2, -0.1, 0]])
POINTS = np.einsum("nij,mj->nmi", POSES[:, :3, :3], CLUSTER) + POSES[:, None, :3, 3]

TRC = """PathFileType\t4\t(X/Y/Z)\ta.trc
DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits
100\t100\t99\t2\tmm
Frame#\tTime\tleft knee\t\t\tB
\t\tX1\tY1\tZ1\tX2\tY2\tZ2

1\t0.00\t\t\t\t4.5\t5\t6
2\t0.01\t1.5\t2\t3
"""


@pytest.mark.parametrize(
    "save", [str, lambda s: s.replace("\t", ";").replace(".", ","), lambda s: s.replace("\n", "\t\r\n")]
)
def test_trc_with_gaps(tmp_path, save):
    (tmp_path / "a.trc").write_bytes(save(TRC).encode())
    markers = cd.read_markers(tmp_path / "a.trc")
    np.testing.assert_allclose(markers["left knee"], [[np.nan] * 3, [0.0015, 0.002, 0.003]])
    np.testing.assert_allclose(markers["B"], [[0.0045, 0.005, 0.006], [np.nan] * 3])
    np.testing.assert_array_equal(markers.time, [0, 0.01])


def test_a_labelled_table_with_a_hidden_marker(tmp_path):
    (tmp_path / "a.csv").write_text("m1_X,m1_Y,m1_Z\n1,2,3\n0,0,0\n")
    with pytest.raises(cd.FileFormatError, match="units="):
        cd.read_markers(tmp_path / "a.csv")
    with pytest.warns(cd.CondyleWarning, match="taken as missing"):
        markers = cd.read_markers(tmp_path / "a.csv", units="cm")
    np.testing.assert_allclose(markers["m1"], [[0.01, 0.02, 0.03], [np.nan] * 3])


def test_c3d(tmp_path):
    content = pytest.importorskip("ezc3d").c3d()
    points = POINTS.copy()
    points[2, 1] = np.nan
    for key, value in ("RATE", [50]), ("LABELS", list("abcde")), ("UNITS", ["mm"]):
        content["parameters"]["POINT"][key]["value"] = value
    content["data"]["points"] = np.concatenate([1e3 * points.T, np.ones((1, 5, 8))])
    content.write(str(tmp_path / "a.c3d"))
    markers = cd.read_markers(tmp_path / "a.c3d")
    np.testing.assert_allclose(np.stack([markers[name] for name in "abcde"], axis=1), points, atol=1e-7)
    np.testing.assert_allclose(markers.time, np.arange(8) / 50)
    (tmp_path / "cut.c3d").write_bytes((tmp_path / "a.c3d").read_bytes()[: -1024 + 3 * 80])
    with pytest.warns(cd.CondyleWarning, match="cut short: it holds 3 of the 8 frames"):
        np.testing.assert_array_equal(cd.read_markers(tmp_path / "cut.c3d")["a"], markers["a"][:3])
    (tmp_path / "b.c3d").write_text("not a C3D file")
    with pytest.raises(cd.FileFormatError, match="C3D"):
        cd.read_markers(tmp_path / "b.c3d")


def test_poses_from_markers_with_gaps():
    points, expected = POINTS.copy(), POSES.copy()
    # No frame shows all markers; one shows two, and one shows three on a line.
    points[np.arange(8), np.arange(8) % 5] = np.nan
    points[3, :2] = np.nan
    points[7, 3] = np.nan
    expected[[3, 7]] = np.nan
    np.testing.assert_allclose(cd.poses_from_markers(points, reference=CLUSTER), expected, atol=1e-12)
    found = cd.poses_from_markers(points)
    np.testing.assert_allclose(
        found @ np.linalg.inv(found[0]), expected @ np.linalg.inv(POSES[0]), atol=1e-12
    )
    np.testing.assert_allclose(found[0, :3], np.c_[np.eye(3), POINTS[0].mean(axis=0)], atol=1e-12)


def test_bad_markers():
    with pytest.raises(cd.InputError, match="at least 3"):
        cd.poses_from_markers(POINTS[:, :2])
    with pytest.raises(cd.InputError, match="line"):
        cd.poses_from_markers(POINTS[:, [0, 1, 4]])
    swapped = POINTS.copy()
    swapped[5] = swapped[5, [4, 1, 2, 3, 0]]
    with pytest.warns(cd.CondyleWarning, match="row 5"):
        cd.poses_from_markers(swapped, reference=CLUSTER)


def test_the_measured_scapula(data):
    markers = cd.read_markers(data / "scapula_bone_pin/abdbonepin.trc")
    thorax, scapula = (
        cd.poses_from_markers(np.stack([markers[name] for name in names], axis=1))
        for names in (("ij", "centpxt8", "centijc7"), ("ts", "ac", "ai"))
    )
    # The frames differ from the reference's, but the angles turned from the start do not.
    ours, theirs = cd.relative_poses(thorax, scapula), np.load(data / "scapula_bone_pin/relative_poses.npy")
    np.testing.assert_allclose(
        *(np.einsum("ij,nij->n", p[0, :3, :3], p[:, :3, :3]) for p in (ours, theirs)), atol=1e-4
    )
