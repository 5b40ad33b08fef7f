"""The whole-body terms on Talos, each against the Pinocchio call that does the least to get them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pinocchio as pin

from benchmarks.cases.robots import against, one_state
from benchmarks.harness import Result, require_equal
from benchmarks.models import Robot, robot
from benchmarks.scenes import Array

WORLD_AXES = pin.LOCAL_WORLD_ALIGNED
TOLERANCE = 1e-10


def _angular_first(rows: Any) -> Array:
    return np.roll(np.asarray(rows, dtype=np.float64), 3, axis=0)


def _by_joint(both: Robot) -> Array:
    """The matrix from the inertias of our bodies to those that Pinocchio merges on its joints."""
    merged = np.zeros((both.model.njoints, 10, len(both.skeleton.bodies), 10))
    probes = [pin.Inertia.Identity().toDynamicParameters() + unit / 10 for unit in np.eye(10)]
    for index, name in enumerate(both.skeleton.body_names):
        frame = both.model.frames[both.model.getFrameId(name, pin.FrameType.BODY)]
        moved = [frame.placement.act(pin.Inertia.FromDynamicParameters(probe)) for probe in probes]
        merged[frame.parentJoint, :, index] = np.linalg.solve(
            probes, [each.toDynamicParameters() for each in moved]
        ).T
    return merged[1:].reshape(-1, 10 * len(both.skeleton.bodies))


def terms(both: Robot) -> Iterator[tuple[partial[Array], partial[Any], Array, Array]]:
    """Our call and Pinocchio's, and their results in the same layout."""
    skeleton, order, ((q, v, a), state) = both.skeleton, both.order, one_state(both)
    frames = {name: both.model.getFrameId(name, pin.FrameType.BODY) for name in skeleton.body_names}

    def of_frames(read: Any) -> Array:
        return np.array(
            [_angular_first(read(*state[:2], each, WORLD_AXES).vector) for each in frames.values()]
        )

    ours, theirs = partial(skeleton.body_velocities, q, v), partial(pin.forwardKinematics, *state[:4])
    theirs()
    yield ours, theirs, ours(), of_frames(pin.getFrameVelocity)
    ours, theirs = partial(skeleton.body_accelerations, q, v, a), partial(pin.forwardKinematics, *state)
    theirs()
    yield ours, theirs, ours(), of_frames(pin.getFrameClassicalAcceleration)
    ours = partial(skeleton.jacobian_rate, q, v, both.tip)
    theirs = partial(pin.frameJacobianTimeVariation, *state[:4], frames[both.tip], WORLD_AXES)
    yield ours, theirs, ours()[:, order], _angular_first(theirs())
    ours, theirs = partial(skeleton.com_jacobian, q), partial(pin.jacobianCenterOfMass, *state[:3], False)
    yield ours, theirs, ours()[:, order], theirs()
    ours, theirs = partial(skeleton.centroidal_matrix, q), partial(pin.computeCentroidalMap, *state[:3])
    yield ours, theirs, ours()[:, order], _angular_first(theirs())
    ours, theirs = partial(skeleton.coriolis_matrix, q, v), partial(pin.computeCoriolisMatrix, *state[:4])
    yield ours, theirs, ours()[np.ix_(order, order)], theirs()
    ours, theirs = partial(skeleton.regressor, q, v, a), partial(pin.computeJointTorqueRegressor, *state)
    yield ours, theirs, ours()[order], theirs() @ _by_joint(both)


def run() -> Iterator[Result]:
    talos = robot("Talos")
    notes = {
        "body_velocities": "Pinocchio is timed for its 33 joints, and not for reading 60 bodies off them.",
        "regressor": "Ours has columns for 60 bodies, and Pinocchio's for 33 joints.",
    }
    for ours, theirs, *results in terms(talos):
        name = ours.func.__name__
        require_equal(name, results[0], results[1], TOLERANCE)
        yield replace(against(f"Talos: `{name}`", ours, theirs, at_least=1), note=notes.get(name, ""))
