"""What a step solved for, as a simulation reports it and as runs record it."""

import math
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from condyle._checks import as_tuple
from condyle._core.arrays import as_array
from condyle._types import Array
from condyle.errors import InputError

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

OUTPUTS = ("a", "reactions", "contact_wrenches", "joint_torques", "muscle_forces", "sensors")

#: Before the name of an output among the arrays of a saved trajectory.
SAVED = "recorded_"


def as_record(record: Iterable[str]) -> tuple[str, ...]:
    """The names in a `record` argument, which may be one name, each once."""
    names = (record,) if isinstance(record, str) else as_tuple(record, "record", str)
    for name in names:
        if name not in OUTPUTS:
            raise InputError(f"record cannot keep {name!r}; expected some of {', '.join(OUTPUTS)}")
    return tuple(dict.fromkeys(names))


def shape_of(skeleton: "Skeleton", name: str) -> tuple[int, ...]:
    if name in ("a", "joint_torques"):
        return (skeleton.nv,)
    if name == "sensors":
        return (sum(part.stop - part.start for part in skeleton._sensor_slices.values()),)
    return (len(skeleton.muscle_names),) if name == "muscle_forces" else (len(skeleton.body_names), 6)


def split(skeleton: "Skeleton", names: tuple[str, ...], rows: Array) -> dict[str, Array]:
    """The outputs that lie side by side along the last axis."""
    shapes = {name: shape_of(skeleton, name) for name in names}
    # Muscles that a run leaves out have no columns, and no force.
    lacks_muscles = sum(map(math.prod, shapes.values())) > rows.shape[-1]
    outputs, start = {}, 0
    for name, shape in shapes.items():
        if name == "muscle_forces" and lacks_muscles:
            outputs[name] = np.zeros((*rows.shape[:-1], *shape))
        else:
            outputs[name] = rows[..., start : start + math.prod(shape)].reshape(*rows.shape[:-1], *shape)
            start += math.prod(shape)
    return outputs


def by_sensor(slices: Mapping[str, slice], readings: Array) -> dict[str, Array]:
    return {name: readings[..., part] for name, part in slices.items()}


def checked_outputs(skeleton: "Skeleton", rows: int, arrays: Mapping[str, Any]) -> dict[str, Array]:
    """Those among the arrays of a file."""
    return {
        name: as_array(arrays[SAVED + name], SAVED + name, (rows, *shape_of(skeleton, name)))
        for name in OUTPUTS
        if SAVED + name in arrays
    }


class Recorded:
    """The outputs of `Simulation` that `record=` named, for the step that ended at each row."""

    _outputs: Mapping[str, Array] = MappingProxyType({})
    _sensor_slices: Mapping[str, slice] = MappingProxyType({})

    def _output(self, name: str) -> Array:
        if name not in self._outputs:
            raise AttributeError(f'this run did not record {name}; give it record=("{name}",)')
        return self._outputs[name]

    @property
    def reactions(self) -> Array:
        """`Simulation.reactions` for each row, if they were recorded."""
        return self._output("reactions")

    @property
    def contact_wrenches(self) -> Array:
        """`Simulation.contact_wrenches` for each row, if they were recorded."""
        return self._output("contact_wrenches")

    @property
    def joint_torques(self) -> Array:
        """`Simulation.joint_torques` for each row, if they were recorded."""
        return self._output("joint_torques")

    @property
    def muscle_forces(self) -> Array:
        """`Simulation.muscle_forces` for each row, if they were recorded."""
        return self._output("muscle_forces")

    @property
    def sensors(self) -> dict[str, Array]:
        """By name, each sensor's reading for each row, if they were recorded."""
        return by_sensor(self._sensor_slices, self._output("sensors"))
