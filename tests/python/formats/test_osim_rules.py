"""OpenSim's less obvious rules, and the formats between its releases 3 and 4, each against OpenSim itself."""

import condyle as cd
import numpy as np
import pytest
from model_peers import OpenSimModel, against_opensim, load_quietly
from osim_text import LINEAR, body, function, item, joint, model, old_body, spatial, tags

X, Y, Z = "1 0 0", "0 1 0", "0 0 1"
SPLINE = function("SimmSpline", x="-1 0 1", y="0 0.1 0.3")


def line(coefficients):
    return function("LinearFunction", coefficients=coefficients)


def custom(listed, **axes):
    return model([body("a")], [joint("CustomJoint", "j", "ground", "a", listed, spatial(**axes))])


def agrees(path, tolerance=1e-11):
    skeleton = load_quietly(path)
    assert max(against_opensim(skeleton, path)) < tolerance
    assert skeleton.coordinate_names == list(OpenSimModel(path).coordinates)
    return skeleton


def test_coordinates_are_in_the_order_in_which_the_axes_use_them(write):
    text = custom(
        "yzx", rotation1=("x", X, LINEAR), translation1=("y", X, LINEAR), rotation3=("z", Z, SPLINE)
    )
    assert agrees(write("m.osim", text)).coordinate_names == ["x", "z", "y"]


@pytest.mark.parametrize(
    "axes",
    [
        {"rotation1": ("x", X, line("-1 0.3"))},
        {"rotation1": ("x", X, line("2 0"))},
        {"rotation1": ("x", X, "<function/>")},
        {"rotation1": ("x", X, function("PolynomialFunction", coefficients="1 0"))},
        {"rotation1": ("x", X, function("MultiplierFunction", function=LINEAR, scale=1))},
        {"rotation1": ("x", X, function("MultiplierFunction", function=line("2 0"), scale=0.5))},
        {"rotation1": ("x", X, SPLINE), "rotation2": ("x", Y, LINEAR)},
        {"rotation1": ("x", X, LINEAR), "translation2": ("x", Y, LINEAR)},
        {
            "rotation1": ("x", X, LINEAR),
            "translation2": ("x", Y, function("PolynomialFunction", coefficients="1 0")),
        },
    ],
    ids=range(9),
)
def test_degrees_apply_where_they_do_in_opensim(write, axes):
    path = write("m.osim", custom("x", **axes))
    motion = write(
        "m.mot", "m\nversion=1\nnRows=2\nnColumns=2\ninDegrees=yes\nendheader\ntime\tx\n0\t0.5\n1\t0.5\n"
    )
    skeleton, peer = agrees(path), OpenSimModel(path)
    storage = peer.api.Storage(str(motion))
    peer.model.getSimbodyEngine().convertDegreesToRadians(storage)
    assert cd.read_motion(motion, skeleton).q[0, 0] == pytest.approx(
        storage.getStateVector(0).getData().get(0)
    )


@pytest.mark.parametrize("kind", ["SimmSpline", "PiecewiseLinearFunction"])
@pytest.mark.parametrize(
    ("x", "y"),
    [("-1 0 0 .5 1", ".2 0 0 .1 .2"), ("-1 -1 0 .5 1", ".2 .2 0 .1 .2"), ("-1 0 0 0 1 1", ".2 0 0 0 .1 .1")],
)
def test_a_repeated_knot(write, kind, x, y):
    axes = {"rotation1": ("x", X, LINEAR), "translation1": ("x", X, function(kind, x=x, y=y))}
    agrees(write("m.osim", custom("x", **axes)), 1e-6)


def test_a_name_that_is_repeated_in_one_set_gets_a_number(write):
    joints = [joint("UniversalJoint", "j", "ground", "a", "xx"), joint("PinJoint", "j", "a", "a_0", "y")]
    skeleton = agrees(write("m.osim", model([body("a"), body("a", mass=3)], joints)))
    assert (skeleton.body_names, skeleton.joint_names) == (["a", "a_0"], ["j", "j_0"])


def test_bodies_of_one_name_are_told_apart_by_their_paths(write):
    second = joint("PinJoint", "k", "a", "other", "y").replace("/bodyset/other", "/a")
    text = model(
        [body("a")],
        [joint("PinJoint", "j", "ground", "a", "x"), second],
        extra=tags(components=body("a", mass=3)),
    )
    with pytest.warns(cd.CondyleWarning, match="bodies whose name was taken"):
        skeleton = cd.load(path := write("m.osim", text))
    peer = OpenSimModel(path)
    peer.set("xy", [0.3, 0.4])
    assert [each.mass for each in skeleton.bodies] == [2, 3]
    assert np.allclose(skeleton.mass_matrix([0.3, 0.4]), peer.mass_matrix("xy"), atol=1e-12)


