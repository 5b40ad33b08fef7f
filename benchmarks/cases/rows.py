"""Growth with the number of loops, couplings, springs and contacts, under "implicit" at a step of 2 ms."""

import time
import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import files
from itertools import pairwise

import condyle as cd
import mujoco
import numpy as np
import pinocchio as pin
from condyle._types import Array

from benchmarks.cases.contacts import DT, Race
from benchmarks.harness import Result, Work, compare, require_equal
from benchmarks.scenes import to_pinocchio

X, Y, Z = np.eye(3)
#: A skeleton with its position and velocity.
Scene = tuple[cd.Skeleton, Array, Array]


def bar(name: str, parent: str | None, place: Array, along: Array) -> cd.Body:
    inertia = 1e-3 * (1.01 - np.abs(along))
    return cd.Body(
        name, parent, joint=cd.Hinge(Y), in_parent=place, mass=1, com=0.05 * along, inertia=inertia
    )


def ladder(count: int) -> Scene:
    """Two rails that hang side by side and sway, with a rung that closes a loop at each of their joints."""
    bodies, loops, slopes = [], [], 0.2 * np.sin(0.3 * np.arange(count) + 1)
    for k in range(count):
        for rail, top in (("left", 0 * X), ("right", 0.1 * X)):
            bodies.append(bar(f"{rail}{k}", f"{rail}{k - 1}" if k else None, -0.1 * Z if k else top, -Z))
        bodies.append(bar(f"rung{k}", f"left{k}", -0.1 * Z, X))
        loops.append(cd.Loop(f"rung{k}", 0.1 * X, f"right{k}", -0.1 * Z, joint=cd.Ball()))
    bends = np.diff(slopes, prepend=0)
    q = np.column_stack([bends, bends, -slopes]).ravel()
    return cd.Skeleton(bodies, loops=loops), q, q


def pendulums(count: int) -> list[cd.Body]:
    return [bar(f"bar{k}", None, 0.1 * k * X, -Z) for k in range(count)]


def coupled(count: int, chained: bool) -> Scene:
    bodies = pendulums(count + 1 if chained else 2 * count)
    pairs = list(pairwise(bodies))[:: 1 if chained else 2]
    couplings = [cd.Coupling(b.name, a.name, cd.Polynomial([0, 1])) for a, b in pairs]
    return cd.Skeleton(bodies, couplings=couplings), np.full(len(bodies), 0.5), np.zeros(len(bodies))


def lying(count: int) -> Scene:
    """A chain of capsules on ball joints."""
    along_x = np.array([[0, 0, 1, 0.05], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]])
    capsule = cd.Capsule(0.02, 0.05, pose=along_x)
    bodies = [cd.Body("link0", joint=cd.Free(), in_parent=0.02 * Z, shapes=[capsule])]
    for k in range(1, count):
        bodies.append(
            cd.Body(f"link{k}", f"link{k - 1}", joint=cd.Ball(), in_parent=0.1 * X, shapes=[capsule])
        )
    skeleton = cd.Skeleton(bodies, world=[cd.Plane()])
    return skeleton, skeleton.neutral(), np.zeros(skeleton.nv)


def stepping(scene: Scene, steps: int = 20) -> Work:
    """Some steps, after as many that are not timed."""
    skeleton, q, v = scene
    simulation = cd.Simulation(skeleton, DT, method="implicit", q=q, v=v)
    simulation.step(n=steps)
    start = simulation.snapshot()

    def work() -> None:
        simulation.restore(start)
        simulation.step(n=steps)

    return work


def accelerating(scene: Scene) -> Work:
    skeleton, q, v = scene
    return lambda: skeleton.forward_dynamics(q, v)


def growth(
    name: str, scene: Callable[[int], Scene], sizes: tuple[int, int], at_most: float = 2, forward: bool = True
) -> Iterator[Result]:
    many, few = map(scene, sizes)
    for what, work, calls in [("step", stepping, 20), ("forward dynamics", accelerating, 1)][: 1 + forward]:
        yield compare(
            f"{sizes[0]:,} {name}, {what}, for each",
            work(many),
            f"ours, {sizes[1]}",
            work(few),
            units=(calls * sizes[0], calls * sizes[1]),
            at_least=1 / at_most,
            repeats=5,
        )


