"""Muscles and ligaments from OpenSim files, against OpenSim."""

from itertools import pairwise

import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, load_quietly
from numpy.testing import assert_allclose
from osim_text import body, coordinate, function, item, joint, model, tags

pytestmark = pytest.mark.filterwarnings("ignore:muscle.*no equilibrium")

SIZES = {"max_isometric_force": 800, "optimal_fiber_length": 0.2, "tendon_slack_length": 0.3}
PENNATE = SIZES | {"pennation_angle_at_optimal": 0.3}


def point(name, frame, location):
    return item("PathPoint", name, socket_parent_frame=frame, location=location)


def path(*wraps):
    points = point("origin", "/ground", "0.02 0.21 0.01") + point(
        "insertion", "/bodyset/arm", "0.03 -0.02 0.01"
    )
    uses = "".join(item("PathWrap", f"over_{name}", wrap_object=name) for name in wraps)
    return item("GeometryPath", "path", PathPointSet=tags(objects=points), PathWrapSet=tags(objects=uses))


def arm(*forces, obstacles=""):
    """A body on a pin, about half a metre below the origin of `path`."""
    return model(
        [body("arm")],
        [joint("PinJoint", "pin", "ground", "arm", [coordinate("turn", range="-3 3")])],
        extra=item("Ground", "ground", WrapObjectSet=tags(objects=obstacles)),
        ForceSet=forces,
    )


def at(peer, names, q, v):
    peer.set(names, q)
    for name, rate in zip(names, v, strict=True):
        peer.coordinates[name].setSpeedValue(peer.state, rate)
    peer.model.realizeVelocity(peer.state)
    return list(peer.model.getMuscles())


def measured_length(muscle, state):
    """The length of the path that OpenSim finds.

    With several wraps, its `getLength` takes the straight pieces from its first round over them, and the arcs
    from its last. This puts the last round's straight pieces in their place.
    """
    path, length = muscle.getGeometryPath(), muscle.getLength(state)
    if path.getWrapSet().getSize() < 2:
        return length
    points = [path.getCurrentPath(state).get(k) for k in range(path.getCurrentPath(state).getSize())]
    first = [each.getLocationInGround(state) for each in points]
    last = [
        each.getParentFrame().findStationLocationInGround(state, each.getLocation(state)) for each in points
    ]
    wraps = [each.getWrapObject() and each.getWrapObject().getName() for each in points]
    straight = [not a or a != b for a, b in pairwise(wraps)]
    stale, fresh = (
        np.linalg.norm(np.diff([at.to_numpy() for at in own], axis=0), axis=1) for own in (first, last)
    )
    return length + (fresh - stale)[straight].sum()


def equilibrium_forces(peer, muscles, activations):
    for muscle, activation in zip(muscles, activations, strict=True):
        muscle.setActivation(peer.state, activation)
    peer.model.equilibrateMuscles(peer.state)
    peer.model.realizeDynamics(peer.state)
    return np.array([muscle.getTendonForce(peer.state) for muscle in muscles])


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        ("gait2392_thelen2003muscle", [1]),
        ("subject01", [1]),
        ("Rajagopal2016", [1, 1]),
        ("arm26", [1, 1, 0.9]),
        ("ThoracoscapularShoulderModel", [1, 1, 0.95]),
    ],
)
def test_published_models_match_opensim(data, name, shares):
    """Without wraps, over cylinders and spheres, and over ellipsoids. docs/muscles.md explains the misses."""
    file = data / "osim" / f"{name}.osim"
    skeleton, peer = load_quietly(file, meshes=False), OpenSimModel(file)
    assert skeleton.muscle_names == [muscle.getName() for muscle in peer.model.getMuscles()]
    rng, still, errors = np.random.default_rng(0), np.zeros(skeleton.nv), []
    ranges = np.array([(each.getRangeMin(), each.getRangeMax()) for each in peer.coordinates.values()])
    strongest = np.array([muscle.max_force for muscle in skeleton.muscles])
    for draw in range(60):
        q = rng.uniform(*ranges.T)
        for coupling in skeleton.couplings:
            q[skeleton.q_slice(coupling.follower)] = coupling.function(q[skeleton.q_slice(coupling.leader)])
        muscles = at(peer, skeleton.coordinate_names, q, still)
        errors.append(
            np.abs(skeleton.muscle_lengths(q) - [measured_length(each, peer.state) for each in muscles])
        )
        if draw < 4:
            agree = (
                np.abs(skeleton.muscle_lengths(q) - [each.getLength(peer.state) for each in muscles]) < 1e-7
            )
            activations = rng.uniform(0.02, 1, len(muscles))
            miss = skeleton.muscle_forces(q, still, activations) - equilibrium_forces(
                peer, muscles, activations
            )
            assert np.abs(miss / strongest)[agree].max() < 1e-4
    shapes = [
        [type(each.shape) for each in muscle.path if isinstance(each, cd.Wrap)] for muscle in skeleton.muscles
    ]
    groups = np.array([bool(own) + (cd.Ellipsoid in own) for own in shapes])
    for group, share in enumerate(shares):
        assert (np.array(errors)[:, groups == group] < (1e-9, 6e-4, 2e-3)[group]).mean() >= share


