"""The JSON format: each part of a model as its class's name and its constructor's arguments."""

import json
import math
from typing import Any

import numpy as np

from condyle._value import Value
from condyle.errors import CondyleError, FileFormatError

#: Raise this when a file could hold what earlier releases cannot read, and keep reading the old ones.
FORMAT_VERSION = 2


def dumps(thing: Value) -> str:
    """Strict JSON, with a line for each argument and for each item of a list of parts."""

    def compact(value: Any) -> str:
        return json.dumps(value, allow_nan=False)

    def laid_out(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n  " + ",\n  ".join(map(compact, value)) + "\n ]"
        return compact(value)

    fields = {"format": "condyle", "version": FORMAT_VERSION} | _encode(thing)
    return (
        "{\n "
        + ",\n ".join(f"{compact(name)}: {laid_out(value)}" for name, value in fields.items())
        + "\n}\n"
    )


def loads(text: str | bytes, source: str) -> Value:
    """The inverse of `dumps`. Errors name `source`."""
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(fields, dict) or fields.pop("format", None) != "condyle":
            raise FileFormatError('expected a file saved by condyle, which has "format": "condyle"')
        check_version(fields.pop("version", None))
        thing = _decode(fields)
        if not isinstance(thing, Value):
            raise FileFormatError(f"expected a skeleton or a joint, got {thing!r}")
    except json.JSONDecodeError as error:
        raise FileFormatError(f"{source}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise FileFormatError(f"{source}: nested too deeply") from None
    except (CondyleError, ValueError) as error:
        raise FileFormatError(f"{source}: {error}") from None
    return thing


def check_version(version: object) -> None:
    if type(version) is not int or version < 1:
        raise FileFormatError(f"the format version must be a positive integer, got {version!r}")
    if version > FORMAT_VERSION:
        raise FileFormatError(
            f"it has format version {version}, newer than version {FORMAT_VERSION}, which this release "
            "reads; upgrade with: pip install --upgrade condyle"
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        names = [name for name, _ in pairs]
        raise FileFormatError(f"the key {max(names, key=names.count)!r} is repeated")
    return fields


def _encode(value: Any) -> Any:
    if isinstance(value, Value):
        # A user's subclass is saved as the class of ours that it extends.
        tag = next(cls.__name__ for cls in type(value).__mro__ if Value._classes.get(cls.__name__) is cls)
        return {"type": tag} | {name: _encode(argument) for name, argument in value._arguments.items()}
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else _encode(value.tolist())
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return {"infinity": 1 if value > 0 else -1}
    return value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value in ({"infinity": 1}, {"infinity": -1}):
        return math.inf * value["infinity"]
    tag = value.pop("type", None)
    if not isinstance(tag, str) or tag not in Value._classes:
        raise FileFormatError(f'"type" must name a part of a model, such as "Hinge", got {tag!r}')
    arguments = {name: _decode(argument) for name, argument in value.items()}
    try:
        return Value._classes[tag](**arguments)
    except TypeError as error:
        raise FileFormatError(f"{tag}: {error}") from None
