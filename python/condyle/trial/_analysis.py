"""The result of `analyze`."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from condyle import _dispatch
from condyle._checks import as_tuple, import_extra
from condyle._core.arrays import as_array
from condyle._types import Array, PathLike
from condyle.errors import InputError
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory
from condyle.trial._loads import Loads

if TYPE_CHECKING:
    from pandas import DataFrame

    from condyle.viewer import View

QUANTITIES = ("moments", "activations", "muscle_forces", "reserves", "reactions")


class Column(NamedTuple):
    #: In a table. Those of moments and of muscle forces are OpenSim's.
    label: str
    #: In a plot.
    name: str
    unit: str
    values: Array
    #: The other names that select it, such as its joint's and its body's.
    groups: tuple[str, ...] = ()


class Analysis:
    """The loads in a skeleton at the `N` times `t` of a motion, from `analyze`. Arrays are read-only.

    Attributes:
        moments: `(N, nv)`, the net moments in N m, or N for a slide. A coupled coordinate's share is in its
            leader's column. Those of a root that is free in the world are the residuals.
        activations: `(N, muscles)`, in the order of `skeleton.muscle_names`.
        muscle_forces: `(N, muscles)`, along the tendons, in newtons.
        reserves: `(N, nv)`, the part of `moments` that the muscles do not give. It includes what the model's
            own actuators and its locks give.
        reactions: `(N, bodies, 6)`, the wrench `[torque; force]` of each body's parent on it, in the child's
            joint frame: with muscles, the contact force.
        motion: The `Trajectory` that was analysed.
        loads: The external forces as they were applied: at `t`, in the skeleton's axes, each with its body.
        notes: The lines of the warning, if there was one.
    """

    motion: Trajectory
    loads: Loads
    notes: tuple[str, ...]
    t: Array
    moments: Array
    activations: Array
    muscle_forces: Array
    reserves: Array
    reactions: Array

    def __init__(
        self, motion: Trajectory, loads: Loads, results: Mapping[str, Array], notes: Iterable[str] = ()
    ) -> None:
        self.motion, self.loads, self.t, self.notes = motion, loads, motion.t, as_tuple(notes, "notes", str)
        skeleton = motion.skeleton
        # An analysis without muscles has no columns for them.
        muscles = len(skeleton.muscle_names) if np.size(results["activations"]) else 0
        shapes = (skeleton.nv,), (muscles,), (muscles,), (skeleton.nv,), (len(skeleton.bodies), 6)
        for name, shape in zip(QUANTITIES, shapes, strict=True):
            values = as_array(results[name], name, (len(motion), *shape), nan=True)
            values.setflags(write=False)
            setattr(self, name, values)

    @property
    def skeleton(self) -> Skeleton:
        """That of the motion."""
        return self.motion.skeleton

    def _arrays(self) -> dict[str, Array]:
        """What a saved file holds besides the skeleton."""
        words = {"notes": self.notes, "names": self.loads.names, "bodies": self.loads.bodies}
        return self.motion._arrays() | {
            **{f"analysis_{name}": getattr(self, name) for name in QUANTITIES},
            "analysis_loads": np.array([self.loads.forces, self.loads.points, self.loads.torques]),
            "analysis_words": np.frombuffer(json.dumps(words).encode(), np.uint8),
        }

    @classmethod
    def _from_arrays(cls, skeleton: Skeleton, arrays: dict[str, Any]) -> Self:
        """The inverse of `_arrays`, with checks."""
        motion, words = (
            Trajectory._from_arrays(skeleton, arrays),
            json.loads(arrays["analysis_words"].tobytes()),
        )
        if not isinstance(words, dict):
            raise InputError("analysis_words must be a JSON object")
        forces, points, torques = as_array(arrays["analysis_loads"], "analysis_loads", (3, None, None, 3))
        loads = Loads(motion.t, forces, points, torques, bodies=words["bodies"], names=words["names"])
        return cls(motion, loads, {name: arrays[f"analysis_{name}"] for name in QUANTITIES}, words["notes"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arrays, (self.skeleton, self._arrays())

    def _columns(self, what: str | None = None) -> list[Column]:
        if what is None:
            return [column for quantity in QUANTITIES for column in self._columns(quantity)]
        if what not in QUANTITIES:
            raise InputError(f"what must be one of {', '.join(QUANTITIES)}, got {what!r}")
        skeleton, values = self.skeleton, getattr(self, what)
        owners = list(zip(skeleton.joint_names, skeleton.bodies, strict=True))
        if what == "reactions":
            return [
                Column(f"{joint}_on_{body.name}_in_child_{part}", f"{body.name} {part}", unit, series, names)
                for (joint, body), wrench in zip(owners, values.transpose(1, 2, 0), strict=True)
                for names in [(joint, body.name)]
                for kind, unit, three in (("f", "N", wrench[3:]), ("m", "N m", wrench[:3]))
                for part, series in zip((kind + axis for axis in "xyz"), three, strict=True)
            ]
        if what in ("activations", "muscle_forces"):
            ending, unit = ("_activation", "") if what == "activations" else ("", "N")
            pairs = zip(skeleton.muscle_names, values.T, strict=False)
            return [Column(name + ending, name, unit, series) for name, series in pairs]
        groups = [(joint, body.name) for joint, body in owners for _ in range(body.joint.nv)]
        columns = []
        for name, own, series, names in zip(
            skeleton.coordinate_names, skeleton.coordinate_units, values.T, groups, strict=True
        ):
            kind, unit = ("force", "N") if own == "m" else ("moment", "N m")
            columns.append(
                Column(f"{name}_{kind if what == 'moments' else 'reserve'}", name, unit, series, names)
            )
        return columns

    def _peak(self, values: Array) -> tuple[float, float]:
        """The largest size of a result and its time, but for the ends, where a filter had to guess."""
        sizes = np.where(self.motion._settled(~np.isnan(values)), np.abs(values), -1)
        row = sizes.argmax()
        return float(abs(values[row])), float(self.t[row])

    def _about_peaks(self) -> str:
        """What `_peak` leaves out, if anything."""
        known = ~np.isnan(self.reactions[:, 0, 0])
        t = self.t[self.motion._settled(known)]
        if len(t) == known.sum():
            return ""
        return f"Peaks are from {t[0]:.3f} to {t[-1]:.3f} s, since the filter has to guess nearer the ends."

    def _table(self, what: str | None = None) -> tuple[list[str], Array]:
        columns = self._columns(what)
        values = np.column_stack([self.t, *(column.values for column in columns)])
        return ["t", *(column.label for column in columns)], values

    def to_dataframe(self, what: str | None = None) -> "DataFrame":
        """A pandas table of `t` and of one quantity, such as "moments", or else of all five."""
        names, values = self._table(what)
        table: DataFrame = import_extra("pandas", "tables").DataFrame(values, columns=names)
        return table

    def save(self, path: PathLike, **options: Any) -> None:
        """Write the format of the path's ending.

        `.npz` is exact, and `load` reads it. `.csv`, and OpenSim's `.sto` and `.mot`, have the columns of
        `to_dataframe`, and take its keyword `what`. `.html`, `.gif` and `.png` are views.
        """
        _dispatch.save(self, path, **options)

    def plot(self, what: str = "moments", *, ax: Any = None, **options: Any) -> Any:
        """Plot "moments", "activations", "muscle_forces", "reserves" or "reactions" against time.

        `only` names the coordinates, joints, bodies or muscles to draw, `label` names this analysis in the
        legend, and other keywords go to matplotlib. Reactions are drawn as the size of each force, and with
        `only` along each axis too. Returns the axes.
        """
        return _dispatch.plot_analysis(self, what, ax=ax, **options)

    def report(self, path: PathLike, *, title: str = "Joint loads") -> None:
        """Write one self-contained HTML page: the warnings, marker errors, plots, peaks and the method."""
        _dispatch.report_analysis(self, path, title)

    def show(self, **options: Any) -> "View":
        """A 3-D view of the motion, with measured markers, ground forces and the muscles' activations."""
        view: View = _dispatch.show(self, **options)
        return view

    def _motion_to_show(self) -> dict[str, Any]:
        activations = np.nan_to_num(self.activations) if self.activations.size else None
        # The point of a plate's noise may lie anywhere, so such a force is not drawn.
        sizes = np.linalg.norm(self.loads.forces, axis=2, keepdims=True)
        drawn = self.loads.forces * (sizes > 0.02 * sizes.max(initial=0))
        forces = {"forces": drawn, "force_points": self.loads.points} if self.loads.names else {}
        return self.motion._motion_to_show() | forces | {"activations": activations}

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        sizes = f"nv={self.skeleton.nv}, {self.activations.shape[1]} muscles, {len(self.loads.names)} loads"
        return f"<Analysis: {len(self)} frames from {self.t[0]:.6g} to {self.t[-1]:.6g} s, {sizes}>"
