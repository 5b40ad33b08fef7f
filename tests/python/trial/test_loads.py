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


def test_a_lost_point_is_taken_only_from_an_unloaded_plate():
    values = np.array([[0, 700, 0, 300, 0, 0], [0, 2, 0, np.nan, np.nan, np.nan]])
    loads = cd.read_loads(storage("f_v f_p", values), units="mm")
    assert_allclose(
        np.hstack([loads.forces, loads.points])[..., :2], [[[0, 700], [0.3, 0]], [[0, 0], [0, 0]]]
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
