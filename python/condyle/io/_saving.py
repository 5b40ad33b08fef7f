"""`load` and `save`: choosing a format by a path's ending."""

import csv
import io
import os
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from condyle._files import VIEW_ENDINGS, replacing, write_text
from condyle._types import Array, PathLike
from condyle.errors import FileFormatError, InputError
from condyle.formats._dispatch import read_model, write_model
from condyle.formats._motion import write_storage
from condyle.io import _json
from condyle.joints import Joint
from condyle.model._skeleton import Skeleton
from condyle.run._trajectory import Trajectory
from condyle.trial import Analysis

#: How zipfile and NumPy report a damaged archive. One wrong bit makes a member look encrypted, for example.
_DAMAGE = (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error, tokenize.TokenError)


def load(path: PathLike, **options: Any) -> Any:
    """Read a file by its ending.

    `.json` gives a `Skeleton` or a joint, and `.npz` a `Trajectory` or an `Analysis`, as they were saved.
    `.urdf`, `.xml` (MJCF) and `.osim` give a `Skeleton`; see `docs/model-files.md` for their options, such as
    `floating` and `package_dirs`.
    """
    ending = _ending(path)
    if ending not in (".json", ".npz"):
        return read_model(path, **options)
    _refuse_options(ending, options)
    return (
        _json.loads(Path(path).read_bytes(), os.fspath(path)) if ending == ".json" else _read_trajectory(path)
    )


def save(thing: Skeleton | Joint | Trajectory | Analysis, path: PathLike, **options: Any) -> Any:
    """Write a skeleton, joint, trajectory or analysis atomically. Returns any report of an exporter."""
    ending = _ending(path)
    if ending in VIEW_ENDINGS:
        from condyle import viewer

        return viewer.save(thing, path, **options)
    if isinstance(thing, Analysis) and ending != ".npz":
        return _save_table(thing, path, ending, options)
    if ending not in ((".npz", ".csv") if isinstance(thing, Trajectory | Analysis) else (".json",)):
        return write_model(thing, path, **options)
    _refuse_options(ending, options)
    if not isinstance(thing, Trajectory | Analysis):
        write_text(path, _json.dumps(thing))
    elif ending == ".csv":
        write_text(path, _csv(*thing._table()))
    else:
        skeleton = np.frombuffer(_json.dumps(thing.skeleton).encode(), np.uint8)
        members: dict[str, Any] = {"version": _json.FORMAT_VERSION, "skeleton": skeleton} | thing._arrays()
        with replacing(path) as file:
            np.savez(file, **members)
    return None


def _save_table(analysis: Analysis, path: PathLike, ending: str, options: dict[str, Any]) -> None:
    if ending not in (".csv", ".sto", ".mot"):
        endings = ", ".join((".npz", ".csv", ".sto", ".mot", *VIEW_ENDINGS))
        raise InputError(f"an analysis is saved as {endings}; got {os.fspath(path)!r}")
    for name in options.keys() - {"what"}:
        raise InputError(f"an analysis saved as {ending} takes no keyword {name!r}; it takes what")
    names, values = analysis._table(options.get("what"))
    if ending == ".csv":
        write_text(path, _csv(names, values))
    else:
        write_storage(path, options.get("what") or "analysis", values[:, 0], names[1:], values[:, 1:])


def _csv(names: list[str], values: Array) -> str:
    text = io.StringIO()
    # A name from a model file must not run as a formula in a spreadsheet.
    labels = [f"'{name}" if name[0] in "=+-@\t\r" else name for name in names]
    csv.writer(text, lineterminator="\n").writerows([labels, *values.tolist()])
    return text.getvalue()


def _ending(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a string or a Path, got {type(path).__name__}")
    return Path(path).suffix.lower()


def _refuse_options(ending: str, options: dict[str, Any]) -> None:
    if options:
        raise InputError(f"{ending} files take no options, got {', '.join(options)}")


def _read_trajectory(path: PathLike) -> Trajectory | Analysis:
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
            return (Analysis if "analysis_moments" in arrays else Trajectory)._from_arrays(skeleton, arrays)
        except KeyError as error:
            raise FileFormatError(
                f"{path}: expected a trajectory saved by condyle, but it has no {error}"
            ) from None
        except _DAMAGE as error:
            raise FileFormatError(f"{path}: {error}") from None
