"""Seeded scenes for the derivatives of steps, by name."""

from functools import partial

import condyle as cd
import numpy as np
from joint_zoo import pose
from slope_checks import Scene
from trees import KINDS, gentle_state, random_tree, rod

SCENES = {}
#: Shapes start this far in each other: closed, and not deep enough to be parted.
SUNK = 5e-7
#: Differences that leave a contact or a loop closed.
CLOSED_CHANGES = (2e-7, 3e-8, 5e-9, 1e-9)


def scene(make):
    SCENES[make.__name__] = make
    return make


def of_kind(name):
    joint = KINDS[name]
    joint = (
        joint.replace(stiffness=np.linspace(2, 3, joint.nv), damping=0.1, armature=0.01)
        if joint.nv
        else joint
    )
    skeleton = random_tree(3, 3, lambda _: joint, root=cd.Ball())
    own = [
        f"{skeleton.joint_names[skeleton.body_names.index('b1')]}.{field}"
        for field in ("stiffness", "damping", "armature")
    ]
    return Scene(
        skeleton,
        *gentle_state(skeleton, 0, speed=2),
        parameters=("b1.mass", "b2.com", "b2.inertia", *own[: 3 * joint.nv]),
    )


SCENES |= {name: partial(of_kind, name) for name in KINDS}


def arm(*joints, **keywords):
    bodies = [
        rod(
            f"r{k}",
            f"r{k - 1}" if k else None,
            joint=joint.replace(name=f"j{k}"),
            length=0.5,
            in_parent=(0, 0, -0.5 * bool(k)),
        )
        for k, joint in enumerate(joints)
    ]
    return cd.Skeleton(bodies, **keywords)


def hinge(**keywords):
    return cd.Hinge((0, 1, 0), **keywords)


@scene
def taut_chain():
    skeleton = arm(cd.Ball(), cd.Ball(), hinge(), cd.Ball()).with_parameters({"r3.mass": 200.0})
    return Scene(
        skeleton,
        *gentle_state(skeleton, 1, speed=2),
        dt=0.01,
        parameters=("r3.mass", "r1.inertia_zz", "r0.com"),
    )


@scene
def long_steps():
    skeleton = arm(cd.Ball(), hinge(), cd.Ball())
    return Scene(skeleton, *gentle_state(skeleton, 2, speed=12), dt=0.1, steps=3, parameters=("r1.mass",))


@scene
def error_control():
    skeleton = arm(hinge(), hinge())
    return Scene(skeleton, [1, 0.5], [2, -1], dt=0.05, steps=4, tolerance=1e-4, parameters=("r1.mass",))


@scene
def locked():
    skeleton = arm(hinge(), cd.Universal((1, 0, 0), (0, 1, 0), locked=(True, False)), hinge())
    return Scene(skeleton, [0.3, 0.2, -0.4, 0.5], [1, 0.5, -1, 2], parameters=("r1.mass",))


@scene
def stop_struck():
    skeleton = arm(hinge(), hinge(limits=(-1, 0.3)))
    return Scene(skeleton, [0.5, 0.296], [0, 2], parameters=("r1.mass", "r0.mass"))


@scene
def stop_passed():
    return Scene(
        arm(hinge(), hinge(limits=(-1, 0.4), stiffness=20, rest=1)),
        [0.8, 0.41],
        [1, 0],
        parameters=("r1.mass",),
    )


@scene
def soft_stop():
    return Scene(
        arm(hinge(), hinge(limits=(0.4, 1), limit_stiffness=300)),
        [0.8, 0.38],
        [1, 0],
        parameters=("r1.mass",),
    )


@scene
def cone():
    skeleton = arm(hinge(), cd.Ball(limits=cd.Cone(0.5, twist=(-1, 1))))
    q = skeleton.integrate(skeleton.neutral(), [0.2, 0.3, 0.397, 0])
    return Scene(skeleton, q, [0, 1, 2, 0.5], parameters=("r1.mass",))


@scene
def dry_friction():
    skeleton = arm(hinge(friction=0.3), hinge(friction=8.0), hinge(friction=0.5, damping=0.1))
    return Scene(
        skeleton,
        [0.7, 0.2, -0.3],
        [1, 0, -0.3],
        steps=40,
        parameters=("j0.friction", "j2.friction", "j2.damping", "r1.mass"),
    )


