"""Damaged model files, and what must hold of an importer whatever it is given. The fuzzers use this too."""

import re
import warnings
from pathlib import Path

import condyle as cd
import numpy as np
import osim_text

MODELS = Path(__file__).parent / "formats" / "models"
_WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e29",
    b"-1e29",
    b"1e-300",
    b"1e400",
    b"nan",
    b"inf",
    b"0 0 0",
    b"1 1",
    b"x",
    b"..",
    b"/",
    b"true",
    b"\xff",
]
_VALUE = re.compile(rb'(?<==")[^"<]*(?=")|(?<=>)[^<>\n]+(?=<)|-?[\d.]+')
_ELEMENT = re.compile(rb"<\w+[^<>]*/>|<(\w+)[^<>]*>.*?</\1>", re.DOTALL)


def samples(kind):
    """Sound files of the kind "urdf", "mjcf" or "osim"."""
    if kind != "osim":
        return [(MODELS / {"urdf": "arm.urdf", "mjcf": "crane.xml"}[kind]).read_bytes()]
    old = [
        osim_text.old_body("ground"),
        osim_text.old_body("a", "EllipsoidJoint", "ground", "xyz", radii_x_y_z="1 2 3"),
    ]
    return [osim_text.leg().encode(), osim_text.model(old, version=30000).encode()]


def mutated(text, rng):
    """One change, most often of a kind that leaves the XML well formed. `rng` is a `random.Random`."""
    values, way = list(_VALUE.finditer(text)), rng.randrange(10)
    elements = [found for _ in range(2) if (found := _ELEMENT.search(text, rng.randrange(len(text) + 1)))]
    if way < 5 and values:
        start, end = rng.choice(values).span()
        new = rng.choice(_WORDS) if way < 3 else rng.choice(values)[0]
    elif way < 9 and elements:
        start, end = elements[0].span()
        new = [b"", elements[0][0] * 2, elements[-1][0], elements[0][0] + elements[-1][0]][way - 5]
    else:
        start = rng.randrange(len(text) + 1)
        end, new = start + rng.choice([0, 1, 20, len(text)]), rng.randbytes(rng.randrange(3))
    return text[:start] + new + text[end:]


def loads_or_is_refused(text):
    """Whether the text gave a skeleton. Errors but `FileFormatError`, and warnings but ours, escape."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", cd.CondyleWarning)
        try:
            skeleton = cd.parse_model(text, folder=MODELS)
        except cd.FileFormatError:
            return False
    assert np.isfinite(skeleton.mass)
    return True
