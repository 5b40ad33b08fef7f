"""Joints that the data cannot tell from a fitted one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from condyle._checks import as_count
from condyle._core.fitting import plausible
from condyle.errors import InputError
from condyle.fitting._measured import MOST_POSES
from condyle.joints import SplineCurve, SplineSurface

if TYPE_CHECKING:
    from condyle.fitting._fit import Fit


def sample_joints(fits: Sequence["Fit"], n: int, seed: int | None) -> list[list[SplineCurve | SplineSurface]]:
    """`n` draws, each with a joint for every one of some fits to the same frames of time."""
    bones, widening = [fit._solved(fit._sampled_smoothing) for fit in fits], [_widening(fit) for fit in fits]
    # Each draw holds all the control poses.
    most = MOST_POSES // max(int(np.prod(bone.control.shape[: bone.problem.dof])) for bone in bones)
    if (count := as_count(n, "n", least=1)) > most:
        raise InputError(f"n must be at most {most:,} for a joint of this size, got {count:,}")
    random = np.random.default_rng(None if seed is None else as_count(seed, "seed"))
    draws = plausible(bones, widening, count, int(random.integers(2**63)))
    return [[_with(fit.joint, control) for fit, control in zip(fits, draw, strict=True)] for draw in draws]


def _widening(fit: "Fit") -> float:
    """How much wider than a normal interval Student's is at 95 %, for the trials. Two count as three."""
    from scipy.special import ndtri, stdtrit

    return float(stdtrit(max(len(np.unique(fit._problem.trials)) - 1, 2), 0.975) / ndtri(0.975))


def _with(joint: SplineCurve | SplineSurface, control: object) -> SplineCurve | SplineSurface:
    return joint.replace(frames=control) if isinstance(joint, SplineCurve) else joint.replace(control=control)
