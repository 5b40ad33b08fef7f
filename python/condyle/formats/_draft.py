"""A skeleton while an importer is putting it together."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from condyle._types import Array
from condyle.errors import FileFormatError, InputError, ModelError
from condyle.formats._frames import IDENTITY, inverse, to_quaternion
from condyle.formats._meshes import MeshFiles, UnreadableMesh
from condyle.formats._report import Notes, warn_once
from condyle.formats._xml import Element
from condyle.joints import Free, Joint
from condyle.model._attachments import Actuator, Coupling, Loop, Marker, Spring
from condyle.model._body import Body
from condyle.model._drives import Servo, Thruster
from condyle.model._muscles import Ligament, Muscle
from condyle.model._pairs import ContactPair
from condyle.model._passive import Bushing, LimitForce
from condyle.model._sensors import Sensor
from condyle.model._skeleton import Skeleton
from condyle.shapes import Shape

#: Excluded pairs are listed one by one, and grow as the square of the number of bodies.
_MOST_PAIRS = 250_000


class Inertial(NamedTuple):
    """A mass, its centre, and the inertia about that centre, in a body's frame."""

    mass: float
    com: Array
    inertia: Array

    def placed(self, frame: Array) -> "Inertial":
        """The same, in the frame that holds `frame`."""
        rotation = frame[:3, :3]
        inertia = rotation @ self.inertia @ rotation.T
        return Inertial(self.mass, rotation @ self.com + frame[:3, 3], (inertia + inertia.T) / 2)

    def scaled(self, factor: float) -> "Inertial":
        return Inertial(self.mass * factor, self.com, self.inertia * factor)


MASSLESS = Inertial(0.0, np.zeros(3), np.zeros((3, 3)))


@dataclass
class Link:
    """The arguments of a `Body`, and the element that they came from."""

    element: Element
    name: str
    parent: str | None
    joint: Joint
    inertial: Inertial
    in_parent: Array
    in_child: Array
    shapes: list[Shape]


