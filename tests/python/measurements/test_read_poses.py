import condyle as cd
import numpy as np
import pytest
from paths import curl
from scipy.spatial.transform import Rotation

POSES = curl(np.linspace(0.1, 1, 6))
TURNS, PLACES = Rotation.from_matrix(POSES[:, :3, :3]), POSES[:, :3, 3]
TIME = np.arange(6) / 100
ROWS, COLUMNS = POSES.reshape(6, 16), POSES.swapaxes(1, 2).reshape(6, 16)
ENTRIES = [f"T{i}{j}" for i in "1234" for j in "1234"]
XMALAB = [
    "R11",
    "R12",
    "R13",
    "01",
    "R21",
    "R22",
    "R23",
    "02",
    "R31",
    "R32",
    "R33",
    "03",
    "TX",
    "TY",
    "TZ",
    "1",
]


def text(heading, *columns, separator=","):
    rows = [separator.join(f"{x:.12f}" for x in row) for row in np.column_stack(columns)]
    return "\n".join([heading] * bool(heading) + rows) + "\n"


STORAGE = text(
    "nRows=2\nendheader\ntime\t" + "\t".join(f"T12_{key}" for key in ENTRIES), TIME, ROWS, separator="\t"
)
TRACKING = text("", ROWS)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cd.read_poses(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (TRACKING, {}),
        (text("", COLUMNS), {}),
        (text("", TIME, ROWS[:, :12]), {}),
        (text("", POSES[:, :3].swapaxes(1, 2).reshape(6, 12)), {}),
        (text("", POSES.reshape(24, 4)), {}),
        (text(",".join(f"bone_{key}_30Hz" for key in XMALAB), COLUMNS), {}),
        (text(",".join(ENTRIES[::-1]), ROWS[:, ::-1]), {}),
        (text("r11,r12,r13,tx,r21,r22,r23,ty,r31,r32,r33,tz", ROWS[:, :12]), {}),
        (text("t,qw,qx,qy,qz,x,y,z", TIME, TURNS.as_quat()[:, [3, 0, 1, 2]], PLACES), {}),
        (text("", PLACES, TURNS.as_quat()), {"quaternion": "xyzw"}),
        (text("", TIME, TURNS.as_quat()[:, [3, 0, 1, 2]], PLACES), {"quaternion": "wxyz"}),
        (text("", PLACES, TURNS.as_euler("ZYX")), {"sequence": "ZYX", "degrees": False}),
        (
            text("x,y,z,rx (deg),ry (deg),rz (deg)", PLACES, TURNS.as_euler("ZXY", True)[:, [1, 2, 0]]),
            {"sequence": "ZXY"},
        ),
        (
            text(
                "inDegrees=yes\nbone_X,bone_Y,bone_Z,bone_Ox,bone_Oy,bone_Oz",
                PLACES,
                TURNS.as_euler("XYZ", True),
            ),
            {},
        ),
        (
            text(
                "inDegrees=no\nsequence=ZXY\nbone_tilt,bone_list,bone_rotation,bone_tx,bone_ty,bone_tz",
                TURNS.as_euler("ZXY"),
                PLACES,
            ),
            {},
        ),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[:12],
)
def test_every_form_gives_the_same_poses(read, content, options):
    tracks = read("bone.csv", content, units="cm", **options)
    assert list(tracks) == ["bone"]
    np.testing.assert_allclose(tracks["bone"][:, :3, :3], POSES[:, :3, :3], atol=1e-10)
    np.testing.assert_allclose(tracks["bone"][:, :3, 3], PLACES / 100, atol=1e-12)


def test_unnamed_angles_are_told_apart_by_their_side(read):
    keys = ("flex", "add", "rot", "tx", "ty", "tz")
    labels = ",".join(f"knee_{key}_{side}" for side in "rl" for key in keys)
    six = np.column_stack([TURNS.as_euler("ZXY"), PLACES])
    tracks = read("knees.csv", text(labels, six, six[::-1]), units="m", sequence="ZXY", degrees=False)
    np.testing.assert_allclose([tracks["knee_r"], tracks["knee_l"]], [POSES, POSES[::-1]], atol=1e-10)


