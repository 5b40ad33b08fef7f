"""Joints made of other joints."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import numpy as np

from condyle._checks import as_tuple
from condyle._core.joints import Kind
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, ModelError
from condyle.joints._cone import Cone
from condyle.joints._custom import as_constant
from condyle.joints._joint import Geometry, Joint
from condyle.joints._options import NOT_GIVEN, PER_COORDINATE, Options
from condyle.joints._similarity import Similarity


class Inverted(Joint):
    """The joint whose transform is `inv(joint.transform(q))`, as made by `joint.inverted()`.

    It has the keywords of `joint`, except those that are given here.
    """

    joint: Joint

    def __init__(self, joint: Joint, **options: Unpack[Options]) -> None:
        def geometry() -> Geometry:
            if not isinstance(joint, Joint):
                raise InputError(f"joint must be a Joint, got {type(joint).__name__}")
            self._derive(length_scale=joint.length_scale, _suffixes=joint._suffixes)
            return joint._native.kind.inverted(), {"joint": joint}

        self._setup(geometry, options)

    def _inherited(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return self.joint._options

    def inverted(self) -> Joint:
        """The original joint, with any keywords that were given here."""
        own = {key: self._arguments[key] for key in NOT_GIVEN if self._arguments[key] is not None}
        return self.joint.replace(**own) if own else self.joint

    def _mapped(self, similarity: Similarity) -> Joint:
        return Inverted(self.inverted()._mapped(similarity))


class Series(Joint):
    """Joints one after another with no mass between them, with six freedoms at most.

    A spline followed by an inverted spline slides one shape on another; a curve followed by a hinge is a bead
    that spins on its wire.

    Args:
        parts: Joints and constant poses, from the parent to the child. `q` and `v` hold their coordinates in
            that order. Each part keeps its springs, limits and coordinate names, and a part's `name` names
            its coordinates. A keyword given here (see `Joint`) overrides those of all the parts.
    """

    parts: tuple[Joint | Array, ...]

    def __init__(self, parts: Iterable[Joint | ArrayLike], **options: Unpack[Options]) -> None:
        def geometry() -> Geometry:
            checked = tuple(
                part
                if isinstance(part, Joint)
                else as_constant(part, f"parts[{index}], unless it is a joint,")
                for index, part in enumerate(as_tuple(parts, "parts", object))
            )
            if not checked:
                raise InputError("parts must hold at least one joint or pose, got none")
            kinds = [
                part._native.kind if isinstance(part, Joint) else Kind.custom([part]) for part in checked
            ]
            return Kind.series(kinds), {"parts": checked}

        self._setup(geometry, options)

    def _inherited(self, given: Mapping[str, Any]) -> dict[str, Any]:
        joints = [part for part in self.parts if isinstance(part, Joint) and part.nv]
        present = {key for joint in joints for key in joint._options}
        inherited: dict[str, Any] = {}
        for key in present & {*PER_COORDINATE, "rest", "default", "range", "measured"}:
            inherited[key] = np.concatenate(
                [getattr(j, "neutral" if key == "default" else key) for j in joints]
            )
        if "limits" in present:
            inherited["limits"] = np.concatenate([joint._ranges for joint in joints])
            cone = next((joint.limits for joint in joints if isinstance(joint.limits, Cone)), None)
            if cone is not None and len(joints) > 1 and "limits" not in given:
                raise ModelError(
                    "a ball with a Cone cannot share a Series; put it on a massless body instead"
                )
            if cone is not None:
                inherited["limits"] = cone
        stops = {joint.limit_stiffness for joint in joints if "limits" in joint._options}
        if len(stops) > 1 and "limit_stiffness" not in given:
            raise ModelError(f"the limited parts must have the same limit_stiffness, got {stops}")
        if len(stops) == 1 and None not in stops:
            inherited["limit_stiffness"] = stops.pop()
        acting = {joint.stops for joint in joints if "limits" in joint._options}
        if len(acting) > 1 and "stops" not in given:
            raise ModelError("the limited parts must all have stops, or all have stops=False")
        if acting == {False}:
            inherited["stops"] = False
        if "torque" in present:
            inherited["torque"] = [torque for joint in joints for torque in joint.torque]
        if present & {"name", "coordinates"}:
            inherited["coordinates"] = [name for joint in joints for name in _given_names(joint)]
        return inherited

    def _mapped(self, similarity: Similarity) -> Joint:
        own = [key for key in ("rest", "default", "limits") if self._arguments[key] is not None]
        if own and self.nq != self.nv:
            raise ModelError(
                f"to mirror or scale a Series that holds a quaternion, give {own[0]} to its parts"
            )
        parts = [
            p._mapped(similarity) if isinstance(p, Joint) else similarity.of_poses(p) for p in self.parts
        ]
        return self.replace(parts=parts)


def _given_names(joint: Joint) -> tuple[str | None, ...]:
    if joint.name is not None:
        return joint._coordinate_names(joint.name)
    return joint.coordinates or (None,) * joint.nv
