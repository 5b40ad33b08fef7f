"""Arguments that several controllers share: skeletons, gains and goals."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeAlias

import numpy as np

from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle.errors import CondyleWarning, InputError, ModelError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import Simulation

#: A fixed goal, or a smooth function of the time in seconds.
Goal: TypeAlias = ArrayLike | Callable[[float], ArrayLike]

#: The time over which a moving goal is differenced, in seconds.
_SPAN = 1e-4


def as_skeleton(skeleton: object) -> Skeleton:
    if not isinstance(skeleton, Skeleton):
        raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
    return skeleton


def as_model(skeleton: object) -> Skeleton:
    """A skeleton whose dynamics a controller can predict."""
    if (checked := as_skeleton(skeleton)).tethers:
        raise ModelError(
            "a controller cannot know where a run has its tethers; give it skeleton.replace(tethers=())"
        )
    return checked


def as_gains(value: ArrayLike, name: str, count: int) -> Array:
    """One number or `count` of them, none negative."""
    gains = as_array(value, name)
    if gains.shape not in ((), (count,)):
        raise InputError(f"{name} must be one number or have shape ({count},), got {gains.shape}")
    if (gains < 0).any():
        raise InputError(f"{name} must not be negative, got {gains.tolist()}")
    return np.full(count, gains)


def as_vector(value: ArrayLike, name: str, count: int) -> Array:
    """`count` numbers; a bare number counts as one."""
    vector = as_array(value, name)
    return as_array(vector.reshape(1) if vector.ndim == 0 else vector, name, (count,))


class Reference:
    """A goal on a manifold with `difference(a, b)`. A call gives it, its velocity and its acceleration."""

    def __init__(
        self, goal: Goal, check: Callable[[ArrayLike], Array], difference: Callable[[Array, Array], Array]
    ) -> None:
        self._goal = goal if callable(goal) else check(goal)
        self._check, self._difference = check, difference

    def __call__(self, t: float) -> tuple[Array, Array, Array]:
        if not callable(self._goal):
            still = self._difference(self._goal, self._goal)
            return self._goal, still, still
        before, now, after = (self._check(self._goal(t + shift)) for shift in (-_SPAN, 0, _SPAN))
        behind, ahead = self._difference(now, before), self._difference(now, after)
        return now, (ahead - behind) / (2 * _SPAN), (ahead + behind) / _SPAN**2


def joint_reference(skeleton: Skeleton, target: Goal) -> Reference:
    return Reference(target, lambda q: as_vector(q, "target", skeleton.nq), skeleton.difference)


def locked(skeleton: Skeleton) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Which entries of `v` are locked."""
    return np.array([flag for body in skeleton.bodies for flag in body.joint.locked], dtype=bool)


def needs_implicit(skeleton: Skeleton, ignore: tuple[str, ...]) -> bool:
    """Whether it has contacts, hard stops, dry friction or the like, which no explicit method can honour."""
    try:
        with on_trial():
            Simulation(skeleton, 1, q=skeleton.assemble(skeleton.neutral()), method="euler", ignore=ignore)
    except ModelError:
        return True
    return False


def on_trial() -> AbstractContextManager[None]:
    """Silences the warnings about runs that are only tried."""
    return warnings.catch_warnings(action="ignore", category=CondyleWarning)
