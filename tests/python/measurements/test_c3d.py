import condyle as cd
import numpy as np
import pytest
from condyle.measurements._c3d import open_c3d
from lab_files import NAMES, POINTS, POSES, TIME, c3d
from numpy.testing import assert_allclose


def ramp(count):
    return np.arange(1.0, count + 1)[:, None, None] * [[1, 0.5, 0.25]] / 64


def test_model_outputs_are_not_markers(saved):
    tracks = cd.read_markers(saved("a.c3d", c3d(POINT_ANGLES=["knee"], POINT_MOMENTS=["heel"])))
    assert (list(tracks), tracks.left_out) == (["hip"], ("model outputs: knee, heel",))
    with pytest.warns(cd.CondyleWarning, match="model outputs: S1:LKneeAngles"):
        assert list(cd.read_markers(saved("a.c3d", c3d(labels=["a", "S1:LKneeAngles", "b"])))) == ["a", "b"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("names", [["épaule", "coude", "main"], ["Knöchel", "Hüfte", "Fuß"], ["é", "à", "ñ"]])
def test_accented_labels(saved, names, encoding):
    assert (
        list(cd.read_markers(saved("a.c3d", c3d(labels=[name.encode(encoding) for name in names])))) == names
    )


@pytest.mark.parametrize("count", [65_535, 65_536, 70_001, 140_000])
@pytest.mark.parametrize("told_by", ["nothing", "trial", "long", "float", "wrapping"])
def test_long_files_are_read_whole_and_no_further(saved, count, told_by):
    options = {
        "trial": {"TRIAL_ACTUAL_START_FIELD": [1, 0], "TRIAL_ACTUAL_END_FIELD": [count % 2**16, count >> 16]},
        "long": {"POINT_LONG_FRAMES": [float(count)]},
        "float": {"POINT_FRAMES": [float(count)]},
        "wrapping": {"last": count % 2**16},
    }.get(told_by, {})
    tracks = cd.read_markers(saved("a.c3d", c3d(ramp(count), ["a"], **options)))
    assert_allclose(tracks["a"], ramp(count)[:, 0] / 1000)
    assert_allclose(tracks.time[-1], (count - 1) / 100)


def test_a_long_file_that_starts_late_or_is_cut(saved):
    fields = {"TRIAL_ACTUAL_START_FIELD": [1, 1], "TRIAL_ACTUAL_END_FIELD": [6, 1]}
    assert_allclose(cd.read_markers(saved("a.c3d", c3d(first=0xFFFF, **fields))).time, 655.36 + TIME)
    whole = c3d(ramp(70_000), ["a"], POINT_LONG_FRAMES=[7e4])
    with pytest.warns(cd.CondyleWarning, match="holds 66000 of the 70000"):
        assert len(cd.read_markers(saved("a.c3d", whole[: 1536 + 16 * 66_000 + 7])).time) == 66_000


def test_poses_without_points_and_faster_than_the_frames(saved):
    poses = POSES.copy()
    poses[2, 1] = np.nan
    path = saved("a.c3d", c3d(POINTS[:3, :0], [""], poses, ROTATION_RATIO=[2], POINT_UNITS=["m"]))
    tracks = cd.read_poses(path)
    assert_allclose(tracks["shank"], poses[:, 1], atol=1e-6)
    assert_allclose(tracks.time, TIME / 2)
    with pytest.raises(cd.FileFormatError, match="use read_poses"):
        cd.read_markers(path)


def test_the_other_byte_order(saved):
    assert cd.read_markers(saved("a.c3d", c3d(order=">"))) == cd.read_markers(saved("b.c3d", c3d()))


def test_files_that_ezc3d_writes(tmp_path):
    content, count = pytest.importorskip("ezc3d").c3d(), 66_000
    for key, value in ("RATE", [100]), ("LABELS", NAMES[:1]), ("UNITS", ["m"]):
        content["parameters"]["POINT"][key]["value"] = value
    content.add_parameter("ROTATION", "RATE", [100.0])
    content.add_parameter("ROTATION", "LABELS", ["thigh"])
    poses = np.tile(POSES[:, :1], (count // 6, 1, 1, 1))
    content["data"]["points"] = np.concatenate([ramp(count).T / 1000, np.ones((1, 1, count))])
    content["data"]["rotations"] = poses.transpose(2, 3, 1, 0)
    content.write(str(tmp_path / "a.c3d"))
    assert_allclose(cd.read_markers(tmp_path / "a.c3d")["hip"], ramp(count)[:, 0] / 1000, rtol=1e-6)
    assert_allclose(cd.read_poses(tmp_path / "a.c3d")["thigh"], poses[:, 0], atol=1e-6)


def test_a_measured_file_of_integers_against_ezc3d(data):
    path = data / "gait/c3d/Gait.c3d"
    ours, theirs = open_c3d(path), pytest.importorskip("ezc3d").c3d(str(path))
    assert_allclose(ours.points(), theirs["data"]["points"][:3].T)
    assert_allclose(ours.analogs()[1], theirs["data"]["analogs"][0].T, rtol=1e-6)
    assert_allclose(
        ours.numbers("FORCE_PLATFORM", "CORNERS"), theirs["parameters"]["FORCE_PLATFORM"]["CORNERS"]["value"]
    )
