"""Named states of a skeleton."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from condyle._checks import as_name, as_tuple, building
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.model._body import Body

__all__ = ["Keyframe"]


class Keyframe(Value):
    """A named position `q`, with a velocity `v` and commands `u` that are None unless given.

    It serves as an array wherever a position does: `skeleton.simulate(1, 0.01,
    q=skeleton.keyframes["home"])`.
    """

    name: str
    q: Array
    v: Array | None
    u: Array | None

    def __init__(
        self, name: str, q: ArrayLike, v: ArrayLike | None = None, u: ArrayLike | None = None
    ) -> None:
        with building(f"keyframe {name!r}"):
            self._freeze(
                name=as_name(name, "name"),
                q=as_array(q, "q", (None,)),
                v=None if v is None else as_array(v, "v", (None,)),
                u=None if u is None else as_array(u, "u", (None,)),
            )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.q, dtype, copy=copy)


def as_keyframes(given: Iterable[Keyframe] | Mapping[str, Keyframe | ArrayLike]) -> tuple[Keyframe, ...]:
    if not isinstance(given, Mapping):
        return as_tuple(given, "keyframes", Keyframe)
    return tuple(
        value.replace(name=name) if isinstance(value, Keyframe) else Keyframe(name, value)
        for name, value in given.items()
    )


def by_name(keyframes: Sequence[Keyframe], sizes: tuple[int, int, int]) -> dict[str, Keyframe]:
    """The keyframes, checked against the `sizes` of `q`, `v` and `u`."""
    found: dict[str, Keyframe] = {}
    for keyframe in keyframes:
        if found.setdefault(keyframe.name, keyframe) is not keyframe:
            raise InputError(f"each keyframe needs a name of its own, but {keyframe.name!r} is repeated")
        for field, size in zip("qvu", sizes, strict=True):
            if (values := getattr(keyframe, field)) is not None and len(values) != size:
                raise InputError(
                    f"{field} of keyframe {keyframe.name!r} must have {size} entries, got {len(values)}"
                )
    return found


def assembled(
    name: str,
    parts: tuple[Mapping[str, Array], Mapping[str, Array] | None, Mapping[str, float] | None],
    bodies: Sequence[Body],
    commands: Sequence[str],
) -> Keyframe:
    """From positions and velocities by joint and commands by name. What they lack is neutral or zero."""
    positions, velocities, given = parts

    def joined(values: Mapping[str, Array], defaults: Iterable[Array]) -> Array:
        own = (values.get(body.joint.name or body.name) for body in bodies)
        pairs = zip(own, defaults, strict=True)
        return np.concatenate([[], *(b if a is None or len(a) != len(b) else a for a, b in pairs)])

    return Keyframe(
        name,
        joined(positions, (body.joint.neutral for body in bodies)),
        None if velocities is None else joined(velocities, (np.zeros(body.joint.nv) for body in bodies)),
        None if given is None else [given.get(command, 0.0) for command in commands],
    )


def carried(
    keyframe: Keyframe, old: tuple[Sequence[Body], Sequence[str]], new: tuple[Sequence[Body], Sequence[str]]
) -> Keyframe:
    """The keyframe for other bodies and commands. A joint keeps its values if its name and its size stay."""
    bodies, commands = old
    names = [body.joint.name or body.name for body in bodies]

    def by_joint(values: Array, size: str) -> dict[str, Array]:
        ends = np.cumsum([getattr(body.joint, size) for body in bodies], dtype=int)
        return dict(zip(names, np.split(values, ends), strict=False))

    velocities = None if keyframe.v is None else by_joint(keyframe.v, "nv")
    given = None if keyframe.u is None else dict(zip(commands, keyframe.u.tolist(), strict=True))
    return assembled(keyframe.name, (by_joint(keyframe.q, "nq"), velocities, given), *new)
