"""A recorded motion."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from condyle import _dispatch
from condyle._checks import import_extra
from condyle._core import model
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike, PathLike
from condyle._value import read_only
from condyle.errors import InputError
from condyle.run._contacts import WIDTH, Contact, ContactRows, checked_contacts
from condyle.run._measured import checked_measurements, low_pass, slopes
from condyle.run._outputs import SAVED, Recorded, checked_outputs, split
from condyle.run._report import Report
from condyle.run._times import rows_during

if TYPE_CHECKING:
    from pandas import DataFrame

    from condyle.model._skeleton import Skeleton
    from condyle.viewer import View


class Trajectory(Recorded):
    """The states of `skeleton` at `N` times: `t`, `(N,)` in seconds, `q`, `(N, nq)`, and `v`, `(N, nv)`.

    `joint_gap`, `(N,)` in metres, is the widest opening that the solver left in any joint or loop since the
    row before. The arrays are read-only, because `body_poses`, `energy` and `momentum` are computed from them
    on demand.

    A run also records `z`, the state of parts such as muscles, and its books: `work` and `dissipation`,
    `(N,)`, are the joules since the first row that the inputs gave and that dampers, friction and impacts
    took. What they leave unexplained of `energy` is the method's error. They are NaN where no run kept
    them. `report` counts what the run needed. The outputs that `record=` named have a row for each time.
    """

    skeleton: "Skeleton"
    t: Array
    q: Array
    v: Array
    z: Array
    joint_gap: Array
    work: Array
    dissipation: Array
    report: Report = Report()
    #: The potential energy of the rows at which a target or an anchor had been moved; NaN at the others.
    _potential: Array
    #: The arguments of `ContactRows`.
    _contact_counts: Array
    _contacts: Array
    #: The arrays of `checked_measurements`.
    _measured: Mapping[str, Array] = MappingProxyType({})

    def __init__(
        self,
        skeleton: "Skeleton",
        t: ArrayLike,
        q: ArrayLike,
        v: ArrayLike,
        joint_gap: ArrayLike | None = None,
    ) -> None:
        if not isinstance(skeleton, model.Skeleton):
            raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
        t = as_array(t, "t", (None,))
        self._keep(
            skeleton,
            t=t,
            q=as_array(q, "q", (len(t), skeleton.nq)),
            v=as_array(v, "v", (len(t), skeleton.nv)),
            joint_gap=np.zeros(len(t)) if joint_gap is None else as_array(joint_gap, "joint_gap", t.shape),
            z=np.zeros((len(t), 0)),
            work=np.full(len(t), np.nan),
            dissipation=np.full(len(t), np.nan),
            _potential=np.full(len(t), np.nan),
            _contact_counts=np.zeros(0),
            _contacts=np.zeros((0, WIDTH)),
        )

    def _keep(self, skeleton: "Skeleton", **arrays: Array) -> None:
        self.__dict__.update({name: read_only(array) for name, array in arrays.items()}, skeleton=skeleton)

    @classmethod
    def _recorded(cls, skeleton: "Skeleton", rows: dict[str, Any], record: tuple[str, ...]) -> Self:
        """From the flat arrays of a run, without copying them."""
        self, count = cls.__new__(cls), len(rows["t"])
        states = {name: rows[name].reshape(count, len(rows[name]) // count) for name in ("q", "v", "z")}
        series = {name: rows[name] for name in ("t", "joint_gap", "work", "dissipation")}
        contacts = {
            "_contact_counts": rows["contact_counts"],
            "_contacts": rows["contacts"].reshape(-1, WIDTH),
        }
        self._keep(skeleton, **states, **series, **contacts, _potential=rows["potential"])
        self.report = Report(*map(int, rows["report"]))
        outputs = rows["outputs"].reshape(count, len(rows["outputs"]) // count)
        return self._with_outputs(split(skeleton, record, outputs))

    def _with_outputs(self, outputs: Mapping[str, Array]) -> Self:
        if outputs:
            self._outputs = {name: read_only(array) for name, array in outputs.items()}
            self._sensor_slices = self.skeleton._sensor_slices
        return self

    def _arrays(self) -> dict[str, Array]:
        """What a saved file holds besides the skeleton."""
        return {
            "t": self.t,
            "q": self.q,
            "v": self.v,
            "z": self.z,
            "joint_gap": self.joint_gap,
            "work": self.work,
            "dissipation": self.dissipation,
            "report": np.array(self.report, float),
            "potential": self._potential,
            "contact_counts": self._contact_counts,
            "contacts": self._contacts,
            **self._measured,
            **{SAVED + name: array for name, array in self._outputs.items()},
        }

    @classmethod
    def _from_arrays(cls, skeleton: "Skeleton", arrays: dict[str, Any]) -> Self:
        """The inverse of `_arrays`, with checks."""
        self = cls(skeleton, arrays["t"], arrays["q"], arrays["v"], arrays["joint_gap"])
        self._keep(skeleton, _potential=as_array(arrays["potential"], "potential", self.t.shape, nan=True))
        counts, contacts = checked_contacts(
            len(skeleton.bodies), len(self), arrays["contact_counts"], arrays["contacts"]
        )
        self._keep(skeleton, _contact_counts=counts, _contacts=contacts)
        # Version 1 of the format has none of these.
        if arrays.keys() & {"z", "work", "dissipation", "report"}:
            books = {
                name: as_array(arrays[name], name, self.t.shape, nan=True) for name in ("work", "dissipation")
            }
            self._keep(skeleton, z=as_array(arrays["z"], "z", (len(self), None)), **books)
            self.report = Report(*map(int, as_array(arrays["report"], "report", (len(Report._fields),))))
        return self._with_outputs(checked_outputs(skeleton, len(self), arrays))._with_measurements(arrays)

    def _with_measurements(self, arrays: Mapping[str, Any]) -> Self:
        checked = checked_measurements(self.skeleton, len(self), arrays)
        self._measured = {name: read_only(array) for name, array in checked.items()}
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_arrays, (self.skeleton, self._arrays())

    @cached_property
    def body_poses(self) -> Array:
        """The pose of each body in the world, `(N, bodies, 4, 4)`."""
        return read_only(self.skeleton.body_poses(self.q))

    @cached_property
    def energy(self) -> Array:
        """The total energy in joules, `(N,)`. Springs and tethers count from their targets of the time."""
        kinetic, potential = self.skeleton.energy(self.q, self.v)
        return read_only(kinetic + np.where(np.isnan(self._potential), potential, self._potential))

    @cached_property
    def momentum(self) -> Array:
        """The total momentum `[angular; linear]`, `(N, 6)`, in world axes and about the world's origin."""
        return read_only(self.skeleton.momentum(self.q, self.v))

    @cached_property
    def contacts(self) -> Sequence[list[Contact]]:
        """For each row, the contacts of the step that ended there."""
        return ContactRows(self.skeleton.body_names, len(self), self._contact_counts, self._contacts)

    @cached_property
    def a(self) -> Array:
        """The accelerations, `(N, nv)`: as recorded, or those of `filtered`, or else differences of `v`."""
        known = self._outputs.get("a", self._measured.get("filtered_a"))
        return read_only(slopes(self.t, np.diff(self.v, axis=0))) if known is None else known

    @property
    def solved(self) -> NDArray[np.bool_]:
        """`(N,)`: False where `track_markers` had too few markers or found no minimum. Else all True."""
        return np.not_equal(self._measured.get("solved", np.ones(len(self))), 0)

    @cached_property
    def marker_errors(self) -> dict[str, Array]:
        """By name, how far each tracked marker is from the skeleton's: `(N,)` metres, NaN in gaps."""
        if "markers" not in self._measured:
            return {}
        errors = np.linalg.norm(self._measured["markers"] - self.skeleton.marker_positions(self.q), axis=2)
        pairs = zip(self.skeleton.markers, read_only(errors).T, strict=True)
        return {marker.name: error for marker, error in pairs if not np.isnan(error).all()}

    def filtered(self, cutoff: float) -> "Trajectory":
        """The motion without what lies above `cutoff`, in Hz, with its `v` and `a`, at the same times.

        The filter is a third-order Butterworth, run forwards and backwards, so it has no lag and halves
        a wave at the cutoff. Times may be uneven. Frames outside the span of the `solved` ones stay.
        """
        rows = np.flatnonzero(self.solved)
        span = slice(rows[0], rows[-1] + 1) if len(rows) else slice(0)
        q, v, a = np.array(self.q), np.zeros_like(self.v), np.zeros_like(self.v)
        q[span], v[span], a[span] = low_pass(self.skeleton, self.t[span], self.q[span], cutoff)
        settled = self.t[rows[0]] + 1 / cutoff, self.t[rows[-1]] - 1 / cutoff
        measured = {**self._measured, "filtered_a": a, "cutoff": cutoff, "settled": settled}
        return Trajectory(self.skeleton, self.t, q, v)._with_measurements(measured)

    def _settled(self, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Those of some frames whose accelerations a filter did not have to guess; all, if that is none."""
        start, end = self._measured.get("settled", (-np.inf, np.inf))
        inner: NDArray[np.bool_] = among & (self.t >= start) & (self.t <= end)
        return inner if inner.any() else among

    def during(self, start: float, end: float) -> "Trajectory":
        """The frames from `start` to `end` seconds, both included; if these are equal, the nearest.

        Cut a measured motion after `filtered`, which needs the frames beyond. `report` stays the whole run's.
        """
        rows, arrays = rows_during(self.t, start, end), self._arrays()
        whole = "report", "contacts", "cutoff", "settled", "laboratory"
        part = {name: x if name in whole or not len(x) else x[rows] for name, x in arrays.items()}
        if len(self._contact_counts):
            part["contacts"] = self._contacts[np.repeat(rows, self._contact_counts.astype(int))]
        books = {name: part[name] - part[name][0] for name in ("work", "dissipation")}
        return self._from_arrays(self.skeleton, part | books)

    def _table(self) -> tuple[list[str], Array]:
        rates = [f"{name}_rate" for name in self.skeleton.coordinate_names]
        names = ["t", *self.skeleton.position_names, *rates, "energy", "joint_gap"]
        return names, np.column_stack([self.t, self.q, self.v, self.energy, self.joint_gap])

    def to_dataframe(self) -> "DataFrame":
        """A pandas table of `t`, each position, each velocity as `<name>_rate`, `energy` and `joint_gap`."""
        names, values = self._table()
        table: DataFrame = import_extra("pandas", "tables").DataFrame(values, columns=names)
        return table

    def _motion_to_show(self) -> dict[str, Any]:
        return {"trajectory": self, "markers": self._measured.get("markers")}

    def save(self, path: PathLike, **options: Any) -> Any:
        """Write the motion in the format of the path's ending.

        `.npz` is exact and holds the skeleton too; `.csv` has the columns of `to_dataframe`; `.mot` is
        OpenSim's; `.html`, `.gif` and `.png` are views.
        """
        return _dispatch.save(self, path, **options)

    def show(self, **options: Any) -> "View":
        """A 3-D view that plays the motion."""
        view: View = _dispatch.show(self, **options)
        return view

    def plot(self, what: str = "q", *, ax: Any = None, **options: Any) -> Any:
        """Plot "q", "v", "energy", "momentum" or "joint_gap" against time, on matplotlib axes."""
        return _dispatch.plot_trajectory(self, what, ax=ax, **options)

    def __len__(self) -> int:
        return len(self.t)

    def __repr__(self) -> str:
        span = f" from {self.t[0]:.6g} to {self.t[-1]:.6g} s" if len(self) else ""
        return (
            f"<Trajectory: {len(self)} rows{span}, {len(self.skeleton.bodies)} bodies, nv={self.skeleton.nv}>"
        )

    def _repr_html_(self) -> str:
        return _dispatch.as_html(self)
