"""OpenSim's muscles and ligaments, and its path actuators and path springs, which become those."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from condyle.errors import FileFormatError
from condyle.formats._draft import Draft, Names
from condyle.formats._osim.components import Components, flag, number, text
from condyle.formats._osim.functions import Unsupported, function_in, read_terms
from condyle.formats._osim.paths import PathReader
from condyle.formats._xml import Element
from condyle.joints import Function, Polynomial, Spline
from condyle.model._muscle_curves import (
    CustomCurves,
    DeGrooteCurves,
    MillardCurves,
    SchutteCurves,
    ThelenCurves,
)
from condyle.model._muscles import Ligament, Muscle

#: OpenSim allows a tendon of no length. This one, in metres, makes no difference.
_NO_TENDON = 1e-9


def read_muscles(forces: list[Element], components: Components, names: Names, draft: Draft) -> list[Element]:
    """Add the muscles and ligaments among the forces, and return the rest.

    One that cannot be made is left out with the reason, since the skeleton can do without it.
    """
    paths = PathReader(components, draft)
    for force in forces:
        kind = "muscles" if force.tag in _MUSCLES else "ligaments"
        try:
            with force.located():
                if force.tag in _MUSCLES:
                    arguments = _common(force) | _MUSCLES[force.tag](force)
                    # OpenSim lets a command lie below the least activation, which is then reached sooner.
                    arguments["range"][0] *= arguments["range"][0] > arguments.get("min_activation", 0)
                    draft.muscles.append(
                        Muscle(names.fresh(force.name or "muscle"), paths.read(force), **arguments)
                    )
                    if force.tag == "PathActuator" and number(force, "min_control", -1.0, infinite=True) < 0:
                        draft.doubts.add("path actuators that cannot push, unlike in OpenSim", force.label)
                elif force.tag in _LIGAMENTS:
                    arguments = _LIGAMENTS[force.tag](force, draft)
                    name = names.fresh(force.name or "ligament")
                    draft.ligaments.append(Ligament(name, paths.read(force), **arguments))
        except Unsupported as error:
            draft.left_out.add(f"{kind} with {error}", force.label)
        except FileFormatError as error:
            reason = str(error).removeprefix(f"{draft.file}, ")
            draft.left_out.add(
                f"{kind} that cannot be made", reason if force.label in reason else f"{force.label}, {reason}"
            )
    return [force for force in forces if force.tag not in _MUSCLES and force.tag not in _LIGAMENTS]


def _given(element: Element | None, **tags: str) -> dict[str, Any]:
    """The arguments whose properties are in the file. The defaults of our curves are OpenSim's."""
    if element is None:
        return {}
    return {name: number(element, tag, 0.0) for name, tag in tags.items() if text(element, tag)}


def _common(muscle: Element) -> dict[str, Any]:
    return {
        "max_force": number(muscle, "max_isometric_force", 1000.0),
        "optimal_length": number(muscle, "optimal_fiber_length", 0.1),
        "slack_length": number(muscle, "tendon_slack_length", 0.2) or _NO_TENDON,
        # The second is its name before version 3.
        "pennation": number(muscle, "pennation_angle_at_optimal", number(muscle, "pennation_angle", 0.0)),
        "max_speed": number(muscle, "max_contraction_velocity", 10.0),
        "max_pennation": min(number(muscle, "maximum_pennation_angle", math.acos(0.1)), math.pi / 2),
        "range": np.clip(
            [
                number(muscle, "min_control", 0.0, infinite=True),
                number(muscle, "max_control", 1.0, infinite=True),
            ],
            0,
            1,
        ),
    }


def _activation(muscle: Element, times: tuple[float, float], least: float, initial: float) -> dict[str, Any]:
    rise, fall = (
        number(muscle, f"{way}_time_constant", time) for way, time in zip(_WAYS, times, strict=True)
    )
    return {
        "time_constants": (rise, fall),
        "min_activation": min(max(number(muscle, "minimum_activation", least), 0), 1),
        "initial_activation": min(max(number(muscle, "default_activation", initial), 0), 1),
    }


def _simplified(muscle: Element) -> dict[str, Any]:
    """The two switches, which only Millard's and De Groote's muscles obey."""
    instant = {"time_constants": (0, 0)} if flag(muscle, "ignore_activation_dynamics", False) else {}
    return {"rigid_tendon": flag(muscle, "ignore_tendon_compliance", False), **instant}


def _thelen(muscle: Element) -> dict[str, Any]:
    parameters = _given(
        muscle,
        tendon_strain="FmaxTendonStrain",
        passive_strain="FmaxMuscleStrain",
        active_width="KshapeActive",
        passive_shape="KshapePassive",
        velocity_shape="Af",
        eccentric_force="Flen",
        straight_from="fv_linear_extrap_threshold",
    )
    return _activation(muscle, (0.015, 0.05), 0.01, 0.05) | {"curves": ThelenCurves(**parameters)}


