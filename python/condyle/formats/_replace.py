"""Putting another joint, such as a fitted one, into a skeleton."""

from typing import Literal

from condyle._core.arrays import as_pose
from condyle._types import ArrayLike
from condyle.errors import InputError
from condyle.joints import Joint
from condyle.model._skeleton import Skeleton

Alignment = Literal["origins", "axes", "joint", "bodies"]


def replace_joint(
    skeleton: Skeleton,
    name: str,
    joint: Joint,
    *,
    align: Alignment = "origins",
    in_parent: ArrayLike | None = None,
    in_child: ArrayLike | None = None,
    keep_coordinate: bool = True,
) -> Skeleton:
    """A copy of `skeleton` in which `joint` takes the place, and the name, of the joint called `name`.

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
    """
    from condyle.formats import _align

    if not isinstance(skeleton, Skeleton) or not isinstance(joint, Joint):
        got = f"{type(skeleton).__name__} and {type(joint).__name__}"
        raise InputError(f"expected a Skeleton and a Joint, such as fit.joint, got {got}")
    names = skeleton.joint_names
    if name not in names:
        raise InputError(f"there is no joint named {name!r}; there are {', '.join(names[:40])}")
    body = skeleton.bodies[names.index(name)]
    if in_parent is None and in_child is None:
        frames = _align.frames_for(joint, body, align)
    elif in_parent is None or in_child is None or align != "origins":
        raise InputError("give both in_parent and in_child, or else align")
    else:
        frames = as_pose(in_parent, "in_parent"), as_pose(in_child, "in_child")
    if keep_coordinate and joint.nv == body.joint.nv == 1:
        changed = body.replace(joint=_align.in_old_terms(joint, frames, body))
    else:
        changed = body.replace(joint=joint.replace(name=name), in_parent=frames[0], in_child=frames[1])
    return skeleton.replace(bodies=[changed if each is body else each for each in skeleton.bodies])
