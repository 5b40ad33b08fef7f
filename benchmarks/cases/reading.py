"""Reading large synthetic measurement files, beside `np.loadtxt`, which only parses their numbers."""

import io
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import condyle as cd
import numpy as np
from condyle._types import Array
from scipy.spatial.transform import Rotation

from benchmarks.harness import Result, compare, require_equal

#: The most memory that reading may take, in sizes of the file.
_MOST_MEMORY = 4
_ROWS = 2000
_MARKERS = 50


def _write(path: Path, heading: str, block: Array, separator: str, megabytes: int, *, frames: bool) -> None:
    """The rows of `block` again and again, after a time that goes on."""
    text = io.StringIO()
    np.savetxt(text, block, "%.6f", separator)
    rows, frame = text.getvalue().splitlines(keepends=True), 0
    with path.open("w", newline="") as file:
        file.write(heading + "\n")
        while file.tell() < 1e6 * megabytes:
            for row in rows:
                file.write(f"{f'{frame + 1}{separator}' * frames}{frame / 100:.2f}{separator}{row}")
                frame += 1


def _measured(work: str, path: Path, ours: Callable[[], object], theirs: Callable[[], object]) -> Result:
    tracemalloc.start()
    ours()
    memory = tracemalloc.get_traced_memory()[1] / path.stat().st_size
    tracemalloc.stop()
    result = compare(work, ours, "`np.loadtxt`", theirs, at_least=1 / 1.5, repeats=5)
    verdict = "" if memory <= _MOST_MEMORY else ", **missed**"
    note = f"memory peaks at {memory:.1f} times the file's size (aim {_MOST_MEMORY}{verdict})."
    return replace(result, note=note)


def _poses(path: Path) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    turns, places = Rotation.from_quat(rng.normal(size=(2 * _ROWS, 4))), rng.normal(size=(2 * _ROWS, 3))
    poses = np.tile(np.eye(4), (2 * _ROWS, 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns.as_matrix(), places
    forms = {
        "matrices": ([f"T{i}{j}" for i in "1234" for j in "1234"], poses),
        "quaternions": (["x", "y", "z", "qx", "qy", "qz", "qw"], np.c_[places, turns.as_quat()]),
        "angles": (["X", "Y", "Z", "Ox", "Oy", "Oz"], np.c_[places, turns.as_euler("XYZ", degrees=True)]),
    }
    for form, (keys, numbers) in forms.items():
        labels = ",".join(f"{bone}_{key}" for bone in ("femur", "tibia") for key in keys)
        _write(path, f"inDegrees=yes\ntime,{labels}", numbers.reshape(_ROWS, -1), ",", 150, frames=False)
        ours = partial(cd.read_poses, path, units="m")
        require_equal(form, ours()["tibia"][-_ROWS:], poses[1::2], 1e-5)
        theirs = partial(np.loadtxt, path, delimiter=",", skiprows=2)
        yield _measured(f"`read_poses`, 150 MB of {form}", path, ours, theirs)


def _markers(path: Path) -> Result:
    points = np.random.default_rng(0).uniform(-1000, 2000, (_ROWS, 3 * _MARKERS))
    names = "".join(f"m{k}\t\t\t" for k in range(_MARKERS))
    heading = f"PathFileType\t4\nDataRate\tUnits\n100\tmm\nFrame#\tTime\t{names}\n\t\tX1\tY1\tZ1"
    _write(path, heading, points, "\t", 200, frames=True)
    ours = partial(cd.read_markers, path)
    require_equal("markers", ours()["m1"][-_ROWS:], points[:, 3:6] / 1000, 1e-9)
    return _measured("`read_markers`, 200 MB of .trc", path, ours, partial(np.loadtxt, path, skiprows=5))


def run() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _poses(Path(folder, "poses.csv"))
        yield _markers(Path(folder, "markers.trc"))
