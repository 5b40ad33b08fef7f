"""Fitted joints in a model: where the bones end up, in the measured range and past it."""

import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, as_pose, load_quietly
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

X, Y, Z = np.eye(3)
NONE = np.zeros(3)
WHOLE = np.radians(np.linspace(0, 120, 61))
QUADRICEPS = ("recfem_r", "vasint_r", "vaslat_r", "vasmed_r")


def pose(position=NONE, turn=NONE):
    return as_pose(position, Rotation.from_rotvec(turn).as_matrix())


def slide(axis, y):
    return (*NONE, *axis), cd.Spline(np.linspace(0, 2.1, len(y)), y, kind="fmm")


def spin(axis, y):
    return (*axis, *NONE), cd.Spline(np.linspace(0, 2.1, len(y)), y, kind="fmm")


def synthetic_leg(order=(0, 1, 2)):
    """A knee that twists and glides, and a kneecap that follows it and at first turns the other way."""
    turns = [
        ((*-Z, *NONE), cd.Polynomial([0, 1])),
        spin(Y, [0, 0.14, 0.2, 0.22]),
        spin(X, [0, 0.03, 0.02, 0.06]),
    ]
    knee = [
        slide(X, [0, 0.004, 0.003, -0.002]),
        slide(Y, [0, -0.003, -0.007, -0.008]),
        *(turns[k] for k in order),
    ]
    cap = [
        slide(X, [0.05, 0.042, 0.028, 0.012, -0.003, -0.016, -0.023]),
        slide(Y, [-0.01, -0.026, -0.036, -0.04, -0.038, -0.03, -0.018]),
        spin(Z, [0, -0.06, -0.4, -0.75, -1.1, -1.45, -1.8]),
    ]
    at = {"in_parent": pose((0, -0.4, 0), (0.1, 0.05, 0)), "mass": 1, "inertia": (0.01, 0.01, 0.01)}
    glide = [("knee", X, cd.Spline([0, 1, 2.1], [0, 0.004, 0.001]))]
    path = [
        cd.PathPoint("femur", (0.04, -0.2, 0)),
        cd.PathPoint("patella", (0.005, 0, 0)),
        cd.PathPoint("tibia", (0.03, -0.08, 0), moves=glide),
    ]
    return cd.Skeleton(
        [
            cd.Body("femur", joint=cd.Fixed()),
            cd.Body(
                "tibia",
                "femur",
                joint=cd.Custom(knee, name="knee", limits=(0, 2.1)),
                in_child=(0, 0.01, 0),
                **at,
            ),
            cd.Body("patella", "femur", joint=cd.Custom(cap, name="cap", range=(-1e5, 1e5)), **at),
        ],
        couplings=[cd.Coupling("cap", "knee", cd.Polynomial([0, 1]))],
        muscles=[cd.Muscle("vastus", path, max_force=1000, optimal_length=0.1, slack_length=0.2)],
        markers=[cd.Marker("ankle", "tibia", (0, -0.4, 0))],
    )


LEG = synthetic_leg()


def in_parent(skeleton, name, x):
    body = skeleton.body(name)
    return body.in_parent @ body.joint.transform(np.reshape(x, (-1, 1))) @ np.linalg.inv(body.in_child)


def apart(ours, theirs):
    """The largest distance in millimetres, or angle in degrees."""
    turns = Rotation.from_matrix(ours[:, :3, :3] @ theirs[:, :3, :3].swapaxes(1, 2)).magnitude()
    return max(1e3 * np.linalg.norm((ours - theirs)[:, :3, 3], axis=1).max(), np.degrees(turns.max()))


def strays(mine, model, *bones):
    return max(apart(in_parent(mine, bone, WHOLE), in_parent(model, bone, WHOLE)) for bone in bones)


def measured(model, bones, x, turned=0):
    """The bones' own poses, seen from frames with other origins and, if `turned`, other axes."""
    femur = pose((0.03, 0.4, -0.02), turned * np.array([1, -2, 0.5]))
    return [
        femur
        @ in_parent(model, bone, x)
        @ pose((0.02, -0.05, 0.04 - 0.06 * k), turned * np.array([0.3, 2, -k]))
        for k, bone in enumerate(bones)
    ]