@scene
def springs():
    parts = [
        cd.Spring("r0", (0.1, 0, -0.1), "r2", (0, 0.1, -0.3), stiffness=2e4, damping=30, length=1.205),
        cd.Spring("r0", (0, 0.1, -0.2), "r1", (0.1, 0, -0.3), stiffness=5, damping=0.02, length=0.3),
        cd.Spring(None, (0.5, 0, -0.5), "r1", (0, 0, -0.4), stiffness=300, damping=3, length=0.4),
        cd.Spring(None, (0, 0.3, -1), "r2", (0, 0, -0.1), stiffness=20, damping=1, length=0),
    ]
    skeleton = arm(cd.Ball(), hinge(), cd.Ball(), springs=parts)
    return Scene(skeleton, *gentle_state(skeleton, 3, spread=0.1), parameters=("r1.mass", "r2.com"))


@scene
def tether():
    skeleton = arm(
        cd.Ball(), hinge(), tethers=[cd.Tether("r1", stiffness=(3, 4, 5, 200, 300, 100), damping=(0.1, 2))]
    )
    return Scene(skeleton, *gentle_state(skeleton, 4), parameters=("r1.mass",))


@scene
def moving_anchor():
    own = tether()
    start = own.skeleton.body_poses(own.q)[1]
    own.inputs = {
        "anchors": {"r1": [start @ pose((0.02 * k, 0, 0.1), (0.05, 0.003 * k, 0)) for k in range(own.steps)]}
    }
    return own


@scene
def tracking():
    skeleton = arm(cd.Ball(stiffness=300, damping=2), hinge(stiffness=2000, damping=5))
    q, v = gentle_state(skeleton, 5)
    target = skeleton.integrate(q, np.outer(np.linspace(0.1, 0.3, 20), [1, -0.5, 0.2, 0.7]))
    inputs = {"target": target, "target_velocity": "auto", "wrenches": {"r1": [0.1, 0.2, 0, 3, 0, 1]}}
    return Scene(
        skeleton,
        q,
        v,
        inputs=inputs,
        parameters=("j0.stiffness", "j1.stiffness", "j1.damping", "r1.mass", "r1.com"),
    )


@scene
def drives():
    skeleton = arm(
        hinge(stiffness=4, rest=0.2),
        hinge(),
        hinge(),
        hinge(),
        motors=[cd.Motor("j1", 30), cd.Motor("j3", 0.05)],
        actuators=[cd.Actuator("push", "j0", gear=3), cd.Actuator("clipped", "j2", range=(-1, 1))],
        servos=[
            cd.Servo("lag", "j2", kp=40, kd=1, time_constant=0.03),
            cd.Servo("pair", {"j0": 1, "j2": -0.5}, kp=500, kd=9),
        ],
    )
    return Scene(
        skeleton,
        [0.4, 0.2, -0.3, 0.3],
        [1, 0, -1, 3],
        u=np.array([0.5, 2, 0.1, 0.5]),
        z=np.array([-0.2]),
        parameters=("j0.rest",),
    )


@scene
def coupling():
    skeleton = arm(
        hinge(),
        hinge(),
        cd.Hinge((1, 0, 0)),
        couplings=[cd.Coupling("j2", "j1", cd.Polynomial([0.1, 0.7, 0.4]))],
    )
    q = skeleton.assemble([0.5, 0.3, 0])
    return Scene(
        skeleton,
        q,
        skeleton.assemble_velocity(q, [1, -2, 0]),
        parameters=("r2.mass",),
        changes=CLOSED_CHANGES,
    )


def closed(skeleton, seed):
    q = skeleton.assemble(gentle_state(skeleton, seed, spread=0.1)[0])
    v = skeleton.assemble_velocity(q, gentle_state(skeleton, seed, speed=2)[1])
    return Scene(skeleton, q, v, parameters=(f"{skeleton.body_names[1]}.mass",), changes=CLOSED_CHANGES)


@scene
def four_bar():
    return closed(cd.examples.four_bar().replace(motors=[]), 0)