def test_moment_arms_match_through_spline_joints_and_moving_points(data):
    file = data / "osim/gait2392_thelen2003muscle.osim"
    skeleton, peer = load_quietly(file, meshes=False), OpenSimModel(file)
    q, knee = skeleton.neutral(), skeleton.v_slice("knee_angle_r").start
    q[knee] = -0.9
    muscles = at(peer, skeleton.coordinate_names, q, 0 * q)
    theirs = [each.computeMomentArm(peer.state, peer.coordinates["knee_angle_r"]) for each in muscles]
    assert_allclose(skeleton.moment_arms(q)[:, knee], theirs, atol=1e-9)


BENT = item(
    "FiberForceLengthCurve",
    "passive",
    strain_at_zero_force=-0.1,
    strain_at_one_norm_force=0.5,
    stiffness_at_low_force=0.3,
    stiffness_at_one_norm_force=4,
    curviness=0.6,
)
MUSCLES = {
    "thelen": ("Thelen2003Muscle", "", {"FmaxTendonStrain": 0.06, "Af": 0.3, "Flen": 1.8}),
    "millard": ("Millard2012EquilibriumMuscle", BENT, {}),
    "undamped": ("Millard2012EquilibriumMuscle", "", {"fiber_damping": 0}),
    "rigid": ("Millard2012EquilibriumMuscle", "", {"ignore_tendon_compliance": "true"}),
    "de_groote": ("DeGrooteFregly2016Muscle", "", {"active_force_width_scale": 1.5, "fiber_damping": 0.01}),
    "rigid_de_groote": ("DeGrooteFregly2016Muscle", "", {"ignore_tendon_compliance": "true"}),
    "schutte": ("Schutte1993Muscle_Deprecated", "", {}),
}


@pytest.mark.parametrize("name", MUSCLES)
def test_each_model_of_muscle_matches(write, name):
    kind, inner, properties = MUSCLES[name]
    file = write("arm.osim", arm(item(kind, name, path(), inner, **PENNATE, **properties)))
    skeleton, peer = cd.load(file), OpenSimModel(file)
    # OpenSim finds the equilibrium of the other models at rest, whatever the speed.
    moves = name in ("thelen", "rigid", "rigid_de_groote")
    for q, v, activation in [(-2, 20, 0.2), (0, -9, 1), (1, 12, 0.6), (2.5, -60, 0.05)]:
        theirs = equilibrium_forces(peer, at(peer, ["turn"], [q], [v * moves]), [activation])
        assert_allclose(skeleton.muscle_forces(q, v * moves, activation), theirs, atol=0.08)


