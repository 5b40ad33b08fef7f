"""The keyframes of an MJCF model."""

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.formats._draft import Draft, Names
from condyle.formats._frames import unit
from condyle.formats._mjcf.document import Model, words
from condyle.formats._mjcf.tree import Node
from condyle.model._keyframes import assembled
from condyle.model._skeleton import Skeleton

_KNOWN = words("name qpos qvel ctrl")
#: The entries of `qpos` and of `qvel`.
_SIZES = {"hinge": (1, 1), "slide": (1, 1), "ball": (4, 3), "free": (7, 6)}


def add_keyframes(
    model: Model, nodes: list[Node], commands: list[tuple[str | None, float]], draft: Draft
) -> None:
    """`commands` has each actuator's name, or None if it was left out, and the factor on its `ctrl`."""
    keys = [key for key in model.entries("keyframe") if key.tag == "key"]
    names, parts = Names(key.name for key in keys), {}
    sizes = np.array([(0, 0), *(_SIZES[joint.kind] for node in nodes for joint in node.joints)]).sum(axis=0)
    for index, key in enumerate(keys):
        lengths = {"qpos": sizes[0], "qvel": sizes[1], "ctrl": len(commands)}
        given = {field: len(key.attributes[field].split()) for field in lengths if field in key.attributes}
        if (
            model.lacks_bodies
            or key.name in parts
            or any(0 < given[field] != lengths[field] for field in given)
        ):
            draft.left_out.add("keyframes that do not fit what was read", key.label)
            continue
        model.note_unread(key, _KNOWN)
        qpos, qvel, ctrl = (
            key.vector(field, int(lengths[field])) if given.get(field) else None for field in lengths
        )
        with key.located():
            q, v = _by_joint(nodes, qpos, qvel, draft)
        u = (
            None
            if ctrl is None
            else {name: sign * value for (name, sign), value in zip(commands, ctrl, strict=True) if name}
        )
        parts[key.name or names.fresh(f"key{index}")] = q, v, u

    def amend(skeleton: Skeleton) -> Skeleton:
        layout = skeleton.bodies, skeleton.command_names
        return skeleton.replace(keyframes=[assembled(name, own, *layout) for name, own in parts.items()])

    if parts:
        draft.amendments.append(amend)


def _by_joint(
    nodes: list[Node], qpos: Array | None, qvel: Array | None, draft: Draft
) -> tuple[dict[str, Array], dict[str, Array] | None]:
    """The entries of `q` and of `v` for each of our joints, which may hold several of MuJoCo's."""
    q, v, at_q, at_v = {}, {}, 0, 0
    for node, link in zip(nodes[1:], draft.links, strict=False):
        positions, velocities = [np.zeros(0)], [np.zeros(0)]
        for joint in node.joints:
            nq, nv = _SIZES[joint.kind]
            position = link.joint.neutral[:nq] if qpos is None else _position(qpos[at_q : at_q + nq])
            velocity = np.zeros(nv) if qvel is None else qvel[at_v : at_v + nv]
            if joint.kind == "free":
                # MuJoCo's linear velocity comes first, and is in world axes.
                velocity = np.r_[velocity[3:], Rotation.from_quat(position[3:]).inv().apply(velocity[:3])]
            positions.append(position)
            velocities.append(velocity)
            at_q, at_v = at_q + nq, at_v + nv
        name = link.joint.name or link.name
        q[name], v[name] = np.concatenate(positions), np.concatenate(velocities)
    return {} if qpos is None else q, None if qvel is None else v


def _position(values: Array) -> Array:
    """With the scalar of a quaternion last. MuJoCo takes one of zeros for the identity."""
    if len(values) == 1:
        return values
    turn = values[-4:] if values[-4:].any() else np.array([1.0, 0, 0, 0])
    return np.concatenate([values[:-4], np.roll(unit(turn, "a quaternion of qpos"), -1)])