def against_lcaba(count: int, few: int) -> Result:
    """Pinocchio gets only a `few` loops, since its memory grows with their cube."""
    skeleton, q, v = ladder(few)
    twin, models = to_pinocchio(skeleton), pin.StdVec_RigidConstraintModel()
    for loop in skeleton.loops:
        a, b = (twin.model.getJointId(body) for body in (loop.body_a, loop.body_b))
        ends = a, pin.SE3(np.array(loop.in_a)), b, pin.SE3(np.array(loop.in_b))
        models.append(pin.RigidConstraintModel(pin.ContactType.CONTACT_3D, twin.model, *ends, pin.LOCAL))
    datas = pin.StdVec_RigidConstraintData()
    datas.extend([model.createData() for model in models])
    pin.computeJointMinimalOrdering(twin.model, twin.data, models)
    state, settings = (q[twin.q_order], v[twin.v_order], 0 * v), pin.ProximalSettings(1e-8, 1e-6, 10)

    def theirs() -> Array:
        return np.asarray(pin.lcaba(twin.model, twin.data, *state, models, datas, settings))

    ours = skeleton.forward_dynamics(q, v)[twin.v_order]
    require_equal("the ladder's accelerations", ours, theirs(), 1e-5 * np.abs(ours).max())
    note = f"the two differ by {np.abs(ours - theirs()).max() / np.abs(ours).max():.0e} of the largest."
    work = f"{count:,} loops of a ladder, forward dynamics, for each"
    peer = f"Pinocchio `lcaba`, {few}"
    return compare(
        work, accelerating(ladder(count)), peer, theirs, units=(count, few), at_least=1, repeats=7, note=note
    )


def legs() -> Scene:
    """The kneecap of each follows its knee."""
    bodies = [cd.Body("pelvis", joint=cd.Free(), mass=10, inertia=(0.1, 0.1, 0.1))]
    for side, place in (("l", 0.1 * Y), ("r", -0.1 * Y)):
        bodies += [
            bar(f"thigh_{side}", "pelvis", place, -Z).replace(joint=cd.Ball()),
            bar(f"shank_{side}", f"thigh_{side}", -0.1 * Z, -Z),
            bar(f"kneecap_{side}", f"thigh_{side}", -0.1 * Z, X).replace(mass=0.1),
            bar(f"talus_{side}", f"shank_{side}", -0.1 * Z, -Z),
            bar(f"heel_{side}", f"talus_{side}", -0.1 * Z, X).replace(joint=cd.Hinge(X)),
            bar(f"toes_{side}", f"heel_{side}", 0.1 * X, X),
        ]
    loose = cd.Skeleton(bodies)
    couplings = [
        cd.Coupling(f"kneecap_{side}", f"shank_{side}", cd.Polynomial([0, 0.7, 0.1])) for side in "lr"
    ]
    tied, q = loose.replace(couplings=couplings), loose.neutral()
    return tied, q, tied.assemble_velocity(q, np.random.default_rng(0).normal(size=loose.nv))


def knee() -> Result:
    tied, q, v = legs()
    ours, theirs = (stepping((skeleton, q, v), 200) for skeleton in (tied, tied.replace(couplings=())))
    return compare("two legs with coupled kneecaps, step", ours, "ours, uncoupled", theirs, units=(200, 200))


def springs(count: int, stiffness: float) -> Result:
    """Between the centres of free bodies of 1 kg in a row. Each starts a little stretched or pressed."""
    places, lengths = 0.1 * np.arange(count + 1), np.random.default_rng(0).uniform(0.099, 0.101, count)
    bodies = [
        cd.Body(f"ball{k}", joint=cd.Free(default=[x, 0, 0, 0, 0, 0, 1]), mass=1, inertia=(1e-3, 1e-3, 1e-3))
        for k, x in enumerate(places)
    ]
    between = [
        cd.Spring(a.name, 0 * X, b.name, 0 * X, stiffness=stiffness, length=length)
        for (a, b), length in zip(pairwise(bodies), lengths, strict=True)
    ]
    race = Race(cd.Skeleton(bodies, springs=between), [(np.zeros(0), 20)])
    work = f"{count:,} springs of {stiffness:,.0f} N/m between bodies"
    return compare(work, race.ours, "MuJoCo", race.theirs, units=(20, 20), at_least=0.5, repeats=7)


