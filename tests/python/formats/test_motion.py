import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, load_quietly
from numpy.testing import assert_allclose

LABELS = "time\tflexion\tadduction\tknee_angle"


@pytest.fixture
def leg(leg_file):
    return load_quietly(leg_file)


def motion(rows="0\t10\t0\t-30\n0.5\t20\t5\t-60", labels=LABELS, header="inDegrees=yes"):
    return f"walk\nversion=1\n{header}\nendheader\n{labels}\n{rows}\n"


def test_columns_are_matched_by_name_and_followers_follow(write, leg):
    text = motion(
        "0\t-30\t7\t10\t0\n0.5\t-60\t7\t20\t5", "time\tknee_angle\tground_force\tflexion\tadduction"
    )
    walk = cd.read_motion(write("w.mot", text), leg)
    assert_allclose(np.degrees(walk.q), [[10, 0, 0, -30, -27], [20, 5, 0, -60, -54]])
    assert_allclose(np.degrees(walk.v[0]), [20, 10, 0, -60, -54])
    assert walk.t.tolist() == [0, 0.5]


def test_a_states_file_names_coordinates_by_their_paths(write, leg):
    labels = "time\t/jointset/hip/flexion/value\t/jointset/hip/flexion/speed"
    with pytest.warns(cd.CondyleWarning, match="no column.*: adduction, knee_angle$"):
        walk = cd.read_motion(write("w.sto", motion("0\t0.5\t9", labels, "inDegrees=no")), leg)
    assert walk.q.tolist() == [[0.5, 0, 0, 0, 0]]


def test_of_rows_with_one_time_the_last_is_kept(write, leg):
    path = write("w.sto", motion("0\t1\t0\t0\n0\t2\t0\t0\n1\t3\t0\t0", header="inDegrees=no"))
    with pytest.warns(cd.CondyleWarning, match="same time: 6$"):
        walk = cd.read_motion(path, leg)
    assert (walk.t.tolist(), walk.q[:, 0].tolist()) == ([0, 1], [2, 3])


def test_a_follower_in_the_wrong_unit_is_named(write, leg):
    labels = f"{LABELS}\tcap_angle"
    with pytest.warns(cd.CondyleWarning, match=r"break their coupling.*cap_angle \(by up to 26.5\)"):
        cd.read_motion(write("w.mot", motion("0\t0\t0\t-30\t-27", labels)), leg)
    assert cd.read_motion(write("w.mot", motion("0\t0\t0\t-30\t-0.471", labels)), leg).q[0, 4] == -0.471


def test_the_unit_of_angles_is_never_guessed_silently(write, leg):
    path = write("w.mot", motion(header=""))
    with pytest.warns(cd.CondyleWarning, match="taken as degrees"):
        assert cd.read_motion(path, leg).q[0, 0] == pytest.approx(np.radians(10))
    assert cd.read_motion(path, leg, degrees=False).q[0, 0] == 10


@pytest.mark.parametrize("degrees", [True, False])
def test_opensim_reads_what_is_written(leg_file, leg, tmp_path, degrees):
    swing = leg.simulate(0.2, 0.01, method="rk4", ignore=["limits", "muscles"])
    swing.save(tmp_path / "s.mot", degrees=degrees)
    assert_allclose(cd.read_motion(tmp_path / "s.mot", leg).q, swing.q, atol=1e-14)
    peer = OpenSimModel(leg_file)
    table = peer.api.TimeSeriesTable(str(tmp_path / "s.mot"))
    if degrees:
        peer.model.getSimbodyEngine().convertDegreesToRadians(table)
    assert list(table.getColumnLabels()) == leg.coordinate_names
    assert_allclose(table.getMatrix().to_numpy(), swing.q, atol=1e-14)


def test_quaternions_become_angles_and_come_back(models, tmp_path):
    crane = cd.load(models / "crane.xml")
    q = np.array([crane.random_q(seed) for seed in range(5)])
    q[0, -4:] = 0, 0.5**0.5, 0, 0.5**0.5  # Gimbal lock.
    cd.Trajectory(crane, np.arange(5), q, np.zeros((5, crane.nv))).save(tmp_path / "c.sto")
    free = crane.replace(couplings=())
    with pytest.warns(cd.CondyleWarning, match="leap by more than half a turn"):  # The poses are unrelated.
        read = cd.read_motion(tmp_path / "c.sto", free)
    assert_allclose(read.body_poses, crane.body_poses(q), atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (motion("1\t1\t2\t3\n0\t1\t2\t3"), "line 7: time must increase"),
        (motion("0\t1\t2\t3\n1\t1\tnan\t3"), "line 7: adduction must be a finite number"),
        (motion(labels="time\ta\tb\tc"), "no column is named after a coordinate"),
        (motion(labels="time\tflexion\tflexion\tc"), "'flexion' has two columns"),
        (motion(labels="frame\tflexion\tb\tc"), "expected a column labelled time"),
    ],
)
def test_faults_name_the_file(write, leg, text, message):
    with pytest.raises(cd.FileFormatError, match=f"bad.mot.*{message}"):
        cd.read_motion(write("bad.mot", text), leg)


def turning(write, angles, unit="yes", **options):
    top = cd.Skeleton(
        [cd.Body("top", joint=cd.Hinge((0, 0, 1), name="turn", **options), mass=1, inertia=(1, 1, 1))]
    )
    rows = "\n".join(f"{k / 100}\t{angle}" for k, angle in enumerate(angles))
    return cd.read_motion(write("w.mot", motion(rows, "time\tturn", f"inDegrees={unit}")), top)


def test_a_wrapped_angle_is_made_continuous(write):
    spin = turning(write, [178, 179, -180, -179])
    assert_allclose(np.degrees(np.c_[spin.q, spin.v]), [[178, 100], [179, 100], [180, 100], [181, 100]])
    assert_allclose(np.degrees(turning(write, [355, 358, 1, 4], limits=(-1, 2)).q[:, 0]), [-5, -2, 1, 4])
    assert_allclose(np.degrees(turning(write, [0, 300, 600, 900]).q[:, 0]), [0, 300, 600, 900])
    with pytest.warns(cd.CondyleWarning, match="leap by more than half a turn.*turn"):
        assert_allclose(np.degrees(turning(write, [0, 0, 200]).q[:, 0]), [0, 0, 200])


def test_a_header_that_contradicts_its_numbers(write, leg):
    with pytest.warns(cd.CondyleWarning, match="says radians, but angles reach 64"):
        turning(write, [60, 62, 64], "no")
    rows = "\n".join(f"{x}\t{x}\t{x / 2}\t{-x}" for x in np.linspace(0, 1, 10))
    with pytest.warns(cd.CondyleWarning, match="says degrees, but no angle passes 1"):
        cd.read_motion(write("w.mot", motion(rows)), leg)
    assert cd.read_motion(write("w.mot", motion(rows)), leg, degrees=False).q[-1, 0] == 1


def test_speeds_are_not_coordinates_and_time_has_a_unit(write, leg):
    with pytest.raises(cd.FileFormatError, match="holds speeds"):
        cd.read_motion(write("u.sto", motion().replace("walk", "Speeds")), leg)
    assert cd.read_motion(write("w.mot", motion().replace("time", "time (ms)")), leg).t[1] == 0.0005
