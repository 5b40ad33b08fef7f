"""A person with markers and leg muscles, and a synthetic walk over two force plates."""

import numpy as np

from condyle._checks import as_count, as_number
from condyle._types import Array
from condyle.examples._knee import synthetic_knee
from condyle.examples._skeletons import _bone
from condyle.joints import Hinge, Joint, Series, Slider
from condyle.measurements import Tracks
from condyle.model._attachments import Marker
from condyle.model._body import Body
from condyle.model._muscles import Muscle
from condyle.model._paths import PathItem, PathPoint, Wrap
from condyle.model._skeleton import Skeleton
from condyle.shapes import Box, Cylinder, Sphere
from condyle.trial import Loads

__all__ = ["synthetic_walk", "walker"]

_X, _Y, _Z = np.eye(3)
#: A stride's duration in seconds, its samples, and the share of it for which a foot is on the ground.
_PERIOD, _SAMPLES, _STANCE = 1.1, 110, 0.62
#: Degrees at each tenth of the stride from heel strike, in the form of a textbook's curves.
_ANGLES = {
    "hip_flexion": (25, 22, 12, 0, -9, -15, -9, 10, 24, 27),
    "knee": (7, 17, 17, 10, 7, 13, 36, 60, 52, 20),
    "ankle": (0, -3, 4, 8, 11, 8, -12, -9, 0, 1),
    "hip_adduction": (1, 5, 6, 5, 4, 2, -3, -3, -1, 0),
}
#: Each muscle of the right leg: its force in newtons, its fibres' length, and its points.
_MUSCLES: dict[str, tuple[float, float, list[tuple[str, float, float, float]]]] = {
    "iliopsoas": (
        2400,
        0.12,
        [("pelvis", 0, 0.1, 0.05), ("pelvis", 0.045, -0.08, 0.08), ("thigh", 0, -0.07, 0)],
    ),
    "gluteus_maximus": (
        2200,
        0.15,
        [("pelvis", -0.07, 0.05, 0.05), ("pelvis", -0.07, -0.08, 0.08), ("thigh", -0.02, -0.13, 0.03)],
    ),
    "gluteus_medius_front": (1800, 0.08, [("pelvis", 0.04, 0.04, 0.12), ("thigh", -0.01, -0.01, 0.06)]),
    "gluteus_medius_back": (1800, 0.08, [("pelvis", -0.06, 0.03, 0.08), ("thigh", -0.02, -0.01, 0.055)]),
    "adductors": (2000, 0.14, [("pelvis", 0.01, -0.11, 0.02), ("thigh", 0, -0.22, 0.01)]),
    "hamstrings": (2800, 0.12, [("pelvis", -0.06, -0.1, 0.07), ("shank", -0.035, -0.04, 0)]),
    "biceps_short": (800, 0.15, [("thigh", -0.01, -0.2, 0.01), ("shank", -0.03, -0.04, 0.02)]),
    "rectus_femoris": (1300, 0.11, [("pelvis", 0.04, -0.03, 0.09), ("shank", 0.04, -0.08, 0)]),
    "vasti": (5000, 0.11, [("thigh", 0.03, -0.2, 0), ("shank", 0.04, -0.08, 0)]),
    "gastrocnemius": (3000, 0.09, [("thigh", -0.025, -0.39, 0), ("foot", -0.05, -0.02, 0)]),
    "soleus": (5500, 0.08, [("shank", -0.015, -0.15, 0), ("foot", -0.05, -0.02, 0)]),
    "tibialis_anterior": (
        1200,
        0.09,
        [("shank", 0.02, -0.16, 0), ("shank", 0.035, -0.39, 0), ("foot", 0.08, -0.02, 0)],
    ),
}
_MARKERS = {
    "pelvis": {"asis": (0.08, 0.02, 0.12), "psis": (-0.1, 0.04, 0.05), "shoulder": (0, 0.5, 0.18)},
    "thigh": {"thigh_front": (0.08, -0.22, 0.02), "thigh_side": (0, -0.15, 0.09), "knee": (0, -0.4, 0.055)},
    "shank": {"shin": (0.04, -0.15, 0), "calf": (-0.02, -0.2, 0.06), "ankle": (0, -0.42, 0.04)},
    "foot": {"heel": (-0.07, -0.04, 0), "toe": (0.18, -0.04, 0), "midfoot": (0.1, -0.05, 0.05)},
}


