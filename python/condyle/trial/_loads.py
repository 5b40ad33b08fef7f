"""Measured external forces."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from condyle._checks import as_name, as_tuple
from condyle._core.arrays import as_array
from condyle._files import write_text
from condyle._types import Array, ArrayLike, PathLike
from condyle._value import Value
from condyle.errors import InputError
from condyle.formats._motion import write_storage
from condyle.formats._xml_out import block, leaf
from condyle.trial._lost_points import is_light

Names = tuple[str | None, ...]


class Loads(Value):
    """`K` forces on the subject, such as one for each force plate, at `T` increasing times `t` in seconds.

    Args:
        forces: `(T, K, 3)` in newtons, along the laboratory's axes.
        points: `(T, K, 3)` in metres: where each force acts, such as its centre of pressure. While a plate
            bears little it may be zero or NaN, and `analyze` takes the one that is nearest in time.
        torques: `(T, K, 3)` in N m: the free moment that acts besides. By default there is none.
        bodies: The body on which each acts. Where it is None, `analyze` gives each stance to the body that
            stands on it.
        names: By default "load_1", "load_2" and so on.
        force_frames: For each, the body along whose axes its force and torque are given, or None for the
            laboratory.
        point_frames: Likewise, the body in whose frame its point is given.
    """

    t: Array
    forces: Array
    points: Array
    torques: Array
    bodies: Names
    names: tuple[str, ...]
    force_frames: Names
    point_frames: Names

    def __init__(
        self,
        t: ArrayLike,
        forces: ArrayLike,
        points: ArrayLike,
        torques: ArrayLike | None = None,
        *,
        bodies: Iterable[str | None] | None = None,
        names: Iterable[str] | None = None,
        force_frames: Iterable[str | None] | None = None,
        point_frames: Iterable[str | None] | None = None,
    ) -> None:
        t = as_array(t, "t", (None,))
        if not len(t) or (np.diff(t) <= 0).any():
            raise InputError("t must hold at least one time, and must increase")
        forces = as_array(forces, "forces", (len(t), None, 3))
        count = forces.shape[1]
        labels = [name or f"load_{k}" for k, name in enumerate(_for_each(names, "names", count), 1)]
        if len(set(labels)) < count:
            raise InputError(f"each load needs a name of its own, got {', '.join(labels)}")
        points = as_array(points, "points", forces.shape, nan=True)
        torques = as_array(
            np.zeros(forces.shape) if torques is None else torques, "torques", forces.shape, nan=True
        )
        for name, values in ("points", points), ("torques", torques):
            if not np.isnan(values).any():
                continue
            is_lacking = np.isnan(values).any(axis=2)
            for row, k in np.argwhere(is_lacking & ~is_light(forces)):
                raise InputError(
                    f"{name} may be NaN only under a small force, but is so for {labels[k]!r} at {t[row]:g} s"
                )
            values[is_lacking] = 0
        self._freeze(
            t=t,
            forces=forces,
            points=points,
            torques=torques,
            bodies=_for_each(bodies, "bodies", count),
            names=tuple(labels),
            force_frames=_for_each(force_frames, "force_frames", count),
            point_frames=_for_each(point_frames, "point_frames", count),
        )

    def save(self, path: PathLike) -> None:
        """Write them for OpenSim: their numbers as a `.mot` or `.sto`, or as an ExternalLoads `.xml`.

        The `.xml` needs every load's body, and gets a file of the numbers beside it, named `<stem>_data.mot`.
        """
        file = Path(path)
        if file.suffix.lower() not in (".xml", ".mot", ".sto"):
            raise InputError(f"loads are saved as .xml, .mot or .sto, got {os.fspath(path)!r}")
        stems = [(f"{name}_force_v", f"{name}_force_p", f"{name}_torque_") for name in self.names]
        labels = [stem + axis for three in stems for stem in three for axis in "xyz"]
        values = np.concatenate([self.forces, self.points, self.torques], axis=2).reshape(len(self.t), -1)
        if file.suffix.lower() != ".xml":
            if any(self.force_frames + self.point_frames):
                raise InputError("loads in the frames of bodies are saved as .xml, which can say so")
            write_storage(file, "Loads", self.t, labels, values)
            return
        if None in self.bodies:
            raise InputError("an .xml needs the body of every load; an Analysis has its `loads` with bodies")
        data, lines = file.with_name(f"{file.stem}_data.mot"), []
        for k, (force, point, torque) in enumerate(stems):
            settings = {
                "applied_to_body": self.bodies[k],
                "force_expressed_in_body": self.force_frames[k],
                "point_expressed_in_body": self.point_frames[k],
                "force_identifier": force,
                "point_identifier": point,
                "torque_identifier": torque,
            }
            properties = [leaf(tag, value or "ground") for tag, value in settings.items()]
            lines += block("ExternalForce", properties, name=self.names[k])
        lines = block("ExternalLoads", [*block("objects", lines), leaf("datafile", data.name)], name="loads")
        lines = ['<?xml version="1.0" encoding="UTF-8" ?>', *block("OpenSimDocument", lines, Version="40000")]
        write_storage(data, "Loads", self.t, labels, values)
        write_text(file, "\n".join([*lines, ""]))

    def __repr__(self) -> str:
        each = (
            name + (f" on {body}" if body else "") for name, body in zip(self.names, self.bodies, strict=True)
        )
        return f"<Loads from {self.t[0]:.6g} to {self.t[-1]:.6g} s: {', '.join(each) or 'none'}>"


def _for_each(given: object, name: str, count: int) -> Names:
    items = (None,) * count if given is None else as_tuple(given, name, object)
    if len(items) != count:
        raise InputError(f"{name} must have an entry for each of the {count} loads, got {len(items)}")
    return tuple(None if item is None else as_name(item, f"each of {name}") for item in items)
