"""Small synthetic OpenSim models as text, in the current format and in the old one."""

AXES = ("rotation1", "rotation2", "rotation3", "translation1", "translation2", "translation3")


def tags(**properties):
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in properties.items())


def item(kind, name, *inner, **properties):
    return f'<{kind} name="{name}">{"".join(inner)}{tags(**properties)}</{kind}>\n'


def function(kind, **properties):
    return item(kind, "function", **properties)


LINEAR = function("LinearFunction", coefficients="1 0")


def body(name, *inner, mass=2, inertia="0.03 0.04 0.05 0.001 -0.002 0.003"):
    return item("Body", name, *inner, mass=mass, mass_center="0.02 -0.1 0.03", inertia=inertia)


def coordinate(name, **properties):
    return item("Coordinate", name, **properties)


def spatial(**axes):
    """Each keyword is an axis, with its coordinates, its direction and its function."""
    usual = {
        name: ("", ("1 0 0", "0 1 0", "0 0 1")[k % 3], function("Constant", value=0))
        for k, name in enumerate(AXES)
    }
    parts = (
        item("TransformAxis", name, f, coordinates=used, axis=axis)
        for name, (used, axis, f) in (usual | axes).items()
    )
    return tags(SpatialTransform="".join(parts))


def joint(
    kind, name, parent, child, coordinates, *inner, at="0.05 -0.3 0.02", turn="0.3 -0.4 0.5", **properties
):
    on_parent = "/ground" if parent == "ground" else f"/bodyset/{parent}"
    frames = item("PhysicalOffsetFrame", "inner", socket_parent=on_parent, translation=at, orientation=turn)
    frames += item(
        "PhysicalOffsetFrame",
        "outer",
        socket_parent=f"/bodyset/{child}",
        translation="0.01 0.02 0",
        orientation=turn,
    )
    listed = "".join(each if each.startswith("<") else coordinate(each) for each in coordinates)
    sockets = {"socket_parent_frame": "inner", "socket_child_frame": "outer"}
    return item(kind, name, tags(**sockets, coordinates=listed, frames=frames), *inner, **properties)


def model(bodies, joints=(), *, version=40000, extra="", **sets):
    sets = {"BodySet": bodies, "JointSet": joints} | sets
    inner = "".join(
        item(tag, tag.lower(), objects="\n" + "".join(parts)) for tag, parts in sets.items() if parts
    )
    head = f'<?xml version="1.0" encoding="UTF-8" ?>\n<OpenSimDocument Version="{version}">\n'
    return head + item("Model", "m", extra, inner) + "</OpenSimDocument>\n"


def old_body(name, kind=None, parent="ground", coordinates=(), *inner, **properties):
    moments = {
        f"inertia_{axes}": value
        for axes, value in zip(
            ("xx", "yy", "zz", "xy", "xz", "yz"), (0.03, 0.04, 0.05, 0.001, -0.002, 0.003), strict=True
        )
    }
    if kind is None:
        return item("Body", name, "<Joint/>", mass=0)
    frames = {
        "location_in_parent": "0.123456789 -0.3 0",
        "orientation_in_parent": "0.3 -0.456789123 0.5",
        "location": "0.01 0.02 0",
        "orientation": "0.1 0.2 0",
    }
    listed = tags(objects="".join(each if each.startswith("<") else coordinate(each) for each in coordinates))
    own = item(
        kind, f"{name}_joint", tags(parent_body=parent, **frames, CoordinateSet=listed), *inner, **properties
    )
    return item("Body", name, mass=2, mass_center="0.02 -0.1 0.03", **moments, Joint=own)


def leg():
    """A hip, a sliding knee with a coupled kneecap, and one of each other part that is read."""
    glide = function("SimmSpline", x="-2.2 -1.5 -0.8 -0.3 0.2", y="0.012 0.01 0.004 0.001 0")
    knee = spatial(
        rotation1=("knee_angle", "0 0 1", LINEAR),
        rotation3=("", "1 0 0", function("Constant", value=0)),
        translation1=("knee_angle", "1 0 0", glide),
    )
    cap = spatial(
        rotation3=("cap_angle", "0 0 1", function("SimmSpline", x="-2.2 -1 0.2", y="-1.5 -0.6 0.1"))
    )
    brick = tags(attached_geometry=item("Brick", "bone", socket_frame="..", half_lengths="0.02 0.2 0.02"))
    points = item("PathPoint", "origin", socket_parent_frame="/bodyset/thigh", location="0.05 -0.1 0")
    points += item(
        "PathPoint", "insertion", socket_parent_frame="/jointset/knee/outer", location="0.04 -0.05 0"
    )
    path = item("GeometryPath", "path", PathPointSet=tags(objects=points))
    return model(
        [body("thigh", brick), body("shank"), body("cap", mass=0.1)],
        [
            joint(
                "GimbalJoint",
                "hip",
                "ground",
                "thigh",
                [
                    coordinate("flexion", default_value=0.2),
                    "adduction",
                    coordinate("rotation", locked="true"),
                ],
            ),
            joint(
                "CustomJoint",
                "knee",
                "thigh",
                "shank",
                [coordinate("knee_angle", range="-2 0.1", clamped="true")],
                knee,
                turn="0 0 0",
            ),
            joint("CustomJoint", "kneecap", "thigh", "cap", ["cap_angle"], cap),
        ],
        ConstraintSet=[
            item(
                "CoordinateCouplerConstraint",
                "tendon",
                coupled_coordinates_function=LINEAR,
                independent_coordinate_names="knee_angle",
                dependent_coordinate_name="cap_angle",
                scale_factor=0.9,
            )
        ],
        ForceSet=[
            item(
                "Thelen2003Muscle",
                "vastus",
                path,
                max_isometric_force=1000,
                optimal_fiber_length=0.1,
                tendon_slack_length=0.15,
            ),
            item("PrescribedForce", "push", socket_frame="/bodyset/shank"),
            item(
                "CoordinateActuator",
                "reserve",
                coordinate="flexion",
                optimal_force=50,
                min_control=-1,
                max_control="Inf",
            ),
            item(
                "SpringGeneralizedForce",
                "passive",
                coordinate="adduction",
                stiffness=3,
                rest_length=0.1,
                viscosity=0.2,
            ),
            item(
                "PointToPointSpring",
                "band",
                socket_body1="/ground",
                socket_body2="/bodyset/shank",
                point1="0 0.1 0",
                point2="0.1 0 0",
                stiffness=20,
                rest_length=0.3,
            ),
        ],
        MarkerSet=[item("Marker", "ankle", socket_parent_frame="/jointset/knee/outer", location="0 -0.4 0")],
    )