def _millard(muscle: Element) -> dict[str, Any]:
    arguments = _activation(muscle, (0.01, 0.04), 0.01, 0.05) | _simplified(muscle)
    damping = number(muscle, "fiber_damping", 0.1)
    damping = damping if damping >= 0.001 else 0.0
    active, velocity, passive, tendon = (
        muscle.find(tag) or Element(tag, {}, muscle.file, muscle.line)
        for tag in (
            "ActiveForceLengthCurve",
            "ForceVelocityCurve",
            "FiberForceLengthCurve",
            "TendonForceLengthCurve",
        )
    )
    low = number(velocity, "concentric_slope_near_vmax", 0.25)
    high = number(velocity, "eccentric_slope_near_vmax", 0.15)
    # OpenSim overrides these: an undamped elastic muscle needs invertible curves; others get flat ends.
    share = 0.0 if damping or arguments["rigid_tendon"] else 0.5
    curves = MillardCurves(
        **_given(
            active,
            shortest="min_norm_active_fiber_length",
            transition="transition_norm_fiber_length",
            longest="max_norm_active_fiber_length",
            shallow_slope="shallow_ascending_slope",
        ),
        active_floor=max(number(active, "minimum_value", 0.1), 0.1) if share else 0.0,
        **_given(velocity, eccentric_force="max_eccentric_velocity_force_multiplier"),
        velocity_slopes=(share * low, low, number(velocity, "isometric_slope", 5.0), high, share * high),
        velocity_curviness=(
            number(velocity, "concentric_curviness", 0.6),
            number(velocity, "eccentric_curviness", 0.9),
        ),
        **_given(passive, passive_slack="strain_at_zero_force", passive_strain="strain_at_one_norm_force"),
        passive_shape=_all_or_none(
            passive, "stiffness_at_low_force", "stiffness_at_one_norm_force", "curviness"
        ),
        **_given(tendon, tendon_strain="strain_at_one_norm_force"),
        tendon_shape=_all_or_none(
            tendon, "stiffness_at_one_norm_force", "norm_force_at_toe_end", "curviness"
        ),
    )
    return arguments | {"curves": curves, "damping": damping}


def _all_or_none(curve: Element, *tags: str) -> list[float] | None:
    values = [number(curve, tag, 0.0) for tag in tags if text(curve, tag)]
    if 0 < len(values) < len(tags):
        raise curve.error(f"expected all of {', '.join(tags)}, or none")
    return values or None


def _de_groote(muscle: Element) -> dict[str, Any]:
    parameters = _given(
        muscle,
        tendon_strain="tendon_strain_at_one_norm_force",
        passive_strain="passive_fiber_strain_at_one_norm_force",
        active_width="active_force_width_scale",
        steepness="activation_dynamics_smoothing",
    )
    if flag(muscle, "ignore_passive_fiber_force", False):
        parameters["passive_strain"] = None
    own = {"curves": DeGrooteCurves(**parameters), "damping": number(muscle, "fiber_damping", 0.0)}
    return _activation(muscle, (0.015, 0.06), 0.0, 0.5) | _simplified(muscle) | own


def _schutte(muscle: Element) -> dict[str, Any]:
    scale = number(muscle, "time_scale", 0.1)
    faster, slowest = number(muscle, "activation1", 7.667), number(muscle, "activation2", 1.459854)
    if min(scale, slowest, faster + slowest) <= 0:
        raise muscle.error("time_scale and the rates of activation must be greater than 0")
    passive = function_in(muscle, "passive_force_length_curve")
    curves = SchutteCurves(
        _curve(muscle, "active_force_length_curve"),
        _curve(muscle, "tendon_force_length_curve"),
        None if passive is None else read_terms(passive, 1)[0],
    )
    return {
        "curves": curves,
        "max_speed": 1 / scale,
        "damping": number(muscle, "damping", 0.1),
        "time_constants": (scale / (faster + slowest), scale / slowest),
    }


def _rigid_tendon(muscle: Element) -> dict[str, Any]:
    tags = ("active_force_length_curve", "force_velocity_curve", "passive_force_length_curve")
    curves = CustomCurves(*(_curve(muscle, tag) for tag in tags))
    return {"curves": curves, "rigid_tendon": True, "time_constants": (0, 0)}


def _path_actuator(actuator: Element) -> dict[str, Any]:
    """A muscle whose force depends on its command alone."""
    low = max(number(actuator, "min_control", 0.0, infinite=True), 0)
    return {
        "max_force": number(actuator, "optimal_force", 1.0),
        "optimal_length": 1,
        "slack_length": _NO_TENDON,
        "curves": CustomCurves(Polynomial([1]), Polynomial([1]), Polynomial([0])),
        "rigid_tendon": True,
        "time_constants": (0, 0),
        "range": np.array([low, number(actuator, "max_control", math.inf, infinite=True)]),
    }


