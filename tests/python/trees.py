"""Seeded random skeletons."""

import condyle as cd
import numpy as np
from joint_zoo import every_kind, pose

KINDS = every_kind()


def random_pose(rng, reach=0.3):
    return pose(rng.normal(0, 1, 3), rng.uniform(-reach, reach, 3))


def random_inertia(rng):
    sides, rotation = rng.uniform(0.15, 0.5, 3) ** 2, random_pose(rng)[:3, :3]
    return rotation @ np.diag(sides.sum() - sides) @ rotation.T / 6


def plain_joint(rng):
    axis = rng.normal(size=3)
    return [cd.Hinge(axis), cd.Hinge(axis), cd.Slider(axis), cd.Ball(), cd.Free(), cd.Fixed()][
        rng.integers(6)
    ]


def any_joint(rng):
    return list(KINDS.values())[rng.integers(len(KINDS))]


def random_tree(seed, count=8, joint=plain_joint, root=None, **keywords):
    """A forest whose bodies are listed in random order. With a `root` joint it is one tree."""
    rng = np.random.default_rng(seed)
    bodies = []
    for index in range(count):
        parent = rng.integers(max(index - 3, 0 if root and index else -1), index)
        bodies.append(
            cd.Body(
                f"b{index}",
                None if parent < 0 else f"b{parent}",
                joint=root if root and not index else joint(rng),
                mass=rng.uniform(0.5, 2),
                com=rng.uniform(-0.15, 0.15, 3),
                inertia=random_inertia(rng),
                in_parent=random_pose(rng),
                in_child=random_pose(rng),
            )
        )
    return cd.Skeleton([bodies[index] for index in rng.permutation(count)], **keywords)


def gentle_state(skeleton, seed, spread=0.2, speed=1.0):
    """A state near the middle of each spline's domain, and near neutral elsewhere."""
    rng = np.random.default_rng(seed)
    middles = [
        np.where(
            np.isfinite(body.joint.domain[:, 0]),
            np.nan_to_num(body.joint.domain).mean(axis=1),
            body.joint.neutral,
        )
        for body in skeleton.bodies
    ]
    q = skeleton.integrate(np.concatenate(middles), rng.uniform(-spread, spread, skeleton.nv))
    return q, rng.uniform(-speed, speed, skeleton.nv)


def rod(name="rod", parent=None, *, joint, length=1.0, mass=1.0, **keywords):
    """A uniform rod that hangs along -z from its joint."""
    across = mass * length**2 / 12
    inertia = (across, across, across / 100)
    return cd.Body(name, parent, joint=joint, mass=mass, com=(0, 0, -length / 2), inertia=inertia, **keywords)


def rotor(joint, inertia=0.01, **keywords):
    """One balanced, weightless body on `joint`."""
    return cd.Skeleton(
        [cd.Body("rotor", joint=joint, mass=1, inertia=[inertia] * 3)], gravity=(0, 0, 0), **keywords
    )


def muscular_elbow():
    """A forearm that hangs from the world, with a flexor towards negative angles, and an extensor."""
    forearm = cd.Body(
        "forearm", joint=cd.Hinge((0, 1, 0), damping=0.05), mass=1.5, com=(0, 0, -0.15), inertia=(0.01,) * 3
    )
    sizes = {"max_force": 400, "optimal_length": 0.14}
    muscles = [
        cd.Muscle(
            name,
            [cd.PathPoint(None, (x, 0, 0.25)), cd.PathPoint("forearm", end)],
            slack_length=slack,
            **sizes,
        )
        for name, x, end, slack in [
            ("flexor", 0.03, (0.02, 0, -0.04), 0.14),
            ("extensor", -0.02, (-0.025, 0, 0.01), 0.11),
        ]
    ]
    return cd.Skeleton([forearm], muscles=muscles, markers=[cd.Marker("hand", "forearm", (0, 0, -0.3))])
