"""Net moments, static optimisation and reactions, against closed forms and SciPy."""

import pickle
from pathlib import Path

import condyle as cd
import numpy as np
import pytest
from condyle._core.trial import recruit
from condyle.cli import main
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear

X, Y, Z = np.eye(3)
QUANTITIES = ("moments", "activations", "muscle_forces", "reserves", "reactions")


def held(skeleton, q=None):
    return cd.Trajectory(skeleton, [0], [skeleton.neutral() if q is None else q], np.zeros((1, skeleton.nv)))


def lifter(name, x, force, stretch=1.0, body="arm"):
    """A vertical muscle at `x` along an arm, whose fibres are at `stretch` times their optimal length."""
    path = [cd.PathPoint(body, x * X), cd.PathPoint(None, (x, 0, 1))]
    return cd.Muscle(name, path, max_force=force, optimal_length=0.2 / stretch, slack_length=0.8)


def arm(*muscles, joint=None, **parts):
    """Its weight of 20 N at 0.5 m needs 10 N m."""
    body = cd.Body("arm", joint=joint or cd.Hinge(-Y), mass=2, com=0.5 * X, inertia=(0.1, 0.1, 0.1))
    return cd.Skeleton([body], gravity=-10 * Z, muscles=muscles, **parts)


@pytest.mark.parametrize("seed", range(20))
def test_recruitment_is_the_minimum_of_bounded_least_squares(seed):
    rng = np.random.default_rng(seed)
    muscles, rows, size = rng.integers(1, 40), rng.integers(1, 9), 10.0 ** rng.integers(-1, 5)
    columns = size * rng.normal(size=(40, muscles, rows)) * (rng.random((muscles, rows)) < 0.5)
    moments, bounds = size * rng.normal(0, 2, (40, rows)), np.tile([0.01 * (seed % 2), 1], (muscles, 1))
    found = recruit(columns, moments, bounds, 1)
    for a, b, x in zip(columns[::8], moments[::8], found[::8], strict=True):
        stacked = np.vstack([a.T, np.eye(muscles)]), np.append(b, np.zeros(muscles))
        assert_allclose(x, lsq_linear(*stacked, bounds.T, method="bvls", tol=1e-15).x, atol=1e-6)


def test_two_muscles_share_a_load_as_the_closed_form_says():
    result = cd.analyze(held(arm(lifter("a", 0.1, 300), lifter("b", 0.05, 800))), reserve=0.5)
    strengths = np.array([30, 40, 0.5])
    shares = 10 * strengths / (strengths @ strengths)
    assert_allclose(result.moments, [[10]])
    assert_allclose([*result.activations[0], result.reserves[0, 0] / 0.5], shares)
    assert_allclose(result.reactions[0, 0, 3:], (20 - shares[:2] @ [300, 800]) * Z, atol=1e-9)


def test_passive_forces_count_only_if_asked():
    skeleton = arm(lifter("a", 0.1, 300, stretch=1.3).replace(rigid_tendon=True))
    for passive in False, True:
        result = cd.analyze(held(skeleton), passive=passive, reserve=1e-4)
        full = skeleton.muscle_forces(0, 0, result.activations[0]) - (not passive) * skeleton.muscle_forces(
            0, 0, 0
        )
        assert_allclose([result.muscle_forces[0], full], 100, rtol=1e-7)


def test_weak_muscles_are_reported_and_actuators_and_locks_help():
    weak = lifter("a", 0.1, 30)
    with pytest.warns(cd.CondyleWarning, match="large reserves.*arm up to 7 of 10 N m"):
        assert cd.analyze(held(arm(weak))).activations[0, 0] == 1
    helped = cd.analyze(held(arm(weak, actuators=[cd.Actuator("motor", "arm", 100)])))
    assert_allclose(helped.activations, 30 / (9 + 1 + 1e4))
    assert_allclose(cd.analyze(held(arm(weak, joint=cd.Hinge(-Y, locked=True)))).reserves, 10)


def test_a_coupled_moment_is_folded_into_its_leader():
    hand = cd.Body("hand", "arm", joint=cd.Hinge(-Y), in_parent=X, mass=1, com=0.2 * X)
    skeleton = arm(lifter("a", 0.1, 900))
    couplings = [cd.Coupling("hand", "arm", cd.Polynomial([0, 3]))]
    result = cd.analyze(held(skeleton.replace(bodies=[*skeleton.bodies, hand], couplings=couplings)))
    assert_allclose(result.moments, [[10 + 12 + 3 * 2, 0]])


def test_a_loop_bears_what_it_can():
    """An arm that is propped up at its tip needs no muscle, and its hinge bears half of the weight."""
    prop = cd.Loop(None, X, "arm", X, joint=cd.Series([cd.Slider(X), cd.Slider(Y), cd.Ball()]))
    result = cd.analyze(held(arm(lifter("a", 0.1, 300), loops=[prop])))
    assert_allclose([result.moments, result.activations], 0, atol=1e-9)
    assert_allclose(result.reactions[0, 0], [0, 0, 0, 0, 0, 10], atol=1e-9)


def test_loads_may_be_given_in_the_frame_of_a_body():
    frames = {"bodies": ["arm"], "force_frames": ["arm"], "point_frames": ["arm"]}
    loads = cd.Loads([0], [[4 * Z]], [[0.5 * X]], **frames)
    assert_allclose(cd.analyze(held(arm(), [1.0]), loads).moments, 10 * np.cos(1) - 2)


def test_the_synthetic_walk_balances(person, result):
    assert result.loads.bodies == ("foot_r", "foot_l")
    assert np.abs(result.moments[15:-15, :6]).max() < 15 < 100 < np.abs(result.moments[:, 10]).max()
    given = np.einsum("nm,nmv->nv", result.muscle_forces, person.moment_arms(result.motion.q))
    assert_allclose(given + result.reserves, result.moments, atol=1e-9)