def _curve(force: Element, tag: str) -> Function:
    source = function_in(force, tag)
    return Spline(*_DEFAULT_CURVES[tag], kind="fmm") if source is None else read_terms(source, 1)[0]


def _ligament(ligament: Element, draft: Draft) -> dict[str, Any]:
    curve = _curve(ligament, "force_length_curve").scaled(number(ligament, "pcsa_force", 0.0))
    # Its argument is the length over the resting length, which is 1 more than the strain.
    if isinstance(curve, Spline):
        curve = curve.replace(x=curve.x - 1)
    elif isinstance(curve, Polynomial):
        curve = Polynomial(
            np.polynomial.Polynomial(curve.coefficients)(np.polynomial.Polynomial([1, 1])).coef
        )
    return {"slack_length": number(ligament, "resting_length", 0.0), "stiffness": curve}


def _blankevoort(ligament: Element, draft: Draft) -> dict[str, Any]:
    slack, stiffness = number(ligament, "slack_length", 0.0), number(ligament, "linear_stiffness", 1.0)
    toe, damping = number(ligament, "transition_strain", 0.06), number(ligament, "damping_coefficient", 0.003)
    # This spline is the parabola through its three points, and goes on straight from the last.
    curve = (
        Spline([0, toe / 2, toe], [0, toe / 8, toe / 2], kind="fmm") if toe else Polynomial([0, 1])
    ).scaled(stiffness)
    if damping:
        draft.doubts.add("ligaments that are damped as they shorten too, unlike in OpenSim", ligament.label)
    return {"slack_length": slack, "stiffness": curve, "damping": damping / slack if slack > 0 else 0.0}


def _path_spring(spring: Element, draft: Draft) -> dict[str, Any]:
    return {
        "slack_length": number(spring, "resting_length", 0.0) or _NO_TENDON,
        "stiffness": number(spring, "stiffness", 0.0),
        "dissipation": number(spring, "dissipation", 0.0),
    }


_WAYS = ("activation", "deactivation")
_MUSCLES: dict[str, Callable[[Element], dict[str, Any]]] = {
    "Thelen2003Muscle": _thelen,
    "Millard2012EquilibriumMuscle": _millard,
    "DeGrooteFregly2016Muscle": _de_groote,
    "Schutte1993Muscle": _schutte,
    "Schutte1993Muscle_Deprecated": _schutte,
    "RigidTendonMuscle": _rigid_tendon,
    "PathActuator": _path_actuator,
}
_LIGAMENTS = {"Ligament": _ligament, "Blankevoort1991Ligament": _blankevoort, "PathSpring": _path_spring}

# The points of the splines that OpenSim takes where a file gives none.
# fmt: off
_PASSIVE = (
    [-5, 0.998, 0.999, 1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.601, 1.602, 5],
    [0, 0, 0, 0, 0.035, 0.12, 0.26, 0.55, 1.17, 2, 2, 2, 2],
)
_SPEEDS = np.linspace(-1, 1, 41)
_DEFAULT_CURVES: dict[str, tuple[Any, Any]] = {
    "force_length_curve": _PASSIVE,
    "passive_force_length_curve": _PASSIVE,
    "active_force_length_curve": (
        [-5.307692, -4.307692, -1.923077, -0.884615, -0.269231, 0.230769, 0.461538, 0.52725, 0.62875, 0.71875,
         0.86125, 1.045, 1.2175, 1.43875, 1.5, 1.615385, 2, 2.961538, 3.692308, 5.461538, 9.901902],
        [0.012188, 0.021899, 0.036466, 0.052493, 0.075312, 0.114158, 0.157859, 0.226667, 0.636667, 0.856667,
         0.95, 0.993333, 0.77, 0.246667, 0.193821, 0.133252, 0.072683, 0.044417, 0.036341, 0.021899,
         0.007332],
    ),
    "tendon_force_length_curve": (
        [-10, -0.002, -0.001, 0, 0.00131, 0.00281, 0.00431, 0.00581, 0.00731, 0.00881, 0.0103, 0.0118, 0.0123,
         9.2, 9.201, 9.202, 20],
        [0, 0, 0, 0, 0.0108, 0.0257, 0.0435, 0.0652, 0.0915, 0.123, 0.161, 0.208, 0.227, 345, 345, 345, 345],
    ),
    # Two hyperbolas, sampled.
    "force_velocity_curve": (
        [-1.001, *_SPEEDS],
        [0, *((1 + v) / (1 - 4 * v) if v <= 0 else 1.8 - 0.8 / (1 + 30.3165 * v) for v in _SPEEDS)],
    ),
}
# fmt: on
