import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, against_opensim, load_quietly
from numpy.testing import assert_allclose
from osim_text import LINEAR, body, coordinate, function, item, joint, model, old_body, spatial, tags

POINTS = {"x": "-1 -0.6 0.1 0.3 0.9", "y": "0.2 -0.1 0.05 0.3 0.1"}
STANDARD = {
    "WeldJoint": (0, {}),
    "PinJoint": (1, {}),
    "SliderJoint": (1, {}),
    "UniversalJoint": (2, {}),
    "GimbalJoint": (3, {}),
    "BallJoint": (3, {}),
    "PlanarJoint": (3, {}),
    "FreeJoint": (6, {}),
    "EllipsoidJoint": (3, {"radii_x_y_z": "0.07 0.15 0.11"}),
    "ScapulothoracicJoint": (
        4,
        {
            "thoracic_ellipsoid_radii_x_y_z": "0.07 0.15 0.11",
            "scapula_winging_axis_origin": "0.03 -0.02",
            "scapula_winging_axis_direction": 0.4,
        },
    ),
}
FUNCTIONS = {
    "line": function("LinearFunction", coefficients="-0.7 0.2"),
    "polynomial": function("PolynomialFunction", coefficients="0.1 -0.3 0.5 0.2"),
    "multivariate": function(
        "MultivariatePolynomialFunction", coefficients="0.1 -0.3 0.5", dimension=1, order=2
    ),
    "simm": function("SimmSpline", **POINTS),
    "simm of 3": function("SimmSpline", x="-1 0 0.5", y="0.2 0 0.3"),
    "simm of 2": function("SimmSpline", x="-1 0.5", y="0.2 0.3"),
    "old name": function("NaturalCubicSpline", **POINTS),
    "piecewise": function("PiecewiseLinearFunction", **POINTS),
    "gcv": function(
        "GCVSpline", half_order=2, error_variance=0, **POINTS, weights="1 1 1 1 1", coefficients="0 0 0 0 0"
    ),
    "multiplier": function("MultiplierFunction", function=function("SimmSpline", **POINTS), scale=-1.3),
}


def agrees(path):
    skeleton = load_quietly(path)
    poses, masses = against_opensim(skeleton, path)
    assert poses < 1e-12
    assert masses < 1e-11
    return skeleton


@pytest.mark.parametrize(
    "name", ["gait2392_thelen2003muscle", "subject01", "ThoracoscapularShoulderModel", "subject1_abdbonepin"]
)
def test_published_models_match_opensim(data, name):
    path = data / "osim" / f"{name}.osim"
    skeleton, peer = agrees(path), OpenSimModel(path)
    assert skeleton.coordinate_names == list(peer.coordinates)
    defaults = np.concatenate([each.joint.neutral for each in skeleton.bodies])
    assert_allclose(defaults, [each.get_default_value() for each in peer.coordinates.values()], atol=1e-12)
    peer.set(skeleton.coordinate_names, defaults)
    theirs = [marker.getLocationInGround(peer.state).to_numpy() for marker in peer.model.getMarkerSet()]
    assert_allclose(skeleton.marker_positions(defaults), np.reshape(theirs, (-1, 3)), atol=1e-12)
    assert len(skeleton.loops) == ("scapula" in skeleton.body_names)
    listed = ", ".join([*skeleton.left_out, *skeleton.muscle_names, *(f.name for f in skeleton.limit_forces)])
    assert all(force.getName() in listed for force in peer.model.getForceSet())