def curves(model=LEG, turned=0, q=lambda x: 3 - 2 * x - x**2 / 2):
    """The leg's two joints over 60°, on a coordinate that is unlike its own."""
    x = np.radians(np.linspace(60, 0, 40))[:: 1 if q(0) > q(1) else -1]
    poses = measured(model, ("tibia", "patella"), x, turned)
    return {
        name: cd.SplineCurve.through(own, q=q(x)) for name, own in zip(("knee", "cap"), poses, strict=True)
    }


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_a_model_s_own_bones_go_back_over_the_whole_range(order):
    leg = synthetic_leg(order)
    mine = cd.replace_joints(leg, curves(leg))
    assert strays(mine, leg, "tibia", "patella") < 0.1
    assert mine.replace(bodies=leg.bodies) == leg
    q = np.column_stack([WHOLE, WHOLE])
    assert_allclose(mine.moment_arms(q), leg.moment_arms(q), atol=1e-3)


def test_they_do_from_frames_with_other_axes_too():
    mine = cd.replace_joints(LEG, curves(turned=1, q=lambda x: x), align="axes")
    assert strays(mine, LEG, "tibia", "patella") < 0.2


@pytest.mark.parametrize("q", [lambda x: x, lambda x: 3 - 2 * x - x**2 / 2])
def test_a_follower_alone_is_matched_by_its_whole_path(q):
    mine = cd.replace_joint(LEG, "cap", curves(q=q)["cap"])
    assert strays(mine, LEG, "patella") < 0.2
    assert mine.body("tibia") == LEG.body("tibia")


def test_a_follower_keeps_the_timing_that_was_measured():
    """This kneecap lags its knee by 0.1 rad, which matching its path alone would undo."""
    x = np.linspace(0.2, 1.2, 30)
    joints = {
        "knee": cd.SplineCurve.through(in_parent(LEG, "tibia", x), q=x),
        "cap": cd.SplineCurve.through(in_parent(LEG, "patella", x - 0.1), q=x),
    }
    geared = LEG.replace(couplings=[cd.Coupling("cap", "knee", cd.Polynomial([0.05, 0.9]))])
    mine = cd.replace_joints(geared, joints, align="bodies")
    assert apart(in_parent(mine, "patella", 0.05 + 0.9 * x), in_parent(LEG, "patella", x - 0.1)) < 1e-3


def test_a_follower_alone_whose_path_is_not_the_model_s_warns_of_its_timing():
    x = np.linspace(0.2, 1.2, 30)
    tilted = in_parent(LEG, "patella", x) @ [pose(turn=0.1 * t * Y) for t in x]
    with pytest.warns(cd.CondyleWarning, match="'cap' follows 'knee'.*timing is a guess.*fit_complex"):
        cd.replace_joint(LEG, "cap", cd.SplineCurve.through(tilted, q=x))


def test_a_bone_has_one_alignment_for_all_of_its_joints():
    """A kneecap that sits farther forward on the femur stays so. On its own, it would be moved back."""
    joints = curves(q=lambda x: x)
    x = np.radians(np.linspace(0, 60, 40))
    joints["cap"] = cd.SplineCurve.through(pose(0.008 * X) @ joints["cap"].transform(x[:, None]), q=x)
    assert strays(cd.replace_joint(LEG, "cap", joints["cap"]), LEG, "patella") < 0.1
    assert strays(cd.replace_joints(LEG, joints), LEG, "patella") > 0.5


def another_knee():
    x = np.linspace(0.3, 1.2, 25)
    own = [pose((0.002 * np.sin(4 * t), 0.001 * t**2, 0), (0.03 * np.cos(5 * t), 0.05 * t**2, 0)) for t in x]
    return cd.SplineCurve.through(in_parent(LEG, "tibia", x) @ own, q=x)


def test_past_the_seams_the_bone_goes_on_as_the_model_s_did():
    knee = another_knee()
    straight, mine = (cd.replace_joint(LEG, "knee", knee, beyond=way) for way in ("straight", "original"))
    low, high = straight.body("tibia").joint.domain[0]
    assert (low, high) == pytest.approx((0.3, 1.2), abs=0.01)
    inside = np.linspace(low, high, 200)
    assert apart(in_parent(mine, "tibia", inside), in_parent(straight, "tibia", inside)) < 3e-4
    for ends in (0, 0.1), (1.4, 2.1):
        (a, b), (c, d) = in_parent(mine, "tibia", ends), in_parent(LEG, "tibia", ends)
        # The displacement of the point at the knee, and the turn, are the model's.
        assert apart(b[None], (d @ np.linalg.inv(c) @ a)[None]) < 0.5
    assert apart(in_parent(straight, "tibia", [2.1]), in_parent(mine, "tibia", [2.1])) > 5


