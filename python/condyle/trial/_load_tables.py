"""Measured forces in OpenSim's storage files, found by their labels or by an ExternalLoads file."""

from pathlib import Path

import numpy as np

from condyle.errors import FileFormatError, _warn
from condyle.formats._draft import Names
from condyle.formats._motion import increasing_times
from condyle.formats._osim.components import is_active, members, text
from condyle.formats._xml import Element
from condyle.measurements._storage import Storage, read_storage
from condyle.run._times import unrounded
from condyle.trial._load_labels import Columns, labelled_columns
from condyle.trial._loads import Loads
from condyle.trial._lost_points import is_light
from condyle.trial._setups import Setup


def _from_columns(storage: Storage, path: Path, columns: dict[str, Columns]) -> Loads:
    t = storage.time
    is_repeated = t is not None and (np.diff(t) == 0).any()
    if t is None or not is_repeated or not (np.diff(t := unrounded(t)) > 0).all():
        t = increasing_times(storage, path)
    values = np.zeros((3, len(t), len(columns), 3))
    for k, firsts in enumerate(columns.values()):
        for role, first in enumerate(firsts):
            if first is not None:
                values[role, :, k] = storage.values[:, first : first + 3]
    is_lacking = ~np.isfinite(values).all(axis=(0, 3))
    for row, k in np.argwhere(is_lacking & ~is_light(values[0])):
        raise FileFormatError(
            f"{path}, line {storage.lines[row]}: the load {list(columns)[k]!r} lacks a number"
        )
    values[~np.isfinite(values)] = np.nan
    return Loads(t, values[0], values[1], values[2], names=columns)


def read_labelled(path: Path) -> Loads:
    storage = read_storage(path)
    return _from_columns(storage, path, labelled_columns(storage.labels, path))


def _data_file(setup: Setup) -> Path:
    """The <datafile>, or without one the file that all the forces name."""
    if data := setup.file(setup.tool, "datafile"):
        return data
    forces = filter(is_active, members(setup.tool, "objects"))
    sources = {setup.file(force, "data_source_name") for force in forces}
    if len(sources) != 1 or (data := sources.pop()) is None:
        raise setup.tool.error("it names no <datafile>")
    return data


def read_external_loads(path: Path) -> Loads:
    setup = Setup(path, "ExternalLoads")
    # With these two, OpenSim moves the points into the bodies' frames for a forward run.
    for_runs = ("external_loads_model_kinematics_file", "lowpass_cutoff_frequency_for_load_kinematics")
    setup.honours(setup.tool, "objects", "datafile", *for_runs)
    data = _data_file(setup)
    storage, names = read_storage(data), Names()
    columns: dict[str, Columns] = {}
    bodies, force_frames, point_frames = [], [], []
    identifiers = ("force_identifier", "point_identifier", "torque_identifier")
    frames = ("applied_to_body", "force_expressed_in_body", "point_expressed_in_body")
    for element in filter(is_active, members(setup.tool, "objects")):
        if element.tag != "ExternalForce":
            setup.notes.add("forces other than ExternalForce", element.label)
            continue
        setup.honours(element, *identifiers, *frames, "data_source_name", "isDisabled", "appliesForce")
        force, point, torque = (_first_column(element, tag, storage, data) for tag in identifiers)
        body, force_frame, point_frame = (_body(element, tag) for tag in frames)
        if force is None and torque is None:
            raise element.error("it has neither a force_identifier nor a torque_identifier")
        if text(element, "applied_to_body").rpartition("/")[2] == "ground":
            setup.notes.add("forces applied to the ground, which move nothing", element.label)
            continue
        columns[names.fresh(element.name or "load")] = force, point, torque
        bodies.append(body)
        force_frames.append(force_frame)
        # Without a point, a force acts at its body's origin.
        point_frames.append(body if point is None else point_frame)
    if not columns:
        _warn(f"{path}: no force in it applies")
    setup.finish()
    loads = _from_columns(storage, data, columns)
    return loads.replace(bodies=bodies, force_frames=force_frames, point_frames=point_frames)


def _body(element: Element, tag: str) -> str | None:
    name = text(element, tag).rpartition("/")[2]
    return None if name in ("", "ground", "Unassigned") else name


def _first_column(element: Element, tag: str, storage: Storage, path: Path) -> int | None:
    """An identifier is the start of three labels in a row. Where it starts more, the shortest are meant."""
    identifier, labels = text(element, tag), storage.labels
    if identifier in ("", "Unassigned"):
        return None
    firsts = [k for k in range(len(labels) - 2) if all(s.startswith(identifier) for s in labels[k : k + 3])]
    if not firsts:
        raise element.child(tag).error(f"{path} has no three columns whose labels start with {identifier!r}")
    return min(firsts, key=lambda first: sum(map(len, labels[first : first + 3])))
