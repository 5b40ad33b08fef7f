"""One joint of every kind, and helpers that know nothing of how the package computes."""

import condyle as cd
import numpy as np
from scipy.linalg import expm
from scipy.spatial.transform import Rotation


def exp(twist):
    """The pose that a twist `[angular; linear]` reaches in unit time."""
    x, y, z = twist[:3]
    matrix = np.zeros((4, 4))
    matrix[:3, :3], matrix[:3, 3] = [[0, -z, y], [z, 0, -x], [-y, x, 0]], twist[3:]
    return expm(matrix)


def pose(rotation=(0, 0, 0), translation=(0, 0, 0)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_rotvec(rotation).as_matrix(), translation
    return result


def wandering_frames(count, seed=0):
    rng = np.random.default_rng(seed)
    frames = [pose(rng.normal(0, 0.3, 3), rng.normal(0, 0.1, 3))]
    for _ in range(count - 1):
        frames.append(frames[-1] @ exp(rng.normal([0.05, 0, 0.4, 0.1, 0, 0], 0.06)))
    return np.array(frames)


def ring_frames(count):
    angles = np.arange(count) * 2 * np.pi / count
    wobble = 0.1 * np.sin(2 * angles)
    return np.array(
        [pose((0, 0, a)) @ pose((w, 0, 0), (0, -0.4, w)) for a, w in zip(angles, wobble, strict=True)]
    )


def bumpy_control(shape, seed=0):
    control = np.random.default_rng(seed).normal(0, 0.02, (*shape, 6))
    for axis, ramp in enumerate(np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")):
        control[..., axis] += 0.6 * ramp
        control[..., 3 + (axis + 1) % 3] += 0.5 * ramp
    return control


def every_kind():
    """Joints by name."""
    curve = cd.SplineCurve(wandering_frames(9))
    surface = cd.SplineSurface(bumpy_control((6, 5)), base=pose((0.2, -0.1, 0.3), (0.1, 0, 0)))
    wave = cd.Spline([-2, -1, -0.2, 0.5, 1.1, 2], [0.1, 0, 0.05, 0.12, 0.1, -0.1], kind="fmm")
    line = cd.Polynomial([0, 1])
    custom = cd.Custom(
        [
            pose((0.1, 0.2, 0), (0, 0.1, 0)),
            ((0, 0, 0, 1, 0.5, 0), wave, 0),
            ((0, 0, 1, 0, 0, 0), line, 0),
            pose((0, 0.3, 0.1), (0.2, 0, 0)),
            ((1, 0, 0, 0, 0.1, 0.2), cd.Polynomial([0.1, 1, 0.1, 0.05]), 1),
            ((0, 1, 0, 0, 0, 0), cd.Polynomial([0.4]), 1),
            ((0, 0.6, 0.8, 0, 0, 0), wave.replace(kind="natural"), 1),
        ]
    )
    return {
        "fixed": cd.Fixed(),
        "hinge": cd.Hinge((1, 2, -2)),
        "slider": cd.Slider((0, 3, 4)),
        "ball": cd.Ball(),
        "free": cd.Free(),
        "helical": cd.Helical((1, 1, 0), 0.05),
        "cylindrical": cd.Cylindrical((0, 1, 1)),
        "universal": cd.Universal((1, 0, 0), (0.2, 1, 0)),
        "planar": cd.Planar(),
        "elliptic": cd.Elliptic(0.5, 0.3),
        "curve": curve,
        "quintic": cd.SplineCurve(wandering_frames(10, 1), order=6),
        "closed": cd.SplineCurve(ring_frames(10), periodic=True),
        "surface": surface,
        "volume": cd.SplineSurface(bumpy_control((5, 4, 6), 2)),
        "custom": custom,
        "inverted curve": curve.inverted(),
        "inverted ball": cd.Ball().inverted(),
        "inverted free": cd.Free().inverted(),
        "bead": cd.Series([curve, cd.Hinge((1, 0, 0))]),
        "curve on curve": cd.Series([curve, pose((1.2, 0, 0)), cd.Elliptic(0.2, 0.1).inverted()]),
        "ball on surface": cd.Series([surface, (0, 0, 0.1), cd.Ball()]).inverted(),
    }


def carrying(joint, **keywords):
    """A skeleton of one lopsided body on `joint`."""
    body = cd.Body("body", joint=joint, mass=1.5, com=(0.05, -0.1, 0.08), inertia=(0.02, 0.03, 0.04))
    return cd.Skeleton([body], **keywords)


def random_q(joint, rng):
    """Within the middle of the domain. Any quaternion is the last four entries."""
    low, high = np.where(np.isfinite(joint.domain), joint.domain, [-1.5, 1.5]).T
    q = low + (high - low) * rng.uniform(0.1, 0.9, joint.nq)
    if joint.nq != joint.nv:
        q[-4:] /= np.linalg.norm(q[-4:])
    return q


def moved(joint, q, v):
    """`q` after unit time at the velocity `v`."""
    if joint.nq == joint.nv:
        return q + v
    if joint.nq == 7:
        end = pose(Rotation.from_quat(q[3:]).as_rotvec(), q[:3]) @ exp(v)
        return np.concatenate([end[:3, 3], Rotation.from_matrix(end[:3, :3]).as_quat()])
    return np.concatenate(
        [q[:-4] + v[:-3], (Rotation.from_quat(q[-4:]) * Rotation.from_rotvec(v[-3:])).as_quat()]
    )
