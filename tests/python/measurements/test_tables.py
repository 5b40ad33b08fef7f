"""In any table, every column and row is used or accounted for."""

import condyle as cd
import lab_files as lab
import numpy as np
import pytest
from condyle.measurements._poses import repaired
from lab_files import FRAMES, PLACES, POINTS, POSE_FILES, POSES, TIME, TURNS, rows
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

SEVEN = np.c_[PLACES[:, 0], TURNS[0].as_quat()]
LABELS = "x,y,z,qx,qy,qz,qw"


@pytest.fixture
def poses(saved):
    return lambda text, **options: cd.read_poses(saved("a.csv", text), **{"units": "mm"} | options)


@pytest.fixture
def markers(saved):
    return lambda text: cd.read_markers(saved("a.csv", text), units="mm")


def without_column(text, column):
    lines = [line.split(",") for line in text.splitlines()]
    return "".join(",".join(cells[:column] + cells[column + 1 :]) + "\n" for cells in lines)


@pytest.mark.parametrize(("column", "label"), [(8, "shank_x"), (11, "shank_qx"), (14, "shank_qw")])
def test_a_body_that_lacks_a_column_is_named(poses, column, label):
    with pytest.warns(cd.CondyleWarning, match=f"no column '{label}'"):
        assert list(poses(without_column(POSE_FILES["plain_poses.csv"], column))) == ["thigh"]


def test_three_quarters_of_a_quaternion_are_not_angles(poses):
    with pytest.raises(cd.FileFormatError, match="no column 'qw'"):
        poses("x,y,z,qx,qy,qz\n" + rows(SEVEN[:, :6]), sequence="XYZ", degrees=False)


def test_a_marker_that_lacks_a_column_is_named(markers):
    with pytest.warns(cd.CondyleWarning, match="no column 'knee_y'"):
        assert list(markers(without_column(lab.MARKER_FILES["plain_markers.csv"], 5))) == ["hip", "heel"]


def test_xmalab_without_a_column_of_zeros_is_not_transposed(poses):
    labels = "R11,R12,R13,R21,R22,R23,02,R31,R32,R33,03,TX,TY,TZ,1\n"
    numbers = np.delete(POSES[:, 0].swapaxes(1, 2).reshape(6, 16), 3, axis=1)
    assert_allclose(poses(labels + rows(numbers), units="m")["a"], POSES[:, 0], atol=1e-8)


def test_other_columns_and_remarks_are_listed(poses):
    lines = [
        f"{row},0.5,{note}"
        for row, note in zip(rows(SEVEN).split(), ["ok", "3", "", "ok", "", "x"], strict=True)
    ]
    tracks = poses(
        "\n".join([f"{LABELS},residual,note", *lines[:3], "# a pause", *lines[3:], "Exported today"])
    )
    assert tracks.left_out == ("lines of remarks: 5, 9", "columns: residual, note")
    assert_allclose(tracks["a"], POSES[:, 0], atol=1e-8)


def test_numbers_under_a_blank_label(markers):
    with pytest.warns(cd.CondyleWarning, match="without a label: 5, 6, 7"):
        assert list(markers("t,a_x,a_y,a_z,,,,b_x,b_y,b_z\n" + rows(TIME, POINTS))) == ["a", "b"]


def test_only_positions_are_markers(markers):
    names = ["femur_p_{}", "hip_r_{}", "knee_angle_{}", "plate_{} (N)", "knee_{} (deg)", "toe_pos_{}"]
    labels = ",".join(name.format(axis) for name in names for axis in "XYZ")
    assert list(markers(f"{labels}\n{rows(POINTS, POINTS)}")) == ["femur_p", "hip_r", "toe"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"time,{LABELS}\n0,1,2\n{rows(TIME + 1, SEVEN)}", "line 2.*8 cells"),
        (f"time,{LABELS}\n0\n{rows(TIME + 1, SEVEN)}", "line 2.*8 cells"),
        (f"{LABELS}\n{rows(TIME, SEVEN)}", "7 labels, but 8 columns"),
        (f"time,{LABELS}\n{rows(SEVEN)}", "8 labels, but 7 columns"),
        (f"time,{LABELS}\n{rows(TIME, SEVEN)}" * 2, "line 8.*got 'time'"),
        (f"time,{LABELS}\n{rows(TIME, SEVEN)}Mean,1,2,3,0,0,0,1\n", "line 8.*got 'Mean'"),
        (f"{LABELS}\n" + "1 mm,2,3,0,0,0,1\n" * 3, "line 2.*got '1 mm'"),
        ("1," * 20_000 + "\n", "more than the limit of 16384"),
        ("1," * 2**20, "longer than the limit"),
    ],
    ids=lambda value: value[-24:],
)
def test_rows_that_do_not_fit_are_refused(poses, text, message):
    with pytest.raises(cd.FileFormatError, match=message):
        poses(text)