@pytest.mark.parametrize("kind", STANDARD)
def test_every_standard_joint_in_both_formats(write, kind):
    count, properties = STANDARD[kind]
    names = [f"c{k}" for k in range(count)]
    joints = [
        joint("PinJoint", "root", "ground", "a", ["r"]),
        joint(kind, "j", "a", "b", names, **properties),
    ]
    assert agrees(write("new.osim", model([body("b"), body("a")], joints))).coordinate_names == ["r", *names]
    bodies = [
        old_body("ground"),
        old_body("a", "PinJoint", "ground", ["r"]),
        old_body("b", kind, "a", names, **properties),
    ]
    agrees(write("old.osim", model(bodies, version=30000)))


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_every_function_on_oblique_axes_and_beyond_its_ends(write, kind):
    transform = spatial(
        rotation1=("b", "0 2 1", LINEAR),
        rotation2=("a", "1 0.2 0", FUNCTIONS[kind]),
        rotation3=("", "0.1 0 1", function("Constant", value=0.3)),
        translation1=("b", "3 1 0", FUNCTIONS[kind]),
        translation2=("a", "0 1 1", LINEAR),
        translation3=("", "0 0 2", function("Constant", value=0.1)),
    )
    agrees(
        write("f.osim", model([body("x")], [joint("CustomJoint", "j", "ground", "x", ["a", "b"], transform)]))
    )


def test_a_line_in_two_coordinates(write):
    plane = function("LinearFunction", coefficients="0.5 -2 0.1")
    transform = spatial(rotation1=("a", "1 0 0", LINEAR), rotation2=("a b", "0 1 0", plane))
    agrees(
        write("f.osim", model([body("x")], [joint("CustomJoint", "j", "ground", "x", ["a", "b"], transform)]))
    )


def test_joints_that_point_towards_the_ground_and_bodies_with_none(write):
    back = item(
        "UniversalJoint",
        "back",
        socket_parent_frame="/bodyset/b",
        socket_child_frame="/bodyset/a",
        coordinates=coordinate("u") + coordinate("w"),
    )
    joints = [joint("PinJoint", "root", "ground", "a", ["r"]), back]
    assert agrees(write("r.osim", model([body("a"), body("b")], joints))).body("b").parent == "a"
    assert agrees(write("free.osim", model([body("loose")]))).nv == 6


@pytest.mark.parametrize("version", [20302, 30000])
def test_old_files_reverse_joints_and_take_values_from_defaults(write, version):
    bodies = [
        old_body("ground"),
        old_body("a", "PinJoint", "ground", ["r"]),
        old_body("b", "PlanarJoint", "a", "xyz", reverse="true"),
    ]
    agrees(write("r.osim", model(bodies, version=version)))
    defaults = tags(defaults=item("CoordinateActuator", "default", optimal_force=300))
    text = model(
        bodies, version=version, extra=defaults, ForceSet=[item("CoordinateActuator", "m", coordinate="r")]
    )
    assert cd.parse_model(text).actuators[0].gear == 300


def test_frames_on_frames_and_on_stations(write):
    stations = "".join(
        item("Station", name, socket_parent_frame="..", location=at)
        for name, at in {"p": "0.1 0 0", "q": "0 0.2 0.1", "s": "0 0 -0.3"}.items()
    )
    sockets = {
        f"socket_{key}": f"../{name}"
        for key, name in {"point_a": "p", "point_b": "q", "point_c": "s", "origin_point": "q"}.items()
    }
    frames = item("StationDefinedFrame", "triangle", **sockets, ab_axis="-z", ab_x_ac_axis="+x")
    frames += item(
        "PhysicalOffsetFrame",
        "lug",
        socket_parent="../triangle",
        translation="0.1 0.2 0",
        orientation="1 0 2",
    )
    hinge = item(
        "PinJoint",
        "j",
        socket_parent_frame="/bodyset/a/lug",
        socket_child_frame="../../bodyset/b",
        coordinates=coordinate("c"),
    )
    bodies = [body("a", tags(components=stations + frames)), body("b")]
    agrees(write("s.osim", model(bodies, [joint("PinJoint", "root", "ground", "a", ["r"]), hinge])))


