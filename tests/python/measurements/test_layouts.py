import random

import condyle as cd
import lab_files as lab
import numpy as np
import pytest
from condyle.measurements._storage import read_storage
from lab_files import BONES, FRAMES, MARKER_FILES, NAMES, POINTS, POSE_FILES, POSES, TIME
from numpy.testing import assert_allclose


def stacked(tracks):
    return np.stack(list(tracks.values()), axis=1)


def padded_by_a_spreadsheet(text):
    separator = "\t" if "\t" in text else ","
    width = max(line.count(separator) for line in text.splitlines())
    return "".join(line + separator * (width - line.count(separator)) + "\r\n" for line in text.splitlines())


def with_decimal_commas(text):
    return text if "Vec3" in text else text.replace("\t" if "\t" in text else ",", ";").replace(".", ",")


SAVES = [str, padded_by_a_spreadsheet, with_decimal_commas, str.rstrip, lambda text: text.encode("utf-16")]


@pytest.mark.parametrize(
    ("read", "files", "names", "expected"),
    [(cd.read_markers, MARKER_FILES, NAMES, POINTS / 1000), (cd.read_poses, POSE_FILES, BONES, POSES)],
    ids=["markers", "poses"],
)
@pytest.mark.parametrize("save", SAVES)
def test_every_layout_gives_the_same_trial(saved, read, files, names, expected, save):
    for name, content in files.items():
        tracks = read(saved(name, content if isinstance(content, bytes) else save(content)))
        assert list(tracks) == names, name
        assert_allclose(stacked(tracks), expected, atol=2e-7, err_msg=name)
        assert_allclose(tracks.time, TIME, atol=1e-15, err_msg=name)


def test_what_is_not_read_is_listed(saved):
    assert cd.read_markers(saved("a.csv", MARKER_FILES["vicon.csv"])).left_out == tuple(
        f"the section {title!r}" for title in ("Devices", "Model Outputs", "Segments")
    )
    (columns,) = cd.read_poses(saved("a.csv", POSE_FILES["motive.csv"])).left_out
    assert "shank Mean Marker Error, hip (rigid body marker), hip (marker)" in columns


def test_each_reader_points_to_the_other(saved):
    for name in "trc.trc", "qualisys_bare.tsv", "opensim_vec3.sto", "plain_markers.csv":
        with pytest.raises(cd.FileFormatError, match="use read_markers"):
            cd.read_poses(saved(name, MARKER_FILES[name]))
    for name in "vicon_tracker.csv", "motive_angles.csv", "qualisys_6d.tsv":
        with pytest.raises(cd.FileFormatError, match="use read_poses"):
            cd.read_markers(saved(name, POSE_FILES[name]))


def test_vicon_gaps_subjects_and_later_frames(saved):
    points = POINTS.copy()
    points[0, 1:] = points[2, 0] = np.nan
    text = lab.vicon("Trajectories", [f"S1:{name}" for name in NAMES], "X,Y,Z", "mm,mm,mm", points)
    for k in FRAMES:
        text = text.replace(f"\n{k},0,", f"\n{k + 100},0,")
    tracks = cd.read_markers(saved("a.csv", text.replace(",,,,,,\n", "\n")))
    assert_allclose(stacked(tracks), points / 1000)
    assert_allclose(tracks.time, 1 + TIME)
    assert list(tracks)[1] == "S1:knee" and tracks["knee"] is tracks["S1:knee"]


def test_vicon_velocities_are_not_markers(saved):
    text = lab.vicon("Trajectories", NAMES, "X,Y,Z", "mm,mm,mm", POINTS).replace(
        "mm,mm,mm\n", "mm/s,mm/s,mm/s\n"
    )
    assert list(cd.read_markers(saved("a.csv", text), units="mm")) == NAMES[:2]


def test_another_sequence_than_vicons_is_used_with_a_warning(saved):
    path = saved("a.csv", POSE_FILES["vicon.csv"])
    assert_allclose(stacked(cd.read_poses(path, sequence="rotvec", degrees=True)), POSES, atol=1e-8)
    with pytest.warns(cd.CondyleWarning, match="as 'rotvec', but is read as asked"):
        assert not np.allclose(stacked(cd.read_poses(path, sequence="XYZ")), POSES, atol=0.1)


def test_motive_doubts(saved):
    text = POSE_FILES["motive_angles.csv"]
    with pytest.warns(cd.CondyleWarning, match="in its parent's frame"):
        cd.read_poses(saved("a.csv", text.replace("Millimeters", "Millimeters,Coordinate Space,Local")))
    with pytest.warns(cd.CondyleWarning, match="holds 6 of the 9 frames"):
        cd.read_poses(saved("a.csv", text.replace("Frames,6", "Frames,9")))


