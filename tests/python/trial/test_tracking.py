"""Tracking markers, on a synthetic walk whose motion is known."""

import pickle
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from osim_text import item, tags
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation


def changed(tracks, change=np.array, rename=str):
    return cd.Tracks({rename(name): change(points) for name, points in tracks.items()}, tracks.time)


def setup(*tasks, **settings):
    tool = item("InverseKinematicsTool", "it", tags(IKTaskSet=tags(objects="".join(tasks))), **settings)
    Path("ik.xml").write_text(f'<OpenSimDocument Version="40000">{tool}</OpenSimDocument>')
    return "ik.xml"


def test_exact_markers_are_met(walk, trial):
    assert walk.solved.all() and walk.marker_errors.keys() == trial[0].keys()
    assert np.max(list(walk.marker_errors.values())) < 1e-9
    assert_allclose(np.degrees(walk.q[::11, 6][:10]), (25, 22, 12, 0, -9, -15, -9, 10, 24, 27), atol=1e-6)


def test_weighted_markers_and_a_coordinate_are_a_minimum_that_scipy_cannot_improve(person):
    tracks, rng = cd.examples.synthetic_walk(1, noise=5)[0], np.random.default_rng(0)
    seen = {name: points[70:73] for name, points in tracks.items()}
    weights = {name: rng.uniform(0.1, 10) for name in seen} | {"ankle_r": 2.0}
    found = cd.track_markers(
        person, seen, weights=weights | {"knee_l": 0.5}, coordinates={"pelvis_tilt": 0.2}
    )
    weights["knee_l"] = 0.5

    def residual(q):
        misses = person.marker_positions(q) - [points[2] for points in seen.values()]
        return np.append(np.sqrt([weights[name] for name in seen])[:, None] * misses, q[3] - 0.2)

    assert found.solved.all()
    assert_allclose(found.q[2], least_squares(residual, found.q[2], xtol=1e-14, ftol=1e-14).x, atol=1e-6)


@pytest.mark.parametrize("heading", [np.pi - 0.01, -2.0])
def test_a_walk_in_any_direction_keeps_its_angles(person, trial, walk, heading):
    root = person.bodies[0]
    narrow = root.replace(joint=root.joint.replace(limits=[(-1.5, 1.5)] * 6))
    turn = Rotation.from_rotvec([0, heading, 0])
    found = cd.track_markers(
        person.replace(bodies=[narrow, *person.bodies[1:]]), changed(trial[0], turn.apply)
    )
    assert_allclose(found.q[:, 3:], walk.q[:, 3:] + heading * np.eye(13)[2], atol=1e-7)


def test_a_body_that_spins_counts_its_turns():
    bodies = [cd.Body("top", joint=cd.Hinge((0, 0, 1)))]
    top, angles = cd.Skeleton(bodies, markers=[cd.Marker("rim", "top", (1, 0, 0))]), np.linspace(-3, 20, 60)
    found = cd.track_markers(top, {"rim": top.marker_positions(angles[:, None])[:, 0]})
    assert_allclose(found.q[:, 0], angles, atol=1e-8)


def test_gaps_are_solved_where_enough_is_seen_and_marked_elsewhere(person, trial, walk):
    tracks = changed(trial[0])
    tracks["knee_r"][10:30] = tracks["asis_l"][20:25] = np.nan
    for name in tracks:
        tracks[name][:2] = tracks[name][80:83] = np.nan
    for name in "heel_l", "toe_l", "midfoot_l":
        tracks[name][50:53] = np.nan
    with pytest.warns(cd.CondyleWarning, match="8 of 111 frames have too few markers.*heel_l"):
        found = cd.track_markers(person, tracks)
    assert np.flatnonzero(~found.solved).tolist() == [0, 1, 50, 51, 52, 80, 81, 82]
    assert_allclose(found.q[found.solved], walk.q[found.solved], atol=1e-7)
    assert_array_equal(np.isnan(found.marker_errors["knee_r"]), np.isnan(tracks["knee_r"][:, 0]))

    smooth = pickle.loads(pickle.dumps(found.filtered(6)))
    assert_array_equal(smooth.solved, found.solved)
    assert_allclose(smooth.a[30:], walk.filtered(6).a[30:], atol=0.3)
    with pytest.warns(cd.CondyleWarning, match="8 frames are not `solved`"):
        result = cd.analyze(smooth, trial[1])
    assert_array_equal(np.isnan(result.reactions).all(axis=(1, 2)), ~found.solved)
    with pytest.warns(cd.CondyleWarning, match="cannot mark them"):
        found.save("gaps.mot")
    result.save("gaps.sto")
    assert pytest.importorskip("opensim").Storage("gaps.sto").getSize() == 111


def test_a_coordinate_that_no_marker_sees_is_named(person, trial):
    kept = {
        name: points[:3] for name, points in trial[0].items() if name not in ("heel_r", "toe_r", "midfoot_r")
    }
    with pytest.warns(cd.CondyleWarning, match="no marker determines: ankle_r$"):
        assert cd.track_markers(person, kept).solved.all()


def test_prefixes_case_and_extra_markers_change_nothing(person, trial, walk):
    ann = changed(trial[0], rename=lambda name: f"Ann Lee:{name.upper()}")
    assert_array_equal(cd.track_markers(person, {**ann, "*17": ann["Ann Lee:KNEE_R"] + 1}).q, walk.q)
    both = {**changed(trial[0], lambda points: points + 1, "Bo_{}".format), **ann}
    assert_array_equal(cd.track_markers(person, both, subject="Ann Lee").q, walk.q)
    with pytest.raises(cd.InputError, match="several subjects.*Bo.*Ann Lee"):
        cd.track_markers(person, both)


