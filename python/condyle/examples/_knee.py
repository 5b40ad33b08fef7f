"""A synthetic knee: a formula with the size and form of a right knee's motion, not a measurement."""

import numpy as np

from condyle._checks import as_count, as_number
from condyle._types import Array
from condyle.errors import InputError
from condyle.joints import SplineCurve
from condyle.measurements._forms import assemble

__all__ = ["synthetic_knee", "synthetic_knee_poses"]

_FLEXION = np.radians(120.0)
_AXIAL_ROTATION = np.radians(15.0)
_ADDUCTION = np.radians(3.0)
_CYCLES = 4.3
#: One millimetre weighs as one degree.
_LENGTH_SCALE = 1e-3 / np.radians(1.0)


def _true_poses(flexion: Array) -> Array:
    from scipy.spatial.transform import Rotation

    s = flexion / _FLEXION
    # Most of the axial rotation comes in the first part of flexion, as in the screw-home motion.
    axial = _AXIAL_ROTATION * np.expm1(-3 * s) / np.expm1(-3)
    angles = np.column_stack([-flexion, _ADDUCTION * np.sin(np.pi * s), axial])
    travel = np.column_stack([0.014 * np.sin(0.5 * np.pi * s), 0.005 * s**2, 0.001 * np.sin(np.pi * s)])
    return assemble(Rotation.from_euler("ZXY", angles).as_matrix(), travel)


def synthetic_knee() -> SplineCurve:
    """The true joint of the synthetic knee: the tibia in the femur, with `q` the flexion from 0 to 120°.

    Both frames are at the joint, with x forward, y up along the bone and z to the right; flexion turns about
    −z. The tibia also turns 15° about its own axis and travels 15 mm.
    """
    flexion = np.linspace(0.0, _FLEXION, 49)
    return SplineCurve.through(_true_poses(flexion), flexion, n_frames=51, length_scale=_LENGTH_SCALE)


def synthetic_knee_poses(
    count: int = 500, *, noise: float = 0.5, outliers: float = 0.0, seed: int = 0
) -> Array:
    """Noisy poses of `synthetic_knee()` over about four cycles of flexion, shuffled, as `(count, 4, 4)`.

    `noise` is the standard deviation on each axis, in millimetres and in degrees. A share `outliers` of the
    poses is off by a further 10 mm and 10° on each axis.
    """
    from scipy.spatial.transform import Rotation

    count, share = as_count(count, "count", least=1), as_number(outliers, "outliers", least=0)
    if share > 1:
        raise InputError(f"outliers must be a share of at most 1, got {share:g}")
    random = np.random.default_rng(as_count(seed, "seed"))
    phases = random.permutation(np.linspace(0.0, 2 * np.pi * _CYCLES, count))
    errors = random.normal(0.0, as_number(noise, "noise", least=0), (count, 6))
    wild = random.permutation(count)[: round(share * count)]
    errors[wild] += random.normal(0.0, 10.0, (len(wild), 6))
    offsets = assemble(Rotation.from_rotvec(errors[:, :3], degrees=True).as_matrix(), 1e-3 * errors[:, 3:])
    return _true_poses(0.5 * _FLEXION * (1 - np.cos(phases))) @ offsets