@pytest.mark.parametrize("mark", ["0.000", "NULL", ""])
def test_qualisys_marks_for_not_seen(saved, mark):
    points = POINTS.copy()
    points[:, 2] = points[0, 0] = 7e7
    body = lab.rows(FRAMES, TIME, points, separator="\t").replace("70000000", mark)
    tracks = cd.read_markers(saved("a.tsv", lab.qualisys("3D", NAMES, body)))
    assert_allclose(stacked(tracks), np.where(points == 7e7, np.nan, points / 1000))


@pytest.mark.parametrize("names", [NAMES[:2], [*NAMES, "toe"]])
def test_qualisys_names_must_match_the_columns(saved, names):
    with pytest.raises(cd.FileFormatError, match="3 columns for each"):
        cd.read_markers(saved("a.tsv", lab.qualisys("3D", names, lab.rows(POINTS, separator="\t"))))


def test_trc_rows_that_end_early(saved):
    points = POINTS.copy()
    points[0] = points[1, 1:] = np.nan
    text = "\n".join(line.rstrip("\t") for line in lab.trc(points).split("\n"))
    assert_allclose(stacked(cd.read_markers(saved("a.trc", text))), points / 1000)


@pytest.mark.parametrize("ending", ["\n", "\t\n"])
def test_trc_row_that_lost_a_cell(saved, ending):
    text = lab.trc().replace(f"{POINTS[2, 0, 1]:.9g}\t", "").replace("\n", ending)
    with pytest.raises(cd.FileFormatError, match="line 9.*11 cells"):
        cd.read_markers(saved("a.trc", text))


def test_trc_blank_names_keep_their_columns(saved):
    points = POINTS.copy()
    points[:, 2] = np.nan
    with pytest.warns(cd.CondyleWarning, match="without a name are called: marker_2"):
        tracks = cd.read_markers(saved("a.trc", lab.trc(points, "hip\t\t\t\t\t\theel")))
    assert list(tracks) == ["hip", "marker_2", "heel"]
    assert_allclose(stacked(tracks), points / 1000)
    with pytest.raises(cd.FileFormatError, match="2 markers are named"):
        cd.read_markers(saved("a.trc", lab.trc(names="hip\theel")))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"time": 1000 * TIME}, "milliseconds"), ({"time": 0 * TIME}, "stands still")],
)
def test_trc_time_is_mended_from_its_rate(saved, options, message):
    with pytest.warns(cd.CondyleWarning, match=message):
        assert_allclose(cd.read_markers(saved("a.trc", lab.trc(**options))).time, TIME)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": 2 * TIME}, "DataRate gives 0.05 s"),
        ({"unit": "m"}, 'pass units="mm"'),
        ({"points": POINTS / 2000}, 'pass units="m"'),
    ],
)
def test_trc_header_at_odds_with_its_numbers(saved, options, message):
    with pytest.warns(cd.CondyleWarning, match=message):
        cd.read_markers(saved("a.trc", lab.trc(**options)))


def test_body_kinematics_headers(saved):
    text = POSE_FILES["opensim_kinematics.sto"]
    with pytest.warns(cd.CondyleWarning, match="inDegrees=no but says 'angles are in degrees'"):
        assert_allclose(stacked(cd.read_poses(saved("a.sto", text.replace("=yes", "=no")))), POSES, atol=1e-8)
    with pytest.warns(cd.CondyleWarning, match="angles past 2π"):
        cd.read_poses(saved("a.sto", text.replace("=yes", "=no").replace("in degrees", "in radians")))
    for title in "Velocities", "Accelerations":
        with pytest.raises(cd.FileFormatError, match=f"holds {title.lower()}, not positions"):
            cd.read_poses(saved("a.sto", text.replace("Positions", title)))


def test_vec3_tables_as_opensim_writes_them(saved, tmp_path):
    opensim = pytest.importorskip("opensim")
    table = opensim.TimeSeriesTableVec3(str(saved("a.trc", lab.trc(names="\t\t\t".join(NAMES) + "\t\t"))))
    opensim.STOFileAdapterVec3.write(table, str(tmp_path / "a.sto"))
    assert_allclose(stacked(cd.read_markers(tmp_path / "a.sto")), POINTS / 1000)
    storage = read_storage(tmp_path / "a.sto")
    assert storage.labels[:3] == ("time", "hip_x", "hip_y")
    assert_allclose(storage.values[:, 1:], POINTS.reshape(6, 9))
    with pytest.raises(cd.FileFormatError, match="of type 'Quaternion'"):
        cd.read_poses(saved("b.sto", MARKER_FILES["opensim_vec3.sto"].replace("Vec3", "Quaternion")))


@pytest.mark.parametrize("layout", lab.LAYOUTS)
def test_damaged_files_are_read_or_refused(saved, layout):
    rng, files, read = random.Random(0), list(lab.samples(layout).items()), 0
    for _ in range(120):
        name, raw = rng.choice(files)
        for _ in range(rng.randint(1, 3)):
            raw = lab.mutated(raw, rng)
        read += bool(lab.reads_or_is_refused(saved(name, raw)))
    assert 0 < read < 120
