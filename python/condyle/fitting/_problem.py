"""What the native fit is asked, and the joint that comes of its answer."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from condyle._types import Array
from condyle.joints import SplineCurve, SplineSurface

if TYPE_CHECKING:
    from condyle._core.fitting import Solution


@dataclass(frozen=True)
class Problem:
    """Distinct, present poses and checked options. What is None is found from the data."""

    poses: Array
    trials: NDArray[np.intp]
    #: How many times each pose counts.
    counts: Array
    q: Array | None
    #: The range of each given coordinate, or its period.
    domain: list[list[float]] | None
    dof: int
    periodic: bool
    controls: list[int] | None
    smoothing: float | None
    penalty: str
    length_scale: float | None
    robust: bool
    center: tuple[float, ...] = (0.0, 0.0, 0.0)

    def weighted(self, counts: Array) -> "Problem":
        """The problem with other counts, and without the poses that no longer count."""
        kept = counts > 0
        q = None if self.q is None else self.q[kept]
        return replace(self, poses=self.poses[kept], trials=self.trials[kept], counts=counts[kept], q=q)

    def joint(self, solution: "Solution") -> SplineCurve | SplineSurface:
        """The joint that a solution describes."""
        control, knots, scale = solution["control"], solution["knots"], solution["length_scale"]
        if self.dof > 1:
            return SplineSurface(control, knots, base=solution["base"], length_scale=scale)
        own = knots[0][-len(control) - 1 :] if self.periodic else knots[0]
        return SplineCurve(control, own, periodic=self.periodic, length_scale=scale)
