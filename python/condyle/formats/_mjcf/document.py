"""An MJCF model with its includes expanded, and the settings and default classes that govern its elements."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from condyle._types import Array
from condyle.formats._frames import IDENTITY, Z, from_wxyz, pose, turn, turn_onto, unit
from condyle.formats._report import Notes
from condyle.formats._xml import Allowance, Element, read_document

ORIENTATIONS = ("quat", "axisangle", "euler", "xyaxes", "zaxis")
#: Lists of which an element may give only the first few numbers, and keep its class's for the rest.
_PARTIAL = ("size", "friction", "gear", "gainprm", "biasprm", "dynprm", "stiffness", "damping")
_PLAIN_ACTUATOR = {"gaintype": "fixed", "gainprm": "1", "biastype": "none", "dyntype": "none"}
#: All kinds of actuator share one default. Each kind but "general" overwrites the law of its force.
_AFFINE_ACTUATOR = {"gaintype": "fixed", "biastype": "affine", "dyntype": "none"}
_SHORTCUTS = {
    "position": _AFFINE_ACTUATOR,
    "velocity": _AFFINE_ACTUATOR,
    "intvelocity": _AFFINE_ACTUATOR | {"dyntype": "integrator"},
    "cylinder": _AFFINE_ACTUATOR | {"dyntype": "filter"},
    "damper": {"gaintype": "affine", "biastype": "none", "dyntype": "none"},
}
_ACTUATORS = {"general": {}, "motor": _PLAIN_ACTUATOR, **_SHORTCUTS} | {
    kind: {"gaintype": kind, "biastype": kind} for kind in ("orientation", "pid", "muscle", "dcmotor")
}
_ACTUATORS["adhesion"] = _PLAIN_ACTUATOR

#: The attributes of a <muscle> that fill each list, and their values where the list is still a motor's.
_MUSCLE: dict[str, dict[str, tuple[float, ...]]] = {
    "gainprm": {
        "range": (0.75, 1.05),
        "force": (-1,),
        "scale": (200,),
        "lmin": (0.5,),
        "lmax": (1.6,),
        "vmax": (1.5,),
        "fpmax": (1.3,),
        "fvmax": (1.2,),
    },
    "dynprm": {"timeconst": (0.01, 0.04), "tausmooth": (0,)},
}
#: The attributes that state an actuator's law, which not every kind of actuator inherits.
_LAW = ("gaintype", "gainprm", "biastype", "biasprm", "dyntype", "dynprm")
_WITH_DEFAULTS = (
    *("general", "joint", "geom", "site", "mesh", "material"),
    *("equality", "pair", "tendon", "camera", "light"),
)

Attributes = dict[str, str]


def expand_includes(root: Element, folder: Path, allowance: Allowance) -> None:
    """Replace each <include> by what its file holds. As in MuJoCo, no file may come in twice."""
    seen = {Path(root.file).resolve()}
    stack = [root]
    while stack:
        element = stack.pop()
        pending, element.children = element.children[::-1], []
        while pending:
            child = pending.pop()
            if child.tag != "include":
                child.parent = element
                element.children.append(child)
                continue
            name = child.required("file").replace("\\", "/")
            path = next(filter(os.path.isfile, (folder / name, Path(child.file).parent / name)), None)
            if path is None:
                raise child.error(
                    f"{name!r} is neither beside the top file, in {folder}, nor beside this one"
                )
            if path.resolve() in seen:
                raise child.error(f"{name!r} is already included, so this is a cycle or a repeat")
            seen.add(path.resolve())
            pending += read_document(path, allowance).root.children[::-1]
        stack += element.children[::-1]


class Model:
    """The sections of a model. Any of them may be repeated, and later settings win."""

    def __init__(self, root: Element, left_out: Notes) -> None:
        self.root, self.left_out = root, left_out
        #: Whether something that makes bodies was left out, so that names may lead nowhere.
        self.lacks_bodies = False
        self.compiler = self._merged(root.find_all("compiler"))
        self.option = self._merged(root.find_all("option"))
        self.flags = self._merged([flag for flag in self.entries("option") if flag.tag == "flag"])
        if self.compiler.choice("coordinate", ("local", "global"), "local") == "global":
            raise self.compiler.error('coordinate="global" is not read; save the model again in MuJoCo 2.3.3')
        #: Radians in the file's unit of angle.
        self.angle = (
            1.0
            if self.compiler.choice("angle", ("degree", "radian"), "degree") == "radian"
            else math.pi / 180
        )
        self._sequence = self.compiler.attributes.get("eulerseq", "xyz")
        if not re.fullmatch("[xyzXYZ]{3}", self._sequence):
            raise self.compiler.error(
                f"eulerseq must be three of x, y, z, X, Y, Z, got {self._sequence[:40]!r}"
            )
        self._classes: dict[str, dict[str, Attributes]] = {"main": {}}
        self._parents: dict[str, str] = {}
        #: The tag of the last actuator in each class that has one.
        self._actuators: dict[str, str] = {}
        self._read_defaults()

    def entries(self, section: str) -> Iterator[Element]:
        """What the sections with this tag hold."""
        return (entry for holder in self.root.find_all(section) for entry in holder.children)

    def _merged(self, elements: list[Element]) -> Element:
        last = elements[-1] if elements else self.root
        attributes = {key: value for element in elements for key, value in element.attributes.items()}
        return Element(last.tag, attributes, last.file, last.line)

    def enabled(self, *flags: str) -> bool:
        return all(self.flags.choice(flag, ("enable", "disable"), "enable") == "enable" for flag in flags)

    def _read_defaults(self) -> None:
        stack: list[tuple[Element, str | None]] = [(top, None) for top in self.root.find_all("default")[::-1]]
        while stack:
            element, parent = stack.pop()
            name = "main" if parent is None else element.required("class")
            if parent is None:
                # MuJoCo 2 let the top class have a name of its own.
                self._classes.setdefault(element.attributes.get("class") or name, self._classes[name])
            if parent is not None:
                if name in self._classes:
                    raise element.error(f"the class {name!r} is already defined")
                self._classes[name], self._parents[name] = dict(self._classes[parent]), parent
            own = self._classes[name]
            for entry in element.children:
                if entry.tag != "default":
                    kind = "general" if entry.tag in _ACTUATORS else entry.tag
                    own[kind] = _overlaid(self._defaults(name, kind, entry.tag), entry)
                    if kind == "general":
                        self._actuators[name] = entry.tag
                    if kind not in _WITH_DEFAULTS:
                        self.left_out.add("unknown defaults", entry.label)
            stack += [(child, name) for child in element.find_all("default")[::-1]]

    def _defaults(self, name: str, kind: str, tag: str) -> Attributes:
        """What an element takes from the class of that name.

        A <position> or its like takes its law from the nearest class that has an actuator of its own kind,
        or a <general> with the same kind of gain.
        """
        defaults = self._classes[name].get(kind, {})
        if kind != "general" or tag == "general":
            return defaults
        law: Attributes = {}
        source: str | None = name if name in self._parents else "main"
        while source is not None and not law:
            own, stated = self._classes[source].get(kind, {}), self._actuators.get(source)
            gain = own.get("gaintype", "fixed")
            if stated == tag or (stated == "general" and gain == _ACTUATORS[tag]["gaintype"]):
                law = {key: own.get(key, "") for key in _LAW}
            source = self._parents.get(source)
        others = {key: value for key, value in defaults.items() if key not in _LAW}
        return others | {key: value for key, value in law.items() if value}

    def class_of(self, element: Element, attribute: str, inherited: str) -> str:
        name = element.attributes.get(attribute) or inherited
        if name not in self._classes:
            raise element.error(f"there is no default class named {name!r}")
        return name

    def completed(self, element: Element, childclass: str = "main") -> Element:
        """A copy of the element that also has the attributes of its class."""
        kind = "general" if element.tag in _ACTUATORS else element.tag
        if element.parent is not None and element.parent.tag == "equality":
            kind = "equality"
        elif element.tag in ("spatial", "fixed"):
            kind = "tendon"
        defaults = self._defaults(self.class_of(element, "class", childclass), kind, element.tag)
        return Element(
            element.tag, _overlaid(defaults, element), element.file, element.line, children=element.children
        )

    def pose(self, element: Element) -> Array:
        """Where `pos` and any one of the ways to give an orientation put an element."""
        given = [key for key in ORIENTATIONS if key in element.attributes]
        if len(given) > 1:
            raise element.error(f"only one orientation is allowed, got {' and '.join(given)}")
        if not given and "pos" not in element.attributes:
            return IDENTITY
        with element.located():
            return pose(
                element.vector("pos", (0, 0, 0)), self._rotation(element, given[0]) if given else None
            )

    def _rotation(self, element: Element, way: str) -> Array | Rotation:
        values = element.vector(way, {"quat": 4, "axisangle": 4, "xyaxes": 6}.get(way, 3))
        match way:
            case "quat":
                return from_wxyz(values, way)
            case "axisangle":
                return turn(unit(values[:3], way), values[3] * self.angle)
            case "euler":
                # MuJoCo mixes turns about the moving axes, in lower case, with turns about the fixed ones.
                rotation = np.eye(3)
                for letter, angle in zip(self._sequence, values * self.angle, strict=True):
                    step = turn(IDENTITY["xyz".index(letter.lower()), :3], angle)
                    rotation = rotation @ step if letter.islower() else step @ rotation
                return rotation
            case "zaxis":
                return turn_onto(Z, unit(values, way))
        x = unit(values[:3], way)
        y = unit(values[3:] - (values[3:] @ x) * x, way)
        return np.column_stack([x, y, np.cross(x, y)])

    def note_unread(self, element: Element, known: frozenset[str]) -> None:
        """Name each attribute that is not `known` and that says something other than zero or false."""
        for key, value in element.attributes.items():
            if key not in known and value.strip(" 0.") not in ("", "false", "none"):
                self.left_out.add(f"the attribute {key} of <{element.tag}>", element.label)


def _overlaid(defaults: Attributes, element: Element) -> Attributes:
    own = element.attributes
    replaced = ORIENTATIONS if own.keys() & ORIENTATIONS else ()
    result = {key: value for key, value in defaults.items() if key not in replaced}
    result |= _ACTUATORS.get(element.tag, {}) | own
    for key in _PARTIAL:
        if key in own and key in defaults:
            words = own[key].split()
            result[key] = " ".join(words + defaults[key].split()[len(words) :])
    if element.tag in _SHORTCUTS:
        return _as_general_servo(result, element, lags=defaults.get("dyntype") == "filterexact")
    if element.tag == "adhesion":
        result["gainprm"] = result.pop("gain", defaults.get("gainprm", "1"))
    return _as_general_muscle(result, element) if element.tag == "muscle" else result


def _as_general_servo(attributes: Attributes, element: Element, lags: bool) -> Attributes:
    """Move what a <position> or its like says by name into the lists of a <general>, over its class's."""
    stated = Element(element.tag, attributes, element.file, element.line)
    gain, times = (leading(stated, key, (1, *(0,) * 9)) for key in ("gainprm", "dynprm"))
    bias = leading(stated, "biasprm", (0,) * 10)
    if element.tag == "velocity":
        gain[0] = stated.number("kv", gain[0])
        bias[:3] = 0, 0, -gain[0]
    elif element.tag == "damper":
        gain[:3] = 0, 0, -stated.number("kv", -gain[2])
    elif element.tag == "cylinder":
        gain[0], times[0] = stated.number("area", gain[0]), stated.number("timeconst", times[0])
        if "diameter" in attributes:
            gain[0] = math.pi / 4 * stated.number("diameter") ** 2
        bias[:3] = leading(stated, "bias", tuple(bias[:3]))
    else:
        gain[0] = stated.number("kp", gain[0])
        bias[:3] = 0, -gain[0], stated.number("dampratio", -stated.number("kv", -bias[2]))
        if element.tag == "position" and (lags or "timeconst" in attributes):
            times[0] = stated.number("timeconst", times[0])
            attributes |= {"dyntype": "filterexact"} if times[0] > 0 else {}
    for name in ("kp", "kv", "dampratio", "timeconst", "area", "diameter", "bias"):
        attributes.pop(name, None)
    lists = {"gainprm": gain, "biasprm": bias, "dynprm": times}
    return attributes | {key: " ".join(map(repr, values.tolist())) for key, values in lists.items()}


