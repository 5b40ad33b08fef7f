"""Fitting the synthetic knee, beside SciPy's smoothing splines, and how the cost grows with the poses."""

from collections.abc import Iterator
from functools import partial

import condyle as cd
import numpy as np
from condyle._types import Array
from scipy.interpolate import BSpline, make_smoothing_spline
from scipy.spatial.transform import Rotation

from benchmarks.harness import Result, compare, require_equal


def _axes(poses: Array) -> tuple[Array, Array]:
    """Flexion in degrees, and the five other axes in degrees and mm."""
    angles = Rotation.from_matrix(poses[:, :3, :3]).as_euler("ZXY", degrees=True)
    return -angles[:, 0], np.column_stack([angles[:, 1:], 1e3 * poses[:, :3, 3]])


def _scipy_fit(poses: Array) -> list[BSpline]:
    """Each secondary axis against flexion, with smoothing from generalised cross-validation."""
    flexion, others = _axes(poses)
    order = np.argsort(flexion)
    return [make_smoothing_spline(flexion[order], axis[order]) for axis in others.T]


def run() -> Iterator[Result]:
    fit = partial(cd.fit_curve, progress=False)
    poses = cd.examples.synthetic_knee_poses(1000)
    joint = fit(poses).joint
    flexion, others = _axes(joint.transform(np.linspace(0.1, 2.0, 20)[:, None]))
    theirs = np.column_stack([spline(flexion) for spline in _scipy_fit(poses)])
    # The noise is 0.5 on each axis, and SciPy's smoothing follows some of it.
    require_equal(
        "the two fitted knees, RMS in degrees and mm", np.sqrt(np.mean((others - theirs) ** 2)), 0, 0.3
    )
    yield compare(
        "`fit_curve` on 1,000 poses",
        lambda: fit(poses),
        "SciPy `make_smoothing_spline`, five axes",
        lambda: _scipy_fit(poses),
        at_least=10,
        repeats=5,
    )

    few, many = (cd.examples.synthetic_knee_poses(count) for count in (10_000, 100_000))
    yield compare(
        "`fit_curve` on 100,000 poses",
        lambda: fit(many),
        "condyle's 10,000 poses, scaled up",
        lambda: fit(few),
        units=(1, 0.1),
        at_least=1 / 1.2,
        repeats=3,
    )
