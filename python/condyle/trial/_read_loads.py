"""Choosing the reader for a file of measured forces."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from condyle._types import PathLike
from condyle.errors import InputError, _warn
from condyle.trial._laboratory import metres
from condyle.trial._loads import Loads
from condyle.trial._plates import read_plates

#: A foot's free moment is its force times some millimetres. It is not as little as this, in metres.
_TINY_LEVER = 5e-5


def read_loads(
    path: PathLike,
    *,
    bodies: str | Iterable[str | None] | Mapping[str, str | None] | None = None,
    units: str | None = None,
) -> Loads:
    """Measured forces from OpenSim's ExternalLoads `.xml`, a `.mot` or `.sto`, or the plates of a `.c3d`.

    A `.mot` or `.sto` needs labels like `ground_force_vx`, `ground_force_px` and `ground_torque_x`, with any
    number or side that tells the loads apart. A `.c3d` needs the extra `c3d`.

    Args:
        bodies: The body on which each load acts, in the file's order or by the load's name, in place of what
            an `.xml` says. For a load without one, `analyze` gives each stance to the body that stands on it.
        units: The unit of length of the points and in the torques, if it is not metres or what a `.c3d` says.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a string or a Path, got {type(path).__name__}")
    file = Path(path)
    if file.suffix.lower() == ".c3d":
        loads = read_plates(file, units)
    else:
        from condyle.trial._load_tables import read_external_loads, read_labelled

        loads = read_external_loads(file) if file.suffix.lower() == ".xml" else read_labelled(file)
        loads = loads.replace(points=loads.points * metres(units), torques=loads.torques * metres(units))
        free, force = (np.abs(values).max(initial=0) for values in (loads.torques, loads.forces))
        if metres(units) < 1 and 0 < free < _TINY_LEVER * force:
            _warn(
                f"{file}: in N {units}, its torques reach only {free:.2g} N m; if they are in N m, use "
                f"loads.replace(torques=loads.torques * {1 / metres(units):g})"
            )
    if isinstance(bodies, Mapping):
        for name in bodies.keys() - set(loads.names):
            raise InputError(f"bodies: {file} has no load {name!r}; it has {', '.join(loads.names)}")
        bodies = [bodies.get(*own) for own in zip(loads.names, loads.bodies, strict=True)]
    return loads if bodies is None else loads.replace(bodies=[bodies] if isinstance(bodies, str) else bodies)
