"""What accuracy costs: the default method against backward Euler, MuJoCo and OpenSim."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import condyle as cd
import mujoco
import numpy as np
import opensim
from condyle._types import Array

from benchmarks.cases.stepping import stepper
from benchmarks.harness import Result, compare
from benchmarks.models import gymnasium_file, load
from benchmarks.scenes import chain, random_states, to_mujoco

#: A double pendulum of two uniform rods on hinges, in metres, kilograms, radians and seconds.
LENGTH, MASS, START, DURATION = 0.5, 1.0, (1.2, 0.5), 2.0
MOMENTS = np.array([1, 1, 0.01]) * MASS * LENGTH**2 / 12
#: The error, in metres, at which costs are compared.
GOAL = 1e-4

#: Takes a number of steps or an accuracy, and gives the final angles.
Integrator = Callable[[float], Array]


def _pendulum() -> cd.Skeleton:
    upper = cd.Body("upper", joint=cd.Hinge((0, 1, 0)), mass=MASS, com=(0, 0, -LENGTH / 2), inertia=MOMENTS)
    return cd.Skeleton([upper, upper.replace(name="lower", parent="upper", in_parent=(0, 0, -LENGTH))])


def _tip(q: Array) -> Array:
    angles = np.cumsum(q)
    return np.array([LENGTH * np.sin(angles).sum(), LENGTH * np.cos(angles).sum()])


def _ours(skeleton: cd.Skeleton, method: str, steps: float) -> Array:
    simulation = cd.Simulation(skeleton, DURATION / round(steps), q=START, method=method)
    simulation.step(n=round(steps))
    return simulation.q


def _mujoco(integrator: str) -> Integrator:
    twin = to_mujoco(_pendulum(), 1e-3, integrator)

    def run(steps: float) -> Array:
        twin.model.opt.timestep = DURATION / round(steps)
        twin.data.qpos, twin.data.qvel = START, 0
        mujoco.mj_step(twin.model, twin.data, round(steps))
        return np.array(twin.data.qpos)

    return run


def _opensim() -> Integrator:
    opensim.Logger.setLevelString("off")
    model, vector = opensim.Model(), opensim.Vec3
    model.setGravity(vector(0, -9.81, 0))
    parent = model.getGround()
    for index, angle in enumerate(START):
        inertia = opensim.Inertia(*MOMENTS[[0, 2, 1]], 0, 0, 0)
        body = opensim.Body(f"rod{index}", MASS, vector(0, -LENGTH / 2, 0), inertia)
        place = vector(0, -LENGTH * index, 0)
        joint = opensim.PinJoint(f"pin{index}", parent, place, vector(0), body, vector(0), vector(0))
        joint.updCoordinate().setDefaultValue(angle)
        model.addBody(body)
        model.addJoint(joint)
        parent = body
    start = model.initSystem()

    def run(effort: float) -> Array:
        manager = opensim.Manager(model)
        manager.setWriteToStorage(False)
        manager.setIntegratorAccuracy((effort / 10) ** -2)
        manager.initialize(opensim.State(start))
        return np.array(manager.integrate(DURATION).getQ().to_numpy())

    return run


def _curve(integrator: Integrator, exact: Array) -> list[tuple[float, float, float]]:
    """Effort, seconds and error in metres, for efforts that double until the error is well below the goal."""
    points: list[tuple[float, float, float]] = []
    while not points or (points[-1][2] > GOAL / 100 and points[-1][1] < 0.5):
        effort, times = 100.0 * 2 ** len(points), []
        for _ in range(3):
            began = time.perf_counter()
            q = integrator(effort)
            times.append(time.perf_counter() - began)
        points.append((effort, min(times), float(np.linalg.norm(_tip(q) - exact))))
    return points


def _effort_for_goal(points: list[tuple[float, float, float]]) -> float:
    efforts, _, errors = np.log(points).T
    return float(np.exp(np.interp(-np.log(GOAL), np.maximum.accumulate(-errors), efforts)))


def _error_against_time() -> Iterator[Result]:
    skeleton = _pendulum()
    exact = _tip(_ours(skeleton, "rk4", 100_000))
    integrators: dict[str, Integrator] = {
        **{
            f'condyle "{method}"': partial(_ours, skeleton, method)
            for method in ("sdirk2", "implicit", "rk4")
        },
        **{f"MuJoCo `{name}`": _mujoco(name) for name in ("Euler", "implicit", "RK4")},
        "OpenSim's Runge-Kutta-Merson": _opensim(),
    }
    curves = {name: _curve(integrator, exact) for name, integrator in integrators.items()}
    (own, ours), *peers = (
        (name, partial(integrator, _effort_for_goal(curves[name])))
        for name, integrator in integrators.items()
    )
    errors = {name: [point[1:] for point in points] for name, points in curves.items()}
    for name, theirs in peers:
        aim = 50 if name == 'condyle "implicit"' else None
        reached = min(error for _, error in errors[name])
        note = f"{name} came no nearer than {reached:.1e} m, and is timed for that." if reached > GOAL else ""
        row = compare(
            'double pendulum: 2 s of "sdirk2" to 0.1 mm',
            ours,
            name,
            theirs,
            at_least=aim,
            repeats=3,
            note=note,
        )
        yield replace(row, errors={key: errors[key] for key in (own, name)})


def _calm_step(work: str, skeleton: cd.Skeleton, q: Array | None = None, v: Array | None = None) -> Result:
    ours, theirs = (
        stepper(cd.Simulation(skeleton, 1e-3, q=q, v=v, method=method, ignore=("contacts", "limits")), 100)
        for method in ("sdirk2", "implicit")
    )
    peer = 'an "implicit" step'
    return compare(
        f'{work}: a calm "sdirk2" step', ours, peer, theirs, units=(100, 100), at_least=round(1 / 2.2, 3)
    )


def run() -> Iterator[Result]:
    figure = load(gymnasium_file("humanoid"))
    _, (v,), _ = random_states(figure, 1)
    yield _calm_step("humanoid in flight", figure, None, v)
    yield _calm_step("100 balls with springs", chain(100, stiffness=100))
    yield from _error_against_time()
