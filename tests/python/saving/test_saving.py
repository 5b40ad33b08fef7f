import contextlib
import copy
import json
import multiprocessing
import os
import pickle
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle._value import Value
from saving.everything import every_muscle, everything, short_run

SAMPLES = Path(__file__).parent / "samples"
SKELETON = everything()


def assert_same_run(a, b):
    assert a.skeleton == b.skeleton
    for name in ("t", "q", "v", "joint_gap", "energy"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name))
    for ours, theirs in zip(a.contacts, b.contacts, strict=True):
        assert [(c.body_a, c.body_b, *c.point, *c.force) for c in ours] == [
            (c.body_a, c.body_b, *c.point, *c.force) for c in theirs
        ]


def test_a_skeleton_round_trips_exactly_through_strict_json(tmp_path):
    SKELETON.save(tmp_path / "all.JSON")
    text = (tmp_path / "all.JSON").read_text()
    json.loads(text, parse_constant=pytest.fail)
    assert_same_run(short_run(cd.load(tmp_path / "all.JSON")), short_run(SKELETON))
    arm = every_muscle()
    arm.save(tmp_path / "arm.json")
    text += (tmp_path / "arm.json").read_text()
    for other in (cd.load(tmp_path / "arm.json"), pickle.loads(pickle.dumps(arm))):
        assert other == arm
        np.testing.assert_array_equal(other.muscle_forces(0.3, 1, 0.5), arm.muscle_forces(0.3, 1, 0.5))
    concrete = {
        name for name, cls in Value._classes.items() if not cls.__subclasses__() and not name.startswith("_")
    }
    assert {name for name in concrete if f'"type": "{name}"' not in text} == {"Loads"}  # no part of a model


def test_a_trajectory_round_trips_exactly(tmp_path):
    run = short_run(SKELETON)
    run.save(tmp_path / "run.npz")
    assert any(run.contacts)
    assert_same_run(cd.load(tmp_path / "run.npz"), run)
    assert_same_run(pickle.loads(pickle.dumps(run)), run)


def test_files_of_format_version_1_open_whole():
    skeleton, run = cd.load(SAMPLES / "skeleton-1.json"), cd.load(SAMPLES / "trajectory-1.npz")
    recorded = np.load(SAMPLES / "results-1.npz")
    assert run.skeleton == skeleton
    assert skeleton.body("arm") == SKELETON.body("arm")
    assert (
        [contact.body_a for contact in run.contacts[-1]]
        == [contact.body_a for contact in short_run(skeleton).contacts[-1]]
        != []
    )
    np.testing.assert_allclose(run.body_poses, recorded["body_poses"], atol=1e-12)
    np.testing.assert_allclose(run.energy, recorded["energy"], atol=1e-9)
    np.testing.assert_allclose(skeleton.forward_dynamics(run.q, run.v), recorded["accelerations"], atol=1e-7)


def test_files_of_format_version_2_open_whole():
    skeleton, run, analysis = (
        cd.load(SAMPLES / name) for name in ("skeleton-2.json", "trajectory-2.npz", "analysis-2.npz")
    )
    recorded = np.load(SAMPLES / "results-2.npz")
    assert (skeleton.servos, skeleton.contact_pairs) == (SKELETON.servos, SKELETON.contact_pairs)
    assert run.skeleton.keyframes and run.skeleton.sensors and run.report.steps >= 3
    found = {
        "body_poses": skeleton.body_poses(recorded["q"]),
        "accelerations": skeleton.forward_dynamics(recorded["q"], recorded["v"]),
        "muscle_lengths": run.skeleton.muscle_lengths(run.q),
        "toe_errors": analysis.motion.marker_errors["toe_l"],
        **{name: getattr(run, name) for name in ("energy", "z", "work", "muscle_forces")},
        **{name: getattr(analysis, name) for name in ("moments", "reactions")},
    }
    for name, values in found.items():
        np.testing.assert_allclose(values, recorded[name], atol=1e-7, err_msg=name)