def test_a_massless_body_between_two_joints(write):
    joints = [joint("SliderJoint", "j", "ground", "a", ["x"]), joint("PinJoint", "k", "a", "b", ["y"])]
    path = write("m.osim", model([body("a", mass=0), body("b")], joints))
    with pytest.warns(cd.CondyleWarning, match="inertia but no mass.*: a"):
        assert agrees(path) == cd.load(path)


def test_an_old_file_s_inertia_is_rounded_as_opensim_rounds_it(write):
    bodies = [old_body("ground"), old_body("a", "BallJoint", "ground", "xyz")]
    text = model(bodies, version=30000).replace("<inertia_xx>0.03<", "<inertia_xx>0.034567891<")
    assert agrees(write("old.osim", text)).bodies[0].inertia[0, 0] == 0.0345679


def pendulum(settings=None, **sets):
    return model(
        [body("a")], [joint("PinJoint", "j", "ground", "a", [coordinate("x", **settings or {})])], **sets
    )


def test_a_set_in_a_file_of_its_own_is_read_or_listed(write):
    spring = item("SpringGeneralizedForce", "s", coordinate="x", stiffness=3, rest_length=1)
    path = write("m.osim", pendulum(extra='<ForceSet file="more/forces.xml"/>'))
    with pytest.warns(cd.CondyleWarning, match="not found: more/forces.xml"):
        cd.load(path)
    document = '<OpenSimDocument Version="40000">{}</OpenSimDocument>'.format
    write("more/forces.xml", document(item("ForceSet", "forceset", objects=spring)))
    skeleton = cd.load(path)
    assert skeleton == cd.parse_model(pendulum(ForceSet=[spring]))
    assert_allclose(skeleton.forward_dynamics(0.2, 0), accelerations(OpenSimModel(path), ["x"], [0.2], [0]))
    with pytest.warns(cd.CondyleWarning, match="copied beside it: more/forces.xml"):
        skeleton.save(write("elsewhere/copy.osim", ""), into=path)
    write("more/forces.xml", document(item("ForceSet", "f", objects='<ForceSet file="more/forces.xml"/>')))
    with pytest.raises(cd.FileFormatError, match="forces.xml, line 1.*cycle"):
        cd.load(path)


def test_a_joint_in_a_file_of_its_own_is_not_replaced(write):
    write("joints.xml", item("JointSet", "jointset", objects=joint("PinJoint", "j", "ground", "a", ["x"])))
    path = write("m.osim", model([body("a")], extra='<JointSet file="joints.xml"/>'))
    assert cd.load(path) == cd.parse_model(pendulum())
    with pytest.raises(cd.ModelError, match="'j' is kept in .*joints.xml"):
        cd.Hinge((0, 0.1, 1)).save("new.osim", into=path, replace="j", align="joint")


@pytest.mark.parametrize(
    "kind", ["BallJoint", "FreeJoint", "EllipsoidJoint", "ScapulothoracicJoint", "GimbalJoint"]
)
def test_a_force_on_a_coordinate_acts_as_in_opensim_or_is_listed(write, kind):
    count, properties = STANDARD[kind]
    names, q = [f"c{k}" for k in range(count)], np.linspace(0.3, 0.8, count)
    for name in names:
        spring = item("SpringGeneralizedForce", "s", coordinate=name, stiffness=3)
        joints = [joint(kind, "j", "ground", "a", names, **properties)]
        path = write("f.osim", model([body("a")], joints, ForceSet=[spring]))
        skeleton, peer = load_quietly(path), OpenSimModel(path)
        accelerations(peer, names, q, 0 * q)
        theirs = peer.state.getQDotDot().to_numpy()[[peer.slots[each] for each in names]]
        assert np.allclose(skeleton.forward_dynamics(q, 0 * q), theirs) == (skeleton.left_out == ())