def test_the_seams_are_twice_differentiable():
    """Just past them, the joint still has the slope and the curvature with which the new one ends."""
    x = np.linspace(0.3, 1.2, 4)
    bulge = cd.Spline(x, 0.04 * (x - 0.7) ** 2, kind="fmm")
    knee = cd.Custom(
        [((*NONE, *X), bulge), ((*-Z, *NONE), cd.Polynomial([0, 1])), ((*Y, *NONE), bulge.scaled(9))]
    )
    mine = cd.replace_joint(LEG, "knee", knee, align="joint").body("tibia").joint
    for inside, outside in ([0.3 + 1e-9], [0.3 - 1e-4]), ([1.2 - 1e-9], [1.2 + 1e-4]):
        assert_allclose(mine.jacobian(outside), knee.jacobian(inside), atol=2e-4)
        assert_allclose(mine.hessian(outside), knee.hessian(inside), rtol=0.03, atol=3e-3)


def test_a_bone_that_ends_up_far_away_is_reported_in_millimetres_and_degrees():
    x = np.linspace(0, 1, 20)
    moved = cd.SplineCurve.through(pose(0.025 * X) @ in_parent(LEG, "tibia", x), q=x)
    with pytest.warns(
        cd.CondyleWarning, match=r"'knee' puts 'tibia' up to 25.0 mm \(at the joint\) and 0.0°"
    ):
        cd.replace_joint(LEG, "knee", moved, align="bodies")
    joints = curves(q=lambda x: x)
    joints["cap"] = cd.SplineCurve.through(
        joints["cap"].transform(x[:, None]) @ pose(turn=np.radians(25) * Z), q=x
    )
    with pytest.warns(cd.CondyleWarning, match="'cap' puts 'patella' up to .* mm .* and 25.0°"):
        cd.replace_joints(LEG, joints)


def test_a_slide_stays_a_distance():
    drawer = cd.Skeleton([cd.Body("drawer", joint=cd.Slider(X, limits=(0, 0.4)), mass=1)])
    s = np.linspace(0, 1, 10)
    path = [pose((0.5 + 0.2 * t, 0.3 + 0.002 * t**2, 0)) for t in s]
    mine = cd.replace_joint(drawer, "drawer", cd.SplineCurve.through(np.array(path), q=s))
    x = np.array([0, 0.1, 0.4])
    assert_allclose(in_parent(mine, "drawer", x)[:, 0, 3], x, atol=1e-9)
    assert np.ptp(in_parent(mine, "drawer", [0, 0.2])[:, 1, 3]) == pytest.approx(0.002, rel=0.01)


def test_what_is_doubtful_or_wrong_is_said():
    joints = curves(q=lambda x: x)
    short = cd.SplineCurve.through(
        joints["cap"].transform(np.linspace(0, 0.6, 20)[:, None]), q=np.linspace(0, 0.6, 20)
    )
    with pytest.warns(cd.CondyleWarning, match="taken to share one coordinate.*fit_complex"):
        cd.replace_joints(LEG, joints | {"cap": short})
    hinged = LEG.replace(bodies=[*LEG.bodies[:2], LEG.bodies[2].replace(joint=cd.Hinge(-Z, name="cap"))])
    with pytest.warns(cd.CondyleWarning) as caught:
        cd.replace_joints(hinged, joints)
    assert any("'cap' is no longer an angle" in str(each.message) for each in caught)
    for keywords, message in (
        ({"beyond": "flat"}, 'beyond must be "original" or "straight"'),
        ({"align": "best"}, "align must be"),
        ({"in_parent": NONE, "in_child": {"knee": NONE}}, "in_child must have a pose for each of"),
    ):
        with pytest.raises(cd.InputError, match=message):
            cd.replace_joints(LEG, joints, **keywords)
    with pytest.raises(cd.InputError, match="got none"):
        cd.replace_joints(LEG, {})


@pytest.fixture
def rajagopal(data):
    return load_quietly(data / "osim/Rajagopal2016.osim", meshes=False)


def arms(model, *muscles):
    """Moment arms about the right knee in millimetres, from 0 to 120°."""
    q = np.tile(model.neutral(), (len(WHOLE), 1))
    q[:, model.q_slice("knee_angle_r")] = q[:, model.q_slice("knee_angle_r_beta")] = WHOLE[:, None]
    rows = [model.muscle_names.index(name) for name in muscles]
    return -1e3 * model.moment_arms(q)[:, rows, model.v_slice("knee_angle_r").start]


