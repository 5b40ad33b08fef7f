"""OpenSim's passive forces, contact, actuators on bodies and further constraints, against OpenSim."""

import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, load_quietly
from numpy.testing import assert_allclose
from osim_text import body, coordinate, item, joint, model, tags

RANGES = {"min_control": -1, "max_control": 2, "optimal_force": 3}
FRICTION = {"static_friction": 0.8, "dynamic_friction": 0.5, "viscous_friction": 0.3}
GEOMETRY = [
    item("ContactHalfSpace", "floor", socket_frame="/ground", location="0 -0.55 0", orientation="0.1 0 -1.5"),
    item("ContactSphere", "heel", socket_frame="/jointset/knee/outer", location="0.02 -0.1 0", radius=0.19),
    item("ContactSphere", "stone", socket_frame="/ground", location="0.3 -0.5 0.1", radius=0.1),
]


def hunt_crossley(*materials):
    parameters = "".join(tags(**{"HuntCrossleyForce::ContactParameters": tags(**each)}) for each in materials)
    holder = item("HuntCrossleyForce::ContactParametersSet", "contact_parameters", objects=parameters)
    return item("HuntCrossleyForce", "contact", holder, transition_velocity=0.3)


def limit(name, **ends):
    gains = {"upper_stiffness": 2, "lower_stiffness": 3, "damping": 0.1}
    return item("CoordinateLimitForce", f"{name}_limit", coordinate=name, **gains, **ends)


FORCES = {
    "limits": limit("flexion", upper_limit=2, lower_limit=-1, transition=8)
    + limit("slide", upper_limit=-0.2, lower_limit=0.1, transition=0.2),
    "bushing": item(
        "BushingForce",
        "bushing",
        socket_frame1="/jointset/hip/inner",
        socket_frame2="/jointset/knee/outer",
        rotational_stiffness="3 4 5",
        translational_stiffness="60 70 80",
        rotational_damping="0.3 0 0.5",
        translational_damping="6 7 8",
    ),
    "contact": hunt_crossley(
        {"geometry": "floor heel stone", "stiffness": 1e4, "dissipation": 0.7, **FRICTION}
    ),
    "materials": hunt_crossley(
        {"geometry": "floor stone", "stiffness": 1e4, "dissipation": 0.7, **FRICTION},
        {"geometry": "heel", "stiffness": 5e4, "dissipation": 0.2, **dict.fromkeys(FRICTION, 0.4)},
    ),
    "smooth": item(
        "SmoothSphereHalfSpaceForce",
        "smooth",
        socket_sphere="/contactgeometryset/heel",
        socket_half_space="/contactgeometryset/floor",
        stiffness=1e4,
        dissipation=2,
        transition_velocity=0.2,
        **FRICTION,
    ),
}
# OpenSim keeps the <defaults> of each file that it has read, so these state what other models would change.
ACTUATORS = [
    item(
        "PointActuator",
        "a",
        body="shank",
        point="0.1 0 0.2",
        direction="1 2 0",
        force_is_global="false",
        **RANGES,
    ),
    item("CoordinateActuator", "b", coordinate="flexion", **RANGES),
    item(
        "TorqueActuator", "c", bodyA="shank", bodyB="thigh", axis="0 2 1", torque_is_global="false", **RANGES
    ),
    item("TorqueActuator", "d", bodyA="ground", bodyB="shank", axis="1 0 1", **RANGES),
    item(
        "PointActuator",
        "e",
        body="thigh",
        point="0.1 0 0",
        direction="1 0 0",
        point_is_global="true",
        force_is_global="true",
        **RANGES,
    ),
]
CONSTRAINTS = {
    "line": item(
        "PointOnLineConstraint",
        "line",
        socket_line_body="/ground",
        socket_follower_body="/bodyset/shank",
        line_direction_vec="1 0.2 0.1",
        point_on_line="0.1 -0.6 0",
        point_on_follower="0 -0.1 0.05",
    ),
    "rod": item(
        "ConstantDistanceConstraint",
        "rod",
        socket_body_1="/ground",
        socket_body_2="/bodyset/shank",
        location_body_1="0.3 -0.5 0",
        location_body_2="0 -0.1 0.05",
        constant_distance=0.25,
    ),
}


def leg(write, **sets):
    joints = [
        joint("GimbalJoint", "hip", "ground", "thigh", ["flexion", "adduction", "rotation"]),
        joint(
            "PlanarJoint",
            "knee",
            "thigh",
            "shank",
            ["angle", "slide", coordinate("lift", range="-1 1", clamped="true")],
        ),
    ]
    return write(
        "leg.osim", model([body("thigh"), body("shank")], joints, ContactGeometrySet=GEOMETRY, **sets)
    )


def accelerations(peer, names, q, v, u=None):
    peer.set(names, q)
    for name, rate in zip(names, v, strict=True):
        peer.coordinates[name].setSpeedValue(peer.state, rate)
    peer.model.realizeVelocity(peer.state)
    if u is not None:
        peer.model.setControls(peer.state, peer.api.Vector(list(u)))
    peer.model.realizeAcceleration(peer.state)
    return np.array([peer.coordinates[name].getAccelerationValue(peer.state) for name in names])


