"""A scene as the JSON header and the block of bytes that viewer/src/decode.js reads."""

import dataclasses
import json
from typing import Any

import numpy as np

from condyle.viewer._geometry import quaternions
from condyle.viewer._scene import Scene


def encode(scene: Scene) -> tuple[str, bytes]:
    """Arrays become flat runs of 32-bit numbers, and equal ones are stored once.

    A field named `poses` holds rigid 4x4 matrices, which travel as (x, y, z, quaternion).
    """
    data = bytearray()
    offsets: dict[bytes, int] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            is_real = value.dtype.kind == "f"
            raw = value.astype("<f4" if is_real else "<u4").tobytes()
            if offsets.setdefault(raw, len(data)) == len(data):
                data.extend(raw)
            return {"dtype": "float32" if is_real else "uint32", "offset": offsets[raw], "length": value.size}
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if (poses := fields.get("poses")) is not None:
            fields["poses"] = np.concatenate([poses[..., :3, 3], quaternions(poses[..., :3, :3])], axis=-1)
        return fields

    header = json.dumps(scene, default=plain, separators=(",", ":"), allow_nan=False)
    return header, bytes(data)
