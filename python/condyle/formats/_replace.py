"""Putting other joints, such as fitted ones, into a skeleton."""

import math
from collections.abc import Mapping
from typing import Literal

from condyle._core.arrays import as_pose
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, _warn
from condyle.formats._motion import angle_flags
from condyle.joints import Joint
from condyle.model._skeleton import Skeleton

Alignment = Literal["origins", "axes", "joint", "bodies"]
Beyond = Literal["original", "straight"]

#: A bone that ends up farther than this from the model's, in metres or radians, draws a warning.
_FAR = (0.01, math.radians(20))
#: A path that stays this near the model's is the model's own, whose timing is known.
_SAME = (0.001, math.radians(1))


def replace_joint(
    skeleton: Skeleton,
    name: str,
    joint: Joint,
    *,
    align: Alignment = "origins",
    in_parent: ArrayLike | None = None,
    in_child: ArrayLike | None = None,
    keep_coordinate: bool = True,
    beyond: Beyond = "original",
) -> Skeleton:
    """A copy of `skeleton` in which `joint` takes the place, and the name, of the joint called `name`.

    Every other part stays as it is. There is a warning if the child ends up more than 10 mm or 20° from where
    the old joint put it.

    Args:
        align: How the frames in which `joint` was measured sit on the model's two bodies. `"origins"`: their
            axes are the bodies' but their origins are anywhere, and are placed so that the child stays
            nearest to where the old joint put it. `"axes"`: their axes are unknown too, so the main axis of
            rotation is laid on the old joint's, and the two joints agree in their neutral positions.
            `"joint"`: they are the old joint's frames. `"bodies"`: they are the bodies' own.
        in_parent, in_child: The frames outright, as in `Body`, instead of `align`. Give both.
        keep_coordinate: If both joints have one coordinate, the new one gets the old coordinate's name, sign,
            zero and unit, so that motions, couplings and muscle paths stay valid. It keeps the old springs,
            limits and default too, unless it has its own. It goes in as a `Custom` that follows `joint` to
            1e-7 over its domain. Otherwise `joint` goes in as it is, with its own coordinates.
        beyond: What a kept coordinate does past the measured range. `"original"`: the child goes on as the
            old joint would carry it, twice differentiable at the seam. `"straight"`: each of its six axes
            goes on straight, and the new joint's `domain` is the measured range.
    """
    if not isinstance(name, str):
        raise InputError(
            f"name must be a joint's name, got {type(name).__name__}; for several, use replace_joints"
        )
    return replace_joints(
        skeleton,
        {name: joint},
        align=align,
        in_parent=in_parent,
        in_child=in_child,
        keep_coordinate=keep_coordinate,
        beyond=beyond,
    )


def replace_joints(
    skeleton: Skeleton,
    joints: Mapping[str, Joint],
    *,
    align: Alignment = "origins",
    in_parent: ArrayLike | Mapping[str, ArrayLike] | None = None,
    in_child: ArrayLike | Mapping[str, ArrayLike] | None = None,
    keep_coordinate: bool = True,
    beyond: Beyond = "original",
) -> Skeleton:
    """`replace_joint` for the joints of one `fit_complex`, by the names of those that they replace.

    Each bone is taken to have been measured in one frame, which is aligned once for all of its joints. Joints
    whose coordinates are coupled in the model keep the timing that was measured: a kneecap is where it was
    seen at that angle of the knee.

    The keywords are those of `replace_joint`. `in_parent` and `in_child` are each one pose for all joints, or
    a pose for each by name.
    """
    from condyle.formats import _align
    from condyle.formats._splice import in_old_terms
    from condyle.formats._swap import grouped

    _check(skeleton, joints, align, beyond)
    groups = grouped(skeleton, joints)
    if in_parent is None and in_child is None:
        seats = _align.seat(groups, align)
    elif in_parent is None or in_child is None or align != "origins":
        raise InputError("give both in_parent and in_child, or else align")
    else:
        inner, outer = _poses(in_parent, "in_parent", joints), _poses(in_child, "in_child", joints)
        given = {swap: (inner[swap.name], outer[swap.name]) for group in groups for swap in group}
        seats = _align.seat_as_given(groups, given)

    bodies, doubts = {body.name: body for body in skeleton.bodies}, []
    for swap, seat in seats.items():
        if keep_coordinate and seat.matching is not None:
            joint = in_old_terms(swap, seat.frames, seat.matching, goes_on=beyond == "original")
            bodies[swap.body.name] = swap.body.replace(joint=joint)
            if angle_flags(swap.body.joint) == [True] != angle_flags(joint):
                doubts.append(
                    f"the coordinate of {swap.name!r} is no longer an angle of its own, so a motion file "
                    "must give it in radians, or leave it to its coupling"
                )
        else:
            bodies[swap.body.name] = swap.body.replace(
                joint=swap.joint.replace(name=swap.name), in_parent=seat.frames[0], in_child=seat.frames[1]
            )
        metres, radians = _align.departure(swap, seat)
        if metres > _FAR[0] or radians > _FAR[1]:
            doubts.append(
                f"the new {swap.name!r} puts {swap.body.name!r} up to {1e3 * metres:.1f} mm (at the joint) "
                f"and {math.degrees(radians):.1f}° from where the model had it; check the frames, the side "
                "and the units of the measured poses"
            )
        if (
            swap.kept_leader
            and keep_coordinate
            and seat.matching
            and (metres > _SAME[0] or radians > _SAME[1])
        ):
            doubts.append(
                f"{swap.name!r} follows {swap.kept_leader!r}, but its new path does not say at which value "
                "of that each pose was seen, so the timing is a guess from the model's own path; to keep the "
                "measured timing, fit both bones with fit_complex and pass both to replace_joints"
            )
    changed = skeleton.replace(bodies=bodies.values())
    for doubt in doubts:
        _warn(doubt)
    return changed


def _check(skeleton: object, joints: object, align: object, beyond: object) -> None:
    if not isinstance(joints, Mapping) or not joints:
        got = "none" if isinstance(joints, Mapping) else type(joints).__name__
        raise InputError(f"joints must map the names of joints to new ones, got {got}")
    for name, joint in joints.items():
        if not isinstance(skeleton, Skeleton) or not isinstance(joint, Joint):
            got = f"{type(skeleton).__name__} and {type(joint).__name__}"
            raise InputError(
                f"expected a Skeleton and a Joint, such as fit.joint or one of fit.joints, got {got}"
            )
        if name not in (names := skeleton.joint_names):
            raise InputError(f"there is no joint named {name!r}; there are {', '.join(names[:40])}")
    if align not in ("origins", "axes", "joint", "bodies"):
        raise InputError(f'align must be "origins", "axes", "joint" or "bodies", got {align!r}')
    if beyond not in ("original", "straight"):
        raise InputError(f'beyond must be "original" or "straight", got {beyond!r}')


def _poses(
    given: ArrayLike | Mapping[str, ArrayLike], what: str, joints: Mapping[str, Joint]
) -> dict[str, Array]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(joints, as_pose(given, what))
    if given.keys() != joints.keys():
        raise InputError(f"{what} must have a pose for each of {list(joints)}, got {list(given)}")
    return {name: as_pose(pose, f"{what}[{name!r}]") for name, pose in given.items()}
