"""MJCF's tendons, as paths."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from condyle._types import Array
from condyle.formats._mjcf.document import Model
from condyle.formats._mjcf.geoms import Assets, Geom
from condyle.formats._mjcf.joints import Stated
from condyle.formats._mjcf.tree import Node
from condyle.formats._xml import Element
from condyle.model._paths import PathCoordinate, PathItem, PathPoint, Pulley, Wrap
from condyle.shapes import Cylinder, Sphere

Item = TypeVar("Item")


class LookUp(Protocol):
    """Finds what an attribute names among the known things."""

    def __call__(self, element: Element, attribute: str, known: dict[str, Item]) -> Item: ...


class Tendons:
    def __init__(
        self,
        model: Model,
        nodes: list[Node],
        assets: Assets,
        sites: dict[str, tuple[Node, Array]],
        named: LookUp,
        scalar_joint: Callable[[Element, str], Stated],
    ) -> None:
        self._model, self._assets, self._sites = model, assets, sites
        self._named, self._scalar_joint = named, scalar_joint
        self._geoms = {geom.name: (node, geom, holder) for node in nodes for geom, holder in node.geoms}
        self._tendons = {entry.name: entry for entry in model.entries("tendon")}

    def of_actuator(self, actuator: Element, gear: float) -> list[PathItem] | None:
        """The path whose length is the actuator's, if it acts on a tendon, a hinge or a slide."""
        if "tendon" in actuator.attributes:
            return self.path(self.named_by(actuator, "tendon"), gear)
        key = next((key for key in ("joint", "jointinparent") if key in actuator.attributes), None)
        return None if key is None else [PathCoordinate(self._scalar_joint(actuator, key).name, gear)]

    def named_by(self, element: Element, attribute: str) -> Element:
        return self._named(element, attribute, self._tendons)

    def path(self, tendon: Element, gain: float = 1.0) -> list[PathItem]:
        """The path whose length is `gain` times the tendon's."""
        if not gain:
            raise tendon.error("it acts with a gear or a factor of 0")
        items: list[PathItem] = [] if gain == 1 or tendon.tag == "fixed" else [Pulley(1 / gain)]
        for step in tendon.children:
            with step.located():
                if (tendon.tag, step.tag) == ("fixed", "joint"):
                    items.append(
                        PathCoordinate(self._scalar_joint(step, "joint").name, gain * step.number("coef"))
                    )
                elif (tendon.tag, step.tag) == ("spatial", "site"):
                    items.append(self._point(step, "site"))
                elif (tendon.tag, step.tag) == ("spatial", "geom"):
                    items.append(self._wrap(step))
                elif (tendon.tag, step.tag) == ("spatial", "pulley"):
                    # A pulley may come first, and then stands for the whole tendon's.
                    items = [] if len(items) == 1 and isinstance(items[0], Pulley) else items
                    items.append(Pulley(step.number("divisor") / gain))
                else:
                    raise step.error(f"it cannot be a part of a <{tendon.tag}> tendon")
        return items

    def _point(self, step: Element, attribute: str) -> PathPoint:
        node, frame = self._named(step, attribute, self._sites)
        return PathPoint(node.name, frame[:3, 3])

    def _wrap(self, step: Element) -> Wrap:
        node, element, holder = self._named(step, "geom", self._geoms)
        geom = Geom(element, holder, self._model, self._assets)
        shape: Any = geom.shape(None) if geom.kind in ("sphere", "cylinder") else None
        if not isinstance(shape, Sphere | Cylinder):
            raise step.error(
                f"a tendon wraps over a sphere or a cylinder, but {element.name!r} is a {geom.kind}"
            )
        side = self._point(step, "sidesite") if step.attributes.get("sidesite") else None
        return Wrap(node.name, shape, side, endless=isinstance(shape, Cylinder), strict=False)
