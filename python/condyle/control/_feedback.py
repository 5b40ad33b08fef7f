"""Feedback laws for a skeleton whose every coordinate can be driven."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._checks import as_number
from condyle._core.arrays import as_array, as_pose
from condyle._types import Array, ArrayLike
from condyle.control._arguments import (
    Goal,
    Reference,
    as_gains,
    as_model,
    as_skeleton,
    joint_reference,
    locked,
    needs_implicit,
    on_trial,
)
from condyle.errors import ModelError
from condyle.model._skeleton import Skeleton
from condyle.run._simulation import Simulation, as_parts

#: Seconds over which a Jacobian is differenced along the motion.
_SPAN = 1e-6


class GravityCompensation:
    """The torques that hold a skeleton still against gravity, plus `-damping * v`.

    `damping` is one number or `(nv,)`. Springs are left to act. A floating base gets its share like any
    joint.
    """

    def __init__(self, skeleton: Skeleton, *, damping: ArrayLike = 0) -> None:
        self._skeleton = as_skeleton(skeleton)
        self._damping = as_gains(damping, "damping", skeleton.nv)

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        rest = np.zeros(self._skeleton.nv)
        return self._skeleton.inverse_dynamics(q, rest, rest, passive=False) - self._damping * v


class PD:
    """A spring and a damper to `target` that may be stiff, for a simulation that steps by `dt` seconds.

    `target` is a position `(nq,)` or a smooth function of time. `kp` (N m/rad or N/m) and `kd` are one number
    or `(nv,)`; give zeros to coordinates that are not driven. The law is applied to the state at the step's
    end, which it predicts in linear time, so that it is stable at any gain under "implicit" and "euler". The
    prediction includes stops, friction and contacts, so the gain holds against them; give it the `ignore` of
    the run. Against a load that it cannot know of, such as a wrench or an active muscle, the gain is at most
    the inertia over `dt**2`. A joint's own `stiffness` with a moving `target` has no such bound.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        target: Goal,
        *,
        kp: ArrayLike,
        kd: ArrayLike,
        dt: float,
        ignore: Iterable[str] = (),
    ) -> None:
        self._reference = joint_reference(as_model(skeleton), target)
        self._kp, self._kd = as_gains(kp, "kp", skeleton.nv), as_gains(kd, "kd", skeleton.nv)
        self._dt = as_number(dt, "dt", above=0)
        # The torque falls with the acceleration that it causes, as if the joints had this much more armature.
        self._armature = self._dt * (self._kd + self._dt * self._kp)
        bodies = []
        for body, name in zip(skeleton.bodies, skeleton.joint_names, strict=True):
            armature = body.joint.armature + self._armature[skeleton.v_slice(name)]
            bodies.append(body.replace(joint=body.joint.replace(armature=armature), strict=False))
        self._stiffened = skeleton.replace(bodies=bodies)
        # The speeds that a run commands of its motors are not known here.
        ignored = (*as_parts(ignore), "motors")
        #: What the step that predicts leaves out, or None if `forward_dynamics` has all that acts.
        self._ignore = ignored if needs_implicit(skeleton, ignored) or skeleton.muscles else None
        self._trial: Simulation | None = None

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        target, rate, _ = self._reference(t + self._dt)
        torques = self._kp * (self._stiffened.difference(q, target) - self._dt * v) + self._kd * (rate - v)
        return torques - self._armature * self._predict(q, v, torques)

    def _predict(self, q: Array, v: Array, torques: Array) -> Array:
        """The acceleration."""
        if self._ignore is None:
            return self._stiffened.forward_dynamics(q, v, torques)
        with on_trial():
            if self._trial is None:
                self._trial = Simulation(
                    self._stiffened, self._dt, q=q, method="implicit", ignore=self._ignore
                )
            self._trial.set_state(q, v, self._stiffened.initial_state(q, v))
            self._trial.step(torques)
        return self._trial.a

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_trial": None}


