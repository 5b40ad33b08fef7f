"""The derivatives of steps and of rollouts beside central differences."""

from dataclasses import dataclass, field

import condyle as cd
import numpy as np


@dataclass
class Scene:
    skeleton: cd.Skeleton
    q: np.ndarray
    v: np.ndarray
    dt: float = 0.005
    steps: int = 20
    #: Of `rollout`, besides `tau` and `u`.
    inputs: dict = field(default_factory=dict)
    u: np.ndarray | None = None
    z: np.ndarray | None = None
    parameters: tuple = ()
    #: The size of random torques.
    torque: float = 0.1
    #: Sizes of the differences. A large one may reach another branch, and a small one drowns in round-off.
    changes: tuple = (1e-6, 1e-5, 1e-7)
    tolerance: float | None = None

    def __post_init__(self):
        self.q, self.v = np.array(self.q, float), np.array(self.v, float)


def least_errors(errors_of, scene, method, enough):
    """Each slope's least error among the scene's sizes of differences, until all are small `enough`."""
    least = {}
    for change in scene.changes:
        errors = errors_of(scene, method, change)
        least = {name: min(error, least.get(name, np.inf)) for name, error in errors.items()}
        if max(least.values()) < enough:
            break
    return least


def mismatch(exact, differences):
    return np.abs(exact - differences).max(initial=0) / max(1, np.abs(differences).max(initial=0))


def step_errors(scene, method, change):
    """The largest error in each block of `A` and `B`, as a share of its largest entry if that passes 1."""
    skeleton, nv, settings = (
        scene.skeleton,
        scene.skeleton.nv,
        {"method": method, "tolerance": scene.tolerance},
    )
    tau = np.random.default_rng(0).normal(0, scene.torque, nv)
    simulation = cd.Simulation(skeleton, scene.dt, q=scene.q, v=scene.v, z=scene.z, **settings)
    exact = np.hstack(simulation.linearize(tau, u=scene.u))
    z, nz = simulation.z, len(simulation.z)
    changes = change * np.vstack([np.eye(exact.shape[1]), -np.eye(exact.shape[1])])
    dq, dv, dz, dtau, du = np.split(changes, np.cumsum([nv, nv, nz, nv]), axis=1)
    commands = {} if scene.u is None else {"u": (scene.u + du)[:, None]}
    ends = skeleton.rollout(
        skeleton.integrate(scene.q, dq),
        scene.v + dv,
        (tau + dtau)[:, None],
        z=z + dz,
        dt=scene.dt,
        **commands,
        **settings,
        progress=False,
    )
    simulation.step(tau, u=scene.u)
    after, before = np.split(
        np.hstack([skeleton.difference(simulation.q, ends.q[:, 1]), ends.v[:, 1], ends.z[:, 1]]), 2
    )
    differences = (after - before).T / (2 * change)
    rows, columns = (
        np.split(np.arange(size), np.cumsum(parts))
        for size, parts in zip(exact.shape, ([nv, nv], [nv, nv, nz, nv]), strict=True)
    )
    return {
        f"d{row}/d{column}": mismatch(exact[np.ix_(i, j)], differences[np.ix_(i, j)])
        for row, i in zip(("q", "v", "z"), rows, strict=True)
        for column, j in zip(("q", "v", "z", "tau", "u"), columns, strict=True)
    }


def rollout_errors(scene, method, change, directions=2):
    """The errors of a random linear cost's slopes along random directions of each argument."""
    skeleton, nv, rng = scene.skeleton, scene.skeleton.nv, np.random.default_rng(1)
    given = {"q": np.zeros(nv), "v": scene.v, "tau": rng.normal(0, scene.torque, (scene.steps, nv))}
    given |= {} if scene.u is None else {"u": np.tile(scene.u, (scene.steps, 1))}
    given |= {} if scene.z is None else {"z": scene.z}
    given |= {name: np.asarray(skeleton.parameter(name)) for name in scene.parameters}

    def run(values, **keywords):
        own = {name: value for name, value in values.items() if name not in scene.parameters}
        own["q"] = skeleton.integrate(scene.q, own["q"])
        keywords |= {
            "parameters": {name: values[name] for name in scene.parameters},
            "tolerance": scene.tolerance,
        }
        return skeleton.rollout(**own, **scene.inputs, dt=scene.dt, method=method, progress=False, **keywords)

    nominal = run(given, gradients=True)
    assert nominal.ok
    weights = [
        rng.normal(size=(scene.steps + 1, width)) / scene.steps for width in (nv, nv, nominal.z.shape[-1])
    ]
    gradients, errors = nominal.pullback(*weights), {}
    for name, value in given.items():
        ways = rng.normal(size=(directions, *value.shape))
        if name.endswith(".inertia"):
            ways = (ways + ways.transpose(0, 2, 1)) * np.linalg.eigvalsh(value)[0]
        elif name in scene.parameters and np.any(value):
            ways *= np.abs(value).max()
        moved = run(given | {name: value + change * np.concatenate([ways, -ways])})
        parts = skeleton.difference(nominal.q, moved.q), moved.v - nominal.v, moved.z - nominal.z
        after, before = np.split(
            sum((part * weight).sum(axis=(1, 2)) for part, weight in zip(parts, weights, strict=True)), 2
        )
        slopes = gradients.parameters[name] if name in scene.parameters else getattr(gradients, name)
        exact, differences = (
            (ways * slopes).reshape(directions, -1).sum(axis=1),
            (after - before) / (2 * change),
        )
        # Round-off in the differences sets a floor.
        errors[name] = np.abs(exact - differences).max() / max(np.abs(differences).max(), 1e-8 / change)
    return errors
