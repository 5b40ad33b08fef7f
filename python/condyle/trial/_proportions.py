"""A factor for each body, by least squares on the markers of one pose."""

import numpy as np

from condyle._types import Array
from condyle.model._skeleton import Skeleton
from condyle.trial._tasks import Tasks, tracking_problem

#: How much the factors of neighbouring bodies differ among people: the standard deviation of the log ratio.
_SPREAD = 0.05
_MOST_ROUNDS = 30


def fitted_factors(skeleton: Skeleton, points: Array, tasks: Tasks) -> dict[str, float]:
    """The factors that, with the best pose, bring the markers nearest the `points`, `(markers, 3)`.

    With `s` their logarithms and `σ` the scatter of the misses, it minimises `Σ (miss / σ)²` plus
    `Σ ((s - s of the parent) / _SPREAD)²`. That sum gives a body without markers its neighbours' factor.
    It counts the less the better the markers fit, so exact markers give exact factors.
    """
    names, is_seen = skeleton.body_names, ~np.isnan(points[:, 0])
    bare = Skeleton(
        [body.replace(shapes=(), mass=0, inertia=None) for body in skeleton.bodies],
        couplings=skeleton.couplings,
        loops=skeleton.loops,
        markers=skeleton.markers,
    )

    def misses(logs: Array, start: Array | None = None) -> tuple[Array, Array]:
        model = bare.scaled(dict(zip(names, np.exp(logs), strict=True)))
        problem = tracking_problem(model, points[None], tasks)
        q = problem.track(model.neutral())[0][0] if start is None else problem.refine(0, start)
        return (model.marker_positions(q) - points)[is_seen].ravel(), q

    unit = np.eye(len(names))
    links = np.array([unit[k] - unit[names.index(b.parent or b.name)] for k, b in enumerate(skeleton.bodies)])
    logs = np.zeros(len(names))
    miss, q = misses(logs)
    for _ in range(_MOST_ROUNDS):
        weight = max(float(np.sqrt(miss @ miss / max(len(miss) - skeleton.nv, 1))), 1e-5) / _SPREAD
        slopes = np.column_stack([(misses(logs + 1e-3 * row, q)[0] - miss) / 1e-3 for row in unit])
        residual = np.concatenate([miss, weight * links @ logs])
        step = -np.linalg.lstsq(np.vstack([slopes, weight * links]), residual, rcond=1e-7)[0]
        step /= max(1.0, np.abs(step).max() / 0.2)
        while np.abs(step).max() > 1e-5:
            tried, pose = misses(logs + step, q)
            if tried @ tried + np.sum((weight * links @ (logs + step)) ** 2) < residual @ residual:
                break
            step /= 2
        else:
            break
        logs, miss, q = logs + step, tried, pose
    return dict(zip(names, np.exp(logs).tolist(), strict=True))
