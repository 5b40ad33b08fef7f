"""A skeleton that has every kind of part."""

import condyle as cd
import numpy as np
from trees import KINDS, rod


def everything():
    hinge = cd.Hinge((0, 1, 0))
    tuned = cd.Hinge(
        (1, 0, 0),
        name="élbow",
        stiffness=2,
        damping=0.1,
        rest=0.3,
        armature=0.01,
        friction=0.05,
        limits=(-np.inf, 1),
        limit_stiffness=1e3,
        coordinates=["bend"],
        default=0.1,
    )
    corners = [(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)]
    shapes = [
        cd.Sphere(0.05, color="red"),
        cd.Capsule(0.02, 0.1, friction=(0.8, 0.6)),
        cd.Cylinder(0.03, 0.1, restitution=0.3, twisting_friction=0.01, rolling_friction=0.002),
        cd.Box((0.1, 0.05, 0.02), pose=(0, 0.1, 0), density=500),
        cd.Mesh(corners, collide=False),
        cd.Sphere(0.04, name="pad", stiffness=1e6, dissipation=1),
    ]
    return cd.Skeleton(
        [
            *(rod(name, joint=joint) for name, joint in KINDS.items()),
            rod("arm", "shoulder", joint=tuned, in_parent=(0, 0, -1), in_child=(0, 0.1, 0)),
            rod("shoulder", joint=cd.Ball(limits=cd.Cone(0.5, (-0.1, 0.2)), locked=[False, False, True])),
            rod("leader", joint=hinge),
            rod(
                "follower",
                joint=hinge.replace(limits=(-1, 1), stops=False, torque=cd.Polynomial([0, -1, 0, -2])),
            ),
            rod("pinned", joint=cd.Ball()),
            rod("wheel", joint=cd.Series([cd.Elliptic(1, 1), cd.Elliptic(0.2, 0.2).inverted()])),
            cd.Body("pebble", joint=cd.Free(), in_parent=(0, 0, -4.9502), shapes=shapes),
        ],
        gravity=(0.1, 0, -9.81),
        springs=[cd.Spring("arm", (0, 0, -1), None, (1, 0, 0), stiffness=3, damping=0.1, length=0.5)],
        tethers=[cd.Tether("free", stiffness=(5, 50), damping=1)],
        couplings=[cd.Coupling("follower", "leader", cd.Polynomial([0, 2, 0.5]))],
        loops=[cd.Loop(None, (0, 0, -1), "pinned", (0, 0, -1), joint=cd.Ball())],
        rolling=[cd.Rolling("wheel")],
        motors=[cd.Motor("leader", 4)],
        world=[cd.Plane(pose=(0, 0, -5), name="floor")],
        exclude=[("pebble", "arm")],
        actuators=[cd.Actuator("biceps", "bend", 2, (-1, 1))],
        servos=[
            cd.Servo("grip", {"bend": 1, "leader": -0.5}, kp=2, max_torque=(-1, np.inf), time_constant=0.1)
        ],
        thrusters=[cd.Thruster("jet", "free", force=(1, 0, 0), against="arm", world_axes=True)],
        bushings=[cd.Bushing("arm", (0, 0, -1), "free", (0, 0, 0), stiffness=(1, 2), cardan=True)],
        limit_forces=[cd.LimitForce("end", "bend", (None, 0), stiffness=3, transition=0.1)],
        contact_pairs=[cd.ContactPair("pad", "floor", stiffness=(1e5, np.inf), smoothing=(1e-5, 300, 50))],
        markers=[cd.Marker("tip", "arm", (0, 0, -1))],
        left_out=["a muscle"],
    )


def short_run(skeleton):
    control = {"speeds": [1.0], "anchors": {"free": (0, 0, 0.1)}}
    middles = [
        np.where(
            np.isfinite(b.joint.domain[:, 0]), np.nan_to_num(b.joint.domain).mean(axis=1), b.joint.neutral
        )
        for b in skeleton.bodies
    ]
    return skeleton.simulate(0.006, 0.002, q=np.concatenate(middles), control=lambda *_: control)


def every_muscle():
    """An arm with every model of muscle, every part of a path, a sensor and a keyframe."""
    line = cd.Spline([0, 2], [0, 1])
    path = [
        cd.PathPoint(None, (0.1, 0, 0.3)),
        cd.PathPoint(None, (0.1, 0, 0.2), present=("arm", -np.inf, 0.1)),
        cd.Wrap(None, cd.Cylinder(0.05, 0.1), "-x", endless=True),
        cd.PathPoint("arm", (0.1, 0, -0.3), moves=[("arm", (0.01, 0, 0), line, (0, 1))]),
        cd.Wrap("arm", cd.Ellipsoid((0.11, 0.05, 0.05)), between=(0, 2)),
        cd.Wrap("arm", cd.Torus(0.03, 0.01, pose=(0.1, 0, -0.2))),
        cd.Pulley(2),
        cd.PathPoint(None, (0, 0, 0.1)),
        cd.Wrap(None, cd.Sphere(0.02), cd.PathPoint(None, (1, 0, 0))),
        cd.PathPoint("arm", (0, 0, -0.1)),
        cd.PathCoordinate("arm", 0.01),
    ]
    models = [
        cd.MillardCurves(tendon_shape=(30, 0.6, 0.5)),
        cd.ThelenCurves(),
        cd.DeGrooteCurves(passive_strain=None),
        cd.SchutteCurves(line, line),
        cd.CustomCurves(line, line, line),
        cd.MujocoCurves(),
    ]
    sizes = {"max_force": 100, "optimal_length": 0.3, "slack_length": 0.4}
    return cd.Skeleton(
        [rod("arm", joint=cd.Hinge((0, 1, 0)))],
        muscles=[
            cd.Muscle(f"m{k}", path, **sizes, curves=each, rigid_tendon=k > 3)
            for k, each in enumerate(models)
        ],
        ligaments=[cd.Ligament("band", path, slack_length=0.5, stiffness=line, damping=1)],
        markers=[cd.Marker("tip", "arm", (0, 0, -1), rotation=np.diag([1, -1, -1]))],
        sensors=[cd.Sensor("pad", "touch", "tip", pose=(0, 0.1, 0), zone=cd.Sphere(0.1), cutoff=5)],
        keyframes=[cd.Keyframe("bent", [0.3], [1], np.full(len(models), 0.5))],
    )