def walker(knee: Joint | None = None) -> Skeleton:
    """A synthetic person of 75 kg, with 24 markers and 12 muscles in each leg. x is forward and y is up.

    The "pelvis" carries the trunk, and each leg has a "thigh_r", "shank_r" and "foot_r", or "_l" ones,
    on the joints "hip_r", "knee_r" and "ankle_r". `knee` is the right one, as in `leg`, and the left is its
    mirror image. By default they are hinges.
    """
    turns = [Hinge(_Z, name="pelvis_tilt"), Hinge(_X, name="pelvis_list"), Hinge(_Y, name="pelvis_rotation")]
    slides = [
        Slider(_X, name="pelvis_x"),
        Slider(_Y, name="pelvis_y", default=0.96),
        Slider(_Z, name="pelvis_z"),
    ]
    trunk = [
        _bone((0, 0.5, 0), 0.03),
        Sphere(0.09, pose=(0, 0.66, 0), collide=False),
        _box((0.1, 0.1, 0.2), (0, -0.02, 0)),
    ]
    bodies = [
        Body(
            "pelvis",
            joint=Series(slides + turns),
            mass=50,
            com=(0, 0.27, 0),
            inertia=(3, 0.8, 2.7),
            shapes=trunk,
        )
    ]
    markers, muscles = [], []
    right = Hinge(-_Z) if knee is None else knee
    for side, mirror in (("r", np.ones(3)), ("l", np.array([1, 1, -1]))):
        bodies += _leg(side, mirror[2], right if side == "r" else right.mirrored(_Z))
        own = {"pelvis": "pelvis"} | {name: f"{name}_{side}" for name in ("thigh", "shank", "foot")}
        for body, places in _MARKERS.items():
            markers += [Marker(f"{name}_{side}", own[body], mirror * place) for name, place in places.items()]
        for name, (force, fibre, points) in _MUSCLES.items():
            path: list[PathItem] = [PathPoint(own[body], mirror * place) for body, *place in points]
            if name in ("vasti", "rectus_femoris"):
                path.insert(1, Wrap(own["thigh"], Cylinder(0.042, 0.2, pose=(0, -0.4, 0)), "+x"))
            muscles.append(
                Muscle(f"{name}_{side}", path, max_force=force, optimal_length=fibre, slack_length=1)
            )
    draft = Skeleton(bodies, gravity=(0, -9.81, 0), markers=markers, muscles=muscles)
    # Each fibre has its optimal length, on average, over a stride.
    lengths = draft.muscle_lengths(_stride(draft)).mean(axis=0)
    pairs = zip(muscles, lengths, strict=True)
    return draft.replace(muscles=[m.replace(slack_length=length - m.optimal_length) for m, length in pairs])


def _box(size: tuple[float, ...], center: tuple[float, ...]) -> Box:
    return Box(size, pose=center, collide=False)


def _leg(side: str, sign: float, knee: Joint) -> list[Body]:
    axes = {"flexion": _Z, "adduction": sign * _X, "rotation": sign * _Y}
    hip = Series([Hinge(axis, name=f"hip_{name}_{side}") for name, axis in axes.items()], name=f"hip_{side}")
    thigh, shank = f"thigh_{side}", f"shank_{side}"
    return [
        Body(
            thigh,
            "pelvis",
            joint=hip,
            in_parent=(0, -0.07, sign * 0.085),
            mass=8,
            com=(0, -0.18, 0),
            inertia=(0.13, 0.03, 0.13),
            shapes=[_bone((0, -0.4, 0), 0.02)],
        ),
        Body(
            shank,
            thigh,
            joint=knee.replace(name=f"knee_{side}"),
            in_parent=(0, -0.4, 0),
            mass=3.4,
            com=(0, -0.19, 0),
            inertia=(0.05, 0.005, 0.05),
            shapes=[_bone((0, -0.42, 0), 0.017)],
        ),
        Body(
            f"foot_{side}",
            shank,
            joint=Hinge(_Z, name=f"ankle_{side}"),
            in_parent=(0, -0.42, 0),
            mass=1.1,
            shapes=[_box((0.24, 0.04, 0.08), (0.06, -0.045, 0))],
        ),
    ]