@pytest.mark.parametrize("quadrant", ["all", "x", "-x", "-y"])
def test_a_torus_holds_a_path_as_in_opensim(write, quadrant):
    ring = item(
        "WrapTorus",
        "ring",
        translation="0.075 -0.1 0",
        xyz_body_rotation="1.4 0.1 0",
        inner_radius=0.01,
        outer_radius=0.03,
        quadrant=quadrant,
    )
    file = write("arm.osim", arm(item("Thelen2003Muscle", "m", path("ring"), **SIZES), obstacles=ring))
    skeleton, peer = cd.load(file), OpenSimModel(file)
    angles = np.linspace(-3, 3, 25)
    theirs = [at(peer, ["turn"], [q], [0])[0].getLength(peer.state) for q in angles]
    assert_allclose(skeleton.muscle_lengths(angles[:, None])[:, 0], theirs, atol=2e-3)


@pytest.mark.parametrize(
    "ligament",
    [
        item("Ligament", "band", path(), resting_length=0.48, pcsa_force=900),
        item(
            "Ligament",
            "band",
            path(),
            resting_length=0.4,
            pcsa_force=900,
            force_length_curve=function("PolynomialFunction", coefficients="2 -3 1"),
        ),
        item(
            "Blankevoort1991Ligament",
            "band",
            path(),
            slack_length=0.49,
            linear_stiffness=900,
            damping_coefficient=0,
        ),
    ],
    ids=["spline", "polynomial", "toe"],
)
def test_ligaments_pull_as_in_opensim(write, ligament):
    file = write("arm.osim", arm(ligament))
    skeleton, peer = cd.load(file), OpenSimModel(file)
    for q in np.linspace(-3, 3, 9):
        at(peer, ["turn"], [q], [0])
        peer.model.realizeAcceleration(peer.state)
        theirs = peer.coordinates["turn"].getAccelerationValue(peer.state)
        assert_allclose(skeleton.forward_dynamics(q, 0), theirs, atol=1e-8)


def test_path_springs_and_path_actuators_pull_as_in_opensim(write):
    spring = item("PathSpring", "band", path(), resting_length=0.48, stiffness=900, dissipation=0.4)
    motor = item("PathActuator", "cable", path(), optimal_force=20, min_control=0)
    file = write("arm.osim", arm(spring, motor))
    skeleton, peer = cd.load(file), OpenSimModel(file)
    assert skeleton.command_names == ["cable"]
    for q, v in zip(np.linspace(-3, 3, 9), np.linspace(-20, 30, 9), strict=True):
        at(peer, ["turn"], [q], [v])
        peer.model.setControls(peer.state, peer.api.Vector(1, 7.0))
        peer.model.realizeAcceleration(peer.state)
        simulation = cd.Simulation(skeleton, 1e-8, q=q, v=v)
        simulation.step(u=[7.0])
        theirs = peer.coordinates["turn"].getAccelerationValue(peer.state)
        assert_allclose((simulation.v - v) / 1e-8, theirs, rtol=1e-3)
    band, cable = skeleton.ligaments[0].replace(stiffness=50), skeleton.muscles[0].replace(max_force=3)
    copy = file.with_name("copy.osim")
    skeleton.replace(ligaments=[band], muscles=[cable]).save(copy, into=file)
    assert cd.load(copy).ligaments + cd.load(copy).muscles == (band, cable)
    with pytest.warns(cd.CondyleWarning, match="path actuators that cannot push.*cable"):
        cd.load(write("free.osim", arm(item("PathActuator", "cable", path()))))


def test_a_muscle_that_cannot_be_made_is_left_out_with_the_reason(write):
    ball = item("WrapSphere", "ball", translation="0 0.2 0", radius=0.05)
    muscles = [
        item("Thelen2003Muscle", "weak", path(), max_isometric_force=0),
        item("Thelen2003Muscle", "lost", path("nothing")),
        item("Thelen2003Muscle", "homeless", path().replace("/bodyset/arm", "/bodyset/leg")),
        item("Delp1990Muscle_Deprecated", "old", path()),
        item("Thelen2003Muscle", "buried", path("ball")),
    ]
    with pytest.warns(cd.CondyleWarning, match="inside its wrap.*: buried"):
        skeleton = cd.load(write("arm.osim", arm(*muscles, obstacles=ball)))
    assert skeleton.muscle_names == ["buried"]
    listed = "\n".join(skeleton.left_out)
    for words in ("'weak': max_force must be", "wrap object 'nothing': lost", "homeless", "Deprecated): old"):
        assert words in listed