@dataclass
class Draft:
    """The parts read so far, with what was left out and what is doubtful."""

    file: str
    meshes: MeshFiles
    gravity: Array = field(default_factory=lambda: np.array([0, 0, -9.81]))
    links: list[Link] = field(default_factory=list)
    world: list[Shape] = field(default_factory=list)
    springs: list[Spring] = field(default_factory=list)
    couplings: list[Coupling] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    actuators: list[Actuator] = field(default_factory=list)
    servos: list[Servo] = field(default_factory=list)
    muscles: list[Muscle] = field(default_factory=list)
    ligaments: list[Ligament] = field(default_factory=list)
    #: The names of the parts that take a command, as the file lists them.
    command_order: list[str] = field(default_factory=list)
    thrusters: list[Thruster] = field(default_factory=list)
    bushings: list[Bushing] = field(default_factory=list)
    limit_forces: list[LimitForce] = field(default_factory=list)
    contact_pairs: list[ContactPair] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    exclude: list[tuple[str | None, str | None]] = field(default_factory=list)
    left_out: Notes = field(default_factory=Notes)
    doubts: Notes = field(default_factory=Notes)
    #: Changes that can be worked out only from the whole skeleton.
    amendments: list[Callable[[Skeleton], Skeleton]] = field(default_factory=list)

    def add_shape(self, shapes: list[Shape], element: Element, make: Callable[[], Shape | None]) -> None:
        """Add the shape that `make` gives. One that cannot be made is noted, since dynamics do without it."""
        try:
            with element.located():
                shape = make()
        except UnreadableMesh as error:
            self.left_out.add(*error.args)
        except FileFormatError as error:
            self.left_out.add("shapes that cannot be made", str(error).removeprefix(f"{self.file}, "))
        else:
            if shape is not None:
                shapes.append(shape)

    def keep_apart(self, bodies: list[str | None], others: list[str | None]) -> None:
        """Exclude contacts between two groups of bodies, or within one that is given twice."""
        if len(self.exclude) + len(bodies) * len(others) > _MOST_PAIRS:
            self.left_out.add("which bodies never collide, since that is too many pairs")
        else:
            self.exclude += combinations(bodies, 2) if bodies is others else product(bodies, others)

    def finish(self, floating: bool) -> Skeleton:
        """Build the skeleton, and give the one warning about the file."""
        if floating:
            self._free_the_roots()
        skeleton = self.build()
        for amend in self.amendments:
            skeleton = amend(skeleton)
        if (left_out := tuple(self.left_out.lines())) != skeleton.left_out:
            skeleton = skeleton.replace(left_out=left_out)
        self._doubt_inertias()
        for name in skeleton._buried_paths():
            self.doubts.add(
                "a point of the path lies inside its wrap, which does not act while it does", name
            )
        sections = {"left out (see .left_out)": self.left_out.lines(8), "doubtful": self.doubts.lines(40)}
        warn_once(self.file, sections)
        return skeleton

    def build(self) -> Skeleton:
        bodies = [_body(link) for link in self.links]
        commanded = (self.actuators, self.servos, self.thrusters, self.muscles)
        try:
            return Skeleton(
                bodies,
                gravity=self.gravity,
                world=self.world,
                springs=self.springs,
                couplings=self.couplings,
                loops=self.loops,
                actuators=self.actuators,
                servos=self.servos,
                muscles=self.muscles,
                ligaments=self.ligaments,
                command_order=self.command_order if sum(map(bool, commanded)) > 1 else (),
                thrusters=self.thrusters,
                bushings=self.bushings,
                limit_forces=self.limit_forces,
                contact_pairs=self.contact_pairs,
                markers=self.markers,
                sensors=self.sensors,
                exclude=self.exclude,
                left_out=self.left_out.lines(),
            )
        except (InputError, ModelError) as error:
            raise FileFormatError(f"{self.file}: {error}") from None

    def _free_the_roots(self) -> None:
        """Put each body that is welded to the world on a free joint, starting where it was."""
        roots = [link for link in self.links if link.parent is None]
        freedoms: dict[str | None, set[int]] = {}
        for link in self.links:
            freedoms.setdefault(link.parent, set()).add(link.joint.nv)
        if not freedoms.get(None, set()) & {0, 6}:
            names = ", ".join(link.name for link in roots[:5])
            raise InputError(f"floating=True frees a welded root, but {self.file} puts {names} on a joint")
        for link in roots:
            is_only_a_datum = link.inertial.mass == 0 and freedoms.get(link.name) == {6}
            if link.joint.nv == 0 and not is_only_a_datum:
                start = link.in_parent @ inverse(link.in_child)
                link.joint = Free(name=link.joint.name, default=[*start[:3, 3], *to_quaternion(start)])
                link.in_parent = link.in_child = IDENTITY

    def _doubt_inertias(self) -> None:
        by_name = {link.name: link for link in self.links}
        loaded: set[str | None] = {None}
        for link in self.links:
            name = link.name if link.inertial.mass > 0 else None
            while name is not None and name not in loaded:
                loaded.add(name)
                name = by_name[name].parent
        tensors = np.reshape([link.inertial.inertia for link in self.links], (-1, 3, 3))
        for link, (low, middle, high) in zip(self.links, np.linalg.eigvalsh(tensors).tolist(), strict=True):
            if low < -1e-9 * abs(high) or low + middle < high * (1 - 1e-6):
                self.doubts.add("an inertia that no real body has, used as written", link.name)
            elif link.inertial.mass > 0 and high == 0:
                self.doubts.add("mass but zero inertia, taken as a point mass", link.name)
            elif link.joint.nv and link.name not in loaded and not link.joint.armature.all():
                self.doubts.add("moves but carries no mass, so it has no acceleration of its own", link.name)


def _body(link: Link) -> Body:
    frames: dict[str, Any] = {"in_parent": link.in_parent, "in_child": link.in_child}
    with link.element.located():
        return Body(
            link.name,
            link.parent,
            joint=link.joint,
            **link.inertial._asdict(),
            **{key: frame for key, frame in frames.items() if not np.array_equal(frame, IDENTITY)},
            shapes=link.shapes,
            strict=False,
        )


class Names:
    """Makes up names that differ from those in a file and from each other."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = dict.fromkeys(taken, 1)

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._counts:
            self._counts[wish] += 1
            name = f"{wish}_{self._counts[wish]}"
        self._counts[name] = 1
        return name


def by_name(elements: Iterable[Element]) -> dict[str, Element]:
    """Elements that must each have a name of their own."""
    found: dict[str, Element] = {}
    for element in elements:
        first = found.setdefault(element.required("name"), element)
        if first is not element:
            raise element.error(f"the name is already used on line {first.line}")
    return found