def loop_of(name):
    tree, joint = random_tree(7, 4, lambda _: cd.Ball(), root=cd.Ball()), KINDS[name]
    ends = [tree.body_poses(tree.neutral())[tree.body_names.index(body)] for body in ("b3",)]
    middle = np.where(
        np.isfinite(joint.domain[:, 0]), np.nan_to_num(joint.domain).mean(axis=1), joint.neutral
    )
    bodies = [
        cd.Body(
            "far",
            "b3",
            joint=cd.Ball(),
            mass=1,
            com=(0.1, 0, 0),
            inertia=(0.02, 0.03, 0.04),
            in_parent=(0.2, 0.1, 0),
        )
    ]
    tip = ends[0] @ pose(translation=(0.2, 0.3, 0.1))
    loop = cd.Loop(None, tip @ np.linalg.inv(joint.transform(middle)), "far", (0, 0.2, 0.1), joint=joint)
    return closed(cd.Skeleton([*tree.bodies, *bodies], loops=[loop]), 1)


SCENES |= {f"{name} loop": partial(loop_of, name) for name in ("ball", "hinge", "curve", "surface")}


def on_floor(shape, height, v, *, rotation=(0, 0, 0), floor=None, **keywords):
    """A free shape that carries a swinging rod."""
    base = cd.Body(
        "base",
        joint=cd.Free(),
        shapes=[shape],
        mass=3,
        com=(0.01, -0.02, 0.015),
        inertia=(0.02, 0.03, 0.04),
        in_parent=pose(rotation, (0, 0, height - SUNK)),
    )
    swing = rod(
        "swing", "base", joint=cd.Hinge((0.3, 1, 0)), length=0.1, mass=0.5, in_parent=(0.02, 0.01, 0.1)
    )
    skeleton = cd.Skeleton([base, swing], world=[floor or cd.Plane(friction=0.6)])
    q = skeleton.integrate(skeleton.neutral(), [0, 0, 0, 0, 0, 0, 0.6])
    back = pose(rotation)[:3, :3].T
    keywords = {
        "parameters": ("base.mass", "swing.mass", "base.com", "world.contact_friction"),
        "changes": CLOSED_CHANGES,
        "torque": 0.02,
    } | keywords
    return Scene(skeleton, q, [*back @ v[:3], *back @ v[3:], 1], **keywords)


@scene
def ball_rolling():
    return on_floor(cd.Sphere(0.1), 0.1, (-2, 3, 1, 0.3, 0.2, 0))


@scene
def ball_sliding():
    return on_floor(cd.Sphere(0.1), 0.1, (1, 0, 2, 3, 1, 0))


@scene
def ball_gripping():
    return on_floor(cd.Sphere(0.1), 0.1, (1, 0, 2, 0.6, 0.3, 0))


@scene
def ball_landing():
    return on_floor(cd.Sphere(0.1), 0.103, (1, 0, 2, 1, 0.3, -1))


@scene
def ball_bouncing():
    return on_floor(cd.Sphere(0.1, restitution=0.5), 0.103, (1, 0, 2, 3, 0.3, -1))


@scene
def ball_sunk():
    return on_floor(cd.Sphere(0.1), 0.0995, (1, 0, 2, 3, 1, 0))


@scene
def box_sticking():
    return on_floor(cd.Box((0.4, 0.3, 0.2)), 0.1, (0, 0, 0, 0, 0, 0))


@scene
def box_on_edge():
    height = 0.2 * np.sin(0.4) + 0.1 * np.cos(0.4)
    return on_floor(cd.Box((0.4, 0.3, 0.2)), height, (0, 0, 0.5, 2, 1, 0), rotation=(0, 0.4, 0), steps=10)


@scene
def capsule_sliding():
    return on_floor(cd.Capsule(0.05, 0.4), 0.05, (0, 0, 0.3, 1, 0.5, 0), rotation=(0, np.pi / 2, 0), steps=8)


@scene
def coin():
    height = 0.1 * np.sin(1.1) + 0.02 * np.cos(1.1)
    return on_floor(cd.Cylinder(0.1, 0.04), height, (0, 0, 2, 1, 1, 0), rotation=(0, 1.1, 0), steps=10)


