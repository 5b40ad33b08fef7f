"""The force plates of a C3D file, through ezc3d."""

from pathlib import Path

import numpy as np

from condyle._checks import import_extra
from condyle.errors import FileFormatError
from condyle.measurements._c3d import C3d, open_c3d
from condyle.measurements._units import length_unit, metres_per_unit
from condyle.trial._loads import Loads

#: The number of analog channels of each type of plate that ezc3d reads.
_CHANNELS = {1: 6, 2: 6, 3: 8, 4: 6, 7: 8}


def read_plates(path: Path, units: str | None) -> Loads:
    """Each plate's force on the subject, its centre of pressure and its free moment."""
    file = open_c3d(path)
    t, analogs = file.analogs()
    _check(file, len(t), analogs.shape[1])
    ezc3d = import_extra("ezc3d", "c3d")
    try:
        plates = ezc3d.c3d(str(path), extract_forceplat_data=True)["data"]["platform"]
    except (OSError, RuntimeError, ValueError, IndexError) as error:
        raise FileFormatError(f"{path}: its force plates cannot be read ({error})") from None
    forces, points, torques = np.zeros((3, len(t), len(plates), 3))
    for k, plate in enumerate(plates):
        if plate["force"].shape[1] != len(t):
            raise FileFormatError(f"{path}: ezc3d reads {plate['force'].shape[1]} of its {len(t)} samples")
        if plate["unit_force"].strip().lower() not in ("n", "newton", "newtons"):
            raise FileFormatError(f"{path}: its forces are in {plate['unit_force']!r}; expected newtons")
        length = metres_per_unit(path, units, length_unit(plate["unit_position"]))
        point, torque = plate["center_of_pressure"].T, plate["Tz"].T
        # Without a normal force there is no centre of pressure, but still a moment about the plate's middle.
        is_known = np.isfinite(point + torque).all(axis=1, keepdims=True)
        forces[:, k] = plate["force"].T
        points[:, k] = np.where(is_known, point, plate["corners"].mean(axis=1)) * length
        torques[:, k] = np.where(is_known, torque, np.nan_to_num(plate["moment"].T)) * length
    if not np.isfinite(forces).all():
        raise FileFormatError(f"{path}: its force plates give numbers that are not finite")
    return Loads(t, forces, points, torques, names=[f"plate_{k + 1}" for k in range(len(plates))])


def _check(file: C3d, samples: int, channels: int) -> None:
    """Refuse what ezc3d would read out of bounds, which ends the process."""
    count = int(file.number("FORCE_PLATFORM", "USED"))
    if count < 1 or not samples:
        raise FileFormatError(f"{file.path}: it holds no force plates")
    if not file.is_whole:
        raise FileFormatError(f"{file.path}: it is cut short, so its force plates cannot be read")
    kinds, wired = file.numbers("FORCE_PLATFORM", "TYPE").ravel(), file.numbers("FORCE_PLATFORM", "CHANNEL")
    sizes = {"TYPE": 1, "CHANNEL": 6, "CORNERS": 12, "ORIGIN": 3}
    for name, size in sizes.items():
        if file.numbers("FORCE_PLATFORM", name).size < size * count:
            raise FileFormatError(f"{file.path}: FORCE_PLATFORM:{name} is too short for {count} plates")
    wired = wired.reshape(len(wired), -1, order="F").T
    for k, (kind, own) in enumerate(zip(kinds[:count], wired, strict=False), 1):
        if kind not in _CHANNELS:
            raise FileFormatError(f"{file.path}: plate {k} is of type {kind:g}, which ezc3d does not read")
        own = own[: _CHANNELS[kind]]
        if len(own) < _CHANNELS[kind] or not ((own >= 1) & (own <= channels)).all():
            raise FileFormatError(f"{file.path}: plate {k} names analog channels that the file lacks")