def _stride(skeleton: Skeleton) -> Array:
    """One period of the positions, without the steady advance."""
    from scipy.signal import resample

    q, names = np.tile(skeleton.neutral(), (_SAMPLES, 1)), skeleton.coordinate_names
    for name, degrees in _ANGLES.items():
        right = resample(np.radians(degrees), _SAMPLES)
        q[:, names.index(f"{name}_r")], q[:, names.index(f"{name}_l")] = right, np.roll(right, _SAMPLES // 2)
    q[:, 1] = 0.945 - 0.015 * np.cos(4 * np.pi * (np.arange(_SAMPLES) / _SAMPLES - 0.055))
    return q


def synthetic_walk(strides: int = 2, *, noise: float = 0.5, seed: int = 0) -> tuple[Tracks, Loads]:
    """The markers and ground forces, at 100 Hz, of `walker(synthetic_knee())`: a formula, not a measurement.

    The forces are those that the motion needs, one plate for each foot, and name no bodies. `noise` is the
    markers' standard deviation on each axis, in millimetres.
    """
    person, count = walker(synthetic_knee()), as_count(strides, "strides", least=1) * _SAMPLES + 1
    q, rates = _stride(person), 2 * np.pi * np.fft.rfftfreq(_SAMPLES, _PERIOD / _SAMPLES)[:, None]
    phases = (np.arange(_SAMPLES)[:, None] / _SAMPLES + [0, 0.5]) % 1
    shares = (
        np.sin(0.5 * np.pi * (np.minimum(phases, _STANCE - phases) / (_STANCE - 0.5)).clip(0, 1))[..., None]
        ** 2
    )
    under_foot = np.stack(
        [0.19 * phases / _STANCE - 0.04, 0 * phases - 0.065, 0 * phases, 0 * phases + 1], axis=2
    )
    feet = [person.body_names.index(name) for name in ("foot_r", "foot_l")]
    for _ in range(12):
        v, a = (np.fft.irfft(np.fft.rfft(q, axis=0) * (1j * rates) ** order, axis=0) for order in (1, 2))
        points = (person.body_poses(q)[:, feet] @ under_foot[..., None])[..., :3, 0] * (1, 0, 1)
        # The pelvis does not turn, so its coordinates' loads are the force and the moment about its origin.
        needed = person.inverse_dynamics(q, v, a)
        force = needed[:, :3]
        rest = needed[:, [4, 5, 3]] - np.cross((shares * points).sum(axis=1) - q[:, :3], force)
        # Swaying by x moves the centre of pressure by x times height times frequency squared, over gravity.
        sway = np.fft.rfft(np.cross(rest, _Y) / force[:, 1:2], axis=0)
        sway[0], sway[1:] = 0, sway[1:] * 9.81 / rates[1:] ** 2
        poses, q = q, q + np.pad(0.7 * np.fft.irfft(sway, axis=0), ((0, 0), (0, person.nq - 3)))
    t, rows = np.arange(count) * _PERIOD / _SAMPLES, np.arange(count) % _SAMPLES
    advance = 1.15 * t[:, None, None] * _X
    seen = person.marker_positions(poses)[rows] + advance
    random = np.random.default_rng(as_count(seed, "seed"))
    seen += random.normal(0, 1e-3 * as_number(noise, "noise", least=0), seen.shape)
    # On both feet, the legs push against each other, so that each force points at the trunk.
    brace = shares.prod(axis=1, keepdims=True) * force[:, None, 1:2] * (points[:, ::-1] - points)
    forces, torques = (shares * force[:, None] + brace)[rows], (shares * rest[:, None])[rows]
    tracks = Tracks({marker.name: seen[:, k] for k, marker in enumerate(person.markers)}, t)
    return tracks, Loads(t, forces, points[rows] + advance, torques, names=("plate_1", "plate_2"))