def test_roll_pitch_and_yaw_about_unusual_axes_draw_a_warning(read):
    content = text("x,y,z,roll,pitch,yaw", PLACES, TURNS.as_euler("xyz"))
    with pytest.warns(cd.CondyleWarning, match="for the usual meaning pass 'xyz'"):
        read("bone.csv", content, units="m", sequence="ZYX", degrees=False)
    tracks = read("bone.csv", content, units="m", sequence="xyz", degrees=False)
    np.testing.assert_allclose(tracks["bone"], POSES, atol=1e-10)


def test_a_file_without_one_whole_pose_is_refused(read):
    content = text("x,y,z,qx,qy,qz,qw", PLACES, TURNS.as_quat() * (1, 1, np.nan, 1)).replace("nan", "lost")
    with pytest.raises(cd.FileFormatError, match="no row holds a whole pose"):
        read("bone.csv", content, units="m")


def test_xmalab_bodies_with_untracked_frames(read):
    jaw = COLUMNS.copy()
    jaw[[0, 3]] = np.nan
    labels = ",".join(f"{body}_{key}" for body in ("Jaw", "Body_1") for key in XMALAB)
    for content in text(labels, jaw, COLUMNS), text(labels, jaw, COLUMNS).replace("nan", ""):
        tracks = read("chew.csv", content, units="m")
        assert np.isnan(tracks["Jaw"][[0, 3]]).all()
        np.testing.assert_allclose(tracks["jaw"][[1, 2, 4, 5]], POSES[[1, 2, 4, 5]], atol=1e-10)
        np.testing.assert_allclose(tracks["Body_1"], POSES, atol=1e-10)
    with pytest.raises(KeyError, match="there are 'Jaw', 'Body_1'"):
        tracks["Skull"]


def with_separator(content, separator):
    return content.replace("\t", separator).replace(",", separator)


@pytest.mark.parametrize(("name", "clean"), [("a.sto", STORAGE), ("a.tra", TRACKING)], ids=["sto", "tra"])
@pytest.mark.parametrize(
    "save",
    [
        lambda s: s.encode("utf-8-sig"),
        lambda s: s.replace("\n", "\r\n").encode("utf-16"),
        lambda s: s.encode("utf-16-be"),
        lambda s: ("Messung für Knie 2\n\n" + s).encode("cp1252"),
        lambda s: s.replace("\n", "\r").rstrip(),
        lambda s: with_separator(s, ";").replace(".", ","),
        lambda s: with_separator(s, "   ").replace(".", ","),
        lambda s: with_separator(s, ", ").replace("\n", ",\n\n"),
        lambda s: '"' + with_separator(s.rstrip(), '";"').replace("\n", '"\n"') + '"\n;;;;\n',
        lambda s: "Trial 1,,,\n,,,\n" + with_separator(s, ",") + "# end\nExported by the lab\n",
        str.upper,
    ],
)
def test_files_as_people_save_them(read, name, clean, save):
    assert read(name, save(clean), units="m") == read(name, clean, units="m")


def test_time_names_and_arrays(read, tmp_path):
    tracks = read("a.sto", STORAGE)
    assert list(tracks) == ["T12"]
    np.testing.assert_array_equal(tracks.time, TIME)
    np.save(tmp_path / "two.npy", np.stack([POSES, POSES[::-1]], axis=1).astype(np.float32))
    np.testing.assert_allclose(cd.read_poses(tmp_path / "two.npy")["two_2"], POSES[::-1], atol=1e-6)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(cd.FileFormatError, match="array of numbers"):
        cd.read_poses(tmp_path / "objects.npy")


def changed(row, matrix):
    poses = POSES.copy()
    poses[row] = poses[row] @ matrix
    return text("", poses.reshape(6, 16))


