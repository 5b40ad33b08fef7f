"""Trials unlike the example walk: a run on one belt, other names, axes and units, and forces that lack."""

import warnings
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle.cli import main
from numpy.testing import assert_allclose, assert_array_equal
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


def moments_of(motion, loads):
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        return cd.analyze(motion, loads, muscles=False).moments


@pytest.fixture(scope="module")
def overground(person, walk):
    """The run at 4 m/s, with a load for each foot."""
    t, q, forces, points = synthetic_run(person, walk)
    ahead = np.outer(4 * (t - t[0]) + 2, [1, 0, 0])
    q[:, :3] += ahead
    is_right = np.arange(len(t)) % 110 < 55
    forces = forces[:, None] * np.c_[is_right, ~is_right][:, :, None]
    loads = cd.Loads(t, forces, np.stack([points + ahead] * 2, axis=1), bodies=["foot_r", "foot_l"])
    return cd.Trajectory(person, t, q, np.zeros_like(q)).filtered(20), loads


@pytest.mark.parametrize("filler", [0, np.nan])
@pytest.mark.parametrize("bodies", [None, ["foot_r", "foot_l"]])
def test_a_light_force_without_a_centre_of_pressure_acts_on_the_foot(overground, filler, bodies):
    run, loads = overground
    is_light = loads.forces[:, :, 1:2] < 150
    assert (loads.forces[:, :, 1:2][is_light] > 100).any()
    points = np.where(is_light, filler, loads.points)
    lost = loads.replace(points=points, bodies=bodies)
    assert_allclose(moments_of(run, lost), moments_of(run, loads), atol=10)
    assert_array_equal(points[0], filler)


def test_a_plates_offset_in_swing_has_no_lever_to_the_origin(overground):
    run, loads = overground
    is_off = loads.forces[:, :, 1:2] < 1
    drifted = loads.replace(forces=loads.forces + is_off * [0, 8, 0], points=loads.points * ~is_off)
    assert_allclose(moments_of(run, drifted)[:, 3:], moments_of(run, loads)[:, 3:], atol=5)


def test_a_moment_about_the_origin_is_taken_as_it_is(overground):
    run, loads = overground
    for is_moved in loads.forces[:, :, 1:2] < 150, np.True_:
        moved = loads.replace(
            points=loads.points * ~is_moved, torques=np.cross(loads.points, loads.forces) * is_moved
        )
        assert_allclose(moments_of(run, moved), moments_of(run, loads), atol=1e-6)
    with pytest.raises(cd.InputError, match="NaN only under a small force"):
        loads.replace(points=loads.points * np.nan)


def test_faults_of_clock_and_unit_are_named(overground):
    run, loads = overground
    assert not any(word in notes_of(run, loads) for word in ("clock", "seconds", "free moment", "far from"))
    assert "come 0.030 s earlier" in notes_of(run, loads.replace(t=loads.t + 0.03))
    assert "come 0.016 s later" in notes_of(run, loads.replace(t=loads.t - 0.016))
    assert "may be milliseconds" in notes_of(run, loads.replace(t=1e3 * (loads.t - 12)))
    assert "if it is in N mm" in notes_of(run, loads.replace(torques=3 * loads.forces))
    assert "no measured force carries" in notes_of(run, None)


def test_a_free_fall_needs_no_loads(person):
    t = np.linspace(0, 0.3, 31)
    q = person.neutral() + np.outer(t**2 / 2, np.pad(person.gravity, (0, person.nq - 3)))
    v = np.outer(t, np.pad(person.gravity, (0, person.nv - 3)))
    assert notes_of(cd.Trajectory(person, t, q, v), None) == ""


@pytest.mark.parametrize("digits", [2, 3])
def test_rounded_times_do_not_shake_a_runner(digits):
    t = np.arange(480) / 240
    rows = "".join(f"{k + 1}\t{time:.{digits}f}\t{4 * time:.9f}\t1\t0\n" for k, time in enumerate(t))
    Path("run.trc").write_text(f"PathFileType\nDataRate\tUnits\n240\tm\nFrame#\tTime\thip\n{rows}")
    tracks = cd.read_markers("run.trc")
    cart = cd.Skeleton([cd.Body("cart", joint=cd.Slider((1, 0, 0)), mass=1)])
    run = cd.Trajectory(cart, tracks.time, tracks["hip"][:, :1], np.zeros((480, 1))).filtered(15)
    assert_allclose(run.a, 0, atol=1e-4)
    assert_allclose(run.q[:, 0], 4 * run.t, atol=1e-8)


def test_frames_beside_an_empty_start_are_not_judged(person, trial):
    late = {name: np.where(trial[0].time[:, None] < 0.2, np.nan, track) for name, track in trial[0].items()}
    with pytest.warns(cd.CondyleWarning, match="too few markers"):
        motion = cd.track_markers(person, cd.Tracks(late, trial[0].time)).filtered(10)
    assert notes_of(motion, trial[1]) == "20 frames are not `solved`, and their results are NaN"