def test_threads_change_no_bit(result, trial):
    assert_array_equal(cd.analyze(result.motion, trial[1], threads=1).reactions, result.reactions)


def test_without_muscles_the_reactions_are_net(result, trial):
    net = cd.analyze(result.motion, trial[1], muscles=False)
    assert net.activations.shape == (111, 0)
    assert_array_equal(net.reserves, result.moments)
    assert_allclose(net.reactions[:, 3, 2], result.moments[:, 10], atol=1e-9)


def test_each_stance_on_one_plate_goes_to_its_own_foot(result, trial):
    loads = trial[1]
    alone = (np.linalg.norm(loads.forces, axis=2) < 1e-9)[:, ::-1, None]
    alone[:, :, 0] &= np.linalg.norm(loads.forces, axis=2) > 0
    one = cd.Loads(
        loads.t,
        *((part * alone).sum(axis=1)[:, None] for part in (loads.forces, loads.points, loads.torques)),
    )
    with pytest.warns(cd.CondyleWarning, match="large residuals"):
        found = cd.analyze(result.motion, one)
    assert found.loads.bodies == ("foot_l", "foot_r")
    assert_allclose(found.moments[alone.any(axis=(1, 2))], result.moments[alone.any(axis=(1, 2))], atol=1e-8)


def test_doubtful_loads_are_named(result, trial, walk):
    motion, loads = result.motion, trial[1]
    with pytest.warns(cd.CondyleWarning, match="'plate_1' acts far from its body 'foot_l'"):
        cd.analyze(motion, loads.replace(bodies=["foot_l", "foot_r"]))
    with pytest.warns(cd.CondyleWarning, match='units="mm"'):
        cd.analyze(motion, loads.replace(points=1e3 * loads.points, bodies=["foot_r", "foot_l"]))
    with pytest.warns(cd.CondyleWarning, match="not filtered"):
        cd.analyze(walk, loads)
    short = cd.Loads(loads.t[:60], loads.forces[:60], loads.points[:60], loads.torques[:60])
    with pytest.warns(cd.CondyleWarning, match="do not cover 50 frames"):
        assert np.isnan(cd.analyze(motion, short).moments[:, 0]).tolist() == [False] * 61 + [True] * 50
    with pytest.raises(cd.InputError, match="do not cover the motion"):
        cd.analyze(motion, loads.replace(t=loads.t + 5))
    with pytest.raises(cd.InputError, match="the body 'hoof'"):
        cd.analyze(motion, loads.replace(bodies=["hoof", None]))


def test_an_analysis_is_saved_whole(result):
    result.save("it.npz")
    for copy in cd.load("it.npz"), pickle.loads(pickle.dumps(result)):
        assert copy.loads == result.loads and copy.skeleton == result.skeleton
        assert_array_equal(copy.motion.marker_errors["toe_l"], result.motion.marker_errors["toe_l"])
        for name in QUANTITIES:
            assert_array_equal(getattr(copy, name), getattr(result, name))


def test_tables_open_in_pandas_and_in_opensim(result):
    table = result.to_dataframe()
    assert_array_equal(table["knee_r_on_shank_r_in_child_fy"], result.reactions[:, 2, 4])
    result.save("it.csv", what="moments")
    assert_array_equal(np.loadtxt("it.csv", delimiter=",", skiprows=1)[:, 1:], result.moments)
    result.save("it.sto")
    opened = pytest.importorskip("opensim").TimeSeriesTable("it.sto")
    assert list(opened.getColumnLabels()) == list(table.columns[1:])
    assert_array_equal(opened.getDependentColumn("soleus_r").to_numpy(), table["soleus_r"])


def test_plots_draw_what_is_asked(result):
    from matplotlib.figure import Figure

    lines = result.plot("reactions", only="shank_r", ax=Figure().subplots()).lines
    assert [line.get_label() for line in lines] == [f"shank_r {part}" for part in ("total", "fx", "fy", "fz")]
    assert_array_equal(lines[2].get_ydata(), result.reactions[:, 2, 4])
    assert len(result.plot(only=["hip_r", "ankle_l"], ax=Figure().subplots()).lines) == 4
    with pytest.raises(cd.InputError, match="no line 'tibia'"):
        result.plot("reactions", only="tibia")


def test_the_command_goes_from_markers_to_every_file(person, trial, result, capsys):
    tracks, loads = trial
    person.save("person.json")
    loads.save("plates.mot")
    labels = ",".join(["time", *(f"{name}_{axis}" for name in tracks for axis in "XYZ")])
    np.savetxt(
        "walk.csv",
        np.column_stack([tracks.time, *tracks.values()]),
        delimiter=",",
        header=labels,
        comments="",
    )
    common = ["--loads", "plates.mot", "--cutoff", "10"]
    outputs = ["-o", "out", "--report", "report.html", "--view", "view.html"]
    assert main(["analyze", "person.json", "walk.csv", "--units", "m", *common, *outputs]) == 0
    assert "peak contact force" in capsys.readouterr().out
    assert_allclose(cd.load("out/analysis.npz").reactions, result.reactions, atol=1e-3)
    assert cd.read_loads("out/loads.xml").bodies == ("foot_r", "foot_l")
    report = Path("report.html").read_text()
    assert report.count("data:image/png") == 5 and "soleus_r" in report and "://" not in report
    assert main(["analyze", "person.json", "out/motion.mot", "--no-muscles", *common]) == 0
    assert "peak net force" in capsys.readouterr().out
