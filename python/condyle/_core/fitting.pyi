from collections.abc import Callable
from typing import Literal, TypedDict, type_check_only

from condyle._types import Array
from condyle.fitting._problem import Problem, Solved

__all__ = [
    "common_coordinate",
    "fit_baseline",
    "fit_spline",
    "held_out",
    "plausible",
    "refit",
    "trial_offsets",
    "twists_between",
]

@type_check_only
class Solution(TypedDict):
    control: Array
    base: Array
    knots: list[list[float]]
    unit: str
    q: Array
    trust: Array
    counts: Array
    groups: Array
    blocks: list[int]
    folds: list[int]
    covers_area: bool
    trial_covers_area: bool
    by_trials: bool
    errors_last: bool
    length_scale: float
    center: list[float]
    smoothing: float
    less_smoothing: float
    lengths: list[float]

def fit_spline(problem: Problem, progress: Callable[[float], None] | None = None) -> Solution: ...
def held_out(
    problem: Problem, model: Literal["slider", "hinge", "ball", "spline"], poses: Array
) -> Array: ...
def fit_baseline(problem: Problem, model: Literal["slider", "hinge", "ball"]) -> Array: ...
def trial_offsets(problem: Problem, count: int, progress: Callable[[float], None] | None = None) -> Array: ...
def common_coordinate(
    bones: list[Problem], frames: int, progress: Callable[[float], None] | None = None
) -> tuple[Array, float, int, str]: ...
def plausible(bones: list[Solved], widening: list[float], count: int, seed: int) -> list[list[Array]]: ...
def refit(fit: Solved, groups: list[int], draws: Array, q: Array) -> Array: ...
def twists_between(start: Array, end: Array) -> Array: ...