def test_rajagopal_s_own_knee_is_fitted_and_put_back(rajagopal):
    tibia, patella = measured(rajagopal, ("tibia_r", "patella_r"), np.radians(np.linspace(0, 60, 60)))
    fit = cd.fit_complex({"walker_knee_r": tibia, "patellofemoral_r": patella}, progress=False)
    mine = cd.replace_joints(rajagopal, fit.joints)
    assert strays(mine, rajagopal, "tibia_r", "patella_r") < 0.2
    assert_allclose(arms(mine, *QUADRICEPS), arms(rajagopal, *QUADRICEPS), atol=1)
    alone = cd.replace_joint(rajagopal, "patellofemoral_r", cd.fit_curve(patella, progress=False).joint)
    assert strays(alone, rajagopal, "patella_r") < 0.5


def test_intervals_from_samples_cover_rajagopal_s_own_moment_arms(rajagopal):
    """The range of 39 samples is a 95 % interval. The poses have synthetic noise of 0.5 mm and 0.5°."""
    exact = measured(rajagopal, ("tibia_r", "patella_r"), np.radians(np.linspace(0, 60, 300)))
    truth, covered, errors, spreads = arms(rajagopal, *QUADRICEPS), [], [], []
    for seed in range(6):
        noise = np.random.default_rng(seed).normal(0, [[5e-4], [np.radians(0.5)]], (2, 300, 2, 3))
        tibia, patella = np.array(exact) @ [[pose(*each) for each in bone] for bone in noise]
        fit = cd.fit_complex({"walker_knee_r": tibia, "patellofemoral_r": patella}, progress=False)
        drawn = np.array([arms(cd.replace_joints(rajagopal, j), *QUADRICEPS) for j in fit.samples(39, seed)])
        covered.append((drawn.min(axis=0) < truth) & (truth < drawn.max(axis=0)))
        errors.append(arms(cd.replace_joints(rajagopal, fit.joints), *QUADRICEPS) - truth)
        spreads.append(drawn.std(axis=0))
    assert np.mean(covered, axis=(0, 1)).min() >= 0.85
    # Any interval would cover if it were wide enough.
    assert np.linalg.norm(spreads) < 3 * np.linalg.norm(errors)


@pytest.mark.parametrize("degrees", [60, 120])
@pytest.mark.parametrize("origin", [(0.3, 0.2, 0), (-0.3, 0.2, 0.1), (-0.3, -0.2, 0), (0.06, -0.33, 0.22)])
def test_a_kneecap_that_turns_back_is_fitted_from_a_far_origin(rajagopal, degrees, origin):
    """Seen from afar, its path has a sharp corner where the turning reverses."""
    poses = in_parent(rajagopal, "patella_r", np.radians(np.linspace(0, degrees, 100)))
    fit = cd.fit_curve(poses @ pose(origin), progress=False)
    assert apart(fit.joint.transform(fit.q) @ np.linalg.inv(pose(origin)), poses) < 0.2


def test_an_mri_knee_goes_into_rajagopal_and_on_to_opensim(rajagopal, data, tmp_path):
    tibia = np.load(data / "knee_dynamic_mri/relative_poses.npy").reshape(3, 60, 4, 4)[[0, 2]]
    patella = np.load(data / "knee_dynamic_mri/relative_poses_patella.npy").reshape(2, 60, 4, 4)
    fit = cd.fit_complex({"walker_knee_r": list(tibia), "patellofemoral_r": list(patella)}, progress=False)
    mine = cd.replace_joints(rajagopal, fit.joints)
    ours = arms(mine, "vasint_r")[:, 0]
    assert 10 < ours.min() < ours.max() < 70
    mine.save(tmp_path / "mine.osim", into=data / "osim/Rajagopal2016.osim")
    peer = OpenSimModel(tmp_path / "mine.osim")
    knee, muscle = peer.coordinates["knee_angle_r"], peer.model.getMuscles().get("vasint_r")
    assert knee.getMotionType() == peer.api.Coordinate.Rotational
    state = peer.model.initSystem()
    for angle, expected in zip(WHOLE[::6], ours[::6], strict=True):
        knee.setValue(state, angle)
        assert -1e3 * muscle.computeMomentArm(state, knee) == pytest.approx(expected, abs=0.1)
