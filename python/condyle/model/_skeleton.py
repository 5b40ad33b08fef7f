"""The skeleton: the native class, with the methods that call other parts of the package."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from condyle import _dispatch
from condyle._checks import as_count, as_number, as_tuple, building
from condyle._core import model
from condyle._core.arrays import as_array
from condyle._types import Array, ArrayLike, PathLike
from condyle._value import Value
from condyle.errors import InputError, ModelError
from condyle.model._attachments import Actuator, Coupling, Loop, Marker, Motor, Spring, Tether
from condyle.model._body import Body
from condyle.model._drives import Servo, Thruster
from condyle.model._inverse_kinematics import Reach, solve
from condyle.model._keyframes import Keyframe, as_keyframes, by_name, carried
from condyle.model._muscles import Ligament, Muscle
from condyle.model._pairs import ContactPair, placed_pairs
from condyle.model._parameters import CHANGEABLE, changed_bodies, changed_muscles, changed_shapes
from condyle.model._parts import PARTS, counted_parts
from condyle.model._passive import Bushing, LimitForce
from condyle.model._rolling import Rolling
from condyle.model._scaling import scaled
from condyle.model._sensors import Sensor, sensor_slices, still_placed
from condyle.run._rollout import rollout
from condyle.run._simulation import DEFAULT_METHOD, Control, Simulation
from condyle.run._trajectory import Trajectory
from condyle.shapes import Shape

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from condyle.viewer import View


class Energy(NamedTuple):
    """In joules. Each part is a number, or an array over the leading axes of `q` and `v`."""

    kinetic: Any
    potential: Any


class Skeleton(model.Skeleton, Value):
    """One or more trees of `Body`, under `gravity` in m/s².

    `q` and `v` hold the joints in the order of `bodies`; a parent may be listed after its child. Kinematics
    and dynamics broadcast over leading axes, on at most `threads` threads: by default one for each core. A
    skeleton is immutable and safe to share between threads.

    `world` holds shapes that are fixed in the world, and `exclude` pairs of body names (None for the world)
    that never collide. `include` holds pairs that collide although a joint or a loop ties them. `left_out`
    says what a model file held that this skeleton does not.

    `command_order` lists names that come first in `command_names`, in that order. `keyframes` maps names
    to a `Keyframe` each; it may be given as a list of them, or as a dict of positions.
    """

    gravity: Array
    springs: tuple[Spring, ...]
    tethers: tuple[Tether, ...]
    couplings: tuple[Coupling, ...]
    loops: tuple[Loop, ...]
    rolling: tuple[Rolling, ...]
    motors: tuple[Motor, ...]
    exclude: tuple[tuple[str | None, str | None], ...]
    include: tuple[tuple[str | None, str | None], ...]
    actuators: tuple[Actuator, ...]
    servos: tuple[Servo, ...]
    ligaments: tuple[Ligament, ...]
    thrusters: tuple[Thruster, ...]
    bushings: tuple[Bushing, ...]
    limit_forces: tuple[LimitForce, ...]
    contact_pairs: tuple[ContactPair, ...]
    markers: tuple[Marker, ...]
    sensors: tuple[Sensor, ...]
    keyframes: Mapping[str, Keyframe]
    command_order: tuple[str, ...]
    left_out: tuple[str, ...]
    #: In a copy from `with_parameters`, the skeleton that was built from parts.
    _original: "Skeleton"

    def __new__(
        cls,
        bodies: Iterable[Body],
        *,
        gravity: ArrayLike = (0, 0, -9.81),
        springs: Iterable[Spring] = (),
        tethers: Iterable[Tether] = (),
        couplings: Iterable[Coupling] = (),
        loops: Iterable[Loop] = (),
        rolling: Iterable[Rolling] = (),
        motors: Iterable[Motor] = (),
        world: Iterable[Shape] = (),
        exclude: Iterable[tuple[str | None, str | None]] = (),
        include: Iterable[tuple[str | None, str | None]] = (),
        actuators: Iterable[Actuator] = (),
        servos: Iterable[Servo] = (),
        muscles: Iterable[Muscle] = (),
        ligaments: Iterable[Ligament] = (),
        thrusters: Iterable[Thruster] = (),
        bushings: Iterable[Bushing] = (),
        limit_forces: Iterable[LimitForce] = (),
        contact_pairs: Iterable[ContactPair] = (),
        markers: Iterable[Marker] = (),
        sensors: Iterable[Sensor] = (),
        keyframes: Iterable[Keyframe] | Mapping[str, Keyframe | ArrayLike] = (),
        command_order: Iterable[str] = (),
        left_out: Iterable[str] = (),
    ) -> Self:
        given = locals()
        with building("Skeleton"):
            arguments: dict[str, Any] = {
                "bodies": as_tuple(bodies, "bodies", Body),
                "gravity": as_array(gravity, "gravity", (3,)),
                **{name: as_tuple(given[name], name, part.kind) for name, part in PARTS.items()},
                "world": as_tuple(world, "world", Shape),
                "exclude": _as_pairs(exclude, "exclude"),
                "include": _as_pairs(include, "include"),
                "keyframes": as_keyframes(keyframes),
                "command_order": as_tuple(command_order, "command_order", str),
                "left_out": as_tuple(left_out, "left_out", str),
            }
            natives = [body._native for body in arguments["bodies"]]
            commanded = _commanded(arguments)
            entries = {
                name: entry for entry, name in enumerate(_in_order(commanded, arguments["command_order"]))
            }
            lists = arguments | {"command_entries": [entries[name] for name in commanded]}
            lists["contact_pairs"] = list(
                placed_pairs(arguments["contact_pairs"], arguments["world"], arguments["bodies"])
            )
            self = super().__new__(cls, model.Model(natives, arguments["gravity"], lists))
            self._freeze(**arguments)
            self._derive(
                keyframes=MappingProxyType(
                    by_name(arguments["keyframes"], (self.nq, self.nv, len(commanded)))
                )
            )
            self._check_labels()
        return self

    def _check_labels(self) -> None:
        """Check the parts that the native class does not see."""
        for kind in ("actuator", "muscle", "ligament", "limit_force", "marker", "sensor"):
            seen: set[str] = set()
            for part in getattr(self, f"{kind}s"):
                if part.name in seen:
                    raise ModelError(f"each {kind} needs a name of its own, but {part.name!r} is repeated")
                seen.add(part.name)
        for name, count in Counter(_commanded(self._arguments)).items():
            if count > 1:
                raise ModelError(
                    f"each part that takes a command needs a name of its own, but {name!r} is repeated"
                )
        for marker in self.markers:
            if marker.body is not None:
                with building(f"marker {marker.name!r}"):
                    self.body(marker.body)

    def replace(self, **changes: Any) -> Self:
        """A copy with the given constructor arguments changed.

        Unless they are given too, keyframes follow the joints and commands by name, and sensors go with their
        bodies.
        """
        if (self.keyframes or self.sensors) and changes.keys() <= self._arguments.keys():
            with building("Skeleton"):
                kinds: dict[str, type[object]] = {name: part.kind for name, part in PARTS.items()}
                kinds |= {"bodies": Body, "command_order": str}
                changes |= {
                    name: as_tuple(changes[name], name, kinds[name]) for name in changes.keys() & kinds
                }
            new = self._arguments | changes
            layouts = (
                (self.bodies, self.command_names),
                (new["bodies"], _in_order(_commanded(new), new["command_order"])),
            )
            changes.setdefault(
                "keyframes", [carried(keyframe, *layouts) for keyframe in self.keyframes.values()]
            )
            changes.setdefault("sensors", still_placed(self.sensors, new["bodies"], new["markers"]))
        return super().replace(**changes)

    @cached_property
    def _sensor_slices(self) -> dict[str, slice]:
        return sensor_slices(self)

    def with_parameters(self, values: Mapping[str, ArrayLike]) -> Self:
        """A copy with some numbers changed, at a small part of the cost of building one.

        A name is an owner and a field, such as "thigh.mass". Each changes only itself, so a body keeps its
        inertia when its mass changes. `parameter(name)` reads one.

        - A body has `mass`, `com` and `inertia`, and their entries such as `com_x` and `inertia_xy`.
        - A joint or a coordinate has `stiffness`, `damping`, `friction`, `armature` and `rest`.
        - A body and "world" have `contact_friction` for all their shapes, and `shapes[0].friction` for one.
          These are the static friction, to which the sliding one keeps its ratio.
        - A muscle has `max_force`, `optimal_length` and `slack_length`.
        """
        changed = model.Skeleton.__new__(type(self), self._with_parameters(values))
        original = self.__dict__.get("_original", self)
        kept = {name: value for name, value in original._arguments.items() if name not in CHANGEABLE}
        changed.__dict__.update(kept, keyframes=original.keyframes, _original=original)
        return changed

    # A skeleton that was built has these four from the start. A changed copy makes them on demand.

    @cached_property
    def bodies(self) -> tuple[Body, ...]:
        """The bodies, in the order in which they were listed."""
        return changed_bodies(self, self._original)

    @cached_property
    def world(self) -> tuple[Shape, ...]:
        """The shapes that are fixed in the world."""
        return changed_shapes(self, None, self._original.world)

    @cached_property
    def muscles(self) -> tuple[Muscle, ...]:
        """The muscles, in the order of `muscle_names`."""
        return changed_muscles(self, self._original)

    @cached_property
    def _arguments(self) -> dict[str, Any]:  # type: ignore[override]
        return self._original._arguments | {name: getattr(self, name) for name in CHANGEABLE}

    def body(self, name: str) -> Body:
        """The body with this name."""
        return self.bodies[self._body_index(name)]

    def q_slice(self, joint: str) -> slice:
        """Where the named joint, or else the named coordinate, lies in `q`."""
        start, length, _, _ = self._extent(joint)
        return slice(start, start + length)

    def v_slice(self, joint: str) -> slice:
        """Where the named joint, or else the named coordinate, lies in `v`."""
        _, _, start, length = self._extent(joint)
        return slice(start, start + length)

    @property
    def coordinate_units(self) -> list[str]:
        """For each entry of `v`, the unit of its coordinate: "rad", "m", or "" for a spline's own measure."""
        units = []
        for body in self.bodies:
            columns = body.joint.jacobian(body.joint.neutral)
            for turn, shift in np.linalg.norm(columns.reshape(2, 3, -1), axis=1).T:
                units.append(
                    "rad" if abs(turn - 1) < 0.15 else "m" if turn < 0.15 and abs(shift - 1) < 0.15 else ""
                )
        return units

    @property
    def position_names(self) -> list[str]:
        """A name for each entry of `q`. A quaternion's end in `_qx`, `_qy`, `_qz` and `_qw`."""
        coordinates = self.coordinate_names
        joints = [
            name
            for name, body in zip(self.joint_names, self.bodies, strict=True)
            for _ in range(body.joint.nv)
        ]
        names = []
        for _, start, size in self._blocks():
            endings = (*"xyz"[: size - 3], "qx", "qy", "qz", "qw")
            names += (
                [coordinates[start]] if size == 1 else [f"{joints[start]}_{ending}" for ending in endings]
            )
        return names

    @property
    def position_units(self) -> list[str]:
        """The unit of each entry of `q`, as in `coordinate_units`. A quaternion's entries have ""."""
        coordinates = self.coordinate_units
        units = []
        for _, start, size in self._blocks():
            units += [coordinates[start]] if size == 1 else ["m"] * (size - 3) + [""] * 4
        return units

    @property
    def command_names(self) -> list[str]:
        """A name for each entry of the commands `u` that a run takes."""
        return _in_order(_commanded(self.__dict__.get("_original", self)._arguments), self.command_order)

    @property
    def actuator_matrix(self) -> Array:
        """`(nv, actuators)`: the actuators' torques are `actuator_matrix @ commands`."""
        rows = {name: row for row, name in enumerate(self.coordinate_names)}
        matrix = np.zeros((self.nv, len(self.actuators)))
        for column, actuator in enumerate(self.actuators):
            matrix[rows[actuator.coordinate], column] = actuator.gear
        return matrix

    def random_q(self, seed: int | np.random.Generator | None = None) -> Array:
        """A random position `(nq,)` within the limits and the splines' domains.

        Locked coordinates stay neutral. An unbounded coordinate is within π of neutral, and a free joint's
        position within a metre of it. Loops and couplings are left open: see `assemble`.
        """
        if seed is None or isinstance(seed, np.random.Generator):
            seed = int(np.random.default_rng(seed).integers(2**62))
        return self._random_q(as_count(seed, "seed"))

    def inverse_kinematics(
        self,
        targets: Mapping[str, ArrayLike],
        q0: ArrayLike | None = None,
        *,
        weights: Mapping[str, ArrayLike] | None = None,
        points: Mapping[str, ArrayLike] | None = None,
        hold: Iterable[str] | None = None,
        limits: bool = True,
        tolerance: float = 1e-9,
    ) -> Reach:
        """The position that brings bodies nearest their targets, keeping the loops, couplings and limits.

        It makes the weighted sum of squared angles and distances least. The result has `q`, `converged`,
        `error` and `solved`; a target out of reach gives the nearest position, `solved` but not `converged`.
        Angles come out on the turn nearest their start.

        Args:
            targets: For each body or marker name, a pose `(4, 4)` or a point `(3,)` in the world. With
                leading axes they are a motion along the last of them, each frame starting from the one
                before.
            q0: The start, `(nq,)`, by default `neutral()`. With leading axes it gives each frame its own.
            weights: By name, one number or `(rotation, translation)`, with leading axes to vary by frame.
                A target may be NaN where its weight is zero.
            points: By name, the point of the body that the target is for, in its frame; else its origin.
            hold: Joints or coordinates that stay as in `q0`. Locked ones always do.
            limits: Whether to keep within the joints' limits, soft ones included.
            tolerance: The `error` that counts as converged.
        """
        return solve(self, targets, q0, weights, points, hold, limits, tolerance)

    def scaled(self, factors: Mapping[str, ArrayLike], *, mass: float | None = None) -> "Skeleton":
        """A copy with each named body stretched, by one factor or by one along each of its own axes.

        Joints, shapes, markers, wraps and paths follow their bodies, and a joint's translations its parent.
        Fibres, tendons and other slack lengths grow as their paths do in the neutral position. Forces and
        stiffnesses stay. So do the masses, unless `mass` gives a new total in kg, which all share as before.
        """
        return scaled(self, factors, mass)

    def marker_positions(self, q: ArrayLike, *, threads: int | None = None) -> Array:
        """The markers in the world, `(..., markers, 3)`, in metres."""
        poses = self.body_poses(q, threads=threads)
        positions = np.empty((*poses.shape[:-3], len(self.markers), 3))
        for index, marker in enumerate(self.markers):
            pose = np.eye(4) if marker.body is None else poses[..., self._body_index(marker.body), :, :]
            positions[..., index, :] = pose[..., :3, :3] @ marker.position + pose[..., :3, 3]
        return positions

    def energy(self, q: ArrayLike, v: ArrayLike, *, threads: int | None = None) -> Energy:
        """`(kinetic, potential)` in joules.

        The kinetic energy includes the armature's. The potential is that of gravity, zero at the world's
        origin, and of the springs, tethers, ligaments and soft limits. That of muscles depends on their
        state, and counts only in a `Trajectory`.
        """
        both = self._energy(q, v, threads)
        return Energy(*both.tolist()) if both.ndim == 1 else Energy(both[..., 0].copy(), both[..., 1].copy())

    def solve_mass(self, q: ArrayLike, rhs: ArrayLike, *, threads: int | None = None) -> Array:
        """`inv(mass_matrix(q)) @ rhs` in linear time, for vectors `(..., nv)`.

        With one `q`, a matrix `(nv, k)` holds columns. A square one could hold either, and is refused unless
        that makes no difference; `q[None]` makes it hold rows.
        Locked coordinates count as free here, as they do in the mass matrix.
        """
        q, rhs = as_array(q, "q", nan=True, infinite=True), as_array(rhs, "rhs", nan=True, infinite=True)
        if q.ndim > 1 or rhs.ndim != 2 or len(rhs) != self.nv:
            return self._solve_mass(q, rhs, threads)
        columns = np.ascontiguousarray(self._solve_mass(q, rhs.T, threads).T)
        if rhs.shape[1] == self.nv:
            rows = self._solve_mass(q, rhs, threads)
            if np.abs(rows - columns).max(initial=0) > 1e-7 * np.abs(columns).max(initial=0):
                raise InputError(
                    f"rhs of shape {rhs.shape} could hold rows or columns; use solve_mass(q[None], rhs) for "
                    "rows, or solve_mass(q[None], rhs.T).T for columns"
                )
        return columns

    def linearize(
        self,
        q: ArrayLike,
        v: ArrayLike,
        tau: ArrayLike | None = None,
        *,
        dt: float | None = None,
        threads: int | None = None,
    ) -> tuple[Array, Array]:
        """The state-space model `(A, B)` about a state, of shapes `(..., 2 nv, 2 nv)` and `(..., 2 nv, nv)`.

        The state's deviation is `[difference(q, position); velocity - v]` and the input is that of `tau`.
        Without `dt` the model gives the deviation's rate; with it, the deviation after one step of the method
        "euler", for a tree. It holds what `dynamics_derivatives` does, and `Simulation.linearize` the rest.
        """
        system = self._state_space(q, v, tau, None if dt is None else as_number(dt, "dt", above=0), threads)
        return system[..., : 2 * self.nv].copy(), system[..., 2 * self.nv :].copy()

    def constraint_jacobian(self, q: ArrayLike) -> "csr_array[np.float64]":
        """The joints' constraint rows at one position, as a sparse array `(6 * bodies - nv, 6 * bodies)`.

        Each body has six columns: its angular velocity and the velocity of its centre of mass, in world axes.
        Each joint has `6 - nv` rows, in the order of the bodies, which are zero for any motion that it
        allows.
        """
        from scipy.sparse import csr_array

        height, rows, columns, values = self._constraint_entries(q)
        return csr_array((values, (rows, columns)), shape=(height, 6 * len(self.bodies)))

    def simulate(
        self,
        duration: float,
        dt: float,
        *,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        z: ArrayLike | None = None,
        control: Control = None,
        method: str = DEFAULT_METHOD,
        tolerance: float | None = None,
        record: Iterable[str] = (),
        record_every: int = 1,
        progress: Literal["auto"] | bool = "auto",
        ignore: Iterable[str] = (),
    ) -> Trajectory:
        """Take `round(duration / dt)` steps, recording the start, every `record_every`th step and the last.

        `q`, `v`, `z`, `method`, `tolerance` and `ignore` are as in `Simulation`. `control` is torques, or a
        dict of `Simulation.step`'s keywords; each is constant or has a row for every step. It may also be
        a function `f(t, q, v)`, which is asked for one of these once a step. `progress="auto"` shows a bar
        after about two seconds.

        `record` names outputs of `Simulation` to keep as well: "a", "reactions", "contact_wrenches",
        "joint_torques", "muscle_forces" or "sensors".

        If a step fails, the `SimulationError` has the run so far as its `trajectory`.
        """
        run = Simulation(self, dt, q=q, v=v, z=z, method=method, tolerance=tolerance, ignore=ignore)
        return run.run(duration, control=control, record=record, record_every=record_every, progress=progress)

    rollout = rollout

    def save(self, path: PathLike, **options: Any) -> Any:
        """Write the format of the path's ending.

        `.json` is exact. `.xml` and `.mjcf` are for MuJoCo, and `.osim`, with `into=`, for OpenSim: these
        return an `ExportReport`. `.html`, `.png` and `.gif` hold a view, as from `cd.viewer.save`.
        """
        return _dispatch.save(self, path, **options)

    def show(self, **options: Any) -> "View":
        """A 3-D view with a slider for each coordinate."""
        view: View = _dispatch.show(self, **options)
        return view

    def __repr__(self) -> str:
        sizes = f"{len(self.bodies)} bodies, nq={self.nq}, nv={self.nv}, {self.mass:.6g} kg"
        return f"<Skeleton: {', '.join([sizes, *counted_parts(self)])}>"

    def _repr_html_(self) -> str:
        return _dispatch.as_html(self)


def _as_pairs(given: object, name: str) -> tuple[tuple[object, ...], ...]:
    pairs = tuple(as_tuple(pair, f"each item of {name}", object) for pair in as_tuple(given, name, object))
    for pair in pairs:
        if len(pair) != 2 or not all(body is None or isinstance(body, str) for body in pair):
            raise InputError(f"{name} must hold pairs of body names, got {pair!r}")
    return pairs


def _commanded(arguments: dict[str, Any]) -> list[str]:
    """The names of the parts that take a command, in the order in which the native class adds them."""
    return [part.name for kind in ("actuators", "servos", "thrusters", "muscles") for part in arguments[kind]]


def _in_order(names: list[str], order: tuple[str, ...]) -> list[str]:
    ranks = {name: rank for rank, name in enumerate(order)}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))