def test_a_motion_cut_after_filtering_keeps_its_results(result, trial):
    part = result.motion.during(0.3, 0.5)
    assert_array_equal(part.marker_errors["heel_r"], result.motion.marker_errors["heel_r"][30:51])
    assert_allclose(moments_of(part, trial[1]), result.moments[30:51], atol=1e-9)
    with pytest.raises(cd.InputError, match="no frame lies from 5 to 6"):
        part.during(5, 6)


def test_a_run_is_cut_with_its_contacts_and_books():
    ball = cd.Body("ball", joint=cd.Free(), mass=1, inertia=(0.01, 0.01, 0.01), shapes=[cd.Sphere(0.1)])
    whole = cd.Skeleton([ball], world=[cd.Plane()]).simulate(
        0.4, dt=0.01, q=[0, 0, 0.3, 0, 0, 0, 1], record=["a"]
    )
    part = whole.during(0.15, 0.3)
    assert_array_equal(part.a, whole.a[15:31])
    assert_allclose(part.dissipation, whole.dissipation[15:31] - whole.dissipation[15])
    forces = [[[c.force.tolist() for c in row] for row in run.contacts] for run in (part, whole)]
    assert forces[0] == forces[1][15:31] and forces[0][-1] and not forces[0][0]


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
    assert tracks.during(0.16, 0.16)["b"].tolist() == [[6, 7, 8]]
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


def command_for(person, tracks, loads):
    person.save("person.json")
    loads.save("plates.mot")
    labels = ",".join(["time", *(f"{name}_{axis}" for name in tracks for axis in "XYZ")])
    np.savetxt("walk.csv", np.c_[tracks.time, *tracks.values()], delimiter=",", header=labels, comments="")
    return ["analyze", "person.json", "walk.csv", "--units", "m", "--loads", "plates.mot", "--no-muscles"]


@pytest.mark.filterwarnings("always::condyle.CondyleWarning")
def test_the_command_takes_loads_in_their_own_units_and_axes(person, trial, result, capsys):
    markers, loads = trial
    parts = loads.forces, 1e3 * loads.points, 1e3 * loads.torques
    command = command_for(person, markers, cd.Loads(loads.t, *(part @ Z_UP.T for part in parts)))
    assert main(command) == 0
    advice = capsys.readouterr().err
    assert "pass --loads-units mm" in advice and "as --loads-up" in advice
    options = [
        "--loads-units",
        "mm",
        "--loads-up",
        "z",
        "--cutoff",
        "10",
        "--time",
        "0.3",
        "0.6",
        "-o",
        "out",
    ]
    assert main([*command, *options]) == 0
    assert_allclose(cd.load("out/analysis.npz").moments, result.moments[30:61], atol=0.05)


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
def test_the_command_scales_on_one_frame_of_the_motion(person, trial, capsys):
    small = person.scaled(dict.fromkeys(person.body_names, 0.9))
    command = [*command_for(small, *trial), "--static", "walk.csv"]
    assert main(command) == 1
    assert "--static-time START END" in capsys.readouterr().err
    assert main([*command, "--static-time", "0.333", "0.333", "-o", "out"]) == 0
    assert_allclose(cd.load("out/analysis.npz").skeleton.body("thigh_r").scale, 1, atol=5e-3)


def test_the_command_puts_a_fitted_joint_in(trial, capsys):
    person = cd.examples.walker(cd.Hinge((0, 0, -1)))
    cd.examples.synthetic_knee().save("knee.json")
    command = command_for(person, *trial)
    assert main([*command, "--replace", "knee_r=knee.json", "-o", "out"]) == 0
    with warnings.catch_warnings(action="ignore", category=cd.CondyleWarning):
        assert cd.load("out/analysis.npz").skeleton == cd.replace_joint(
            person, "knee_r", cd.load("knee.json")
        )
    assert main(["info", "knee.json"]) == 0
    assert f"measured from 0 to {cd.load('knee.json').domain.max():.6g}" in capsys.readouterr().out
    for pair, message in ("knee.json", "takes a pair"), ("knee_r=person.json", "not a joint"):
        assert main([*command, "--replace", pair]) == 1
        assert message in capsys.readouterr().err
    assert main([*command, "--align", "axes"]) == 1
    assert "--align needs --replace" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")
def test_peaks_leave_out_what_the_filter_guessed(person, trial, capsys):
    assert main([*command_for(person, trial[0].during(0.1, 1), trial[1]), "--cutoff", "5", "-o", "out"]) == 0
    found, text = cd.load("out/analysis.npz"), capsys.readouterr().out
    sizes = np.abs(found.moments[:, 1])
    assert "Peaks are from 0.3" in text and sizes.max() > 1.5 * sizes[20:-20].max()
    assert any(
        line.split()[:2] == [person.coordinate_names[1], f"{sizes[20:-20].max():.1f}"]
        for line in text.splitlines()
    )


def test_the_command_renames_markers_and_chooses_times(person, trial, capsys):
    command = command_for(person, trial[0].renamed({"heel_r": "RHEE"}), trial[1])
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