def test_copies_move_as_the_original_does_also_in_another_process():
    expected = short_run(SKELETON)
    for twin in (copy.deepcopy(SKELETON), pickle.loads(pickle.dumps(SKELETON))):
        assert hash(twin) == hash(SKELETON)
        assert_same_run(short_run(twin), expected)
    run = methodcaller("simulate", 0.004, 0.002, q=expected.q[0])
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert_same_run(pool.submit(run, SKELETON).result(), run(SKELETON))
    assert SKELETON.replace(gravity=(0, 0, 0)) != SKELETON


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(tmp_path, encoding):
    path = tmp_path / "arm.json"
    SKELETON.save(path)
    path.write_text(
        json.dumps(json.loads(path.read_text()), indent=2, ensure_ascii=False),
        encoding=encoding,
        newline="\r\n",
    )
    assert cd.load(path) == SKELETON


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "format version 3, newer than version 2"),
        ('"version": 2', '"version": "2"', "version must be"),
        ('"condyle"', '"other"', "saved by condyle"),
        ('"Hinge"', '"Hing"', "'Hing'"),
        ('"Hinge"', '"Joint"', "Joint"),
        ('"mass"', '"weight"', "weight"),
        ('"mass": 0.1', '"mass": -1', "'link0': mass"),
        ('"mass": 0.1', '"mass": 0.1, "mass": 2', "'mass' is repeated"),
        ('"bodies": [', '"bodies": [,', "line 5"),
        ('"bodies": [', '"bodies": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=range(10),
)
def test_a_damaged_or_newer_file_is_refused_by_name(tmp_path, old, new, message):
    path = tmp_path / "chain.json"
    cd.examples.chain(2, joint="hinge").save(path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(cd.FileFormatError, match=f"chain.json.*{message}"):
        cd.load(path)


def test_a_damaged_foreign_or_newer_archive_is_refused(tmp_path):
    path = tmp_path / "run.npz"
    cd.examples.chain(2).simulate(0.1, 0.01).save(path)
    whole, members = path.read_bytes(), dict(np.load(path))
    for changed, message in (
        ({"q": 1}, "no 'version'"),
        (members | {"version": 9}, "version 9"),
        (members | {"q": 1}, "q must"),
    ):
        np.savez(path, **changed)
        with pytest.raises(cd.FileFormatError, match=message):
            cd.load(path)
    path.write_bytes(whole[:-30])
    with pytest.raises(cd.FileFormatError, match="run.npz"):
        cd.load(path)


def test_an_archive_with_a_wrong_byte_is_refused_or_unchanged(tmp_path):
    path, run = tmp_path / "run.npz", cd.examples.chain(1).simulate(0.02, 0.01)
    run.save(path)
    whole = path.read_bytes()
    for at in [*range(200), *range(len(whole) - 200, len(whole))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
        with contextlib.suppress(cd.FileFormatError):
            np.testing.assert_array_equal(cd.load(path).q, run.q)


def test_a_save_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("no space left")

    path = tmp_path / "joint.json"
    cd.Ball().save(path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        cd.Free().save(path)
    assert cd.load(path) == cd.Ball()
    assert list(tmp_path.iterdir()) == [path]


def test_tables(tmp_path):
    run = cd.examples.cart_pole(1).simulate(0.1, 0.01, q=[0, 0.1])
    table = run.to_dataframe()
    assert list(table.columns) == ["t", "cart", "pole1", "cart_rate", "pole1_rate", "energy", "joint_gap"]
    np.testing.assert_array_equal(table["pole1_rate"], run.v[:, 1])
    run.save(tmp_path / "run.csv")
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1), table)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match=r'pip install "condyle\[tables\]"'):
        cd.examples.chain(1).simulate(0.1, 0.1).to_dataframe()


def test_the_wrong_format_or_an_option_is_refused(tmp_path):
    with pytest.raises(cd.InputError, match="its own format is .json"):
        SKELETON.save(tmp_path / "all.npz")
    with pytest.raises(cd.InputError, match="floating"):
        cd.load(tmp_path / "all.json", floating=True)


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")
@pytest.mark.parametrize("name", ["leg.json", "leg.html"])
def test_a_write_protected_file_is_kept(name):
    leg, user = cd.examples.leg(), os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        leg.save(path := Path(folder, name))
        path.write_text("old")
        path.chmod(0o444)
        # Root may write to anything.
        os.seteuid(user or 65534)
        try:
            with pytest.raises(PermissionError, match=name):
                leg.save(path)
        finally:
            os.seteuid(user)
        assert (path.read_text(), os.listdir(folder)) == ("old", [name])


@pytest.mark.parametrize("wrong", [".txt", ".urdf", ".json", ".npz", ".csv"])
def test_a_wrong_ending_is_answered_with_every_right_one(tmp_path, wrong):
    chain = cd.examples.chain(2, joint="hinge")
    for thing, endings in (
        (chain, ".json, .xml, .mjcf, .osim"),
        (chain.bodies[0].joint, ".json, .osim"),
        (chain.simulate(0.01, 0.01), ".npz, .csv, .mot, .sto"),
    ):
        if wrong not in endings:
            with pytest.raises(cd.InputError, match=f"saved as {endings}, .html, .gif, .png; got"):
                thing.save(tmp_path / f"a{wrong}")
