"""From the laboratory's names, units and axes to the skeleton's."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike, PathLike
from condyle.errors import InputError, ModelError, _warn
from condyle.formats._frames import pose, turn_onto
from condyle.measurements import Tracks, read_markers
from condyle.measurements._markers import _align
from condyle.measurements._units import _METRES, length_unit
from condyle.model._inverse_kinematics import FARTHEST
from condyle.model._skeleton import Skeleton

Markers = Tracks | Mapping[str, ArrayLike] | PathLike
Up = str | ArrayLike

#: What may stand between a subject's name and a marker's.
_SEPARATORS = ":_.-/| "
#: Markers whose spread is off by more than this factor are in another unit, not on another person.
_OTHER_UNIT = 4.0
#: Checks of the whole trial look at about this many frames.
_SAMPLES = 30


class Seen(NamedTuple):
    """Where the skeleton's markers were measured."""

    t: Array
    #: `(N, markers, 3)` in the skeleton's world, NaN where a marker was not seen or not measured at all.
    points: Array
    #: Those of the skeleton's markers that have a track.
    names: list[str]
    #: The rotation from the laboratory's axes to the skeleton's.
    turn: Array
    #: The tracks that are none of the skeleton's markers.
    unmatched: list[str]

    def during(self, rows: slice) -> "Seen":
        return self._replace(t=self.t[rows], points=self.points[rows])