def test_a_coordinate_that_moves_nothing_is_kept_and_locked(write):
    flat = function("SimmSpline", x="0 1", y="0 0")
    axes = spatial(rotation3=("x", "0 0 1", LINEAR), translation1=("y", "1 0 0", flat))
    path = write("idle.osim", model([body("a")], [joint("CustomJoint", "j", "ground", "a", "xyz", axes)]))
    with pytest.warns(cd.CondyleWarning, match="move nothing.*: y, z"):
        skeleton = cd.load(path)
    assert skeleton == agrees(path)
    assert_allclose(
        skeleton.simulate(0.1, 0.01).q[:, 0], cd.parse_model(pendulum()).simulate(0.1, 0.01).q[:, 0]
    )


@pytest.mark.parametrize("unknown", ["NaN", "-nan(ind)", "-1.#IND"])
def test_markers_and_geometry_without_numbers_do_not_stop_dynamics(unknown):
    three = " ".join([unknown] * 3)
    brick = tags(attached_geometry=item("Brick", "bone", scale_factors=three))
    markers = [item("Marker", "unseen", socket_parent_frame="/bodyset/a", location=three)]
    with pytest.warns(cd.CondyleWarning, match="(?s)scale_factors of 'bone'.*unknown: unseen"):
        skeleton = cd.parse_model(model([body("a", brick)], MarkerSet=markers))
    assert (skeleton.mass, skeleton.markers, skeleton.bodies[0].shapes) == (2, (), ())


def test_default_speeds_and_negative_springs_are_listed():
    forces = [
        item("SpringGeneralizedForce", "pusher", coordinate="x", stiffness=-3),
        item("CoordinateActuator", "reserve", coordinate="x", min_control="-1.#INF", max_control="1.#INF"),
    ]
    with pytest.warns(cd.CondyleWarning, match="(?s)default speeds.*: x.*pusher"):
        skeleton = cd.parse_model(pendulum({"default_speed_value": 2}, ForceSet=forces))
    assert (skeleton.bodies[0].joint.stiffness[0], skeleton.actuators[0].range) == (0, None)


def test_a_coupler_with_a_constant_holds_its_follower_and_warns():
    joints = [joint("PinJoint", "j", "ground", "a", ["x"]), joint("PinJoint", "k", "a", "b", ["y"])]
    ends = {"independent_coordinate_names": "x", "dependent_coordinate_name": "y"}
    law = function("Constant", value=0.1)
    coupler = item("CoordinateCouplerConstraint", "c", coupled_coordinates_function=law, **ends)
    with pytest.warns(cd.CondyleWarning, match="the leader in OpenSim: c"):
        skeleton = cd.parse_model(model([body("a"), body("b")], joints, ConstraintSet=[coupler]))
    assert_allclose(skeleton.neutral(), [0, 0.1])


def test_a_joint_that_closes_a_loop_keeps_its_coordinate_and_the_mass():
    flat = {"at": "0.01 0.02 0", "turn": "0 0 0"}
    joints = [
        joint("PinJoint", name, parent, child, [name], **flat)
        for name, parent, child in [("p", "ground", "a"), ("q", "a", "b"), ("r", "ground", "b")]
    ]
    skeleton = cd.parse_model(model([body("a"), body("b")], joints))
    assert (skeleton.coordinate_names, skeleton.mass) == (["p", "q", "r"], 4)
    p, q, r = skeleton.assemble([0.3, 0.2, 0.1])
    assert p + q == pytest.approx(r)


def test_a_repeated_coordinate_name_is_numbered():
    joints = [joint("PinJoint", "j", "ground", "a", ["c"]), joint("PinJoint", "k", "a", "b", ["c"])]
    with pytest.warns(cd.CondyleWarning, match="name was taken.*c_2"):
        assert cd.parse_model(model([body("a"), body("b")], joints)).coordinate_names == ["c", "c_2"]


