"""Paths of poses from formulas, noise on them, and distances measured without the fitting code."""

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

#: One millimetre weighs as one degree.
SCALE = 0.0573


def poses(rotvecs, translations):
    rotvecs, translations = np.broadcast_arrays(np.atleast_2d(rotvecs), np.atleast_2d(translations))
    result = np.tile(np.eye(4), (len(rotvecs), 1, 1))
    result[:, :3, :3] = Rotation.from_rotvec(np.array(rotvecs, dtype=float)).as_matrix()
    result[:, :3, 3] = translations
    return result


def columns(*values):
    return np.column_stack(np.broadcast_arrays(*values))


def noisy(clean, noise=0.5, seed=0):
    """With `noise` degrees and millimetres on each axis."""
    errors = np.random.default_rng(seed).normal(0, noise, (len(clean), 6))
    return clean @ poses(np.radians(errors[:, :3]), 1e-3 * errors[:, 3:])


def drifting(clean, noise, correlation, seed):
    """With `noise` degrees and millimetres on each axis, and that correlation from one pose to the next."""
    fresh = np.random.default_rng(seed).normal(0, noise, (len(clean) + 1000, 6))
    errors = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], fresh, axis=0)[1000:]
    return clean @ poses(np.radians(errors[:, :3]), 1e-3 * errors[:, 3:])


def hinge(angles):
    """About a skew axis that misses both origins."""
    return (
        poses([0.2, -0.1, 0.1], [0.01, -0.03, 0.02])
        @ poses(columns(0, 0, angles), 0.0)
        @ poses([0.1, 0.3, 0], [0.02, -0.04, 0])
    )


def curl(s):
    """A rotation by `s` radians about a wobbling axis, with some travel. It closes after a whole turn."""
    wobble = poses(
        columns(0.15 * np.sin(2 * s), 0.1 * np.cos(s), 0), columns(0.01 * np.cos(s), 0.004 * np.sin(2 * s), 0)
    )
    return poses(columns(0, 0, s), 0.0) @ wobble


def ring(s):
    """Round a circle of 5 cm without turning."""
    return poses([0.0, 0, 0], columns(0.05 * np.cos(s), 0.05 * np.sin(s), 0))


def saddle(q):
    """A surface of two coordinates, each from -0.5 to 0.5."""
    u, v = q.T
    return poses(
        columns(u, 0.8 * v, 0.3 * u * v), columns(0.02 * (u**2 - v**2), 0.01 * v, 0.01 * np.sin(3 * u))
    )


def differences(a, b):
    """Degrees and millimetres between poses."""
    angles = Rotation.from_matrix(a[:, :3, :3].swapaxes(1, 2) @ b[:, :3, :3]).magnitude()
    return np.degrees(angles), 1e3 * np.linalg.norm(a[:, :3, 3] - b[:, :3, 3], axis=1)


def distances(joint, targets):
    """Degrees and millimetres from each target to the nearest pose of the joint."""
    return differences(joint.transform(joint.project(targets, length_scale=SCALE)), targets)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def miss(joint, targets):
    """The larger of the two root mean square distances."""
    return max(map(rms, distances(joint, targets)))


def length_over_chord(joint):
    along = joint.transform(np.linspace(*joint.domain[0], 400)[:, None])
    return (
        np.hypot(*differences(along[:-1], along[1:])).sum() / np.hypot(*differences(along[:1], along[-1:]))[0]
    )
