"""The base of every immutable part of a model."""

from collections.abc import Hashable
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from condyle._types import Array
from condyle.errors import InputError


class Value:
    """An object that is wholly described by its constructor's arguments.

    Equality, hashing, `repr`, `replace`, pickling and the JSON format all come from those arguments, so a
    constructor must give an equal object when it is called with what it stored.
    """

    #: The package's classes by name, which is their tag in saved files.
    _classes: ClassVar[dict[str, type["Value"]]] = {}
    _arguments: dict[str, Any]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("condyle."):
            Value._classes[cls.__name__] = cls

    def _freeze(self, **arguments: Any) -> None:
        """Store the checked arguments, each also as an attribute.

        They may be None, booleans, numbers, text, arrays, other values, and tuples of these.
        """
        self._derive(**arguments)
        self.__dict__["_arguments"] = arguments

    def _derive(self, **attributes: Any) -> None:
        """Set attributes that follow from the arguments, or show an argument in its resolved form."""
        for value in attributes.values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
        self.__dict__.update(attributes)

    def replace(self, **changes: Any) -> Self:
        """A copy with the given constructor arguments changed."""
        for name in changes.keys() - self._arguments.keys():
            known = ", ".join(self._arguments)
            raise InputError(f"{type(self).__name__} has no argument {name!r}; it has {known}")
        return type(self)(**(self._arguments | changes))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            f"{type(self).__name__} is immutable; use .replace({name}=...) for a changed copy"
        )

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return self is other or self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> Hashable:
        return tuple(map(_hashable, self._arguments.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), self._arguments)

    def __repr__(self) -> str:
        shown = (
            f"{name}={_brief(value)}"
            for name, value in self._arguments.items()
            if value is not None and not (isinstance(value, tuple) and not value)
        )
        return f"{type(self).__name__}({', '.join(shown)})"


def _rebuild(cls: type[Value], arguments: dict[str, Any]) -> Value:
    """Pickles name this function, so it must keep its name and place."""
    return cls(**arguments)


def _hashable(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        # Adding zero turns -0.0 into 0.0.
        return value.shape, (value + 0).tobytes()
    if isinstance(value, tuple):
        return tuple(map(_hashable, value))
    return value


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size > 9:
            return f"<array {value.shape}>"
        return np.array2string(value, separator=", ", formatter={"float": "{:.6g}".format}).replace("\n", "")
    if isinstance(value, tuple) and len(value) > 6:
        return f"<{len(value)} items>"
    return repr(value)


def read_only(array: Array) -> Array:
    """The same array, locked against writing."""
    array.setflags(write=False)
    return array