def test_rough_rotations_are_repaired(read):
    repaired = read("a.tra", changed(2, np.diag([1.009, 0.991, 1, 1])), units="m")["a"]
    np.testing.assert_allclose(repaired, POSES, atol=1e-10)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TRACKING, {"units": None}, "units="),
        (text("", PLACES, TURNS.as_quat()), {}, "quaternion="),
        (text("x,y,z,q0,q1,q2,q3", PLACES, TURNS.as_quat()), {}, "quaternion="),
        (text("", PLACES, TURNS.as_euler("ZYX")), {}, "sequence="),
        (text("", PLACES, TURNS.as_euler("ZYX")), {"sequence": "ZYX"}, "degrees="),
        (text("", ROWS * np.tile([1, 1, 1, 0], 4) + np.eye(16)[15]), {}, "layout="),
        (text("x,y,z,qx,qy,qz,qw", PLACES, 0 * TURNS.as_quat()), {}, "line 2.*not a rigid pose"),
        (changed(2, np.diag([1, -1, 1, 1])), {}, r"line 3 \(row 2\).*reflection"),
        (changed(4, np.diag([1.05, 1.05, 1.05, 1])), {}, r"line 5 \(row 4\).*scaled"),
        (TRACKING[:-60], {}, "line 6.*16 cells"),
        (TRACKING.replace(f"{ROWS[0, 0]:.12f}", "#DIV/0!"), {}, "line 1.*#DIV/0!"),
        (TRACKING.replace(f"{ROWS[1, 0]:.12f}", "inf"), {}, "line 2.*finite"),
        (with_separator(TRACKING, ";").replace(".", ",", 1), {}, "one decimal mark"),
        (text("", ROWS[:, :5]), {}, "no poses in its 5 columns"),
        ("", {}, "found none"),
        (bytes(range(256)) + bytes(99), {}, "binary"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_errors_say_what_is_wrong(read, content, options, message):
    with pytest.raises(cd.FileFormatError, match=message):
        read("a.txt", content, **{"units": "m"} | options)


@pytest.mark.parametrize("options", [{"units": "feet"}, {"quaternion": "xyzw"}, {"sequence": "AB"}])
def test_keywords_are_not_ignored(read, options):
    with pytest.raises(cd.InputError, match=next(iter(options))):
        read("a.sto", STORAGE, **options)


def test_the_size_limit(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(cd.FileFormatError, match="256 MiB"):
        cd.read_poses(tmp_path / "huge.csv")


def test_relative_poses():
    child = curl(np.linspace(2, 3, 6))
    child[1] = np.nan
    np.testing.assert_allclose(cd.relative_poses(POSES, child), np.linalg.inv(POSES) @ child, atol=1e-14)
    for clamped in POSES[0], np.repeat(POSES[:1], 6, axis=0):
        np.testing.assert_allclose(
            cd.relative_poses(clamped, POSES), np.linalg.inv(POSES[0]) @ POSES, atol=1e-14
        )
    with pytest.warns(cd.CondyleWarning, match="parent repeats"):
        lost = cd.relative_poses(POSES[[0, 0, 0, 3, 4, 5]], POSES)
    assert np.isnan(lost[:, 0, 0]).tolist() == [True, True, False, False, False, False]
    with pytest.raises(cd.InputError, match="6 and 5"):
        cd.relative_poses(POSES, POSES[1:])


def test_the_measured_files(data):
    knee = data / "knee_dynamic_mri"
    files = [
        cd.read_poses(knee / f"{load}_body_transformations.sto") for load in ("passive", "elastic", "inertia")
    ]
    tibia = np.concatenate([cd.relative_poses(t["femur_distal_r"], t["tibia_proximal_r"]) for t in files])
    np.testing.assert_allclose(tibia, cd.read_poses(knee / "relative_poses.npy")["relative_poses"], atol=1e-5)
    for bone, first, last in ("tib", 42, 123), ("tal", 39, 125), ("cal", 44, 126), ("nav", 46, 126):
        with pytest.warns(cd.CondyleWarning, match=f"rows 0 to {first - 1}, {last + 1} to 261"):
            (poses,) = cd.read_poses(data / f"ankle_biplane/SQ07_Run_03_{bone}.tra", units="mm").values()
        assert poses.shape == (262, 4, 4)
