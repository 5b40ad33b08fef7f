"""Checks of plain arguments, with messages that name the argument."""

import importlib
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, TypeVar

import numpy as np

from condyle._core.arrays import as_array
from condyle.errors import CondyleError, InputError, ModelError

Item = TypeVar("Item")


class MissingExtraError(CondyleError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs {module}; install it with: pip install "condyle[{extra}]"'
        ) from error


@contextmanager
def building(thing: str) -> Iterator[None]:
    """Report a bad argument of a part of a model as a `ModelError` that names the part."""
    try:
        yield
    except (InputError, ModelError) as error:
        raise ModelError(f"{thing}: {error}") from None


def as_number(value: object, name: str, *, above: float | None = None, least: float | None = None) -> float:
    """One finite real number, greater than `above` and no less than `least`."""
    number = float(as_array(value, name, ()))
    if above is not None and number <= above:
        raise InputError(f"{name} must be greater than {above:g}, got {number:g}")
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least:g}, got {number:g}")
    return number


def as_count(value: Any, name: str, *, least: int = 0) -> int:
    """One integer, no less than `least`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, got {value!r}") from None
    if not least <= count < 2**63:
        raise InputError(f"{name} must be at least {least} and below 2**63, got {count}")
    return count


def as_flag(value: object, name: str) -> bool:
    """True or False, or 1 or 0, and nothing else that merely converts to them."""
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def as_name(value: object, name: str) -> str:
    """Text that is not empty."""
    if not isinstance(value, str) or not value:
        raise InputError(f"{name} must be a non-empty string, got {value!r}")
    return str(value)


def as_tuple(values: object, name: str, kind: type[Item]) -> tuple[Item, ...]:
    """The items of an iterable, each of which must be a `kind`."""
    if not isinstance(values, Iterable) or isinstance(values, str) or getattr(values, "ndim", 1) == 0:
        raise InputError(f"{name} must be a list of {kind.__name__}, got {type(values).__name__}")
    items = tuple(values)
    for index, item in enumerate(items):
        if not isinstance(item, kind):
            raise InputError(f"{name}[{index}] must be a {kind.__name__}, got {type(item).__name__}")
    return items