def test_first_rows_that_hold_only_a_time(poses):
    numbers = SEVEN.copy()
    numbers[:2] = np.nan
    tracks = poses(f"time,{LABELS}\n{rows(TIME, numbers)}")
    assert np.isnan(tracks["a"][:, 0, 0]).tolist() == [True, True, False, False, False, False]


def test_a_short_first_row_without_labels(poses):
    with pytest.warns(cd.CondyleWarning, match="line 1: too short"):
        assert len(poses("1.5,2.5\n" + rows(SEVEN), quaternion="xyzw").time) == 6


@pytest.mark.parametrize(
    ("head", "lead"), [("0,1,2,3,4,5", ()), ("1,2,3,4,5,6", ()), (",0,1,2,3,4,5", (FRAMES,))]
)
def test_a_header_of_numbers(poses, head, lead):
    text = f"{head}\n{rows(*lead, PLACES[:, 0], TURNS[0].as_rotvec())}"
    assert_allclose(poses(text, sequence="rotvec", degrees=False)["a"], POSES[:, 0], atol=1e-8)


def test_row_numbers_as_r_writes_them(poses):
    assert_allclose(poses(f"{LABELS}\n{rows(FRAMES, SEVEN)}")["a"], POSES[:, 0], atol=1e-8)


@pytest.mark.parametrize(
    ("label", "cells"),
    [
        *(
            (label, 1e3 * TIME)
            for label in ("Time (ms)", "time_ms", "t [msec]", "Time in ms", "time/ms", "timeMs")
        ),
        ("timestamp_us", 1e6 * TIME),
        ("Zeit [ms]", 1e3 * TIME),
        ("Time (Seconds)", TIME),
        ("time", [f"00:00:{t:05.2f}" for t in TIME]),
        ("timestamp", [f"2020-01-31 10:00:{t:05.2f}" for t in TIME]),
    ],
)
def test_time_is_in_seconds(poses, label, cells):
    lines = (
        f"{k},{cell},{row}" for k, (cell, row) in enumerate(zip(cells, rows(SEVEN).split(), strict=True))
    )
    assert_allclose(poses("\n".join([f"frame,{label},{LABELS}", *lines])).time, TIME)


@pytest.mark.parametrize(
    ("label", "time", "message"),
    [
        ("time (%)", TIME, "not one of time"),
        ("timestamp", 1.7e12 + 1e6 * TIME, "too large for seconds"),
        ("time", TIME % 0.025, "line 5.*several trials"),
    ],
)
def test_doubtful_times(poses, label, time, message):
    with pytest.warns(cd.CondyleWarning, match=message):
        poses(f"{label},{LABELS}\n{rows(time, SEVEN)}")


@pytest.mark.parametrize(
    "cells",
    [
        ("999.5", "1,000.5"),
        ("999,5", "1.000,5"),
        ("999,5", "1 000,5"),
        ("999.5", "1'000.5"),
        ("999,500", "1000,500"),
    ],
)
@pytest.mark.parametrize("line", ["1\t{}\t2\n", '1,"{}",2\n'])
def test_thousands_separators_that_are_plain(markers, cells, line):
    text = "k_x,k_y,k_z\n" + "".join(map(line.format, cells))
    assert_allclose(markers(text)["k"][:, 1], [0.9995, 1.0005])


@pytest.mark.parametrize("cells", [("999", "1,000"), ("999", "1.000"), ("1,001", "1,002"), ("0.5", "1,002")])
def test_thousands_separators_that_may_be_decimal_marks(markers, cells):
    with pytest.raises(cd.FileFormatError, match="'1.00.'.*no thousands separator"):
        markers("k_x\tk_y\tk_z\n" + "".join(f"{cell}\t20\t30\n" for cell in cells))


