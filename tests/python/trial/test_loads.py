"""Files of measured forces."""

from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

VALUES = np.arange(3 * 18, dtype=float).reshape(3, 18) + 100


def storage(stems, values=VALUES, axes="xyz"):
    labels = "\t".join(["time", *(stem + axis for stem in stems.split() for axis in axes)])
    rows = ("\t".join(map(str, [0.1 * k, *row])) for k, row in enumerate(values))
    Path("grf.mot").write_text("\n".join(["grf", "inDegrees=yes", "endheader", labels, *rows]) + "\n")
    return "grf.mot"


@pytest.mark.parametrize(
    ("stems", "order"),
    [
        (
            "ground_force_v ground_force_p 1_ground_force_v 1_ground_force_p ground_torque_ 1_ground_torque_",
            "021345",
        ),
        (
            "ground_force_v ground_force_p ground_force_v ground_force_p ground_torque_ ground_torque_",
            "021345",
        ),
        (
            "ground_force_r_v ground_force_r_p ground_torque_r_ "
            "ground_force_l_v ground_force_l_p ground_torque_l_",
            "031425",
        ),
        (
            "ground_force_1_v ground_force_1_p ground_moment_1_m "
            "ground_force_2_v ground_force_2_p ground_moment_2_m",
            "031425",
        ),
        ("f1_ p1_ m1_ f2_ p2_ m2_", "031425"),
    ],
)
def test_usual_labels_are_understood(stems, order):
    loads = cd.read_loads(storage(stems), bodies=["a", None])
    threes = VALUES.reshape(3, 6, 3)
    assert_array_equal(
        np.hstack([loads.forces, loads.points, loads.torques]), threes[:, list(map(int, order))]
    )
    assert loads.bodies == ("a", None)


@pytest.mark.parametrize(
    "pattern",
    [
        "F{a}{k} COP{a}{k} M{a}{k}",
        "FP{k}_F{a} FP{k}_COP{a} FP{k}_T{a}",
        "Plate{k}Force{a} Plate{k}COP{a} Plate{k}FreeMoment{a}",
        "force_{a}_{k} cop_{a}_{k} torque_{a}_{k}",
        "{k}_grf_{a} {k}_cop_{a} {k}_grm_{a}",
        "{k}_ground_force_v{a} {k}_ground_force_p{a} {k}_ground_force_t{a}",
    ],
)
def test_the_axis_may_stand_anywhere_in_a_label(pattern):
    labels = [label.format(k=k, a=a) for k in (1, 2) for label in pattern.split() for a in "xyz"]
    labels += ["pelvis_tx", "pelvis_ty", "pelvis_tz"]
    loads = cd.read_loads(storage(" ".join(labels), np.c_[VALUES, np.ones((3, 3))], axes=[""]))
    assert_array_equal(np.dstack([loads.forces, loads.points, loads.torques]).reshape(3, 18), VALUES)


def test_a_free_moment_that_is_not_read_is_named():
    with pytest.warns(cd.CondyleWarning, match="no free moment.*not read are Ty"):
        cd.read_loads(storage("Fx Fy Fz COPx COPy COPz Ty", VALUES[:, :7], axes=[""]))


def test_newton_metres_beside_millimetres_are_named():
    with pytest.warns(cd.CondyleWarning, match=r"only 0.005 N m.*torques \* 1000"):
        cd.read_loads(storage("f_ p_ m_", [[0, 700, 0, 300, 0, 0, 0, 5, 0]]), units="mm")


def test_times_that_repeat_by_rounding_are_made_even():
    t = 2 + np.arange(240) / 1200
    forces = np.arange(720.0).reshape(240, 1, 3)
    for name, times in ("rounded.mot", t.round(3)), ("stuck.mot", np.minimum(t, 2.1).round(3)):
        header = "endheader\ntime f_x f_y f_z p_x p_y p_z"
        np.savetxt(name, np.c_[times, forces[:, 0], forces[:, 0]], "%g", header=header, comments="")
    assert_allclose(cd.read_loads("rounded.mot").t, t, rtol=0, atol=1e-12)
    with pytest.raises(cd.FileFormatError, match="time must increase"):
        cd.read_loads("stuck.mot")


