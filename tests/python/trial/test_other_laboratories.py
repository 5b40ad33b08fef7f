"""Trials unlike the example walk: a run on one belt, other names, axes and units, and forces that lack."""

import warnings
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle.cli import main
from numpy.testing import assert_allclose
from osim_text import item, tags

Z_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


def notes_of(motion, loads):
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        return " ".join(cd.analyze(motion, loads, muscles=False).notes)


def synthetic_run(person, walk):
    """Two strides on a treadmill, with half a sine of force under each foot in turn and flight between."""
    rows, step = np.arange(221), 0.7 / 110
    q, phase = walk.q[rows % 110], rows % 55 / 55
    force = np.sin(np.pi * (phase / 0.7).clip(0, 1))
    force *= 9.81 / force[:55].mean()
    speed = np.cumsum(force - 9.81) * step
    height = 1 + np.append(0, np.cumsum(speed - speed[:55].mean())[:-1]) * step
    q[:, :3] += np.outer(height, [0, 1, 0]) - person.center_of_mass(q)
    feet = np.where(rows % 110 < 55, *(person.body_names.index(name) for name in ("foot_r", "foot_l")))
    points = person.body_poses(q)[rows, feet, :3] @ [0.06, -0.065, 0, 1]
    return rows * step + 12, q, np.outer(person.mass * force, [0, 1, 0]), points


def test_a_run_on_one_belt_with_z_up_and_other_names(person, walk):
    t, q, forces, points = synthetic_run(person, walk)
    names = {f"M{k}": marker.name for k, marker in enumerate(person.markers)}
    seen = 1e3 * person.marker_positions(q) @ Z_UP.T
    tracks = cd.Tracks(dict(zip(names, seen.swapaxes(0, 1), strict=True)), t)
    random = np.random.default_rng(0)
    # In flight a treadmill's centre of pressure is anywhere.
    points = np.where(forces[:, 1:2] > 1, points, random.normal(0, 2, points.shape))
    belt = cd.Loads(
        t, (forces + random.normal(0, 5, forces.shape))[:, None] @ Z_UP.T, points[:, None] @ Z_UP.T
    )

    with pytest.raises(cd.InputError, match=r"the trial has M0, M1.*markers\.renamed"):
        cd.track_markers(person, tracks)
    run = cd.track_markers(person, tracks.renamed(names), units="mm", up="z")
    assert_allclose(run.q, q, atol=1e-6)
    with pytest.warns(cd.CondyleWarning):
        result = cd.analyze(run.filtered(20), belt)
    assert result.loads.bodies == ("foot_r", "foot_l")
    assert not any(word in " ".join(result.notes) for word in ("support", "on average", "far from"))
    assert np.abs(result.moments[10:-10, 1]).max() < 0.15 * forces.max()
    on_right = np.linalg.norm(result.loads.forces[:, 0], axis=1) > 50
    assert on_right[5:35].all() and not on_right[42:110].any()


def test_few_names_in_common_are_pointed_out(person, trial):
    others = {name: f"x{name}" for name in list(trial[0])[5:]}
    with pytest.warns(cd.CondyleWarning, match="only 5 markers have the same name.*markers.renamed"):
        cd.track_markers(person, trial[0].during(0, 0.1).renamed(others))


def test_tracks_are_renamed_and_cut():
    tracks = cd.Tracks({"Ann:a": np.zeros((4, 3)), "b": np.arange(12.0).reshape(4, 3)}, np.arange(4) * 0.1)
    part = tracks.renamed({"A": "b", "b": "a"}).during(0.1, 0.3)
    assert list(part) == ["b", "a"] and part["a"][:, 0].tolist() == [3, 6, 9]
    assert_allclose(part.time, [0.1, 0.2, 0.3])
    for names, message in ({"c": "d"}, "no track 'c'"), ({"a": "b"}, "two tracks"), (["a"], "must map"):
        with pytest.raises(cd.InputError, match=message):
            tracks.renamed(names)
    with pytest.raises(cd.InputError, match="times run from 0 to 0.3"):
        tracks.during(1, 2)


def test_a_step_beside_the_plates_is_named(walk, trial):
    loads = trial[1]
    one = cd.Loads(loads.t, loads.forces[:, :1], loads.points[:, :1], loads.torques[:, :1])
    assert "less than half of the support that the motion needs from 0.6" in notes_of(walk.filtered(10), one)


def test_a_wrong_mass_is_named(person, walk, trial):
    heavy = cd.Trajectory(person.scaled({}, mass=90), walk.t, walk.q, walk.v).filtered(10)
    assert "carry 75 kg, but the skeleton has 90 kg" in notes_of(heavy, trial[1])


def test_a_marker_set_alone_serves_as_a_setup(person):
    markers = (
        item("Marker", marker.name, socket_parent_frame=f"/bodyset/{marker.body}", location=marker.position)
        for marker in person.markers
    )
    Path("set.xml").write_text(tags(OpenSimDocument=tags(MarkerSet=tags(objects="".join(markers)))))
    tall = person.scaled(dict.fromkeys(person.body_names, 1.1))
    static = dict(zip((m.name for m in person.markers), tall.marker_positions(tall.neutral()), strict=True))
    found = cd.scale_model(person.replace(markers=()), static, setup="set.xml")
    assert_allclose([body.scale for body in found.bodies], 1.1, atol=1e-3)


def test_the_command_renames_markers_and_chooses_times(person, trial, capsys):
    tracks = trial[0].renamed({"heel_r": "RHEE"})
    person.save("person.json")
    trial[1].save("plates.mot")
    labels = ",".join(["time", *(f"{name}_{axis}" for name in tracks for axis in "XYZ")])
    np.savetxt("walk.csv", np.c_[tracks.time, *tracks.values()], delimiter=",", header=labels, comments="")
    command = ["analyze", "person.json", "walk.csv", "--units", "m", "--loads", "plates.mot", "--no-muscles"]
    assert main([*command, "--rename", "RHEE=heel_r", "--time", "0.2", "0.9", "-o", "out"]) == 0
    assert "71 frames from 0.2 to 0.9 s" in capsys.readouterr().out
    assert "heel_r" in cd.load("out/analysis.npz").motion.marker_errors
    assert main([*command, "--rename", "RHEE"]) != 0
    assert "takes pairs" in capsys.readouterr().err


def test_of_many_lines_the_largest_are_named(result):
    from matplotlib.figure import Figure

    axes = result.plot("muscle_forces", ax=Figure().subplots())
    largest = np.array(result.skeleton.muscle_names)[np.argsort(result.muscle_forces.max(axis=0))[-8:]]
    assert {text.get_text() for text in axes.get_legend().get_texts()} == set(largest)
    assert len(axes.lines) == 24
