"""OpenSim's setup files: finding the tool, its files, its time ranges and its tracking tasks."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from condyle._types import Array, PathLike
from condyle.errors import CondyleWarning, InputError
from condyle.formats._motion import read_motion, to_columns
from condyle.formats._osim.components import flag, members, number, text, vector
from condyle.formats._osim.external import read_references
from condyle.formats._report import Notes, warn_once
from condyle.formats._xml import Allowance, Element, read_document
from condyle.measurements._storage import read_storage
from condyle.model._skeleton import Skeleton
from condyle.trial._laboratory import Seen
from condyle.trial._named_files import named_file
from condyle.trial._tasks import Tasks

#: Settings that change no result here: they name what goes in and out, or tune OpenSim's own solver.
_NO_EFFECT = {
    *("model_file", "results_directory", "input_directory", "notes", "height", "age", "groups"),
    *("accuracy", "optimizer_algorithm", "report_errors", "report_marker_locations", "defaults"),
}


class Setup:
    """One tool's settings. Those that are not honoured are collected, and `finish` names them."""

    def __init__(self, path: PathLike, *tags: str) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of an OpenSim {tags[0]} file, got {type(path).__name__}")
        self.path, self.notes, allowance = Path(path), Notes(), Allowance()
        root = read_document(self.path, allowance).root
        tool = root if root.tag in tags else root.find(*tags)
        if tool is None:
            held = root.children[0].tag if root.tag == "OpenSimDocument" and root.children else root.tag
            raise root.error(f"expected a <{tags[0]}>, but the file holds a <{held[:60]}>")
        self.tool = tool
        missing = Notes()
        read_references(tool, self.path.parent, allowance, missing)
        for line in missing.lines():
            raise tool.error(f"it needs {line}")

    def honours(self, element: Element, *tags: str) -> None:
        """Note the settings of `element` other than these."""
        for child in element.children:
            is_set = child.children or child.text not in ("", "Unassigned")
            if is_set and child.tag not in {*tags, *_NO_EFFECT} and not child.tag.startswith("output_"):
                self.notes.add("unknown settings", f"<{child.tag[:60]}> on line {child.line}")

    def file(self, element: Element, tag: str) -> Path | None:
        """The file that a setting names. One from another computer is looked for around the setup."""
        name = text(element, tag).strip('"')
        if name in ("", "Unassigned"):
            return None
        if path := named_file(name, self.path.parent):
            return path
        raise element.child(tag).error(f"there is no file {name[:300]!r} from {self.path.parent}")

    def time_range(self, element: Element, t: Array) -> tuple[float, float]:
        """The stated range, which must meet the times `t`. All times, if none is stated."""
        start, end = vector(element, "time_range", (-np.inf, np.inf), infinite=True)
        if start == end == -1:
            return -np.inf, np.inf
        if start > end or start > t[-1] or end < t[0]:
            raise element.child("time_range").error(
                f"it is {start:g} to {end:g} s, but the markers run from {t[0]:g} to {t[-1]:g} s"
            )
        return start, end

    def tasks(self, element: Element, skeleton: Skeleton, seen: Iterable[str], t: Array) -> Tasks:
        """The tasks of `element`, at the times `t`, for the markers that were `seen`."""
        seen, modelled = list(seen), {marker.name for marker in skeleton.markers}
        listed = members(element, "IKTaskSet")
        weights, values = {}, {}
        for task in (task for task in listed if flag(task, "apply", True)):
            weight = number(task, "weight", 0.0)
            if weight < 0:
                raise task.error(f"the weight must not be negative, got {weight:g}")
            self.honours(task, "apply", "weight", "value_type", "value")
            if task.tag == "IKMarkerTask" and task.name in seen:
                weights[task.name] = weight
            elif task.tag == "IKCoordinateTask" and task.name in skeleton.coordinate_names:
                values[task.name] = self._value(element, task, skeleton, t)
                weights[task.name] = weight
            elif weight:
                lacking = "were not measured" if task.name in modelled else "the model lacks"
                self.notes.add(f"tasks for markers or coordinates that {lacking}", task.label)
        if not any(task.tag == "IKMarkerTask" for task in listed):
            weights |= dict.fromkeys(seen, 1.0)
        # OpenSim weighs a coordinate against the weighted mean of the markers' squares, not their sum.
        total = sum(weight for name, weight in weights.items() if name not in values)
        return Tasks({name: w * (total if name in values else 1) for name, w in weights.items()}, values)

    def _value(self, element: Element, task: Element, skeleton: Skeleton, t: Array) -> Array:
        match text(task, "value_type") or "default_value":
            case "default_value":
                return np.asarray(
                    to_columns(skeleton, skeleton.neutral()[None])[
                        0, skeleton.coordinate_names.index(task.name)
                    ]
                )
            case "manual_value":
                return np.asarray(number(task, "value", 0.0))
            case "from_file":
                path = self.file(element, "coordinate_file")
                if path is None:
                    raise task.error("its value is from_file, but there is no <coordinate_file>")
                return self._from_file(path, skeleton, task, t)
        raise task.error("value_type must be default_value, manual_value or from_file")

    def _from_file(self, path: Path, skeleton: Skeleton, task: Element, t: Array) -> Array:
        from scipy.interpolate import make_interp_spline

        if not any(task.name in label.split("/") for label in read_storage(path).labels):
            raise task.error(f"{path} has no column for it")
        with warnings.catch_warnings(action="ignore", category=CondyleWarning):
            # Such a file need not hold the other coordinates.
            motion = read_motion(path, skeleton)
        values = to_columns(skeleton, motion.q)[:, skeleton.coordinate_names.index(task.name)]
        if len(motion) == 1:
            return np.asarray(values[0])
        slack = np.diff(motion.t).max()
        if t[0] < motion.t[0] - slack or t[-1] > motion.t[-1] + slack:
            raise task.error(f"{path} does not cover the times from {t[0]:g} to {t[-1]:g} s")
        return np.asarray(make_interp_spline(motion.t, values, k=min(5, len(motion) - 1))(t))

    def finish(self) -> None:
        warn_once(self.path, {"not honoured": self.notes.lines(12)})


def as_set_up(setup: Setup, skeleton: Skeleton, seen: Seen) -> tuple[Seen, Tasks]:
    """The frames and the tasks of an inverse kinematics setup."""
    tool = setup.tool
    setup.honours(tool, "IKTaskSet", "marker_file", "coordinate_file", "time_range", "constraint_weight")
    if (skeleton.couplings or skeleton.loops) and number(
        tool, "constraint_weight", np.inf, infinite=True
    ) < np.inf:
        setup.notes.add("a finite constraint_weight, since loops and couplings are kept exactly")
    ends = np.clip(setup.time_range(tool, seen.t), seen.t[0], seen.t[-1])
    first, last = (int(np.abs(seen.t - end).argmin()) for end in ends)
    seen = seen.during(slice(first, last + 1))
    tasks = setup.tasks(tool, skeleton, seen.names, seen.t)
    setup.finish()
    return seen, tasks