def opensim_run(path, names, times, accuracy=1e-6):
    """The coordinates at each time, with no controllers, from the default pose and state."""
    peer = OpenSimModel(path)
    own = peer.model
    own.updControllerSet().clearAndDestroy()
    state = own.initSystem()
    own.equilibrateMuscles(state)
    manager = peer.api.Manager(own)
    manager.setIntegratorAccuracy(accuracy)
    manager.setWriteToStorage(False)
    manager.initialize(state)
    states = (manager.integrate(time) if time else state for time in times)
    return np.array([[own.getCoordinateSet().get(name).getValue(each) for name in names] for each in states])


@pytest.mark.parametrize("kind", FORCES)
def test_accelerations_are_opensim_s(write, kind):
    path = leg(write, ForceSet=[FORCES[kind]])
    skeleton, peer, rng = cd.load(path), OpenSimModel(path), np.random.default_rng(0)
    effect = 0
    # At higher speeds one contact of a force may let go, and OpenSim then drops the others too.
    for speed in np.geomspace(0.03, 0.7, 12):
        q, v = rng.normal(0, 0.1, 6), rng.normal(0, speed, 6)
        ours = skeleton.forward_dynamics(q, v)
        assert_allclose(ours, accelerations(peer, skeleton.coordinate_names, q, v), rtol=1e-8, atol=1e-8)
        effect += np.abs(ours - skeleton.forward_dynamics(q, v, passive=False)).max() > 0.1
    assert effect > 8


def test_actuators_on_bodies_take_their_commands_in_the_file_s_order(write):
    path, q, u = leg(write, ForceSet=ACTUATORS), np.linspace(-0.3, 0.4, 6), [0.5, -0.7, 1.3, 0.9, -0.4]
    skeleton = cd.load(path, clamped="posing")
    assert skeleton.command_names == list("abcde")
    ours = skeleton.simulate(1e-3, 1e-3, q=q, control={"u": u}, method="euler").v[1] / 1e-3
    assert_allclose(
        ours, accelerations(OpenSimModel(path), skeleton.coordinate_names, q, np.zeros(6), u), atol=1e-9
    )


@pytest.mark.parametrize("kind", CONSTRAINTS)
@pytest.mark.parametrize("method", ["sdirk2", "rk4"])
def test_constraints_hold_as_in_opensim(write, kind, method):
    path = leg(write, ConstraintSet=[CONSTRAINTS[kind]])
    skeleton = cd.load(path, clamped="posing")
    start, end = opensim_run(path, skeleton.coordinate_names, [0, 0.3])
    assert np.abs(end - start).max() > 0.1
    assert_allclose(skeleton.simulate(0.3, 5e-4, q=start, method=method).q[-1], end, atol=1e-4)


def test_a_scaled_copy_holds_every_part(write, tmp_path):
    forces = [FORCES["limits"], FORCES["bushing"], FORCES["contact"], *ACTUATORS]
    path = leg(write, ForceSet=forces, ConstraintSet=list(CONSTRAINTS.values()))
    scaled = cd.load(path, clamped="posing").scaled({"thigh": 1.2, "shank": 0.9})
    scaled.save(tmp_path / "scaled.osim", into=path)
    again = cd.load(tmp_path / "scaled.osim")
    assert again.body("shank").shapes[0].radius == pytest.approx(0.9 * 0.19)
    q, v = np.linspace(-0.1, 0.1, 6), np.linspace(0.3, -0.2, 6)
    assert_allclose(again.inverse_dynamics(q, v, v), scaled.inverse_dynamics(q, v, v), atol=1e-9)
    shank = scaled.body("shank")
    softer = scaled.replace(
        bodies=[scaled.bodies[0], shank.replace(shapes=[shank.shapes[0].replace(stiffness=1)])]
    )
    with pytest.warns(cd.CondyleWarning, match="contact shapes: heel"):
        softer.save(tmp_path / "softer.osim", into=path)


def test_clamped_must_be_a_known_word_for_an_opensim_model(write):
    with pytest.raises(cd.InputError, match="posing"):
        cd.load(leg(write), clamped=False)
    with pytest.raises(cd.InputError, match="OpenSim"):
        cd.parse_model("<mujoco/>", clamped="posing")


@pytest.mark.parametrize("name", ["ToyLandingModel", "WalkerModel"])
def test_published_models_meet_the_ground_as_in_opensim(data, write, name):
    # From its own height, the landing model would still be in the air at the end.
    text = (data / "osim" / f"{name}.osim").read_text()
    path = write("model.osim", text.replace("<default_value>1.6699999999999999<", "<default_value>1.35<"))
    skeleton = load_quietly(path, clamped="posing", meshes=False)
    assert not any("forces" in line for line in skeleton.left_out)
    run = skeleton.simulate(0.3, 5e-4, record_every=20)
    assert any(run.contacts[:22])
    errors = np.abs(run.q - opensim_run(path, skeleton.coordinate_names, run.t, 1e-4)).max(axis=0)
    is_length = np.equal(skeleton.coordinate_units, "m")
    assert np.degrees(errors[~is_length]).max() < 1
    assert errors[is_length].max() < 1e-3
