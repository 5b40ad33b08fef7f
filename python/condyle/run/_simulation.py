"""Stepping a skeleton: one step at a time, or a whole run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self, TypeAlias

import numpy as np

from condyle._checks import as_count, as_number, as_tuple
from condyle._core import model, simulation
from condyle._progress import progress_bar
from condyle._types import Array, ArrayLike
from condyle.errors import InputError, SimulationError
from condyle.run._contacts import Contact, as_contacts
from condyle.run._outputs import as_record, by_sensor, split
from condyle.run._report import Report
from condyle.run._trajectory import Trajectory

if TYPE_CHECKING:
    from condyle.model._skeleton import Skeleton

Control: TypeAlias = ArrayLike | dict[str, Any] | Callable[[float, Array, Array], Any] | None

DEFAULT_METHOD = "sdirk2"

_UNPICKLABLE = (
    "a Simulation and its snapshots hold the solver's memory and cannot be pickled; "
    "pickle the skeleton, q and v, or a Trajectory"
)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a `Simulation` needs to repeat its motion bit for bit. `time` is in seconds."""

    time: float
    _state: simulation.State = field(repr=False)
    _setup: tuple[object, ...] = field(repr=False)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError(_UNPICKLABLE)


class Simulation(simulation.Simulation):
    """A skeleton in motion, in steps of `dt` seconds from `q` and `v`: by default `neutral()` and at rest.

    `method` is "sdirk2", "implicit", "conserving", "euler" or "rk4". One that cannot honour a part of the
    skeleton says so here. `ignore` names parts to leave out on purpose: "limits", "friction", "contacts",
    or one of the skeleton's lists, such as "motors", "loops", "couplings" or "springs".

    With a `tolerance` in metres, "sdirk2" chooses its own steps inside each `dt`. `z` is the starting state
    of parts that have one of their own, such as muscles.
    """

    _setup: tuple["Skeleton", float, str, float | None, frozenset[str]]

    def __new__(
        cls,
        skeleton: "Skeleton",
        dt: float,
        *,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        z: ArrayLike | None = None,
        method: str = DEFAULT_METHOD,
        tolerance: float | None = None,
        ignore: Iterable[str] = (),
    ) -> Self:
        if not isinstance(skeleton, model.Skeleton):
            raise InputError(f"skeleton must be a Skeleton, got {type(skeleton).__name__}")
        settings, ignored = as_settings(dt, method, tolerance), as_parts(ignore)
        q = skeleton.neutral() if q is None else q
        v = np.zeros(skeleton.nv) if v is None else v
        z = starting_state(skeleton, q, v, z, ignored)
        self = super().__new__(cls, skeleton, q, v, z, settings, ignored)
        self._setup = (skeleton, *settings, frozenset(ignored))
        return self

    @property
    def skeleton(self) -> "Skeleton":
        """The skeleton that is being stepped."""
        return self._setup[0]

    @property
    def dt(self) -> float:
        """The step in seconds."""
        return self._setup[1]

    @property
    def method(self) -> str:
        """The name of the method."""
        return self._setup[2]

    @property
    def tolerance(self) -> float | None:
        """The error in metres that each step may make, or None if the steps are fixed."""
        return self._setup[3]

    @property
    def report(self) -> Report:
        """The steps, solves, fall-backs and steps with drag so far."""
        return Report(*self._report())

    @property
    def body_poses(self) -> Array:
        """The pose of each body in the world, `(bodies, 4, 4)`: `skeleton.body_poses(q)`."""
        return self.skeleton.body_poses(self.q)

    @property
    def contacts(self) -> list[Contact]:
        """The points at which bodies touched in the last step. There are none before the first."""
        return as_contacts(self.skeleton.body_names, self._contacts())

    @property
    def a(self) -> Array:
        """The mean acceleration of the last step, `(nv,)`: its change of `v` over `dt`.

        Like the loads below, it is worked out when it is asked for, and is zero before the first step.
        """
        return self._outputs(("a",))

    @property
    def reactions(self) -> Array:
        """The mean wrench of each body's parent on it, `(bodies, 6)`, as in `joint_reactions`.

        Contacts, muscles, loops, stops and impacts are all accounted for.
        """
        return self._outputs(("reactions",)).reshape(-1, 6)

    @property
    def contact_wrenches(self) -> Array:
        """Each body's sum of `contacts`, `(bodies, 6)`: `[torque; force]` in world axes at its origin."""
        return self._outputs(("contact_wrenches",)).reshape(-1, 6)

    @property
    def joint_torques(self) -> Array:
        """The mean of all that acted on each coordinate directly in the last step, `(nv,)`.

        That is `tau`, actuators, servos and motors; springs, dampers and friction; stops, locks and
        couplings. Muscles and all else that pulls on bodies is not in it.
        """
        return self._outputs(("joint_torques",))

    @property
    def muscle_forces(self) -> Array:
        """The force in each muscle's tendon now, `(muscles,)`, in newtons."""
        return split(self.skeleton, ("muscle_forces",), self._outputs(("muscle_forces",)))["muscle_forces"]

    @property
    def sensors(self) -> dict[str, Array]:
        """The reading of each of the skeleton's sensors, by name."""
        return by_sensor(self.skeleton._sensor_slices, self._outputs(("sensors",)))

    def run(
        self,
        duration: float,
        *,
        control: Control = None,
        record: Iterable[str] = (),
        record_every: int = 1,
        progress: Literal["auto"] | bool = "auto",
    ) -> Trajectory:
        """Go on for `duration` seconds and record the motion, as `Skeleton.simulate` does from a start.

        A `control` function may read this simulation, for instance to ask what is `touching`, but not
        step it.
        """
        steps = as_number(duration, "duration", least=0) / self.dt
        if steps >= 2**53:
            raise InputError(f"duration / dt must be below 2**53 steps, got {steps:g}")
        record = as_record(record)
        with progress_bar("simulate", progress) as report:
            rows, error = simulation.run(
                self, round(steps), as_count(record_every, "record_every", least=1), control, report, record
            )
        trajectory = Trajectory._recorded(self.skeleton, rows, record)
        if error is None:
            return trajectory
        if isinstance(error, SimulationError | KeyboardInterrupt):
            error.trajectory = trajectory  # type: ignore[union-attr]
        raise error

    def snapshot(self) -> Snapshot:
        """The present state, with the setpoints and the solver's warm starts."""
        return Snapshot(self.time, self._state(), self._setup)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of a simulation with an equal skeleton and equal settings."""
        if not isinstance(snapshot, Snapshot):
            raise InputError(f"snapshot must come from Simulation.snapshot(), got {type(snapshot).__name__}")
        for name, own, other in zip(
            ("skeleton", "dt", "method", "tolerance", "ignore"), self._setup, snapshot._setup, strict=True
        ):
            if own != other:
                raise InputError(f"the snapshot must be of a simulation with {name} {own!r}, got {other!r}")
        self._restore(snapshot._state)

    def __copy__(self) -> Self:
        skeleton, dt, method, tolerance, ignore = self._setup
        twin = type(self)(skeleton, dt, method=method, tolerance=tolerance, ignore=ignore)
        twin._restore(self._state())
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError(_UNPICKLABLE)

    def __repr__(self) -> str:
        return (
            f"<Simulation at t={self.time:.6g} s: {self.method!r}, dt={self.dt:.6g} s, nv={self.skeleton.nv}>"
        )


def starting_state(
    skeleton: "Skeleton", q: ArrayLike, v: ArrayLike, z: ArrayLike | None, ignored: tuple[str, ...]
) -> ArrayLike | None:
    """`z`, or else the muscles' equilibrium. None leaves the state at rest."""
    return (
        skeleton.initial_state(q, v)
        if z is None and skeleton.muscle_names and "muscles" not in ignored
        else z
    )


def as_parts(ignore: Iterable[str]) -> tuple[str, ...]:
    """The names in an `ignore` argument, which may be one name."""
    return (ignore,) if isinstance(ignore, str) else as_tuple(ignore, "ignore", str)


def as_settings(dt: float, method: str, tolerance: float | None) -> tuple[float, str, float | None]:
    """How a run is stepped, as the native side takes it."""
    tolerance = None if tolerance is None else as_number(tolerance, "tolerance", above=0)
    return as_number(dt, "dt", above=0), method, tolerance