@pytest.mark.parametrize("kept", range(1, 8))
@pytest.mark.parametrize("name", ["a.trc", "a.csv"])
def test_a_file_cut_inside_its_last_number(saved, name, kept):
    heading = (
        lab.trc(POINTS[:, :1], "a").split("\n\n")[0] if name == "a.trc" else "frame\ttime\ta_x\ta_y\ta_z"
    )
    text = heading + "".join(f"\n{k + 1}\t0.0{k}\t1140.871\t1349.734\t103{k}.752" for k in range(3))
    assert len(cd.read_markers(saved(name, text), units="mm").time) == 3
    with pytest.warns(cd.CondyleWarning, match="cut short inside this row"):
        assert len(cd.read_markers(saved(name, text[: kept - 8]), units="mm").time) == 2


def test_a_marker_that_is_never_seen(saved):
    points = POINTS.copy()
    points[:, 2] = 0
    with pytest.warns(cd.CondyleWarning, match="may never have been seen: heel"):
        assert not cd.read_markers(saved("a.trc", lab.trc(points)))["heel"].any()
    points[3, 1] = 0
    with pytest.warns(cd.CondyleWarning, match="taken as missing, of: heel, knee"):
        tracks = cd.read_markers(saved("a.trc", lab.trc(points)))
    assert_allclose(np.stack(list(tracks.values()), 1), np.where(points == 0, np.nan, points / 1000))


@pytest.mark.parametrize(
    "mark", [-3.697314e28, 9999999, 99999.99, -9999, 32767, 1.7e308, (1e10, 5, 5), (5, -9999, 5)]
)
def test_a_trackers_mark_for_lost(saved, poses, mark):
    points, numbers = POINTS.copy(), SEVEN.copy()
    points[2, 1] = numbers[2, :3] = mark
    numbers[2, 3:] = np.max(mark)
    with pytest.warns(cd.CondyleWarning, match="absurd positions.*: knee$"):
        knee = cd.read_markers(saved("a.trc", lab.trc(points)))["knee"]
    with pytest.warns(cd.CondyleWarning, match="line 4.*absurdly far"):
        bone = poses(f"{LABELS}\n{rows(numbers)}")["a"]
    assert (
        np.isnan(knee).all(axis=1).tolist() == np.isnan(bone).all(axis=(1, 2)).tolist() == list(FRAMES == 3)
    )


def test_a_pose_of_zeros_is_missing_but_a_far_one_is_not(poses):
    numbers = SEVEN + np.array([4e8, 5e9, 0, 0, 0, 0, 0])
    numbers[4] = 0
    with pytest.warns(cd.CondyleWarning, match="line 6.*all zeros"):
        assert np.isnan(poses(f"{LABELS}\n{rows(numbers)}")["a"][:, 0, 0]).tolist() == list(FRAMES == 5)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (lambda lines: [lines[0], *lines[1::2], *lines[2::2]], ["thigh", "shank"]),
        (lambda lines: [lines[0].replace("body", "Knochen"), *lines[1:]], ["thigh", "shank"]),
        (lambda lines: [line.partition(",")[2] for line in lines], ["thigh", "shank"]),
        (lambda lines: lines[1:], ["thigh", "shank"]),
        (
            lambda lines: ["subject,side," + lines[0], *("s1,left," + line for line in lines[1:])],
            ["thigh", "shank"],
        ),
        (
            lambda lines: [
                x.replace("body", "id").replace("thigh", "7").replace("shank", "9") for x in lines
            ],
            ["7", "9"],
        ),
    ],
    ids=["by body", "any label", "no time", "no labels", "more words", "numbered"],
)
def test_long_form(poses, change, names):
    tracks = poses("\n".join(change(POSE_FILES["long_poses.csv"].splitlines())) + "\n", quaternion="xyzw")
    assert list(tracks) == names
    assert_allclose(np.stack(list(tracks.values()), 1), POSES, atol=1e-8)


def test_bodies_that_take_turns_at_their_own_times(poses):
    lines = rows(SEVEN).split()
    text = "".join(f"{TIME[k]},{'ab'[k % 2]},{line}\n" for k, line in enumerate(lines))
    tracks = poses(f"time,child_frame,{LABELS}\n{text}")
    assert_allclose(tracks["b"][1::2], POSES[1::2, 0], atol=1e-8)
    assert np.isnan(tracks["b"][::2]).all()


