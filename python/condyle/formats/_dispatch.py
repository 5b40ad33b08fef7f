"""Choosing the importer or the exporter for a file. Each is loaded only when it is needed."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from condyle._files import VIEW_ENDINGS
from condyle._types import PathLike
from condyle.errors import InputError
from condyle.formats._report import ExportReport

if TYPE_CHECKING:
    from condyle.formats._meshes import PackageDirs
    from condyle.formats._xml import Allowance, Element
    from condyle.model._skeleton import Skeleton


def read_model(path: PathLike, **keywords: Any) -> "Skeleton":
    """The skeleton in a URDF, MJCF or OpenSim file, whatever its ending."""
    from condyle.formats._xml import Allowance, read_document

    if isinstance(path, str) and path.lstrip("\ufeff \t\r\n").startswith("<"):
        return parse_model(path, **keywords)
    file, allowance = Path(path), Allowance()
    if file.suffix.lower() in (".mot", ".sto"):
        raise InputError(f"{file} is a motion, not a model; read it with read_motion(path, skeleton)")
    _check_keywords(_build, keywords, "a model file")
    return _build(read_document(file, allowance).root, file.resolve().parent, allowance, **keywords)


def parse_model(
    text: str | bytes,
    *,
    folder: PathLike = ".",
    floating: bool = False,
    package_dirs: "PackageDirs" = (),
    meshes: bool = True,
    clamped: Literal["stops", "posing"] = "stops",
) -> "Skeleton":
    """The skeleton that URDF, MJCF or OpenSim text describes, as `load` reads it from a file.

    Args:
        text: The XML.
        folder: Where relative paths of meshes and included files start.
        floating: Puts a root that is welded to the world on a `Free` joint.
        package_dirs: More folders in which to look for meshes and ROS packages, or a dict from the names of
            packages to their folders.
        meshes: False skips the mesh files that are only drawn or collided with, which is much quicker.
        clamped: What an OpenSim model's clamped ranges become: hard stops, or with "posing" limits that do
            not act in a run, as in OpenSim.
    """
    from condyle.formats._xml import Allowance, parse_document

    if not isinstance(text, str | bytes):
        raise InputError(f"text must be str or bytes, got {type(text).__name__}; for a file, use load")
    allowance = Allowance()
    root = parse_document(text, "<text>", allowance).root
    return _build(
        root,
        Path(folder).resolve(),
        allowance,
        floating=floating,
        package_dirs=package_dirs,
        meshes=meshes,
        clamped=clamped,
    )


def _build(
    root: "Element",
    folder: Path,
    allowance: "Allowance",
    *,
    floating: bool = False,
    package_dirs: "PackageDirs | None" = None,
    meshes: bool = True,
    clamped: Literal["stops", "posing"] = "stops",
) -> "Skeleton":
    from condyle.formats import _urdf
    from condyle.formats._draft import Draft
    from condyle.formats._meshes import MeshFiles
    from condyle.formats._mjcf import read as mjcf
    from condyle.formats._osim import read as osim

    for name, value in (("floating", floating), ("meshes", meshes)):
        if value not in (True, False):
            raise InputError(f"{name} must be True or False, got {value!r}")
    if not isinstance(clamped, str) or clamped not in ("stops", "posing"):
        raise InputError(f'clamped must be "stops" or "posing", got {clamped!r}')
    if clamped == "posing" and root.tag in ("robot", "mujoco"):
        raise InputError(f'clamped="posing" is for OpenSim models, but {root.file} is none')
    draft = Draft(root.file, MeshFiles(folder, package_dirs or (), meshes))
    match root.tag:
        case "robot":
            _urdf.read(root, draft)
        case "mujoco":
            mjcf.read(root, draft, allowance)
        case "OpenSimDocument" | "Model":
            osim.read(root, draft, allowance)
            for link in draft.links if clamped == "posing" else ():
                if "limits" in link.joint._options:
                    link.joint = link.joint.replace(stops=False)
        case _:
            raise root.error("expected <robot> (URDF), <mujoco> (MJCF) or <OpenSimDocument> at the top")
    return draft.finish(floating)


def write_model(thing: object, path: PathLike, **keywords: Any) -> ExportReport | None:
    """Write a skeleton, a joint or a trajectory in the format that the ending names."""
    from condyle.formats._mjcf import write as mjcf
    from condyle.formats._motion import write_motion
    from condyle.formats._osim import write as osim
    from condyle.joints import Joint
    from condyle.model._skeleton import Skeleton

    writers: dict[str, Callable[..., ExportReport | None]]
    if isinstance(thing, Skeleton):
        kind, own = "skeleton", [".json"]
        writers = {".xml": mjcf.write_skeleton, ".mjcf": mjcf.write_skeleton, ".osim": osim.write_skeleton}
    elif isinstance(thing, Joint):
        kind, own, writers = "joint", [".json"], {".osim": osim.write_joint}
    else:
        kind, own, writers = "trajectory", [".npz", ".csv"], {".mot": write_motion, ".sto": write_motion}
    ending = Path(path).suffix.lower()
    if ending not in writers:
        endings = ", ".join([*own, *writers, *VIEW_ENDINGS])
        raise InputError(
            f"a {kind} is saved as {endings}; got {os.fspath(path)!r}, and its own format is {own[0]}"
        )
    _check_keywords(writers[ending], keywords, f"a {kind} saved as {ending}")
    return writers[ending](thing, path, **keywords)


def _check_keywords(function: Callable[..., object], keywords: dict[str, Any], task: str) -> None:
    parameters = inspect.signature(function).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    for name in keywords.keys() - set(known):
        raise InputError(f"{task} takes no keyword {name!r}; it takes {', '.join(known) or 'none'}")
