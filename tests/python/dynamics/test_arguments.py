"""What goes in, what comes out, and what is refused."""

import subprocess
import sys

import condyle as cd
import numpy as np
import pytest
from trees import gentle_state, random_tree, rod, rotor

HINGE = cd.Hinge((0, 1, 0))
ARM = cd.Skeleton(
    [rod("upper", joint=cd.Ball(name="shoulder")), rod("lower", "upper", joint=HINGE, in_parent=(0, 0, -1))]
)
Q, V = ARM.neutral(), np.zeros(4)


def test_names_and_slices():
    assert (ARM.nq, ARM.nv, ARM.mass) == (5, 4, 2)
    assert (ARM.body_names, ARM.joint_names) == (["upper", "lower"], ["shoulder", "lower"])
    assert (ARM.q_slice("lower"), ARM.v_slice("shoulder")) == (slice(4, 5), slice(0, 3))
    assert ARM.position_names == ["shoulder_qx", "shoulder_qy", "shoulder_qz", "shoulder_qw", "lower"]
    assert ARM.coordinate_units == ["rad"] * 4


def test_actuators_and_markers():
    arm = ARM.replace(
        actuators=[cd.Actuator("biceps", "lower", 30)], markers=[cd.Marker("wrist", "lower", (0, 0, -1))]
    )
    np.testing.assert_array_equal(arm.actuator_matrix, [[0], [0], [0], [30]])
    np.testing.assert_allclose(arm.marker_positions([0, 0, 0, 1, np.pi / 2]), [[-1, 0, -1]], atol=1e-15)


def test_any_array_like_gives_the_same_fresh_c_ordered_result():
    skeleton = random_tree(1)
    q = np.array([gentle_state(skeleton, seed)[0] for seed in range(6)]).astype(np.float32).astype(float)
    expected = np.array([skeleton.body_poses(row) for row in q])
    strided = np.repeat(q, 2, axis=1)[:, ::2]
    for form in (
        q,
        q.tolist(),
        np.asfortranarray(q),
        strided,
        q.astype(np.float32),
        q.astype(">f8"),
        q.astype(object),
    ):
        poses = skeleton.body_poses(form)
        np.testing.assert_array_equal(poses, expected)
        assert poses.flags.c_contiguous and poses.flags.writeable and poses.dtype == np.float64


def test_arguments_broadcast_against_each_other():
    rng = np.random.default_rng(0)
    q, v, push = (
        ARM.integrate(Q, rng.normal(size=(3, 1, 4))),
        rng.normal(size=(2, 4)),
        rng.normal(size=(3, 2, 6)),
    )
    together = ARM.forward_dynamics(q, v, [1, 0, 0, 2], wrenches={"lower": push})
    for i, j in np.ndindex(3, 2):
        alone = ARM.forward_dynamics(q[i, 0], v[j], [1, 0, 0, 2], wrenches={"lower": push[i, j]})
        np.testing.assert_array_equal(together[i, j], alone)
    assert ARM.mass_matrix(np.empty((0, 5))).shape == (0, 4, 4)
    assert ARM.energy(q, v).kinetic.shape == (3, 2)


def test_one_coordinate_takes_a_bare_number_and_explains_a_flat_list():
    wheel = rotor(HINGE)
    assert wheel.forward_dynamics(0, 0, 1) == pytest.approx([100])
    with pytest.raises(cd.InputError, match=r"q\[:, None\]"):
        wheel.body_poses([0, 1, 2])


