"""`load` and `save`: choosing a format by a path's ending."""

import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from condyle._files import VIEW_ENDINGS, replacing, write_text
from condyle._types import PathLike
from condyle.errors import FileFormatError, InputError
from condyle.formats._dispatch import read_model, write_model
from condyle.io import _json
from condyle.joints import Joint
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory

#: How zipfile and NumPy report a damaged archive. One wrong bit makes a member look encrypted, for example.
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)


def load(path: PathLike, **options: Any) -> Any:
    """Read a file by its ending.

    `.json` gives a `Skeleton` or a joint and `.npz` a `Trajectory`, as saved by their `save`. `.urdf`, `.xml`
    (MJCF) and `.osim` give a `Skeleton`; see `docs/model-files.md` for their options, such as `floating` and
    `package_dirs`.
    """
    ending = _ending(path)
    if ending not in (".json", ".npz"):
        return read_model(path, **options)
    _refuse_options(ending, options)
    return (
        _json.loads(Path(path).read_bytes(), os.fspath(path)) if ending == ".json" else _read_trajectory(path)
    )


def save(thing: Skeleton | Joint | Trajectory, path: PathLike, **options: Any) -> Any:
    """Write a skeleton, joint or trajectory atomically. Returns what an exporter reports, if anything."""
    ending = _ending(path)
    if ending in VIEW_ENDINGS:
        from condyle import viewer

        return viewer.save(thing, path, **options)
    if ending not in ((".npz", ".csv") if isinstance(thing, Trajectory) else (".json",)):
        return write_model(thing, path, **options)
    _refuse_options(ending, options)
    if not isinstance(thing, Trajectory):
        write_text(path, _json.dumps(thing))
    elif ending == ".csv":
        write_text(path, thing._csv())
    else:
        skeleton = np.frombuffer(_json.dumps(thing.skeleton).encode(), np.uint8)
        members: dict[str, Any] = {"version": _json.FORMAT_VERSION, "skeleton": skeleton} | thing._arrays()
        with replacing(path) as file:
            np.savez(file, **members)
    return None


def _ending(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a string or a Path, got {type(path).__name__}")
    return Path(path).suffix.lower()


def _refuse_options(ending: str, options: dict[str, Any]) -> None:
    if options:
        raise InputError(f"{ending} files take no options, got {', '.join(options)}")


def _read_trajectory(path: PathLike) -> Trajectory:
    with open(path, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise FileFormatError(
                    "expected a trajectory saved by condyle, but this is no whole .npz archive"
                )
            file.seek(0)
            arrays = dict(np.load(file, allow_pickle=False))
            _json.check_version(arrays["version"].tolist())
            skeleton = _json.loads(arrays["skeleton"].tobytes(), "its skeleton")
            if not isinstance(skeleton, Skeleton):
                raise FileFormatError(f"its skeleton is a {type(skeleton).__name__}")
            return Trajectory._from_arrays(skeleton, arrays)
        except KeyError as error:
            raise FileFormatError(
                f"{path}: expected a trajectory saved by condyle, but it has no {error}"
            ) from None
        except _DAMAGE as error:
            raise FileFormatError(f"{path}: {error}") from None