def heap(count: int) -> cd.Skeleton:
    """Cubes of 10 cm in four loose layers, each turned at random, that fall on each other."""
    rng, cube, side = np.random.default_rng(0), cd.Box((0.1, 0.1, 0.1)), int(np.ceil(np.sqrt(count / 4)))
    bodies = []
    for k in range(count):
        cell, turn = np.array([k % side, k // side % side, k // side**2]), rng.normal(size=4)
        joint = cd.Free(default=[*(0.18 * cell + 0.09 * Z), *turn / np.linalg.norm(turn)])
        bodies.append(cd.Body(f"box{k}", joint=joint, shapes=[cube]))
    return cd.Skeleton(bodies, world=[cd.Plane()])


def pile(count: int, steps: int = 750) -> Result:
    """One run of each engine. Slip is how far the median box moves in the last fifth of it."""
    race = Race(heap(count), [])
    simulation, data = race.simulation, race.data
    seconds, depths, places = np.zeros(2), [], []
    for _ in range(steps // 10):
        start = time.perf_counter()
        simulation.step(n=10)
        middle = time.perf_counter()
        mujoco.mj_step(race.model, data, 10)
        seconds += middle - start, time.perf_counter() - middle
        gaps = [contact.gap for contact in simulation.contacts], data.contact.dist
        depths.append([-np.min(each, initial=0) for each in gaps])
        places.append([simulation.body_poses[:, :3, 3], data.xpos[1:].copy()])
    slip = 1e3 * np.median(np.linalg.norm(np.subtract(places[-1], places[-steps // 50]), axis=-1), axis=-1)
    depth = 1e3 * np.max(depths, axis=0)
    note = (
        f"slip {slip[0]:.2g} mm against {slip[1]:.2g}; penetration {depth[0]:.2g} mm against {depth[1]:.2g}"
    )
    ours, theirs = seconds / steps
    work = f"{count} boxes fall into a pile, {steps * DT:g} s"
    return Result(work, "MuJoCo", ours, theirs, [theirs / ours], 0.5, note)


def hand_with_cube() -> cd.Skeleton:
    """The Allegro hand, palm up, with a spring and a damper in each joint."""
    (path,) = (file for file in files("example-robot-data") or () if file.name == "allegro_right_hand.urdf")
    with warnings.catch_warnings():
        # The inertias of its fingertips are doubtful.
        warnings.simplefilter("ignore", cd.CondyleWarning)
        hand = cd.load(str(path.locate()))
    assert isinstance(hand, cd.Skeleton)
    driven = [
        body.replace(joint=body.joint.replace(stiffness=1, damping=0.05, friction=0))
        if body.joint.nv
        else body
        for body in hand.bodies
    ]
    cube = cd.Body(
        "cube", joint=cd.Free(), in_parent=(0.045, 0, 0), shapes=[cd.Box((0.06, 0.06, 0.06), density=400)]
    )
    return hand.replace(bodies=[*driven, cube], gravity=-9.81 * X)


def allegro(steps: int = 500) -> Result:
    """Each step counts with its least time in three equal runs, which leaves out the system's pauses."""
    skeleton, rng = hand_with_cube(), np.random.default_rng(0)
    low, high = np.concatenate(
        [np.asarray(body.joint.limits).reshape(-1, 2) for body in skeleton.bodies[:-1] if body.joint.nv]
    ).T
    q = skeleton.neutral()
    q[: len(low)] = np.clip(0, low, high)
    targets = np.tile(q, (steps // 10, 1))
    targets[:, : len(low)] = low + (high - low) * rng.uniform(0.1, 0.7, (len(targets), len(low)))
    seconds, held = np.zeros((3, steps)), 0
    for run_index in range(3):
        simulation, held = cd.Simulation(skeleton, 0.01, method="implicit", q=q), 0
        for step in range(steps):
            start = time.perf_counter()
            simulation.step(target=targets[step // 10])
            seconds[run_index, step] = time.perf_counter() - start
            held += simulation.touching("cube")
    least = seconds.min(axis=0)
    worst, median = float(least.max()), float(np.median(least))
    note = f"the hand touches the cube in {held / steps:.0%} of the steps"
    work = "Allegro hand turning a cube at 10 ms, slowest step"
    return Result(work, "ours, median step", worst, median, [median / worst], 1 / 30, note)


def run() -> Iterator[Result]:
    yield from growth("loops of a ladder", ladder, (1000, 30))
    yield against_lcaba(1000, 60)
    yield from growth("separate couplings", lambda count: coupled(count, False), (1000, 100))
    yield from growth("chained couplings", lambda count: coupled(count, True), (1000, 100))
    yield knee()
    yield from growth("links lying on a floor", lying, (200, 20), at_most=2.5, forward=False)
    yield springs(1000, 1000)
    yield springs(1000, 100_000)
    yield pile(100)
    yield pile(300)
    yield allegro()