SOLIDS = {
    "sphere": cd.Sphere(0.12),
    "capsule": cd.Capsule(0.07, 0.25),
    "cylinder": cd.Cylinder(0.1, 0.2),
    "box": cd.Box((0.2, 0.25, 0.15)),
    "hull": cd.Mesh(
        0.15 * np.vstack([np.eye(3), -np.eye(3)]) * (1, 0.8, 1.2),
        [(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)],
    ),
}


def collision(first, second, seed=0):
    """Two tumbling shapes are pressed together."""
    rng = np.random.default_rng(seed)
    bodies = [
        cd.Body(
            name,
            joint=cd.Free(),
            shapes=[SOLIDS[shape]],
            mass=mass,
            com=(0.01, -0.02, 0.015),
            inertia=(0.02, 0.03, 0.04),
            in_parent=pose(rng.normal(0, 1, 3), (x, *rng.normal(0, 0.03, 2))),
        )
        for name, shape, mass, x in (("a", first, 2, -0.2), ("b", second, 3, 0.2))
    ]
    skeleton = cd.Skeleton(bodies, gravity=(0, 0, 0))
    pushes = {"a": [0, 0, 0, 10, 0, 0], "b": [0, 0, 0, -10, 0, 0]}
    simulation = cd.Simulation(skeleton, 0.005, v=rng.normal(0, 0.1, 12))
    states = []
    while not simulation.contacts:
        states.append((simulation.q, simulation.v))
        simulation.step(wrenches=pushes)
    return Scene(
        skeleton,
        *states[-1],
        steps=10,
        inputs={"wrenches": pushes},
        parameters=("a.mass", "b.inertia"),
        torque=0.01,
        changes=CLOSED_CHANGES,
    )


SCENES |= {
    f"{first} on {second}": partial(collision, first, second)
    for k, first in enumerate(SOLIDS)
    for second in list(SOLIDS)[: k + 1]
    # The step's own normal is too rough there for small differences.
    if "cylinder" not in (first, second) or "sphere" in (first, second)
}


def muscled(wrap=None, **keywords):
    """Two muscles across a ball joint and a hinge, of which the first may pass a wrap."""
    ends = [cd.PathPoint(None, (0.07, 0.02, 0.15)), cd.PathPoint("r0", (0.05, -0.03, -0.25))]
    paths = [
        [ends[0], *(wrap or []), ends[1]],
        [
            cd.PathPoint(None, (-0.06, 0, 0.1)),
            cd.PathPoint("r0", (-0.05, 0.02, -0.45)),
            cd.PathPoint("r1", (-0.03, 0, -0.1)),
        ],
    ]
    tree = arm(cd.Ball(), hinge())
    q, v = gentle_state(tree, 6, spread=0.1, speed=0.5)
    sizes = {"max_force": 300, "optimal_length": 0.15, "pennation": 0.2, "initial_activation": 0.2} | keywords
    probe = tree.replace(
        muscles=[cd.Muscle(f"m{k}", path, slack_length=0.1, **sizes) for k, path in enumerate(paths)]
    )
    lengths = probe.muscle_lengths(q)
    muscles = [
        muscle.replace(slack_length=length - 0.16)
        for muscle, length in zip(probe.muscles, lengths, strict=True)
    ]
    parameters = ("m0.max_force", "m0.slack_length", "m1.optimal_length", "r1.mass")
    return Scene(tree.replace(muscles=muscles), q, v, u=np.array([0.4, 0.1]), parameters=parameters)


