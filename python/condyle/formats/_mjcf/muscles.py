"""MJCF's muscles.

MuJoCo maps the `lengthrange` of an actuator onto a `range` of fibre lengths, which fixes the optimal length
and the slack length. Where a file leaves that range or the force to its compiler, they are found from the
finished skeleton.
"""

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from condyle._types import Array
from condyle.errors import CondyleWarning, FileFormatError
from condyle.formats._draft import Draft
from condyle.formats._mjcf.document import Model, bounds, leading, words
from condyle.formats._xml import Element
from condyle.model._muscle_curves import MujocoCurves
from condyle.model._muscles import Muscle
from condyle.model._paths import PathItem
from condyle.model._skeleton import Skeleton

_KNOWN = words(
    "name class group user joint jointinparent tendon gear ctrllimited ctrlrange lengthrange "
    "gaintype gainprm biastype biasprm dyntype dynprm"
)
#: In 1/kg. Below this, a mobility is the rounding of zero.
IMMOBILE = 1e-15


class Wanted(NamedTuple):
    """A muscle that is made once the bodies have been read."""

    element: Element
    name: str
    path: list[PathItem]


def is_muscle(actuator: Element) -> bool:
    given = actuator.attributes
    return (
        given.get("gaintype") == "muscle"
        and given.get("biastype", "none") in ("muscle", "none")
        and given.get("dyntype", "none") in ("muscle", "none")
    )


def add_muscles(wanted: list[Wanted], model: Model, draft: Draft) -> None:
    for each in wanted:
        model.note_unread(
            each.element, _KNOWN | ({"forcerange"} if _is_unlimited(each.element, model) else set())
        )
        try:
            with each.element.located(), warnings.catch_warnings(action="ignore", category=CondyleWarning):
                draft.muscles.append(_muscle(each, model, draft))
        except FileFormatError as error:
            draft.left_out.add("muscles that cannot be made", str(error).removeprefix(f"{draft.file}, "))


def _is_unlimited(element: Element, model: Model) -> bool:
    return bounds(element, "forcelimited", "forcerange", model) is None


def _muscle(wanted: Wanted, model: Model, draft: Draft) -> Muscle:
    element, name, path = wanted
    gain, bias, times = (leading(element, key, (first, *(0,) * 9)) for key, first in _FIRST.items())
    has_bias = element.attributes.get("biastype") == "muscle"
    bias = bias if has_bias else gain
    lengths = element.vector("lengthrange", (0, 0))
    if lengths[0] >= lengths[1]:
        lengths = _length_range(_probe(path, draft), element)
        draft.doubts.add("muscles with no lengthrange, given that between the joints' limits", name)
    forces = np.array([gain[2], bias[2]])
    if forces.min() < 0:
        acceleration = np.linalg.norm(measure(path, draft).response)
        forces = np.where(forces < 0, np.array([gain[3], bias[3]]) / max(float(acceleration), 1e-15), forces)
    if min(gain[1] - gain[0], bias[1] - bias[0], forces[0]) <= 0:
        raise element.error("its range must go from low to high, and its force be greater than 0")
    optimal = np.ptp(lengths) / (gain[1] - gain[0])
    # The passive force has a range of its own, whose unit is this many optimal lengths.
    unit = (gain[1] - gain[0]) / (bias[1] - bias[0])
    curves = MujocoCurves(
        shortest=gain[4],
        longest=gain[5],
        eccentric_force=gain[8],
        passive_start=gain[0] + (1 - bias[0]) * unit,
        passive_width=(bias[5] - 1) / 2 * unit,
        passive_force=bias[7] * forces[1] / forces[0] * has_bias,
        smoothing=times[2],
    )
    commands = bounds(element, "ctrllimited", "ctrlrange", model) if model.enabled("clampctrl") else None
    return Muscle(
        name,
        path,
        max_force=forces[0],
        optimal_length=optimal,
        slack_length=lengths[0] - gain[0] * optimal,
        rigid_tendon=True,
        curves=curves,
        max_speed=gain[6],
        time_constants=times[:2] if element.attributes.get("dyntype") == "muscle" else (0, 0),
        range=(0, 1) if commands is None else np.clip(commands, 0, 1),
    )


#: What the first number of each list is unless the file gives it. The others are 0.
_FIRST = {"gainprm": 1, "biasprm": 0, "dynprm": 1}


class Measured(NamedTuple):
    length: float
    #: The moment arms, and the accelerations of the bare tree under a unit tension.
    arms: Array
    response: Array

    @property
    def mobility(self) -> float:
        """How fast a unit tension accelerates the path's length."""
        return float(self.arms @ self.response)


def measure(
    path: list[PathItem], draft: Draft, pose: dict[str, float] | None = None, nudge: float = 0
) -> Measured:
    """A path with the joints at their `ref`, but for those in `pose`, and each moved by up to `nudge`."""
    probe = _probe(path, replace(draft, couplings=[]))
    q = np.concatenate([body.joint.neutral for body in probe.bodies])
    for name, value in (pose or {}).items():
        q[probe.q_slice(name)] = value
    if nudge:
        q = probe.integrate(q, nudge * np.sin(np.arange(1, probe.nv + 1) ** 2))
    arms = probe.moment_arms(q)[0]
    return Measured(probe.muscle_lengths(q)[0], arms, probe.solve_mass(q, arms))


def _probe(path: list[PathItem], draft: Draft) -> Skeleton:
    """The bare skeleton with one muscle along the path."""
    muscle = Muscle("probe", path, max_force=1, optimal_length=1, slack_length=1)
    return replace(
        draft,
        muscles=[muscle],
        ligaments=[],
        actuators=[],
        servos=[],
        thrusters=[],
        contact_pairs=[],
        markers=[],
    ).build()


def _length_range(probe: Skeleton, element: Element) -> Array:
    """The least and the greatest length that pulling from the neutral position reaches within the limits."""
    followers = {coupling.follower for coupling in probe.couplings}
    free = [
        (name, limits)
        for body in probe.bodies
        if body.joint.nq == body.joint.nv and isinstance(body.joint.limits, np.ndarray)
        for name, limits, locked in zip(
            probe.coordinate_names[probe.v_slice(body.joint.name or body.name)],
            body.joint.limits,
            body.joint.locked,
            strict=True,
        )
        if name not in followers and not locked
    ]
    in_q, in_v = ([where(name).start for name, _ in free] for where in (probe.q_slice, probe.v_slice))
    q = probe.neutral()

    def signed_length(values: Array, sign: float) -> tuple[float, Array]:
        q[in_q] = values
        for coupling in probe.couplings:
            q[probe.q_slice(coupling.follower)] = coupling.function(q[probe.q_slice(coupling.leader)])
        # In millimetres, for the search's first steps to be of some size.
        return 1e3 * sign * probe.muscle_lengths(q)[0], -1e3 * sign * probe.moment_arms(q)[0, in_v]

    start, limits = q[in_q], [tuple(each) for _, each in free]
    ends = [minimize(signed_length, start, (sign,), jac=True, bounds=limits) for sign in (1, -1) if free]
    if not ends or max(np.abs(end.x).max() for end in ends) > 1e3 or ends[0].fun + ends[1].fun > -1e-6:
        raise element.error("it needs a lengthrange, since the joints' limits do not give it one")
    return np.array([ends[0].fun / 1e3, -ends[1].fun / 1e3])