def accelerations(peer, names, q, v):
    peer.set(names, q)
    for name, speed in zip(names, v, strict=True):
        peer.coordinates[name].setSpeedValue(peer.state, speed)
    peer.model.realizeAcceleration(peer.state)
    return [peer.coordinates[name].getAccelerationValue(peer.state) for name in names]


@pytest.mark.parametrize(
    "constraint",
    [
        item(
            "PointConstraint",
            "c",
            socket_body_1="/jointset/k/inner",
            socket_body_2="/ground",
            location_body_1="0.1 0 0",
            location_body_2="0.2 -0.5 0",
        ),
        item("WeldConstraint", "c", socket_frame1="/jointset/j/inner", socket_frame2="/jointset/k/outer"),
        item(
            "CoordinateCouplerConstraint",
            "c",
            coupled_coordinates_function=FUNCTIONS["simm"],
            independent_coordinate_names="s",
            dependent_coordinate_name="r1",
            scale_factor=0.5,
        ),
    ],
    ids=["point", "weld", "coupler"],
)
def test_constraints_and_springs_accelerate_as_in_opensim(write, constraint):
    directions = ["1 0 0", "0 1 0", "0 0 1"]
    axes = {
        f"{kind}{k + 1}": (f"{kind[0]}{k}", directions[k], LINEAR)
        for kind in ("rotation", "translation")
        for k in range(3)
    }
    joints = [
        joint("CustomJoint", "j", "ground", "a", [used for used, *_ in axes.values()], spatial(**axes)),
        joint("PinJoint", "k", "a", "b", ["s"]),
    ]
    forces = [
        item("SpringGeneralizedForce", "f", coordinate="s", stiffness=3, rest_length=0.1, viscosity=0.2),
        item("SpringGeneralizedForce", "g", coordinate="s", stiffness=1, rest_length=-0.4),
        item("SpringGeneralizedForce", "off", coordinate="s", stiffness=9, appliesForce="false"),
        item(
            "PointToPointSpring",
            "h",
            socket_body1="/ground",
            socket_body2="/jointset/k/outer",
            point1="0 1 0",
            point2="0.1 0 0",
            stiffness=20,
            rest_length=0.3,
        ),
    ]
    path = write("c.osim", model([body("a"), body("b")], joints, ConstraintSet=[constraint], ForceSet=forces))
    with pytest.warns(cd.CondyleWarning, match="points on an offset frame.*h"):
        skeleton = cd.load(path)
    peer = OpenSimModel(path)
    q = skeleton.assemble(np.full(7, 0.2))
    v = skeleton.assemble_velocity(q, np.linspace(-1, 1, 7))
    assert_allclose(
        skeleton.forward_dynamics(q, v), accelerations(peer, skeleton.coordinate_names, q, v), atol=1e-7
    )
    assert np.abs(peer.state.getQErr().to_numpy()).max() < 1e-9


def test_coordinates_keep_their_settings_and_the_rest_is_listed(leg_file):
    with pytest.warns(cd.CondyleWarning, match="forces .PrescribedForce.: push") as caught:
        leg = cd.load(leg_file)
    assert len(caught) == 1
    assert leg.left_out == ("forces (PrescribedForce): push",)
    assert leg.muscle_names == ["vastus"]
    assert leg.neutral()[0] == 0.2
    assert leg.body("thigh").joint.locked.tolist() == [False, False, True]
    assert leg.body("shank").joint.limits.tolist() == [[-2, 0.1]]
    assert leg.actuator_matrix[:, 0].tolist() == [50, 0, 0, 0, 0]
    assert_allclose(leg.gravity, [0, -9.80665, 0])
    assert_allclose(leg.markers[0].position, [0.01, -0.38, 0])
    assert_allclose(leg.body("thigh").shapes[0].size, [0.04, 0.4, 0.04])