@pytest.mark.parametrize("version", ["30000", "30500"])
def test_an_old_joint_may_say_location_in_child(write, version):
    text = model([old_body("ground"), old_body("a", "PinJoint", "ground", "x")], version=30000)
    renamed = text.replace("location>", "location_in_child>").replace("orientation>", "orientation_in_child>")
    if version == "30500":
        renamed = renamed.replace(
            "<inertia_xx>", "<inertia>.03 .04 .05 .001 -.002 .003</inertia><inertia_xx>"
        )
    assert agrees(write("new.osim", renamed.replace("30000", version))) == load_quietly(
        write("old.osim", text)
    )


def interim(version, path_to):
    """A thigh, a shank on a knee that is reversed where it can be, and a marker."""

    def sockets(**paths):
        if version >= 30508:
            prefix = "socket" if version >= 30510 else "connector"
            return tags(**{f"{prefix}_{name}_connectee_name": path for name, path in paths.items()})
        if version < 30505 and "child_frame" in paths:
            paths = {name.replace("frame", "body"): path for name, path in paths.items()}
        each = (item("Connector_PhysicalFrame_", name, connectee_name=path) for name, path in paths.items())
        return tags(connectors="".join(each))

    def pin(name, parent, child, **more):
        listed = item("Coordinate", f"{name}_angle", default_value=0.1)
        listed = tags(coordinates=listed) if version >= 30507 else tags(CoordinateSet=tags(objects=listed))
        if version < 30505:
            places = tags(
                location_in_parent="0.1 -0.4 0", orientation_in_parent=X, location_in_child="0 0.05 0"
            )
            return item(
                "PinJoint", name, sockets(parent_frame=parent, child_frame=child), places, listed, **more
            )
        frames = "".join(
            item(
                "PhysicalOffsetFrame",
                f"{base}_offset",
                sockets(parent=path_to(base)),
                translation=at,
                orientation=X,
            )
            for base, at in ((parent, "0.1 -0.4 0"), (child, "0 0.05 0"))
        )
        ends = sockets(parent_frame=f"{parent}_offset", child_frame=f"{child}_offset")
        return item("PinJoint", name, ends, listed, frames=frames, **more)

    on_shank = sockets(parent_frame=path_to("shank"))
    return model(
        [body("thigh"), body("shank")],
        [
            pin("hip", "ground", "thigh"),
            pin("knee", "thigh", "shank", **({"reverse": "true"} if version < 30508 else {})),
        ],
        version=version,
        extra=item("Ground", "ground") if version >= 30503 else "",
        MarkerSet=[item("Marker", "ankle", on_shank, location="0 -0.4 0.1")],
    )


@pytest.mark.parametrize("version", [30501, 30503, 30505, 30506, 30507, 30508, 30510, 30514, 30516])
def test_the_formats_between_releases(write, version):
    path = write(
        "m.osim", interim(version, lambda name: "/ground" if name == "ground" else f"/bodyset/{name}")
    )
    skeleton, peer = agrees(path), OpenSimModel(path)
    peer.set(skeleton.coordinate_names, [0.3, -0.8])
    theirs = peer.model.getMarkerSet().get(0).getLocationInGround(peer.state).to_numpy()
    assert np.allclose(skeleton.marker_positions([0.3, -0.8])[0], theirs, atol=1e-12)
    assert skeleton.left_out == ()
    # The programs that wrote these formats left the sets out of their paths, which OpenSim no longer follows.
    assert cd.parse_model(interim(version, "../../{}".format)) == skeleton


def test_the_push_up_model_assembles_near_where_opensim_puts_it(data):
    path = data / "osim/PushUpToesOnGroundLessPreciseConstraints.osim"
    skeleton, peer = load_quietly(path, meshes=False), OpenSimModel(path)
    q, theirs = skeleton.neutral(), np.array([peer.defaults[name] for name in skeleton.coordinate_names])
    defaults = np.concatenate([each.joint.neutral for each in skeleton.bodies])
    poses = dict(zip(skeleton.body_names, skeleton.body_poses(q), strict=True))
    for loop in skeleton.loops:
        assert np.abs(poses[loop.body_a] @ loop.in_a - loop.in_b)[:3, 3].max() < 1e-10
    assert np.linalg.norm(q - defaults) <= np.linalg.norm(theirs - defaults) + 1e-6