WRAPS = {
    "sphere": [cd.Wrap(None, cd.Sphere(0.09))],
    "cylinder": [cd.Wrap("r0", cd.Cylinder(0.09, 0.5, pose=pose((1.2, 0, 0))))],
    "ellipsoid": [cd.Wrap(None, cd.Ellipsoid((0.1, 0.06, 0.08), pose=pose((0.3, 0.2, 0))))],
    "torus": [cd.Wrap(None, cd.Torus(0.05, 0.02, pose=pose((0.2, 0.1, 0), (0.01, 0, 0))))],
    "ring": [cd.Wrap(None, cd.Sphere(0.03), cd.PathPoint(None, (0, 0, 0)))],
    "sleeve": [cd.Wrap(None, cd.Cylinder(0.03, 0.5, pose=pose((1.2, 0, 0))), cd.PathPoint(None, (0, 0, 0)))],
    "pair": [
        cd.Wrap(None, cd.Sphere(0.09)),
        cd.Wrap("r0", cd.Cylinder(0.085, 0.5, pose=pose((1.4, 0, 0), (0, 0, -0.12)))),
    ],
    "moving point": [
        cd.PathPoint("r0", (0.08, 0, -0.05), moves=[("j1", (1, 0, 0), cd.Polynomial([0, 0.02, 0.03]))])
    ],
}
SCENES |= {f"muscle by {name}": partial(muscled, wrap, rigid_tendon=True) for name, wrap in WRAPS.items()}
CURVES = [cd.MillardCurves, cd.ThelenCurves, cd.DeGrooteCurves]
SCENES |= {f"{curves.__name__} muscle": partial(muscled, curves=curves()) for curves in CURVES}
SCENES |= {
    f"rigid {curves.__name__} muscle": partial(muscled, curves=curves(), rigid_tendon=True)
    for curves in CURVES
}
SCENES["MuJoCo's muscle"] = partial(muscled, curves=cd.MujocoCurves(), rigid_tendon=True, pennation=0)
SCENES["instant muscle"] = partial(muscled, time_constants=(0, 0))
SCENES["strong muscle"] = partial(muscled, max_force=3e4, rigid_tendon=True)


@scene
def muscled_leg():
    leg = cd.examples.muscled_leg()
    q = leg.integrate(leg.neutral(), [0.1, 0.05, 0.3, 0.5, 0.1])
    parameters = ("vasti.max_force", "soleus.slack_length", "shank.mass")
    return Scene(leg, q, [0.2, -0.1, 1, -1, 0.5], dt=0.002, u=np.linspace(0.1, 0.3, 8), parameters=parameters)


@scene
def ligaments():
    over = [
        cd.PathPoint(None, (0.07, 0.02, 0.15)),
        *WRAPS["sphere"],
        cd.PathPoint("r0", (0.05, -0.03, -0.25)),
    ]
    bands = [
        cd.Ligament("weak", over, slack_length=0.3, stiffness=100, damping=3),
        cd.Ligament(
            "stiff",
            [cd.PathPoint("r0", (0.2, 0, -0.4)), cd.PathPoint("r1", (0.2, 0, -0.1))],
            slack_length=0.2,
            stiffness=3e5,
            damping=50,
        ),
    ]
    return Scene(
        arm(cd.Ball(), hinge(), ligaments=bands),
        [0, 0, 0, 1, -0.01],
        [0.3, 0.2, 0.1, 0.7],
        parameters=("r1.mass",),
    )


@scene
def rolling():
    bowl = cd.SplineSurface.from_points(
        [[(x, y, 0.2 * (x * x + y * y)) for y in np.linspace(-1, 1, 5)] for x in np.linspace(-1, 1, 5)]
    )
    joint = cd.Series([bowl, (0, 0, 0.1), cd.Ball()])
    bodies = [
        cd.Body(name, joint=own, mass=1, com=(0.01, 0, 0), inertia=(0.01, 0.012, 0.015))
        for name, own in (("post", cd.Fixed()), ("ball", joint))
    ]
    return closed(cd.Skeleton(bodies, rolling=[cd.Rolling("ball")]), 2)


@scene
def passive_parts():
    skeleton = arm(
        hinge(torque=cd.Polynomial([0.1, -2, 0, -3])),
        cd.Ball(),
        hinge(),
        bushings=[
            cd.Bushing("r0", (0, 0.1, -0.4), "r1", (0, 0.1, 0.1), stiffness=(5, 400), damping=(0.1, 3))
        ],
        limit_forces=[cd.LimitForce("knee", "j2", (-1, -0.3), stiffness=50, transition=0.4, damping=0.3)],
        thrusters=[cd.Thruster("jet", "r2", force=(1, 2, 0), point=(0, 0, -0.3), against="r0")],
    )
    return Scene(skeleton, *gentle_state(skeleton, 7), u=np.array([1.5]), parameters=("r1.mass",))


@scene
def soft_ball():
    return on_floor(
        cd.Sphere(0.1, stiffness=1e6, dissipation=0.5),
        0.098,
        (1, 0, 2, 0.6, 0.3, 0),
        dt=0.002,
        changes=CLOSED_CHANGES,
        parameters=("base.mass",),
    )