@pytest.mark.parametrize("bodies", [[], [cd.Body("post", joint=cd.Fixed(), mass=1)]])
@pytest.mark.parametrize("method", ["implicit", "conserving", "euler", "rk4"])
def test_a_skeleton_without_freedoms_stands_still(bodies, method):
    skeleton = cd.Skeleton(bodies)
    assert skeleton.forward_dynamics([], []).shape == (0,)
    run = skeleton.simulate(0.03, 0.01, method=method)
    assert run.body_poses.shape == (4, len(bodies), 4, 4)
    assert (run.energy == 0).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ARM.body_poses(np.zeros(4)), r"q must have shape \(\.\.\., 5\), got \(4,\)"),
        (lambda: ARM.body_poses([0, 0, 0, 1, np.nan]), "q must be finite.*NaN for joint 'lower'"),
        (lambda: ARM.body_poses([0, 0, 0, 1, 1e300]), "below"),
        (lambda: ARM.body_poses(Q + 0j), "complex"),
        (lambda: ARM.body_poses("q"), "text"),
        (lambda: ARM.body_poses(np.ma.masked_equal(Q, 1)), "NaN"),
        (lambda: ARM.body_poses([Q, np.zeros(5)]), r"zero quaternion for joint 'shoulder'.*index \[1\]"),
        (lambda: ARM.jacobian(Q, "foot"), "no body named 'foot'; expected one of 'upper', 'lower'"),
        (lambda: ARM.q_slice("hip"), "no joint named 'hip'"),
        (lambda: ARM.forward_dynamics([Q] * 2, [V] * 3), "broadcast"),
        (lambda: ARM.forward_dynamics(Q, V + 1e200), "overflows"),
        (lambda: ARM.forward_dynamics(Q, V, wrenches={"lower": [1, 2, 3]}), r"\(\.\.\., 6\)"),
        (lambda: ARM.forward_dynamics(Q, V, wrenches=[1, 2, 3]), "dict"),
        (lambda: ARM.simulate(1, 0), "dt must be greater than 0, got 0"),
        (lambda: ARM.simulate(-1, 0.1), "duration"),
        (lambda: ARM.simulate(1e9, 1e-6), "record_every"),
        (lambda: ARM.simulate(1, 0.1, record_every=0), "record_every"),
        (lambda: ARM.simulate(1, 0.1, method="verlet"), "no method named 'verlet'"),
        (lambda: ARM.simulate(1, 0.1, ignore=["gravity"]), "no part to ignore named 'gravity'"),
        (lambda: ARM.simulate(1, 0.1, progress="yes"), "progress"),
        (lambda: ARM.simulate(1, 0.1, control=np.zeros((9, 4))), r"\(4,\) or \(10, 4\), got \(9, 4\)"),
        (lambda: ARM.simulate(1, 0.1, control=lambda t, q, v: {"torque": v}), "no control named 'torque'"),
        (lambda: ARM.simulate(1, 0.1, control=lambda t, q, v: None), "None"),
        (lambda: cd.Simulation(ARM, 0.1).step(n=-1), "n must"),
        (lambda: cd.Simulation(ARM, 0.1).step(target=Q), "no joint has a stiffness"),
        (lambda: cd.Simulation(ARM, 0.1).step(anchors={"lower": (0, 0, 0)}), "'lower' has none"),
        (lambda: cd.Simulation(ARM, 0.1).restore(cd.Simulation(rotor(HINGE), 0.1).snapshot()), "skeleton"),
        (lambda: ARM.replace(weight=1), "no argument 'weight'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(cd.InputError, match=message):
        call()


def body(**changes):
    return cd.Body(**{"name": "shin", "joint": HINGE, "mass": 1} | changes)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: body(mass=-1), "'shin': mass must be at least 0, got -1"),
        (lambda: body(mass=np.nan), "'shin': mass must be finite"),
        (lambda: body(inertia=(1, 1, -1)), "'shin'.*negative principal moment"),
        (lambda: body(inertia=[[1, 2, 0], [2, 1, 0], [0, 0, 1]]), "negative principal moment"),
        (lambda: body(inertia=[[1, 0.1, 0], [0, 1, 0], [0, 0, 1]]), "symmetric"),
        (lambda: body(in_parent=np.diag([2, 2, 2, 1])), "in_parent must be a rigid pose.*scaled"),
        (lambda: body(in_child=np.diag([1, 1, -1, 1])), "in_child.*reflection"),
        (lambda: body(joint=cd.Hinge), "joint must be"),
        (lambda: cd.Skeleton([body(), body()]), "'shin' is repeated"),
        (
            lambda: cd.Skeleton([body(), body(name="b", joint=cd.Ball(name="shin"))]),
            "joint.*'shin' is repeated",
        ),
        (lambda: cd.Skeleton([body(parent="thigh")]), "parent of body 'shin'.*no body named 'thigh'"),
        (lambda: cd.Skeleton([body(parent="shin")]), "cycle through 'shin'"),
        (
            lambda: cd.Skeleton([body(parent="a"), body(name="a", parent="b"), body(name="b", parent="a")]),
            "cycle",
        ),
        (lambda: cd.Skeleton([HINGE]), r"bodies\[0\] must be a Body"),
        (lambda: ARM.replace(tethers=[cd.Tether("foot", stiffness=1)]), r"tethers\[0\].*'foot'"),
        (lambda: ARM.replace(motors=[cd.Motor("shoulder", 1)]), "one coordinate"),
        (lambda: ARM.replace(markers=[cd.Marker("toe", "foot", (0, 0, 0))]), "'toe'.*'foot'"),
    ],
)
def test_bad_models(build, message):
    with pytest.raises(cd.ModelError, match=message):
        build()


def test_an_impossible_inertia_warns_unless_asked_not_to():
    with pytest.warns(cd.CondyleWarning, match="'shin'"):
        body(inertia=(1, 1, 3))
    assert body(inertia=(1, 1, 3), strict=False).inertia[2, 2] == 3


@pytest.mark.parametrize(
    "bodies",
    [
        [rod(joint=HINGE), cd.Body("ghost", "rod", joint=HINGE)],
        [cd.Body("ghost", joint=cd.Ball(), mass=1, com=(0.1, 0.2, 0.3))],
        [cd.Body("ghost", joint=cd.Hinge((1, 2, 3))), rod("rod", "ghost", joint=cd.Ball())],
    ],
)
def test_a_joint_that_moves_no_inertia_has_kinematics_but_no_dynamics(bodies):
    skeleton = cd.Skeleton(bodies)
    q = skeleton.neutral()
    assert np.isfinite(skeleton.body_poses(q)).all()
    for call in (
        lambda: skeleton.forward_dynamics(q, np.zeros(skeleton.nv)),
        lambda: skeleton.simulate(1, 0.1),
    ):
        with pytest.raises(cd.ModelError, match="joint 'ghost' moves no inertia"):
            call()


def test_armature_is_inertia_enough():
    skeleton = cd.Skeleton([cd.Body("ghost", joint=HINGE.replace(armature=0.5))])
    assert skeleton.forward_dynamics(0, 0, 1) == pytest.approx([2])


def test_models_are_immutable():
    for thing, name in ((ARM, "gravity"), (ARM.bodies[0], "com")):
        with pytest.raises(AttributeError, match="replace"):
            setattr(thing, name, (0, 0, 0))
        with pytest.raises(ValueError, match="read-only"):
            getattr(thing, name)[0] = 1


def test_importing_loads_nothing_heavy():
    heavy = "scipy", "matplotlib", "pandas", "tqdm", "anywidget", "trimesh", "gymnasium", "ezc3d", "PIL"
    script = f"import sys, condyle; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