def test_another_unit_and_another_up_are_named_and_turned(person, trial, walk, result):
    tracks, loads = trial
    with pytest.raises(cd.InputError, match='units="mm"'):
        cd.track_markers(person, changed(tracks, lambda points: 1e3 * points))
    turn = Rotation.from_rotvec([np.pi / 2, 0, 0]).as_matrix()
    with pytest.warns(cd.CondyleWarning) as heard:
        cd.track_markers(person, changed(tracks, lambda points: points @ turn.T))
    assert 'pass up="z"' in str(heard[0].message)
    found = cd.track_markers(
        person, changed(tracks, lambda points: 1e3 * points @ turn.T), units="mm", up="z"
    )
    assert_allclose(found.q, walk.q, atol=1e-8)
    turned = loads.replace(**{key: getattr(loads, key) @ turn.T for key in ("forces", "points", "torques")})
    assert_allclose(cd.analyze(found.filtered(10), turned).moments, result.moments, atol=1e-3)
    with pytest.warns(cd.CondyleWarning, match="forces point along z"):
        cd.analyze(walk.filtered(10), turned)


def test_swapped_markers_are_named(person, trial):
    tracks = {**trial[0], "toe_r": trial[0]["toe_l"]}
    with pytest.warns(cd.CondyleWarning, match="miss by far.*toe_r"):
        cd.track_markers(person, tracks)


def test_frames_beyond_a_fitted_range_are_counted(trial, walk):
    flexion = np.linspace(0, 0.7, 12)
    short = cd.SplineCurve.through(cd.examples.synthetic_knee().transform(flexion[:, None]), flexion)
    with pytest.warns(cd.CondyleWarning, match=f"knee_r is outside.* in {np.sum(walk.q[:, 9] > 0.7)} of 111"):
        cd.track_markers(cd.examples.walker(short), trial[0])


def test_a_replaced_joint_remembers_its_measured_range(trial):
    flexion = np.linspace(0, 0.7, 12)
    short = cd.SplineCurve.through(cd.examples.synthetic_knee().transform(flexion[:, None]), flexion)
    mine = cd.replace_joint(cd.examples.walker(), "knee_r", short, align="joint").scaled({"thigh_r": 1.01})
    with pytest.warns(
        cd.CondyleWarning, match="knee_r is outside the measured range of its joint, .* to 40.1°,"
    ):
        cd.track_markers(mine, trial[0])


def test_a_setup_gives_the_tasks_and_the_times_and_names_the_rest(person, trial, walk):
    names = [name for name in trial[0] if name != "shin_r"]
    tasks = [item("IKMarkerTask", name, weight=2) for name in [*names, "nose"]]
    tasks += [item("IKMarkerTask", "shin_r", apply="false", weight=9)]
    tasks += [item("IKCoordinateTask", "pelvis_list", weight=0.01, value_type="manual_value", value=0.1)]
    tasks += [item("IKCoordinateTask", "hip_flexion_l", weight=3, value_type="from_file")]
    walk.save("known.mot")
    path = setup(*tasks, time_range="0.2 0.398", coordinate_file=r"C:\elsewhere\known.mot", smoothing=3)
    with pytest.warns(cd.CondyleWarning, match="not honoured(.|\n)*<smoothing>(.|\n)*lacks: nose"):
        found = cd.track_markers(person, trial[0], setup=path)
    seen = cd.Tracks({name: trial[0][name][20:41] for name in names}, walk.t[20:41])
    weights = dict.fromkeys(names, 2) | {"pelvis_list": 0.01 * 46, "hip_flexion_l": 3 * 46}
    coordinates = {"pelvis_list": 0.1, "hip_flexion_l": walk.q[20:41, 11]}
    assert_allclose(
        found.q, cd.track_markers(person, seen, weights=weights, coordinates=coordinates).q, atol=1e-8
    )
    assert list(found.marker_errors) == names


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"markers": None}, "give the markers"),
        ({"markers": {"x": np.zeros((3, 3))}}, "no measured marker"),
        ({"markers": {"toe_r": np.zeros((3, 2))}}, "must have shape"),
        ({"markers": {"toe_r": np.full((3, 3), np.nan)}}, "seen in any frame"),
        ({"weights": {"nose": 1}}, "no marker of the skeleton"),
        ({"weights": {"toe_r": -1}}, "at least 0"),
        ({"coordinates": {"neck": 0}}, "no coordinate named 'neck'"),
        ({"up": "north"}, "must be an axis"),
        ({"units": "furlong"}, "unit of length"),
    ],
)
def test_bad_arguments_are_refused(person, trial, keywords, message):
    with pytest.raises(cd.InputError, match=message):
        cd.track_markers(person, **{"markers": trial[0]} | keywords)


def test_bad_setups_are_refused(person, trial):
    with pytest.raises(cd.FileFormatError, match="5 to 6 s, but the markers run from 0 to 1.1"):
        cd.track_markers(person, trial[0], setup=setup(time_range="5 6"))
    with pytest.raises(cd.FileFormatError, match="no file 'gone.trc'"):
        cd.track_markers(person, setup=setup(marker_file="gone.trc"))
    with pytest.raises(cd.FileFormatError, match="expected a <ScaleTool>.*<InverseKinematicsTool>"):
        cd.scale_model(person, setup=setup())