def test_a_quaternion_under_unknown_labels_is_found_by_its_length(poses):
    text = "t [ns],p_RS_x,p_RS_y,p_RS_z,q_RS_x,q_RS_y,q_RS_z,q_RS_w\n" + rows(1e9 * TIME, SEVEN)
    tracks = poses(text, quaternion="xyzw")
    assert_allclose(tracks["a"], POSES[:, 0], atol=1e-8)
    assert_allclose(tracks.time, TIME)


@pytest.mark.parametrize("row", ["100 200 300", "100.125 200.250 300.500\n100 200.251 300.501"])
def test_spaces_between_numbers_of_three_digits(markers, row):
    assert_allclose(1000 * markers(f"x y z\n{row}\n")["a"][0], np.array(row.split()[:3], float))


def test_long_form_joins_spellings_but_not_phases(poses):
    text = POSE_FILES["long_poses.csv"]
    assert poses(text.replace("thigh", "Thigh.", 1)) == poses(text)
    assert list(poses(text.replace("shank", "Thigh"))) == ["thigh", "Thigh"]
    assert list(poses(f"time,segment,{LABELS}\n{rows(TIME, FRAMES // 3, SEVEN)}")) == ["a"]


def test_a_track_with_an_empty_column_is_named(poses, markers):
    numbers = np.c_[SEVEN, SEVEN * [1, np.nan, 1, 1, 1, 1, 1]]
    text = POSE_FILES["plain_poses.csv"].split()[0] + "\n" + rows(TIME, numbers)
    for read in poses, markers:
        with pytest.warns(cd.CondyleWarning, match="'shank' is missing in every frame, since column 10"):
            read(text)


def test_long_form_with_a_row_absent_or_twice(poses):
    lines = POSE_FILES["long_poses.csv"].splitlines(keepends=True)
    tracks = poses("".join(lines[:4] + lines[5:]))
    assert np.isnan(tracks["shank"][:, 0, 0]).tolist() == list(FRAMES == 2)
    with pytest.raises(cd.FileFormatError, match="line 2.*'thigh' has another row for this time, on line 14"):
        poses("".join(lines + lines[1:2]))


def test_a_long_file_gives_the_same_however_each_part_is_parsed(markers):
    points = np.random.default_rng(0).uniform(-999, 999, (40_000, 3)).round(3)
    points[[12_000, 25_000, 39_000]] = np.nan
    lines = rows(np.arange(40_000), points).splitlines()
    lines[25_000] = "25000,NA,NA,NA"
    lines.insert(20_000, "\n# half way")
    assert_allclose(markers("\n".join(["frame,x,y,z", *lines, ""]))["a"], points / 1000)
    lines[-5] += "x"
    with pytest.raises(cd.FileFormatError, match="line 39999 .*column 4"):
        markers("\n".join(["frame,x,y,z", *lines, ""]))


@pytest.mark.parametrize("sequence", ["XYZ", "ZXY", "YXZ", "ZYZ", "xyz", "zxy", "yxy", "rotvec"])
def test_angles_against_scipy(poses, sequence):
    angles = np.random.default_rng(0).uniform(-3, 3, (50, 3)) * (np.arange(50) > 0)[:, None]
    angles[1:4] = np.pi * np.array([[1, 1, 1], [-1, 0.5, 1], [0, 1, 0]])
    turns = Rotation.from_rotvec(angles) if sequence == "rotvec" else Rotation.from_euler(sequence, angles)
    found = poses(rows(angles + 1, np.degrees(angles)), sequence=sequence, degrees=True)["a"]
    assert_allclose(found[:, :3, :3], turns.as_matrix(), atol=1e-7)


def test_repair_against_the_singular_value_decomposition():
    rng = np.random.default_rng(0)
    matrices = np.tile(POSES[:, 0], (800, 1, 1))
    matrices[:, :3, :3] += rng.uniform(-1, 1, (4800, 3, 3)) * np.geomspace(1e-16, 5e-3, 4800)[:, None, None]
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    assert_allclose(repaired(matrices, None)[:, :3, :3], left @ right, atol=2e-14, rtol=0)