class ComputedTorque:
    """Cancels the dynamics, so that the error from `target` decays critically damped at `frequency` in rad/s.

    `target` is a position `(nq,)` or a smooth function of time, whose velocity and acceleration are fed
    forward. `frequency` is one number or `(nv,)`, and should be well below `1 / dt`.
    """

    def __init__(self, skeleton: Skeleton, target: Goal, *, frequency: ArrayLike = 20) -> None:
        self._skeleton = as_model(skeleton)
        self._reference = joint_reference(skeleton, target)
        self._frequency = as_gains(frequency, "frequency", skeleton.nv)
        self._free = ~locked(skeleton)

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        target, rate, acceleration = self._reference(t)
        error = self._skeleton.difference(q, target)
        wanted = acceleration + self._frequency * (self._frequency * error + 2 * (rate - v))
        return self._skeleton.inverse_dynamics(q, v, wanted * self._free)


class OperationalSpace:
    """Steers a point on a body, or a marker, to `target`, critically damped at `frequency` in rad/s.

    `target` is a point `(3,)` in the world, or a pose `(4, 4)` to steer the body's axes too, or a smooth
    function of time that gives either. `point` is in the body's frame, in metres. Motion that does not
    disturb the task is damped at `posture_frequency` and, if `posture` `(nq,)` is given, drawn towards it.
    Directions in which the body can hardly move are given up smoothly.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        body: str,
        target: Goal,
        *,
        point: ArrayLike = (0, 0, 0),
        frequency: float = 20,
        posture: Goal | None = None,
        posture_frequency: float = 5,
    ) -> None:
        self._skeleton, self._body = as_model(skeleton), body
        if skeleton.loops or skeleton.couplings or skeleton.rolling:
            raise ModelError(
                "OperationalSpace needs a tree, but this skeleton has loops, couplings or rolling"
            )
        self._point = as_array(point, "point", (3,))
        marker = next((marker for marker in skeleton.markers if marker.name == body), None)
        if marker is not None and marker.body is not None and body not in skeleton.body_names:
            self._body, self._point = marker.body, marker.position + self._point
        self._index = skeleton._body_index(self._body)
        first = as_array(target(0.0) if callable(target) else target, "target")
        self._rows = slice(3, 6) if first.shape == (3,) else slice(0, 6)
        self._reference = Reference(target, lambda pose: as_pose(pose, "target"), _pose_difference)
        self._frequency = as_number(frequency, "frequency", least=0)
        self._posture = None if posture is None else joint_reference(skeleton, posture)
        self._posture_frequency = as_number(posture_frequency, "posture_frequency", least=0)
        self._free = ~locked(skeleton)

    def __call__(self, t: float, q: Array, v: Array) -> Array:
        skeleton, free = self._skeleton, self._free
        nearby = skeleton.integrate(q, np.outer([-_SPAN, 0, _SPAN], v))
        before, jacobian, after = skeleton.jacobian(nearby, self._body, self._point)[:, self._rows]
        pose = skeleton.body_poses(q)[self._index]
        pose[:3, 3] += pose[:3, :3] @ self._point
        target, rate, acceleration = self._reference(t)
        feedback = self._frequency * _pose_difference(pose, target)[self._rows] + 2 * (
            rate[self._rows] - jacobian @ v
        )
        wanted = acceleration[self._rows] + self._frequency * feedback - (after - before) @ v / (2 * _SPAN)

        drawn = 0 if self._posture is None else skeleton.difference(q, self._posture(t)[0])
        a = self._posture_frequency * (self._posture_frequency * drawn - 2 * v) * free
        # The least change of `a`, in the metric of the mass, that does the task.
        response = np.linalg.solve(skeleton.mass_matrix(q)[np.ix_(free, free)], jacobian.T[free])
        mobilities, directions = np.linalg.eigh(jacobian[:, free] @ response)
        inertias = mobilities / (mobilities**2 + (1e-5 * mobilities[-1]) ** 2 + 1e-300)
        a[free] += response @ directions @ (inertias * (directions.T @ (wanted - jacobian @ a)))
        return skeleton.inverse_dynamics(q, v, a)


def _pose_difference(start: Array, end: Array) -> Array:
    """The rotation vector and the shift from one pose to another, in world axes."""
    turn = Rotation.from_matrix(end[:3, :3] @ start[:3, :3].T)
    return np.concatenate([turn.as_rotvec(), end[:3, 3] - start[:3, 3]])
