"""The forces of MJCF's tendons themselves, as ligaments: their springs, dampers, limits and equalities.

MuJoCo's limits and equalities are soft. Each becomes the spring that gives way as far under a steady load,
at the impedance that `solimp` ends at.
"""

import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from condyle._types import Array
from condyle.errors import CondyleWarning
from condyle.formats._draft import Draft, Names
from condyle.formats._mjcf.document import Model, bounds, leading, words
from condyle.formats._mjcf.muscles import IMMOBILE, measure
from condyle.formats._mjcf.tendons import Tendons
from condyle.formats._xml import Element
from condyle.model._muscles import Ligament
from condyle.model._paths import PathItem, Pulley

_KNOWN = words(
    "name class group user width rgba material springlength stiffness damping limited range margin "
    "solreflimit solimplimit solreffriction solimpfriction"
)


class Band(NamedTuple):
    """A ligament that is made once the bodies have been read."""

    element: Element
    #: "spring", "damper", "limits" or "equality".
    kind: str
    path: list[PathItem]
    #: The two tendons of an equality that has two. MuJoCo adds their mobilities, each as if it were alone.
    tendons: tuple[list[PathItem], ...] = ()


def bands_of(tendon: Element, tendons: Tendons, model: Model) -> Iterator[Band]:
    model.note_unread(tendon, _KNOWN)
    for attribute, kind in (("stiffness", "spring"), ("damping", "damper")):
        linear, *higher = leading(tendon, attribute, (0, 0, 0))
        if model.enabled(kind, "passive") and any(higher):
            model.left_out.add(f"the nonlinear terms of {attribute}", tendon.label)
        if model.enabled(kind, "passive") and linear:
            yield Band(tendon, kind, tendons.path(tendon))
    if model.enabled("limit", "constraint") and bounds(tendon, "limited", "range", model) is not None:
        yield Band(tendon, "limits", tendons.path(tendon))


def band_of_equality(equality: Element, tendons: Tendons, model: Model) -> Iterator[Band]:
    """It holds the first tendon's change of length less a multiple of the second's."""
    path = tendons.path(tendons.named_by(equality, "tendon1"))
    _, slope, *higher = leading(equality, "polycoef", (0, 1, 0, 0, 0))
    if equality.attributes.get("tendon2") and any(higher):
        model.left_out.add("equalities between tendons that are not linear", equality.label)
        return
    if not equality.attributes.get("tendon2"):
        yield Band(equality, "equality", path)
        return
    second = tendons.named_by(equality, "tendon2")
    other = tendons.path(second, -slope) if slope else []
    if other and second.tag == "spatial" and not isinstance(other[0], Pulley):
        other = [Pulley(), *other]
    yield Band(equality, "equality", path + other, (path, tendons.path(second)))


def add_bands(bands: list[Band], springs: dict[str, float], model: Model, draft: Draft) -> None:
    """`springs` holds the `springref` of each hinge and slide."""
    names = Names()
    with warnings.catch_warnings(action="ignore", category=CondyleWarning):
        for band in bands:
            element, kind, path, _ = band
            with element.located():
                stem = element.name or element.attributes.get("tendon1") or "tendon"
                name = names.fresh(stem if kind == "spring" else f"{stem}_{kind}")
                if (law := _law(band, springs, model, draft)) is None:
                    draft.left_out.add("limits and equalities of tendons that no joint stretches", stem)
                    continue
                slack, stiffness, damping = law
                draft.ligaments.append(
                    Ligament(name, path, slack_length=slack, stiffness=stiffness, damping=damping)
                )


def _law(
    band: Band, springs: dict[str, float], model: Model, draft: Draft
) -> tuple[Array, float, float] | None:
    """The slack lengths, the stiffness and the damping, unless the band has nothing to act on."""
    element, kind, path, tendons = band
    if kind == "damper":
        return np.zeros(2), 0.0, leading(element, "damping", (0, 0, 0))[0]
    if kind == "spring":
        slack = np.resize(
            element.parse(element.attributes.get("springlength", "-1"), "springlength") or -1.0, 2
        )
        if (slack == -1).all():
            slack[:] = measure(path, draft, springs).length
        return slack, leading(element, "stiffness", (0, 0, 0))[0], 0.0
    rest, suffix = measure(path, draft), "limit" * (kind == "limits")
    if kind == "limits":
        margin = element.number("margin", 0.0)
        slack = element.vector("range", (0, 0), infinite=True) + np.array([margin, -margin])
    else:
        slack = np.full(2, rest.length + leading(element, "polycoef", (0, 1, 0, 0, 0))[0])
    mobility = sum(own.mobility for own in [measure(each, draft) for each in tendons] or [rest])
    time, ratio = leading(element, f"solref{suffix}", (0.02, 1))
    impedance = min(max(leading(element, f"solimp{suffix}", (0.9, 0.95, 0.001, 0.5, 2))[1], 1e-4), 0.9999)
    if mobility <= IMMOBILE:
        # MuJoCo's is then rigid. The firmest impedance, for the inertia in a pose nearby, comes closest.
        mobility, impedance = measure(path, draft, nudge=0.3).mobility, 0.9999
    if mobility <= IMMOBILE:
        return None
    mass = 1 / (mobility * (1 - impedance))
    if time <= 0:
        return slack, -time * mass, math.fabs(ratio) * mass
    time = max(time, 2 * model.option.number("timestep", 0.002)) if model.enabled("refsafe") else time
    return slack, mass / max(time * abs(ratio), 1e-15) ** 2, 2 * mass / time
