"""Two public trials, from their own setup files, beside OpenSim's tools."""

import condyle as cd
import numpy as np
import pytest
from condyle.measurements._storage import read_storage
from model_peers import OpenSimModel, load_quietly
from numpy.testing import assert_allclose

opensim = pytest.importorskip("opensim")
from benchmarks.opensim_tools import CUTOFF, TRIALS  # noqa: E402

# Real trials have large residuals, and gait2392's setup scales a patella that the model lacks.
pytestmark = pytest.mark.filterwarnings("ignore::condyle.CondyleWarning")


@pytest.fixture(scope="module")
def gait(data, tmp_path_factory):
    return TRIALS["gait2392"].prepared(data, tmp_path_factory.mktemp("gait"))


def columns(path, labels):
    storage = read_storage(path)
    return storage.time, storage.values[:, [storage.labels.index(label) for label in labels]]


def test_scaling_is_that_of_the_scale_tool(gait, data):
    ours, tools = gait
    (tools.work / "gait2392_simbody.osim").write_bytes((data / TRIALS["gait2392"].model).read_bytes())
    assert opensim.ScaleTool(str(tools.work / "subject01_Setup_Scale.xml")).run()
    theirs, q = load_quietly(tools.work / "subject01_simbody.osim", meshes=False), ours.random_q(0)
    assert_allclose(ours.body_poses(q), theirs.body_poses(q), atol=1e-12)
    assert_allclose(ours.mass_matrix(q), theirs.mass_matrix(q), atol=1e-12)
    assert_allclose(ours.muscle_forces(q, 0 * q, 0.5), theirs.muscle_forces(q, 0 * q, 0.5), atol=1e-7)
    # The tool stops before the torso, whose markers weigh a thousandth of the others, has settled.
    pairs = [
        (a.position, b.position)
        for a, b in zip(ours.markers, theirs.markers, strict=True)
        if a.body != "torso"
    ]
    assert np.linalg.norm(np.diff(pairs, axis=1), axis=2).max() < 1e-3


def test_tracking_is_that_of_the_inverse_kinematics_tool(gait):
    skeleton, tools = gait
    theirs = cd.read_motion(tools.inverse_kinematics((0.5, 0.7)), skeleton)
    ours = cd.track_markers(skeleton, setup=tools.setup)
    assert ours.solved.all() and len(ours) == 121
    assert_allclose(ours.q[: len(theirs)], theirs.q, atol=np.radians(0.2))


def test_moments_muscle_forces_and_reactions_are_those_of_the_tools(gait):
    skeleton, tools = gait
    walk, angles, span = cd.track_markers(skeleton, setup=tools.setup), tools.work / "even.mot", (0.75, 0.8)
    # On even times, the tools give their results at the same times.
    walk = cd.Trajectory(skeleton, 0.5 + np.arange(len(walk)) / 60, walk.q, walk.v)
    walk.save(angles)
    ours = cd.analyze(walk.filtered(CUTOFF), cd.read_loads(tools.loads))
    labels = ours.to_dataframe("moments").columns[1:]
    assert_allclose(ours.moments, columns(tools.inverse_dynamics(angles, (0.5, 2.5)), labels)[1], atol=1e-3)

    t, forces = columns(tools.static_optimization(angles, span), skeleton.muscle_names)
    rows = np.rint(60 * (t - 0.5)).astype(int)
    assert_allclose(ours.muscle_forces[rows], forces, atol=0.01 * forces.max())
    reactions = tools.joint_reactions(angles, span)
    for joint, body in ("hip_r", "femur_r"), ("knee_r", "tibia_r"), ("knee_l", "tibia_l"):
        force = columns(reactions, [f"{joint}_on_{body}_in_{body}_f{axis}" for axis in "xyz"])[1]
        own = ours.reactions[rows, skeleton.body_names.index(body), 3:]
        assert_allclose(own, force, atol=0.01 * np.abs(force).max())


def test_rajagopal_runs_from_its_own_setups_and_opens_in_opensim(data, tmp_path):
    skeleton, tools = TRIALS["Rajagopal2016"].prepared(data, tmp_path)
    walk = cd.track_markers(skeleton, setup=tools.setup).filtered(CUTOFF)
    result = cd.analyze(walk, cd.read_loads(tools.loads))
    given = np.einsum("nm,nmv->nv", result.muscle_forces, skeleton.moment_arms(walk.q))
    assert walk.solved.all()
    assert_allclose(given + result.reserves, result.moments, atol=1e-9)
    unnamed = cd.analyze(walk, cd.read_loads(tmp_path / "ExpData/grf_walk.mot"))
    assert_allclose(unnamed.moments, result.moments, atol=1e-9)

    peer = OpenSimModel(tmp_path / "scaled.osim")
    wraps = [sum(isinstance(item, cd.Wrap) for item in muscle.path) for muscle in skeleton.muscles]
    for q in walk.q[::40]:
        peer.set(skeleton.coordinate_names, q)
        lengths = [peer.model.getMuscles().get(name).getLength(peer.state) for name in skeleton.muscle_names]
        misses = np.abs(skeleton.muscle_lengths(q) - lengths)
        # OpenSim's wrapping is approximate, and over two objects its length is wrong: see docs/muscles.md.
        assert (misses < np.array([1e-9, 2e-4, np.inf])[wraps]).all()