@pytest.fixture
def study(trial):
    """Writes ann/ID/loads.xml with a given <datafile>, whose numbers lie in ann/Data."""
    for folder in "ann/ID", "ann/Data":
        Path(folder).mkdir(parents=True)
    loads = trial[1].replace(bodies=["foot_r", "foot_l"])
    loads.save("ann/Data/run 1.xml")

    def setup(datafile, source=""):
        text = Path("ann/Data/run 1.xml").read_text().replace("run 1_data.mot", datafile)
        text = text.replace(
            "</ExternalForce>", f"<data_source_name>{source}</data_source_name></ExternalForce>"
        )
        Path("ann/ID/loads.xml").write_text(text)
        return "ann/ID/loads.xml"

    return setup, loads


@pytest.mark.parametrize(
    "folder", ["..\\Data\\", "..\\DATA\\", "C:\\lab\\ann\\Data\\", "/home/lab/Data/", "Data/"]
)
def test_a_data_file_is_found_from_another_computers_path(study, folder):
    setup, loads = study
    assert cd.read_loads(setup(f"{folder}run 1_data.mot")) == loads
    assert cd.read_loads(setup("", source=f"{folder}Run 1_data.MOT")) == loads


def test_another_persons_data_file_is_not_taken_unnoticed(study):
    setup, loads = study
    loads.replace(forces=2 * loads.forces).save("run 1_data.mot")
    with pytest.raises(cd.FileFormatError, match="there is no file"):
        cd.read_loads(setup("C:/bob/run 1_data.mot"))
    Path("run 1_data.mot").rename("ann/ID/run 1_data.mot")
    with pytest.warns(cd.CondyleWarning, match="could also mean"):
        assert cd.read_loads(setup("C:/ann/Data/run 1_data.mot")) == loads


def test_a_lost_point_is_taken_only_from_an_unloaded_plate():
    values = np.array([[0, 700, 0, 300, 0, 0], [0, 2, 0, np.nan, np.nan, np.nan]])
    loads = cd.read_loads(storage("f_v f_p", values), units="mm")
    assert_allclose(
        np.hstack([loads.forces, loads.points])[..., :2], [[[0, 700], [0.3, 0]], [[0, 2], [0, 0]]]
    )
    values[1, 1] = 500
    with pytest.raises(cd.FileFormatError, match="line 6: the load 'load' lacks a number"):
        cd.read_loads(storage("f_v f_p", values))


def test_what_is_no_load_is_refused():
    with pytest.raises(cd.FileFormatError, match="expected labels like"):
        cd.read_loads(storage("knee_", VALUES[:, :3]))
    with pytest.raises(cd.FileFormatError, match="which force, point and torque go with 'left_force_x'"):
        cd.read_loads(storage("left_force_", VALUES[:, :3]))
    with pytest.raises(cd.InputError, match="each of the 1 loads"):
        cd.read_loads(storage("f_ p_", VALUES[:, :6]), bodies=["a", "b"])


def test_loads_come_back_from_their_files(trial):
    loads = trial[1].replace(bodies=["foot_r", "foot_l"], point_frames=["foot_r", None], names=["a&b", "c"])
    loads.save("loads.xml")
    assert cd.read_loads("loads.xml") == loads
    assert cd.read_loads("loads.xml", bodies={"c": "pelvis"}).bodies == ("foot_r", "pelvis")
    trial[1].save("plates.mot")
    assert cd.read_loads("plates.mot") == trial[1]


def test_the_plates_of_a_c3d_file_are_those_of_ezc3d(data):
    path = data / "gait/c3d/Gait.c3d"
    loads, content = (
        cd.read_loads(path),
        pytest.importorskip("ezc3d").c3d(str(path), extract_forceplat_data=True),
    )
    for k, plate in enumerate(content["data"]["platform"]):
        assert_array_equal(loads.forces[:, k], plate["force"].T)
        assert_allclose(1e3 * loads.points[:, k], plate["center_of_pressure"].T)
        lever = loads.points[:, k] - 1e-3 * plate["corners"].mean(axis=1)
        moment = loads.torques[:, k] + np.cross(lever, loads.forces[:, k])
        assert_allclose(moment, 1e-3 * plate["moment"].T, atol=1e-6)
    Path("cut.c3d").write_bytes(path.read_bytes()[:200_000])
    with pytest.warns(cd.CondyleWarning), pytest.raises(cd.FileFormatError, match="cut short"):
        cd.read_loads("cut.c3d")