def _as_general_muscle(attributes: Attributes, element: Element) -> Attributes:
    """Move what a <muscle> says by name into the lists of a <general>, over those of its class."""
    stated = Element(element.tag, attributes, element.file, element.line)
    for key, parameters in _MUSCLE.items():
        values = leading(stated, key, (1, *(0,) * 9))
        usual = [number for numbers in parameters.values() for number in numbers]
        start = 0
        for index, number in enumerate(usual):
            if values[index] == (index == 0):
                values[index] = number
        for name, numbers in parameters.items():
            part = slice(start, start := start + len(numbers))
            values[part] = leading(stated, name, tuple(values[part]))
            attributes.pop(name, None)
        attributes[key] = " ".join(map(repr, values.tolist()))
    return attributes | dict.fromkeys(("gaintype", "dyntype"), "muscle") | {"biasprm": attributes["gainprm"]}


def leading(element: Element, attribute: str, default: tuple[float, ...]) -> Array:
    """An attribute that may give only the first few of its numbers."""
    given = element.parse(element.attributes.get(attribute, ""), attribute)
    if len(given) > len(default):
        raise element.error(f"{attribute} must hold at most {len(default)} numbers, got {len(given)}")
    return np.array([*given, *default[len(given) :]], float)


def is_true(element: Element, attribute: str, default: bool = False) -> bool:
    return element.choice(attribute, ("true", "false"), "true" if default else "false") == "true"


def bounds(element: Element, switch: str, attribute: str, model: Model) -> Array | None:
    """A range, if it is switched on. Unless the compiler says otherwise, one that is not empty is on."""
    limits = element.vector(attribute, (0, 0), infinite=True)
    said = element.choice(switch, ("true", "false", "auto"), "auto")
    if said == "auto" and limits.any() and not is_true(model.compiler, "autolimits", True):
        raise element.error(f"it has a {attribute} but no {switch}, and autolimits is false")
    return limits if said == "true" or (said == "auto" and limits[0] < limits[1]) else None


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