def seen_markers(
    skeleton: Skeleton, markers: Markers, subject: str | None, units: str | None, up: Up | None
) -> Seen:
    """Match the tracks to the skeleton's markers, convert them, and check that they are of its size."""
    if not isinstance(skeleton, Skeleton):
        raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
    if isinstance(markers, str | os.PathLike):
        markers, units = read_markers(markers, units=units), None
    if not isinstance(markers, Mapping):
        raise InputError(f"markers must be what read_markers gives, or a path, got {type(markers).__name__}")
    own = [marker.name for marker in skeleton.markers if marker.body is not None]
    if not own:
        raise ModelError(
            "the skeleton has no markers; add them, or give scale_model a marker set as its setup"
        )
    matches = _matches(own, [str(name) for name in markers], subject)
    tracks = {
        name: as_array(markers[track], f"marker {track!r}", nan=True) for name, track in matches.items()
    }
    count = len(np.atleast_2d(next(iter(tracks.values()))))
    t = as_array(getattr(markers, "time", np.arange(count)), "the markers' time", (None,))
    if not len(t) or (np.diff(t) <= 0).any():
        raise InputError("the markers must have at least one frame, and times that increase")
    points = np.full((len(t), len(skeleton.markers), 3), np.nan)
    for k, marker in enumerate(skeleton.markers):
        if (track := tracks.get(marker.name)) is not None:
            if np.atleast_2d(track).shape != (len(t), 3):
                raise InputError(f"marker {marker.name!r} must have shape ({len(t)}, 3), got {track.shape}")
            points[:, k] = track
    if (np.abs(points) > FARTHEST).any():
        raise InputError(f"markers must lie within {FARTHEST:g} of the origin, or be NaN where not seen")
    points[np.isnan(points).any(axis=2)] = np.nan
    turn = turn_for(skeleton, up)
    points = points @ turn.T * metres(units)
    is_seen = ~np.isnan(points).all(axis=(0, 2))
    if not is_seen.any():
        raise InputError("none of the skeleton's markers is seen in any frame")
    sample = points[:: max(1, len(t) // _SAMPLES)]
    neutral = skeleton.marker_positions(skeleton.neutral())
    _check_size(skeleton, neutral, sample)
    if up is None:
        _check_upright(skeleton, neutral, sample)
    names = [marker.name for marker, seen in zip(skeleton.markers, is_seen, strict=True) if seen]
    return Seen(t, points, names, turn, [str(name) for name in markers if name not in matches.values()])


def lacking_markers(skeleton: Skeleton, seen: Seen) -> str | None:
    """What to say if most markers find no partner, which is likely to be a matter of names."""
    absent = [marker.name for marker in skeleton.markers if marker.name not in seen.names]
    if min(len(absent), len(seen.unmatched)) <= len(seen.names):
        return None
    return (
        f"only {len(seen.names)} markers have the same name in the trial and in the skeleton: "
        f"{_unlike(seen.unmatched, absent)}"
    )


def _unlike(tracks: list[str], own: list[str]) -> str:
    return (
        f"the trial has {', '.join(tracks[:8])}, and the skeleton has {', '.join(own[:8])}; "
        "give the trial the skeleton's names with markers.renamed({old: new})"
    )


def metres(units: str | None) -> float:
    """The length of the unit that the argument `units` names."""
    unit = "m" if units is None else length_unit(units)
    if unit is None:
        raise InputError(f'units must be a unit of length, such as "mm" or "m", got {units!r}')
    return _METRES[unit]


def _matches(own: list[str], tracks: list[str], subject: str | None) -> dict[str, str]:
    """The track of each marker that has one. Letter case counts only between names that are else alike."""
    folded = {name.casefold(): name for name in own}
    by_prefix: dict[str, dict[str, str]] = defaultdict(dict)
    for track in tracks:
        for cut in [0, *(k + 1 for k, sign in enumerate(track) if sign in _SEPARATORS)]:
            rest, found = track[cut:].strip(), by_prefix[track[:cut].rstrip(_SEPARATORS)]
            if rest in own:
                found[rest] = track
            elif rest.casefold() in folded:
                found.setdefault(folded[rest.casefold()], track)
    ranked = sorted((p for p in by_prefix if by_prefix[p]), key=lambda prefix: -len(by_prefix[prefix]))
    if not ranked:
        raise InputError(f"no measured marker has the name of one of the skeleton's: {_unlike(tracks, own)}")
    if subject is not None:
        if (chosen := str(subject).rstrip(_SEPARATORS)) not in ranked:
            raise InputError(f"no markers of the subject {subject!r}; there are those of {ranked[:8]}")
        return by_prefix[chosen]
    best = by_prefix[ranked[0]]
    rivals = [prefix for prefix in ranked if 2 * len(by_prefix[prefix].keys() & best) > len(best)]
    if len(rivals) > 1 and ranked[0]:
        raise InputError(f"the trial holds several subjects, {rivals[:8]}; choose one with subject=")
    # Markers that were computed afterwards, such as joint centres, often lack the prefix.
    return best if len(rivals) > 1 else by_prefix[""] | best


def upward(skeleton: Skeleton) -> Array | None:
    """The unit vector against gravity, if there is any."""
    return -skeleton.gravity / np.linalg.norm(skeleton.gravity) if skeleton.gravity.any() else None


def axis_name(direction: Array) -> str:
    """That of the nearest axis, such as "z" or "-y"."""
    nearest = int(np.abs(direction).argmax())
    return "-" * bool(direction[nearest] < 0) + "xyz"[nearest]


def turn_for(skeleton: Skeleton, up: Up | None) -> Array:
    """The shortest rotation that takes the laboratory's axis `up` to the skeleton's, or the matrix `up`."""
    if up is None:
        return np.eye(3)
    if not isinstance(up, str):
        return as_pose(pose(rotation=as_array(up, "up", (3, 3))), "up")[:3, :3]
    axis, own = up.lower().lstrip("+-"), upward(skeleton)
    if axis not in ("x", "y", "z"):
        raise InputError(f'up must be an axis such as "z" or "-y", or a rotation matrix, got {up!r}')
    if own is None:
        raise ModelError("a skeleton without gravity has no up; give up as a rotation matrix")
    return turn_onto(np.eye(3)["xyz".index(axis)] * (-1 if up.startswith("-") else 1), own).round(15)


def size_of(skeleton: Skeleton) -> float:
    """The greatest extent of its joints, centres of mass and markers in the neutral position, in metres."""
    poses = skeleton.body_poses(skeleton.neutral())
    points = [(poses[k] @ np.c_[own, np.ones(len(own))].T)[:3].T for k, own in enumerate(landmarks(skeleton))]
    return float(np.ptp(np.concatenate(points), axis=0).max())


def landmarks(skeleton: Skeleton) -> list[Array]:
    """For each body, points that are known to lie on it, `(n, 3)` in its frame. The first is its centre."""
    points = {body.name: [body.com, body.in_child[:3, 3]] for body in skeleton.bodies}
    for body in skeleton.bodies:
        points.get(body.parent or "", []).append(body.in_parent[:3, 3])
    for marker in skeleton.markers:
        points.get(marker.body or "", []).append(marker.position)
    return [np.array(own) for own in points.values()]


def _check_size(skeleton: Skeleton, neutral: Array, sample: Array) -> None:
    """Compare the distances between markers with the skeleton's: on one body, if any has two."""
    seen = np.flatnonzero(~np.isnan(sample).all(axis=(0, 2)))
    order = sorted(seen.tolist(), key=lambda k: skeleton.markers[k].body or "")
    own, measured = (np.linalg.norm(np.diff(p[..., order, :], axis=-2), axis=-1) for p in (neutral, sample))
    bodies = np.array([skeleton.markers[k].body for k in order])
    is_rigid = (own > 0) & (bodies[1:] == bodies[:-1])
    used = is_rigid if is_rigid.any() else own > 0
    ratios = measured[:, used] / own[used]
    ratios = ratios[ratios > 0]
    ratio = float(np.median(ratios)) if ratios.size else 1.0
    if 1 / _OTHER_UNIT < ratio < _OTHER_UNIT:
        return
    if ratio > 1:
        likely = min(("mm", "cm", "in", "dm"), key=lambda unit: abs(np.log(ratio * _METRES[unit])))
        advice = f'if their numbers are in {likely}, pass units="{likely}"'
    else:
        advice = 'if their file states the wrong unit, read it with the right one, such as units="m"'
    raise InputError(f"the markers lie {ratio:.3g} times as far apart as the skeleton's; {advice}")


def _check_upright(skeleton: Skeleton, neutral: Array, sample: Array) -> None:
    """Lay the neutral skeleton on the markers as one piece, and see where its up points."""
    own = upward(skeleton)
    if own is None or not any(body.parent is None and body.joint.nv == 6 for body in skeleton.bodies):
        return
    poses = _align(neutral, np.nan_to_num(sample), ~np.isnan(sample[:, :, 0]))
    ups = poses[~np.isnan(poses[:, 0, 0]), :3, :3] @ own
    names = {axis_name(direction) for direction in ups}
    if len(names) == 1 and (ups @ own).max() < 0.5:
        axis = names.pop()
        _warn(
            f"the markers seem to have {axis} up, but the skeleton has {axis_name(own)} up: pass "
            f'up="{axis}" to turn them, or up="{axis_name(own)}" if the subject is not upright'
        )