def test_what_is_not_understood_is_named_in_one_warning():
    wave = spatial(rotation1=("w", "1 0 0", function("Sine", amplitude=1)))
    joints = [
        joint("FutureJoint", "novel", "ground", "a", ["n"]),
        joint("CustomJoint", "wavy", "a", "b", ["w"], wave),
        joint("PinJoint", "driven", "b", "c", [coordinate("clock", prescribed="true")]),
    ]
    text = model(
        [body("a"), body("b"), body("c", inertia="1 1 5 0 0 0")],
        joints,
        extra=tags(components=item("Plugin::Magnet", "magnet")),
        ConstraintSet=[item("RollingOnSurfaceConstraint", "rolls")],
        ForceSet=[item("CoordinateActuator", "orphan", coordinate="n"), item("HuntCrossleyForce", "sole")],
        MarkerSet=[item("Marker", "stray", socket_parent_frame="/bodyset/gone")],
        ControllerSet=[item("PrescribedController", "brain")],
    )
    with pytest.warns(cd.CondyleWarning, match="no real body has, used as written: c") as caught:
        skeleton = cd.parse_model(text)
    assert (len(caught), skeleton.nv) == (1, 1)
    for name in ("novel", "wavy", "clock", "magnet", "rolls", "orphan", "sole", "brain", "stray"):
        assert name in str(caught[0].message)
        assert any(name in line for line in skeleton.left_out)


def test_what_real_files_hold_against_the_rules_of_xml(write, leg_file):
    dirt = b"<credits>Smith & Jones, 829\x96840\x1a \x81</credits><!-- a -- b --><HeadedBy::Tag/><BodySet"
    dirty = write("dirty.osim", b"\n" + leg_file.read_bytes().replace(b"<BodySet", dirt))
    assert load_quietly(dirty) == load_quietly(leg_file)


def test_bones_are_read_from_the_geometry_folder(write):
    array = '<DataArray Name="{}" format="ascii">{}</DataArray>'.format
    piece = tags(
        Points=array("p", "0 0 0 1 0 0 1 1 0 0 1 0 0 0 1"),
        Polys=array("connectivity", "0 1 2 3 0 1 4") + array("offsets", "4 7"),
    )
    write("Geometry/bone.vtp", tags(VTKFile=tags(PolyData=tags(Piece=piece))))
    mesh = tags(attached_geometry=item("Mesh", "m", mesh_file="bone.vtp", scale_factors="1 2 3"))
    shape = cd.load(write("b.osim", model([body("a", mesh)]))).bodies[0].shapes[0]
    assert shape.faces.tolist() == [[0, 1, 2], [0, 2, 3], [0, 1, 4]]
    assert (shape.vertices.max(axis=0).tolist(), shape.collide) == ([1, 2, 3], False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('Version="40000"', 'Version="10600"', "line 2.*format 10600 is not read"),
        ("<mass>0.1<", "<mass>NaN<", "line 7.*the mass of 'cap' must hold numbers"),
        ("<mass>0.1<", "<mass>-1<", "line 7.*'cap'.*mass must be at least 0"),
        ("/bodyset/cap<", "/bodyset/hat<", "names no frame: '/bodyset/hat'"),
        ("/bodyset/cap<", "../outer<", "in a cycle"),
        ('Body name="cap"', 'Body name="shank"', "names no frame: '/bodyset/cap'"),
        ("-2.2 -1 0.2", "-2.2 1 0.2", "<SimmSpline>.*increas"),
        ("<axis>0 0 1</axis>", "<axis>0 0 0</axis>", "axis must not have zero length"),
        ("<locked>true", "<locked>perhaps", "expected true or false"),
        ('<Coordinate name="adduction"></Coordinate>', "", "moves with 3 coordinates, but lists 2"),
    ],
)
def test_faults_are_reported_with_file_and_line(write, leg_file, old, new, message):
    with pytest.raises(cd.FileFormatError, match=message) as caught:
        cd.load(write("bad.osim", leg_file.read_text().replace(old, new)))
    assert "bad.osim, line" in str(caught.value)
